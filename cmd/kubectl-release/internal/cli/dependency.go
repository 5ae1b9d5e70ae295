package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/pkg/repo"
)

func dependencyCommand(a *app) *cobra.Command {
	update := &cobra.Command{
		Use:     "update [CHART]",
		Aliases: []string{"up"},
		Short:   "Download the newest versions that Chart.yaml allows, and write Chart.lock",
		Long: `Download the newest versions that Chart.yaml allows into charts/, and write Chart.lock. Other chart archives
in charts/ are deleted, except those of dependencies with no repository. If a download fails, nothing changes.`,
		Example: "  kubectl release dependency update ./chart",
	}
	build := &cobra.Command{
		Use:     "build [CHART]",
		Short:   "Download the versions in Chart.lock",
		Long:    "Download the versions in Chart.lock into charts/. If there is no Chart.lock, this does the same as 'dependency update'.",
		Example: "  kubectl release dependency build ./chart",
	}
	return withSubcommands(&cobra.Command{
		Use:     "dependency",
		Aliases: []string{"dep", "dependencies"},
		Short:   "List and download a chart's dependencies",
		Example: `  kubectl release dependency update ./chart
  kubectl release dependency list ./chart`,
	},
		dependencyListCommand(a),
		dependencySyncCommand(a, update, (*repo.Client).UpdateDependencies),
		dependencySyncCommand(a, build, (*repo.Client).BuildDependencies))
}

type dependencySync func(*repo.Client, context.Context, string, repo.DependencyOptions) (repo.DependencyChanges, error)

// dependencySyncCommand gives cmd what update and build have in common.
func dependencySyncCommand(a *app, cmd *cobra.Command, sync dependencySync) *cobra.Command {
	var opts repo.DependencyOptions
	var verify verifyFlags
	cmd.Args = argsBetween(0, 1)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if opts.Keyring, err = verify.keys(); err != nil {
			return err
		}
		changes, err := sync(a.repos(), cmd.Context(), pathOrCurrentDir(args), opts)
		printDependencyChanges(a.Out, changes)
		return err
	}
	verify.addFlags(cmd.Flags())
	addAccessFlags(cmd.Flags(), &opts.Access)
	addSkipDigestFlag(cmd.Flags(), &opts.Access)
	cmd.Flags().BoolVar(&opts.SkipRefresh, "skip-refresh", false, "use the cached indexes of the repositories that you have added")
	return cmd
}

// updateDependencies serves --dependency-update, where the update is progress and not the result.
func updateDependencies(ctx context.Context, a *app, dir string, access repo.Access) error {
	changes, err := a.repos().UpdateDependencies(ctx, dir, repo.DependencyOptions{Access: access})
	printDependencyChanges(a.ErrOut, changes)
	return err
}

func printDependencyChanges(w io.Writer, changes repo.DependencyChanges) {
	for _, file := range changes.Saved {
		printLine(w, "Saved charts/%s", file)
	}
	for _, file := range changes.Removed {
		printLine(w, "Deleted charts/%s", file)
	}
}

func dependencyListCommand(a *app) *cobra.Command {
	var width uint
	cmd := &cobra.Command{
		Use:     "list [CHART]",
		Aliases: []string{"ls"},
		Short:   "List the dependencies, and whether each one is in charts/",
		Example: "  kubectl release dependency list ./chart",
		Args:    argsBetween(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			declared, undeclared, err := repo.ListDependencies(pathOrCurrentDir(args))
			if err != nil {
				return err
			}
			for _, name := range undeclared {
				a.warn(fmt.Sprintf("charts/ contains %q, which Chart.yaml does not declare", name))
			}
			if len(declared) == 0 {
				printLine(a.ErrOut, "%s declares no dependencies", pathOrCurrentDir(args))
				return nil
			}
			rows := [][]string{{"NAME", "VERSION", "REPOSITORY", "STATUS"}}
			for _, d := range declared {
				rows = append(rows, []string{d.Name, d.Version, repo.Redacted(d.Repository), d.Status})
			}
			return printClipped(a.Out, rows, width)
		},
	}
	cmd.Flags().UintVar(&width, "max-col-width", 80, "maximum width of a table column; 0 means no limit")
	return cmd
}

func pathOrCurrentDir(args []string) string {
	if len(args) == 0 {
		return "."
	}
	return args[0]
}
