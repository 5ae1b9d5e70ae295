package wire

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

// Request is a request as it reached the proxy.
type Request struct {
	Number      int // counts all requests, from 1
	WriteNumber int // counts writes, from 1; 0 if this is none
	Method      string
	Path        string
	Query       url.Values
	Header      http.Header
	Body        []byte
	Time        time.Time
}

// IsWrite says whether the request can change the cluster. A dry run or an access review cannot.
func (r Request) IsWrite() bool {
	dryRun := r.Query.Has("dryRun") || r.Method == http.MethodDelete && bytes.Contains(r.Body, []byte(`"dryRun"`))
	return r.Method != http.MethodGet && !dryRun && !strings.HasSuffix(r.Path, "reviews")
}

// IsWatch says whether the request opens a watch.
func (r Request) IsWatch() bool { return r.Query.Get("watch") == "true" || r.Query.Get("watch") == "1" }

func (r Request) String() string {
	return strings.TrimSuffix(r.Method+" "+r.Path+"?"+r.Query.Encode(), "?")
}

// Fault is what happens to one request. The zero value lets it through.
type Fault struct {
	// Drop breaks the request off before the server sees it.
	Drop bool
	// LoseReply lets the server act on the request, and then breaks it off, or answers with Status.
	LoseReply bool
	// Status answers in the server's place with this HTTP code, such as 409, 429 or 503.
	Status int
	// CutAfter breaks the reply off after this time. It is meant for watches.
	CutAfter time.Duration
	// Landed runs once the server has acted on the request, before the client hears of it.
	Landed func()
}

// Proxy serves TLS and HTTP/2 as the API server does, and passes the client's own credentials on.
type Proxy struct {
	URL string

	server   *httptest.Server
	target   *url.URL
	upstream http.RoundTripper

	mu       sync.Mutex
	decide   func(Request) Fault
	requests []Request
	writes   int
	watches  []context.CancelFunc
}

// NewProxy starts a proxy to the server in config. The caller closes it.
func NewProxy(config *rest.Config, certificate tls.Certificate) (*Proxy, error) {
	target, err := url.Parse(config.Host)
	if err != nil {
		return nil, err
	}
	anonymous := rest.AnonymousClientConfig(config)
	anonymous.DisableCompression = true // the client's own Accept-Encoding decides
	upstream, err := rest.TransportFor(anonymous)
	if err != nil {
		return nil, err
	}
	p := &Proxy{target: target, upstream: upstream}
	p.server = ServeTLS(http.HandlerFunc(p.serve), certificate)
	p.URL = p.server.URL
	return p, nil
}

// ServeTLS starts a quiet HTTP/2 server on loopback, with the API server's limit on streams.
func ServeTLS(handler http.Handler, certificate tls.Certificate) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2, server.TLS = true, &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}}
	server.Config.ErrorLog, server.Config.HTTP2 = quiet(), &http.HTTP2Config{MaxConcurrentStreams: 100}
	server.StartTLS()
	return server
}

func quiet() *log.Logger { return log.New(io.Discard, "", 0) }

// Inject has decide choose the fault of each request from now on; nil chooses none. It is called
// concurrently, and may block to hold its request up.
func (p *Proxy) Inject(decide func(Request) Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.decide = decide
}

// Requests returns the requests since the last Reset, in order of arrival.
func (p *Proxy) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

// Writes returns those of Requests that can change the cluster.
func (p *Proxy) Writes() []Request {
	return slices.DeleteFunc(p.Requests(), func(r Request) bool { return !r.IsWrite() })
}

// Reset forgets the requests so far, and counts from 1 again.
func (p *Proxy) Reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests, p.writes = nil, 0
}

// DropWatches breaks off every open watch.
func (p *Proxy) DropWatches() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, cancel := range p.watches {
		cancel()
	}
	p.watches = nil
}

// DropConnections closes every client's connection.
func (p *Proxy) DropConnections() { p.server.CloseClientConnections() }

// Close stops the proxy.
func (p *Proxy) Close() {
	p.DropConnections()
	p.server.Close()
}

func (p *Proxy) record(r *http.Request, body []byte, cancel context.CancelFunc) (Request, func(Request) Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	req := Request{Number: len(p.requests) + 1, Method: r.Method, Path: r.URL.Path, Query: r.URL.Query(), Header: r.Header, Body: body, Time: time.Now()}
	if req.IsWrite() {
		p.writes++
		req.WriteNumber = p.writes
	}
	if req.IsWatch() {
		p.watches = append(p.watches, cancel)
	}
	p.requests = append(p.requests, req)
	return req, p.decide
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		abort()
	}
	// A write that was sent lands even if its sender dies while it is on its way.
	ctx := r.Context()
	if r.Method != http.MethodGet {
		ctx = context.WithoutCancel(ctx)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var fault Fault
	if req, decide := p.record(r, body, cancel); decide != nil {
		fault = decide(req)
	}
	if fault.CutAfter > 0 {
		defer time.AfterFunc(fault.CutAfter, cancel).Stop()
	}
	if fault.Drop || fault.Status != 0 && !fault.LoseReply {
		refuse(w, r, fault.Status)
		return
	}
	r = r.WithContext(ctx)
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	(&httputil.ReverseProxy{
		Rewrite:   func(pr *httputil.ProxyRequest) { pr.SetURL(p.target) },
		Transport: p.upstream,
		ErrorLog:  quiet(),
		ModifyResponse: func(*http.Response) error {
			if fault.Landed != nil {
				fault.Landed()
			}
			if fault.LoseReply {
				return http.ErrAbortHandler
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, _ error) { refuse(w, r, fault.Status) },
	}).ServeHTTP(w, r)
}

// refuse answers with a Status as the server would, or with none at all if code is 0.
func refuse(w http.ResponseWriter, r *http.Request, code int) {
	if code == 0 {
		abort()
	}
	// With the verb POST, a 409 would read AlreadyExists, which is the server's to say.
	status := apierrors.NewGenericServerResponse(code, strings.Replace(r.Method, http.MethodPost, "create", 1), schema.GroupResource{}, "", "injected fault", 0, false).Status()
	status.APIVersion, status.Kind = "v1", "Status"
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(status)
}

// abort resets the stream, which is how net/http lets a handler give no reply.
func abort() { panic(http.ErrAbortHandler) }
