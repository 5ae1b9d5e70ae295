// Package teach holds what explains apply without a cluster: plans made from files, and the lessons.
package teach

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/client-go/kubernetes/scheme"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/lastapplied"
	"example.com/kubectl-release/pkg/rollout"
)

// Files holds the objects of the three versions, as they were read from files.
type Files struct {
	// Applied holds each manifest that was applied, oldest first. With none, the live annotation is the base.
	Applied       [][]plan.Manifest
	Live, Desired []plan.Manifest
	// CRDs give custom resources their schemas.
	CRDs []plan.Manifest
	// ServerSide plans a server-side apply, whose conflicts come from the managedFields in Live.
	ServerSide bool
}

// Plan merges each desired object with its other versions. It changes the objects in f.
func (f Files) Plan() (*plan.Plan, error) {
	p := &plan.Plan{}
	for _, m := range slices.Concat(f.Live, f.Desired) {
		if err := checkTypes(m.Object); err != nil {
			return nil, fmt.Errorf("%s (%s): %w", kube.RefOf(m.Object), m.Source, err)
		}
	}
	live := byName(f.Live)
	var applied []map[kube.Ref][]*kube.Object
	for _, manifests := range f.Applied {
		applied = append(applied, byName(manifests))
	}
	for _, m := range f.Desired {
		c := &plan.Change{Source: m.Source, Desired: m.Object, Live: versionOf(m.Object, live)}
		if c.Live != nil {
			c.Input.Live = c.Live.Object
			m.Object.SetNamespace(cmp.Or(m.Object.GetNamespace(), c.Live.GetNamespace()))
		}
		for _, index := range applied {
			if version := versionOf(m.Object, index); version != nil {
				version.SetNamespace(m.Object.GetNamespace())
				c.Input.Applied = append(c.Input.Applied, version.Object)
			}
		}
		c.Ref, c.Input.Desired, c.Input.Kept, c.Input.Schema = kube.RefOf(m.Object), m.Object.Object, true, f.schemaOf(m.Object)
		c.Input.ServerSide = f.ServerSide
		merged, err := decide(c)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.Ref, err)
		}
		p.Changes = append(p.Changes, merged)
	}
	if len(f.Live) > 0 && p.Count(plan.Create) == len(p.Changes) {
		return nil, fmt.Errorf("--live has %s and --desired has %s: they must be versions of one object",
			describe(f.Live[0].Object), describe(f.Desired[0].Object))
	}
	if len(f.Applied) > 0 && !slices.ContainsFunc(p.Changes, func(c *plan.Change) bool { return len(c.Input.Applied) > 0 }) {
		return nil, fmt.Errorf("--last-applied has %s and --desired has %s: they must be versions of one object",
			describe(f.Applied[0][0].Object), describe(f.Desired[0].Object))
	}
	return p, nil
}

// checkTypes rejects a field of the wrong type, such as replicas: "3", as the API server would.
func checkTypes(obj *kube.Object) error {
	typed, err := scheme.Scheme.New(obj.GroupVersionKind())
	if err != nil {
		return nil // a custom resource
	}
	data, err := json.Marshal(obj.Object)
	if err != nil {
		return err
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(data, typed)); ok {
		found, _, _ := strings.Cut(wrong.Value, " ") // what follows is the value, which may be secret
		return fmt.Errorf("%s must be of type %s, not %s", wrong.Field, wrong.Type, found)
	}
	return nil
}

func describe(obj *kube.Object) string {
	if obj.GetNamespace() == "" {
		return kube.RefOf(obj).String()
	}
	return kube.RefOf(obj).String() + " in namespace " + obj.GetNamespace()
}

// byName indexes objects without their namespace, which a manifest may leave out.
func byName(manifests []plan.Manifest) map[kube.Ref][]*kube.Object {
	index := map[kube.Ref][]*kube.Object{}
	for _, m := range manifests {
		ref := kube.RefOf(m.Object)
		ref.Namespace = ""
		index[ref] = append(index[ref], m.Object)
	}
	return index
}

func versionOf(obj *kube.Object, index map[kube.Ref][]*kube.Object) *kube.Object {
	ref := kube.RefOf(obj)
	ref.Namespace = ""
	for _, other := range index[ref] {
		if a, b := obj.GetNamespace(), other.GetNamespace(); a == b || a == "" || b == "" {
			return other
		}
	}
	return nil
}

func (f Files) schemaOf(obj *kube.Object) *merge.Schema {
	for _, crd := range f.CRDs {
		for _, res := range plan.ResourcesOf(crd.Object) {
			if res.GVK() == obj.GroupVersionKind() {
				return merge.SchemaFromCRD(crd.Object.Object, res.Version)
			}
		}
	}
	return nil
}

func decide(c *plan.Change) (*plan.Change, error) {
	if err := annotate(c); err != nil {
		return nil, err
	}
	if c.Live == nil || merge.IsBuiltIn(c.Live.GroupVersionKind()) {
		return c.Merged()
	}
	if c.Input.Schema == nil {
		c.Notes = append(c.Notes, "Without a schema, each list is replaced as a whole. Give its CRD with --crd.")
	}
	if progress := rollout.Report(c.Live); progress.State != rollout.Ready {
		c.Notes = append(c.Notes, progress.Message)
	}
	return c.Merged()
}

// annotate adds the annotation that the last apply would have written, if the live file leaves it out.
func annotate(c *plan.Change) error {
	applied := c.Input.Applied
	if c.Live == nil || c.Input.ServerSide || len(applied) == 0 || lastapplied.Text(c.Input.Live) != "" {
		return nil
	}
	text, err := lastapplied.Encode(applied[len(applied)-1], nil)
	if text != "" {
		c.Input.Live = nested.With(c.Input.Live, text, "metadata", "annotations", lastapplied.Key)
	}
	return err
}
