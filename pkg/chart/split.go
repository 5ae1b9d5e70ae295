package chart

import (
	"fmt"
	"path"
	"path/filepath"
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

// SelectSources returns the documents of a printed manifest whose files match the patterns, in the order of the
// patterns. A pattern is a path inside the chart, such as templates/*.yaml, and must match something.
func SelectSources(manifest string, patterns []string) (string, error) {
	var selected strings.Builder
	parts := splitRendered(manifest)
	for _, pattern := range patterns {
		before := selected.Len()
		for _, part := range parts {
			_, source, _ := strings.Cut(part.Text, sourcePrefix)
			source, _, _ = strings.Cut(source, "\n")
			_, inChart, found := strings.Cut(source, "/")
			if matches, _ := path.Match(filepath.ToSlash(pattern), inChart); found && matches {
				selected.WriteString("---\n" + part.Text + "\n")
			}
		}
		if selected.Len() == before {
			return "", fmt.Errorf("could not find template %s in chart, or it renders nothing with these values", pattern)
		}
	}
	return selected.String(), nil
}
