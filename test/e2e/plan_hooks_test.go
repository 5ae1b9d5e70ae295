package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"example.com/kubectl-release/test/testenv"
)

const uidPath = "{.metadata.uid}"

func anAccount(name string, patches ...string) string {
	return patched("{apiVersion: v1, kind: ServiceAccount, metadata: {name: "+name+"}}", patches...)
}

func TestAHookLeavesOthersObjectsAlone(t *testing.T) {
	const shortLived = "delete-policy: 'before-hook-creation,hook-succeeded'"
	// The hook is stored with an install that does not run it, and the command then does.
	meets := func(event string, command ...string) func(*testing.T, *testenv.Env) {
		return func(_ *testing.T, e *testenv.Env) {
			e.Run("install", "other", e.Manifest(aConfigMap("shared", "precious")))
			hook := aConfigMap("shared", "hook", asHook(event, shortLived))
			e.Run(deploying(e, "--no-hooks", aDeployment("web", "web:1", 1), hook)...)
			args := command
			if len(args) == 0 {
				args = deploying(e, "", aDeployment("web", badImage, 1), hook)
			}
			e.Fail(args...).Says(`this hook would replace an object of release "other"`)
			e.Expect("configmap/shared", "{.data.key}", "precious")
		}
	}
	scenarios{
		"upgrade":   meets("post-upgrade"),
		"undo":      meets("pre-rollback"),
		"rollback":  meets("pre-rollback", "rollback", "app", "1"),
		"uninstall": meets("pre-delete", "uninstall", "app"),
		"test":      meets("test", "test", "app"),
		"one that appears during the deploy": func(_ *testing.T, e *testenv.Env) {
			e.Proxy(func(r testenv.Request) testenv.Fault {
				if r.IsWrite() && strings.Contains(string(r.Body), `"main"`) {
					e.Create(aConfigMap("shared", "precious"))
				}
				return testenv.Fault{}
			}).Fail(deploying(e, "", aConfigMap("main", ""), aConfigMap("shared", "hook", asHook("post-install")))...).Says("belongs to no release")
			e.Expect("configmap/shared", "{.data.key}", "precious")
		},
	}.run(t)
}

func TestAnObjectInTwoRoles(t *testing.T) {
	twin := func(events, policy string) func(*testing.T, *testenv.Env) {
		return func(t *testing.T, e *testenv.Env) {
			documents := func(value string) []string {
				return []string{aConfigMap("twin", "hook", asHook(events, "delete-policy: "+policy)), aConfigMap("twin", "ordinary"), aConfigMap("main", value)}
			}
			for _, args := range [][]string{deploying(e, "", documents("1")...), deploying(e, "", documents("2")...), {"test", "app"}} {
				e.Run(args...).Omits("has changed since the plan")
				e.Expect("configmap/twin", `{.data.key} {.metadata.annotations.meta\.helm\.sh/release-name} {.metadata.annotations.helm\.sh/hook}`, "ordinary app ")
			}
			safetyWritesNothing(t, e, 0, deploying(e, "", documents("2")...)...)
		}
	}
	scenarios{
		"a short-lived pre- hook":  twin("pre-install,pre-upgrade", "hook-succeeded"),
		"a lasting pre- hook":      twin("pre-install,pre-upgrade", "before-hook-creation"),
		"a short-lived post- hook": twin("post-install,post-upgrade", "'before-hook-creation,hook-succeeded'"),
		"a test":                   twin("test", "'before-hook-creation,hook-succeeded'"),
		"a hook becomes an ordinary object": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "", anAccount("app", asHook("pre-install")), aConfigMap("main", "1"))...)
			e.Run(deploying(e, "", aConfigMap("main", "2"))...)
			e.Run(deploying(e, "", anAccount("app"))...)
			e.Expect("serviceaccount/app", `{.metadata.annotations.helm\.sh/hook}`, "")
		},
		"a controller is quicker with a Namespace's default account": func(_ *testing.T, e *testenv.Env) {
			namespace := e.Namespace + "-made"
			e.DeleteLater("namespace/" + namespace)
			e.Proxy(func(r testenv.Request) testenv.Fault {
				if r.IsWrite() && strings.HasSuffix(r.Path, "/serviceaccounts") {
					e.Eventually("the account exists", func() bool { return e.Kubectl("get", "serviceaccounts", "-n", namespace, "-o=name") != "" })
				}
				return testenv.Fault{}
			}).Run(deploying(e, "", safetyNamespace(namespace), anAccount("default", "{metadata: {namespace: "+namespace+"}, automountServiceAccountToken: false}"))...)
		},
	}.run(t)
}

func TestAHookNeverRunsTwiceAtOnce(t *testing.T) {
	generated := "metadata: {name: null, generateName: migrate-}"
	lostReply := func(patches ...string) func(*testing.T, *testenv.Env) {
		return func(t *testing.T, e *testenv.Env) {
			var creates atomic.Int32
			e.Proxy(func(r testenv.Request) testenv.Fault {
				return testenv.Fault{LoseReply: r.IsWrite() && r.Method == http.MethodPost && strings.HasSuffix(r.Path, "/jobs") && creates.Add(1) == 1}
			}).Run(deploying(e, "", aConfigMap("main", ""), aJob("migrate", "m:job-takes-2s", append(patches, asHook("pre-install"))...))...)
			if creates.Load() != 1 {
				t.Errorf("the Job was sent %d times", creates.Load())
			}
		}
	}
	leftRunning := func(patches ...string) func(*testing.T, *testenv.Env) {
		return func(_ *testing.T, e *testenv.Env) {
			args := deploying(e, "", aConfigMap("main", ""), aJob("migrate", "m:job-takes-600s", append(patches, asHook("pre-install"))...))
			first := e.Start(args...)
			e.Await("pods", "{.items[*].status.phase}", "Running")
			first.Signal(syscall.SIGHUP)
			first.Wait().Exits(130)
			expectStatuses(e, "failed")
			job := e.Field("jobs", "{.items[*].metadata.uid}")
			e.Fail(append(args, "--timeout=2s")...).Says("still running", "kubectl delete job migrate")
			e.Expect("jobs", "{.items[*].metadata.uid}", job)
		}
	}
	scenarios{
		"a lost reply":                    lostReply(),
		"a lost reply with generateName":  lostReply(generated),
		"left running":                    leftRunning(),
		"left running, with generateName": leftRunning(generated),
		"left stuck": func(_ *testing.T, e *testenv.Env) {
			e.Fail(deploying(e, "", aConfigMap("main", ""), aJob("migrate", badImage, asHook("pre-install")))...)
			e.Run(deploying(e, "", aConfigMap("main", ""), aJob("migrate", "m:1", asHook("pre-install")))...).Omits("still running")
		},
	}.run(t)
}
