package plan

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/kube"
)

// Helm does not mark a hook's object as a release's. These two annotations do, without making it an ordinary one.
const (
	hookMarks           = "kubectl-release/hook-"
	hookOwnerAnnotation = hookMarks + "of"  // NAMESPACE/RELEASE
	hookRunAnnotation   = hookMarks + "run" // distinguishes our own create from an earlier run's
)

// Hook is one object that is made for a hook event.
type Hook struct {
	Manifest
	Event          string
	DeletePolicies []string
	// Index is the caller's number for the hook. The objects of one document share it.
	Index int
}

// isPre is false for tests too: like post- hooks, they run when the release's objects are in place.
func (h Hook) isPre() bool { return chart.IsPreHook(h.Event) }

func isHookObject(obj *kube.Object) bool {
	return kube.Annotation(obj, chart.HookAnnotation) != "" || kube.Annotation(obj, hookOwnerAnnotation) != ""
}

func (r Request) hookRun(position int) string { return fmt.Sprintf("%s-%d", r.RunID, position) }

// madeHook reports whether obj was made by a hook of this run.
func (r Request) madeHook(obj *kube.Object) bool {
	return strings.HasPrefix(kube.Annotation(obj, hookRunAnnotation), r.RunID+"-")
}

// placeHooks marks and places the hooks' objects. It completes a generateName as the server would, so that a
// create whose reply is lost can be found by its name.
func (p *planner) placeHooks() {
	const longestPrefix, suffixLength = 58, 5
	for i, hook := range p.Hooks {
		run := p.hookRun(i + 1)
		fields := nested.With(hook.Object.Object, run, "metadata", "annotations", hookRunAnnotation)
		fields = nested.With(fields, p.Owner.Namespace+"/"+p.Owner.Name, "metadata", "annotations", hookOwnerAnnotation)
		if prefix := hook.Object.GetGenerateName(); prefix != "" && hook.Object.GetName() == "" {
			sum := sha256.Sum256([]byte(run))
			fields = nested.With(fields, prefix[:min(len(prefix), longestPrefix)]+hex.EncodeToString(sum[:])[:suffixLength], "metadata", "name")
		}
		at := p.places.place(Manifest{Object: &kube.Object{Object: fields}, Source: hook.Source}, p.Goal != ToDeploy)
		if problem := nameProblem(at.ref); problem != "" {
			at.problem, at.served = problem, false
		}
		p.hooks = append(p.hooks, at)
	}
}

func (p *planner) indexRecordedHooks() map[kube.Ref]*kube.Object {
	index := map[kube.Ref]*kube.Object{}
	for _, revision := range p.Applied {
		for _, m := range revision.Hooks {
			at := p.places.place(m, true)
			index[at.ref] = at.Object
		}
	}
	return index
}

// versionAsHook returns what a hook has written to live, so that an ordinary object of that name can drop it.
func (p *planner) versionAsHook(live *kube.Object) map[string]any {
	ref := kube.RefOf(live)
	var version map[string]any
	if i := slices.IndexFunc(p.hooks, func(at located) bool { return at.ref == ref }); i >= 0 {
		version = p.hooks[i].Object.Object
	} else if recorded := p.recordedHooks()[ref]; recorded != nil {
		version = recorded.Object
	}
	for key, value := range live.GetAnnotations() {
		if strings.HasPrefix(key, chart.HookAnnotation) || strings.HasPrefix(key, hookMarks) {
			version = nested.With(version, value, "metadata", "annotations", key)
		}
	}
	return version
}

// planHooks decides on each hook, and on its deletion afterwards.
func (p *planner) planHooks() []*Change {
	var changes []*Change
	for i, at := range p.hooks {
		start := func(r role) Change {
			c := p.start(changeID{role: r, number: i + 1}, at)
			c.Hook = &p.Hooks[i]
			return c
		}
		changes = append(changes,
			p.decide(changeID{role: roleHook, number: i + 1}, func() *Change { return p.decideHook(start(roleHook), at) }),
			p.decide(changeID{role: roleCleanUp, number: i + 1}, func() *Change { return p.decideCleanUp(start(roleCleanUp)) }))
	}
	return filter(changes, func(c *Change) bool { return c != nil })
}

