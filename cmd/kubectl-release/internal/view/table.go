package view

import (
	"io"
	"strings"
)

const columnGap = "   "

// Table prints rows in aligned columns. Cells may be coloured, so they are printed as they are: pass text
// from outside through Line first.
func Table(w io.Writer, rows [][]string) error { return writeLines(w, Columns(rows)) }

// Columns aligns rows as Table does, and returns the lines. The last cell of a row does not widen its
// column, so a short row can hold a long remark.
func Columns(rows [][]string) []string {
	var widths []int
	for _, row := range rows {
		for i := range len(row) - 1 {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], Width(row[i]))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			if i == len(row)-1 {
				line.WriteString(cell)
			} else if widths[i] > 0 {
				line.WriteString(Pad(cell, widths[i]) + columnGap)
			}
		}
		lines[n] = strings.TrimRight(line.String(), " ")
	}
	return lines
}

// writeLines prints lines in one write, so that they stay together.
func writeLines(w io.Writer, lines []string) error {
	if len(lines) == 0 {
		return nil
	}
	_, err := io.WriteString(w, strings.Join(lines, "\n")+"\n")
	return err
}
