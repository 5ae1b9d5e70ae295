package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"example.com/kubectl-release/internal/nested"
)

// FieldManager is the name under which we write. It is Helm's, so that Helm's server-side apply meets no
// conflict when it takes a release back.
const FieldManager = "helm"

// AcceptMetadata asks for an object's metadata alone.
const AcceptMetadata = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"

// ListOptions narrows a list or a watch.
type ListOptions struct {
	Labels string // a label selector
	Fields string // a field selector
	Limit  int    // the most objects to return; 0 is all
}

// Query returns the options as URL parameters.
func (o ListOptions) Query() url.Values {
	query := url.Values{}
	if o.Labels != "" {
		query.Set("labelSelector", o.Labels)
	}
	if o.Fields != "" {
		query.Set("fieldSelector", o.Fields)
	}
	if o.Limit > 0 {
		query.Set("limit", strconv.Itoa(o.Limit))
	}
	return query
}

// WriteOptions tunes a create, an update or a patch.
type WriteOptions struct {
	DryRun bool
	Strict bool // refuse unknown and duplicate fields
	// Manager is the field manager, if that is not FieldManager.
	Manager string
	// Apply makes a create a server-side apply.
	Apply bool
	// Once is as in Request.
	Once bool
	// MetadataOnly asks the server not to send a large object back. A create then returns the object as it was
	// sent, with its metadata as stored.
	MetadataOnly bool
}

// Query returns the options as URL parameters.
func (o WriteOptions) Query() url.Values {
	query := url.Values{"fieldManager": {cmp.Or(o.Manager, FieldManager)}}
	if o.DryRun {
		query.Set("dryRun", metav1.DryRunAll)
	}
	if o.Apply {
		query.Set("force", "true")
	}
	if o.Strict {
		query.Set("fieldValidation", metav1.FieldValidationStrict)
	}
	return query
}

// List is a page of objects.
type List struct {
	Items           []*Object
	ResourceVersion string
	More            bool // the limit cut it short
}

// Get reads one object.
func (c *Client) Get(ctx context.Context, res Resource, namespace, name string) (*Object, error) {
	return c.object(ctx, Request{Path: res.Path(namespace, name)})
}

// GetMetadata is Get for a caller that needs nothing but the metadata.
func (c *Client) GetMetadata(ctx context.Context, res Resource, namespace, name string) (*Object, error) {
	return c.object(ctx, Request{Path: res.Path(namespace, name), Accept: AcceptMetadata})
}

// List reads the objects of a namespace, or of all if namespace is empty.
func (c *Client) List(ctx context.Context, res Resource, namespace string, opts ListOptions) (*List, error) {
	body, err := c.Do(ctx, Request{Path: res.Path(namespace, ""), Query: opts.Query()})
	if err != nil {
		return nil, err
	}
	var page struct {
		Metadata metav1.ListMeta  `json:"metadata"`
		Items    []map[string]any `json:"items"`
	}
	if err := kjson.Unmarshal(body, &page); err != nil {
		return nil, fmt.Errorf("read the list of %s: %w", res.Plural, err)
	}
	list := &List{ResourceVersion: page.Metadata.ResourceVersion, More: page.Metadata.Continue != ""}
	apiVersion := res.APIVersion()
	for _, item := range page.Items {
		item["apiVersion"], item["kind"] = apiVersion, res.Kind // lists of built-in kinds leave them out
		list.Items = append(list.Items, &Object{Object: item})
	}
	return list, nil
}

// Create makes obj and returns it as stored.
func (c *Client) Create(ctx context.Context, res Resource, obj *Object, opts WriteOptions) (*Object, error) {
	if opts.Apply {
		// No object has this version, so the apply meets a conflict if there is one, and creates it otherwise.
		return c.Apply(ctx, res, obj, "1", opts)
	}
	return c.write(ctx, http.MethodPost, res.Path(obj.GetNamespace(), ""), obj, opts)
}

// Update replaces obj and returns it as stored.
func (c *Client) Update(ctx context.Context, res Resource, obj *Object, opts WriteOptions) (*Object, error) {
	return c.write(ctx, http.MethodPut, res.Path(obj.GetNamespace(), obj.GetName()), obj, opts)
}

// Patch changes one object and returns it as stored.
func (c *Client) Patch(ctx context.Context, res Resource, namespace, name string, patchType types.PatchType, patch []byte, opts WriteOptions) (*Object, error) {
	return c.object(ctx, Request{Method: http.MethodPatch, Path: res.Path(namespace, name), Query: opts.Query(), Body: patch, ContentType: string(patchType)})
}

// Apply is a server-side apply that takes fields from other managers. It applies only to the given resourceVersion, if
// that is not empty.
func (c *Client) Apply(ctx context.Context, res Resource, obj *Object, version string, opts WriteOptions) (*Object, error) {
	fields := obj.Object
	if opts.Apply = true; version != "" {
		fields = nested.With(fields, version, "metadata", "resourceVersion")
	}
	body, err := json.Marshal(fields)
	if err != nil {
		return nil, fmt.Errorf("encode %s: %w", RefOf(obj), err)
	}
	return c.object(ctx, Request{
		Method: http.MethodPatch, Path: res.Path(obj.GetNamespace(), obj.GetName()), Query: opts.Query(),
		Body: body, ContentType: string(types.ApplyYAMLPatchType), Once: opts.Once,
	})
}

// Delete deletes one object. It reports whether the object is gone already, or still waits for a
// finalizer or a grace period.
func (c *Client) Delete(ctx context.Context, res Resource, namespace, name string, opts metav1.DeleteOptions) (gone bool, err error) {
	body, err := json.Marshal(opts)
	if err != nil {
		return false, err
	}
	reply, err := c.object(ctx, Request{Method: http.MethodDelete, Path: res.Path(namespace, name), Body: body})
	if err != nil {
		return false, err
	}
	return reply.GetDeletionTimestamp() == nil, nil
}

func (c *Client) write(ctx context.Context, method, path string, obj *Object, opts WriteOptions) (*Object, error) {
	body, err := json.Marshal(obj.Object)
	if err != nil {
		return nil, fmt.Errorf("encode %s: %w", RefOf(obj), err)
	}
	req := Request{Method: method, Path: path, Query: opts.Query(), Body: body, Once: opts.Once}
	if !opts.MetadataOnly {
		return c.object(ctx, req)
	}
	req.Accept = AcceptMetadata
	reply, err := c.object(ctx, req)
	if err != nil {
		return nil, err
	}
	return &Object{Object: nested.With(obj.Object, reply.Object["metadata"], "metadata")}, nil
}

func (c *Client) object(ctx context.Context, req Request) (*Object, error) {
	body, err := c.DoOrPlain(ctx, req)
	if err != nil {
		return nil, err
	}
	obj := &Object{}
	if err := kjson.Unmarshal(body, &obj.Object); err != nil {
		return nil, fmt.Errorf("read the reply from %s: %w", req.Path, err)
	}
	return obj, nil
}
