package rollout

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"example.com/kubectl-release/pkg/kube"
)

// Target is an object to wait for or to report on.
type Target struct {
	Resource kube.Resource
	// Object is the object as the write returned it, or as it was last read.
	Object *kube.Object
	// Before is the object as it was before the write; nil if the write created it, or if there was no write.
	Before *kube.Object
	// Created says that the write created it, which a status from its CRD's defaults would otherwise hide.
	Created bool
	// Desired is the object as the chart renders it. Someone else's rollout that changes these fields of the pod
	// template supersedes ours. With nil, any rollout is followed.
	Desired *kube.Object
	// Blocking objects are waited for. The others are reported at the end, if they are not ready then.
	Blocking bool
}

// Options tunes Watch.
type Options struct {
	// Timeout is a hard limit. With none, an object fails when it has made no progress for five minutes, or a
	// Deployment for its own progressDeadlineSeconds, beyond the time that its pods' probes allow.
	Timeout time.Duration
	// Settle is how long a workload's first new pod must stay up before its rollout succeeds. With nil, that is 10 s
	// for a workload with no readiness or startup probe, and nothing for the others.
	Settle *time.Duration
	// WaitForJobs waits until Jobs are complete. Otherwise a Job that has not failed is not waited for.
	WaitForJobs bool
	// DeleteStuckPod, if set, is asked to delete each unready pod that a failed revision has left in a StatefulSet,
	// whose controller would wait for it forever. It is for a rollback, and for a deploy that follows a failed one.
	DeleteStuckPod func(pod *kube.Object) error
	// OnShortage is called at most once for a workload, when its new pods lack something that other pods may hold.
	// It runs on Watch's goroutine, and the grace period for that workload starts when it returns.
	OnShortage func(Shortage)
}

// Shortage is a host port, a volume or quota that a workload's new pods lack.
type Shortage struct {
	Workload kube.Ref
	// Quota names the ResourceQuota that has refused a pod, and Requested is the part of the pod's demand that did
	// not fit. With no Quota, the pod exists, and lacks a host port or a volume.
	Quota     string
	Requested corev1.ResourceList
}

// Outcome is where each target stood when Watch or Survey returned, in the order of the targets.
type Outcome struct {
	Results []Result `json:"results"`
}

// Result is where one target stood.
type Result struct {
	Event
	// Object is the target as it was last seen; nil if it does not exist.
	Object *kube.Object `json:"-"`
}
