package rollout

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/kubectl-release/pkg/kube"
)

const (
	slowStart      = "spec: {containers: [{name: app, startupProbe: {failureThreshold: 90, periodSeconds: 10}}]}"
	noProbes       = "spec: {template: {spec: {containers: [{name: app, image: 'web:2'}]}}}"
	newlyCreated   = "{status: null}"
	deadlinePassed = "{spec: {progressDeadlineSeconds: 600}, status: {conditions: [{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded}]}}"
)

// deploymentScenario has the Deployment web, whose new pods belong to web-new, and the other targets.
func deploymentScenario(others ...Target) *scenario {
	web := blocking(workloadObject(deployment, "web", "spec: {progressDeadlineSeconds: 600}"))
	sc := newScenario(Options{}, append([]Target{web}, others...)...)
	sc.at(0, workloadObject("ReplicaSet", "web-new", "metadata: {ownerReferences: [{uid: web, controller: true}]}"))
	return sc
}

func pullEvent(reason string, count int) *kube.Object {
	return object(fmt.Sprintf(`{kind: Event, metadata: {uid: %[1]s}, reason: %[1]s, count: %d, message: Failed to pull image,
  involvedObject: {uid: web-0, fieldPath: "spec.containers{app}"}}`, reason, count))
}

func TestStartAllowances(t *testing.T) {
	for probes, want := range map[string]time.Duration{
		"":                   0,
		"readinessProbe: {}": 0,
		"startupProbe: {}":   30,
		"startupProbe: {initialDelaySeconds: 5, failureThreshold: 60, periodSeconds: 15}": 905,
		"readinessProbe: {initialDelaySeconds: 400}":                                      410,
		"startupProbe: {}, readinessProbe: {initialDelaySeconds: 20, periodSeconds: 5}":   55,
		"readinessProbe: {}, livenessProbe: {initialDelaySeconds: 600}":                   600,
		"startupProbe: {failureThreshold: 2147483647, periodSeconds: 2147483647}":         365 * 24 * 3600,
	} {
		if got := startAllowances(object("{apiVersion: v1, kind: Pod, spec: {containers: [{name: app, " + probes + "}]}}"))["app"]; got != want*time.Second {
			t.Errorf("%s: got %s, want %d seconds", probes, got, want)
		}
	}
}

func TestLimitsComeFromTheWorkload(t *testing.T) {
	starts := func(sc *scenario, owner string) {
		sc.at(0, podObject(owner, 0, creating, slowStart))
		sc.at(1, podObject(owner, 0, running, slowStart))
	}
	t.Run("within its startup probe", func(t *testing.T) {
		sc := statefulSets("db")
		starts(sc, "db")
		sc.recovers(880, "db", 0)
		sc.expect(t, "", 880, 880)
	})
	t.Run("a failed startup probe gives no second allowance", func(t *testing.T) {
		sc := statefulSets("db")
		starts(sc, "db")
		killed := "restartCount: 1, lastState: {terminated: {exitCode: 137, startedAt: '2030-01-01T00:00:01Z', finishedAt: '2030-01-01T00:15:01Z'}}, "
		sc.at(901, podObject("db", 0, killed+running, slowStart))
		sc.expect(t, NoProgress, 1200, 1202)
	})
	t.Run("a startup probe outlasts a Deployment's deadline", func(t *testing.T) {
		sc := deploymentScenario()
		starts(sc, "web-new")
		sc.at(601, workloadObject(deployment, "web", deadlinePassed))
		sc.expect(t, NoProgress, 900, 912)
	})
	t.Run("without the right to list pods", func(t *testing.T) {
		sc := newScenario(Options{}, blocking(workloadObject(statefulSet, "db", "spec: {template: {"+slowStart+"}}")))
		sc.trackers[0].group.podState = unavailable
		sc.at(880, workloadObject(statefulSet, "db", allAvailable))
		sc.expect(t, "", 880, 880)
	})
	t.Run("an app crashes while its database is within its startup probe", func(t *testing.T) {
		sc := statefulSets("web", "db")
		starts(sc, "db")
		at := sc.crashes("web", 8, 1)
		sc.recovers(630, "db", 0)
		sc.recovers(at+25, "web", 8)
		sc.expect(t, "", at+25, at+28)
	})
	t.Run("an app is unready while its database is within its startup probe", func(t *testing.T) {
		sc := deploymentScenario(blocking(workloadObject(statefulSet, "db")))
		starts(sc, "db")
		sc.at(0, podObject("web-new", 0, running))
		sc.at(601, workloadObject(deployment, "web", deadlinePassed))
		sc.recovers(800, "db", 0)
		sc.at(820, workloadObject(deployment, "web", allAvailable))
		sc.expect(t, "", 820, 820)
	})
	t.Run("two that are never ready do not put each other off", func(t *testing.T) {
		sc := statefulSets("a", "b")
		sc.at(5, podObject("a", 0, running), podObject("b", 0, running))
		sc.expect(t, NoProgress, 305, 305)
	})
}

