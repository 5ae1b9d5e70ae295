package plan

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

// MakeRoom returns the Planner for deleting dropped workloads before the rollout has succeeded. It deletes only those
// whose pods hold what the new pods lack. The plan's notices say what it does.
func (p *Plan) MakeRoom(shortage rollout.Shortage, journal Journal) Planner {
	return func(seen *Observation) (*Plan, *Needs, error) {
		f := &facts{seen: seen}
		candidates := p.Filter(func(c *Change) bool { return c.dropsWorkload() && !journal.hasApplied(c) })
		var holders []*Change
		if i := slices.IndexFunc(p.Changes, func(c *Change) bool { return c.Ref == shortage.Workload }); i >= 0 && len(candidates) > 0 {
			holders = f.holders(shortage, p.Changes[i].Resource, candidates)
		}
		if f.needs != nil {
			return nil, f.needs, nil
		}
		room := *p
		room.journal, room.Notices, room.only = journal, nil, map[changeID]bool{}
		for _, c := range holders {
			// The deploy may still fail, and an undo can restore pods but not PersistentVolumeClaims.
			if deletesClaims(c.Live, whenDeleted) {
				const notice = "%s uses resources that %s needs, but is kept until the rollout succeeds, because its PVCs would be deleted too; %s deletes it first"
				room.Notices, room.only = []string{fmt.Sprintf(notice, c.Ref, shortage.Workload, recreateFlag(c.Ref, p.Changes))}, map[changeID]bool{}
				break
			}
			room.only[c.id] = true
			room.Notices = append(room.Notices, fmt.Sprintf("deleting %s now, because its pods use resources that the pods of %s need", c.Ref, shortage.Workload))
		}
		return room.with(p.all), nil, nil
	}
}

// holders returns the candidates that must be deleted, or none if deleting them would not help.
func (f *facts) holders(shortage rollout.Shortage, res kube.Resource, candidates []*Change) []*Change {
	waiting := f.object(Address{Resource: res, Ref: shortage.Workload})
	pods := map[*Change][]*kube.Object{}
	for _, c := range candidates {
		pods[c] = filter(f.podsOf(c.Live).Items, func(pod *kube.Object) bool { return !podHasEnded(pod) && isPodOf(c.Ref, pod) })
	}
	var quota *kube.Object
	if shortage.Quota != "" {
		ref := kube.Ref{Kind: kube.Quotas.Kind, Namespace: shortage.Workload.Namespace, Name: shortage.Quota}
		quota = f.object(Address{Resource: kube.Quotas, Ref: ref})
	}
	switch {
	case waiting == nil:
		return nil
	case shortage.Quota == "":
		return filter(candidates, func(c *Change) bool {
			return slices.ContainsFunc(pods[c], func(pod *kube.Object) bool { return sharesPortOrVolume(waiting, pod) })
		})
	case quota == nil:
		return nil
	}
	lacking := quotaLacking(shortage.Requested, waiting, quota)
	var holders []*Change
	for _, c := range candidates {
		if c.Ref.Namespace == shortage.Workload.Namespace && subtractQuotaUsage(lacking, pods[c]) {
			holders = append(holders, c)
		}
	}
	if len(lacking) > 0 {
		return nil
	}
	return holders
}

// isPodOf distinguishes a workload's pods from those of its successor, which may have the same labels.
func isPodOf(workload kube.Ref, pod *kube.Object) bool {
	prefix := workload.Name + "-"
	if hash := pod.GetLabels()["pod-template-hash"]; workload.Kind == kube.Deployments.Kind {
		prefix += hash + "-"
	}
	return pod.GetGenerateName() == prefix
}

// quotaLacking returns how much more of each resource the quota needs for all the pods that the workload lacks.
func quotaLacking(perPod corev1.ResourceList, workload, quota *kube.Object) corev1.ResourceList {
	progress := rollout.Report(workload)
	pods := int64(max(progress.Budget.Replicas-progress.Pods.Total(), 1))
	lacking := corev1.ResourceList{}
	for name, requested := range perPod {
		amount := requested.DeepCopy()
		amount.Mul(pods)
		amount.Add(quantityAt(quota.Object, "status", "used", string(name)))
		amount.Sub(quantityAt(quota.Object, "spec", "hard", string(name)))
		if amount.Sign() > 0 {
			lacking[name] = amount
		}
	}
	return lacking
}

// subtractQuotaUsage subtracts what the pods use from lacking, and reports whether they use any of it.
func subtractQuotaUsage(lacking corev1.ResourceList, pods []*kube.Object) (helps bool) {
	for name, amount := range lacking {
		for _, pod := range pods {
			used := podUsage(pod, string(name))
			amount.Sub(used)
			helps = helps || used.Sign() > 0
		}
		lacking[name] = amount
		if amount.Sign() <= 0 {
			delete(lacking, name)
		}
	}
	return helps
}

// podUsage returns what a pod's containers count against one of a quota's names, such as limits.cpu.
func podUsage(pod *kube.Object, name string) (sum resource.Quantity) {
	if name == "pods" || name == "count/pods" {
		return *resource.NewQuantity(1, resource.DecimalSI)
	}
	section := "requests"
	if strings.HasPrefix(name, "limits.") {
		section = "limits"
	}
	for _, container := range nested.Items(pod.Object, "spec", "containers") {
		sum.Add(quantityAt(container, "resources", section, strings.TrimPrefix(name, section+".")))
	}
	return sum
}

// quantityAt returns zero where there is none.
func quantityAt(obj map[string]any, path ...string) resource.Quantity {
	quantity, _ := resource.ParseQuantity(nested.Get[string](obj, path...))
	return quantity
}

// sharesPortOrVolume reports whether a pod holds a host port, a PVC or a disk that the pods of a workload want.
func sharesPortOrVolume(workload, pod *kube.Object) bool {
	held := exclusiveResources(pod)
	return slices.ContainsFunc(exclusiveResources(workload), func(wanted any) bool {
		return slices.ContainsFunc(held, func(other any) bool { return reflect.DeepEqual(wanted, other) })
	}) || slices.ContainsFunc(kube.ClaimsOf(pod), func(claim kube.Claim) bool {
		return usesClaim(workload, kube.Ref{Namespace: pod.GetNamespace(), Name: claim.Name})
	})
}

func exclusiveResources(obj *kube.Object) []any {
	spec, portField := kube.PodSpec(obj), "hostPort"
	if nested.Get[bool](spec, "hostNetwork") {
		portField = "containerPort"
	}
	var resources []any
	for _, container := range kube.Containers(obj) {
		for _, port := range nested.Items(container, "ports") {
			if number := nested.Get[int64](port, portField); number != 0 {
				resources = append(resources, fmt.Sprint(number, "/", port["protocol"]))
			}
		}
	}
	// These are the kinds of disk that the scheduler gives to one pod of a node.
	for _, volume := range nested.Items(spec, "volumes") {
		for _, kind := range []string{"awsElasticBlockStore", "gcePersistentDisk", "iscsi", "rbd"} {
			if volume[kind] != nil {
				resources = append(resources, volume[kind])
			}
		}
	}
	return resources
}
