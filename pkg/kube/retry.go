package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"
)

// UnreachableError means that the API server gave no reply.
type UnreachableError struct {
	Host string
	Err  error
}

func (e *UnreachableError) Error() string {
	cause := e.Err
	if urlErr, ok := errors.AsType[*url.Error](cause); ok {
		cause = urlErr.Err
	}
	return fmt.Sprintf("cannot reach the cluster at %s: %v\nCheck that it is up, and that --kubeconfig, KUBECONFIG and --context name the right one.", e.Host, cause)
}

func (e *UnreachableError) Unwrap() error { return e.Err }

// refusal turns a reply with an error code into a StatusError, whether the API server or a proxy sent it.
func refusal(req *http.Request, resp *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 4<<20))
	var status metav1.Status
	if _, _, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, &status); err == nil && status.Status == metav1.StatusFailure {
		return &apierrors.StatusError{ErrStatus: status}
	}
	retryAfter, _ := strconv.Atoi(resp.Header.Get("Retry-After"))
	text := strings.TrimSpace(string(body[:min(len(body), 512)]))
	return apierrors.NewGenericServerResponse(resp.StatusCode, req.Method, schema.GroupResource{}, "", text, retryAfter, true)
}

// retry sends req by attempt until it succeeds or fails permanently, through an outage if ctx allows that.
func (c *Client) retry(ctx context.Context, req Request, attempt func() error) error {
	policy, began, sent := policyOf(ctx), time.Now(), false
	guarded := func() error {
		if sent && policy.guard != nil && cmp.Or(req.Method, http.MethodGet) != http.MethodGet {
			if err := policy.guard(); err != nil {
				return guardError{err}
			}
		}
		sent = true
		return attempt()
	}
	for {
		err := c.retryBriefly(ctx, guarded)
		if refused, ok := errors.AsType[guardError](err); ok {
			return refused.error
		}
		if !IsOutage(err) || IsWebhookDown(err) {
			return err
		}
		if err := c.AwaitServer(ctx, began, err); err != nil {
			return err
		}
	}
}

// guardError hides its cause, so that a guard's own failed request does not count as one more reason to retry.
type guardError struct{ error }

// retryBriefly runs attempt until it succeeds, fails permanently or has used up its attempts.
func (c *Client) retryBriefly(ctx context.Context, attempt func() error) error {
	delay := firstDelay
	for n := 1; ; n++ {
		err := attempt()
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if n >= c.attemptsFor(err) || n >= fewAttempts && (policyOf(ctx).few || LastingOutage(ctx) != nil) {
			return err
		}
		// A server that keeps refusing gets the pause that it asks for; a single 429 is retried in less than a second.
		if seconds, ok := apierrors.SuggestsClientDelay(err); ok && n > 2 {
			delay = max(delay, time.Duration(seconds)*time.Second)
		}
		if err := Sleep(ctx, wait.Jitter(delay, 0.5)); err != nil {
			return err
		}
		delay = min(delay*2, maxDelay)
	}
}

// attemptsFor says how often a request that fails with err is worth sending.
func (c *Client) attemptsFor(err error) int {
	if _, ok := errors.AsType[*UnreachableError](err); ok {
		if c.reached.Load() {
			return maxAttempts
		}
		return 1 // a wrong address or a stopped cluster, which the user wants to hear of at once
	}
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return 1
	}
	switch status.ErrStatus.Code {
	case http.StatusUnauthorized:
		return 2 // the transport has asked an exec plugin for new credentials
	case http.StatusTooManyRequests:
		return 2 * maxAttempts
	case http.StatusInternalServerError:
		if IsWebhookDown(err) {
			return 1 // only the caller knows whether the webhook is starting
		}
		if IsUnappliable(err) {
			return 1
		}
		return 7 // about two seconds, since this is also the code of some errors that are permanent
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return maxAttempts
	}
	return 1
}

// IsWebhookDown reports whether the API server could not get an answer from an admission or conversion webhook.
func IsWebhookDown(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "failed calling webhook") || strings.Contains(err.Error(), "conversion webhook for"))
}

// IsUnappliable reports whether server-side apply could not fit an object to its schema, as with an unknown field or
// two list items of one key. The server answers that with a 500.
func IsUnappliable(err error) bool {
	return err != nil && strings.Contains(err.Error(), "failed to create typed")
}

// shareConnection holds back all requests but the first until that one has a connection. Requests that
// start together would each open their own, and pay a TLS handshake on both sides.
func (c *Client) shareConnection(ctx context.Context) (context.Context, func()) {
	first := false
	c.dialing.Do(func() { first = true })
	if !first {
		select {
		case <-c.connected:
		case <-ctx.Done():
		}
		return ctx, func() {}
	}
	open := sync.OnceFunc(func() { close(c.connected) })
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) {
		c.reached.Store(true)
		open()
	}}), open
}

// Sleep waits for d, or returns the cause of ctx if that ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
