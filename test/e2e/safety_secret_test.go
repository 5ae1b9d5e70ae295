package e2e

import (
	"encoding/base64"
	"testing"

	"example.com/kubectl-release/test/testenv"
)

func safetyBothForms(values ...string) []string {
	for _, value := range values {
		values = append(values, base64.StdEncoding.EncodeToString([]byte(value)))
	}
	return values
}

func TestErrorsShowNoSecretValue(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	const good, bad = "correct-horse-battery", "not base64: staple!"
	encoded := base64.StdEncoding.EncodeToString([]byte(good))
	secret := func(rest string) string {
		return e.Manifest("apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n" + rest)
	}
	mistakes := []string{
		"data: {good: " + encoded + ", bad: '" + bad + "'}",
		"data: {good: " + encoded + "}\nstringData: {pin: 987654321}",
		"data: {good: " + encoded + "}\nstringData: {list: ['" + bad + "']}",
		"data: {good: " + encoded + "}\nstringDatta: {key: '" + bad + "'}",
		"type: kubernetes.io/dockerconfigjson\nstringData: {.dockerconfigjson: '" + bad + "', good: " + good + "}",
	}
	hidden := append(safetyBothForms(good, bad, "previous-value"), "987654321")
	for _, mistake := range mistakes {
		safetyWritesNothing(t, e, 1, "install", "app", secret(mistake), "--debug").Says("Secret/s").Omits(hidden...)
	}
	loops := e.Chart(testenv.Files{"templates/s.yaml": "{{ range .Values.passwords }}{{ end }}"})
	e.Fail("install", "app", loops, "--set", "passwords="+good).Says("give a list").Omits(hidden...)
	e.Run("install", "app", secret("stringData: {good: previous-value}"))
	for _, mistake := range mistakes {
		safetyWritesNothing(t, e, 1, "upgrade", "app", secret(mistake), "-v", "10").Says("Secret/s").Omits(hidden...)
		e.Try("diff", "app", secret(mistake)).Omits(hidden...)
	}
}

func TestDeployOutputShowsNoSecretValue(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := e.Chart(testenv.Files{
		"templates/secret.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {user: admin, password: {{ .Values.password }}}",
		"templates/NOTES.txt":   "Log in as admin with {{ .Values.password }}",
		"templates/hook.yaml": `{{ if .Values.hook }}
apiVersion: v1
kind: Pod
metadata: {name: hook, annotations: {helm.sh/hook: pre-upgrade, sandbox/log: "connecting with {{ .Values.password }}"}}
spec: {restartPolicy: Never, containers: [{name: app, image: "hook:job-fails"}]}
{{ end }}`,
	})
	hidden := safetyBothForms("first-password", "second-password")
	testenv.Offline(t).Run("install", "app", chart, "--set", "password=first-password", "--dry-run").Says("HIDDEN").Omits(hidden...)
	e.Run("install", "app", chart, "--set", "password=first-password").Says("Log in as admin with ***").Omits(hidden...)
	upgrade := []string{"upgrade", "app", chart, "--set", "password=second-password"}
	e.Run(append(upgrade, "--dry-run=server")...).Says("HIDDEN").Omits(hidden...)
	e.Run(append(upgrade, "--dry-run=server", "--show-secrets")...).Says("second-password")
	e.Fail(append(upgrade, "--confirm")...).Omits(hidden...)
	e.Fail(append(upgrade, "--set", "hook=true")...).Says("connecting with ***").Omits(hidden...)
	e.Fail(append(upgrade, "--set", "hook=true", "--events", "json")...).Omits(hidden...)
	e.Run(append(upgrade, "--output", "json")...).Omits(hidden...)
	e.Run("history", "app").Omits(hidden...)
	e.Run("get", "notes", "app").Says("second-password")
}

func TestAGeneratedPartOfASecretIsMasked(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := e.Chart(testenv.Files{"templates/all.yaml": `{{ $code := randAlphaNum 20 }}
{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {conf: "unlock with {{ $code }}"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {copy: "is {{ $code }}"}}`})
	e.Try("diff", "app", chart).Says("is ***")
	installed := e.Run("install", "app", chart, "--output", "json")
	code := e.Field("configmap/c", "{.data.copy}")[len("is "):]
	installed.Omits(code)
	e.Run("status", "app", "--output", "yaml").Says("is ***").Omits(code)
}

func TestASecretThatOnlyThePodsReadIsMasked(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	const password = "Someone-Elses-42"
	e.Kubectl("create", "secret", "generic", "existing", "--from-literal=login="+password)
	logsIt := []string{
		inApp("web:crashes", "envFrom: [{secretRef: {name: existing}}]"),
		"spec: {template: {metadata: {annotations: {sandbox/log: 'cannot log in with " + password + "'}}}}",
	}
	hook := aJob("migrate", "web:crashes", append(logsIt, "metadata: {annotations: {helm.sh/hook: pre-install}}")...)
	e.Fail("install", "hook", chartWith(e, hook)).Says("cannot log in with ***").Omits(password)
	e.Fail("install", "logs", chartWith(e, patched(hook, "metadata: {name: other}")), "--logs").Says("cannot log in with ***").Omits(password)
	e.Fail("install", "app", chartWith(e, aDeployment("web", "web:crashes", 1, logsIt...)), "--timeout", "3s").Says("cannot log in with ***").Omits(password)
	e.Fail("status", "app", "--check").Says("cannot log in with ***").Omits(password)
	e.Fail("status", "deployment/web", "--watch", "--timeout", "2s").Says("cannot log in with ***").Omits(password)
}
