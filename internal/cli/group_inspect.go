package cli

import "github.com/spf13/cobra"

func inspectCommands(a *app) []*cobra.Command {
	return []*cobra.Command{listCommand(a), historyCommand(a), statusCommand(a), getCommand(a)}
}
