package apply

import (
	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/kube"
)

func annotation(obj *kube.Object, key string) string {
	return nested.Get[string](obj.Object, "metadata", "annotations", key)
}

func isCRD(ref kube.Ref) bool         { return ref.Is(kube.CRDs.Group, kube.CRDs.Kind) }
func isStatefulSet(ref kube.Ref) bool { return ref.Is("apps", "StatefulSet") }
func isClaim(ref kube.Ref) bool       { return ref.Is("", kube.Claims.Kind) }
func isVolume(ref kube.Ref) bool      { return ref.Is("", "PersistentVolume") }
func isNamespace(ref kube.Ref) bool   { return ref.Is("", kube.Namespaces.Kind) }

func isHeadless(service *kube.Object) bool {
	return nested.Get[string](service.Object, "spec", "clusterIP") == "None"
}
