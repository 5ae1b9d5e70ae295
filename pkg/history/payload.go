package history

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/gzip"

	"example.com/kubectl-release/pkg/chart"
)

// A record is stored as base64(gzip(JSON)). We write the gzip stream as two members, which gzip readers join: a
// small head with all that can change, and a body with the Content. A change of status replaces the head alone.
const (
	headMark = "kubectl-release head" // the gzip comment that says so
	// maxRecordSize bounds the JSON of a record, which a few hundred kilobytes of gzip could make gigabytes long.
	maxRecordSize = 128 << 20
)

// jsonOptions makes the JSON library as lenient and as orderly as the one that Helm uses.
var jsonOptions = sync.OnceValue(func() json.Options {
	return json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true),
		json.FormatNilMapAsNull(true), json.FormatNilSliceAsNull(true))
})

// payload is a stored record, below the base64.
type payload struct {
	data []byte
	// halves returns the record without its Content, and the Content as a gzip member.
	halves func() (*halves, error)
}

type halves struct {
	head Record
	body []byte
}

func newPayload(data []byte) *payload {
	p := &payload{data: data}
	p.halves = sync.OnceValues(p.cut)
	return p
}

func parsePayload(text []byte) (*payload, error) {
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return nil, err
	}
	return newPayload(data), nil
}

func (p *payload) isGzip() bool { return bytes.HasPrefix(p.data, []byte{0x1f, 0x8b}) }

// gzipReaders saves setting up a decompressor for each of thousands of records.
var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

// read hands the record's JSON to use, and then checks that the rest of the stream is sound.
func (p *payload) read(use func(io.Reader) error) error {
	if !p.isGzip() {
		return use(bytes.NewReader(p.data))
	}
	zr := gzipReaders.Get().(*gzip.Reader)
	defer gzipReaders.Put(zr)
	if err := zr.Reset(bytes.NewReader(p.data)); err != nil {
		return err
	}
	limited := &io.LimitedReader{R: zr, N: maxRecordSize + 1}
	err := use(limited)
	if err == nil {
		_, err = io.Copy(io.Discard, limited)
	}
	if limited.N == 0 {
		return fmt.Errorf("it expands past the limit of %d MiB", maxRecordSize>>20)
	}
	return err
}

func (p *payload) unmarshal(into any) error {
	return p.read(func(r io.Reader) error { return withoutValues(json.UnmarshalRead(r, into, jsonOptions())) })
}

// withoutValues keeps a decoding error from quoting the record, which holds Secrets.
func withoutValues(err error) error {
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("unexpected value at %q", semantic.JSONPointer)
	}
	return err
}

var errIncomplete = errors.New("it lacks a status or the chart's metadata")

func (p *payload) record() (*Record, error) {
	record := &Record{Content: &Content{source: p}}
	if err := p.unmarshal(record); err != nil {
		return nil, err
	}
	if record.Info.Status == "" || record.Chart.Metadata == nil {
		return nil, errIncomplete
	}
	return record, nil
}

// Summary is the part of a record that lists show.
type Summary struct {
	Info  Info
	Chart *chart.Metadata
}

// summary parses only as far as the chart's metadata, which both Helm and we write ahead of all that is large.
func (p *payload) summary() (*Summary, error) {
	var s Summary
	complete := func() bool { return s.Info.Status != "" && s.Chart != nil }
	err := p.read(func(r io.Reader) error {
		decoder := jsontext.NewDecoder(r, jsonOptions())
		return withoutValues(eachMember(decoder, complete, func(name string) error {
			switch name {
			case "info":
				return json.UnmarshalDecode(decoder, &s.Info)
			case "chart":
				return eachMember(decoder, complete, func(name string) error {
					if name == "metadata" {
						return json.UnmarshalDecode(decoder, &s.Chart)
					}
					return decoder.SkipValue()
				})
			}
			return decoder.SkipValue()
		}))
	})
	if err == nil && !complete() {
		err = errIncomplete
	}
	if err != nil {
		return nil, err
	}
	return &s, nil
}

// eachMember calls readValue for each member of the next JSON object, until done.
func eachMember(decoder *jsontext.Decoder, done func() bool, readValue func(name string) error) error {
	if open, err := decoder.ReadToken(); err != nil || open.Kind() != '{' {
		return errIncomplete
	}
	for !done() {
		name, err := decoder.ReadToken()
		if err != nil || name.Kind() == '}' {
			return err
		}
		if err := readValue(name.String()); err != nil {
			return err
		}
	}
	return nil
}

// cut finds the two members of a record that we wrote. Any other is repacked, with its content verbatim.
func (p *payload) cut() (*halves, error) {
	rest := bytes.NewReader(p.data)
	if zr, err := gzip.NewReader(rest); err == nil && zr.Comment == headMark {
		zr.Multistream(false)
		text, err := io.ReadAll(io.LimitReader(zr, maxRecordSize))
		if err != nil {
			return nil, err
		}
		h := &halves{body: p.data[len(p.data)-rest.Len():]}
		return h, withoutValues(json.Unmarshal(append(text, '}'), &h.head, jsonOptions()))
	}
	var whole struct {
		Record
		Chart    jsontext.Value `json:"chart"`
		Config   jsontext.Value `json:"config"`
		Manifest jsontext.Value `json:"manifest"`
	}
	if err := p.unmarshal(&whole); err != nil {
		return nil, err
	}
	var members [][]byte
	for i, value := range []jsontext.Value{whole.Chart, whole.Config, whole.Manifest} {
		if value != nil {
			members = append(members, []byte([]string{`,"chart":`, `,"config":`, `,"manifest":`}[i]), value)
		}
	}
	return &halves{head: whole.Record, body: compress(gzip.DefaultCompression, "", append(members, []byte("}"))...)}, nil
}

// Compress does the slow part of storing the content. Calling it is optional: in a goroutine of its own, it
// overlaps other work, and any error comes back from the write.
func (c *Content) Compress() {
	c.once.Do(func() {
		if c.source != nil {
			var h *halves
			if h, c.err = c.source.halves(); c.err == nil {
				c.packed = h.body
			}
			return
		}
		var text []byte
		switch text, c.err = json.Marshal(c, jsonOptions()); {
		case c.err != nil:
		case c.Chart.Metadata == nil:
			c.err = errIncomplete
		case len(text) > maxRecordSize/2:
			c.err = fmt.Errorf("the manifest and values take %d MiB, and the limit is %d MiB\nSplit the chart into several releases", len(text)>>20, maxRecordSize>>21)
		default:
			c.packed = compress(gzip.DefaultCompression, "", []byte(","), text[1:])
		}
	})
}

func (r *Record) halves() (*halves, error) {
	if r.Content == nil {
		return nil, errIncomplete
	}
	r.Compress()
	h := &halves{head: *r, body: r.packed}
	h.head.Content = nil
	return h, r.err
}

// join returns the gzip stream of the whole record.
func (h *halves) join() ([]byte, error) {
	text, err := json.Marshal(&h.head, jsonOptions())
	if err != nil {
		return nil, err
	}
	return append(compress(gzip.BestSpeed, headMark, text[:len(text)-1]), h.body...), nil
}

func compress(level int, comment string, pieces ...[]byte) []byte {
	var out bytes.Buffer
	// The level is a constant, and a buffer takes every write.
	zw, _ := gzip.NewWriterLevel(&out, level)
	zw.Comment = comment
	for _, piece := range pieces {
		_, _ = zw.Write(piece)
	}
	_ = zw.Close()
	return out.Bytes()
}
