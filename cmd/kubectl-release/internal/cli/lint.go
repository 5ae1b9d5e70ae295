package cli

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/chart/lint"
)

type lintOptions struct {
	source sourceFlags
	values valueFlags
	check  lint.Options

	strict, quiet, withSubcharts bool
}

func lintCommand(a *app) *cobra.Command {
	o := &lintOptions{}
	cmd := &cobra.Command{
		Use:   "lint [CHART...]",
		Short: "Check charts for problems, with no cluster",
		Long: `Check Chart.yaml, the values against their schema, and what the templates render. With no argument, the
chart is the current folder. Errors make the command fail; with --strict, warnings do too.`,
		Example: `  kubectl release lint ./chart
  kubectl release lint ./chart -f prod.yaml --strict`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				args = []string{"."}
			}
			return o.run(cmd.Context(), a, args)
		},
	}
	flags := cmd.Flags()
	o.source.addFlags(flags)
	o.values.addFlags(cmd)
	flags.BoolVar(&o.strict, "strict", false, "fail on warnings too")
	flags.BoolVar(&o.quiet, "quiet", false, "print only warnings and errors")
	flags.BoolVar(&o.withSubcharts, "with-subcharts", false, "check each subchart by itself too")
	flags.BoolVar(&o.check.SkipSchema, "skip-schema-validation", false, "do not check the values against values.schema.json")
	flags.Var(kubeVersionFlag{&o.check.KubeVersion}, "kube-version", "the Kubernetes version that templates see, also used to find deprecated APIs")
	return cmd
}

func (o *lintOptions) run(ctx context.Context, a *app, refs []string) error {
	user, err := o.values.read(ctx, a, o.source.fetch)
	if err != nil {
		return err
	}
	o.check.Values, o.check.Origins, o.check.Namespace = user.Map(), user.Origins, a.namespace()
	o.check.Redactor = a.secrets
	var reports []view.LintReport
	for _, ref := range refs {
		if loaded, err := o.source.load(ctx, a, ref); err != nil {
			reports = append(reports, view.LintReport{Chart: ref, Findings: []lint.Finding{{Severity: lint.Error, Message: err.Error()}}})
		} else {
			reports = append(reports, o.reports(ctx, ref, loaded)...)
		}
	}
	failed := 0
	for _, report := range reports {
		if report.Has(lint.Error) || o.strict && report.Has(lint.Warning) {
			failed++
		}
	}
	summary := fmt.Sprintf("%d chart(s) linted, %d chart(s) failed", len(reports), failed)
	if o.quiet {
		reports = slices.DeleteFunc(reports, func(report view.LintReport) bool { return !report.Has(lint.Warning) })
	}
	if err := view.Lint(a.Out, a.style(a.Out), reports, o.quiet); err != nil {
		return err
	}
	if failed > 0 {
		return errors.New(summary)
	}
	if len(reports) > 0 {
		_, err = fmt.Fprintln(a.Out, summary)
	}
	return err
}

func (o *lintOptions) reports(ctx context.Context, name string, c *chart.Chart) []view.LintReport {
	reports := []view.LintReport{{Chart: name, Findings: lint.Check(ctx, c, o.check)}}
	if o.withSubcharts {
		for _, sub := range c.Subcharts {
			reports = append(reports, o.reports(ctx, path.Join(name, "charts", sub.Name()), sub)...)
		}
	}
	return reports
}
