package cli

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/release"
)

type statusFlags struct {
	version int
	format  string
}

func statusCommand(a *app) *cobra.Command {
	var f statusFlags
	cmd := &cobra.Command{
		Use:   "status NAME",
		Short: "Show a release, its objects and its rollouts",
		Example: `  kubectl release status web
  kubectl release status web --revision 2 --output json`,
		Args:              argsBetween(1, 1),
		ValidArgsFunction: completeArgs(a.completeReleases),
		RunE:              func(cmd *cobra.Command, args []string) error { return f.run(cmd.Context(), a, args[0]) },
	}
	a.addRevisionFlag(cmd, &f.version)
	addOutputFlag(cmd, &f.format)
	// Helm 3 needs these two for what is always shown here.
	for _, name := range []string{"show-desc", "show-resources"} {
		cmd.Flags().Bool(name, true, "")
		_ = cmd.Flags().MarkDeprecated(name, "the description and the objects are always shown")
	}
	return cmd
}

func (f *statusFlags) run(ctx context.Context, a *app, name string) error {
	status, err := f.read(ctx, a, name)
	if err != nil {
		return err
	}
	return printAs(a.Out, f.format, status, func() error {
		if err := status.PrintHeader(a.Out); err != nil {
			return err
		}
		if err := view.Resources(a.Out, status.Style, status.Resources); err != nil {
			return err
		}
		return status.PrintDetails(a.Out)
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
	if status.Record, err = revision.Record(ctx); err != nil {
		return nil, err
	}
	status.Resources, err = release.LiveResources(ctx, client, status.Record)
	return status, err
}
