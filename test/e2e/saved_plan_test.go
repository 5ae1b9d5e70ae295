package e2e

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/kubectl-release/test/testenv"
)

// planChart has a password of the user's, generated values, checksums of both, and a hook with a random name.
func planChart(e *testenv.Env) string {
	return e.Chart(testenv.Files{
		"values.yaml": "tag: '1'\npassword: first-hunter2\nhost: db\nmigration: m1\nold: true\n",
		"templates/secret.yaml": `apiVersion: v1
kind: Secret
metadata: {name: db}
stringData:
  password: {{ .Values.password }}
  url: {{ .Values.host }}?token={{ randAlphaNum 20 }}
  users: {{ htpasswd "web" (default "none" .Values.login) | quote }}
  {{- $ca := genCA "ca" 30 }}
  tls.crt: {{ (genSignedCert "web" nil nil 30 $ca).Cert | quote }}
`,
		"templates/web.yaml": `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations:
        checksum/all: {{ include (print $.Template.BasePath "/secret.yaml") . | sha256sum | quote }}
        whole: {{ .Values.password | sha256sum | quote }}
        short: {{ .Values.password | sha1sum | trunc 10 | quote }}
        {{- if .Values.roll }}
        rollme: {{ randAlpha 8 }}-{{ now | unixEpoch }}
        {{- end }}
    spec: {containers: [{name: app, image: "web:{{ .Values.tag }}"}]}
`,
		"templates/old.yaml": "{{ if .Values.old }}{apiVersion: v1, kind: ConfigMap, metadata: {name: old}}{{ end }}",
		"templates/hook.yaml": `apiVersion: v1
kind: ConfigMap
metadata:
  name: migrate-{{ if .Values.roll }}{{ randAlpha 6 | lower }}{{ else }}x{{ end }}
  annotations: {helm.sh/hook: "pre-install,pre-upgrade"}
data: {script: {{ .Values.migration }}}
`,
	})
}

func savePlan(t *testing.T, e *testenv.Env, code int, args ...string) (path, text string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "plan.json")
	e.Try(append([]string{"diff", "--out", path}, args...)...).Exits(code)
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return path, string(data)
}

func TestASavedPlanIsDeployedOnlyAsItWasSaved(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := planChart(e)
	e.Run("install", "app", chart, "--wait=false")
	const values = "tag=2,password=second-hunter3,roll=true,old=false"
	file, text := savePlan(t, e, 1, "app", chart, "--set", values, "--show-secrets")
	for _, password := range []string{"first-hunter2", "second-hunter3"} {
		sum := sha256.Sum256([]byte(password))
		for _, leak := range []string{password, base64.StdEncoding.EncodeToString([]byte(password)), hex.EncodeToString(sum[:5])} {
			if strings.Contains(text, leak) {
				t.Errorf("the file holds %s:\n%s", leak, text)
			}
		}
	}
	for _, key := range []string{e.Field("deployment/web", "{..annotations.short}"), e.Field("secret/sh.helm.release.v1.app.v1", "{.metadata.uid}")} {
		if strings.Contains(text, key) {
			t.Errorf("the file holds %s:\n%s", key, text)
		}
	}

	upgrade := func(more ...string) []string {
		return append([]string{"upgrade", "app", chart, "--plan", file, "--wait=false", "--set", values}, more...)
	}
	for flag, want := range map[string]string{
		"--set=tag=3":                "~ Deployment/web containers[app].image: differs from the saved plan",
		"--set=password=third-hunt4": "~ Secret/db data.password: differs from the saved plan",
		"--set=host=other":           "+ Secret/db data.url: not in the saved plan",
		"--set=migration=m2":         "~ the manifest of the pre-install, pre-upgrade hook ConfigMap/migrate-",
		"--set=old=true":             "- delete ConfigMap/old: only in the saved plan",
		"--no-hooks":                 "- a run of the hook ConfigMap/migrate-",
	} {
		safetyWritesNothing(t, e, 1, upgrade(flag)...).Says(want, "nothing was changed").Omits("hunt")
	}
	e.Kubectl("scale", "deployment/web", "--replicas=2")
	safetyWritesNothing(t, e, 1, upgrade()...).Says("~ the effect on the pods of Deployment/web")
	e.Kubectl("scale", "deployment/web", "--replicas=1")

	e.Kubectl("annotate", "deployment/web", "seen=yes")
	safetyWritesNothing(t, e, 0, upgrade("--dry-run=server")...)
	e.Run(upgrade("--description", "approved")...)
	e.Expect("deployment/web", "{..image}", "web:2")
	safetyWritesNothing(t, e, 1, upgrade()...).Says("the latest revision was 1, and is now 2")
}

