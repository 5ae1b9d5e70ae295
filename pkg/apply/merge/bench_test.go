package merge

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"example.com/kubectl-release/internal/nested"
)

func repeat(n int, layout string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(layout, i)
	}
	return strings.Join(items, ", ")
}

func benchDeployment(variables int) func(version string) map[string]any {
	return func(version string) map[string]any {
		return deployment(`replicas: 2, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{
  name: app, image: "web:` + version + `", ports: [{containerPort: 80, name: http}], resources: {limits: {cpu: 1, memory: 1Gi}},
  readinessProbe: {httpGet: {port: http}}, env: [{name: VERSION, value: "` + version + `"}, ` + repeat(variables, "{name: V%d, value: x}") + `]}]}}`)
	}
}

// benchCRD is about 140 bytes for each property.
func benchCRD(properties int) func(version string) map[string]any {
	return func(version string) map[string]any {
		return kindOf("apiextensions.k8s.io/v1", "CustomResourceDefinition", "spec: {versions: [{name: v1, schema: {openAPIV3Schema: {%s}}}]}")(
			"description: v" + version + ", properties: {" + repeat(properties, "p%d: {type: string, description: "+strings.Repeat("x", 100)+"}") + "}")
	}
}

func BenchmarkMerge(b *testing.B) {
	for _, object := range []struct {
		name string
		make func(version string) map[string]any
	}{
		{"deployment", benchDeployment(5)}, {"1000-variables", benchDeployment(1000)}, {"10000-variables", benchDeployment(10000)},
		{"140KB-CRD", benchCRD(1000)}, {"1400KB-CRD", benchCRD(10000)},
	} {
		base := object.make("1")
		live := created(b, object.make("1"))
		for name, desired := range map[string]map[string]any{"unchanged": object.make("1"), "changed": object.make("2")} {
			b.Run(object.name+"/"+name, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if _, err := Merge(Input{Applied: []map[string]any{base}, Live: live, Desired: desired}); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

// BenchmarkPlainPatch is the library's three-way patch alone, as kubectl makes it, for comparison.
func BenchmarkPlainPatch(b *testing.B) {
	live, desired := created(b, benchDeployment(5)("1")), benchDeployment(5)("2")
	b.ReportAllocs()
	for b.Loop() {
		if err := new(Alternative).threeWay(live, desired); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkParseOpenAPI(b *testing.B) {
	for _, properties := range []int{100, 10000} {
		root := dig(list(dig(benchCRD(properties)("1"), "spec", "versions"))[0], "schema", "openAPIV3Schema")
		data, _ := json.Marshal(nested.With(nil, root, "components", "schemas", "a.Widget"))
		b.Run(fmt.Sprint(properties, "-properties"), func(b *testing.B) {
			for b.Loop() {
				if _, err := ParseOpenAPI(data); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
