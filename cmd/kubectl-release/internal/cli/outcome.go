package cli

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/release"
)

// sendResultEvent ends --events json with the outcome, however early the command has failed.
func (a *app) sendResultEvent(ctx context.Context, cmd *cobra.Command, err error) {
	if events := cmd.Flags().Lookup("events"); events == nil || events.Value.String() != "json" {
		return
	}
	// diff takes the flag only so that any command line of upgrade works.
	if a.showsProgress || err != nil && cmd.Annotations[errorCodeAnnotation] == "" {
		view.NewDisplay(a.masked[0], view.DisplayOptions{JSON: true}).Result(release.OutcomeOf(ctx, a.result, err))
	}
}

// printFailure gives -o json and -o yaml something to read after an error: the outcome, in the failed revision if there
// is one. It returns the error.
func (a *app) printFailure(ctx context.Context, format string, failure error) error {
	status := view.Status{Outcome: release.OutcomeOf(ctx, a.result, failure)}
	if a.result != nil && format != "table" {
		status.Record = a.result.Redacted()
	}
	_ = printAs(a.Out, format, &status, func() error { return nil }) // the failure matters more than one to print it
	return failure
}
