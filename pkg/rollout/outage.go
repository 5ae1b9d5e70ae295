package rollout

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/kubectl-release/pkg/kube"
)

// outage is a time in which some of the watches that verdicts depend on cannot be read.
type outage struct {
	watches int // how many
	since   time.Time
	cause   error
}

// beginOutage stops all verdicts until endOutage has been called as often.
func (e *evaluator) beginOutage(cause error, now time.Time) {
	if e.outage.watches == 0 {
		e.outage.since = now
	}
	e.outage.watches++
	e.outage.cause = cause
}

// endOutage extends the time limits by the length of the outage, since kubelets and controllers could do nothing
// either.
func (e *evaluator) endOutage(now time.Time) {
	e.outage.watches--
	if e.outage.watches > 0 {
		return
	}
	lasted := now.Sub(e.outage.since)
	e.resumedAt = now
	for _, t := range e.trackers {
		t.movedAt = earliest(latest(t.movedAt, t.allowedAt).Add(lasted), now)
	}
	if e.defaultTimeout {
		e.opts.Timeout += lasted.Round(time.Second)
	}
}

// outageError returns the error that ends a wait whose outage has lasted for too long, or nil.
func (e *evaluator) outageError(now time.Time) *kube.OutageError {
	lasted := now.Sub(e.outage.since)
	over := lasted >= kube.DefaultOutageLimit
	if e.opts.Timeout > 0 && !e.defaultTimeout {
		over = now.Sub(e.began) >= e.opts.Timeout
	}
	if e.outage.watches == 0 || !over {
		return nil
	}
	return &kube.OutageError{Lasted: lasted, Err: e.outage.cause}
}

// confirm reports whether the API server still answers, before a failure is reported. A connection that broke without
// an error looks like a stalled rollout. If there is no answer, an outage begins.
func (w *watcher) confirm(ctx context.Context, t *tracker) bool {
	read := func() error {
		attempt, cancel := context.WithTimeout(kube.WithFewRetries(ctx), 2*evidenceTime)
		defer cancel()
		_, err := w.client.GetMetadata(attempt, t.Resource, t.ref.Namespace, t.ref.Name)
		if kube.IsOutage(err) || errors.Is(err, context.DeadlineExceeded) {
			return fmt.Errorf("read %s: %w", t.ref, err)
		}
		return nil
	}
	began, err := time.Now(), read()
	if err == nil {
		return true
	}
	w.beginOutage(err, began)
	go func() {
		for kube.Sleep(ctx, time.Second) == nil {
			if read() == nil {
				_ = w.send(ctx, func() { w.endOutage(time.Now()) })
				return
			}
		}
	}()
	return false
}

func earliest(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
