package cli

import (
	_ "embed" // for the helper script
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
)

//go:embed kubectl_complete-release
var completionHelper string

func completionCommand(a *app) *cobra.Command {
	var plain bool
	cmd := &cobra.Command{
		Use:   "completion kubectl|bash|zsh|fish|powershell",
		Short: "Print a shell completion script for commands, releases, revisions and namespaces",
		Long: `Print a shell completion script.

With "kubectl", print the script that kubectl runs to complete the arguments of "kubectl release". Save it as
kubectl_complete-release in a folder on your PATH. It works in every shell that has kubectl's own completion.

With the name of a shell, print a script that completes the program under its own name, kubectl-release.`,
		Example: `  kubectl release completion kubectl >~/bin/kubectl_complete-release && chmod +x ~/bin/kubectl_complete-release
  source <(kubectl release completion bash)`,
		Args:      argsBetween(1, 1),
		ValidArgs: []string{"kubectl", "bash", "zsh", "fish", "powershell"},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch root := cmd.Root(); {
			case args[0] == "kubectl" && plain:
				_, err := io.WriteString(a.Out, strings.Replace(completionHelper, cobra.ShellCompRequestCmd, cobra.ShellCompNoDescRequestCmd, 1))
				return err
			case args[0] == "kubectl":
				_, err := io.WriteString(a.Out, completionHelper)
				return err
			case args[0] == "bash":
				return root.GenBashCompletionV2(a.Out, !plain)
			case args[0] == "fish":
				return root.GenFishCompletion(a.Out, !plain)
			case args[0] == "zsh" && plain:
				return root.GenZshCompletionNoDesc(a.Out)
			case args[0] == "zsh":
				return root.GenZshCompletion(a.Out)
			case args[0] == "powershell" && plain:
				return root.GenPowerShellCompletion(a.Out)
			case args[0] == "powershell":
				return root.GenPowerShellCompletionWithDesc(a.Out)
			}
			return fmt.Errorf("there is no completion for %q\nUse one of: %s", args[0], strings.Join(cmd.ValidArgs, ", "))
		},
	}
	cmd.Flags().BoolVar(&plain, "no-descriptions", false, "show completions without their descriptions")
	return cmd
}
