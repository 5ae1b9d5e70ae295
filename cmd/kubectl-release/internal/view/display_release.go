package view

import (
	"cmp"
	"fmt"
	"time"

	"example.com/kubectl-release/pkg/apply"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/release"
)

// Release shows one event of a deploy. It prints no values but images and counts.
func (d *Display) Release(e release.Event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.opts.JSON {
		event := eventJSON{Event: e}
		if e.Plan != nil {
			event.Plan = shortReport(e.Plan)
		}
		d.printJSON(event)
		return
	}
	s := d.opts.Style
	switch e.Type {
	case release.EventPlan, release.EventReplan:
		if d.settle(); e.Plan != d.confirmed {
			d.print(shortReport(e.Plan).lines(d.layout())...)
		}
	case release.EventStep:
		d.write(*e.Step)
	case release.EventHook:
		d.hook(*e.Hook)
	case release.EventRollout:
		d.rollout(*e.Rollout)
	case release.EventLog:
		d.print(logLines(s, s.Dim(Line(e.Log.Pod+"/"+e.Log.Container))+" ", e.Log.Text+"\n")...)
	case release.EventWaiting:
		// These lines are rate-limited, because many CRDs can be slow to be established at the same time.
		if time.Since(d.lastWaiting) >= logPause {
			d.lastWaiting = time.Now()
			d.print(fold([]string{s.Yellow("… ") + Text(capitalize(e.Message))}, d.layout().Columns)...)
		}
	case release.EventNotice:
		d.print(d.layout().noticeLines(e.Message)...)
	case release.EventFailure:
		d.settle()
		if e.Failure != nil {
			d.print(d.layout().failureLines(e.Failure)...)
		} else {
			d.print(s.Red("✗ ") + Text(e.Message))
		}
	case release.EventUndo:
		d.settle()
		d.print("", s.Yellow("↩ ")+s.Bold(Text(capitalize(e.Message))))
	}
}

func (d *Display) layout() Layout {
	l := Layout{Style: d.opts.Style, short: true}
	if d.opts.Size != nil {
		l.Columns = d.opts.Size().Columns - 1
	}
	return l
}

// logPause is how often a log gets a line about a long run of writes.
const logPause = 2 * time.Second

// write counts one object that has been applied or deleted.
func (d *Display) write(step apply.Progress) {
	doing, done := "Applying", "Applied"
	if step.Action == plan.Delete || step.Action == plan.Keep {
		doing, done = "Deleting", "Deleted"
	}
	if d.step == nil || d.step.title != doing {
		d.step = &displayStep{title: doing, since: time.Now(), logged: time.Now()}
	}
	d.step.done, d.step.total = step.Done, step.Total
	if step.Action == plan.Keep {
		d.step.kept++
		d.print("= Kept " + Line(step.Ref.String()+": "+step.Reason))
	}
	switch {
	case d.step.kept == step.Total:
		d.step = nil
		d.print()
	case step.Done >= step.Total:
		what := plural(step.Total-d.step.kept, "object")
		if step.Total == 1 {
			what = Line(step.Ref.String())
		}
		d.step = nil
		d.print(d.opts.Style.Green("✓ ") + done + " " + what)
	case d.opts.Size == nil && time.Since(d.step.logged) >= logPause:
		d.step.logged = time.Now()
		d.print(fmt.Sprintf("… %s: %d of %d objects", doing, step.Done, step.Total))
	default:
		d.print()
	}
}

func (d *Display) hook(h release.HookEvent) {
	s, title := d.opts.Style, Line(h.Event+" hook "+h.Ref.String())
	runs := chart.RunsPods(h.Ref.Kind)
	if h.Phase == "Running" {
		d.step = &displayStep{title: title, hook: h.Ref, since: time.Now()}
		if d.opts.Size == nil && runs {
			d.print("… " + title)
		}
		if d.opts.Quiet && runs {
			d.remindAfter(firstReminder)
		}
		d.print()
		return
	}
	line := s.Green("✓ ") + title
	if h.Phase == "Failed" {
		line = s.Red("✗ ") + title
	}
	if runs && d.step != nil && d.step.isHook(h.Ref) {
		line += columnGap + s.Dim(shortDuration(time.Since(d.step.since)))
	}
	var lines []string
	if runs || h.Phase == "Failed" {
		lines = append(lines, line)
	}
	for _, c := range h.Logs {
		lines = append(lines, s.Dim("  log of "+Line(c.Pod+", container "+c.Name)))
		lines = append(lines, logLines(s, "  ", cmp.Or(c.Log, "(empty)"))...)
	}
	d.step = nil
	d.print(lines...)
}
