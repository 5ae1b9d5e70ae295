package cli

import "github.com/spf13/cobra"

func inspectCommands(a *app) []*cobra.Command {
	return nil
}
