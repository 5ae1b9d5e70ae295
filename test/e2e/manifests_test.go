package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"example.com/kubectl-release/test/testenv"
)

func plainConfigMap(name, data string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\ndata:\n  text: " + data + "\n"
}

func TestPlainManifestsInstallAsKubectlReadsThem(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.File("app/a.yaml", savedAs("---\n" + plainConfigMap("braces", `"{{ not a template }}"`) + "--- # next\n" + plainConfigMap("kept", "|+\n    x\n"))["UTF-16LE"])
	e.File("app/more/_b.json", `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "first"}, "data": {"text": "a\/b"}}
		{"apiVersion": "v1", "kind": "ConfigMapList", "items": [{"metadata": {"name": "listed"}, "data": {"text": "item"}}]}`)
	e.File("app/indented.yml", "  "+strings.ReplaceAll(plainConfigMap("indented", "x"), "\n", "\n  "))
	e.File("app/README.md", "not: [a manifest")
	e.File("app/.github/ci.yaml", "on: push")
	e.Run("install", "app", "./app")
	for name, want := range map[string]string{"braces": "{{ not a template }}", "kept": "x\n\n", "first": "a/b", "listed": "item", "indented": "x"} {
		if got := e.Get("configmap/" + name).Object["data"].(map[string]any)["text"]; got != want {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
	e.WithStdin(plainConfigMap("braces", "piped")).Run("upgrade", "app", "-")
	e.Expect("configmap/braces", "{.data.text}", "piped")
	if e.Exists("configmap/indented") {
		t.Error("an object of the stored manifest was not pruned")
	}
}

func TestKustomizationAsKubectlBuildsIt(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	e.File("base/a.yaml", plainConfigMap("a", "x"))
	e.File("base/kustomization.yaml", "resources: [a.yaml]")
	file := e.File("prod/kustomization.yaml", "resources: [../base]\nnamePrefix: prod-\nconfigMapGenerator: [{name: b, literals: [k=v]}]")
	for _, source := range []string{file, filepath.Dir(file)} {
		e.Run("template", source).Says(strings.Split(e.Kubectl("kustomize", "prod"), "---\n")...)
	}
}

func TestPlainManifestMistakes(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	good := e.File("good.yaml", plainConfigMap("a", "x"))
	e.Fail("template", good, "--set", "a=1").Says("take no values")
	e.Fail("template", e.File("two.yaml", plainConfigMap("a", "x")+"---\npassword: hunter2\n")).Says("two.yaml:8: a document has no kind").Omits("hunter2")
	e.Fail("template", e.File("tab.yaml", "kind: Secret\ndata:\n\ta: hunter2\n")).Says("tab.yaml:3: a tab").Omits("hunter2")
	e.Fail("template", e.File("joined.yaml", plainConfigMap("a", "x")+plainConfigMap("b", "x"))).Says("joined.yaml:8", "---")
	e.Fail("template", filepath.Dir(e.File("empty/README.md", ""))).Says("no Chart.yaml")
	e.Fail("template", e.File("blank.yaml", "\n")).Says("no manifests")
	e.File("forgot/templates/a.yaml", "")
	e.Fail("template", filepath.Dir(e.File("forgot/values.yaml", ""))).Says("looks like a chart")
	e.Fail("template", filepath.Dir(e.Chart(nil))).Says("app/Chart.yaml")
}
