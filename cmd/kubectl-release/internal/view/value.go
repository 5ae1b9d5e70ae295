package view

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/kubectl-release/pkg/redact"
)

// yamlText gives a value as YAML whose long lines are not folded, so that a diff of it shows the real ones.
func yamlText(value any) string {
	if value == nil {
		return ""
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := encoder.Encode(value); err != nil {
		return fmt.Sprintln(value)
	}
	return text.String()
}

// blockText gives a value as lines: a string as it is, and anything else as YAML.
func blockText(value any) string {
	if text, ok := value.(string); ok && text != "" {
		return text
	}
	return yamlText(value)
}

// inlineText gives a value as one line of YAML, in which "1" and 1 differ. It is false for text of several lines.
func inlineText(value any) (string, bool) {
	if text, ok := value.(string); ok && (strings.HasPrefix(text, redact.Mask) || strings.Contains(text, "\n")) {
		return Line(text), !strings.Contains(strings.TrimSuffix(text, "\n"), "\n")
	}
	var node yaml.Node
	if node.Encode(value) != nil {
		return "", false
	}
	if node.Kind != yaml.ScalarNode {
		node.Style = yaml.FlowStyle
	}
	text := strings.TrimSuffix(yamlText(&node), "\n")
	return Line(text), !strings.Contains(text, "\n")
}

// trimCommon drops most of the common prefix and suffix of two lines.
func trimCommon(a, b []rune) (string, string) {
	const margin = 30
	shortest, head, tail := min(len(a), len(b)), 0, 0
	for head < shortest && a[head] == b[head] {
		head++
	}
	for head+tail < shortest && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	head, tail = max(0, head-margin), max(0, tail-margin)
	cut := func(line []rune) string {
		return strings.Repeat("…", min(head, 1)) + string(line[head:len(line)-tail]) + strings.Repeat("…", min(tail, 1))
	}
	return cut(a), cut(b)
}
