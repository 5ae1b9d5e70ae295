package repo

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"

	"example.com/kubectl-release/pkg/repo/index"
	"example.com/kubectl-release/pkg/repo/provenance"
)

// PullOptions adjust Pull.
type PullOptions struct {
	// Version is a version or a range. Empty means the newest that is not a pre-release.
	Version string
	// RepositoryURL, if set, is the repository or registry in which to find a bare chart name.
	RepositoryURL string
	// Access adds to the settings that are stored for the repository, and wins over them.
	Access Access
	// Provenance asks for the archive's provenance file, if it has one.
	Provenance bool
	// Keyring, if set, must hold a key that has signed the archive.
	Keyring *provenance.Keyring
}

// Pull downloads a chart and checks its digest. The reference is repository/chart, a URL, or
// oci://host/path/chart with an optional :tag and @digest.
func (c *Client) Pull(ctx context.Context, reference string, opts PullOptions) (*Archive, error) {
	within, err := index.ParseRange(opts.Version)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(opts.RepositoryURL, "oci://") {
		reference, opts.RepositoryURL = strings.TrimRight(opts.RepositoryURL, "/")+"/"+reference, ""
	}
	if strings.HasPrefix(reference, "oci://") && opts.RepositoryURL == "" {
		return c.pullFromRegistry(ctx, reference, within, opts)
	}
	known, err := c.readConfig()
	if err != nil {
		return nil, err
	}
	var r Repository
	name, qualified := reference, false
	switch {
	case opts.RepositoryURL != "":
		// With no name, the index is downloaded again and no cache is touched.
		r = Repository{URL: opts.RepositoryURL, Access: known.at(opts.RepositoryURL).Access}
	case strings.HasPrefix(reference, "."), strings.HasPrefix(reference, "/"):
		return nil, fmt.Errorf("%s is a path, so there is nothing to download\nWrite REPOSITORY/CHART, a URL or an oci:// address", reference)
	case strings.Contains(reference, "://"):
		return c.pullURL(ctx, reference, known, opts)
	default:
		if r.Name, name, qualified = strings.Cut(reference, "/"); !qualified {
			return nil, fmt.Errorf("%q names no repository\nWrite REPOSITORY/%s, or give the repository's address with --repo", reference, reference)
		}
		if r, err = known.named(r.Name); err != nil {
			return nil, err
		}
	}
	r.Access = opts.Access.over(r.Access)
	catalog, err := c.Catalog(ctx, r)
	if err != nil {
		return nil, err
	}
	entry, err := r.find(catalog, name, within)
	if errors.Is(err, index.ErrNotFound) && r.Name != "" {
		return nil, fmt.Errorf("%w\nThe cached index may be old: run 'kubectl release repo update %s', then 'kubectl release search repo %[2]s/'", err, r.Name)
	} else if err != nil {
		return nil, err
	}
	return c.pullEntry(ctx, r, entry, opts)
}

func (r Repository) find(catalog *index.Catalog, name string, within index.Range) (*index.Entry, error) {
	entry, err := catalog.Find(name, within)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Redacted(r.URL), err)
	}
	return entry, nil
}

func (c *Client) pullURL(ctx context.Context, address string, known repositories, opts PullOptions) (*Archive, error) {
	u, err := parseURL(address)
	if err != nil {
		return nil, err
	}
	opts.Access = opts.Access.over(known.accessTo(u))
	archive := &Archive{FileName: path.Base(u.Path)}
	if archive.Data, err = c.get(ctx, u, opts.Access, archivePayload); err != nil {
		return nil, err
	}
	if err := c.addProvenance(ctx, archive, u, opts); err != nil {
		return nil, err
	}
	return archive, archive.checkVersion(opts.Version)
}

