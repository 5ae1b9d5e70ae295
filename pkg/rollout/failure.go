package rollout

import (
	"example.com/kubectl-release/pkg/kube"
)

// Reason is the kind of a failure.
type Reason string

// The reasons for which a wait fails.
const (
	ImagePull     Reason = "ImagePull"     // an image cannot be pulled
	CrashLoop     Reason = "CrashLoop"     // a container keeps exiting, or cannot be started
	MissingConfig Reason = "MissingConfig" // a ConfigMap, a Secret or a key is missing
	Refused       Reason = "Refused"       // a quota or an admission rule keeps pods from being created
	Rejected      Reason = "Rejected"      // kubelets refuse to run the new pods
	NoProgress    Reason = "NoProgress"    // nothing has moved for the length of the progress deadline
	TimedOut      Reason = "TimedOut"      // Options.Timeout has passed
	Unsuccessful  Reason = "Unsuccessful"  // a Job, a Pod or a custom resource reports that it has failed
	Overtaken     Reason = "Superseded"    // someone else changed or deleted the object; it is not ours to undo
)

// Failure is the verdict that an object will not get ready.
type Failure struct {
	Ref      kube.Ref `json:"ref"`
	Reason   Reason   `json:"reason"`
	Cause    string   `json:"cause"` // one line, with no period at the end
	Evidence Evidence `json:"evidence,omitzero"`
}

func (f *Failure) Error() string { return f.Ref.String() + ": " + f.Cause }

// Superseded reports whether someone else's change has replaced ours.
func (f *Failure) Superseded() bool { return f.Reason == Overtaken }

// Evidence is what the cluster knew about a failure, collected before an undo removes it.
type Evidence struct {
	Pod        string         `json:"pod,omitempty"`   // one example of the pods that fail in this way
	Alike      int            `json:"alike,omitempty"` // how many others do
	Containers []Container    `json:"containers,omitempty"`
	Events     []ClusterEvent `json:"events,omitempty"` // the last few warnings, oldest first
	// Missing says what could not be read, such as "logs: not allowed (get pods/log)".
	Missing []string `json:"missing,omitempty"`
}

// Container is the state and the log of one container.
type Container struct {
	Pod      string `json:"pod"`
	Name     string `json:"name"`
	Image    string `json:"image"`
	State    string `json:"state,omitempty"` // such as "waiting: CrashLoopBackOff" or "running, not ready"
	Message  string `json:"message,omitempty"`
	Restarts int    `json:"restarts,omitempty"`
	// ExitCode and ExitReason are those of its last exit, if it has had one.
	ExitCode   *int   `json:"exitCode,omitempty"`
	ExitReason string `json:"exitReason,omitempty"`
	Log        string `json:"log,omitempty"` // as the container wrote it, control characters included
}

// ClusterEvent is a Kubernetes Event.
type ClusterEvent struct {
	Object  string `json:"object"` // KIND/NAME
	Reason  string `json:"reason"`
	Message string `json:"message"`
	Count   int    `json:"count"`
}
