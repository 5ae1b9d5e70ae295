package standin

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	forever = time.Duration(math.MaxInt64)
	// always is as many failures as fill a day.
	always = 300
	// moment is long enough for a watcher to see a passing state.
	moment = 200 * time.Millisecond
)

// fate is what an image's name says its container will do.
type fate struct {
	invalid                    bool
	failedPulls, crashes       int
	outOfMemory, escapes       bool
	startsAfter, readyAfter    time.Duration
	crashesAfter, takes, stops time.Duration
}

var (
	numberedWord = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(starts-after|ready-after|crashes-after|job-takes|stops-after)-(\d+m?s)|crashes-(\d+)-times`)
	})
	invalidImage = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\s|:$|^[^:]*[A-Z]`) })
)

func fateOf(image string) fate {
	has := func(word string) bool { return strings.Contains(image, word) }
	f := fate{invalid: invalidImage().MatchString(image), outOfMemory: has("out-of-memory"), escapes: has("logs-escapes")}
	if has("never-pulls") {
		f.failedPulls = always
	} else if has("pull-fails-once") {
		f.failedPulls = 1
	}
	if has("crashes") || has("job-fails") || f.outOfMemory {
		f.crashes = always
	}
	if has("never-ready") {
		f.readyAfter = forever
	}
	times := map[string]*time.Duration{
		"starts-after": &f.startsAfter, "ready-after": &f.readyAfter, "crashes-after": &f.crashesAfter,
		"job-takes": &f.takes, "stops-after": &f.stops,
	}
	for _, match := range numberedWord().FindAllStringSubmatch(image, -1) {
		if target := times[match[1]]; target != nil {
			*target, _ = time.ParseDuration(match[2])
		} else {
			count, _ := strconv.Atoi(match[3])
			f.crashes = min(count, always)
		}
	}
	return f
}

// step is one state in a container's life. Exactly one of waiting, running and exit is set.
type step struct {
	lasts    time.Duration
	waiting  *corev1.ContainerStateWaiting
	running  bool
	ready    bool
	exit     *corev1.ContainerStateTerminated
	restarts int32
	warning  warning
}

// warning is an Event to record.
type warning struct{ reason, message string }

func waiting(lasts time.Duration, reason, message string, w warning) step {
	return step{lasts: lasts, waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}, warning: w}
}

func backOff(failures int) time.Duration {
	return min(time.Second<<min(failures, 9), 5*time.Minute)
}

// script lists the states of a container, in a kubelet's words. It stays in the last one.
func script(pod *corev1.Pod, c *corev1.Container, policy corev1.RestartPolicy) []step {
	f := fateOf(c.Image)
	steps, starts := f.pullSteps(c.Image)
	if !starts {
		return steps
	}
	for n := range f.crashes {
		restarts := int32(n)
		exit := &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error"}
		if f.outOfMemory {
			exit = &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "OOMKilled"}
		}
		if runs := max(f.crashesAfter, f.takes); runs > 0 {
			steps = append(steps, step{lasts: runs, running: true, ready: f.readyAfter == 0, restarts: restarts})
		}
		steps = append(steps, step{lasts: moment, exit: exit, restarts: restarts})
		if policy == corev1.RestartPolicyNever {
			return steps
		}
		if n > 0 { // a kubelet restarts a container at once the first time
			where := fmt.Sprintf("%s_%s(%s)", pod.Name, pod.Namespace, pod.UID)
			pause := waiting(backOff(n-1), "CrashLoopBackOff",
				fmt.Sprintf("back-off %s restarting failed container=%s pod=%s", backOff(n-1), c.Name, where),
				warning{"BackOff", fmt.Sprintf("Back-off restarting failed container %s in pod %s", c.Name, where)})
			pause.restarts = restarts
			steps = append(steps, pause)
		}
	}
	if f.crashes == always {
		return steps
	}
	return append(steps, f.goodRun(policy)...)
}

func (f fate) pullSteps(image string) (steps []step, starts bool) {
	if f.invalid {
		message := fmt.Sprintf("Failed to apply default image tag %q: couldn't parse image name %q: invalid reference format", image, image)
		return []step{waiting(forever, "InvalidImageName", message, warning{"InspectFailed", message})}, false
	}
	for n := range f.failedPulls {
		cause := fmt.Sprintf("failed to pull and unpack image %q: failed to resolve reference %q: not found", image, image)
		steps = append(steps,
			waiting(2*moment, "ErrImagePull", cause, warning{"Failed", fmt.Sprintf("Failed to pull image %q: %s", image, cause)}),
			waiting(backOff(n), "ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q: ErrImagePull: %s", image, cause),
				warning{"Failed", "Error: ImagePullBackOff"}))
	}
	if f.startsAfter > 0 {
		steps = append(steps, waiting(f.startsAfter, "ContainerCreating", "", warning{}))
	}
	return steps, f.failedPulls < always
}

func (f fate) goodRun(policy corev1.RestartPolicy) []step {
	var steps []step
	restarts := int32(f.crashes)
	if f.readyAfter > 0 {
		steps = append(steps, step{lasts: f.readyAfter, running: true, restarts: restarts,
			warning: warning{"Unhealthy", "Readiness probe failed: HTTP probe failed with statuscode: 503"}})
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
