package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

// Prune deletes those of the plan's dropped objects that only accepts, or all if it is nil. With wait, it
// returns when they are gone.
func (e *Executor) Prune(ctx context.Context, plan *Plan, only func(*Change) bool, wait bool) error {
	changes := plan.Filter(func(c *Change) bool { return c.Action == Delete && !c.Done && (only == nil || only(c)) })
	r := &run{Executor: e, plan: plan, total: len(changes)}

	// An operator must outlive the objects whose finalizers it removes, so those go first and are waited for.
	// With --delete-data, a CRD takes other such objects with it.
	var first, definitions, rest []*Change
	hasOperator := slices.ContainsFunc(changes, func(c *Change) bool { return rollout.IsWorkload(c.Ref) || isCRD(c.Ref) })
	for _, c := range changes {
		switch {
		case isCRD(c.Ref) && plan.request.DeleteData:
			definitions = append(definitions, c)
		case hasOperator && needsController(c):
			first = append(first, c)
		default:
			rest = append(rest, c)
		}
	}
	for _, stage := range [][]*Change{first, definitions} {
		if err := r.deleteAll(ctx, stage, true); err != nil {
			return err
		}
	}
	return r.deleteAll(ctx, rest, wait)
}

// needsController reports whether deleting an object may need the help of a controller outside Kubernetes itself.
func needsController(c *Change) bool {
	return !merge.IsBuiltIn(c.Resource.GVK()) || !rollout.IsWorkload(c.Ref) && !HoldsData(c.Ref) &&
		slices.ContainsFunc(c.Live.GetFinalizers(), func(finalizer string) bool {
			return !strings.Contains(finalizer, "kubernetes.io/") && strings.Contains(finalizer, "/")
		})
}

func (r *run) deleteAll(ctx context.Context, changes []*Change, wait bool) error {
	if len(changes) == 0 {
		return nil
	}
	err := r.eachKind(ctx, changes, func(c *Change) error {
		if err := r.delete(ctx, c, cmp.Or(r.Cascade, metav1.DeletePropagationBackground)); err != nil {
			return err
		}
		c.Done = true
		r.step(c)
		return nil
	})
	if err == nil && wait {
		// Only now, since one object may have to wait for another, as a claim does for its pods.
		err = r.eachKind(ctx, changes, func(c *Change) error { return r.awaitGone(ctx, c) })
	}
	return cmp.Or(err, r.plan.Err())
}

// delete removes the very object that was planned for. If that has changed, it may have a new owner or a new policy.
func (r *run) delete(ctx context.Context, c *Change, cascade metav1.DeletionPropagation) error {
	if isCRD(c.Ref) && !r.plan.request.DeleteData {
		// Someone may have made an object since the plan, which does not change the CRD's version.
		if reason := whyCRDStays(ctx, r.Client, c.Live, nil); reason != "" {
			c.keep(reason)
			return nil
		}
	}
	for live, conflicts := c.Live, 0; ; conflicts++ {
		if err := r.guard(); err != nil {
			return err
		}
		gone, err := r.Client.Delete(ctx, c.Resource, c.Ref.Namespace, c.Ref.Name, metav1.DeleteOptions{
			PropagationPolicy: &cascade,
			Preconditions:     &metav1.Preconditions{UID: new(live.GetUID()), ResourceVersion: new(live.GetResourceVersion())},
		})
		if apierrors.IsConflict(err) && conflicts < maxConflicts {
			if live, err = r.Client.Get(ctx, c.Resource, c.Ref.Namespace, c.Ref.Name); err == nil {
				if reason := r.changedHands(c, live); reason == "" {
					continue
				} else if c.Action == Delete {
					c.keep(reason)
				} else {
					err = fmt.Errorf("it was not recreated, because %s", reason)
				}
			}
		}
		if err == nil && !gone && c.Action != Keep {
			c.leaving = c.Live
		}
		if apierrors.IsNotFound(err) {
			return nil
		}
		return err
	}
}

// changedHands says why an object that has changed since the plan may no longer be deleted, or "".
func (r *run) changedHands(c *Change, live *kube.Object) string {
	switch {
	case live.GetUID() != c.Live.GetUID():
		return "someone else has made it anew"
	case OwnerOf(live) == OwnerOf(c.Live) && hasKeepPolicy(live) == hasKeepPolicy(c.Live):
		return ""
	}
	return notOursToDelete(live, r.plan.request.Owner)
}

func (r *run) awaitGone(ctx context.Context, c *Change) error {
	if c.leaving == nil {
		return nil
	}
	var finalizers []string
	err := r.await(ctx, c, "go", func(obj *kube.Object) bool {
		if obj != nil {
			finalizers = obj.GetFinalizers()
		}
		return obj == nil || obj.GetUID() != c.leaving.GetUID()
	})
	if err != nil && len(finalizers) > 0 {
		return fmt.Errorf("%w; it waits for the finalizer %s, so check the controller behind that, or remove the finalizer if that is gone for good", err, strings.Join(finalizers, ", "))
	}
	return err
}

// makeRoom deletes an object that is to be recreated. A StatefulSet leaves its pods and claims to its successor.
func (r *run) makeRoom(ctx context.Context, c *Change) error {
	cascade := metav1.DeletePropagationBackground
	if isStatefulSet(c.Ref) {
		cascade = metav1.DeletePropagationOrphan
	}
	if err := r.delete(ctx, c, cascade); err != nil {
		return err
	}
	if err := r.awaitGone(ctx, c); err != nil {
		return err
	}
	if isStatefulSet(c.Ref) {
		if err := r.relabelPods(ctx, c); err != nil {
			return err
		}
	}
	c.Live, c.Input.Live = nil, nil
	return nil
}

// relabelPods lets a StatefulSet with a new selector adopt the old one's pods, which hold the names that it needs.
func (r *run) relabelPods(ctx context.Context, c *Change) error {
	selectorOf := func(set *kube.Object) labels.Set {
		selector, _, _ := unstructured.NestedStringMap(set.Object, "spec", "selector", "matchLabels")
		return selector
	}
	before, after := selectorOf(c.Live), selectorOf(c.Desired)
	if labels.Equals(before, after) {
		return nil
	}
	pods, err := r.Client.List(ctx, kube.Pods, c.Ref.Namespace, kube.ListOptions{Labels: before.String()})
	if err != nil {
		return err
	}
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"labels": after}})
	for _, pod := range pods.Items {
		if err == nil && pod.GetGenerateName() == c.Ref.Name+"-" && metav1.GetControllerOf(pod) == nil {
			_, err = r.Client.Patch(ctx, kube.Pods, c.Ref.Namespace, pod.GetName(), types.MergePatchType, patch, kube.WriteOptions{})
		}
	}
	return err
}
