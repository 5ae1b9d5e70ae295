package rollout

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// verdict returns the failure that ends the wait at this moment, or nil. othersMoved is when any other target
// last made progress.
func (t *tracker) verdict(opts Options, now, othersMoved time.Time) *Failure {
	state := t.progress.State
	switch {
	case !t.fatal:
		return nil
	case state == Failed:
		return t.fail(Unsuccessful, lowerFirst(clause(t.progress.Message)))
	case state != Waiting || !t.Blocking:
		return nil
	case !t.symptom.due.IsZero() && !now.Before(t.symptom.due):
		return t.fail(t.symptom.reason, t.symptom.cause)
	case t.overdue(now):
		return t.giveUp(NoProgress, t.deadlineCause())
	case opts.Timeout > 0 && now.Sub(t.began) >= opts.Timeout:
		return t.giveUp(TimedOut, fmt.Sprint("timed out after ", opts.Timeout))
	case opts.Timeout > 0:
		return nil
	}
	moved, limit := t.movedAt, defaultLimit+time.Duration(t.progress.Budget.MinReadySeconds)*time.Second
	if t.symptom.stuck {
		moved = latest(moved, othersMoved)
	}
	var cause string
	if t.workload != nil && t.workload.spec.ProgressDeadlineSeconds > 0 {
		// The controller has the first word, but keeps no deadline for a mere scale-up.
		limit, cause = time.Duration(t.workload.spec.ProgressDeadlineSeconds)*time.Second+crashGrace, t.deadlineCause()
	}
	if now.Sub(moved) >= limit {
		return t.giveUp(NoProgress, cmp.Or(cause, fmt.Sprint("no progress for ", limit)))
	}
	return nil
}

// overdue reports whether a Deployment's controller has given up on this rollout. A deadline that had passed
// before the deploy says nothing about it, and neither does one whose pods have all arrived since.
func (t *tracker) overdue(now time.Time) bool {
	if t.workload == nil || !t.workload.observed() || t.progress.Message == unconfirmed || t.workload.missedDeadline() == (condition{}) ||
		(t.Desired != nil || t.Before != nil) && t.workload.missedDeadline() == parseWorkload(t.Object).missedDeadline() {
		t.overdueAt = time.Time{}
		return false
	}
	t.overdueAt = cmp.Or(t.overdueAt, now)
	return now.Sub(t.overdueAt) >= briefGrace
}

func (t *tracker) deadlineCause() string {
	return fmt.Sprintf("no progress within its progress deadline of %ds", t.workload.spec.ProgressDeadlineSeconds)
}

// supersededOrGone returns the failure of a target that someone else has deleted or changed, or nil.
func (t *tracker) supersededOrGone() *Failure {
	switch {
	case !t.Blocking || t.progress.State != Waiting:
	case t.gone && t.hook && t.vanished:
		return t.fail(Unsuccessful, "it was removed before its result could be read")
	case t.gone && t.hook:
		return t.fail(Unsuccessful, "it was deleted before it finished")
	case t.gone:
		return t.fail(Overtaken, "superseded: someone else has deleted it")
	case t.workload != nil:
		if cause := overtaken(t.Target, t.current); cause != "" {
			return t.fail(Overtaken, cause)
		}
	}
	return nil
}

// giveUp adds the best explanation at hand to a limit that has passed.
func (t *tracker) giveUp(reason Reason, limit string) *Failure {
	return t.fail(reason, clause(limit, cmp.Or(t.symptom.cause, t.unreadyCause(), lowerFirst(t.progress.Message))))
}

func (t *tracker) unreadyCause() string {
	if p := firstPod(t.counts.fresh, func(p *pod) bool { return !p.ready && p.phase == "Running" }); p != nil && t.workload != nil {
		return "pod " + p.name + " is running but not ready"
	}
	return ""
}

func (t *tracker) fail(reason Reason, cause string) *Failure {
	return &Failure{Ref: t.ref, Reason: reason, Cause: cause}
}

// lowerFirst makes one of our sentences a part of another.
func lowerFirst(text string) string {
	if strings.HasPrefix(text, "Ready ") || strings.HasPrefix(text, "Available ") { // the names of conditions
		return text
	}
	return strings.ToLower(text[:1]) + text[1:]
}
