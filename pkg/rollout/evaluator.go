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

// evaluator judges all the targets of a wait together, since one may fail only because another has yet to start.
// Like its trackers it does no I/O and reads no clock.
type evaluator struct {
	*diagnostics
	opts     Options
	emit     func(Event)
	began    time.Time
	trackers []*tracker // one for each target, in order
	open     []*tracker // those that were not ready from the start
	reports  map[*tracker]report

	// When targets were last seen starting, down without crashing, and making progress.
	starting, down, moving lastTwo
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
	e := &evaluator{diagnostics: newDiagnostics(), opts: opts, emit: emit, began: now, reports: map[*tracker]report{}}
	if emit == nil {
		e.emit = func(Event) {}
	}
	for _, target := range targets {
		t := newTracker(target, now)
		if t.ref.IsJob() && !opts.WaitForJobs {
			t.Blocking = false
		}
		e.trackers = append(e.trackers, t)
	}
	return e
}

// start judges each target by the version at hand, and keeps open those that need more.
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
	graceFrom := latest(e.began, e.starting.otherThan(t))
	t.measure(examiner{diagnostics: e.diagnostics, now: now, graceFrom: graceFrom, crashGraceFrom: latest(graceFrom, e.down.otherThan(t))})
	if e.opts.DeleteStuckPod != nil && t.Blocking && t.progress.State == Held && t.undeletable == "" && len(t.stuckPods()) > 0 {
		t.progress.State, t.progress.Message = Waiting, "Deleting the unready pods of the failed revision."
	}
	if t.gone && t.progress.State == Waiting && !t.hook && expires(t.current) && t.vanished {
		t.progress.State, t.progress.Message = Held, "The Job ended and was removed by its TTL before its result could be read."
	}
	e.moving.note(t, t.movedAt)
}

// evaluate brings the given trackers up to date, reports their changes, and returns one that has failed, or nil.
func (e *evaluator) evaluate(trackers []*tracker, now time.Time) *tracker {
	for _, t := range trackers { // all of them at each tick, which is far shorter than any grace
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
		if t.workload != nil {
			t.failure = t.supersededOrGone()
		}
		if t.failure == nil {
			e.measure(t, now)
			t.failure = t.supersededOrGone()
		}
		if t.failure == nil {
			e.acceptSilence(t, now)
			t.failure = t.verdict(e.opts, now, e.moving.otherThan(t))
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

// acceptSilence keeps a short timeout from failing an object that may never have a controller.
func (e *evaluator) acceptSilence(t *tracker, now time.Time) {
	if e.opts.Timeout > 0 && now.Sub(e.began) >= e.opts.Timeout && t.Blocking && unanswered(t.current) {
		t.progress.State = Held
	}
}

// explains reports whether t's failure says more than other's: a fault, where the other has only run out of time.
func (t *tracker) explains(other *tracker) bool {
	return t.symptom.worse(other.symptom) && !other.failure.Superseded() || t.failure.Superseded()
}

func (e *evaluator) report(t *tracker, now time.Time) {
	last := e.reports[t]
	over := t.progress.State != Waiting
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

// waiting reports whether any target still holds the wait up.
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
	for _, t := range e.trackers {
		if !t.Blocking && t.progress.State != Ready && !t.gone && !t.statusless {
			e.report(t, now)
		}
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
// list, the ones that it lacks are gone.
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
