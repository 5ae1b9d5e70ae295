package cli

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/release"
)

type driftOptions struct {
	report                          reportFlags
	progress                        progressFlags
	format                          string
	all, repair, watch, showSecrets bool
	timeout                         time.Duration
	ignore                          []string
	counts                          release.DriftOptions
}

func driftCommand(a *app) *cobra.Command {
	var o driftOptions
	cmd := &cobra.Command{
		Use:   "drift [NAME]",
		Short: "Show what was changed outside a release, by whom and when",
		Long: `Compare a release's live objects with its last successful revision. Each difference is shown as recorded value →
live value, with the field manager that set it. With no NAME, every release in the namespace is checked.

Exits with 0 if there is no drift or all drift was repaired, 1 if there is drift, and 2 on an error.`,
		Example: `  kubectl release drift web
  kubectl release drift web --repair
  kubectl release drift web --strict --ignore Deployment/web:spec.replicas
  kubectl release drift -A --watch`,
		Annotations:       map[string]string{errorCodeAnnotation: "true"},
		Args:              argsBetween(0, 1),
		ValidArgsFunction: completeArgs(a.completeReleases),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := o.validate(cmd, args); err != nil {
				return err
			}
			in, err := a.inspector(o.all, nil)
			if err != nil {
				return err
			}
			name := ""
			if len(args) > 0 {
				name = args[0]
			}
			if o.watch {
				return o.follow(cmd.Context(), a, in, name)
			}
			return o.run(cmd.Context(), a, in, name)
		},
	}
	flags := cmd.Flags()
	flags.BoolVarP(&o.all, "all-namespaces", "A", false, "check every release in every namespace")
	flags.BoolVar(&o.repair, "repair", false, "restore the recorded values, without running hooks or adding a revision")
	flags.BoolVarP(&o.watch, "watch", "w", false, "keep watching, and report each change")
	flags.BoolVar(&o.counts.RemoveAdded, "strict", false, "also count the fields that people added with kubectl; a repair removes them")
	flags.StringArrayVar(&o.ignore, "ignore", nil, "leave the field `KIND[/NAME]:PATH` to someone else; may be repeated")
	flags.StringSliceVar(&o.counts.IgnoreManagers, "ignore-manager", nil, "leave what this field `manager` has set as it is; may be repeated")
	flags.BoolVar(&o.showSecrets, "show-secrets", false, "show the values of Secrets")
	flags.DurationVar(&o.timeout, "timeout", 0, "with --repair, the maximum time for each wait")
	o.report.addFlags(flags)
	o.progress.addFlags(cmd)
	addChoiceFlag(cmd, &o.format, "output", "o", "output format; json prints one line per release", "text", "json")
	return cmd
}

func (o *driftOptions) validate(cmd *cobra.Command, args []string) error {
	switch {
	case o.all && len(args) > 0:
		return errors.New("give a release or --all-namespaces, not both")
	case o.repair && o.watch:
		return errors.New("--repair cannot be used with --watch: it would immediately revert every emergency fix and every change by a controller\nUse one of them at a time")
	case o.repair && len(o.report.only)+len(o.report.skip) > 0:
		return errors.New("--repair restores the whole release, so it takes no --only or --skip")
	case o.timeout < 0:
		return errors.New("--timeout cannot be negative")
	case !o.repair && (cmd.Flags().Changed("timeout") || cmd.Flags().Changed("events")):
		return errors.New("--timeout and --events work only with --repair\nAdd --repair, or leave them out")
	case slices.Contains(o.counts.IgnoreManagers, ""):
		return errors.New("--ignore-manager needs the name of a field manager")
	}
	for _, text := range o.ignore {
		field, err := plan.ParseIgnoredField(text)
		if err != nil {
			return fmt.Errorf("--ignore: %w", err)
		}
		o.counts.Ignore = append(o.counts.Ignore, field)
	}
	return nil
}

