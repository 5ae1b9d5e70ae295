package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/internal/words"
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

const restoredReason = "as it was before the failed deploy"

// decideRestore puts back an object whose earlier state only the journal has: one that the failed run adopted, or
// that --recreate deleted. For any other it returns nil.
func (p *planner) decideRestore(c Change) *Change {
	u := p.undo
	first, written := p.failedWrites[c.id]
	switch {
	case !written || first.Before == nil:
		return nil
	case u.RollBack && !first.Step.Change.Adopted: // an earlier failed revision made it
		return nil
	}
	before := contentOf(first.Before)
	c.Desired, c.Reason = before, restoredReason
	c = p.allowForDeletion(c)
	if c.Live != nil && OwnerOf(c.Live) != p.Owner && OwnerOf(c.Live) != OwnerOf(before) {
		return c.notRestored("it now belongs to " + OwnerOf(c.Live).String())
	}
	if first.Step.Verb == VerbDelete {
		return p.createAgain(c, before)
	}
	if c.Live == nil || c.Live.GetUID() != before.GetUID() {
		return c.notRestored("someone else has deleted it")
	}
	after := cmp.Or(p.failedLatest[c.Ref], first.Step.Change.Predicted)
	if holdsData(c.Ref) { // a PersistentVolumeClaim cannot shrink, and a CRD is never downgraded
		before = &kube.Object{Object: nested.With(after.Object, before.Object["metadata"], "metadata")}
	}
	target, err := reapplyDifference(c.Live, after, before)
	if err != nil {
		return c.refused(err.Error())
	}
	return c.patchedTo(target)
}

func (p *planner) createAgain(c Change, before *kube.Object) *Change {
	_, tried := p.tried[c.id]
	switch {
	case c.Live != nil && (c.Live.GetUID() == before.GetUID() || tried && !p.recreates(c.Ref, c.Live)):
		return c.unchanged()
	case c.Live != nil && OwnerOf(c.Live) != p.Owner:
		return c.notRestored("someone else has recreated it")
	case holdsData(c.Ref):
		return c.notRestored("--delete-data has deleted it with its data")
	}
	next := c.created(creatable(before))
	if next.Action == Recreate && isStatefulSet(c.Ref) {
		return p.findOrphans(*next)
	}
	return next
}

// keepAfterFailure keeps those of the objects to delete whose deletion could destroy something.
func (p *planner) keepAfterFailure(changes []*Change) []*Change {
	inUse := p.usedByServingWorkloads()
	for i, c := range changes {
		if c.Action == Delete && p.isOpen(c.id) {
			if reason := p.reasonToSpare(c); reason != "" {
				changes[i] = c.kept(reason)
			} else if isJobLike(c.Live) && !hasEnded(c.Live) {
				changes[i] = c.withReadAgain() // it may be about to start
			}
		}
		if c = changes[i]; c.Action == Keep && c.Live != nil && isJobLike(c.Live) && !hasEnded(c.Live) {
			for _, ref := range usedBy(c.Live) {
				inUse[ref] = c.Ref
			}
		}
	}
	for i, c := range changes {
		if user, used := inUse[c.Ref]; used && c.Action == Delete && p.isOpen(c.id) {
			changes[i] = c.kept("the running pods of " + user.String() + " use it")
		}
	}
	return changes
}

func (p *planner) reasonToSpare(c *Change) string {
	switch {
	case isJobLike(c.Live) && p.isRunning(c.Live):
		return "it is still running"
	case c.Ref.Is(kube.Jobs.Group, "CronJob") && len(nested.Items(c.Live.Object, "status", "active")) > 0:
		return "one of its Jobs is still running"
	case isCustom(c.Resource) && !isCRD(c.Ref) && len(c.Live.GetFinalizers()) > 0:
		return "it has a finalizer, so deleting it may also delete the resources that it manages"
	case deletesClaims(c.Live, whenDeleted):
		if older := p.olderClaims(c.Live, 0); len(older) > 0 {
			return fmt.Sprintf("its policy (whenDeleted: Delete) would delete the PVCs %s, which were there before", words.Some(older))
		}
	}
	return ""
}

// isJobLike is false for a Pod that is meant to keep running.
func isJobLike(obj *kube.Object) bool {
	ref := kube.RefOf(obj)
	return ref.IsJob() || ref.IsPod() && slices.Contains([]string{"Never", "OnFailure"}, nested.Get[string](obj.Object, "spec", "restartPolicy"))
}

// sparedJob returns an undo's change to a Job without what would run it again or stop it.
func sparedJob(c *Change) *Change {
	switch {
	case c.Hook != nil || c.Desired == nil || !c.Writes() || !isJobLike(c.Desired):
		return c
	case c.Action != Update:
		return c.notRestored("creating it would run it again")
	case slices.ContainsFunc(c.Fields, func(f merge.Field) bool { return changesValue(f) && strings.HasPrefix(f.Path, "spec.") }):
		return c.notRestored("a change to its spec could start or stop it")
	}
	return c
}

// writtenWorkloads returns the changes of the failed run that gave a workload new pods, each with the workload now.
func (p *planner) writtenWorkloads() map[*Change]*kube.Object {
	workloads := map[*Change]*kube.Object{}
	for _, first := range p.failedWrites {
		c := first.Step.Change
		if effect, _ := c.Effect(); c.Hook == nil && effect.Starts {
			if live := p.object(Address{Resource: c.Resource, Ref: c.Ref}); live != nil {
				workloads[c] = live
			}
		}
	}
	return workloads
}

// isCleanUp reports whether the undo deletes what the run created while the run's other changes stay.
func (u Undo) isCleanUp() bool { return u.DeleteCreated && !u.RollBack && !u.Force }

// usedByServingWorkloads maps what the new pods of an updated workload use to that workload, if they stay and serve.
func (p *planner) usedByServingWorkloads() map[kube.Ref]kube.Ref {
	inUse := map[kube.Ref]kube.Ref{}
	if !p.undo.isCleanUp() {
		return inUse
	}
	for c, live := range p.writtenWorkloads() {
		if c.Live != nil && isObserved(live) && rollout.Report(live).Pods.New > 0 {
			for _, ref := range usedBy(live) {
				inUse[ref] = c.Ref
			}
		}
	}
	return inUse
}

// isServing reports whether the failed revision has taken over from the one before it.
func (p *planner) isServing() bool {
	failed, journal := p.undo.Failed, p.undo.Journal
	if journal.Reached(PhasePrune) || slices.ContainsFunc(failed.Changes, func(c *Change) bool { return c.dropsWorkload() && journal.hasApplied(c) }) {
		return true
	}
	workloads := p.writtenWorkloads()
	replaces, ready := slices.ContainsFunc(failed.Changes, (*Change).dropsWorkload), len(workloads) > 0
	for c, live := range workloads {
		replaces = replaces || c.Live != nil
		ready = ready && rollout.Report(live).State == rollout.Ready
	}
	return replaces && ready
}
