package e2e

import (
	"fmt"
	"strings"
	"testing"

	"example.com/kubectl-release/test/testenv"
)

func safetyConfig(name, value string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata: {key: %q}\n", name, value)
}

func safetyClaim(name, size string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: %s}\nspec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}}\n", name, size)
}

// safetyReader is a Deployment whose pods read a ConfigMap.
func safetyReader(name, image, config string) string {
	return testenv.Deployment(name, image, 1) + "        envFrom: [{configMapRef: {name: " + config + "}}]\n"
}

func safetyJob(metadata, image, spec string) string {
	return fmt.Sprintf("apiVersion: batch/v1\nkind: Job\nmetadata: %s\nspec: {%s template: {spec: {restartPolicy: Never, containers: [{name: app, image: %q}]}}}\n", metadata, spec, image)
}

func safetyDatabase(label, size string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 1
  serviceName: db
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      containers:
      - name: app
        image: db:1
        readinessProbe: {tcpSocket: {port: 80}}
        env: [{name: EMPTY, value: ""}]
        resources: {requests: {cpu: 1000m, memory: 1024Mi}}
        volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: %[2]s}}}
`, label, size)
}

// safetyExpectRevisions checks the status of each revision of the release "app", oldest first.
func safetyExpectRevisions(t *testing.T, e *testenv.Env, want string) {
	t.Helper()
	var statuses []string
	for _, record := range e.List("secrets", "owner=helm", "name=app") {
		statuses = append(statuses, record.GetLabels()["status"])
	}
	if got := strings.Join(statuses, " "); got != want {
		t.Errorf("the revisions are %q, want %q", got, want)
	}
}

// safetyWritesNothing runs the plugin, which must end with code and leave the cluster alone.
func safetyWritesNothing(t *testing.T, e *testenv.Env, code int, args ...string) testenv.Result {
	t.Helper()
	proxy := e.Proxy(nil)
	result := proxy.Try(args...).Exits(code)
	if writes := proxy.Writes(); len(writes) > 0 {
		t.Errorf("%v wrote: %v\n%s", args, writes, result.Output())
	}
	return result
}

func safetyExpectExists(t *testing.T, e *testenv.Env, want bool, refs ...string) {
	t.Helper()
	for _, ref := range refs {
		if got := e.Exists(ref); got != want {
			t.Errorf("%s exists: %t, want %t", ref, got, want)
		}
	}
}

func TestUnchangedUpgradeDoesNothing(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := func(version, hookValue string) string {
		return e.Chart(testenv.Files{
			"Chart.yaml":             "apiVersion: v2\nname: app\nversion: " + version,
			"templates/db.yaml":      safetyDatabase("db", "1Gi"),
			"templates/service.yaml": "apiVersion: v1\nkind: Service\nmetadata: {name: db}\nspec: {clusterIP: '', ports: [{port: 5432}]}",
			"templates/hook.yaml":    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: hook, annotations: {helm.sh/hook: pre-upgrade}}\ndata: {key: " + hookValue + "}",
			"templates/test.yaml":    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: test-{{ randAlpha 5 | lower }}, annotations: {helm.sh/hook: test}}",
		})
	}
	first := chart("1.0.0", "a")
	e.Run("install", "app", first, "--set", "count=1")
	safetyWritesNothing(t, e, 0, "upgrade", "app", first, "--set", "count=1").Says("unchanged", "REVISION: 1")
	safetyWritesNothing(t, e, 0, "upgrade", "app", first, "--values", e.File("same.yaml", "count: 1"), "--wait")
	safetyWritesNothing(t, e, 0, "upgrade", "app", first)

	e.Run("upgrade", "app", first, "--set", "count=2").Says("values changed", "REVISION: 2")
	e.Run("upgrade", "app", chart("1.0.0", "b")).Says("hooks changed", "REVISION: 3")
	last := chart("1.0.1", "b")
	e.Run("upgrade", "app", last).Says("app-1.0.1", "REVISION: 4")
	e.Delete("configmap/hook")
	e.Run("upgrade", "app", last, "--force-revision").Says("REVISION: 5")
	e.Expect("configmap/hook", "{.data.key}", "b")
}

func TestUnchangedUpgradeStillWaits(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	manifest := e.Manifest(testenv.Deployment("web", "web:never-ready", 1))
	e.Run("install", "app", manifest, "--wait=false")
	safetyWritesNothing(t, e, 0, "upgrade", "app", manifest).Says("Deployment/web")
	safetyWritesNothing(t, e, 1, "upgrade", "app", manifest, "--wait", "--timeout=1s").Says("Deployment/web")
}

func TestEmptyUpgradeIsRefused(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := e.Chart(testenv.Files{"templates/a.yaml": "{{ if .Values.enabled }}\n" + safetyConfig("a", "1") + "{{ end }}"})
	e.Run("install", "app", chart, "--set", "enabled=true")
	safetyWritesNothing(t, e, 1, "upgrade", "app", chart, "--set", "enabled=false").Says("renders no objects", "--allow-empty")
	e.Run("upgrade", "app", chart, "--set", "enabled=false", "--allow-empty")
	safetyExpectExists(t, e, false, "configmap/a")
}

func TestObjectRenderedTwice(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := e.Chart(testenv.Files{"templates/a.yaml": safetyConfig("same", "first"), "templates/b.yaml": safetyConfig("same", "{{ .Values.last }}")})
	for _, value := range []string{"one", "two"} {
		e.Run("upgrade", "--install", "app", chart, "--set", "last="+value).Says("templates/a.yaml", "templates/b.yaml")
		e.Expect("configmap/same", "{.data.key}", value)
	}
	safetyWritesNothing(t, e, 0, "upgrade", "app", chart)
}

func TestObjectMovesToAnotherAPIVersion(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	scaler := func(version, target string) string {
		return e.Manifest("apiVersion: autoscaling/" + version + "\nkind: HorizontalPodAutoscaler\nmetadata: {name: web}\n" +
			"spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, " + target + "}")
	}
	e.Run("install", "app", scaler("v1", "targetCPUUtilizationPercentage: 50"))
	uid := e.Field("horizontalpodautoscaler/web", "{.metadata.uid}")
	e.Run("upgrade", "app", scaler("v2", "metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}]"))
	e.Expect("horizontalpodautoscaler/web", "{.metadata.uid} {.spec..averageUtilization}", uid+" 60")
	e.Run("rollback", "app")
	e.Expect("horizontalpodautoscaler/web", "{.metadata.uid} {.spec..averageUtilization}", uid+" 50")
}

func TestExpiredJobIsNoChange(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	job := safetyJob("{name: once}", "job:1", "ttlSecondsAfterFinished: 0,")
	manifest := e.Manifest(job, safetyConfig("a", "1"))
	e.Run("install", "app", manifest)
	e.Eventually("the Job expires", func() bool { return e.Find("job/once") == nil })
	safetyWritesNothing(t, e, 0, "upgrade", "app", manifest, "--wait", "--wait-for-jobs")
	safetyWritesNothing(t, e, 0, "drift", "app")
	e.Run("upgrade", "app", e.Manifest(job, safetyConfig("a", "2"))).Says("+ Job/once")
}

func TestPlanNamesWorkloadsThatWillNotRestart(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	manifest := func(value string) string {
		return e.Manifest(safetyConfig("settings", value), safetyReader("stale", "web:1", "settings"), safetyReader("fresh", "web:"+value, "settings"))
	}
	e.Run("install", "app", manifest("1"))
	e.Run("upgrade", "app", manifest("2")).Says("will not restart", "kubectl release restart app Deployment/stale").Omits("restart app Deployment/fresh")
}

func TestDryRunAndConfirm(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	first, second := e.Manifest(safetyConfig("a", "one")), e.Manifest(safetyConfig("a", "two"))
	testenv.Offline(t).Run("install", "app", first, "--dry-run").Says("STATUS: pending-install", "kind: ConfigMap")
	safetyWritesNothing(t, e, 0, "install", "app", first, "--dry-run=server").Says("+ ConfigMap/a")
	e.Run("install", "app", first)
	safetyWritesNothing(t, e, 0, "upgrade", "app", second, "--dry-run").Says("STATUS: pending-upgrade", "~ ConfigMap/a")
	safetyWritesNothing(t, e.WithStdin("n\n"), 1, "upgrade", "app", second, "--confirm").Says("one → two", "not confirmed")
	safetyWritesNothing(t, e, 1, "upgrade", "app", second, "--confirm").Says("not confirmed")
	e.WithStdin("y\n").Run("upgrade", "app", second, "--confirm")
	safetyWritesNothing(t, e, 0, "rollback", "app", "--dry-run=server").Says("two → one")
	safetyWritesNothing(t, e, 0, "uninstall", "app", "--dry-run").Says("- ConfigMap/a")
	e.Expect("configmap/a", "{.data.key}", "two")
}

func TestForceReplaceDropsWhatOthersAdded(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	service := "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {ports: [{port: 80}]}"
	e.Run("install", "app", e.Manifest(safetyConfig("a", "1"), service))
	uid := e.Field("configmap/a", "{.metadata.uid}")
	e.Patch("configmap/a", "data: {extra: x}")
	e.Run("upgrade", "app", e.Manifest(safetyConfig("a", "2"), service), "--force")
	e.Expect("configmap/a", "{.metadata.uid} {.data}", uid+` {"key":"2"}`)
}
