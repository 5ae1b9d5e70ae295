package merge

import (
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// ManagedBy returns the part of an object that a field manager has set, or nil. It is used when the manifest is lost.
func ManagedBy(live map[string]any, manager string) map[string]any {
	set := &fieldpath.Set{}
	for _, o := range ownersOf(live) {
		if o.name == manager && o.subresource == "" {
			set = set.Union(o.fields())
		}
	}
	if set.Empty() {
		return nil
	}
	part := object(extract(live, set))
	part["apiVersion"], part["kind"] = live["apiVersion"], live["kind"]
	return part
}

// extract returns what set has of a map or a list.
func extract(whole any, set *fieldpath.Set) any {
	if items := list(whole); items != nil {
		return extractItems(items, set)
	}
	part := map[string]any{}
	for name, field := range object(whole) {
		step := fieldpath.FieldNameElement(name)
		if below, goesOn := set.Children.Get(step); goesOn {
			part[name] = extract(field, below)
		} else if set.Members.Has(step) {
			part[name] = field
		}
	}
	return part
}

func extractItems(items []any, set *fieldpath.Set) []any {
	keys := itemKeys(set)
	var part []any
	for _, item := range items {
		if keys == nil {
			if set.Members.Has(fieldpath.ValueElement(value.NewValueInterface(item))) {
				part = append(part, item)
			}
			continue
		}
		if below, owned := set.Children.Get(keyElement(keys, item)); owned {
			fields := object(extract(object(item), below))
			for _, name := range keys {
				fields[name] = dig(item, name)
			}
			part = append(part, fields)
		}
	}
	return part
}

// itemKeys returns the fields by which a list's set names its items, or nil if it names them by value.
func itemKeys(set *fieldpath.Set) []string {
	var keys []string
	for step := range set.Children.All() {
		if step.Key == nil {
			continue
		}
		for _, field := range *step.Key {
			if !slices.Contains(keys, field.Name) {
				keys = append(keys, field.Name)
			}
		}
	}
	return keys
}
