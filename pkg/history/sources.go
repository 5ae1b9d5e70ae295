package history

import (
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"example.com/kubectl-release/pkg/chart"
)

// Sources are the files of a chart that Helm stores in a record. We never deploy from them, but consoles that edit
// values do, and Helm then deletes every object that the stored chart does not render.
type Sources struct {
	Lock      *chart.Lock  `json:"lock"`
	Templates []chart.File `json:"templates"`
	Schema    []byte       `json:"schema"`
	Files     []chart.File `json:"files"`
}

const (
	// guardName is the name of a template that stops an upgrade from a stored chart that is not complete.
	guardName = "templates/kubectl-release-guard.yaml"

	noTemplatesGuard = `{{ fail "This chart was taken from a release record that lacks its templates, and an upgrade from it ` +
		`would delete the release's objects. Upgrade from the original chart or manifests." }}`
	noSubchartsGuard = `{{ if not .Subcharts }}{{ fail "This chart was taken from a release record, which never holds subcharts, ` +
		`and an upgrade from it would delete their objects. Upgrade from the original chart." }}{{ end }}`

	// maxSourcesSize avoids compressing files that have no real chance to fit into a record.
	maxSourcesSize = 16 << 20
)

// SourcesOf returns what to store of a chart that has rendered these documents. Plain manifests have no sources.
func SourcesOf(c *chart.Chart, documents []chart.Document) *Sources {
	if c.Plain {
		return nil
	}
	sources := &Sources{Lock: c.Lock, Templates: c.Templates, Schema: c.Schema, Files: c.Files}
	fromSubchart := func(d chart.Document) bool { return strings.HasPrefix(d.Source, c.Name()+"/charts/") }
	if slices.ContainsFunc(documents, fromSubchart) {
		sources.Templates = append(slices.Clip(c.Templates), chart.File{Name: guardName, Data: []byte(noSubchartsGuard)})
	}
	return sources
}

// StoredSources reads the sources of a record that was read. It returns nil if the record lacks them.
func (c *Content) StoredSources() *Sources {
	if c.source == nil {
		return c.Chart.Sources
	}
	var stored struct {
		Chart Sources `json:"chart"`
	}
	decode := func(r io.Reader) error { return json.UnmarshalRead(r, &stored, jsonOptions()) }
	if !c.source.isGzip() || readGzip(c.source.data, decode) != nil {
		return nil
	}
	sources := &stored.Chart
	sources.Templates = slices.DeleteFunc(sources.Templates, func(file chart.File) bool { return file.Name == guardName })
	if len(sources.Templates) == 0 {
		return nil
	}
	return sources
}

func (s *Sources) size() int {
	size := len(s.Schema)
	for _, file := range slices.Concat(s.Templates, s.Files) {
		size += len(file.Data)
	}
	return size
}

// segment returns the sources as members of the record's chart, or the guard if they cannot be stored.
func (s *Sources) segment() segment {
	if s == nil || s.size() > maxSourcesSize {
		return guardSegment()
	}
	text, err := json.Marshal(s, jsonOptions())
	if err != nil {
		return guardSegment()
	}
	return newSegment([]byte(","), membersOf(text))
}

// guardSegment takes the place of sources that are not stored.
var guardSegment = sync.OnceValue(func() segment {
	return newSegment([]byte(`,"templates":[`), noTemplatesJSON(), []byte("]"))
})

func noTemplatesJSON() []byte {
	text, _ := json.Marshal(chart.File{Name: guardName, Data: []byte(noTemplatesGuard)}) // it holds only texts
	return text
}
