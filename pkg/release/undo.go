package release

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"example.com/kubectl-release/pkg/apply"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/history"
)

// undo reverts as much of a failed run as the options ask for and is safe. It reports whether it has ended the lock.
func (op *operation) undo(ctx context.Context, failed *FailedError) bool {
	// Whatever else happens, this restores what --recreate has deleted.
	least := plan.Undo{Failed: op.run.Plan(), Journal: op.run.Journal(), DeleteCreated: op.opts.CleanupOnFail, RunID: rand.Text()}
	whole := least
	whole.RestoreAdopted, whole.Force = true, op.opts.Undo == UndoAlways
	removes := op.plan.Operation == Install && whole.Force

	var ended bool
	var err error
	switch {
	case op.request.Goal != plan.ToDeploy:
		err = errNoUndo
	case !op.touched() && !removes:
		failed.say("None of the release's objects was changed.")
	case op.opts.Undo == UndoNever:
		err = errNoUndo
	case op.past.Good != nil:
		ended, err = op.rollBack(ctx, whole, failed)
	case removes:
		ended, err = op.remove(ctx, whole, failed)
	default:
		_, err = op.undoWithoutRevision(whole, failed)
	}
	if stop, stopped := errors.AsType[*plan.Stop](err); stopped {
		failed.say("It was not undone, because %s.", stop.Reason)
	} else if err != nil && !errors.Is(err, errNoUndo) {
		failed.say("The undo could not be planned: %v", op.plan.redactError(err))
	}
	if err != nil {
		if _, err := op.undoWithoutRevision(least, failed); err != nil {
			failed.say("The clean-up could not be planned: %v", op.plan.redactError(err))
		}
	}
	return ended
}

var errNoUndo = errors.New("no undo is wanted")

// planUndo returns the operation that reverts the failed operation. Each of its waits gets the full timeout again.
func (op *operation) planUndo(undo plan.Undo, kind Operation, record *history.Record) (*operation, error) {
	ctx := op.lock.Context()
	if _, err := op.client.Rediscover(ctx); err != nil {
		return nil, err
	}
	next := &operation{Release: op.Release, past: op.past, record: record, lock: op.lock, plan: op.emptyPlan(kind, op.record)}
	next.opts = Options{NoHooks: op.opts.NoHooks, Timeout: op.opts.Timeout, Settle: op.opts.Settle, MaxHistory: op.opts.MaxHistory}
	var err error
	if undo.Hooks, err = next.chooseHooks(); err != nil {
		return nil, err
	}
	if next.plan.Plan, err = op.past.reader.Fresh().CheckedPlan(ctx, undo.Plan, apply.CheckOptions{}); err != nil {
		return nil, err
	}
	next.request = next.plan.Request()
	return next, nil
}

// rollBack returns to the last good revision, as a new one. The error says why that was not begun.
func (op *operation) rollBack(ctx context.Context, undo plan.Undo, failed *FailedError) (ended bool, err error) {
	good := op.past.Good
	undo.RollBack = true
	next, err := op.planUndo(undo, Rollback, restored(good, op.record))
	if err != nil {
		return false, err
	}
	op.emit(Event{Type: EventUndo, Message: fmt.Sprintf("going back to revision %d", good.Version)})
	next.plan.Revision, next.record.Extra.UndoOf = op.plan.Revision+1, op.plan.Revision
	next.markPending()
	if next.lock, err = op.lock.Next(ctx, op.record, next.record); err != nil {
		failed.say("The undo could not be recorded: %v", err)
		op.suggestRollback(failed)
		return true, nil
	}
	op.undoRuns = append(op.undoRuns, next.start(next.lock.Context()))
	if err := next.execute(next.lock.Context()); err != nil {
		op.undoFailed(ctx, next, err, failed)
		return true, nil
	}
	if err := next.succeed(ctx); err != nil {
		failed.say("The objects of revision %d were restored, but that could not be recorded: %v", good.Version, err)
		return true, nil
	}
	failed.Undone = true
	failed.say("The release was rolled back to revision %d, as revision %d.", good.Version, next.record.Version)
	next.listNotRestored(failed)
	for _, hook := range undo.Journal.Programs(plan.PhasePreHooks, plan.PhasePostHooks) {
		failed.say("The %s hook %s had run. What it did, such as a migration, was not reversed.", hook.Hook().Event, hook.Ref)
	}
	return true, nil
}

func (op *operation) undoFailed(ctx context.Context, undo *operation, cause error, failed *FailedError) {
	second := undo.failure(ctx, cause)
	if stop, stopped := errors.AsType[*plan.Stop](cause); stopped {
		failed.say("The undo was stopped, because %s.", stop.Reason)
		op.suggestRollback(failed)
	} else {
		failed.say("The undo failed too: %v", second.Cause)
	}
	if !errors.Is(second.Cause, history.ErrLockLost) {
		undo.recordFailure(ctx, second)
	}
	failed.Aftermath = append(failed.Aftermath, second.Aftermath...)
	failed.say("See '%s'.", op.command("status"))
}

// undoWithoutRevision runs an undo that adds no revision, and reports whether it has done all that it was asked for.
// The error says why it was not begun.
func (op *operation) undoWithoutRevision(undo plan.Undo, failed *FailedError) (complete bool, err error) {
	record := *op.record
	record.Hooks = nil
	if undo.DeleteCreated && undo.Force && len(op.past.Records) == 0 {
		record.Hooks = slices.Clone(op.record.Hooks) // it is an uninstall
	} else if !undo.IsNeeded() {
		return true, nil
	}
	next, err := op.planUndo(undo, Uninstall, &record)
	if err != nil {
		return false, err
	}
	if next.plan.Count(plan.Delete) > 0 {
		op.emit(Event{Type: EventUndo, Message: "deleting what the failed deploy created"})
		next.emit(Event{Type: EventPlan, Plan: next.plan})
	} else if !next.plan.Empty() {
		op.emit(Event{Type: EventUndo, Message: "restoring what the failed deploy adopted or deleted"})
	}
	op.undoRuns = append(op.undoRuns, next.start(op.lock.Context()))
	if err := next.run.Finish(op.lock.Context()); err != nil {
		failed.say("The clean-up failed: %v", next.plan.redactError(err))
		return false, nil
	}
	if next.plan.Count(plan.Delete) > 0 {
		failed.say("What it created was deleted.")
	}
	return next.listNotRestored(failed), nil
}

// listNotRestored names what an undo has left as the failed revision made it, and reports whether nothing blocked it.
func (op *operation) listNotRestored(failed *FailedError) bool {
	sentences, complete := op.run.Plan().NotRestored(op.run.Journal())
	for _, sentence := range sentences {
		failed.say("%s", op.plan.Redact(sentence))
	}
	return complete
}

// remove uninstalls a failed first install. Its record is deleted too, unless that is needed to find what is left.
func (op *operation) remove(ctx context.Context, undo plan.Undo, failed *FailedError) (ended bool, err error) {
	undo.DeleteCreated = true
	if failed.Undone, err = op.undoWithoutRevision(undo, failed); err != nil {
		return false, err
	}
	if !failed.Undone || len(op.past.Records) > 0 {
		op.recordFailure(ctx, failed)
	} else if err := op.lock.Release(ctx); err != nil {
		failed.say("Its record could not be deleted: %v", err)
	} else {
		failed.say("The release was uninstalled.")
	}
	return true, nil
}
