package view

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/kubectl-release/pkg/rollout"
)

func TestQuietLogHasTheStartEachProblemAndTheEnd(t *testing.T) {
	var out strings.Builder
	d := NewDisplay(&out, DisplayOptions{Quiet: true})
	defer d.Settle()
	for n := range 8 {
		e := rollingOf("web", 8, rollout.Pods{New: n, Old: 8 - n})
		if n == 3 || n == 4 {
			e.Problem = "No node has room."
		}
		d.Rollout(e)
	}
	last := rollingOf("web", 8, rollout.Pods{New: 8})
	last.State, last.Message = rollout.Ready, "Done."
	last.Timeline = &rollout.Timeline{Peak: 10, Low: 6, Duration: 4 * time.Second, Steps: []rollout.Step{{Pods: rollout.Pods{Old: 8}}}}
	d.Rollout(last)
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	if len(lines) != 4 || !strings.HasSuffix(lines[2], "No node has room.") || lines[3] != "✓ Deployment/web   pod template 6 → 7: Done. (4.0s; peak 10, low 6)" {
		t.Error(out.String())
	}
}

func TestReminderSumsUpManyWaits(t *testing.T) {
	d := &Display{finished: 20}
	for i := range 80 {
		d.waits = append(d.waits, displayWait{Event: rollingOf(fmt.Sprint("w", i), 4, rollout.Pods{Old: 4}), since: time.Now()})
	}
	if lines := d.reminderLines(); len(lines) != 1 || !strings.Contains(lines[0], "Waiting for 80 of 100: Deployment/w0") {
		t.Error(lines)
	}
	d.waits = d.waits[:2]
	if lines := d.reminderLines(); len(lines) != 2 || !strings.Contains(lines[1], "Deployment/w1: 4 old") {
		t.Error(lines)
	}
}
