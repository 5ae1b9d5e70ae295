package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"example.com/kubectl-release/pkg/repo/index"
)

// The root package of oras is left out on purpose: it compiles a large pattern at every start of the program.

const (
	configMediaType      = "application/vnd.cncf.helm.config.v1+json"
	chartMediaType       = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	legacyChartMediaType = "application/tar+gzip"
	provenanceMediaType  = "application/vnd.cncf.helm.chart.provenance.v1.prov"
)

// Artifact is a chart in a registry.
type Artifact struct {
	// Reference has the form host/path/chart:tag, or host/path/chart@digest.
	Reference string
	// Digest is that of the manifest, which is what oci://host/path/chart@digest takes.
	Digest string
}

// A tag cannot hold the + of a version's build metadata.
func tagOf(version string) string { return strings.ReplaceAll(version, "+", "_") }
func versionOf(tag string) string { return strings.ReplaceAll(tag, "_", "+") }

// splitReference cuts oci://host/path[:tag][@digest] into host/path, the tag and the digest.
func splitReference(reference string) (name, tag, digest string, err error) {
	u, err := parseURL(reference)
	if err != nil {
		return "", "", "", err
	}
	if u.User != nil {
		return "", "", "", fmt.Errorf("%s: a registry address must not contain a username or password\nUse 'kubectl release registry login %s'", shown(u), u.Host)
	}
	name, digest, _ = strings.Cut(u.Path, "@")
	name, tag, _ = strings.Cut(name, ":")
	return u.Host + strings.TrimRight(name, "/"), tagOf(tag), digest, nil
}

func (c *Client) openRegistry(name string, access Access) (*remote.Repository, error) {
	repository, err := remote.NewRepository(name)
	if err != nil {
		return nil, fmt.Errorf("oci://%s: %w\nWrite it like oci://registry.example.com/charts/web, in lower case", name, err)
	}
	repository.PlainHTTP = access.PlainHTTP
	repository.Client, err = c.registryClient(repository.Reference.Registry, access)
	return repository, err
}

func (c *Client) pullFromRegistry(ctx context.Context, reference string, within index.Range, opts PullOptions) (*Archive, error) {
	name, tag, digest, err := splitReference(reference)
	if err != nil {
		return nil, err
	}
	repository, err := c.openRegistry(name, opts.Access)
	if err != nil {
		return nil, err
	}
	pinned := tag != "" || digest != ""
	if !pinned {
		if tag, err = chooseTag(ctx, repository, within); err != nil {
			return nil, explainRegistry(name, err)
		}
	}
	withProvenance := opts.Provenance || opts.Keyring != nil
	archive, err := c.fetchArtifact(ctx, repository, cmp.Or(digest, tag), withProvenance)
	if errors.Is(err, errdef.ErrNotFound) && !pinned && isExact(within.String()) {
		if other, otherErr := c.fetchArtifact(ctx, repository, otherSpelling(tag), withProvenance); otherErr == nil {
			archive, tag, err = other, otherSpelling(tag), nil
		}
	}
	reference = name + ":" + tag
	if digest != "" {
		reference = name + "@" + digest
	}
	if err != nil {
		return nil, explainRegistry(reference, err)
	}
	archive.Artifact.Reference, archive.FileName = reference, path.Base(name)+"-"+versionOf(tag)+".tgz"
	if digest != "" || !isExact(versionOf(tag)) {
		// Only the chart knows its version, and the name under which it was signed.
		loaded, err := archive.loadChart()
		if err != nil {
			return nil, err
		}
		if archive.FileName = fileName(loaded.Metadata); isExact(versionOf(tag)) && tagOf(loaded.Metadata.Version) != tag {
			return nil, fmt.Errorf("oci://%s has version %s, and its tag says %s\nCorrect the tag or the digest", reference, loaded.Metadata.Version, tag)
		}
	}
	if pinned {
		if err := archive.checkVersion(within.String()); err != nil {
			return nil, err
		}
	}
	return archive, archive.Verify(opts.Keyring)
}

