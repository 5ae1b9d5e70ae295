package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/kube"
)

// resolveRecreate accepts kubectl's spellings of a kind, and refuses a name that does not select one object.
func (o *Observation) resolveRecreate(discovery *kube.Discovery) error {
	o.request.Recreate = slices.Clone(o.request.Recreate)
	for i, pattern := range o.request.Recreate {
		parts := strings.Split(pattern, "/")
		if len(parts) != 2 && len(parts) != 3 {
			return fmt.Errorf("--recreate %s: name the object as KIND/NAME or NAMESPACE/KIND/NAME", pattern)
		}
		selected := o.selectedBy(pattern)
		if res, found := discovery.Find(parts[len(parts)-2]); found && len(selected) == 0 {
			parts[len(parts)-2] = res.Kind
			selected = o.selectedBy(strings.Join(parts, "/"))
		}
		switch len(selected) {
		case 0:
			return fmt.Errorf("--recreate %s: the release has no such object", pattern)
		case 1:
			o.request.Recreate[i] = selected[0]
		default:
			return fmt.Errorf("--recreate %s: the release has one in several namespaces; say which of %s", pattern, someOf(selected))
		}
	}
	return nil
}

// selectedBy returns the full pattern of each wanted or dropped object that pattern matches.
func (o *Observation) selectedBy(pattern string) []string {
	var selected []string
	add := func(ref kube.Ref) {
		if ref.Matches(pattern) && !slices.Contains(selected, ref.Pattern()) {
			selected = append(selected, ref.Pattern())
		}
	}
	for _, at := range o.desired {
		add(at.ref)
	}
	for _, p := range o.dropped {
		add(p.ref)
	}
	return selected
}

func (o *Observation) recreates(ref kube.Ref) bool {
	return o.live[ref] != nil && slices.ContainsFunc(o.request.Recreate, ref.Matches)
}

// prepareRecreate allows for what recreating a holder of data does. What it holds goes with it and must be made
// again. One that is in use would not go, and a deletion cannot be taken back.
func (o *Observation) prepareRecreate(ctx context.Context, r *Reader) (err error) {
	for i, holder := range o.desired {
		if !o.request.DeleteData || !HoldsData(holder.ref) || !o.recreates(holder.ref) || holder.problem != "" {
			continue
		}
		if o.desired[i].problem, err = o.whyNotRecreate(ctx, r, holder.ref); err != nil {
			return err
		}
		for _, at := range o.desired {
			if holds(holder.ref, at) {
				o.live[at.ref] = nil
			}
		}
	}
	return nil
}

func (o *Observation) whyNotRecreate(ctx context.Context, r *Reader, ref kube.Ref) (string, error) {
	mayBeFreed := len(o.request.earlierCode()) > 0 || slices.ContainsFunc(o.dropped, func(p *past) bool { return o.recreates(p.ref) })
	switch {
	case o.holdsRecords(ref):
		return "it holds the release's records; uninstall the release and install it again", nil
	case mayBeFreed:
	case isVolume(ref) && nested.Get[string](o.live[ref].Object, "status", "phase") == "Bound":
		return "it cannot go while it is bound; delete its claim first", nil
	case isClaim(ref):
		pods, err := r.List(ctx, kube.Pods, ref.Namespace)
		if err != nil && !apierrors.IsForbidden(err) {
			return "", err
		}
		for _, pod := range pods {
			if mounts(pod, ref.Name) && pod.GetDeletionTimestamp() == nil && nested.Get[string](pod.Object, "spec", "nodeName") != "" {
				return fmt.Sprintf("it cannot go while %s uses it; first scale that pod's workload to 0, or delete the pod", kube.RefOf(pod)), nil
			}
		}
	}
	return "", nil
}
