package rollout

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/kube"
)

// How long a fault must last before the rollout fails. A kubelet tries a failed pull again after about 10, 20 and
// 40 seconds, and restarts a container at once and then after the same pauses.
const (
	briefGrace    = 2 * time.Second  // for faults that a retry cannot fix
	pullGrace     = 15 * time.Second // with enoughPulls
	longPullGrace = 30 * time.Second // with one try fewer
	flakyGrace    = 45 * time.Second // with enoughPulls, when the registry or the network may be at fault
	enoughPulls   = 3

	crashGrace     = 10 * time.Second // with enoughRestarts
	longCrashGrace = 45 * time.Second // even if only a few restarts were seen
	enoughRestarts = 3
	minUptime      = 2 * time.Second // beyond its last run, for a container that has exited
	maxUptime      = 30 * time.Second

	rejectionGrace   = 10 * time.Second // with enoughRejections
	enoughRejections = 3

	configGrace      = 30 * time.Second
	refusalGrace     = 15 * time.Second
	longRefusalGrace = 2 * time.Minute  // when a webhook does not answer, or a quota may have room again
	degradedGrace    = 10 * time.Second // for a custom resource's failure that may be temporary
	answerGrace      = 5 * time.Second  // for a controller's first status update
	outageGrace      = time.Minute      // for a Deployment whose deadline passed while the API server was unreachable
)

const (
	defaultLimit  = 5 * time.Minute // with no progress at all
	defaultSettle = 10 * time.Second
	// longestPull bounds the time for which a pull counts as progress, since the Event of its end may be lost.
	longestPull = 30 * time.Minute
)

// restartDelay is the longest that a kubelet may take to restart a container that has exited after so many restarts.
// Its back-off starts at 10 s and doubles up to 5 min. It then sleeps for up to 50% longer, 30 s at most, and the pod's
// status may show neither delay.
func restartDelay(restarts int32) time.Duration {
	const timeToStart = 15 * time.Second
	if restarts <= 0 {
		return timeToStart
	}
	backOff := min(10*time.Second<<min(restarts-1, 5), 5*time.Minute)
	return backOff + min(backOff, time.Minute)/2 + timeToStart
}

// startAllowances returns the time that each container's probes give it to become ready, for a Pod or a workload.
func startAllowances(obj *kube.Object) map[string]time.Duration {
	allowances := map[string]time.Duration{}
	for _, c := range kube.Containers(obj) {
		startup, readiness := decode[corev1.Probe](c, "startupProbe"), decode[corev1.Probe](c, "readinessProbe")
		var started, ready int64
		if c["startupProbe"] != nil {
			started = int64(startup.InitialDelaySeconds) + int64(cmp.Or(startup.FailureThreshold, 3))*int64(cmp.Or(startup.PeriodSeconds, 10))
		}
		if readiness.InitialDelaySeconds > 0 || readiness.SuccessThreshold > 1 {
			ready = int64(readiness.InitialDelaySeconds) + int64(cmp.Or(readiness.SuccessThreshold, 1))*int64(cmp.Or(readiness.PeriodSeconds, 10))
		}
		// A liveness probe's delay is how charts gave an app time to start before there were startup probes.
		alive := nested.Get[int64](c, "livenessProbe", "initialDelaySeconds")
		const year = 365 * 24 * 3600 // keeps the Duration from overflowing
		allowances[nested.Get[string](c, "name")] = time.Duration(min(max(started+ready, alive), year)) * time.Second
	}
	return allowances
}

// hasProbes reports whether "ready" means more than "started" for a workload's pods.
func hasProbes(obj *kube.Object) bool {
	return slices.ContainsFunc(nested.Items(kube.PodSpec(obj), "containers"), func(c map[string]any) bool {
		return c["readinessProbe"] != nil || c["startupProbe"] != nil
	})
}

// withinAllowance reports whether a pod that is not available yet is still within the time that its spec gives it.
func (p *pod) withinAllowance(minReady time.Duration, now time.Time) bool {
	if p.ready && now.Sub(p.readySince) >= minReady {
		return false
	}
	return slices.ContainsFunc(p.containers, func(c container) bool {
		allowance := p.allowances[c.Name]
		// A run that follows an early crash gets the time again. One that follows a failed startup probe does not.
		repeats := c.RestartCount > enoughRestarts || c.RestartCount > 0 && c.lastRun() > allowance/2
		return c.State.Running != nil && !repeats && now.Sub(c.upSince) < allowance+minReady
	})
}

// timeToRecover is the longest that a pod may need to become ready once the missing dependency that made it crash is
// available.
func (p *pod) timeToRecover() time.Duration {
	var longest time.Duration
	for _, c := range p.containers {
		if c.RestartCount > 0 {
			longest = max(longest, restartDelay(c.RestartCount)+p.allowances[c.Name])
		}
	}
	return longest
}

// noteAllowance notes the present moment if a new pod is pulling an image or is within its allowance. That time
// counts only against the user's own timeout.
func (t *tracker) noteAllowance(e examiner) {
	minReady := time.Duration(t.progress.Budget.MinReadySeconds) * time.Second
	allowed := slices.ContainsFunc(t.counts.fresh, func(p *pod) bool { return p.withinAllowance(minReady, e.now) || e.mayBePulling(p) })
	if t.workload != nil && t.group.podState == unavailable && t.counts.Starting > 0 {
		for _, allowance := range startAllowances(t.current) {
			allowed = allowed || e.now.Sub(t.movedAt) < allowance
		}
	}
	if allowed {
		t.allowedAt = e.now
	}
}
