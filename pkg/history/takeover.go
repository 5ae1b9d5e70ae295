package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/duration"

	"example.com/kubectl-release/pkg/kube"
)

// Holder describes a revision in progress.
type Holder struct {
	Release string
	Version int
	Status  Status
	// Who is user@host and a process ID. It is empty for a revision of Helm's, which has no heartbeat.
	Who   string
	Since time.Time
}

// Holder returns who is working on the revision, or nil if it is not in progress.
func (r *Revision) Holder() *Holder {
	if !r.Status.inProgress() {
		return nil
	}
	holder := &Holder{Release: r.Name, Version: r.Version, Status: r.Status, Who: r.meta.Annotations[annotationHolder], Since: r.meta.CreationTimestamp.Time}
	if r.Status == Uninstalling { // Helm gives this status to an existing record
		for _, write := range r.meta.ManagedFields {
			if write.Time != nil && write.Time.After(holder.Since) {
				holder.Since = write.Time.Time
			}
		}
	}
	return holder
}

// String says who holds the release, and for how long.
func (h *Holder) String() string {
	age := duration.HumanDuration(max(time.Since(h.Since), 0))
	return fmt.Sprintf("%s has locked %s: revision %d has been %s for %s", cmp.Or(h.Who, "Helm"), h.Release, h.Version, h.Status, age)
}

// BusyError means that someone else holds the release.
type BusyError struct{ Holder *Holder }

func (e *BusyError) Error() string {
	const busy = "another operation is in progress: "
	if e.Holder.Who == "" {
		return busy + e.Holder.String() + "\nHelm does not report whether it is active. If that command is no longer running, run this one again with --force-unlock."
	}
	return busy + e.Holder.String() + "\nIt is still running. Try again when it has finished."
}

func busy(r *Revision) error { return &BusyError{r.Holder()} }

// TurnOptions tunes AwaitTurn.
type TurnOptions struct {
	// ForceUnlock clears a revision that Helm left in progress. It never takes the lock from a holder that is still
	// running.
	ForceUnlock bool
	// Notify, if set, gets a sentence when a wait begins and when a lock is taken over.
	Notify func(text string)
}

// AwaitTurn returns a history in which nothing is in progress: h itself, with no request, if that is so already.
// Otherwise it watches the holder. One that keeps renewing its lock gives a *BusyError, and the lock is taken over from
// one that does not renew it for 15 seconds.
func (s *Store) AwaitTurn(ctx context.Context, h *History, opts TurnOptions) (*History, error) {
	notify := func(format string, args ...any) {
		if opts.Notify != nil {
			opts.Notify(fmt.Sprintf(format, args...))
		}
	}
	const maxRounds = 20
	// A holder that has just frozen or died may have one renewal still in flight, so only a second one counts.
	var renewedOnce types.UID
	for round := 0; ; round++ {
		latest := h.Latest()
		if latest == nil || latest.Holder() == nil {
			return h, nil
		}
		holder, dead := latest.Holder(), true
		if holder.Who == "" && !opts.ForceUnlock || round == maxRounds {
			return nil, busy(latest)
		}
		var err error
		if holder.Who != "" {
			first := renewedOnce != latest.meta.UID
			if first {
				notify("%s. Waiting up to %s to see whether it renews the lock.", holder, takeOverAfter)
			}
			dead, err = s.watchHolder(ctx, latest)
			if _, renewed := errors.AsType[*BusyError](err); renewed && first {
				renewedOnce = latest.meta.UID
			} else if err != nil {
				return nil, err
			}
		}
		if dead {
			if err := s.takeOver(ctx, h); err != nil {
				return nil, fmt.Errorf("take over revision %d of %s: %w", latest.Version, h.Name, err)
			}
			notify("Took over the lock on %s from %s, which left revision %d unfinished.", h.Name, cmp.Or(holder.Who, "Helm"), holder.Version)
		}
		if h, err = s.read(ctx, h.Name, h.download); err != nil {
			return nil, err
		}
	}
}

// sameRenewal reports whether two versions of an entry show the same lock with no renewal between them.
func sameRenewal(a, b metav1.ObjectMeta) bool {
	return a.UID == b.UID && a.Labels[labelStatus] == b.Labels[labelStatus] && a.Annotations[annotationRenewed] == b.Annotations[annotationRenewed]
}

// watchHolder returns when the revision has ended, or its holder is known to be dead or alive. It polls the
// metadata, which needs no permission to watch, and does not download the record with each renewal.
func (s *Store) watchHolder(ctx context.Context, r *Revision) (dead bool, err error) {
	start := time.Now()
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		if err := kube.Sleep(ctx, min(pause, takeOverAfter-time.Since(start))); err != nil {
			return false, err
		}
		silence := time.Since(start)
		meta, err := s.storage.getMetadata(ctx, r.Namespace, r.meta.Name)
		switch {
		case apierrors.IsNotFound(err):
			return false, nil
		case err != nil:
			return false, err
		case meta.UID != r.meta.UID || Status(meta.Labels[labelStatus]) != r.Status:
			return false, nil
		case !sameRenewal(meta, r.meta):
			return false, busy(r)
		case silence >= takeOverAfter:
			return true, nil
		}
	}
}

// takeOver ends the latest revision on behalf of its dead holder. The write is conditional, so of a takeover
// and a late renewal only one succeeds. If this one does not, the history shows that when it is read again.
func (s *Store) takeOver(ctx context.Context, h *History) error {
	seen := h.Latest()
	return retryConflicts(func() error {
		current := newRevision(s.storage, &entry{ObjectMeta: seen.meta})
		stored, _, err := current.load(ctx)
		switch {
		case errors.Is(err, ErrStale):
			return nil
		case stored == nil:
			return err
		case !sameRenewal(stored.ObjectMeta, seen.meta):
			return nil
		}
		if leftovers, ok := h.onlyALock(); ok {
			if err := s.deleteRevisions(ctx, h, leftovers); err != nil {
				return err
			}
			return s.storage.deleteVersion(ctx, stored.ObjectMeta)
		}
		if err := current.rewrite(ctx, Failed, seen.markAbandoned); !apierrors.IsNotFound(err) {
			return err
		}
		return nil
	})
}

// onlyALock reports whether the latest revision leaves nothing worth recording: it locked a repair, or an
// uninstall that had done its work. It also returns what such an uninstall still had to delete.
func (h *History) onlyALock() (leftovers []*Revision, ok bool) {
	lock, earlier := h.Latest(), h.Revisions[:len(h.Revisions)-1]
	switch Purpose(lock.meta.Annotations[annotationPurpose]) {
	case ForRepair:
		return nil, true
	case ForUninstall:
		if len(earlier) == 0 || earlier[len(earlier)-1].Version != lock.Version-1 {
			return earlier, true
		}
		return nil, earlier[len(earlier)-1].Status == Uninstalled
	}
	return nil, false
}

func (r *Revision) markAbandoned(head *Record, meta *metav1.ObjectMeta) {
	work := map[Status]string{PendingInstall: "Release", PendingUpgrade: "Upgrade", PendingRollback: "Rollback", Uninstalling: "Uninstall"}[r.Status]
	head.Info.Description = fmt.Sprintf("%s %q failed: %s did not finish it",
		cmp.Or(r.meta.Annotations[annotationPurpose], work), r.Name, cmp.Or(r.meta.Annotations[annotationHolder], "Helm"))
	head.Info.Deleted = Time{}
	dropHolder(meta)
}
