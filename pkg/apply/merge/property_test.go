package merge

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"example.com/kubectl-release/internal/nested"
)

// randomContainer has some of the given names as variables, ports and limits, in any order.
func randomContainer(random *rand.Rand, names string, repeats bool) map[string]any {
	var env, ports, limits []string
	for _, i := range random.Perm(len(names)) {
		name, value := names[i:i+1], random.IntN(2)+1
		for range random.IntN(2) + map[bool]int{true: random.IntN(2)}[repeats] {
			env = slices.Insert(env, random.IntN(len(env)+1), fmt.Sprintf("{name: %s, value: v%d}", name, random.IntN(2)))
		}
		for _, protocol := range []string{"TCP", "UDP"} {
			if random.IntN(3) == 0 && (repeats || protocol == "TCP") {
				ports = append(ports, fmt.Sprintf("{containerPort: %d, protocol: %s, hostPort: %d}", name[0], protocol, value))
			}
		}
		if random.IntN(2) == 0 {
			limits = append(limits, fmt.Sprintf("%s: %d", name, value))
		}
	}
	var fields []string
	for layout, items := range map[string][]string{"env: [%s]": env, "ports: [%s]": ports, "resources: {limits: {%s}}": limits} {
		if len(items) > 0 {
			fields = append(fields, fmt.Sprintf(layout, strings.Join(items, ", ")))
		}
	}
	return container(strings.Join(fields, ", "))
}

// entries lists the variables, ports and limits of a container that have one of the given names.
func entries(obj map[string]any, names string) (found []string) {
	app := list(dig(obj, "spec", "template", "spec", "containers"))[0]
	for _, item := range slices.Concat(list(dig(app, "env")), list(dig(app, "ports"))) {
		port, _ := dig(item, "containerPort").(int64)
		if strings.ContainsAny(names, text(dig(item, "name"))+string(rune(port))) {
			found = append(found, fmt.Sprint(item))
		}
	}
	for name := range strings.SplitSeq(names, "") {
		found = append(found, fmt.Sprint(dig(app, "resources", "limits", name)))
	}
	return found
}

// The chart's names and other people's are apart, so the outcome is known: the chart's entries are exactly as
// it now has them, in order, and the others are as they were. mustMerge checks that the patch gives that outcome.
func TestProperties(t *testing.T) {
	const ours, theirs = "abcd", "pqr"
	for seed := range uint64(200) {
		random, repeats := rand.New(rand.NewPCG(seed, 0)), seed%2 == 0
		base, desired := randomContainer(random, ours, repeats), randomContainer(random, ours, repeats)
		live := mustMerge(t, Input{Live: base, Desired: randomContainer(random, theirs, repeats)}).Merged
		live = withAnnotation(live, mustMerge(t, Input{Desired: base}).AnnotationAfter)

		in := Input{Live: live, Desired: desired}
		result := mustMerge(t, in)
		if got, want := entries(result.Merged, ours), entries(desired, ours); !slices.Equal(got, want) {
			t.Fatalf("seed %d: the chart's entries are\n%v, want\n%v", seed, got, want)
		}
		if got, want := entries(result.Merged, theirs), entries(live, theirs); !slices.Equal(got, want) {
			t.Fatalf("seed %d: the others' entries are\n%v, want\n%v", seed, got, want)
		}
		if again := mustMerge(t, Input{Live: result.Merged, Desired: desired}); again.Patch != nil {
			t.Fatalf("seed %d: a second merge sends %s", seed, again.Patch)
		}
		if repeats || slices.ContainsFunc(result.Fields, func(f Field) bool { return IsCorrection(f.Rule) }) {
			continue
		}
		if all, err := Alternatives(in); err != nil || all[0].Failure != "" || len(all[0].Differences) > 0 {
			t.Fatalf("seed %d: with no correction, the plain patch differs: %+v %v", seed, all[0], err)
		}
	}
}

// Whatever the three versions hold, nothing panics, and a second merge has nothing more to do.
func FuzzMerge(f *testing.F) {
	f.Add(`{"ports":[{"port":1}]}`, `{"ports":[{"port":1},null],"type":3}`, `{"ports":{"a":[]},"clusterIP":""}`, uint8(0))
	f.Add(`{"template":{"spec":{"containers":[{"name":"a"}]}}}`, `{"template":{"spec":{"containers":[{"name":{}}]}}}`, `{"strategy":{"type":"Recreate"},"template":{"spec":{"containers":[{"name":"a","env":[{}]}]}}}`, uint8(1))
	f.Add(`{"tags":[1]}`, `{"git":"a","tags":[1,1,"1"]}`, `{"s3":null,"ports":[{"port":1.5}]}`, uint8(2))
	kinds, custom := []map[string]any{service(""), deployment(""), widget("")}, SchemaFromCRD(parse(widgetCRD), "v1")
	f.Fuzz(func(t *testing.T, base, live, desired string, which uint8) {
		version := func(spec string) map[string]any {
			var value map[string]any
			if kjson.Unmarshal([]byte(spec), &value) != nil || value == nil {
				t.Skip()
			}
			return nested.With(kinds[which%3], value, "spec")
		}
		in := Input{Applied: []map[string]any{version(base)}, Live: version(live), Desired: version(desired), Schema: custom, Kept: true}
		result, err := Merge(in)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := Alternatives(in); err != nil {
			t.Fatal(err)
		}
		in.Applied, in.Live = []map[string]any{in.Desired}, result.Merged
		if again, err := Merge(in); err != nil || again.Patch != nil && string(again.Patch) != "{}" {
			t.Fatalf("a second merge sends %s (%v)", again.Patch, err)
		}
	})
}

func FuzzParseOpenAPI(f *testing.F) {
	f.Add(`{"components":{"schemas":{"a.Widget":{"x-kubernetes-group-version-kind":[{"group":"example.com","version":"v1","kind":"Widget"}],` +
		`"properties":{"spec":{"$ref":"#/components/schemas/a.Widget"},"l":{"x-kubernetes-list-type":"map","items":{}}},"oneOf":[{"required":["l"]}]}}}}`)
	f.Fuzz(func(t *testing.T, document string) {
		api, err := ParseOpenAPI([]byte(document))
		if err != nil {
			return
		}
		s := api.Kind(schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"})
		if len(Compare(widget("l: [{a: 1}]"), widget("l: [{a: 2}]"), s)) == 0 {
			t.Error("a schema hides a change")
		}
	})
}
