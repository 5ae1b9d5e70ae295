package merge

import (
	"slices"
	"strconv"
	"strings"
)

// place is one field, or one item of a keyed list, in all versions of an object. A nil value is absent.
type place struct {
	parent *place
	name   string // of a field, or the identity of an item
	isItem bool
	schema *Schema

	applied   []any // in each version that we applied, oldest first
	live      any
	desired   any
	named     bool // the manifest has the field, if only as null
	annotated any  // in the last-applied annotation; read only for Input.Kept

	// merged is the outcome so far, while the fields of a map are being merged.
	merged map[string]any
	// keyedBy is the correction by which a list merges, if a strategic patch could not do the same.
	keyedBy string
}

func (p *place) field(name string) *place {
	child := &place{parent: p, name: name, schema: p.schema.field(name), live: object(p.live)[name], annotated: object(p.annotated)[name]}
	child.desired, child.named = object(p.desired)[name]
	child.applied = make([]any, len(p.applied))
	for i, version := range p.applied {
		child.applied[i] = object(version)[name]
	}
	return child
}

// wanted reports whether the manifest gives the field a value.
func (p *place) wanted() bool { return !p.schema.unset(p.desired) }

// base is the value that we applied most recently, or nil.
func (p *place) base() any {
	for _, value := range slices.Backward(p.applied) {
		if value != nil {
			return value
		}
	}
	return nil
}

// wasOurs reports whether any version that we applied gave the field a value.
func (p *place) wasOurs() bool {
	return slices.ContainsFunc(p.applied, func(value any) bool { return !p.schema.unset(value) })
}

// liveOnly reports whether no manifest has ever mentioned the field.
func (p *place) liveOnly() bool { return !p.named && p.base() == nil }

// liveIsOurs reports whether the live value is one that we applied.
func (p *place) liveIsOurs() bool {
	return slices.ContainsFunc(p.applied, func(value any) bool { return p.same(value, p.live) })
}

// chartUnchanged reports whether the manifest says what it said when we last applied it.
func (p *place) chartUnchanged() bool {
	return len(p.applied) > 0 && p.same(p.desired, p.applied[len(p.applied)-1])
}

func (p *place) same(sent, stored any) bool {
	return p.schema.unset(sent) && p.schema.unset(stored) || p.schema.same(sent, stored)
}

// inDropped reports whether p lies in a map or a list that the manifest had, and no longer has.
func (p *place) inDropped() bool {
	for above := p.parent; above != nil; above = above.parent {
		if !above.liveOnly() {
			return above.desired == nil
		}
	}
	return false
}

// is reports whether p is the field at a path from the top of the object.
func (p *place) is(path ...string) bool {
	for _, name := range slices.Backward(path) {
		if p.parent == nil || p.name != name {
			return false
		}
		p = p.parent
	}
	return p.parent == nil
}

// path is the place's Field.Path.
func (p *place) path() string {
	var steps []string
	for ; p.parent != nil; p = p.parent {
		if p.isItem {
			steps = append(steps, "["+itemLabel(p.name)+"]")
		} else {
			steps = append(steps, step(p.name))
		}
	}
	slices.Reverse(steps)
	return strings.TrimPrefix(strings.Join(steps, ""), ".")
}

// step writes a field's name as a part of a path.
func step(name string) string {
	odd := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '-'
	}
	if name == "" || strings.ContainsFunc(name, odd) {
		return "[" + strconv.Quote(name) + "]"
	}
	return "." + name
}
