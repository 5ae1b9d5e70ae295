// Package tables copies tables of values, and fills one from another by Helm's rules.
package tables

import (
	"maps"
	"slices"
	"strings"
)

// Copy returns a deep copy of table, never nil.
func Copy(table map[string]any) map[string]any {
	if table == nil {
		return map[string]any{}
	}
	copied := maps.Clone(table)
	for key, value := range table {
		switch value.(type) {
		case map[string]any, []any:
			copied[key] = CopyValue(value)
		}
	}
	return copied
}

// CopyValue returns a deep copy of the tables and lists in value.
func CopyValue(value any) any {
	switch v := value.(type) {
	case map[string]any:
		if v != nil {
			return Copy(v)
		}
	case []any:
		if v != nil {
			list := make([]any, len(v))
			for i, item := range v {
				list[i] = CopyValue(item)
			}
			return list
		}
	}
	return value
}

// Deeper says whether tables and lists nest more than levels deep in value, as they do in one that contains itself.
func Deeper(value any, levels int) bool {
	table, _ := value.(map[string]any)
	for _, item := range table {
		if levels == 0 || Deeper(item, levels-1) {
			return true
		}
	}
	list, _ := value.([]any)
	return slices.ContainsFunc(list, func(item any) bool { return levels == 0 || Deeper(item, levels-1) })
}

// At returns the value at a path of keys joined by dots.
func At(table map[string]any, path string) (value any, found bool) {
	for key := range strings.SplitSeq(path, ".") {
		if value, found = table[key]; !found {
			return nil, false
		}
		table, _ = value.(map[string]any)
	}
	return value, true
}

// Filler fills the gaps in one table from another of lower priority.
type Filler struct {
	// KeepNulls treats null as any other value, so that it can still delete a default in a later step.
	KeepNulls bool
	// OnConflict, if set, is called for each path at which only one side has a table. The higher priority wins.
	OnConflict func(path string)
	// Path is the prefix of those paths: empty, or ending in a dot.
	Path string
}

// Under returns the filler for the table at key.
func (f Filler) Under(key string) Filler {
	if f.OnConflict != nil {
		f.Path += key + "."
	}
	return f
}

func (f Filler) conflict(key string) {
	if f.OnConflict != nil {
		f.OnConflict(f.Path + key)
	}
}

// Defaults fills table from a copy of a chart's defaults. Nulls under the names of subcharts are left for those
// subcharts to resolve, but only where table has values for that subchart.
func (f Filler) Defaults(table, defaults map[string]any, subcharts map[string]bool) {
	for key, fallback := range defaults {
		value, given := table[key]
		above, isTable := value.(map[string]any)
		_, fallbackIsTable := fallback.(map[string]any)
		switch {
		case !given && (fallback != nil || f.KeepNulls):
			table[key] = f.copyDefault(fallback)
		case given && value == nil && !f.KeepNulls:
			delete(table, key)
		case isTable && fallbackIsTable:
			inner := f.Under(key)
			inner.KeepNulls = f.KeepNulls || subcharts[key]
			inner.Fill(above, inner.copyDefault(fallback).(map[string]any))
		case isTable && fallback != nil:
			f.conflict(key)
		}
	}
}

func (f Filler) copyDefault(value any) any {
	value = CopyValue(value)
	if !f.KeepNulls {
		dropNulls(value)
	}
	return value
}

func dropNulls(value any) {
	table, _ := value.(map[string]any)
	for key, item := range table {
		if item == nil {
			delete(table, key)
		}
		dropNulls(item)
	}
}

// Fill gives table what only lower has, without copying it. A null in table deletes the key if lower has a value there.
func (f Filler) Fill(table, lower map[string]any) {
	for key, fallback := range lower {
		value, given := table[key]
		above, isTable := value.(map[string]any)
		below, fallbackIsTable := fallback.(map[string]any)
		switch {
		case !given:
			table[key] = fallback
		case value == nil:
			if fallback != nil && !f.KeepNulls {
				delete(table, key)
			}
		case isTable && fallbackIsTable:
			f.Under(key).Fill(above, below)
		case isTable != fallbackIsTable && fallback != nil:
			f.conflict(key)
		}
	}
}

// Globals hands the global table of a chart's values down to those of a subchart. The parent wins.
//
// Only the first level of each entry is copied. Deeper tables stay shared with the parent, and so with the other
// subcharts: that shows in what Helm renders, so it is kept.
func (f Filler) Globals(child, parent map[string]any) {
	own, ownOK := globalTable(child)
	inherited, inheritedOK := globalTable(parent)
	if !ownOK || !inheritedOK {
		f.conflict("global")
		return
	}
	f = f.Under("global")
	f.KeepNulls = true
	for key, value := range inherited {
		existing, exists := own[key]
		above, isTable := value.(map[string]any)
		below, existingIsTable := existing.(map[string]any)
		switch {
		case exists && isTable != existingIsTable:
			f.conflict(key)
		case isTable:
			merged := make(map[string]any, len(above))
			maps.Copy(merged, above)
			f.Under(key).Fill(merged, below)
			own[key] = merged
		default:
			own[key] = value
		}
	}
	child["global"] = own
}

func globalTable(values map[string]any) (map[string]any, bool) {
	value, exists := values["global"]
	if !exists {
		return map[string]any{}, true
	}
	table, ok := value.(map[string]any)
	return table, ok
}
