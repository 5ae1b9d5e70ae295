package rollout

import (
	"fmt"
	"slices"
	"time"
)

// settleTime is how long a target's first new pod must stay up. chosen is the user's setting, or nil.
func settleTime(t *tracker, chosen *time.Duration) time.Duration {
	switch {
	case t.workload == nil || !t.Blocking:
		return 0
	case chosen != nil:
		return *chosen
	case hasProbes(t.current):
		return 0
	}
	return defaultSettle
}

// unsettled reports whether a rollout that is otherwise over must still show that a new pod stays up.
func (t *tracker) unsettled(now time.Time) bool {
	c := &t.counts
	switch {
	case t.settle <= 0 || c.New == 0 || t.progress.Budget.Paused:
		return false
	case t.group.podState == notRequested && t.settleIsChosen:
		return true // only its pods can tell
	case len(c.fresh) == 0: // its pods are not known, so only its status can be used
		effect, _ := Replaces(t.Before, t.Object)
		return effect.Starts && !t.untouched && now.Sub(t.availableSince) < t.settle
	}
	return !slices.ContainsFunc(c.fresh, func(p *pod) bool { return p.ready && p.upFor(now) >= t.settle })
}

func (t *tracker) settleSentence() string {
	if hasProbes(t.current) {
		return fmt.Sprintf("Waiting until a new pod has stayed up for %s.", t.settle)
	}
	return fmt.Sprintf("Waiting until a new pod has stayed up for %s: with no readiness or startup probe, ready only means started.", t.settle)
}

// upFor is how long all of a pod's long-running containers have been running.
func (p *pod) upFor(now time.Time) time.Duration {
	var since time.Time
	for _, c := range p.containers {
		if c.longRunning && c.State.Running == nil {
			return 0
		}
		if c.longRunning {
			since = latest(since, c.upSince)
		}
	}
	if since.IsZero() {
		since = p.readySince
	}
	return now.Sub(since)
}
