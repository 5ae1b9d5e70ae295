package view

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/aymanbagabas/go-udiff"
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

// diffLine is one line of a line diff. Its text is safe for a terminal.
type diffLine struct {
	mark byte // '-', '+', ' ' for context, or '@' for the gap before a hunk
	text string
}

// lineDiff compares two values line by line, with some unchanged lines around each change.
func lineDiff(before, after any, context int) []diffLine {
	old, next := blockText(before), blockText(after)
	if reflect.TypeOf(before) != reflect.TypeOf(after) && endLine(old) == endLine(next) { // such as 1 and "1"
		old, next = yamlText(before), yamlText(after)
	}
	if old != next && endLine(old) == endLine(next) {
		return []diffLine{{'@', "only the newline at the end differs"}}
	}
	old, next = endLine(old), endLine(next)
	diff, _ := udiff.ToUnifiedDiff("", "", old, udiff.Lines(old, next), context) // the edits are those of old
	var lines []diffLine
	for _, hunk := range diff.Hunks {
		if hunk.FromLine > 1 {
			lines = append(lines, diffLine{'@', fmt.Sprint("line ", hunk.FromLine)})
		}
		for _, line := range hunk.Lines {
			mark := map[udiff.OpKind]byte{udiff.Delete: '-', udiff.Insert: '+', udiff.Equal: ' '}[line.Kind]
			lines = append(lines, diffLine{mark, Text(strings.TrimSuffix(line.Content, "\n"))})
		}
	}
	return shortenLongLines(lines)
}

func endLine(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

// longLine is the length past which a line, such as a dashboard in minified JSON, is cut down to what changes.
const longLine = 400

func shortenLongLines(lines []diffLine) []diffLine {
	for i := range lines {
		if i+1 < len(lines) && lines[i].mark == '-' && lines[i+1].mark == '+' && len(lines[i].text) > longLine {
			lines[i].text, lines[i+1].text = trimCommon([]rune(lines[i].text), []rune(lines[i+1].text))
		}
		lines[i].text = Clip(lines[i].text, longLine)
	}
	return lines
}

// trimCommon drops most of what two lines start and end with alike.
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
