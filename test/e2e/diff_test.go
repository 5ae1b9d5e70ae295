package e2e

import (
	"encoding/base64"
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"example.com/kubectl-release/test/testenv"
)

// shopChart has a value for each kind of change that diff, drift and the display have to show.
func shopChart(e *testenv.Env) string {
	return e.Chart(testenv.Files{
		"values.yaml": "image: web:1.4\nreplicas: 4\nlevel: info\nworkers: 2\nlegacy: true\npassword: first-hunter2\nmotd: hello\n",
		"templates/web.yaml": `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations: {team: shop{{ if .Values.legacy }}, legacy: "yes"{{ end }}}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: app
        readinessProbe: {tcpSocket: {port: 80}}
        image: {{ .Values.image }}
        env:
        - {name: LOG, value: {{ .Values.level }}}
`,
		"templates/config.yaml": `apiVersion: v1
kind: ConfigMap
metadata: {name: config}
data:
  motd: {{ toJson .Values.motd }}
  url: postgres://shop:{{ .Values.password }}@db/shop
  app.conf: |
    {{- range until 10 }}
    above {{ . }}
    {{- end }}
    workers {{ .Values.workers }}
    {{- range until 10 }}
    below {{ . }}
    {{- end }}
`,
		"templates/secret.yaml": `apiVersion: v1
kind: Secret
metadata:
  name: login
  annotations: {hint: {{ .Values.password | upper }}}
data:
  password: {{ b64enc .Values.password }}
stringData:
  spare: spare-{{ .Values.password | replace "hunter2" "swordfish" }}
`,
		"templates/service.yaml": `{{ if .Values.legacy }}
apiVersion: v1
kind: Service
metadata: {name: legacy}
spec: {clusterIP: None}
{{ else }}
apiVersion: v1
kind: ServiceAccount
metadata: {name: modern}
automountServiceAccountToken: false
{{ end }}`,
	})
}

// saysRows is Says for text whose columns may be any number of spaces apart.
func saysRows(t *testing.T, text string, rows ...string) {
	t.Helper()
	squeezed := regexp.MustCompile(` +`).ReplaceAllString(text, " ")
	for _, row := range rows {
		if !strings.Contains(squeezed, row) {
			t.Errorf("no %q in\n%s", row, text)
		}
	}
}