// pullEntry downloads what an index lists. It reaches the repository with r.Access, not opts.Access.
func (c *Client) pullEntry(ctx context.Context, r Repository, entry *index.Entry, opts PullOptions) (*Archive, error) {
	u, err := r.resolve(entry.URLs[0])
	if err != nil {
		return nil, err
	}
	opts.Access = r.accessTo(u)
	digest := parseDigest(entry.Digest)
	if digest == "" && entry.Digest != "" {
		c.warn("%s %s cannot be checked: its digest in the index is not a SHA-256 digest", entry.Name, entry.Version)
	}
	if u.Scheme == "oci" {
		return c.pullListedInRegistry(ctx, entry, digest, opts)
	}
	archive := &Archive{FileName: path.Base(u.Path)}
	if path.Ext(archive.FileName) != ".tgz" && path.Ext(archive.FileName) != ".gz" {
		archive.FileName = fileName(&entry.Metadata)
	}
	download := func() ([]byte, error) { return c.get(ctx, u, opts.Access, archivePayload) }
	if digest == "" || opts.Access.SkipDigestCheck {
		archive.Data, err = download()
	} else {
		archive.Data, err = c.throughCache(digest, download)
	}
	if err == nil && opts.Access.SkipDigestCheck {
		err = checkListedDigest(archive, digest)
	}
	if err := c.judgeDownload(entry, err, opts.Access); err != nil {
		return nil, err
	}
	return archive, c.addProvenance(ctx, archive, u, opts)
}

// checkListedDigest compares an archive with the digest in an index, if there is one. For a chart in a registry,
// publishers list either the archive's or the manifest's.
func checkListedDigest(archive *Archive, listed string) error {
	got := sha256Hex(archive.Data)
	if listed == "" || listed == got || archive.Artifact != nil && listed == parseDigest(archive.Artifact.Digest) {
		return nil
	}
	return digestMismatch(got, listed)
}

// judgeDownload describes the error of an entry's download. A wrong digest is only a warning if the user has said so.
func (c *Client) judgeDownload(entry *index.Entry, err error, access Access) error {
	switch {
	case err == nil:
		return nil
	case !errors.Is(err, errWrongDigest):
		return fmt.Errorf("%s %s: %w", entry.Name, entry.Version, err)
	case access.SkipDigestCheck:
		c.warn("%s %s: %v", entry.Name, entry.Version, err)
		return nil
	}
	return fmt.Errorf("%s %s: %w\nIf 'kubectl release repo update' does not bring a new digest, and you trust the archive, add --skip-digest-check",
		entry.Name, entry.Version, err)
}

// pullListedInRegistry follows an index that points into a registry.
func (c *Client) pullListedInRegistry(ctx context.Context, entry *index.Entry, digest string, opts PullOptions) (*Archive, error) {
	within, err := index.ParseRange(entry.Version)
	if err != nil {
		return nil, err
	}
	archive, err := c.pullFromRegistry(ctx, entry.URLs[0], within, opts)
	if err != nil {
		return nil, err
	}
	if err := c.judgeDownload(entry, checkListedDigest(archive, digest), opts.Access); err != nil {
		return nil, err
	}
	return archive, nil
}

// accessTo returns the repository's settings for a file at u: without the login, if that is on another server.
func (r Repository) accessTo(u *url.URL) Access {
	base, err := url.Parse(r.URL)
	if err != nil || !r.PassCredentials && !sameServer(base, u) {
		return r.withoutLogin()
	}
	if !r.hasLogin() && base.User != nil {
		r.Username = base.User.Username()
		r.Password, _ = base.User.Password()
	}
	return r.Access
}

func (c *Client) addProvenance(ctx context.Context, archive *Archive, u *url.URL, opts PullOptions) error {
	if !opts.Provenance && opts.Keyring == nil {
		return nil
	}
	beside := *u
	beside.Path += provenance.Extension
	if beside.RawPath != "" {
		beside.RawPath += provenance.Extension
	}
	var err error
	archive.Provenance, err = c.get(ctx, &beside, opts.Access, textPayload)
	// An object store answers "forbidden" for a file that it does not have.
	if err != nil && !errors.Is(err, index.ErrNotFound) && !errors.Is(err, ErrUnauthorized) {
		return err
	}
	return archive.Verify(opts.Keyring)
}
