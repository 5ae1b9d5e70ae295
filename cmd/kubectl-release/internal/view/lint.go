package view

import (
	"io"
	"slices"

	"example.com/kubectl-release/pkg/chart/lint"
)

// LintReport holds the findings on one chart.
type LintReport struct {
	Chart    string
	Findings []lint.Finding
}

// Has says whether a finding is at least that severe.
func (r LintReport) Has(severity lint.Severity) bool {
	return slices.ContainsFunc(r.Findings, func(f lint.Finding) bool { return f.Severity >= severity })
}

// Lint prints reports in Helm's layout. Quiet leaves out what is only information.
func Lint(w io.Writer, s Style, reports []LintReport, quiet bool) error {
	paint := map[lint.Severity]func(string) string{lint.Info: s.Dim, lint.Warning: s.Yellow, lint.Error: s.Red}
	var lines []string
	for _, report := range reports {
		lines = append(lines, s.Bold("==> Linting "+Line(report.Chart)))
		for _, finding := range report.Findings {
			line := paint[finding.Severity]("["+finding.Severity.String()+"]") + " "
			if finding.File != "" {
				line += Line(finding.File) + ": "
			}
			if !quiet || finding.Severity > lint.Info {
				lines = append(lines, line+Text(finding.Message))
			}
		}
		lines = append(lines, "")
	}
	return writeLines(w, lines)
}
