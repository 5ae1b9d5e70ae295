package e2e

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-release/test/testenv"
)

func TestHookMayLiftADenial(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Run("install", "app", e.Manifest(safetyConfig("a", "1")))
	var lifted atomic.Bool
	e.Validate("configmaps", func(*unstructured.Unstructured) error {
		if lifted.Load() {
			return nil
		}
		return errors.New("frozen")
	})
	hook := safetyJob("{name: hook, annotations: {helm.sh/hook: pre-upgrade}}", "hook:1", "")
	safetyWritesNothing(t, e, 1, "upgrade", "app", e.Manifest(safetyConfig("a", "2"), hook)).Says("frozen")

	e.Create("apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: admin}")
	proxy := e.Proxy(func(r testenv.Request) testenv.Fault {
		if r.IsWrite() && r.Method == http.MethodPost && strings.HasSuffix(r.Path, "/jobs") {
			lifted.Store(true)
		}
		return testenv.Fault{}
	})
	proxy.Run("upgrade", "app", e.Manifest(safetyConfig("a", "2"), strings.Replace(hook, "restartPolicy", "serviceAccountName: admin, restartPolicy", 1)))
	e.Expect("configmap/a", "{.data.key}", "2")
}

func TestHookMayChangeAPolicy(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := func(size string) string {
		return e.Manifest(safetyClaim("data", size), "apiVersion: v1\nkind: LimitRange\n"+
			"metadata: {name: limits, annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}}\n"+
			"spec: {limits: [{type: PersistentVolumeClaim, max: {storage: "+size+"}}]}\n")
	}
	e.Run("install", "app", chart("1Gi"))
	e.Await("persistentvolumeclaim/data", "{.status.phase}", "Bound")
	e.Run("upgrade", "app", chart("2Gi"))
}

func TestFailedDeleteHookNamesTheWayOut(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	hook := safetyJob("{name: hook, annotations: {helm.sh/hook: pre-delete}}", "job-fails", "backoffLimit: 0,")
	e.Run("install", "app", e.Manifest(safetyJob("{name: j}", "job:1", ""), hook))
	e.Fail("uninstall", "app").Says("uninstall app --no-hooks")
	e.Run("uninstall", "app", "--no-hooks").Omits("Warning")
}

func TestRefusedPodChangeNamesFieldsAndNoValues(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	pod := func(token string) string {
		return e.Manifest("apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec: {containers: [{name: app, image: web, env: [{name: TOKEN, value: " + token + "}]}]}")
	}
	e.Run("install", "app", pod("first-token"))
	e.Fail("upgrade", "app", pod("second-token")).Says("env[TOKEN]", "--recreate Pod/p").Omits("first-token", "second-token")
}

func TestExportedWorkloadSettles(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Create(testenv.Deployment("web", "web:1", 1))
	e.Await("deployment/web", "{.status.availableReplicas}", "1")
	exported := e.Manifest(strings.ReplaceAll(e.Kubectl("get", "deployment/web", "-o=yaml"), "web:1", "web:2"))
	e.Run("install", "app", exported, "--take-ownership")
	safetyWritesNothing(t, e, 0, "upgrade", "app", exported)
	e.Run("drift", "app")
}

func TestHookThatTheUserMayNotMakeIsRefusedInAdvance(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	manifest := e.Manifest(safetyConfig("a", "1"), safetyJob("{name: hook, annotations: {helm.sh/hook: post-install}}", "job:1", ""))
	e.AsRole(testenv.Allow("*", "secrets"), testenv.Allow("*", "configmaps")).Fail("install", "app", manifest).Says("nothing was changed", "Job/hook")
}

func TestPlanSaysThatAServiceStaysHeadless(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	service := func(spec string) string {
		return e.Manifest("apiVersion: v1\nkind: Service\nmetadata: {name: s}\nspec: {" + spec + "ports: [{port: 80}]}")
	}
	e.Run("install", "app", service("clusterIP: None, "))
	e.Run("upgrade", "app", service("")).Says("stays headless", "--recreate Service/s")
}

func TestCRDThatCannotBeAppliedSaysWhy(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	w := newSafetyWidgets(e)
	chart := func(crd, spec string) string {
		return e.Chart(testenv.Files{"crds/w.yaml": crd, "templates/w.yaml": w.object("w", spec)})
	}
	crd := w.definition("v1", "size")
	e.Run("install", "app", chart(crd, "size: s"))
	e.Run("upgrade", "app", chart(strings.Replace(crd, "Namespaced", "Cluster", 1), "size: m")).Says("spec.scope")
	e.Expect(w.kind+"/w", "{.spec.size}", "m")
	e.Fail("upgrade", "app", chart(w.definition("v1", "color"), "color: red")).Says("Its CRD is left as it is", "--force-crds")

	e.DeleteLater(strings.Replace(w.crd, "widgets", "gadgets", 1))
	e.Fail("upgrade", "app", chart(strings.ReplaceAll(crd, "widgets", "gadgets"), "size: m")).Says("names conflict", "already in use")
}
