package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"example.com/kubectl-release/test/testenv"
)

func inspectChart(e *testenv.Env) string {
	return e.Chart(testenv.Files{
		"Chart.yaml":             "apiVersion: v2\nname: app\nversion: 1.2.0\nappVersion: '7'\nannotations: {b: two, a: one}\ndependencies: [{name: sub, version: 1.0.0}]\n",
		"values.yaml":            "size: 1000000\nimage: {name: web, tag: one}\ngone: here\n",
		"charts/sub/Chart.yaml":  "apiVersion: v2\nname: sub\nversion: 1.0.0\n",
		"charts/sub/values.yaml": "port: 80\n",
		"templates/NOTES.txt":    "Open <{{ .Release.Name }}> & enjoy.\n",
		"templates/web.yaml":     strings.ReplaceAll(testenv.Deployment("NAME", "web:1", 1), "NAME", `"{{ .Release.Name }}"`),
		"templates/config.yaml":  "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }}}\ndata: {tag: {{ .Values.image.tag }}}\n",
		"templates/test.yaml":    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }}-test, annotations: {helm.sh/hook: test}}\n",
	})
}

// inspectLikeHelm runs each command with both programs. Data must be equal, and text too but for trailing spaces.
func inspectLikeHelm(t *testing.T, e *testenv.Env, commands ...string) {
	t.Helper()
	trailing := regexp.MustCompile(`(?m) +$`)
	for _, command := range commands {
		args := strings.Fields(command)
		var want, got any = trailing.ReplaceAllString(e.Helm(args...), ""), trailing.ReplaceAllString(e.Run(args...).Stdout, "")
		if strings.Contains(command, "-o ") {
			for _, data := range []*any{&want, &got} {
				text := (*data).(string)
				*data = nil
				if err := yaml.Unmarshal([]byte(text), data); err != nil {
					t.Fatalf("%s: %v", command, err)
				}
			}
		}
		// Our status leaves out what the server says of a list of pods, which changes with each request.
		listMetadata := cmp.FilterPath(func(p cmp.Path) bool {
			return strings.Contains(p.GoString(), "(related)") && p.Last().String() == `["metadata"]` && !strings.Contains(p.GoString(), "items")
		}, cmp.Ignore())
		if diff := cmp.Diff(want, got, listMetadata); diff != "" {
			t.Errorf("%s (-helm +ours):\n%s", command, diff)
		}
	}
}

func TestInspectPrintsWhatHelmPrints(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := inspectChart(e)
	e.Helm3("install", "web", chart, "--labels", "team=shop")
	e.Helm("upgrade", "web", chart, "--set", "image.tag=two,gone=null", "--wait=legacy")
	e.Helm("test", "web")
	e.Helm("install", "old", chart)
	e.Helm("uninstall", "old", "--keep-history")
	e.Exec(testenv.Tool(t, "helm"), "install", "bad", chart, "--set", "image.tag=1").Exits(1)
	inspectLikeHelm(t, e,
		"list", "list -o json", "list -q --reverse --offset 1 --max 1 -o yaml", "list --failed --uninstalled --no-headers --time-format 2006",
		"list --superseded", "list -l team=shop -q", "list --filter ^x -o json", "list --filter ^web$", "list --filter ^we$", "list --filter ^a,b$", "list --filter ^w.b$",
		"history web", "history web --max 1 -o json", "history old -o yaml",
		"get all web", "get manifest web --revision 1", "get hooks web", "get notes web", "get metadata web", "get metadata web -o json",
		"get values web", "get values old -o json", "get values web --all -o yaml",
		"get all web --template {{.Release.Name}},{{.Release.Info.Status}},{{.Release.Chart.Metadata.Version}},{{.Release.Config.image.tag}}",
		"status web -o json", "status old -o yaml")
	if got := e.Run("list", "--date", "--short").Stdout; got != "web\nold\nbad\n" {
		t.Errorf("by date: %q", got)
	}
	e.Run("list", "--max", "1").Says("2 more releases are not listed")
	e.Sibling(t).Run("list", "-A", "-l", "team=shop").Says(e.Namespace)
	e.Run("get", "values", "web", "--all", "--origin").Says("file or flag not recorded", "the chart's defaults")

	e.Delete("configmap/web")
	e.Run("status", "web").Says("STATUS: deployed", "==> v1/Deployment", "UP-TO-DATE", "==> v1/Pod(related)", "Running", "web   (missing)", "Phase:          Succeeded", "Open <web>")
	e.AsRole(testenv.Allow("list", "secrets")).Run("status", "web").Says("you are not allowed to read it")
	e.Fail("status", "nope").Says("release: not found", "list --all-namespaces")
	e.Fail("get", "values", "web", "--revision", "9").Says("has no revision 9")
	e.Fail("get", "value", "web")
	e.Fail("list", "--filter", "(").Says("--filter")
	e.WithEnv("HELM_DRIVER=sql").Fail("list").Says("HELM_DRIVER=sql is not supported", "configmap")

	e.Run("__complete", "status", "w").Says("web\trevision 2, deployed").Omits("old")
	e.Run("__complete", "get", "values", "web", "--revision", "").Says("1\tsuperseded\n2\tdeployed")
	e.Run("__complete", "list", "-n", e.Namespace[:6]).Says(e.Namespace)
}

