package release

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/apply/plan"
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
