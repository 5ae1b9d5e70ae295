package chart

import (
	"strings"
	"unicode"

	"example.com/kubectl-release/internal/yamldata"
)

// splitRendered cuts a template's output as Helm does, which is by text and not by YAML's rules. Any line that
// starts with --- separates, and takes the white space on both sides with it. So of two such lines in a row,
// the second starts the next document.
func splitRendered(text string) []yamldata.Part {
	const space = " \t\n\f\r"
	var parts []yamldata.Part
	rest := strings.TrimLeftFunc(text, unicode.IsSpace)
	if after, ok := strings.CutPrefix(rest, "---"); ok {
		rest = strings.TrimLeft(after, space)
	}
	for rest != "" {
		document, after, separated := strings.Cut(rest, "\n---")
		content := strings.TrimLeftFunc(document, unicode.IsSpace)
		offset := len(text) - len(rest) + len(document) - len(content)
		if separated {
			content = strings.TrimRight(content, space)
		}
		if content != "" {
			parts = append(parts, yamldata.Part{Text: content, Offset: offset})
		}
		rest = strings.TrimLeft(after, space)
	}
	return parts
}
