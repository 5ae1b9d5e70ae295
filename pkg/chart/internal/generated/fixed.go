package generated

import (
	"text/template"
	"time"
)

// Fixed is an engine.Observer under which a render depends on its inputs alone: the time is fixed, and each generated
// value is a placeholder.
type Fixed struct {
	// Checksums are the results of the chart's calls of sha256sum and the like.
	Checksums []string
}

// Enter implements engine.Observer.
func (*Fixed) Enter(string) {}

// Leave implements engine.Observer.
func (*Fixed) Leave() {}

// Functions implements engine.Observer.
func (f *Fixed) Functions(functions template.FuncMap) template.FuncMap {
	own := Placeholders(functions, 0, time.Unix(0, 0).UTC())
	for _, name := range functionsOf(checksum) {
		own[name] = func(text string) string {
			sum := functions[name].(func(string) string)(text)
			f.Checksums = append(f.Checksums, sum)
			return sum
		}
	}
	return own
}
