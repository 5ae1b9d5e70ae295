package cli

import (
	"fmt"
	"io"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
)

// printLine prints a line whose arguments may come from a chart or a server.
func printLine(w io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintln(w, view.Line(fmt.Sprintf(format, args...)))
}

// printClipped prints a table of text from outside. Cells are cut to width, unless that is 0.
func printClipped(w io.Writer, rows [][]string, width uint) error {
	for _, row := range rows {
		for i, cell := range row {
			if row[i] = view.Line(cell); width > 0 {
				row[i] = view.Clip(row[i], int(min(width, 1<<20)))
			}
		}
	}
	return view.Table(w, rows)
}
