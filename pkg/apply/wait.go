package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

func (r *Run) wait(ctx context.Context, step plan.Step) plan.Entry {
	e := plan.Entry{Step: step, Before: step.Before, Outcome: plan.Done}
	switch step.Until {
	case plan.UntilGone:
		e.Err = r.awaitGone(ctx, step)
	case plan.UntilEstablished:
		e.Err = r.awaitEstablished(ctx, step)
	case plan.UntilEnded:
		e.Err = r.awaitEarlierHook(ctx, step.Before)
	case plan.UntilComplete:
		e = r.awaitHook(ctx, e)
	case plan.UntilReady:
		e.Err = r.awaitRollout(ctx, step)
	}
	if e.Err != nil {
		e.Outcome = plan.Failed
	}
	return e
}

// await watches the object of a step until it is as wanted.
func (r *Run) await(ctx context.Context, step plan.Step, goal string, reached func(*kube.Object) bool) error {
	ctx, cancel := context.WithTimeoutCause(ctx, r.timeout(), fmt.Errorf("it did not %s within %s", goal, r.timeout()))
	defer cancel()
	slow := time.AfterFunc(2*time.Second, func() { tell(r, r.opts.OnWait, fmt.Sprintf("waiting for %s to %s", step.Ref, goal)) })
	defer slow.Stop()
	return r.reader.client.Await(ctx, step.Resource, step.Ref.Namespace, step.Ref.Name, reached)
}

func (r *Run) awaitGone(ctx context.Context, step plan.Step) error {
	var finalizers []string
	err := r.await(ctx, step, "go", func(obj *kube.Object) bool {
		if obj != nil {
			finalizers = obj.GetFinalizers()
		}
		return obj == nil || obj.GetUID() != step.Precondition.UID
	})
	if err != nil && len(finalizers) > 0 {
		return fmt.Errorf("%w; it waits for the finalizer %s, so check the controller that handles it, or remove the finalizer if the controller no longer exists", err, strings.Join(finalizers, ", "))
	}
	return err
}

func (r *Run) awaitEstablished(ctx context.Context, step plan.Step) error {
	var clash string
	settled := func(crd *kube.Object) bool {
		if crd == nil {
			return false
		}
		established := false
		for _, condition := range nested.Items(crd.Object, "status", "conditions") {
			established = established || condition["type"] == "Established" && condition["status"] == "True"
			if condition["type"] == "NamesAccepted" && condition["status"] == "False" {
				clash = nested.Get[string](condition, "message")
			}
		}
		if established {
			clash = ""
		}
		return established || clash != ""
	}
	var err error
	if stored, _ := r.Journal().Applied(step.Change); !settled(stored) && !r.isServedSoon(ctx, step.Change.Desired) {
		err = r.await(ctx, step, "become established", settled)
	}
	if clash != "" {
		return fmt.Errorf("its names conflict with another CRD's: %s", clash)
	}
	return err
}

// isServedSoon asks discovery, which lists a CRD's kind once it is established. A watch would download the whole CRD
// again for each change of its status, so that is left for one that takes long, to find out why.
func (r *Run) isServedSoon(ctx context.Context, crd *kube.Object) bool {
	ctx, cancel := context.WithTimeout(ctx, min(r.timeout(), 3*time.Second))
	defer cancel()
	resources := plan.ResourcesOf(crd)
	for pause := 10 * time.Millisecond; len(resources) > 0 && !r.reader.client.Serves(ctx, resources[0]); pause += 10 * time.Millisecond {
		if kube.Sleep(ctx, pause) != nil {
			return false
		}
	}
	return len(resources) > 0
}

// awaitEarlierHook waits for a Job or a Pod that an earlier run has left running. How that ends does not matter.
func (r *Run) awaitEarlierHook(ctx context.Context, hook *kube.Object) error {
	ref := kube.RefOf(hook)
	tell(r, r.opts.OnNotice, fmt.Sprintf("%s, a hook of an earlier deploy, is still running. It may be a migration, so this deploy waits for it.", ref))
	err := rollout.AwaitCompletion(ctx, r.reader.client, hook, r.opts.Rollout.Timeout, nil)
	failure, ended := errors.AsType[*rollout.Failure](err)
	switch {
	case !ended:
		return err
	case failure.Reason == rollout.TimedOut:
		const text = "%s of an earlier deploy is still running after %s\nTry again later, or stop it: kubectl delete %s %s -n %s"
		return fmt.Errorf(text, ref, r.timeout(), strings.ToLower(ref.Kind), ref.Name, ref.Namespace)
	}
	return nil
}

