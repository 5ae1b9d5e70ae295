package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/release"
	"example.com/kubectl-release/pkg/rollout"
)

type statusFlags struct {
	watchFlags
	version     int
	format      string
	follow      bool
	check, all  bool
	showSecrets bool
}

func statusCommand(a *app) *cobra.Command {
	var f statusFlags
	cmd := &cobra.Command{
		Use:   "status [NAME|KIND/NAME]",
		Short: "Show a release, its objects and its rollouts",
		Long: `Show a release, its objects and its rollouts. With KIND/NAME, show one object, even if it is not in a release.
With no name, show the health of every release in the namespace.

With --watch, wait until the rollouts finish, and exit with 1 if one fails. Nothing is rolled back.
With --check, exit with 1 if anything is unhealthy now, and show the related pods, logs and events.`,
		Example: `  kubectl release status web
  kubectl release status web --check
  kubectl release status --all-namespaces
  kubectl release status deployment/web --watch
  kubectl release status web --revision 2 --output json`,
		Args:              argsBetween(0, 1),
		ValidArgsFunction: completeArgs(a.completeReleases),
		RunE:              func(cmd *cobra.Command, args []string) error { return f.run(cmd.Context(), a, args) },
	}
	a.addRevisionFlag(cmd, &f.version)
	addOutputFlag(cmd, &f.format)
	cmd.Flags().BoolVarP(&f.follow, "watch", "w", false, "watch the rollouts until they finish")
	cmd.Flags().BoolVar(&f.check, "check", false, "say whether it is healthy now, and exit with 1 if not")
	cmd.Flags().BoolVarP(&f.all, "all-namespaces", "A", false, "show the health of every release in every namespace")
	cmd.Flags().BoolVar(&f.showSecrets, "show-secrets", false, "do not mask secrets in the notes, JSON and YAML")
	f.addFlags(cmd)
	// Helm 3 needs these two for what is always shown here.
	for _, name := range []string{"show-desc", "show-resources"} {
		cmd.Flags().Bool(name, true, "")
		_ = cmd.Flags().MarkDeprecated(name, "the description and the objects are always shown")
	}
	return cmd
}

func (f *statusFlags) validate(args []string) error {
	switch {
	case !f.follow && (f.flags.Changed("timeout") || f.flags.Changed("settle") || f.flags.Changed("events")):
		return errors.New("--timeout, --settle and --events work only with --watch\nAdd --watch, or leave them out")
	case f.all && len(args) > 0:
		return errors.New("give a release or --all-namespaces, not both")
	case len(args) == 0 && (f.follow || f.version != 0):
		return errors.New("--watch and --revision need one release\nGive the release's name, or leave these flags out")
	case f.check && f.version != 0:
		return errors.New("--check checks the current state of the release, so it takes no --revision")
	}
	return nil
}

func (f *statusFlags) run(ctx context.Context, a *app, args []string) error {
	if err := f.validate(args); err != nil {
		return err
	}
	if err := f.begin(a); err != nil {
		return err
	}
	defer f.display.Settle()
	in, err := a.inspector(f.all, f.display.Release)
	switch {
	case err != nil:
		return err
	case len(args) == 0:
		return f.healthTable(ctx, a, in)
	case f.check:
		return f.checkOne(ctx, a, in, args[0])
	case strings.Contains(args[0], "/"):
		return f.objectStatus(ctx, a, in, args[0])
	}
	return f.releaseStatus(ctx, a, in, args[0])
}

func (f *statusFlags) watchFailed(ctx context.Context, a *app, err error) error {
	f.display.Settle()
	return a.printFailure(ctx, f.format, err)
}

func (f *statusFlags) watchOptions() release.WatchOptions {
	// Only JSON events include finished rollouts, because the text status that follows shows them.
	return release.WatchOptions{Revision: f.version, Timeout: f.timeout, Settle: f.settle, AtRest: f.events == "json"}
}

func (f *statusFlags) releaseStatus(ctx context.Context, a *app, in *release.Inspector, name string) (err error) {
	opts := release.StatusOptions{Revision: f.version, Redact: !f.showSecrets && f.format != "table"}
	if f.follow {
		if opts.Revision, err = in.Watch(ctx, name, f.watchOptions()); err != nil {
			return f.watchFailed(ctx, a, err)
		}
		f.display.Settle()
	}
	status, err := in.Status(ctx, name, opts)
	if err != nil {
		return err
	}
	shown := view.Status{
		Record: status.Record, Holder: status.Holder, Resources: status.Resources, Rollouts: status.Rollouts,
		Style: a.style(a.Out), HideChart: true,
	}
	return printAs(a.Out, f.format, shown, func() error { return shown.Print(a.Out) })
}

func (f *statusFlags) objectStatus(ctx context.Context, a *app, in *release.Inspector, object string) (err error) {
	var status *release.ObjectStatus
	switch {
	case f.version != 0:
		return errors.New("--revision is for a release, not for KIND/NAME")
	case f.follow:
		if status, err = in.WatchObject(ctx, object, f.watchOptions()); err != nil {
			return f.watchFailed(ctx, a, err)
		}
	default:
		status, err = in.ObjectStatus(ctx, object)
	}
	if err != nil {
		return err
	}
	f.display.Settle()
	return printAs(a.Out, f.format, status.Progress, func() error {
		if status.Watched { // the display has already printed it
			return nil
		}
		return view.Rollouts(a.Out, a.style(a.Out), []rollout.Event{status.Event})
	})
}
