package release

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/kubectl-release/pkg/apply"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

// pruneError is a failure to delete what a release has dropped. The new objects run, so it calls for no undo.
type pruneError struct{ error }

func (e pruneError) Unwrap() error { return e.error }

// execute does everything between taking the lock and recording the outcome.
func (j *job) execute(ctx context.Context) error {
	j.emit(Event{Type: EventPlan, Plan: j.plan})
	steps := []func(context.Context) error{j.applyCRDs, j.runPreHooks, j.apply, j.runPostHooks, j.watch, j.prune}
	switch {
	case j.plan.Operation == Uninstall:
		steps = []func(context.Context) error{j.runPreHooks, j.prune, j.runPostHooks}
	case j.opts.Wait == WaitForAll:
		steps = []func(context.Context) error{j.applyCRDs, j.runPreHooks, j.apply, j.watch, j.runPostHooks, j.prune}
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) executor() *apply.Executor {
	return &apply.Executor{
		Client:    j.client,
		Guard:     j.guard,
		OnStep:    func(step apply.Step) { j.emit(Event{Type: EventStep, Step: &step}) },
		OnWait:    func(reason string) { j.emit(Event{Type: EventWaiting, Message: reason}) },
		Timeout:   j.opts.Timeout,
		Cascade:   j.cascade,
		KeepGoing: j.undoing,
	}
}

// guard is asked before each write. Tests take no lock.
func (j *job) guard() error {
	if j.lock == nil {
		return nil
	}
	return j.lock.Check()
}

func (j *job) applyCRDs(ctx context.Context) error {
	if err := j.executor().ApplyCRDs(ctx, j.plan.Plan); err != nil {
		return err
	}
	if j.plan.Operation == Install || j.plan.Operation == Upgrade {
		j.record.Extra.CRDs = j.crds.states(j.plan.Plan)
	}
	return nil
}

func (j *job) runPreHooks(ctx context.Context) error {
	hooks := j.hooksFor("pre")
	if err := j.runHooks(ctx, j.plan.Operation.hookEvent("pre"), hooks); err != nil || !slices.ContainsFunc(hooks, runsCode) {
		return err
	}
	j.ranPreJob = true
	return j.refreshPlan(ctx)
}

// refreshPlan plans again after a hook that may have changed anything. What only such a hook could excuse is
// judged now.
func (j *job) refreshPlan(ctx context.Context) error {
	if _, err := j.client.Rediscover(ctx); err != nil {
		return err
	}
	request := j.request
	request.Earlier = nil
	for _, c := range j.plan.Filter(func(c *apply.Change) bool { return c.FromCRDs && c.Done }) {
		// The server may still judge objects by the definition that this one replaced.
		request.Earlier = append(request.Earlier, apply.Manifest{Object: c.Desired})
	}
	plan, err := j.compute(ctx, apply.NewReader(j.client), request)
	if err != nil {
		return err
	}
	plan.Notices = j.plan.Notices
	j.plan.Plan = plan
	j.noteAdopted()
	return plan.Err()
}

func (j *job) apply(ctx context.Context) error {
	j.touched = true
	return j.tolerate(j.executor().Apply(ctx, j.plan.Plan))
}

func (j *job) prune(ctx context.Context) error {
	j.touched = true
	if err := j.tolerate(j.executor().Prune(ctx, j.plan.Plan, nil, j.opts.Wait == WaitForAll)); err != nil {
		return pruneError{err}
	}
	return nil
}

// tolerate lets an undo go on past the objects that it cannot restore. They are listed at the end.
func (j *job) tolerate(err error) error {
	if _, refused := err.(*apply.Error); refused && j.undoing { //nolint:errorlint // only the executor's own verdict
		j.plan.SkipProblems()
		return nil
	}
	return err
}

func (j *job) runPostHooks(ctx context.Context) error {
	hooks := j.hooksFor("post")
	if err := j.runHooks(ctx, j.plan.Operation.hookEvent("post"), hooks); err != nil || j.plan.Operation == Uninstall {
		return err
	}
	edits := map[kube.Ref][]string{}
	if slices.ContainsFunc(hooks, runsCode) {
		var err error
		if edits, err = j.plan.EditedSince(ctx, j.client); err != nil {
			return fmt.Errorf("read what the hooks changed: %w", err)
		}
	}
	// A hook that finds its earlier edit still in place changes nothing, so those edits carry over.
	j.record.Extra.HookEdits = nil
	for _, c := range j.plan.Changes {
		if paths := slices.Concat(j.request.HookEdits[c.Ref], edits[c.Ref]); len(paths) > 0 && c.Desired != nil {
			slices.Sort(paths)
			j.record.Extra.HookEdits = append(j.record.Extra.HookEdits, history.HookEdit{Ref: c.Ref, Paths: slices.Compact(paths)})
		}
	}
	return nil
}

// watch waits for what the options ask for, and reports on the rest.
func (j *job) watch(ctx context.Context) (err error) {
	if j.opts.Wait == WaitForHooks && !j.opts.WaitForJobs {
		return nil
	}
	j.outcome, err = j.await(ctx, j.targets())
	return err
}

func (j *job) await(ctx context.Context, targets []rollout.Target) (*rollout.Outcome, error) {
	opts := rollout.Options{Timeout: j.opts.Timeout, WaitForJobs: j.opts.WaitForJobs, OnShortage: func(s rollout.Shortage) { j.makeWayFor(ctx, s.Workload) }}
	if j.lock != nil && (j.plan.Operation == Rollback || j.undoing || !j.past.settled()) {
		opts.DeleteStuckPod = j.podDeleter(ctx)
	}
	return rollout.Watch(ctx, j.client, targets, opts, j.emitRollout)
}

func (j *job) podDeleter(ctx context.Context) func(*kube.Object) error {
	return func(pod *kube.Object) error {
		_, err := j.client.Delete(ctx, kube.Pods, pod.GetNamespace(), pod.GetName(), metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.GetUID()))})
		if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
			return nil
		}
		return err
	}
}

