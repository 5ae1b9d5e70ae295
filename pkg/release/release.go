// Package release runs the one workflow behind install, upgrade, rollback, repair and uninstall:
//
//	render, plan, check, record as pending, run, record as deployed
//
// After a failure, the undo is one more plan that goes through the same steps. The package also has the workflows
// that need no new revision: test, restart, status and drift. It reports what happens as events, and prints nothing.
package release

import (
	"context"
	"strings"
	"sync"

	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/redact"
)

// Release is a handle on one release, which need not exist yet. Run one operation on it at a time.
type Release struct {
	// CommandFlags is added to each command that a message suggests, such as "--context prod".
	CommandFlags string
	// Secrets is told of each secret that an operation finds, and masks them in its events, errors and stored
	// descriptions. To share one with other code, replace it before the first operation.
	Secrets *redact.Redactor
	// Job, if set, names the CI job in each revision that is recorded.
	Job string

	client     *kube.Client
	store      *history.Store
	name       string
	namespace  string
	decoder    decoder
	podSecrets podSecrets

	headStart func() (*snapshot, error) // nil once an operation has used it
	user      func() (string, error)    // the cluster's name for the user; nil until an operation has asked

	eventMu sync.Mutex
	onEvent func(Event)
}

// Open returns a handle on the named release in the store's namespace. It begins at once to read the history and
// the release's objects for the first operation, so call it before loading the chart. onEvent may be nil.
func Open(ctx context.Context, client *kube.Client, store *history.Store, name string, onEvent func(Event)) (*Release, error) {
	if err := chart.CheckReleaseName(name); err != nil {
		return nil, err
	}
	r := &Release{Secrets: &redact.Redactor{}, client: client, store: store, name: name, namespace: store.Namespace(), onEvent: onEvent}
	r.headStart = inBackground(func() (*snapshot, error) { return r.read(ctx) })
	return r, nil
}

// Result is what an operation did or, in a dry run, would do.
type Result struct {
	Plan *Plan
	// Record is the release's revision afterwards. If nothing changed, it is the one that was deployed already.
	Record *history.Record
	// Journal lists every step that was tried, those of an undo included. Its objects are not masked.
	Journal plan.Journal
}

func (r *Release) emit(event Event) {
	r.eventMu.Lock()
	defer r.eventMu.Unlock()
	if r.onEvent != nil {
		r.onEvent(event.redacted(r.Secrets))
	}
}

func (r *Release) notice(text string) { r.emit(Event{Type: EventNotice, Message: text}) }

func (r *Release) owner() plan.Owner { return plan.Owner{Name: r.name, Namespace: r.namespace} }

// command formats a command on this release for the user to copy.
func (r *Release) command(verb string, args ...string) string {
	words := append([]string{"kubectl release", verb, r.name}, args...)
	return strings.TrimSpace(strings.Join(append(words, "-n", r.namespace, r.CommandFlags), " "))
}

// inBackground starts work, and returns a function that waits for its result.
func inBackground[T any](work func() (T, error)) func() (T, error) {
	result := sync.OnceValues(work)
	go func() { _, _ = result() }()
	return result
}
