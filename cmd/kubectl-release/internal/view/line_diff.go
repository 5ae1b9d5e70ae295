package view

import (
	"fmt"
	"reflect"
	"strings"
	"unicode"

	"github.com/pmezard/go-difflib/difflib"
)

// diffLine is one line of a line diff. Its text is safe for a terminal.
type diffLine struct {
	mark byte // '-', '+', ' ' for context, or '@' for a remark, such as the gap before a hunk
	text string
}

// lineDiff compares two values line by line, with some unchanged lines around each change.
func lineDiff(before, after any, context int) []diffLine {
	old, next := blockText(before), blockText(after)
	if reflect.TypeOf(before) != reflect.TypeOf(after) && endLine(old) == endLine(next) { // such as 1 and "1"
		old, next = yamlText(before), yamlText(after)
	}
	switch {
	case old == next:
		return nil
	case endLine(old) == endLine(next):
		return []diffLine{{'@', "only the newline at the end differs"}}
	}
	a, b := splitLines(old), splitLines(next)
	var lines []diffLine
	for _, hunk := range hunks(a, b, context) {
		if hunk[0].I1 > 0 {
			lines = append(lines, diffLine{'@', fmt.Sprint("line ", hunk[0].I1+1)})
		}
		for _, op := range hunk {
			if op.Tag == 'e' {
				lines = append(lines, marked(' ', a[op.I1:op.I2])...)
			} else {
				lines = append(lines, replacedLines(a[op.I1:op.I2], b[op.J1:op.J2])...)
			}
		}
	}
	return lines
}

func hunks(a, b []string, context int) [][]difflib.OpCode {
	return newMatcher(a, b).GetGroupedOpCodes(context)
}

func endLine(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

func splitLines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

// longLine is the length past which a line, such as a dashboard in minified JSON, is cut down to what changes.
const longLine = 400

func marked(mark byte, texts []string) []diffLine {
	var lines []diffLine
	for _, text := range texts {
		text = Text(text)
		shown := Clip(text, longLine)
		if mark != ' ' && shown != text {
			shown += fmt.Sprintf(" (%d columns in total; -o unified shows the whole line)", Width(text))
		}
		lines = append(lines, diffLine{mark, shown})
	}
	return lines
}

// replacedLines shows the old lines and then the new ones. For long lines, it shows only the parts that differ.
func replacedLines(old, next []string) []diffLine {
	var lines []diffLine
	start := 0
	for i := range min(len(old), len(next)) {
		if max(len(old[i]), len(next[i])) > longLine && old[i] != next[i] {
			lines = append(lines, marked('-', old[start:i])...)
			lines = append(lines, marked('+', next[start:i])...)
			lines, start = append(lines, placesThatDiffer(old[i], next[i])...), i+1
		}
	}
	lines = append(lines, marked('-', old[start:])...)
	return append(lines, marked('+', next[start:])...)
}

// placesThatDiffer gives a pair of lines for each change within a line, with a little of the text around it.
func placesThatDiffer(old, next string) []diffLine {
	const margin = 5 // tokens
	a, b := tokens(old), tokens(next)
	part := func(all []string, from, to int) []string {
		return []string{strings.Repeat("…", min(from, 1)) + strings.Join(all[from:to], "") + strings.Repeat("…", min(len(all)-to, 1))}
	}
	var lines []diffLine
	for _, place := range hunks(a, b, margin) {
		first, last := place[0], place[len(place)-1]
		lines = append(lines, marked('-', part(a, first.I1, last.I2))...)
		lines = append(lines, marked('+', part(b, first.J1, last.J2))...)
	}
	return lines
}

// tokens cuts a line before each word, and within a long word too, so that a few tokens are a short text.
func tokens(line string) []string {
	const longest = 8
	var all []string
	start, inWord := 0, false
	for i, r := range line {
		isLetter := unicode.IsLetter(r) || unicode.IsDigit(r)
		if i > start && (isLetter && !inWord || i-start >= longest) {
			all, start = append(all, line[start:i]), i
		}
		inWord = isLetter
	}
	return append(all, line[start:])
}
