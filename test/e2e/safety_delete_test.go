package e2e

import (
	"net/http"
	"strings"
	"testing"

	"example.com/kubectl-release/test/testenv"
)

func TestOwnership(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Create(safetyConfig("loose", "theirs"))
	e.Run("install", "a", e.Manifest(safetyConfig("shared", "a"), safetyConfig("own", "a")))
	uids := e.Field("configmap/loose", "{.metadata.uid}") + e.Field("configmap/shared", "{.metadata.uid}")
	manifest := e.Manifest(safetyConfig("loose", "b"), safetyConfig("shared", "b"))
	safetyWritesNothing(t, e, 1, "install", "b", manifest).Says("belongs to no release", `belongs to release "a"`, "--take-ownership")
	e.Run("install", "b", manifest, "--take-ownership")
	if now := e.Field("configmap/loose", "{.metadata.uid}") + e.Field("configmap/shared", "{.metadata.uid}"); now != uids {
		t.Error("the objects were not adopted in place")
	}
	rest := e.Manifest(safetyConfig("own", "a"))
	e.Run("upgrade", "a", rest).Says(`now belongs to release "b"`)
	safetyWritesNothing(t, e, 0, "upgrade", "a", rest)
	e.Run("uninstall", "a")
	e.Expect("configmap/shared", "{.data.key}", "b")
	e.Run("uninstall", "b")
	safetyExpectExists(t, e, false, "configmap/shared", "configmap/loose")
}

func TestDeletionSparesWhatChangedHandsSinceThePlan(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Run("install", "app", e.Manifest(safetyConfig("stays", "1"), safetyConfig("adopted", "1"), safetyConfig("remade", "1"), safetyConfig("edited", "1")))
	proxy := e.Proxy(func(r testenv.Request) testenv.Fault {
		if r.IsWrite() && r.Method == http.MethodPatch && strings.HasSuffix(r.Path, "/stays") {
			e.Patch("configmap/adopted", "metadata: {annotations: {meta.helm.sh/release-name: other}}")
			e.Patch("configmap/edited", "data: {key: other}")
			e.Delete("configmap/remade")
			e.Create(safetyConfig("remade", "theirs"))
		}
		return testenv.Fault{}
	})
	proxy.Run("upgrade", "app", e.Manifest(safetyConfig("stays", "2")))
	safetyExpectExists(t, e, true, "configmap/adopted", "configmap/remade")
	safetyExpectExists(t, e, false, "configmap/edited")
}

func TestPruningWaitsForSuccess(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Run("install", "app", e.Manifest(safetyConfig("old", "1"), safetyReader("web", "web:1", "old")))
	uid := e.Field("configmap/old", "{.metadata.uid}")
	broken := e.Manifest(safetyConfig("new", "1"), safetyReader("web", "no-tag:", "new"))
	e.Fail("upgrade", "app", broken).Says("rolled back to revision 1")
	e.Expect("configmap/old", "{.metadata.uid}", uid)
	safetyExpectExists(t, e, false, "configmap/new")
	safetyExpectRevisions(t, e, "superseded failed deployed")

	e.Fail("upgrade", "app", broken, "--timeout=1s", "--rollback-on-failure=false", "--cleanup-on-fail").Says("kubectl release rollback app 3")
	e.Expect("deployment/web", "{.spec..image}", "no-tag:")
	safetyExpectExists(t, e, false, "configmap/new")
	e.Expect("configmap/old", "{.metadata.uid}", uid)
}

func TestRenamedWorkloadMakesWay(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Create("apiVersion: v1\nkind: ResourceQuota\nmetadata: {name: pods}\nspec: {hard: {pods: 2}}")
	e.Await("resourcequota/pods", "{.status.used.pods}", "0")
	e.Run("install", "app", e.Manifest(testenv.Deployment("old", "web:1", 2)))
	e.Run("upgrade", "app", e.Manifest(testenv.Deployment("new", "web:1", 2))).Says("deleting Deployment/old now")
	e.Expect("deployments", "{.items[*].metadata.name} {.items[*].status.availableReplicas}", "new 2")

	other := e.Sibling(t)
	agent := func(name string) string {
		return other.Manifest(strings.Replace(strings.Replace(testenv.Deployment(name, "agent:1", 1), "Deployment", "DaemonSet", 1), "  replicas: 1\n", "", 1) +
			"        ports: [{containerPort: 80, hostPort: 18093}]\n")
	}
	other.Run("install", "app", agent("old"))
	other.Run("upgrade", "app", agent("new")).Says("deleting DaemonSet/old now")
	other.Run("uninstall", "app")
}

