package apply

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
)

// Unplanned returns a plan with no changes, for work that only needs to launch hooks or to redact text.
func Unplanned(req Request) *Plan { return newPlan(&Observation{request: req}) }

// Between returns the differences between two sets of manifests as a plan, with the first in the place of the cluster.
func Between(discovery *kube.Discovery, namespace string, from, to []Manifest) *Plan {
	plan := Unplanned(Request{Desired: to, Earlier: from})
	places := newLocator(discovery, namespace, from, to)
	before, _ := places.placeDesired(from, true)
	after, _ := places.placeDesired(to, true)
	left := map[kube.Ref]*kube.Object{}
	for _, at := range before {
		left[at.ref] = at.Object
	}
	for _, at := range after {
		c := &Change{Ref: at.ref, Resource: at.resource, Source: at.Source, Action: Create, Live: left[at.ref], Desired: at.Object, Predicted: at.Object}
		if c.Live != nil {
			c.Action, c.Fields = Update, merge.Compare(c.Live.Object, c.Desired.Object, nil)
			if len(c.Fields) == 0 {
				c.Action = Unchanged
			}
		}
		delete(left, at.ref)
		plan.Changes = append(plan.Changes, c)
	}
	for _, at := range before {
		if left[at.ref] != nil {
			plan.Changes = append(plan.Changes, &Change{Ref: at.ref, Resource: at.resource, Source: at.Source, Action: Delete, Reason: "dropped from the chart", Live: at.Object})
		}
	}
	return plan
}

// EditedSince reads the plan's objects again, and returns the fields that have changed since it was applied.
func (p *Plan) EditedSince(ctx context.Context, client *kube.Client) (map[kube.Ref][]string, error) {
	changes := p.Filter(func(c *Change) bool { return c.Desired != nil && c.Current() != nil && !c.FromCRDs })
	reader, addresses := NewReader(client), make([]address, len(changes))
	for i, c := range changes {
		addresses[i] = address{collection{c.Resource, c.Ref.Namespace}, c.Ref.Name}
	}
	reader.start(ctx, addresses, true)
	edits := map[kube.Ref][]string{}
	for _, c := range changes {
		now, err := reader.Get(ctx, c.Resource, c.Ref.Namespace, c.Ref.Name)
		if err != nil {
			return nil, err
		}
		if now == nil || now.GetResourceVersion() == c.Current().GetResourceVersion() {
			continue
		}
		for _, f := range merge.Compare(c.Current().Object, now.Object, c.Input.Schema) {
			edits[c.Ref] = append(edits[c.Ref], f.Path)
		}
	}
	return edits, nil
}

// GiveBack takes back what a change did to an object that it adopted, and returns the object. The ownership marks
// go back only to another release: without them, a later plan could not tell that the object is not its own.
func (e *Executor) GiveBack(ctx context.Context, plan *Plan, c *Change) (*kube.Object, error) {
	before, after := essence(c.Live), essence(c.Result)
	if HoldsData(c.Ref) {
		before = nested.With(after, before["metadata"], "metadata") // a claim cannot shrink, and a CRD is never downgraded
	}
	if OwnerOf(c.Live).Name == "" {
		for section, marks := range map[string]map[string]string{"labels": plan.request.Owner.labels(), "annotations": plan.request.Owner.annotations()} {
			for key, value := range marks {
				before = nested.With(before, value, "metadata", section, key)
			}
		}
	}
	if c.Action == Recreate && !HoldsData(c.Ref) {
		return e.remake(ctx, plan, c, before)
	}
	var documents [2][]byte
	var err error
	for i, fields := range []map[string]any{before, after} {
		if documents[i], err = (&kube.Object{Object: fields}).MarshalJSON(); err != nil {
			return nil, err
		}
	}
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(documents[1], documents[0], documents[1])
	if err == nil {
		err = e.guard()
	}
	if err != nil {
		return nil, err
	}
	restored, err := e.Client.Patch(ctx, c.Resource, c.Ref.Namespace, c.Ref.Name, types.MergePatchType, patch, kube.WriteOptions{})
	if err != nil {
		return nil, errors.New(Describe(c.Ref, err))
	}
	return restored, nil
}

// remake puts a new object with the given fields in the place of the one that c has made.
func (e *Executor) remake(ctx context.Context, plan *Plan, c *Change, fields map[string]any) (*kube.Object, error) {
	body := &kube.Object{Object: nested.With(fields, nil, "metadata", "uid")}
	back := &Change{Ref: c.Ref, Resource: c.Resource, Action: Recreate, Live: c.Result, Desired: body, body: body}
	r := &run{Executor: e, plan: plan}
	err := plan.dryRun(ctx, e.Client, back)
	if err == nil {
		err = r.makeRoom(ctx, back)
	}
	if err == nil {
		err = r.send(ctx, back)
	}
	if err != nil {
		return nil, errors.New(Describe(c.Ref, err))
	}
	return back.Result, nil
}
