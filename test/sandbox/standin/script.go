package standin

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const startError = "StartError"

// step is one state in a container's life. One of waiting, running and exit is set, or both waiting and
// exit for a failure that the status shows only as the last state.
type step struct {
	lasts      time.Duration
	waiting    *corev1.ContainerStateWaiting
	running    bool
	startingUp bool // its startup probe has yet to pass
	ready      bool
	exit       *corev1.ContainerStateTerminated
	restarts   int32
	events     []event // recorded as the step begins
}

func waiting(lasts time.Duration, reason, message string, events ...event) step {
	return step{lasts: lasts, waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}, events: events}
}

func backOff(failures int) time.Duration {
	return min(time.Second<<min(failures, 9), 5*time.Minute)
}

// script lists the states of a container, in a kubelet's words. It stays in the last one.
func script(pod *corev1.Pod, c *corev1.Container, policy corev1.RestartPolicy) []step {
	f := fateOf(c.Image)
	if f.invalid {
		message := fmt.Sprintf("Failed to apply default image tag %q: couldn't parse image name %q: invalid reference format", c.Image, c.Image)
		return []step{waiting(forever, "InvalidImageName", message, warning("InspectFailed", message), warning("Failed", "Error: InvalidImageName"))}
	}
	steps := f.pullSteps(c.Image)
	if f.failedPulls == always {
		return steps
	}
	if f.startsAfter > 0 {
		steps = append(steps, waiting(f.startsAfter, "ContainerCreating", ""))
	}
	for n := range f.crashes {
		steps = append(steps, f.crashSteps(pod, c, n, policy)...)
		if policy == corev1.RestartPolicyNever {
			return steps
		}
	}
	if f.crashes == always {
		return steps
	}
	return append(steps, f.goodRun(c, policy)...)
}

// pullSteps shows a pull under way only in Events. The status keeps the last failure all through a retry.
func (f fate) pullSteps(image string) []step {
	if f.failedPulls == 0 && f.pullTakes == 0 {
		return nil
	}
	var steps []step
	pulling := normal("Pulling", fmt.Sprintf("Pulling image %q", image))
	cause := fmt.Sprintf("rpc error: code = NotFound desc = failed to pull and unpack image %[1]q: "+
		"failed to resolve reference %[1]q: %[1]s: not found", image)
	backingOff := fmt.Sprintf("Back-off pulling image %q", image)
	last := waiting(0, "ContainerCreating", "")
	for n := range f.failedPulls {
		failed := waiting(2*moment, "ErrImagePull", cause,
			pulling, warning("Failed", fmt.Sprintf("Failed to pull image %q: %s", image, cause)), warning("Failed", "Error: ErrImagePull"))
		last = waiting(backOff(n), "ImagePullBackOff", backingOff+": ErrImagePull: "+cause,
			normal("BackOff", backingOff), warning("Failed", "Error: ImagePullBackOff"))
		steps = append(steps, failed, last)
	}
	if f.failedPulls == always {
		return steps
	}
	pulled := normal("Pulled", fmt.Sprintf("Successfully pulled image %q in %s", image, f.pullTakes))
	return append(steps,
		step{lasts: f.pullTakes, waiting: last.waiting, events: []event{pulling}},
		step{lasts: moment, waiting: last.waiting, events: []event{pulled}})
}

// crashSteps is a run that fails after n restarts, and the back-off that follows it.
func (f fate) crashSteps(pod *corev1.Pod, c *corev1.Container, n int, policy corev1.RestartPolicy) []step {
	var steps []step
	restarts := int32(n)
	if runs := max(f.crashesAfter, f.takes); runs > 0 {
		steps = append(steps, step{lasts: runs, running: true, ready: f.readyAfter == 0, restarts: restarts})
	}
	ended := step{lasts: moment, exit: &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error"}, restarts: restarts}
	switch {
	case f.outOfMemory:
		ended.exit = &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "OOMKilled"}
	case f.badCommand:
		cause := `failed to create containerd task: failed to create shim task: OCI runtime create failed: runc create failed: ` +
			`unable to start container process: exec: "no-such-program": executable file not found in $PATH: unknown`
		ended.exit = &corev1.ContainerStateTerminated{ExitCode: 128, Reason: startError, Message: cause}
		ended.events = []event{warning("Failed", "Error: "+cause)}
		if policy != corev1.RestartPolicyNever {
			ended.waiting = &corev1.ContainerStateWaiting{Reason: "RunContainerError", Message: cause}
		}
	}
	if n == 0 || policy == corev1.RestartPolicyNever { // a kubelet restarts a container at once the first time
		return append(steps, ended)
	}
	// A kubelet reports its back-off in an Event at once, but in the status only when it next looks at the pod.
	pause, where := backOff(n-1), fmt.Sprintf("%s_%s(%s)", pod.Name, pod.Namespace, pod.UID)
	ended.events = append(ended.events, warning("BackOff", fmt.Sprintf("Back-off restarting failed container %s in pod %s", c.Name, where)))
	ended.lasts = min(pause/2, time.Second)
	if f.staysTerminated {
		ended.lasts = pause
	}
	backingOff := waiting(pause-ended.lasts+moment, "CrashLoopBackOff",
		fmt.Sprintf("back-off %s restarting failed container=%s pod=%s", pause, c.Name, where))
	backingOff.restarts = restarts
	return append(steps, ended, backingOff)
}

func (f fate) goodRun(c *corev1.Container, policy corev1.RestartPolicy) []step {
	var steps []step
	restarts := int32(f.crashes)
	if f.readyAfter > 0 {
		probe := "Readiness"
		if c.StartupProbe != nil {
			probe = "Startup"
		}
		steps = append(steps, step{
			lasts: f.readyAfter, running: true, startingUp: c.StartupProbe != nil, restarts: restarts,
			events: []event{warning("Unhealthy", probe+" probe failed: HTTP probe failed with statuscode: 503")},
		})
	}
	running := step{lasts: f.takes, running: true, ready: true, restarts: restarts}
	if policy == corev1.RestartPolicyAlways {
		return append(steps, running)
	}
	if f.takes > 0 {
		steps = append(steps, running)
	}
	return append(steps, step{exit: &corev1.ContainerStateTerminated{Reason: "Completed"}, restarts: restarts})
}
