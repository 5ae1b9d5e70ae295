package e2e

import (
	"strings"
	"testing"

	"example.com/kubectl-release/test/testenv"
)

// safetyWriter is a Deployment whose pods mount a claim.
func safetyWriter(claim string) string {
	return testenv.Deployment("web", "web:1", 1) + "      volumes: [{name: data, persistentVolumeClaim: {claimName: " + claim + "}}]\n"
}

func safetyNamespace(name string) string {
	return "apiVersion: v1\nkind: Namespace\nmetadata: {name: " + name + "}\n"
}

func TestMakingWayCostsNoClaim(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Create("apiVersion: v1\nkind: ResourceQuota\nmetadata: {name: pods}\nspec: {hard: {pods: 1}}")
	e.Await("resourcequota/pods", "{.status.used.pods}", "0")
	e.Run("install", "app", e.Manifest(safetyDatabase("db", "1Gi")+"  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}\n"))
	e.Await("resourcequota/pods", "{.status.used.pods}", "1")
	uid := e.Field("statefulset/db", "{.metadata.uid}")
	upgrade := e.Start("upgrade", "app", e.Manifest(testenv.Deployment("web", "web:never-ready", 1)))
	upgrade.Await("--recreate StatefulSet/db deletes it first")
	upgrade.Kill()
	e.Expect("statefulset/db", "{.metadata.uid}", uid)
}

func TestPlanNamesClaimsThatScalingTakes(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	manifest := e.Manifest(safetyDatabase("db", "1Gi") + "  persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}\n")
	e.Run("install", "app", manifest)
	e.Patch("statefulset/db", "spec: {replicas: 3}")
	e.Try("diff", "app", manifest).Says("deletes the PVCs of 2 of its 3 pods")
}

func TestWhatTheReleaseStillNeedsIsNotPruned(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	w, other := newSafetyWidgets(e), e.Namespace+"-other"
	e.DeleteLater("namespace/" + other)
	users := []string{safetyConfig("a, namespace: "+other, "1"), safetyWriter("data")}
	e.Run("install", "app", e.Manifest(append(users, safetyNamespace(other), safetyClaim("data", "1Gi"), w.definition("v1", "size"))...))
	e.Run("upgrade", "app", e.Manifest(append(users, w.object("w", "size: s"))...), "--delete-data").
		Says("still needed by ConfigMap/a", "still needed by Deployment/web", "still needed by Widget/w")
	for _, ref := range []string{"namespace/" + other, "persistentvolumeclaim/data", w.crd} {
		e.Expect(ref, "{.metadata.deletionTimestamp}", "")
	}
}

func TestCRDThatMovesBetweenFoldersStays(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	w := newSafetyWidgets(e)
	chart := func(folder string) string {
		return e.Chart(testenv.Files{folder + "/w.yaml": w.definition("v1", "size"), "templates/a.yaml": safetyConfig("a", "1")})
	}
	e.Run("install", "app", chart("crds"))
	uid := e.Field(w.crd, "{.metadata.uid}")
	e.Run("upgrade", "app", chart("templates"), "--take-ownership")
	e.Run("rollback", "app", "1")
	e.Run("upgrade", "app", chart("crds"), "--force-revision")
	e.Run("rollback", "app", "2")
	e.Run("upgrade", "app", chart("crds"))
	e.Expect(w.crd, "{.metadata.uid}", uid)
}

func TestFailedRevisionOwnsNothingThatItDidNotMake(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	a, b := safetyConfig("a", "1"), safetyConfig("b", "ours")
	e.Run("install", "app", e.Manifest(a))
	e.Fail("upgrade", "app", e.Manifest(a, b, safetyJob("{name: pre, annotations: {helm.sh/hook: pre-upgrade}}", "job-fails", "backoffLimit: 0,")))
	e.Create(safetyConfig("b", "theirs"))
	safetyWritesNothing(t, e, 1, "upgrade", "app", e.Manifest(a, b)).Says("--take-ownership")
	e.Fail("upgrade", "app", e.Manifest(a, b, testenv.Deployment("web", "web:never-ready", 1)), "--take-ownership", "--timeout=2s")
	e.Expect("configmap/b", "{.data.key}", "theirs")
}

