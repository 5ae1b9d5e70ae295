package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"example.com/kubectl-release/test/testenv"
)

// sameAsHelm runs both programs, and wants the same output or a refusal from each. It returns our result.
func sameAsHelm(t *testing.T, e *testenv.Env, args ...string) testenv.Result {
	t.Helper()
	helm := testenv.Tool(t, "helm")
	want, got := e.Exec(helm, args...), e.Try(args...)
	if got.Code != want.Code {
		t.Fatalf("helm:\n%s\nours:\n%s", want, got)
	}
	if got.Stdout != want.Stdout && want.Code == 0 {
		// Lines that Helm itself cannot repeat hold random passwords and certificates.
		wantLines, again := strings.Split(want.Stdout, "\n"), strings.Split(e.Exec(helm, args...).Stdout, "\n")
		gotLines := strings.Split(got.Stdout, "\n")
		for i := range min(len(wantLines), len(again), len(gotLines)) {
			if key, _, _ := strings.Cut(wantLines[i], ":"); wantLines[i] != again[i] && strings.HasPrefix(gotLines[i], key+":") {
				gotLines[i] = wantLines[i]
			}
		}
		if diff := cmp.Diff(wantLines, gotLines); diff != "" {
			t.Errorf("%q differs (-helm +ours):\n%s", args, diff)
		}
	}
	return got
}

func TestPublicChartsRenderAsInHelm(t *testing.T) {
	t.Parallel()
	charts, _ := filepath.Glob(filepath.Join(testenv.SharedCharts(t), "*", "chart*"))
	if len(charts) == 0 {
		t.Fatal("no charts")
	}
	for _, chart := range charts {
		files, _ := filepath.Glob(filepath.Join(filepath.Dir(chart), "values", "*.yaml"))
		for _, file := range append(files, os.DevNull) {
			t.Run(filepath.Base(filepath.Dir(chart))+"/"+filepath.Base(file), func(t *testing.T) {
				t.Parallel()
				sameAsHelm(t, testenv.Offline(t), "template", "rel", chart, "--include-crds", "-f", file).Omits("Did you mean")
			})
		}
	}
}

// Each archive under testdata/render holds a chart, and starts with the arguments to try on it.
func TestChartRulesAsInHelm(t *testing.T) {
	t.Parallel()
	probes, _ := filepath.Glob("testdata/render/*.txtar")
	for _, probe := range probes {
		t.Run(filepath.Base(probe), func(t *testing.T) {
			t.Parallel()
			archive, err := txtar.ParseFile(probe)
			if err != nil {
				t.Fatal(err)
			}
			e := testenv.Offline(t)
			for _, file := range archive.Files {
				e.File(file.Name, string(file.Data))
			}
			for line := range strings.Lines(string(archive.Comment)) {
				words := strings.Fields(line)
				if code, isRun := map[string]int{"same": 0, "refused": 1}[words[0]]; isRun {
					t.Run(strings.Join(words, " "), func(t *testing.T) {
						sameAsHelm(t, e.For(t), append([]string{"template", "./chart"}, words[1:]...)...).Exits(code)
					})
				}
			}
		})
	}
}