func TestDiffShowsThePlanOfTheUpgrade(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := shopChart(e)
	e.Try("diff", "shop", chart).Exits(1).Says("Plan: install shop", "+ Deployment/web   starts 4 pods", "image: web:1.4", "4 to create")
	e.Run("install", "shop", chart)
	e.Run("diff", "shop", chart).Says("No changes: 4 unchanged")

	e.Patch("deployment/web", `spec: {template: {spec: {containers: [{name: app, env: [{name: LOG, value: debug}]}, {name: mesh, image: "mesh:1"}]}}}`)
	e.Eventually("the edit to roll out", func() bool { return e.Field("deployment/web", "{.status.updatedReplicas} {.status.replicas}") == "4 4" })
	flags := []string{"shop", chart, "--set", "image=web:1.5,workers=8,legacy=false"}
	diff := func(more ...string) testenv.Result {
		return e.Try(append(append([]string{"diff"}, flags...), more...)...)
	}

	proxy := e.Proxy(nil)
	saysRows(t, proxy.Try(append([]string{"diff"}, flags...)...).Exits(1).Stdout,
		"~ Deployment/web replaces 4 pods: at most 5, at least 3 available",
		"~ containers[app].image web:1.4 → web:1.5 image (--set)",
		"! containers[app].env[LOG].value debug → info reverts an edit by kubectl-edit",
		`- annotations.legacy "yes" legacy (--set)`,
		"= containers[mesh]",
		"above 7\n above 8\n above 9\n - workers 2\n + workers 8\n below 0",
		"+ ServiceAccount/modern newly rendered: legacy (--set)\n + automountServiceAccountToken: false",
		"- Service/legacy",
		"1 to create, 2 to update, 1 to delete, 1 unchanged, 1 outside edit reverted")
	if writes := proxy.Writes(); len(writes) > 0 {
		t.Errorf("diff wrote: %v", writes)
	}

	diff("--install", "--atomic", "--timeout", "1m").Exits(1).Says("the plan does not depend on --atomic, --timeout.")
	diff("--context-lines", "1").Exits(1).Says("above 9").Omits("above 8")
	diff("--only", "configmap").Exits(1).Says("ConfigMap/config", "3 changes not shown").Omits("Deployment/web")
	diff("--skip", "Deployment/web,ConfigMap").Exits(1).Says("Service/legacy").Omits("Deployment/web", "ConfigMap")
	diff("--only", "Secret").Exits(0).Says("No changes")
	diff("--only", "Deployment/wbe").Exits(2).Says("matches no object", "Deployment/web")
	diff("--set", "replicas=-1").Exits(2).Says("would be refused", "spec.replicas")
	diff("-o", "markdown").Exits(1).Says("#### Update Deployment/web", "```diff\n", "- web:1.4\n+ web:1.5\n")
	diff("-o", "unified").Exits(1).Says("--- a/"+e.Namespace+"/Deployment/web\n", "\n-        image: web:1.4\n", "\n+        image: web:1.5\n", "+++ /dev/null").
		Omits("last-applied", "managedFields")

	var report struct {
		Changed bool
		Objects []struct {
			Kind, Action string
			Fields       []struct {
				Path, Manager string
				Before, After any
			}
		}
	}
	if err := json.Unmarshal([]byte(diff("-o", "json", "--only", "Deployment").Exits(1).Stdout), &report); err != nil || !report.Changed || len(report.Objects) != 1 {
		t.Fatalf("%v: %+v", err, report)
	}
	e.Run(append([]string{"upgrade"}, flags...)...)
	for _, f := range report.Objects[0].Fields {
		if f.Path == "spec.template.spec.containers[app].image" {
			e.Expect("deployment/web", `{.spec.template.spec.containers[?(@.name=="app")].image}`, f.After.(string))
		}
	}
	diff().Exits(0)

	saysRows(t, e.Try("diff", "shop", "--revision", "1..2").Exits(1).Omits("debug", "mesh").Stdout,
		"revision 1 → 2", "~ containers[app].image web:1.4 → web:1.5", "+ ServiceAccount/modern", "- Service/legacy")
	saysRows(t, e.Try("diff", "shop", "--revision", "2..1").Exits(1).Stdout, "web:1.5 → web:1.4")
	e.Run("diff", "shop", "--revision", "2").Says("No changes")
	e.Try("diff", "shop", "--revision", "1..9").Exits(2).Says("no revision 9")
}

func TestDiffAndDriftExitWithTwoOnAMistake(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	for command, want := range map[string]string{
		"diff":                               "too few arguments",
		"diff web":                           "give a chart, or --revision",
		"diff web ./chart --revision 1..2":   "takes no chart",
		"diff web --revision 1..2 --set a=b": "takes no --set",
		"diff web --revision 1...2":          "such as 3..5",
		"diff web --revision 0..2":           "such as 3..5",
		"diff web ./chart -o yaml":           "use one of: plan, unified",
		"diff web ./chart -C -1":             "context-lines",
		"drift web":                          "no cluster is configured",
		"drift web -A":                       "not both",
		"drift web --repair --watch":         "one of them at a time",
		"drift web --repair --only Secret":   "the whole release",
	} {
		e.Try(strings.Fields(command)...).Exits(2).Says(want)
	}
}

