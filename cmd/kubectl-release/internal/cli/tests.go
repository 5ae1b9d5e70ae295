package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/release"
	"example.com/kubectl-release/pkg/rollout"
)

type testFlags struct {
	progress  progressFlags
	opts      release.TestOptions
	filters   []string
	hideNotes bool
}

func testCommand(a *app) *cobra.Command {
	var f testFlags
	cmd := &cobra.Command{
		Use:   "test NAME",
		Short: "Run a release's test hooks",
		Example: `  kubectl release test web --logs
  kubectl release test web --filter name=web-test-connection`,
		Args:              argsBetween(1, 1),
		ValidArgsFunction: completeArgs(a.completeReleases),
		RunE:              func(cmd *cobra.Command, args []string) error { return f.test(cmd, a, args[0]) },
	}
	f.progress.addFlags(cmd)
	cmd.Flags().BoolVar(&f.opts.Logs, "logs", false, "print the logs of the tests' pods")
	cmd.Flags().DurationVar(&f.opts.Timeout, "timeout", 0, "maximum time for each test (default: 5m)")
	cmd.Flags().StringSliceVar(&f.filters, "filter", nil, "name=TEST runs only that test, and !name=TEST leaves it out")
	cmd.Flags().BoolVar(&f.hideNotes, "hide-notes", true, "do not print the chart's notes")
	return cmd
}

func (f *testFlags) test(cmd *cobra.Command, a *app, name string) error {
	for _, filter := range f.filters {
		if test, ok := strings.CutPrefix(filter, "name="); ok {
			f.opts.Only = append(f.opts.Only, test)
		} else if test, ok := strings.CutPrefix(filter, "!name="); ok {
			f.opts.Skip = append(f.opts.Skip, test)
		} else {
			return fmt.Errorf("--filter %s: write name=TEST or !name=TEST", filter)
		}
	}
	ignoreSIGPIPE()
	display := f.progress.start(a)
	defer display.Settle()
	var logs []rollout.Container
	r, err := a.openRelease(cmd.Context(), name, func(event release.Event) {
		if event.Hook != nil && f.opts.Logs { // asked for, so they are a result and not progress
			logs, event.Hook.Logs = append(logs, event.Hook.Logs...), nil
		}
		display.Release(event)
	})
	if err != nil {
		return err
	}
	result, failure := r.Test(cmd.Context(), f.opts)
	a.result = result
	if result == nil {
		return failure
	}
	display.Settle()
	err = view.Status{Record: result.Record, Style: a.style(a.Out), HideNotes: f.hideNotes}.Print(a.Out)
	for _, container := range logs {
		fmt.Fprintf(a.Out, "\nPOD LOGS: %s (%s)\n%s\n", view.Line(container.Pod), view.Line(container.Name), view.Text(strings.TrimRight(container.Log, "\n")))
	}
	return cmp.Or(failure, err)
}