func isExact(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil
}

// otherSpelling turns 1.2.3 into v1.2.3, and back. They are one version, as in a repository's index.
func otherSpelling(tag string) string {
	if bare, prefixed := strings.CutPrefix(tag, "v"); prefixed {
		return bare
	}
	return "v" + tag
}

// chooseTag lists the tags only for a range, since a user may be allowed to pull but not to list.
func chooseTag(ctx context.Context, repository *remote.Repository, within index.Range) (string, error) {
	if isExact(within.String()) {
		return tagOf(within.String()), nil
	}
	var strict, prefixed []string
	err := repository.Tags(ctx, "", func(tags []string) error {
		for _, tag := range tags {
			switch version := versionOf(tag); {
			case isExact(version) && version[0] == 'v':
				prefixed = append(prefixed, version)
			case isExact(version) || version == within.String():
				strict = append(strict, version)
			}
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	// Of 1.2.3 and v1.2.3 the first wins, because Helm sees only that one.
	version, err := within.Best(slices.Concat(strict, prefixed))
	return tagOf(version), err
}

func (c *Client) fetchArtifact(ctx context.Context, repository *remote.Repository, tagOrDigest string, withProvenance bool) (*Archive, error) {
	top, err := c.fetchManifest(ctx, repository, tagOrDigest)
	if err != nil {
		return nil, err
	}
	manifest, err := c.chartManifest(ctx, repository, top)
	if err != nil {
		return nil, err
	}
	archive := &Archive{Artifact: &Artifact{Digest: top.descriptor.Digest.String()}}
	for _, layer := range manifest.Layers {
		switch {
		case isChartLayer(layer):
			archive.Data, err = c.fetchLayer(ctx, repository, layer)
		case layer.MediaType == provenanceMediaType && withProvenance:
			archive.Provenance, err = c.fetchLayer(ctx, repository, layer)
		}
		if err != nil {
			return nil, err
		}
	}
	return archive, nil
}

func (c *Client) fetchLayer(ctx context.Context, repository *remote.Repository, layer ocispec.Descriptor) ([]byte, error) {
	digest := parseDigest(layer.Digest.String())
	if digest == "" {
		return nil, fmt.Errorf("the digest %q of a layer is not a SHA-256 digest", layer.Digest)
	}
	return c.throughCache(digest, func() ([]byte, error) {
		body, err := repository.Fetch(ctx, layer)
		if err != nil {
			return nil, err
		}
		defer body.Close()
		return c.receive(body, path.Base(repository.Reference.Repository)+" from "+repository.Reference.Registry, layer.Size, archivePayload.limit)
	})
}

// explainRegistry is explain for the errors of a registry. The subject starts with its host.
func explainRegistry(subject string, err error) error {
	host, _, _ := strings.Cut(subject, "/")
	status := 0
	if response, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		status = response.StatusCode
		// Its own text has the URL, which after a redirect may hold a token.
		err = fmt.Errorf("the registry answered %d %s: %w", status, http.StatusText(status), response.Errors)
		if len(response.Errors) == 0 {
			err = fmt.Errorf("the registry answered %d %s", status, http.StatusText(status))
		}
	} else if errors.Is(err, auth.ErrBasicCredentialNotFound) {
		status, err = http.StatusUnauthorized, errors.New("the registry requires a login")
	}
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("oci://%s: %w: %w\nCheck the address and the password; 'kubectl release registry login %s' stores one", subject, ErrUnauthorized, err, host)
	case status == http.StatusNotFound || errors.Is(err, errdef.ErrNotFound):
		return fmt.Errorf("oci://%s: %w\nThe address ends in the chart's name, and a tag is its version", subject, index.ErrNotFound)
	}
	return explain("oci://"+subject, err)
}
