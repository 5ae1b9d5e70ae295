package e2e

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-release/test/testenv"
)

const mergeAutoscaler = `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
  spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`

func TestMergeAutoscaledReplicas(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	replicas := func(want string) { t.Helper(); e.Expect("deployment/web", "{.spec.replicas}", want) }
	scale := func(n int) { e.Patch("deployment/web", fmt.Sprint("spec: {replicas: ", n, "}")) }

	mergeDeploy(e, testenv.Deployment("web", "web:1", 4))
	mergeDeploy(e, mergeWorkload("Deployment", "", mergeOneContainer), mergeAutoscaler)
	replicas("4") // handed to the autoscaler

	mergeDeploy(e, testenv.Deployment("web", "web:1", 1), mergeAutoscaler)
	scale(5)
	mergeDeploy(e, testenv.Deployment("web", "web:2", 1), mergeAutoscaler)
	replicas("5")
	e.Run("rollback", "app", "--wait=false")
	e.Expect("deployment/web", "{.spec.replicas} {..image}", "5 web:1")

	scale(0)
	mergeDeploy(e, testenv.Deployment("web", "web:1", 2), mergeAutoscaler)
	replicas("2") // the autoscaler would never leave 0
	mergeDeploy(e, testenv.Deployment("web", "web:1", 0), mergeAutoscaler)
	replicas("0")
	scale(5)
	mergeDeploy(e, testenv.Deployment("web", "web:1", 3))
	replicas("3") // the autoscaler is dropped
}

func TestMergeLeavesZeroToKEDA(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Create(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: scaledobjects.keda.sh},
  spec: {group: keda.sh, scope: Namespaced, names: {kind: ScaledObject, plural: scaledobjects}, versions: [
    {name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`)
	scaler := mergeObject("keda.sh/v1alpha1", "ScaledObject", "spec: {scaleTargetRef: {name: web}}")
	e.Eventually("the kind is served", func() bool { return e.Try("diff", "app", e.Manifest(scaler)).Code == 1 })
	mergeDeploy(e, testenv.Deployment("web", "web:1", 1), scaler)
	e.Patch("deployment/web", "spec: {replicas: 0}")
	mergeDeploy(e, testenv.Deployment("web", "web:2", 1), scaler)
	e.Expect("deployment/web", "{.spec.replicas} {..image}", "0 web:2")
}

// mergeWebhook returns a webhook that has no rules, and so is never called.
func mergeWebhook(e *testenv.Env, timeout int) (manifest, ref string) {
	ref = "validatingwebhookconfiguration/" + e.Namespace
	e.DeleteLater(ref)
	return fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: %[1]s},
  webhooks: [{name: a.example.com, admissionReviewVersions: [v1], sideEffects: None, failurePolicy: Ignore, timeoutSeconds: %[2]d,
    clientConfig: {caBundle: "", service: {name: web, namespace: %[1]s}}}]}`, e.Namespace, timeout), ref
}

func TestMergeKeepsInjectedCABundle(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	first, ref := mergeWebhook(e, 1)
	second, _ := mergeWebhook(e, 2)
	mergeDeploy(e, first)
	e.Patch(ref, "webhooks: [{name: a.example.com, clientConfig: {caBundle: Y2E=}}]")
	e.Try("drift", "app").Exits(0)
	mergeDeploy(e, second)
	e.Expect(ref, "{.webhooks[0].clientConfig.caBundle} {.webhooks[0].timeoutSeconds}", "Y2E= 2")
}

func TestMergeAcceptsWhatAWebhookRewrites(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Mutate("deployments", func(obj *unstructured.Unstructured) error {
		containers, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "spec", "template", "spec", "containers")
		app := containers.([]any)[0].(map[string]any)
		app["image"] = strings.Replace(app["image"].(string), ":1", "@sha256:abcd", 1)
		return nil
	})
	mergeDeploy(e, mergeApp(""))
	e.Expect("deployment/web", "{..image}", "web@sha256:abcd")
	e.Try("drift", "app").Exits(0)
	mergeDeploy(e, mergeApp(""))
	if records := e.List("secret", "owner=helm"); len(records) != 1 {
		t.Errorf("%d revisions, want 1", len(records))
	}
	e.Run("explain", "app", e.Manifest(mergeApp(""))).Says("a dry run shows")
}

func TestMergeKeepsWhatAHookSet(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	webhook, ref := mergeWebhook(e, 1)
	// The test plays the hook's program: the pod cannot start until the ConfigMap "done" is there.
	const hook = `{apiVersion: batch/v1, kind: Job, metadata: {name: patch, annotations: {helm.sh/hook: "post-install,post-upgrade"}},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: patch, image: "patch:1", envFrom: [{configMapRef: {name: done}}]}]}}}}`
	file := e.Manifest(webhook, hook)
	install := e.Start("install", "app", file)
	e.Eventually("the hook starts", func() bool { return e.Exists("job/patch") })
	e.Patch(ref, "webhooks: [{name: a.example.com, failurePolicy: Fail}]")
	e.Create("{apiVersion: v1, kind: ConfigMap, metadata: {name: done}}")
	install.Wait().Exits(0)

	next, _ := mergeWebhook(e, 2)
	for _, args := range [][]string{{"drift", "app"}, {"drift", "app", "--repair"}, {"upgrade", "app", file}, {"upgrade", "app", e.Manifest(next, hook)}, {"drift", "app"}} {
		e.Run(args...)
		e.Expect(ref, "{.webhooks[0].failurePolicy}", "Fail")
	}
}
