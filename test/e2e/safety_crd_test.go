package e2e

import (
	"fmt"
	"strings"
	"testing"

	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/test/testenv"
)

// safetyWidgets makes a custom kind in a group of the test's own.
type safetyWidgets struct{ group, crd, kind string }

func newSafetyWidgets(e *testenv.Env) safetyWidgets {
	group := e.Namespace + ".example.com"
	w := safetyWidgets{group: group, crd: "customresourcedefinition/widgets." + group, kind: "widgets." + group}
	e.DeleteLater(w.crd)
	return w
}

// definition serves the versions, of which the first is stored, each with the fields.
func (w safetyWidgets) definition(versions string, fields ...string) string {
	text := fmt.Sprintf("apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: widgets.%[1]s}\n"+
		"spec:\n  group: %[1]s\n  scope: Namespaced\n  names: {kind: Widget, plural: widgets}\n  versions:\n", w.group)
	properties := strings.Join(fields, ": {type: string}, ") + ": {type: string}"
	for i, version := range strings.Fields(versions) {
		text += fmt.Sprintf("  - {name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%s}}}}}}\n", version, i == 0, properties)
	}
	return text
}

func (w safetyWidgets) object(name, spec string) string {
	return fmt.Sprintf("apiVersion: %s/v1\nkind: Widget\nmetadata: {name: %s}\nspec: {%s}\n", w.group, name, spec)
}

const safetyColorType = "{.spec.versions[0]..color.type}"

func TestCRDsFolderIsUpgradedAndNeverDowngraded(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	w := newSafetyWidgets(e)
	guarded := `{{ if .Capabilities.APIVersions.Has "` + w.group + `/v1/Widget" }}` + "\n" + w.object("w", "size: s") + "{{ end }}"
	old := e.Chart(testenv.Files{"crds/w.yaml": w.definition("v1", "size"), "templates/w.yaml": guarded})
	newer := e.Chart(testenv.Files{"crds/w.yaml": w.definition("v1", "size", "color"), "templates/w.yaml": w.object("w", "size: s, color: red")})

	e.Run("install", "app", old)
	e.Expect(w.kind+"/w", "{.spec.size}", "s")
	e.Run("upgrade", "app", newer)
	e.Expect(w.kind+"/w", "{.spec.color}", "red")
	safetyWritesNothing(t, e, 0, "upgrade", "app", newer)

	// The file is the same, and the live CRD is not.
	e.Patch(w.crd, `[{"op": "remove", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/size"}]`)
	e.Run("upgrade", "app", newer)
	e.Expect(w.crd, "{.spec.versions[0]..size.type}", "string")

	e.Run("upgrade", "app", old).Says("would lose field spec.color", "--force-crds")
	e.Expect(w.crd, safetyColorType, "string")
	e.Run("upgrade", "app", old, "--force-crds")
	e.Expect(w.crd, safetyColorType, "")

	noV1 := e.Chart(testenv.Files{"crds/w.yaml": w.definition("v2", "size"), "templates/w.yaml": w.object("w", "size: m")})
	e.Run("upgrade", "app", noV1, "--force-crds").Says("would lose version v1")
	e.Expect(w.kind+"/w", "{.apiVersion} {.spec.size}", w.group+"/v1 m")
	e.Run("uninstall", "app", "--delete-data")
	safetyExpectExists(t, e, true, w.crd)
}

func TestCRDsThatAreNotOursAreLeft(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	w := newSafetyWidgets(e)
	e.Run("install", "owner", e.Manifest(w.definition("v1", "size")))
	chart := e.Chart(testenv.Files{"crds/w.yaml": w.definition("v1", "size", "color"), "templates/a.yaml": safetyConfig("{{ .Release.Name }}", "1")})
	e.Run("install", "guest", chart).Says(`belongs to release "owner"`)
	e.AsRole(testenv.Allow("*", "secrets,configmaps")).Run("install", "tenant", chart).Says("you are not allowed to")
	e.Expect(w.crd, safetyColorType, "")
	safetyExpectExists(t, e, true, "configmap/guest", "configmap/tenant")
}

func TestCRDInTemplates(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	w := newSafetyWidgets(e)
	first := e.Manifest(w.object("ours", "size: s"), w.definition("v1", "size"))
	safetyWritesNothing(t, e, 1, "diff", "app", first).Says("+ Widget/ours", "+ CustomResourceDefinition/")
	e.Run("install", "app", first)

	broken := e.Manifest(w.object("ours", "size: s, color: red"), w.definition("v1", "size", "color"), testenv.Deployment("web", "web:never-ready", 1))
	e.Fail("upgrade", "app", broken, "--timeout=2s").Says("rolled back", "never downgraded")
	e.Expect(w.crd, safetyColorType, "string")
	e.Expect(w.kind+"/ours", "{.spec.color}", "")

	other := e.Sibling(t)
	other.Create(w.object("theirs", "size: l"))
	e.Run("uninstall", "app").Says("still has objects", "Widget/theirs")
	safetyExpectExists(t, e, false, w.kind+"/ours")
	safetyExpectExists(t, other, true, w.crd, w.kind+"/theirs")

	other.Delete(w.kind + "/theirs")
	e.Run("install", "app", first)
	e.Run("uninstall", "app", "--wait")
	safetyExpectExists(t, e, false, w.crd)
}

func TestOperatorOutlivesItsResources(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	w := newSafetyWidgets(e)
	e.Run("install", "app", e.Manifest(w.definition("v1", "size"), w.object("w", "size: s"), testenv.Deployment("operator", "operator:1", 1)))
	e.Patch(w.kind+"/w", "metadata: {finalizers: [example.com/cleanup]}")
	uninstall := e.Start("uninstall", "app")
	uninstall.Await("for Widget/w to go")
	safetyExpectExists(t, e, true, "deployment/operator", w.crd)
	e.Patch(w.kind+"/w", "metadata: {finalizers: null}")
	uninstall.Wait().Exits(0)
	safetyExpectExists(t, e, false, "deployment/operator", w.crd)
}

func TestAggregatedAPIIsDown(t *testing.T) {
	t.Parallel()
	e := testenv.Isolated(t)
	w := newSafetyWidgets(e)
	e.Run("install", "kinds", e.Manifest(w.definition("v1", "size")))
	e.Run("install", "related", e.Manifest(w.object("w", "size: s"), safetyConfig("a", "1")))

	// An APIService with no server behind it takes the group over.
	service := "apiservice/v1." + w.group
	e.Patch(service, "{metadata: {labels: null}, spec: {insecureSkipTLSVerify: true, service: {name: none, namespace: default}}}")
	client, err := kube.New(e.Config)
	if err != nil {
		t.Fatal(err)
	}
	e.Eventually("discovery reports the group as down", func() bool {
		discovery, err := client.Rediscover(t.Context())
		return err == nil && discovery.Down(w.group)
	})
	e.Run("install", "unrelated", e.Manifest(safetyConfig("b", "1")))
	e.Run("upgrade", "unrelated", e.Manifest(safetyConfig("b", "2")))
	e.Run("uninstall", "unrelated")
	safetyWritesNothing(t, e, 1, "upgrade", "related", e.Manifest(safetyConfig("a", "2"))).Says("Widget/w", "does not answer")
	safetyWritesNothing(t, e, 1, "uninstall", "related").Says("Widget/w", "does not answer")
}
