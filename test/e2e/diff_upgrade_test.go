package e2e

import (
	"strings"
	"testing"

	"example.com/kubectl-release/test/testenv"
)

// helmDiffOf returns a function that runs helm-diff's form for the release web, with more flags.
func helmDiffOf(e *testenv.Env, chart string) func(flags string) testenv.Result {
	return func(flags string) testenv.Result {
		return e.Try(repoArgs(strings.Fields(flags), "diff", "upgrade", "web", chart, "--detailed-exitcode", "--reset-values")...)
	}
}

func TestDiffUpgradeHasHelmDiffsExitCodes(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := toolsChart(e)
	diff := helmDiffOf(e, chart)
	diff("").Exits(1).Says("has no deployed releases")
	diff("--allow-unreleased").Exits(2).Says(e.Namespace + ", web, Deployment (apps) has been added:")
	e.Run("diff", "upgrade", "--install", "web", chart).Says("has been added")

	e.Helm("install", "web", chart)
	for _, flags := range []string{"", "--output json", "--output simple", "--set unused=1", "--three-way-merge --normalize-manifests --server-side auto --dry-run=server"} {
		repoSame(t, "no change, with "+flags, diff(flags).Exits(0).Stdout, "")
	}
	diff("--set image=web:2").Exits(2).Says("has changed:", "-       - image: web:1", "+       - image: web:2").Omits("Secret")
	e.Run("--kube-context", strings.TrimSpace(e.Kubectl("config", "current-context")), "diff", "--no-color", "upgrade", "web", chart, "--set", "image=web:2").Says("web:2")
	e.Kubectl("set", "image", "deployment/web", "app=web:hotfix")
	diff("").Exits(2).Says("web:hotfix")
	e.Fail("upgrade", "web", chart, "--set", "image=web:never-pulls", "--rollback-on-failure=false")
	diff("--set image=web:never-pulls").Exits(2).Says("web, Release (helm.sh) has changed:", "revision 2 is not deployed")
	e.Run("upgrade", "web", chart, "--reset-values")
	diff("--kube-version 1.20 --api-versions apps/v1,absent/v1").Exits(0).Says("and not v1.20", "absent/v1").Omits("apps/v1")
	e.Kubectl("set", "image", "deployment/web", "app=web:hotfix")
	diff("--set image=web:hotfix").Exits(2).Says("web, Deployment (apps) has changed:")

	for flags, want := range map[string]string{
		"--set image=": "would be refused", "-f absent.yaml": "absent.yaml", "--nonsense": "unknown flag", "extra": "unexpected argument",
		"--context prod": "--kube-context", "--kube-context absent": "absent", "--output dyff": "use one of", "--dry-run": "template",
		"--find-renames 0.5": "not supported", "--suppress-output-line-regex (": "missing closing",
	} {
		repoSame(t, "the output with "+flags, diff(flags).Exits(1).Says(want).Stdout, "")
	}
	e.Fail("diff", "upgrade", "web", "--detailed-exitcode").Says("too few arguments")
	e.Fail("diff", "web", chart, "--detailed-exitcode").Says("unknown flag")
	e.WithEnv("HELM_KUBECONTEXT=absent").Run("diff", "upgrade", "web", chart, "--kube-context", strings.TrimSpace(e.Kubectl("config", "current-context")))
}

func TestDiffUpgradeHasHelmDiffsOutputs(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := toolsChart(e)
	e.Run("install", "web", chart)
	both := helmDiffOf(e, chart)
	diff := func(flags string) testenv.Result {
		return both("--set image=web:2,password=next-password " + flags).Exits(2)
	}
	const encoded = "bmV4dC1wYXNzd29yZA=="

	diff("").Says("web, Secret (v1) has changed:", "kind: Deployment").Omits(encoded, "next-password", "\x1b")
	diff("--show-secrets").Says(encoded)
	diff("--show-secrets-decoded").Says("+   password: next-password")
	diff("--show-secrets -q").Says("Changes suppressed on sensitive content of type Secret").Omits(encoded)
	diff("--suppress Deployment").Says("web, Deployment (apps) has changed:").Omits("web:2")
	diff("--context 1").Says("...\n", "containers:").Omits("kind: Deployment")
	diff("--suppress-output-line-regex image:").Says("Deployment (apps) has changed, but diff is empty after suppression.").Omits("web:2")
	diff("--output simple").Says("web, Deployment (apps) to be changed.", "Plan: 0 to add, 2 to change, 0 to destroy.")
	diff("--output json").Says(`"api":"apps"`, `"change":"MODIFY"`)
	diff("--color").Says("\x1b[32m+")
	variables := helmDiffOf(e.WithEnv("HELM_DIFF_COLOR=true", "HELM_DIFF_OUTPUT_CONTEXT=0"), chart)
	variables("--set image=web:2").Says("\x1b[32m+").Omits("containers:")
	variables("--set image=web:2 --no-color --context 1").Says("containers:").Omits("\x1b")
}

