package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// DefaultOutageLimit is how long an outage is waited out when the user has set no limit. It leaves a control plane
// or a tunnel enough time to restart.
const DefaultOutageLimit = 10 * time.Minute

// ErrUnknownOutcome marks the error of an operation that has lost its connection to the cluster. Its writes are not
// known to have failed, so they must not be undone.
var ErrUnknownOutcome = errors.New("the outcome is unknown")

// OutageError means that the API server has been unreachable for too long. What happened meanwhile is not known.
type OutageError struct {
	Lasted time.Duration
	Err    error // the last failure
}

func (e *OutageError) Error() string {
	return fmt.Sprintf("%v: the API server has not answered for %s (%s)", ErrUnknownOutcome, e.Lasted.Round(time.Second), outageCause(e.Err))
}

func (e *OutageError) Unwrap() []error { return []error{ErrUnknownOutcome, e.Err} }

// outageCause leaves out the advice that an UnreachableError gives for a wrong address.
func outageCause(err error) string {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err.Error()
	}
	if unreachable, ok := errors.AsType[*UnreachableError](err); ok {
		return unreachable.Err.Error()
	}
	return err.Error()
}

// IsOutage reports whether err may mean that the API server is unreachable or overloaded, and says nothing about the
// request.
func IsOutage(err error) bool {
	if _, ok := errors.AsType[*UnreachableError](err); ok {
		return true
	}
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && !IsUnappliable(err) && (status.ErrStatus.Code >= http.StatusInternalServerError || status.ErrStatus.Code == http.StatusTooManyRequests)
}

// retryPolicy is stored in a context, because it belongs to an operation and a client serves many.
type retryPolicy struct {
	outages *outagePolicy
	guard   func() error
	few     bool
}

type outagePolicy struct {
	limit     time.Duration
	stop      <-chan struct{} // ends the waiting of requests that outlive an interrupt
	announce  func(message string)
	announced sync.Once
	gaveUp    atomic.Pointer[OutageError]
}

type retryPolicyKey struct{}

func policyOf(ctx context.Context) retryPolicy {
	policy, _ := ctx.Value(retryPolicyKey{}).(retryPolicy)
	return policy
}

// WaitOutOutages returns a context whose requests wait for an API server that is unreachable, and are then sent
// again. After limit, or DefaultOutageLimit if that is 0, they fail with an *OutageError. announce is called for
// the first outage only, from any goroutine.
func WaitOutOutages(ctx context.Context, limit time.Duration, announce func(message string)) context.Context {
	policy := policyOf(ctx)
	policy.outages = &outagePolicy{limit: cmp.Or(limit, DefaultOutageLimit), stop: ctx.Done(), announce: announce}
	return context.WithValue(ctx, retryPolicyKey{}, policy)
}

// WithWriteGuard returns a context in which a write is sent again only if guard returns nil. A nil guard removes one.
func WithWriteGuard(ctx context.Context, guard func() error) context.Context {
	policy := policyOf(ctx)
	policy.guard = guard
	return context.WithValue(ctx, retryPolicyKey{}, policy)
}

// WithFewRetries returns a context whose requests fail within moments, for a caller that handles an outage itself.
func WithFewRetries(ctx context.Context) context.Context {
	policy := policyOf(ctx)
	policy.few = true
	return context.WithValue(ctx, retryPolicyKey{}, policy)
}

// AnnounceOutage reports an outage to the function that WaitOutOutages was given, unless one has been reported.
func AnnounceOutage(ctx context.Context, cause error) {
	if outages := policyOf(ctx).outages; outages != nil {
		outages.announced.Do(func() {
			outages.announce(fmt.Sprintf("the API server does not answer (%s); waiting for it to come back", outageCause(cause)))
		})
	}
}

// GiveUpOnOutage ends the waiting for all requests of the operation that ctx belongs to, so that each does not take
// the whole limit again. It returns err.
func GiveUpOnOutage(ctx context.Context, err *OutageError) error {
	if outages := policyOf(ctx).outages; outages != nil {
		outages.gaveUp.CompareAndSwap(nil, err)
	}
	return err
}

// LastingOutage returns the outage that ctx's operation has given up on, or nil.
func LastingOutage(ctx context.Context) *OutageError {
	if outages := policyOf(ctx).outages; outages != nil {
		return outages.gaveUp.Load()
	}
	return nil
}

// AwaitServer is for a request that has failed with cause since the given time. It returns nil once the API server
// is back from an outage. It returns cause if ctx does not wait out outages, or if there is none.
func (c *Client) AwaitServer(ctx context.Context, since time.Time, cause error) error {
	policy := policyOf(ctx)
	if policy.outages == nil || policy.few || LastingOutage(ctx) != nil || !c.reached.Load() || !c.serverIsDown(ctx) {
		return cause
	}
	AnnounceOutage(ctx, cause)
	for time.Since(since) < policy.outages.limit {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-policy.outages.stop:
			return cause
		case <-time.After(time.Second):
		}
		if !c.serverIsDown(ctx) {
			return nil
		}
	}
	return GiveUpOnOutage(ctx, &OutageError{Lasted: time.Since(since), Err: cause})
}

// serverIsDown asks an endpoint that everyone may read, and that fails while etcd does.
func (c *Client) serverIsDown(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	resp, err := c.send(ctx, Request{Path: "/readyz", Accept: "*/*"})
	if err == nil {
		_ = resp.Body.Close()
	}
	return IsOutage(err)
}
