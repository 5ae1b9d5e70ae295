package plan

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/kubectl-release/internal/parallel"
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

// wanted is an object that the release is to have.
type wanted struct {
	located
	id changeID
}

// wanted lists the objects to apply, in order. One that a late hook replaces is applied again after that hook.
func (p *planner) wanted() []wanted {
	var objects, again []wanted
	for _, at := range p.crds {
		objects = append(objects, wanted{at, changeID{role: roleCRDFile, ref: at.ref}})
	}
	late := map[kube.Ref]bool{}
	for i, at := range p.hooks {
		late[at.ref] = late[at.ref] || !p.Hooks[i].isPre()
	}
	for _, at := range p.desired {
		if p.Goal != ToTest {
			objects = append(objects, wanted{at, changeID{ref: at.ref}})
		}
		if late[at.ref] {
			again = append(again, wanted{at, changeID{role: roleReapply, ref: at.ref}})
		}
	}
	return append(objects, again...)
}

// mergeContext is what the merges of a plan share.
type mergeContext struct {
	scalers scalers
	schemas map[schema.GroupVersionKind]*merge.Schema
	// scalePaths leads to the count of each custom kind that an autoscaler targets.
	scalePaths map[kube.Resource][]string
}

// planObjects decides on each wanted object.
func (p *planner) planObjects() ([]*Change, error) {
	objects := p.wanted()
	var shared mergeContext
	if p.Goal != ToRestart && p.Goal != ToUndoRollouts {
		var existing []located
		for _, w := range objects {
			if p.isOpen(w.id) && p.live(w.located) != nil {
				existing = append(existing, w.located)
			}
		}
		var err error
		if shared, err = p.prepareMerges(existing); err != nil || p.needs != nil {
			return nil, err
		}
	}
	return parallel.Map(objects, func(w wanted) (*Change, error) {
		return p.decide(w.id, func() *Change {
			c := p.start(w.id, w.located)
			c.Desired = w.Object
			switch p.Goal {
			case ToRestart:
				return p.decideRestart(c)
			case ToUndoRollouts:
				return p.decideRolloutUndo(c)
			}
			return p.checkIgnoredFields(p.checkReadiness(p.decideObject(c, w.located, shared)))
		}), nil
	})
}

// checkReadiness refuses a deploy whose wait could not judge an object. A rollback or an undo is never refused for that
// reason.
func (p *planner) checkReadiness(c *Change) *Change {
	if p.Goal != ToDeploy || c.Problem != "" {
		return c
	}
	warning, err := rollout.CheckReadinessAnnotations(c.Desired)
	switch {
	case err != nil:
		return c.refused(err.Error())
	case warning != "":
		return c.noted(warning)
	}
	return c
}

func (p *planner) prepareMerges(existing []located) (mergeContext, error) {
	shared := mergeContext{schemas: map[schema.GroupVersionKind]*merge.Schema{}, scalePaths: map[kube.Resource][]string{}}
	p.formerOwners = p.readFormerOwners(existing)
	for i, at := range existing {
		if p.past[at.ref] != nil && templateEditedOutside(p.live(at)) {
			p.older()
		}
		if !isCustom(at.resource) {
			continue
		}
		gvk := at.resource.GVK()
		if _, found := shared.schemas[gvk]; !found && p.mayChange(at) {
			shared.schemas[gvk] = p.schemaOf(at.resource)
		}
		existing[i].scalable = p.hasSubresource(at.resource, "scale") && (p.ForceReplace || p.mayChange(at))
	}
	var err error
	shared.scalers, err = p.findScalers(existing)
	for _, at := range existing {
		if at.scalable && shared.scalers.of(at.ref, p.live(at)) != nil {
			shared.scalePaths[at.resource] = p.scalePath(at.resource)
		}
	}
	return shared, err
}

// mayChange is false for a custom resource that needs no patch even under a plain JSON merge. Such a resource needs no
// schema and no CRD, so an unchanged release does not download some very large documents.
func (p *planner) mayChange(at located) bool {
	in := p.mergeInput(at, p.live(at))
	in.Schema = p.withStatus(nil, at.resource, in)
	result, err := merge.Merge(in)
	return err != nil || result.Writes()
}

// schemaOf prefers a CRD in this plan to the one in the cluster.
func (p *planner) schemaOf(res kube.Resource) *merge.Schema {
	if crd := p.places.definitions[res.GVK()]; crd != nil {
		if coming := merge.SchemaFromCRD(crd.Object, res.Version); coming != nil {
			return coming
		}
	}
	version := res.GVK().GroupVersion()
	if document := p.schemas(version); document != nil {
		return document.Kind(res.GVK())
	}
	if notice := fmt.Sprintf("the cluster publishes no schema for %s, so its lists are replaced whole", version); !slices.Contains(p.notices, notice) {
		p.notices = append(p.notices, notice)
	}
	return nil
}

