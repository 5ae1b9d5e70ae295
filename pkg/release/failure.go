package release

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

// FailedError is an operation that failed after it had begun to write. Its text holds no Secret's values.
type FailedError struct {
	Operation Operation
	Cause     error
	// Undone is true if the release is back at its last good revision, or a failed first install is gone.
	Undone bool
	// Aftermath says, a sentence at a time, what was done about the failure and what is left to do.
	Aftermath []string
}

func (e *FailedError) Error() string {
	separator := " "
	if strings.HasPrefix(e.Cause.Error(), " ") {
		separator = "\n" // a list of objects
	}
	return strings.Join(append([]string{string(e.Operation) + " failed:" + separator + e.Cause.Error()}, e.Aftermath...), "\n")
}

func (e *FailedError) Unwrap() error { return e.Cause }

func (e *FailedError) say(format string, args ...any) {
	e.Aftermath = append(e.Aftermath, fmt.Sprintf(format, args...))
}

// fail records a failure, undoes it if that is wanted and safe, and ends the lock.
func (op *operation) fail(ctx context.Context, cause error) *FailedError {
	failed := op.failure(ctx, cause)
	if errors.Is(failed.Cause, history.ErrLockLost) {
		return failed
	}
	// Whoever has interrupted the run, or has not approved it, wants no more writes.
	_, declined := errors.AsType[notApproved](cause)
	unknown := errors.Is(failed.Cause, kube.ErrUnknownOutcome)
	if unknown {
		failed.say("Nothing was undone, since the rollout may have succeeded. See '%s'.", op.command("status"))
	}
	if ctx.Err() == nil && !declined && !unknown && op.undo(ctx, failed) {
		return failed
	}
	if op.request.Goal == plan.ToDeploy && op.touched() {
		op.suggestRollback(failed)
	}
	if op.plan.Operation == Uninstall && op.run.Journal().FailedHook() != nil && ctx.Err() == nil {
		failed.say("To uninstall it without its hooks:\n  %s", op.command("uninstall", "--no-hooks"))
	}
	op.recordFailure(ctx, failed)
	return failed
}

// interrupted describes the end of a context in words that a user understands.
type interrupted struct{ cause error }

func (e interrupted) Error() string { return "interrupted" }
func (e interrupted) Unwrap() error { return e.cause }

// failure reports why a run has ended, and marks the record as failed.
func (op *operation) failure(ctx context.Context, cause error) *FailedError {
	if ctx.Err() != nil {
		cause = interrupted{context.Cause(ctx)}
	} else if outage := kube.LastingOutage(ctx); outage != nil {
		cause = outage
	} else if lost := op.lock.Check(); errors.Is(lost, history.ErrLockLost) {
		cause = lost
	}
	failed := &FailedError{Operation: op.plan.Operation, Cause: op.report(ctx, cause)}
	if errors.Is(cause, history.ErrLockLost) {
		failed.say("Nothing more was written. See '%s'.", op.command("history"))
	}
	op.markFailed(failed.Cause)
	return failed
}

// report sends a failure out as an event, and returns it in a form that is safe to publish.
func (op *operation) report(ctx context.Context, err error) error {
	event := Event{Type: EventFailure, Message: err.Error()}
	if event.Failure, _ = errors.AsType[*rollout.Failure](err); event.Failure != nil {
		op.noteSecretsOf(ctx, event.Failure.Ref)
	}
	op.emit(event)
	return op.plan.redactError(err)
}

func (op *operation) touched() bool { return op.run.Plan().Touched(op.run.Journal()) }

func (op *operation) recordFailure(ctx context.Context, failed *FailedError) {
	var err error
	if op.hold == history.ForRepair || op.hold == history.ForUninstall && !op.touched() {
		err = op.lock.Release(ctx)
	} else {
		err = op.finish(ctx)
	}
	if kube.IsOutage(err) { // its text would only repeat the cause
		failed.say("The failure could not be recorded, so the next deploy will take over the lock.")
	} else if err != nil {
		failed.say("The failure could not be recorded, so the next deploy will take over the lock: %v", err)
	}
}

func (op *operation) suggestRollback(failed *FailedError) {
	switch {
	case op.past.Good != nil:
		const text = "What revision %d changed is still in the cluster. To go back to revision %d:\n  %s"
		failed.say(text, op.plan.Revision, op.past.Good.Version, op.command("rollback", strconv.Itoa(op.past.Good.Version)))
	case op.plan.Operation == Install:
		failed.say("The objects of the failed install are kept for you to inspect. Fix the cause and install again, or remove the release:\n  %s", op.command("uninstall"))
	}
}