func TestWhatHelmAdoptedInAFailedRevisionStays(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Create(safetyConfig("found", "1"))
	files := testenv.Files{"templates/a.yaml": safetyConfig("a", "1")}
	e.Helm("install", "app", e.Chart(files))
	e.Eventually("the server's clock moves on", func() bool {
		return e.Kubectl("create", "configmap", "clock", "--dry-run=server", "-o=jsonpath={.metadata.creationTimestamp}") > e.Field("configmap/found", "{.metadata.creationTimestamp}")
	})
	files["templates/b.yaml"] = safetyConfig("found", "1") + "---\n" + testenv.Deployment("made", "web:never-ready", 1)
	e.Exec(testenv.Tool(t, "helm"), "upgrade", "app", e.Chart(files), "-n", e.Namespace, "--take-ownership", "--wait", "--timeout=1s").Exits(1)
	e.Run("rollback", "app").Says("it was there before this release")
	safetyExpectExists(t, e, true, "configmap/found")
	safetyExpectExists(t, e, false, "deployment/made")
}

func TestRecreateOfAClaimInUseIsRefused(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Run("install", "app", e.Manifest(safetyClaim("data", "2Gi"), safetyWriter("data")))
	args := []string{"upgrade", "app", e.Manifest(safetyClaim("data", "1Gi"), safetyWriter("data")), "--recreate=pvc/data", "--delete-data"}
	safetyWritesNothing(t, e, 1, args...).Says("cannot be deleted while Pod/web-", "scale")
	e.Patch("deployment/web", "spec: {replicas: 0}")
	e.Eventually("the pod has gone", func() bool { return len(e.List("pods")) == 0 })
	e.Run(args...)
	e.Expect("persistentvolumeclaim/data", "{.spec.resources.requests.storage}", "1Gi")
}

func TestRecreatedCRDGetsItsObjectsBack(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	w := newSafetyWidgets(e)
	manifest := e.Manifest(w.definition("v1", "size"), w.object("w", "size: s"))
	e.Run("install", "app", manifest)
	e.Run("upgrade", "app", manifest, "--recreate", w.crd, "--delete-data")
	e.Expect(w.kind+"/w", "{.spec.size}", "s")
}

func TestRecreateTakesOneObject(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	other := e.Sibling(t)
	manifest := e.Manifest(safetyConfig("a", "1"), safetyConfig("a, namespace: "+other.Namespace, "1"))
	e.Run("install", "app", manifest)
	here, there := e.Field("configmap/a", "{.metadata.uid}"), other.Field("configmap/a", "{.metadata.uid}")
	safetyWritesNothing(t, e, 1, "upgrade", "app", manifest, "--recreate=cm/a").Says(other.Namespace + "/ConfigMap/a")
	e.Run("upgrade", "app", manifest, "--recreate", other.Namespace+"/cm/a")
	e.Expect("configmap/a", "{.metadata.uid}", here)
	if other.Field("configmap/a", "{.metadata.uid}") == there {
		t.Error("the named object was not recreated")
	}
}

func TestAdoptedAndRecreatedWorkloadIsGivenBack(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Create(testenv.Deployment("web", "web:1", 1))
	relabelled := strings.ReplaceAll(testenv.Deployment("web", "no-tag:", 1), "app: web", "app: other")
	e.Fail("install", "app", e.Manifest(relabelled), "--take-ownership", "--recreate=deploy/web").Says("is as it was before")
	e.Expect("deployment/web", "{.spec.selector.matchLabels.app} {.spec..image}", "web web:1")
}

func TestOperatorOutlivesOthersResourcesThatGoWithItsCRD(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	w := newSafetyWidgets(e)
	e.Run("install", "app", e.Manifest(w.definition("v1", "size"), w.object("own", ""), testenv.Deployment("operator", "operator:1", 1)))
	e.Create(w.object("theirs, finalizers: [example.com/cleanup]", ""))
	uninstall := e.Start("uninstall", "app", "--delete-data")
	uninstall.Await(w.group + " to go")
	safetyExpectExists(t, e, true, "deployment/operator")
	e.Patch(w.kind+"/theirs", "metadata: {finalizers: null}")
	uninstall.Wait().Exits(0)
}

