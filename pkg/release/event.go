package release

import (
	"example.com/kubectl-release/pkg/apply"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

// EventType says what an Event reports, and so which of its fields are set.
type EventType string

// The types of events.
const (
	EventPlan    EventType = "plan"    // Plan is about to run; an undo sends its own
	EventReplan  EventType = "replan"  // the cluster has changed, and Plan holds what is now done differently
	EventStep    EventType = "step"    // Step: an object was written or deleted
	EventHook    EventType = "hook"    // Hook has started or ended
	EventRollout EventType = "rollout" // Rollout: an object's progress has changed
	EventLog     EventType = "log"     // Log: a hook or a new pod has written a line
	EventWaiting EventType = "waiting" // Message says what the operation is waiting for
	EventNotice  EventType = "notice"  // Message is something that the user should know
	EventFailure EventType = "failure" // Message is the cause; Failure has the evidence, if there is any
	EventUndo    EventType = "undo"    // Message says which revision is being restored
)

// Event is one thing that happened during an operation. Events arrive one at a time. Apart from Plan, they hold
// no secrets. Their text is as the chart or the cluster gave it, control characters included.
type Event struct {
	Type    EventType        `json:"type"`
	Message string           `json:"message,omitempty"`
	Plan    *Plan            `json:"-"`
	Step    *apply.Progress  `json:"step,omitempty"`
	Hook    *HookEvent       `json:"hook,omitempty"`
	Rollout *rollout.Event   `json:"rollout,omitempty"`
	Log     *LogLine         `json:"log,omitempty"`
	Failure *rollout.Failure `json:"failure,omitempty"`
}

// HookEvent says how far a hook has come.
type HookEvent struct {
	Event string   `json:"event"` // such as pre-upgrade or test
	Ref   kube.Ref `json:"ref"`
	Phase string   `json:"phase"` // Running, Succeeded or Failed
	// Logs are set when it has ended, if its output-log-policy asks for them.
	Logs []rollout.Container `json:"logs,omitempty"`
}