func (p *planner) decideHook(c Change, at located) *Change {
	c.Desired = at.Object
	_, tried := p.tried[c.id]
	switch {
	case at.resource.Plural == "" && !p.moved[c.id]:
		c.readAgain = true // an earlier step, or an operator that it starts, may add the kind
		return c.created(c.Desired)
	case at.problem != "":
		return c.refused(at.problem)
	case tried && p.seen.Forbidden[c.Ref] != nil:
		return c.refused("an object with this name exists, and you are not allowed to read it to check its owner")
	case c.Live != nil && kube.Annotation(c.Live, hookRunAnnotation) == p.hookRun(c.id.number):
		return c.unchanged() // our own write, whose reply was lost
	}
	c = p.allowForDeletion(c)
	c.running = p.stillRunning(c)
	if c.Live == nil {
		return c.created(c.Desired)
	}
	anew := p.replacesOldObject(c)
	if problem := p.hookObstacle(c, anew); problem != "" {
		return c.refused(problem)
	}
	if anew {
		return c.created(c.Desired)
	}
	updated, err := overlay(c.Live, c.Desired)
	if err != nil {
		return c.refused(err.Error())
	}
	return c.patchedTo(updated)
}

// replacesOldObject reports whether a hook deletes an existing object with its name. Otherwise it updates that in
// place.
func (p *planner) replacesOldObject(c Change) bool {
	policies := c.Hook.DeletePolicies
	switch {
	case c.Ref.RunsOnce(): // it could not run again
		return true
	case !p.mayDeleteHook(c.Ref):
		return false
	}
	// With no policy Helm deletes what the last run left. That default must not delete a PersistentVolumeClaim.
	return slices.Contains(policies, chart.BeforeHookCreation) || len(policies) == 0 && !holdsData(c.Ref)
}

// mayDeleteHook is false for what no policy deletes: a CRD, the Namespace with the records, and any data in an undo.
func (p *planner) mayDeleteHook(ref kube.Ref) bool {
	return !isCRD(ref) && ref != p.namespaceRef() && (p.undo == nil || !holdsData(ref))
}

// hookObstacle says why a hook may not take the place of the object that has its name, or "".
func (p *planner) hookObstacle(c Change, anew bool) string {
	deletes := anew || len(c.Hook.DeletePolicies) > 0 && p.mayDeleteHook(c.Ref)
	owner, hookOwner := OwnerOf(c.Live), hookOwnerOf(c.Live)
	var whose string
	switch {
	case p.TakeOwnership, owner == p.Owner, isCRD(c.Ref): // guardCRD protects a CRD
	case owner.Name != "":
		whose = "an object of " + owner.String()
	case hookOwner == p.Owner, hookOwner.Name == "" && isHookObject(c.Live):
	case isHookObject(c.Live) && c.Ref.RunsOnce(): // it is waited for, and has then done its work
	case hookOwner.Name != "" && !isNamespace(c.Ref):
		whose = "a hook object of " + hookOwner.String()
	case deletes && !p.causedByThisRun(c.Live) && (p.past[c.Ref] == nil || !p.past[c.Ref].good):
		whose = "an object that belongs to no release"
	}
	switch {
	case whose == "":
		return ""
	case p.Goal == ToTest:
		return "this hook would replace " + whose + "; leave it out with --filter '!name=" + c.Ref.Name + "'"
	case p.Goal == ToUninstall, p.undo != nil:
		return "this hook would replace " + whose
	}
	return "this hook would replace " + whose + "; rename it, or allow that with --take-ownership"
}

