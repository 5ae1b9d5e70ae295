package cli

import "github.com/spf13/cobra"

func previewCommands(a *app) []*cobra.Command {
	return []*cobra.Command{diffCommand(a), driftCommand(a), simulateCommand(a)}
}
