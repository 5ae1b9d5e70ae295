package apply

import (
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/kube"
)

// Progress reports one object of the release that has been written or deleted.
type Progress struct {
	Ref    kube.Ref    `json:"ref"`
	Action plan.Action `json:"action"`
	// Done and Total count the objects of one phase.
	Done  int `json:"done"`
	Total int `json:"total"`
	// Reason says why an object is kept after all. The action is Keep then.
	Reason string `json:"reason,omitempty"`
}

// Hooks have events of their own, and the Namespace comes before the plan is shown.
func isCounted(step plan.Step) bool {
	return step.Change.Hook == nil && step.Phase != plan.PhaseNamespace
}

// count brings the totals up to date with the stages that are left.
func (r *Run) count(stages []plan.Stage) {
	for _, count := range r.counts {
		count.Total = count.Done
	}
	for _, stage := range stages {
		if r.counts[stage.Phase] == nil {
			r.counts[stage.Phase] = &Progress{}
		}
		for _, step := range stage.Steps {
			if step.Completes() && isCounted(step) {
				r.counts[stage.Phase].Total++
			}
		}
	}
}

func (r *Run) progress(step plan.Step, action plan.Action, reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if isCounted(step) && r.opts.OnProgress != nil {
		count := r.counts[step.Phase]
		count.Done++
		r.opts.OnProgress(Progress{Ref: step.Change.Ref, Action: action, Done: count.Done, Total: count.Total, Reason: reason})
	}
}

// skip counts an object that needs no write any more. now is its new change, or nil if it is gone.
func (r *Run) skip(step plan.Step, now *plan.Change) {
	if now != nil && now.Action == plan.Keep {
		r.progress(step, plan.Keep, now.Reason)
	} else {
		r.progress(step, step.Change.Action, "")
	}
}
