package apply

import (
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-release/pkg/kube"
)

// field reads a nested value without copying it. A missing value, or one of another type, reads as zero.
func field[T any](obj map[string]any, path ...string) T {
	value, _, _ := unstructured.NestedFieldNoCopy(obj, path...)
	typed, _ := value.(T)
	return typed
}

// items reads a nested list of objects.
func items(obj map[string]any, path ...string) []map[string]any {
	var objects []map[string]any
	for _, item := range field[[]any](obj, path...) {
		if object, ok := item.(map[string]any); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

func annotation(obj *kube.Object, key string) string {
	return field[string](obj.Object, "metadata", "annotations", key)
}

// with returns obj with one nested value set. It copies only the maps on the way there.
func with(obj map[string]any, value any, path ...string) map[string]any {
	changed := make(map[string]any, len(obj)+1)
	maps.Copy(changed, obj)
	if len(path) > 1 {
		value = with(field[map[string]any](obj, path[0]), value, path[1:]...)
	}
	changed[path[0]] = value
	return changed
}

func isCRD(ref kube.Ref) bool         { return ref.Is(kube.CRDs.Group, kube.CRDs.Kind) }
func isStatefulSet(ref kube.Ref) bool { return ref.Is("apps", "StatefulSet") }
func isClaim(ref kube.Ref) bool       { return ref.Is("", kube.Claims.Kind) }
