package cli

import (
	"cmp"
	"io"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"
	"k8s.io/klog/v2"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/release"
)

// progressFlags choose how a command shows its progress.
type progressFlags struct {
	events string
	flags  *pflag.FlagSet
}

func (f *progressFlags) addFlags(cmd *cobra.Command) {
	f.flags = cmd.Flags()
	addChoiceFlag(cmd, &f.events, "events", "", "how to show progress (auto is a live view on a terminal and a short log elsewhere; plain prints a line for each change; json prints to stdout)", "auto", "plain", "json")
}

// start returns the display for the command's events, and sends the server's warnings through it. Call it
// before the first request, and Settle the display before printing anything else.
func (f *progressFlags) start(a *app) *view.Display {
	w, opts := a.ErrOut, view.DisplayOptions{Style: a.style(a.ErrOut)}
	switch {
	case f.events == "json":
		w, opts.JSON = a.Out, true
		// Every line of stdout must be JSON, so a result in any other format goes to stderr.
		if output := f.flags.Lookup("output"); output == nil || output.Value.String() != "json" {
			a.Out = a.ErrOut
		}
	case f.events == "auto" && canRedraw(w):
		opts.Size = func() view.Size { return terminalSize(w) }
	case f.events == "auto":
		opts.Quiet = true
	}
	display := view.NewDisplay(w, opts)
	a.onWarning, a.showsProgress = display.Warn, true
	return display
}

// canRedraw is also false with -v, because log lines would break the redrawn lines.
func canRedraw(w io.Writer) bool {
	return isTerminal(w) && os.Getenv("TERM") != "dumb" && !klog.V(1).Enabled()
}

// terminalSize measures w, and returns 80 by 24 if it has no size.
func terminalSize(w io.Writer) view.Size {
	var columns, rows int
	if file, ok := fileOf(w); ok {
		columns, rows, _ = term.GetSize(int(file.Fd()))
	}
	return view.Size{Columns: cmp.Or(max(columns, 0), 80), Rows: cmp.Or(max(rows, 0), 24)}
}

// layout returns the style and the width for printing a plan to w.
func (a *app) layout(w io.Writer) view.Layout {
	layout := view.Layout{Style: a.style(w), ContextLines: defaultContextLines}
	if isTerminal(w) {
		layout.Columns = terminalSize(w).Columns
	}
	return layout
}

const defaultContextLines = 3

// printPlan prints the full plan, with values.
func (a *app) printPlan(w io.Writer, plan *release.Plan, showSecrets bool) error {
	return view.NewReport(plan, view.ReportOptions{ShowSecrets: showSecrets}).Print(w, a.layout(w))
}
