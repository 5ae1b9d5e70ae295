package e2e

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"example.com/kubectl-release/test/testenv"
)

// explainSays is Says for tables, whose spacing depends on their other rows.
func explainSays(t *testing.T, result testenv.Result, rows ...string) {
	t.Helper()
	for _, row := range rows {
		if !strings.Contains(strings.Join(strings.Fields(result.Stdout), " "), row) {
			t.Errorf("no %q in:\n%s", row, result.Stdout)
		}
	}
}

func TestExplainARelease(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	settings := mergeObject("v1", "ConfigMap", "data: {a: a}")
	e.Run("install", "app", e.Manifest(mergeApp("env: [{name: LOG, value: info}]"), settings, mergeObject("v1", "ServiceAccount", "")), "--wait=false")
	e.Patch("deployment/web", "spec: {template: {spec: {containers: [{name: app, env: [{name: LOG, value: debug}]}, {name: mesh, image: mesh}]}}}")
	next := e.Manifest(strings.Replace(mergeApp("env: [{name: LOG, value: info}]"), "web:1", "web:2", 1), settings, mergeObject("v1", "Secret", ""))

	watched := e.Proxy(nil)
	explainSays(t, watched.Run("explain", "app", next, "--compare").Omits("ConfigMap/web", "].imagePullPolicy", "deployment.kubernetes.io/revision"),
		"~ containers[app].image web:1 web:1 web:2 changed", "! containers[app].env[LOG].value info debug info reverted (live: kubectl-edit)",
		"= containers[mesh] ·", "strategic merge patch", "$setElementOrder/containers: # the order", "Annotation before: {", "Annotation after: {",
		"with no corrections = the same result", "replaces the live object with the manifest - containers[mesh] would be missing",
		"+ Secret/web create", "- ServiceAccount/web delete", "1 object unchanged")
	if writes := watched.Writes(); len(writes) > 0 {
		t.Errorf("explain wrote: %v", writes)
	}
	explainSays(t, e.Run("explain", "app", next, "configmap/web").Omits("Deployment"), "= data.a a a a unchanged", "the patch is empty")
	e.Run("explain", "app", next, "Deployment", "--all").Says("dnsPolicy", "server-default")
	e.Run("explain", "app", next, "Deployment", "--force-replace").Says("replaces the whole object").Omits("$setElementOrder")
	e.Fail("explain", "app", next, "Job/none").Says("no object Job/none", "Deployment/web")

	// The patch that is shown is the one that does the work.
	var shown struct {
		Objects []struct{ Patch json.RawMessage }
	}
	if err := json.Unmarshal([]byte(e.Run("explain", "app", next, "Deployment/web", "-o", "json").Stdout), &shown); err != nil {
		t.Fatal(err)
	}
	e.Patch("deployment/web", string(shown.Objects[0].Patch))
	e.Run("explain", "app", next, "Deployment/web").Says("the patch is empty")
}

func TestExplainAFile(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Create(mergeObject("v1", "ConfigMap", "data: {a: a, b: b}"))
	file := e.Manifest("---\n" + mergeObject("v1", "ConfigMap", "data: {a: a}"))
	e.Run("last-applied", "configmap", "web").Says("# Missing", "create, replace")
	explainSays(t, e.Run("explain", "-f", file).Omits("meta.helm.sh"), "= data.b · b · never-ours", "no field can be deleted")

	e.Kubectl("apply", "-f", file)
	e.Run("last-applied", "cm/web").Says("# Current", "Fields that others set", "data.b", "\nkind: ConfigMap\n")
	if got, want := e.Run("last-applied", "cm/web", "-o", "json").Stdout, e.Field("configmap/web", mergeAnnotationPath); got != want {
		t.Errorf("-o json prints %q, want %q", got, want)
	}
	e.Patch("configmap/web", "data: {a: edited}")
	explainSays(t, e.Run("last-applied", "cm/web"), "# Stale", "data.a a edited kubectl-edit")
	explainSays(t, e.WithStdin(mergeObject("v1", "ConfigMap", "")).Run("explain", "-f", "-"), "- data.a a edited · dropped")
	e.Fail("last-applied", "cm/none").Says("not found")
	e.Fail("last-applied", "nothing/web").Says("no kind")
}

func TestExplainMasksSecrets(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	values := []string{"old-hunter2", "new-hunter2", "dropped-hunter2", "note-hunter2"}
	for _, value := range values {
		values = append(values, base64.StdEncoding.EncodeToString([]byte(value)))
	}
	objects := func(value, more string) string {
		return e.Manifest("---\n{apiVersion: v1, kind: Secret, metadata: {name: web, annotations: {note: note-hunter2}}, stringData: {a: "+value+more+"}}",
			mergeObject("v1", "ConfigMap", "data: {url: 'db://u:"+value+"@db'}"))
	}
	old, next := objects(values[0], ", b: "+values[2]), objects(values[1], "")
	e.Kubectl("apply", "-f", old) // its annotation holds the values
	live := e.File("live.yaml", e.Kubectl("get", "secret/web", "configmap/web", "-o", "yaml"))
	for _, form := range [][]string{{"app", next, "--take-ownership"}, {"-f", next}, {"--last-applied", old, "--live", live, "--desired", next}} {
		for _, format := range []string{"text", "json", "html"} {
			e.Run(append([]string{"explain", "--compare", "--all", "-o", format}, form...)...).Says("***").Omits(values...)
		}
	}
	e.Run("explain", "-f", next, "--show-secrets").Says(values[0], values[5])
	for _, format := range []string{"yaml", "json"} {
		e.Run("last-applied", "secret/web", "-o", format).Says("***").Omits(values...)
	}
	e.Run("last-applied", "secret/web", "--show-secrets").Says(values[0])
}

