package rollout

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"example.com/kubectl-release/internal/nested"
)

// measure brings progress and symptom up to date.
func (t *tracker) measure(e examiner) {
	last := t.progress
	t.progress = Progress{Ref: t.ref}
	if t.workload != nil {
		t.measureWorkload(e, last)
	} else {
		t.measureOther(e, last)
	}
	if t.symptom.cause == "" && t.counts.OldUnready > 0 {
		t.symptom.cause = t.undeletable
	}
	if t.progress.State == Waiting {
		t.noteAllowance(e)
		if t.symptom.cause != "" && t.symptom.reason != Unsuccessful { // that one is the message already
			t.progress.Problem = sentence(t.symptom.cause)
		}
	}
	t.lastFaultyPod = cmp.Or(t.symptom.pod, t.lastFaultyPod)
}

func (t *tracker) measureWorkload(e examiner, last Progress) {
	t.examinePods(e)
	for t.findBrokenNode(e.now) {
		t.examinePods(e)
	}
	w, p, c := t.workload, &t.progress, &t.counts
	p.Budget, p.From, p.To = w.budget(), cmp.Or(last.From, c.from), c.to
	if last.To != "" && c.to != "" && last.To != c.to && last.State != "" {
		t.best = marks{} // someone has begun another rollout
	}
	p.State, p.Message = t.describeWorkload()
	crashing := t.symptom.reason == CrashLoop && t.Blocking
	if p.State == Ready && complete(w) && !crashing {
		c.Pods = Pods{New: w.replicas(), Terminating: c.Terminating} // the pods' own stream may be a moment behind
	}
	if c.New == 0 || t.availableSince.IsZero() {
		t.availableSince = e.now
	}

	over, wasOver := p.State == Ready || p.State == Held, last.State == Ready || last.State == Held
	switch {
	case over && !p.Budget.Paused && crashing:
		p.State, p.Message = Waiting, "A container has exited. Waiting to see whether it now keeps running."
	case p.State == Waiting && wasOver && !crashing:
		*p = last // our rollout is over, and an autoscaler or an eviction does not reopen it
		return
	case over && !wasOver && t.unsettled(e.now):
		p.State, p.Message, p.Settling = Waiting, t.settleSentence(), true
	}
	p.Pods = c.Pods
	if t.group.podState != notRequested {
		t.timeline.record(e.now.Sub(t.began), p.Pods)
	}
	t.noteProgress(e.now)
	if p.State == Waiting {
		t.examineController(e)
	}
}

// examinePods counts a workload's pods, and finds the worst symptom among the new ones.
func (t *tracker) examinePods(e examiner) {
	t.counts = t.countPods(e)
	if t.symptom.reason == CrashLoop && slices.ContainsFunc(t.counts.fresh, (*pod).creatingContainers) {
		t.creatingAt = e.now
	}
	e.dependenciesUp = latest(e.dependenciesUp, t.creatingAt)
	t.symptom, t.alike = e.worst(t.counts.fresh)
	t.examineRejections(e)
}

func (t *tracker) describeWorkload() (State, string) {
	if r, annotated := readAnnotated(t.current); annotated && t.workload.observed() {
		return r.state, r.message
	}
	if message := t.describeShortfall(); message != "" {
		return Ready, message
	}
	return describe(t.workload, t.progress.Budget, &t.counts)
}

func (t *tracker) measureOther(e examiner, last Progress) {
	p := &t.progress
	t.reading = readStatus(t.current, t.hook)
	if t.Blocking && t.statusPredatesWrite() && (t.reading.state == Failed || t.reading.state == Ready && e.now.Sub(t.began) < answerGrace) {
		t.reading = reading{state: Waiting, message: sentence("Its status is unchanged, and may describe the previous spec", t.reading.message)}
	}
	p.State, p.Message = t.reading.state, t.reading.message
	if t.self != nil {
		t.counts = podCounts{fresh: []*pod{t.self}}
		e.retries = t.hook || nested.Get[string](t.current.Object, "spec", "restartPolicy") != "Always"
	} else if t.ref.IsJob() {
		t.counts, e.retries = podCounts{}, true
		for _, pod := range t.group.pods.byOwner[t.current.GetUID()] {
			t.counts.sort(pod, true)
		}
	}
	t.symptom, t.alike = e.worst(t.counts.fresh)
	t.noteMessage(e.now)
	if p.State == Waiting && t.ref.IsJob() {
		t.examineController(e)
	}
	t.examineDegradation(e)

	// An operator may be a part of the release, so its time to answer starts once everything else has started.
	silent := e.now.Sub(e.graceFrom) >= answerGrace
	switch {
	case t.mayHaveNoController() && (t.statusless || t.Blocking && (last.State == Held || silent)):
		p.State = Held
	case t.reading.unreadable && !t.specChanged(): // nothing has given it a reason to start anything
		p.State = Held
	case t.awaitsFirstUse && p.State == Waiting && awaitsAnyVolume(t.current):
		p.State, p.Message = Held, "No pod mounts it yet, and it gets a volume only when one does."
	}
}

// specChanged reports whether this deploy has created the target or changed its spec.
func (t *tracker) specChanged() bool {
	if t.Before == nil {
		return !t.untouched
	}
	return t.Before.GetGeneration() != t.Object.GetGeneration()
}

// statusPredatesWrite reports whether a custom resource still has the status that it had before our change to its
// spec, with no generation in it to show which spec that is about.
func (t *tracker) statusPredatesWrite() bool {
	return isCustom(t.ref) && t.Before != nil && t.specChanged() && hasStatus(t.current) &&
		reflect.DeepEqual(t.Before.Object["status"], t.current.Object["status"]) && parseCustomStatus(t.current).observedGeneration() == 0
}

// noteMessage counts a new message as progress. A controller that repeats earlier messages, or only changes the time in
// its message, is not making progress.
func (t *tracker) noteMessage(now time.Time) {
	const mostMessages = 50
	if !t.said[t.progress.Message] && (len(t.said) < mostMessages || t.ref.IsJob()) {
		t.said[t.progress.Message], t.movedAt = true, now
	}
}

// examineDegradation gives a grace period to a failure that may be temporary.
func (t *tracker) examineDegradation(e examiner) {
	if !t.reading.mayPass || !t.Blocking {
		t.degradedAt = time.Time{}
		return
	}
	t.degradedAt = cmp.Or(t.degradedAt, e.now)
	t.progress.State = Waiting
	t.symptom = symptom{
		reason: Unsuccessful, cause: lowerFirst(clause(t.reading.message)), stuck: true,
		due: latest(t.degradedAt, e.graceFrom).Add(degradedGrace),
	}
}
