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
)

// errDifferences is the result of diff and drift when they find something.
var errDifferences = &exitError{code: 1}

type diffOptions struct {
	plan      planFlags
	report    reportFlags
	format    string
	revisions string
	// out and planFile are the saved plans to write and to show.
	out, planFile string
}

func diffCommand(a *app) *cobra.Command {
	var o diffOptions
	cmd := &cobra.Command{
		Use:   "diff (NAME CHART | NAME --revision A..B | --plan FILE)",
		Short: "Show what an upgrade would change, and why",
		Long: `Show what upgrade --install would change with the same flags. The plan lists each changed field with its cause,
and what happens to the pods of each workload. Nothing in the cluster changes, and Secrets are masked.

  + added   ~ changed   ! an outside edit is reverted   - removed   = kept   ± deleted and recreated

Exits with 0 if there is no difference, 1 if there is one, and 2 on an error.`,
		Example: `  kubectl release diff web ./chart -f prod.yaml --set image.tag=1.5
  kubectl release diff web ./chart --only Deployment --skip Deployment/worker
  kubectl release diff web ./chart -o markdown > comment.md
  kubectl release diff web ./chart --out plan.json
  kubectl release diff --plan plan.json -o markdown
  kubectl release diff web --revision 3..5`,
		Annotations: map[string]string{errorCodeAnnotation: "true"},
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("plan") {
				return nil // run rejects arguments with a clearer error
			}
			return argsBetween(1, 2)(cmd, args)
		},
		ValidArgsFunction: completeArgs(a.completeReleases, a.completeCharts),
	}
	o.plan.addFlags(cmd)
	var chartFlags []*pflag.Flag
	cmd.Flags().VisitAll(func(f *pflag.Flag) { chartFlags = append(chartFlags, f) })
	o.report.addFlags(cmd.Flags())
	cmd.Flags().StringVar(&o.revisions, "revision", "", "compare two recorded revisions, `A..B`; A alone compares with the latest")
	cmd.Flags().StringVar(&o.out, "out", "", "also save the plan in this `FILE`, for upgrade --plan; the file contains no secrets")
	cmd.Flags().StringVar(&o.planFile, "plan", "", "show the plan that --out saved in this `FILE`")
	cmd.MarkFlagsMutuallyExclusive("out", "plan", "revision")
	addChoiceFlag(cmd, &o.format, "output", "o", "output format", "plan", "unified", "json", "markdown", "html")
	_ = cmd.RegisterFlagCompletionFunc("revision", a.completeRevisions)

	noteIgnoredFlags := addIgnoredFlags(cmd, upgradeCommand(a))

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		noteIgnoredFlags(a.ErrOut)
		return o.run(cmd, a, args, chartFlags)
	}
	return cmd
}

func (o *diffOptions) run(cmd *cobra.Command, a *app, args []string, chartFlags []*pflag.Flag) error {
	ctx, given := cmd.Context(), cmd.Flags().Changed
	unused := slices.IndexFunc(chartFlags, func(f *pflag.Flag) bool { return f.Changed && (f.Name != "show-secrets" || given("plan")) })
	switch {
	case given("plan") && len(args) > 0:
		return errors.New("--plan shows a saved plan, so it takes no release and no chart\nTo check that the plan is still valid, use 'kubectl release upgrade NAME CHART --plan FILE --dry-run=server'")
	case given("plan") && unused >= 0:
		return fmt.Errorf("--plan shows a saved plan, so it takes no --%s", chartFlags[unused].Name)
	case given("plan"):
		return o.saved(ctx, a, given("context-lines"))
	case given("revision") && len(args) > 1:
		return errors.New("--revision compares two recorded revisions, so it takes no chart")
	case given("revision") && unused >= 0:
		return fmt.Errorf("--revision compares two recorded revisions, so it takes no --%s", chartFlags[unused].Name)
	case given("revision"):
		return o.between(ctx, a, args[0])
	case len(args) == 1:
		return fmt.Errorf("give a chart, or --revision A..B\nFor what has changed in the cluster, see 'kubectl release drift %s'", args[0])
	case given("out") && (o.out == "" || o.out == "-"):
		return errors.New("--out needs the name of a file")
	case given("out") && (given("only") || given("skip")):
		return errors.New("--out saves the whole plan, so it takes no --only or --skip\nFilter the saved plan with 'kubectl release diff --plan FILE'")
	}
	o.plan.spec.Fingerprint = given("out")
	p, err := o.plan.preview(ctx, a, args[0], args[1])
	if err != nil {
		return err
	}
	report, err := o.print(ctx, a, func(opts view.ReportOptions) *view.Report { return view.NewReport(p, opts) })
	switch {
	case err != nil:
	case p.Err() != nil:
		err = fmt.Errorf("the %s would be refused:\n%w", p.Operation, p.Err())
	case given("out"):
		err = writeSavedPlan(o.out, p, int(o.report.contextLines))
	}
	return diffResult(report, err)
}

func (o *diffOptions) saved(ctx context.Context, a *app, contextGiven bool) error {
	if contextGiven && o.format == "unified" {
		return errors.New("--context-lines cannot change the unified diff in a saved plan\nGive --context-lines together with --out, when you save the plan")
	}
	saved, err := readSavedPlan(o.planFile)
	if err != nil {
		return err
	}
	return diffResult(o.print(ctx, a, saved.Report))
}

// addIgnoredFlags lets diff accept any command line of upgrade. It adds the flags that do not affect the plan,
// and returns a function that prints which of them were given.
func addIgnoredFlags(cmd, upgrade *cobra.Command) (note func(io.Writer)) {
	var ignored []*pflag.Flag
	upgrade.Flags().VisitAll(func(f *pflag.Flag) {
		if cmd.Flags().Lookup(f.Name) == nil {
			f.Hidden, ignored = true, append(ignored, f)
			cmd.Flags().AddFlag(f)
		}
	})
	return func(w io.Writer) {
		var given []string
		for _, f := range ignored {
			if f.Changed && f.Name != "install" { // diff implies --install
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
	return diffResult(o.print(ctx, a, func(opts view.ReportOptions) *view.Report { return view.NewComparison(p, from, opts) }))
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

// print shows the part of a report that the filters select, and returns it.
func (o *diffOptions) print(ctx context.Context, a *app, newReport func(view.ReportOptions) *view.Report) (report *view.Report, err error) {
	report = newReport(view.ReportOptions{ShowSecrets: o.plan.showSecrets})
	if len(o.report.only)+len(o.report.skip) > 0 {
		if err := o.report.resolve(ctx, a, report.Refs()); err != nil {
			return nil, err
		}
		report = newReport(o.report.options(o.plan.showSecrets))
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
	return report, err
}

func diffResult(report *view.Report, err error) error {
	if err == nil && report.Changed {
		return errDifferences
	}
	return err
}
