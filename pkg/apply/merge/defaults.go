package merge

import (
	"strings"
	"sync"
)

// defaults holds what the API server puts in a built-in field that is left out, by Schema.id. An empty map
// stands for a struct that it adds and then fills with that struct's own defaults. A default that is missing
// here costs a dry run; a wrong one hides a change, so a test checks the table against a real server.
var defaults = sync.OnceValue(func() map[string]any {
	filled := map[string]any{}
	all := map[string]any{}
	for _, group := range []map[string]any{podDefaults(filled), workloadDefaults(filled), otherDefaults(filled)} {
		for ids, value := range group {
			for id := range strings.FieldsSeq(ids) {
				all[id] = value
			}
		}
	}
	return all
})

func podDefaults(filled map[string]any) map[string]any {
	return map[string]any{
		"PodSpec.dnsPolicy":                     "ClusterFirst",
		"PodSpec.restartPolicy":                 "Always",
		"PodSpec.schedulerName":                 "default-scheduler",
		"PodSpec.securityContext":               filled,
		"PodSpec.terminationGracePeriodSeconds": 30,
		"Container.terminationMessagePath":      "/dev/termination-log",
		"Container.terminationMessagePolicy":    "File",
		"ContainerPort.protocol":                "TCP",

		"Probe.timeoutSeconds Probe.successThreshold": 1,
		"Probe.periodSeconds":                         10,
		"Probe.failureThreshold":                      3,
		"HTTPGetAction.path":                          "/",
		"HTTPGetAction.scheme":                        "HTTP",
		"GRPCAction.service":                          "",

		"ObjectFieldSelector.apiVersion":                  "v1",
		"ResourceFieldSelector.divisor":                   "0",
		"FileKeySelector.optional":                        false,
		"HostPathVolumeSource.type":                       "",
		"ServiceAccountTokenProjection.expirationSeconds": 3600,

		"ConfigMapVolumeSource.defaultMode SecretVolumeSource.defaultMode":      0o644,
		"DownwardAPIVolumeSource.defaultMode ProjectedVolumeSource.defaultMode": 0o644,
	}
}

func workloadDefaults(filled map[string]any) map[string]any {
	return map[string]any{
		"DeploymentSpec.replicas StatefulSetSpec.replicas ReplicaSetSpec.replicas ReplicationControllerSpec.replicas": 1,
		"DeploymentSpec.revisionHistoryLimit StatefulSetSpec.revisionHistoryLimit DaemonSetSpec.revisionHistoryLimit": 10,

		"DeploymentStrategy.type StatefulSetUpdateStrategy.type DaemonSetUpdateStrategy.type": "RollingUpdate",
		"DeploymentStrategy.rollingUpdate DaemonSetUpdateStrategy.rollingUpdate":              filled,
		"StatefulSetUpdateStrategy.rollingUpdate":                                             filled,
		"RollingUpdateDeployment.maxSurge RollingUpdateDeployment.maxUnavailable":             "25%",
		"RollingUpdateDaemonSet.maxSurge RollingUpdateStatefulSetStrategy.partition":          0,
		"RollingUpdateDaemonSet.maxUnavailable":                                               1,

		"DeploymentSpec.progressDeadlineSeconds":               600,
		"StatefulSetSpec.podManagementPolicy":                  "OrderedReady",
		"StatefulSetSpec.persistentVolumeClaimRetentionPolicy": filled,

		"StatefulSetPersistentVolumeClaimRetentionPolicy.whenDeleted": "Retain",
		"StatefulSetPersistentVolumeClaimRetentionPolicy.whenScaled":  "Retain",

		"PersistentVolumeClaim.apiVersion":  "v1",
		"PersistentVolumeClaim.kind":        "PersistentVolumeClaim",
		"PersistentVolumeClaimStatus.phase": "Pending",

		"CronJobSpec.concurrencyPolicy":                 "Allow",
		"CronJobSpec.suspend":                           false,
		"CronJobSpec.successfulJobsHistoryLimit":        3,
		"CronJobSpec.failedJobsHistoryLimit":            1,
		"PodFailurePolicyOnPodConditionsPattern.status": "True",
		"HorizontalPodAutoscalerSpec.minReplicas":       1,
		"HPAScalingRules.selectPolicy":                  "Max",
	}
}

func otherDefaults(filled map[string]any) map[string]any {
	return map[string]any{
		"ServicePort.protocol EndpointPort.protocol NetworkPolicyPort.protocol": "TCP",
		"PersistentVolumeClaimSpec.volumeMode PersistentVolumeSpec.volumeMode":  "Filesystem",

		"ServiceSpec.type":                                   "ClusterIP",
		"ServiceSpec.sessionAffinity":                        "None",
		"ServiceSpec.internalTrafficPolicy":                  "Cluster",
		"ServiceSpec.externalTrafficPolicy":                  "Cluster",
		"ServiceSpec.allocateLoadBalancerNodePorts":          true,
		"ClientIPConfig.timeoutSeconds":                      10800,
		"Secret.type":                                        "Opaque",
		"RoleRef.apiGroup":                                   "rbac.authorization.k8s.io",
		"PersistentVolumeSpec.persistentVolumeReclaimPolicy": "Retain",
		"StorageClass.reclaimPolicy":                         "Delete",
		"StorageClass.volumeBindingMode":                     "Immediate",
		"PriorityClass.preemptionPolicy":                     "PreemptLowerPriority",

		"ValidatingWebhook.failurePolicy MutatingWebhook.failurePolicy":         "Fail",
		"ValidatingWebhook.matchPolicy MutatingWebhook.matchPolicy":             "Equivalent",
		"ValidatingWebhook.timeoutSeconds MutatingWebhook.timeoutSeconds":       10,
		"ValidatingWebhook.namespaceSelector MutatingWebhook.namespaceSelector": filled,
		"ValidatingWebhook.objectSelector MutatingWebhook.objectSelector":       filled,
		"MatchResources.namespaceSelector MatchResources.objectSelector":        filled,

		"MatchResources.matchPolicy":                  "Equivalent",
		"ValidatingAdmissionPolicySpec.failurePolicy": "Fail",
		"MutatingWebhook.reinvocationPolicy":          "Never",
		"ServiceReference.port":                       443,
		"Rule.scope":                                  "*",
	}
}

// derivedDefault returns the function that gives a field its default from the fields beside it, or nil.
func derivedDefault(id string) func(parent map[string]any) any {
	switch id {
	case "Container.imagePullPolicy":
		return func(container map[string]any) any { return pullPolicy(text(container["image"])) }
	case "ImageVolumeSource.pullPolicy":
		return func(volume map[string]any) any { return pullPolicy(text(volume["reference"])) }
	case "ServicePort.targetPort":
		return func(port map[string]any) any { return port["port"] }
	case "NetworkPolicySpec.policyTypes":
		return policyTypes
	case "Subject.apiGroup":
		return func(subject map[string]any) any {
			if subject["kind"] == "ServiceAccount" {
				return nil
			}
			return "rbac.authorization.k8s.io"
		}
	}
	return nil
}

func pullPolicy(image string) string {
	name, _, hasDigest := strings.Cut(image, "@")
	_, tag, _ := strings.Cut(name[strings.LastIndexByte(name, '/')+1:], ":")
	if tag == "latest" || tag == "" && !hasDigest {
		return "Always"
	}
	return "IfNotPresent"
}

func policyTypes(spec map[string]any) any {
	if len(list(spec["egress"])) > 0 {
		return []any{"Ingress", "Egress"}
	}
	return []any{"Ingress"}
}
