package release

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/redact"
	"example.com/kubectl-release/pkg/rollout"
)

// Health says whether a release, or one object, works at this moment. It holds no secrets.
type Health struct {
	Name      string         `json:"name"` // KIND/NAME for an object
	Namespace string         `json:"namespace"`
	Revision  int            `json:"revision,omitempty"`
	Status    history.Status `json:"status,omitempty"`
	// Healthy is true if there is no problem.
	Healthy bool `json:"healthy"`
	// AvailablePods and WantedPods add up the workloads.
	AvailablePods int       `json:"availablePods"`
	WantedPods    int       `json:"wantedPods"`
	Problems      []Problem `json:"problems"`
}

// Problem is one reason why a release is not healthy.
type Problem struct {
	Ref      kube.Ref         `json:"ref,omitzero"` // not set for a problem of the release itself
	Message  string           `json:"message"`
	Evidence rollout.Evidence `json:"evidence,omitzero"`
}

// Health checks the named release, and collects the evidence on what is wrong. A healthy release has its latest
// revision deployed, all its objects there and ready, and no container in a crash loop.
func (in *Inspector) Health(ctx context.Context, name string) (*Health, error) {
	in.discoverAhead(ctx)
	h, err := in.store.Read(ctx, name)
	if err != nil {
		return nil, err
	}
	if _, err := h.Find(0); err != nil {
		return nil, err
	}
	return in.healthOf(ctx, h, true)
}

// HealthOfAll checks each release that is installed. One that cannot be checked gets that error as its problem.
// Evidence takes several requests for each problem, so it is optional.
func (in *Inspector) HealthOfAll(ctx context.Context, withEvidence bool) ([]*Health, error) {
	in.discoverAhead(ctx)
	histories, err := in.store.List(ctx)
	if err != nil {
		return nil, err
	}
	all := eachInstalled(histories, func(h *history.History) *Health {
		health, err := in.healthOf(ctx, h, withEvidence)
		if err != nil {
			health = newHealth(currentRevision(h))
			health.add(kube.Ref{}, in.Secrets.Text("It cannot be checked: "+err.Error()))
		}
		return health
	})
	return all, context.Cause(ctx)
}

// ObjectHealth is Health for one object, named as in ObjectStatus.
func (in *Inspector) ObjectHealth(ctx context.Context, object string) (*Health, error) {
	target, err := in.findObject(ctx, object)
	if err != nil {
		return nil, err
	}
	targets := []rollout.Target{target}
	events, err := in.survey(ctx, targets)
	if err != nil {
		return nil, err
	}
	health := &Health{Name: events[0].Ref.String(), Namespace: events[0].Ref.Namespace, Healthy: true, Problems: []Problem{}}
	health.judge(events)
	if !health.Healthy {
		in.NoteOwners(ctx, target.Object) // before its logs are quoted
	}
	return health, in.addEvidence(ctx, health, targets)
}

// currentRevision is the latest revision, unless that is only the lock of a repair.
func currentRevision(h *history.History) *history.Revision {
	if n := len(h.Revisions); n > 1 && h.Latest().Purpose() == history.ForRepair {
		return h.Revisions[n-2]
	}
	return h.Latest()
}

func newHealth(r *history.Revision) *Health {
	return &Health{Name: r.Name, Namespace: r.Namespace, Revision: r.Version, Status: r.Status, Healthy: true, Problems: []Problem{}}
}

func (in *Inspector) healthOf(ctx context.Context, h *history.History, withEvidence bool) (*Health, error) {
	revision := currentRevision(h)
	health := newHealth(revision)
	if revision.Status == history.Uninstalled {
		health.add(kube.Ref{}, "It is uninstalled.")
		return health, nil
	}
	status, err := in.live(ctx, revision)
	if err != nil {
		return nil, err
	}
	events, err := in.rollouts(ctx, status, func() { in.noteRelease(ctx, ownerOf(h)) })
	if err != nil {
		return nil, err
	}
	if status.Holder != nil {
		health.add(kube.Ref{}, status.Holder.String()+".")
	} else if revision.Status != history.Deployed {
		health.add(kube.Ref{}, in.Secrets.Text(fmt.Sprintf("Revision %d is %s: %s", revision.Version, revision.Status, status.Record.Info.Description)))
	}
	health.judge(events)
	health.judgeAbsent(status.Resources)
	if withEvidence {
		err = in.addEvidence(ctx, health, status.targets())
	}
	return health, err
}

func (h *Health) add(ref kube.Ref, message string) {
	h.Healthy, h.Problems = false, append(h.Problems, Problem{Ref: ref, Message: message})
}

func (h *Health) judge(events []rollout.Event) {
	for _, e := range events {
		h.AvailablePods += e.Pods.Available()
		h.WantedPods += e.Budget.Replicas
		if !isHealthy(e) {
			h.add(e.Ref, cmp.Or(e.Problem, e.Message))
		}
	}
}

func isHealthy(e rollout.Event) bool {
	switch {
	case e.Problem != "":
		return false
	case e.State == rollout.Held: // by its own spec
		return e.Pods.Available() >= e.Budget.Replicas
	case e.State == rollout.Waiting: // a Job may run for hours, and many kinds never get a status
		return e.Ref.IsJob() || e.Unanswered > 0
	}
	return e.State == rollout.Ready
}

func (h *Health) judgeAbsent(groups []*Resources) {
	for _, group := range groups {
		for _, name := range slices.Sorted(maps.Keys(group.Absent)) {
			ref := kube.Ref{Group: group.Resource.Group, Kind: group.Resource.Kind, Name: name}
			switch reason := group.Absent[name]; {
			case reason == absentMissing:
				h.add(ref, "It does not exist.")
			case reason == absentNotServed, rollout.IsWorkload(ref):
				h.add(ref, strings.ToUpper(reason[:1])+reason[1:]+".")
			}
		}
	}
}

// addEvidence diagnoses the first few of the targets that have a problem.
func (in *Inspector) addEvidence(ctx context.Context, health *Health, targets []rollout.Target) error {
	const most = 10
	var troubled []rollout.Target
	var problems []*Problem
	for _, target := range targets {
		at := slices.IndexFunc(health.Problems, func(p Problem) bool { return p.Ref == kube.RefOf(target.Object) })
		if at >= 0 && len(troubled) < most {
			troubled, problems = append(troubled, target), append(problems, &health.Problems[at])
		}
	}
	if len(troubled) == 0 {
		return nil
	}
	all, err := rollout.Diagnose(ctx, in.client, troubled)
	for i, evidence := range all {
		in.podSecrets.note(ctx, in.client, in.Secrets, troubled[i].Object)
		problems[i].Evidence = redact.Strings(in.Secrets, evidence)
	}
	return err
}
