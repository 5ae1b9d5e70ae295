package merge

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// In the identity of an item, these separators come between its keys, and before the count of a repeated key.
const (
	keySeparator    = "\x00"
	repeatSeparator = "\x01"
)

func itemLabel(id string) string {
	return strings.ReplaceAll(strings.ReplaceAll(id, keySeparator, "/"), repeatSeparator, "#")
}

// keyed is one version of a list that merges by key.
type keyed struct {
	ids   []string
	items map[string]any
}

// versions holds a list as each input has it.
type versions struct {
	live, desired, annotated keyed
	applied                  []keyed
}

// identifyAll fails if the live or the desired value is not a list of items that have keys.
func identifyAll(p *place) (lists versions, ok bool) {
	if lists.live, ok = identify(p.live, p.schema); !ok {
		return lists, false
	}
	for _, version := range p.applied {
		applied, _ := identify(version, p.schema) // the server refused a malformed one, so it set nothing
		lists.applied = append(lists.applied, applied)
	}
	lists.annotated, _ = identify(p.annotated, p.schema)
	lists.desired, ok = identify(p.desired, p.schema)
	return lists, ok
}

// identify gives each item its full key. Items with the same key are told apart by their order.
func identify(value any, s *Schema) (keyed, bool) {
	items, isList := value.([]any)
	if len(items) == 0 {
		return keyed{}, isList || value == nil
	}
	all := keyed{ids: make([]string, len(items)), items: make(map[string]any, len(items))}
	repeats := map[string]int{}
	for i, item := range items {
		if s.set && (item == nil || isNested(item)) || !s.set && object(item) == nil {
			return keyed{}, false
		}
		id := s.keyOf(item)
		if all.items[id] != nil {
			repeats[id]++
			id += repeatSeparator + strconv.Itoa(repeats[id]+1)
		}
		all.ids[i], all.items[id] = id, item
	}
	return all, true
}

func (s *Schema) keyOf(item any) string {
	if s.set {
		return keyText(item)
	}
	var id string
	for i, name := range s.keys {
		value := object(item)[name]
		if field := s.item().field(name); field.unset(value) {
			value = field.fallback
		}
		if i > 0 {
			id += keySeparator
		}
		id += keyText(value)
	}
	return id
}

func keyText(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	return fmt.Sprint(value)
}

func (p *place) item(id string, lists versions) *place {
	child := &place{
		parent: p, name: id, isItem: true, schema: p.schema.item(),
		live: lists.live.items[id], desired: lists.desired.items[id], annotated: lists.annotated.items[id],
	}
	child.named = child.desired != nil
	for _, version := range lists.applied {
		child.applied = append(child.applied, version.items[id])
	}
	return child
}

func (m *merger) mergeList(p *place, lists versions) (any, bool) {
	p.keyedBy = m.keyRule(p)
	outcome := map[string]any{}
	changed := false
	merge := func(id string) bool {
		value, itemChanged := m.merge(p.item(id, lists))
		outcome[id], changed = value, changed || itemChanged
		return value != nil
	}
	var ours, others []string
	for _, id := range lists.desired.ids {
		if merge(id) {
			ours = append(ours, id)
		}
	}
	for _, id := range lists.live.ids {
		if lists.desired.items[id] == nil && merge(id) {
			others = append(others, id)
		}
	}
	order := interleave(ours, others, lists.live.ids)
	if !slices.Equal(shared(order, lists.live), shared(lists.live.ids, keyed{items: outcome})) {
		if m.reorder(p, lists) {
			changed = true
		} else {
			order = append(shared(lists.live.ids, keyed{items: outcome}), missing(ours, lists.live)...)
		}
	}
	if !changed {
		return p.live, false
	}
	if len(order) == 0 && (p.desired == nil || p.schema.omitsZero) {
		return nil, true
	}
	merged := make([]any, len(order))
	for i, id := range order {
		merged[i] = outcome[id]
	}
	return merged, true
}

func (m *merger) keyRule(p *place) string {
	if !m.schema.builtIn || p.schema.patchKey == "" && !p.schema.set {
		return RuleSchemaKey
	}
	ambiguous := func(version any) bool { return !p.schema.patchable(list(version)) }
	if ambiguous(p.live) || ambiguous(p.desired) || slices.ContainsFunc(p.applied, ambiguous) {
		return RuleFullKey
	}
	return ""
}

// shared returns those of ids that are in other.
func shared(ids []string, other keyed) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return other.items[id] == nil })
}

// missing returns those of ids that are not in other.
func missing(ids []string, other keyed) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return other.items[id] != nil })
}

// interleave keeps our items in the manifest's order. As with kubectl, someone else's item comes before our next item
// only if it did so earlier; a new item that replaces a deleted one counts as last.
func interleave(ours, others, live []string) []string {
	if len(others) == 0 {
		return ours
	}
	position := make(map[string]int, len(live))
	for i, id := range live {
		position[id] = i + 1
	}
	added := slices.DeleteFunc(slices.Clone(ours), func(id string) bool { return position[id] > 0 })
	deleted := len(live) - len(others) - (len(ours) - len(added))
	for _, id := range added[:min(deleted, len(added))] {
		position[id] = len(live) + 1
	}
	order := make([]string, 0, len(ours)+len(others))
	for _, id := range ours {
		for len(others) > 0 && position[others[0]] < position[id] {
			order, others = append(order, others[0]), others[1:]
		}
		order = append(order, id)
	}
	return append(order, others...)
}

// reorder records that the items which stay change places, unless a hook has put them where they are.
func (m *merger) reorder(p *place, lists versions) bool {
	order := &place{parent: p.parent, name: p.name, schema: unknown, named: true, keyedBy: p.keyedBy}
	order.live, order.desired = labels(lists.live.ids), labels(lists.desired.ids)
	for _, version := range lists.applied {
		order.applied = append(order.applied, labels(version.ids))
	}
	if editedByHook(m, order).action == Keep {
		return false
	}
	action, cause := Change, "the chart puts the items in another order"
	if order.chartUnchanged() && !order.liveIsOurs() {
		action, cause = Revert, "restores the order of the items"
	}
	m.record(order, Field{Action: action, Rule: RuleOrder, Cause: cause})
	return true
}

func labels(ids []string) any {
	all := make([]any, len(ids))
	for i, id := range ids {
		all[i] = itemLabel(id)
	}
	return all
}
