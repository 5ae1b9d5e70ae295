package merge

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/lastapplied"
)

// created returns a manifest as it is once it has been applied.
func created(t failer, manifest map[string]any) map[string]any {
	return mustMerge(t, Input{Desired: manifest}).Merged
}

func TestTheAnnotationIsTheBaseOnlyWithoutRevisions(t *testing.T) {
	live, desired := created(t, configMap("data: {a: a, b: b}")), configMap("data: {a: a}")
	if got := summary(mustMerge(t, Input{Live: live, Desired: desired}).Fields); got != "remove data.b dropped" {
		t.Errorf("without revisions: %s", got)
	}
	if got := summary(mustMerge(t, Input{Applied: []map[string]any{desired}, Live: live, Desired: desired}).Fields); got != "keep data.b recorded-base" {
		t.Errorf("with revisions: %s", got)
	}
	result := mustMerge(t, Input{Live: withAnnotation(live, "{broken"), Desired: desired})
	if got := summary(result.Fields); got != "keep data.b never-ours" || lastapplied.Text(result.Merged) != result.AnnotationAfter {
		t.Errorf("with a corrupt annotation: %s", got)
	}
}

func TestMarksStayOutOfTheAnnotation(t *testing.T) {
	in := Input{Live: configMap(""), Desired: configMap(""), Labels: map[string]string{"by": "Helm"}, Annotations: map[string]string{"release": "web"}}
	result := mustMerge(t, in)
	if got := summary(result.Fields); got != "add annotations.release ownership; add labels.by ownership" {
		t.Error(got)
	}
	if strings.Contains(result.AnnotationAfter, "Helm") || strings.Contains(result.AnnotationAfter, "web") {
		t.Error(result.AnnotationAfter)
	}
}

func TestPatchTypes(t *testing.T) {
	var long []string
	for i := range longestPatchedList + 1 {
		long = append(long, fmt.Sprintf("{name: v%d}", i))
	}
	for _, c := range []struct {
		live, desired map[string]any
		want          types.PatchType
	}{
		{container("env: [{name: A}]"), container("env: [{name: B}]"), types.StrategicMergePatchType},
		{container("env: [{name: A}, {name: A}]"), container("env: [{name: A}, {name: A}], image: b"), types.StrategicMergePatchType},
		{container("env: [{name: A}]"), container("env: [{name: A}, {name: A}]"), types.MergePatchType},
		{container("env: [{name: A}]"), container("env: [" + strings.Join(long, ",") + "]"), types.MergePatchType},
		{widget("a: 1"), widget("a: 2"), types.MergePatchType},
	} {
		if got := mustMerge(t, Input{Live: c.live, Desired: c.desired}); got.PatchType != c.want {
			t.Errorf("%.200s is a %s", got.Patch, got.PatchType)
		}
	}
}

