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

// maxRecordSize bounds the JSON of a record, which a few hundred kilobytes of gzip could make gigabytes long.
const maxRecordSize = 128 << 20

// jsonOptions makes the JSON library accept the same input, and order keys in the same way, as the one that Helm uses.
var jsonOptions = sync.OnceValue(func() json.Options {
	return json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true),
		json.FormatNilMapAsNull(true), json.FormatNilSliceAsNull(true))
})

// payload is a stored record, below the base64: gzip(JSON), or the JSON itself.
type payload struct {
	data []byte
	// segments returns nil unless the record is packed as we pack it.
	segments func() []segment
	halves   func() (*halves, error)
}

func newPayload(data []byte) *payload {
	p := &payload{data: data}
	p.segments = sync.OnceValue(func() []segment { return splitSegments(data, segmentCount) })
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

// read hands the record's JSON to use, without the chart's sources if they are a segment of their own.
func (p *payload) read(use func(io.Reader) error) error {
	if !p.isGzip() {
		return use(bytes.NewReader(p.data))
	}
	if s := p.segments(); s != nil {
		return readGzip(joinSegments(s[headSegment], s[chartSegment], s[restSegment]), use)
	}
	return readGzip(p.data, use)
}

// readGzip hands the text to use, and then checks that the rest of the stream is valid.
func readGzip(data []byte, use func(io.Reader) error) error {
	zr := gzipReaders.Get().(*gzip.Reader)
	defer gzipReaders.Put(zr)
	if err := zr.Reset(bytes.NewReader(data)); err != nil {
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
	stored := struct {
		*Record
		Config jsontext.Value `json:"config"`
	}{Record: record}
	err := p.unmarshal(&stored)
	if err != nil {
		return nil, err
	}
	if record.Info.Status == "" || record.Chart.Metadata == nil {
		return nil, errIncomplete
	}
	record.Config, err = decodeConfig(stored.Config, record.integerTest())
	if err != nil {
		return nil, err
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
