package rollout

import (
	"slices"
	"time"
)

const maxSteps = 400

// record adds the counts of one moment, if they are new.
func (t *Timeline) record(at time.Duration, pods Pods) {
	first := len(t.Steps) == 0
	if !first && t.Steps[len(t.Steps)-1].Pods == pods {
		return
	}
	if first || pods.Total() > t.Peak {
		t.Peak, t.PeakAt = pods.Total(), at
	}
	if first || pods.Available() < t.Low {
		t.Low, t.LowAt = pods.Available(), at
	}
	if len(t.Steps) == maxSteps {
		t.thin(at)
	}
	t.Steps = append(t.Steps, Step{at, pods})
}

// thin keeps the first step, the extremes, and the last step in each of some equal slices of time.
func (t *Timeline) thin(length time.Duration) {
	slice := length/(maxSteps/2) + 1
	peak := slices.IndexFunc(t.Steps, func(s Step) bool { return s.Pods.Total() == t.Peak })
	low := slices.IndexFunc(t.Steps, func(s Step) bool { return s.Pods.Available() == t.Low })
	kept := make([]Step, 0, maxSteps)
	for i, step := range t.Steps {
		if i == 0 || i == peak || i == low || i == len(t.Steps)-1 || step.At/slice != t.Steps[i+1].At/slice {
			kept = append(kept, step)
		}
	}
	t.Steps = kept
}

// until returns a copy of the timeline up to a moment, which later changes do not affect.
func (t *Timeline) until(end time.Duration) *Timeline {
	done := *t
	done.Duration, done.Steps = end, slices.Clone(t.Steps)
	return &done
}