func TestTemplateFunctionsAsInHelm(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	var text strings.Builder
	for _, expression := range []string{
		`typeOf .`, `typeOf .Values`, `typeOf .Values.table`, `typeOf .Files`, `typeOf .Capabilities`, `typeOf .Template`, `typeOf .Release.Revision`,
		`typeOf .Capabilities.APIVersions`, `semverCompare ">=4.0.0-0" .Capabilities.HelmVersion.Version`,
		`regexMatch "{(v[0-9])*[^}]*}}$" (toString .Capabilities)`,
		`.Values.YAML`, `.Values.Table "table"`, `.Values.PathValue "table.a"`, `(.Values.absent).x`, `.Values.absent`,
		`toYaml nil`, `toYaml ""`, `toYaml "a\nb\n"`, `toYaml dict`, `toYaml list`, `toYaml true`, `toYaml 1.0`, `toYaml (splitList "," "a,1")`,
		`toYaml "\x7f"`, `toYaml "a\u0085b"`, `toYaml "\xff"`, `toYaml (dict "\ufeff" "\x00<&>")`, `toYaml (float64 "NaN")`, `toYaml (semver "1.2.3")`,
		`toYaml .Values`, `toYaml .Capabilities.KubeVersion`, `toYaml (.Files.GetBytes "file")`, `toYaml (until 2)`, `toYaml (split "," "a,b")`,
		`toYamlPretty .Values`, `toJson .Values`, `toJson (float64 "NaN")`, `toRawJson "<"`, `toToml .Values.table`, `toToml (list 1)`,
		`fromYaml "a: 1000000"`, `fromYaml ""`, `fromYaml "null"`, `fromYaml "text"`, `fromYaml "- a"`, `fromYaml "a: ["`, `fromYaml "a: .inf"`,
		`fromYaml "a: 1\n---\nb: 2"`, `fromYaml "a: |\n  x"`, `fromYamlArray "[1, a]"`, `fromYamlArray "a: 1"`, `fromYamlArray ""`,
		`fromJson "{\"a\": 1}"`, `fromJson "[]"`, `fromJson "null"`, `fromJsonArray "[1]"`, `fromJsonArray "{"`, `fromToml "a = 1"`, `fromToml "a"`,
		`required "" false`, `required "" list`, `required "" 0`, `lookup "v1" "Secret" "" ""`, `getHostByName "localhost"`,
		`tpl "" .`, `tpl " " .`, `tpl "<no value>" .`, `tpl "{{ .absent }}" .Values`, `tpl "{{ . }}" 1`, `include "absent.value" . | len`,
		`tpl "{{ define \"named\" }}inner{{ end }}{{ include \"named\" . }}{{ tpl \"{{ template \\\"named\\\" }}\" . }}" .`, `include "named" .`,
		`tpl "{{ define \"only\" }}x{{ end }}" .`, `include "countdown" 900`, `include "app/templates/_a.tpl" .`, `.Values.changed`,
		`deepCopy .Values | typeOf`, `(deepCopy .).Capabilities.KubeVersion.String`, `(deepCopy .).Files.Get "file"`, `deepCopy (until 2)`,
		`set (deepCopy .Values.table) "a" 2 | merge (dict "b" .Values.table.a)`, `mustDeepCopy (list nil (dict "a" nil))`,
		`regexMatch "(" ""`, `regexFind "b+" "abbc"`, `regexReplaceAll "(a)" "banana" "${1}$1"`, `regexReplaceAllLiteral "a" "ban" "$1"`,
		`semverCompare "~1.2" "1.2.9"`, `repeat 2 "ab"`, `replace "" "-" "ab"`, `seq 3`, `seq 5 -2 0`, `untilStep 3 0 -1`, `concat (list 1) (list)`,
		`print 1 2 "a" nil`, `printf "%d %s" .Values.big nil`, `println 1`, `cat 1 nil "a"`, `join "," (list 1 nil)`, `nindent 2 "a\nb"`,
	} {
		text.WriteString(`# {{ printf "%v" (` + expression + `) | quote }}` + "\n")
	}
	sameAsHelm(t, e, "template", e.Chart(testenv.Files{
		"file":              "content",
		"values.yaml":       "big: 1000000\ntable: {a: 1, list: [{b: 1.5}]}",
		"templates/a.yaml":  text.String(),
		"templates/z.yaml":  `{{ $_ := set .Values "changed" "by a file that runs earlier" }}# {{ .Values.absent }} <no value>`,
		"templates/_a.tpl":  `body{{ define "named" }}first{{ end }}{{ define "absent.value" }}{{ .Values.absent }}{{ end }}`,
		"templates/_b.tpl":  `{{ define "named" }}second{{ end }}{{ define "countdown" }}{{ if . }}{{ include "countdown" (sub . 1) }}{{ end }}{{ end }}`,
		"templates/_c.tpl":  `{{ fail "partials do not run" }}`,
		"templates/_c2.tpl": `{{ fail "partials do not run" }}`,
	})).Exits(0)
}

func TestDurationFunctionsAsInHelm(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	text := `{{ range list "1h30m" " 90 " "-1.5" "36h0.0005s" "" "soon" "NaN" "1e10" 7 2.5 9223372036 9223372037 -9223372037 true nil list (mustToDuration 3) }}` + "\n#"
	for _, call := range []string{
		"Nanoseconds .", "Microseconds .", "Milliseconds .", "Seconds .", "Minutes .", "Hours .", "Days .", "Weeks .",
		`RoundTo . "1h"`, `RoundTo "100s" .`, "TruncateTo . 60", `TruncateTo "100s" .`,
	} {
		text += ` {{ duration` + call + ` }}:{{ duration` + call + ` | typeOf }}`
	}
	sameAsHelm(t, e, "template", e.Chart(testenv.Files{"templates/a.yaml": text + "{{ end }}"})).Exits(0).Says("5400:float64")
}

