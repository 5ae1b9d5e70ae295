package repo

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"

	"example.com/kubectl-release/internal/textenc"
	"example.com/kubectl-release/pkg/chart"
)

// Push uploads an archive, with its provenance file if it has one, to oci://host/path. The chart's name and
// version complete the reference. The same archive always gets the same digest.
func (c *Client) Push(ctx context.Context, archive *Archive, destination string, access Access) (*Artifact, error) {
	if !strings.HasPrefix(destination, "oci://") {
		return nil, fmt.Errorf("%s is not a registry: its address must start with oci://\n"+
			"To publish in a chart repository, copy the archive there and run 'kubectl release repo index'", Redacted(destination))
	}
	folder, tag, digest, err := splitReference(destination)
	if err != nil {
		return nil, err
	}
	if tag != "" || digest != "" {
		return nil, fmt.Errorf("%s has a tag or a digest, but the name and the tag come from the chart\nGive only the folder, like oci://registry.example.com/charts", destination)
	}
	if archive.Provenance != nil && !bytes.Contains(textenc.UTF8(archive.Provenance), []byte(sha256Hex(archive.Data))) {
		return nil, fmt.Errorf("%s.prov was made for another archive\nSign the chart again, or delete that file", archive.FileName)
	}
	loaded, err := archive.loadChart()
	if err != nil {
		return nil, err
	}
	name, tag := folder+"/"+loaded.Name(), tagOf(loaded.Metadata.Version)
	repository, err := c.openRegistry(name, access)
	if err != nil {
		return nil, err
	}
	// One token then serves the whole upload.
	ctx = auth.AppendRepositoryScope(ctx, repository.Reference, auth.ActionPull, auth.ActionPush)
	if digest, err = upload(ctx, repository, archive, loaded.Metadata); err != nil {
		return nil, explainRegistry(name+":"+tag, err)
	}
	return &Artifact{Reference: name + ":" + tag, Digest: digest}, nil
}

func upload(ctx context.Context, repository *remote.Repository, archive *Archive, metadata *chart.Metadata) (digest string, err error) {
	config, err := json.Marshal(metadata)
	if err != nil {
		return "", err
	}
	var blobs []ocispec.Descriptor
	for _, blob := range []struct {
		mediaType string
		data      []byte
	}{{configMediaType, config}, {chartMediaType, archive.Data}, {provenanceMediaType, archive.Provenance}} {
		if blob.data == nil {
			continue
		}
		descriptor := content.NewDescriptorFromBytes(blob.mediaType, blob.data)
		exists, err := repository.Exists(ctx, descriptor)
		if err == nil && !exists {
			err = repository.Push(ctx, descriptor, bytes.NewReader(blob.data))
		}
		if err != nil {
			return "", err
		}
		blobs = append(blobs, descriptor)
	}
	manifest, err := json.Marshal(ocispec.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: ocispec.MediaTypeImageManifest,
		Config: blobs[0], Layers: blobs[1:], Annotations: annotations(metadata),
	})
	if err != nil {
		return "", err
	}
	descriptor := content.NewDescriptorFromBytes(ocispec.MediaTypeImageManifest, manifest)
	return descriptor.Digest.String(), repository.PushReference(ctx, descriptor, bytes.NewReader(manifest), tagOf(metadata.Version))
}

// annotations are what a registry's pages show. There is no time of creation, which would change the digest.
func annotations(m *chart.Metadata) map[string]string {
	var authors []string
	for _, maintainer := range m.Maintainers {
		author := maintainer.Name
		if maintainer.Email != "" {
			author += " (" + maintainer.Email + ")"
		}
		authors = append(authors, author)
	}
	all := map[string]string{
		ocispec.AnnotationDescription: m.Description,
		ocispec.AnnotationURL:         m.Home,
		ocispec.AnnotationAuthors:     strings.Join(authors, ", "),
	}
	if len(m.Sources) > 0 {
		all[ocispec.AnnotationSource] = m.Sources[0]
	}
	maps.Copy(all, m.Annotations)
	all[ocispec.AnnotationTitle], all[ocispec.AnnotationVersion] = m.Name, m.Version
	maps.DeleteFunc(all, func(_, value string) bool { return value == "" })
	return all
}
