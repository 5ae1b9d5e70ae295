package plan

import (
	"cmp"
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
	return hasReplicas || at.scalable || at.ref.Is("apps", "Deployment") || isStatefulSet(at.ref)
}

// scalerQueries lists where the autoscalers of objects would be.
func scalerQueries(kinds Kinds, objects []located) []Query {
	var queries []Query
	for _, kind := range []schema.GroupKind{autoscalerKind, scaledObjectKind} {
		res, served := kinds.Preferred(kind)
		for _, at := range objects {
			query := Query{Resource: res, Namespace: at.ref.Namespace}
			if served && query.Namespace != "" && mayBeScaled(at) && !slices.Contains(queries, query) {
				queries = append(queries, query)
			}
		}
	}
	return queries
}

// scalers knows the autoscaler that each workload will have once the plan has run.
type scalers struct {
	// byTarget holds nil for a workload whose autoscaler the release drops.
	byTarget map[scaleTarget]*merge.Scaler
	listed   map[string]bool // the namespaces in which the user may list autoscalers
}

// scaleTarget is a workload as an autoscaler names it.
type scaleTarget struct{ namespace, kind, name string }

func targetOf(scaler *kube.Object) scaleTarget {
	ref := nested.Get[map[string]any](scaler.Object, "spec", "scaleTargetRef")
	return scaleTarget{scaler.GetNamespace(), cmp.Or(nested.Get[string](ref, "kind"), "Deployment"), nested.Get[string](ref, "name")}
}

func (p *planner) findScalers(workloads []located) (scalers, error) {
	found := scalers{byTarget: map[scaleTarget]*merge.Scaler{}, listed: map[string]bool{}}
	for _, recorded := range p.past {
		if isScaler(recorded.ref) {
			found.byTarget[targetOf(recorded.Object)] = nil
		}
	}
	for _, query := range scalerQueries(p.seen.Kinds, workloads) {
		list := p.list(query)
		if apierrors.IsForbidden(list.Err) || apierrors.IsNotFound(list.Err) { // KEDA may have been removed since discovery
			continue
		} else if list.Err != nil {
			return found, list.Err
		}
		found.listed[query.Namespace] = true
		for _, scaler := range list.Items {
			// KEDA works through an autoscaler of its own, which is kept or deleted with its ScaledObject.
			controller := metav1.GetControllerOf(scaler)
			ours := p.past[kube.RefOf(scaler)] != nil && OwnerOf(scaler) == p.Owner
			if !ours && (controller == nil || controller.Kind != scaledObjectKind.Kind) {
				found.add(scaler)
			}
		}
	}
	for _, at := range p.desired {
		if isScaler(at.ref) {
			found.add(at.Object)
		}
	}
	return found, nil
}

func (s scalers) add(scaler *kube.Object) {
	ref := kube.RefOf(scaler)
	leavesZero := ref.Kind == scaledObjectKind.Kind || nested.Get[any](scaler.Object, "spec", "minReplicas") == int64(0)
	s.byTarget[targetOf(scaler)] = &merge.Scaler{Name: ref.String(), LeavesZero: leavesZero}
}

// of returns the autoscaler that will set a workload's replicas. A user who may not list autoscalers can still see
// their entry in the workload's managed fields.
func (s scalers) of(ref kube.Ref, live *kube.Object) *merge.Scaler {
	scaler, known := s.byTarget[scaleTarget{ref.Namespace, ref.Kind, ref.Name}]
	if known || s.listed[ref.Namespace] || live == nil {
		return scaler
	}
	for _, entry := range nested.Items(live.Object, "metadata", "managedFields") {
		if entry["subresource"] == "scale" && (entry["manager"] == "kube-controller-manager" || entry["manager"] == "keda") {
			return &merge.Scaler{Name: "an autoscaler", LeavesZero: entry["manager"] == "keda"}
		}
	}
	return nil
}
