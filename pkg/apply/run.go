package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

const (
	concurrency = 64
	// defaultTimeout limits each wait for a hook, a webhook, a CRD or a finalizer.
	defaultTimeout = 5 * time.Minute
	// settleTime is how long the server's caches get to show what an earlier step has written.
	settleTime = 10 * time.Second
	// maxConflicts bounds the tries on an object that a controller keeps changing.
	maxConflicts = 12
)

// RunOptions connect a Run to its caller. Each function may be nil, and is called by one goroutine at a time.
type RunOptions struct {
	// Rollout tunes the wait for the rollout. Its Timeout limits every other wait too.
	Rollout rollout.Options
	// Guard is asked before each write, also concurrently. An error stops the run.
	Guard func() error
	// OnReplan sees the changes in which a new plan differs from the last. An error stops the run.
	OnReplan func(differences *plan.Plan) error

	OnStart    func(plan.Step)
	OnEntry    func(plan.Entry)
	OnProgress func(Progress)
	OnRollout  func(rollout.Event)
	// OnWait is told when the work has to wait, and for what. OnNotice is told what else the user should know.
	OnWait, OnNotice func(text string)
}

// Run carries out a plan, a stage at a time. When the cluster has changed, it plans the rest again.
type Run struct {
	opts   RunOptions
	reader *Reader
	plan   *plan.Plan

	mu      sync.Mutex // held while the fields below change, and during each call to the caller
	journal plan.Journal
	counts  map[plan.Phase]*Progress
}

// Start returns a Run of p that has done nothing yet.
func (r *Reader) Start(p *plan.Plan, opts RunOptions) *Run {
	return &Run{opts: opts, reader: r.Fresh(), plan: p, counts: map[plan.Phase]*Progress{}}
}

// Plan returns the latest plan.
func (r *Run) Plan() *plan.Plan { return r.plan }

// Journal returns what has been tried so far.
func (r *Run) Journal() plan.Journal {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.journal)
}

// Finish runs all the stages that are left.
func (r *Run) Finish(ctx context.Context) error {
	return r.runWhile(ctx, func(plan.Stage) bool { return true })
}

// Through runs stages until none of the phase is left.
func (r *Run) Through(ctx context.Context, phase plan.Phase) error {
	return r.runWhile(ctx, func(stage plan.Stage) bool { return stage.Phase == phase })
}

func (r *Run) runWhile(ctx context.Context, wanted func(plan.Stage) bool) error {
	for {
		stages := r.plan.Remaining(r.Journal())
		if !slices.ContainsFunc(stages, wanted) {
			return nil
		}
		r.count(stages)
		entries, err := r.runStage(ctx, stages[0])
		if err == nil && len(r.failures(entries)) == 0 && slices.ContainsFunc(entries, needsReplan) {
			entries, err = r.replan(ctx, entries)
		}
		if err != nil {
			return err
		}
		if failed := r.failures(entries); len(failed) > 0 {
			return r.fail(ctx, failed)
		}
	}
}

func needsReplan(e plan.Entry) bool {
	return e.Outcome == plan.Stale || e.Outcome == plan.Postponed || e.Step.Verb == plan.VerbObserve
}

func (r *Run) failures(entries []plan.Entry) []plan.Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e plan.Entry) bool { return e.Outcome != plan.Failed || r.plan.Tolerates(e.Step) })
}

// runStage never cancels a write because another has failed, so that the result of each write is known.
func (r *Run) runStage(ctx context.Context, stage plan.Stage) ([]plan.Entry, error) {
	entries := make([]plan.Entry, len(stage.Steps))
	terminating := r.Journal().Terminating()
	var group errgroup.Group
	group.SetLimit(concurrency)
	for i, step := range stage.Steps {
		group.Go(func() error {
			tell(r, r.opts.OnStart, step)
			switch lingers, deleted := terminating[step.Ref]; {
			case step.Verb == plan.VerbObserve, step.Until == plan.UntilGone && deleted && !lingers:
				entries[i] = plan.Entry{Step: step, Outcome: plan.Done}
			case step.Verb == plan.VerbWait:
				entries[i] = r.wait(ctx, step)
			default:
				entries[i] = r.write(ctx, step)
			}
			r.record(entries[i])
			return nil
		})
	}
	_ = group.Wait() // each error is in its entry
	if slices.ContainsFunc(entries, func(e plan.Entry) bool { return e.Outcome == plan.Failed }) {
		return entries, cmp.Or(context.Cause(ctx), r.guard())
	}
	return entries, nil
}

// write sends a step. It tries again while an earlier step may still make the server accept it.
func (r *Run) write(ctx context.Context, step plan.Step) plan.Entry {
	began := time.Now()
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		if err := r.guard(); err != nil {
			return plan.Entry{Step: step, Before: step.Before, Outcome: plan.Failed, Err: err}
		}
		e := send(ctx, r.reader.client, step)
		if step.DryRun {
			e.Err = step.Refusal(e.Err)
		}
		var patience time.Duration
		e.Outcome, patience = r.judge(e)
		if time.Since(began) >= patience || kube.Sleep(ctx, pause) != nil {
			return e
		}
	}
}

