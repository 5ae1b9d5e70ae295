package cli

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericiooptions"
)

var updateReference = flag.Bool("update", false, "write docs/commands.md")

func quietRoot() *cobra.Command { return NewCommand(genericiooptions.NewTestIOStreamsDiscard()) }

// visibleCommands returns cmd and all under it, in the order of the help.
func visibleCommands(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, group := range append(cmd.Groups(), &cobra.Group{}) {
		for _, child := range cmd.Commands() {
			if child.IsAvailableCommand() && child.GroupID == group.ID {
				all = append(all, visibleCommands(child)...)
			}
		}
	}
	return all
}

func TestCommandReference(t *testing.T) {
	t.Setenv("HELM_MAX_HISTORY", "")
	const file = "../../../../docs/commands.md"
	want := commandReference(quietRoot())
	if *updateReference {
		if err := os.WriteFile(file, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(file)
	if diff := cmp.Diff(string(got), want); err != nil || diff != "" {
		t.Errorf("docs/commands.md is not current; run make docs: %v\n%s", err, diff)
	}
}

func commandReference(root *cobra.Command) string {
	var out strings.Builder
	out.WriteString("# Commands\n\n`make docs` writes this page from the commands' own help. Every command also takes the [global flags](#global-flags).\n\n")
	out.WriteString("| Command | Purpose |\n|---|---|\n")
	commands := visibleCommands(root)[1:]
	name := func(cmd *cobra.Command) string { return strings.TrimPrefix(cmd.CommandPath(), "kubectl release ") }
	for _, cmd := range commands {
		if cmd.Parent() == root {
			fmt.Fprintf(&out, "| [%s](#%[1]s) | %s |\n", name(cmd), markdownCell(cmd.Short))
		}
	}
	for _, cmd := range commands {
		usage := cmd.UseLine()
		if cmd.HasSubCommands() && cmd.Args == nil {
			usage = cmd.CommandPath() + " COMMAND"
		}
		fmt.Fprintf(&out, "\n#%s %s\n\n%s.\n\n```text\n%s\n", strings.Repeat("#", len(strings.Fields(name(cmd)))), name(cmd), markdownCell(cmd.Short), usage)
		if len(cmd.Aliases) > 0 {
			fmt.Fprintf(&out, "Also: %s\n", strings.Join(cmd.Aliases, ", "))
		}
		if cmd.Long != "" {
			fmt.Fprintf(&out, "\n%s\n", cmd.Long)
		}
		fmt.Fprintf(&out, "\nExamples:\n%s\n```\n%s", cmd.Example, flagTable(cmd.LocalFlags()))
	}
	fmt.Fprintf(&out, "\n## Global flags\n%s", flagTable(root.PersistentFlags()))
	return out.String()
}

func flagTable(flags *pflag.FlagSet) string {
	var rows strings.Builder
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		name := "--" + f.Name
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		kind, usage := pflag.UnquoteUsage(f)
		if f.NoOptDefVal != "" && kind != "" {
			name += "[=" + kind + "]"
		} else if kind != "" {
			name += " " + kind
		}
		switch f.DefValue {
		case "", "false", "0", "0s", "[]":
		default:
			usage += " (default: " + f.DefValue + ")"
		}
		fmt.Fprintf(&rows, "| `%s` | %s |\n", name, markdownCell(usage))
	})
	if rows.Len() == 0 {
		return ""
	}
	return "\n| Flag | Meaning |\n|---|---|\n" + rows.String()
}

func markdownCell(text string) string {
	return strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`, "\n", " ").Replace(text)
}
