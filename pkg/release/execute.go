package release

import (
	"context"
	"fmt"
	"slices"

	"example.com/kubectl-release/pkg/apply"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

// start returns a new run of the operation's plan, which reports through events.
func (op *operation) start(ctx context.Context) *apply.Run {
	hooks := &hookReporter{op: op, ctx: ctx}
	op.run = op.past.reader.Start(op.plan.Plan, apply.RunOptions{
		Rollout:  rollout.Options{Timeout: op.opts.Timeout, Settle: op.opts.Settle},
		Guard:    op.guard,
		OnReplan: op.replanned,
		OnStart:  hooks.started,
		OnEntry: func(e plan.Entry) {
			op.logs.see(e) // first, so that a hook's log comes before its end
			hooks.ended(e)
		},
		OnProgress: func(progress apply.Progress) { op.emit(Event{Type: EventStep, Step: &progress}) },
		OnRollout: func(event rollout.Event) {
			if event.Problem != "" {
				op.noteSecretsOf(ctx, event.Ref)
			}
			op.emit(Event{Type: EventRollout, Rollout: &event})
		},
		OnWait:   func(reason string) { op.emit(Event{Type: EventWaiting, Message: reason}) },
		OnNotice: op.notice,
	})
	return op.run
}

// waitOutOutages returns a context in which the operation waits for an API server that is temporarily unreachable.
func (op *operation) waitOutOutages(ctx context.Context) context.Context {
	return kube.WaitOutOutages(ctx, op.opts.Timeout, op.notice)
}

// execute does everything between taking the lock and recording the outcome.
func (op *operation) execute(ctx context.Context) error {
	op.emit(Event{Type: EventPlan, Plan: op.plan})
	defer op.noteJournal()
	op.logs = op.followLogs(ctx)
	defer op.logs.finish()
	if op.hold == "" {
		if err := op.run.Through(ctx, plan.PhasePostHooks); err != nil {
			return err
		}
		if err := op.noteHookEdits(ctx); err != nil {
			return err
		}
	}
	return op.run.Finish(ctx)
}

// guard is asked before each write. Tests and restarts take no lock.
func (op *operation) guard() error {
	if op.lock == nil {
		return nil
	}
	return op.lock.Check()
}

// notApproved is the error of a Confirm that has refused a changed plan.
type notApproved struct{ error }

func (e notApproved) Unwrap() error { return e.error }

// replanned shows how the plan has changed during the run. If the first plan needed approval, further writes need it
// again.
func (op *operation) replanned(differences *plan.Plan) error {
	noteLiveSecrets(op.Secrets, differences)
	changed := op.emptyPlan(op.plan.Operation, op.record)
	changed.Plan, changed.Revision, changed.Replanned = differences, op.plan.Revision, true
	changed.Causes = op.plan.Causes
	writes := slices.ContainsFunc(differences.Changes, (*plan.Change).Writes)
	if op.approved != nil && writes {
		op.emit(Event{Type: EventReplan, Plan: changed})
		return notApproved{fmt.Errorf("the plan changed while it was running: %w", ErrNotAsApproved)}
	}
	if op.opts.Confirm != nil && writes {
		if err := op.opts.Confirm(changed); err != nil {
			return notApproved{fmt.Errorf("the plan changed while it was running: %w", err)}
		}
	}
	op.emit(Event{Type: EventReplan, Plan: changed})
	return nil
}
