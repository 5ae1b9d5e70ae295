package cli

import "github.com/spf13/cobra"

func repoCommands(a *app) []*cobra.Command {
	return nil
}
