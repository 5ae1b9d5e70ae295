package rollout

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// others is what a verdict needs to know about the other targets, which this one's pods may be waiting for.
type others struct {
	movedAt   time.Time // when any last made progress
	allowedAt time.Time // when a pod of any was last pulling an image or within its allowance
	resumedAt time.Time // when the last outage ended
}

// verdict returns the failure that ends the wait at this moment, or nil.
func (t *tracker) verdict(timeout time.Duration, now time.Time, o others) *Failure {
	state := t.progress.State
	switch {
	case !t.fatal:
		return nil
	case state == Failed:
		return t.fail(Unsuccessful, lowerFirst(clause(t.progress.Message)))
	case state != Waiting || !t.Blocking || t.progress.Settling:
		return nil
	case t.symptom.isDue(now):
		return t.fail(t.symptom.reason, t.symptom.cause+t.symptom.count)
	case t.overdue(now, o):
		return t.giveUp(NoProgress, t.deadlineCause())
	case timeout > 0 && now.Sub(t.began) >= timeout:
		return t.giveUp(TimedOut, fmt.Sprint("timed out after ", timeout))
	case timeout > 0:
		return nil
	}
	limit := defaultLimit + time.Duration(t.progress.Budget.MinReadySeconds)*time.Second
	var cause string
	if t.workload != nil && t.workload.spec.ProgressDeadlineSeconds > 0 {
		// The controller's own verdict comes first, but the controller has no deadline for a scale-up alone.
		limit, cause = t.progressDeadline()+crashGrace, t.deadlineCause()
	}
	if now.Sub(latest(t.movedAt, t.allowedAt, t.afterOthers(o.movedAt))) >= limit {
		return t.giveUp(NoProgress, cmp.Or(cause, fmt.Sprint("no progress for ", limit)))
	}
	return nil
}

// afterOthers returns when the target could first be ready, if it has been waiting for other targets that were still
// starting at the given time. It is zero for a target that shows no sign of that.
func (t *tracker) afterOthers(othersAt time.Time) time.Time {
	if !othersAt.After(t.began.Add(briefGrace)) {
		return time.Time{}
	}
	waits, recovery := t.symptom.stuck || isCustom(t.ref), time.Duration(0)
	for _, p := range t.counts.fresh {
		if !p.ready && p.started() > 0 {
			waits, recovery = true, max(recovery, p.timeToRecover())
		}
	}
	if !waits {
		return time.Time{}
	}
	return othersAt.Add(recovery)
}

// overdue reports whether a Deployment's controller has given up on this rollout. A deadline that had passed
// before the deploy says nothing about it, and neither does one whose pods have all arrived since. The controller
// does not know about probes, pulls, dependencies and outages, so each of those delays the use of its verdict.
func (t *tracker) overdue(now time.Time, o others) bool {
	if t.workload == nil || !t.workload.observed() || t.progress.Message == unconfirmed || t.workload.missedDeadline() == (condition{}) ||
		(t.Desired != nil || t.Before != nil) && t.workload.missedDeadline() == parseWorkload(t.Object).missedDeadline() {
		t.overdueAt = time.Time{}
		return false
	}
	t.overdueAt = cmp.Or(t.overdueAt, now)
	return !now.Before(latest(
		t.overdueAt.Add(briefGrace), t.allowedAt.Add(crashGrace), o.resumedAt.Add(outageGrace), t.afterOthers(o.allowedAt).Add(t.progressDeadline()),
	))
}

func (t *tracker) progressDeadline() time.Duration {
	return time.Duration(t.workload.spec.ProgressDeadlineSeconds) * time.Second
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
		if cause := howSuperseded(t.Target, t.current); cause != "" {
			return t.fail(Overtaken, cause)
		}
	}
	return nil
}

// isFinal reports whether the target's failure is something that was seen to happen, and not the end of a wait.
func (t *tracker) isFinal() bool {
	return t.progress.State == Failed || t.failure.Superseded() || t.gone
}

// giveUp adds the best available explanation when a time limit has passed.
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
	// The names of conditions keep their capitals.
	if _, rest, _ := strings.Cut(text, " "); strings.HasPrefix(rest, "is True") || strings.HasPrefix(rest, "is False") || strings.HasPrefix(rest, "is Unknown") {
		return text
	}
	return strings.ToLower(text[:1]) + text[1:]
}
