package apply

import (
	"cmp"
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
)

var (
	autoscalerKind   = kube.Autoscalers.GVK().GroupKind()
	scaledObjectKind = schema.GroupKind{Group: "keda.sh", Kind: "ScaledObject"}
)

func isScaler(ref kube.Ref) bool {
	kind := schema.GroupKind{Group: ref.Group, Kind: ref.Kind}
	return kind == autoscalerKind || kind == scaledObjectKind
}

// mayBeScaled reports whether an autoscaler could matter to a version of an object.
func mayBeScaled(at located) bool {
	_, hasReplicas := nested.Get[map[string]any](at.Object.Object, "spec")["replicas"]
	return hasReplicas || at.ref.Is("apps", "Deployment") || isStatefulSet(at.ref)
}

// scalerCollections lists where the autoscalers of objects would be.
func scalerCollections(discovery *kube.Discovery, objects []located) []collection {
	var collections []collection
	for _, kind := range []schema.GroupKind{autoscalerKind, scaledObjectKind} {
		res, served := discovery.Preferred(kind)
		for _, at := range objects {
			where := collection{res, at.ref.Namespace}
			if served && where.namespace != "" && mayBeScaled(at) && !slices.Contains(collections, where) {
				collections = append(collections, where)
			}
		}
	}
	return collections
}

func (r *Reader) startScalers(ctx context.Context, discovery *kube.Discovery, objects []located) {
	for _, at := range scalerCollections(discovery, objects) {
		go func() { _, _ = r.List(ctx, at.resource, at.namespace) }() // readScalers gets the result
	}
}

func (o *Observation) readScalers(ctx context.Context, r *Reader, discovery *kube.Discovery) error {
	existing := slices.DeleteFunc(slices.Clone(o.desired), func(at located) bool { return o.live[at.ref] == nil })
	for _, at := range scalerCollections(discovery, existing) {
		scalers, err := r.List(ctx, at.resource, at.namespace)
		if apierrors.IsForbidden(err) {
			continue
		}
		if err != nil {
			return err
		}
		o.scalers[at.namespace] = append(o.scalers[at.namespace], scalers...)
	}
	return nil
}

// scaleTarget is a workload as an autoscaler names it.
type scaleTarget struct{ namespace, kind, name string }

func targetOf(scaler *kube.Object) scaleTarget {
	ref := nested.Get[map[string]any](scaler.Object, "spec", "scaleTargetRef")
	return scaleTarget{scaler.GetNamespace(), cmp.Or(nested.Get[string](ref, "kind"), "Deployment"), nested.Get[string](ref, "name")}
}

// stayingScalers finds the autoscaler that each workload will have once the plan has run. A workload whose
// autoscaler the release drops maps to nil.
func (o *Observation) stayingScalers() map[scaleTarget]*merge.Scaler {
	scalers := map[scaleTarget]*merge.Scaler{}
	for _, p := range o.past {
		if isScaler(p.ref) {
			scalers[targetOf(p.Object)] = nil
		}
	}
	add := func(scaler *kube.Object) {
		least, hasLeast := nested.Get[map[string]any](scaler.Object, "spec")["minReplicas"]
		ref := kube.RefOf(scaler)
		scalers[targetOf(scaler)] = &merge.Scaler{Name: ref.String(), LeavesZero: ref.Kind == scaledObjectKind.Kind || hasLeast && least == int64(0)}
	}
	for _, inNamespace := range o.scalers {
		for _, scaler := range inNamespace {
			// KEDA works through an autoscaler of its own, which stays or goes with its ScaledObject.
			controller := metav1.GetControllerOf(scaler)
			ours := o.past[kube.RefOf(scaler)] != nil && OwnerOf(scaler) == o.request.Owner
			if !ours && (controller == nil || controller.Kind != scaledObjectKind.Kind) {
				add(scaler)
			}
		}
	}
	for _, at := range o.desired {
		if isScaler(at.ref) {
			add(at.Object)
		}
	}
	return scalers
}

// scalerOf returns the autoscaler that will set a workload's replicas. A user who may not list autoscalers
// still sees their trace in the workload's managed fields.
func (o *Observation) scalerOf(ref kube.Ref, scalers map[scaleTarget]*merge.Scaler) *merge.Scaler {
	scaler, known := scalers[scaleTarget{ref.Namespace, ref.Kind, ref.Name}]
	if _, listed := o.scalers[ref.Namespace]; known || listed || o.live[ref] == nil {
		return scaler
	}
	for _, entry := range nested.Items(o.live[ref].Object, "metadata", "managedFields") {
		if entry["subresource"] == "scale" && (entry["manager"] == "kube-controller-manager" || entry["manager"] == "keda") {
			return &merge.Scaler{Name: "an autoscaler", LeavesZero: entry["manager"] == "keda"}
		}
	}
	return nil
}
