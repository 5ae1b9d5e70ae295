package rollout

import (
	"context"
	"slices"
	"sync"

	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/kube"
)

// lookUpExpectations reads, before a wait, whether a controller will ever act on the targets for which that is not
// certain. Workloads need no request.
func lookUpExpectations(ctx context.Context, client *kube.Client, trackers []*tracker) {
	silent, unbound := map[kube.Resource][]*tracker{}, map[string][]*tracker{}
	for _, t := range trackers {
		switch {
		case !t.Blocking:
		case lacksStatus(t.current):
			silent[t.Resource] = append(silent[t.Resource], t)
		case awaitsAnyVolume(t.current) && !slices.ContainsFunc(trackers, func(other *tracker) bool { return other.mounts(t.ref) }):
			class := nested.Get[string](t.current.Object, "spec", "storageClassName")
			unbound[class] = append(unbound[class], t)
		}
	}
	var group sync.WaitGroup
	for res, members := range silent {
		group.Go(func() {
			served := othersHaveStatus(ctx, client, res, members[0].ref.Namespace)
			for _, t := range members {
				t.kindIsServed = served
			}
		})
	}
	for class, members := range unbound {
		group.Go(func() {
			firstUse := bindsOnFirstUse(ctx, client, class)
			for _, t := range members {
				t.awaitsFirstUse = firstUse
			}
		})
	}
	markStatusless(ctx, client, trackers)
	group.Wait()
}

// othersHaveStatus samples a kind's objects in all namespaces or, if that is forbidden, in one.
func othersHaveStatus(ctx context.Context, client *kube.Client, res kube.Resource, namespace string) bool {
	sample := kube.ListOptions{Limit: 50}
	list, err := client.List(ctx, res, "", sample)
	if apierrors.IsForbidden(err) && res.Namespaced {
		list, err = client.List(ctx, res, namespace, sample)
	}
	return err == nil && slices.ContainsFunc(list.Items, hasStatus)
}

// bindsOnFirstUse also accepts a class that we may not read, so that a missing permission does not cause a failure.
func bindsOnFirstUse(ctx context.Context, client *kube.Client, name string) bool {
	if name == "" {
		return false
	}
	classes := kube.Resource{Group: storagev1.GroupName, Version: "v1", Kind: "StorageClass", Plural: "storageclasses"}
	class, err := client.Get(ctx, classes, "", name)
	if err != nil {
		return apierrors.IsForbidden(err)
	}
	return nested.Get[string](class.Object, "volumeBindingMode") == string(storagev1.VolumeBindingWaitForFirstConsumer)
}

// awaitsAnyVolume reports whether obj is a PersistentVolumeClaim for which nobody has begun to find a volume.
func awaitsAnyVolume(obj *kube.Object) bool {
	return kube.RefOf(obj).Is("", kube.Claims.Kind) && nested.Get[string](obj.Object, "spec", "volumeName") == "" &&
		kube.Annotation(obj, "volume.kubernetes.io/selected-node") == "" && kube.Annotation(obj, "volume.kubernetes.io/storage-provisioner") == ""
}

// mounts reports whether the target starts pods now that use a PersistentVolumeClaim. A CronJob does not.
func (t *tracker) mounts(claim kube.Ref) bool {
	startsPods := t.ref.RunsOnce() && !nested.Get[bool](t.current.Object, "spec", "suspend") ||
		t.workload != nil && (t.workload.replicas() > 0 || t.ref.Kind == daemonSet)
	return startsPods && t.ref.Namespace == claim.Namespace &&
		slices.ContainsFunc(kube.ClaimsOf(t.current), func(c kube.Claim) bool { return c.Covers(claim.Name) })
}

// markStatusless finds the custom resources whose kind has no status subresource. A deploy has already run discovery.
// Without discovery, each resource gets a short wait for a status.
func markStatusless(ctx context.Context, client *kube.Client, trackers []*tracker) {
	silent := slices.DeleteFunc(slices.Clone(trackers), func(t *tracker) bool { return !lacksStatus(t.current) })
	if len(silent) == 0 {
		return
	}
	discovery, err := client.Discover(ctx)
	if err != nil {
		return
	}
	withStatus := discovery.WithStatus()
	for _, t := range silent {
		kind := t.Resource.GVK().GroupKind()
		_, known := discovery.Preferred(kind)
		t.statusless = known && !withStatus[kind]
	}
}
