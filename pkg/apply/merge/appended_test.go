package merge

import "testing"

func TestListsThatAreSets(t *testing.T) {
	account := kindOf("v1", "ServiceAccount", "imagePullSecrets: [%s]")
	by := func(manager string) func(*Input) { return editedBy(manager, `{"f:imagePullSecrets": {}}`) }
	const a, b, theirs = "{name: a}", "{name: b}", "{name: theirs}"
	const both = a + "," + theirs
	webhook := kindOf("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "webhooks: [{name: w, namespaceSelector: {%s}}]")
	enforced := editedBy("admissionsenforcer", `{"f:webhooks": {'k:{"name":"w"}': {"f:namespaceSelector": {}}}}`)
	const terms = "matchExpressions: [{key: control-plane, operator: DoesNotExist}]"
	run(t, []story{
		{name: "a controller's item stays", kind: account, base: a, live: both, desired: a, want: "=", fields: "keep imagePullSecrets appended", setup: by("openshift")},
		{name: "the chart changes its own", kind: account, base: a, live: both, desired: b, want: b + "," + theirs, fields: "change imagePullSecrets appended", setup: by("openshift")},
		{name: "the chart drops its own", kind: account, base: a, live: both, want: theirs, fields: "change imagePullSecrets appended", setup: by("openshift")},
		{name: "after our own write", kind: account, base: a, live: both, desired: a, want: "=", fields: "keep imagePullSecrets appended", setup: by("helm")},
		{name: "a person's item goes", kind: account, base: a, live: both, desired: a, want: a, fields: "revert imagePullSecrets reverted", setup: by("kubectl-patch")},
		{name: "an item of ours was edited", kind: account, base: a, live: theirs, desired: a, want: a, fields: "revert imagePullSecrets reverted", setup: by("openshift")},
		{name: "a webhook's terms", kind: webhook, base: "matchLabels: {a: a}", live: "matchLabels: {a: a}, " + terms, desired: "matchLabels: {a: b}",
			want: "matchLabels: {a: b}, " + terms, setup: enforced,
			fields: "change webhooks[w].namespaceSelector.matchLabels.a changed; keep webhooks[w].namespaceSelector.matchExpressions never-ours"},
		{name: "a policy's terms", kind: kindOf("networking.k8s.io/v1", "NetworkPolicy", "spec: {podSelector: {%s}}"), live: terms,
			fields: "revert podSelector.matchExpressions atomic", setup: editedBy("operator", `{"f:spec": {"f:podSelector": {}}}`)},
	})
}
