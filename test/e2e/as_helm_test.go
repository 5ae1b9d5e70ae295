package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/Masterminds/semver/v3"

	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/test/testenv"
)

// helmShell is a user's shell after the documented set-up.
type helmShell struct {
	*testenv.Env
	link string
}

func asHelm(t *testing.T, e *testenv.Env) helmShell {
	t.Helper()
	folder := filepath.Join(e.Dir, "it's helm")
	script := `eval "$("$0" as-helm "$1")" && printf 'PATH=%s\nHELM_PLUGINS=%s' "$PATH" "$HELM_PLUGINS"`
	variables := e.Exec("sh", "-c", script, testenv.Binary(t), folder).Exits(0).Stdout
	return helmShell{e.WithEnv(strings.Split(variables, "\n")...), filepath.Join(folder, "helm")}
}

// helm runs a command line that a shell splits, with the helm that it finds on PATH.
func (s helmShell) helm(line string) testenv.Result { return s.Exec("sh", "-c", "helm "+line) }

const toolsWeb = `apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}}
spec:
  selector: {matchLabels: {app: {{ .Release.Name }}}}
  template:
    metadata: {labels: {app: {{ .Release.Name }}}}
    spec: {containers: [{name: app, image: {{ .Values.image | quote }}}]}
`

// toolsChart has a Deployment, a Secret and a test.
func toolsChart(e *testenv.Env) string {
	return e.Chart(testenv.Files{
		"values.yaml":        "image: web:1\npassword: first-password\n",
		"templates/web.yaml": toolsWeb,
		"templates/secret.yaml": `{apiVersion: v1, kind: Secret, metadata: {name: {{ .Release.Name }}},
  data: {password: {{ .Values.password | b64enc }}}}`,
		"templates/test.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }}-test, annotations: {helm.sh/hook: test}}}`,
	})
}

func TestUnderTheNameHelm(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	link := filepath.Join(t.TempDir(), "helm")
	repoCheck(t, os.Symlink(testenv.Binary(t), link))

	own := strings.TrimSpace(e.Run("version", "--short").Stdout)
	short := strings.TrimSpace(e.Exec(link, "version", "--short").Exits(0).Stdout)
	repoSame(t, "the version", short, chart.HelmVersion+"+kubectl-release."+own[1:])
	_, err := semver.StrictNewVersion(short[1:])
	repoCheck(t, err)
	values := regexp.MustCompile(`"[^"]*"`)
	repoSame(t, "the long form", values.ReplaceAllString(e.Exec(link, "version").Stdout, ""), values.ReplaceAllString(e.Helm("version"), ""))
	e.Run("version").Says("kubectl release " + own)

	e.Exec(link, "--help").Exits(0).Says("helm [command]", "helm install web").Omits("kubectl release", "kubectl-release")
	e.Exec(link, "help", "diff", "upgrade").Exits(0).Says("helm diff upgrade NAME CHART").Omits("kubectl release")
	e.Exec(link, "list", "--nonsense").Exits(1).Says("'helm list --help'")
	e.Exec(link, "completion", "bash").Exits(0).Says("__start_helm")
	e.Exec(link, "plugin", "list").Exits(0).Says("\ndiff ", "\nsecrets\t")
	e.Run("plugin", "list").Omits("diff")
}

func TestSettingUpAsHelm(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	e.File("helm/data/plugins/hello/plugin.yaml", "name: hello\nversion: 1.0.0\ncommand: echo hello from Helm's folder\n")
	s := asHelm(t, e)
	s.helm("hello").Exits(0).Says("hello from Helm's folder")
	repoSame(t, "rows for diff", strings.Count(s.helm("plugin list").Exits(0).Output(), "diff"), 1)

	folder := filepath.Dir(s.link)
	repoSame(t, "a second run", s.Exec(s.link, "as-helm", folder).Exits(0).Stdout, e.Run("as-helm", folder).Stdout)
	repoCheck(t, os.Remove(s.link))
	repoCheck(t, os.Symlink("/moved/kubectl-release", s.link))
	e.Run("as-helm", folder)
	s.helm("version").Exits(0).Says("kubectl-release")

	helm := e.File("bin/helm", "the real one")
	e.Fail("as-helm", "bin").Says("not a link to this plugin")
	repoSame(t, "the file", repoRead(t, helm), "the real one")
	e.Fail("as-helm", "a:b").Says("Choose another folder")
}

