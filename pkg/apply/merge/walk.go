package merge

import (
	"cmp"
	"maps"
	"slices"

	"example.com/kubectl-release/pkg/lastapplied"
)

// merger is one merge of one object.
type merger struct {
	Input
	schema      *Schema
	corrections []correction
	// ours names the field managers whose writes are covered by the applied versions.
	ours []string
	// owners is the live object's managedFields.
	owners []owner
	// scalePath leads to the count that Scaler sets.
	scalePath []string

	fields  []Field
	changes int // how many of the decisions so far change the object
	foreign int // how many keep something that someone else has set
	// forgotten holds the paths of fields that one of our managers set, and no applied version has.
	forgotten map[string]bool
	notes     applyNotes
}

// ourManager is Helm's name, under which this program writes.
const ourManager = "helm"

func newMerger(in Input, corrections []correction) *merger {
	ours := []string{ourManager}
	if len(in.Applied) == 0 {
		// A corrupt annotation is treated as missing: nothing is deleted, and it is written again.
		if recorded, _ := lastapplied.Read(in.Live); recorded != nil {
			in.Applied, ours = []map[string]any{recorded}, append(ours, "kubectl-client-side-apply")
		}
	}
	owners := ownersOf(in.Live)
	return &merger{
		Input: in, schema: schemaOf(in.Desired, in.Schema), corrections: corrections,
		ours: ours, owners: owners, scalePath: in.Scaler.path(owners), forgotten: map[string]bool{},
	}
}

func (m *merger) root() *place {
	desired := withMarks(withMarks(m.schema.sendable(m.Desired), "labels", m.Labels), "annotations", m.Annotations)
	root := &place{schema: m.schema, live: m.Live, desired: m.ownCopy(desired), named: true}
	for _, version := range m.Applied {
		root.applied = append(root.applied, m.schema.sendable(version))
	}
	if m.Kept {
		recorded, _ := lastapplied.Read(m.Live) // as in newMerger
		root.annotated = foldStringData(recorded)
	}
	return root
}

// merge returns the outcome at p, nil for absent, and whether that differs from the live value.
func (m *merger) merge(p *place) (value any, changed bool) {
	value, changed = m.decide(p)
	m.noteOutcome(p, value, changed)
	return value, changed
}

func (m *merger) decide(p *place) (value any, changed bool) {
	for _, c := range m.corrections {
		switch verdict := c.decide(m, p); verdict.action {
		case Keep:
			if p.desired != nil {
				m.substitute(p, p.live)
			}
			return m.keep(p, c.Name, verdict.cause)
		case Remove:
			return m.remove(p, c.Name, verdict.cause)
		case Revert:
			m.record(p, Field{Action: Revert, Rule: c.Name, Cause: verdict.cause})
			return nil, true
		}
	}
	switch {
	case p.isItem && (p.live == nil || p.desired == nil): // an item is added, removed or kept as a whole
	case p.mergesAsMap():
		return m.mergeMap(p)
	case p.schema.keys != nil || p.schema.set:
		if lists, ok := identifyAll(p); ok {
			return m.mergeList(p, lists)
		}
	case !p.liveOnly() && (p.desired == nil || list(p.desired) != nil):
		if own, appended := m.splitAppended(p); len(appended) > 0 {
			return m.mergeBeside(p, own, appended)
		}
	}
	return m.mergeWhole(p)
}

// mergeWhole is the three-way merge of one value: the manifest's value wins, a value that it has dropped is removed,
// and a value that it never had stays.
func (m *merger) mergeWhole(p *place) (any, bool) {
	switch {
	case p.wanted() && p.schema.same(p.desired, p.live):
		return m.keepAsWanted(p)
	case p.wanted():
		return m.set(p)
	case p.schema.unset(p.live):
		return p.live, false
	case p.liveOnly():
		return m.keepOthers(p)
	case p.wouldBeRefilled():
		return m.keep(p, RuleServerDefault, causeDefault)
	case p.desired != nil: // false, 0 or ""
		return m.set(p)
	case p.base() == nil:
		return m.clear(p)
	}
	return m.drop(p)
}

// wouldBeRefilled reports whether the server would answer a removal by putting the same value back.
func (p *place) wouldBeRefilled() bool {
	return !p.wantsNull() && (p.schema.derive == nil || !p.wasOurs()) && p.schema.isDefault(p.live, p.parent.merged)
}

func (p *place) mergesAsMap() bool {
	live, desired := object(p.live), object(p.desired)
	switch {
	case p.schema.replaced, live == nil && p.live != nil, desired == nil && p.desired != nil:
		return false
	case desired != nil:
		return true
	case len(live) == 0, len(p.schema.excludes) > 0, p.schema.isDefault(live, p.parent.merged):
		return false
	}
	// An explicit null removes an optional block, as it does with kubectl.
	return !p.named || !p.schema.isStruct() || p.schema.omitsZero
}

func (m *merger) mergeMap(p *place) (any, bool) {
	fields, foreign := len(m.fields), m.foreign
	p.merged = object(p.live)
	changed := false
	for _, child := range m.fieldsOf(p) {
		value, null, childChanged := m.mergeField(child)
		if !childChanged {
			continue
		}
		if !changed {
			changed, p.merged = true, make(map[string]any, len(p.merged)+1)
			maps.Copy(p.merged, object(p.live))
		}
		if p.merged[child.name] = value; value == nil && !null {
			delete(p.merged, child.name)
		}
	}
	isFreeMap := p.schema.builtIn && !p.schema.isStruct() // such as labels, whose entries are independent
	switch {
	case p.desired == nil && p.wasOurs() && !isFreeMap && (m.foreign == foreign || p.lostRequiredField()):
		// Nothing is left but defaults, or a remainder that would not be valid alone.
		if len(p.merged) == 0 && changed && !p.schema.isStruct() {
			return nil, true
		}
		m.fields, m.foreign = m.fields[:fields], foreign
		return m.drop(p)
	case !changed && p.live == nil && !p.schema.omitsZero:
		return m.set(p) // it has a meaning even when it is empty, as with emptyDir: {}
	case !changed:
		return p.live, false
	case len(p.merged) == 0 && p.schema.omitsZero && !p.schema.isStruct():
		return nil, true
	}
	return p.merged, true
}

// lostRequiredField reports whether the merge has removed a required field from a map.
func (p *place) lostRequiredField() bool {
	for name := range object(p.live) {
		if field := p.schema.field(name); p.merged[name] == nil && (field.required || len(field.excludes) > 0) {
			return true
		}
	}
	return false
}

// fieldsOf returns the fields of the map at p that need a decision, in the order in which they are decided.
func (m *merger) fieldsOf(p *place) []*place {
	live, desired := object(p.live), object(p.desired)
	var fields []*place
	for name, value := range desired {
		settled := !m.Kept && value != nil && !isNested(value) && equal(value, live[name])
		if !settled && !p.outsideMerge(name) {
			fields = append(fields, p.field(name))
		}
	}
	for name := range live {
		if _, named := desired[name]; !named && !p.outsideMerge(name) {
			fields = append(fields, p.field(name))
		}
	}
	slices.SortFunc(fields, func(a, b *place) int { return cmp.Or(a.turn()-b.turn(), cmp.Compare(a.name, b.name)) })
	return fields
}

// turn puts the manifest's own values first, so that a rule on any other field sees their outcome.
func (p *place) turn() int {
	switch {
	case p.liveOnly():
		return 3
	case !p.wanted() && !p.wasOurs():
		return 2
	case isNested(p.desired) || isNested(p.live):
		return 1
	}
	return 0
}
