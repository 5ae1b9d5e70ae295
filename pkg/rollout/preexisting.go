package rollout

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"time"

	"example.com/kubectl-release/pkg/kube"
)

// shortfallBefore is how many pods a workload lacked before the deploy. It is 0 for one that had none available,
// since then the workload itself was broken and not its nodes. It is also 0 outside a deploy.
func (t *tracker) shortfallBefore() int {
	if t.Before == nil && (t.Desired == nil || !t.untouched) {
		return 0
	}
	before := parseWorkload(cmp.Or(t.Before, t.Object))
	if before.available() == 0 {
		return 0
	}
	return max(before.replicas()-before.available(), 0)
}

// findBrokenNode reports whether it has found one more node that could not run a DaemonSet's pod before the deploy
// either. The controller deletes such a pod at once, so usually only their number is known, from the earlier status.
func (t *tracker) findBrokenNode(now time.Time) bool {
	if t.ref.Kind != daemonSet || t.shortfall == 0 {
		return false
	}
	c, s := &t.counts, t.symptom
	for _, p := range slices.Concat(c.stale, c.leaving) {
		if p.ready {
			t.workingNodes[p.daemonNode()] = true
		}
	}
	if s.pod == nil || len(t.brokenNodes)+c.downNodes >= t.shortfall {
		return false
	}
	node := s.pod.daemonNode()
	freesRoom := slices.ContainsFunc(c.leaving, func(p *pod) bool { return p.node == node })
	lacksRoom := s.pod.unscheduled != "" && !s.pod.nominated && !freesRoom
	if t.workingNodes[node] || t.brokenNodes[node] || !lacksRoom && !s.isDue(now) {
		return false
	}
	// The new template is not the cause if it runs on other nodes, or if it needs no more from a node than a template
	// that does.
	fitsElsewhere := func(p *pod) bool { return p.ready && reflect.DeepEqual(demandsOf(p.object), demandsOf(s.pod.object)) }
	if c.New == 0 && (!lacksRoom || !slices.ContainsFunc(c.stale, fitsElsewhere)) {
		return false
	}
	t.brokenNodes[node] = true
	return true
}

// demandsOf returns what decides whether a pod fits on a node.
func demandsOf(pod *kube.Object) []any {
	demands := []any{kube.ClaimsOf(pod), kube.PodSpec(pod)["resources"]}
	for _, c := range kube.Containers(pod) {
		demands = append(demands, c["resources"], c["ports"])
	}
	return demands
}

// describeShortfall recognises a Deployment or a StatefulSet that has replaced every pod, and lacks only as many
// as it did before, because no node can run them. It returns "" for any other.
func (t *tracker) describeShortfall() string {
	c, replicas := &t.counts, t.progress.Budget.Replicas
	if t.ref.Kind == daemonSet || !t.newTemplate || t.shortfall == 0 || !t.workload.observed() {
		return ""
	}
	unscheduled := len(slices.DeleteFunc(slices.Clone(c.fresh), func(p *pod) bool { return p.unscheduled == "" || p.nominated }))
	if c.New == 0 || c.old()+c.Terminating > 0 || unscheduled == 0 || unscheduled > t.shortfall || c.New+unscheduled != replicas {
		return ""
	}
	return fmt.Sprintf("%d of %d updated and available; %s cannot be scheduled, and the same number was missing before this deploy.", c.New, replicas, counted(unscheduled, "pod", "pods"))
}
