package view

import (
	"time"

	"example.com/kubectl-release/pkg/rollout"
)

// eventJSON is one line of --events json. Type says which of the other fields are set.
type eventJSON struct {
	Time    time.Time        `json:"time"`
	Type    string           `json:"type"`
	Message string           `json:"message,omitempty"`
	Rollout *rollout.Event   `json:"rollout,omitempty"`
	Failure *rollout.Failure `json:"failure,omitempty"`
}

func (d *Display) printJSON(e eventJSON) {
	e.Time = time.Now().UTC()
	_ = JSON(d.block.w, e) // a display that cannot print must not stop a deploy
}
