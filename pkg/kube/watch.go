package kube

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/wait"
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
// error. A dropped watch resumes where it was. One that is too old to resume lists again, and what disappeared in the
// meantime is reported as deleted. Where watches are forbidden or do not work, it lists twice a second.
func (c *Client) Follow(ctx context.Context, res Resource, namespace string, opts ListOptions, handle func(Update) error) error {
	return c.Subscribe(ctx, Subscription{Resource: res, Namespace: namespace, Options: opts, Handle: handle})
}

// Subscription says what Subscribe follows.
type Subscription struct {
	Resource  Resource
	Namespace string
	Options   ListOptions
	// From, in place of Namespace and Options, selects one object from the version of it that the caller holds. That
	// takes no list and misses nothing, not even the last state of an object that has been deleted since. There is
	// no first update.
	From   *Object
	Handle func(Update) error
	// OnOutage, if set, makes the subscription continue after any outage. It is called with the error when the objects
	// can no longer be read, and with nil once Handle has been given their present state.
	OnOutage func(error)
}

// Subscribe is Follow with more choices.
func (c *Client) Subscribe(ctx context.Context, s Subscription) error {
	f := follower{client: c, Subscription: s}
	if obj := s.From; obj != nil {
		f.Namespace, f.Options, f.name = obj.GetNamespace(), Named(obj.GetName()), obj.GetName()
		f.version, f.known = obj.GetResourceVersion(), map[types.UID]*Object{obj.GetUID(): obj}
	}
	if s.OnOutage != nil {
		ctx = WithFewRetries(ctx)
	}
	return f.run(ctx)
}

func (f *follower) run(ctx context.Context) error {
	for {
		step := f.watch
		if f.polling {
			step = f.poll
		} else if f.version == "" || f.watchFailed {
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
	f := follower{client: c, Subscription: Subscription{Resource: res, Namespace: namespace, Options: Named(name)}, name: name}
	f.Handle = func(u Update) error {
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

const (
	pollPause = 500 * time.Millisecond
	// mostEmptyWatches is how many watches in a row may end with no event before a list checks what they hide.
	mostEmptyWatches = 3
)

type follower struct {
	Subscription
	client       *Client
	name         string // set if Options selects one object
	polling      bool   // the user may not watch
	version      string // where to resume; empty when a list is needed
	known        map[types.UID]*Object
	watchFailed  bool // a list comes next, to show whether the server is unreachable
	emptyWatches int
	replayed     bool // a watch has been asked for the last state of the object, which is gone
}

func (f *follower) list(ctx context.Context) error {
	list, interrupted, err := f.readThroughOutage(ctx)
	if err != nil {
		return err
	}
	if interrupted {
		defer f.OnOutage(nil)
	}
	if f.watchFailed {
		f.watchFailed = false
		// Only a watch can tell how a Job ended that has been deleted meanwhile.
		if f.From != nil && len(list.Items) == 0 && !f.replayed {
			f.replayed = true
			return nil
		}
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
	if before != nil && !interrupted && (f.polling || f.emptyWatches > 0) {
		update.Changed = slices.DeleteFunc(update.Changed, func(obj *Object) bool {
			return before[obj.GetUID()] != nil && before[obj.GetUID()].GetResourceVersion() == obj.GetResourceVersion()
		})
		if len(update.Changed)+len(update.Deleted) == 0 {
			return nil
		}
	}
	return f.Handle(update)
}

// readThroughOutage is read, which with OnOutage tries again until the server answers.
func (f *follower) readThroughOutage(ctx context.Context) (list *List, interrupted bool, err error) {
	// A server that has just started refuses everyone until it has loaded the roles.
	refusalsLeft := 5
	for pause := pollPause / 2; ; pause = min(2*pause, 2*time.Second) {
		list, err = f.read(ctx)
		if interrupted && refusalsLeft > 0 && (apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err)) {
			refusalsLeft--
		} else if f.OnOutage == nil || !IsOutage(err) {
			return list, interrupted, err
		}
		if !interrupted {
			interrupted = true
			f.OnOutage(err)
		}
		if err := Sleep(ctx, wait.Jitter(pause, 0.2)); err != nil {
			return nil, true, err
		}
	}
}

// read lists, unless the user only has permission to get one object.
func (f *follower) read(ctx context.Context) (*List, error) {
	if !f.polling || f.name == "" {
		list, err := f.client.List(ctx, f.Resource, f.Namespace, f.Options)
		if !apierrors.IsForbidden(err) || f.name == "" {
			return list, err
		}
		f.polling = true
	}
	obj, err := f.client.Get(ctx, f.Resource, f.Namespace, f.name)
	if apierrors.IsNotFound(err) {
		return &List{}, nil
	}
	return &List{Items: []*Object{obj}}, err
}

// poll replaces a watch. Helm without --wait never watches, so a Role made for Helm may not allow it.
func (f *follower) poll(ctx context.Context) error {
	if err := Sleep(ctx, pollPause); err != nil {
		return err
	}
	return f.list(ctx)
}

func (f *follower) watch(ctx context.Context) error {
	// The pause keeps a proxy that cuts every watch from causing a busy loop.
	if err := Sleep(ctx, min(time.Duration(f.emptyWatches)*50*time.Millisecond, pollPause)); err != nil {
		return err
	}
	query := f.Options.Query()
	query.Set("watch", "true")
	query.Set("allowWatchBookmarks", "true")
	query.Set("resourceVersion", f.version)
	f.emptyWatches++
	stream, err := f.client.Stream(WithFewRetries(ctx), Request{Path: f.Resource.Path(f.Namespace, ""), Query: query})
	switch {
	case apierrors.IsForbidden(err):
		f.polling = true
		return f.list(ctx)
	case IsOutage(err):
		f.watchFailed = true
		return nil
	case err != nil:
		return err
	}
	defer func() { _ = stream.Close() }()
	err = f.readEvents(stream)
	f.watchFailed = f.emptyWatches >= mostEmptyWatches
	return err
}

// readEvents delivers the events of one watch until it ends. A broken stream is not an error.
func (f *follower) readEvents(stream io.Reader) error {
	for decoder := json.NewDecoder(stream); ; {
		var event struct {
			Type   watch.EventType `json:"type"`
			Object json.RawMessage `json:"object"`
		}
		if decoder.Decode(&event) != nil {
			return nil //nolint:nilerr // the next watch resumes
		}
		if event.Type == watch.Error {
			var status metav1.Status
			if json.Unmarshal(event.Object, &status) == nil && status.Code == http.StatusGone {
				return &apierrors.StatusError{ErrStatus: status}
			}
			return nil
		}
		f.emptyWatches = 0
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
		return f.Handle(Update{Changed: []*Object{obj}})
	case watch.Deleted:
		delete(f.known, obj.GetUID())
		return f.Handle(Update{Deleted: []*Object{obj}})
	default:
		return nil
	}
}
