package plan

import (
	"fmt"
	"slices"
	"sync"

	"example.com/kubectl-release/pkg/kube"
)

// planner holds the inputs of one plan, with each manifest placed in the cluster.
type planner struct {
	Request
	facts

	places  locator
	crds    []located
	desired []located
	hooks   []located
	dropped []*past
	past    map[kube.Ref]*past
	// recreate holds the objects that --recreate names.
	recreate map[kube.Ref]bool
	notices  []string

	// These are worked out on first use.
	recordedHooks func() map[kube.Ref]*kube.Object
	olderVersions func() map[kube.Ref]*past
	// formerOwners holds the objects of each release from which this plan adopts one. prepareMerges fills it in.
	formerOwners map[Owner]map[kube.Ref]*past

	// For an undo: the first write that the failed run tried for each change, and each object as it left it.
	failedWrites map[changeID]Entry
	failedLatest map[kube.Ref]*kube.Object

	// The other fields are set when a run is in progress.
	journal  Journal
	tried    map[changeID]Entry
	previous map[changeID]*Change
	// moved holds the changes to plan again. With allMoved, that is also all that follows the pre- hooks.
	moved    map[changeID]bool
	allMoved bool
}

// Plan is the Planner for the request. Anything that blocks the plan is in its Err.
func (r Request) Plan(seen *Observation) (*Plan, *Needs, error) {
	return (&planner{Request: r, facts: facts{seen: seen}}).plan(Plan{request: r, firstSeen: seen})
}

// Again returns the Planner for what is left of a run. It plans again what the journal shows to have changed since
// p was made, and takes the rest from p. Start it from StillKnown.
func (p *Plan) Again(journal Journal) Planner {
	recent := journal[len(p.journal):]
	moved := map[changeID]bool{}
	for _, e := range recent {
		if e.Outcome == Stale || e.Step.Verb == VerbObserve {
			moved[e.Step.id] = true
		}
	}
	return func(seen *Observation) (*Plan, *Needs, error) {
		return (&planner{
			Request: p.request, facts: facts{seen: seen},
			journal: journal, tried: journal.firstWrites(), previous: p.byID(), moved: moved, allMoved: recent.observedAll(),
		}).plan(*p)
	}
}

// plan works in rounds: what one needs to read depends on what the round before has found. The merges come last,
// since they cost the most.
func (p *planner) plan(base Plan) (*Plan, *Needs, error) {
	if p.seen.Kinds == nil {
		return nil, &Needs{Kinds: true}, nil
	}
	if p.undo != nil {
		p.failedWrites, p.failedLatest = p.undo.Journal.firstWrites(), p.undo.Journal.latest()
	}
	if err := p.placeAll(); err != nil {
		return nil, nil, err
	}
	if err := p.readAll(); err != nil || p.needs != nil {
		return nil, p.needs, err
	}
	hooks, deletions := p.planHooks(), p.planDeletions()
	objects, err := p.planObjects()
	if err != nil || p.needs != nil {
		return nil, p.needs, err
	}
	objects = p.withGrownClaims(p.restartReaders(p.putInOrder(objects, p.desired, p.Goal == ToDeploy)))
	all := slices.Concat(p.planNamespace(), objects, deletions, hooks)
	all = p.guardCRDs(all)
	if p.undo != nil {
		all, err = p.guardUndo(all)
	} else {
		p.rememberClaims(all)
	}
	if p.needs != nil {
		return nil, p.needs, nil
	} else if err != nil {
		return nil, nil, err
	}
	for i, c := range all {
		all[i] = p.finish(c)
	}
	if p.previous == nil {
		base.Notices = p.notices
	}
	base.seen, base.journal = p.seen, p.journal
	return base.with(all), nil, nil
}

func (p *planner) placeAll() error {
	var hooks []Manifest
	for _, hook := range p.Hooks {
		hooks = append(hooks, hook.Manifest)
	}
	p.places = newLocator(p.seen.Kinds, p.Owner.Namespace, p.CRDs, hooks, p.Desired)
	p.crds, _ = p.places.placeDesired(p.CRDs, false) // subcharts often ship the same CRD
	p.desired, p.notices = p.places.placeDesired(p.Desired, p.Goal != ToDeploy)
	p.placeHooks()
	var applied []*past
	p.past, applied = p.places.placeApplied(p.Applied)
	p.recordedHooks = sync.OnceValue(p.indexRecordedHooks)
	p.olderVersions = sync.OnceValue(func() map[kube.Ref]*past {
		versions, _ := p.places.placeApplied(p.older())
		return versions
	})

	wanted := map[kube.Ref]bool{}
	for _, at := range p.desired {
		wanted[at.ref] = true
	}
	p.crds = slices.DeleteFunc(p.crds, func(at located) bool { return wanted[at.ref] })
	for _, at := range p.crds {
		wanted[at.ref] = true // a CRD that moved from templates/ to crds/ is not dropped
	}
	for _, name := range p.OtherCRDs {
		wanted[crdRef(name)] = true
	}
	for _, at := range applied {
		switch {
		case wanted[at.ref]:
		case at.served:
			p.dropped = append(p.dropped, at)
		case p.seen.Kinds.Down(at.ref.Group) && !p.KeepObjects:
			return fmt.Errorf("cannot tell whether %s still exists: %s", at.ref, at.problem)
		}
	}
	return p.resolveRecreate()
}

