package e2e

import (
	"fmt"
	"testing"

	"example.com/kubectl-release/test/testenv"
)

func TestAdoptionRemovesWhatOnlyTheFormerReleaseSet(t *testing.T) {
	t.Parallel()
	chart := func(e *testenv.Env, name string) string {
		return e.Chart(testenv.Files{"templates/a.yaml": fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: %[1]s, labels: {%[2]s: a}},
  spec: {replicas: 0, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: %[2]s, image: "a:1"}]}}}}`, e.Namespace, name)})
	}
	for name, installOld := range map[string]func(*testing.T, *testenv.Env){
		"from Helm":   func(_ *testing.T, e *testenv.Env) { e.Helm("install", "old", chart(e, "old")) },
		"from Helm 3": func(_ *testing.T, e *testenv.Env) { e.Helm3("install", "old", chart(e, "old")) },
		"from another namespace, with a stale annotation and no managed fields": func(t *testing.T, e *testenv.Env) {
			other := e.Sibling(t)
			other.Run("install", "old", chart(e, "first"))
			other.Helm("upgrade", "old", chart(e, "old"))
			e.Patch("deployment/web", "[{op: replace, path: /metadata/managedFields, value: [{}]}]")
		},
		"with no record": func(_ *testing.T, e *testenv.Env) {
			e.Helm("install", "old", chart(e, "old"))
			e.Delete("secret/sh.helm.release.v1.old.v1")
		},
		"with no record of Helm 3's, under the same name": func(_ *testing.T, e *testenv.Env) {
			e.Helm3("install", "new", chart(e, "old"))
			e.Delete("secret/sh.helm.release.v1.new.v1")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := testenv.New(t)
			installOld(t, e)
			e.Patch("deployment/web", "spec: {template: {spec: {containers: [{name: mesh, image: 'mesh:1'}]}}}")
			e.Run("install", "new", chart(e, "new"), "--take-ownership")
			e.Expect("deployment/web", "{.spec..containers[*].name} {.metadata.labels.new}{.metadata.labels.old}", "mesh new a")
		})
	}
}
