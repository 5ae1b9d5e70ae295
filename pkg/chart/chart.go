// Package chart loads Helm charts and plain manifests, and renders them to the same bytes as Helm ([HelmVersion]).
//
// The work has three steps: [Load] reads a chart, [Prepare] does all that needs no cluster, and
// [Prepared.Render] runs the templates. What a template may learn from a cluster is handed in through
// [RenderOptions]. No step changes its inputs, so a chart can be rendered many times, also concurrently.
package chart

import (
	"slices"
	"time"
)

// Chart is a chart in memory. Only Metadata is needed in one that a program builds.
type Chart struct {
	Metadata *Metadata
	Lock     *Lock
	// Values are the defaults from values.yaml.
	Values map[string]any
	// Schema is the text of values.schema.json.
	Schema []byte
	// Templates are the files under templates/.
	Templates []File
	// Files are those that templates see as .Files, crds/ among them.
	Files []File
	// Subcharts are the charts under charts/.
	Subcharts []*Chart
	// Raw holds every file as it was read, those under charts/ too: what an archive of the chart contains.
	Raw []File
	// Plain marks plain manifests: Templates are taken as they are, and there are no values.
	Plain bool

	// local is set for a chart that was read from a folder. Only such a chart may refer to files outside itself.
	local bool
}

// File is one file of a chart. Name is relative to the chart and uses slashes.
type File struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

// Lock is the content of Chart.lock.
type Lock struct {
	Generated    time.Time     `json:"generated"`
	Digest       string        `json:"digest"`
	Dependencies []*Dependency `json:"dependencies"`
}

// Name returns the name from Chart.yaml.
func (c *Chart) Name() string { return c.Metadata.Name }

// RawFile returns the file of that name as it was read, or nil.
func (c *Chart) RawFile(name string) []byte {
	for _, file := range slices.Backward(c.Raw) { // an archive may hold a name twice, and the later counts
		if file.Name == name {
			return file.Data
		}
	}
	return nil
}
