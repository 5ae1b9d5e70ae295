package merge

import (
	"reflect"
	"slices"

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

// withoutNulls leaves out the null entries of all maps in value, except those that the server stores.
func (s *Schema) withoutNulls(value any) any {
	if !hasNulls(value) {
		return value
	}
	if items := list(value); items != nil {
		kept := make([]any, len(items))
		for i, item := range items {
			kept[i] = s.item().withoutNulls(item)
		}
		return kept
	}
	kept := map[string]any{}
	for name, entry := range object(value) {
		if field := s.field(name); entry != nil || field.nullable {
			kept[name] = field.withoutNulls(entry)
		}
	}
	return kept
}

// isNull distinguishes a field that is null from one that is absent.
func isNull(parent any, name string) bool {
	value, present := object(parent)[name]
	return present && value == nil
}

// lacksNull reports whether a has a null that the server stores, where b has none.
func (s *Schema) lacksNull(a, b map[string]any) bool {
	for name, value := range a {
		if value == nil && s.field(name).nullable && !isNull(b, name) {
			return true
		}
	}
	return false
}

// wantsNull reports whether the manifest has a null that is a value, as in the Helm values that an operator passes on.
func (p *place) wantsNull() bool { return p.named && p.desired == nil && p.schema.nullable }

// mergeField is merge for a field of a map, whose outcome may be a stored null. To the rest of the merge, null is absent.
func (m *merger) mergeField(p *place) (value any, null, changed bool) {
	decided := len(m.fields)
	value, changed = m.merge(p)
	liveIsNull := isNull(p.parent.live, p.name)
	wasNull := func(version any) bool { return isNull(version, p.name) }
	switch {
	case value != nil:
	case p.wantsNull() && !liveIsNull:
		f := Field{Action: Change, Rule: RuleStoredNull, Cause: "the chart sets it to null"}
		if last := len(p.applied) - 1; last >= 0 && wasNull(p.parent.applied[last]) {
			f.Action, f.Cause = Revert, "reverts "+m.edit(p)
		} else if p.live == nil {
			f.Action = Add
		}
		m.fields = m.fields[:decided]
		m.record(p, f)
		return nil, true, true
	case liveIsNull && !p.named && !m.schema.builtIn && slices.ContainsFunc(p.parent.applied, wasNull):
		_, changed = m.drop(p)
	}
	return value, false, changed
}
