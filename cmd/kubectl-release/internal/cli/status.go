package cli

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/release"
)

type statusFlags struct {
	watchFlags
	version     int
	format      string
	follow      bool
	showSecrets bool
}

func statusCommand(a *app) *cobra.Command {
	var f statusFlags
	cmd := &cobra.Command{
		Use:   "status NAME|KIND/NAME",
		Short: "Show a release, its objects and its rollouts",
		Long: `Show a release, its objects and its rollouts; or one object, whether a release has it or not.

With --watch, follow the rollouts to their end, and exit with 1 if one fails. Nothing is undone.`,
		Example: `  kubectl release status web
  kubectl release status deployment/web --watch
  kubectl release status web --revision 2 --output json`,
		Args:              argsBetween(1, 1),
		ValidArgsFunction: completeArgs(a.completeReleases),
		RunE:              func(cmd *cobra.Command, args []string) error { return f.run(cmd.Context(), a, args[0]) },
	}
	a.addRevisionFlag(cmd, &f.version)
	addOutputFlag(cmd, &f.format)
	cmd.Flags().BoolVarP(&f.follow, "watch", "w", false, "follow the rollouts until they have ended")
	cmd.Flags().BoolVar(&f.showSecrets, "show-secrets", false, "do not mask secrets in the notes, JSON and YAML")
	f.addFlags(cmd)
	// Helm 3 needs these two for what is always shown here.
	for _, name := range []string{"show-desc", "show-resources"} {
		cmd.Flags().Bool(name, true, "")
		_ = cmd.Flags().MarkDeprecated(name, "the description and the objects are always shown")
	}
	return cmd
}

func (f *statusFlags) run(ctx context.Context, a *app, name string) error {
	if !f.follow && (f.flags.Changed("timeout") || f.flags.Changed("settle") || f.flags.Changed("events")) {
		return errors.New("--timeout, --settle and --events are for a wait\nAdd --watch, or leave them out")
	}
	if err := f.begin(a); err != nil {
		return err
	}
	if strings.Contains(name, "/") {
		return f.objectStatus(ctx, a, name)
	}
	// Only a watch, JSON and YAML show what the objects of other revisions hold.
	var noted sync.WaitGroup
	if f.follow || f.format != "table" {
		owner := plan.Owner{Name: name, Namespace: a.namespace()}
		noted.Go(func() { a.noteRelease(ctx, owner) })
	}
	if f.follow {
		noted.Wait()
		if err := f.watchRelease(ctx, a, name); err != nil {
			return err
		}
	}
	status, err := f.read(ctx, a, name)
	if err != nil {
		return err
	}
	noted.Wait()
	shown := *status
	if !f.showSecrets && f.format != "table" {
		shown.Record, shown.Resources = release.RedactRecord(a.secrets, status.Record), release.RedactResources(a.secrets, status.Resources)
	}
	return printAs(a.Out, f.format, shown, func() error {
		if err := status.PrintHeader(a.Out); err != nil {
			return err
		}
		if err := view.Resources(a.Out, status.Style, status.Resources); err != nil {
			return err
		}
		if err := f.printRollouts(ctx, a, status); err != nil {
			return err
		}
		return shown.PrintDetails(a.Out)
	})
}

func (f *statusFlags) read(ctx context.Context, a *app, name string) (*view.Status, error) {
	client, err := a.cluster()
	if err != nil {
		return nil, err
	}
	go func() { _, _ = client.Discover(ctx) }() // overlaps the read of the record; LiveResources gets any error again
	revision, err := a.revision(ctx, name, f.version)
	if err != nil {
		return nil, err
	}
	status := &view.Status{Style: a.style(a.Out), Holder: revision.Holder(), HideChart: true}
	status.Record, status.Resources, err = a.liveRelease(ctx, client, revision)
	return status, err
}