func TestInspectNamesACorruptRecordAndShowsTheOthers(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := inspectChart(e)
	e.Run("install", "api", chart, "--wait=false")
	e.Run("install", "web", chart, "--wait=false")
	e.Run("upgrade", "web", chart, "--set", "image.tag=two")
	e.Patch("secret/sh.helm.release.v1.web.v2", "stringData: {release: H4sIAAAA}")
	const named = "sh.helm.release.v1.web.v2) is corrupt"
	e.Run("list").Says(named, "api \t", "web \t")
	e.Run("history", "web").Says(named, "Install complete")
	e.Fail("get", "values", "web").Says(named)
	e.Run("upgrade", "web", chart, "--set", "image.tag=three").Says(named)
	e.Expect("configmap/web", "{.data.tag}", "three")
	e.Run("uninstall", "web")
	e.Expect("secret", "{.items[*].metadata.labels.name}", "api")
}

func TestGetValuesSaysWhereEachWasSet(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := inspectChart(e)
	e.File("prod.yaml", "# production\nimage:\n  name: shop\n")
	e.Run("install", "web", chart, "-f", "prod.yaml", "--wait=false")
	e.Run("upgrade", "web", chart, "--reuse-values", "--set", "image.tag=two")
	e.Run("get", "values", "web", "--origin", "--all", "-o", "json").Says(
		`{"path":"image.name","value":"shop","origin":"prod.yaml:3"}`,
		`{"path":"image.tag","value":"two","origin":"--set"}`,
		`{"path":"sub.port","value":80,"origin":"the chart's defaults"}`)
}

func TestStatusMasksSecretsAndGetDoesNot(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	const password, encoded, rotated = "correct-horse", "Y29ycmVjdC1ob3JzZQ==", "YmF0dGVyeS1zdGFwbGU="
	e.Helm("install", "web", "--set", "password="+password, e.Chart(testenv.Files{
		"templates/NOTES.txt": "Log in with {{ .Values.password }}.",
		"templates/a.yaml": `apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {password: {{ .Values.password }}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: client}
data: {url: "db://app:{{ .Values.password }}@db"}`,
	}))
	e.Kubectl("apply", "-f", e.Manifest("{apiVersion: v1, kind: Secret, metadata: {name: login}, data: {extra: "+rotated+"}}"))
	for _, format := range []string{"table", "json", "yaml"} {
		e.Run("status", "web", "-o", format).Says("Log in with", "login").Omits(password, encoded, rotated)
	}
	// The record's value is masked wherever it is still live, also once the Secret has another.
	e.Patch("secret/login", "data: {password: "+rotated+"}")
	e.Run("status", "web", "-o", "json").Omits(password, encoded, rotated)
	e.Run("status", "web", "-o", "json", "--show-secrets").Says(password, rotated)
	e.Run("get", "notes", "web").Says(password)
}