func TestPullsUnderWay(t *testing.T) {
	t.Run("a slow retry after one failure, with no Events", func(t *testing.T) {
		sc := statefulSets("web")
		sc.failsToPull("not found", 1)
		sc.recovers(200, "web", 0)
		sc.expect(t, "", 200, 200)
	})
	t.Run("a slow retry after two failures", func(t *testing.T) {
		sc := statefulSets("web")
		sc.failsToPull("not found", 2)
		sc.at(25, pullEvent("Pulling", 3), pullEvent("Failed", 2))
		sc.recovers(700, "web", 0)
		sc.expect(t, "", 700, 700)
	})
	t.Run("Events count the failures that a status hides", func(t *testing.T) {
		sc := statefulSets("web")
		sc.failsToPull("not found", 1)
		sc.at(13, pullEvent("Pulling", 2), pullEvent("Failed", 2))
		sc.expect(t, ImagePull, 30, 30)
	})
	t.Run("a pull whose end is never heard of", func(t *testing.T) {
		sc := statefulSets("web")
		sc.at(0, podObject("web", 0, creating), pullEvent("Pulling", 1))
		sc.expect(t, NoProgress, 2099, 2100)
	})
	t.Run("a pull that has ended is no progress", func(t *testing.T) {
		sc := statefulSets("web")
		sc.at(0, podObject("web", 0, creating), pullEvent("Pulling", 1))
		sc.at(100, pullEvent("Pulled", 1))
		sc.expect(t, NoProgress, 399, 400)
	})
	t.Run("an image that may never be pulled", func(t *testing.T) {
		sc := statefulSets("web")
		sc.at(0, podObject("web", 0, waitingFor("ErrImageNeverPull", "not present")))
		sc.expect(t, ImagePull, 30, 30)
	})
}

// crashesSilently plays a kubelet of 1.35 or later at its slowest. It sleeps until the back-off ends, or for a minute
// at most, with up to half as much again of jitter, and the container shows as terminated until it wakes.
func (sc *scenario) crashesSilently(owner string, times, exitCode int) float64 {
	at, backOff := 0.0, 0.0
	for n := range times {
		exit := fmt.Sprintf("terminated: {exitCode: %d}", exitCode)
		last := fmt.Sprintf("restartCount: %d, lastState: {%s}, ", n, exit)
		sc.at(at, podObject(owner, 0, last+running))
		sc.at(at+1, podObject(owner, 0, last+"state: {"+exit+"}"))
		slept := 0.0
		for slept < backOff {
			slept += 1.5 * min(backOff-slept, 60)
			if slept < backOff {
				sc.at(at+1+slept, podObject(owner, 0, last+waitingFor("CrashLoopBackOff", "")))
			}
		}
		at, backOff = at+2+slept, min(max(2*backOff, 10), 300)
	}
	return at
}

