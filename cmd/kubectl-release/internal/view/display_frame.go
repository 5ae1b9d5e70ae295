package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/kubectl-release/internal/words"
	"example.com/kubectl-release/pkg/kube"
)

// displayStep is work under way that is not a rollout: a hook or a large apply.
type displayStep struct {
	title       string
	hook        kube.Ref // set if the work is a hook
	detail      string   // what the hook is waiting for
	done, total int      // total is 0 for work that has no parts
	since       time.Time
	logged      time.Time // when a log last had a line about it
	kept        int       // of the deletions that are done
}

// isHook compares only kind and name, since a hook is announced before its group and namespace are known.
func (step *displayStep) isHook(ref kube.Ref) bool { return step.hook.String() == ref.String() }

// stepDelay hides very short work, so that the screen does not flicker.
const stepDelay = 200 * time.Millisecond

func (step *displayStep) lines(s Style, columns int) []string {
	if time.Since(step.since) < stepDelay {
		return nil
	}
	line := step.title
	if step.total > 0 {
		line += columnGap + progressBar(s, step.done, step.total)
	}
	lines := []string{withCorner(line, s.Dim(clock(step.since)), columns)}
	for _, line := range Wrap(step.detail, columns-2) {
		lines = append(lines, "  "+line)
	}
	return lines
}

func progressBar(s Style, done, total int) string {
	const columns = 24
	full := min(done, total) * columns / total
	return fmt.Sprintf("%s%s %d of %d", s.Green(strings.Repeat("█", full)), s.Dim(strings.Repeat("░", columns-full)), done, total)
}

func clock(since time.Time) string { return time.Since(since).Truncate(time.Second).String() }

func (d *Display) waited(w displayWait) string {
	if d.opts.Simulated {
		return w.Elapsed.Truncate(time.Second).String()
	}
	return clock(w.since)
}

// waitLines draws what is being waited for in the room given: in full if that fits, and otherwise a row each.
func (d *Display) waitLines(room Size) []string {
	s, columns := d.opts.Style, min(rolloutColumns, room.Columns-1)
	// A fixed height per drawing keeps the layout stable when messages get longer or shorter.
	const drawingRows = 6
	workloads := 0
	for _, w := range d.waits {
		if w.IsWorkload() {
			workloads++
		}
	}
	if len(d.waits) == 0 || len(d.waits) > 1 && len(d.waits)+workloads*(drawingRows-1) > room.Rows {
		return d.waitRows(columns, room.Rows)
	}
	var lines []string
	for _, w := range d.waits {
		if w.IsWorkload() {
			lines = append(lines, drawRollout(s, w.Progress, d.waited(w), columns)...)
		} else {
			lines = append(lines, withCorner(s.Bold(Line(w.Ref.String()))+columnGap+rolloutSentence(w.Progress), s.Dim(d.waited(w)), columns))
		}
	}
	if len(lines) > room.Rows && len(d.waits) > 1 {
		return d.waitRows(columns, room.Rows)
	}
	return lines
}

// waitRows gives each object one row, those with a problem first, and counts those that do not fit.
func (d *Display) waitRows(columns, rows int) []string {
	if len(d.waits) == 0 {
		return nil
	}
	s := d.opts.Style
	withProblem := slices.DeleteFunc(slices.Clone(d.waits), func(w displayWait) bool { return w.Problem == "" })
	waits := append(withProblem, slices.DeleteFunc(slices.Clone(d.waits), func(w displayWait) bool { return w.Problem != "" })...)

	title := s.Bold(fmt.Sprintf("Waiting for %d of %d", len(waits), len(waits)+d.finished))
	footer := []string{s.Dim(Clip(markLegend, columns))}
	// The first object's message goes below the rows, because a row has no room for it.
	lead := "  " + Line(waits[0].Ref.String()) + ": "
	if Width(lead) > columns/2 {
		footer, lead = append(footer, Clip(lead, columns)), "    "
	}
	footer = append(footer, Clip(lead+rolloutSentence(waits[0].Progress), columns))
	if room := max(1, rows-1-len(footer)); len(waits) > room {
		shown := max(1, room-1)
		footer = slices.Insert(footer, 0, "  "+words.More(len(waits)-shown))
		waits = waits[:shown]
	}
	longestName := 0
	for _, w := range waits {
		longestName = max(longestName, Width(Line(w.Ref.String())))
	}
	var table [][]string
	for _, w := range waits {
		table = append(table, rolloutRow(s, w.Progress, columns, longestName))
	}
	lines := []string{withCorner(title, s.Dim(d.waited(d.waits[0])), columns)}
	for _, line := range Columns(table) {
		lines = append(lines, Clip("  "+line, columns))
	}
	return append(lines, footer...)
}
