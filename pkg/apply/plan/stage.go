package plan

import (
	"slices"

	"example.com/kubectl-release/pkg/kube"
)

// Phase is a part of an operation, and holds any number of stages.
type Phase string

// The phases. Their order depends on the request; see phases.
const (
	PhaseNamespace Phase = "namespace" // comes before the lock, which is stored in the Namespace
	PhaseCRDs      Phase = "crds"
	PhasePreHooks  Phase = "pre-hooks"
	PhaseMakeRoom  Phase = "make-room" // deletions that cannot wait for success
	PhaseApply     Phase = "apply"
	PhasePostHooks Phase = "post-hooks"
	PhaseRollout   Phase = "rollout"
	PhasePrune     Phase = "prune"
)

// Stage holds steps that may run together.
type Stage struct {
	Phase Phase  `json:"phase"`
	Steps []Step `json:"steps"`
}

func (r Request) phases() []Phase {
	start := []Phase{PhaseNamespace, PhaseCRDs, PhasePreHooks, PhaseMakeRoom, PhaseApply}
	switch {
	case r.Goal == ToUninstall && r.undo == nil:
		return append(start, PhasePrune, PhasePostHooks)
	case r.Goal == ToUninstall: // adopted workloads that it restores are waited for
		return append(start, PhaseRollout, PhasePrune, PhasePostHooks)
	case r.Goal == ToTest:
		return append(start, PhasePostHooks)
	case r.Wait == WaitForAll:
		return append(start, PhaseRollout, PhasePostHooks, PhasePrune)
	}
	return append(start, PhasePostHooks, PhaseRollout, PhasePrune)
}

func (r Request) phaseOf(c *Change) Phase {
	switch {
	case c.Hook != nil && c.Hook.isPre():
		return PhasePreHooks
	case c.Hook != nil, c.id.role == roleReapply:
		return PhasePostHooks
	case r.CreateNamespace && c.Ref == r.namespaceRef():
		return PhaseNamespace
	case c.FromCRDs:
		return PhaseCRDs
	case c.deleteFirst:
		return PhaseMakeRoom
	case c.Desired == nil:
		return PhasePrune
	}
	return PhaseApply
}

// scheduler puts a plan's changes into stages.
type scheduler struct {
	*Plan
	phase  Phase
	stages []Stage
	// earlier holds the objects that an earlier stage has in another role.
	earlier   map[kube.Ref]bool
	usedCRDs  map[string]bool
	postponed map[changeID]bool
}

func (p *Plan) schedule() []Stage {
	s := &scheduler{Plan: p, earlier: map[kube.Ref]bool{}, usedCRDs: map[string]bool{}, postponed: map[changeID]bool{}}
	if p.only != nil {
		s.phase = PhaseMakeRoom
		s.addDeletionStages(filter(p.all, func(c *Change) bool { return p.only[c.id] }), false)
		return s.stages
	}
	byPhase := map[Phase][]*Change{}
	for _, c := range p.all {
		phase := p.request.phaseOf(c)
		byPhase[phase] = append(byPhase[phase], c)
		if c.Desired != nil && c.Resource.Group != "" {
			s.usedCRDs[crdName(c.Resource)] = true
		}
	}
	for _, e := range p.journal {
		s.postponed[e.Step.id] = s.postponed[e.Step.id] || e.Outcome == Postponed
	}
	failedHook := p.journal.FailedHook()
	for _, s.phase = range p.request.phases() {
		changes := byPhase[s.phase]
		switch {
		case failedHook != nil && s.phase != p.request.phaseOf(failedHook): // all that is left is the clean-up
		case s.phase == PhasePreHooks, s.phase == PhasePostHooks:
			s.addHooks(changes, failedHook != nil)
		case s.phase == PhaseMakeRoom, s.phase == PhasePrune:
			for i, level := range slices.Backward(levels(filter(changes, (*Change).Writes))) {
				s.addDeletions(level, i > 0 || s.phase == PhaseMakeRoom || p.request.Wait == WaitForAll)
			}
		case s.phase != PhaseRollout:
			// The pods of the release's own webhook may be among the later kinds.
			s.addLevels(filter(changes, func(c *Change) bool { return !s.postponed[c.id] }))
			s.addWrites(filter(changes, func(c *Change) bool { return s.postponed[c.id] }))
		case p.request.Wait != WaitForHooks || p.request.WaitForJobs:
			s.add(Step{Verb: VerbWait, Until: UntilReady})
		}
	}
	return s.stages
}

func (s *scheduler) add(steps ...Step) {
	for i := range steps {
		steps[i].Phase = s.phase
	}
	if len(steps) > 0 {
		s.stages = append(s.stages, Stage{Phase: s.phase, Steps: steps})
	}
}

// addEach adds one stage with the steps that the changes have.
func (s *scheduler) addEach(changes []*Change, stepsOf func(*Change) []Step) {
	var steps []Step
	for _, c := range changes {
		steps = append(steps, stepsOf(c)...)
	}
	s.add(steps...)
}

func when(needed bool, step func() Step) []Step {
	if !needed {
		return nil
	}
	return []Step{step()}
}

// addObservations plans again the changes that the first plan cannot decide.
func (s *scheduler) addObservations(changes []*Change) {
	s.addEach(changes, func(c *Change) []Step {
		return when(c.readAgain || s.earlier[c.Ref], func() Step { return s.step(c, VerbObserve, nil) })
	})
	for _, c := range changes {
		s.earlier[c.Ref] = true
	}
}

