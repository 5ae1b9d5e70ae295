package view

import (
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
)

// alignLines returns the lines of the texts in rows, with the lines that correspond in one row and "" for a gap.
// Each text is matched with the first.
func alignLines(texts ...string) [][]string {
	first := splitLines(texts[0])
	// beside[i] is the row of the first text's line i, and extra[i] holds the rows just above it.
	extra, beside := make([][][]string, len(first)+1), make([][]string, len(first))
	for i := range beside {
		beside[i] = make([]string, len(texts))
	}
	for column, text := range texts {
		lines := splitLines(text)
		for _, op := range matchLines(first, lines) {
			paired := min(op.I2-op.I1, op.J2-op.J1)
			for n := range paired {
				beside[op.I1+n][column] = lines[op.J1+n]
			}
			for n, line := range lines[op.J1+paired : op.J2] {
				if n == len(extra[op.I2]) {
					extra[op.I2] = append(extra[op.I2], make([]string, len(texts)))
				}
				extra[op.I2][n][column] = line
			}
		}
	}
	var rows [][]string
	for i, row := range beside {
		rows = append(append(rows, extra[i]...), row)
	}
	return slices.Concat(rows, extra[len(first)])
}

// matchLines matches equal lines first. It then matches the remaining lines by their YAML keys, so that a changed value
// is next to its old value even if lines around it were added or removed.
func matchLines(a, b []string) []difflib.OpCode {
	var ops []difflib.OpCode
	for _, op := range newMatcher(a, b).GetOpCodes() {
		if op.Tag != 'r' {
			ops = append(ops, op)
			continue
		}
		for _, part := range newMatcher(yamlKeys(a[op.I1:op.I2]), yamlKeys(b[op.J1:op.J2])).GetOpCodes() {
			part.I1, part.I2 = op.I1+part.I1, op.I1+part.I2
			part.J1, part.J2 = op.J1+part.J1, op.J1+part.J2
			ops = append(ops, part)
		}
	}
	return ops
}

// yamlKeys returns each line without its value. The indentation stays, so that only keys at the same depth match.
func yamlKeys(lines []string) []string {
	keys := make([]string, len(lines))
	for i, line := range lines {
		keys[i], _, _ = strings.Cut(line, ": ")
	}
	return keys
}

// newMatcher treats frequent lines of a long text as junk, because matching them could take quadratic time.
func newMatcher(a, b []string) *difflib.SequenceMatcher {
	const long = 1000
	return difflib.NewMatcherWithJunk(a, b, len(b) > long, nil)
}
