package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/release"
)

// errDifferences is the result of diff and drift when they find something.
var errDifferences = &exitError{code: 1}

// reportFlags choose what diff and drift show.
type reportFlags struct {
	only, skip   []string
	contextLines uint16
}

func (f *reportFlags) addFlags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&f.only, "only", nil, "show only objects of this `KIND[/NAME]`; may be repeated")
	flags.StringSliceVar(&f.skip, "skip", nil, "leave out objects of this `KIND[/NAME]`; may be repeated")
	flags.Uint16VarP(&f.contextLines, "context-lines", "C", defaultContextLines, "`number` of unchanged lines around each change in a long value")
}

func (f *reportFlags) options(showSecrets bool) view.ReportOptions {
	return view.ReportOptions{ShowSecrets: showSecrets, Only: f.only, Skip: f.skip}
}

func (f *reportFlags) layout(a *app) view.Layout {
	layout := a.layout(a.Out)
	layout.ContextLines = int(f.contextLines)
	return layout
}

// checkOnly refuses an --only that selects nothing, since a slip of the pen would pass for "no differences".
func (f *reportFlags) checkOnly(changes []*plan.Change) error {
	for _, pattern := range f.only {
		if slices.ContainsFunc(changes, func(c *plan.Change) bool { return c.Ref.Matches(pattern) }) {
			continue
		}
		var kinds, named []string
		for _, c := range changes {
			kinds = append(kinds, c.Ref.Kind)
			if kind, _, _ := strings.Cut(pattern, "/"); c.Ref.Matches(kind) {
				named = append(named, c.Ref.String())
			}
		}
		if slices.Sort(kinds); len(named) == 0 {
			named = slices.Compact(kinds)
		}
		return fmt.Errorf("--only %s matches no object\nChoose from: %s", pattern, view.Clip(strings.Join(named, ", "), 600))
	}
	return nil
}

type diffOptions struct {
	plan      planFlags
	report    reportFlags
	format    string
	revisions string
}

func diffCommand(a *app) *cobra.Command {
	var o diffOptions
	cmd := &cobra.Command{
		Use:   "diff NAME (CHART | --revision A..B)",
		Short: "Show what an upgrade would change, and why",
		Long: `Show the plan that upgrade --install would carry out with the same flags: each field with its cause, and
each workload with what happens to its pods. Nothing is written, and Secrets are masked.

  + added   ~ changed   ! an outside edit is reverted   - removed   = kept   ± deleted and made again

Exits with 0 if there is no difference, 1 if there is one, and 2 on an error.`,
		Example: `  kubectl release diff web ./chart -f prod.yaml --set image.tag=1.5
  kubectl release diff web ./chart --only Deployment --skip Deployment/worker
  kubectl release diff web ./chart -o markdown > comment.md
  kubectl release diff web --revision 3..5`,
		Annotations:       map[string]string{errorCodeAnnotation: "true"},
		Args:              argsBetween(1, 2),
		ValidArgsFunction: completeArgs(a.completeReleases, a.completeCharts),
	}
	o.plan.addFlags(cmd)
	var chartFlags []*pflag.Flag
	cmd.Flags().VisitAll(func(f *pflag.Flag) { chartFlags = append(chartFlags, f) })
	o.report.addFlags(cmd.Flags())
	cmd.Flags().StringVar(&o.revisions, "revision", "", "compare two recorded revisions, `A..B`; A alone compares with the latest")
	addChoiceFlag(cmd, &o.format, "output", "o", "output format", "plan", "unified", "json", "markdown", "html")
	_ = cmd.RegisterFlagCompletionFunc("revision", a.completeRevisions)

	noteIdleFlags := addIdleFlags(cmd, upgradeCommand(a))

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		noteIdleFlags(a.ErrOut)
		if cmd.Flags().Changed("revision") {
			unused := slices.IndexFunc(chartFlags, func(f *pflag.Flag) bool { return f.Changed && f.Name != "show-secrets" })
			switch {
			case len(args) > 1:
				return errors.New("--revision compares two recorded revisions, so it takes no chart")
			case unused >= 0:
				return fmt.Errorf("--revision compares two recorded revisions, so it takes no --%s", chartFlags[unused].Name)
			}
			return o.between(cmd.Context(), a, args[0])
		}
		if len(args) == 1 {
			return fmt.Errorf("give a chart, or --revision A..B\nFor what has changed in the cluster, see 'kubectl release drift %s'", args[0])
		}
		p, err := o.plan.preview(cmd.Context(), a, args[0], args[1])
		if err != nil {
			return err
		}
		return o.print(a, p, view.NewReport(p, o.report.options(o.plan.showSecrets)))
	}
	return cmd
}

// addIdleFlags lets a command line of upgrade be a command line of diff. It adds the flags that only say how a
// plan is carried out, and returns a function that says which of them were given.
func addIdleFlags(cmd, upgrade *cobra.Command) (note func(io.Writer)) {
	var idle []*pflag.Flag
	upgrade.Flags().VisitAll(func(f *pflag.Flag) {
		if cmd.Flags().Lookup(f.Name) == nil {
			f.Hidden, idle = true, append(idle, f)
			cmd.Flags().AddFlag(f)
		}
	})
	return func(w io.Writer) {
		var given []string
		for _, f := range idle {
			if f.Changed && f.Name != "install" { // which diff implies
				given = append(given, "--"+f.Name)
			}
		}
		if len(given) > 0 {
			_, _ = fmt.Fprintf(w, "Note: the plan does not depend on %s.\n", strings.Join(given, ", "))
		}
	}
}

func (o *diffOptions) between(ctx context.Context, a *app, name string) error {
	from, to, err := parseRevisionRange(o.revisions)
	if err != nil {
		return err
	}
	r, err := a.openRelease(ctx, name, nil)
	if err != nil {
		return err
	}
	p, err := r.Between(ctx, from, to)
	if err != nil {
		return err
	}
	return o.print(a, p, view.NewComparison(p, from, o.report.options(o.plan.showSecrets)))
}

// parseRevisionRange reads A..B. For A or A.., the second revision is 0, which stands for the latest.
func parseRevisionRange(text string) (from, to int, err error) {
	first, second, _ := strings.Cut(text, "..")
	if from, err = strconv.Atoi(first); err == nil && second != "" {
		to, err = strconv.Atoi(second)
	}
	if err != nil || from < 1 || second != "" && to < 1 {
		return 0, 0, fmt.Errorf("--revision %q: give two revision numbers, such as 3..5, or one to compare with the latest", text)
	}
	return from, to, nil
}

func (o *diffOptions) print(a *app, p *release.Plan, report *view.Report) error {
	err := o.report.checkOnly(p.Changes)
	if err != nil {
		return err
	}
	switch layout := o.report.layout(a); o.format {
	case "unified":
		err = errors.Join(report.Unified(a.Out, layout), report.PrintRemarks(a.ErrOut, a.layout(a.ErrOut)))
	case "json":
		err = view.JSON(a.Out, report)
	case "markdown":
		err = report.Markdown(a.Out, layout)
	case "html":
		err = report.Page(a.Out, layout)
	default:
		err = report.Print(a.Out, layout)
	}
	switch {
	case err != nil:
		return err
	case p.Err() != nil:
		return fmt.Errorf("the %s would be refused:\n%w", p.Operation, p.Err())
	case report.Changed:
		return errDifferences
	}
	return nil
}
