package cli

import (
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/pkg/release"
)

type rollbackFlags struct {
	change changeFlags
	run    runFlags
}

func rollbackCommand(a *app) *cobra.Command {
	var f rollbackFlags
	cmd := &cobra.Command{
		Use:   "rollback NAME [REVISION]",
		Short: "Go back to an earlier revision",
		Long: `Restore an earlier revision as a new one, and watch the rollout.

Without REVISION, it restores the last successful revision before the latest one. If the latest
revision is the automatic rollback of a failed upgrade, nothing changes.`,
		Example: `  kubectl release rollback web
  kubectl release rollback web 3 --dry-run=server`,
		Args:              argsBetween(1, 2),
		ValidArgsFunction: completeArgs(a.completeReleases, a.completeRevisions),
		RunE: func(cmd *cobra.Command, args []string) error {
			revision := 0
			if len(args) > 1 {
				var err error
				if revision, err = strconv.Atoi(args[1]); err != nil || revision < 0 {
					return fmt.Errorf("%q is not a revision\nGive a number from 'kubectl release history %s'", args[1], args[0])
				}
			}
			return f.rollback(cmd, a, args[0], revision)
		},
	}
	f.change.addWriteFlags(cmd)
	f.run.addRevisionFlags(cmd)
	return cmd
}

func (f *rollbackFlags) rollback(cmd *cobra.Command, a *app, name string, revision int) error {
	opts, display, err := f.run.start(cmd.Context(), a, f.change)
	if err != nil {
		return err
	}
	defer display.Settle()
	r, err := a.openRelease(cmd.Context(), name, display.Release)
	if err != nil {
		return err
	}
	result, err := r.Rollback(cmd.Context(), revision, opts)
	a.result = result
	display.Settle()
	switch {
	case err != nil:
	case opts.DryRun != release.NoDryRun:
		err = a.printPlan(a.Out, result.Plan, f.change.showSecrets)
	case result.Plan.Unchanged():
		_, err = fmt.Fprintf(a.Out, "Release %q is unchanged, at revision %d.\n", name, result.Record.Version)
	default:
		_, err = fmt.Fprintf(a.Out, "Rollback was a success! Release %q is at revision %d.\n", name, result.Record.Version)
	}
	return err
}
