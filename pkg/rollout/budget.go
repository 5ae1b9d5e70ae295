package rollout

// Strategy is how a controller replaces pods.
type Strategy string

// The strategies of Deployments, StatefulSets and DaemonSets.
const (
	RollingUpdate Strategy = "RollingUpdate"
	Recreate      Strategy = "Recreate" // every old pod goes before a new one starts
	OnDelete      Strategy = "OnDelete" // a pod is replaced only when someone deletes it
)

// Limit is maxSurge or maxUnavailable.
type Limit struct {
	Written string `json:"written,omitempty"` // as in the spec or its default: "25%", "1"; empty if it does not apply
	Pods    int    `json:"pods"`              // as the controller resolves it
}

// Budget holds the limits within which a controller replaces pods.
type Budget struct {
	Strategy       Strategy `json:"strategy"`
	Replicas       int      `json:"replicas"` // for a DaemonSet, the nodes that should run it; 0 before it exists
	MaxSurge       Limit    `json:"maxSurge"`
	MaxUnavailable Limit    `json:"maxUnavailable"`
	Ceiling        int      `json:"ceiling"` // the most pods, terminating ones aside
	Floor          int      `json:"floor"`   // the fewest available pods that the controller itself leaves

	Partition       int  `json:"partition,omitempty"` // a StatefulSet's pods below this ordinal keep their revision
	Paused          bool `json:"paused,omitempty"`
	MinReadySeconds int  `json:"minReadySeconds,omitempty"`
}

// Effect is what a change to a workload does to its pods.
type Effect struct {
	Budget   Budget `json:"budget"`
	Template bool   `json:"template"` // the pod template changes
	Replaced int    `json:"replaced"` // pods that the controller will replace; fewer than all when it is held
	Added    int    `json:"added"`
	Removed  int    `json:"removed"`
	// Starts is true if the change may start pods or changes their template, and so is worth waiting for.
	Starts bool `json:"starts"`
}