func TestCapabilitiesAsInHelm(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	sameAsHelm(t, e, "template", e.Chart(testenv.Files{
		"large": strings.Repeat("x", 6<<20),
		"templates/a.yaml": `{{ with .Capabilities }}# {{ .KubeVersion | toJson }} {{ .APIVersions }}
# {{ .HelmVersion.Version }} {{ .HelmVersion.KubeClientVersion }}{{ end }} {{ .Files.Get "large" | len }}`,
	})).Exits(0).Says("6291456")
}

func TestDocumentsAreCutAsInHelm(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	files := testenv.Files{}
	for i, text := range []string{
		"a: 1\n\n\n---\n\nb: 2\n\n", "---\n---\n---\na: 1\n---\n---\n", "  \n ---\na: 1\n---b: 2\n--- # c\nc: 3", "a: 1\r\n---\r\nb: 2\r\n",
		"a: |+\n  x\n\n---\t\nb: '\n ---'\n---", "---#---\n", "---\n \n---\u00a0\na: 1  \n  \n",
	} {
		files[fmt.Sprintf("templates/%d.yaml", i)] = text
	}
	chart := e.Chart(files)
	sameAsHelm(t, e, "template", chart).Exits(0)
	sameAsHelm(t, e, "template", chart, "--show-only", "templates/*.yaml").Exits(0)
}

func TestChartsThatHelmRefuses(t *testing.T) {
	t.Parallel()
	const metadata = "apiVersion: v2\nname: app\nversion: 1.0.0\n"
	cases := map[string]testenv.Files{
		"no name":            {"Chart.yaml": "version: 1.0.0"},
		"name with a path":   {"Chart.yaml": "name: a/b\nversion: 1.0.0"},
		"bad version":        {"Chart.yaml": "name: a\nversion: one"},
		"apiVersion v3":      {"Chart.yaml": "apiVersion: v3\nname: a\nversion: 1.0.0"},
		"unknown type":       {"Chart.yaml": metadata + "type: other"},
		"library":            {"Chart.yaml": metadata + "type: library"},
		"keywords as text":   {"Chart.yaml": metadata + "keywords: a"},
		"missing dependency": {"Chart.yaml": metadata + "dependencies: [{name: db}]"},
		"bad alias":          {"Chart.yaml": metadata + "dependencies: [{name: app, alias: a.b}]", "charts/app/Chart.yaml": metadata},
		"bad lock":           {"Chart.lock": "generated: never"},
		"stray in charts":    {"charts/README.md": "x"},
		"broken archive":     {"charts/a.tgz": "x"},
		"negated ignore":     {".helmignore": "!values.yaml"},
		"double star":        {".helmignore": "**/x"},
		"empty schema":       {"values.schema.json": ""},
		"invalid schema":     {"values.schema.json": `{"required": true}`},
		"relative $ref":      {"values.schema.json": `{"$ref": "other.json"}`, "other.json": "{}"},
		"draft-07 format":    {"values.schema.json": `{"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"a": {"format": "email"}}}`, "values.yaml": "a: x"},
		"unused bad define":  {"templates/_a.tpl": `{{ define "x" }}{{ unknown }}{{ end }}`},
		"failing notes":      {"templates/NOTES.txt": `{{ fail "no" }}`},
	}
	for _, template := range []string{
		`{{ .Values.absent.x }}`, `{{ env "HOME" }}`, `{{ required "no" "" }}`, `{{ required "no" nil }}`, `{{ include "absent" . }}`,
		`{{ tpl "{{" . }}`, `{{ tpl .Values.absent . }}`, `{{ deepCopy nil }}`, `{{ mustToJson (float64 "NaN") }}`, `{{ regexFind "(" "" }}`,
		`{{ semverCompare "x.y" "1" }}`, `{{ mustToDuration "soon" }}`, `{{ mustToDuration 1e10 }}`, `{{ mustToDuration nil }}`, `{{ .Values.Table "absent" }}`,
		"text", "- a", "a: [", "a: .inf", "a: *x", `a: {{ "{{ x }}" }}`, "kind: [a]", "metadata: x", "metadata: {name: {}}", "metadata: {annotations: {a: []}}",
	} {
		cases[template] = testenv.Files{"templates/a.yaml": template}
	}
	for name, files := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := testenv.Offline(t)
			sameAsHelm(t, e, "template", e.Chart(files)).Exits(1)
		})
	}
}

