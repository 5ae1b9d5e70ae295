package release

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"example.com/kubectl-release/pkg/apply"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
)

// snapshot is the recorded past of a release and the cluster's state, as one operation sees them.
type snapshot struct {
	*history.Recent
	history   *history.History
	discovery *kube.Discovery
	reader    *apply.Reader
	// applied holds the objects of Records. They are decoded, and their live state is read, while the chart renders.
	applied func() ([]plan.Revision, error)
	// crdsInPlace holds, by digest, the documents from crds/ that are known to need no work.
	crdsInPlace func() (map[string]history.CRDState, error)
}

// snapshot returns the release as it is, also in the middle of someone's deploy.
func (r *Release) snapshot(ctx context.Context) (s *snapshot, err error) {
	if headStart := r.headStart; headStart != nil {
		r.headStart = nil
		s, err = headStart()
	} else {
		s, err = r.read(ctx)
	}
	if err != nil {
		return nil, err
	}
	r.Secrets.AddPublic(r.name, r.namespace)
	r.decoder.noteSecrets(r.Secrets, s.Records...)
	return s, nil
}

func (r *Release) read(ctx context.Context) (*snapshot, error) {
	discovered := inBackground(func() (*kube.Discovery, error) { return r.client.Discover(ctx) })
	h, err := r.store.Read(ctx, r.name)
	if err != nil {
		return nil, err
	}
	s := &snapshot{history: h, reader: apply.NewReader(r.client)}
	if s.Recent, err = h.Recent(ctx); err != nil {
		return nil, err
	}
	s.reader.Older = func(ctx context.Context) []plan.Revision { return r.older(ctx, s) }
	s.reader.Release = r.appliedBy
	s.crdsInPlace = inBackground(func() (map[string]history.CRDState, error) { return r.findCRDsInPlace(ctx, s), nil })
	s.applied = inBackground(func() ([]plan.Revision, error) {
		outlines := r.decoder.outlines(s.Records)
		if discovery, err := discovered(); err == nil {
			s.reader.Prefetch(ctx, plan.Expected(discovery, r.namespace, outlines))
		}
		return r.revisions(h, s.Records)
	})
	s.discovery, err = discovered()
	return s, err
}

func (r *Release) revisions(h *history.History, records []*history.Record) ([]plan.Revision, error) {
	revisions := make([]plan.Revision, len(records))
	for i, record := range records {
		objects, err := r.decoder.recorded(record)
		if err != nil {
			return nil, fmt.Errorf("read the manifest of revision %d: %w", record.Version, err)
		}
		// A hook that cannot be read only leaves its object unknown.
		hooks, _ := r.decoder.hooks(withoutTests(record.Hooks))
		revisions[i] = plan.Revision{Objects: objects, Hooks: hooks, CRDFiles: crdNames(record.Extra.CRDs), ServerSide: record.IsServerSide()}
		if record.Succeeded() {
			continue
		}
		revisions[i].Failed, revisions[i].Adopted = true, record.Extra.Adopted
		if stored, err := h.Find(record.Version); err == nil && record.Extra.Format == 0 {
			revisions[i].Began = stored.Created()
		}
	}
	return revisions, nil
}

// retryIfStale runs an operation on a snapshot in which the release is not locked. If someone else changes the release
// between the snapshot and the lock, nothing has been written, and it starts again.
func (r *Release) retryIfStale(ctx context.Context, opts Options, operate func(*snapshot) (*Result, error)) (*Result, error) {
	const attempts = 10
	for attempt := 1; ; attempt++ {
		s, err := r.snapshot(ctx)
		if err == nil && opts.DryRun == NoDryRun {
			s, err = r.awaitTurn(ctx, s, opts.ForceUnlock)
		}
		var result *Result
		if err == nil {
			result, err = operate(s)
		}
		if _, begun := errors.AsType[*FailedError](err); begun || !errors.Is(err, history.ErrStale) || attempt == attempts {
			return result, err
		}
	}
}

func (r *Release) awaitTurn(ctx context.Context, s *snapshot, forceUnlock bool) (*snapshot, error) {
	for {
		h, err := r.store.AwaitTurn(ctx, s.history, history.TurnOptions{ForceUnlock: forceUnlock, Notify: r.notice})
		if err != nil || h == s.history {
			return s, err
		}
		// The last holder may have added kinds, too.
		if _, err := r.client.Rediscover(ctx); err != nil {
			return nil, err
		}
		if s, err = r.snapshot(ctx); err != nil {
			return nil, err
		}
	}
}

// exists reports whether the release has ever succeeded, as far as can be known, and has not been uninstalled since.
func (s *snapshot) exists() bool { return s.Good != nil || len(s.Corrupt) > 0 }

// settled reports whether the latest revision is deployed.
func (s *snapshot) settled() bool {
	return s.Good != nil && s.Good.Version == s.history.Latest().Version && s.Good.Info.Status == history.Deployed
}

// current returns the record that a new revision follows on from, or nil.
func (s *snapshot) current() *history.Record {
	if s.Good != nil || len(s.Records) == 0 {
		return s.Good
	}
	return s.Records[len(s.Records)-1]
}

// older loads the revisions before the last good one. If one cannot be read, the only effect is that a field may not be
// deleted.
func (r *Release) older(ctx context.Context, s *snapshot) []plan.Revision {
	revisions := make([]plan.Revision, len(s.history.Revisions))
	var group errgroup.Group
	for i, revision := range s.history.Revisions {
		if s.Good != nil && revision.Version < s.Good.Version {
			group.Go(func() error {
				if record, err := revision.Record(ctx); err == nil {
					revisions[i].Objects, _ = r.decoder.recorded(record)
					r.decoder.noteSecrets(r.Secrets, record)
				}
				return nil
			})
		}
	}
	_ = group.Wait()
	return revisions
}

// appliedBy loads what another release has applied. If that cannot be read, the planner uses the objects themselves.
func (r *Release) appliedBy(ctx context.Context, owner plan.Owner) []plan.Revision {
	h, err := r.store.In(owner.Namespace).Read(ctx, owner.Name)
	if err != nil {
		return nil
	}
	recent, err := h.Recent(ctx)
	if err != nil {
		return nil
	}
	revisions, _ := r.revisions(h, recent.Records)
	return revisions
}
