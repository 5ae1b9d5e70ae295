package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/kubectl-release/pkg/rollout"
)

// rolloutEnd is what stays on the screen when the wait for an object is over.
func (d *Display) rolloutEnd(e rollout.Event) []string {
	s, t, columns := d.opts.Style, e.Timeline, d.columns()
	name := stateMark(s, e.State) + " " + s.Bold(Line(e.Ref.String()))
	switch {
	case t == nil:
		return fold([]string{name + ": " + rolloutSentence(e.Progress)}, d.layout().Columns)
	case e.State == rollout.Ready && !replacedPods(t): // no pod was replaced, so the limits did not apply
		return fold([]string{name + ": " + rolloutSentence(e.Progress) + " " + s.Dim("("+shortDuration(t.Duration)+")")}, d.layout().Columns)
	case e.State == rollout.Ready && e.Pods.New == e.Budget.Replicas && d.finished+len(d.waits) > fewWorkloads:
		corner := fmt.Sprintf("peak %d, low %d %6s", t.Peak, t.Low, shortDuration(t.Duration))
		if d.opts.Size != nil && Width(name)+len(corner) >= columns {
			return []string{name, Pad("", columns-len(corner)) + s.Dim(corner)}
		}
		return []string{Pad(name, columns-len(corner)-1) + " " + s.Dim(corner)}
	case d.opts.Size == nil && !d.opts.Simulated && replacedPods(t):
		return []string{loggedEnd(s, e)}
	}
	lines := []string{withCorner(stateMark(s, e.State)+" "+rolloutTitle(s, e.Progress), s.Dim(shortDuration(t.Duration)), columns)}
	if replacedPods(t) {
		lines = append(lines, timelineLines(s, t, e.Budget, columns)...)
	}
	if e.State == rollout.Failed && !d.opts.Simulated { // the failure follows, with the cause
		return append(lines, "  "+podCounts(e.Pods))
	}
	for _, line := range Wrap(rolloutSentence(e.Progress), columns-2) {
		lines = append(lines, "  "+line)
	}
	return lines
}

func replacedPods(t *rollout.Timeline) bool {
	return slices.ContainsFunc(t.Steps, func(step rollout.Step) bool { return step.Pods.Old+step.Pods.OldUnready+step.Pods.Terminating > 0 })
}

// timelineLines graphs the pods over the time of a rollout, with the peak and the low.
func timelineLines(s Style, t *rollout.Timeline, b rollout.Budget, columns int) []string {
	const besideGraph = 52
	top, periods := max(t.Peak, b.Ceiling, 1), timelinePeriods(t, max(4, columns-besideGraph))
	graph := func(extreme func([]int) int, count func(rollout.Pods) int) string {
		var values []int
		for _, period := range periods {
			var counts []int
			for _, step := range period {
				counts = append(counts, count(step.Pods))
			}
			values = append(values, extreme(counts))
		}
		return sparkline(values, top)
	}
	updated := func(p rollout.Pods) int { return p.New }
	return Columns([][]string{
		{"  pods", s.Cyan(graph(slices.Max, rollout.Pods.Total)), fmt.Sprintf("peak %d at %s", t.Peak, shortDuration(t.PeakAt)), fmt.Sprint("ceiling ", b.Ceiling)},
		{"  available", s.Cyan(graph(slices.Min, rollout.Pods.Available)), fmt.Sprintf("low %d at %s", t.Low, shortDuration(t.LowAt)), fmt.Sprint("floor ", b.Floor)},
		{"  new", s.Green(graph(slices.Max, updated)), fmt.Sprintf("%d of %d", t.Steps[len(t.Steps)-1].Pods.New, b.Replicas)},
	})
}

// timelinePeriods cuts a timeline into n equal periods, and returns the steps that held during each, so that no
// extreme falls between two samples. The first step and the last are added as periods of their own.
func timelinePeriods(t *rollout.Timeline, n int) [][]rollout.Step {
	periods, last := [][]rollout.Step{t.Steps[:1]}, 0
	for i := range n {
		first := last
		for last+1 < len(t.Steps) && (t.Steps[last+1].At <= t.Duration*time.Duration(i+1)/time.Duration(n) || i == n-1) {
			last++
		}
		periods = append(periods, t.Steps[first:last+1])
	}
	return append(periods, t.Steps[last:])
}

func sparkline(values []int, top int) string {
	levels := []rune("_▁▂▃▄▅▆▇")
	var line strings.Builder
	for _, value := range values {
		line.WriteRune(levels[divideUp(min(value, top)*(len(levels)-1), top)])
	}
	return line.String()
}
