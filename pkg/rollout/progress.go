// Package rollout follows workloads and other objects until they are ready, and says why when they never will be.
//
// A [Budget] holds the limits that a workload's controller keeps while it replaces pods, and a [Progress] shows
// the pods against them. [Watch] turns what the API server reports into a stream of those values and ends with a
// verdict; [Survey] does the same for one moment, and [Simulate] with no cluster at all. [Undo] and [Restart] start
// rollouts. Nothing here prints, and text from the cluster is passed on as it came.
package rollout

import (
	"time"

	"example.com/kubectl-release/pkg/kube"
)

// State says how far an object has come.
type State string

// The states of an object. Every state except Waiting ends the wait for it.
const (
	Waiting    State = "waiting"    // not ready yet
	Ready      State = "ready"      // rolled out, complete or otherwise as its spec asks
	Held       State = "held"       // as far as it will go by itself: OnDelete, a partition, a pause
	Failed     State = "failed"     // it will not get ready
	Superseded State = "superseded" // someone else's change took the place of ours
)

// Pods counts a workload's pods. Each pod is in exactly one field.
type Pods struct {
	New         int `json:"new"`         // of the new revision, and available
	Starting    int `json:"starting"`    // of the new revision, and not available yet
	Old         int `json:"old"`         // of an earlier revision, and available
	OldUnready  int `json:"oldUnready"`  // of an earlier revision, and not available
	Terminating int `json:"terminating"` // being deleted, so they count against neither limit
}

// Total is the number that the ceiling (replicas + maxSurge) limits.
func (p Pods) Total() int { return p.New + p.Starting + p.Old + p.OldUnready }

// Available is the number that the floor (replicas - maxUnavailable) applies to.
func (p Pods) Available() int { return p.New + p.Old }

// Progress is one object at one moment. Values can be compared with ==.
type Progress struct {
	Ref   kube.Ref `json:"ref"`
	State State    `json:"state"`
	// Message is one sentence, with its period, on what the controller is waiting for or how it ended.
	Message string `json:"message"`
	// Problem is a problem that may be temporary, such as a pod that cannot be scheduled. It may be long.
	Problem string `json:"problem,omitempty"`

	// The rest is set for workloads only.

	// From and To name the pod templates: numbers for a Deployment, hashes otherwise. Either may be empty.
	From   string `json:"from,omitempty"`
	To     string `json:"to,omitempty"`
	Budget Budget `json:"budget,omitzero"`
	Pods   Pods   `json:"pods,omitzero"`
	// Settling says that only its settle time keeps it waiting.
	Settling bool `json:"settling,omitempty"`
}

// IsWorkload reports whether p has a budget and pods to show.
func (p Progress) IsWorkload() bool { return p.Budget.Strategy != "" }

// Event says that an object's progress has changed. The last one for an object has a State other than Waiting,
// unless the wait ended because of another object or the object did not block.
type Event struct {
	Progress
	Elapsed  time.Duration `json:"elapsedNanos"`       // since the wait began; simulated time in Simulate
	Blocking bool          `json:"blocking"`           // false if the object is only reported
	Timeline *Timeline     `json:"timeline,omitempty"` // on a workload's last event, if its pods were watched
	// Unanswered is set on the last event of an object that no controller has answered, and counts all such objects.
	// Their events are consecutive, so that a display can summarize them.
	Unanswered int `json:"unanswered,omitempty"`
}

// Timeline summarizes one workload's rollout.
type Timeline struct {
	Peak     int           `json:"peak"` // the most pods, not counting terminating ones
	PeakAt   time.Duration `json:"peakAtNanos"`
	Low      int           `json:"low"` // the fewest available pods
	LowAt    time.Duration `json:"lowAtNanos"`
	Duration time.Duration `json:"durationNanos"`
	// Steps holds the counts after each change, in order. A long rollout is reduced to a few hundred steps that
	// include the first, the last, the highest and the lowest.
	Steps []Step `json:"steps"`
}

// Step is the count of pods from one moment on.
type Step struct {
	At   time.Duration `json:"atNanos"`
	Pods Pods          `json:"pods"`
}
