package merge

import (
	"reflect"

	"k8s.io/apimachinery/pkg/api/resource"
)

// zeroOf returns what the server stores for a null that it decodes into a map's entry or a list's item of type t.
func zeroOf(t reflect.Type) any {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[resource.Quantity]():
		return "0"
	case kind == reflect.String, t == reflect.TypeFor[[]byte]():
		return ""
	case kind == reflect.Int32, kind == reflect.Int64:
		return int64(0)
	case kind == reflect.Struct:
		return map[string]any{}
	}
	return nil
}

// WithEmptyEntries returns a manifest in which each key with no value has the empty value that the server would store.
func WithEmptyEntries(manifest map[string]any) map[string]any {
	return object(schemaOf(manifest, nil).withZeros(manifest))
}

// withZeros reads `key:` or `-` with nothing after it as the server does when Helm sends it: the entry is there,
// and empty. Left out, it would widen a selector.
func (s *Schema) withZeros(value any) any {
	if value == nil {
		return s.zero
	}
	if !hasNulls(value) {
		return value
	}
	if items := list(value); items != nil {
		filled := make([]any, len(items))
		for i, item := range items {
			filled[i] = s.item().withZeros(item)
		}
		return filled
	}
	filled := map[string]any{}
	for name, entry := range object(value) {
		filled[name] = s.field(name).withZeros(entry)
	}
	return filled
}
