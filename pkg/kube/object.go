package kube

import (
	"cmp"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-release/internal/nested"
)

// Object is a Kubernetes object of any kind.
type Object = unstructured.Unstructured

// Annotation returns one annotation of obj, without copying the others.
func Annotation(obj *Object, key string) string {
	return nested.Get[string](obj.Object, "metadata", "annotations", key)
}

// MergePatch returns the JSON merge patch that turns from into to.
func MergePatch(from, to *Object) ([]byte, error) {
	before, err := from.MarshalJSON()
	if err != nil {
		return nil, err
	}
	after, err := to.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return jsonpatch.CreateMergePatch(before, after)
}

// Ref identifies an object. It has no API version, because every version serves the same object.
type Ref struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// RefOf returns the identity of obj.
func RefOf(obj *Object) Ref {
	gvk := obj.GroupVersionKind()
	return Ref{Group: gvk.Group, Kind: gvk.Kind, Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

// String returns KIND/NAME.
func (r Ref) String() string { return r.Kind + "/" + r.Name }

// Is reports whether r is of the given group and kind.
func (r Ref) Is(group, kind string) bool { return r.Group == group && r.Kind == kind }

// Matches reports whether a user's KIND, KIND/NAME or NAMESPACE/KIND/NAME selects r. The kind may be in any case,
// and may be followed by .GROUP.
func (r Ref) Matches(pattern string) bool {
	if strings.Count(pattern, "/") == 2 {
		namespace, rest, _ := strings.Cut(pattern, "/")
		return namespace == r.Namespace && r.Matches(rest)
	}
	kind, name, named := strings.Cut(pattern, "/")
	kind, group, qualified := strings.Cut(kind, ".")
	return strings.EqualFold(kind, r.Kind) && (!qualified || group == r.Group) && (!named || name == r.Name)
}

// Compare orders refs by kind, group, namespace and name.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(
		cmp.Compare(r.Kind, other.Kind),
		cmp.Compare(r.Group, other.Group),
		cmp.Compare(r.Namespace, other.Namespace),
		cmp.Compare(r.Name, other.Name),
	)
}
