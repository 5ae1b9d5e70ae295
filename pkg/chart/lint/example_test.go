package lint_test

import (
	"context"
	"fmt"
	"testing"

	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/chart/lint"
)

func cronJobs(count int) *chart.Chart {
	return &chart.Chart{
		Metadata: &chart.Metadata{APIVersion: "v2", Name: "web", Version: "1.0.0"},
		Values:   map[string]any{"count": count},
		Templates: []chart.File{{Name: "templates/jobs.yaml", Data: []byte(`{{ range .Values.count }}
---
{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: job-{{ . }}}}
{{ end }}`)}},
	}
}

func ExampleCheck() {
	for _, finding := range lint.Check(context.Background(), cronJobs(1), lint.Options{}) {
		fmt.Println(finding.Severity, finding.File, finding.Message)
	}
	// Output:
	// INFO Chart.yaml icon is recommended
	// WARNING templates/jobs.yaml batch/v1beta1 CronJob is deprecated in v1.21+, unavailable in v1.25+; use batch/v1 CronJob
}

func BenchmarkCheck(b *testing.B) {
	for _, count := range []int{5, 5000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				lint.Check(b.Context(), cronJobs(count), lint.Options{})
			}
		})
	}
}