// addLevels applies objects in the order that the chart asks for. It waits only if a later level has work.
func (s *scheduler) addLevels(changes []*Change) {
	all, lastWithWork := levels(changes), 0
	for i, level := range all {
		if slices.ContainsFunc(level, (*Change).Writes) {
			lastWithWork = i
		}
	}
	for i, level := range all {
		s.addWrites(level)
		wait := Step{Verb: VerbWait, Until: UntilReady, id: changeID{role: roleWait, number: level[0].position.level}}
		if i < lastWithWork && slices.ContainsFunc(level, wait.awaits) {
			s.add(wait)
		}
	}
}

// addWrites creates and updates objects, in the order of their kinds.
func (s *scheduler) addWrites(changes []*Change) {
	for _, group := range groups(changes, s.writtenTogether) {
		s.addObservations(group)
		group = filter(group, (*Change).Writes)
		s.addRoom(group)
		s.addEach(group, func(c *Change) []Step { return []Step{s.writeStep(c)} })
		s.addEach(group, func(c *Change) []Step {
			needed := isCRD(c.Ref) && (c.id.role != roleObject || s.usedCRDs[c.Ref.Name])
			return when(needed, func() Step { return s.wait(c, UntilEstablished, nil) })
		})
	}
}

// addRoom adds what has to happen before the objects of the changes can be created.
func (s *scheduler) addRoom(changes []*Change) {
	s.addEach(changes, func(c *Change) (steps []Step) {
		for _, obj := range c.running {
			steps = append(steps, s.wait(c, UntilEnded, obj))
		}
		return steps
	})
	recreated := filter(changes, func(c *Change) bool { return c.Action == Recreate })
	s.addEach(recreated, func(c *Change) []Step {
		return when(c.Hook == nil && c.check != checkPassed, func() Step { return s.dryCreate(c) })
	})
	s.addEach(recreated, func(c *Change) []Step { return []Step{s.deleteStep(c)} })
	s.addEach(changes, func(c *Change) []Step {
		old := c.terminating
		if c.Action == Recreate {
			old = c.Live
		}
		return when(old != nil, func() Step { return s.wait(c, UntilGone, old) })
	})
	s.addEach(changes, func(c *Change) (steps []Step) {
		for _, pod := range c.orphans {
			steps = append(steps, s.relabelStep(c, pod))
		}
		return steps
	})
}

// addHooks runs hooks one after the other, deletes those whose policies say so, and applies again the ordinary
// objects that they have replaced.
func (s *scheduler) addHooks(changes []*Change, failed bool) {
	inRole := func(r role) []*Change { return filter(changes, func(c *Change) bool { return c.id.role == r }) }
	hooks := inRole(roleHook)
	for _, c := range hooks {
		if !failed && c.Action != Keep {
			s.addWrites([]*Change{c})
			s.add(s.wait(c, UntilComplete, nil))
		}
	}
	s.addDeletionStages(inRole(roleCleanUp), s.request.Wait == WaitForAll)
	s.addWrites(inRole(roleReapply))
	// A program may have changed anything.
	if s.phase == PhasePreHooks && !failed && slices.ContainsFunc(hooks, func(c *Change) bool { return c.Ref.RunsOnce() }) {
		s.add(Step{Verb: VerbObserve})
	}
}

// addDeletions deletes an operator after the objects whose finalizers it removes, and waits for those. With
// --delete-data, deleting a CRD also deletes other such objects.
func (s *scheduler) addDeletions(changes []*Change, wait bool) {
	hasOperator := slices.ContainsFunc(changes, mayBeOperator)
	var first, definitions, rest []*Change
	for _, c := range changes {
		switch {
		case isCRD(c.Ref) && s.request.DeleteData:
			definitions = append(definitions, c)
		case hasOperator && needsController(c):
			first = append(first, c)
		default:
			rest = append(rest, c)
		}
	}
	s.addDeletionStages(first, true)
	s.addDeletionStages(definitions, true)
	s.addDeletionStages(rest, wait)
}

func (s *scheduler) addDeletionStages(changes []*Change, wait bool) {
	changes = filter(changes, (*Change).Writes)
	for _, group := range groups(changes, deletedTogether) {
		s.addObservations(group)
		s.addEach(group, func(c *Change) []Step { return []Step{s.deleteStep(c)} })
	}
	// Only now, since one object may have to wait for another, as a PersistentVolumeClaim does for its pods.
	s.addEach(changes, func(c *Change) []Step {
		return when(wait, func() Step { return s.wait(c, UntilGone, c.Live) })
	})
}

// Remaining returns the stages with only the steps that the journal does not show as finished.
func (p *Plan) Remaining(journal Journal) []Stage {
	done, givenUp := map[stepKey]bool{}, map[changeID]bool{}
	for _, e := range journal {
		if e.Outcome == Done {
			done[e.Step.key()] = true
		} else if e.Outcome == Failed && p.Tolerates(e.Step) {
			givenUp[e.Step.id] = true
		}
	}
	var stages []Stage
	for _, stage := range p.Stages {
		if steps := filter(stage.Steps, func(s Step) bool { return !done[s.key()] && !givenUp[s.id] }); len(steps) > 0 {
			stages = append(stages, Stage{Phase: stage.Phase, Steps: steps})
		}
	}
	return stages
}

// Tolerates reports whether the run continues when a step fails. An undo restores all the objects that it can.
func (p *Plan) Tolerates(step Step) bool {
	return p.request.undo != nil && step.Change != nil && step.Hook() == nil
}