func (j *job) targets() []rollout.Target {
	var targets []rollout.Target
	for _, c := range j.plan.Changes {
		if c.Desired == nil || c.Current() == nil || c.FromCRDs {
			continue
		}
		target := rollout.Target{Resource: c.Resource, Object: c.Current(), Desired: c.Desired, Blocking: j.blocks(c)}
		if c.Done {
			target.Before = c.Live
		}
		targets = append(targets, target)
	}
	return targets
}

func (j *job) blocks(c *apply.Change) bool {
	switch {
	case j.opts.Wait == WaitForAll, j.opts.WaitForJobs && c.Ref.Is(kube.Jobs.Group, kube.Jobs.Kind):
		return true
	case j.opts.Wait == WaitForHooks:
		return false
	case c.Resource == kube.CRDs:
		return c.Done // the next command in a script may use its kind
	}
	effect, _ := c.Effect()
	return effect.Starts || j.leftByFailure(c.Ref)
}

// makeWayFor prunes dropped workloads early, because their pods may hold what the new ones lack.
func (j *job) makeWayFor(ctx context.Context, workload kube.Ref) {
	// The deploy may still fail, and an undo can bring back pods but not claims.
	for _, c := range j.plan.Filter((*apply.Change).TakesClaims) {
		j.notice(fmt.Sprintf("%s may hold what %s needs, but stays until that runs, because its claims go with it; --recreate %[1]s deletes it first", c.Ref, workload))
	}
	inTheWay := func(c *apply.Change) bool {
		return rollout.IsWorkload(c.Ref) && c.Action == apply.Delete && !c.Done && !c.TakesClaims()
	}
	for _, c := range j.plan.Filter(inTheWay) {
		j.notice(fmt.Sprintf("deleting %s now, because its pods may hold what those of %s need", c.Ref, workload))
	}
	// A refusal stays in the plan, and comes up again with the rest of the pruning.
	_ = j.executor().Prune(ctx, j.plan.Plan, inTheWay, false)
}
