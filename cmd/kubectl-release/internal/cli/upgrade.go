package cli

import (
	"github.com/spf13/cobra"

	"example.com/kubectl-release/pkg/release"
)

func upgradeCommand(a *app) *cobra.Command {
	var f deployFlags
	var install bool
	cmd := &cobra.Command{
		Use:   "upgrade NAME CHART",
		Short: "Upgrade a release, and roll back if the upgrade fails",
		Long: `Upgrade a release to a chart or to plain manifests, and watch the rollout.

The API server checks every change with a dry run before any is applied. A failed upgrade is rolled
back to the last successful revision, if that is safe. An upgrade that changes nothing adds no revision.
If you give no values, the values of the last revision are used again.`,
		Example: `  kubectl release upgrade web ./chart --set image.tag=1.5
  kubectl release upgrade --install web ./chart -f prod.yaml --wait
  kubectl release upgrade web ./chart --confirm`,
		Args:              argsBetween(2, 2),
		ValidArgsFunction: completeArgs(a.completeReleases, a.completeCharts),
		RunE: func(cmd *cobra.Command, args []string) error {
			mode := release.UpgradeOnly
			if install {
				mode = release.InstallOrUpgrade
			}
			return f.deploy(cmd, a, mode, args[0], args[1])
		},
	}
	f.plan.addFlags(cmd)
	f.addFlags(cmd)
	cmd.Flags().BoolVarP(&install, "install", "i", false, "install the release if it does not exist")
	return cmd
}
