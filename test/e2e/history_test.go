package e2e

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"example.com/kubectl-release/test/testenv"
)

// editionChart renders an edition, named by the value v: each has an object, a key, a label and a variable
// that no other has. So whatever a deploy leaves behind of another edition shows.
func editionChart(e *testenv.Env) string {
	return e.Chart(testenv.Files{
		"values.yaml": "image: web:1\n",
		"templates/hook.yaml": `{{ if .Values.hook }}
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {helm.sh/hook: "pre-upgrade,post-upgrade", helm.sh/hook-delete-policy: hook-succeeded}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: job, image: "job:1"}]}}}
{{ end }}`,
		"templates/all.yaml": `apiVersion: v1
{{ if .Values.large }}# {{ randBytes 900000 }}{{ end }}
kind: ConfigMap
metadata: {name: shared}
data: {edition: {{ .Values.v }}, only-{{ .Values.v }}: here}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: only-{{ .Values.v }}}
---
` + strings.Replace(testenv.Deployment("web", "{{ .Values.image }}", 1), "  name: web\n", "  name: web\n  labels: {only-{{ .Values.v }}: here}\n", 1) +
			"        env: [{name: ONLY_{{ .Values.v }}, value: here}]\n",
	})
}

func expectEdition(t *testing.T, e *testenv.Env, v string) {
	t.Helper()
	var names []string
	for _, configMap := range e.List("configmap", "app.kubernetes.io/managed-by=Helm") {
		names = append(names, configMap.GetName())
	}
	if !slices.Equal(names, []string{"only-" + v, "shared"}) {
		t.Errorf("edition %s has the ConfigMaps %v", v, names)
	}
	e.Expect("configmap/shared", "{.data}", fmt.Sprintf(`{"edition":"%s","only-%[1]s":"here"}`, v))
	e.Expect("deployment/web", "{.metadata.labels} {.spec..env[*].name}", `{"app.kubernetes.io/managed-by":"Helm","only-`+v+`":"here"} ONLY_`+v)
}

func expectNoEdition(t *testing.T, e *testenv.Env) {
	t.Helper()
	for _, kind := range []string{"configmap", "deployment"} {
		e.Eventually("the release's objects to go", func() bool { return len(e.List(kind, "app.kubernetes.io/managed-by=Helm")) == 0 })
	}
	e.Expect("secret", "{.items[*].metadata.name}", "")
}

// revisionStatuses returns the status of each revision, in order while there are fewer than ten.
func revisionStatuses(e *testenv.Env) string {
	var statuses []string
	for _, record := range e.List("secret", "owner=helm") {
		statuses = append(statuses, record.GetLabels()["version"]+":"+record.GetLabels()["status"])
	}
	return strings.Join(statuses, " ")
}

func expectRevisions(t *testing.T, e *testenv.Env, want string) {
	t.Helper()
	if got := revisionStatuses(e); got != want {
		t.Errorf("the revisions are %q, want %q", got, want)
	}
}

func expectOneDeployed(t *testing.T, e *testenv.Env) {
	t.Helper()
	if got := revisionStatuses(e); strings.Count(got, "deployed") != 1 || !strings.HasSuffix(got, "deployed") || strings.Contains(got, "pending") {
		t.Errorf("the revisions are %q", got)
	}
}

func TestHistorySplitsALargeRecord(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	random := rand.NewChaCha8([32]byte{})
	var large []string
	var last string
	for i := range 3 {
		data := make([]byte, 450_000)
		_, _ = random.Read(data)
		last = base64.StdEncoding.EncodeToString(data)
		large = append(large, fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c%d}\ndata: {blob: %q}\n", i, last))
	}
	small := e.Chart(testenv.Files{"templates/a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c0}\ndata: {small: it}\n"})
	e.Run("install", "web", e.Chart(testenv.Files{"templates/a.yaml": strings.Join(large, "---\n")}))
	if len(e.List("secret", "owner=kubectl-release")) < 2 {
		t.Fatal("the record is not split")
	}
	for _, helm := range []string{testenv.Tool(t, "helm"), testenv.Tool(t, "helm3")} {
		e.Exec(helm, "list").Says("deployed")
		e.Exec(helm, "upgrade", "web", small).Exits(1)
		e.Exec(helm, "uninstall", "web").Exits(1).Says("too large for Helm")
	}
	expectRevisions(t, e, "1:deployed")
	e.Run("upgrade", "web", small)
	e.Expect("configmap/c0", "{.data}", `{"small":"it"}`)
	if e.Exists("configmap/c2") {
		t.Error("c2 was not pruned")
	}
	e.Run("rollback", "web", "1")
	if e.Field("configmap/c2", "{.data.blob}") != last || !strings.Contains(e.Run("get", "manifest", "web").Stdout, last) {
		t.Error("the large revision did not come back whole")
	}
	e.Run("uninstall", "web")
	expectNoEdition(t, e)
}

