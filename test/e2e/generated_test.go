package e2e

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/kubectl-release/test/testenv"
)

// registryChart generates values in the ways that large charts do: with and without lookup, in a hook, as a hash,
// and as certificates whose CA is elsewhere. Its pods follow the Secrets through checksums.
func registryChart() testenv.Files {
	return testenv.Files{
		"values.yaml": "image: web:1\nhost: registry.example\npassword: ''\n",
		"templates/_helpers.tpl": `
{{- define "token" }}{{ with lookup "v1" "Secret" .Release.Namespace "token" }}{{ .data.token }}{{ else }}{{ randAlphaNum 40 | b64enc | quote }}{{ end }}{{ end }}
{{- define "tokenData" }}token: {{ include "token" . }}{{ end }}`,
		"templates/core.yaml": `
{{- $password := .Values.password | default (randAlphaNum 16) }}
{{- $signer := genCA "token-ca" 365 }}
apiVersion: v1
kind: Secret
metadata: {name: core}
data:
  password: {{ $password | b64enc | quote }}
  htpasswd: {{ htpasswd "registry" $password | b64enc | quote }}
  csrf: {{ uuidv4 | sha256sum | trunc 32 | b64enc | quote }}
  signer.crt: {{ $signer.Cert | b64enc | quote }}
  signer.key: {{ $signer.Key | b64enc | quote }}
---
apiVersion: v1
kind: Secret
metadata: {name: token}
data: { {{ include "tokenData" . }} }
`,
		"templates/tls.yaml": `
{{- $ca := genCA "ca" 365 }}
{{- $cert := genSignedCert .Values.host nil (list .Values.host) 365 $ca }}
apiVersion: v1
kind: Secret
metadata: {name: tls}
type: kubernetes.io/tls
data: {tls.crt: {{ $cert.Cert | b64enc }}, tls.key: {{ $cert.Key | b64enc }}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: trust}
data: {caBundle: {{ $ca.Cert | b64enc }}}
`,
		"templates/hook.yaml": `
apiVersion: v1
kind: Secret
metadata: {name: hook, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}
stringData: {key: {{ randAlphaNum 20 | quote }}}
`,
		"templates/web.yaml": `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations:
        checksum/core: {{ include (print $.Template.BasePath "/core.yaml") . | sha256sum }}
        checksum/tls: {{ include (print $.Template.BasePath "/tls.yaml") . | sha256sum }}
        checksum/token: {{ include "tokenData" . | sha256sum }}
    spec: {containers: [{name: app, image: {{ .Values.image | quote }}, readinessProbe: {tcpSocket: {port: 80}}}]}
`,
	}
}

// secretsOf returns the values of the namespace's Secrets by "name/key", without the release records.
func secretsOf(e *testenv.Env) map[string]string {
	values := map[string]string{}
	for _, secret := range e.List("secrets", "owner!=helm") {
		data, _ := secret.Object["data"].(map[string]any)
		for key, value := range data {
			decoded, _ := base64.StdEncoding.DecodeString(value.(string))
			values[secret.GetName()+"/"+key] = string(decoded)
		}
	}
	return values
}

// sameSecrets checks that just the named keys differ from before.
func sameSecrets(t *testing.T, e *testenv.Env, before map[string]string, except ...string) {
	t.Helper()
	now := secretsOf(e)
	changed := slices.DeleteFunc(slices.Sorted(maps.Keys(before)), func(key string) bool { return before[key] == now[key] })
	if len(changed)+len(except) > 0 && !cmp.Equal(changed, except) {
		t.Errorf("these keys changed: %v, want %v", changed, except)
	}
}

// writesNothing checks that an upgrade is empty, and that diff says so.
func writesNothing(t *testing.T, e *testenv.Env, args ...string) {
	t.Helper()
	e.Try(append([]string{"diff"}, args...)...).Exits(0)
	p := e.Proxy(nil)
	p.Run(append([]string{"upgrade"}, args...)...)
	if writes := p.Writes(); len(writes) > 0 {
		t.Errorf("an identical deploy wrote: %v", writes)
	}
}

