package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/kubectl-release/pkg/chart"
)

// Purpose is why a release is locked by work that adds no revision.
type Purpose string

// The purposes of Hold.
const (
	ForUninstall Purpose = "Uninstall"
	ForRepair    Purpose = "Repair"
)

// Purpose says for what work the revision is only a lock. It is empty for a real revision.
func (r *Revision) Purpose() Purpose { return Purpose(r.meta.Annotations[annotationPurpose]) }

// Hold locks a release for work that adds no revision. The lock is a pending copy of the latest record, which
// Release, Purge or Retire deletes again. The error is ErrStale if h is no longer the history.
func (s *Store) Hold(ctx context.Context, h *History, purpose Purpose) (*Lock, error) {
	latest, err := h.Find(0)
	if err != nil {
		return nil, err
	}
	if latest.Status.inProgress() {
		return nil, busy(latest)
	}
	record, err := latest.Record(ctx)
	if isCorrupt(err) {
		record = &Record{Content: &Content{Chart: Chart{Metadata: &chart.Metadata{Name: h.Name}}}}
	} else if err != nil {
		return nil, err
	}
	pending := *record
	// Only a pending status blocks helm upgrade; it ignores "uninstalling".
	pending.Info.Status, pending.Info.Description, pending.Info.LastDeployed = PendingUpgrade, string(purpose)+" in progress", Now()
	pending.Extra.UndoOf, pending.Extra.Adopted, pending.Info.RollbackRevision = 0, nil, 0
	return s.begin(ctx, h, &pending, purpose)
}

// Release deletes the lock's own revision and so leaves the history as it was, even if ctx has been cancelled.
// It does nothing if the lock has ended, so it can be deferred.
func (l *Lock) Release(ctx context.Context) error {
	ctx, cancel := detach(ctx)
	defer cancel()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended != nil {
		return nil
	}
	defer l.end(errEnded)
	err := l.write(ctx, l.store.storage, func(meta metav1.ObjectMeta) (metav1.ObjectMeta, error) {
		return meta, l.store.storage.deleteVersion(ctx, meta)
	})
	if err == nil {
		err = l.store.deleteAll(ctx, l.packer.parts)
	}
	if err != nil {
		return fmt.Errorf("unlock %s: %w", l.history.Name, err)
	}
	return nil
}

// Purge deletes every revision, and ends the lock. The lock is deleted last, so that whoever takes it over after a kill
// finishes the job.
func (l *Lock) Purge(ctx context.Context) error {
	return l.lastly(ctx, func(ctx context.Context) error {
		if err := l.store.deleteRevisions(ctx, l.history, l.history.Revisions); err != nil {
			return err
		}
		return l.store.deleteAll(ctx, l.history.orphanedParts())
	})
}

// Retire marks the latest revision as uninstalled, stores the runs of its hooks, and ends the lock.
func (l *Lock) Retire(ctx context.Context, description string, hooks []Hook) error {
	return l.lastly(ctx, func(ctx context.Context) error {
		var group errgroup.Group
		for _, revision := range l.history.Revisions {
			group.Go(func() error {
				if revision != l.history.Latest() {
					return revision.settle(ctx, true)
				}
				return revision.amend(ctx, Uninstalled, func(head *Record, _ *metav1.ObjectMeta) {
					head.Info.Deleted, head.Info.Description = Now(), cmp.Or(description, "Uninstallation complete")
					copyRuns(head.Hooks, hooks)
				})
			})
		}
		return group.Wait()
	})
}

func (l *Lock) lastly(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := detach(ctx)
	defer cancel()
	if err := l.stillHeld(ctx); err != nil {
		l.giveUp()
		return err
	}
	if err := work(ctx); err != nil {
		return errors.Join(fmt.Errorf("record the uninstall of %s: %w", l.history.Name, err), l.Release(ctx))
	}
	return l.Release(ctx)
}
