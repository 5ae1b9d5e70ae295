package release

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"example.com/kubectl-release/pkg/history"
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
func (j *job) fail(ctx context.Context, cause error) *FailedError {
	if ctx.Err() != nil {
		cause = &redactedError{text: "interrupted", cause: context.Cause(ctx)}
	} else if lost := j.lock.Check(); errors.Is(lost, history.ErrLockLost) {
		cause = lost
	}
	failed := &FailedError{Operation: j.plan.Operation, Cause: j.report(cause)}
	if errors.Is(cause, history.ErrLockLost) {
		failed.say("Nothing more was written. See '%s'.", j.command("history"))
		return failed
	}
	j.markFailed(failed.Cause)
	deploys := j.plan.Operation == Install || j.plan.Operation == Upgrade
	switch {
	case ctx.Err() == nil && deploys && j.tryUndo(ctx, failed):
		return failed
	case ctx.Err() == nil && j.opts.CleanupOnFail:
		j.cleanUp(j.lock.Context(), failed)
	}
	if deploys && j.touched {
		j.suggestWayBack(failed)
	}
	if j.plan.Operation == Uninstall && j.hookFailed && ctx.Err() == nil {
		failed.say("To uninstall it without its hooks:\n  %s", j.command("uninstall", "--no-hooks"))
	}
	j.recordFailure(ctx, failed)
	return failed
}

// markFailed words the failure as Helm does, since that is how a failed revision is known once it is superseded.
func (j *job) markFailed(cause error) {
	const longest = 300
	work := map[Operation]string{Install: "Release", Upgrade: "Upgrade", Rollback: "Rollback", Uninstall: "Uninstall"}[j.plan.Operation]
	text := []rune(strings.Join(strings.Fields(cause.Error()), " "))
	if len(text) > longest {
		text = append(text[:longest], '…')
	}
	j.record.Info.Status, j.record.Info.Description = history.Failed, fmt.Sprintf("%s %q failed: %s", work, j.name, string(text))
}

func (j *job) recordFailure(ctx context.Context, failed *FailedError) {
	var err error
	if j.plan.Operation == Repair || j.plan.Operation == Uninstall && !j.touched {
		err = j.lock.Release(ctx)
	} else {
		err = j.finish(ctx)
	}
	if err != nil {
		failed.say("The failure could not be recorded, so the next deploy will take the lock over: %v", err)
	}
}

func (j *job) suggestWayBack(failed *FailedError) {
	switch {
	case j.past.Good != nil:
		failed.say("Revision %d stays as it failed. To go back to revision %d:\n  %s", j.plan.Revision, j.past.Good.Version, j.command("rollback", strconv.Itoa(j.past.Good.Version)))
	case j.plan.Operation == Install:
		failed.say("What the install made stays, for you to look at. Run it again when the cause is fixed, or remove it:\n  %s", j.command("uninstall"))
	}
}

// tryUndo reports whether it has ended the lock, by an undo that did or did not succeed.
func (j *job) tryUndo(ctx context.Context, failed *FailedError) bool {
	removes := j.plan.Operation == Install && j.opts.Undo == UndoAlways
	if !j.touched && !removes {
		failed.say("None of the release's objects was changed.")
		return false
	}
	if j.opts.Undo == UndoNever {
		return false
	}
	if reason := j.whyNotUndo(j.lock.Context(), failed.Cause); reason != "" {
		failed.say("It was not undone, because %s.", reason)
		return false
	}
	switch {
	case j.past.Good != nil:
		j.undo(ctx, failed)
	case removes:
		j.remove(ctx, failed)
	default:
		j.giveBack(j.lock.Context(), failed)
		return false
	}
	return true
}