// readAll asks in one round for all that the plan is sure to need.
func (p *planner) readAll() error {
	var recorded []located
	objects := p.wanted()
	for _, w := range objects {
		if p.past[w.ref] != nil {
			recorded = append(recorded, w.located)
		}
	}
	for _, at := range p.dropped {
		objects = append(objects, wanted{at.located, changeID{ref: at.ref}})
	}
	for _, w := range objects {
		if !p.isOpen(w.id) {
			continue
		}
		p.live(w.located)
		if err := p.seen.Forbidden[w.ref]; err != nil && w.id.role != roleCRDFile {
			return err
		}
	}
	if p.previous != nil {
		return nil
	}
	for _, at := range p.hooks {
		p.live(at)
	}
	if p.Goal == ToDeploy || p.Goal.restores() {
		_, _ = p.findScalers(recorded) // planObjects reports any error
	}
	return nil
}

// isOpen reports whether a change is planned now. Otherwise it stays as the previous plan has it.
func (p *planner) isOpen(id changeID) bool {
	switch {
	case p.previous == nil, p.moved[id]:
		return true
	case id.role == roleCleanUp:
		return p.cleansUpAfterFailure(p.Hooks[id.number-1])
	case id.role == roleHook:
		return p.allMoved && !p.Hooks[id.number-1].isPre()
	}
	return p.allMoved && id.role == roleObject && (!p.CreateNamespace || id.ref != p.namespaceRef())
}

// decide returns the change with this ID, or nil if there is none.
func (p *planner) decide(id changeID, decide func() *Change) *Change {
	if !p.isOpen(id) {
		return p.previous[id]
	}
	return decide()
}

// live returns an object as the cluster has it, or nil.
func (p *planner) live(at located) *kube.Object {
	res := at.resource
	if _, served := p.seen.Kinds.Resource(res.GVK()); !served && at.served {
		// A CRD in this plan adds the version. The object may exist, and until then only in another one.
		res, _ = p.seen.Kinds.Preferred(res.GVK().GroupKind())
	}
	// A kind that the run has added since discovery is served too.
	if !at.served && (p.previous == nil || p.allMoved || at.problem != "") {
		return nil
	}
	live := p.object(Address{Resource: res, Ref: at.ref, Recorded: p.past[at.ref] != nil})
	if live != nil && res != at.resource {
		live = live.DeepCopy()
		live.SetAPIVersion(at.resource.APIVersion())
	}
	return live
}

// start returns a change that has no action yet.
func (p *planner) start(id changeID, at located) Change {
	return Change{id: id, Ref: at.ref, Resource: at.resource, Source: at.Source, Live: p.live(at), FromCRDs: id.role == roleCRDFile}
}

// planNamespace creates the release's Namespace, unless the chart does.
func (p *planner) planNamespace() []*Change {
	ref := p.namespaceRef()
	if !p.CreateNamespace || slices.ContainsFunc(p.desired, func(at located) bool { return at.ref == ref }) {
		return nil
	}
	id := changeID{role: roleNamespace, ref: ref}
	return []*Change{p.decide(id, func() *Change {
		namespace := &kube.Object{}
		namespace.SetGroupVersionKind(kube.Namespaces.GVK())
		namespace.SetName(ref.Name)
		namespace.SetLabels(map[string]string{"name": ref.Name}) // as Helm does
		c := Change{id: id, Ref: ref, Resource: kube.Namespaces, Desired: namespace}
		if p.moved[id] { // someone else created it first
			return c.unchanged()
		}
		return c.created(namespace)
	})}
}

// finish applies the rules that hold for a change both before and after its dry run.
func (r Request) finish(c *Change) *Change {
	switch {
	case c.Problem != "" && r.undo != nil:
		return c.notRestored(c.Problem)
	case c.Problem != "" || r.Goal != ToRepair:
		return c
	case c.Expired, c.Action == Update && !slices.ContainsFunc(c.Fields, changesValue):
		// A Job that has expired has done its work, and an object that Helm applied lacks only our annotation.
		return c.unchanged()
	}
	return c
}
