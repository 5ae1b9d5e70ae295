package view

import (
	"fmt"
	"strings"

	"example.com/kubectl-release/pkg/rollout"
)

// failureLines says why a rollout or a hook failed, with the evidence.
func (l Layout) failureLines(f *rollout.Failure) []string {
	head := l.Style.Red("✗ "+Line(f.Ref.String())+" failed: ") + Line(f.Cause)
	return append(fold([]string{head}, l.Columns), l.evidenceLines(f.Evidence)...)
}

func (l Layout) evidenceLines(evidence rollout.Evidence) []string {
	s := l.Style
	var lines []string
	if evidence.Pod != "" {
		line := "  Pod " + Line(evidence.Pod)
		if evidence.Alike > 0 {
			line += fmt.Sprintf(", and %d more like it", evidence.Alike)
		}
		lines = append(lines, line)
	}
	lines = fold(lines, l.Columns)
	for _, c := range evidence.Containers {
		lines = append(lines, fold(containerLines(c), l.Columns)...)
		lines = append(lines, logLines(s, "      ", c.Log)...)
	}
	if len(evidence.Events) > 0 {
		lines = append(lines, "  Events")
	}
	for _, e := range evidence.Events {
		line := "    " + Line(strings.TrimPrefix(e.Object+" ", "Pod/"+evidence.Pod+" ")+e.Reason+": "+e.Message)
		if e.Count > 1 {
			line += s.Dim(fmt.Sprintf(" (×%d)", e.Count))
		}
		lines = append(lines, fold([]string{line}, l.Columns)...)
	}
	for _, missing := range evidence.Missing {
		lines = append(lines, s.Dim("  Could not read "+Line(missing)))
	}
	return lines
}

func containerLines(c rollout.Container) []string {
	facts := []string{"image " + c.Image}
	if c.State != "" {
		facts = append(facts, c.State)
	}
	if c.ExitCode != nil {
		facts = append(facts, strings.TrimSuffix(fmt.Sprintf("exit code %d (%s)", *c.ExitCode, c.ExitReason), " ()"))
	}
	if c.Restarts > 0 {
		facts = append(facts, plural(c.Restarts, "restart"))
	}
	lines := []string{"    container " + Line(c.Name+": "+strings.Join(facts, "; "))}
	if c.Message != "" && !strings.HasSuffix(c.State, "CrashLoopBackOff") { // that message only repeats the state
		lines = append(lines, "      "+Line(c.Message))
	}
	return lines
}

// logLines prefixes each log line with a bar, so that it cannot be mistaken for the plugin's own output.
func logLines(s Style, indent, log string) []string {
	var lines []string
	for line := range strings.Lines(log) {
		lines = append(lines, indent+s.Dim("│ ")+Text(strings.TrimRight(line, "\r\n")))
	}
	return lines
}
