package rollout

import (
	"slices"
	"time"

	"example.com/kubectl-release/pkg/kube"
)

// A workload with more pods than this reports its progress at most once in reportPause.
const (
	manyPods    = 32
	reportPause = 500 * time.Millisecond
)

// evaluator judges all the targets of a wait together, since one may fail only because another has not started yet.
// Like its trackers it does no I/O and reads no clock.
type evaluator struct {
	*diagnostics
	opts        Options
	emit        func(Event)
	began       time.Time
	trackers    []*tracker // one for each target, in order
	open        []*tracker // those that were not ready from the start
	reports     map[*tracker]report
	servedKinds map[kube.Resource]bool // the custom kinds of which a target has a status

	// When targets were last seen starting, down without crashing, making progress, and within their allowance.
	starting, down, moving, allowed lastTwo

	outage    outage
	resumedAt time.Time
	// defaultTimeout says that the timeout is not the user's, so that an outage does not use it up.
	defaultTimeout bool
}

type report struct {
	Progress
	at time.Time
}

// lastTwo remembers the two latest moments that belong to different trackers, which is enough to tell every
// tracker about the others.
type lastTwo [2]struct {
	who *tracker
	at  time.Time
}

func (l *lastTwo) note(who *tracker, at time.Time) {
	switch {
	case l[0].who == who:
		l[0].at = latest(l[0].at, at)
	case !at.Before(l[0].at):
		l[1] = l[0]
		l[0].who, l[0].at = who, at
	case at.After(l[1].at):
		l[1].who, l[1].at = who, at
	}
}

func (l *lastTwo) otherThan(who *tracker) time.Time {
	if l[0].who == who {
		return l[1].at
	}
	return l[0].at
}

func newEvaluator(targets []Target, opts Options, emit func(Event), now time.Time) *evaluator {
	e := &evaluator{diagnostics: newDiagnostics(), opts: opts, emit: emit, began: now, reports: map[*tracker]report{}, servedKinds: map[kube.Resource]bool{}}
	if emit == nil {
		e.emit = func(Event) {}
	}
	for _, target := range targets {
		t := newTracker(target, now)
		if t.ref.IsJob() && !opts.WaitForJobs && !hasReadinessAnnotation(t.Object) {
			t.Blocking = false
		}
		t.settle, t.settleIsChosen = settleTime(t, opts.Settle), opts.Settle != nil
		e.trackers = append(e.trackers, t)
	}
	return e
}

// start judges each target by the version that is already known, and keeps open those that are not ready yet.
func (e *evaluator) start() {
	for _, t := range e.trackers {
		e.measure(t, e.began)
		if t.progress.State == Waiting && !t.Blocking && t.wasFineAndStays() {
			t.progress = Report(t.Before)
		}
		if t.progress.State == Waiting || t.progress.State == Failed {
			e.open = append(e.open, t)
		} else if t.Blocking && (t.progress.State == Held || t.workload != nil || t.ref.IsJob()) {
			e.report(t, e.began)
		}
	}
}

// wasFineAndStays reports whether the target is only waiting for its controller to note a change that starts nothing.
func (t *tracker) wasFineAndStays() bool {
	if t.Before == nil || isCustom(t.ref) || lacksAddress(t.current) || t.ref.IsJob() {
		return false
	}
	effect, _ := Replaces(t.Before, t.Object)
	return !effect.Starts && Report(t.Before).State == Ready
}

func (e *evaluator) measure(t *tracker, now time.Time) {
	if t.mayHaveNoController() && t.Blocking {
		t.kindIsServed = e.servedKinds[t.Resource]
	}
	t.measure(examiner{
		diagnostics: e.diagnostics, now: now, resumedAt: e.resumedAt,
		graceFrom:      latest(e.began, e.resumedAt, e.starting.otherThan(t)),
		dependenciesUp: latest(e.starting.otherThan(t), e.down.otherThan(t)),
	})
	if isCustom(t.ref) && hasStatus(t.current) {
		e.servedKinds[t.Resource] = true
	}
	if e.opts.DeleteStuckPod != nil && t.Blocking && t.progress.State == Held && t.undeletable == "" && len(t.stuckPods()) > 0 {
		t.progress.State, t.progress.Message = Waiting, "Deleting the unready pods of the failed revision."
	}
	if t.gone && t.progress.State == Waiting && !t.hook && kube.Expires(t.current) && t.vanished {
		t.progress.State, t.progress.Message = Held, "The Job ended and was removed by its TTL before its result could be read."
	}
	e.moving.note(t, latest(t.movedAt, t.allowedAt))
	e.allowed.note(t, t.allowedAt)
}

