package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
)

// choice is a flag value that must be one of a few words.
type choice struct {
	value   *string
	allowed []string
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return "string" }

func (c choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("use one of: %s", strings.Join(c.allowed, ", "))
	}
	*c.value = value
	return nil
}

// addChoiceFlag adds a flag that takes one of allowed, and completes them. The first is the default.
func addChoiceFlag(cmd *cobra.Command, value *string, name, shorthand, usage string, allowed ...string) {
	*value = allowed[0]
	cmd.Flags().VarP(choice{value, allowed}, name, shorthand, usage+": "+strings.Join(allowed, ", "))
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp))
}

// addOutputFlag adds Helm's usual -o.
func addOutputFlag(cmd *cobra.Command, format *string) {
	addChoiceFlag(cmd, format, "output", "o", "output format", "table", "json", "yaml")
}

// printAs prints value in the format that addOutputFlag read; table prints the form for people.
func printAs(w io.Writer, format string, value any, table func() error) error {
	switch format {
	case "json":
		return view.JSON(w, value)
	case "yaml":
		return view.YAML(w, value)
	}
	return table()
}
