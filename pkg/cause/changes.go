package cause

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/chart/values"
)

// change is one difference between the inputs of two revisions.
type change struct {
	Cause
	// undo reverts it in a trial that has its own Chart, Metadata and lists of files.
	undo func(*chart.Trial)
	// onlyType marks a value such as 1, which --set gives as an integer and a file as a float.
	onlyType bool
}

// changes lists the user's changes first, and then the chart's.
func (in Input) changes() []change {
	inChart := slices.Concat(in.defaultChanges(), in.fileChanges(), in.metadataChanges())
	for i := range inChart {
		inChart[i].Chart = in.After.Chart.Metadata.Version
	}
	return append(in.valueChanges(), inChart...)
}

func (in Input) valueChanges() []change {
	var changes []change
	for _, e := range editsBetween(in.Before.Values, in.After.Values, true) {
		c := change{Cause: Cause{Kind: Value, Path: e.path, Origin: e.origin(in.After.Origins)}}
		if !e.after.present {
			c.Kind, c.Origin = DroppedValue, in.Before.Origins.Of(e.path, e.before.value)
		}
		c.onlyType = e.before.present == e.after.present && sameJSON(e.before.value, e.after.value)
		c.undo = func(t *chart.Trial) { t.Values = e.undone(t.Values) }
		changes = append(changes, c)
	}
	return changes
}

func sameJSON(a, b any) bool {
	textA, _ := json.Marshal(a) // a record has held them, or is about to
	textB, _ := json.Marshal(b)
	return bytes.Equal(textA, textB)
}

func (in Input) defaultChanges() []change {
	// A record holds the defaults of the subcharts that were enabled, so the same values must choose them here.
	defaults, err := in.After.Chart.DefaultsWith(in.Before.Values)
	if err != nil {
		defaults = in.After.Chart.Values
	}
	overridden := map[string]bool{}
	for _, entry := range (values.Origins{}).List(in.Before.Values, "") {
		_, isTable := entry.Value.(map[string]any)
		overridden[entry.Path] = !isTable
	}
	var changes []change
	for _, e := range editsBetween(in.Before.Chart.Values, defaults, false) {
		if !overridden[e.path] {
			undo := func(t *chart.Trial) { t.Chart.Values = e.undone(t.Chart.Values) }
			changes = append(changes, change{Cause: Cause{Kind: Default, Path: e.path}, undo: undo})
		}
	}
	return changes
}

func (in Input) fileChanges() []change {
	if !in.FilesKnown {
		return nil
	}
	before, after := in.Before.Chart, in.After.Chart
	return append(
		changedFiles(before.Templates, after.Templates, func(c *chart.Chart) *[]chart.File { return &c.Templates }),
		changedFiles(before.Files, after.Files, func(c *chart.Chart) *[]chart.File { return &c.Files })...)
}

func changedFiles(before, after []chart.File, listIn func(*chart.Chart) *[]chart.File) []change {
	old, now := byName(before), byName(after)
	var changes []change
	for _, name := range sortedKeysOfBoth(old, now) {
		data, existed := old[name]
		_, exists := now[name]
		if existed == exists && bytes.Equal(data, now[name]) || strings.HasPrefix(name, "crds/") {
			continue
		}
		changes = append(changes, change{Cause: Cause{Kind: File, Path: name}, undo: func(t *chart.Trial) {
			files := listIn(t.Chart)
			*files = slices.DeleteFunc(*files, func(f chart.File) bool { return f.Name == name })
			if existed {
				*files = append(*files, chart.File{Name: name, Data: data})
			}
		}})
	}
	return changes
}

func byName(files []chart.File) map[string][]byte {
	all := make(map[string][]byte, len(files))
	for _, file := range files {
		all[file.Name] = file.Data
	}
	return all
}