// awaitHook waits for a hook's Job or Pod. If a workload fails meanwhile, the entry is that of the rollout, and the
// hook is left running.
func (r *Run) awaitHook(ctx context.Context, e plan.Entry) plan.Entry {
	stored, _ := r.Journal().Applied(e.Step.Change)
	e.After = stored
	if stored == nil || !e.Step.Ref.RunsOnce() {
		return e
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var watching sync.WaitGroup
	var broken error
	stages := r.plan.Remaining(r.Journal())
	next := slices.IndexFunc(stages, func(s plan.Stage) bool { return s.Phase == plan.PhaseRollout })
	if next >= 0 && e.Step.Phase == plan.PhasePostHooks {
		watching.Go(func() {
			if broken = r.watchBesideHook(ctx, e.Step.Ref, stages[next].Steps[0]); broken != nil {
				stop()
			}
		})
	}
	err := rollout.AwaitCompletion(ctx, r.reader.client, stored, r.opts.Rollout.Timeout, r.emitRollout)
	stop()
	watching.Wait()
	if _, isVerdict := errors.AsType[*rollout.Failure](err); isVerdict || err == nil {
		e.Err = err
	} else if broken != nil {
		return plan.Entry{Step: stages[next].Steps[0], Err: broken}
	} else {
		e.Err = fmt.Errorf("%s: %w", e.Step.Ref, err)
	}
	return e
}

// watchBesideHook returns the failure of a workload that no hook can repair. Any other is named at once, and
// judged after the hooks: an app may crash until a post- hook has migrated its database.
func (r *Run) watchBesideHook(ctx context.Context, hook kube.Ref, rolloutStep plan.Step) error {
	opts := r.opts.Rollout
	opts.Timeout = 0
	targets := slices.DeleteFunc(r.plan.Targets(rolloutStep, r.Journal()), func(t rollout.Target) bool {
		return !t.Blocking || !rollout.IsWorkload(kube.RefOf(t.Object))
	})
	// The hook may fail before a verdict is due, and for this very problem.
	named := map[kube.Ref]bool{}
	nameProblem := func(e rollout.Event) {
		if e.Problem != "" && !named[e.Ref] {
			named[e.Ref] = true
			tell(r, r.opts.OnNotice, fmt.Sprintf("%s: %s", e.Ref, e.Problem))
		}
	}
	for len(targets) > 0 {
		_, err := rollout.Watch(ctx, r.reader.client, targets, opts, nameProblem)
		failure, isVerdict := errors.AsType[*rollout.Failure](err)
		switch {
		case !isVerdict || ctx.Err() != nil:
			return nil
		case failure.Reason == rollout.ImagePull, failure.Reason == rollout.Rejected:
			return err
		}
		tell(r, r.opts.OnNotice, fmt.Sprintf("%v. The hook %s is still running, and may fix that.", failure, hook))
		targets = slices.DeleteFunc(targets, func(t rollout.Target) bool { return kube.RefOf(t.Object) == failure.Ref })
	}
	return nil
}

func (r *Run) awaitRollout(ctx context.Context, step plan.Step) error {
	opts := r.opts.Rollout
	opts.WaitForJobs = r.plan.WaitsForJobs(step)
	opts.OnShortage = func(shortage rollout.Shortage) { r.makeRoom(ctx, shortage) }
	if r.plan.DeletesStuckPods() {
		opts.DeleteStuckPod = func(pod *kube.Object) error {
			e := r.write(ctx, plan.DeleteStuckPod(pod))
			r.record(e)
			if e.Outcome == plan.Failed {
				return e.Err
			}
			return nil
		}
	}
	_, err := rollout.Watch(ctx, r.reader.client, r.plan.Targets(step, r.Journal()), opts, r.emitRollout)
	return err
}

func (r *Run) emitRollout(event rollout.Event) { tell(r, r.opts.OnRollout, event) }

// makeRoom runs some of the plan's deletions early. One that fails is tried again with the other deletions.
func (r *Run) makeRoom(ctx context.Context, shortage rollout.Shortage) {
	room, err := r.reader.Fresh().Plan(ctx, r.plan.MakeRoom(shortage, r.Journal()))
	if err != nil {
		return
	}
	for _, notice := range room.Notices {
		tell(r, r.opts.OnNotice, notice)
	}
	whole := r.plan
	r.plan = room
	_ = r.Finish(ctx)
	r.plan = whole
}
