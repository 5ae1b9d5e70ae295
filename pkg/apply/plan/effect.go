package plan

import (
	"cmp"
	"slices"
	"strings"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

// Effect says what a change does to a workload's pods. It is false for other kinds and for deletions.
func (c *Change) Effect() (rollout.Effect, bool) {
	switch {
	case c.Desired == nil || c.Predicted == nil:
		return rollout.Effect{}, false
	case !c.Writes():
		return rollout.Replaces(c.Live, c.Live)
	case c.Action == Recreate:
		return c.effectOfRecreate()
	}
	return rollout.Replaces(c.Live, c.Predicted)
}

// effectOfRecreate counts the pods that are deleted with the old object as removed. A StatefulSet's stay.
func (c *Change) effectOfRecreate() (rollout.Effect, bool) {
	if isStatefulSet(c.Ref) {
		after := c.Predicted
		if c.keepsTemplate() { // the new object lacks only the server's defaults
			after = &kube.Object{Object: nested.With(after.Object, nested.Get[any](c.Live.Object, "spec", "template"), "spec", "template")}
		}
		return rollout.Replaces(c.Live, after)
	}
	effect, isWorkload := rollout.Replaces(nil, c.Predicted)
	now, _ := rollout.Replaces(c.Live, c.Live)
	effect.Removed = now.Budget.Replicas
	return effect, isWorkload
}

// keepsTemplate reports whether a recreated workload gets the pod template that it has. What others have added
// to that is lost, unlike in an update.
func (c *Change) keepsTemplate() bool {
	in := c.Input
	in.Kept = true
	result, err := merge.Merge(in)
	return err == nil && !slices.ContainsFunc(slices.Concat(result.Fields, c.Fields), func(f merge.Field) bool {
		return strings.HasPrefix(f.Path, "spec.template") && !f.Routine()
	})
}

// withPodsBefore returns the live object, or nil if its pods are deleted with it.
func (c *Change) withPodsBefore() *kube.Object {
	if c.Action == Recreate && !isStatefulSet(c.Ref) {
		return nil
	}
	return c.Live
}

// Targets returns what a wait until ready watches, as the journal has left it.
func (p *Plan) Targets(wait Step, journal Journal) []rollout.Target {
	first, latest := journal.firstWrites(), journal.latest()
	var targets []rollout.Target
	for _, c := range p.Changes {
		current := cmp.Or(latest[c.Ref], c.Live)
		if c.Desired == nil || current == nil || c.FromCRDs || wait.id.role == roleWait && !wait.awaits(c) {
			continue
		}
		target := rollout.Target{Resource: c.Resource, Object: current, Desired: c.Desired}
		effect, _ := rollout.Replaces(current, current)
		write, written := first[c.id]
		if written {
			target.Before, target.Created = write.Before, write.Before == nil
			effect, _ = rollout.Replaces(write.Step.Change.withPodsBefore(), current)
		}
		switch {
		case wait.id.role == roleWait, p.request.Wait == WaitForAll, p.request.WaitForJobs && c.Ref.IsJob():
			target.Blocking = true
		case p.request.Wait == WaitForHooks:
		case isCRD(c.Ref):
			target.Blocking = written // the next command in a script may use its kind
		default:
			target.Blocking = effect.Starts || c.leftByFailure
		}
		targets = append(targets, target)
	}
	return targets
}

// DeletesStuckPods reports whether a StatefulSet may have unready pods of a failed revision, which its controller
// would wait for forever.
func (p *Plan) DeletesStuckPods() bool {
	request := p.request
	return request.undo != nil || request.Goal == ToRollBack || request.Goal == ToUndoRollouts ||
		request.Goal == ToDeploy && slices.ContainsFunc(request.Applied, func(r Revision) bool { return r.Failed })
}

// WaitsForJobs reports whether a wait until ready lasts until its Jobs are complete.
func (p *Plan) WaitsForJobs(wait Step) bool { return p.request.WaitForJobs || wait.id.role == roleWait }
