package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"example.com/kubectl-release/test/testenv"
)

// plantedChart has a value for each way of being secret, and spills them all, in each encoding, wherever it can.
// Only the key apiKey says what it is.
var plantedChart = testenv.Files{
	"templates/_spill.tpl": `{{ define "spill" }}
{{- range list .Values.whole .Values.hook .Values.part (int64 .Values.number | toString) .Values.decrypted .Values.apiKey .Values.env -}}
plain {{ . }} url {{ urlquery . }} json {{ toJson . }} base64 {{ b64enc . }} {{ print "a" . | b64enc }} {{ print "ab" . "c" | b64enc }}
{{ end }}{{ .Values.url }}{{ end }}`,
	"templates/secrets.yaml": `
apiVersion: v1
kind: Secret
metadata: {name: web}
data: {whole: {{ b64enc .Values.whole }}}
stringData: {user: admin, conf: {{ printf "a %s b %d" .Values.part (int64 .Values.number) | quote }}}
---
apiVersion: v1
kind: Secret
metadata: {name: for-hook, annotations: {helm.sh/hook: pre-install}}
stringData: {hook: {{ quote .Values.hook }}}`,
	"templates/config.yaml": `{{ if eq .Values.fault "template" }}{{ fail (include "spill" .) }}{{ end }}
apiVersion: v1
kind: ConfigMap
metadata: {name: web, labels: {fault: {{ ternary .Values.whole .Values.fault (eq .Values.fault "invalid") | quote }}}}
data:
  line: {{ include "spill" . | replace "\n" " " | quote }}{{ if eq .Values.fault "yaml" }}: x{{ end }}
  folded: {{- list (include "spill" . | replace "\n" " ") | toYaml | trimPrefix "-" | indent 4 }}
  block: | {{- include "spill" . | nindent 4 }}`,
	"templates/web.yaml": `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}, annotations: {sandbox/log: {{ include "spill" . | quote }}}}
    spec:
      containers:
      - name: app
        image: web:{{ ternary "crashes" "1" (eq .Values.fault "crash") }}
        env: [{name: DB_PASSWORD, value: {{ quote .Values.env }}}, {name: OTHER, value: {{ quote .Values.decrypted }}}]`,
	"templates/hook.yaml": `
apiVersion: v1
kind: Pod
metadata:
  name: check
  annotations:
    helm.sh/hook: test{{ if eq .Values.fault "hook" }},pre-upgrade{{ end }}
    sandbox/log: {{ include "spill" . | quote }}
spec: {restartPolicy: Never, containers: [{name: app, image: "check:{{ ternary "job-fails" "1" (eq .Values.fault "hook") }}"}]}`,
	"templates/NOTES.txt": "Log in as {{ print `ad` `min` }}.\n{{ include `spill` . }}",
	"values.yaml":         "fault: none",
}

// planter makes marked passwords, and looks for them in what the plugin prints.
type planter struct {
	t      *testing.T
	e      *testenv.Env
	sops   testenv.SOPS
	random *rand.Rand
	marks  []string
}

// password has a mark at each end, so that one that was cut, wrapped or escaped is still found.
func (p *planter) password(middles ...string) string {
	mark := func() string { return fmt.Sprintf("Mk%06x", p.random.IntN(1<<24)) }
	first, last := mark(), mark()
	password := first + middles[p.random.IntN(len(middles))] + last
	p.marks = append(p.marks, first, last)
	for offset := range 3 {
		p.marks = append(p.marks, base64.StdEncoding.EncodeToString([]byte(password[offset:]))[:12])
	}
	return password
}

