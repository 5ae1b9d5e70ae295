package cli

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/release"
)

type uninstallFlags struct {
	change         changeFlags
	run            runFlags
	opts           release.UninstallOptions
	cascade        string
	ignoreNotFound bool
}

var cascades = map[string]metav1.DeletionPropagation{
	"background": metav1.DeletePropagationBackground,
	"foreground": metav1.DeletePropagationForeground,
	"orphan":     metav1.DeletePropagationOrphan,
}

func uninstallCommand(a *app) *cobra.Command {
	var f uninstallFlags
	cmd := &cobra.Command{
		Use:     "uninstall NAME...",
		Aliases: []string{"del", "delete", "un"},
		Short:   "Delete a release, and keep its data",
		Long: `Delete a release's objects and its history.

PersistentVolumeClaims, PersistentVolumes, Namespaces, and CRDs that still have objects are kept and
listed, unless you give --delete-data. An object is also kept if it now belongs to another release, or if
it has the annotation helm.sh/resource-policy: keep.`,
		Example: `  kubectl release uninstall web
  kubectl release uninstall db --delete-data --confirm
  kubectl release uninstall web --keep-objects`,
		Args:              argsBetween(1, math.MaxInt),
		ValidArgsFunction: a.completeReleases,
		RunE: func(cmd *cobra.Command, names []string) error {
			opts, display, err := f.run.start(cmd.Context(), a, f.change)
			if err != nil {
				return err
			}
			defer display.Settle()
			f.opts.Options, f.opts.Cascade = opts, cascades[f.cascade]
			for _, name := range names {
				if err := f.uninstall(cmd.Context(), a, display, name); err != nil {
					return err
				}
			}
			return nil
		},
	}
	f.change.addFlags(cmd)
	f.run.addFlags(cmd, "true waits until the objects are gone")
	addChoiceFlag(cmd, &f.cascade, "cascade", "", "how to delete dependent objects, such as a Deployment's pods", "background", "foreground", "orphan")
	cmd.Flags().BoolVar(&f.opts.KeepHistory, "keep-history", false, "keep the release's history, so that a rollback can restore the release")
	cmd.Flags().BoolVar(&f.opts.KeepObjects, "keep-objects", false, "remove the release, but keep its objects and run no hooks")
	cmd.Flags().BoolVar(&f.ignoreNotFound, "ignore-not-found", false, "succeed if the release does not exist")
	cmd.MarkFlagsMutuallyExclusive("keep-objects", "delete-data")
	return cmd
}

func (f *uninstallFlags) uninstall(ctx context.Context, a *app, display *view.Display, name string) error {
	r, err := a.openRelease(ctx, name, display.Release)
	if err != nil {
		return err
	}
	result, err := r.Uninstall(ctx, f.opts)
	a.result = result
	display.Settle()
	switch {
	case f.ignoreNotFound && errors.Is(err, history.ErrNotFound):
	case err != nil:
		return err
	case f.opts.DryRun != release.NoDryRun:
		return a.printPlan(a.Out, result.Plan, f.change.showSecrets)
	}
	_, err = fmt.Fprintf(a.Out, "release %q uninstalled\n", name)
	return err
}
