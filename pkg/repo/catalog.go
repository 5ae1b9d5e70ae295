package repo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"example.com/kubectl-release/internal/atomicfile"
	"example.com/kubectl-release/pkg/repo/index"
)

// downloadedIndex is an index as the server sent it, checked to be a valid index.
type downloadedIndex struct {
	*index.Catalog
	data []byte
}

// Update downloads a repository's index, and caches it if the repository has a name. A failure leaves the
// cached index as it was.
func (c *Client) Update(ctx context.Context, r Repository) (*index.Catalog, error) {
	downloaded, err := c.downloadIndex(ctx, r)
	if err != nil {
		return nil, err
	}
	if r.Name != "" {
		if err := c.cacheIndex(r.Name, downloaded); err != nil {
			return nil, err
		}
	}
	return downloaded.Catalog, nil
}

// Catalog returns a repository's cached index. It downloads the index only if the cache lacks it.
func (c *Client) Catalog(ctx context.Context, r Repository) (*index.Catalog, error) {
	if checkName(r.Name) != nil {
		return c.Update(ctx, r)
	}
	data, err := os.ReadFile(c.indexFile(r.Name))
	if errors.Is(err, fs.ErrNotExist) {
		return c.Update(ctx, r)
	} else if err != nil {
		return nil, err
	}
	catalog, err := index.Open(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w\nReplace it with 'kubectl release repo update %s'", c.indexFile(r.Name), err, r.Name)
	}
	return catalog, nil
}

// ChartNames returns the names in a repository's cached index, or none. It is quick enough for completion.
func (c *Client) ChartNames(repository string) []string {
	data, _ := os.ReadFile(c.namesFile(repository))
	return strings.Fields(string(data))
}

func (c *Client) downloadIndex(ctx context.Context, r Repository) (*downloadedIndex, error) {
	u, err := r.resolve("index.yaml")
	if err != nil {
		return nil, err
	}
	if u.Scheme == "oci" {
		return nil, fmt.Errorf("%s is a registry, which has no index and is not added as a repository\nName its charts in full, as %s/CHART",
			Redacted(r.URL), strings.TrimRight(Redacted(r.URL), "/"))
	}
	data, err := c.get(ctx, u, r.Access, indexPayload)
	var catalog *index.Catalog
	if err == nil {
		if catalog, err = index.Open(data); err == nil {
			return &downloadedIndex{catalog, data}, nil
		}
		err = fmt.Errorf("%s: %w", shown(u), err)
	} else if !errors.Is(err, index.ErrNotFound) {
		return nil, err
	}
	return nil, fmt.Errorf("%w\nUse the URL of the folder that contains the repository's index.yaml", err)
}

func (c *Client) cacheIndex(name string, downloaded *downloadedIndex) error {
	if err := checkName(name); err != nil {
		return err
	}
	if err := atomicfile.Write(c.indexFile(name), downloaded.data, 0o644); err != nil {
		return err
	}
	return atomicfile.Write(c.namesFile(name), []byte(strings.Join(downloaded.Names(), "\n")+"\n"), 0o644)
}

func (c *Client) indexFile(name string) string {
	return filepath.Join(c.Paths.RepositoryCache, name+"-index.yaml")
}

func (c *Client) namesFile(name string) string {
	return filepath.Join(c.Paths.RepositoryCache, name+"-charts.txt")
}

// resolve returns the address of a file that the index names. A relative one keeps the repository's query,
// which is where some servers take a token.
func (r Repository) resolve(reference string) (*url.URL, error) {
	base, err := parseURL(r.URL)
	if err != nil {
		return nil, err
	}
	relative, err := url.Parse(reference)
	if err != nil || relative.IsAbs() {
		return parseURL(reference)
	}
	resolved := base.JoinPath("/").ResolveReference(relative)
	if relative.Host == "" && base.RawQuery != "" {
		resolved.RawQuery = base.RawQuery
	}
	return resolved, nil
}
