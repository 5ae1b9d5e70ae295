package view

import (
	"fmt"
	"time"

	"example.com/kubectl-release/internal/words"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

// A quiet log shows the start of a wait, each new problem and the result. In between it prints a reminder at these
// intervals, so that a CI system does not stop the job for having no output.
const (
	firstReminder = 10 * time.Second
	laterReminder = 30 * time.Second
)

// quietLines is a change in a quiet log. at is the object's place among the waits, or -1 if it is new.
func (d *Display) quietLines(e rollout.Event, at int) []string {
	if d.reminder == nil {
		d.remindAfter(firstReminder)
	}
	few := d.finished+len(d.waits) < fewWorkloads
	switch {
	case at < 0 && few:
		return d.logLines(e, true)
	case few && !e.IsWorkload() && !e.Ref.IsJob() && e.Message != d.waits[at].Message: // a message from its controller
		return d.logLines(e, false)
	case few && e.Settling && !d.waits[at].Settling: // explains why the wait continues with all pods running
		return d.logLines(e, false)
	case e.Problem != "" && (at < 0 || e.Problem != d.waits[at].Problem):
		return d.logLines(e, false)
	}
	return nil
}

func (d *Display) remindAfter(pause time.Duration) {
	var timer *time.Timer
	timer = time.AfterFunc(pause, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.reminder == timer {
			d.print(d.reminderLines()...)
			d.remindAfter(laterReminder)
		}
	})
	d.reminder = timer
}

// reminderLines shows the current waits: one line each if there are few, and otherwise one line for all.
func (d *Display) reminderLines() []string {
	const few = 3
	var lines []string
	var refs []kube.Ref
	for _, w := range d.waits {
		w.Elapsed = time.Since(w.since)
		lines, refs = append(lines, rolloutLogLine(w.Event)), append(refs, w.Ref)
	}
	if len(lines) > few {
		return []string{fmt.Sprintf("%6s Waiting for %d of %d: %s", d.waited(d.waits[0]), len(refs), len(refs)+d.finished, Line(words.Some(refs)))}
	}
	if d.step != nil && d.step.hook.Kind != "" {
		lines = append(lines, fmt.Sprintf("%6s %s", clock(d.step.since), joinPresent(": ", d.step.title, d.step.detail)))
	}
	return lines
}

// loggedEnd is the end of a rollout that has replaced pods, on one line and with no graph.
func loggedEnd(s Style, e rollout.Event) string {
	t, text := e.Timeline, rolloutSentence(e.Progress)
	if e.State == rollout.Failed { // the failure follows, with the cause
		text = podCounts(e.Pods)
	}
	figures := fmt.Sprintf("(%s; peak %d, low %d)", shortDuration(t.Duration), t.Peak, t.Low)
	return stateMark(s, e.State) + " " + rolloutTitle(s, e.Progress) + ": " + text + " " + s.Dim(figures)
}
