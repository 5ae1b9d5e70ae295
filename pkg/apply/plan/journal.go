package plan

import (
	"errors"
	"slices"

	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

// Outcome is how one try of a step ended.
type Outcome string

// The outcomes. After Stale and Postponed, the object is planned again.
const (
	Done      Outcome = "done"
	Stale     Outcome = "stale"     // its precondition did not hold
	Postponed Outcome = "postponed" // the release's own webhook does not answer yet
	Failed    Outcome = "failed"
)

// Entry is one try of a step.
type Entry struct {
	Step    Step
	Outcome Outcome
	// Before is the object that the step was planned from, and After is what the server returned. Nil is absent.
	Before, After *kube.Object
	// Terminating says that a deleted object still waits for a finalizer or a grace period.
	Terminating bool
	Err         error
}

// Journal lists the steps of a run that were tried, in the order in which they ended. It is the only state that a run
// keeps.
type Journal []Entry

// Reached reports whether any step of one of the phases was tried.
func (j Journal) Reached(phases ...Phase) bool {
	return slices.ContainsFunc(j, func(e Entry) bool { return slices.Contains(phases, e.Step.Phase) })
}

// Tries counts the tries of the object of step that ended with the outcome.
func (j Journal) Tries(step Step, outcome Outcome) int {
	return len(filter(j, func(e Entry) bool { return e.Outcome == outcome && e.Step.id == step.id }))
}

// Applied reports whether the last write that a change needs has succeeded, and returns the object as it was stored.
func (j Journal) Applied(c *Change) (*kube.Object, bool) {
	for _, e := range slices.Backward(j) {
		if e.Step.id == c.id && e.Outcome == Done && e.Step.Completes() {
			return e.After, true
		}
	}
	return nil, false
}

func (j Journal) hasApplied(c *Change) bool {
	_, applied := j.Applied(c)
	return applied
}

// Terminating returns the objects that were deleted, and were not gone at once.
func (j Journal) Terminating() map[kube.Ref]bool {
	refs := map[kube.Ref]bool{}
	for _, e := range j {
		if e.Step.Verb == VerbDelete && e.Outcome == Done {
			refs[e.Step.Ref] = e.Terminating
		}
	}
	return refs
}

// Programs lists the Jobs and Pods of the hooks that have succeeded in one of the phases.
func (j Journal) Programs(phases ...Phase) []Step {
	var steps []Step
	for _, e := range j {
		if e.Outcome == Done && e.Step.Until == UntilComplete && e.Step.Ref.RunsOnce() && slices.Contains(phases, e.Step.Phase) {
			steps = append(steps, e.Step)
		}
	}
	return steps
}

// FailedHook returns the change of the hook that has failed, or nil.
func (j Journal) FailedHook() *Change {
	for _, e := range j {
		if e.Outcome == Failed && e.Step.id.role == roleHook {
			return e.Step.Change
		}
	}
	return nil
}

// verdict returns the failure that ended the wait for the rollout, or nil.
func (j Journal) verdict() *rollout.Failure {
	for _, e := range j {
		if failure, ok := errors.AsType[*rollout.Failure](e.Err); ok && e.Outcome == Failed {
			return failure
		}
	}
	return nil
}

func (j Journal) observedAll() bool {
	return slices.ContainsFunc(j, func(e Entry) bool { return e.Step.Verb == VerbObserve && e.Step.Change == nil })
}

// latest returns each object as the run's last write has left it.
func (j Journal) latest() map[kube.Ref]*kube.Object {
	objects := map[kube.Ref]*kube.Object{}
	for _, e := range j {
		if e.Outcome == Done && e.Step.Writes() {
			objects[e.Step.Ref] = e.After
		}
	}
	return objects
}

// firstWrites returns the first write that was tried for each change. It may have taken effect whatever its outcome,
// since a reply can be lost.
func (j Journal) firstWrites() map[changeID]Entry {
	first := map[changeID]Entry{}
	for _, e := range j {
		if _, seen := first[e.Step.id]; !seen && e.Step.Writes() && e.Step.Change != nil && e.Step.Ref == e.Step.Change.Ref {
			first[e.Step.id] = e
		}
	}
	return first
}
