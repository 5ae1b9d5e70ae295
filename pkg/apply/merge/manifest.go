package merge

import (
	"slices"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/lastapplied"
)

// serverSet lists the metadata that only the server writes.
var serverSet = []string{
	"creationTimestamp", "deletionGracePeriodSeconds", "deletionTimestamp", "generation", "managedFields",
	"resourceVersion", "selfLink", "uid",
}

// sendable returns a manifest of the kind as the server will read it, without what must never be sent.
func (s *Schema) sendable(manifest map[string]any) map[string]any {
	if !s.plainStatus {
		manifest = nested.With(manifest, nil, "status")
	}
	for _, name := range serverSet {
		manifest = nested.With(manifest, nil, "metadata", name)
	}
	// An exported workload carries the count of its rollouts, which its controller would only write again.
	for _, key := range []string{lastapplied.Key, "deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation"} {
		manifest = nested.With(manifest, nil, "metadata", "annotations", key)
	}
	return foldStringData(object(s.withZeros(manifest)))
}

// creation returns the body of a create. In a custom resource's free-form fields a null can be a value, as in
// the Helm values that an operator passes on; elsewhere the server drops it.
func creation(manifest map[string]any, s *Schema) map[string]any {
	if s.builtIn {
		return object(s.withoutNulls(manifest))
	}
	return nested.With(manifest, unknown.withoutNulls(manifest["metadata"]), "metadata")
}

func holdsData(obj map[string]any) bool {
	return obj["apiVersion"] == "v1" && (obj["kind"] == "ConfigMap" || obj["kind"] == "Secret")
}

func withMarks(obj map[string]any, field string, marks map[string]string) map[string]any {
	if present := dig(obj, "metadata", field); present != nil && object(present) == nil {
		return obj // not a map, which is for the server to refuse
	}
	for name, value := range marks {
		if dig(obj, "metadata", field, name) != value {
			obj = nested.With(obj, value, "metadata", field, name)
		}
	}
	return obj
}

func annotationsOf(obj map[string]any) map[string]any {
	return object(dig(obj, "metadata", "annotations"))
}

// withAnnotation sets the last-applied annotation, or removes it if it is empty.
func withAnnotation(obj map[string]any, annotation string) map[string]any {
	if present := dig(obj, "metadata", "annotations"); present != nil && object(present) == nil {
		return obj // not a map, which is for the server to refuse
	}
	var value any
	if annotation != "" {
		value = annotation
	}
	return nested.With(obj, value, "metadata", "annotations", lastapplied.Key)
}

// outsideMerge reports whether a field of the map at p is neither compared nor changed.
func (p *place) outsideMerge(name string) bool {
	switch {
	case p.parent == nil:
		return name == "status" && !p.schema.plainStatus || name == "apiVersion" || name == "kind"
	case p.is("metadata"):
		return name == "name" || name == "namespace" || slices.Contains(serverSet, name)
	}
	return name == lastapplied.Key && p.is("metadata", "annotations")
}
