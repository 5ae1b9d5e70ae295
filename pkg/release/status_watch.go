package release

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

// WatchOptions are the choices about a watch.
type WatchOptions struct {
	Revision int // of a release; 0 is the latest
	Timeout  time.Duration
	Settle   *time.Duration // as in Options
	// AtRest asks for events on the objects that are not rolling out, too.
	AtRest bool
}

func (o WatchOptions) watchesAll() bool { return o.AtRest || o.Settle != nil }

// Watch follows the named release's rollouts to their end, and returns the revision that it has followed. A deploy or
// a repair that is in progress may still change them, so it is followed to its end too. Nothing is undone. The error is
// a *rollout.Failure if a rollout fails.
func (in *Inspector) Watch(ctx context.Context, name string, opts WatchOptions) (int, error) {
	in.discoverAhead(ctx)
	in.noteRelease(ctx, in.owner(name))
	version := opts.Revision
	for first := true; ; first = false {
		revision, err := in.store.Revision(ctx, name, version)
		if err != nil {
			return 0, err
		}
		// A revision that is only a lock is deleted at the end, and the one before it is the latest again.
		version = revision.Version
		if revision.Purpose() != "" {
			version = 0
		}
		switch ended, err := in.watchRevision(ctx, revision, opts, first); {
		case errors.Is(err, history.ErrStale): // it was deleted after it was listed
		case err != nil || ended:
			return revision.Version, err
		}
	}
}

// watchRevision follows the rollouts that a revision has now. If it is in progress, it then waits for the revision to
// change.
func (in *Inspector) watchRevision(ctx context.Context, revision *history.Revision, opts WatchOptions, first bool) (ended bool, err error) {
	if revision.Purpose() == history.ForUninstall { // its workloads are being deleted
		return false, revision.AwaitChange(ctx)
	}
	status, err := in.live(ctx, revision)
	switch {
	case err != nil:
		return false, err
	case !first && revision.Status == history.Failed:
		return true, fmt.Errorf("revision %d has failed: %s", revision.Version, in.Secrets.Text(status.Record.Info.Description))
	case revision.Status == history.Uninstalled:
		return true, nil
	}
	targets := status.targets()
	if !first || !opts.watchesAll() {
		targets = slices.DeleteFunc(targets, func(t rollout.Target) bool { return !t.Blocking || rollout.Report(t.Object).State != rollout.Waiting })
	}
	if _, err := in.watch(ctx, targets, rollout.Options{Timeout: opts.Timeout, Settle: opts.Settle}); err != nil {
		return true, err
	}
	if revision.Status.IsPending() {
		return false, revision.AwaitChange(ctx)
	}
	return true, status.absentWorkload()
}

// watch sends events until the blocking targets are ready or one has failed, and returns where each then stands.
func (in *Inspector) watch(ctx context.Context, targets []rollout.Target, opts rollout.Options) ([]rollout.Event, error) {
	ctx = kube.WaitOutOutages(ctx, opts.Timeout, func(message string) { in.emit(Event{Type: EventNotice, Message: message}) })
	outcome, err := rollout.Watch(ctx, in.client, targets, opts, func(e rollout.Event) {
		if e.Problem != "" {
			in.noteSecretsOf(ctx, e.Ref, targets)
		}
		in.emit(Event{Type: EventRollout, Rollout: &e})
	})
	if failure, ok := errors.AsType[*rollout.Failure](err); ok {
		in.noteSecretsOf(ctx, failure.Ref, targets)
		in.emit(Event{Type: EventFailure, Message: failure.Error(), Failure: failure})
	} else if ctx.Err() != nil {
		return nil, errInterrupted
	}
	if err != nil {
		return nil, redactError(in.Secrets, err)
	}
	return in.eventsOf(outcome), nil
}

// absentWorkload returns an error for the first workload that could not be read.
func (s *Status) absentWorkload() error {
	for _, group := range s.Resources {
		for _, name := range slices.Sorted(maps.Keys(group.Absent)) {
			if ref := (kube.Ref{Group: group.Resource.Group, Kind: group.Resource.Kind, Name: name}); rollout.IsWorkload(ref) {
				return fmt.Errorf("%s: %s", ref, group.Absent[name])
			}
		}
	}
	return nil
}
