package rollout

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/internal/words"
	"example.com/kubectl-release/pkg/kube"
)

// pod is a pod as it is now, with what has been seen of its past. Its times are on our clock, which may differ
// from the cluster's.
type pod struct {
	object      *kube.Object
	name, node  string
	uid, owner  types.UID
	revision    string // a StatefulSet's or a DaemonSet's
	phase       corev1.PodPhase
	terminating bool
	stopsBy     time.Time // the end of a terminating pod's grace period
	ready       bool
	readySince  time.Time
	placedAt    time.Time // when it was first seen on its node
	unscheduled string    // the scheduler's reason
	nominated   bool      // the scheduler is making room for it
	rejection   string    // why its kubelet has refused to run it
	acceptedAt  time.Time // when it was first seen to be past the point where a kubelet can reject it, or to wait for a node
	containers  []container
	allowances  map[string]time.Duration // by container
}

type container struct {
	corev1.ContainerStatus
	longRunning bool      // it is meant to keep running, so that any exit is a crash
	since       time.Time // when it began to have the present kind of fault, or none
	pullCause   string    // kept, because the back-off that follows a failed pull may not repeat it
	failedPulls int
	restartedAt time.Time // zero if it has not been seen to restart
	upSince     time.Time
}

// parsePod reads a pod. last is the same pod as it was seen before, or nil.
func parsePod(obj *kube.Object, last *pod, now time.Time) *pod {
	status := decode[corev1.PodStatus](obj.Object, "status")
	p := &pod{
		object: obj, name: obj.GetName(), uid: obj.GetUID(), owner: controllerOf(obj), phase: status.Phase,
		node: nested.Get[string](obj.Object, "spec", "nodeName"), revision: label(obj, appsv1.ControllerRevisionHashLabelKey),
	}
	if deletion := obj.GetDeletionTimestamp(); deletion != nil {
		p.terminating, p.stopsBy = true, deletion.Time
	}
	for _, c := range status.Conditions {
		switch {
		case c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue:
			p.ready, p.readySince = true, onOurClock(c.LastTransitionTime.Time, last != nil, now)
		case c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse:
			p.unscheduled = cmp.Or(c.Message, c.Reason)
		}
	}
	if p.placedAt = now; last != nil && last.node == p.node {
		p.placedAt = last.placedAt
	}
	if last != nil && last.ready && p.ready {
		p.readySince = last.readySince
	}
	p.nominated = status.NominatedNodeName != ""
	p.parseContainers(status, last, now)
	p.parseAdmission(status, last, now)
	return p
}

func (p *pod) parseContainers(status corev1.PodStatus, last *pod, now time.Time) {
	if last != nil {
		p.allowances = last.allowances
	} else {
		p.allowances = startAllowances(p.object)
	}
	const always = string(corev1.RestartPolicyAlways)
	restartsAlways := cmp.Or(nested.Get[string](p.object.Object, "spec", "restartPolicy"), always) == always
	sidecars := map[string]bool{}
	for _, c := range nested.Items(p.object.Object, "spec", "initContainers") {
		sidecars[nested.Get[string](c, "name")] = c["restartPolicy"] == always
	}
	for i, s := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		c := parseContainer(s, last.container(s.Name), last != nil, now)
		c.longRunning = restartsAlways && (i >= len(status.InitContainerStatuses) || sidecars[s.Name])
		c.noteFault(last.container(s.Name), now)
		p.containers = append(p.containers, c)
	}
}

func (p *pod) parseAdmission(status corev1.PodStatus, last *pod, now time.Time) {
	message, rejected := strings.CutPrefix(status.Message, "Pod was rejected: ")
	switch {
	case p.phase == corev1.PodFailed && (rejected || status.Reason != "" && p.started() == 0 && !p.terminating):
		p.rejection = clause(status.Reason, message)
	case last != nil && !last.acceptedAt.IsZero():
		p.acceptedAt = last.acceptedAt
	case len(p.containers) > 0 || p.unscheduled != "":
		p.acceptedAt = now
	}
}

// onOurClock converts a time from the cluster, which is truncated to seconds. A change that we see as it happens counts
// as very recent.
func onOurClock(stamp time.Time, witnessed bool, now time.Time) time.Time {
	if stamp.After(now) || witnessed && now.Sub(stamp) > 2*time.Second {
		return now
	}
	return stamp
}

func parseContainer(status corev1.ContainerStatus, last *container, witnessed bool, now time.Time) container {
	c := container{since: now}
	if last != nil {
		c = *last
	}
	c.ContainerStatus = status
	restarted := last != nil && status.RestartCount > last.RestartCount
	if restarted {
		c.restartedAt = now
	}
	if running := status.State.Running; running != nil && (last == nil || last.State.Running == nil || restarted) {
		// The part of a second that the timestamp has lost must not count as time that the container has stayed up.
		c.upSince = onOurClock(running.StartedAt.Add(time.Second), witnessed, now)
	}
	return c
}

