package release

import (
	"context"
	"sync"

	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/redact"
	"example.com/kubectl-release/pkg/rollout"
)

// podSecrets tells a redactor of the Secrets that pods read. Those need not be part of any release, and a pod may
// write their values to its log or its termination message. They are read only when such text is about to be quoted.
type podSecrets struct {
	reads sync.Map // kube.Ref -> func()
}

// note reads the Secrets of a workload, a Job or a Pod, each only once. It skips one that the user may not read.
func (p *podSecrets) note(ctx context.Context, client *kube.Client, secrets *redact.Redactor, obj *kube.Object) {
	if obj == nil {
		return
	}
	var reads sync.WaitGroup
	for _, ref := range kube.ConfigOf(obj) {
		if ref.Kind != kube.Secrets.Kind {
			continue
		}
		read, _ := p.reads.LoadOrStore(ref, sync.OnceFunc(func() {
			if secret, err := client.Get(ctx, kube.Secrets, ref.Namespace, ref.Name); err == nil {
				secrets.AddObject(secret.Object)
			}
		}))
		reads.Go(read.(func()))
	}
	reads.Wait()
}

// noteSecretsOf is podSecrets.note for an object of the operation, as it was and as it has been written.
func (op *operation) noteSecretsOf(ctx context.Context, ref kube.Ref) {
	for _, c := range op.plan.Changes {
		if c.Ref == ref {
			op.podSecrets.note(ctx, op.client, op.Secrets, c.Live)
			op.podSecrets.note(ctx, op.client, op.Secrets, c.Desired)
		}
	}
}

func (in *Inspector) noteSecretsOf(ctx context.Context, ref kube.Ref, targets []rollout.Target) {
	for _, target := range targets {
		if kube.RefOf(target.Object) == ref {
			in.podSecrets.note(ctx, in.client, in.Secrets, target.Object)
		}
	}
}
