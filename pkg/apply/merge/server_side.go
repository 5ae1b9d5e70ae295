package merge

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/lastapplied"
)

// Apply is how a server-side apply gets to Result.Merged.
//
// The server removes the fields that the applier owns alone and no longer sends, and no others. So where the merge
// decides otherwise, or an earlier mode wrote the object, its managedFields are corrected first.
type Apply struct {
	// Body is the manifest, with the live value of each field that a correction keeps.
	Body map[string]any
	// Managers is the managedFields to store before the apply, or nil if they are right.
	Managers []any
	// TakesOver says that the object was last written in another mode, so it is applied even if no field changes.
	TakesOver bool
}

// RuleOwnedByAnother keeps a dropped field that another manager has taken over.
const RuleOwnedByAnother = "owned-by-another"

// ownedByAnother is server-side apply's way to give a field to another manager: stop sending it.
func ownedByAnother(m *merger, p *place) verdict {
	if !m.ServerSide || p.named || p.live == nil || !p.wasOurs() || m.atomicAround(p) != nil {
		return verdict{}
	}
	if other := m.otherOwner(p); other != nil && (p.isItem || other.ownsWhole(p.managedPath())) {
		m.foreign++
		return verdict{Keep, "the chart dropped it, and " + other.name + " owns it"}
	}
	return verdict{}
}

// otherOwner returns another manager that owns the live value at p. One that has only written a value of ours, as Helm
// does under another program's name, does not count.
func (m *merger) otherOwner(p *place) *owner {
	path := p.managedPath()
	for _, o := range m.owners {
		if slices.Contains(m.ours, o.name) || !o.applies && p.liveIsOurs() {
			continue
		}
		if _, leaf := o.reach(path); leaf || o.fields().Has(path) {
			return &o
		}
	}
	return nil
}

// markConflict is for a field that changes.
func (m *merger) markConflict(p *place, f *Field) {
	if !m.ServerSide || p.live == nil || slices.Contains([]string{RuleOrder, RuleAppended, RuleOwnership}, f.Rule) {
		return
	}
	if other := m.otherOwner(p); other != nil {
		f.Conflict, f.Manager, f.At = true, other.name, other.at
	}
}

// applyNotes is what the walk finds out for an Apply.
type applyNotes struct {
	removed, kept fieldpath.Set // of the fields that the manifest does not have
	substitutes   []func()      // they change the manifest, so they wait until the walk has ended
}

// noteOutcome is told the outcome for each place.
func (m *merger) noteOutcome(p *place, value any, changed bool) {
	switch {
	case !m.ServerSide || p.live == nil:
	case changed && value == nil:
		m.notes.removed.Insert(p.managedPath())
	case changed || p.desired != nil:
	case m.atomicAround(p) != nil: // it is sent whole or not at all
		m.substitute(p, p.live)
	default:
		m.notes.kept.Insert(p.managedPath())
	}
}

// substitute puts another value than the manifest's into the body of the apply.
func (m *merger) substitute(p *place, value any) {
	switch {
	case !m.ServerSide:
	case !p.isItem && object(p.parent.desired) != nil:
		m.notes.substitutes = append(m.notes.substitutes, func() { object(p.parent.desired)[p.name] = value })
	case p.isItem && p.desired != nil:
		m.notes.substitutes = append(m.notes.substitutes, func() {
			holder := object(p.parent.parent.desired)
			items := list(holder[p.parent.name])
			if i := slices.IndexFunc(items, func(item any) bool { return equal(item, p.desired) }); i >= 0 {
				items[i] = value
				holder[p.parent.name] = slices.DeleteFunc(items, func(item any) bool { return item == nil })
			}
		})
	}
}

// ownCopy returns a manifest that substitute may change.
func (m *merger) ownCopy(manifest map[string]any) map[string]any {
	if !m.ServerSide {
		return manifest
	}
	return runtime.DeepCopyJSON(manifest)
}

// apply is called after the walk from root.
func (m *merger) apply(root *place) *Apply {
	for _, substitute := range m.notes.substitutes {
		substitute()
	}
	if lastapplied.Text(m.Live) != "" {
		m.notes.removed.Insert(fieldpath.MakePathOrDie("metadata", "annotations", lastapplied.Key))
	}
	a := &Apply{Body: object(m.schema.withoutNulls(root.desired))}
	owned, applied, edited := &fieldpath.Set{}, false, false
	var entries []any
	for _, o := range m.owners {
		if o.subresource == "" && slices.Contains(m.ours, o.name) {
			owned = owned.Union(o.fields())
			applied, a.TakesOver = applied || o.applies, a.TakesOver || !o.applies
			continue
		}
		rest := o.fields().RecursiveDifference(&m.notes.removed)
		edited = edited || !rest.Equals(o.fields())
		entries = appendEntry(entries, o.entry, rest)
	}
	ours := owned.RecursiveDifference(&m.notes.kept)
	edited = edited || a.TakesOver || !ours.Equals(owned)
	for path := range m.notes.removed.All() {
		if depth, _ := reach(ours, path); depth == 0 {
			edited = true
		}
	}
	if edited {
		entry := map[string]any{"manager": ourManager, "operation": "Apply", "apiVersion": m.Desired["apiVersion"], "fieldsType": "FieldsV1"}
		a.Managers = appendEntry(entries, entry, ours.Union(&m.notes.removed))
	}
	a.TakesOver = a.TakesOver || !applied
	return a
}

// appendEntry adds an entry of managedFields with other fields, unless there are none.
func appendEntry(entries []any, entry map[string]any, fields *fieldpath.Set) []any {
	if fields.Empty() {
		return entries
	}
	var decoded map[string]any
	text, _ := fields.ToJSON() // it holds only values that were decoded from JSON
	_ = kjson.Unmarshal(text, &decoded)
	return append(entries, nested.With(entry, decoded, "fieldsV1"))
}
