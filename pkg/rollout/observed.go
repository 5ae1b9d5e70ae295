package rollout

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/kube"
)

// readState says whether a collection has been read.
type readState int

const (
	notRequested readState = iota
	loading
	loaded
	unavailable // it cannot be read, so judge without it
)

// podGroup holds the pods and the ReplicaSets that one label selector finds, for the targets that share it.
type podGroup struct {
	namespace, selector string
	podState, setState  readState
	pods                owned[*pod]
	sets                owned[*workload]
	rejected            []rejectedPod // in the order in which they were seen
}

// owned indexes objects by their controller.
type owned[T any] struct {
	byOwner map[types.UID]map[types.UID]T
	owners  map[types.UID]types.UID
}

func (o *owned[T]) get(uid types.UID) T { return o.byOwner[o.owners[uid]][uid] }

func (o *owned[T]) remove(uid types.UID) {
	delete(o.byOwner[o.owners[uid]], uid)
	delete(o.owners, uid)
}

func (o *owned[T]) put(uid, owner types.UID, value T) {
	if o.owners == nil {
		o.byOwner, o.owners = map[types.UID]map[types.UID]T{}, map[types.UID]types.UID{}
	}
	o.remove(uid) // it may have been adopted
	if o.byOwner[owner] == nil {
		o.byOwner[owner] = map[types.UID]T{}
	}
	o.byOwner[owner][uid], o.owners[uid] = value, owner
}

// updatePods takes in a change, and calls touched with the workload or the Job of each pod in it.
func (g *podGroup) updatePods(u kube.Update, now time.Time, touched func(types.UID)) {
	firstList := g.podState != loaded
	g.podState = loaded
	touch := func(owner types.UID) {
		touched(owner)
		touched(g.sets.owners[owner])
	}
	for _, obj := range u.Deleted {
		last := g.pods.get(obj.GetUID())
		if last != nil && !last.ended() && !last.terminating {
			g.noteRejection(parsePod(obj, last, now), last, firstList, now)
		}
		touch(g.pods.owners[obj.GetUID()])
		g.pods.remove(obj.GetUID())
	}
	for _, obj := range u.Changed {
		last := g.pods.get(obj.GetUID())
		p := parsePod(obj, last, now)
		g.noteRejection(p, last, firstList, now)
		g.pods.put(p.uid, p.owner, p)
		touch(p.owner)
	}
}

func (g *podGroup) updateSets(u kube.Update, touched func(types.UID)) {
	g.setState = loaded
	for _, obj := range u.Deleted {
		touched(g.sets.owners[obj.GetUID()])
		g.sets.remove(obj.GetUID())
	}
	for _, obj := range u.Changed {
		g.sets.put(obj.GetUID(), controllerOf(obj), parseWorkload(obj))
		touched(controllerOf(obj))
	}
}

// diagnostics holds what is read only when something stalls. The user does not need permission to read any of it.
type diagnostics struct {
	eventState map[string]readState // by namespace
	warnings   map[warningKey]warning
	pullState  map[string]readState // by namespace
	pulls      map[containerKey]pullLog
	downNodes  map[string]bool
	// configKeys has the keys of each mounted ConfigMap or Secret that was looked up; nil if it does not exist.
	configKeys map[kube.Ref]map[string]bool
	// quotas has each quota that has refused a pod; one that was deleted since has no limits.
	quotas map[kube.Ref]*corev1.ResourceQuota
}

type warningKey struct {
	object types.UID
	reason string
}

type warning struct {
	ClusterEvent
	key  warningKey
	last time.Time // on the cluster's clock
}

// The reasons of the Events that report problems which no status shows.
const (
	failedCreate = "FailedCreate"
	failedMount  = "FailedMount"
	failedAttach = "FailedAttachVolume"
)

func newDiagnostics() *diagnostics {
	return &diagnostics{
		eventState: map[string]readState{}, warnings: map[warningKey]warning{},
		pullState: map[string]readState{}, pulls: map[containerKey]pullLog{},
		downNodes: map[string]bool{}, configKeys: map[kube.Ref]map[string]bool{}, quotas: map[kube.Ref]*corev1.ResourceQuota{},
	}
}

func parseWarning(obj *kube.Object) warning {
	e := decode[corev1.Event](obj.Object)
	w := warning{
		ClusterEvent: ClusterEvent{e.InvolvedObject.Kind + "/" + e.InvolvedObject.Name, e.Reason, e.Message, max(int(e.Count), 1)},
		key:          warningKey{e.InvolvedObject.UID, e.Reason},
		last:         latest(e.LastTimestamp.Time, e.EventTime.Time, e.CreationTimestamp.Time),
	}
	if e.Series != nil {
		w.Count, w.last = int(e.Series.Count), e.Series.LastObservedTime.Time
	}
	return w
}

func (d *diagnostics) updateEvents(u kube.Update) {
	for _, obj := range u.Changed {
		if w := parseWarning(obj); !w.last.Before(d.warnings[w.key].last) {
			d.warnings[w.key] = w
		}
	}
}

func (d *diagnostics) updatePulls(u kube.Update, now time.Time) {
	for _, obj := range u.Changed {
		d.notePull(decode[corev1.Event](obj.Object), now)
	}
}

func (d *diagnostics) updateNodes(u kube.Update) {
	for _, obj := range u.Deleted {
		d.downNodes[obj.GetName()] = true
	}
	for _, obj := range u.Changed {
		if conditionsOf(obj).get(string(corev1.NodeReady)).holds() {
			delete(d.downNodes, obj.GetName())
		} else {
			d.downNodes[obj.GetName()] = true
		}
	}
}

func (d *diagnostics) updateConfig(ref kube.Ref, u kube.Update) {
	d.configKeys[ref] = nil
	for _, obj := range u.Changed {
		d.configKeys[ref] = map[string]bool{}
		for _, section := range []string{"data", "binaryData"} {
			for key := range nested.Get[map[string]any](obj.Object, section) {
				d.configKeys[ref][key] = true
			}
		}
	}
}

func latest(first time.Time, others ...time.Time) time.Time {
	for _, t := range others {
		if t.After(first) {
			first = t
		}
	}
	return first
}