func sortedKeysOfBoth[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (in Input) metadataChanges() []change {
	before, after := in.Before.Chart.Metadata, in.After.Chart.Metadata
	var changes []change
	add := func(path string, same bool, undo func(*chart.Trial)) {
		if !same {
			changes = append(changes, change{Cause: Cause{Kind: Metadata, Path: path}, undo: undo})
		}
	}
	add("version", before.Version == after.Version, func(t *chart.Trial) { t.Chart.Metadata.Version = before.Version })
	add("appVersion", before.AppVersion == after.AppVersion, func(t *chart.Trial) { t.Chart.Metadata.AppVersion = before.AppVersion })
	add("description", before.Description == after.Description, func(t *chart.Trial) { t.Chart.Metadata.Description = before.Description })
	add("annotations", maps.Equal(before.Annotations, after.Annotations), func(t *chart.Trial) { t.Chart.Metadata.Annotations = before.Annotations })
	return changes
}

// slot is a value, or its absence. A null is present, since it deletes a default.
type slot struct {
	value   any
	present bool
}

// edit is one place at which two maps of values differ.
type edit struct {
	path string
	// steps lead to the place: a string for a key, and an int for an item of a list.
	steps         []any
	before, after slot
	// existed counts the steps that lead to a map or list which was there before.
	existed int
}

// editsBetween goes into lists only if they keep their length, since the items of others cannot be paired. With
// toLeaves, each value in a map that only one side has is an edit of its own.
func editsBetween(before, after map[string]any, toLeaves bool) []edit {
	var edits []edit
	var visit func(e edit)
	visit = func(e edit) {
		if e.before.present == e.after.present && reflect.DeepEqual(e.before.value, e.after.value) {
			return
		}
		if e.before.present {
			e.existed = len(e.steps)
		}
		below := func(path string, step any, before, after slot) {
			visit(edit{path, append(slices.Clip(e.steps), step), before, after, e.existed})
		}
		oldTable, wasTable := e.before.value.(map[string]any)
		newTable, isTable := e.after.value.(map[string]any)
		oldList, _ := e.before.value.([]any)
		newList, _ := e.after.value.([]any)
		oneSided := e.before.present != e.after.present && len(oldTable)+len(newTable) > 0
		switch {
		case wasTable && isTable, toLeaves && oneSided:
			for _, key := range sortedKeysOfBoth(oldTable, newTable) {
				below(values.Child(e.path, key), key, slotAt(oldTable, key), slotAt(newTable, key))
			}
		case toLeaves && len(oldList) > 0 && len(oldList) == len(newList):
			for i := range oldList {
				below(values.Item(e.path, i), i, slot{oldList[i], true}, slot{newList[i], true})
			}
		default:
			edits = append(edits, e)
		}
	}
	visit(edit{before: slot{before, true}, after: slot{after, true}})
	return edits
}

func slotAt(table map[string]any, key string) slot {
	value, present := table[key]
	return slot{value, present}
}

// origin says where the new value was set: for a list, where its first new item was.
func (e edit) origin(origins values.Origins) string {
	oldList, _ := e.before.value.([]any)
	newList, _ := e.after.value.([]any)
	for i, item := range newList {
		if i >= len(oldList) || !reflect.DeepEqual(item, oldList[i]) {
			return origins.Of(values.Item(e.path, i), item)
		}
	}
	return origins.Of(e.path, e.after.value)
}

// undone returns table with the earlier value. It copies only the maps and lists on the path to it.
func (e edit) undone(table map[string]any) map[string]any {
	return e.undoneIn(table, 0).value.(map[string]any)
}

func (e edit) undoneIn(value any, depth int) slot {
	if depth == len(e.steps) {
		return e.before
	}
	if i, isItem := e.steps[depth].(int); isItem {
		list := slices.Clone(value.([]any))
		list[i] = e.undoneIn(list[i], depth+1).value
		return slot{list, true}
	}
	key := e.steps[depth].(string)
	original, _ := value.(map[string]any)
	table := make(map[string]any, len(original)+1)
	maps.Copy(table, original)
	if inner := e.undoneIn(table[key], depth+1); inner.present {
		table[key] = inner.value
	} else {
		delete(table, key)
	}
	return slot{table, len(table) > 0 || depth <= e.existed}
}
