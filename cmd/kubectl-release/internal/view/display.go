package view

import (
	"io"
	"slices"
	"sync"
	"time"

	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/release"
	"example.com/kubectl-release/pkg/rollout"
)

// DisplayOptions say how a Display shows progress.
type DisplayOptions struct {
	Style Style
	// Size measures the terminal, and is asked before each frame. Without it, each change is one line.
	Size func() Size
	// Quiet leaves most changes out where there is no Size.
	Quiet bool
	// JSON prints each event as one line of JSON, and nothing else.
	JSON bool
	// Simulated takes the time from the events, and not from the clock.
	Simulated bool
}

// Display shows the progress of a deploy or a rollout. Finished work is printed permanently. On a terminal,
// unfinished work is redrawn below it. Its methods may be called from any goroutine.
type Display struct {
	opts DisplayOptions

	mu          sync.Mutex
	block       liveBlock
	redraw      *time.Timer // set while the block shows something
	reminder    *time.Timer // set while a quiet log waits for something
	step        *displayStep
	waits       []displayWait   // in the order of their first events
	finished    int             // workloads whose wait is over, since the last time that nothing was awaited
	unanswered  []rollout.Event // gathered for one line
	confirmed   *release.Plan   // printed in full already
	lastWaiting time.Time       // when the last "waiting" line was printed
}

// displayWait is an object that is being waited for.
type displayWait struct {
	rollout.Event
	since time.Time
}

// framePause is the time between redraws. Each redraw shows all new events, updates the timers and detects a resize.
const framePause = 80 * time.Millisecond

// NewDisplay returns a display that prints to w. Call Settle when the work is over.
func NewDisplay(w io.Writer, opts DisplayOptions) *Display {
	return &Display{opts: opts, block: liveBlock{w: w}}
}

// Warn prints a warning.
func (d *Display) Warn(text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	text = redactorOf(d.block.w).Text(text) // before it is wrapped
	if d.opts.JSON {
		d.printJSON(eventJSON{Event: release.Event{Type: "warning", Message: text}})
		return
	}
	d.print(fold([]string{d.opts.Style.Yellow("Warning: ") + Text(text)}, d.layout().Columns)...)
}

// Rollout shows a change in an object that is waited for, or reported.
func (d *Display) Rollout(e rollout.Event) {
	d.Release(release.Event{Type: release.EventRollout, Rollout: &e})
}

// Confirming settles the display for a question about plan, which the caller prints in full. The short form of
// that plan is then left out.
func (d *Display) Confirming(plan *release.Plan) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.confirmed = plan
	d.settle()
}

// Settle prints the state of any unfinished work and removes the live block, so that others may write to the
// terminal. A later event starts a new block.
func (d *Display) Settle() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.settle()
}

func (d *Display) settle() {
	var lines []string
	if d.opts.Size != nil && len(d.waits) > 0 { // a log has already printed this
		lines = d.waitLines(d.opts.Size())
	}
	d.step, d.waits, d.finished, d.reminder = nil, nil, 0, nil
	d.print(lines...)
}

func (d *Display) rollout(e rollout.Event) {
	s := d.opts.Style
	if d.step != nil && d.step.isHook(e.Ref) {
		if d.step.detail = rolloutSentence(e.Progress); d.opts.Size == nil && e.State == rollout.Waiting && e.Problem != "" {
			d.print(rolloutLogLine(e))
		}
		return
	}
	if e.Unanswered > 1 {
		d.unanswered = append(d.unanswered, e)
		if len(d.unanswered) == e.Unanswered {
			d.print(fold([]string{unansweredLine(s, d.unanswered)}, d.layout().Columns)...)
			d.unanswered = nil
		}
		return
	}
	if !e.Blocking {
		line := stateMark(s, e.State) + " " + Line(e.Ref.String()) + s.Dim(" (not waited for)") + ": " + rolloutSentence(e.Progress)
		d.print(fold([]string{line}, d.layout().Columns)...)
		return
	}
	at := d.waitFor(e.Ref)
	over := e.State != rollout.Waiting || e.Timeline != nil
	var lines []string
	if d.opts.Quiet && !over {
		lines = d.quietLines(e, at)
	} else if d.opts.Size == nil && (!over || d.opts.Simulated) {
		lines = d.logLines(e, at < 0 || d.waits[at].Budget != e.Budget)
	}
	if at < 0 {
		at, d.waits = len(d.waits), append(d.waits, displayWait{since: time.Now().Add(-e.Elapsed)})
	}
	d.waits[at].Event = e
	if over {
		lines = append(lines, d.rolloutEnd(e)...)
		d.waits, d.finished = slices.Delete(d.waits, at, at+1), d.finished+1
	}
	d.print(lines...)
}

// logLines formats a change for output that cannot be redrawn. New or changed limits are printed before it.
func (d *Display) logLines(e rollout.Event, newLimits bool) []string {
	s := d.opts.Style
	var lines []string
	if newLimits && e.IsWorkload() {
		lines = append(lines, rolloutLimits(s, e.Progress))
	}
	if !d.opts.Simulated {
		return append(lines, rolloutLogLine(e))
	}
	if newLimits {
		lines = append(lines, s.Dim(markLegend))
	}
	return append(lines, simulatedStep(s, e))
}

func (d *Display) waitFor(ref kube.Ref) int {
	return slices.IndexFunc(d.waits, func(w displayWait) bool { return w.Ref == ref })
}

func (d *Display) columns() int {
	if d.opts.Size == nil {
		return rolloutColumns
	}
	return min(rolloutColumns, d.opts.Size().Columns-1)
}

// print writes permanent lines immediately, and schedules a redraw of the live block.
func (d *Display) print(lines ...string) {
	if d.opts.Size == nil {
		_ = writeLines(d.block.w, lines) // a display that cannot print must not stop a deploy
		return
	}
	idle := d.step == nil && len(d.waits) == 0
	if len(lines) > 0 || idle {
		d.drawFrame(lines)
	}
	if d.redraw == nil && !idle {
		d.redraw = time.AfterFunc(framePause, d.tick)
	}
}

func (d *Display) tick() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.redraw = nil
	d.drawFrame(nil)
	d.print()
}

func (d *Display) drawFrame(permanent []string) {
	size := d.opts.Size()
	var frame []string
	if d.step != nil {
		frame = d.step.lines(d.opts.Style, d.columns())
	}
	frame = append(frame, d.waitLines(Size{size.Columns, size.Rows - 2 - len(frame)})...)
	d.block.draw(permanent, frame, size)
}
