package plan

import (
	"fmt"
	"slices"

	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

// Undo is the request to revert a failed run. It never deletes data that was there before, and never runs or
// stops a Job. With any options, it restores what --recreate has deleted and not replaced.
type Undo struct {
	// Failed is the last plan of the run, and Journal says what happened when it ran.
	Failed  *Plan
	Journal Journal

	// RollBack returns to the last good revision. It includes the next two.
	RollBack bool
	// RestoreAdopted reverts the changes to objects that the run adopted.
	RestoreAdopted bool
	// DeleteCreated deletes the objects that the run created.
	DeleteCreated bool
	// Force goes back although an older version may not be able to read the data of a newer one.
	Force bool

	Hooks []Hook
	RunID string
}

// Stop is the error of an undo that would not help, or has a risk that only the user can accept.
type Stop struct{ Reason string }

func (s *Stop) Error() string { return s.Reason }

// Plan is the Planner for the undo. The error is a *Stop if it must not be done.
func (u Undo) Plan(seen *Observation) (*Plan, *Needs, error) {
	if reason := u.reasonToStop(); reason != "" {
		return nil, nil, &Stop{reason}
	}
	return u.request().Plan(seen)
}

// Touched reports whether the run may have changed one of the release's objects.
func (p *Plan) Touched(journal Journal) bool {
	written := journal.latest()
	return journal.Reached(PhaseMakeRoom, PhaseApply, PhaseRollout, PhasePostHooks, PhasePrune) ||
		slices.ContainsFunc(p.Changes, func(c *Change) bool {
			_, byHook := written[c.Ref]
			return byHook && c.Live != nil && !c.FromCRDs
		})
}

// reasonToStop holds the reasons that the journal alone shows.
func (u Undo) reasonToStop() string {
	verdict := u.Journal.verdict()
	switch {
	case !u.RollBack && !u.RestoreAdopted:
		return ""
	case verdict != nil && verdict.Superseded():
		return "that would overwrite someone else's change"
	case u.Force:
		return ""
	case u.Journal.Reached(PhasePrune):
		return "the new revision runs, and only a deletion failed; the next deploy tries that again"
	case verdict == nil || !u.RollBack:
		return ""
	}
	tried := u.Journal.firstWrites()
	for _, c := range u.Failed.Changes {
		_, written := tried[c.id]
		if c.Ref == verdict.Ref && c.Live != nil && !written && !c.leftByFailure && rollout.Report(c.Live).State != rollout.Ready {
			return fmt.Sprintf("this deploy did not change %s, which was already not ready before the deploy", c.Ref)
		}
	}
	return ""
}

func (u Undo) request() Request {
	failed := u.Failed.request
	r := Request{Options: Options{LaxFields: true, Ordered: failed.Ordered}, Goal: ToUninstall, Owner: failed.Owner, Hooks: u.Hooks, RunID: u.RunID, undo: &u}
	if failed.Wait == WaitForHooks {
		r.Wait = WaitForHooks
	}
	last := Revision{Adopted: u.Failed.Adopted(), Failed: true}
	if u.RollBack {
		last.Objects = failed.Desired
		for _, hook := range failed.Hooks {
			last.Hooks = append(last.Hooks, hook.Manifest)
		}
		good := failed.lastGood()
		r.Goal, r.Desired, r.OtherCRDs, r.HookEdits = ToRollBack, good.Objects, good.CRDFiles, failed.HookEdits
		r.Applied = append(slices.Clip(failed.Applied), last)
		// A manifest that was never applied on the server may hold fields that server-side apply refuses.
		r.ServerSide, r.ForceConflicts = failed.ServerSide && good.ServerSide, true
		return r
	}
	tried, latest := u.Journal.firstWrites(), u.Journal.latest()
	for _, c := range u.Failed.Changes {
		first, written := tried[c.id]
		switch {
		case !written || c.FromCRDs:
		case first.Before == nil && u.DeleteCreated:
			last.Objects = append(last.Objects, Manifest{Object: c.Desired, Source: c.Source})
		case first.Before != nil && (c.Adopted && u.RestoreAdopted || u.leftDeleted(first, latest)):
			last.Objects = append(last.Objects, Manifest{Object: first.Before, Source: c.Source})
		}
	}
	r.Applied = []Revision{last}
	return r
}

// IsNeeded reports whether there is anything to undo.
func (u Undo) IsNeeded() bool { return u.RollBack || len(u.request().Applied[0].Objects) > 0 }

// Adopted lists the objects that the plan takes over.
func (p *Plan) Adopted() []kube.Ref {
	var refs []kube.Ref
	for _, c := range p.Filter(func(c *Change) bool { return c.Adopted }) {
		refs = append(refs, c.Ref)
	}
	return refs
}

// leftDeleted reports whether --recreate has deleted an object, and nothing has taken its place.
func (u Undo) leftDeleted(first Entry, latest map[kube.Ref]*kube.Object) bool {
	c := first.Step.Change
	if first.Step.Verb != VerbDelete || c.Action == Delete && !c.deleteFirst {
		return false
	}
	if c.Action == Recreate {
		return latest[c.Ref] == nil
	}
	return !slices.ContainsFunc(u.Journal, func(e Entry) bool { return e.Outcome == Done && isSuccessorOf(c.Ref, e.Step) })
}

func isSuccessorOf(old kube.Ref, step Step) bool {
	return step.Verb == VerbCreate && step.Writes() && step.id.role == roleObject && step.Ref.Is(old.Group, old.Kind)
}

// recreated returns the objects that the failed run had to recreate, so the undo must recreate them too.
func (u Undo) recreated() map[kube.Ref]bool {
	refs := map[kube.Ref]bool{}
	for _, e := range u.Journal {
		c := e.Step.Change
		switch {
		case e.Step.Verb != VerbDelete || e.Outcome != Done || c == nil || c.id.role != roleObject:
		case c.Action == Recreate:
			refs[c.Ref] = !c.onlyGrows() // grown volumes stay
		case c.deleteFirst && !rollout.IsWorkload(c.Ref):
			for _, successor := range filter(u.Journal, func(e Entry) bool { return isSuccessorOf(c.Ref, e.Step) && e.Step.Change.Action == Create }) {
				refs[successor.Step.Ref] = true
			}
		}
	}
	return refs
}

// NotRestored says, a sentence for each object, what an undo has left as the failed run made it.
func (p *Plan) NotRestored(journal Journal) (sentences []string, complete bool) {
	complete = true
	adopted := p.request.undo.Failed.Adopted()
	for _, c := range p.all {
		switch {
		case c.NotRestored != "":
			sentences, complete = append(sentences, fmt.Sprintf("Not restored: %s: %s", c.Ref, c.NotRestored)), false
		case c.Action == Keep && !slices.Contains(adopted, c.Ref):
			sentences = append(sentences, fmt.Sprintf("Kept: %s: %s", c.Ref, c.Reason))
		}
	}
	for _, e := range journal {
		switch c := e.Step.Change; {
		case e.Outcome == Failed && p.Tolerates(e.Step):
			sentences, complete = append(sentences, fmt.Sprintf("Not restored: %s: %s", c.Ref, classify(e.Err).describe(c.Ref))), false
		case e.Outcome == Done && e.Step.Completes() && c.Reason == restoredReason:
			sentences = append(sentences, c.Ref.String()+" is as it was before.")
		}
	}
	return sentences, complete
}
