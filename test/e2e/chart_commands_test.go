package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/kubectl-release/pkg/chart/values"
	"example.com/kubectl-release/test/testenv"
)

func TestShowAsInHelm(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	full := e.Chart(testenv.Files{
		"values.yaml": "# a comment\nimage: {tag: v1}\n", "README.md": "# App\n", "crds/a.yaml": "kind: A\n",
		"charts/db/Chart.yaml": "name: db\nversion: 1.0.0", "charts/db/crds/b.yaml": "---\nkind: B\n",
	})
	for _, part := range []string{"all", "chart", "values", "readme", "crds"} {
		sameAsHelm(t, e, "show", part, full).Exits(0)
	}
	sameAsHelm(t, e, "inspect", "all", e.Chart(nil)).Exits(0)
	sameAsHelm(t, e, "show", "values", full, "--jsonpath", "{.image.tag}").Says("v1")
	e.Fail("show", "values", full, "--set", "a=1").Says("--origin")
}

func TestShowValueOrigins(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	chart := e.Chart(testenv.Files{
		"Chart.yaml":            "apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies: [{name: db, version: 1.0.0, alias: store, import-values: [data]}]",
		"values.yaml":           "kept: 1\ngone: 1\nports: [1, 2]\nstore: {size: 2}\n",
		"charts/db/Chart.yaml":  "name: db\nversion: 1.0.0",
		"charts/db/values.yaml": "size: 1\nuser: a\nexports: {data: {lent: 1}}",
	})
	e.File("prod.yaml", "gone: null\nports:\n  - 3\nglobal: {a.b: x}\n")
	var entries []values.Entry
	args := []string{"show", "values", chart, "--origin", "-f", "prod.yaml", "--set", "ports[1]=4"}
	if err := json.Unmarshal([]byte(e.Run(append(args, "-o", "json")...).Stdout), &entries); err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, entry := range entries {
		got[entry.Path] = entry.Origin
	}
	want := map[string]string{
		"kept": "app/values.yaml:1", "ports[0]": "prod.yaml:3", "ports[1]": "--set", `global.a\.b`: "prod.yaml:4", "lent": "import-values",
		`store.global.a\.b`: "prod.yaml:4", "store.size": "app/values.yaml:4", "store.user": "app/charts/store/values.yaml:2",
		"store.exports.data.lent": "app/charts/store/values.yaml:3",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
	e.Run(args...).Says("SET BY", "prod.yaml:3")
}

func TestLintJudgesAsHelm(t *testing.T) {
	t.Parallel()
	const metadata = "apiVersion: v2\nname: app\nversion: 1.0.0\n"
	const object = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
	for _, c := range []struct {
		file, text, says string
	}{
		{"values.yaml", "", "0 chart(s) failed"},
		{"Chart.yaml", metadata + "type: library\nkubeVersion: <1.0.0", "0 chart(s) failed"},
		{"templates/b.yaml", `# {{ required "set a name" .Values.name }}`, "[INFO] templates/: an install with these values would be refused: set a name"},
		{"Chart.yaml", metadata + "dependencies: [{name: db}]", "[WARNING] charts/: dependencies are missing: db"},
		{"Chart.yaml", metadata + "appversoin: a", `[WARNING] Chart.yaml: unknown field "appversoin"`},
		{"Chart.yaml", "apiVersion: v2\nname: app\nversion: v1.0", "[WARNING] Chart.yaml: version"},
		{"templates/b.yaml", "apiVersion: v1\nkind: Service\nmetadata: {name: a.b}", `[WARNING] templates/b.yaml: Service "a.b"`},
		{"templates/b.yaml", "apiVersion: batch/v1beta1\nkind: CronJob\nmetadata: {name: a}", "deprecated in v1.21+, unavailable in v1.25+; use batch/v1 CronJob"},
		{"Chart.yaml", "name: app\nversion: 1.0.0", "[ERROR] Chart.yaml: apiVersion is required"},
		{"Chart.yaml", metadata + "appVersion: 1.10", "[ERROR] Chart.yaml: appVersion must be a string"},
		{"Chart.yaml", metadata + "maintainers: [{name: a, email: b}]", "invalid email"},
		{"Chart.yaml", metadata + "icon: icon.png", "invalid icon URL"},
		{"Chart.yaml", "name: [", "[ERROR]"},
		{"charts/db/Chart.yaml", "name: db\nversion: 1.0.0", "not declared"},
		{"values.schema.json", `{"required": ["a"]}`, "a: is required"},
		{"templates/b.json", "", "[ERROR] templates/b.json"},
		{"templates/b.yaml", "a: [", "renders invalid YAML"},
		{"templates/b.yaml", "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: a}", "needs spec.selector"},
		{"crds/a.yaml", object, "[ERROR] crds/a.yaml"},
	} {
		t.Run(c.says, func(t *testing.T) {
			t.Parallel()
			e := testenv.Offline(t)
			chart := e.Chart(testenv.Files{"templates/a.yaml": object, c.file: c.text})
			for _, args := range [][]string{{"lint", chart}, {"lint", chart, "--strict"}} {
				e.Try(args...).Exits(e.Exec(testenv.Tool(t, "helm"), args...).Code).Says(c.says)
			}
		})
	}
}

func TestLintFlags(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	chart := e.Chart(testenv.Files{
		"Chart.yaml":           "apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies: [{name: db}]",
		"templates/a.yaml":     "apiVersion: batch/v1beta1\nkind: CronJob\nmetadata: {name: a}",
		"charts/db/Chart.yaml": "name: db\nversion: 1.0.0",
	})
	e.Run("lint", chart, "--quiet").Says("deprecated").Omits("[INFO]")
	if result := e.Run("lint", chart, "--quiet", "--kube-version", "1.20"); result.Output() != "" {
		t.Errorf("--quiet printed:\n%s", result.Output())
	}
	e.Fail("lint", chart, "--with-subcharts").Says("charts/db", "2 chart(s) linted, 1 chart(s) failed")
}

func TestCreateMakesAChartThatInstalls(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Run("create", "charts/web")
	e.Helm("lint", "--strict", "charts/web")
	e.Run("lint", "--strict", "charts/web")
	e.Run("install", "shop", "./charts/web", "--set", "ingress.enabled=true,autoscaling.enabled=true,env.A=1").Omits("Warning")
	e.Expect("deployment/shop-web", "{.status.availableReplicas}", "1")
	e.Run("test", "shop")

	edited := e.File("charts/web/values.yaml", "mine: true")
	e.Fail("create", "charts/web").Says("exists already")
	if text, _ := os.ReadFile(edited); string(text) != "mine: true" {
		t.Errorf("values.yaml was overwritten with %q", text)
	}
	e.Fail("create", "a b").Says("cannot be named")

	e.File("data/starters/ours/Chart.yaml", "name: ours\nversion: 1.0.0")
	e.File("data/starters/ours/templates/a.yaml", "# <CHARTNAME> is {{ .Chart.Name }}")
	e.WithEnv("HELM_DATA_HOME="+filepath.Join(e.Dir, "data")).Run("create", "api", "--starter", "ours")
	e.Run("template", "./api").Says("# api is api")
}
