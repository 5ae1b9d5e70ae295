package cli

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/release"
)

// sendResultEvent prints the outcome as the last event of --events json, even if the command failed early.
func (a *app) sendResultEvent(ctx context.Context, cmd *cobra.Command, err error) {
	if events := cmd.Flags().Lookup("events"); events == nil || events.Value.String() != "json" {
		return
	}
	// diff takes the flag only so that any command line of upgrade works.
	if a.showsProgress || err != nil && cmd.Annotations[errorCodeAnnotation] == "" {
		view.NewDisplay(a.masked[0], view.DisplayOptions{JSON: true}).Result(release.OutcomeOf(ctx, a.result, err))
	}
}

// printFailure prints the outcome for -o json and -o yaml, so that scripts get a result after an error too. It includes
// the failed revision if there is one, and returns the error.
func (a *app) printFailure(ctx context.Context, format string, failure error) error {
	status := view.Status{Outcome: release.OutcomeOf(ctx, a.result, failure)}
	if a.result != nil && format != "table" {
		status.Record = a.result.Redacted()
	}
	_ = printAs(a.Out, format, &status, func() error { return nil }) // a print error must not hide the failure
	return failure
}
