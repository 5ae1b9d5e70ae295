package chart

import (
	"cmp"
	"slices"
)

// installOrder is Helm's: what others refer to comes first.
var installOrder = []string{
	"PriorityClass", "Namespace", "NetworkPolicy", "ResourceQuota", "LimitRange", "PodSecurityPolicy",
	"PodDisruptionBudget", "ServiceAccount", "Secret", "SecretList", "ConfigMap", "StorageClass", "PersistentVolume",
	"PersistentVolumeClaim", "CustomResourceDefinition", "ClusterRole", "ClusterRoleList", "ClusterRoleBinding",
	"ClusterRoleBindingList", "Role", "RoleList", "RoleBinding", "RoleBindingList", "Service", "DaemonSet", "Pod",
	"ReplicationController", "ReplicaSet", "Deployment", "HorizontalPodAutoscaler", "StatefulSet", "Job", "CronJob",
	"IngressClass", "Ingress", "APIService", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration",
}

// InstallRank orders kinds for an install, lowest first. Kinds that Helm does not list share the last rank.
func InstallRank(kind string) int {
	if rank := slices.Index(installOrder, kind); rank >= 0 {
		return rank
	}
	return len(installOrder)
}

// UninstallRank orders kinds for an uninstall, lowest first. It reverses InstallRank, but Services go before
// the workloads behind them, and kinds that Helm does not list share the last rank here too.
func UninstallRank(kind string) int {
	switch rank := InstallRank(kind); {
	case kind == "Service":
		return UninstallRank("IngressClass") + 1
	case rank == len(installOrder):
		return 2 * (rank + 1)
	default:
		return 2 * (len(installOrder) - rank)
	}
}

// compareKinds puts kinds of the same rank in alphabetical order.
func compareKinds(a, b string) int {
	if a == b {
		return 0
	}
	return cmp.Or(cmp.Compare(InstallRank(a), InstallRank(b)), cmp.Compare(a, b))
}
