package cli

import (
	"github.com/spf13/cobra"

	"example.com/kubectl-release/pkg/release"
)

func installCommand(a *app) *cobra.Command {
	var f deployFlags
	var names nameFlags
	var replace bool
	cmd := &cobra.Command{
		Use:   "install [NAME] CHART",
		Short: "Install a chart or plain manifests as a new release",
		Long: `Install a chart or plain manifests as a new release, and wait until its pods run.

CHART is a folder, an archive, repo/name, a URL or oci://..., or plain manifests: a YAML file,
a folder, a kustomization, or - for standard input. The API server checks every object with a
dry run before any is created.`,
		Example: `  kubectl release install web ./chart -f prod.yaml
  kubectl release install web ./manifests -n shop --create-namespace
  kubectl release install ./chart --generate-name --dry-run=server`,
		Args:              argsBetween(1, 2),
		ValidArgsFunction: completeArgs(a.completeCharts, a.completeCharts),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, chartRef, err := names.nameAndChart(args)
			if err != nil {
				return err
			}
			mode := release.InstallOnly
			if replace {
				mode = release.InstallOrReplace
			}
			return f.deploy(cmd, a, mode, name, chartRef)
		},
	}
	f.plan.addInstallFlags(cmd)
	f.addFlags(cmd)
	names.addFlags(cmd)
	cmd.Flags().BoolVar(&replace, "replace", false, "reuse the name of an uninstalled release whose history was kept")
	return cmd
}