// mergeInput holds the three versions of an object, with no schema and no autoscaler.
func (p *planner) mergeInput(at located, live *kube.Object) merge.Input {
	in := merge.Input{
		Desired: at.Object.Object, HookEdits: p.HookEdits[at.ref], Kept: p.KeptFields, Outside: p.Outside.of(at),
		Labels: p.Owner.labels(), Annotations: p.Owner.annotations(), ServerSide: p.ServerSide,
	}
	if before := p.past[at.ref]; before != nil {
		in.Applied = before.versions
	}
	if live == nil {
		return in
	}
	in.Live = live.Object
	if len(in.Applied) > 0 && templateEditedOutside(live) {
		in.Applied = append(restoredVersions(in, p.olderVersions()[at.ref]), in.Applied...)
	}
	in.Applied = slices.Concat(p.formerVersions(at.ref, live), in.Applied)
	if isHookObject(live) {
		in.Applied = append([]map[string]any{p.versionAsHook(live)}, in.Applied...)
	}
	return in
}

func (p *planner) decideObject(c Change, at located, shared mergeContext) *Change {
	if p.seen.Forbidden[c.Ref] != nil {
		return c.kept("you are not allowed to read it")
	}
	if p.Goal == ToRepair && c.ExemptFromDrift() {
		return c.kept("it is exempt from drift")
	}
	before := p.past[c.Ref]
	c.leftByFailure = before != nil && rollout.IsWorkload(c.Ref) && before.differsIn("spec")
	c = p.allowForDeletion(p.allowForRecreate(c, at))
	c.Input = p.mergeInput(at, c.Live)
	c.Input.Schema = p.withStatus(shared.schemas[c.Resource.GVK()], c.Resource, c.Input)
	if scaler := shared.scalers.of(c.Ref, c.Live); scaler != nil {
		c.Input.Scaler = &merge.Scaler{Name: scaler.Name, LeavesZero: scaler.LeavesZero, Path: shared.scalePaths[c.Resource]}
	}
	ownerless := c.FromCRDs || p.Owner.Name == "" // as in Helm, crds/ belongs to no release
	if ownerless {
		c.Input.Labels, c.Input.Annotations = nil, nil
	}
	if p.Goal.restores() {
		c = p.keepClaims(c)
	}
	c, cannotResize := p.resizeTemplates(c)
	at.problem = cmp.Or(at.problem, cannotResize)
	next, err := c.merged(p.modeOf(c))
	switch {
	case err != nil:
		return c.refused(cmp.Or(at.problem, err.Error()))
	case at.problem != "":
		return next.refused(at.problem)
	case c.Live == nil:
		next.Expired = before != nil && kube.Expires(before.Object)
		return p.keepOrphanCount(next)
	case ownerless:
		return p.checkConflicts(next)
	}
	next = p.checkConflicts(p.noteClaims(p.checkOwner(*next)))
	if next.Action == Recreate && next.Problem == "" {
		return p.checkRecreate(*next)
	}
	return next
}

func (p *planner) modeOf(c Change) mergeMode {
	switch {
	case c.id.role != roleObject:
	case p.recreates(c.Ref, c.Live):
		return byRecreate
	case c.onlyGrows():
		return byGrowth
	// The server refuses to replace a bound PersistentVolumeClaim or PersistentVolume, since the manifest lacks the
	// binding.
	case p.ForceReplace && !isClaim(c.Ref) && !isVolume(c.Ref):
		return byReplace
	}
	return byPatch
}

// allowForDeletion plans for an object that is being deleted, as after a recent uninstall. A patch would be lost
// with it, so it is created again once it is gone. In a running release, the deletion of a PVC or a custom resource may
// never finish.
func (p *planner) allowForDeletion(c Change) Change {
	if c.Live == nil || c.Live.GetDeletionTimestamp() == nil {
		return c
	}
	deletedByUs := p.tried[c.id].Step.Verb == VerbDelete || p.madeHook(c.Live)
	if c.Hook == nil && p.past[c.Ref] != nil && !deletedByUs && (isClaim(c.Ref) || isCustom(c.Resource)) {
		return *c.noted("someone is deleting it; when it is gone, the next deploy creates it again")
	}
	c.terminating, c.Live = c.Live, nil
	return *c.noted("waits until the old object, which is being deleted, is gone")
}
