package chart

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"example.com/kubectl-release/internal/yamldata"
	"example.com/kubectl-release/pkg/redact"
)

// DocumentError reports a template whose output is not valid.
type DocumentError struct {
	// Source is the template, and Line counts in its output.
	Source string
	Line   int
	// Output is all that the file rendered, with the values of Secrets in it. Error shows none of those.
	Output string

	cause    string
	template []byte
	redactor *redact.Redactor
}

// documentError describes the failure of an entry. A plain file needs no excerpt, as its reader can open it.
func documentError(e *entry, redactor *redact.Redactor) error {
	line, cause := yamldata.Explain(e.err, e.part.Text)
	line = e.part.Line(e.file.text, max(line, 1))
	if e.file.template == nil {
		return fmt.Errorf("%s:%d: %s", e.file.name, line, cause)
	}
	return &DocumentError{Source: e.file.name, Line: line, Output: e.file.text, cause: cause, template: e.file.template, redactor: redactor}
}

// Error gives the cause and the numbered lines around it.
func (e *DocumentError) Error() string {
	const linesBefore, linesAfter, width = 5, 3, 160
	var text strings.Builder
	fmt.Fprintf(&text, "%s renders invalid YAML at line %d of its output: %s", e.Source, e.Line, e.cause)
	lines := strings.Split(strings.TrimRight(e.redactor.Lines(e.Output), "\n"), "\n")
	// A broken Secret can extend into the documents after it, so the whole file is treated as one.
	secret := secretKind().MatchString(e.Output)
	for n := max(e.Line-linesBefore, 1); n <= min(e.Line+linesAfter, len(lines)); n++ {
		line, marker := strings.TrimRight(lines[n-1], "\r"), " "
		if secret {
			line = e.mask(line)
		}
		if len(line) > width {
			line = strings.ToValidUTF8(line[:width], "") + "…"
		}
		if n == e.Line {
			marker = ">"
		}
		fmt.Fprintf(&text, "\n%s %4d | %s", marker, n, line)
	}
	return text.String()
}

var (
	secretKind = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)kind["']?\s*:\s*["']?Secret(List)?\b`) })
	lineParts  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\s*(?:- )?)(?:([\w./-]+:)(\s+|$))?(.*)$`) })
)

// mask keeps a line's indentation, and its key if the key is written in the template: text that came from a value may
// only look like a key.
func (e *DocumentError) mask(line string) string {
	parts := lineParts().FindStringSubmatch(line)
	indent, key, gap, value := parts[1], parts[2], parts[3], parts[4]
	switch {
	case key != "" && !bytes.Contains(e.template, []byte(key)):
		return indent + redact.Mask
	case value == "" || line == "---" || value == "|" || value == "|-" || line == "kind: Secret" || line == "apiVersion: v1":
		return line
	}
	return indent + key + gap + redact.Mask
}
