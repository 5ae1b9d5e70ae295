package merge

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
)

// encodePatch writes the difference between live and r.Merged.
func (r *Result) encodePatch(live map[string]any, s *Schema) error {
	var patch any
	if s.builtIn {
		r.WholeLists = obstacle(live, r.Merged, s)
	}
	if s.builtIn && r.WholeLists == "" {
		// The library sorts lists in place, and is as slow for equal parts as for different ones.
		before, after := differing(live, r.Merged, s)
		strategic, err := strategicpatch.CreateTwoWayMergeMapPatchUsingLookupPatchMeta(before, after, patchMeta{s})
		if err != nil {
			r.WholeLists = "a field does not have the type that the API gives it"
		}
		patch = strategic
	}
	if !s.builtIn || r.WholeLists != "" {
		r.PatchType, patch = types.MergePatchType, mergePatch(live, r.Merged)
	}
	// In a JSON merge patch a null deletes, so it takes a JSON patch to store one.
	if !s.builtIn && hasNulls(r.Merged) {
		if operations := jsonPatch("", live, r.Merged); slices.ContainsFunc(operations, hasNulls) {
			r.PatchType, patch = types.JSONPatchType, operations
		}
	}
	var err error
	if r.Patch, err = json.Marshal(patch); err != nil {
		return fmt.Errorf("encode the patch: %w", err)
	}
	return nil
}

// mergePatch returns the JSON merge patch (RFC 7386) from before to after.
func mergePatch(before, after map[string]any) map[string]any {
	patch := map[string]any{}
	for name, value := range after {
		if was, now := object(before[name]), object(value); was != nil && now != nil {
			if inner := mergePatch(was, now); len(inner) > 0 {
				patch[name] = inner
			}
		} else if !equal(before[name], value) {
			patch[name] = value
		}
	}
	for name := range before {
		if _, stays := after[name]; !stays {
			patch[name] = nil
		}
	}
	return patch
}

// jsonPatch returns the operations (RFC 6902) that turn the map at path from before into after.
func jsonPatch(path string, before, after map[string]any) (operations []any) {
	escape := strings.NewReplacer("~", "~0", "/", "~1").Replace
	for _, name := range slices.Sorted(maps.Keys(after)) {
		old, present := before[name]
		switch value := after[name]; {
		case present && equal(old, value):
		case object(old) != nil && object(value) != nil:
			operations = append(operations, jsonPatch(path+"/"+escape(name), object(old), object(value))...)
		default:
			operations = append(operations, map[string]any{"op": "add", "path": path + "/" + escape(name), "value": value})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if _, stays := after[name]; !stays {
			// Removing a field that no longer exists is an error. That error would hide the conflict that makes us read the
			// object again.
			at := path + "/" + escape(name)
			operations = append(operations, map[string]any{"op": "add", "path": at, "value": ""}, map[string]any{"op": "remove", "path": at})
		}
	}
	return operations
}

// differing returns copies of two maps without the fields in which they agree.
func differing(a, b map[string]any, s *Schema) (onlyA, onlyB map[string]any) {
	onlyA, onlyB = map[string]any{}, map[string]any{}
	for name, value := range a {
		switch field := s.field(name); {
		case equal(value, b[name]):
		case object(value) != nil && object(b[name]) != nil && !field.replaced:
			onlyA[name], onlyB[name] = differing(object(value), object(b[name]), field)
		default:
			onlyA[name] = copyValue(value)
			if b[name] != nil {
				onlyB[name] = copyValue(b[name])
			}
		}
	}
	for name, value := range b {
		if _, inBoth := a[name]; !inBoth {
			onlyB[name] = value
		}
	}
	return onlyA, onlyB
}

// longestPatchedList bounds the lists in a strategic patch, whose cost grows with the square of their length.
const longestPatchedList = 200

// obstacle says why a strategic patch cannot turn before into after, or "".
func obstacle(before, after any, s *Schema) string {
	if !isNested(after) || before == nil || equal(before, after) {
		return ""
	}
	if !s.builtIn {
		return "this program does not know how the server merges one of the changed fields"
	}
	for name, value := range object(after) {
		if why := obstacle(object(before)[name], value, s.field(name)); why != "" {
			return why
		}
	}
	if s.patchKey == "" && !s.set {
		return ""
	}
	if max(len(list(before)), len(list(after))) > longestPatchedList {
		return s.id + " is so long that a strategic merge patch would be slow"
	}
	if !s.patchable(list(before)) || !s.patchable(list(after)) {
		return "a strategic merge patch cannot distinguish the items of " + s.id
	}
	was := map[string]any{}
	for _, item := range list(before) {
		was[s.patchKeyOf(item)] = item
	}
	for _, item := range list(after) {
		if why := obstacle(was[s.patchKeyOf(item)], item, s.item()); why != "" {
			return why
		}
	}
	return ""
}

// patchable reports whether each item has a value of its own in the one field that a strategic patch uses as the merge
// key.
func (s *Schema) patchable(items []any) bool {
	seen := make(map[string]bool, len(items))
	for _, item := range items {
		key := s.patchKeyOf(item)
		if key == "" || seen[key] {
			return false
		}
		seen[key] = true
	}
	return true
}

func (s *Schema) patchKeyOf(item any) string {
	if !s.set {
		item = dig(item, s.patchKey)
	}
	if isNested(item) {
		return ""
	}
	return keyText(item)
}

// patchMeta shows a Schema to the strategicpatch library. It leaves out the retainKeys strategy, since the
// merge has already decided on every field.
type patchMeta struct{ *Schema }

func (p patchMeta) Name() string { return p.id }

func (p patchMeta) LookupPatchMetadataForStruct(name string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	var meta strategicpatch.PatchMeta
	if p.field(name).replaced {
		meta.SetPatchStrategies([]string{"replace"})
	}
	return patchMeta{p.field(name)}, meta, nil
}

func (p patchMeta) LookupPatchMetadataForSlice(name string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	var meta strategicpatch.PatchMeta
	field := p.field(name)
	if field.patchKey != "" || field.set {
		meta.SetPatchStrategies([]string{"merge"})
		meta.SetPatchMergeKey(field.patchKey)
	}
	return patchMeta{field.item()}, meta, nil
}
