package repo

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"example.com/kubectl-release/internal/atomicfile"
	"example.com/kubectl-release/pkg/repo/index"
)

// ErrUnauthorized says that a server wants credentials, or has refused those that it got.
var ErrUnauthorized = errors.New("access denied")

// payload is a kind of download.
type payload struct {
	limit int64 // in bytes, once any transfer encoding is undone
	// compress lets the server gzip the transfer. Archives must not: some servers label their gzip as such an
	// encoding, and undoing it would change their digest.
	compress bool
	// accept matters to servers that choose the reply by it, as GitHub does for the assets of a release.
	accept string
}

var (
	indexPayload   = payload{limit: 512 << 20, compress: true}
	archivePayload = payload{limit: 100 << 20, accept: "application/gzip,application/octet-stream"}
	textPayload    = payload{limit: 32 << 20, compress: true}
)

// Download returns a small file, such as one of values. It sends no credentials but those in the address.
func (c *Client) Download(ctx context.Context, address string) ([]byte, error) {
	u, err := parseURL(address)
	if err != nil {
		return nil, err
	}
	if u.Scheme == "oci" {
		return nil, fmt.Errorf("%s names a chart, not a file\nUse a path or an https:// URL", shown(u))
	}
	return c.get(ctx, u, Access{}, textPayload)
}

func (c *Client) get(ctx context.Context, u *url.URL, access Access, kind payload) ([]byte, error) {
	if !isOwnScheme(u.Scheme) && c.Downloader != nil {
		return c.Downloader(ctx, u.String(), access, kind.limit)
	}
	client, err := c.httpClient(access.TLS)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, explain(shown(u), err)
	}
	if access.hasLogin() {
		request.SetBasicAuth(access.Username, access.Password)
	}
	if kind.accept != "" {
		request.Header.Set("Accept", kind.accept)
	}
	if !kind.compress {
		request.Header.Set("Accept-Encoding", "identity")
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, explain(shown(u), err)
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		data, err := c.receive(response.Body, path.Base(u.Path)+" from "+u.Host, response.ContentLength, kind.limit)
		return data, explain(shown(u), err)
	case http.StatusUnauthorized, http.StatusForbidden:
		return nil, fmt.Errorf("%s: %w (%s)\n%s", shown(u), ErrUnauthorized, response.Status, loginAdvice(u, response.Request.URL, access))
	case http.StatusNotFound:
		return nil, fmt.Errorf("%s: %w", shown(u), index.ErrNotFound)
	}
	return nil, fmt.Errorf("%s: the server answered %s", shown(u), response.Status)
}

func loginAdvice(asked, answered *url.URL, access Access) string {
	switch {
	case !sameServer(asked, answered):
		return "The request was redirected to " + answered.Host + ", and credentials never follow a redirect to another server. Use that server's address"
	case access.hasLogin():
		return "Check the username and the password"
	}
	return "Give --username and --password. If the repository's charts are on another host than its index, add --pass-credentials"
}

// receive reads and reports a download of total bytes, or -1 if that is not known.
func (c *Client) receive(body io.ReadCloser, name string, total, limit int64) ([]byte, error) {
	tooLarge := fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)
	if total > limit {
		return nil, tooLarge
	}
	progress := Progress{Name: name, Total: total}
	report := func() {
		if c.OnProgress != nil {
			c.OnProgress(progress)
		}
	}
	defer func() {
		progress.Ended = true
		report()
	}()
	watchdog := time.AfterFunc(silenceLimit, func() { _ = body.Close() })
	defer watchdog.Stop()

	var data bytes.Buffer
	data.Grow(int(max(total, 0)))
	piece := make([]byte, 64<<10)
	for {
		n, err := body.Read(piece)
		data.Write(piece[:n])
		switch progress.Received += int64(n); {
		case progress.Received > limit:
			return nil, tooLarge
		case errors.Is(err, io.EOF):
			return data.Bytes(), nil
		case !watchdog.Reset(silenceLimit):
			return nil, fmt.Errorf("the server has sent nothing for %s", silenceLimit)
		case err != nil:
			return nil, fmt.Errorf("the download was interrupted after %d bytes: %w", progress.Received, err)
		}
		report()
	}
}

// explain names what was asked for, and adds a hint for common connection problems.
func explain(subject string, err error) error {
	if err == nil {
		return nil
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err // the URL's query may hold a token
	}
	var advice string
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		advice = "\nIf the server uses a private certificate authority, give the CA certificate with --ca-file"
	} else if errors.Is(err, http.ErrSchemeMismatch) {
		advice = "\nThe server has no TLS: use http://, or for a registry --plain-http"
	} else if strings.Contains(err.Error(), "tls: certificate required") {
		advice = "\nGive a client certificate with --cert-file and --key-file"
	}
	return fmt.Errorf("%s: %w%s", subject, err, advice)
}

func sha256Hex(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// parseDigest returns a SHA-256 in lower-case hex, or "" if text is not one.
func parseDigest(text string) string {
	sum, err := hex.DecodeString(strings.TrimPrefix(text, "sha256:"))
	if err != nil || len(sum) != sha256.Size {
		return ""
	}
	return hex.EncodeToString(sum)
}

// throughCache returns the archive with that digest from the content cache, or else downloads and stores it.
// It checks cached files too, because Helm stores downloads unchecked.
func (c *Client) throughCache(digest string, download func() ([]byte, error)) ([]byte, error) {
	file := filepath.Join(c.Paths.ContentCache, digest[:2], digest+".chart")
	if data, err := os.ReadFile(file); err == nil && sha256Hex(data) == digest {
		return data, nil
	}
	data, err := download()
	if err != nil {
		return nil, err
	}
	if got := sha256Hex(data); got != digest {
		return nil, digestMismatch(got, digest)
	}
	if c.Paths.ContentCache != "" {
		if err := atomicfile.Write(file, data, 0o644); err != nil {
			c.warn("the chart is not cached: %v", err)
		}
	}
	return data, nil
}

var errWrongDigest = errors.New("the download is not the archive that was published")

func digestMismatch(got, want string) error {
	return fmt.Errorf("%w: its digest is %s, and the listed one is %s", errWrongDigest, got, want)
}
