package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-release/test/testenv"
)

func TestPreflightReportsEveryInvalidObject(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Run("install", "app", e.Chart(testenv.Files{"templates/good.yaml": safetyConfig("good", "1")}))
	chart := e.Chart(testenv.Files{
		"templates/good.yaml":  safetyConfig("good", "2"),
		"templates/port.yaml":  "apiVersion: v1\nkind: Service\nmetadata: {name: port}\nspec: {ports: [{port: 70000}]}",
		"templates/typo.yaml":  testenv.Deployment("typo", "web:1", 1) + "        imagePulPolicy: Always\n",
		"templates/kind.yaml":  "apiVersion: nowhere.example.com/v1\nkind: Gadget\nmetadata: {name: kind}",
		"templates/name.yaml":  safetyConfig("Bad_Name", "1"),
		"templates/after.yaml": safetyJob("{name: after, annotations: {helm.sh/hook: post-upgrade}}", "job:1", "backofLimit: 1,"),
	})
	safetyWritesNothing(t, e, 1, "upgrade", "app", chart).Says("nothing was changed",
		"templates/port.yaml", "70000", "templates/typo.yaml", "imagePulPolicy", "templates/kind.yaml", "no kind Gadget",
		"templates/name.yaml", "templates/after.yaml", "backofLimit")
	e.Run("upgrade", "app", e.Manifest(testenv.Deployment("typo", "web:1", 1)+"        imagePulPolicy: Always\n"), "--disable-openapi-validation")
}

func TestWrongTypeNamesItsField(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	web := testenv.Deployment("web", "web:1", 0)
	for _, command := range []string{"install", "upgrade"} {
		for manifest, want := range map[string]string{
			strings.Replace(web, "replicas: 0", "replicas: many", 1): "spec.replicas: is a string, and must be a whole number",
			web + "        env: [{name: PORT, value: 80}]\n":         "containers.env.value: is a number, and must be a string; quote it",
			web + "        args: {a: b}\n":                           "containers.args: is a map, and must be a list",
		} {
			e.Fail(command, "app", e.Manifest(manifest)).Says(want)
		}
		e.Run(command, "app", e.Manifest(web))
	}
}

func TestPreflightPassesWhatAnEarlierStepAllows(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	namespace := e.Namespace + "-made"
	e.DeleteLater("namespace/" + namespace)
	manifest := e.Manifest(
		"apiVersion: v1\nkind: Namespace\nmetadata: {name: "+namespace+"}",
		"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: inside, namespace: "+namespace+"}",
		"apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: runner}",
		"apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec: {serviceAccountName: runner, containers: [{name: app, image: a}]}",
	)
	e.Run("install", "app", manifest).Says("not checked in advance", "ConfigMap/inside", "Pod/p")
	safetyExpectExists(t, e, true, "pod/p")

	// Someone with few rights may bind only a role that exists.
	rights := e.Manifest(
		"apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata: {name: reader}\nrules: [{apiGroups: [''], resources: [secrets], verbs: [get]}]",
		"apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\nmetadata: {name: reader}\n"+
			"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}\nsubjects: [{kind: ServiceAccount, name: runner}]",
	)
	e.AsRole(testenv.Allow("get,list,watch,create,update,patch,delete", "secrets,roles,rolebindings")).Run("install", "rights", rights)
	safetyExpectExists(t, e, true, "rolebinding/reader")
}

func TestReleaseNamespace(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	flagged, own := e.Namespace+"-flagged", e.Namespace+"-own"
	e.DeleteLater("namespace/"+flagged, "namespace/"+own)
	manifest := e.Manifest(safetyConfig("a", "1"))
	safetyWritesNothing(t, e, 1, "install", "app", manifest, "-n", flagged).Says("not found", "--create-namespace")
	safetyWritesNothing(t, e, 1, "install", "app", e.Manifest(safetyConfig("Bad_Name", "1")), "-n", flagged, "--create-namespace").Says("Bad_Name")
	e.Run("install", "app", manifest, "-n", flagged, "--create-namespace")

	withNamespace := e.Manifest("apiVersion: v1\nkind: Namespace\nmetadata: {name: "+own+", labels: {team: a}}", safetyConfig("a", "1"))
	e.Run("install", "app", withNamespace, "-n", own, "--create-namespace")
	safetyWritesNothing(t, e, 0, "upgrade", "app", withNamespace, "-n", own)
	e.Run("uninstall", "app", "-n", own).Says("--delete-data")
	e.Expect("namespace/"+own, "{.metadata.labels.team} {.status.phase}", "a Active")
}

