package apply

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
)

// Transient is an object that is made beside a plan and belongs to no release, as a hook does.
type Transient struct {
	Resource kube.Resource
	Object   *kube.Object
}

// Launch makes a transient object. With anew, it first deletes what an earlier run left; otherwise it updates
// that in place. A Job or a Pod is always made anew, since it could not run again, and a CRD never is.
func (e *Executor) Launch(ctx context.Context, plan *Plan, m Manifest, anew bool) (*Transient, error) {
	at, err := e.locate(ctx, plan, m)
	if err == nil {
		runs := at.ref.Is(kube.Jobs.Group, kube.Jobs.Kind) || at.ref.Is("", kube.Pods.Kind)
		t := &Transient{Resource: at.resource, Object: at.Object}
		if (anew || runs) && at.ref.Name != "" {
			if err := e.Discard(ctx, t, true); err != nil {
				return nil, err
			}
		}
		if err = e.put(ctx, plan, t, runs); err == nil {
			return t, nil
		}
	}
	return nil, fmt.Errorf("%s (%s): %s", kube.RefOf(m.Object), m.Source, plan.Redact(Describe(at.ref, err)))
}

// locate waits a little for a kind that an earlier step has only just added.
func (e *Executor) locate(ctx context.Context, plan *Plan, m Manifest) (located, error) {
	discover, settled := e.Client.Discover, time.Now().Add(settleTime)
	for attempt := 0; ; attempt++ {
		discovery, err := discover(ctx)
		if err != nil {
			return located{}, err
		}
		at := newLocator(discovery, plan.request.Owner.Namespace).place(m, plan.request.Restoring || len(plan.request.Desired) == 0)
		if at.problem == "" {
			return at, nil
		}
		coming := newLocator(discovery, "", plan.request.CRDs, plan.request.Desired, plan.request.Hooks).place(m, false).problem == ""
		if attempt > 0 && (!coming || time.Now().After(settled)) {
			return at, errors.New(at.problem)
		}
		if err := kube.Sleep(ctx, time.Duration(min(attempt, 5))*50*time.Millisecond); err != nil {
			return at, err
		}
		discover = e.Client.Rediscover
	}
}

// put creates t's object or updates the one that is there. If it was justDeleted, that one is our own create,
// whose reply was lost.
func (e *Executor) put(ctx context.Context, plan *Plan, t *Transient, justDeleted bool) error {
	opts := kube.WriteOptions{Strict: !plan.request.LaxFields}
	namespace, name := t.Object.GetNamespace(), t.Object.GetName()
	for deadline := time.Now().Add(e.timeout()); ; {
		if err := e.guard(); err != nil {
			return err
		}
		stored, err := e.Client.Create(ctx, t.Resource, t.Object, opts)
		switch {
		case apierrors.IsAlreadyExists(err) && justDeleted:
			stored, err = e.Client.Get(ctx, t.Resource, namespace, name)
		case apierrors.IsAlreadyExists(err):
			patch, _ := json.Marshal(t.Object.Object) // Create has just encoded it
			stored, err = e.Client.Patch(ctx, t.Resource, namespace, name, types.MergePatchType, patch, opts)
		case plan.ownsWebhook(err) && plan.has(func(c *Change) bool { return c.Done }) && time.Now().Before(deadline):
			if err = kube.Sleep(ctx, 500*time.Millisecond); err == nil {
				continue
			}
		}
		if err != nil {
			return err
		}
		t.Object = stored
		if c := t.change(); isCRD(c.Ref) {
			return (&run{Executor: e}).awaitEstablished(ctx, c)
		}
		return nil
	}
}

// Discard deletes a transient object, unless it is a CRD. With wait, it returns when the object is gone.
func (e *Executor) Discard(ctx context.Context, t *Transient, wait bool) error {
	c := t.change()
	if isCRD(c.Ref) {
		return nil
	}
	if err := e.guard(); err != nil {
		return err
	}
	gone, err := e.Client.Delete(ctx, t.Resource, c.Ref.Namespace, c.Ref.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
	if err == nil && wait && !gone {
		err = (&run{Executor: e}).await(ctx, c, "go", func(obj *kube.Object) bool { return obj == nil || obj.GetDeletionTimestamp() == nil })
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("%s: %w", c.Ref, err)
	}
	return nil
}

func (t *Transient) change() *Change { return &Change{Ref: kube.RefOf(t.Object), Resource: t.Resource} }

// hookChecks returns a dry run for each hook whose shape the server can judge before any step has run.
func (o *Observation) hookChecks() []*Change {
	var checks []*Change
	for _, at := range o.hooks {
		if at.served && merge.IsBuiltIn(at.resource.GVK()) && !o.request.Restoring && len(o.desired) > 0 {
			checks = append(checks, &Change{Ref: at.ref, Resource: at.resource, Source: at.Source, Action: Create, Desired: at.Object, body: at.Object, hook: true})
		}
	}
	return checks
}

// hookObstacle says why a hook may not replace the object that has its name, or "". Hooks carry no ownership marks,
// so one with none may be what the last run left.
func (p *Plan) hookObstacle(ctx context.Context, client *kube.Client, c *Change) string {
	if p.request.TakeOwnership || isCRD(c.Ref) {
		return ""
	}
	live, err := client.GetMetadata(ctx, c.Resource, c.Ref.Namespace, c.Ref.Name)
	if err != nil || OwnerOf(live).Name == "" || OwnerOf(live) == p.request.Owner {
		return ""
	}
	return fmt.Sprintf("this hook would replace an object of %s; rename it, or allow that with --take-ownership", OwnerOf(live))
}
