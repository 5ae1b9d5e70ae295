package testenv

import (
	"context"
	"errors"
	"io"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/util/jsonpath"

	"example.com/kubectl-release/test/sandbox"
)

// The methods in this file work in the test's own process, which is far cheaper than running kubectl. They
// name an object as kubectl does, without the short names: "deployment/web", "widgets.example.com/a".

// editor is the field manager of the changes that these methods make.
const editor = "kubectl-edit"

type cluster struct {
	*sandbox.Cluster
	client  kubernetes.Interface
	dynamic dynamic.Interface
	mapper  *restmapper.DeferredDiscoveryRESTMapper
	private bool
}

func connect(running *sandbox.Cluster) (*cluster, error) {
	client, err := kubernetes.NewForConfig(running.Config)
	if err != nil {
		return nil, err
	}
	c := &cluster{Cluster: running, client: client}
	c.mapper = restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(client.Discovery()))
	c.dynamic, err = dynamic.NewForConfig(running.Config)
	return c, err
}

func (c *cluster) mapping(resource schema.GroupVersionResource) (*meta.RESTMapping, error) {
	kind, err := c.mapper.KindFor(resource)
	if meta.IsNoMatchError(err) {
		c.mapper.Reset()
		kind, err = c.mapper.KindFor(resource)
	}
	if err != nil {
		return nil, err
	}
	return c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
}

// resource waits for the kind to be served, since its CRD may be new.
func (e *Env) resource(resource schema.GroupVersionResource) dynamic.ResourceInterface {
	e.t.Helper()
	var mapping *meta.RESTMapping
	var err error
	poll(func() bool {
		mapping, err = e.cluster.mapping(resource)
		return !meta.IsNoMatchError(err)
	})
	check(e.t, err)
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		return e.cluster.dynamic.Resource(mapping.Resource)
	}
	return e.cluster.dynamic.Resource(mapping.Resource).Namespace(e.Namespace)
}

func (e *Env) locate(ref string) (dynamic.ResourceInterface, string) {
	e.t.Helper()
	kind, name, _ := strings.Cut(ref, "/")
	kind = strings.ToLower(kind)
	if kind == "crd" {
		kind = "customresourcedefinition"
	}
	return e.resource(schema.ParseGroupResource(kind).WithVersion("")), name
}

// Find returns the object, or nil if there is none.
func (e *Env) Find(ref string) *unstructured.Unstructured {
	e.t.Helper()
	resource, name := e.locate(ref)
	object, err := resource.Get(context.Background(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	check(e.t, err)
	return object
}

// Get returns the object, which must exist.
func (e *Env) Get(ref string) *unstructured.Unstructured {
	e.t.Helper()
	object := e.Find(ref)
	if object == nil {
		e.t.Fatalf("%s does not exist", ref)
	}
	return object
}

// Exists says whether the object exists and is not being deleted.
func (e *Env) Exists(ref string) bool {
	e.t.Helper()
	object := e.Find(ref)
	return object != nil && object.GetDeletionTimestamp() == nil
}

// List returns the objects of a kind that match all the label selectors, sorted by name.
func (e *Env) List(kind string, selectors ...string) []unstructured.Unstructured {
	e.t.Helper()
	resource, _ := e.locate(kind)
	list, err := resource.List(context.Background(), metav1.ListOptions{LabelSelector: strings.Join(selectors, ",")})
	check(e.t, err)
	return list.Items
}

// Field returns what kubectl get -o jsonpath would print, such as "3" for "{.spec.replicas}". A missing field
// gives "". With a kind alone as ref, the path starts at a list: "{.items[*].metadata.name}".
func (e *Env) Field(ref, path string) string {
	e.t.Helper()
	if !strings.Contains(ref, "/") {
		return e.print((&unstructured.UnstructuredList{Items: e.List(ref)}).UnstructuredContent(), path)
	}
	return e.print(e.Get(ref).Object, path)
}

func (e *Env) print(object map[string]any, path string) string {
	e.t.Helper()
	printer := jsonpath.New(path).AllowMissingKeys(true)
	check(e.t, printer.Parse(path))
	var text strings.Builder
	check(e.t, printer.Execute(&text, object))
	return text.String()
}

// Expect fails the test unless Field returns want.
func (e *Env) Expect(ref, path, want string) {
	e.t.Helper()
	if got := e.Field(ref, path); got != want {
		e.t.Errorf("%s of %s is %q, want %q", path, ref, got, want)
	}
}

// Await waits until the object exists and Field returns want.
func (e *Env) Await(ref, path, want string) {
	e.t.Helper()
	got := "nothing"
	if !poll(func() bool {
		if !strings.Contains(ref, "/") {
			got = e.Field(ref, path)
		} else if object := e.Find(ref); object != nil {
			got = e.print(object.Object, path)
		}
		return got == want
	}) {
		e.t.Fatalf("%s of %s is still %q, want %q", path, ref, got, want)
	}
}

// Create creates the objects in the YAML documents, with no annotation. Cluster-wide ones are deleted when the
// test ends.
func (e *Env) Create(documents ...string) {
	e.t.Helper()
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(strings.Join(documents, "\n---\n")))
	for {
		var object *unstructured.Unstructured
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return
		}
		check(e.t, err)
		if object == nil {
			continue
		}
		_, singular := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		resource := e.resource(singular)
		created, err := resource.Create(context.Background(), object, metav1.CreateOptions{FieldManager: editor, FieldValidation: metav1.FieldValidationStrict})
		check(e.t, err)
		if created.GetNamespace() == "" {
			e.t.Cleanup(func() { _ = resource.Delete(context.Background(), created.GetName(), metav1.DeleteOptions{}) })
		}
	}
}

// Patch edits an object by hand, as kubectl-edit. The patch is YAML or JSON: a list is a JSON patch, and a map
// a strategic patch, or a merge patch where the kind has none. It may go to a subresource, such as "status".
func (e *Env) Patch(ref, patch string, subresource ...string) {
	e.t.Helper()
	resource, name := e.locate(ref)
	// The comment keeps YAML's flow style from being taken for JSON.
	body, err := yaml.ToJSON([]byte("#\n" + patch))
	check(e.t, err)
	send := func(patchType types.PatchType) error {
		_, err := resource.Patch(context.Background(), name, patchType, body, metav1.PatchOptions{FieldManager: editor}, subresource...)
		return err
	}
	if body[0] == '[' {
		err = send(types.JSONPatchType)
	} else if err = send(types.StrategicMergePatchType); apierrors.IsUnsupportedMediaType(err) {
		err = send(types.MergePatchType)
	}
	check(e.t, err)
}

// Delete deletes an object, and does not wait for it to go.
func (e *Env) Delete(ref string) {
	e.t.Helper()
	resource, name := e.locate(ref)
	check(e.t, resource.Delete(context.Background(), name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
}

// DeleteLater deletes cluster-wide objects that a chart makes, if they are there when the test ends.
func (e *Env) DeleteLater(refs ...string) {
	e.t.Helper()
	for _, ref := range refs {
		resource, name := e.locate(ref)
		e.t.Cleanup(func() { _ = resource.Delete(context.Background(), name, metav1.DeleteOptions{}) })
	}
}
