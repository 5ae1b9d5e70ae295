package view

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// glyphs yields each character of s with the columns that it takes. A colour code from Style comes as one
// glyph that takes none.
func glyphs(s string) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		for s != "" {
			r, size := utf8.DecodeRuneInString(s)
			columns := runeWidth(r)
			if r == '\x1b' {
				size, columns = max(1, strings.IndexByte(s, 'm')+1), 0
			}
			if !yield(s[:size], columns) {
				return
			}
			s = s[size:]
		}
	}
}

func runeWidth(r rune) int {
	if r < utf8.RuneSelf {
		return 1
	}
	if unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf) {
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

// Width returns the columns that one line takes in a terminal. Colours take none.
func Width(line string) int {
	total := 0
	for _, columns := range glyphs(line) {
		total += columns
	}
	return total
}

// Pad adds spaces to the right of line until it takes the given columns.
func Pad(line string, columns int) string {
	return line + strings.Repeat(" ", max(0, columns-Width(line)))
}

// Clip shortens line to the given columns, and marks the cut with an ellipsis.
func Clip(line string, columns int) string {
	if Width(line) <= columns {
		return line
	}
	var out strings.Builder
	used, cut := 0, columns < 1
	for glyph, size := range glyphs(line) {
		switch {
		case glyph[0] == '\x1b': // kept past the cut, since one of them ends the colour
			out.WriteString(glyph)
		case cut:
		case used+size < columns:
			out.WriteString(glyph)
			used += size
		default:
			out.WriteString("…")
			cut = true
		}
	}
	return out.String()
}

// Wrap breaks one line at spaces, into lines of at most the given columns. A longer word
// gets a line to itself.
func Wrap(text string, columns int) []string {
	var lines []string
	used := 0
	for word := range strings.FieldsSeq(text) {
		size := Width(word)
		if len(lines) == 0 || used+1+size > columns {
			lines, used = append(lines, word), size
			continue
		}
		lines[len(lines)-1] += " " + word
		used += 1 + size
	}
	return lines
}

// fold breaks the lines that are too wide for a terminal at spaces, and indents what follows under the line's
// start. A command stays in one piece, to be copied. With no columns, as in a log, the lines are left as they are.
func fold(lines []string, columns int) []string {
	if columns <= 0 || len(lines) == 0 {
		return lines
	}
	var folded []string
	for line := range strings.SplitSeq(strings.Join(lines, "\n"), "\n") {
		if Width(line) <= columns {
			folded = append(folded, line)
			continue
		}
		indent, command := line[:len(line)-len(strings.TrimLeft(line, " "))], ""
		if at := strings.Index(line, ": kubectl "); at >= 0 {
			line, command = line[:at+1], line[at+2:]
		}
		hanging := indent
		for _, part := range Wrap(line, columns-len(indent)-2) {
			folded, hanging = append(folded, hanging+part), indent+"  "
		}
		if command != "" {
			folded = append(folded, indent+"  "+command)
		}
	}
	return folded
}
