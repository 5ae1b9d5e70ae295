package cli

import "github.com/spf13/cobra"

func deployCommands(a *app) []*cobra.Command {
	return nil
}
