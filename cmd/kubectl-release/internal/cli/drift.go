package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/release"
)

type driftOptions struct {
	report                          reportFlags
	progress                        progressFlags
	format                          string
	all, repair, watch, showSecrets bool
	timeout                         time.Duration
}

func driftCommand(a *app) *cobra.Command {
	var o driftOptions
	cmd := &cobra.Command{
		Use:   "drift [NAME]",
		Short: "Show what was changed outside a release, by whom and when",
		Long: `Compare a release's objects with its last good revision. Each value reads from the recorded one to the live
one, with the field manager that set it. With no NAME, every release in the namespace is checked.

Exits with 0 if nothing has drifted or all was repaired, 1 if something has drifted, and 2 on an error.`,
		Example: `  kubectl release drift web
  kubectl release drift web --repair
  kubectl release drift -A --watch`,
		Annotations:       map[string]string{errorCodeAnnotation: "true"},
		Args:              argsBetween(0, 1),
		ValidArgsFunction: completeArgs(a.completeReleases),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := o.validate(cmd, args); err != nil {
				return err
			}
			scope := plan.Owner{Namespace: a.namespace()}
			if o.all {
				scope.Namespace = ""
			} else if len(args) > 0 {
				scope.Name = args[0]
			}
			if o.watch {
				return o.follow(cmd.Context(), a, scope)
			}
			return o.run(cmd.Context(), a, scope)
		},
	}
	flags := cmd.Flags()
	flags.BoolVarP(&o.all, "all-namespaces", "A", false, "check every release in every namespace")
	flags.BoolVar(&o.repair, "repair", false, "put back what has drifted, with no hooks and no new revision")
	flags.BoolVarP(&o.watch, "watch", "w", false, "keep watching, and report each change")
	flags.BoolVar(&o.showSecrets, "show-secrets", false, "show the values of Secrets")
	flags.DurationVar(&o.timeout, "timeout", 0, "with --repair, a hard limit on each wait")
	o.report.addFlags(flags)
	o.progress.addFlags(cmd)
	addChoiceFlag(cmd, &o.format, "output", "o", "output format; json is one line a release", "text", "json")
	return cmd
}

func (o *driftOptions) validate(cmd *cobra.Command, args []string) error {
	switch {
	case o.all && len(args) > 0:
		return errors.New("give a release or --all-namespaces, not both")
	case o.repair && o.watch:
		return errors.New("--repair with --watch would undo an emergency fix as it is made, and fight any controller; use one at a time")
	case o.repair && len(o.report.only)+len(o.report.skip) > 0:
		return errors.New("--repair puts back the whole release, so it takes no --only or --skip")
	case o.timeout < 0:
		return errors.New("--timeout cannot be negative")
	case !o.repair && (cmd.Flags().Changed("timeout") || cmd.Flags().Changed("events")):
		return errors.New("--timeout and --events are for --repair")
	}
	return nil
}

// driftCheck is the outcome of checking one release.
type driftCheck struct {
	plan.Owner
	plan *release.Plan
	err  error
}

func (o *driftOptions) run(ctx context.Context, a *app, scope plan.Owner) error {
	display := o.progress.start(a)
	checks, err := o.check(ctx, a, scope)
	if err != nil {
		return err
	}
	var errs []error // one release that cannot be checked or repaired does not hold up the others
	drifted := false
	for _, c := range checks {
		if c.err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", c.Owner, c.err))
			continue
		}
		drift := view.NewDrift(c.plan, o.report.options(o.showSecrets))
		if err := o.print(a, drift); err != nil {
			return err
		}
		if drift.Drifted && o.repair {
			errs = append(errs, o.repairOne(ctx, a, c.Owner, display))
		}
		drifted = drifted || drift.Drifted
	}
	if err := errors.Join(errs...); err != nil || o.repair || !drifted {
		return err
	}
	return errDifferences
}

// check fails if the one release that scope names cannot be checked, or if --only selects nothing.
func (o *driftOptions) check(ctx context.Context, a *app, scope plan.Owner) ([]driftCheck, error) {
	checks, err := a.checkReleases(ctx, scope)
	if err != nil {
		return nil, err
	}
	var changes []*plan.Change
	for _, c := range checks {
		if c.err == nil {
			changes = append(changes, c.plan.Changes...)
		} else if scope.Name != "" {
			return nil, c.err
		}
	}
	return checks, o.report.checkOnly(changes)
}

func (o *driftOptions) print(a *app, drift *view.Drift) error {
	if o.format == "json" {
		return view.JSON(a.Out, drift)
	}
	return drift.Print(a.Out, o.report.layout(a), time.Now())
}

func (o *driftOptions) repairOne(ctx context.Context, a *app, owner plan.Owner, display *view.Display) error {
	outliveClosedPipe()
	r, err := a.openReleaseIn(ctx, owner.Namespace, owner.Name, display.Release)
	if err != nil {
		return err
	}
	result, err := r.Repair(ctx, release.Options{Timeout: o.timeout})
	if display.Settle(); err == nil {
		_, err = fmt.Fprintf(a.ErrOut, "Repaired %s: it is as revision %d recorded it.\n", owner.Name, result.Plan.Revision)
	}
	return err
}

// checkReleases checks the release that scope names or, if it names none, all in its namespace.
func (a *app) checkReleases(ctx context.Context, scope plan.Owner) ([]driftCheck, error) {
	if scope.Name != "" {
		return []driftCheck{a.checkRelease(ctx, scope)}, nil
	}
	store, err := a.store(scope.Namespace)
	if err != nil {
		return nil, err
	}
	histories, err := store.Index(ctx)
	if err != nil {
		return nil, err
	}
	histories = slices.DeleteFunc(histories, func(h *history.History) bool { return h.Latest().Status == history.Uninstalled })
	if len(histories) == 0 {
		_, _ = fmt.Fprintln(a.ErrOut, "No releases to check.")
	}
	checks := make([]driftCheck, len(histories))
	var group errgroup.Group
	group.SetLimit(8)
	for i, h := range histories {
		group.Go(func() error {
			checks[i] = a.checkRelease(ctx, plan.Owner{Name: h.Name, Namespace: h.Namespace})
			return nil
		})
	}
	return checks, group.Wait()
}

func (a *app) checkRelease(ctx context.Context, owner plan.Owner) driftCheck {
	r, err := a.openReleaseIn(ctx, owner.Namespace, owner.Name, nil)
	if err != nil {
		return driftCheck{Owner: owner, err: err}
	}
	p, err := r.Drift(ctx)
	return driftCheck{owner, p, err}
}
