package kube

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"
)

// Update is one step in following a collection. The first holds all that exists, and may be empty.
type Update struct {
	Changed []*Object // added or modified
	Deleted []*Object // as last seen
}

// ErrStop ends Follow with no error when a handler returns it.
var ErrStop = errors.New("stop following")

// Follow lists a collection and then watches it, calling handle in order, until ctx ends or handle returns an
// error. A dropped watch resumes where it was. One that is too old to resume lists again, and what went in the
// meantime is reported as deleted. Without the right to watch, it lists twice a second.
func (c *Client) Follow(ctx context.Context, res Resource, namespace string, opts ListOptions, handle func(Update) error) error {
	f := follower{client: c, res: res, namespace: namespace, opts: opts, handle: handle}
	return f.run(ctx)
}

// FollowObject is Follow for one object, from the version of it that the caller holds. That takes no list and
// misses nothing, not even the last state of an object that has been deleted since. There is no first update.
func (c *Client) FollowObject(ctx context.Context, res Resource, obj *Object, handle func(Update) error) error {
	f := follower{client: c, res: res, namespace: obj.GetNamespace(), opts: Named(obj.GetName()), name: obj.GetName(), handle: handle,
		version: obj.GetResourceVersion(), known: map[types.UID]*Object{obj.GetUID(): obj}}
	return f.run(ctx)
}

func (f *follower) run(ctx context.Context) error {
	for {
		step := f.watch
		if f.polling {
			step = f.poll
		} else if f.version == "" {
			step = f.list
		}
		switch err := step(ctx); {
		case errors.Is(err, ErrStop):
			return nil
		case apierrors.IsResourceExpired(err), apierrors.IsGone(err):
			f.version = ""
		case err != nil:
			return err
		}
	}
}

// Await follows one object until done accepts it. While the object does not exist, done gets nil.
func (c *Client) Await(ctx context.Context, res Resource, namespace, name string, done func(*Object) bool) error {
	f := follower{client: c, res: res, namespace: namespace, opts: Named(name), name: name}
	f.handle = func(u Update) error {
		var current *Object
		if len(u.Changed) > 0 {
			current = u.Changed[0]
		}
		if done(current) {
			return ErrStop
		}
		return nil
	}
	return f.run(ctx)
}

// Named selects one object by its name.
func Named(name string) ListOptions {
	return ListOptions{Fields: fields.OneTermEqualSelector("metadata.name", name).String()}
}

type follower struct {
	client    *Client
	res       Resource
	namespace string
	opts      ListOptions
	name      string // set if opts selects one object
	handle    func(Update) error
	polling   bool   // the user may not watch
	version   string // where to resume; empty when a list is needed
	known     map[types.UID]*Object
}

func (f *follower) list(ctx context.Context) error {
	list, err := f.read(ctx)
	if err != nil {
		return err
	}
	before := f.known
	f.version, f.known = list.ResourceVersion, make(map[types.UID]*Object, len(list.Items))
	for _, obj := range list.Items {
		f.known[obj.GetUID()] = obj
	}
	update := Update{Changed: list.Items}
	for uid, obj := range before {
		if f.known[uid] == nil {
			update.Deleted = append(update.Deleted, obj)
		}
	}
	if f.polling && before != nil {
		update.Changed = slices.DeleteFunc(update.Changed, func(obj *Object) bool {
			return before[obj.GetUID()] != nil && before[obj.GetUID()].GetResourceVersion() == obj.GetResourceVersion()
		})
		if len(update.Changed)+len(update.Deleted) == 0 {
			return nil
		}
	}
	return f.handle(update)
}

// read lists, unless the right to get one object is all that the user has.
func (f *follower) read(ctx context.Context) (*List, error) {
	if !f.polling || f.name == "" {
		list, err := f.client.List(ctx, f.res, f.namespace, f.opts)
		if !apierrors.IsForbidden(err) || f.name == "" {
			return list, err
		}
		f.polling = true
	}
	obj, err := f.client.Get(ctx, f.res, f.namespace, f.name)
	if apierrors.IsNotFound(err) {
		return &List{}, nil
	}
	return &List{Items: []*Object{obj}}, err
}

// poll stands in for a watch, which Helm without --wait never needs, so that a Role made for it may not allow one.
func (f *follower) poll(ctx context.Context) error {
	if err := Sleep(ctx, 500*time.Millisecond); err != nil {
		return err
	}
	return f.list(ctx)
}

func (f *follower) watch(ctx context.Context) error {
	query := f.opts.Query()
	query.Set("watch", "true")
	query.Set("allowWatchBookmarks", "true")
	query.Set("resourceVersion", f.version)
	stream, err := f.client.Stream(ctx, Request{Path: f.res.Path(f.namespace, ""), Query: query})
	if f.polling = apierrors.IsForbidden(err); f.polling {
		return f.list(ctx)
	} else if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	const pause = 50 * time.Millisecond // keeps a proxy that cuts every watch from making us spin
	for decoder := json.NewDecoder(stream); ; {
		var event struct {
			Type   watch.EventType `json:"type"`
			Object json.RawMessage `json:"object"`
		}
		if decoder.Decode(&event) != nil {
			return Sleep(ctx, pause)
		}
		if event.Type == watch.Error {
			var status metav1.Status
			if json.Unmarshal(event.Object, &status) == nil && status.Code == http.StatusGone {
				return &apierrors.StatusError{ErrStatus: status}
			}
			return Sleep(ctx, pause)
		}
		if err := f.deliver(event.Type, event.Object); err != nil {
			return err
		}
	}
}

func (f *follower) deliver(eventType watch.EventType, data []byte) error {
	obj := &Object{}
	if err := kjson.Unmarshal(data, &obj.Object); err != nil {
		return err
	}
	f.version = obj.GetResourceVersion()
	switch eventType {
	case watch.Added, watch.Modified:
		f.known[obj.GetUID()] = obj
		return f.handle(Update{Changed: []*Object{obj}})
	case watch.Deleted:
		delete(f.known, obj.GetUID())
		return f.handle(Update{Deleted: []*Object{obj}})
	default:
		return nil
	}
}
