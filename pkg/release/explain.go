package release

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/lastapplied"
)

// LiveObject is what can be told about an object that is in the cluster, whoever deployed it.
type LiveObject struct {
	Ref kube.Ref
	// Release has the object in its deployed revision. It has no name if there is none.
	Release plan.Owner
	Fields  []merge.Leaf
	// NextApply is the plan of applying its last manifest again. It has no change if no such manifest is known.
	NextApply *Plan
}

// Explain finds the manifest that obj was last applied from, in its release or its annotation, and plans that again.
// schema is that of a custom resource, or nil.
func (in *Inspector) Explain(ctx context.Context, obj *kube.Object, schema *merge.Schema) (*LiveObject, error) {
	live := &LiveObject{Ref: kube.RefOf(obj)}
	in.NoteOwners(ctx, obj)
	in.Secrets.AddObject(obj.Object)
	var notices []string
	if owner := plan.OwnerOf(obj); owner.Name != "" {
		// A ReplicaSet has its Deployment's ownership annotations, so only the release's plan can tell.
		switch report := in.checkDrift(ctx, owner, DriftOptions{}); {
		case report.Err != nil:
			notices = append(notices, fmt.Sprintf("it is marked as a part of %s, which cannot be read: %v", owner, report.Err))
		case slices.ContainsFunc(report.Plan.Changes, live.isIn):
			live.Release, live.NextApply = owner, report.Plan
		}
	}
	if live.NextApply == nil {
		var manifests []plan.Manifest
		if applied := annotatedManifest(obj); applied != nil {
			manifests = append(manifests, plan.Manifest{Object: applied})
		} else {
			notices = append(notices, "no release and no last-applied annotation holds its manifest, so there is nothing to compare it with")
		}
		var err error
		if live.NextApply, err = PlanManifests(ctx, in.client, obj.GetNamespace(), manifests, in.Secrets); err != nil {
			return nil, err
		}
	}
	live.NextApply.Plan = &plan.Plan{Changes: live.NextApply.Filter(live.isIn), Notices: notices}
	var applied map[string]any
	for _, c := range live.NextApply.Changes {
		applied = c.Input.Desired
	}
	live.Fields = merge.Leaves(obj.Object, applied, schema, "")
	return live, nil
}

func (o *LiveObject) isIn(c *plan.Change) bool { return c.Ref == o.Ref }

// annotatedManifest returns nil if the annotation is missing, corrupt or another object's, or lacks a Secret's values.
func annotatedManifest(obj *kube.Object) *kube.Object {
	recorded, _ := lastapplied.Read(obj.Object)
	lacksValues := lastapplied.IsSecret(recorded) && reflect.DeepEqual(lastapplied.Redact(recorded), recorded)
	if recorded == nil || lacksValues || recorded["kind"] != obj.GetKind() || nested.Get[string](recorded, "metadata", "name") != obj.GetName() {
		return nil
	}
	return &kube.Object{Object: recorded}
}

// FieldChange is a change to a field from one stored revision to the next. Its Base is the value before, and its
// Desired the value after.
type FieldChange struct {
	merge.Field
	Revision int
	Status   history.Status
	Time     time.Time
	// ChangelogEntry says who made the revision, and all that changed in it.
	ChangelogEntry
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
	h, err := in.store.In(owner.Namespace).Read(ctx, owner.Name)
	if err != nil {
		return nil, err
	}
	entries, err := Changelog(ctx, h.Revisions, in.Secrets)
	if err != nil {
		return nil, err
	}
	r := &Release{namespace: owner.Namespace} // for its decoder
	var changes []FieldChange
	var before []merge.Leaf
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
		if manifest := r.index(manifests).find(kube.RefOf(obj)); manifest != nil {
			after = merge.Leaves(manifest.Object, nil, schema, pattern)
		}
		for _, field := range changedLeaves(before, after) {
			changes = append(changes, FieldChange{field, record.Version, revision.Status, record.Info.LastDeployed.Time, entry})
		}
		before = after
	}
	return changes, nil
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
