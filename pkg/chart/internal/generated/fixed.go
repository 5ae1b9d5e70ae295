package generated

import (
	"fmt"
	"strings"
	"text/template"
	"time"

	"example.com/kubectl-release/pkg/chart/internal/engine"
)

// Fixed is an engine.Observer under which a render depends on its inputs alone: the time is fixed, and each generated
// value is a placeholder that follows from the arguments of its call.
type Fixed struct {
	engine.Observer
	// Checksums are the results of the chart's calls of sha256sum and the like.
	Checksums []string
}

// NewFixed returns an observer for one render.
func NewFixed() *Fixed {
	f := &Fixed{}
	k := &keeper{Earlier: Earlier{Now: time.Unix(0, 0).UTC()}, checksums: newChecksums(nil)}
	observer := k.observer(f.handle)
	observer.generated = true // or else it would not see the checksums of a chart that generates nothing
	f.Observer = observer
	return f
}

// Functions also replaces the one function that reads a certificate, and would refuse a placeholder.
func (f *Fixed) Functions(functions template.FuncMap) template.FuncMap {
	own := f.Observer.Functions(functions)
	own["buildCustomCert"] = f.Observer.(*observer).wrap("buildCustomCert", certificate, functions["buildCustomCert"])
	return own
}

func (f *Fixed) handle(in invocation) (result, error) {
	switch in.kind {
	case privateKey, certificate, salted:
		if in.function == "buildCustomCert" {
			if res, err := in.run(); err == nil {
				return res, nil
			}
		}
		text := in.function + digest(in.args)
		return result{text: text, key: "key" + text}, nil
	case random:
		return fixedRandom(in)
	}
	res, err := in.run()
	if in.kind == checksum {
		f.Checksums = append(f.Checksums, res.text)
	}
	return res, err
}

// fixedRandom keeps the length of the real result, which a template may cut or decode.
func fixedRandom(in invocation) (result, error) {
	res, err := in.run()
	switch in.function {
	case "randInt", "shuffle":
		return result{text: fmt.Sprint(in.args[0])}, err
	case "randNumeric":
		return result{text: strings.Repeat("1", len(res.text))}, err
	}
	return result{text: strings.Repeat("x", len(res.text))}, err
}