func TestHolderOfAKeptObjectStays(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	other := e.Namespace + "-other"
	e.DeleteLater("namespace/" + other)
	e.Run("install", "app", e.Manifest(safetyNamespace(other), safetyClaim("data, namespace: "+other+", annotations: {helm.sh/resource-policy: keep}", "1Gi")))
	e.Run("uninstall", "app", "--delete-data").Says("it holds PersistentVolumeClaim/data")
	e.Expect("namespace/"+other, "{.metadata.deletionTimestamp}", "")
}

func TestCRDThatGainsAnObjectAfterThePlanStays(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	w := newSafetyWidgets(e)
	e.Run("install", "app", e.Manifest(w.definition("v1", "size"), w.object("own", ""), safetyConfig("a", "1")))
	proxy := e.Proxy(func(r testenv.Request) testenv.Fault {
		if r.IsWrite() && strings.HasSuffix(r.Path, "/configmaps/a") {
			e.Create(w.object("late", ""))
		}
		return testenv.Fault{}
	})
	proxy.Run("upgrade", "app", e.Manifest(safetyConfig("a", "2"))).Says("Kept CustomResourceDefinition/", "Widget/late")
	safetyExpectExists(t, e, true, w.kind+"/late")
}

func TestHooksAndOwnedObjects(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Run("install", "app", e.Manifest(safetyConfig("a", "1"), safetyConfig("b", "1")))
	hook := safetyConfig("b, annotations: {helm.sh/hook: 'pre-install,post-upgrade', helm.sh/hook-delete-policy: hook-failed}", "2")
	safetyWritesNothing(t, e, 1, "install", "other", e.Manifest(safetyConfig("c", "1"), hook)).Says(`release "app"`, "--take-ownership")
	e.Run("upgrade", "app", e.Manifest(safetyConfig("a", "1"), hook)).Says("it is a hook now")
	e.Expect("configmap/b", "{.data.key}", "2")
}

func TestClaimThatPassesToAnotherWorkloadStays(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Run("install", "app", e.Manifest(safetyDatabase("db", "1Gi")))
	e.Run("upgrade", "app", e.Manifest(safetyWriter("data-db-0")), "--delete-data").Says("still needed by Deployment/web")
	e.Expect("persistentvolumeclaim/data-db-0", "{.metadata.deletionTimestamp}", "")
}

func TestRecreateKeepsOthersReplicaCount(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	database := func(size string) string {
		return e.Manifest(strings.Replace(safetyDatabase("db", size), "  replicas: 1\n", "", 1))
	}
	e.Run("install", "app", database("1Gi"))
	e.Patch("statefulset/db", "spec: {replicas: 3}")
	e.Await("statefulset/db", "{.status.readyReplicas}", "3")
	uid := e.Field("pod/db-2", "{.metadata.uid}")
	e.Run("upgrade", "app", database("2Gi"), "--recreate=sts/db")
	e.Expect("statefulset/db", "{.spec.replicas}", "3")
	e.Expect("pod/db-2", "{.metadata.uid}", uid)
}

func TestUndoOfARenamedWorkloadDoesNoHarm(t *testing.T) {
	t.Parallel()
	database := func(name, image string) string {
		return testenv.Deployment(name, image, 1) + "        volumeMounts: [{name: data, mountPath: /data}]\n" +
			"      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]\n---\n" + safetyClaim("data", "1Gi")
	}
	migration := "---\n" + safetyJob("{name: migrate, annotations: {helm.sh/hook: pre-upgrade}}", "job:1", "")
	for name, c := range map[string]struct{ next, says string }{
		"renamed":    {database("new", "db:2-crashes"), "has run on a PersistentVolumeClaim"},
		"relabelled": {strings.ReplaceAll(database("db", "db:2-crashes"), "app: db", "app: new"), "has run on a PersistentVolumeClaim"},
		"migrated":   {database("new", "db:2-never-pulls") + migration, "may have migrated"},
		"never ran":  {database("new", "db:2-never-pulls"), "rolled back to revision 1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := testenv.New(t)
			e.Run("install", "app", e.Manifest(database("db", "db:1")))
			e.Fail("upgrade", "app", e.Manifest(c.next), "--recreate=deploy/db", "--timeout=6s").Says(c.says)
		})
	}
}