func TestNoFormatShowsASecret(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := shopChart(e)
	var secrets []string
	for _, value := range []string{"first-hunter2", "second-hunter2", "third-hunter2", "spare-first-swordfish", "spare-second-swordfish", "by-hand"} {
		secrets = append(secrets, value, strings.ToUpper(value), base64.StdEncoding.EncodeToString([]byte(value)))
	}
	everyFormat := func(args ...string) {
		t.Helper()
		for _, format := range []string{"plan", "unified", "json", "markdown", "html"} {
			e.Try(append(args, "-o", format)...).Exits(1).Says("login", "password").Omits(secrets...)
		}
	}
	everyFormat("diff", "shop", chart)
	e.Run("install", "shop", chart, "--set", "replicas=0", "--events", "json").Omits(secrets...)

	// kubectl apply copies the values into the annotation.
	e.Kubectl("apply", "-f", e.Manifest("{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: third-hunter2, extra: by-hand}}"))
	e.Try("drift", "shop").Exits(1).Says("Secret/login").Omits(secrets...)
	e.Try("drift", "shop", "-o", "json").Exits(1).Omits(secrets...)
	e.Try("drift", "shop", "--show-secrets").Exits(1).Says("third-hunter2")

	flags := []string{"shop", chart, "--set", "replicas=0,password=second-hunter2"}
	everyFormat(append([]string{"diff"}, flags...)...)
	e.Try(append([]string{"diff", "-o", "unified"}, flags...)...).Says("+  url: postgres://shop:***@db/shop (changed)")
	e.Try(append([]string{"diff", "--show-secrets"}, flags...)...).Says("third-hunter2", "second-hunter2")
	e.Run(append([]string{"upgrade"}, flags...)...).Says("data.password").Omits(secrets...).Omits("postgres://")
	everyFormat("diff", "shop", "--revision", "1..2")
}

func TestDiffPageInABrowser(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := shopChart(e)
	e.Run("install", "shop", chart)
	e.Patch("deployment/web", `spec: {replicas: 5}`)
	const motd = "<h1 id=motd>Sale</h1> & \x1b[1mmore"
	html := e.Try("diff", "shop", chart, "--set", "image=web:1.5,workers=8,legacy=false,password=another-one", "--set-literal", "motd="+motd, "-o", "html").Exits(1).Stdout
	page := browse(t, html)
	page.checkSelfContained()
	saysRows(t, page.text(), "Deployment/web", "web:1.5", "reverts an edit by kubectl-edit", `<h1 id=motd>Sale</h1> & \x1b[1mmore`)
	if page.eval(`document.getElementById('motd')`) != "null" {
		t.Error("a value became markup")
	}
}

func TestDiffOfOneValueInALargeChartFitsOneScreen(t *testing.T) {
	t.Parallel()
	testenv.Long(t)
	chart := filepath.Join(testenv.SharedCharts(t), "prom-kube-prometheus-stack", "chart.tgz")
	e := testenv.Isolated(t)
	e.Run("install", "mon", chart, "--no-hooks", "--wait=false")
	for _, value := range []string{"prometheus.prometheusSpec.retention=30d", "grafana.image.tag=99.0.0", "commonLabels.team=sre"} {
		out := e.Try("diff", "mon", chart, "--set", value).Exits(1).Stdout
		rows := 0
		for line := range strings.Lines(out) {
			rows += (utf8.RuneCountInString(line)-2)/80 + 1
		}
		if rows > 23 {
			t.Errorf("--set %s takes %d rows of 80 columns:\n%s", value, rows, out)
		}
	}
}

func TestDiffAndDriftNeedOnlyTheRightToRead(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := shopChart(e)
	e.Run("install", "shop", chart, "--set", "replicas=0")
	e.Patch("configmap/config", "data: {motd: edited}")
	reader := e.AsRole(testenv.Allow("get,list", "secrets,configmaps,services,deployments"))
	saysRows(t, reader.Try("diff", "shop", chart, "--set", "replicas=0,image=web:2").Exits(1).Stdout, "web:1.4 → web:2", "not checked in advance")
	saysRows(t, reader.Try("drift", "shop").Exits(1).Stdout, "hello → edited by kubectl-edit")
}
