package rollout

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"example.com/kubectl-release/internal/words"
	"example.com/kubectl-release/pkg/kube"
)

// examineController looks for what the controller reports, beside the symptoms of the pods.
func (t *tracker) examineController(e examiner) {
	c := &t.counts
	if c.Starting > 0 || len(c.leaving) > 0 || t.ref.IsJob() && len(c.fresh) > 0 {
		t.busyAt = e.now // its own pods may be about to free the quota
	}
	message := t.refusal(e.diagnostics)
	if message == "" {
		t.refusedAt = time.Time{}
		return
	}
	t.refusedAt = cmp.Or(t.refusedAt, e.now)
	s := symptom{reason: Refused, cause: clause("pods cannot be created", withoutPodName(message)), stuck: t.busyAt != e.now}
	// A controller doubles its pause after each refusal, so its next try may take as long as the time since the first
	// refusal.
	from := latest(t.refusedAt, t.busyAt, e.graceFrom)
	grace := refusalGrace + from.Sub(t.refusedAt)
	if demand, ok := parseQuotaRefusal(message); ok {
		t.quota, s.contended, s.demand = demand.quota, true, demand
		switch quota := e.quotas[kube.Ref{Kind: kube.Quotas.Kind, Namespace: t.ref.Namespace, Name: demand.quota}]; {
		case quota == nil && t.busyAt.After(t.refusedAt):
			grace = longRefusalGrace
		case quota != nil && demand.fits(quota):
			t.busyAt = e.now
			s = symptom{cause: "quota " + demand.quota + " has room again; waiting for the controller to retry"}
		case quota != nil:
			grace = refusalGrace
		}
	} else if words.Mentions(message, "failed calling webhook") {
		grace = longRefusalGrace
	}
	if s.reason != "" {
		s.due = from.Add(grace)
	}
	if s.worse(t.symptom) {
		t.symptom, t.alike = s, 0
	}
}

// withoutPodName removes the start of a refusal, because it holds a pod name that differs on each try.
func withoutPodName(message string) string {
	if _, cause, found := strings.Cut(message, `" is forbidden: `); found && !words.Mentions(message, "create claim") {
		return cause
	}
	return strings.TrimPrefix(message, "Error creating: ")
}

// refusal returns the reason why the controller could not create a pod that is still missing.
func (t *tracker) refusal(s *diagnostics) string {
	c := &t.counts
	if t.ref.Kind == deployment {
		return deploymentRefusal(t.workload, c.newSet)
	}
	w := s.warnings[warningKey{t.current.GetUID(), failedCreate}]
	b := t.progress.Budget
	switch {
	case t.ref.IsJob():
		if slices.ContainsFunc(t.allPods(), func(p *pod) bool { return !p.object.GetCreationTimestamp().Time.Before(w.last) }) {
			return ""
		}
	case c.Total()+c.absentNodes() >= b.Replicas && (b.MaxSurge.Pods == 0 || c.old() == 0 || c.Starting > 0):
		return ""
	case t.ref.Kind == statefulSet && c.Starting+c.OldUnready > 0:
		return "" // it is waiting for that pod, and not trying to create the next
	}
	return w.Message
}

func deploymentRefusal(w, newSet *workload) string {
	if progressing := w.status.Conditions.get("Progressing"); progressing.Reason == "ReplicaSetCreateError" && newSet == nil {
		return progressing.Message
	}
	// The Deployment's own condition may be a copy of an old ReplicaSet's.
	if failure := cmp.Or(newSet, w).status.Conditions.get("ReplicaFailure"); w.observed() && failure.holds() && failure.Reason == failedCreate {
		return failure.Message
	}
	return ""
}