// noteFault keeps track of how long the container has had its fault, and of its failed pulls.
func (c *container) noteFault(last *container, now time.Time) {
	var lastFault Reason
	var lastWaiting string
	if last != nil {
		lastFault, lastWaiting = last.fault(), last.waiting()
	}
	if c.fault() != lastFault {
		c.since, c.failedPulls, c.pullCause = now, 0, ""
	}
	if c.fault() == ImagePull {
		failed := c.waiting() != "ImagePullBackOff"
		if failed && lastWaiting != c.waiting() || c.failedPulls == 0 {
			c.failedPulls++
		}
		if failed || c.pullCause == "" {
			c.pullCause = cmp.Or(c.State.Waiting.Message, c.waiting())
		}
	}
}

func (p *pod) container(name string) *container {
	if p != nil {
		if i := slices.IndexFunc(p.containers, func(c container) bool { return c.Name == name }); i >= 0 {
			return &p.containers[i]
		}
	}
	return nil
}

func (p *pod) ended() bool { return p.phase == corev1.PodSucceeded || p.phase == corev1.PodFailed }

// active reports whether the pod counts towards its controller's replicas.
func (p *pod) active() bool { return !p.terminating && !p.ended() }

func (p *pod) available(minReadySeconds int, now time.Time) bool {
	return p.ready && now.Sub(p.readySince) >= time.Duration(minReadySeconds)*time.Second
}

// started counts the containers that have run.
func (p *pod) started() int {
	n := 0
	for i := range p.containers {
		if p.containers[i].hasRun() {
			n++
		}
	}
	return n
}

// beingCreated reports whether the pod has a node, which has not started any of its containers yet.
func (p *pod) beingCreated() bool {
	return p.node != "" && p.active() && p.started() == 0 &&
		!slices.ContainsFunc(p.containers, func(c container) bool { return c.fault() != "" })
}

// creatingContainers reports whether the pod's node is busy with a container that has no fault, for example pulling its
// image.
func (p *pod) creatingContainers() bool {
	return p.beingCreated() || slices.ContainsFunc(p.containers, func(c container) bool { return c.waiting() == "ContainerCreating" })
}

// ordinal is the number at the end of the name of a StatefulSet's pod.
func (p *pod) ordinal() int {
	n, _ := strconv.Atoi(p.name[strings.LastIndexByte(p.name, '-')+1:])
	return n
}

// daemonNode is the node that a DaemonSet's pod is for, even before it is scheduled.
func (p *pod) daemonNode() string {
	if p.node != "" {
		return p.node
	}
	selector := decode[corev1.NodeSelector](p.object.Object, "spec", "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
	for _, term := range selector.NodeSelectorTerms {
		for _, match := range term.MatchFields {
			if len(match.Values) == 1 {
				return match.Values[0]
			}
		}
	}
	return ""
}

func (c *container) waiting() string {
	if c.State.Waiting == nil {
		return ""
	}
	return c.State.Waiting.Reason
}

func (c *container) hasRun() bool { return c.State.Running != nil || c.lastExit() != nil }

func (c *container) lastExit() *corev1.ContainerStateTerminated {
	return cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
}

// fault says what keeps the container from running at this moment, if anything does.
func (c *container) fault() Reason {
	switch c.waiting() {
	case "ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "RegistryUnavailable", "SignatureValidationFailed", "ImageInspectError":
		return ImagePull
	case "CreateContainerConfigError":
		if words.Mentions(c.State.Waiting.Message, "not found", "couldn't find key") {
			return MissingConfig
		}
		return CrashLoop
	case "CrashLoopBackOff", "RunContainerError", "CreateContainerError", "PostStartHookError":
		return CrashLoop
	}
	if exit := c.State.Terminated; exit != nil && (exit.ExitCode != 0 || c.longRunning) {
		return CrashLoop
	}
	return ""
}

// justRestarted reports whether the container runs again after an exit, but not yet for long enough to trust. One
// with no readiness probe is ready between any two crashes.
func (c *container) justRestarted(now time.Time) bool {
	return c.State.Running != nil && c.lastExit() != nil && now.Sub(c.upSince) < min(c.lastRun()+minUptime, maxUptime)
}

// lastRun is how long the container ran before its last exit.
func (c *container) lastRun() time.Duration {
	exit := c.lastExit()
	if exit == nil || exit.StartedAt.Unix() <= 0 { // one that could not be started has no such time
		return 0
	}
	return max(exit.FinishedAt.Sub(exit.StartedAt.Time), 0)
}
