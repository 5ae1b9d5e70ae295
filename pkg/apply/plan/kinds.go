package plan

import (
	"reflect"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
)

const rbacGroup = "rbac.authorization.k8s.io"

func isCRD(ref kube.Ref) bool         { return ref.Is(kube.CRDs.Group, kube.CRDs.Kind) }
func isStatefulSet(ref kube.Ref) bool { return ref.Is("apps", "StatefulSet") }
func isClaim(ref kube.Ref) bool       { return ref.Is("", kube.Claims.Kind) }
func isVolume(ref kube.Ref) bool      { return ref.Is("", "PersistentVolume") }
func isNamespace(ref kube.Ref) bool   { return ref.Is("", kube.Namespaces.Kind) }
func isService(ref kube.Ref) bool     { return ref.Is("", "Service") }
func isCustom(res kube.Resource) bool { return !merge.IsBuiltIn(res.GVK()) }

// holdsData reports whether deleting an object of this kind can also delete data.
func holdsData(ref kube.Ref) bool {
	return isClaim(ref) || isCRD(ref) || isVolume(ref) || isNamespace(ref)
}

func namespaceRef(name string) kube.Ref { return kube.Ref{Kind: kube.Namespaces.Kind, Name: name} }

func crdRef(name string) kube.Ref {
	return kube.Ref{Group: kube.CRDs.Group, Kind: kube.CRDs.Kind, Name: name}
}

func (r Request) namespaceRef() kube.Ref { return namespaceRef(r.Owner.Namespace) }

func replicasOf(workload *kube.Object) int64 {
	if count, ok := nested.Get[any](workload.Object, "spec", "replicas").(int64); ok {
		return count
	}
	return 1
}

// isObserved reports whether a workload's status is about its present spec.
func isObserved(workload *kube.Object) bool {
	return nested.Get[int64](workload.Object, "status", "observedGeneration") >= workload.GetGeneration()
}

// SameContent reports whether two versions of an object differ in nothing but status and bookkeeping.
func SameContent(a, b *kube.Object) bool {
	return reflect.DeepEqual(contentOf(a).Object, contentOf(b).Object)
}

// contentOf is an object without the fields that change on every write, or without any write.
func contentOf(obj *kube.Object) *kube.Object {
	fields := nested.With(obj.Object, nil, "status")
	for _, key := range []string{"managedFields", "resourceVersion", "generation"} {
		fields = nested.With(fields, nil, "metadata", key)
	}
	return &kube.Object{Object: fields}
}

// creatable returns a stored object without what only the server may set.
func creatable(obj *kube.Object) *kube.Object {
	fields := contentOf(obj).Object
	for _, key := range []string{"uid", "creationTimestamp"} {
		fields = nested.With(fields, nil, "metadata", key)
	}
	return &kube.Object{Object: fields}
}