func TestHistorySurvivesAFlakyServer(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(testenv.Request) testenv.Fault{
		"429 and 503": func(r testenv.Request) testenv.Fault {
			return testenv.Fault{Status: map[int]int{0: http.StatusTooManyRequests, 7: http.StatusServiceUnavailable}[r.Number%14]}
		},
		"500 and broken requests": func(r testenv.Request) testenv.Fault {
			return testenv.Fault{Status: map[int]int{3: http.StatusInternalServerError}[r.Number%10], Drop: r.Number%10 == 8}
		},
		"conflicts": func(r testenv.Request) testenv.Fault {
			return testenv.Fault{Status: map[int]int{1: http.StatusConflict}[r.WriteNumber%3]}
		},
		"lost replies": func(r testenv.Request) testenv.Fault { return testenv.Fault{LoseReply: r.WriteNumber%3 == 1} },
		"504 after the write": func(r testenv.Request) testenv.Fault {
			if r.WriteNumber%3 == 2 {
				return testenv.Fault{LoseReply: true, Status: http.StatusGatewayTimeout}
			}
			return testenv.Fault{}
		},
		"dropped watches": func(r testenv.Request) testenv.Fault {
			if r.IsWatch() {
				return testenv.Fault{CutAfter: 200 * time.Millisecond}
			}
			return testenv.Fault{}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := testenv.New(t)
			chart, flaky := editionChart(e), e.Proxy(fault)
			flaky.Run("install", "web", chart, "--set", "v=a")
			flaky.Run("upgrade", "web", chart, "--set", "v=b,image=web:2-ready-after-1s")
			expectEdition(t, e, "b")
			flaky.Run("rollback", "web")
			expectEdition(t, e, "a")
			expectRevisions(t, e, "1:superseded 2:superseded 3:deployed")
			flaky.Run("uninstall", "web")
			expectNoEdition(t, e)
		})
	}
}

func TestHistoryLimitSparesTheGoodRevision(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := editionChart(e)
	e.Run("install", "web", chart, "--set", "v=a")
	for _, v := range []string{"b", "c", "c"} {
		e.Fail("upgrade", "web", chart, "--set", "image=INVALID,v="+v, "--history-max", "2", "--rollback-on-failure=false")
	}
	expectRevisions(t, e, "1:deployed 2:failed 4:failed") // no other lists only-b, which is still there
	e.WithEnv("HELM_MAX_HISTORY=1").Run("rollback", "web")
	expectEdition(t, e, "a")
	expectRevisions(t, e, "5:deployed")
}

func TestHistoryKeptAfterUninstall(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := editionChart(e)
	e.Run("install", "web", chart, "--set", "v=a", "--labels", "team=shop,tier=web", "--description", "first try")
	e.Run("upgrade", "web", chart, "--set", "v=b", "--labels", "tier=null,zone=eu")
	e.Expect("secret/sh.helm.release.v1.web.v2", "{.metadata.labels.team},{.metadata.labels.tier},{.metadata.labels.zone}", "shop,,eu")
	e.Fail("upgrade", "web", chart, "--set", "v=c", "--labels", "status=mine").Says("reserved")
	e.Run("uninstall", "web", "--keep-history", "--description", "closed for winter")
	expectRevisions(t, e, "1:superseded 2:uninstalled")
	e.Exec(testenv.Tool(t, "helm"), "history", "web").Says("first try", "closed for winter")
	e.Fail("upgrade", "web", chart, "--set", "v=c")
	e.Run("rollback", "web", "1")
	expectEdition(t, e, "a")
	e.Run("uninstall", "web", "--keep-history")
	e.Run("upgrade", "--install", "web", chart, "--set", "v=c")
	expectEdition(t, e, "c")
	expectOneDeployed(t, e)
	e.Run("uninstall", "web", "--keep-history")
	e.Run("uninstall", "web")
	expectNoEdition(t, e)
}

