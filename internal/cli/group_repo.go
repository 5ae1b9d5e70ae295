package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/internal/view"
)

func repoCommands(a *app) []*cobra.Command {
	return []*cobra.Command{
		repoCommand(a), searchCommand(a), pullCommand(a), dependencyCommand(a),
		packageCommand(a), verifyCommand(a), pushCommand(a), registryCommand(a),
	}
}

// withSubcommands makes parent a command that only holds others. Left to itself, cobra would answer a mistyped
// subcommand with help and exit code 0.
func withSubcommands(parent *cobra.Command, children ...*cobra.Command) *cobra.Command {
	parent.AddCommand(children...)
	parent.DisableFlagsInUseLine = true
	parent.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		var names []string
		for _, child := range children {
			names = append(names, child.Name())
		}
		return fmt.Errorf("unknown command %q for '%s'\nUse one of: %s", args[0], cmd.CommandPath(), strings.Join(names, ", "))
	}
	return parent
}

// sayLine prints a line whose arguments may come from a chart or a server.
func sayLine(w io.Writer, format string, args ...any) {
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