func TestSecretsDecrypt(t *testing.T) {
	t.Parallel()
	sops := testenv.Offline(t).SOPS()
	e, plain := sops.Env, "password: hunter2-hunter2\n"
	file := sops.File("secrets.yaml", plain)
	repoSame(t, "the plaintext", e.Run("--kube-context", "prod", "secrets", "decrypt", file).Stdout, plain)
	repoSame(t, "from stdin", e.WithStdin(repoRead(t, file)).Run("secrets", "decrypt", "-").Stdout, plain)
	repoSame(t, "a plain file", e.Run("secrets", "decrypt", e.File("plain.yaml", "a: b")).Stdout, "a: b")
	repoSame(t, "without the key", e.WithEnv("SOPS_AGE_KEY_FILE=").Fail("secrets", "decrypt", file).Stdout, "")
	e.Fail("secrets", "decrypt", "absent.yaml").Says("absent.yaml")
	e.Fail("secrets", "encrypt", file).Says("plugin install")
	vals := e.WithEnv("HELM_SECRETS_BACKEND=vals")
	vals.Fail("secrets", "decrypt", file).Says("only sops")
	vals.Fail("template", toolsChart(e), "-f", "secrets://plain.yaml").Says("no installed plugin downloads secrets://")

	e.File("helm/data/plugins/helm-secrets/plugin.yaml", "name: secrets\nversion: 4.6.0\ncommand: echo helm-secrets\n")
	e.Run("secrets", "encrypt", "-i", "x").Says("helm-secrets encrypt -i x")
	vals.Run("secrets", "decrypt", "x").Says("helm-secrets decrypt x")
	repoSame(t, "the plaintext", e.Run("secrets", "decrypt", file).Stdout, plain)
}

// The next tests give the command lines that each program's source builds, and read the answers as it does.

func TestChartTestingsCommandLines(t *testing.T) {
	t.Parallel()
	s := asHelm(t, testenv.New(t))
	dir, in, values := toolsChart(s.Env), " --namespace "+s.Namespace, " --values "+s.File("ci-values.yaml", "image: web:2")
	version, err := semver.NewVersion(s.helm("version --template '{{ .Version }}'").Exits(0).Stdout)
	if err != nil || version.Major() != 4 {
		t.Errorf("version %v: %v", version, err)
	}
	s.helm("dependency build " + dir).Exits(0)
	s.helm("lint " + dir + values).Exits(0)
	s.helm("install app-x1 " + dir + in + " --wait" + values + " --timeout 600s").Exits(0)
	s.helm("upgrade app-x1 " + dir + in + " --reuse-values --wait --timeout 600s").Exits(0)
	s.Expect("deployment/app-x1", "{..image}", "web:2")
	s.helm("test app-x1" + in + " --timeout 600s").Exits(0).Says("Succeeded")
	s.helm("uninstall app-x1" + in + " --wait --timeout 600s").Exits(0)
	repoSame(t, "what is left", s.Kubectl("get", "deployments", "-o", "name"), "")
}

