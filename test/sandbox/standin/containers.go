package standin

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const podInitializing = "PodInitializing"

// containerRun is a container's place in its script.
type containerRun struct {
	steps   []step // the first is the current one
	since   time.Time
	started metav1.Time
	status  corev1.ContainerStatus
}

// runContainers moves each container on, fills in their statuses, and returns the time until the next change.
func (s *standIn) runContainers(ctx context.Context, pod *corev1.Pod, run *podRun, status *corev1.PodStatus) time.Duration {
	again, blocked, reason := forever, !run.mounted, "ContainerCreating"
	if blocked {
		again = recheck
	}
	if len(pod.Spec.InitContainers) > 0 {
		reason = podInitializing
	}
	statusOf := func(list string, c *corev1.Container, policy corev1.RestartPolicy) corev1.ContainerStatus {
		if blocked && run.containers[c.Name] == nil {
			return waitingStatus(c, reason, "")
		}
		current, next := s.runContainer(ctx, pod, run, c, fmt.Sprintf("spec.%s{%s}", list, c.Name), policy)
		again = min(again, next)
		return current
	}

	status.InitContainerStatuses, status.ContainerStatuses = nil, nil
	for _, c := range pod.Spec.InitContainers {
		policy := initPolicy(pod, &c)
		current := statusOf("initContainers", &c, policy)
		if policy == corev1.RestartPolicyAlways {
			blocked = blocked || !*current.Started
		} else {
			current.Ready = current.State.Terminated != nil && current.State.Terminated.ExitCode == 0
			blocked = blocked || !current.Ready
		}
		status.InitContainerStatuses = append(status.InitContainerStatuses, current)
	}
	for _, c := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, statusOf("containers", &c, pod.Spec.RestartPolicy))
	}
	return again
}

// initPolicy is Always for a sidecar. Any other init container runs to its end.
func initPolicy(pod *corev1.Pod, c *corev1.Container) corev1.RestartPolicy {
	switch {
	case c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways:
		return corev1.RestartPolicyAlways
	case pod.Spec.RestartPolicy == corev1.RestartPolicyNever:
		return corev1.RestartPolicyNever
	default:
		return corev1.RestartPolicyOnFailure
	}
}

func waitingStatus(c *corev1.Container, reason, message string) corev1.ContainerStatus {
	return corev1.ContainerStatus{
		Name: c.Name, Image: c.Image, Started: new(false),
		State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}},
	}
}

func (s *standIn) runContainer(ctx context.Context, pod *corev1.Pod, run *podRun, c *corev1.Container, fieldPath string, policy corev1.RestartPolicy) (corev1.ContainerStatus, time.Duration) {
	r := run.containers[c.Name]
	switch {
	case r == nil || r.status.Image != c.Image:
		if missing := s.firstMissing(ctx, pod.Namespace, envReferences(c)); missing != "" {
			obstacle := warning("Failed", "Error: "+missing)
			if obstacle != run.obstacle {
				run.obstacle = obstacle
				s.record(pod, fieldPath, obstacle)
			}
			return waitingStatus(c, "CreateContainerConfigError", missing), recheck
		}
		r = &containerRun{steps: script(pod, c, policy), status: corev1.ContainerStatus{Name: c.Name, Image: c.Image}}
		run.containers[c.Name] = r
		s.record(pod, fieldPath, r.enter()...)
	case r.left() <= 0:
		r.steps = r.steps[1:]
		s.record(pod, fieldPath, r.enter()...)
	}
	return r.status, r.left()
}

// left is the time until the next step.
func (r *containerRun) left() time.Duration {
	if len(r.steps) == 1 || r.steps[0].lasts == forever {
		return forever
	}
	return r.steps[0].lasts - time.Since(r.since)
}

// enter makes the status that of the first step.
func (r *containerRun) enter() []event {
	step, before := r.steps[0], r.status.State
	r.since = time.Now()
	now := metav1.NewTime(r.since).Rfc3339Copy()
	if before.Terminated != nil {
		r.status.LastTerminationState = before
	}
	if before.Running == nil {
		r.started = now
	}
	r.status.State = corev1.ContainerState{Waiting: step.waiting}
	r.status.Ready, r.status.Started, r.status.RestartCount = step.ready, new(step.running && !step.startingUp), step.restarts
	if step.running || step.exit != nil {
		r.status.ImageID, r.status.ContainerID = r.status.Image, fmt.Sprintf("sandbox://%s-%d", r.status.Name, step.restarts)
	}
	if step.running {
		r.status.State.Running = &corev1.ContainerStateRunning{StartedAt: r.started}
	}
	if step.exit != nil {
		exit := *step.exit
		exit.StartedAt, exit.FinishedAt, exit.ContainerID = r.started, now, r.status.ContainerID
		if exit.Reason == startError {
			exit.StartedAt = metav1.Unix(0, 0)
		}
		if step.waiting != nil {
			r.status.LastTerminationState = corev1.ContainerState{Terminated: &exit}
		} else {
			r.status.State.Terminated = &exit
		}
	}
	return step.events
}
