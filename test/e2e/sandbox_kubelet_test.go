package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/kubectl-release/test/testenv"
)

// podState gives a pod's phase and reason, and its first container's state and restarts.
func podState(pod *corev1.Pod) string {
	state := fmt.Sprint(pod.Status.Phase, " ", pod.Status.Reason)
	if len(pod.Status.ContainerStatuses) > 0 {
		switch c := pod.Status.ContainerStatuses[0]; {
		case c.State.Waiting != nil:
			state += fmt.Sprint(c.State.Waiting.Reason, " ", c.RestartCount)
		case c.State.Terminated != nil:
			state += fmt.Sprint("exit ", c.State.Terminated.ExitCode, " ", c.RestartCount)
		default:
			state += fmt.Sprintf("started=%t ready=%t", *c.Started, c.Ready)
		}
	}
	return strings.TrimSpace(state)
}

// The wanted states are those of the real node in pkg/rollout/testdata/recordings.
func TestSandboxPodsPassThroughARealKubeletsStates(t *testing.T) {
	app := func(image, fields string) string {
		return "containers: [{name: app, image: '" + image + "', " + fields + "}]"
	}
	passes := func(spec string, states ...string) func(*testing.T, *testenv.Env) {
		return func(t *testing.T, e *testenv.Env) {
			changes, err := e.Client.CoreV1().Pods(e.Namespace).Watch(t.Context(), metav1.ListOptions{TimeoutSeconds: new(int64(180))})
			if err != nil {
				t.Fatal(err)
			}
			defer changes.Stop()
			e.Create(sandboxPod("a", spec))
			want := append([]string{"Pending"}, states...)
			var seen []string
			for change := range changes.ResultChan() {
				seen = slices.Compact(append(seen, podState(change.Object.(*corev1.Pod))))
				if len(seen) == len(want) {
					break
				}
			}
			if !slices.Equal(seen, want) {
				t.Errorf("the pod was %q, want %q", seen, want)
			}
		}
	}
	const ready = "Running started=true ready=true"
	scenarios{
		"crash loop": passes(app("a:crashes", ""), "Running exit 1 0", "Running exit 1 1", "Running CrashLoopBackOff 1", "Running exit 1 2"),
		"bad command": passes(app("a:bad-command", ""),
			"Running RunContainerError 0", "Running RunContainerError 1", "Running CrashLoopBackOff 1", "Running RunContainerError 2"),
		"startup probe": passes(app("a:ready-after-1s", "startupProbe: {tcpSocket: {port: 80}}"), "Running started=false ready=false", ready),
		"unsafe sysctl": passes(app("a", "")+`, securityContext: {sysctls: [{name: net.core.somaxconn, value: "1024"}]}`, "Failed SysctlForbidden"),
		"too large":     passes(app("a", "resources: {requests: {cpu: 100}}")+", nodeName: node-1", "Failed OutOfcpu"),
		"a failed pull, then a slow one": func(t *testing.T, e *testenv.Env) {
			passes(app("a:pull-fails-once-pull-takes-1s", ""), "Pending ErrImagePull 0", "Pending ImagePullBackOff 0", ready)(t, e)
			e.Await("events", `{.items[?(@.reason=="Pulling")].count} {.items[?(@.reason=="Pulled")].count}`, "2 1")
		},
		"deletion": func(t *testing.T, e *testenv.Env) {
			passes(app("a", ""), ready)(t, e)
			e.Patch("pod/a", "metadata: {finalizers: [example.com/keep]}")
			e.Delete("pod/a")
			e.Await("pod/a", "{.status.phase} {..state.terminated.exitCode}", "Failed 143")
			e.Patch("pod/a", "metadata: {finalizers: null}")
		},
	}.run(t)
}
