package view

import (
	"fmt"
	"io"
	"strings"
	"time"

	"example.com/kubectl-release/pkg/rollout"
)

// rolloutEnd is what stays on the screen when the wait for an object is over. A brief one leaves out the graph.
func rolloutEnd(s Style, e rollout.Event, brief bool, columns int) []string {
	title := stateMark(s, e.State) + " " + rolloutTitle(s, e.Progress)
	t := e.Timeline
	if t == nil {
		return []string{title + ": " + rolloutSentence(e.Progress)}
	}
	if brief && e.State == rollout.Ready {
		return []string{fmt.Sprintf("%s %s: %s, peak %d (ceiling %d), low %d (floor %d)", stateMark(s, e.State), Line(e.Ref.String()),
			shortDuration(t.Duration), t.Peak, e.Budget.Ceiling, t.Low, e.Budget.Floor)}
	}
	lines := []string{withCorner(title, s.Dim(shortDuration(t.Duration)), columns)}
	lines = append(lines, timelineLines(s, t, e.Budget)...)
	for _, line := range Wrap(rolloutSentence(e.Progress), columns-2) {
		lines = append(lines, "  "+line)
	}
	return lines
}

// timelineLines graphs pods and available pods over the time of a rollout, with the peak and the low.
func timelineLines(s Style, t *rollout.Timeline, b rollout.Budget) []string {
	most, fewest := timelineSlices(t)
	top := max(t.Peak, b.Ceiling, 1)
	return Columns([][]string{
		{"  pods", s.Cyan(sparkline(most, top)), fmt.Sprintf("peak %d at %s", t.Peak, shortDuration(t.PeakAt)), fmt.Sprint("ceiling ", b.Ceiling)},
		{"  available", s.Green(sparkline(fewest, top)), fmt.Sprintf("low %d at %s", t.Low, shortDuration(t.LowAt)), fmt.Sprint("floor ", b.Floor)},
	})
}

// timelineSlices cuts a timeline into equal slices of time, and returns the most pods and the fewest available
// ones in each, so that no extreme falls between two samples. The first and last show the ends themselves.
func timelineSlices(t *rollout.Timeline) (most, fewest []int) {
	const slices = 22
	if len(t.Steps) == 0 {
		return nil, nil
	}
	current, rest := t.Steps[0].Pods, t.Steps[1:]
	most, fewest = []int{current.Total()}, []int{current.Available()}
	for i := range time.Duration(slices) {
		high, low := current.Total(), current.Available()
		for len(rest) > 0 && (rest[0].At <= t.Duration*(i+1)/slices || i == slices-1) {
			current, rest = rest[0].Pods, rest[1:]
			high, low = max(high, current.Total()), min(low, current.Available())
		}
		most, fewest = append(most, high), append(fewest, low)
	}
	return append(most, current.Total()), append(fewest, current.Available())
}

func sparkline(values []int, top int) string {
	levels := []rune("_▁▂▃▄▅▆▇")
	var line strings.Builder
	for _, value := range values {
		line.WriteRune(levels[divideUp(min(value, top)*(len(levels)-1), top)])
	}
	return line.String()
}

// Failure prints why a rollout or a hook failed, with the evidence.
func Failure(w io.Writer, s Style, f *rollout.Failure) error {
	return writeLines(w, failureLines(s, f))
}

func failureLines(s Style, f *rollout.Failure) []string {
	lines := []string{s.Red("✗ "+Line(f.Ref.String())+" failed: ") + Line(f.Cause)}
	evidence := f.Evidence
	if evidence.Pod != "" {
		line := "  Pod " + Line(evidence.Pod)
		if evidence.Alike > 0 {
			line += fmt.Sprintf(", and %d more like it", evidence.Alike)
		}
		lines = append(lines, line)
	}
	for _, c := range evidence.Containers {
		lines = append(lines, containerLines(s, c)...)
	}
	if len(evidence.Events) > 0 {
		lines = append(lines, "  Events")
	}
	for _, e := range evidence.Events {
		line := "    " + Line(e.Object+" "+e.Reason+": "+e.Message)
		if e.Count > 1 {
			line += s.Dim(fmt.Sprintf(" (×%d)", e.Count))
		}
		lines = append(lines, line)
	}
	for _, missing := range evidence.Missing {
		lines = append(lines, s.Dim("  Could not read "+Line(missing)))
	}
	return lines
}

func containerLines(s Style, c rollout.Container) []string {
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
	if c.Message != "" {
		lines = append(lines, "      "+Line(c.Message))
	}
	return append(lines, logLines(s, "      ", c.Log)...)
}

// logLines sets a log behind a rule, so that nothing in it can pass for a line of ours.
func logLines(s Style, indent, log string) []string {
	var lines []string
	for line := range strings.Lines(log) {
		lines = append(lines, indent+s.Dim("│ ")+Text(strings.TrimRight(line, "\r\n")))
	}
	return lines
}
