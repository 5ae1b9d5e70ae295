package history

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ErrUntidy marks an error that came after the outcome was safely recorded: an older revision could not be
// superseded or trimmed. The next deploy does that instead.
var ErrUntidy = errors.New("older revisions were not cleaned up")

// Finish stores record with its final status and ends the lock, even if ctx has been cancelled. A deployed record
// supersedes the others. The oldest revisions beyond maxHistory (0 is no limit) are deleted, except for the last
// good one and those in keep.
func (l *Lock) Finish(ctx context.Context, record *Record, maxHistory int, keep ...int) error {
	ctx, cancel := detach(ctx)
	defer cancel()
	defer l.giveUp()
	if record.Info.Status.inProgress() {
		return fmt.Errorf("a revision cannot finish as %q", record.Info.Status)
	}
	if err := l.stillHeld(ctx); err != nil {
		return err
	}
	early, late := l.history.surplus(record.Info.Status == Deployed, maxHistory, keep)
	// These overlap the final write, because they do no harm without it: a superseded revision is still the last
	// good one, and no plan needs the old revisions that are deleted early.
	var tidy errgroup.Group
	tidy.Go(func() error { return l.store.deleteRevisions(ctx, l.history, early) })
	tidy.Go(func() error { return l.store.deleteAll(ctx, l.history.orphanedParts()) })
	for _, revision := range l.history.Revisions {
		if !slices.Contains(early, revision) {
			tidy.Go(func() error { return revision.settle(ctx, record.Info.Status == Deployed) })
		}
	}
	err := l.commit(ctx, record)
	untidy := tidy.Wait()
	if err != nil {
		return err
	}
	if err := errors.Join(untidy, l.store.deleteRevisions(ctx, l.history, late)); err != nil {
		return fmt.Errorf("%w: %w", ErrUntidy, err)
	}
	return nil
}

// Next stores failed as the outcome of this lock's revision, and begins undo as the following one, with no
// moment between them in which the release is unlocked. This lock ends, whatever the result.
func (l *Lock) Next(ctx context.Context, failed, undo *Record) (*Lock, error) {
	ctx, cancel := detach(ctx)
	defer cancel()
	defer l.giveUp()
	if err := l.stillHeld(ctx); err != nil {
		return nil, err
	}
	next, err := l.store.begin(l.parent, l.withOwnRevision(), undo, "")
	if commitErr := l.commit(ctx, failed); commitErr != nil && err == nil {
		return nil, errors.Join(commitErr, next.Release(ctx))
	} else if commitErr != nil || err != nil {
		return nil, errors.Join(commitErr, err)
	}
	next.history = l.withOwnRevision()
	return next, nil
}

func (l *Lock) withOwnRevision() *History {
	l.mu.Lock()
	defer l.mu.Unlock()
	h, own := *l.history, l.entry
	h.Revisions = append(slices.Clip(h.Revisions), newRevision(l.store.storage, &own))
	h.parts = slices.Concat(h.parts, l.packer.parts)
	return &h
}

// stillHeld is Check for the writes that continue after Ctrl-C.
func (l *Lock) stillHeld(ctx context.Context) error {
	if cause := context.Cause(l.ctx); errors.Is(cause, ErrLockLost) || errors.Is(cause, errEnded) {
		return cause
	}
	return l.renewThroughOutage(ctx)
}

func (l *Lock) giveUp() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.end(errEnded)
}

// commit gives the lock's revision its final record.
func (l *Lock) commit(ctx context.Context, record *Record) error {
	data, err := l.pack(ctx, record)
	if err == nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		err = l.write(ctx, l.store.storage, func(meta metav1.ObjectMeta) (metav1.ObjectMeta, error) {
			meta = withStatus(meta, record.Info.Status)
			dropHolder(&meta)
			meta.Annotations[annotationLock] = l.id // stays, in case the reply to this write is lost
			return l.store.storage.put(ctx, entry{meta, data})
		})
		l.entry.data = data
		l.end(errEnded)
	}
	if err != nil && !errors.Is(err, errFinished) {
		return fmt.Errorf("record revision %d of %s as %s: %w", l.version, l.history.Name, record.Info.Status, err)
	}
	return nil
}

func dropHolder(meta *metav1.ObjectMeta) {
	maps.DeleteFunc(meta.Annotations, func(key, _ string) bool {
		return key == annotationLock || key == annotationHolder || key == annotationRenewed || key == annotationPurpose
	})
}

// settle updates the status of an older revision after a newer one has ended.
func (r *Revision) settle(ctx context.Context, replaced bool) error {
	switch {
	case r.Status == Deployed && replaced:
		return r.amend(ctx, Superseded, func(*Record, *metav1.ObjectMeta) {})
	case r.Status.inProgress(): // left by a kill, or by a helm rollback that went past it
		return r.amend(ctx, Failed, r.markAbandoned)
	}
	return nil
}

// prepareRewrites repacks the deployed records that have no segments, so that Finish does not have to wait for that.
func (h *History) prepareRewrites(ctx context.Context) {
	for _, revision := range h.Revisions {
		if revision.Status == Deployed {
			if _, p, err := revision.load(ctx); err == nil {
				_, _ = p.halves() // its result is cached, including any error
			}
		}
	}
}

// surplus picks the revisions to delete once one more has ended. The late ones are needed until it is recorded.
func (h *History) surplus(succeeded bool, maxHistory int, keep []int) (early, late []*Revision) {
	if maxHistory <= 0 {
		return nil, nil
	}
	good := h.newest(Deployed)
	if good == 0 {
		good = h.newest(Superseded)
	}
	excess := len(h.Revisions) + 1 - maxHistory
	for _, revision := range h.Revisions {
		switch {
		case len(early)+len(late) >= excess:
			return early, late
		case slices.Contains(keep, revision.Version), revision.Version == good && !succeeded:
		case revision.Version < good:
			early = append(early, revision)
		default:
			late = append(late, revision)
		}
	}
	return early, late
}

func (h *History) newest(status Status) int {
	for _, revision := range slices.Backward(h.Revisions) {
		if revision.Status == status {
			return revision.Version
		}
	}
	return 0
}

func (h *History) partsOf(revisions []*Revision) []metav1.ObjectMeta {
	return slices.DeleteFunc(slices.Clone(h.parts), func(part metav1.ObjectMeta) bool { return !belongsTo(part, revisions) })
}

// orphanedParts are left by a kill, by another deploy that did not get the lock, or by Helm, which deletes only stubs.
func (h *History) orphanedParts() []metav1.ObjectMeta {
	return slices.DeleteFunc(slices.Clone(h.parts), func(part metav1.ObjectMeta) bool { return belongsTo(part, h.Revisions) })
}

func belongsTo(part metav1.ObjectMeta, revisions []*Revision) bool {
	return slices.ContainsFunc(revisions, func(r *Revision) bool { return strconv.Itoa(r.Version) == part.Labels[labelVersion] })
}

// deleteRevisions deletes records before their parts, so that a record that can be seen is always whole.
func (s *Store) deleteRevisions(ctx context.Context, h *History, revisions []*Revision) error {
	var records []metav1.ObjectMeta
	for _, revision := range revisions {
		records = append(records, revision.meta)
	}
	if err := s.deleteAll(ctx, records); err != nil {
		return err
	}
	return s.deleteAll(ctx, h.partsOf(revisions))
}

func (s *Store) deleteAll(ctx context.Context, entries []metav1.ObjectMeta) error {
	var group errgroup.Group
	for _, meta := range entries {
		group.Go(func() error { return s.storage.delete(ctx, meta) })
	}
	return group.Wait()
}
