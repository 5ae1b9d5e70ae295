package release

import (
	"context"
	"slices"
	"sync"

	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/redact"
	"example.com/kubectl-release/pkg/rollout"
)

// StatusOptions say which revision Status reads, and in what form.
type StatusOptions struct {
	Revision int // 0 is the latest
	// Redact masks the secrets in the record and in the objects, so that they can be printed whole.
	Redact bool
}

// Status is a revision, and its objects as they are now.
type Status struct {
	Record *history.Record
	// Holder is who is working on the revision, or nil.
	Holder    *history.Holder
	Resources []*Resources
	// Rollouts says where each workload stands, and each other object that is not ready. It holds no secrets.
	Rollouts []rollout.Event
}

// Status reads a revision of the named release and its live objects.
func (in *Inspector) Status(ctx context.Context, name string, opts StatusOptions) (*Status, error) {
	// The objects may hold what only another revision shows to be secret.
	noteRelease := sync.OnceFunc(func() { in.noteRelease(ctx, in.owner(name)) })
	if opts.Redact {
		go noteRelease()
	}
	in.discoverAhead(ctx)
	revision, err := in.store.Revision(ctx, name, opts.Revision)
	if err != nil {
		return nil, err
	}
	status, err := in.live(ctx, revision)
	if err != nil {
		return nil, err
	}
	if status.Rollouts, err = in.rollouts(ctx, status, noteRelease); err != nil {
		return nil, err
	}
	if opts.Redact {
		noteRelease()
		status.Record, status.Resources = RedactRecord(in.Secrets, status.Record), redactResources(in.Secrets, status.Resources)
	}
	return status, nil
}

// discoverAhead overlaps discovery with the read of a record. Whoever needs it gets any error again.
func (in *Inspector) discoverAhead(ctx context.Context) {
	go func() { _, _ = in.client.Discover(ctx) }()
}

// live returns a revision's status without its rollouts.
func (in *Inspector) live(ctx context.Context, revision *history.Revision) (*Status, error) {
	record, err := revision.Record(ctx)
	if err != nil {
		return nil, err
	}
	NoteSecrets(in.Secrets, record)
	groups, err := LiveResources(ctx, in.client, record)
	noteResources(in.Secrets, groups)
	return &Status{Record: record, Holder: revision.Holder(), Resources: groups}, err
}

// rollouts returns Status.Rollouts. It calls noteRelease before it quotes the cluster.
func (in *Inspector) rollouts(ctx context.Context, status *Status, noteRelease func()) ([]rollout.Event, error) {
	if events, fine := status.atRest(); fine {
		return events, nil
	}
	noteRelease()
	events, err := in.survey(ctx, status.targets())
	return slices.DeleteFunc(events, func(e rollout.Event) bool { return !e.IsWorkload() && e.State == rollout.Ready }), err
}

// atRest returns the workloads' progress if all is ready and no pod has crashed. That saves the round trip that reads
// the pods to find problems.
func (s *Status) atRest() (workloads []rollout.Event, fine bool) {
	for _, group := range s.Resources {
		if group.Related && slices.ContainsFunc(group.Objects, rollout.HasCrashed) {
			return nil, false
		}
	}
	for _, target := range s.targets() {
		progress := rollout.Report(target.Object)
		if progress.State != rollout.Ready {
			return nil, false
		}
		if progress.IsWorkload() {
			workloads = append(workloads, rollout.Event{Progress: progress, Blocking: true})
		}
	}
	return workloads, true
}

func (in *Inspector) survey(ctx context.Context, targets []rollout.Target) ([]rollout.Event, error) {
	outcome, err := rollout.Survey(ctx, in.client, targets)
	for _, result := range outcome.Results {
		if result.Problem != "" {
			in.noteSecretsOf(ctx, result.Ref, targets)
		}
	}
	return in.eventsOf(outcome), err
}

func (in *Inspector) eventsOf(outcome *rollout.Outcome) []rollout.Event {
	events := make([]rollout.Event, len(outcome.Results))
	for i, result := range outcome.Results {
		events[i] = redact.Strings(in.Secrets, result.Event)
	}
	return events
}

// targets returns the revision's live objects. Its workloads block.
func (s *Status) targets() []rollout.Target {
	var targets []rollout.Target
	for _, group := range s.Resources {
		for _, obj := range group.Objects {
			if !group.Related {
				targets = append(targets, rollout.Target{Resource: group.Resource, Object: obj, Blocking: rollout.IsWorkload(kube.RefOf(obj))})
			}
		}
	}
	return targets
}
