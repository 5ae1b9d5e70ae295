package cli

import "github.com/spf13/cobra"

func teachCommands(a *app) []*cobra.Command {
	return []*cobra.Command{explainCommand(a), lastAppliedCommand(a), learnCommand(a)}
}