// stillRunning returns the Jobs and Pods that a hook must neither replace nor overlap, since they may be a
// migration: the one under its name, and those of revisions that did not finish.
func (p *planner) stillRunning(c Change) []*kube.Object {
	if !c.Ref.RunsOnce() || p.Goal == ToTest {
		return nil
	}
	found := map[kube.Ref]*kube.Object{c.Ref: c.Live}
	if slices.IndexFunc(p.hooks, func(at located) bool { return at.ref.RunsOnce() }) == c.id.number-1 {
		for _, obj := range p.hooksOfFailedRevisions() {
			found[kube.RefOf(obj)] = obj
		}
	}
	var running []*kube.Object
	for _, obj := range found {
		if obj != nil && isHookObject(obj) && !p.madeHook(obj) && obj.GetDeletionTimestamp() == nil && p.isRunning(obj) {
			running = append(running, obj)
		}
	}
	slices.SortFunc(running, func(a, b *kube.Object) int { return kube.RefOf(a).Compare(kube.RefOf(b)) })
	return running
}

func (p *planner) hooksOfFailedRevisions() []*kube.Object {
	var objects []*kube.Object
	for _, revision := range filter(p.Applied, func(r Revision) bool { return r.Failed }) {
		for _, m := range revision.Hooks {
			at := p.places.place(m, true)
			switch {
			case !at.ref.RunsOnce():
			case nameProblem(at.ref) == "":
				objects = append(objects, p.live(at))
			default:
				objects = append(objects, filter(p.list(Query{Resource: at.resource, Namespace: at.ref.Namespace}).Items, func(obj *kube.Object) bool {
					return obj.GetGenerateName() == at.Object.GetGenerateName()
				})...)
			}
		}
	}
	return filter(objects, func(obj *kube.Object) bool {
		return obj != nil && (hookOwnerOf(obj) == p.Owner || hookOwnerOf(obj).Name == "")
	})
}

// cleansUpAfterFailure reports whether a hook of the same event has failed, which changes the policies that apply.
func (p *planner) cleansUpAfterFailure(hook Hook) bool {
	failed := p.journal.FailedHook()
	return failed != nil && failed.Hook.Event == hook.Event
}

// decideCleanUp deletes a hook's object if its policy says so. Until the hook has run, the object is not known.
func (p *planner) decideCleanUp(c Change) *Change {
	policy, afterFailure := chart.HookSucceeded, p.cleansUpAfterFailure(*c.Hook)
	if afterFailure && p.journal.FailedHook().Hook.Index == c.Hook.Index {
		policy = chart.HookFailed
	}
	ours := c.Live != nil && kube.Annotation(c.Live, hookRunAnnotation) == p.hookRun(c.id.number)
	switch {
	case !slices.Contains(c.Hook.DeletePolicies, policy) || !p.mayDeleteHook(c.Ref):
		return nil
	case !afterFailure && !p.moved[c.id]:
		c.Live, c.readAgain = nil, true
	case !ours, OwnerOf(c.Live).Name != "" && OwnerOf(c.Live) != p.Owner && !p.TakeOwnership:
		return nil
	}
	return c.deleted(policy)
}

// HookEdits compares the plan's objects, as the journal has left them, with an observation. After hooks have run, the
// fields that differ are the hooks' edits.
func (p *Plan) HookEdits(journal Journal) func(*Observation) (map[kube.Ref][]string, *Needs, error) {
	latest := journal.latest()
	return func(seen *Observation) (map[kube.Ref][]string, *Needs, error) {
		f, edits := facts{seen: seen}, map[kube.Ref][]string{}
		for _, c := range p.Changes {
			before := cmp.Or(latest[c.Ref], c.Live)
			if c.Desired == nil || before == nil || c.FromCRDs {
				continue
			}
			now := f.object(Address{Resource: c.Resource, Ref: c.Ref, Recorded: true})
			if now != nil && now.GetResourceVersion() != before.GetResourceVersion() {
				for _, field := range merge.Compare(before.Object, now.Object, c.Input.Schema) {
					edits[c.Ref] = append(edits[c.Ref], field.Path)
				}
			}
		}
		return edits, f.needs, nil
	}
}
