package e2e

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/test/testenv"
)

// mergeThing defines a custom kind, and returns a function that writes an object of it, and that object's reference.
func mergeThing(t *testing.T, e *testenv.Env, spec, subresources string) (thing func(rest string) string, ref string) {
	group := e.Namespace + ".example.com"
	e.Create(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.%[1]s},
  spec: {group: %[1]s, scope: Namespaced, names: {kind: Thing, plural: things}, versions: [{name: v1, served: true, storage: true, subresources: {%[3]s},
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {spec: {type: object, properties: {%[2]s}}}}}}]}}`,
		group, spec, subresources))
	thing = func(rest string) string { return mergeObject(group+"/v1", "Thing", rest) }
	e.Eventually("the kind is served, with its schema", func() bool {
		return e.Exec(testenv.Tool(t, "kubectl"), "get", "--raw", "/openapi/v3/apis/"+group+"/v1").Code == 0 &&
			e.Try("diff", "app", e.Manifest(thing(""))).Code == 1
	})
	return thing, "things." + group + "/web"
}

func TestMergePutsAtomicMapsBack(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	thing, ref := mergeThing(t, e, "pick: {type: object, x-kubernetes-map-type: atomic, additionalProperties: {type: string}}", "")
	manifests := []string{mergeObject("networking.k8s.io/v1", "NetworkPolicy", "spec: {podSelector: {}}"), thing("spec: {pick: {a: a}}")}
	mergeDeploy(e, manifests...)
	e.Patch("networkpolicy/web", "spec: {podSelector: {matchLabels: {only: this}}}")
	e.Patch(ref, "spec: {pick: {b: b}}")
	e.Fail("drift", "app").Says("podSelector.matchLabels", "pick.b", "kubectl-edit")
	mergeDeploy(e, manifests...)
	e.Expect("networkpolicy/web", "{.spec.podSelector}", "{}")
	e.Expect(ref, "{.spec.pick}", `{"a":"a"}`)
}

// An outside addition to a map goes if, and only if, the server's OpenAPI calls the map atomic.
func TestMergeKnowsTheServersAtomicMaps(t *testing.T) {
	t.Parallel()
	atomics := 0
	eachServedKind(t, func(version, name string, kind mergeOpenAPI, all map[string]mergeOpenAPI) {
		kind.eachMap(all, "", func(path string, atomic bool, within func(any) map[string]any) {
			if name+path == "Job.spec.selector" || name+path == "Pod.spec.nodeSelector" || path == ".metadata" {
				return // the server fills these in
			}
			in := merge.Input{Desired: within(map[string]any{"ours": "a"}), Live: within(map[string]any{"ours": "a", "theirs": "b"})}
			in.Desired["apiVersion"], in.Desired["kind"] = version, name
			result, err := merge.Merge(in)
			if err != nil || len(result.Fields) > 0 != atomic {
				t.Errorf("%s %s%s: atomic is %v, and the merge gives %+v, %v", version, name, path, atomic, result, err)
			}
			if atomic {
				atomics++
			}
		})
	})
	if atomics < 50 { // Kubernetes 1.37 has 73, and 1.34 over 100
		t.Errorf("only %d atomic maps were found", atomics)
	}
}

// eachMap visits the maps that nothing atomic is around. within builds an object that holds one.
func (s mergeOpenAPI) eachMap(all map[string]mergeOpenAPI, path string, visit func(string, bool, func(any) map[string]any)) {
	for name, field := range s.Properties {
		keys := field.Keys
		if keys != nil {
			field = *field.Items
		}
		mapType := field.MapType
		if len(field.AllOf) == 1 {
			field = all[strings.TrimPrefix(field.AllOf[0].Ref, "#/components/schemas/")]
		}
		atomic := cmp.Or(mapType, field.MapType) == "atomic"
		if name == "status" || !atomic && field.Properties == nil {
			continue
		}
		wrap := func(value any) map[string]any {
			if keys != nil {
				value.(map[string]any)[keys[0]] = "outer"
				value = []any{value}
			}
			return map[string]any{name: value}
		}
		visit(path+"."+name, atomic, wrap)
		if !atomic {
			field.eachMap(all, path+"."+name, func(path string, atomic bool, within func(any) map[string]any) {
				visit(path, atomic, func(value any) map[string]any { return wrap(within(value)) })
			})
		}
	}
}
