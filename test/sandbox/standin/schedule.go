package standin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	schedulingcorev1 "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
)

// placement is what a pod holds on its node. It is noted before the binding is sent, so that two pods that
// are scheduled side by side cannot take the same port.
type placement struct {
	node   string
	ports  []string
	claims []string // namespace/name
	order  int      // of two pods that want one claim on different nodes, the earlier has it
}

func placementOf(pod *corev1.Pod) placement {
	p := placement{node: pod.Spec.NodeName}
	for _, c := range pod.Spec.Containers {
		for _, port := range c.Ports {
			if port.HostPort != 0 {
				p.ports = append(p.ports, fmt.Sprint(port.HostPort, port.Protocol))
			}
		}
	}
	for _, name := range claimNames(pod) {
		p.claims = append(p.claims, pod.Namespace+"/"+name)
	}
	return p
}

func claimNames(pod *corev1.Pod) []string {
	var names []string
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			names = append(names, volume.PersistentVolumeClaim.ClaimName)
		}
	}
	return names
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(s string) bool { return slices.Contains(b, s) })
}

func (s *standIn) schedule(ctx context.Context, pod *corev1.Pod) (time.Duration, error) {
	if len(pod.Spec.SchedulingGates) > 0 {
		return forever, nil
	}
	var node string
	obstacle, err := s.claimObstacle(ctx, pod)
	if err != nil {
		return 0, err
	}
	nodes, _ := s.nodes.List(labels.Everything())
	if obstacle == "" {
		node, obstacle = s.place(pod, nodes)
	}
	if node != "" {
		return forever, s.client.CoreV1().Pods(pod.Namespace).Bind(ctx, &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID},
			Target:     corev1.ObjectReference{Kind: "Node", Name: node},
		}, metav1.CreateOptions{})
	}
	message := fmt.Sprintf("0/%d nodes are available: %s.", len(nodes), obstacle)
	status := pod.Status.DeepCopy()
	if !setCondition(status, corev1.PodScheduled, false, corev1.PodReasonUnschedulable, message) {
		return recheck, nil
	}
	s.record(pod, "", warning("FailedScheduling", message))
	return recheck, s.writeStatus(ctx, pod, status)
}

// place picks a node, or says in the scheduler's words why none fits.
func (s *standIn) place(pod *corev1.Pod, nodes []*corev1.Node) (node, obstacle string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if placed, ok := s.placements[pod.UID]; ok {
		return placed.node, ""
	}
	want := placementOf(pod)
	load, portTaken, hasClaim := map[string]int{}, map[string]bool{}, map[string]bool{}
	for _, other := range s.placements {
		load[other.node]++
		portTaken[other.node] = portTaken[other.node] || overlap(want.ports, other.ports)
		hasClaim[other.node] = hasClaim[other.node] || overlap(want.claims, other.claims)
	}
	var fitting []string
	misfits := map[string]int{}
	for _, n := range nodes {
		if why := misfit(pod, n, portTaken[n.Name]); why != "" {
			misfits[why]++
		} else if hasClaim[n.Name] {
			fitting, load[n.Name] = append(fitting, n.Name), -1
		} else {
			fitting = append(fitting, n.Name)
		}
	}
	if len(fitting) == 0 {
		var reasons []string
		for _, why := range slices.Sorted(maps.Keys(misfits)) {
			reasons = append(reasons, fmt.Sprint(misfits[why], " ", why))
		}
		return "", strings.Join(reasons, ", ")
	}
	want.node = slices.MinFunc(fitting, func(a, b string) int { return cmp.Or(load[a]-load[b], cmp.Compare(a, b)) })
	s.note(pod, want)
	return want.node, ""
}

// note records a placement. The caller holds the lock.
func (s *standIn) note(pod *corev1.Pod, p placement) {
	s.placed++
	p.order = s.placed
	s.placements[pod.UID] = p
}

func misfit(pod *corev1.Pod, node *corev1.Node, portTaken bool) string {
	taints := slices.Clone(node.Spec.Taints)
	if node.Spec.Unschedulable {
		taints = append(taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	repels := func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }
	if taint, found := schedulingcorev1.FindMatchingUntoleratedTaint(klog.Background(), taints, pod.Spec.Tolerations, repels, false); found {
		return fmt.Sprintf("node(s) had untolerated taint {%s: %s}", taint.Key, taint.Value)
	}
	owner := metav1.GetControllerOf(pod)
	if !isUp(node) && (owner == nil || owner.Kind != "DaemonSet") {
		return "node(s) were not ready"
	}
	if matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node); !matches {
		return "node(s) didn't match Pod's node affinity/selector"
	}
	if portTaken {
		return "node(s) didn't have free ports for the requested pod ports"
	}
	if name, _ := tooLarge(pod, node); name != "" {
		return "Insufficient " + string(name)
	}
	return ""
}
