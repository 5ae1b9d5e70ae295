package plan

import (
	"reflect"
	"slices"

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
)

// Between returns the differences between two sets of manifests as a plan, with the first in the place of the
// cluster. It has no stages.
func Between(kinds Kinds, namespace string, from, to Revision) *Plan {
	plan := &Plan{request: Request{Applied: []Revision{from, to}}}
	places := newLocator(kinds, namespace, from.Objects, to.Objects)
	before, _ := places.placeDesired(from.Objects, true)
	after, _ := places.placeDesired(to.Objects, true)
	left := map[kube.Ref]*kube.Object{}
	for _, at := range before {
		left[at.ref] = at.Object
	}
	for _, at := range after {
		c := Change{Ref: at.ref, Resource: at.resource, Source: at.Source, Live: left[at.ref], Desired: at.Object}
		plan.Changes = append(plan.Changes, c.compared())
		delete(left, at.ref)
	}
	for _, at := range before {
		if left[at.ref] != nil {
			c := Change{Ref: at.ref, Resource: at.resource, Source: at.Source, Live: at.Object}
			plan.Changes = append(plan.Changes, c.deleted("dropped from the chart"))
		}
	}
	return plan
}

// Differences returns a plan with the changes in which p differs from an earlier plan of the same run, or nil if
// there are none. It is for showing, and has no stages.
func (p *Plan) Differences(earlier *Plan) *Plan {
	before, tried := earlier.byID(), p.journal.firstWrites()
	hooks := map[kube.Ref]bool{}
	for _, c := range p.all {
		hooks[c.Ref] = hooks[c.Ref] || c.Hook != nil
	}
	changes := p.Filter(func(c *Change) bool {
		old := before[c.id]
		_, wasTried := tried[c.id]
		switch {
		case c == old, hooks[c.Ref] && !c.Adopted: // it was already known that a hook replaces it
			return false
		case old == nil, !old.Writes():
			return c.Writes()
		case !c.Writes():
			return !wasTried && c.Action != Keep // a kept object is reported in the place of its step
		}
		return c.doesMoreThan(old)
	})
	if len(changes) == 0 {
		return nil
	}
	differences := *p
	differences.Changes, differences.Stages, differences.Notices = changes, nil, nil
	return &differences
}

// doesMoreThan reports whether a write does anything that whoever approved old has not seen.
func (c *Change) doesMoreThan(old *Change) bool {
	switch {
	case c.Action == Create:
		return old.Action == Update
	case c.Action == Update && old.Action != Update: // what was to be created is there already
		return c.Adopted && !old.Adopted
	case c.Action != old.Action:
		return true
	case c.Action != Update:
		return c.Live.GetUID() != old.Live.GetUID()
	case c.Replaces():
		return !SameContent(c.Live, old.Live)
	}
	approved := old.PlannedFields()
	return slices.ContainsFunc(c.PlannedFields(), func(f merge.Field) bool {
		return !slices.ContainsFunc(approved, func(known merge.Field) bool {
			return known.Path == f.Path && reflect.DeepEqual(known.Live, f.Live) && reflect.DeepEqual(known.Desired, f.Desired)
		})
	})
}

// PlannedFields returns the changed fields as they were before the dry run.
func (c *Change) PlannedFields() []merge.Field {
	if c.Merge == nil || c.Replaces() {
		return filter(c.Fields, changesValue)
	}
	return filter(c.Merge.Fields, changesValue)
}

// Replanned returns the current change for a step of an earlier plan, or nil if the object is gone.
func (p *Plan) Replanned(step Step) *Change {
	if i := slices.IndexFunc(p.all, func(c *Change) bool { return c.id == step.id }); i >= 0 {
		return p.all[i]
	}
	return nil
}