func TestKubeletsThatShowNoBackOff(t *testing.T) {
	for crashes := 2; crashes <= 6; crashes++ {
		t.Run(fmt.Sprint("its database starts after crash ", crashes), func(t *testing.T) {
			sc := statefulSets("web", "db")
			lastCrash := statefulSets("web").crashesSilently("web", crashes-1, 1) + 1
			at := sc.crashesSilently("web", crashes, 1)
			sc.at(0, podObject("db", 0, running))
			sc.recovers(lastCrash+1, "db", 0)
			sc.recovers(at, "web", crashes)
			sc.expect(t, "", at, at+3)
		})
	}
	for _, exitCode := range []int{0, 1} {
		t.Run(fmt.Sprint("a loop with exit code ", exitCode), func(t *testing.T) {
			sc := statefulSets("web")
			sc.crashesSilently("web", 9, exitCode)
			sc.expect(t, CrashLoop, 30, 55)
		})
	}
}

func TestSettling(t *testing.T) {
	deploy := func(opts Options, patches ...string) *scenario {
		sc := newScenario(opts, blocking(workloadObject(statefulSet, "web", append(patches, newlyCreated)...)))
		sc.at(0, podObject("web", 0, creating))
		sc.at(2, podObject("web", 0, running, podIsReady), workloadObject(statefulSet, "web", append(patches, allAvailable)...))
		return sc
	}
	t.Run("no probes", func(t *testing.T) {
		sc := deploy(Options{}, noProbes)
		sc.expect(t, "", 12, 12)
		if message := sc.events[len(sc.events)-2].Message; !strings.Contains(message, "no readiness or startup probe") {
			t.Errorf("it said %q", message)
		}
	})
	t.Run("a probe", func(t *testing.T) { deploy(Options{}).expect(t, "", 2, 2) })
	t.Run("turned off", func(t *testing.T) { deploy(Options{Settle: new(time.Duration(0))}, noProbes).expect(t, "", 2, 2) })
	t.Run("set for all, beyond the limit", func(t *testing.T) { deploy(Options{Settle: new(10 * time.Minute)}).expect(t, "", 602, 602) })
	t.Run("a timeout cuts it short", func(t *testing.T) { deploy(Options{Timeout: 5 * time.Second}, noProbes).expect(t, "", 5, 5) })
	t.Run("only the first pod needs it", func(t *testing.T) {
		const two = "spec: {replicas: 2}"
		sc := deploy(Options{}, noProbes, two)
		sc.at(20, podObject("web", 1, running, podIsReady), workloadObject(statefulSet, "web", noProbes, two, "status: {updatedReplicas: 2, availableReplicas: 2}"))
		sc.expect(t, "", 20, 20)
	})
	t.Run("scaling up needs none", func(t *testing.T) {
		const two = "spec: {replicas: 2}"
		target := blocking(workloadObject(statefulSet, "web", noProbes, two, allAvailable))
		target.Before = workloadObject(statefulSet, "web", noProbes, allAvailable)
		sc := newScenario(Options{}, target)
		sc.at(0, podObject("web", 0, "state: {running: {startedAt: '2001-01-01T00:00:00Z'}}", podIsReady))
		sc.at(2, podObject("web", 1, running, podIsReady), workloadObject(statefulSet, "web", noProbes, two, "status: {replicas: 2, updatedReplicas: 2, availableReplicas: 2}"))
		sc.expect(t, "", 2, 2)
	})
	t.Run("a crash meanwhile", func(t *testing.T) {
		sc := deploy(Options{}, noProbes)
		sc.at(6, podObject("web", 0, "state: {terminated: {exitCode: 1}}"))
		sc.expect(t, CrashLoop, 51, 51)
	})
	t.Run("without the right to list pods", func(t *testing.T) {
		sc := newScenario(Options{}, blocking(workloadObject(statefulSet, "web", noProbes, newlyCreated)))
		sc.trackers[0].group.podState = unavailable
		sc.at(2, workloadObject(statefulSet, "web", noProbes, allAvailable))
		sc.expect(t, "", 11, 12)
	})
}