// judge returns the outcome of a write, and for how long it is worth sending again.
func (r *Run) judge(e plan.Entry) (plan.Outcome, time.Duration) {
	step := e.Step
	switch {
	case e.Err == nil:
		return plan.Done, 0
	case plan.IsStale(step, e.Err), errors.Is(e.Err, errNotCreated):
		if r.Journal().Tries(step, plan.Stale) < maxConflicts {
			return plan.Stale, 0
		}
	case step.Change == nil:
	case r.plan.WaitsForOwnWebhook(e.Err):
		if step.Phase == plan.PhaseApply && r.Journal().Tries(step, plan.Postponed) == 0 {
			return plan.Postponed, 0
		}
		if step.Phase == plan.PhaseApply || step.Phase == plan.PhasePostHooks { // its pods are starting
			tell(r, r.opts.OnWait, fmt.Sprintf("waiting for the release's own webhook to admit %s", step.Ref))
			return plan.Failed, r.timeout()
		}
	case r.plan.Deferral(step, e.Err) != "":
		return plan.Failed, settleTime
	}
	return plan.Failed, 0
}

// replan plans the rest again after a stage, and returns the entries of the steps that the new plan refuses.
func (r *Run) replan(ctx context.Context, entries []plan.Entry) ([]plan.Entry, error) {
	journal := r.Journal()
	if err := kube.Sleep(ctx, time.Duration(max(journal.Tries(entries[0].Step, plan.Stale)-1, 0))*20*time.Millisecond); err != nil {
		return nil, err
	}
	reader, seen := r.reader.Fresh(), r.plan.StillKnown(journal)
	if seen.Kinds == nil {
		if _, err := reader.client.Rediscover(ctx); err != nil {
			return nil, err
		}
	}
	next, err := resolve(ctx, reader, seen, r.plan.Again(journal))
	everything := entries[0].Step.Change == nil
	if err == nil && everything {
		next, err = reader.check(ctx, next, CheckOptions{})
	}
	if err != nil {
		return nil, err
	}
	last := r.plan
	r.plan = next
	if everything && next.Err() != nil {
		return nil, next.Err()
	}
	if refused := r.settle(entries); len(refused) > 0 {
		return refused, nil
	}
	if differences := next.Differences(last); differences != nil && r.opts.OnReplan != nil {
		return nil, r.opts.OnReplan(differences)
	}
	return nil, nil
}

// settle ends the steps that the new plan no longer has, and returns those that it refuses.
func (r *Run) settle(entries []plan.Entry) (refused []plan.Entry) {
	for _, e := range entries {
		if !needsReplan(e) || e.Step.Change == nil {
			continue
		}
		switch now := r.plan.Replanned(e.Step); {
		case now != nil && now.Problem != "":
			e.Outcome, e.Err = plan.Failed, errors.New(now.Problem)
			r.record(e)
			refused = append(refused, e)
		case now != nil && now.Writes():
		case now != nil && now.Action == plan.Unchanged && e.Step.Completes():
			// It is as wanted, which usually means that our write succeeded and its reply was lost.
			r.record(plan.Entry{Step: e.Step, Outcome: plan.Done, Before: e.Before, After: now.Live})
		case e.Step.Change.Writes():
			r.skip(e.Step, now)
		}
	}
	return refused
}

// fail cleans up after a failed hook, as its policy asks, and returns the error for the entries.
func (r *Run) fail(ctx context.Context, failed []plan.Entry) error {
	err := r.plan.Failure(failed)
	if failed[0].Step.Hook() != nil {
		_, cleanUpErr := r.replan(ctx, failed)
		if cleanUpErr == nil {
			cleanUpErr = r.Finish(ctx)
		}
		if cleanUpErr != nil {
			tell(r, r.opts.OnNotice, "cannot clean up after the failed hook: "+cleanUpErr.Error())
		}
	}
	return err
}

func (r *Run) record(e plan.Entry) {
	r.mu.Lock()
	r.journal = append(r.journal, e)
	r.mu.Unlock()
	tell(r, r.opts.OnEntry, e)
	if e.Outcome == plan.Done && e.Step.Completes() {
		r.progress(e.Step, e.Step.Change.Action, "")
	}
}

// tell calls one of the caller's functions.
func tell[T any](r *Run, listener func(T), value T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if listener != nil {
		listener(value)
	}
}

func (r *Run) guard() error {
	if r.opts.Guard == nil {
		return nil
	}
	return r.opts.Guard()
}

func (r *Run) timeout() time.Duration { return cmp.Or(r.opts.Rollout.Timeout, defaultTimeout) }

// HookEdits reads the release's objects again, and returns the fields that have changed since the run wrote them.
func (r *Run) HookEdits(ctx context.Context) (map[kube.Ref][]string, error) {
	return resolve(ctx, r.reader.Fresh(), plan.NewObservation(), r.plan.HookEdits(r.Journal()))
}
