package history

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"example.com/kubectl-release/pkg/kube"
)

// Follow watches the records of the named release, or of all for "", until ctx ends. For each release, at first and
// after each change, it calls changed with the statuses of the revisions that are not superseded.
func (s *Store) Follow(ctx context.Context, name string, changed func(release types.NamespacedName, statuses []Status)) error {
	selector := labelOwner + "=" + recordOwner + notSuperseded
	if name != "" {
		if err := checkName(name); err != nil {
			return err
		}
		selector += "," + labelName + "=" + name
	}
	statuses := map[types.NamespacedName]map[string]Status{} // by the name of the record
	return s.storage.client.Follow(ctx, s.storage.resource, s.namespace, kube.ListOptions{Labels: selector}, func(u kube.Update) error {
		touched := map[types.NamespacedName]bool{}
		for i, record := range slices.Concat(u.Changed, u.Deleted) {
			release := types.NamespacedName{Namespace: record.GetNamespace(), Name: record.GetLabels()[labelName]}
			touched[release] = true
			if statuses[release] == nil {
				statuses[release] = map[string]Status{}
			}
			if i < len(u.Changed) {
				statuses[release][record.GetName()] = Status(record.GetLabels()[labelStatus])
			} else {
				delete(statuses[release], record.GetName())
			}
		}
		for release := range touched {
			changed(release, slices.Collect(maps.Values(statuses[release])))
		}
		return nil
	})
}
