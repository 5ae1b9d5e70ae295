package rollout

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/kube"
)

// tracker follows one target. It does no I/O and reads no clock.
type tracker struct {
	Target
	ref   kube.Ref
	hook  bool // it must run to its end
	group *podGroup
	// fatal says that its failure is the wait's, even if it does not block.
	fatal bool
	// untouched says that this deploy did not write it; newTemplate, that it changed its pod template.
	untouched, newTemplate bool
	// statusless says that its kind has no status subresource, so that no controller is expected to answer.
	statusless bool

	current  *kube.Object // as last seen, even if it is gone
	gone     bool
	vanished bool      // it went unseen, so that its last state is not known
	workload *workload // nil for other kinds
	self     *pod      // for a Pod

	progress      Progress
	counts        podCounts
	symptom       symptom
	alike         int
	lastFaultyPod *pod // the last pod that had a symptom, which may be gone by the verdict
	failure       *Failure
	timeline      Timeline
	// savedLogs holds the tails of a Job's failed runs, by pod and container.
	savedLogs map[string]string
	savedRuns map[string]bool

	began, movedAt time.Time
	best           marks
	refusedAt      time.Time       // since when its controller cannot create pods
	busyAt         time.Time       // when pods of its own last came or went, or room was made for them
	creatingAt     time.Time       // when a node last had yet to start a container of its own, which its peers may need
	said           map[string]bool // the messages that it has had
	overdueAt      time.Time       // since when a Deployment says that its deadline has passed
	quota          string          // the one that has refused its pods
	ranNew         bool
	undeletable    string // why a pod that holds a StatefulSet up is still there
}

// marks are the counts whose growth is progress.
type marks struct{ created, started, available, removed int }

func newTracker(target Target, now time.Time) *tracker {
	t := &tracker{Target: target, ref: kube.RefOf(target.Object), fatal: target.Blocking, group: &podGroup{}, said: map[string]bool{}, began: now, movedAt: now}
	t.savedLogs, t.savedRuns = map[string]string{}, map[string]bool{}
	t.see(target.Object, now)
	t.untouched = t.Before == nil && hasStatus(t.Object) && t.self == nil
	if t.workload != nil {
		t.untouched = t.Before == nil && t.workload.status.ObservedGeneration > 0
		t.newTemplate = t.Before != nil && !sameTemplate(templateOf(t.Before), templateOf(t.Object))
		if t.newTemplate {
			before := countStatus(parseWorkload(t.Before), false)
			t.progress.From = before.to
			t.timeline.record(0, Pods{Old: before.Available(), OldUnready: before.Total() - before.Available()})
		}
	}
	return t
}

// see takes in a later version of the target.
func (t *tracker) see(obj *kube.Object, now time.Time) {
	if uid := t.Object.GetUID(); uid != "" && uid != obj.GetUID() {
		t.gone = true // and another has its name
		return
	}
	t.current = obj
	if IsWorkload(t.ref) {
		t.workload = parseWorkload(obj)
	} else if t.ref.IsPod() {
		t.self = parsePod(obj, t.self, now)
	}
}

// loading reports whether the target's pods have been asked for, and have yet to come.
func (t *tracker) loading() bool {
	return t.workload != nil && (t.group.podState == loading || t.ref.Kind == deployment && t.group.setState == loading)
}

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
	if t.progress.State == Waiting && t.symptom.cause != "" {
		t.progress.Problem = sentence(t.symptom.cause)
	}
	t.lastFaultyPod = cmp.Or(t.symptom.pod, t.lastFaultyPod)
}

