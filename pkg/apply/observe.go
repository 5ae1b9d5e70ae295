package apply

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
)

const unreadable = "you may not read it"

// Observation is a request together with all that the cluster says about it: the input of Compute.
type Observation struct {
	request Request
	notices []string

	crds    []located
	desired []located
	hooks   []located
	dropped []*past
	past    map[kube.Ref]*past
	live    map[kube.Ref]*kube.Object

	mu      sync.Mutex // guards the maps below while they are being filled
	schemas map[schema.GroupVersionKind]*merge.Schema
	scalers map[string][]*kube.Object // by namespace; absent where the user may not list them
	inUse   map[kube.Ref]string       // why a dropped CRD must stay
	claims  map[kube.Ref][]*kube.Object
}

// Prefetch starts reading the objects of recorded revisions, most of which the next plan will need.
func (r *Reader) Prefetch(ctx context.Context, discovery *kube.Discovery, namespace string, revisions []Revision) {
	_, objects := newLocator(discovery, namespace).placeApplied(revisions)
	placed := make([]located, len(objects))
	for i, p := range objects {
		placed[i] = p.located
	}
	r.startAll(ctx, placed, func(kube.Ref) bool { return true })
	r.startScalers(ctx, discovery, placed)
}

func (r *Reader) startAll(ctx context.Context, objects []located, known func(kube.Ref) bool) {
	var ours, others []address
	for _, at := range objects {
		switch {
		case !at.served:
		case known(at.ref):
			ours = append(ours, at.address())
		default:
			others = append(others, at.address())
		}
	}
	r.start(ctx, ours, true)
	r.start(ctx, others, false)
}

// Observe reads what a plan for req needs.
func (r *Reader) Observe(ctx context.Context, req Request) (*Observation, error) {
	discovery, err := r.client.Discover(ctx)
	if err != nil {
		return nil, err
	}
	o, err := newObservation(discovery, req)
	if err != nil {
		return nil, err
	}
	all := slices.Concat(o.crds, o.desired)
	for _, p := range o.dropped {
		all = append(all, p.located)
	}
	r.startAll(ctx, all, func(ref kube.Ref) bool { return o.past[ref] != nil })
	r.startScalers(ctx, discovery, slices.DeleteFunc(slices.Clone(o.desired), func(at located) bool { return o.past[at.ref] == nil }))
	for i, at := range all {
		o.live[at.ref], err = r.readLive(ctx, discovery, at)
		if at.fromCRDs && apierrors.IsForbidden(err) {
			o.crds[i].problem = unreadable
		} else if err != nil {
			return nil, err
		}
	}

	if err := o.prepareRecreate(ctx, r); err != nil {
		return nil, err
	}

	// What else is needed depends on what was found, and usually is nothing.
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return o.readScalers(ctx, r, discovery) })
	o.readSchemas(groupCtx, group, r.client)
	o.readDependents(groupCtx, group, r)
	return o, group.Wait()
}

func newObservation(discovery *kube.Discovery, req Request) (*Observation, error) {
	o := &Observation{
		request: req,
		live:    map[kube.Ref]*kube.Object{},
		schemas: map[schema.GroupVersionKind]*merge.Schema{},
		scalers: map[string][]*kube.Object{},
		inUse:   map[kube.Ref]string{},
		claims:  map[kube.Ref][]*kube.Object{},
	}
	places := newLocator(discovery, req.Owner.Namespace, req.CRDs, req.Earlier, req.Desired)
	o.crds, _ = places.placeDesired(req.CRDs, false) // subcharts often ship the same CRD
	o.desired, o.notices = places.placeDesired(req.Desired, req.Restoring)
	for _, m := range req.Hooks {
		o.hooks = append(o.hooks, places.place(m, false))
	}
	var applied []*past
	o.past, applied = places.placeApplied(req.Applied)

	wanted := map[kube.Ref]bool{}
	for _, at := range o.desired {
		wanted[at.ref] = true
	}
	o.crds = slices.DeleteFunc(o.crds, func(at located) bool { return wanted[at.ref] })
	for i, at := range o.crds {
		o.crds[i].fromCRDs = true
		wanted[at.ref] = true // a CRD that moved from templates/ to crds/ is not dropped
	}
	for _, name := range req.OtherCRDs {
		wanted[kube.Ref{Group: kube.CRDs.Group, Kind: kube.CRDs.Kind, Name: name}] = true
	}
	for _, p := range applied {
		if p.problem != "" && discovery.Down(p.ref.Group) && !wanted[p.ref] && !req.KeepObjects {
			return nil, fmt.Errorf("cannot tell whether %s still exists: %s", p.ref, p.problem)
		}
		if p.served && !wanted[p.ref] {
			o.dropped = append(o.dropped, p)
		}
	}
	return o, o.resolveRecreate(discovery)
}

