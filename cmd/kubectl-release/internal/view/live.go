package view

import (
	"fmt"
	"io"
	"strings"

	"example.com/kubectl-release/pkg/redact"
)

// Size is the room on a terminal.
type Size struct{ Columns, Rows int }

const (
	eraseLine  = "\x1b[K"
	eraseBelow = "\x1b[J"
	wrapOff    = "\x1b[?7l"
	wrapOn     = "\x1b[?7h"
)

// liveBlock is the part of a terminal that is redrawn in place, below the permanent output.
//
// Between frames the cursor rests on an empty line above the block. Some terminals rewrap their lines when
// they are resized and some do not, so counting rows up from below is unreliable. But all of them keep the
// cursor on its line. The cursor is never hidden and each write resets its modes, so a killed process leaves a
// working terminal.
type liveBlock struct {
	w     io.Writer
	shown string // the frame on the screen; empty when there is none
	size  Size
}

// draw prints the permanent lines, and below them replaces the block with frame. An empty frame removes it.
func (b *liveBlock) draw(permanent, frame []string, size Size) {
	frame = frame[:min(len(frame), max(0, size.Rows-2))]
	var block strings.Builder
	for _, line := range frame {
		// The last column stays empty: a character there makes some terminals join two lines on a resize.
		block.WriteString("\r\n" + eraseLine + Clip(line, size.Columns-1))
	}
	if len(permanent) == 0 && block.String() == b.shown && (size == b.size || b.shown == "") {
		return
	}

	var out strings.Builder
	if b.shown != "" {
		out.WriteString("\r" + eraseLine)
		if len(permanent) > 0 || len(frame) == 0 {
			// From the second column, because tmux scrolls when the erase starts in the top left corner.
			out.WriteString(" " + eraseBelow + "\r")
		}
	}
	for _, line := range permanent {
		out.WriteString(line + "\n")
	}
	if len(frame) > 0 {
		// With wrapping off, the count of rows holds even if the terminal has shrunk since it was measured.
		fmt.Fprintf(&out, "%s%s%s\x1b[%dA\r%s", wrapOff, block.String(), eraseBelow, len(frame), wrapOn)
	}
	b.shown, b.size = block.String(), size
	_, _ = io.WriteString(b.w, out.String())    // a display that cannot print must not stop a deploy
	if masked, ok := b.w.(*redact.Writer); ok { // a frame ends in the middle of a line
		_ = masked.Flush()
	}
}
