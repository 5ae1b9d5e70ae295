package e2e

import (
	"strings"
	"testing"

	"example.com/kubectl-release/test/testenv"
)

func TestMergeKeepsWhatAControllerAppended(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	webhook, webhookRef := mergeWebhook(e, 1)
	manifests := func(key string) []string {
		item := "[{key: " + key + ", operator: Exists}]"
		return []string{
			strings.Replace(webhook, "sideEffects:", "namespaceSelector: {matchExpressions: "+item+"}, sideEffects:", 1),
			mergeWorkload("Deployment", "replicas: 0", mergeOneContainer+", tolerations: "+item),
		}
	}
	appendAs := func(manager string) {
		for ref, path := range map[string]string{webhookRef: "/webhooks/0/namespaceSelector/matchExpressions", "deployment/web": "/spec/template/spec/tolerations"} {
			e.Kubectl("patch", ref, "--field-manager", manager, "--type=json", "-p", `[{op: add, path: `+path+`/-, value: {key: `+manager+`, operator: Exists}}]`)
		}
	}
	expect := func(keys string) {
		t.Helper()
		e.Expect(webhookRef, "{.webhooks[0].namespaceSelector.matchExpressions[*].key}", keys)
		e.Expect("deployment/web", "{.spec.template.spec.tolerations[*].key}", keys)
	}
	mergeDeploy(e, manifests("a")...)
	appendAs("kubectl-patch")
	e.Fail("drift", "app")
	mergeDeploy(e, manifests("a")...)
	expect("a")

	appendAs("platform")
	e.Run("drift", "app")
	for _, key := range []string{"a", "b", "c"} {
		mergeDeploy(e, manifests(key)...)
		expect(key + " platform")
	}
}
