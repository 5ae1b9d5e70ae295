// Package kube is the one connection to the API server that the other packages share: requests with
// retries and bounded concurrency, discovery, and watches that resume.
package kube

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/gzhttp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
)

const (
	// maxInFlight stays below the streams that one HTTP/2 connection to an API server carries (100 by
	// default), so that a burst never pays for a second handshake.
	maxInFlight = 80
	maxAttempts = 9
	fewAttempts = 3
	firstDelay  = 25 * time.Millisecond
	maxDelay    = 3 * time.Second
)

// Client talks to one API server. It is safe for concurrent use.
type Client struct {
	config  *rest.Config
	http    *http.Client
	base    *url.URL
	slots   chan struct{}
	limiter flowcontrol.RateLimiter // nil unless the config sets QPS

	// The other requests wait until the first has a connection, so that they share it.
	dialing   sync.Once
	connected chan struct{}
	reached   atomic.Bool

	discoveryMu sync.Mutex
	discovery   *Discovery
	warned      sync.Map
}

// New returns a client for config. It makes no request. Requests are rate-limited only if config.QPS is
// positive; otherwise the server's own fairness, through 429, sets the pace.
func New(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.UserAgent = cmp.Or(config.UserAgent, "kubectl-release")
	timeout := config.Timeout
	config.Timeout = 0 // it would cut watches short; Do applies it to each request
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("set up the connection to %s: %w", config.Host, err)
	}
	config.Timeout = timeout
	if !config.DisableCompression {
		// The server compresses large replies, and this library decompresses them faster than net/http does.
		httpClient = &http.Client{Transport: gzhttp.Transport(cmp.Or(httpClient.Transport, http.DefaultTransport), gzhttp.TransportEnableZstd(false))}
	}
	base, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, fmt.Errorf("read the server address: %w", err)
	}
	c := &Client{config: config, http: httpClient, base: base, slots: make(chan struct{}, maxInFlight), connected: make(chan struct{})}
	if config.QPS > 0 {
		c.limiter = flowcontrol.NewTokenBucketRateLimiter(config.QPS, max(config.Burst, 1))
	}
	return c, nil
}

// Config returns a copy of the client's configuration. With HTTPClient it builds a client-go client that
// shares the connection.
func (c *Client) Config() *rest.Config { return rest.CopyConfig(c.config) }

// HTTPClient returns the authenticated HTTP client.
func (c *Client) HTTPClient() *http.Client { return c.http }

// Request is one call to the API server.
type Request struct {
	Method      string // GET if empty
	Path        string
	Query       url.Values
	Body        []byte
	ContentType string // JSON if empty
	Accept      string // JSON if empty
	// Once keeps a request from being sent again if it may have taken effect; see MayHaveLanded.
	Once bool
}

// Do sends req and returns the body of the reply. It tries again after 429, a temporary 5xx, a broken
// connection or expired credentials, so a write whose reply was lost may come back as AlreadyExists,
// Conflict or NotFound. A refusal is an apimachinery StatusError; no reply at all is an *UnreachableError.
// It gives up within seconds, unless ctx comes from WaitOutOutages.
func (c *Client) Do(ctx context.Context, req Request) ([]byte, error) {
	var body []byte
	attempt := func() error {
		select {
		case c.slots <- struct{}{}:
			defer func() { <-c.slots }()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		attemptCtx, cancel := context.WithTimeout(ctx, cmp.Or(c.config.Timeout, 2*time.Minute))
		defer cancel()
		resp, err := c.send(attemptCtx, req)
		if err != nil {
			return err
		}
		defer func() { _ = resp.Body.Close() }()
		buf := bytes.NewBuffer(make([]byte, 0, max(resp.ContentLength, 4096)+bytes.MinRead))
		if _, err := buf.ReadFrom(resp.Body); err != nil {
			return &UnreachableError{Host: c.config.Host, Err: err}
		}
		body = buf.Bytes()
		return nil
	}
	var unknown error
	err := c.retry(ctx, req, func() error {
		err := attempt()
		if req.Once && MayHaveLanded(err) {
			unknown, err = err, nil
		}
		return err
	})
	return body, cmp.Or(err, unknown)
}

// MayHaveLanded reports whether the server may have carried out a write although it failed with err.
func MayHaveLanded(err error) bool {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return status.ErrStatus.Code >= http.StatusInternalServerError && !IsWebhookDown(err) && !IsUnappliable(err)
	}
	_, unreachable := errors.AsType[*UnreachableError](err)
	return unreachable
}

// Stream is Do for a reply that is read as it comes, such as a watch or a log. The caller closes it.
func (c *Client) Stream(ctx context.Context, req Request) (io.ReadCloser, error) {
	var body io.ReadCloser
	err := c.retry(ctx, req, func() error {
		resp, err := c.send(ctx, req) //nolint:bodyclose // returned to the caller
		if err == nil {
			body = resp.Body
		}
		return err
	})
	return body, err
}

func (c *Client) send(ctx context.Context, req Request) (*http.Response, error) {
	// Names come from charts and arguments; one such as ".." must not reach another resource.
	if segments := strings.Split(req.Path, "/"); slices.Contains(segments, "..") || slices.Contains(segments, ".") {
		return nil, fmt.Errorf("%q is not the path of an object", req.Path)
	}
	if c.limiter != nil {
		if err := c.limiter.Wait(ctx); err != nil {
			return nil, err
		}
	}
	target := *c.base
	target.Path = strings.TrimSuffix(target.Path, "/") + req.Path
	target.RawQuery = req.Query.Encode()
	ctx, done := c.shareConnection(ctx)
	defer done()
	httpReq, err := http.NewRequestWithContext(ctx, cmp.Or(req.Method, http.MethodGet), target.String(), bytes.NewReader(req.Body))
	if err != nil {
		return nil, err
	}
	httpReq.Header.Set("Accept", cmp.Or(req.Accept, "application/json"))
	if req.Body != nil {
		httpReq.Header.Set("Content-Type", cmp.Or(req.ContentType, "application/json"))
	}
	resp, err := c.http.Do(httpReq)
	if err != nil {
		return nil, &UnreachableError{Host: c.config.Host, Err: err}
	}
	c.reportWarnings(resp.Header["Warning"])
	if resp.StatusCode >= http.StatusMultipleChoices {
		defer func() { _ = resp.Body.Close() }()
		return nil, refusal(httpReq, resp)
	}
	return resp, nil
}

// reportWarnings passes each distinct server warning on once, although a dry run and a write both cause it.
func (c *Client) reportWarnings(headers []string) {
	if len(headers) == 0 || c.config.WarningHandler == nil {
		return
	}
	warnings, _ := utilnet.ParseWarningHeaders(headers)
	for _, w := range warnings {
		if _, seen := c.warned.LoadOrStore(w.Text, true); !seen {
			c.config.WarningHandler.HandleWarningHeader(w.Code, w.Agent, w.Text)
		}
	}
}
