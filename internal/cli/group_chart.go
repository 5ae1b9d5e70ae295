package cli

import "github.com/spf13/cobra"

func chartCommands(a *app) []*cobra.Command {
	return []*cobra.Command{templateCommand(a), lintCommand(a), showCommand(a), createCommand(a)}
}