func (t *tracker) measureWorkload(e examiner, last Progress) {
	w, p := t.workload, &t.progress
	t.counts = countPods(w, t.group, e.diagnostics, t.newTemplate, e.now)
	c := &t.counts
	p.Budget, p.From, p.To = w.budget(), cmp.Or(last.From, c.from), c.to
	if last.To != "" && c.to != "" && last.To != c.to && last.State != "" {
		t.best = marks{} // someone has begun another rollout
	}
	p.State, p.Message = describe(w, p.Budget, c)
	if slices.ContainsFunc(c.fresh, (*pod).creatingContainers) {
		t.creatingAt = e.now
	}
	e.crashGraceFrom = latest(e.crashGraceFrom, t.creatingAt)
	t.symptom, t.alike = e.worst(c.fresh)

	crashing := t.symptom.reason == CrashLoop && t.Blocking
	switch {
	case p.State != Waiting && !p.Budget.Paused && crashing:
		p.State, p.Message = Waiting, "Waiting to see that a container that has exited stays up."
	case p.State == Waiting && (last.State == Ready || last.State == Held) && !crashing:
		*p = last // our rollout is over, and an autoscaler or an eviction does not reopen it
		return
	case p.State == Ready && complete(w):
		c.Pods = Pods{New: w.replicas(), Terminating: c.Terminating} // the pods' own stream may be a moment behind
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

func (t *tracker) measureOther(e examiner, last Progress) {
	p := &t.progress
	p.State, p.Message = readiness(t.current, t.hook)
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
	// A controller that goes round in circles, or puts the time in its message, is not making progress.
	const mostMessages = 50
	if !t.said[p.Message] && (len(t.said) < mostMessages || t.ref.IsJob()) {
		t.said[p.Message], t.movedAt = true, e.now
	}
	if p.State == Waiting && t.ref.IsJob() {
		t.examineController(e)
	}
	// An operator may be a part of the release. What hands out addresses is not, and answers at once.
	silent := e.now.Sub(e.graceFrom) >= answerGrace || lacksAddress(t.current) && e.now.Sub(t.began) >= addressGrace
	if unanswered(t.current) && (t.statusless || t.Blocking && (last.State == Held || silent)) {
		p.State = Held
	}
}

// noteProgress counts only what goes further than ever before, so that a flapping pod cannot put off the deadline.
func (t *tracker) noteProgress(now time.Time) {
	c := &t.counts
	reached := marks{created: c.New + c.Starting, available: c.New, removed: t.timeline.Peak - c.old()}
	for _, p := range c.fresh {
		reached.started += p.started()
	}
	t.ranNew = t.ranNew || reached.started > 0 || c.New > 0
	best := marks{
		max(t.best.created, reached.created), max(t.best.started, reached.started),
		max(t.best.available, reached.available), max(t.best.removed, reached.removed),
	}
	// A pod may take all of its grace period to stop, and a StatefulSet waits for that.
	stopping := c.Starting == 0 && slices.ContainsFunc(c.leaving, func(p *pod) bool { return now.Before(p.stopsBy) })
	if best != t.best || stopping {
		t.best, t.movedAt = best, now
	}
}

// starting reports whether the target is on its way up, so that others may be failing only for the lack of it.
func (t *tracker) starting(now time.Time) bool {
	if t.progress.State != Waiting || t.symptom.stuck || t.gone {
		return false
	}
	if t.Blocking && !unanswered(t.current) {
		return t.workload != nil || t.ref.IsJob() || t.self != nil || isCustom(t.ref)
	}
	return !t.untouched && now.Sub(t.movedAt) < defaultLimit && (t.ref.IsJob() || t.self != nil || isCustom(t.ref) && hasStatus(t.current))
}

// stuckPods returns the unready pods that a failed revision has left in a StatefulSet.
func (t *tracker) stuckPods() []*pod {
	if t.ref.Kind != statefulSet || t.workload == nil || !t.workload.observed() {
		return nil
	}
	failed := ""
	if t.Before != nil {
		failed = nested.Get[string](t.Before.Object, "status", "updateRevision")
	}
	return slices.DeleteFunc(slices.Clone(t.counts.stale), func(p *pod) bool {
		lastGood := p.revision == t.workload.status.CurrentRevision && p.revision != failed
		return p.ready || lastGood || !t.workload.replaces(p)
	})
}

// allPods includes the pods that have ended.
func (t *tracker) allPods() []*pod {
	if t.ref.IsJob() {
		return slices.Collect(maps.Values(t.group.pods.byOwner[t.current.GetUID()]))
	}
	return slices.Concat(t.counts.fresh, t.counts.stale)
}

func (t *tracker) result(elapsed time.Duration) Result {
	r := Result{Event: Event{Progress: t.progress, Elapsed: elapsed, Blocking: t.Blocking}}
	if !t.gone {
		r.Object = t.current
	}
	if created := t.workload != nil && t.Before == nil && !t.untouched; created || t.newTemplate {
		// Where pods cannot be read, a new one that exists may have run.
		ran := t.ranNew || t.group.podState != loaded && t.progress.Pods.Starting > 0
		r.RanOnClaim = ran && writesToClaim(t.Object)
		r.OldPodsGone = !created && parseWorkload(t.Before).total() > 0 && t.progress.Pods.Old+t.progress.Pods.OldUnready == 0
	}
	return r
}
