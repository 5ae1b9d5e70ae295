package cli

import "github.com/spf13/cobra"

func deployCommands(a *app) []*cobra.Command {
	return []*cobra.Command{installCommand(a), upgradeCommand(a), rollbackCommand(a), uninstallCommand(a), restartCommand(a), testCommand(a)}
}
