package plan

import (
	"maps"
	"reflect"
	"slices"

	"example.com/kubectl-release/pkg/apply/merge"
)

// CRDSummary is what an update does to the versions of a CRD. It summarizes the field spec.versions, which is often
// many thousands of lines long.
type CRDSummary struct {
	Changes []SchemaChange `json:"changes,omitempty"`
	// Descriptions counts the descriptions that are added, reworded or removed.
	Descriptions int `json:"descriptions,omitempty"`
}

// SchemaChange is a version or a field that a CRD gains or loses, or one setting of either that changes.
type SchemaChange struct {
	Action  merge.Action `json:"action"`
	Version string       `json:"version"`
	// Field is a path such as spec.rules[].host. It is empty for the version itself.
	Field string `json:"field,omitempty"`
	// Setting is a name such as storage, type or default. Before and After are its values.
	Setting string `json:"setting,omitempty"`
	Before  any    `json:"before,omitempty"`
	After   any    `json:"after,omitempty"`
}

// CRDSummary returns nil unless the change gives a CRD that exists other versions or schemas.
func (c *Change) CRDSummary() *CRDSummary {
	if !isCRD(c.Ref) || c.Live == nil || c.Predicted == nil || !c.Writes() {
		return nil
	}
	s := &CRDSummary{}
	before, after := crdVersions(c.Live), crdVersions(c.Predicted)
	for _, version := range keysOfEither(before, after) {
		old, next := before[version], after[version]
		switch {
		case old == nil:
			s.Changes = append(s.Changes, SchemaChange{Action: merge.Add, Version: version})
		case next == nil:
			s.Changes = append(s.Changes, SchemaChange{Action: merge.Remove, Version: version})
		default:
			s.compareSettings(version, schemaPair{before: old, after: next}, "schema")
			s.compareSchemas(version, schemaPair{before: schemaOfVersion(old), after: schemaOfVersion(next)})
		}
	}
	if len(s.Changes)+s.Descriptions == 0 {
		return nil
	}
	return s
}

func (s *CRDSummary) compareSchemas(version string, pair schemaPair) {
	nested := []string{"properties"}
	for _, child := range pair.children() {
		switch {
		case child.before == nil:
			s.Changes = append(s.Changes, SchemaChange{Action: merge.Add, Version: version, Field: fieldPath(child.path)})
		case child.after == nil:
			s.Changes = append(s.Changes, SchemaChange{Action: merge.Remove, Version: version, Field: fieldPath(child.path)})
		default:
			s.compareSchemas(version, child)
		}
		if child.keyword != "properties" && isTableOrAbsent(pair.before[child.keyword]) && isTableOrAbsent(pair.after[child.keyword]) {
			nested = append(nested, child.keyword)
		}
	}
	s.compareSettings(version, pair, nested...)
}

// isTableOrAbsent is false for the true or false that additionalProperties may have in place of a schema.
func isTableOrAbsent(value any) bool {
	_, isTable := value.(map[string]any)
	return isTable || value == nil
}

func (s *CRDSummary) compareSettings(version string, pair schemaPair, except ...string) {
	for _, key := range keysOfEither(pair.before, pair.after) {
		before, after := pair.before[key], pair.after[key]
		switch {
		case slices.Contains(except, key), reflect.DeepEqual(before, after):
		case key == "description":
			s.Descriptions++
		default:
			s.Changes = append(s.Changes, SchemaChange{
				Action: merge.Change, Version: version, Field: fieldPath(pair.path), Setting: key, Before: before, After: after,
			})
		}
	}
}

func keysOfEither[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}
