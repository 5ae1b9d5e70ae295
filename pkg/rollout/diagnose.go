package rollout

import (
	"cmp"
	"context"
	"sync"
	"time"

	"example.com/kubectl-release/pkg/kube"
)

// Diagnose is Survey for targets that are known to be in trouble. It returns the evidence on each, in their order.
func Diagnose(ctx context.Context, client *kube.Client, targets []Target) ([]Evidence, error) {
	e := newSurvey(targets)
	if _, err := e.survey(ctx, client); err != nil {
		return nil, err
	}
	evidence := make([]Evidence, len(targets))
	var group sync.WaitGroup
	for i, t := range e.trackers {
		// Between two crashes a pod is ready, and has no symptom.
		crashed := firstPod(t.allPods(), func(p *pod) bool { return crashLoopAmong([]*pod{p}, time.Now()) != "" })
		t.symptom.pod, t.failure = cmp.Or(t.symptom.pod, crashed), &Failure{Reason: t.symptom.reason}
		group.Go(func() {
			collectEvidence(ctx, client, t)
			evidence[i] = t.failure.Evidence
		})
	}
	group.Wait()
	return evidence, nil
}
