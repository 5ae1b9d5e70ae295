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