func TestTemplateNames(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	chart := e.Chart(testenv.Files{"templates/a.yaml": "# {{ .Release.Name }}"})
	sameAsHelm(t, e, "template", chart, "--name-template", `{{ "A.B" | lower }}`).Says("# a.b")
	sameAsHelm(t, e, "template", chart, "--generate-name").Says("# release-name")
	sameAsHelm(t, e, "template", "web", chart, "--generate-name").Exits(1)
	sameAsHelm(t, e, "template", "Web", chart).Exits(1)
	sameAsHelm(t, e, "template", strings.Repeat("a", 54), chart).Exits(1)
	sameAsHelm(t, e, "template", e.Chart(nil)).Exits(0)
}

func TestTemplateOutputDir(t *testing.T) {
	t.Parallel()
	files := testenv.Files{
		"crds/a.yaml":      "kind: A\n",
		"templates/a.yaml": "kind: Job\nmetadata: {annotations: {helm.sh/hook: test}}\n---\nkind: Service\n---\nkind: Secret\n",
	}
	ours, helms := testenv.Offline(t), testenv.Offline(t)
	args := []string{"template", "web", ours.Chart(files), "--output-dir", "out", "--release-name", "--include-crds"}
	ours.Run(args...) // a second run replaces the files
	if got, want := ours.Run(args...).Stdout, helms.Helm(args...); got != want {
		t.Errorf("printed %q, want %q", got, want)
	}
	for _, name := range []string{"out/app/crds/a.yaml", "out/web/app/templates/a.yaml"} {
		got, _ := os.ReadFile(filepath.Join(ours.Dir, name))
		if want, err := os.ReadFile(filepath.Join(helms.Dir, name)); err != nil || string(got) != string(want) {
			t.Errorf("%s holds %q, want %q (%v)", name, got, want, err)
		}
	}
}

func TestPostRendererAsInHelm(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	script := e.File("plugins/edit/edit.sh", "#!/bin/sh\nsed \"$1\"\nprintf -- '---\\nkind: Secret\\nmetadata: {name: added}\\n'\n")
	e.File("plugins/edit/plugin.yaml", "apiVersion: v1\ntype: postrenderer/v1\nname: edit\nversion: 1.0.0\nruntime: subprocess\n"+
		"runtimeConfig: {platformCommand: [{command: "+script+"}]}\n")
	if err := os.Chmod(script, 0o755); err != nil {
		t.Fatal(err)
	}
	chart := e.Chart(testenv.Files{
		"templates/a.yaml": "# comment\nkind: Service\nmetadata:\n    name: old\nspec:\n  ports:\n    - port: 1\n---\n# empty\n---\nkind: ConfigMap\nmetadata: {name: b}\n",
		"templates/b.yaml": "kind: Job\nmetadata:\n  name: old\n  annotations: {helm.sh/hook: pre-install}\n",
	})
	want := e.WithEnv("HELM_PLUGINS="+filepath.Join(e.Dir, "plugins")).Helm("template", chart, "--post-renderer", "edit", "--post-renderer-args", "s/old/new/")
	got := e.Run("template", chart, "--post-renderer", script, "--post-renderer-args", "s/old/new/").Says("name: new").Omits("name: old")
	if diff := cmp.Diff(want, got.Stdout); diff != "" {
		t.Errorf("-helm +ours:\n%s", diff)
	}
	e.Fail("template", chart, "--post-renderer", "true").Says("printed nothing")
	e.Fail("template", chart, "--post-renderer", "false").Says("exit status 1")
	e.Fail("template", chart, "--post-renderer", "./absent").Says("--post-renderer")
}

func TestTemplateAgainstTheCluster(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Create("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: seen}\ndata: {a: found}")
	chart := e.Chart(testenv.Files{"templates/a.yaml": `apiVersion: {{ .Values.api | default "v1" }}
kind: ConfigMap
metadata: {name: a}
# {{ (lookup "v1" "ConfigMap" .Release.Namespace "seen").data.a }} {{ lookup "v1" "ConfigMap" .Release.Namespace "absent" }}
# {{ .Capabilities.KubeVersion }} {{ .Capabilities.APIVersions.Has "apps/v1/Deployment" }} {{ .Release | toJson }}`})
	sameAsHelm(t, e, "template", "web", chart, "--dry-run=server").Says("# found map[]", "true {")
	sameAsHelm(t, e, "template", "web", chart, "--validate", "--is-upgrade").Says(`"IsUpgrade":true`)
	sameAsHelm(t, e, "template", "web", chart, "--validate", "--set", "api=absent.example/v1").Exits(1).Says("does not serve")
}