// values returns the flags that give a new password for each way of being secret.
func (p *planter) values() []string {
	odd := []string{"", "&@x", `"\`, "' #", "<*_>", "é +/", ": %s"}
	number := 100_000_000 + p.random.IntN(900_000_000)
	p.marks = append(p.marks, fmt.Sprint(number), fmt.Sprint(float64(number)))
	plain, _ := json.Marshal(map[string]any{
		"whole": p.password(odd[1:]...), "hook": p.password(odd...), "part": p.password(odd...), "number": number,
		"apiKey": p.password(odd...), "env": p.password(odd...), "url": "amqp://app:" + p.password("", "%40") + "@queue/",
	})
	encrypted, _ := yaml.Marshal(map[string]any{"decrypted": p.password(odd...)})
	name := fmt.Sprint(len(p.marks), ".yaml")
	return []string{"-f", p.e.File("plain-"+name, string(plain)), "-f", p.sops.File("secret-"+name, string(encrypted))}
}

// run runs a command in each of its formats, and returns the last result. A format is a flag with its value.
func (p *planter) run(code int, formats string, args ...string) (result testenv.Result) {
	p.t.Helper()
	for format := range strings.SplitSeq(formats, " ") {
		result = p.e.Try(slices.Concat(args, strings.Fields(format))...).Exits(code)
		for _, mark := range p.marks {
			if at := strings.Index(result.Output(), mark); at >= 0 {
				p.t.Errorf("%v %s shows %s: …%s", args, format, mark, result.Output()[max(0, at-200):at+len(mark)])
				break
			}
		}
		for line := range strings.Lines(result.Stdout) {
			if strings.HasSuffix(format, "json") && !json.Valid([]byte(line)) {
				p.t.Errorf("%v %s prints what is not JSON: %s", args, format, line)
			}
		}
		if format == "-oyaml" {
			if _, err := yaml.YAMLToJSON([]byte(result.Stdout)); err != nil {
				p.t.Errorf("%v %s prints what is not YAML: %v", args, format, err)
			}
		}
	}
	return result
}

// quoteConfigMaps has the server repeat each ConfigMap in a warning, and in a refusal if its label asks for one.
func quoteConfigMaps(e *testenv.Env) {
	clientConfig := e.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		var object struct {
			Metadata metav1.ObjectMeta
			Data     map[string]string
		}
		if json.NewDecoder(r.Body).Decode(&review) != nil || json.Unmarshal(review.Request.Object.Raw, &object) != nil {
			return
		}
		review.Response = &admissionv1.AdmissionResponse{
			UID: review.Request.UID, Allowed: object.Metadata.Labels["fault"] != "denied",
			Warnings: []string{"quoted: " + object.Data["line"]}, Result: &metav1.Status{Message: "quoted: " + object.Data["block"]},
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review)
	}))
	e.Create(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: %[1]s}
webhooks:
- name: quote.example.com
  clientConfig: %[2]s
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
  objectSelector: {matchExpressions: [{key: fault, operator: Exists}]}
  admissionReviewVersions: [v1]
  sideEffects: None
  timeoutSeconds: 30
  rules: [{operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]`, e.Namespace, clientConfig))
	probe := e.Manifest("{apiVersion: v1, kind: ConfigMap, metadata: {name: probe, labels: {fault: denied}}}")
	e.Eventually("the webhook to take effect", func() bool { return e.Try("diff", "probe", probe).Code == 2 })
}

const (
	recordFormats  = "-ojson -oyaml -otable"
	diffFormats    = "-ojson -ounified -omarkdown -ohtml -oplan"
	explainFormats = "-ojson -ohtml -otext"
	eventFormats   = "--events=json --events=plain"
)

func TestPlantedPasswordsAreNeverPrinted(t *testing.T) {
	t.Parallel()
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			if seed > 0 {
				testenv.Long(t)
			}
			sops := testenv.New(t).SOPS()
			p := &planter{t: t, e: sops.Env, sops: sops, random: rand.New(rand.NewPCG(seed, 14))}
			quoteConfigMaps(p.e)
			chart := p.e.Chart(plantedChart)
			p.deploy(chart)
			p.fail(chart)
			p.inspect()
			// Nothing above would have failed if the chart had spilled nothing.
			p.e.Run("get", "notes", "web", "--revision", "1").Says(p.marks[2])
			p.e.Run("status", "web", "--revision", "1", "--show-secrets").Says(p.marks[2])
			p.run(0, "-v=0", "uninstall", "web", "--dry-run")
			p.run(0, "--events=json", "uninstall", "web")
		})
	}
}

