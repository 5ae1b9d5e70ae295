package chart

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"example.com/kubectl-release/pkg/chart/values"
)

var errPending = errors.ErrUnsupported

// Load reads a chart folder, a chart archive, or plain manifests: a file, a folder or a kustomization.
func Load(path string) (*Chart, error) { return nil, errPending }

// LoadFS reads the chart at the root of fsys.
func LoadFS(fsys fs.FS) (*Chart, error) { return nil, errPending }

// LoadArchive reads a gzipped tar archive of a chart.
func LoadArchive(r io.Reader) (*Chart, error) { return nil, errPending }

// LoadStream reads a chart archive or plain manifests from standard input or a download. Name labels the manifests.
func LoadStream(name string, r io.Reader) (*Chart, error) { return nil, errPending }

// LoadMetadata reads a folder's Chart.yaml and Chart.lock (or requirements.*) alone, whatever charts/ holds.
func LoadMetadata(dir string) (*Metadata, *Lock, error) { return nil, nil, errPending }

// MissingDependencies names the declared dependencies that charts/ lacks.
func (c *Chart) MissingDependencies() []string { return nil }

// PrepareOptions adjust Prepare.
type PrepareOptions struct {
	SkipSchema bool
	// Origins says where the user's values were set, for errors and warnings. It may be nil.
	Origins func() values.Origins
}

// Prepared is a chart with its values, ready to render.
type Prepared struct{}

// Prepare does all that needs no cluster.
func Prepare(c *Chart, userValues map[string]any, opts PrepareOptions) (*Prepared, error) {
	return nil, errPending
}

// CRDs returns the documents under crds/.
func (p *Prepared) CRDs() []Document { return nil }

// Defaults returns what Helm stores as chart.values.
func (p *Prepared) Defaults() map[string]any { return nil }

// Metadata returns what Helm stores as chart.metadata.
func (p *Prepared) Metadata() *Metadata { return nil }

// Release is what templates see as .Release.
type Release struct {
	Name, Namespace      string
	Revision             int
	IsInstall, IsUpgrade bool
}

// Capabilities is what templates see as .Capabilities. The zero value stands for no cluster.
type Capabilities struct {
	KubeVersion KubeVersion
	APIVersions []string
}

// KubeVersion is a cluster's version, as /version gives it.
type KubeVersion struct{ Version, Major, Minor string }

// LookupFunc serves the template function lookup. An empty name lists; what is absent is an empty map.
type LookupFunc func(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error)

// PostRenderFunc rewrites the rendered documents.
type PostRenderFunc func(ctx context.Context, manifests []byte) ([]byte, error)

// RenderOptions hold what a render needs beside the chart and its values.
type RenderOptions struct {
	Release       Release
	Capabilities  Capabilities
	Lookup        LookupFunc
	EnableDNS     bool
	SubchartNotes bool
	PostRender    PostRenderFunc
}

// Rendered is the result of a render.
type Rendered struct {
	Manifest  string
	Documents []Document
	Hooks     []Hook
	Notes     string
	Warnings  []string
}

// Render runs the templates.
func (p *Prepared) Render(ctx context.Context, opts RenderOptions) (*Rendered, error) {
	return nil, errPending
}

// Document is one YAML document, and the file that it came from.
type Document struct {
	Source  string
	Content string
}

// Objects decodes the document as kubectl does.
func (d Document) Objects() ([]map[string]any, error) { return nil, errPending }

// ParseManifest splits a stored manifest into documents.
func ParseManifest(stored string) []Document { return nil }

// Hook is a document with the helm.sh/hook annotation.
type Hook struct {
	Document
	Name, Kind     string
	Events         []string
	Weight         int
	DeletePolicies []string
	LogPolicies    []string
}

// CheckReleaseName refuses the names that Helm refuses.
func CheckReleaseName(name string) error { return errPending }
