package merge

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/google/go-cmp/cmp"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"example.com/kubectl-release/internal/nested"
)

// failer is what *testing.T and *rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func parse(source string) map[string]any {
	var obj map[string]any
	data, err := yaml.YAMLToJSON([]byte(source))
	if err == nil {
		err = kjson.Unmarshal(data, &obj)
	}
	if err != nil {
		panic(fmt.Sprintf("%v in %s", err, source))
	}
	return obj
}

// kind makes an object from the flow-style YAML of its interesting part.
type kind func(string) map[string]any

func kindOf(apiVersion, name, layout string) kind {
	return func(part string) map[string]any {
		obj := nested.With(parse(fmt.Sprintf(layout, part)), "x", "metadata", "name")
		obj["apiVersion"], obj["kind"] = apiVersion, name
		return obj
	}
}

var (
	deployment = kindOf("apps/v1", "Deployment", "spec: {%s}")
	podSpec    = kindOf("apps/v1", "Deployment", "spec: {template: {spec: {%s}}}")
	container  = kindOf("apps/v1", "Deployment", "spec: {template: {spec: {containers: [{name: app, %s}]}}}")
	service    = kindOf("v1", "Service", "spec: {%s}")
	configMap  = kindOf("v1", "ConfigMap", "{%s}")
	secret     = kindOf("v1", "Secret", "{%s}")
	widget     = kindOf("example.com/v1", "Widget", "spec: {%s}")
)

// summary lists the fields that are not routine, as "action path rule".
func summary(fields []Field) string {
	var lines []string
	for _, f := range fields {
		if !f.Routine() {
			lines = append(lines, fmt.Sprintf("%s %s %s", f.Action, strings.TrimPrefix(f.ShortPath(), "containers[app]."), f.Rule))
		}
	}
	return strings.Join(lines, "; ")
}

// mustMerge merges, and checks what holds for every merge: the inputs are untouched, Kept changes no decision,
// and the patch, applied as the server applies it, gives Merged.
func mustMerge(t failer, in Input) *Result {
	t.Helper()
	before, _ := json.Marshal([]any{in.Applied, in.Live, in.Desired})
	in.Kept = false
	brief, err := Merge(in)
	if err != nil {
		t.Fatalf("merge: %v", err)
	}
	in.Kept = true
	result, _ := Merge(in)
	if after, _ := json.Marshal([]any{in.Applied, in.Live, in.Desired}); string(before) != string(after) {
		t.Fatalf("the merge changed its input:\n%s\n%s", before, after)
	}
	if string(brief.Patch) != string(result.Patch) {
		t.Fatalf("Kept changed the patch:\n%s\n%s", brief.Patch, result.Patch)
	}
	if in.Live != nil {
		if diff := cmp.Diff(result.Merged, patched(t, in.Live, result)); diff != "" {
			t.Fatalf("the patch %s does not give Merged (-merged +patched):\n%s", result.Patch, diff)
		}
	}
	return result
}

func patched(t failer, live map[string]any, r *Result) map[string]any {
	t.Helper()
	if r.Patch == nil {
		return live
	}
	data, err := json.Marshal(live)
	if r.PatchType == types.JSONPatchType {
		operations, _ := jsonpatch.DecodePatch(r.Patch)
		data, err = operations.Apply(data)
	} else if r.PatchType == types.MergePatchType {
		data, err = jsonpatch.MergePatch(data, r.Patch)
	} else if err == nil {
		typed, _ := scheme.Scheme.New(schema.FromAPIVersionAndKind(text(live["apiVersion"]), text(live["kind"])))
		data, err = strategicpatch.StrategicMergePatch(data, r.Patch, typed)
	}
	if err != nil {
		t.Fatalf("apply %s: %v", r.Patch, err)
	}
	return parse(string(data))
}

// story is one merge, written as the interesting part of each version.
type story struct {
	name                string
	kind                kind
	base, live, desired string
	want                string // the outcome; "=" for the live version
	fields              string
	setup               func(*Input)
}

func (s story) check(t failer) {
	t.Helper()
	in := Input{Applied: []map[string]any{s.kind(s.base)}, Live: s.kind(s.live), Desired: s.kind(s.desired)}
	if s.setup != nil {
		s.setup(&in)
	}
	result := mustMerge(t, in)
	if s.want == "=" {
		s.want = s.live
	}
	tidy := func(obj map[string]any) map[string]any {
		if obj = schemaOf(obj, in.Schema).sendable(obj); len(annotationsOf(obj)) == 0 {
			return nested.With(obj, nil, "metadata", "annotations")
		}
		return obj
	}
	if diff := cmp.Diff(tidy(s.kind(s.want)), tidy(result.Merged)); diff != "" {
		t.Fatalf("outcome (-want +got):\n%s", diff)
	}
	if got := summary(result.Fields); got != s.fields {
		t.Fatalf("fields:\n got %s\nwant %s", got, s.fields)
	}
	in.Applied, in.Live = []map[string]any{in.Desired}, result.Merged
	if again := mustMerge(t, in); again.Patch != nil {
		t.Fatalf("a second merge sends %s", again.Patch)
	}
}

// editedBy records in managedFields that a manager owns some fields.
func editedBy(manager, fields string) func(*Input) {
	return func(in *Input) {
		entry := map[string]any{"manager": manager, "time": "2026-01-02T03:04:05Z", "fieldsV1": parse(fields)}
		in.Live = nested.With(in.Live, append(list(dig(in.Live, "metadata", "managedFields")), entry), "metadata", "managedFields")
	}
}
