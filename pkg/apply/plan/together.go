package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Kinds are written in Helm's order. Each stage costs a round trip, so adjacent kinds that do not depend on each other
// share a stage.

// independentKinds are groups of kinds of which no controller needs one before another.
var independentKinds = [][]string{
	{"NetworkPolicy", "PodDisruptionBudget", "ServiceAccount", "Secret", "ConfigMap", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding", "Service"},
	{"DaemonSet", "Deployment", "StatefulSet", "CronJob"},
}

func areIndependent(a, b *Change) bool {
	return !isCustom(a.Resource) && !isCustom(b.Resource) && slices.ContainsFunc(independentKinds, func(kinds []string) bool {
		return slices.Contains(kinds, a.Ref.Kind) && slices.Contains(kinds, b.Ref.Kind)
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
	return areIndependent(a, b)
}

func deletedTogether(a, b *Change) bool {
	return a.Hook != nil || a.Ref.Kind == b.Ref.Kind || areIndependent(a, b)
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
