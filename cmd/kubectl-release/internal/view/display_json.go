package view

import (
	"time"

	"example.com/kubectl-release/pkg/release"
)

// eventJSON is one line of --events json. Type says which of the other fields are set.
type eventJSON struct {
	Time time.Time `json:"time"`
	release.Event
	Plan   *Report          `json:"plan,omitempty"`
	Result *release.Outcome `json:"result,omitempty"`
}

// Result prints the last event of --events json.
func (d *Display) Result(outcome *release.Outcome) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.printJSON(eventJSON{Event: release.Event{Type: "result"}, Result: outcome})
}

func (d *Display) printJSON(e eventJSON) {
	e.Time = time.Now().UTC()
	_ = JSON(d.block.w, e) // a display that cannot print must not stop a deploy
}
