package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/kubectl-release/test/testenv"
)

// forEachHelm runs a test with Helm 3, Helm 4.2, and each apply mode of the Helm that we match.
func forEachHelm(t *testing.T, test func(t *testing.T, e *testenv.Env, helm func(...string))) {
	t.Parallel()
	for _, mode := range []string{"helm3", "helm4.2", "helm --server-side=false", "helm --server-side=true"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			e, words := testenv.New(t), strings.Fields(mode)
			test(t, e, func(args ...string) {
				t.Helper()
				if args[0] != "uninstall" {
					args = slices.Concat(args, words[1:])
				}
				e.Exec(testenv.Tool(t, words[0]), args...).Exits(0)
			})
		})
	}
}

func TestHandOverBackAndForth(t *testing.T) {
	forEachHelm(t, func(t *testing.T, e *testenv.Env, helm func(...string)) {
		chart := editionChart(e)
		helm("install", "web", chart, "--set", "v=a")
		e.Run("upgrade", "web", chart, "--set", "v=b")
		expectEdition(t, e, "b")
		helm("upgrade", "web", chart, "--set", "v=c")
		expectEdition(t, e, "c")
		e.Run("upgrade", "web", chart, "--set", "v=d")
		expectEdition(t, e, "d")
		helm("rollback", "web", "1")
		expectEdition(t, e, "a")
		e.Run("rollback", "web", "3")
		expectEdition(t, e, "c")
		helm("rollback", "web", "2")
		expectEdition(t, e, "b")
		expectOneDeployed(t, e)
		helm("uninstall", "web")
		expectNoEdition(t, e)
	})
}

func TestHandOverRestartsNoPod(t *testing.T) {
	forEachHelm(t, func(_ *testing.T, e *testenv.Env, helm func(...string)) {
		ours := func(args ...string) { e.Run(args...) }
		for name, turns := range map[string][]func(...string){"helms": {helm, ours, helm}, "ours": {ours, helm, ours}} {
			chart := e.Chart(testenv.Files{
				"values.yaml":           "size: 1000000\nlist: [b, a]\n",
				"templates/config.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\ndata: {a: {{ toYaml .Values | quote }}, b: {{ print .Values.size .Values.user .Release.Service | quote }}}\n",
				"templates/web.yaml": strings.Replace(testenv.Deployment(name, "web:1", 1), "      labels:",
					`      annotations: {checksum: {{ include "app/templates/config.yaml" . | sha256sum }}}`+"\n      labels:", 1),
			})
			turns[0]("install", name, chart, "--set", "user=7")
			before := e.Field("deployment/"+name, "{.spec.template}")
			for _, deploy := range turns[1:] {
				deploy("upgrade", name, chart, "--set", "user=7", "--labels", "again=yes")
				e.Expect("deployment/"+name, "{.spec.template}", before)
			}
			e.Eventually("one ReplicaSet", func() bool { return len(e.List("replicaset", "app="+name)) == 1 })
			e.Run("drift", name)
		}
	})
}

func TestHandOverInConfigMaps(t *testing.T) {
	t.Parallel()
	e := testenv.New(t).WithEnv("HELM_DRIVER=configmap")
	chart := editionChart(e)
	e.Helm("install", "web", chart, "--set", "v=a")
	e.Run("upgrade", "web", chart, "--set", "v=b")
	e.Helm("rollback", "web", "1")
	e.Run("history", "web").Says("Rollback to 1", "Upgrade complete")
	expectEdition(t, e, "a")
	e.Expect("secret", "{.items[*].metadata.name}", "")
	e.Run("uninstall", "web")
	if left := e.List("configmap", "owner"); len(left) > 0 {
		t.Errorf("%d records are left", len(left))
	}
}

// editRecord replaces text in the JSON of a stored record, as an older or newer program might have written it.
func editRecord(t *testing.T, e *testenv.Env, name, old, replacement string) {
	t.Helper()
	text := recordJSON(t, e, name)
	if !strings.Contains(text, old) {
		t.Fatalf("the record lacks %q", old)
	}
	var packed bytes.Buffer
	zw := gzip.NewWriter(&packed)
	_, _ = io.WriteString(zw, strings.ReplaceAll(text, old, replacement))
	_ = zw.Close()
	e.Patch("secret/"+name, "stringData: {release: "+base64.StdEncoding.EncodeToString(packed.Bytes())+"}")
}

func recordJSON(t *testing.T, e *testenv.Env, name string) string {
	t.Helper()
	secret, err := e.Client.CoreV1().Secrets(e.Namespace).Get(t.Context(), name, metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	zr, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(secret.Data["release"])))
	if err != nil {
		t.Fatal(err)
	}
	zr.Multistream(false) // some readers of records stop after one gzip member
	text, err := io.ReadAll(zr)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestARecordWithAnAPIThatIsGone(t *testing.T) {
	t.Parallel()
	for _, gone := range []string{"apps/v1beta2", "extensions/v1beta1"} {
		e := testenv.New(t)
		chart := editionChart(e)
		age := func(record string) {
			editRecord(t, e, record, `apiVersion: apps/v1\n`, `apiVersion: policy/v1beta1\nkind: PodSecurityPolicy\nmetadata: {name: old}\n---\napiVersion: `+gone+`\n`)
		}
		e.Run("install", "web", chart, "--set", "v=a")
		uid := e.Field("deployment/web", "{.metadata.uid}")
		age("sh.helm.release.v1.web.v1")
		e.Run("status", "web").Says("does not serve this kind", "UP-TO-DATE")
		e.Run("upgrade", "web", chart, "--set", "v=b")
		expectEdition(t, e, "b")
		e.Expect("deployment/web", "{.metadata.uid}", uid)
		age("sh.helm.release.v1.web.v2")
		e.Run("uninstall", "web")
		expectNoEdition(t, e)
	}
}

func TestSupersedingKeepsUnknownFieldsOfARecord(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := editionChart(e)
	const record = "sh.helm.release.v1.web.v1"
	e.Helm("install", "web", chart, "--set", "v=a")
	editRecord(t, e, record, `"info":{`, `"future":[1],"info":{"also":"this",`)
	e.Patch("secret/"+record, "metadata: {annotations: {backup: daily}}")
	e.Run("upgrade", "web", chart, "--set", "v=b")
	for _, want := range []string{`"status":"superseded"`, `"future":[1]`, `"also":"this"`, `"templates":[{`} {
		if !strings.Contains(recordJSON(t, e, record), want) {
			t.Errorf("the record lacks %s", want)
		}
	}
	e.Expect("secret/"+record, "{.metadata.annotations.backup}", "daily")
}
