package chart

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"unicode"

	"example.com/kubectl-release/internal/yamldata"
)

// splitRendered cuts a template's output as Helm does, which is by text and not by YAML's rules: at the --- that
// starts any line. A document loses the white space before it, and keeps what follows it.
func splitRendered(text string) []yamldata.Part {
	var parts []yamldata.Part
	rest := strings.TrimPrefix(strings.TrimLeftFunc(text, unicode.IsSpace), "---")
	for rest != "" {
		document, after := rest, ""
		if end := strings.Index(rest, "\n---"); end >= 0 {
			document, after = rest[:end+1], rest[end+len("\n---"):]
		}
		if content := strings.TrimLeftFunc(document, unicode.IsSpace); content != "" {
			parts = append(parts, yamldata.Part{Text: content, Offset: len(text) - len(rest) + len(document) - len(content)})
		}
		rest = after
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
