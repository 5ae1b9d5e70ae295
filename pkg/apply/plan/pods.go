package plan

import (
	"slices"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

// podsOf returns the pods that a workload or a Job selects, or a Pod itself.
func (f *facts) podsOf(obj *kube.Object) List {
	if kube.RefOf(obj).IsPod() {
		return List{Items: []*kube.Object{obj}}
	}
	return f.list(Query{Resource: kube.Pods, Namespace: obj.GetNamespace(), ListOptions: kube.ListOptions{Labels: rollout.PodSelector(obj)}})
}

func isScheduled(pod *kube.Object) bool {
	return nested.Get[string](pod.Object, "spec", "nodeName") != ""
}

func podHasEnded(pod *kube.Object) bool {
	phase := nested.Get[string](pod.Object, "status", "phase")
	return phase == "Succeeded" || phase == "Failed"
}

// containerStatuses returns the statuses of a pod's init containers, and then those of its containers.
func containerStatuses(pod *kube.Object) []map[string]any {
	return slices.Concat(nested.Items(pod.Object, "status", "initContainerStatuses"), nested.Items(pod.Object, "status", "containerStatuses"))
}

// hasEnded reports whether a Job or a Pod will run no more.
func hasEnded(obj *kube.Object) bool {
	if kube.RefOf(obj).IsPod() {
		return podHasEnded(obj)
	}
	return slices.ContainsFunc(nested.Items(obj.Object, "status", "conditions"), func(condition map[string]any) bool {
		return condition["status"] == "True" && (condition["type"] == "Complete" || condition["type"] == "Failed")
	})
}

// runsOrWillRun reports whether a pod runs a container, or is about to. One that is stuck is not.
func runsOrWillRun(pod *kube.Object) bool {
	statuses := containerStatuses(pod)
	runs := slices.ContainsFunc(statuses, func(status map[string]any) bool { return nested.Get[any](status, "state", "running") != nil })
	stuck := slices.ContainsFunc(statuses, func(status map[string]any) bool {
		return !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, nested.Get[string](status, "state", "waiting", "reason"))
	})
	unschedulable := slices.ContainsFunc(nested.Items(pod.Object, "status", "conditions"), func(condition map[string]any) bool {
		return condition["type"] == "PodScheduled" && condition["status"] == "False"
	})
	return !podHasEnded(pod) && (runs || !stuck && !unschedulable)
}

// isRunning reports whether a Job or a Pod is running or about to run. If its pods cannot be listed, it may be.
func (f *facts) isRunning(obj *kube.Object) bool {
	if hasEnded(obj) || nested.Get[bool](obj.Object, "spec", "suspend") {
		return false
	}
	pods := f.podsOf(obj)
	notStarted := len(pods.Items) == 0 && nested.Get[string](obj.Object, "status", "startTime") == ""
	return pods.Err != nil || notStarted || slices.ContainsFunc(pods.Items, runsOrWillRun)
}

// usedBy lists the ConfigMaps, Secrets and the ServiceAccount that the pods of obj need.
func usedBy(obj *kube.Object) []kube.Ref {
	account := kube.Ref{Kind: "ServiceAccount", Namespace: obj.GetNamespace(), Name: nested.Get[string](kube.PodSpec(obj), "serviceAccountName")}
	return append(kube.ConfigOf(obj), account)
}