func TestValuesAreReusedAsHelmReusesThem(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := func(defaults string) string {
		return e.Chart(testenv.Files{
			"values.yaml":      defaults,
			"templates/a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }}}\ndata: {values: {{ toJson .Values | quote }}}\n",
		})
	}
	older, newer := chart("changed: old\ndropped: old\nmap: {a: 1, b: 2}\n"), chart("changed: new\nadded: new\nmap: {a: 1, b: 3}\n")
	for i, flags := range []string{
		"", "--set c=3", "--reset-values", "--reuse-values", "--reuse-values --set map.a=null,c=3",
		"--reset-then-reuse-values --set user.x=9,map.a=null,map.b=null", "--reset-values --reuse-values --set c=3",
	} {
		ours, helms := fmt.Sprint("ours", i), fmt.Sprint("helms", i)
		e.Run("install", ours, older, "--set", "user.x=1,user.y=2,map.b=7")
		e.Run("install", helms, older, "--set", "user.x=1,user.y=2,map.b=7")
		upgrade := e.Run(append([]string{"upgrade", ours, newer}, strings.Fields(flags)...)...)
		e.Helm(append([]string{"upgrade", helms, newer}, strings.Fields(flags)...)...)
		e.Expect("configmap/"+ours, "{.data.values}", e.Field("configmap/"+helms, "{.data.values}"))
		if got, want := e.Run("get", "values", ours).Stdout, e.Run("get", "values", helms).Stdout; got != want {
			t.Errorf("%q records\n%s\nand Helm records\n%s", flags, got, want)
		}
		if flags == "--set c=3" {
			upgrade.Says("user.x", "user.y")
		}
	}
	// Helm drops this value from its record, and renders it all the same.
	e.Run("upgrade", "ours3", newer, "--reuse-values", "--set", "user.x=null")
	e.Expect("configmap/ours3", "{.data.values}", `{"changed":"old","dropped":"old","map":{"a":1,"b":7},"user":{"y":2}}`)
}

func TestOneRoleIsEnough(t *testing.T) {
	t.Parallel()
	for name, rules := range map[string][]string{
		"every verb": {"* secrets,configmaps,deployments,replicasets,pods"},
		// The Role of docs/history.md.
		"the least": {"get,list,create,update,delete secrets", "get,create,patch,delete configmaps,deployments", "list,watch deployments,replicasets,pods"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := testenv.New(t)
			chart, user := editionChart(e), userWith(e, rules...)
			user.Run("install", "web", chart, "--set", "v=a", "--create-namespace")
			user.Run("upgrade", "web", chart, "--set", "v=b")
			user.Fail("upgrade", "web", chart, "--set", "v=c,image=INVALID").Says("InvalidImageName", "rolled back")
			expectEdition(t, e, "b")
			user.Run("rollback", "web", "1")
			expectEdition(t, e, "a")
			user.Run("status", "web").Says("Running")
			user.Run("drift", "web")
			user.Run("uninstall", "web")
			expectNoEdition(t, e)
		})
	}
}

// userWith takes rules as "get,list secrets,pods".
func userWith(e *testenv.Env, rules ...string) *testenv.Env {
	var allowed []rbacv1.PolicyRule
	for _, rule := range rules {
		verbs, resources, _ := strings.Cut(rule, " ")
		allowed = append(allowed, testenv.Allow(verbs, resources))
	}
	return e.AsRole(allowed...)
}

func TestForbiddenNamesTheVerbTheResourceAndTheNamespace(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := editionChart(e)
	const rest = "* deployments,replicasets,pods"
	for _, c := range []struct {
		rules []string
		want  string
	}{
		{[]string{rest, "* configmaps"}, `list resource "secrets"`},
		{[]string{rest, "* configmaps", "get,list secrets"}, `create resource "secrets"`},
		{[]string{rest, "* secrets"}, `get resource "configmaps"`},
		{[]string{rest, "* secrets", "get configmaps"}, `create resource "configmaps"`},
	} {
		userWith(e, c.rules...).Fail("install", "web", chart, "--set", "v=a").Says(c.want, `namespace "`+e.Namespace+`"`)
		expectNoEdition(t, e)
	}
}

// A Role that was made for Helm may allow nothing on pods, and no watch.
func TestARoleWithoutPodsOrWatchesDeploysEveryWorkload(t *testing.T) {
	t.Parallel()
	for name, verbs := range map[string]string{"no pods": "*", "no watch": "get,list,create,patch,delete", "no list": "get,create,patch,delete"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := testenv.New(t)
			workload := func(kind, name string) string {
				return strings.Replace(testenv.Deployment(name, "{{ .Values.image }}", 1), "kind: Deployment", "kind: "+kind, 1)
			}
			chart := e.Chart(testenv.Files{
				"templates/web.yaml": workload("Deployment", "web"),
				"templates/hook.yaml": `{apiVersion: batch/v1, kind: Job, metadata: {name: migrate, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: job, image: "job:job-takes-200ms"}]}}}}`,
				"templates/db.yaml":    workload("StatefulSet", "db"),
				"templates/agent.yaml": strings.Replace(workload("DaemonSet", "agent"), "  replicas: 1\n", "", 1),
			})
			user := userWith(e, "get,list,create,update,delete secrets", verbs+" deployments,statefulsets,daemonsets,jobs")
			user.Run("install", "web", chart, "--set", "image=web:1")
			user.Run("upgrade", "web", chart, "--set", "image=web:2-ready-after-500ms")
			e.Expect("deployment/web", "{.status.updatedReplicas} {.status.replicas}", "1 1")
			e.Expect("job/migrate", "{.status.succeeded}", "1")
			user.Run("rollback", "web", "--wait")
			user.Run("uninstall", "web", "--wait")
			expectNoEdition(t, e)
		})
	}
}
