package release

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/cause"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
)

// FieldChange is a change to a field from one stored revision to the next. Its Base is the value before, and its
// Desired the value after.
type FieldChange struct {
	merge.Field
	Revision int
	Status   history.Status
	Time     time.Time
	// ChangelogEntry says who made the revision, and all that changed in it.
	ChangelogEntry
	// Causes are the values or files behind this field's change. There are none for plain manifests, and for a
	// revision that follows none that is stored.
	Causes []cause.Cause
}

// FieldHistory returns the changes that the stored revisions of obj's release made to the fields within pattern, the
// oldest first. The first revision that is still stored counts as having added them.
func (in *Inspector) FieldHistory(ctx context.Context, obj *kube.Object, schema *merge.Schema, pattern string) ([]FieldChange, error) {
	if err := merge.CheckPathPattern(pattern); err != nil {
		return nil, err
	}
	owner := plan.OwnerOf(obj)
	if owner.Name == "" {
		return nil, fmt.Errorf("%s belongs to no release, so no revisions of it are stored\nLeave the path out to see who owns its fields now", kube.RefOf(obj))
	}
	h, err := in.store.In(owner.Namespace).ReadAll(ctx, owner.Name)
	if err != nil {
		return nil, err
	}
	discovery, err := in.client.Discover(ctx)
	if err != nil {
		return nil, err
	}
	r := &Release{name: owner.Name, namespace: owner.Namespace}
	entries, err := r.changelog(ctx, h.Revisions, in.Secrets)
	if err != nil {
		return nil, err
	}
	var changes []FieldChange
	var earlier *history.Record
	var before []merge.Leaf
	ref := kube.RefOf(obj)
	for _, revision := range h.Revisions {
		entry, readable := entries[revision.Version]
		if !readable || revision.Purpose() != "" {
			continue
		}
		record, err := revision.Record(ctx)
		if err != nil {
			return nil, err
		}
		manifests, err := r.decoder.recorded(record)
		if err != nil {
			return nil, fmt.Errorf("read the manifest of revision %d: %w", record.Version, err)
		}
		var after []merge.Leaf
		if manifest := r.index(manifests).find(ref); manifest != nil {
			after = merge.Leaves(manifest.Object, nil, schema, pattern)
		}
		fields := changedLeaves(before, after)
		var report *cause.Report
		if len(fields) > 0 && earlier != nil {
			report = r.recordedCauses(ctx, discovery, earlier, record, map[kube.Ref]*merge.Schema{ref: schema})
		}
		for _, field := range fields {
			causes := slices.DeleteFunc(report.Field(ref, field), isUnrecordedGuess)
			changes = append(changes, FieldChange{field, record.Version, revision.Status, record.Info.LastDeployed.Time, entry, causes})
		}
		earlier, before = record, after
	}
	return changes, nil
}

// isUnrecordedGuess is true of what any field may depend on. Without its subcharts, a stored chart often cannot rule
// these out.
func isUnrecordedGuess(c cause.Cause) bool {
	return c.Kind == cause.Unknown || c.Possible && slices.Contains([]cause.Kind{cause.Generated, cause.Time, cause.Revision}, c.Kind)
}

func changedLeaves(before, after []merge.Leaf) (fields []merge.Field) {
	left := map[string]any{}
	for _, leaf := range before {
		left[leaf.Path] = leaf.Value
	}
	for _, leaf := range after {
		old, existed := left[leaf.Path]
		delete(left, leaf.Path)
		field := merge.Field{Path: leaf.Path, Action: merge.Change, Base: old, Desired: leaf.Value, Secret: leaf.Secret}
		if !existed {
			field.Action = merge.Add
		}
		if !reflect.DeepEqual(old, leaf.Value) {
			fields = append(fields, field)
		}
	}
	for _, leaf := range before {
		if left[leaf.Path] != nil {
			fields = append(fields, merge.Field{Path: leaf.Path, Action: merge.Remove, Base: leaf.Value, Secret: leaf.Secret})
		}
	}
	return fields
}