func TestASavedPlanOfAFirstInstall(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := planChart(e)
	file, _ := savePlan(t, e, 1, "app", chart, "--set", "login=one-secret")
	for _, other := range []string{"login=two-secret", "login=one-secret,host=other", "login=one-secret,password=another"} {
		safetyWritesNothing(t, e, 1, "install", "app", chart, "--plan", file, "--set", other).Says("~ the manifest of Secret/db")
	}
	safetyWritesNothing(t, e, 1, "install", "other", chart, "--plan", file).Says("it was saved for app in namespace " + e.Namespace)
	e.Run("upgrade", "--install", "app", chart, "--plan", file, "--set", "login=one-secret", "--wait=false")
}

func TestASavedPlanIsCheckedAtEveryPoint(t *testing.T) {
	installed := func(e *testenv.Env) (first, second string) {
		first, second = e.Manifest(aConfigMap("a", "1")), e.Manifest(aConfigMap("a", "2"))
		e.Run("install", "app", first)
		return first, second
	}
	scenarios{
		"with nothing left to do": func(t *testing.T, e *testenv.Env) {
			first, second := installed(e)
			file, _ := savePlan(t, e, 1, "app", second)
			safetyWritesNothing(t, e, 1, "upgrade", "app", first, "--plan", file).Says("- update ConfigMap/a: only in the saved plan")
			file, _ = savePlan(t, e, 0, "app", first)
			e.Run("upgrade", "app", first, "--plan", file).Says("is unchanged")
		},
		"after an edit on the way": func(t *testing.T, e *testenv.Env) {
			_, second := installed(e)
			file, _ := savePlan(t, e, 1, "app", second)
			before(e, "/configmaps/a", func() { e.Patch("configmap/a", "data: {key: hotfix}") }).
				Fail("upgrade", "app", second, "--plan", file).Says("has changed since the plan was made", "not the plan that was saved")
			e.Expect("configmap/a", "{.data.key}", "hotfix")
		},
		"for a release that was made anew": func(t *testing.T, e *testenv.Env) {
			first, second := installed(e)
			file, _ := savePlan(t, e, 1, "app", second)
			e.Run("uninstall", "app")
			e.Run("install", "app", first)
			safetyWritesNothing(t, e, 1, "upgrade", "app", second, "--plan", file).Says("saved for another cluster")
		},
		"when its author may only read": func(t *testing.T, e *testenv.Env) {
			_, second := installed(e)
			file, _ := savePlan(t, e.AsRole(testenv.Allow("get,list", "secrets,configmaps")), 1, "app", second)
			e.Run("upgrade", "app", second, "--plan", file)
		},
		"after an edit of the file": func(t *testing.T, e *testenv.Env) {
			_, second := installed(e)
			_, text := savePlan(t, e, 1, "app", second)
			for old, edited := range map[string]string{`"after": "2"`: `"after": "3"`, `"about": "a new`: `"about": "no new`} {
				file := e.File("edited.json", strings.Replace(text, old, edited, 1))
				safetyWritesNothing(t, e, 1, "upgrade", "app", second, "--plan", file).Says("has been edited")
			}
			e.Run("upgrade", "app", second, "--plan", e.File("windows.json", "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")))
		},
	}.run(t)
}

func TestASavedPlanPrintsAsItWasShown(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := shopChart(e)
	e.Run("install", "shop", chart) // it waits, so that no controller changes an object between two diffs
	args := []string{"shop", chart, "--set", "image=web:1.5,replicas=1000000,workers=3,legacy=false,password=second-hunter3"}
	file, _ := savePlan(t, e, 1, args...)
	offline := testenv.Offline(t)
	for _, flag := range []string{"-oplan", "-ounified", "-ojson", "-omarkdown", "-ohtml", "--only=deployment"} {
		want := e.Try(append([]string{"diff", flag}, args...)...).Exits(1).Stdout
		if got := offline.Try("diff", "--plan", file, flag).Exits(1).Stdout; got != want {
			t.Errorf("%s of the saved plan:\n%s\nwant:\n%s", flag, got, want)
		}
	}
	offline.Try("diff", "--plan", e.File("other.json", "{}")).Exits(2).Says("is not a saved plan")
	e.Try(append([]string{"diff", "--out", file, "--skip", "Secret"}, args...)...).Exits(2).Says("saves the whole plan")
}
