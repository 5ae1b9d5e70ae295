package standin

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// safeSysctls are those that a kubelet allows unless it is told to allow more.
const safeSysctls = `kernel.shm_rmid_forced net.ipv4.ip_local_port_range net.ipv4.ip_local_reserved_ports
	net.ipv4.ip_unprivileged_port_start net.ipv4.ping_group_range net.ipv4.tcp_fin_timeout net.ipv4.tcp_keepalive_intvl
	net.ipv4.tcp_keepalive_probes net.ipv4.tcp_keepalive_time net.ipv4.tcp_notsent_lowat net.ipv4.tcp_rmem
	net.ipv4.tcp_slow_start_after_idle net.ipv4.tcp_syncookies net.ipv4.tcp_wmem`

// rejection says in a kubelet's words why it will not run a pod, if it will not.
func rejection(pod *corev1.Pod, node *corev1.Node) (reason, message string) {
	if security := pod.Spec.SecurityContext; security != nil {
		for _, sysctl := range security.Sysctls {
			if !slices.Contains(strings.Fields(safeSysctls), sysctl.Name) {
				return "SysctlForbidden", fmt.Sprintf("forbidden sysctl: %q not allowlisted", sysctl.Name)
			}
		}
	}
	name, request := tooLarge(pod, node)
	if name == "" {
		return "", ""
	}
	capacity := node.Status.Allocatable[name]
	wants, has := request.Value(), capacity.Value()
	if name == corev1.ResourceCPU {
		wants, has = request.MilliValue(), capacity.MilliValue()
	}
	return "OutOf" + string(name), fmt.Sprintf("Node didn't have enough resource: %s, requested: %d, used: 0, capacity: %d", name, wants, has)
}

// tooLarge returns the first request that not even the empty node could meet.
func tooLarge(pod *corev1.Pod, node *corev1.Node) (corev1.ResourceName, resource.Quantity) {
	for _, c := range pod.Spec.Containers {
		for _, name := range slices.Sorted(maps.Keys(c.Resources.Requests)) {
			request := c.Resources.Requests[name]
			if request.Cmp(node.Status.Allocatable[name]) > 0 {
				return name, request
			}
		}
	}
	return "", resource.Quantity{}
}

// reject takes a moment, because a controller replaces each rejected pod at once.
func (s *standIn) reject(ctx context.Context, pod *corev1.Pod, run *podRun, reason, message string) (time.Duration, error) {
	if run.rejecting.IsZero() {
		run.rejecting = time.Now()
		s.record(pod, "", warning(reason, message))
	}
	if left := moment - time.Since(run.rejecting); left > 0 {
		return left, nil
	}
	return forever, s.writeStatus(ctx, pod, &corev1.PodStatus{
		Phase: corev1.PodFailed, Reason: reason, Message: "Pod was rejected: " + message,
		StartTime: new(metav1.Now().Rfc3339Copy()), QOSClass: pod.Status.QOSClass,
	})
}
