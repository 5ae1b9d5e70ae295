package plan

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"example.com/kubectl-release/pkg/kube"
)

func object(t testing.TB, text string) *kube.Object {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	obj := &kube.Object{}
	if err == nil {
		err = obj.UnmarshalJSON(data)
	}
	if err != nil {
		t.Fatal(err)
	}
	return obj
}

func TestCRDLoss(t *testing.T) {
	version := func(name, spec string) string {
		return "{name: " + name + ", served: true, schema: {openAPIV3Schema: {properties: {spec: " + spec + "}}}}"
	}
	const a, ab, open = "{properties: {a: {}}}", "{properties: {a: {}, b: {}}}", "{x-kubernetes-preserve-unknown-fields: true}"
	for name, c := range map[string]struct{ live, desired, want string }{
		"a field is added":     {version("v1", a), version("v1", ab), ""},
		"a version is added":   {version("v1", a), version("v1", a) + "," + version("v2", "{}"), ""},
		"a field goes":         {version("v1", ab), version("v1", a), "field spec.b of v1"},
		"a version goes":       {version("v1", a) + "," + version("v2", a), version("v2", a), "version v1"},
		"a version is not run": {version("v1", a), "{name: v1, served: false}", "version v1"},
		"a list's field goes":  {version("v1", "{items: "+ab+"}"), version("v1", "{items: "+a+"}"), "field spec[].b of v1"},
		"a map's field goes":   {version("v1", "{additionalProperties: "+ab+"}"), version("v1", "{additionalProperties: "+a+"}"), "field spec[].b of v1"},
		"the schema opens":     {version("v1", ab), version("v1", open), ""},
		"the schema closes":    {version("v1", open), version("v1", "{}"), "field spec.* of v1"},
	} {
		crd := func(versions string) *kube.Object {
			return object(t, "{kind: CustomResourceDefinition, spec: {versions: ["+versions+"]}}")
		}
		if got := strings.Join(compareCRDs(crd(c.live), crd(c.desired)).lost, ", "); got != c.want {
			t.Errorf("%s: the loss is %q, want %q", name, got, c.want)
		}
	}
}
