package cli

import (
	"math"
	"path/filepath"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/pkg/repo"
)

type pullOptions struct {
	source                sourceFlags
	destination, untarDir string
	untar, provenance     bool
}

func pullCommand(a *app) *cobra.Command {
	var o pullOptions
	cmd := &cobra.Command{
		Use:     "pull CHART...",
		Aliases: []string{"fetch"},
		Short:   "Download charts from a repository or a registry",
		Long: `Download charts, and check each against the digest that its repository or registry lists.
CHART is REPOSITORY/NAME, a name with --repo, a URL, or oci://HOST/PATH/NAME with an optional :TAG and @DIGEST.`,
		Example: `  kubectl release pull podinfo/podinfo --version '^6' --untar
  kubectl release pull oci://registry.example.com/charts/web --verify --keyring team.gpg`,
		Args:              argsBetween(1, math.MaxInt),
		ValidArgsFunction: a.completeCharts,
		RunE: func(cmd *cobra.Command, refs []string) error {
			for _, ref := range refs {
				archive, err := o.source.pull(cmd.Context(), a, ref, o.provenance)
				if err == nil {
					err = o.save(a, archive)
				}
				if err != nil {
					return err
				}
			}
			return nil
		},
	}
	flags := cmd.Flags()
	o.source.addPullFlags(flags)
	flags.StringVarP(&o.destination, "destination", "d", ".", "folder to write to")
	flags.BoolVar(&o.untar, "untar", false, "unpack the chart, and do not keep the archive")
	flags.StringVar(&o.untarDir, "untardir", ".", "folder to unpack into, under --destination")
	flags.BoolVar(&o.provenance, "prov", false, "get the provenance file too, without checking it")
	return cmd
}

func (o *pullOptions) save(a *app, archive *repo.Archive) (err error) {
	switch {
	case !o.untar:
		_, err = archive.Save(o.destination)
	case filepath.IsAbs(o.untarDir):
		_, err = archive.Expand(o.untarDir)
	default:
		_, err = archive.Expand(filepath.Join(o.destination, o.untarDir))
	}
	if err != nil {
		return err
	}
	if o.provenance && archive.Provenance == nil {
		a.warn(archive.FileName + " has no provenance file")
	}
	if archive.Artifact != nil {
		printArtifact(a, "Pulled", archive.Artifact)
	}
	if archive.Verification != nil {
		printVerification(a, archive.Verification)
	}
	return nil
}