func TestExplainWithNoCluster(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	file := func(data string) string { return e.Manifest(mergeObject("v1", "ConfigMap", "data: {"+data+"}")) }
	base, live, desired := file("a: a, b: b"), file("a: a, b: b, c: c"), file(`a: "\e[31m"`)
	want := e.Run("explain", "--last-applied", base, "--live", live, "--desired", desired).Omits("\x1b")
	explainSays(t, want, "- data.b b b · dropped", "= data.c · c · never-ours")

	redirected, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(
		"apiVersion: v1\r\nkind: ConfigMap\r\nmetadata:\r\n  name: web\r\ndata:\r\n  a: a\r\n  b: b\r\n  c: c\r\n")
	if got := e.Run("explain", "--last-applied", base, "--live", e.File("powershell.yaml", redirected), "--desired", desired); got.Stdout != want.Stdout {
		t.Errorf("with a file from PowerShell:\n%s", got.Stdout)
	}

	plain, byHand := e.Manifest(mergeApp("")), e.Manifest(mergeApp("env: [{name: A, value: hand}]"))
	fromField := e.Manifest(mergeApp("env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]"))
	explainSays(t, e.Run("explain", "--last-applied", plain, "--live", byHand, "--desired", fromField, "--compare"),
		"exclusive: cannot be set together with valueFrom", "would stay as hand, so the server would refuse the object")
	long := "a: " + strings.Repeat("x", 1000) + ", z: "
	e.Run("explain", "--last-applied", file(long+"old"), "--live", file(long+"old"), "--desired", file(long+"new")).Says(`"z":"old"`, `"z":"new"`)

	e.Run("explain", "--desired", desired).Says("It does not exist")
	e.Fail("explain").Says("Usage")
	e.Fail("explain", "--live", live).Says("--desired")
	e.Fail("explain", "--live", "none.yaml", "--desired", desired).Says("none.yaml")
	e.Fail("explain", "--live", live, "--desired", desired, "--set", "a=b").Says("--set works only with")
	e.Fail("explain", "--live", e.Manifest(mergeApp("")), "--desired", desired).Says("Deployment/web", "ConfigMap/web")
	e.Fail("explain", "--desired", e.Manifest(mergeWorkload("Deployment", "replicas: '3'", ""))).Says("spec.replicas must be of type int32, not string")
	e.Fail("explain", "--live", e.File("empty.yaml", "# nothing\n"), "--desired", desired).Says("empty.yaml")
}

func TestExplainPage(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	const hostile = "</pre><img src=x onerror=document.title=1><script>document.title=1</script>"
	app := func(image, env, more string) string {
		return e.Manifest(mergeWorkload("Deployment", "replicas: 3", "containers: [{name: app, image: '"+image+"', env: ["+env+"]}"+more+"]"))
	}
	page := browse(t, e.Run("explain", "--compare", "-o", "html",
		"--last-applied", app("web:1.4", "{name: LOG, value: info}, {name: OLD}", ""),
		"--live", app("web:1.4", "{name: LOG, value: '"+hostile+"'}, {name: OLD}", ", {name: mesh, image: 'mesh:1'}"),
		"--desired", app("web:1.5", "{name: LOG, value: info}", "")).Stdout)
	page.checkSelfContained()
	for _, text := range []string{"How Deployment/web is applied", hostile, "never-ours", "deletes the item that has this key", "two-way merge"} {
		if !strings.Contains(page.text(), text) {
			t.Errorf("the page lacks %q", text)
		}
	}
	if got := page.eval(`[...document.querySelectorAll('a')].every(a => document.querySelector(a.hash)) && document.images.length == 0`); got != "true" {
		t.Error("a link to a rule leads nowhere, or text became markup")
	}
	if got := page.eval(`(widths => Math.max(...widths) - Math.min(...widths) <= 2)([...document.querySelectorAll('.versions th')].map(th => th.offsetWidth))`); got != "true" {
		t.Error("the three versions have columns of different widths")
	}
	marked := page.eval(`[...document.querySelectorAll('.differs')].map(row => [...row.cells].map(cell => cell.textContent.trim()).join('|')).join('\n')`)
	if !strings.Contains(marked, "image: web:1.4|image: web:1.4|image: web:1.5") || strings.Contains(marked, "replicas") {
		t.Errorf("the marked rows are:\n%s", marked)
	}
}