func (o *driftOptions) run(ctx context.Context, a *app, in *release.Inspector, name string) error {
	display := o.progress.start(a)
	reports, err := o.check(ctx, a, in, name)
	if err != nil {
		return err
	}
	var errs []error // one release that cannot be checked or repaired does not stop the others
	drifted := false
	for _, report := range reports {
		if report.Err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", report.Owner, report.Err))
			continue
		}
		drift := view.NewDrift(report, o.report.options(o.showSecrets))
		if err := o.print(a, drift); err != nil {
			return err
		}
		if drift.Drifted && o.repair {
			errs = append(errs, o.repairOne(ctx, a, report.Owner, display))
		}
		drifted = drifted || drift.Drifted
	}
	if err := errors.Join(errs...); err != nil || o.repair || !drifted {
		return err
	}
	return errDifferences
}

// check fails if the named release cannot be checked, or if --only or --ignore selects nothing.
func (o *driftOptions) check(ctx context.Context, a *app, in *release.Inspector, name string) ([]*release.DriftReport, error) {
	reports, err := in.Drift(ctx, name, o.counts)
	if err != nil {
		return nil, err
	}
	if len(reports) == 0 {
		_, _ = fmt.Fprintln(a.ErrOut, "No releases to check.")
	}
	var changes []*plan.Change
	for _, report := range reports {
		if report.Err == nil {
			changes = append(changes, report.Plan.Changes...)
		}
	}
	for _, field := range o.counts.Ignore { // after a typing mistake, a repair would overwrite the field
		if !slices.ContainsFunc(changes, func(c *plan.Change) bool { return c.Ref.Matches(field.Object) }) {
			return nil, fmt.Errorf("--ignore: %s matches no object\nName it as drift does, such as Deployment/web", field.Object)
		}
		if o.repair && field.IsMisspelt(changes) {
			return nil, fmt.Errorf("--ignore: %s has no field %s, in the chart or in the cluster\nWrite the path as drift prints it, or leave it out", field.Object, field.Path)
		}
	}
	return reports, o.report.resolve(ctx, a, refsOf(changes))
}

// follow prints each release's drift, or why it cannot be checked, whenever that changes. It runs until it is interrupted.
func (o *driftOptions) follow(ctx context.Context, a *app, in *release.Inspector, name string) error {
	if name != "" || len(o.report.only)+len(o.report.skip)+len(o.ignore) > 0 { // a mistyped name must not be watched in silence
		if _, err := o.check(ctx, a, in, name); err != nil {
			return err
		}
	}
	shown, warned := map[plan.Owner]*view.Drift{}, map[plan.Owner]string{}
	err := in.WatchDrift(ctx, name, o.counts, func(report *release.DriftReport) error {
		if report.Err != nil {
			if warning := fmt.Sprintf("%s: %v", report.Owner, report.Err); warning != warned[report.Owner] {
				warned[report.Owner] = warning
				a.warn(warning)
			}
			return nil
		}
		drift := view.NewDrift(report, o.report.options(o.showSecrets))
		if reflect.DeepEqual(drift, shown[report.Owner]) {
			return nil
		}
		shown[report.Owner] = drift
		if o.format != "json" {
			_, _ = fmt.Fprint(a.Out, time.Now().Format(time.TimeOnly), " ") // the next write reports any error
		}
		return o.print(a, drift)
	})
	if ctx.Err() != nil {
		return &exitError{code: exitInterrupted}
	}
	return err
}

func (o *driftOptions) print(a *app, drift *view.Drift) error {
	if o.format == "json" {
		return view.JSON(a.Out, drift)
	}
	return drift.Print(a.Out, o.report.layout(a), time.Now())
}

func (o *driftOptions) repairOne(ctx context.Context, a *app, owner plan.Owner, display *view.Display) error {
	ignoreSIGPIPE()
	r, err := a.openReleaseIn(ctx, owner.Namespace, owner.Name, display.Release)
	if err != nil {
		return err
	}
	result, err := r.Repair(ctx, release.Options{Options: plan.Options{Outside: o.counts}, Timeout: o.timeout})
	a.result = result
	if display.Settle(); err == nil {
		_, err = fmt.Fprintf(a.ErrOut, "Repaired %s: it matches revision %d again.\n", owner.Name, result.Plan.Revision)
	}
	return err
}
