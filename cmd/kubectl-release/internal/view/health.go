package view

import (
	"fmt"
	"io"
	"strconv"

	"example.com/kubectl-release/internal/words"
	"example.com/kubectl-release/pkg/release"
)

// Health prints whether a release or an object is healthy, and each problem with its evidence.
func Health(w io.Writer, l Layout, h *release.Health) error {
	s, title := l.Style, h.Name
	if h.Namespace != "" {
		title += " in namespace " + h.Namespace
	}
	facts := ""
	if h.Revision > 0 {
		facts = fmt.Sprintf("revision %d is %s", h.Revision, h.Status)
	}
	if h.WantedPods > 0 {
		facts = joinPresent(", ", facts, fmt.Sprintf("%d of %s available", h.AvailablePods, plural(h.WantedPods, "pod")))
	}
	if h.Healthy {
		return writeLines(w, []string{s.Green("✓ ") + Line(joinPresent(": ", title+" is healthy", facts))})
	}
	lines := []string{s.Bold(Line(joinPresent(": ", title+" is not healthy", facts)))}
	for _, problem := range h.Problems {
		lines = append(lines, fold([]string{s.Red("✗ ") + problemText(problem)}, l.Columns)...)
		lines = append(lines, l.evidenceLines(problem.Evidence)...)
	}
	return writeLines(w, lines)
}

func problemText(p release.Problem) string {
	if p.Ref.Kind == "" {
		return Line(p.Message)
	}
	return Line(p.Ref.String() + ": " + p.Message)
}

// HealthTable prints a row for each release, with its first problem.
func HealthTable(w io.Writer, s Style, all []*release.Health) error {
	const problemColumns = 120
	rows := [][]string{{"NAME", "NAMESPACE", "REVISION", "STATUS", "HEALTH", "PODS", "PROBLEM"}}
	for _, h := range all {
		health, problem := s.Green("healthy"), ""
		if !h.Healthy {
			health, problem = s.Red("unhealthy"), Clip(problemText(h.Problems[0]), problemColumns)
		}
		if len(h.Problems) > 1 {
			problem += " (" + words.More(len(h.Problems)-1) + ")"
		}
		pods := fmt.Sprintf("%d/%d", h.AvailablePods, h.WantedPods)
		rows = append(rows, []string{Line(h.Name), Line(h.Namespace), strconv.Itoa(h.Revision), s.releaseStatus(h.Status), health, pods, problem})
	}
	return Table(w, rows)
}
