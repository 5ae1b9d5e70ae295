package cli

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/release"
)

type restartFlags struct {
	watchFlags
	wait bool
}

func restartCommand(a *app) *cobra.Command {
	var f restartFlags
	cmd := &cobra.Command{
		Use:   "restart NAME [KIND/NAME...]",
		Short: "Replace a release's pods with a rolling restart",
		Long: `Restart a release's Deployments, StatefulSets and DaemonSets, or only the named ones, and watch the rollout.
Each workload's maxSurge and maxUnavailable apply. A restart adds no revision, and the next deploy does not revert it.`,
		Example: `  kubectl release restart web
  kubectl release restart web deployment/web-worker`,
		Args:              argsBetween(1, math.MaxInt),
		ValidArgsFunction: completeArgs(a.completeReleases, a.completeWorkloads),
		RunE:              func(cmd *cobra.Command, args []string) error { return f.run(cmd.Context(), a, args[0], args[1:]) },
	}
	f.addFlags(cmd)
	cmd.Flags().BoolVar(&f.wait, "wait", true, "wait until the rollout finishes")
	return cmd
}

func (f *restartFlags) run(ctx context.Context, a *app, name string, chosen []string) error {
	if strings.Contains(name, "/") {
		return fmt.Errorf("%q is not the name of a release\nName the release first: kubectl release restart NAME %s", name, name)
	}
	if err := f.begin(a); err != nil {
		return err
	}
	defer f.display.Settle()
	r, err := a.openRelease(ctx, name, f.display.Release)
	if err != nil {
		return err
	}
	refs, err := r.Restart(ctx, release.RestartOptions{Workloads: chosen, NoWait: !f.wait, Timeout: f.timeout, Settle: f.settle})
	f.display.Settle()
	for _, ref := range refs {
		_, _ = fmt.Fprintln(a.Out, view.Line(ref.String()), "restarted")
	}
	return err
}

func (a *app) completeWorkloads(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	record, err := a.record(cmd.Context(), args[0], 0)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	names, _ := release.Workloads(record)
	return names, cobra.ShellCompDirectiveNoFileComp
}