func TestSkaffoldsCommandLines(t *testing.T) {
	t.Parallel()
	s := asHelm(t, testenv.New(t))
	dir, in := toolsChart(s.Env), " --namespace "+s.Namespace
	first := regexp.MustCompile(`v?(\d[\w.\-]+)`).FindString(s.helm("version").Exits(0).Stdout)
	repoSame(t, "the first number", first, chart.HelmVersion)
	filter := filepath.Dir(s.File("skaffold-render123/plugin.yaml", `{apiVersion: v1, type: postrenderer/v1, name: skaffold-render123, version: "0.1.0",
  runtime: subprocess, runtimeConfig: {platformCommand: [{command: sed}]}}`))
	cluster := "--kube-context " + strings.TrimSpace(s.Kubectl("config", "current-context")) + " "
	render := " --post-renderer skaffold-render123 --post-renderer-args s/web:/built:/"

	s.helm("plugin install " + filter).Exits(0)
	s.helm(cluster + "get all" + in + " web").Exits(1)
	s.helm(cluster + "dep build " + dir).Exits(0)
	s.helm(cluster + "install web " + dir + in + " --create-namespace" + render + " --kubeconfig " + s.Kubeconfig).Exits(0)
	s.helm(cluster + "upgrade web " + dir + in + " --set image=web:2 --wait" + render).Exits(0)
	manifest := s.helm(cluster + "get all" + in + " web --template '{{.Release.Manifest}}'").Exits(0).Says("built:2").Stdout
	s.WithStdin(manifest).Kubectl("get", "-f", "-")
	s.helm("plugin uninstall skaffold-render123").Exits(0)
	s.helm(cluster + "delete web" + in).Exits(0)
}

func TestTiltsCommandLines(t *testing.T) {
	t.Parallel()
	s := asHelm(t, testenv.New(t))
	dir, in := toolsChart(s.Env), " --namespace "+s.Namespace
	if version := s.helm("version --client --short").Exits(0).Stdout; !strings.HasPrefix(version, "v4.") {
		t.Errorf("the version is %q", version)
	}
	s.helm("template web " + dir + " --include-crds" + in).Exits(0).Says("kind: Deployment")
	s.helm("upgrade --install --set image=web:tilt-1" + in + " web " + dir).Exits(0)
	manifest := s.helm("get manifest" + in + " web").Exits(0).Stdout
	if live := s.WithStdin(manifest).Kubectl("get", "-oyaml", "-f", "-"); !strings.Contains(live, "web:tilt-1") {
		t.Errorf("the manifest leads to:\n%s", live)
	}
	s.helm("status" + in + " web").Exits(0)
	s.helm("uninstall" + in + " web").Exits(0)
	s.helm("status" + in + " web").Exits(1)
}

func TestAnsiblesCommandLines(t *testing.T) {
	t.Parallel()
	s := asHelm(t, testenv.New(t))
	s.Env = s.WithEnv("HELM_NAMESPACE=" + s.Namespace)
	dir, values := toolsChart(s.Env), " -f="+s.File("tmp.yml", "image: web:2")
	if version := s.helm("version").Stdout; !regexp.MustCompile(`^version.BuildInfo{Version:"v4\.(.*?)",`).MatchString(version) {
		t.Errorf("the version is %q", version)
	}
	row := strings.Split(strings.Split(s.helm("plugin list").Exits(0).Stdout, "\n")[1], "\t")
	if strings.TrimSpace(row[0]) != "diff" || semver.MustParse(strings.TrimSpace(row[1])).LessThan(semver.MustParse("3.14.0")) {
		t.Errorf("the first plugin is %q", row)
	}
	repoSame(t, "no release", s.helm("list --output=yaml --filter web").Exits(0).Stdout, "[]\n")
	s.helm("show chart '" + dir + "'").Exits(0).Says("name: app")
	s.helm("upgrade -i --reset-values --wait --create-namespace" + values + " --history-max=5 web '" + dir + "'").Exits(0)
	s.helm("list --output=yaml --filter web").Exits(0).Says("name: web", "chart: app-1.0.0", "status: deployed")
	repoSame(t, "the values", s.helm("get values --output=yaml web").Exits(0).Stdout, "image: web:2\n")
	repoSame(t, "no change", s.helm("diff upgrade web "+dir+" --reset-values=True"+values).Exits(0).Stdout, "")
	if s.helm("diff upgrade web "+dir+" --reset-values=True").Exits(0).Stdout == "" {
		t.Error("a change printed nothing")
	}
	s.helm("uninstall  --keep-history --wait web").Exits(0)
}
