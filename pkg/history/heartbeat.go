package history

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/kubectl-release/pkg/kube"
)

var errEnded = errors.New("the release is no longer locked by this command")

// Context returns the context that the lock was taken with, which also ends when the lock is lost or released.
// A write that is retried in it checks the lock first.
func (l *Lock) Context() context.Context { return kube.WithWriteGuard(l.ctx, l.Check) }

// Check returns nil if it is safe to write. That costs nothing while renewals succeed. After a freeze or an
// outage, it renews first, and so finds out whether someone has taken over.
func (l *Lock) Check() error {
	if l.ctx.Err() != nil {
		return context.Cause(l.ctx)
	}
	if err := l.renewThroughOutage(l.ctx); err != nil {
		return err
	}
	return context.Cause(l.ctx)
}

// renewThroughOutage renews the lock if that is due, and waits for the server as long as ctx allows. It waits
// between renewals, so that l.mu stays free.
func (l *Lock) renewThroughOutage(ctx context.Context) error {
	began := time.Now()
	for retried := false; ; retried = true {
		err := l.renewIfOlder(trustFor)
		if !kube.IsOutage(err) && !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		// The renewal may have failed just before the server came back, so it gets one more try in any case.
		stillFailing := l.store.storage.client.AwaitServer(ctx, began, err)
		if _, tooLong := errors.AsType[*kube.OutageError](stillFailing); tooLong || stillFailing != nil && retried {
			return stillFailing
		}
	}
}

// sinceRenewal uses both clocks: the monotonic clock stops while a laptop sleeps, and the wall clock can be set back.
func (l *Lock) sinceRenewal() time.Duration {
	renewed := *l.renewed.Load()
	return max(time.Since(renewed), time.Since(renewed.Round(0)))
}

func (l *Lock) heartbeat() {
	for kube.Sleep(l.ctx, renewEvery) == nil {
		// A loss cancels the context. Any other failure matters only to a write, and then Check reports it.
		_ = l.renewIfOlder(renewEvery / 2)
	}
}

func (l *Lock) renewIfOlder(age time.Duration) error {
	for l.sinceRenewal() >= age {
		if err := l.renew(age); err != nil {
			return err
		}
		age = trustFor // a reply that came this late does not prove that we still hold the lock
	}
	return nil
}

func (l *Lock) renew(age time.Duration) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended != nil || l.sinceRenewal() < age {
		return l.ended
	}
	s, err := l.renewer()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(kube.WithFewRetries(context.WithoutCancel(l.ctx)), takeOverAfter)
	defer cancel()
	err = l.write(ctx, s, func(meta metav1.ObjectMeta) (metav1.ObjectMeta, error) {
		renewed, err := s.annotate(ctx, meta, annotationRenewed, stamp())
		if apierrors.IsForbidden(err) { // Helm needs no permission to patch records, so a Role made for it may lack that
			meta = *meta.DeepCopy()
			meta.Annotations[annotationRenewed] = stamp()
			return s.put(ctx, entry{meta, l.entry.data})
		}
		return renewed, err
	})
	if err != nil && !errors.Is(err, ErrLockLost) {
		return fmt.Errorf("stopped writing, because the lock on %s cannot be renewed: %w", l.history.Name, err)
	}
	return err
}

// write makes one conditional write to the lock's entry, with l.mu held. A conflict does not mean that the lock
// is lost: it may come from our own write whose reply went missing, or from a controller that annotates Secrets.
func (l *Lock) write(ctx context.Context, s storage, send func(metav1.ObjectMeta) (metav1.ObjectMeta, error)) error {
	if l.ended != nil {
		return l.ended
	}
	return retryConflicts(func() error {
		sent := time.Now()
		meta, err := send(l.entry.ObjectMeta)
		if err == nil {
			l.entry.ObjectMeta = meta
			l.renewed.Store(&sent)
			return nil
		}
		if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return err
		}
		meta, getErr := s.getMetadata(ctx, l.entry.Namespace, l.entry.Name)
		switch {
		case apierrors.IsNotFound(getErr):
			return l.lose("was deleted")
		case getErr != nil:
			return getErr
		case meta.Annotations[annotationLock] != l.id:
			return l.lose("was taken over")
		}
		l.entry.ObjectMeta = meta
		if !Status(meta.Labels[labelStatus]).IsPending() {
			return errFinished
		}
		return err
	})
}

// errFinished means that the lock's revision has its final status already.
var errFinished = fmt.Errorf("%w: its revision is no longer pending", ErrLockLost)

func (l *Lock) lose(how string) error {
	err := fmt.Errorf("%w: revision %d of %s %s by someone else, so this run has stopped writing\nSee 'kubectl release history %s -n %s'",
		ErrLockLost, l.version, l.history.Name, how, l.history.Name, l.store.namespace)
	l.end(err)
	return err
}

// end stops the renewals and every later write, with l.mu held.
func (l *Lock) end(cause error) {
	if l.ended == nil {
		l.ended = cause
	}
	l.cancel(cause)
}
