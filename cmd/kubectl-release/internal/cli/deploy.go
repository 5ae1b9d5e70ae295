package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/release"
)

// deployFlags are the flags that install and upgrade share.
type deployFlags struct {
	plan       planFlags
	run        runFlags
	undo       bool
	format     string
	hideNotes  bool
	hideSecret bool
	planFile   string
}

func (f *deployFlags) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.run.addRevisionFlags(cmd)
	addOutputFlag(cmd, &f.format)
	flags.BoolVar(&f.undo, "rollback-on-failure", false, "true always rolls back a failed deploy and implies --wait; false never does; by default, it is rolled back if that is safe")
	flags.BoolVar(&f.undo, "atomic", false, "the same as --rollback-on-failure")
	flags.BoolVar(&f.hideNotes, "hide-notes", false, "do not print the chart's notes")
	flags.BoolVar(&f.hideSecret, "hide-secret", false, "leave Secrets out of the output, which is the default")
	flags.StringVar(&f.planFile, "plan", "", "deploy only if the plan matches the one that diff --out saved in this `FILE`")
	_ = flags.MarkHidden("atomic")
	_ = flags.MarkHidden("hide-secret")
	cmd.MarkFlagsMutuallyExclusive("hide-secret", "show-secrets")
}

func (f *deployFlags) deploy(cmd *cobra.Command, a *app, mode release.Mode, name, chartRef string) error {
	if err := f.execute(cmd, a, mode, name, chartRef); err != nil {
		return a.printFailure(cmd.Context(), f.format, err)
	}
	return nil
}

func (f *deployFlags) execute(cmd *cobra.Command, a *app, mode release.Mode, name, chartRef string) error {
	ctx := cmd.Context()
	approved, err := f.approvedPlan(cmd.Flags().Changed("plan"))
	if err != nil {
		return err
	}
	opts, display, err := f.run.start(ctx, a, f.plan.changeFlags)
	if err != nil {
		return err
	}
	defer display.Settle()
	switch {
	case f.undo:
		if opts.Undo = release.UndoAlways; f.run.wait == "" {
			opts.Wait = release.WaitForAll
		}
	case cmd.Flags().Changed("rollback-on-failure"), cmd.Flags().Changed("atomic"):
		opts.Undo = release.UndoNever
	}
	// As in Helm, a client-side dry run of an install needs no cluster.
	offline := opts.DryRun == release.DryRunClient && (mode == release.InstallOnly || mode == release.InstallOrReplace)
	var r *release.Release
	var openErr error
	if !offline {
		r, openErr = a.openRelease(ctx, name, display.Release)
	}
	spec, err := f.plan.read(ctx, a, chartRef)
	if err != nil || openErr != nil {
		return errors.Join(err, openErr)
	}
	spec.Options, spec.Mode, spec.Approved = opts, mode, approved
	var result *release.Result
	if offline {
		result, err = release.Offline(ctx, name, a.namespace(), spec)
	} else {
		result, err = r.Deploy(ctx, spec)
		err = f.explainNotApproved(a, display, err)
	}
	a.result = result
	if err != nil {
		return err
	}
	display.Settle()
	if err := f.print(ctx, a, mode, result, opts.DryRun != release.NoDryRun); err != nil {
		return err
	}
	if opts.DryRun != release.NoDryRun && !offline {
		display.Release(release.Event{Type: release.EventPlan, Plan: result.Plan})
	}
	return nil
}

func (f *deployFlags) print(ctx context.Context, a *app, mode release.Mode, result *release.Result, dryRun bool) error {
	status := view.Status{Record: result.Record, Style: a.style(a.Out), Manifest: dryRun, HideNotes: f.hideNotes}
	status.Outcome = release.OutcomeOf(ctx, result, nil)
	if !f.plan.showSecrets && (dryRun || f.format != "table") { // otherwise, no manifest and no values are printed
		status.Record = release.RedactRecord(a.secrets, result.Record)
	}
	return printAs(a.Out, f.format, status, func() error {
		switch name := result.Record.Name; {
		case dryRun || mode == release.InstallOnly || mode == release.InstallOrReplace:
		case result.Plan.Operation == release.Install:
			fmt.Fprintf(a.Out, "Release %q has been installed.\n", name)
		case result.Plan.Unchanged():
			fmt.Fprintf(a.Out, "Release %q is unchanged.\n", name)
		default:
			fmt.Fprintf(a.Out, "Release %q has been upgraded.\n", name)
		}
		return status.Print(a.Out)
	})
}