func TestNullsInACreate(t *testing.T) {
	got := fmt.Sprint(created(t, deployment("paused: null"))["spec"], created(t, widget("values: {a: null}"))["spec"])
	if want := "map[] map[values:map[a:<nil>]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestManagers(t *testing.T) {
	manifest := container("ports: [{containerPort: 1, name: a}], args: [a]")
	in := Input{Applied: []map[string]any{manifest}, Desired: manifest, Live: container("ports: [{containerPort: 1, protocol: TCP, name: b}], args: [b], tty: true, stdin: true")}
	within := func(fields string) string {
		return `{"f:spec": {"f:template": {"f:spec": {"f:containers": {'k:{"name":"app"}': {` + fields + `}}}}}}`
	}
	editedBy("helm", within(`"f:name": {}, "f:stdin": {}`))(&in)
	editedBy("ann", within(`"f:ports": {'k:{"containerPort":1,"protocol":"TCP"}': {"f:name": {}}}`))(&in)
	editedBy("bob", within(`"f:args": {}, "f:tty": {}`))(&in)
	var got []string
	for _, f := range mustMerge(t, in).Fields {
		if !f.Routine() {
			got = append(got, fmt.Sprint(f.ShortPath(), ": ", f.Cause, ", ", f.Manager, " ", f.At.Year()))
		}
	}
	want := []string{
		"containers[app].args: reverts an edit by bob, bob 2026",
		"containers[app].ports[1/TCP].name: reverts an edit by ann, ann 2026",
		"containers[app].tty: kept: never set by the chart, bob 2026",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSecretsAreMasked(t *testing.T) {
	live := withAnnotation(secret("data: {a: b2xkLXZhbHVl}"), `{"stringData":{"gone":"recorded-value"}}`)
	desired := secret("stringData: {a: new-value}, metadata: {annotations: {note: noted-value}, labels: {shown: label}}")
	var fields []Field
	for _, f := range mustMerge(t, Input{Live: live, Desired: desired}).Fields {
		fields = append(fields, f.Masked())
	}
	shown, _ := json.Marshal(fields)
	for _, value := range []string{"b2xkLXZhbHVl", "cmVjb3JkZWQtdmFsdWU=", "recorded-value", "bmV3LXZhbHVl", "new-value", "noted-value"} {
		if strings.Contains(string(shown), value) {
			t.Errorf("%s shows %s", shown, value)
		}
	}
	for source, want := range map[string]string{"data: {a.b: hunter2!}": `data["a.b"] is not base64`, "stringData: {a: 2222}": "stringData.a is not a string", "data: hunter2": "not a map"} {
		_, err := Merge(Input{Desired: secret(source)})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "2") {
			t.Errorf("%s: %v", source, err)
		}
	}
}

func TestReplacement(t *testing.T) {
	live := nested.With(deployment("replicas: 5, paused: true"), "7", "metadata", "resourceVersion")
	body, err := Replacement(Input{Live: live, Desired: deployment("replicas: 1"), Scaler: &Scaler{}})
	if got := fmt.Sprintln(body["spec"], dig(body, "metadata", "resourceVersion"), err); got != "map[replicas:5] 7 <nil>\n" || lastapplied.Text(body) == "" {
		t.Error(body, err)
	}
}

func TestCompare(t *testing.T) {
	before := nested.With(container("image: a, tty: true, resources: {limits: {cpu: 1}}"), "x", "status")
	if got := summary(Compare(before, container("image: b, args: [a], resources: {limits: {cpu: 1000m}}"), nil)); got != "change image changed; remove tty dropped; add args added" {
		t.Error(got)
	}
}

func TestAlternatives(t *testing.T) {
	describe := func(in Input) string {
		all, err := Alternatives(in)
		var lines []string
		for _, a := range all {
			lines = append(lines, strings.TrimSpace(a.Name+": "+a.Failure+summary(a.Differences)))
		}
		return fmt.Sprint(lines, err)
	}
	live := nested.With(created(t, widget("a: 1, map: {ours: 1}")), map[string]any{"a": int64(2), "map": map[string]any{"ours": int64(1), "theirs": int64(1)}}, "spec")
	want := "[kubectl apply: remove map two-way merge: change a reverted; remove map replace: remove map server-side apply:] <nil>"
	if got := describe(Input{Live: live, Desired: widget("a: 1")}); strings.ReplaceAll(got, "map.theirs others-stay", "map") != want {
		t.Error(got)
	}
	large := configMap("data: {a: " + strings.Repeat("x", lastapplied.Limit) + "}")
	if got := describe(Input{Live: configMap(""), Desired: large}); !strings.Contains(got, "over 256 KiB") || !strings.Contains(got, "no earlier manifest") {
		t.Error(got)
	}
}

func TestAudit(t *testing.T) {
	in := Input{Live: nested.With(created(t, configMap("data: {a: a}")), parse("{a: edited, helm: h, ann: a, webhook: w}"), "data")}
	editedBy("helm", `{"f:data": {"f:helm": {}}}`)(&in)
	editedBy("ann", `{"f:data": {"f:a": {}, "f:ann": {}}}`)(&in)
	audit, err := AuditAnnotation(in.Live, nil)
	if got := summary(audit.Stale) + " | " + summary(audit.Others); err != nil ||
		got != "revert data.a reverted; keep data.helm never-ours | keep data.ann never-ours; keep data.webhook never-ours" {
		t.Error(got, err)
	}
	if audit, err := AuditAnnotation(created(t, secret("stringData: {a: a}")), nil); err != nil || len(audit.Stale)+len(audit.Others) > 0 {
		t.Errorf("a Secret's names alone are stale: %+v %v", audit, err)
	}
}

func TestOpenAPI(t *testing.T) {
	data, _ := json.Marshal(parse(`components: {schemas: {
  com.example.v1.Widget: {
    x-kubernetes-group-version-kind: [{group: example.com, version: v1, kind: Widget}],
    properties: {spec: {allOf: [{$ref: '#/components/schemas/Node'}]}}},
  Node: {properties: {children: {x-kubernetes-patch-merge-key: id, items: {$ref: '#/components/schemas/Node'}}}}}}`))
	api, err := ParseOpenAPI(data)
	if err != nil || api.Kind(schema.GroupVersionKind{Group: "other", Version: "v1", Kind: "Widget"}) != nil {
		t.Fatal(err)
	}
	s := api.Kind(schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"})
	got := summary(Compare(widget("children: [{id: a}]"), widget("children: [{id: a, children: [{id: b}]}]"), s))
	if got != "add children[a].children[b] schema-key" {
		t.Error(got)
	}
}

func TestExclusiveFieldsInCEL(t *testing.T) {
	for rule, want := range map[string]string{
		"has(self.a) != has(self.b)":                                                 "a b",
		"!(has(self.a) && has(self.b))":                                              "a b",
		"!has(self.a) || !has(self.b)":                                               "a b",
		"has(self.a) ? !has(self.b) : true":                                          "a b",
		"(has(self.a) ? 1 : 0) + (has(self.b) ? 1 : 0) + (has(self.c) ? 1 : 0) <= 1": "a b c",
		"[has(self.a), has(self.b)].filter(x, x == true).size() == 1":                "a b",
		"[has(self.a), has(self.b)].exists_one(x, x)":                                "a b",
		"has(self.a) || has(self.b)":                                                 "",
		"has(self.a) == has(self.b)":                                                 "",
		"!has(self.a) || has(self.b)":                                                "",
		"has(self.a) ? !has(self.b) : has(self.c)":                                   "",
		"!(has(self.a) && has(self.b)) || self.c":                                    "",
	} {
		if got := strings.Join(celExclusive(rule), " "); got != want {
			t.Errorf("%s: got %q, want %q", rule, got, want)
		}
	}
}

func TestEveryRuleIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../docs/apply.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, rule := range Rules() {
		if !strings.Contains(string(page), "| `"+rule.Name+"` |") {
			t.Errorf("docs/apply.md has no row for %s", rule.Name)
		}
	}
}
