package rollout

import (
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/kube"
)

// tracker follows one target. It does no I/O and reads no clock.
type tracker struct {
	Target
	ref   kube.Ref
	hook  bool // it must run to its end
	group *podGroup
	// fatal says that its failure fails the whole wait, even if it does not block.
	fatal bool
	// untouched says that this deploy did not write it; newTemplate, that it changed its pod template.
	untouched, newTemplate bool
	// statusless says that its kind has no status subresource; kindIsServed, that others of its kind have a status.
	statusless, kindIsServed bool
	// awaitsFirstUse marks a PersistentVolumeClaim that is bound only for a pod, and that no target mounts.
	awaitsFirstUse bool
	settle         time.Duration // how long its first new pod must stay up
	settleIsChosen bool          // by the user, so that it also holds for a workload that is ready from the start
	shortfall      int           // how many pods it lacked before the deploy

	current  *kube.Object // as last seen, even if it is gone
	gone     bool
	vanished bool      // it was deleted while no watch saw it, so its last state is not known
	workload *workload // nil for other kinds
	self     *pod      // for a Pod

	progress      Progress
	reading       reading // for anything but a workload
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
	allowedAt      time.Time       // when a new pod was last pulling an image, or within the time that its probes allow
	availableSince time.Time       // since when a new pod has been available
	leavingAt      time.Time       // when one of its pods was last terminating
	refusedAt      time.Time       // since when its controller cannot create pods
	busyAt         time.Time       // when pods of its own last came or went, or room was made for them
	creatingAt     time.Time       // when one of its pods last crashed while a peer, which it may need, had not started yet
	said           map[string]bool // the messages that it has had
	degradedAt     time.Time       // since when a custom resource reports a failure that may pass
	overdueAt      time.Time       // since when a Deployment says that its deadline has passed
	quota          string          // the one that has refused its pods
	// workingNodes ran a DaemonSet's old pod, and brokenNodes could not.
	workingNodes, brokenNodes map[string]bool
	undeletable               string // why a pod that blocks a StatefulSet is still there
}

// marks are the counts whose growth is progress.
type marks struct{ created, started, available, removed int }

func newTracker(target Target, now time.Time) *tracker {
	t := &tracker{Target: target, ref: kube.RefOf(target.Object), fatal: target.Blocking, group: &podGroup{}, said: map[string]bool{}, began: now, movedAt: now}
	t.savedLogs, t.savedRuns = map[string]string{}, map[string]bool{}
	t.see(target.Object, now)
	t.untouched = t.Before == nil && hasStatus(t.Object) && t.self == nil && !t.Created
	if t.workload != nil {
		t.untouched = t.Before == nil && t.workload.status.ObservedGeneration > 0
		t.newTemplate = t.Before != nil && !sameTemplate(templateOf(t.Before), templateOf(t.Object))
		t.shortfall, t.workingNodes, t.brokenNodes = t.shortfallBefore(), map[string]bool{}, map[string]bool{}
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
		t.gone = true // and another object now has its name
		return
	}
	t.current = obj
	if IsWorkload(t.ref) {
		t.workload = parseWorkload(obj)
	} else if t.ref.IsPod() {
		t.self = parsePod(obj, t.self, now)
	}
}

// loading reports whether the target's pods have been requested, but have not arrived yet.
func (t *tracker) loading() bool {
	return t.workload != nil && (t.group.podState == loading || t.ref.Kind == deployment && t.group.setState == loading)
}

// noteProgress counts only values that are higher than all earlier ones, so that a flapping pod cannot extend the
// deadline.
func (t *tracker) noteProgress(now time.Time) {
	c := &t.counts
	reached := marks{created: c.New + c.Starting, available: c.New, removed: t.timeline.Peak - c.old()}
	for _, p := range c.fresh {
		reached.started += p.started()
	}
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

// starting reports whether the target is still starting, so that others may be failing only because they need it.
func (t *tracker) starting(now time.Time) bool {
	if t.progress.State != Waiting || t.symptom.stuck || t.gone || t.progress.Settling {
		return false
	}
	if t.reading.unreadable && now.Sub(t.movedAt) >= defaultLimit {
		return false
	}
	if t.Blocking && !t.mayHaveNoController() {
		return t.workload != nil || t.ref.RunsOnce() || isCustom(t.ref)
	}
	return !t.untouched && now.Sub(t.movedAt) < defaultLimit && (t.ref.RunsOnce() || isCustom(t.ref) && !t.mayHaveNoController())
}

// mayHaveNoController reports whether the target is a custom resource with no sign that anything serves its kind.
func (t *tracker) mayHaveNoController() bool {
	hasFinalizer := slices.ContainsFunc(t.current.GetFinalizers(), func(name string) bool {
		return name != metav1.FinalizerOrphanDependents && name != metav1.FinalizerDeleteDependents
	})
	return lacksStatus(t.current) && !t.kindIsServed && !hasFinalizer && !hasReadinessAnnotation(t.current)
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
	return r
}