func (p *planter) deploy(chart string) {
	first := append([]string{"web", chart}, p.values()...)
	p.run(1, diffFormats, append([]string{"diff"}, first...)...).Says("quoted: plain ***")
	p.run(0, recordFormats, append([]string{"install", "--dry-run"}, first...)...).Says("HIDDEN")
	p.run(0, "-otable", append([]string{"install"}, first...)...).Says("Log in as admin.", "plain *** url ***")

	second := append([]string{"web", chart}, p.values()...)
	p.run(1, diffFormats, append([]string{"diff"}, second...)...)
	p.run(0, explainFormats, append([]string{"explain", "--compare", "--all"}, second...)...)
	p.run(0, recordFormats, append([]string{"upgrade", "--dry-run=server"}, second...)...)
	p.run(1, "--confirm", append([]string{"upgrade"}, second...)...)
	p.run(0, "--events=json "+recordFormats, append([]string{"upgrade", "--description", "moved to a://u:" + p.password("") + "@h"}, second...)...)
	p.run(0, "-ojson", "upgrade", "web", chart, "--reuse-values", "--force-revision")
}

func (p *planter) fail(chart string) {
	given := append([]string{chart}, p.values()...)
	for _, fault := range []string{"yaml", "invalid", "denied"} {
		args := slices.Concat([]string{"web"}, given, []string{"--set", "fault=" + fault})
		p.run(2, diffFormats, append([]string{"diff"}, args...)...).Says("***")
		p.run(1, explainFormats, append([]string{"explain"}, args...)...)
		p.run(1, eventFormats, append([]string{"upgrade"}, args...)...).Says("***")
	}
	p.run(1, "--set=fault=yaml", append([]string{"lint"}, given...)...).Says("***")
	p.run(1, eventFormats, "upgrade", "web", chart, "--reuse-values", "--set", "fault=template").Says("plain ***")
	p.run(1, eventFormats, slices.Concat([]string{"upgrade", "web", "--set", "fault=hook"}, given)...).Says("plain ***")
	crash := slices.Concat([]string{"upgrade", "web", "--set", "fault=crash", "--timeout", "3s"}, given)
	p.run(1, "--events=json --rollback-on-failure=false", crash...)
}

// inspect runs the commands that have only the stored revisions to go by. The latest has failed, and still stands.
func (p *planter) inspect() {
	p.run(0, recordFormats, "status", "web")
	p.run(1, eventFormats, "status", "web", "--watch", "--timeout", "1s").Says("plain ***")
	p.run(1, eventFormats, "status", "deployment/web", "--watch", "--timeout", "1s").Says("plain ***")
	p.run(1, eventFormats, "restart", "web", "--timeout", "2s")
	p.run(1, diffFormats, "diff", "web", "--revision", "1..2")
	p.run(0, "-ojson -oyaml", "last-applied", "configmap/web")
	p.run(0, explainFormats, "explain", "-f", p.e.Manifest("{apiVersion: v1, kind: ConfigMap, metadata: {name: web}}"))
	p.run(0, "--dry-run --events=json", "rollback", "web", "1")
	p.run(0, recordFormats, "status", "web")
	p.run(0, recordFormats, "history", "web")
	p.run(0, recordFormats, "list")
	p.run(0, eventFormats, "test", "web", "--logs", "--hide-notes=false").Says("plain ***")
	p.e.Kubectl("patch", "configmap/web", "-p", `{"data": {"line": "edited", "block": null}}`)
	p.run(1, "-ojson -otext", "drift", "web").Says("plain ***")
	p.run(0, "--events=json", "drift", "web", "--repair")
	if described := p.e.Helm("history", "web", "-ojson"); slices.ContainsFunc(p.marks, func(mark string) bool { return strings.Contains(described, mark) }) {
		p.t.Errorf("a stored description holds a password: %s", described)
	}
}
