package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"example.com/kubectl-release/test/testenv"
)

func examplePath(t *testing.T, path string) string {
	t.Helper()
	return filepath.Join(testenv.Root(t), "examples", path)
}

func TestExampleChartFollowsItsValues(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart, dev, prod := examplePath(t, "web"), examplePath(t, "web/values-dev.yaml"), examplePath(t, "web/values-prod.yaml")
	const podName = "{.items[*].metadata.name}"
	e.Run("lint", chart, "--strict")
	e.Run("install", "web", chart, "-f", dev)
	e.Expect("deployment/web", "{.status.availableReplicas}", "1")

	// Only the ConfigMap holds the message, so it is the checksum that replaces the pod.
	before := e.Field("pods", podName)
	e.Run("upgrade", "web", chart, "-f", dev, "--set", "message=<new>")
	e.Expect("configmap/web", `{.data.index\.html}`, "<h1>&lt;new&gt;</h1>")
	if after := e.Field("pods", podName); after == before {
		t.Errorf("the pod is still %s", after)
	}

	e.Fail("upgrade", "web", chart, "-f", prod, "--set", "rollout.maxSurge=many").Says("maxSurge")
	e.Run("upgrade", "web", chart, "-f", prod, "--wait=false")
	e.Expect("deployment/web", "{.spec.replicas} {..limits.memory}", "8 64Mi")
}

// greeterController runs the example controller with the rights that the release "hello" gives it.
func greeterController(t *testing.T, e *testenv.Env, flags ...string) *testenv.Process {
	t.Helper()
	return e.AsServiceAccount("hello").Spawn(testenv.Program(t, "examples/greeter/controller"), flags...)
}

func TestExampleControllerIsWaitedFor(t *testing.T) {
	t.Parallel()
	e, chart := testenv.New(t), examplePath(t, "greeter/chart")
	e.Run("install", "hello", chart)
	controller := greeterController(t, e)
	e.Await("greeting/hello", "{.status.observedGeneration}", "1")
	e.Run("upgrade", "hello", chart, "--wait", "--set", "who=you")
	e.Expect("configmap/hello-greeting", "{.data.text}", "Hello, you!")

	// The status still says Ready, but of the generation before.
	controller.Kill()
	e.Fail("upgrade", "hello", chart, "--wait", "--timeout=3s", "--rollback-on-failure=false", "--set", "who=nobody").
		Says("Greeting/hello", "no controller has answered")

	upgrade := e.Start("upgrade", "hello", chart, "--wait", "--set", "who=again")
	upgrade.Await("no controller has answered")
	if upgrade.Done() {
		t.Fatalf("the upgrade has not waited:\n%s", upgrade.Wait())
	}
	greeterController(t, e)
	upgrade.Wait().Exits(0)
	e.Expect("configmap/hello-greeting", "{.data.text}", "Hello, again!")
}

func TestExampleControllerWithoutItsRoleBinding(t *testing.T) {
	t.Parallel()
	e, chart := testenv.New(t), examplePath(t, "greeter/chart")
	e.Run("install", "hello", chart, "--set", "roleBinding=false")
	greeterController(t, e).Await("forbidden")
	// Whether this fails depends on whether another test's Greeting has a status, which shows that the kind is served.
	e.Try("upgrade", "hello", chart, "--set", "roleBinding=false", "--wait", "--timeout=3s").Says("Greeting/hello", "no controller has answered")
	e.Run("upgrade", "hello", chart, "--set", "roleBinding=true", "--wait")
	e.Await("configmap/hello-greeting", "{.data.text}", "Hello, world!")
}

func TestExampleChildrenGoOnlyWithAnOwner(t *testing.T) {
	t.Parallel()
	leaky, tidy := testenv.New(t), testenv.New(t)
	deploy := func(e *testenv.Env, controllerFlag string) {
		e.Run("install", "hello", examplePath(t, "greeter/chart"))
		greeterController(t, e, controllerFlag)
		e.Await("greeting/hello", "{.status.observedGeneration}", "1")
		e.Get("configmap/hello-greeting")
		e.Run("uninstall", "hello")
	}
	deploy(leaky, "--owner-references=false")
	deploy(tidy, "--owner-references=true")
	// The collector looks for new kinds every 30 seconds. By the time it has taken one, it has passed the other.
	tidy.Eventually("the owned ConfigMap to be collected", func() bool { return tidy.Find("configmap/hello-greeting") == nil })
	if !leaky.Exists("configmap/hello-greeting") {
		t.Error("the ConfigMap with no owner is gone")
	}
}

func TestDemo(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	path := filepath.Dir(testenv.Binary(t)) + ":" + filepath.Dir(testenv.Tool(t, "kubectl")) + ":" + os.Getenv("PATH")
	e.WithEnv("DEMO_PAUSE=0", "PATH="+path).Exec(examplePath(t, "demo.sh")).Exits(0).Says("containers[mesh]", "ImagePull")
	e.Expect("deployment/web", "{..containers[*].image} {.status.availableReplicas}", "mesh:1 nginx:1.28-alpine 8")
	testenv.Offline(t).WithEnv("PATH=" + path).Exec(examplePath(t, "demo.sh")).Exits(1).Says("make demo")
}
