package merge

import "testing"

func TestAtomicMaps(t *testing.T) {
	policy := kindOf("networking.k8s.io/v1", "NetworkPolicy", "spec: {policyTypes: [Ingress], %s}")
	const narrowed = "podSelector: {matchLabels: {only: this}}"
	run(t, []story{
		{name: "a default-deny policy", kind: policy, base: "podSelector: {}", live: narrowed, desired: "podSelector: {}",
			want: "podSelector: {}", fields: "revert podSelector.matchLabels atomic"},
		{name: "one that leaves its selector out", kind: policy, live: narrowed, want: "podSelector: {}", fields: "revert podSelector.matchLabels atomic"},
		{name: "the chart changes it too", kind: service, base: "selector: {a: a}", live: "selector: {a: a, b: b}", desired: "selector: {a: c}",
			want: "selector: {a: c}", fields: "change selector.a changed; remove selector.b atomic"},
		{name: "the chart drops it", kind: podSpec, base: "nodeSelector: {a: a}", live: "nodeSelector: {a: a, b: b}",
			fields: "remove nodeSelector.a recorded-base; remove nodeSelector.b atomic"},
		{name: "the chart never had it", kind: podSpec, live: "nodeSelector: {b: b}", want: "=", fields: "keep nodeSelector.b never-ours"},
		{name: "a default in it", kind: container, base: "env: [{name: A, valueFrom: {fieldRef: {fieldPath: a}}}]",
			live:    "env: [{name: A, valueFrom: {fieldRef: {fieldPath: a, apiVersion: v1}}}]",
			desired: "env: [{name: A, valueFrom: {fieldRef: {fieldPath: a}}}]", want: "="},
		{name: "a Pod's, which cannot change", kind: kindOf("v1", "Pod", "spec: {nodeSelector: {%s}}"), base: "a: a", live: "a: a, b: b",
			desired: "a: a", want: "=", fields: "keep nodeSelector.b never-ours"},
		{name: "Argo Rollouts", kind: service, base: "selector: {a: a}", live: "selector: {a: a, rollouts-pod-template-hash: b}",
			desired: "selector: {a: a}", want: "=", fields: "keep selector.rollouts-pod-template-hash never-ours"},
		{name: "a custom resource with no schema", kind: widget, base: "pick: {a: a}", live: "pick: {a: a, b: b}", desired: "pick: {a: a}",
			want: "pick: {a: a}", fields: "revert pick.b atomic", setup: editedBy("kubectl-edit", `{"f:spec": {"f:pick": {}}}`)},
		{name: "one whose map is not atomic", kind: widget, base: "pick: {a: a}", live: "pick: {a: a, b: b}", desired: "pick: {a: a}",
			want: "=", fields: "keep pick.b never-ours", setup: editedBy("kubectl-edit", `{"f:spec": {"f:pick": {"f:b": {}}}}`)},
	})
}
