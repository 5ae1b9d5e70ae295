package apply

import (
	"context"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/kube"
)

// listFrom is the number of objects of one kind from which one list is cheaper than a get for each. Below it,
// a busy namespace is never listed.
const listFrom = 12

// Reader reads live objects, each at most once. Reads can start before their results are needed, so that
// they overlap with rendering. A Reader is a snapshot: to see later changes, make a new one.
type Reader struct {
	// Older, if set, loads the revisions before the last good one.
	Older func(context.Context) []plan.Revision
	// Release, if set, loads what another release has applied.
	Release func(context.Context, plan.Owner) []plan.Revision

	client *kube.Client

	mu      sync.Mutex
	objects map[address]*pendingObject
	lists   map[plan.Query]func() ([]*kube.Object, error)
}

type collection struct {
	resource  kube.Resource
	namespace string
}

type address struct {
	collection
	name string
}

type pendingObject struct {
	done   chan struct{}
	object *kube.Object // nil if it does not exist
	err    error
}

// NewReader returns a Reader that has read nothing yet.
func NewReader(client *kube.Client) *Reader {
	return &Reader{client: client, objects: map[address]*pendingObject{}, lists: map[plan.Query]func() ([]*kube.Object, error){}}
}

// Get returns one object, or nil if it does not exist. The caller must not change it.
func (r *Reader) Get(ctx context.Context, res kube.Resource, namespace, name string) (*kube.Object, error) {
	if !res.Namespaced {
		namespace = ""
	}
	at := address{collection{res, namespace}, name}
	r.start(ctx, []address{at}, false)
	r.mu.Lock()
	pending := r.objects[at]
	r.mu.Unlock()
	<-pending.done
	return pending.object, pending.err
}

// List returns the objects that a query selects. The caller must not change them.
func (r *Reader) List(ctx context.Context, query plan.Query) ([]*kube.Object, error) {
	r.mu.Lock()
	read := r.lists[query]
	if read == nil {
		read = sync.OnceValues(func() ([]*kube.Object, error) {
			list, err := r.client.List(ctx, query.Resource, query.Namespace, query.ListOptions)
			if err != nil {
				return nil, err
			}
			return list.Items, nil
		})
		r.lists[query] = read
	}
	r.mu.Unlock()
	return read()
}

// Fresh returns a Reader like r that has read nothing yet.
func (r *Reader) Fresh() *Reader {
	fresh := NewReader(r.client)
	fresh.Older, fresh.Release = r.Older, r.Release
	return fresh
}

// start begins to read those of the objects that have not been requested yet. If they are expected to be ours,
// a list asks only for objects with Helm's label, which skips the rest of a busy namespace.
func (r *Reader) start(ctx context.Context, addresses []address, ours bool) {
	groups := map[collection]map[string]*pendingObject{}
	r.mu.Lock()
	for _, at := range addresses {
		if r.objects[at] != nil {
			continue
		}
		if groups[at.collection] == nil {
			groups[at.collection] = map[string]*pendingObject{}
		}
		r.objects[at] = &pendingObject{done: make(chan struct{})}
		groups[at.collection][at.name] = r.objects[at]
	}
	r.mu.Unlock()
	for at, wanted := range groups {
		go r.read(ctx, at, wanted, ours)
	}
}

func (r *Reader) read(ctx context.Context, at collection, wanted map[string]*pendingObject, ours bool) {
	// Other people's CRDs are too large to download with a list.
	if len(wanted) >= listFrom && at.resource != kube.CRDs {
		r.readFromList(ctx, at, wanted, ours)
	}
	for name, pending := range wanted {
		go func() {
			defer close(pending.done)
			object, err := r.client.Get(ctx, at.resource, at.namespace, name)
			if err != nil && !apierrors.IsNotFound(err) {
				pending.err = fmt.Errorf("read %s/%s: %w", at.resource.Kind, name, err)
			}
			pending.object = object
		}()
	}
}

// readFromList reads as many of wanted as one bounded list can, and removes those from the map.
func (r *Reader) readFromList(ctx context.Context, at collection, wanted map[string]*pendingObject, ours bool) {
	opts := kube.ListOptions{Limit: 2*len(wanted) + listFrom}
	switch {
	case ours:
		opts.Labels = plan.ManagedSelector
	case at.resource == kube.Secrets:
		opts.Fields = "type!=helm.sh/release.v1" // release records are large
	}
	list, err := r.client.List(ctx, at.resource, at.namespace, opts)
	if err != nil {
		return // the user may have permission to get but not to list; the gets report any real fault
	}
	settle := func(name string, object *kube.Object) {
		if pending := wanted[name]; pending != nil {
			pending.object = object
			close(pending.done)
			delete(wanted, name)
		}
	}
	for _, object := range list.Items {
		settle(object.GetName(), object)
	}
	if !ours && !list.More {
		for name := range wanted {
			settle(name, nil)
		}
	}
}