func TestRejectedPods(t *testing.T) {
	rejected := func(n int, reason string) *kube.Object {
		return podObject("web-new", n, "", fmt.Sprintf("status: {phase: Failed, reason: %s, message: 'Pod was rejected: no way', containerStatuses: null}", reason))
	}
	t.Run("each new pod", func(t *testing.T) {
		sc := deploymentScenario()
		for n := range 40 {
			sc.at(float64(n), rejected(n, "SysctlForbidden"))
		}
		if f := sc.expect(t, Rejected, 10, 10); !strings.HasSuffix(f.Cause, "SysctlForbidden: no way (11 pods)") {
			t.Errorf("the cause is %q", f.Cause)
		}
	})
	t.Run("one evicted pod", func(t *testing.T) {
		sc := deploymentScenario()
		sc.at(1, rejected(0, "Evicted"))
		sc.at(200, workloadObject(deployment, "web", allAvailable))
		sc.expect(t, "", 200, 200)
	})
	t.Run("a few, and then one that starts slowly", func(t *testing.T) {
		sc := deploymentScenario()
		sc.at(1, rejected(0, "OutOfcpu"), rejected(1, "OutOfcpu"), rejected(2, "OutOfcpu"))
		sc.at(3, podObject("web-new", 3, creating))
		sc.at(200, workloadObject(deployment, "web", allAvailable))
		sc.expect(t, "", 200, 200)
	})
}

func TestWhatWasBrokenBefore(t *testing.T) {
	const unschedulable = "status: {phase: Pending, containerStatuses: null, conditions: [{type: PodScheduled, status: 'False', message: Insufficient cpu}]}"
	daemonPod := func(node int, generation, state string, patches ...string) *kube.Object {
		place := fmt.Sprintf(`{spec: {nodeName: node-%d}, metadata: {uid: %[1]d-%[2]s, labels: {pod-template-generation: '%[2]s', controller-revision-hash: h%[2]s}}}`, node, generation)
		return podObject("agent", node, state, append([]string{place}, patches...)...)
	}
	deploy := func(availableBefore int, pods ...*kube.Object) *scenario {
		status := func(available int) string {
			return fmt.Sprintf("status: {desiredNumberScheduled: 3, numberAvailable: %d}", available)
		}
		after := workloadObject(daemonSet, "agent", status(2), "metadata: {annotations: {deprecated.daemonset.template.generation: '2'}}")
		sc := newScenario(Options{}, Target{Object: after, Before: workloadObject(daemonSet, "agent", noProbes, status(availableBefore)), Blocking: true})
		sc.at(1, pods...)
		return sc
	}
	updated := []*kube.Object{daemonPod(1, "2", running, podIsReady), daemonPod(2, "2", running, podIsReady)}
	old := []*kube.Object{daemonPod(1, "1", running, podIsReady), daemonPod(2, "1", running, podIsReady)}
	ends := func(t *testing.T, sc *scenario, at float64, want string) {
		sc.expect(t, "", at, at)
		if got := sc.trackers[0].progress.Message; got != want {
			t.Errorf("it said %q", got)
		}
	}
	t.Run("a full node", func(t *testing.T) {
		ends(t, deploy(2, append(updated, daemonPod(3, "2", "", unschedulable))...), 1, "2 of 3 updated and available; node node-3 cannot run its pod, as before this deploy.")
	})
	t.Run("a full node that uses up the budget", func(t *testing.T) {
		ends(t, deploy(2, append(old, daemonPod(3, "2", "", unschedulable))...), 1,
			"0 of 3 updated, held by maxUnavailable or maxSurge, which is used up: node node-3 cannot run its pod, as before this deploy.")
	})
	t.Run("a node on which it crashes", func(t *testing.T) {
		deploy(2, append(updated, daemonPod(3, "2", waitingFor("CrashLoopBackOff", "")))...).expect(t, "", 46, 46)
	})
	t.Run("the node had room before", func(t *testing.T) {
		deploy(3, append(updated, daemonPod(3, "2", "", unschedulable))...).expect(t, NoProgress, 301, 301)
	})
	t.Run("the new template asks for more, and runs nowhere", func(t *testing.T) {
		greedy := "spec: {containers: [{name: app, resources: {requests: {cpu: '99'}}}]}"
		deploy(2, append(old, daemonPod(3, "2", "", unschedulable, greedy))...).expect(t, NoProgress, 300, 301)
	})
	t.Run("the new template crashes, and runs nowhere", func(t *testing.T) {
		deploy(2, append(old, daemonPod(3, "2", waitingFor("CrashLoopBackOff", "")))...).expect(t, CrashLoop, 46, 46)
	})
	t.Run("a replica that had no node before either", func(t *testing.T) {
		const half = "{spec: {replicas: 2}, status: {replicas: 2, updatedReplicas: 2, availableReplicas: 1}}"
		sc := newScenario(Options{}, Target{Object: workloadObject(statefulSet, "web", half), Before: workloadObject(statefulSet, "web", noProbes, half), Blocking: true})
		sc.at(1, podObject("web", 0, running, podIsReady), podObject("web", 1, "", unschedulable))
		ends(t, sc, 1, "1 of 2 updated and available; 1 pod cannot be scheduled, and the same number was missing before this deploy.")
	})
}

