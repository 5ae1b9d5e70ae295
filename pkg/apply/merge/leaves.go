package merge

import (
	"maps"
	"slices"
)

// Leaf is one value of an object that the merge does not look into.
type Leaf struct {
	Path   string // as in Field
	Value  any
	Secret bool
	// Managers have set the value, by the object's managedFields.
	Managers []string
	// Default says that no manifest gave the value, and that the server or a webhook has filled it in.
	Default bool
}

// Leaves lists an object's values without its status and the metadata that the server sets. applied is the manifest
// that it was made from, or nil. With a pattern (see CheckPathPattern), only the values within that are listed.
func Leaves(obj, applied map[string]any, schema *Schema, pattern string) []Leaf {
	m := newMerger(Input{Live: obj, Desired: obj, Schema: schema}, nil)
	root := &place{schema: m.schema, live: m.schema.sendable(obj), named: true}
	if applied != nil {
		root.desired = m.schema.sendable(applied)
	}
	var leaves []Leaf
	var visit func(p *place)
	visit = func(p *place) {
		parts := partsOf(p)
		for _, part := range parts {
			visit(part)
		}
		if len(parts) > 0 || p.parent == nil || p.is("metadata") || p.is("metadata", "annotations") || pattern != "" && !p.overlaps(pattern) {
			return
		}
		leaves = append(leaves, Leaf{
			Path: p.path(), Value: p.live, Secret: m.isSecret(p), Managers: m.managersOf(p),
			Default: p.desired == nil && (applied != nil || p.schema.isDefault(p.live, object(p.parent.live))) && m.filledByServer(p),
		})
	}
	visit(root)
	return leaves
}

// partsOf returns the live fields of a map, or the live items of a list with keys.
func partsOf(p *place) (parts []*place) {
	for _, name := range slices.Sorted(maps.Keys(object(p.live))) {
		if !p.outsideMerge(name) {
			parts = append(parts, p.field(name))
		}
	}
	if lists, ok := identifyAll(p); ok && (p.schema.keys != nil || p.schema.set) {
		for _, id := range lists.live.ids {
			parts = append(parts, p.item(id, lists))
		}
	}
	return parts
}

func (m *merger) managersOf(p *place) (names []string) {
	path := p.managedPath()
	for _, o := range m.owners {
		if depth, _ := o.reach(path); depth > 0 && !slices.Contains(names, o.name) {
			names = append(names, o.name)
		}
	}
	return names
}
