package release

import (
	"context"
	"errors"

	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

// Ending says how an operation has ended.
type Ending string

// The ways to end.
const (
	EndedInSuccess   Ending = "succeeded"
	EndedUnchanged   Ending = "unchanged"
	EndedAsDryRun    Ending = "dry-run"
	EndedInFailure   Ending = "failed"
	EndedByInterrupt Ending = "interrupted"
)

// Outcome summarizes an operation for a script.
type Outcome struct {
	Ending Ending `json:"outcome"`
	// These four are not set if the operation was refused before its first write.
	Operation Operation `json:"operation,omitempty"`
	Name      string    `json:"name,omitempty"`
	Namespace string    `json:"namespace,omitempty"`
	Revision  int       `json:"revision,omitempty"` // as in Plan
	// Undone is as in FailedError. After an upgrade, UndoRevision is the revision that has restored the last good one.
	Undone       bool `json:"undone"`
	UndoRevision int  `json:"undoRevision,omitempty"`

	Cause string `json:"cause,omitempty"`
	// Object and Reason are set if a rollout or a hook has failed.
	Object    kube.Ref       `json:"object,omitzero"`
	Reason    rollout.Reason `json:"reason,omitempty"`
	Aftermath []string       `json:"aftermath,omitempty"`
}

// OutcomeOf summarizes what an operation has returned. Either of result and err may be nil, and ctx is the operation's.
func OutcomeOf(ctx context.Context, result *Result, err error) *Outcome {
	o := &Outcome{Ending: EndedInSuccess}
	if result != nil {
		record, p := result.Record, result.Plan // Offline gives no plan
		o.Name, o.Namespace, o.Revision = record.Name, record.Namespace, record.Version
		if p != nil {
			o.Operation, o.Revision = p.Operation, p.Revision
		}
		if p == nil || record.Info.Description == dryRunDescription {
			o.Ending = EndedAsDryRun
		} else if p.Operation != Test && p.Unchanged() {
			o.Ending = EndedUnchanged
		}
	}
	if err == nil {
		return o
	}
	o.Ending, o.Cause = EndedInFailure, err.Error()
	if ctx.Err() != nil {
		o.Ending = EndedByInterrupt
	}
	if failure, ok := errors.AsType[*rollout.Failure](err); ok {
		o.Object, o.Reason = failure.Ref, failure.Reason
	}
	if failed, ok := errors.AsType[*FailedError](err); ok {
		o.Cause, o.Undone, o.Aftermath = failed.Cause.Error(), failed.Undone, failed.Aftermath
	}
	if o.Undone && o.Operation == Upgrade {
		o.UndoRevision = o.Revision + 1
	}
	return o
}