func (r *Reader) readLive(ctx context.Context, discovery *kube.Discovery, at located) (*kube.Object, error) {
	if !at.served {
		return nil, nil
	}
	res := at.resource
	if _, served := discovery.Resource(res.GVK()); !served {
		// A CRD in this plan adds the version. The object may exist, and until then only in another one.
		res, _ = discovery.Preferred(res.GVK().GroupKind())
	}
	live, err := r.Get(ctx, res, at.ref.Namespace, at.ref.Name)
	if live != nil && res != at.resource {
		live = &kube.Object{Object: nested.With(live.Object, at.resource.APIVersion(), "apiVersion")}
	}
	return live, err
}

// readSchemas fetches the schemas of the custom resources that change. One that needs no patch even under a
// plain JSON merge needs no schema, which spares an unchanged release some very large documents.
func (o *Observation) readSchemas(ctx context.Context, group *errgroup.Group, client *kube.Client) {
	kinds := map[schema.GroupVersion][]schema.GroupVersionKind{}
	for _, at := range o.desired {
		gvk := at.resource.GVK()
		if _, seen := o.schemas[gvk]; seen || o.live[at.ref] == nil || merge.IsBuiltIn(gvk) {
			continue
		}
		if result, err := merge.Merge(o.plainInput(at)); err == nil && result.Patch == nil {
			continue
		}
		if o.schemas[gvk] = o.comingSchema(at.resource); o.schemas[gvk] == nil {
			kinds[gvk.GroupVersion()] = append(kinds[gvk.GroupVersion()], gvk)
		}
	}
	for version, gvks := range kinds {
		group.Go(func() error {
			document, err := ReadSchemas(ctx, client, version)
			if err != nil {
				return err
			}
			o.mu.Lock()
			defer o.mu.Unlock()
			if document == nil {
				o.notices = append(o.notices, fmt.Sprintf("the cluster publishes no schema for %s, so its lists are replaced whole", version))
				return nil
			}
			for _, gvk := range gvks {
				o.schemas[gvk] = document.Kind(gvk)
			}
			return nil
		})
	}
}

// ReadSchemas fetches the schemas of a group and version, or returns nil if the cluster shows us none.
func ReadSchemas(ctx context.Context, client *kube.Client, version schema.GroupVersion) (*merge.OpenAPI, error) {
	data, err := client.Do(ctx, kube.Request{Path: "/openapi/v3/apis/" + version.String()})
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return nil, nil
	}
	var document *merge.OpenAPI
	if err == nil {
		document, err = merge.ParseOpenAPI(data)
	}
	if err != nil {
		return nil, fmt.Errorf("read the schema of %s: %w", version, err)
	}
	return document, nil
}

// comingSchema returns the schema of res from a CRD in this plan, or nil if there is none.
func (o *Observation) comingSchema(res kube.Resource) *merge.Schema {
	for _, at := range slices.Concat(o.crds, o.desired) {
		if isCRD(at.ref) && at.ref.Name == crdName(res) {
			return merge.SchemaFromCRD(at.Object.Object, res.Version)
		}
	}
	return nil
}
