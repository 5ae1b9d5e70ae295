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
	address             string
	mounted             bool
	obstacle            event
	containers          map[string]*containerRun
	rejecting, stopping time.Time
}

func (s *standIn) syncPod(ctx context.Context, pod *corev1.Pod) (time.Duration, error) {
	if pod.Spec.NodeName == "" {
		return s.schedule(ctx, pod)
	}
	run := s.runOf(pod)
	node, err := s.nodes.Get(pod.Spec.NodeName)
	if err != nil || !isUp(node) {
		return recheck, nil
	}
	if pod.DeletionTimestamp != nil {
		return s.stop(ctx, pod, run)
	}
	if hasEnded(pod) {
		return forever, nil
	}
	if pod.Status.StartTime == nil {
		if reason, message := rejection(pod, node); reason != "" {
			return s.reject(ctx, pod, run, reason, message)
		}
	}
	if !run.mounted {
		obstacle := s.mountObstacle(ctx, pod)
		if obstacle != run.obstacle {
			s.record(pod, "", obstacle)
		}
		run.obstacle, run.mounted = obstacle, obstacle == event{}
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
	left := min(takes, grace) - time.Since(run.stopping)
	if left > 0 && !hasEnded(pod) {
		return left, nil
	}
	if !hasEnded(pod) {
		// The write brings the pod back here.
		return forever, s.writeStatus(ctx, pod, stoppedStatus(pod, run, takes > grace))
	}
	return forever, s.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
	})
}

// stoppedStatus is the last status of a deleted pod. Its containers end by a signal, so it is Failed for a moment.
func stoppedStatus(pod *corev1.Pod, run *podRun, killed bool) *corev1.PodStatus {
	status, now := pod.Status.DeepCopy(), metav1.Now().Rfc3339Copy()
	for _, list := range [][]corev1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses} {
		for i := range list {
			c := &list[i]
			exit := &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "ContainerStatusUnknown"}
			switch {
			case c.State.Terminated != nil:
				continue
			case c.State.Running != nil:
				exit.Reason, exit.StartedAt, exit.FinishedAt, exit.ContainerID = "Error", c.State.Running.StartedAt, now, c.ContainerID
				if !killed {
					exit.ExitCode = 143
				}
			case c.LastTerminationState.Terminated != nil:
				exit = c.LastTerminationState.Terminated
			}
			c.State, c.Ready, c.Started = corev1.ContainerState{Terminated: exit}, false, new(false)
		}
	}
	status.Phase = corev1.PodFailed
	setConditions(run, status)
	return status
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
	status.Phase, status.ObservedGeneration = phase(pod, status), pod.Generation
	setConditions(run, status)
}

func setConditions(run *podRun, status *corev1.PodStatus) {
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
	ended := status.Phase == corev1.PodSucceeded || status.Phase == corev1.PodFailed
	ready := len(unready) == 0 && !ended
	setCondition(status, corev1.PodScheduled, true, "", "")
	setCondition(status, corev1.PodReadyToStartContainers, run.mounted && !ended, "", "")
	setCondition(status, corev1.PodInitialized, initialized, "ContainersNotInitialized", "")
	setCondition(status, corev1.ContainersReady, ready, reason, message)
	setCondition(status, corev1.PodReady, ready, reason, message)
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
