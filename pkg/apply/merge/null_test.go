package merge

import "testing"

func TestKeysWithNoValue(t *testing.T) {
	run(t, []story{
		{name: "a node selector", kind: podSpec, desired: "nodeSelector: {gpu: null}", want: "nodeSelector: {gpu: ''}", fields: "add nodeSelector.gpu added"},
		{name: "a label of a custom resource", kind: kindOf("example.com/v1", "Widget", "metadata: {labels: {%s}}"),
			base: "a: a", live: "a: a", desired: "a: null", want: "a: ''", fields: "change labels.a changed"},
		{name: "it goes when the chart drops it", kind: service, base: "selector: {a: a, b: null}", live: "selector: {a: a, b: ''}",
			desired: "selector: {a: a}", want: "selector: {a: a}", fields: "remove selector.b recorded-base"},
		{name: "as Helm stored them", kind: container, base: "args: [null], resources: {limits: {cpu: null}}",
			live: "args: [''], resources: {limits: {cpu: '0'}}", desired: "args: [null], resources: {limits: {cpu: null}}", want: "="},
	})
}

func TestNullsInCustomResources(t *testing.T) {
	schema := SchemaFromCRD(parse(`spec: {versions: [{name: v1, schema: {openAPIV3Schema: {properties: {spec: {properties: {
  plain: {type: string}, open: {type: string, nullable: true, default: d}, values: {x-kubernetes-preserve-unknown-fields: true}}}}}}}]}`), "v1")
	change := func(name, from, to, fields string) story {
		return story{name: name, kind: widget, base: from, live: from, desired: to, want: to, fields: fields, setup: func(in *Input) { in.Schema = schema }}
	}
	pruned := change("the schema does not allow it", "plain: a", "plain: null", "remove plain recorded-base")
	pruned.want = ""
	edited := change("it was edited", "open: null", "open: null", "revert open stored-null")
	edited.live = "open: a"
	run(t, []story{
		pruned, edited,
		change("in place of the default", "open: d", "open: null", "change open stored-null"),
		change("a new one", "values: {}", "values: {a/b: null}", `add values["a/b"] stored-null`),
		change("in place of a map", "values: {a: {b: b}}", "values: {a: null}", "change values.a stored-null"),
		change("in a list", "values: {l: [{a: a}]}", "values: {l: [{a: a, b: null}]}", "change values.l changed"),
		change("dropped from a list", "values: {l: [{a: a, b: null}]}", "values: {l: [{a: a}]}", "change values.l changed"),
		change("dropped", "values: {a: null}", "values: {}", "remove values.a recorded-base"),
		change("given a value", "open: null", "open: a", "add open added"),
	})
}
