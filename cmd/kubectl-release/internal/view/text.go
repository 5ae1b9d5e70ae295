// Package view holds everything that prints: terminal, plain text, JSON, YAML, Markdown and HTML.
package view

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text makes text from a chart, a log or the cluster safe for a terminal: control characters other than
// newline and tab, and those that reorder text, are shown as escapes.
func Text(s string) string {
	return escape(s, func(r rune) bool { return r == '\n' || r == '\t' })
}

// Line is Text for one line or one cell of a table: it escapes newline and tab too.
func Line(s string) string {
	return escape(s, func(rune) bool { return false })
}

func escape(s string, allowed func(rune) bool) string {
	unsafe := func(r rune) bool { return (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) && !allowed(r) }
	s = strings.ToValidUTF8(s, string(utf8.RuneError))
	if !strings.ContainsFunc(s, unsafe) {
		return s
	}
	var out strings.Builder
	for _, r := range s {
		if unsafe(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
