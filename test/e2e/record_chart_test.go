package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/test/testenv"
)

const tagTemplate = `{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {tag: "{{ .Values.tag }}"}}`

// recordedChart is the chart in a record, less the times of its files.
type recordedChart struct {
	Metadata, Values, Lock map[string]any
	Templates, Files       []chart.File
	Schema                 []byte
}

func chartInRecord(t *testing.T, e *testenv.Env, revision int) recordedChart {
	t.Helper()
	var record struct{ Chart recordedChart }
	repoCheck(t, json.Unmarshal([]byte(recordJSON(t, e, fmt.Sprint("sh.helm.release.v1.web.v", revision))), &record))
	return record.Chart
}

// upgradeFromRecord does what a console does when its user edits values: Helm upgrades from the stored chart.
func upgradeFromRecord(t *testing.T, e *testenv.Env, revision int, set string) testenv.Result {
	t.Helper()
	stored := chartInRecord(t, e, revision)
	metadata, _ := json.Marshal(stored.Metadata)
	values, _ := json.Marshal(stored.Values)
	files := testenv.Files{"Chart.yaml": string(metadata), "values.yaml": string(values)}
	for _, file := range append(stored.Templates, stored.Files...) {
		files[file.Name] = string(file.Data)
	}
	return e.Exec(testenv.Tool(t, "helm"), "upgrade", "web", e.Chart(files), "--reuse-values", "--set", set)
}

func TestTheStoredChartIsHelms(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	dir := e.Chart(testenv.Files{
		"Chart.lock":         "generated: 2026-01-02T03:04:05Z\ndigest: sha256:0\ndependencies: []\n",
		"values.yaml":        "tag: a\n",
		"values.schema.json": `{"required": ["tag"]}`,
		"files/prefix":       "from-\xff",
		"templates/_a.tpl":   `{{ define "tag" }}{{ .Files.Get "files/prefix" | trunc 5 }}{{ .Values.tag }}{{ end }}`,
		"templates/a.yaml":   strings.Replace(tagTemplate, ".Values.tag", `include "tag" .`, 1),
	})
	e.Helm("install", "web", dir)
	e.Run("upgrade", "web", dir, "--set", "tag=b")
	e.Run("upgrade", "web", dir, "--set", "tag=c")
	e.Run("rollback", "web", "2")
	for revision := 2; revision <= 4; revision++ {
		if diff := cmp.Diff(chartInRecord(t, e, 1), chartInRecord(t, e, revision)); diff != "" {
			t.Errorf("revision %d (-helm +ours):\n%s", revision, diff)
		}
	}
	upgradeFromRecord(t, e, 4, "tag=d").Exits(0)
	e.Expect("configmap/app", "{.data.tag}", "from-d")
}

func TestAnIncompleteStoredChartStopsHelm(t *testing.T) {
	t.Parallel()
	const object = "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}}"
	for name, source := range map[string]func(*testenv.Env) string{
		"plain manifests": func(e *testenv.Env) string { return e.Manifest(object) },
		"a subchart": func(e *testenv.Env) string {
			return e.Chart(testenv.Files{"charts/db/Chart.yaml": "{name: db, version: 1.0.0}", "charts/db/templates/a.yaml": object})
		},
		"a chart past 1 MiB": func(e *testenv.Env) string {
			return e.Chart(testenv.Files{"templates/a.yaml": object, "large": incompressible(900_000)})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := testenv.New(t)
			e.Run("install", "web", source(e))
			upgradeFromRecord(t, e, 1, "tag=b").Exits(1).Says("Upgrade from the original chart")
			e.Get("configmap/app")
			e.Helm("uninstall", "web")
		})
	}
}

func incompressible(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}

func TestARecordOfFormat1IsUpgradedAndRestored(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Create(strings.Split(repoRead(t, "testdata/format1.yaml"), "---\n")...)
	e.Run("get", "all", "web", "--revision", "1").Says("tag: 20240101", "greeting: hello", "Tag 20240101", `data: {tag: "20240101"}`)
	e.Run("upgrade", "web", e.Chart(testenv.Files{"templates/a.yaml": tagTemplate}), "--reuse-values")
	e.Expect("configmap/app", "{.data.tag}", "20240202")
	e.Run("rollback", "web", "1")
	e.Expect("configmap/app", "{.data.tag}", "20240101")
	for _, revision := range []int{2, 4} {
		upgradeFromRecord(t, e, revision, "tag=b").Exits(1).Says("lacks its templates")
	}
	e.Helm("rollback", "web", "3")
	e.Expect("configmap/app", "{.data.tag}", "20240202")
}

func TestReusedNumbersRenderAsBefore(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	dir := e.Chart(testenv.Files{"templates/a.yaml": strings.Replace(tagTemplate, ".Values.tag",
		`print .Values.tag "," .Values.ids "," .Values.size "," (kindOf .Values.small)`, 1)})
	const want = "20240101,[9007199254740993],1e+06,float64"
	e.Helm("install", "web", dir, "--set", "tag=20240101,ids={9007199254740993}", "-f", e.File("v.yaml", "{size: 1000000, small: 3}"))
	for _, args := range [][]string{
		{"upgrade", "web", dir, "--reuse-values", "--set", "other=1"},
		{"upgrade", "web", dir, "--reset-then-reuse-values", "--set", "other=2"},
		{"rollback", "web", "2"},
		{"upgrade", "web", dir, "--description", "again"},
	} {
		e.Run(args...)
		e.Expect("configmap/app", "{.data.tag}", want)
	}
}

func TestRollbacksAreRecordedAsInHelm(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	dir := e.Chart(testenv.Files{"templates/a.yaml": tagTemplate})
	e.Run("install", "web", dir, "--set", "tag=a")
	e.Run("upgrade", "web", dir, "--set", "tag=b")
	e.Run("rollback", "web", "1", "--description", "b was wrong")
	e.Helm("rollback", "web", "2")
	e.Run("upgrade", "web", dir, "--set", "tag=c")
	sameAsHelm(t, e, "history", "web", "-o", "json").Says(`"rollback_revision":1,"description":"b was wrong"`, `"rollback_revision":2`)
	got := e.Run("history", "web", "--show-rollback-revision").Says("ROLLBACK").Stdout
	if diff := cmp.Diff(strings.Fields(e.Helm("history", "web", "--show-rollback-revision")), strings.Fields(got)); diff != "" {
		t.Errorf("-helm +ours:\n%s", diff)
	}
	e.Run("history", "web").Omits("ROLLBACK")
}

func TestTheItemsOfAList(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	watched := e.Proxy(nil)
	// Without the check, no two kinds share a stage.
	watched.Run("install", "web", "--skip-preflight", e.Chart(testenv.Files{"templates/a.yaml": `apiVersion: v1
kind: List
metadata: {annotations: {helm.sh/resource-policy: keep, team: shop}}
items:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: listed, annotations: {team: own}}}
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: listed}}
---
{apiVersion: v1, kind: Service, metadata: {name: last}, spec: {clusterIP: None}}`}))
	var order []string
	for _, write := range watched.Writes() {
		if !strings.Contains(write.Path, "/secrets") {
			order = append(order, path.Base(write.Path))
		}
	}
	repoSame(t, "the order of the writes", strings.Join(order, " "), "serviceaccounts configmaps services")
	e.Run("uninstall", "web")
	e.Expect("configmap/listed", "{.metadata.annotations.team}", "own")
	e.Expect("serviceaccount/listed", "{.metadata.annotations.team}", "shop")
}
