// Package plan decides what an operation on a release does. It is pure: it has no client and no clock.
//
// A [Request] says what is wanted, and an [Observation] what the cluster holds. [Request.Plan] turns them into a
// [Plan], or says what else it needs to know. Nothing changes a plan once it is made: [Plan.Checked], [Plan.Again]
// and [Undo.Plan] each return a new one. Package apply reads the cluster, runs the steps and keeps the [Journal].
package plan

import (
	"maps"
	"slices"

	"example.com/kubectl-release/pkg/kube"
)

// Plan is what it takes to bring a release to the wanted state. As JSON it holds no values of fields.
type Plan struct {
	// Changes holds each object of the release, changed or not: those from crds/, then the others in the order in
	// which they are applied, then those that the release drops.
	Changes []*Change `json:"changes"`
	// Stages run in order.
	Stages []Stage `json:"stages,omitempty"`
	// Notices say what the user should know beyond the changes. They hold no values.
	Notices []string `json:"notices,omitempty"`

	// all also holds the changes that are not objects of the release, such as hooks.
	all     []*Change
	request Request
	// seen is the observation behind this plan, and firstSeen the one from before the run's first write.
	seen, firstSeen *Observation
	// journal is what had been done when the plan was made.
	journal Journal
	// newNamespaces holds the names of the Namespaces that are still to be created.
	newNamespaces map[string]bool
	// only, if set, limits the stages to these deletions; see MakeRoom.
	only map[changeID]bool
}

// A Planner makes a plan from an observation. If that lacks something, it returns what it needs and no plan.
type Planner func(*Observation) (*Plan, *Needs, error)

// with returns a plan like p that has other changes, and the stages that follow from them.
func (p *Plan) with(all []*Change) *Plan {
	next := *p
	next.all = all
	next.Changes = filter(all, func(c *Change) bool { return c.id.role == roleObject || c.FromCRDs })
	next.newNamespaces = map[string]bool{}
	for _, c := range all {
		if c.Action == Create && isNamespace(c.Ref) {
			next.newNamespaces[c.Ref.Name] = !p.journal.hasApplied(c)
		}
	}
	next.Stages = next.schedule()
	return &next
}

// Idle returns the plan of an operation that has nothing to do. It runs no hook, and only waits.
func (p *Plan) Idle() *Plan {
	idle := p.with(p.Changes)
	idle.Stages = slices.DeleteFunc(idle.Stages, func(s Stage) bool { return s.Phase != PhaseRollout })
	return idle
}

// WithNotices returns the plan with more notices.
func (p *Plan) WithNotices(notices ...string) *Plan {
	next := *p
	next.Notices = slices.Concat(p.Notices, notices)
	return &next
}

// Request returns what the plan was made for.
func (p *Plan) Request() Request { return p.request }

// Empty reports whether the cluster already is as the plan wants it.
func (p *Plan) Empty() bool {
	return !slices.ContainsFunc(p.Changes, func(c *Change) bool { return c.Writes() && !c.Expired })
}

// Count returns the number of changes with the given action.
func (p *Plan) Count(action Action) int {
	return len(p.Filter(func(c *Change) bool { return c.Action == action }))
}

// Filter returns the changes that keep accepts, in order.
func (p *Plan) Filter(keep func(*Change) bool) []*Change { return filter(p.Changes, keep) }

// Objects returns every version of every object that the plan knows: live, wanted and recorded, hooks included.
func (p *Plan) Objects() []*kube.Object {
	var objects []*kube.Object
	if p.seen != nil {
		objects = slices.Collect(maps.Values(p.seen.Live))
	}
	for _, m := range p.request.Desired {
		objects = append(objects, m.Object)
	}
	for _, c := range slices.Concat(p.Changes, p.all) {
		objects = append(objects, c.Live, c.Desired)
		for _, applied := range c.Input.Applied {
			objects = append(objects, &kube.Object{Object: applied})
		}
	}
	for _, revision := range p.request.Applied {
		for _, m := range slices.Concat(revision.Objects, revision.Hooks) {
			objects = append(objects, m.Object)
		}
	}
	return slices.DeleteFunc(objects, func(obj *kube.Object) bool { return obj == nil })
}

func (p *Plan) byID() map[changeID]*Change {
	index := make(map[changeID]*Change, len(p.all))
	for _, c := range p.all {
		index[c.id] = c
	}
	return index
}

func filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
