package standin

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// podRun is what a kubelet remembers of a pod. Only the worker that holds the pod touches it.
type podRun struct {
	address    string
	mounted    bool
	obstacle   warning
	containers map[string]*containerRun
	stopping   time.Time
}

func (s *standIn) syncPod(ctx context.Context, pod *corev1.Pod) (time.Duration, error) {
	if pod.Spec.NodeName == "" {
		return s.schedule(ctx, pod)
	}
	run := s.runOf(pod)
	if node, err := s.nodes.Get(pod.Spec.NodeName); err != nil || !isUp(node) {
		return recheck, nil
	}
	if pod.DeletionTimestamp != nil {
		return s.stop(ctx, pod, run)
	}
	if hasEnded(pod) {
		return forever, nil
	}
	if !run.mounted {
		obstacle := s.mountObstacle(ctx, pod)
		if obstacle != run.obstacle {
			s.warn(pod, "", obstacle)
		}
		run.obstacle, run.mounted = obstacle, obstacle == warning{}
	}
	status := pod.Status.DeepCopy()
	again := s.runContainers(ctx, pod, run, status)
	summarize(pod, run, status)
	if status.Phase == corev1.PodSucceeded {
		if err := s.noteSecretMaker(ctx, pod); err != nil {
			return 0, err
		}
	}
	return again, s.writeStatus(ctx, pod, status)
}

func hasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func (s *standIn) runOf(pod *corev1.Pod) *podRun {
	s.mu.Lock()
	defer s.mu.Unlock()
	// The pod may have gone, and been forgotten, since this worker took it.
	if current, err := s.pods.Pods(pod.Namespace).Get(pod.Name); err != nil || current.UID != pod.UID || hasEnded(pod) {
		delete(s.placements, pod.UID)
		return &podRun{containers: map[string]*containerRun{}}
	}
	if _, placed := s.placements[pod.UID]; !placed {
		s.note(pod, placementOf(pod))
	}
	if s.runs[pod.UID] == nil {
		n := s.placements[pod.UID].order
		s.runs[pod.UID] = &podRun{address: fmt.Sprintf("10.244.%d.%d", n/250%250, n%250+1), containers: map[string]*containerRun{}}
	}
	return s.runs[pod.UID]
}

func (s *standIn) stop(ctx context.Context, pod *corev1.Pod, run *podRun) (time.Duration, error) {
	if run.stopping.IsZero() {
		run.stopping = time.Now()
	}
	var takes time.Duration
	for _, c := range pod.Spec.Containers {
		takes = max(takes, fateOf(c.Image).stops)
	}
	grace := time.Duration(*pod.DeletionGracePeriodSeconds) * time.Second
	if grace == 0 {
		return forever, nil // only finalizers keep it
	}
	if left := min(takes, grace) - time.Since(run.stopping); left > 0 {
		return left, nil
	}
	return forever, s.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
	})
}

// summarize derives the pod's phase and conditions from its containers.
func summarize(pod *corev1.Pod, run *podRun, status *corev1.PodStatus) {
	if status.StartTime == nil {
		status.StartTime = new(metav1.Now().Rfc3339Copy())
	}
	status.HostIP, status.HostIPs = "127.0.0.1", []corev1.HostIP{{IP: "127.0.0.1"}}
	if run.mounted && run.address != "" && !pod.Spec.HostNetwork {
		status.PodIP, status.PodIPs = run.address, []corev1.PodIP{{IP: run.address}}
	}
	status.Phase = phase(pod, status)

	var unready []string
	initialized := true
	for _, c := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		if !c.Ready {
			unready = append(unready, c.Name)
		}
		initialized = initialized && (c.State.Waiting == nil || c.State.Waiting.Reason != podInitializing)
	}
	reason, message := "ContainersNotReady", fmt.Sprintf("containers with unready status: %v", unready)
	switch status.Phase {
	case corev1.PodSucceeded:
		reason, message = "PodCompleted", ""
	case corev1.PodFailed:
		reason, message = "PodFailed", ""
	}
	setCondition(status, corev1.PodScheduled, true, "", "")
	setCondition(status, corev1.PodInitialized, initialized, "ContainersNotInitialized", "")
	setCondition(status, corev1.ContainersReady, len(unready) == 0, reason, message)
	setCondition(status, corev1.PodReady, len(unready) == 0, reason, message)
}

func phase(pod *corev1.Pod, status *corev1.PodStatus) corev1.PodPhase {
	failed := func(c corev1.ContainerStatus) bool {
		return c.State.Terminated != nil && c.State.Terminated.ExitCode != 0
	}
	neverRan := func(c corev1.ContainerStatus) bool {
		return c.State.Waiting != nil && c.LastTerminationState.Terminated == nil
	}
	goesOn := func(c corev1.ContainerStatus) bool {
		return c.State.Terminated == nil || failed(c) && pod.Spec.RestartPolicy != corev1.RestartPolicyNever
	}
	switch {
	case pod.Spec.RestartPolicy == corev1.RestartPolicyNever && slices.ContainsFunc(status.InitContainerStatuses, failed):
		return corev1.PodFailed
	case slices.ContainsFunc(status.ContainerStatuses, neverRan):
		return corev1.PodPending
	case slices.ContainsFunc(status.ContainerStatuses, goesOn):
		return corev1.PodRunning
	case slices.ContainsFunc(status.ContainerStatuses, failed):
		return corev1.PodFailed
	default:
		return corev1.PodSucceeded
	}
}

// setCondition reports whether it changed anything. The reason and the message explain only a false condition.
func setCondition(status *corev1.PodStatus, kind corev1.PodConditionType, holds bool, reason, message string) bool {
	want := corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now().Rfc3339Copy()}
	if !holds {
		want.Status, want.Reason, want.Message = corev1.ConditionFalse, reason, message
	}
	for i, have := range status.Conditions {
		if have.Type == kind {
			if have.Status == want.Status {
				want.LastTransitionTime = have.LastTransitionTime
			}
			status.Conditions[i] = want
			return have != want
		}
	}
	status.Conditions = append(status.Conditions, want)
	return true
}

func (s *standIn) writeStatus(ctx context.Context, pod *corev1.Pod, status *corev1.PodStatus) error {
	if equality.Semantic.DeepEqual(&pod.Status, status) {
		return nil
	}
	updated := *pod
	updated.Status, updated.ManagedFields = *status, nil
	_, err := s.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, &updated, metav1.UpdateOptions{})
	return err
}
