package history

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// We write a record's JSON as these segments. A change of status replaces the head alone, and a reader leaves the
// sources out.
const (
	headSegment    = iota // {"name":…,"info":…,"hooks":…
	chartSegment          // ,"chart":{"metadata":…,"values":…
	sourcesSegment        // ,"lock":…,"templates":…,"schema":…,"files":…
	restSegment           // },"config":…,"manifest":…}
	segmentCount
)

// halves is a record without its Content, and that Content compressed.
type halves struct {
	head Record
	body body
}

type body struct {
	chart, rest segment
	// sources may have to wait for the compression, so only a write that stores them calls it.
	sources func() segment
}

// membersOf returns the text between the braces of a JSON object.
func membersOf(object []byte) []byte { return object[1 : len(object)-1] }

// newBody compresses the members of a record's chart, and those that follow the chart.
func newBody(chart, rest any, sources func() segment) (body, error) {
	chartText, chartErr := json.Marshal(chart, jsonOptions())
	restText, restErr := json.Marshal(rest, jsonOptions())
	if err := cmp.Or(chartErr, restErr); err != nil {
		return body{}, err
	}
	if size := len(chartText) + len(restText); size > maxRecordSize/2 {
		return body{}, fmt.Errorf("the manifest and values take %d MiB, and the limit is %d MiB\nSplit the chart into several releases", size>>20, maxRecordSize>>21)
	}
	endOfChart := "},"
	if len(membersOf(restText)) == 0 {
		endOfChart = "}"
	}
	return body{
		chart:   newSegment([]byte(`,"chart":{`), membersOf(chartText)),
		rest:    newSegment([]byte(endOfChart), restText[1:]),
		sources: sync.OnceValue(sources),
	}, nil
}

// cut finds the segments of a record that we wrote. Any other is repacked.
func (p *payload) cut() (*halves, error) {
	segments := p.segments()
	if segments == nil {
		return p.repack()
	}
	h := &halves{body: body{
		chart:   segments[chartSegment],
		rest:    segments[restSegment],
		sources: func() segment { return segments[sourcesSegment] },
	}}
	return h, readGzip(joinSegments(segments[headSegment]), func(r io.Reader) error {
		text, err := io.ReadAll(r)
		if err != nil {
			return err
		}
		return withoutValues(json.Unmarshal(append(text, '}'), &h.head, jsonOptions()))
	})
}

// repack cuts a record into segments, with its content verbatim. A chart that has no templates gets the guard template
// (see guardName).
func (p *payload) repack() (*halves, error) {
	type sources struct {
		Lock      jsontext.Value   `json:"lock,omitzero"`
		Templates []jsontext.Value `json:"templates"`
		Schema    jsontext.Value   `json:"schema,omitzero"`
		Files     jsontext.Value   `json:"files,omitzero"`
	}
	type chart struct {
		Metadata jsontext.Value `json:"metadata"`
		Others   jsontext.Value `json:",embed"` //nolint:staticcheck // an option of the JSON library that the linter does not know
	}
	type rest struct {
		Config   jsontext.Value `json:"config,omitzero"`
		Manifest jsontext.Value `json:"manifest,omitzero"`
	}
	var whole struct {
		Record
		rest
		Chart struct {
			chart
			sources
		} `json:"chart"`
	}
	if err := p.unmarshal(&whole); err != nil {
		return nil, err
	}
	stored := whole.Chart.sources
	if len(stored.Templates) == 0 {
		stored.Templates = []jsontext.Value{noTemplatesJSON()}
	}
	text, err := json.Marshal(stored, jsonOptions())
	if err != nil {
		return nil, err
	}
	compressed := newSegment([]byte(","), membersOf(text))
	packed, err := newBody(whole.Chart.chart, whole.rest, func() segment { return compressed })
	return &halves{head: whole.Record, body: packed}, err
}

// Compress does the slow part of storing the content. Calling it is optional: in a goroutine of its own, it
// overlaps other work, and any error comes back from the write.
func (c *Content) Compress() {
	if packed, err := c.body(); err == nil {
		packed.sources()
	}
}

func (c *Content) body() (body, error) {
	c.once.Do(func() { c.packed, c.err = c.newBody() })
	return c.packed, c.err
}

func (c *Content) newBody() (body, error) {
	if c.source != nil {
		h, err := c.source.halves()
		if err != nil {
			return body{}, err
		}
		return h.body, nil
	}
	if c.Chart.Metadata == nil {
		return body{}, errIncomplete
	}
	return newBody(c.Chart, &Content{Config: c.Config, Manifest: c.Manifest}, c.Chart.Sources.segment)
}

func (r *Record) halves() (*halves, error) {
	if r.Content == nil {
		return nil, errIncomplete
	}
	packed, err := r.body()
	h := &halves{head: *r, body: packed}
	h.head.Content = nil
	return h, err
}

// withoutSources returns the same record with the guard in place of the chart's sources.
func (h *halves) withoutSources() *halves {
	bare := *h
	bare.body.sources = guardSegment
	return &bare
}

func (b body) sameContent(other body) bool {
	return slices.Equal(b.chart.deflated, other.chart.deflated) && slices.Equal(b.rest.deflated, other.rest.deflated)
}

// join returns the gzip member of the whole record.
func (h *halves) join() ([]byte, error) {
	text, err := json.Marshal(&h.head, jsonOptions())
	if err != nil {
		return nil, err
	}
	return joinSegments(newSegment(text[:len(text)-1]), h.body.chart, h.body.sources(), h.body.rest), nil
}
