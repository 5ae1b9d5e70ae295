package plan

import (
	"strings"
	"testing"

	"example.com/kubectl-release/pkg/kube"
)

func crdVersion(name, spec string) string {
	return "{name: " + name + ", served: true, schema: {openAPIV3Schema: {properties: {spec: " + spec + "}}}}"
}

func crdWith(versions string) *kube.Object {
	return object("CustomResourceDefinition/widgets.a.example.com",
		"spec: {group: a.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: ["+versions+"]}")
}

func widgetCRD(spec string) *kube.Object { return crdWith(crdVersion("v1", spec)) }

func TestCRDLoss(t *testing.T) {
	version := crdVersion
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
		expect(t, name, strings.Join(compareCRDs(crdWith(c.live), crdWith(c.desired)).lost, ", "), c.want)
	}
}

func TestACRDUpdateIsJudgedByTheStoredObjects(t *testing.T) {
	field := func(schema string) string { return "{type: object, properties: {a: " + schema + "}}" }
	const open = "{type: object, x-kubernetes-preserve-unknown-fields: true}"
	for name, c := range map[string]struct{ before, after, fits, harmed string }{
		"a type":           {field("{x-kubernetes-int-or-string: true}"), field("{type: integer}"), "{a: 1}", "{a: 10Gi}"},
		"a map to a list":  {field("{type: object}"), field("{type: array}"), "{}", "{a: {team: x}}"},
		"a whole number":   {field("{type: number}"), field("{type: integer}"), "{a: 2.0}", "{a: 2.5}"},
		"an enum":          {field("{enum: [x, z]}"), field("{enum: [x]}"), "{a: x}", "{a: z}"},
		"an enum of items": {field("{type: array, items: {}}"), field("{type: array, items: {enum: [x]}}"), "{a: [x]}", "{a: [x, z]}"},
		"a required field": {field("{}"), "{type: object, required: [a], properties: {a: {}}}", "{a: x}", "{}"},
		"unknown fields":   {open, field("{}"), "{a: x}", "{b: x}"},
		"a typed unknown":  {open, field("{type: string}"), "{a: x}", "{a: 1}"},
	} {
		before, after := widgetCRD(c.before), widgetCRD(c.after)
		ref := kube.RefOf(before).String()
		fits, harmed := stored(object("Widget/fits", "spec: "+c.fits)), stored(object("Widget/harmed", "spec: "+c.harmed))
		inTemplates := Request{Applied: good(before), Desired: manifests(after)}
		expect(t, name, summary(cluster{applied(before), fits}.plan(inTemplates)), "update "+ref)

		all := cluster{applied(before), fits, harmed}
		for request, want := range map[*Request]string{
			&inTemplates:             "refuse ",
			{CRDs: manifests(after)}: "keep ",
			{Goal: ToRollBack, Applied: good(before), Desired: manifests(after)}: "keep ",
			{Options: Options{ForceCRDs: true}, CRDs: manifests(after)}:          "update ",
		} {
			got := summary(all.plan(*request))
			if !strings.HasPrefix(got, want+ref) || !strings.Contains(got, "shop/Widget/harmed") || strings.Contains(got, "Widget/fits") {
				t.Errorf("%s: want %sand the harmed object named, got %s", name, want, got)
			}
		}
	}
}

func TestTheReleasesOwnObjectsAreJudgedAsThePlanLeavesThem(t *testing.T) {
	before, after := widgetCRD("{properties: {size: {type: string}}}"), widgetCRD("{properties: {size: {type: integer}}}")
	old, next := object("Widget/w", "spec: {size: big}"), object("Widget/w", "spec: {size: 3}")
	if err := (cluster{applied(before), applied(old)}).plan(Request{Applied: good(before, old), Desired: manifests(after, next)}).Err(); err != nil {
		t.Error(err)
	}
}