func TestOutages(t *testing.T) {
	away := errors.New("connection refused")
	outage := func(sc *scenario, from, to float64) {
		sc.do(from, func(now time.Time) { sc.beginOutage(away, now) })
		sc.do(to, func(now time.Time) { sc.endOutage(now) })
	}
	t.Run("no grace or limit ends in one", func(t *testing.T) {
		sc := statefulSets("web")
		sc.at(0, podObject("web", 0, waitingFor("CrashLoopBackOff", "")))
		outage(sc, 10, 400)
		sc.recovers(420, "web", 0)
		sc.expect(t, "", 420, 420)
	})
	t.Run("the limit goes on after it", func(t *testing.T) {
		sc := statefulSets("web")
		outage(sc, 100, 500)
		sc.expect(t, NoProgress, 700, 700)
	})
	t.Run("a Deployment's deadline passed in it", func(t *testing.T) {
		sc := deploymentScenario()
		outage(sc, 100, 650)
		sc.at(650, workloadObject(deployment, "web", deadlinePassed))
		sc.at(680, workloadObject(deployment, "web", allAvailable))
		sc.expect(t, "", 680, 680)
	})
	for timeout, want := range map[time.Duration]time.Duration{0: 11 * time.Minute, 2 * time.Minute: 2 * time.Minute, time.Hour: time.Hour} {
		t.Run(fmt.Sprint("one that lasts, with timeout ", timeout), func(t *testing.T) {
			sc := newScenario(Options{Timeout: timeout}, blocking(workloadObject(statefulSet, "web")))
			sc.beginOutage(away, scenarioStart.Add(time.Minute))
			early, late := sc.outageError(scenarioStart.Add(want-time.Second)), sc.outageError(scenarioStart.Add(want))
			if early != nil || late == nil || !errors.Is(late, kube.ErrUnknownOutcome) {
				t.Errorf("got %v, and then %v", early, late)
			}
		})
	}
}

func TestCrashLoopIsNamedBetweenCrashes(t *testing.T) {
	for _, c := range []struct {
		restarts     int
		reason, want string
		up           time.Duration
	}{
		{5, oomKilled, "Container app of pod web-0 has crashed 5 times: out of memory, exit code 137 (OOMKilled).", time.Minute},
		{1, oomKilled, "Container app of pod web-0 has exited: out of memory, exit code 137 (OOMKilled).", time.Minute},
		{1, "Error", "", time.Minute},
		{5, oomKilled, "", time.Hour},
	} {
		now := scenarioStart.Add(c.up)
		state := fmt.Sprintf("restartCount: %d, lastState: {terminated: {exitCode: 137, reason: %s}}, state: {running: {startedAt: '2030-01-01T00:00:00Z'}}", c.restarts, c.reason)
		if got := crashLoopAmong([]*pod{parsePod(podObject("web", 0, state, podIsReady), nil, now)}, now); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