func TestFailedFirstInstall(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Create(safetyConfig("adopted", "theirs"))
	broken := e.Manifest(safetyClaim("data", "1Gi"), safetyConfig("made", "1"), safetyConfig("adopted", "ours"), testenv.Deployment("web", "web:never-ready", 1))
	e.Fail("install", "app", broken, "--atomic", "--take-ownership", "--timeout=2s").Says("Kept: PersistentVolumeClaim/data", "uninstalled")
	safetyExpectExists(t, e, true, "persistentvolumeclaim/data")
	safetyExpectExists(t, e, false, "configmap/made", "deployment/web")
	e.Expect("configmap/adopted", "{.data.key}", "theirs")
	safetyExpectRevisions(t, e, "")

	e.Fail("install", "app", broken, "--take-ownership", "--timeout=1s").Says("kubectl release uninstall app")
	safetyExpectExists(t, e, true, "configmap/made", "deployment/web")
	e.Run("install", "app", e.Manifest(testenv.Deployment("web", "web:1", 1)))
	safetyExpectRevisions(t, e, "failed deployed")
	safetyWritesNothing(t, e, 1, "rollback", "app").Says("no earlier revision that succeeded")
	safetyExpectExists(t, e, false, "configmap/made")
	safetyExpectExists(t, e, true, "persistentvolumeclaim/data", "configmap/adopted")
}

func TestDataOutlivesReleases(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	kept := strings.Replace(safetyConfig("kept", "1"), "{name: kept}", "{name: kept, annotations: {helm.sh/resource-policy: keep}}", 1)
	manifest := e.Manifest(safetyClaim("plain", "1Gi"), safetyDatabase("db", "1Gi"), kept, safetyConfig("marked", "1"), safetyConfig("a", "1"))
	data := []string{"persistentvolumeclaim/plain", "persistentvolumeclaim/data-db-0"}
	e.Run("install", "app", manifest)
	e.Patch("configmap/marked", "metadata: {annotations: {helm.sh/resource-policy: keep}}")

	e.Run("upgrade", "app", e.Manifest(safetyConfig("a", "1"))).Says("PersistentVolumeClaim/plain", "PersistentVolumeClaim/data-db-0", "--delete-data")
	safetyExpectExists(t, e, false, "statefulset/db")
	safetyExpectExists(t, e, true, append(data, "configmap/kept", "configmap/marked")...)

	e.Run("rollback", "app")
	e.Run("uninstall", "app", "--keep-objects")
	safetyExpectRevisions(t, e, "")
	safetyExpectExists(t, e, true, "statefulset/db", "configmap/a")

	e.Run("install", "app", manifest)
	e.Run("uninstall", "app", "--wait").Says("PersistentVolumeClaim/plain", "PersistentVolumeClaim/data-db-0")
	safetyExpectExists(t, e, true, data...)

	e.Run("install", "app", manifest)
	safetyWritesNothing(t, e, 1, "upgrade", "app", manifest, "--recreate", "pvc/plain").Says("--delete-data")
	e.Run("uninstall", "app", "--delete-data", "--wait")
	safetyExpectExists(t, e, false, data...)
	safetyExpectExists(t, e, true, "configmap/kept", "configmap/marked")
}

func TestObjectThatIsBeingDeletedIsMadeAgain(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	manifest := e.Manifest(safetyConfig("a", "1"))
	e.Run("install", "app", manifest)
	e.Patch("configmap/a", "metadata: {finalizers: [example.com/slow]}")
	e.Run("uninstall", "app")
	e.Fail("install", "app", manifest, "--timeout=1s").Says("the finalizer example.com/slow")
	install := e.Start("install", "app", manifest)
	install.Await("for ConfigMap/a to go")
	e.Patch("configmap/a", "metadata: {finalizers: null}")
	install.Wait().Exits(0)
	safetyExpectExists(t, e, true, "configmap/a")
}

func TestChartsOwnClaimPolicyStands(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Run("install", "app", e.Manifest(safetyDatabase("db", "1Gi")+"  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}\n"))
	e.Run("uninstall", "app").Says("whenDeleted: Delete", "data-db-0")
}

func TestHookClaimIsNotDeletedByDefault(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	claim := strings.Replace(safetyClaim("data", "1Gi"), "{name: data}", "{name: data, annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}}", 1)
	chart := e.Chart(testenv.Files{"templates/claim.yaml": claim, "templates/a.yaml": safetyConfig("a", "{{ .Release.Revision }}")})
	e.Run("install", "app", chart)
	uid := e.Field("persistentvolumeclaim/data", "{.metadata.uid}")
	e.Run("upgrade", "app", chart)
	e.Expect("persistentvolumeclaim/data", "{.metadata.uid}", uid)
}
