package release

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/redact"
)

// Inspector reports on the releases of a store, and changes nothing. With the store of all namespaces, it can only
// report on all releases at once. It is safe for concurrent use.
type Inspector struct {
	// CommandFlags and Secrets are as in Release.
	CommandFlags string
	Secrets      *redact.Redactor

	client     *kube.Client
	store      *history.Store
	podSecrets podSecrets

	eventMu sync.Mutex
	onEvent func(Event)
}

// NewInspector returns an inspector, and makes no request. Only a watch sends events, and onEvent may be nil.
func NewInspector(client *kube.Client, store *history.Store, onEvent func(Event)) *Inspector {
	return &Inspector{Secrets: &redact.Redactor{}, client: client, store: store, onEvent: onEvent}
}

func (in *Inspector) emit(event Event) {
	in.eventMu.Lock()
	defer in.eventMu.Unlock()
	if in.onEvent != nil {
		in.onEvent(event.redacted(in.Secrets))
	}
}

func (in *Inspector) owner(name string) plan.Owner {
	return plan.Owner{Name: name, Namespace: in.store.Namespace()}
}

func ownerOf(h *history.History) plan.Owner { return plan.Owner{Name: h.Name, Namespace: h.Namespace} }

// eachInstalled calls inspect for the releases that are not uninstalled, a few at a time, and keeps their order.
func eachInstalled[T any](histories []*history.History, inspect func(*history.History) T) []T {
	var installed []*history.History
	for _, h := range histories {
		if h.Latest().Status != history.Uninstalled {
			installed = append(installed, h)
		}
	}
	results := make([]T, len(installed))
	var group errgroup.Group
	group.SetLimit(32) // each has a few requests in flight, which about fills the connection
	for i, h := range installed {
		group.Go(func() error {
			results[i] = inspect(h)
			return nil
		})
	}
	_ = group.Wait()
	return results
}

// NoteOwners tells the redactor the secrets of the releases that own live objects. Nil objects are skipped.
func (in *Inspector) NoteOwners(ctx context.Context, objects ...*kube.Object) {
	noted := map[plan.Owner]bool{}
	for _, obj := range objects {
		if obj != nil && !noted[plan.OwnerOf(obj)] {
			noted[plan.OwnerOf(obj)] = true
			in.noteRelease(ctx, plan.OwnerOf(obj))
		}
	}
}

// noteRelease tells the redactor the secrets of each revision whose objects or pods may still be there, as far as we
// may read their records.
func (in *Inspector) noteRelease(ctx context.Context, owner plan.Owner) {
	if owner.Name == "" || owner.Namespace == "" {
		return
	}
	h, err := in.store.In(owner.Namespace).Read(ctx, owner.Name)
	if err != nil {
		return
	}
	recent, err := h.Recent(ctx)
	if err != nil {
		return
	}
	NoteSecrets(in.Secrets, recent.Records...)
	if recent.Good == nil {
		return
	}
	if replaced, _ := h.LastGood(ctx, recent.Good.Version); replaced != nil {
		NoteSecrets(in.Secrets, replaced)
	}
}
