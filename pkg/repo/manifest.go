package repo

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/registry/remote"
)

// maxIndexEntries bounds the manifests that are read in search of a chart.
const maxIndexEntries = 32

// ociManifest is what a tag or a digest names: a manifest with layers, or an index of other manifests.
type ociManifest struct {
	ocispec.Manifest
	Manifests []ocispec.Descriptor `json:"manifests"`

	descriptor ocispec.Descriptor
}

func isChartLayer(layer ocispec.Descriptor) bool {
	return layer.MediaType == chartMediaType || layer.MediaType == legacyChartMediaType
}

func (c *Client) fetchManifest(ctx context.Context, repository *remote.Repository, tagOrDigest string) (*ociManifest, error) {
	descriptor, body, err := repository.FetchReference(ctx, tagOrDigest)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	data, err := c.receive(body, "the manifest", descriptor.Size, textPayload.limit)
	if err != nil {
		return nil, err
	}
	if descriptor.Digest.Algorithm().FromBytes(data) != descriptor.Digest {
		return nil, content.ErrMismatchedDigest
	}
	manifest := &ociManifest{descriptor: descriptor}
	if err := json.Unmarshal(data, manifest); err != nil {
		return nil, fmt.Errorf("read the manifest: %w", err)
	}
	return manifest, nil
}

// chartManifest returns top if it holds a chart, or else the first manifest below it that does. An index may list
// a chart beside container images.
func (c *Client) chartManifest(ctx context.Context, repository *remote.Repository, top *ociManifest) (*ociManifest, error) {
	var unread []ocispec.Descriptor
	manifest := top
	for read := 0; !slices.ContainsFunc(manifest.Layers, isChartLayer); read++ {
		unread = append(unread, manifest.Manifests...)
		if len(unread) == 0 || read == maxIndexEntries {
			return nil, fmt.Errorf("it is not a Helm chart: its type is %s", cmp.Or(top.Config.MediaType, top.descriptor.MediaType))
		}
		slices.SortStableFunc(unread, func(a, b ocispec.Descriptor) int { return cmp.Compare(searchRank(a), searchRank(b)) })
		// Anything but a digest would be read as a tag, whose content the index does not guarantee.
		if err := unread[0].Digest.Validate(); err != nil {
			return nil, fmt.Errorf("an entry of its index: %w", err)
		}
		var err error
		manifest, err = c.fetchManifest(ctx, repository, unread[0].Digest.String())
		if err != nil {
			return nil, err
		}
		unread = unread[1:]
	}
	return manifest, nil
}

// searchRank ranks the index entries that are marked as charts first, and images last.
func searchRank(entry ocispec.Descriptor) int {
	switch {
	case entry.ArtifactType == configMediaType:
		return 0
	case entry.Platform == nil:
		return 1
	}
	return 2
}
