package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Kinds are written in Helm's order. Each stage costs a round trip, so adjacent kinds that do not depend on each other
// share a stage.

var (
	// configurationKinds are what pods read or are checked against. No controller needs one of them before another.
	configurationKinds = []string{
		"NetworkPolicy", "PodDisruptionBudget", "ServiceAccount", "Secret", "ConfigMap",
		"ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding",
	}
	workloadKinds = []string{"DaemonSet", "Deployment", "HorizontalPodAutoscaler", "StatefulSet", "CronJob"}

	// A pod gets the addresses of the Services that exist when it starts, and its program may need the CRDs.
	writeGroups = [][]string{
		slices.Concat(configurationKinds, []string{"PersistentVolumeClaim", "CustomResourceDefinition", "Service"}),
		workloadKinds,
	}
	// Pods stop long after their workload is deleted, so what routes to them need not be deleted before it.
	deleteGroups = [][]string{slices.Concat(workloadKinds, []string{"Ingress", "Service"}), configurationKinds}
)

func inOneGroup(groups [][]string, a, b *Change) bool {
	return slices.ContainsFunc(groups, func(kinds []string) bool {
		has := func(c *Change) bool {
			return slices.Contains(kinds, c.Ref.Kind) && (isCRD(c.Ref) || !isCustom(c.Resource))
		}
		return has(a) && has(b)
	})
}

// writtenTogether relies on the dry run: a write that the server accepts now depends on no earlier one for admission.
func (p *Plan) writtenTogether(a, b *Change) bool {
	_, checkedElsewhere := p.newNamespaces[b.Ref.Namespace]
	switch {
	case a.Ref.Kind == b.Ref.Kind:
		return true
	case b.Writes() && (b.check != checkPassed || checkedElsewhere):
		return false
	case b.Desired != nil && b.Desired.Object["type"] == string(corev1.SecretTypeServiceAccountToken):
		return false // a controller deletes it if its ServiceAccount is not there
	}
	return inOneGroup(writeGroups, a, b)
}

func deletedTogether(a, b *Change) bool {
	return a.Hook != nil || a.Ref.Kind == b.Ref.Kind || inOneGroup(deleteGroups, a, b)
}

// groups splits changes into sequences whose changes can be written together with the first one.
func groups(changes []*Change, together func(a, b *Change) bool) [][]*Change {
	var runs [][]*Change
	for len(changes) > 0 {
		size := 1
		for size < len(changes) && together(changes[0], changes[size]) {
			size++
		}
		runs, changes = append(runs, changes[:size]), changes[size:]
	}
	return runs
}