func TestGeneratedValuesStayUntilThereIsAReason(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := e.Chart(registryChart())
	e.Run("install", "app", chart)
	first, bundle := secretsOf(e), e.Field("configmap/trust", "{.data.caBundle}")
	writesNothing(t, e, "app", chart)

	e.Delete("secret/core")
	e.Delete("secret/hook")
	e.Run("upgrade", "app", chart).Omits("because")
	sameSecrets(t, e, first)
	e.Expect("deployment/web", "{.metadata.generation}", "1")

	e.Try("diff", "app", chart, "--set", "host=other.example").Exits(1).Says("Secret/tls: tls.crt, tls.key change, because its inputs changed")
	e.Run("upgrade", "app", chart, "--set", "password=chosen-by-me").Says("password changes, because the values", "htpasswd changes, because its inputs")
	sameSecrets(t, e, first, "core/htpasswd", "core/password")
	e.Expect("deployment/web", "{.metadata.generation}", "2")

	// The CA's key is only in the record, so it has to come back with a rollback, and with an undo.
	e.Run("rollback", "app", "1")
	e.Fail("upgrade", "app", chart, "--regenerate", "Secret/tls", "--set", "image=web:never-pulls").Says("rolled back")
	sameSecrets(t, e, first)
	e.Run("upgrade", "app", chart, "--set", "host=other.example")
	sameSecrets(t, e, first, "tls/tls.crt", "tls/tls.key")
	e.Expect("configmap/trust", "{.data.caBundle}", bundle)
}

func TestRegenerateReplacesOneSecret(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	files := registryChart()
	files["templates/guard.yaml"] = `{{ if and .Release.IsUpgrade (not (lookup "v1" "Secret" .Release.Namespace "token")) }}{{ fail "give the token" }}{{ end }}`
	chart := e.Chart(files)
	e.Run("install", "app", chart)
	before := secretsOf(e)
	for _, wrong := range []string{"Secret/absent", "Secret", "token", "ConfigMap/trust"} {
		e.Fail("upgrade", "app", chart, "--regenerate", wrong).Says("does not name a Secret", "Secret/core, Secret/hook")
	}
	e.Run("upgrade", "app", chart, "--regenerate", "secret/token,Secret/hook").Says("Secret/token: token changes, because of --regenerate")
	sameSecrets(t, e, before, "hook/key", "token/token")
	e.Expect("deployment/web", "{.metadata.generation}", "2")
	writesNothing(t, e, "app", chart)
}

func TestGeneratedValuesSurviveHelm(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := e.Chart(registryChart())
	for _, verb := range []string{"install", "upgrade"} {
		e.Helm(verb, "app", chart)
		before, bundle := secretsOf(e), e.Field("configmap/trust", "{.data.caBundle}")
		e.Run("upgrade", "app", chart).Omits("because")
		sameSecrets(t, e, before)
		e.Expect("configmap/trust", "{.data.caBundle}", bundle)
		writesNothing(t, e, "app", chart)
	}
}

func TestAFailedInstallKeepsItsGeneratedValues(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := e.Chart(registryChart())
	e.Fail("install", "app", chart, "--set", "image=web:never-pulls")
	before := secretsOf(e)
	e.Run("upgrade", "--install", "app", chart, "--set", "image=web:1")
	if sameSecrets(t, e, before); len(before) != 9 {
		t.Errorf("the failed install left %d keys", len(before))
	}
}

func TestNotesOnGeneratedValuesAreNeverPrinted(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := e.Chart(registryChart())
	e.Run("install", "app", chart, "--output=json").Omits("PRIVATE KEY")
	password := secretsOf(e)["core/password"] // the manifest has it in base64 only
	for _, command := range []string{
		"status app -o json", "status app -o yaml", "get all app", "get metadata app -o json", "history app -o json", "list -o json",
		"upgrade app CHART --dry-run=server -o json", "upgrade app CHART --force-revision -o yaml --debug",
	} {
		e.Run(strings.Fields(strings.Replace(command, "CHART", chart, 1))...).Omits("PRIVATE KEY", password)
	}
	e.Run("template", "app", chart, "--dry-run=server").Omits(e.Field("secret/core", "{.data.password}"))
}
