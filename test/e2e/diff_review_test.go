package e2e

import (
	"strings"
	"testing"

	"example.com/kubectl-release/test/testenv"
)

func TestHooksAreDiffed(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := e.Chart(testenv.Files{"templates/all.yaml": aConfigMap("a", "1") + `
---
apiVersion: batch/v1
kind: Job
metadata: {generateName: migrate-, annotations: {helm.sh/hook: pre-upgrade}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: "migrate:{{ .Values.tag }}"}]}}}
---
apiVersion: v1
kind: Secret
metadata: {name: "login-{{ .Values.tag }}", annotations: {helm.sh/hook: pre-delete}}
stringData: {password: "hunter-{{ .Values.tag }}"}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: "test-{{ randAlpha 6 | lower }}", annotations: {helm.sh/hook: test}}}
`})
	e.Run("install", "app", chart, "--set", "tag=one")
	e.Run("diff", "app", chart, "--set", "tag=one").Omits("hook")
	for _, format := range []string{"plan", "unified", "json", "markdown", "html"} {
		e.Try("diff", "app", chart, "--set", "tag=two", "-o", format).Exits(1).
			Says("migrate:one", "migrate:two", "login-one", "login-two").Omits("hunter-", "kubectl-release/hook", "test-")
	}
	e.Try("diff", "app", chart, "--set", "tag=two", "--only", "jobs").Exits(1).Says("~ Job/migrate-*   pre-upgrade hook").Omits("Secret/")
	e.Run("upgrade", "app", chart, "--set", "tag=two", "--no-hooks")
	e.Try("diff", "app", "--revision", "1..2").Exits(1).Says("migrate:one → migrate:two").Omits("hunter-")
}

func TestFiltersTakeKubectlsNamesForKinds(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	manifest := e.Manifest(aConfigMap("a", "1"), testenv.Deployment("web", "web:1", 1))
	for _, flag := range []string{"--skip=cm", "--skip=configmaps/a", "--only=deploy", "--only=deployments.apps/web"} {
		e.Try("diff", "app", manifest, flag).Exits(1).Says("Deployment/web").Omits("ConfigMap")
	}
	e.Try("diff", "app", manifest, "--skip=crd").Exits(1).Says("Deployment/web", "ConfigMap/a")
	e.Try("diff", "app", manifest, "--skip=confgmap").Exits(2).Says("names no kind", "ConfigMap, Deployment")
}

func TestARecreateSaysWhatHappensToItsPods(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	web := testenv.Deployment("web", "web:1", 2)
	db := strings.Replace(testenv.Deployment("db", "db:1", 2), "Deployment", "StatefulSet", 1)
	e.Run("install", "app", e.Manifest(web, db), "--wait=false")
	recreate := func(documents ...string) testenv.Result {
		return e.Try("diff", "app", e.Manifest(documents...), "--recreate", "deploy/web,sts/db").Exits(1)
	}
	recreate(web, db).Says("stops 2 pods at once, and for a while none available; then starts 2 pods", "its pods keep running").Omits("replaces")
	recreate(web, strings.Replace(db, "db:1", "db:2", 1)).Says("StatefulSet/db   replaces 2 pods")
	// A recreate drops what an update would keep.
	e.Kubectl("set", "env", "statefulset/db", "DEBUG=1")
	recreate(web, db).Says("StatefulSet/db   replaces 2 pods")
	e.Try("diff", "app", e.Manifest(db)).Exits(1).Says("- Deployment/web   dropped from the chart; stops 2 pods")
}

func TestTheLastAppliedAnnotationAloneIsNoDifference(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := e.Chart(testenv.Files{"templates/a.yaml": aConfigMap("a", "1"), "templates/b.yaml": testenv.Deployment("web", "web:1", 1)})
	e.Helm("install", "app", chart)
	e.Run("diff", "app", chart).Says("No changes: 2 with only the last-applied annotation to write").Omits("ConfigMap", "Deployment")
}
