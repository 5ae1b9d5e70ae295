package cli

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"example.com/kubectl-release/test/testenv"
)

// helpSection returns the lines under a heading of a cobra program's help.
func helpSection(help, heading string) string {
	_, rest, _ := strings.Cut(help, "\n"+heading+":\n")
	section, _, _ := strings.Cut(rest, "\n\n")
	return section
}

// TestEveryHelmCommandAndFlagIsKnown walks the help of the real programs. Unsupported commands and flags must
// exist too, so that their errors can say why and what to use instead.
func TestEveryHelmCommandAndFlagIsKnown(t *testing.T) {
	for _, tool := range []string{"helm", "helm3"} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			e, helm := testenv.Offline(t), testenv.Tool(t, tool)
			root := NewCommand(genericiooptions.NewTestIOStreamsDiscard())
			root.InitDefaultHelpCmd()
			flags := 0
			var walk func(path ...string)
			walk = func(path ...string) {
				cmd, rest, err := root.Find(path)
				if err != nil || len(rest) > 0 && !slices.Contains(cmd.ValidArgs, rest[0]) {
					t.Errorf("no command %q", path)
					return
				}
				if cmd.DisableFlagParsing || cmd.FParseErrWhitelist.UnknownFlags { // refused, whatever follows
					return
				}
				help := e.Exec(helm, append(path, "--help")...).Exits(0).Stdout
				flags += checkHelmFlags(t, cmd, helpSection(help, "Flags"))
				for alias := range strings.FieldsSeq(strings.ReplaceAll(helpSection(help, "Aliases"), ",", "")) {
					if alias != cmd.Name() && !cmd.HasAlias(alias) {
						t.Errorf("%s lacks the alias %s", cmd.CommandPath(), alias)
					}
				}
				for line := range strings.Lines(helpSection(help, "Available Commands")) {
					walk(append(slices.Clone(path), strings.Fields(line)[0])...)
				}
			}
			if walk(); flags < 250 {
				t.Errorf("only %d flags were found in the help", flags)
			}
		})
	}
}

func checkHelmFlags(t *testing.T, cmd *cobra.Command, section string) int {
	cmd.InitDefaultHelpFlag()
	matches := regexp.MustCompile(`(?m)^  (?:-(\w), |    )--([\w-]+)( \S+)?`).FindAllStringSubmatch(section, -1)
	for _, match := range matches {
		short, name, value := match[1], match[2], match[3]
		switch flag := cmd.Flag(name); {
		case flag == nil:
			t.Errorf("%s lacks --%s", cmd.CommandPath(), name)
		case short != "" && flag.Shorthand != short:
			t.Errorf("%s lacks -%s for --%s", cmd.CommandPath(), short, name)
		case (value == "" || strings.Contains(value, "[=")) && flag.NoOptDefVal == "":
			t.Errorf("%s --%s needs a value, and Helm's does not", cmd.CommandPath(), name)
		case value != "" && !strings.Contains(value, "[=") && flag.NoOptDefVal != "":
			t.Errorf("%s --%s would not take the next word as its value", cmd.CommandPath(), name)
		}
	}
	return len(matches)
}
