package e2e

import (
	"os"
	"strings"
	"testing"

	"example.com/kubectl-release/test/testenv"
)

func causesChart(e *testenv.Env, version, size, more string) string {
	return e.Chart(testenv.Files{
		"Chart.yaml":  "apiVersion: v2\nname: app\nversion: " + version,
		"values.yaml": "image: {tag: '1'}\nlevel: info\nextra: true\nsize: " + size,
		"templates/config.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: config}\ndata:\n" +
			"  image: web:{{ .Values.image.tag }}\n  size: {{ .Values.size }}\n" +
			`  sum: x{{ include "app/templates/secret.yaml" . | sha256sum | trunc 6 }}` + "\n" + more,
		"templates/secret.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: keys}\nstringData:\n" +
			"  password: {{ randAlpha 20 }}\n  level: {{ .Values.level }}",
		"templates/extra.yaml": "{{ if .Values.extra }}\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: extra}\n{{ end }}",
	})
}

// saysCause checks the end of the row of a field.
func saysCause(t *testing.T, output, field, cause string) {
	t.Helper()
	for line := range strings.Lines(output) {
		if strings.Contains(line, " "+field+" ") && strings.HasSuffix(strings.TrimSpace(line), "  "+cause) {
			return
		}
	}
	t.Errorf("no row of %s ends with %q:\n%s", field, cause, output)
}

func TestEachFieldNamesItsCause(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	first, second := causesChart(e, "1.0.0", "small", ""), causesChart(e, "2.1.0", "large", "  added: here")
	e.Run("install", "app", first)
	prod := e.File("prod.yaml", "image:\n  tag: '2'\n  tga: '3'\n")
	flags := []string{"app", second, "-f", prod, "--set", "level=confidential,extra=false"}
	command := func(name string, more ...string) []string { return append(append([]string{name}, flags...), more...) }

	diff := e.Try(command("diff")...).Exits(1).Omits("confidential", "chart changed").
		Says("no longer rendered: extra (--set)", "no effect on any object: image.tga ("+prod+":3)")
	saysCause(t, diff.Stdout, "data.image", "image.tag ("+prod+":2)")
	saysCause(t, diff.Stdout, "data.size", "chart 2.1.0: default of size")
	saysCause(t, diff.Stdout, "data.added", "chart 2.1.0: templates/config.yaml")
	saysCause(t, diff.Stdout, "data.level", "level (--set)")
	saysCause(t, diff.Stdout, "data.sum", "level (--set)")
	e.Try(command("diff", "-o", "json")...).Exits(1).Says(
		`"cause":"level (--set)","causes":[{"kind":"value","path":"level","origin":"--set"}]`,
		`"causes":[{"kind":"default","path":"size","chart":"2.1.0"}]`, `"noEffect":[{"kind":"value","path":"image.tga"`)
	e.Run(command("explain")...).Says("changed: chart 2.1.0: default of size", "image.tga")
	e.WithStdin("n\n").Fail(command("upgrade", "--confirm")...).Says("chart 2.1.0: default of size", "image.tga")

	regenerated := e.Try("diff", "app", first, "--regenerate", "Secret/keys").Exits(1)
	saysCause(t, regenerated.Stdout, "data.password", "a generated value")

	e.Run("upgrade", "app", first, "--set", "image.tag=2,extra=false").Says("manifest changed").Omits("chart changed", "from the chart", "--set")
	saysCause(t, e.Try("diff", "app", first, "--set", "extra=false").Exits(1).Stdout, "data.image", "image.tag (no longer given; was --set)")
}

func TestCausesInAReleaseOfHelms(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Helm("install", "app", causesChart(e, "1.0.0", "small", ""))
	diff := e.Try("diff", "app", causesChart(e, "2.1.0", "small", "  added: here"), "--set", "image.tag=2").Exits(1)
	saysCause(t, diff.Stdout, "data.image", "image.tag (--set)")
	saysCause(t, diff.Stdout, "data.added", "chart 2.1.0: templates/config.yaml")
}

func TestTheSearchForCausesRunsNoPostRenderer(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := e.Chart(testenv.Files{"templates/a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {key: 'v{{ .Values.a }}'}"})
	log := e.File("runs", "")
	script := e.File("post.sh", "#!/bin/sh\necho run >>"+log+"\ncat\n")
	if err := os.Chmod(script, 0o700); err != nil {
		t.Fatal(err)
	}
	e.Run("install", "app", chart)
	saysCause(t, e.Try("diff", "app", chart, "--set", "a=1,b=2,c=3", "--post-renderer", script).Exits(1).Stdout, "data.key", "a (--set)")
	if runs, _ := os.ReadFile(log); string(runs) != "run\n" {
		t.Errorf("the post-renderer's runs: %q", runs)
	}
}

func TestForceReplaceNamesItselfAsTheCause(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := causesChart(e, "1.0.0", "small", "")
	e.Run("install", "app", chart)
	e.Patch("configmap/config", "data: {theirs: x, size: huge}")
	diff := e.Try("diff", "app", chart, "--set", "image.tag=2", "--force-replace").Exits(1)
	saysCause(t, diff.Stdout, "data.theirs", "--force-replace drops an edit by kubectl-edit")
	saysCause(t, diff.Stdout, "data.size", "reverts an edit by kubectl-edit")
	saysCause(t, diff.Stdout, "data.image", "image.tag (--set)")
}