func TestDiffUpgradeOfCarriageReturnsAndDroppedObjects(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	text := func(value string) string {
		return `{apiVersion: v1, kind: ConfigMap, metadata: {name: text}, data: {text: "` + value + `"}}`
	}
	pvc := `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
	dropped := "{apiVersion: v1, kind: ConfigMap, metadata: {name: dropped}}"
	e.Run("install", "web", e.Manifest(text(`a\nb\n`), pvc, dropped))
	windows := helmDiffOf(e, e.Manifest(text(`a\r\nb\r\n`), pvc, dropped))
	windows("").Exits(2)
	windows("--strip-trailing-cr").Exits(0)

	fewer := e.Manifest(text(`a\nb\n`))
	helmDiffOf(e, fewer)("").Exits(2).Says("dropped, ConfigMap (v1) has been removed:", "data, PersistentVolumeClaim (v1) has changed:")
	e.Run("upgrade", "web", fewer)
	helmDiffOf(e, fewer)("").Exits(0)
}

func TestDiffUpgradeComparesHooks(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := func(test string) string {
		return e.Chart(testenv.Files{
			"values.yaml":        "token: first-token\n",
			"templates/map.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: web}}",
			"templates/hook.yaml": `{apiVersion: v1, kind: Secret, metadata: {name: hook, annotations: {helm.sh/hook: "pre-install,pre-delete"}},
  stringData: {token: {{ .Values.token }}}}`,
			"templates/pod.yaml": `{apiVersion: v1, kind: Pod, metadata: {name: last, annotations: {helm.sh/hook: pre-delete}},
  spec: {containers: [{name: app, image: app, env: [{name: DB_PASSWORD, value: literal-password-9}]}]}}`,
			"templates/test.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: test, annotations: {helm.sh/hook: test}}, data: {a: " + test + "}}",
		})
	}
	diff := helmDiffOf(e, chart("old"))
	diff("--install").Exits(2).Says("hook, Secret (v1) has been added:", "DB_PASSWORD").Omits("first-token", "literal-password-9")
	e.Run("install", "web", chart("old"))
	diff("--include-tests").Exits(0)
	diff("--set token=second-token").Exits(2).Says("hook, Secret (v1) has changed:").Omits("first-token", "second-token")
	diff("--set token=second-token --no-hooks").Exits(0)
	diff = helmDiffOf(e, chart("new"))
	diff("").Exits(0)
	diff("--include-tests").Exits(2).Says("test, ConfigMap (v1) has changed:", "+   a: new")
}

func TestDiffUpgradeOfAClusterThatIsNotReady(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	diff := helmDiffOf(e, e.Chart(testenv.Files{"templates/widget.yaml": `{{ if .Capabilities.APIVersions.Has "absent.example.com/v1" -}}
{apiVersion: absent.example.com/v1, kind: Widget, metadata: {name: one}, spec: {kube: {{ .Capabilities.KubeVersion.Version }}}}{{ end }}`}))
	flags := "--install --kube-version 1.99.0 --api-versions absent.example.com/v1"
	diff(flags).Exits(2).Says("new release").Omits("Widget")
	diff(flags+" --disable-validation").Exits(2).Says("one, Widget (absent.example.com) has been added:", "kube: v1.99.0", "would be refused")
}

func TestAReleaseMayBeNamedUpgrade(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := toolsChart(e)
	e.Run("install", "upgrade", chart)
	e.Run("diff", "upgrade", chart, "--color", "never", "-n", e.Namespace).Says("Plan: upgrade upgrade")
	e.Try("diff", "upgrade", "--set", "image=web:2", chart).Exits(1).Says("web:2")
	e.Try("diff", "upgrade", chart, "--nonsense").Exits(2)
	e.Try("diff", "upgrade", "./absent").Exits(2)
	e.Run("diff", "upgrade", "--revision", "1")
	e.Try("diff", "upgrade", "--color", "upgrade", chart, "--set", "image=web:2", "--detailed-exitcode").Exits(2).Says("has changed")
}