func TestImmutableFields(t *testing.T) {
	t.Parallel()
	relabeled := strings.ReplaceAll(testenv.Deployment("web", "web:1", 1), "app: web", "app: other")
	for name, c := range map[string]struct{ before, after, ref, field string }{
		"selector":       {testenv.Deployment("web", "web:1", 1), relabeled, "Deployment/web", "spec.selector"},
		"job":            {safetyJob("{name: j}", "job:1", ""), safetyJob("{name: j}", "job:2", ""), "Job/j", "spec.template"},
		"claim template": {safetyDatabase("db", "1Gi"), strings.Replace(safetyDatabase("db", "1Gi"), "ReadWriteOnce", "ReadWriteMany", 1), "StatefulSet/db", "volumeClaimTemplates"},
		"set's selector": {safetyDatabase("db", "1Gi"), safetyDatabase("store", "1Gi"), "StatefulSet/db", "selector"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := testenv.New(t)
			e.Run("install", "app", e.Manifest(c.before, safetyConfig("a", "1")))
			uid, claims, pod := e.Field(c.ref, "{.metadata.uid}"), e.Field("persistentvolumeclaims", "{..uid}"), e.Field("pods", "{.items[*].metadata.uid}")
			after := e.Manifest(c.after, safetyConfig("a", "2"))
			safetyWritesNothing(t, e, 1, "upgrade", "app", after).Says(c.field, "--recreate "+c.ref)
			e.Run("upgrade", "app", after, "--recreate", c.ref)
			if e.Field(c.ref, "{.metadata.uid}") == uid {
				t.Errorf("%s was not made anew", c.ref)
			}
			e.Expect("persistentvolumeclaims", "{..uid}", claims)
			if name == "claim template" {
				e.Expect("pod/db-0", "{.metadata.uid}", pod)
			}
		})
	}
}

func TestHookMayClearTheWay(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Run("install", "app", e.Manifest(safetyJob("{name: j}", "job:1", ""), safetyConfig("a", "1")))
	chart := func(hookImage string) string {
		return e.Chart(testenv.Files{
			"templates/job.yaml":  safetyJob("{name: j}", "job:2", ""),
			"templates/a.yaml":    safetyConfig("a", "2"),
			"templates/hook.yaml": safetyJob("{name: hook, annotations: {helm.sh/hook: pre-upgrade}}", hookImage, ""),
		})
	}
	e.Fail("upgrade", "app", chart("hook:1")).Says("--recreate Job/j", "None of the release's objects was changed")
	e.Expect("configmap/a", "{.data.key}", "1")

	// The test does what the hook's container would.
	proxy := e.Proxy(func(r testenv.Request) testenv.Fault {
		if r.IsWrite() && r.Method == http.MethodPost && strings.Contains(string(r.Body), "hook:2") {
			return testenv.Fault{Landed: func() { e.Delete("job/j"); e.Patch("configmap/a", "data: {key: edited}") }}
		}
		return testenv.Fault{}
	})
	proxy.Run("upgrade", "app", chart("hook:2"))
	e.Expect("job/j", "{.spec..image}", "job:2")
	e.Expect("configmap/a", "{.data.key}", "2")
}

func TestObjectsWaitForTheReleasesOwnWebhook(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	w := newSafetyWidgets(e)
	e.DeleteLater("validatingwebhookconfiguration/" + e.Namespace)
	// It answers only once the release's Deployment is available.
	clientConfig := e.Serve(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		server, err := e.Client.AppsV1().Deployments(e.Namespace).Get(r.Context(), "server", metav1.GetOptions{})
		if err != nil || server.Status.AvailableReplicas == 0 {
			http.Error(out, "not up yet", http.StatusServiceUnavailable)
			return
		}
		out.Header().Set("Content-Type", "application/json")
		var review admissionv1.AdmissionReview
		if json.NewDecoder(r.Body).Decode(&review) == nil {
			review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
			_ = json.NewEncoder(out).Encode(review)
		}
	}))
	webhook := fmt.Sprintf(`apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: %s}
webhooks:
- {name: widgets.example.com, clientConfig: %s, admissionReviewVersions: [v1], sideEffects: None,
   rules: [{operations: [CREATE, UPDATE], apiGroups: [%s], apiVersions: [v1], resources: [widgets]}]}
`, e.Namespace, clientConfig, w.group)
	e.Run("install", "app", e.Manifest(w.definition("v1", "size"), webhook))
	e.Eventually("the webhook is in force", func() bool {
		return e.WithStdin(w.object("probe", "size: s")).Exec(testenv.Tool(t, "kubectl"), "create", "--dry-run=server", "-f", "-").Code != 0
	})
	all := e.Manifest(w.definition("v1", "size"), webhook, testenv.Deployment("server", "server:ready-after-2s", 1), w.object("w", "size: s"))
	e.Run("upgrade", "app", all).Says("own webhook")
	safetyExpectExists(t, e, true, w.kind+"/w")
}

func TestRenamedIngressCollidesWithItsOldSelf(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Validate("ingresses", func(ingress *unstructured.Unstructured) error {
		all, err := e.Client.NetworkingV1().Ingresses(e.Namespace).List(context.Background(), metav1.ListOptions{})
		if err == nil && len(all.Items) > 0 && all.Items[0].Name != ingress.GetName() {
			return errors.New("the host is taken")
		}
		return err
	})
	ingress := func(name string) string {
		return "apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {name: " + name + "}\nspec: {rules: [{host: shop.example.com}]}"
	}
	e.Run("install", "app", e.Manifest(ingress("old")))
	safetyWritesNothing(t, e, 1, "upgrade", "app", e.Manifest(ingress("new"))).Says("the host is taken", "--recreate Ingress/old")
	e.Fail("upgrade", "app", e.Manifest(ingress("new"), testenv.Deployment("web", "web:never-ready", 1)), "--recreate", "ing/old", "--timeout=2s").Says("rolled back")
	e.Expect("ingresses", "{.items[*].metadata.name}", "old")
	e.Run("upgrade", "app", e.Manifest(ingress("new")), "--recreate", "Ingress/old")
	e.Expect("ingresses", "{.items[*].metadata.name}", "new")
}
