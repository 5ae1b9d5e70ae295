package plan

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"example.com/kubectl-release/internal/nested"
)

const (
	keepsUnknown = "x-kubernetes-preserve-unknown-fields"
	// eachItem is the path element for the items of a list, or the values of a map.
	eachItem = "[]"
)

// narrowing is one place in which a CRD's new schema allows less than the old one.
type narrowing struct {
	path   []string
	change string // such as "becomes an integer"
	lost   bool   // the schema no longer has the field, so the server would drop it from each object
	// rejects reports whether a stored value at the path is dropped, or no longer valid.
	rejects func(value any) bool
}

func (n narrowing) field() string {
	field := fieldPath(n.path)
	if n.lost && n.change != "goes" {
		return strings.TrimPrefix(field+".*", ".")
	}
	return field
}

func (n narrowing) harms(obj map[string]any) bool { return anyAt(obj, n.path, n.rejects) }

func anyAt(value any, path []string, test func(any) bool) bool {
	if value == nil || len(path) == 0 {
		return value != nil && test(value)
	}
	table, _ := value.(map[string]any)
	if path[0] != eachItem {
		return anyAt(table[path[0]], path[1:], test)
	}
	items, isList := value.([]any)
	if !isList {
		items = slices.Collect(maps.Values(table))
	}
	return slices.ContainsFunc(items, func(item any) bool { return anyAt(item, path[1:], test) })
}

// narrowings compares two OpenAPI schemas of the value at path.
func narrowings(before, after map[string]any, path []string) []narrowing {
	var found []narrowing
	add := func(n narrowing) {
		n.path = slices.Concat(path, n.path)
		found = append(found, n)
	}
	if was, now := typeOf(before), typeOf(after); now != "" && now != was {
		if !widens(was, now) {
			add(narrowing{change: "becomes of type " + now, rejects: func(value any) bool { return !hasType(value, now) }})
		}
		if was != "" {
			return found
		}
	}
	allowed, wasAllowed := nested.Get[[]any](after, "enum"), nested.Get[[]any](before, "enum")
	isRejected := func(value any) bool {
		return !slices.ContainsFunc(allowed, func(each any) bool { return fmt.Sprint(each) == fmt.Sprint(value) })
	}
	if len(allowed) > 0 && (len(wasAllowed) == 0 || slices.ContainsFunc(wasAllowed, isRejected)) {
		add(narrowing{change: "allows fewer values", rejects: isRejected})
	}
	for _, required := range nested.Get[[]any](after, "required") {
		name, _ := required.(string)
		if !slices.Contains(nested.Get[[]any](before, "required"), any(name)) && nested.Get[any](after, "properties", name, "default") == nil {
			add(narrowing{change: "requires " + name, rejects: func(value any) bool {
				table, isTable := value.(map[string]any)
				return isTable && table[name] == nil
			}})
		}
	}
	if isOpen(before) && !isOpen(after) && len(path) > 0 {
		known := nested.Get[map[string]any](after, "properties")
		add(narrowing{change: "no longer keeps unknown fields", lost: known == nil && after["items"] == nil, rejects: func(value any) bool {
			table, _ := value.(map[string]any)
			return slices.ContainsFunc(slices.Collect(maps.Keys(table)), func(key string) bool { return known[key] == nil })
		}})
	}
	return append(found, childNarrowings(before, after, path)...)
}

func childNarrowings(before, after map[string]any, path []string) []narrowing {
	var found []narrowing
	for _, child := range (schemaPair{path: path, before: before, after: after}).children() {
		old, next := child.before, child.after
		if child.keyword != "properties" {
			if old == nil && nested.Get[bool](before, keepsUnknown) {
				old = map[string]any{keepsUnknown: true}
			}
			if old != nil && next != nil {
				found = append(found, narrowings(old, next, child.path)...)
			}
			continue
		}
		name := child.path[len(path)]
		old, next = childSchema(before, name), childSchema(after, name)
		switch {
		case old == nil, len(path) == 0 && slices.Contains([]string{"apiVersion", "kind", "metadata"}, name):
		case next == nil:
			found = append(found, narrowing{path: child.path, change: "goes", lost: child.before != nil, rejects: func(any) bool { return true }})
		default:
			for _, n := range narrowings(old, next, child.path) {
				n.lost = n.lost && child.before != nil // a field that gets its first schema is not lost
				found = append(found, n)
			}
		}
	}
	return found
}

// schemaPair is the old and the new schema of the value at a path. Either is nil if its parent does not name it.
type schemaPair struct {
	path          []string
	keyword       string // under which the parent holds it
	before, after map[string]any
}

// children pairs the schemas of the fields, the items and the map values that either side has.
func (p schemaPair) children() []schemaPair {
	var children []schemaPair
	add := func(step string, keys ...string) {
		before, after := nested.Get[map[string]any](p.before, keys...), nested.Get[map[string]any](p.after, keys...)
		if before != nil || after != nil {
			children = append(children, schemaPair{append(slices.Clip(p.path), step), keys[0], before, after})
		}
	}
	for _, name := range keysOfEither(nested.Get[map[string]any](p.before, "properties"), nested.Get[map[string]any](p.after, "properties")) {
		add(name, "properties", name)
	}
	add(eachItem, "items")
	add(eachItem, "additionalProperties")
	return children
}

func fieldPath(path []string) string {
	return strings.ReplaceAll(strings.Join(path, "."), "."+eachItem, eachItem)
}

// childSchema returns the schema of a field, or nil if the server drops that field.
func childSchema(parent map[string]any, name string) map[string]any {
	if child := nested.Get[map[string]any](parent, "properties", name); child != nil {
		return child
	}
	if child := nested.Get[map[string]any](parent, "additionalProperties"); child != nil {
		return child
	}
	if isOpen(parent) {
		return map[string]any{keepsUnknown: true}
	}
	return nil
}

// isOpen reports whether a schema keeps fields that it does not name.
func isOpen(schema map[string]any) bool {
	return nested.Get[bool](schema, keepsUnknown) || schema["additionalProperties"] != nil && schema["additionalProperties"] != false
}

const intOrString = "integer or string"

// typeOf returns "" for a schema that allows any type.
func typeOf(schema map[string]any) string {
	if nested.Get[bool](schema, "x-kubernetes-int-or-string") {
		return intOrString
	}
	return nested.Get[string](schema, "type")
}

func widens(was, now string) bool {
	return was == "integer" && now == "number" || now == intOrString && (was == "integer" || was == "string")
}

func hasType(value any, wanted string) bool {
	var is string
	switch value := value.(type) {
	case map[string]any:
		is = "object"
	case []any:
		is = "array"
	case string:
		is = "string"
	case bool:
		is = "boolean"
	case int64:
		is = "integer"
	case float64:
		is = "number"
		if value == math.Trunc(value) {
			is = "integer"
		}
	}
	return is == wanted || widens(is, wanted)
}
