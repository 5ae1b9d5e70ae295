package repo

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"oras.land/oras-go/v2/registry/remote/retry"

	"example.com/kubectl-release/internal/textenc"
)

// silenceLimit ends a request whose server has sent nothing for so long. A slow download is never interrupted.
const silenceLimit = 2 * time.Minute

// Access says how to reach a server.
type Access struct {
	Username string
	Password string
	// PassCredentials sends the password also to the other hosts that a repository's index names.
	PassCredentials bool
	// PlainHTTP reaches an OCI registry without TLS.
	PlainHTTP bool
	// SkipDigestCheck takes an archive whose digest is not the one in the repository's index, with a warning.
	SkipDigestCheck bool
	TLS
}

// TLS says whom to trust, and which certificate to show.
type TLS struct {
	// CAFile holds the authorities to trust in place of the system's.
	CAFile             string
	CertFile           string
	KeyFile            string
	InsecureSkipVerify bool
}

func (a Access) hasLogin() bool { return a.Username != "" || a.Password != "" }

func (a Access) withoutLogin() Access {
	a.Username, a.Password = "", ""
	return a
}

// over returns a, with what it leaves out taken from stored.
func (a Access) over(stored Access) Access {
	if !a.hasLogin() {
		a.Username, a.Password = stored.Username, stored.Password
		a.PassCredentials = a.PassCredentials || stored.PassCredentials
	}
	if a.CertFile == "" && a.KeyFile == "" {
		a.CertFile, a.KeyFile = stored.CertFile, stored.KeyFile
	}
	a.CAFile = cmp.Or(a.CAFile, stored.CAFile)
	a.InsecureSkipVerify = a.InsecureSkipVerify || stored.InsecureSkipVerify
	return a
}

func (t TLS) config() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: t.InsecureSkipVerify}
	if t.CAFile != "" {
		authorities, err := os.ReadFile(t.CAFile)
		if err != nil {
			return nil, fmt.Errorf("read the CA file: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(textenc.UTF8(authorities)) {
			return nil, fmt.Errorf("the CA file %s holds no certificate in PEM form", t.CAFile)
		}
	}
	if (t.CertFile == "") != (t.KeyFile == "") {
		return nil, errors.New("a client certificate needs both --cert-file and --key-file")
	}
	if t.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(t.CertFile, t.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("read the client certificate %s and its key %s: %w", t.CertFile, t.KeyFile, err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

// httpClient returns a client that honours the proxy variables, and tries again when a server is busy.
func (c *Client) httpClient(t TLS) (*http.Client, error) {
	transport, known := c.transports.Load(t)
	if !known {
		config, err := t.config()
		if err != nil {
			return nil, err
		}
		base := &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, ForceAttemptHTTP2: true,
			TLSHandshakeTimeout: silenceLimit, ResponseHeaderTimeout: silenceLimit, IdleConnTimeout: silenceLimit,
		}
		transport, _ = c.transports.LoadOrStore(t, &retry.Transport{Base: observed{c, base}, Policy: retryPolicy})
	}
	return &http.Client{Transport: transport.(http.RoundTripper), CheckRedirect: checkRedirect}, nil
}

func retryPolicy() retry.Policy {
	return &retry.GenericPolicy{
		// A request that has timed out has already taken minutes.
		Retryable: func(response *http.Response, err error) (bool, error) {
			if err != nil {
				return false, nil
			}
			return retry.DefaultPredicate(response, nil)
		},
		Backoff: retry.DefaultBackoff, MinWait: 200 * time.Millisecond, MaxWait: 5 * time.Second, MaxRetry: 3,
	}
}

// observed names the client to the server, and reports each request.
type observed struct {
	client *Client
	next   http.RoundTripper
}

func (o observed) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("User-Agent", cmp.Or(o.client.UserAgent, "kubectl-release"))
	response, err := o.next.RoundTrip(request)
	if err == nil && o.client.OnRequest != nil {
		o.client.OnRequest(request.Method + " " + shown(request.URL) + " " + response.Status)
	}
	return response, err
}

// checkRedirect sends the password only to the server that it was meant for. On its own, net/http would pass it on
// to another port, to a subdomain, and from https to http.
func checkRedirect(request *http.Request, via []*http.Request) error {
	if len(via) >= 10 {
		return errors.New("the server keeps redirecting")
	}
	request.Header.Del("Referer") // its query may hold a token
	for _, hop := range append(via[1:len(via):len(via)], request) {
		if !sameServer(via[0].URL, hop.URL) {
			request.Header.Del("Authorization")
		}
	}
	return nil
}

// sameServer says whether credentials for one address may go to another: one with the same scheme, host and
// port, or the https side of the same web site.
func sameServer(from, to *url.URL) bool {
	if !strings.EqualFold(from.Hostname(), to.Hostname()) {
		return false
	}
	return endpoint(from) == endpoint(to) || endpoint(from) == "http:80" && endpoint(to) == "https:443"
}

func endpoint(u *url.URL) string {
	if u.Scheme == "http" {
		return "http:" + cmp.Or(u.Port(), "80")
	}
	return "https:" + cmp.Or(u.Port(), "443") // oci:// too
}

// shown returns an address without the parts that may be secret.
func shown(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

// Redacted returns an address fit for a log: without its login and its query, which may hold a token.
func Redacted(address string) string {
	u, err := url.Parse(address)
	switch {
	case err != nil:
		return "(a malformed URL)"
	case u.User == nil && u.RawQuery == "":
		return address
	}
	return shown(u)
}

// parseURL reads an address. A Downloader's need not have a host, as in git+file:///charts.
func parseURL(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	switch {
	case err != nil:
		// The parser's message quotes the address, with any password in it.
		return nil, errors.New("the URL is malformed\nIn a URL, write a space as %20, and percent-encode special characters in a password")
	case u.Scheme == "" || u.Opaque != "" || u.Host == "" && isOwnScheme(u.Scheme):
		return nil, fmt.Errorf("%q is not a URL\nStart it with https:// or oci://", Redacted(address))
	}
	return u, nil
}

// isOwnScheme is false for the schemes that need a Downloader.
func isOwnScheme(scheme string) bool { return scheme == "http" || scheme == "https" || scheme == "oci" }