// evaluate brings the given trackers up to date, reports their changes, and returns one that has failed, or nil.
func (e *evaluator) evaluate(trackers []*tracker, now time.Time) *tracker {
	if e.outage.watches > 0 {
		return nil
	}
	for _, t := range trackers { // all of them at each tick, which is far shorter than any grace period
		if t.starting(now) {
			e.starting.note(t, now)
		} else if t.Blocking && t.symptom.reason != CrashLoop && !t.symptom.due.IsZero() && t.progress.State == Waiting {
			e.down.note(t, now)
		}
	}
	var failed *tracker
	for _, t := range trackers {
		if t.loading() && (e.opts.Timeout == 0 || now.Sub(e.began) < e.opts.Timeout) {
			continue
		}
		// The state before this change decides, since the other party's rollout may be complete already.
		t.failure = nil // an outage may have made the last one invalid
		if t.workload != nil {
			t.failure = t.supersededOrGone()
		}
		if t.failure == nil {
			e.measure(t, now)
			t.failure = t.supersededOrGone()
		}
		if t.failure == nil {
			e.decide(t, now)
		}
		if t.failure == nil && t.Blocking {
			e.report(t, now)
		}
		if t.failure != nil && (failed == nil || t.explains(failed)) {
			failed = t
		}
	}
	return failed
}

// decide sets the target's failure, if it has one. If a time limit passes and the target has no known problem, only the
// wait for that target ends.
func (e *evaluator) decide(t *tracker, now time.Time) {
	if e.opts.Timeout > 0 && now.Sub(e.began) >= e.opts.Timeout && t.Blocking {
		if t.progress.Settling {
			t.settle = 0
			e.measure(t, now)
		} else if t.mayHaveNoController() {
			t.progress.State = Held
		}
	}
	t.failure = t.verdict(e.opts.Timeout, now, others{e.moving.otherThan(t), e.allowed.otherThan(t), e.resumedAt})
	if t.failure != nil && t.failure.Reason == NoProgress && t.reading.unreadable {
		t.failure, t.progress.State = nil, Held
	}
}

// explains reports whether t's failure says more than other's: a fault, where the other has only run out of time.
func (t *tracker) explains(other *tracker) bool {
	if t.failure.Superseded() || other.failure.Superseded() {
		return t.failure.Superseded()
	}
	return t.symptom.worse(other.symptom) || other.reading.unreadable
}

func (e *evaluator) report(t *tracker, now time.Time) {
	last := e.reports[t]
	over := t.progress.State != Waiting
	// A controller usually answers in a moment. The objects that never get an answer are reported together, at the end.
	if t.reading.unanswered && t.failure == nil && (over || t.mayHaveNoController() || now.Sub(e.began) < briefGrace) {
		return
	}
	if last.Progress == t.progress || over && last.State == t.progress.State ||
		!over && t.progress.Budget.Ceiling > manyPods && now.Sub(last.at) < reportPause {
		return
	}
	// These are over in a moment unless the controller is in trouble.
	if message := t.progress.Message; (message == unconfirmed || message == unseen && t.progress.Pods == Pods{}) && t.Blocking && now.Sub(t.movedAt) < reportPause {
		return
	}
	e.reports[t] = report{t.progress, now}
	event := Event{Progress: t.progress, Elapsed: now.Sub(e.began), Blocking: t.Blocking}
	if over && t.Blocking && t.workload != nil && t.group.podState != notRequested {
		event.Timeline = t.timeline.until(event.Elapsed)
	}
	e.emit(event)
}

// waiting reports whether any target is still being waited for.
func (e *evaluator) waiting() bool {
	return slices.ContainsFunc(e.open, func(t *tracker) bool { return t.Blocking && t.progress.State == Waiting })
}

// finish reports the failure, if there is one, and what was not waited for and is not ready.
func (e *evaluator) finish(failed *tracker, now time.Time) {
	if failed != nil {
		failed.progress.State, failed.progress.Message, failed.progress.Problem = Failed, sentence(failed.failure.Cause), ""
		if failed.failure.Superseded() {
			failed.progress.State = Superseded
		}
		e.report(failed, now)
		return
	}
	var unanswered []*tracker
	for _, t := range e.trackers {
		switch {
		case t.progress.State == Ready || t.gone || t.statusless && !t.Blocking && lacksStatus(t.current):
		case t.reading.unanswered:
			unanswered = append(unanswered, t)
		case !t.Blocking:
			e.report(t, now)
		}
	}
	for _, t := range unanswered {
		e.emit(Event{Progress: t.progress, Elapsed: now.Sub(e.began), Blocking: t.Blocking, Unanswered: len(unanswered)})
	}
}

func (e *evaluator) outcome(now time.Time) *Outcome {
	outcome := &Outcome{Results: make([]Result, len(e.trackers))}
	for i, t := range e.trackers {
		outcome.Results[i] = t.result(now.Sub(e.began))
	}
	return outcome
}

// take applies a change in a collection of targets to those of them that are in byName. If the change is a whole
// list, the targets that are not in it have been deleted.
func take(byName map[string]*tracker, u kube.Update, whole bool, now time.Time, touched func(*tracker)) {
	present := map[string]bool{}
	for _, obj := range u.Deleted {
		if t := byName[obj.GetName()]; t != nil && obj.GetUID() == t.current.GetUID() {
			t.vanished = obj.GetResourceVersion() == t.current.GetResourceVersion()
			t.see(obj, now)
			t.gone = true
			touched(t)
		}
	}
	for _, obj := range u.Changed {
		if t := byName[obj.GetName()]; t != nil {
			present[obj.GetName()] = true
			t.see(obj, now)
			touched(t)
		}
	}
	if !whole {
		return
	}
	for name, t := range byName {
		if !present[name] {
			t.gone, t.vanished = true, true
			touched(t)
		}
	}
}
