package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"

	"example.com/kubectl-release/test/testenv"
)

func sandboxPod(name, spec string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Pod\nmetadata: {name: %s}\nspec: {%s}\n", name, spec)
}

func TestSandboxPodsMeetTheirFates(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	const state = `{.status.phase} {.status.conditions[?(@.type=="Ready")].status} {..restartCount} {..state.*.reason}`
	app := func(image string) string { return "containers: [{name: app, image: '" + image + "'}]" }
	cases := map[string]struct{ spec, want string }{
		"healthy":     {app("a"), "Running True 0 "},
		"slow":        {app("a:starts-after-1s-ready-after-1s"), "Running True 0 "},
		"no-pull":     {app("a:never-pulls"), "Pending False 0 ImagePullBackOff"},
		"late-pull":   {app("a:pull-fails-once"), "Running True 0 "},
		"invalid":     {app("a:"), "Pending False 0 InvalidImageName"},
		"recovers":    {app("a:crashes-2-times"), "Running True 2 "},
		"unready":     {app("a:never-ready"), "Running False 0 "},
		"completes":   {"restartPolicy: Never, " + app("a:job-takes-500ms"), "Succeeded False 0 Completed"},
		"fails":       {"restartPolicy: Never, " + app("a:job-fails"), "Failed False 0 Error"},
		"memory":      {"restartPolicy: Never, " + app("a:out-of-memory"), "Failed False 0 OOMKilled"},
		"init":        {"initContainers: [{name: init, image: a}], " + app("a"), "Running True 0 0 Completed"},
		"no-config":   {"containers: [{name: app, image: a, envFrom: [{secretRef: {name: none}}]}]", "Pending False 0 CreateContainerConfigError"},
		"no-volume":   {"volumes: [{name: v, configMap: {name: none}}], " + app("a"), "Pending False 0 ContainerCreating"},
		"with-volume": {"volumes: [{name: v, persistentVolumeClaim: {claimName: data}}], " + app("a"), "Running True 0 "},
	}
	e.Create("apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: data}\nspec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}")
	e.Create(sandboxPod("crashes", app("a:crashes-logs-escapes")), sandboxPod("nowhere", "nodeSelector: {disk: gold}, "+app("a")))
	for name, c := range cases {
		e.Create(sandboxPod(name, c.spec))
	}
	for name, c := range cases {
		e.Await("pod/"+name, state, c.want)
	}
	e.Await("pod/nowhere", "{.status.conditions[0].reason}", "Unschedulable")
	e.Await("pod/crashes", "{..state.waiting.reason} {..lastState.terminated.exitCode}", "CrashLoopBackOff 1")
	if log := e.Kubectl("logs", "crashes", "--previous", "--tail=2"); !strings.HasPrefix(log, "\x1b[2J") || !strings.HasSuffix(log, "fatal: cannot go on\n") {
		t.Errorf("the log is %q", log)
	}
	e.Await("events", `{.items[?(@.reason=="FailedMount")].involvedObject.name}`, "no-volume")

	e.Create("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: none}")
	e.Await("pod/no-volume", state, "Running True 0 ")
	e.Await("persistentvolumeclaim/data", "{.status.phase}", "Bound")
	e.Patch("persistentvolumeclaim/data", "spec: {resources: {requests: {storage: 2Gi}}}")
	e.Await("persistentvolumeclaim/data", "{.status.capacity.storage}", "2Gi")
	e.Delete("pod/healthy")
	e.Eventually("the pod to go", func() bool { return e.Find("pod/healthy") == nil })
}

func TestSandboxFreesAHostPortWithItsPod(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	// Host ports belong to the whole cluster, so the port is one that the server has just given to no one else.
	e.Create("apiVersion: v1\nkind: Service\nmetadata: {name: port}\nspec: {type: NodePort, ports: [{port: 80}]}")
	spec := "containers: [{name: app, image: a, ports: [{containerPort: 80, hostPort: " + e.Field("service/port", "{..nodePort}") + "}]}]"
	e.Create("apiVersion: apps/v1\nkind: DaemonSet\nmetadata: {name: agent}\n" +
		"spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {" + spec + "}}}")
	e.Await("daemonset/agent", "{.status.numberAvailable}", "3")
	e.Create(sandboxPod("rival", spec))
	e.Await("pod/rival", "{.status.conditions[0].message}", "0/3 nodes are available: 3 node(s) didn't have free ports for the requested pod ports.")
	e.Delete("daemonset/agent")
	e.Await("pod/rival", "{.status.phase}", "Running")
	e.Delete("pod/rival")
}

func TestSandboxRunsAThousandPods(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	e := testenv.Isolated(t)
	e.Create(testenv.Deployment("web", "web:1", 1000))
	e.Await("deployment/web", "{.status.availableReplicas}", "1000")
}

func TestSandboxServesAWatchThatNamesNoVersion(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Create("apiVersion: v1\nkind: LimitRange\nmetadata: {name: quiet}")
	// The store is now ahead of the server's cache of LimitRanges, which must catch up with no event to help it.
	e.Create("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: later}")
	changes, err := e.Client.CoreV1().LimitRanges(e.Namespace).Watch(t.Context(), metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer changes.Stop()
	if first := <-changes.ResultChan(); first.Type != watch.Added {
		t.Errorf("the watch begins with %s: %v", first.Type, first.Object)
	}
}

func TestSandboxWebhooks(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Mutate("configmaps", func(o *unstructured.Unstructured) error {
		o.SetLabels(map[string]string{"seen": "yes"})
		return nil
	})
	e.Validate("secrets", func(*unstructured.Unstructured) error { return errors.New("no secrets here") })
	e.Create("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}")
	e.Expect("configmap/a", "{.metadata.labels.seen}", "yes")
	e.Exec(testenv.Tool(t, "kubectl"), "create", "secret", "generic", "a").Exits(1).Says("no secrets here")
}

func TestSandboxProxyInjectsFaults(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	faults := []testenv.Fault{{Drop: true}, {Status: http.StatusConflict}, {LoseReply: true}, {}}
	p := e.AsRole(testenv.Allow("create", "configmaps")).Proxy(func(r testenv.Request) testenv.Fault {
		return faults[min(r.Number, len(faults))-1]
	})
	client := kubernetes.NewForConfigOrDie(p.Distant(30 * time.Millisecond).Config)
	for i, fault := range faults {
		name := fmt.Sprint("c", i)
		start := time.Now()
		err := client.CoreV1().RESTClient().Post().Namespace(e.Namespace).Resource("configmaps").
			SetHeader("Content-Type", "application/json").Body([]byte(`{"metadata":{"name":"` + name + `"}}`)).Do(t.Context()).Error()
		if (err == nil) != (i == 3) || e.Exists("configmap/"+name) != (i >= 2) || time.Since(start) < 30*time.Millisecond {
			t.Errorf("%+v: after %s the error is %v, and the object exists: %v", fault, time.Since(start), err, e.Exists("configmap/"+name))
		}
	}
	if _, err := client.CoreV1().Secrets(e.Namespace).List(t.Context(), metav1.ListOptions{}); err == nil {
		t.Error("the Role may list Secrets")
	}
	if all, writes := len(p.Requests()), len(p.Writes()); all != 5 || writes != 4 {
		t.Errorf("%d requests and %d writes, want 5 and 4", all, writes)
	}
}
