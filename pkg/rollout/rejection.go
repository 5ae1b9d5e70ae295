package rollout

import (
	"fmt"
	"slices"
	"time"
)

// noteRejection keeps a pod that its kubelet has refused to run, since its controller may delete it at once.
// firstList says that the pod was there when the watch began, perhaps for days.
func (g *podGroup) noteRejection(p, last *pod, firstList bool, now time.Time) {
	isOld := firstList && now.Sub(p.object.GetCreationTimestamp().Time) > rejectionGrace
	if p.rejection != "" && (last == nil || last.rejection == "") && !isOld {
		g.rejected = append(g.rejected, rejectedPod{p, now})
	}
}

type rejectedPod struct {
	*pod
	at time.Time
}

// examineRejections looks at the new pods that kubelets have rejected since a new pod was last accepted. A few are
// normal: the scheduler and a kubelet can disagree for a moment about a node's free capacity.
func (t *tracker) examineRejections(e examiner) {
	c := &t.counts
	if len(c.leaving) > 0 {
		t.leavingAt = e.now // they may hold the resources that the new pods need
	}
	if len(t.group.rejected) == 0 {
		return
	}
	var acceptedAt time.Time
	for _, p := range c.fresh {
		acceptedAt = latest(acceptedAt, p.acceptedAt)
	}
	rejected := slices.DeleteFunc(slices.Clone(t.group.rejected), func(r rejectedPod) bool {
		return !r.at.After(acceptedAt) || !t.isNew(r.pod) || t.brokenNodes[r.node]
	})
	if len(rejected) == 0 {
		return
	}
	last := rejected[len(rejected)-1]
	s := symptom{reason: Rejected, pod: last.pod, cause: clause("the kubelet of node "+last.node+" has rejected a new pod", last.rejection)}
	if len(rejected) >= enoughRejections {
		s.stuck, s.due = true, latest(rejected[0].at, t.leavingAt, e.resumedAt).Add(rejectionGrace)
		s.cause = clause("new pods keep being rejected by the kubelet, last on node "+last.node, last.rejection)
		s.count = fmt.Sprintf(" (%d pods)", len(rejected))
	}
	if s.worse(t.symptom) {
		t.symptom, t.alike = s, len(rejected)-1
	}
}

// isNew reports whether a pod, which may be gone, was made from the workload's present template.
func (t *tracker) isNew(p *pod) bool {
	switch w := t.workload; w.kind {
	case deployment:
		return t.counts.newSet != nil && p.owner == t.counts.newSet.uid
	case statefulSet:
		return p.owner == w.uid && w.observed() && p.revision == w.status.UpdateRevision
	default:
		return p.owner == w.uid && w.madeDaemonPod(p)
	}
}
