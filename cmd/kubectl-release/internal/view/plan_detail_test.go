package view

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/release"
)

func TestACRDShowsWhatItGainsAndLoses(t *testing.T) {
	crd := func(versions string) *kube.Object {
		obj := &kube.Object{}
		if err := yaml.Unmarshal([]byte("spec:\n  versions:"+versions), &obj.Object); err != nil {
			t.Fatal(err)
		}
		return obj
	}
	c := updateOf(kube.CRDs.Kind, "widgets.example.com", changeOf("spec.versions", "all of the old", "all of the new"))
	c.Ref.Group = kube.CRDs.Group
	c.Live = crd(`
  - {name: v0}
  - {name: v1, storage: true, schema: {openAPIV3Schema: {description: a, properties: {
      gone: {properties: {inner: {}}}, description: {type: string},
      open: {additionalProperties: true}, list: {items: {description: a, properties: {size: {type: string}}}}}}}}`)
	c.Predicted = crd(`
  - {name: v1, storage: false, schema: {openAPIV3Schema: {description: b, properties: {
      description: {type: string, default: x},
      open: {additionalProperties: false}, list: {items: {properties: {size: {type: integer}, a: {}, b: {}}}}}}}}
  - {name: v2}`)
	expectText(t, printed(t, NewReport(planOf(c, updateOf("Service", "web", changeOf("spec.type", "a", "b"))), ReportOptions{}).Print, Layout{}), `
Plan: upgrade web in namespace shop, revision 2
~ CustomResourceDefinition/widgets.example.com
    ~ versions   chart changed
        - loses version v0
        - v1 loses gone
        + gains version v2
        + v1 gains list[].a, list[].b
        ~ v1: storage true → false
        ~ v1 description: default (none) → x
        ~ v1 list[].size: type string → integer
        ~ v1 open: additionalProperties true → false
        ~ 2 descriptions
~ Service/web
    ~ type   a → b   chart changed
2 to update
`)
}

func TestAFieldThatManyPlacesGainIsNamedOnce(t *testing.T) {
	got := withoutRepeats([]string{"a.helm.skip", "b[].helm.skip", "other", "c.d.helm.skip", "helm.skip", "a.git.skip"})
	expectText(t, strings.Join(got, ", "), "*.helm.skip (4 places), other, a.git.skip")
}

func largePlan(objects int) *release.Plan {
	var changes []*plan.Change
	for i := range objects {
		changes = append(changes, updateOf("ConfigMap", fmt.Sprint("c", i), changeOf("data.text", "", strings.Repeat(fmt.Sprintln("é line of", i), 200))))
	}
	return planOf(append(changes, &plan.Change{Ref: kube.Ref{Kind: "Service", Name: "old"}, Action: plan.Delete})...)
}

func TestALongPlanIsShortenedAndSaysSo(t *testing.T) {
	r := NewReport(largePlan(50), ReportOptions{})
	short := printed(t, r.Print, Layout{})
	if n := strings.Count(short, "\n"); n > maxPlanLines+5 || !strings.Contains(short, howToSeeAll) || !strings.Contains(short, "ConfigMap/c49") {
		t.Errorf("%d lines:\n%s", n, short)
	}
	if whole := printed(t, r.Print, Layout{Whole: true}); strings.Count(whole, "é line") != 50*200 || strings.Contains(whole, howToSeeAll) {
		t.Errorf("the whole plan lacks something:\n%.2000s", whole)
	}
}

func TestMarkdownAlwaysFitsInAComment(t *testing.T) {
	for _, objects := range []int{50, 1000} {
		text := printed(t, NewReport(largePlan(objects), ReportOptions{}).Markdown, Layout{})
		cut := strings.Contains(text, "does not fit in a comment")
		if len(text) > maxCommentSize || strings.Count(text, "```")%2 != 0 || cut != (objects > 50) ||
			!strings.Contains(text, "Delete Service/old") || !strings.Contains(text, "is shortened") {
			t.Errorf("%d objects give %d bytes, which end in:\n%s", objects, len(text), text[max(0, len(text)-500):])
		}
	}
}

func TestACauseStaysNearItsFieldAtAnyWidth(t *testing.T) {
	r := NewReport(planOf(updateOf("Widget", "web",
		changeOf("spec.a", "x", "y"),
		changeOf("spec."+strings.Repeat("long.", 10)+"path", "x", "y"),
		changeOf("spec.image", strings.Repeat("old", 20), strings.Repeat("new", 20)))), ReportOptions{})
	for _, columns := range []int{80, 200} {
		for line := range strings.Lines(printed(t, r.Print, Layout{Columns: columns})) {
			if Width(strings.TrimSuffix(line, "\n")) > columns || strings.Contains(line, strings.Repeat(" ", 25)) {
				t.Errorf("at %d columns: %q", columns, line)
			}
		}
	}
	expectText(t, firstNames([]string{"alpha", "beta", "gamma", "delta"}, 26), "alpha, beta, and 2 more")
}

func TestHashesAreNumberedAndImagesStay(t *testing.T) {
	commit, sum := strings.Repeat("a1", 20), strings.Repeat("b2", 32)
	m := newHashMasker("the-key", []string{"c0ffee0123456789"})
	m.learn("", map[string]any{"version": "0ddba11", "checksum/x": "abc123", "port": "123456"},
		map[string]any{"version": "c0ffee0", "containers": []any{map[string]any{"image": "web:" + commit}}})
	expectText(t, m.mask("0ddba11 c0ffee0 abc123 123456 the-key $2a$10$abcdefghijklmnopqrstuvwxyz "+sum+" 0ddba11 web:"+commit),
		"(hash 1) (hash 2) (hash 3) 123456 *** (hash 4) (hash 5) (hash 1) web:"+commit)
}

// FuzzReadSavedPlan gives each plan its right checksum, as anyone who writes such a file can.
func FuzzReadSavedPlan(f *testing.F) {
	f.Add(`{"title":"t","objects":[{"kind":"A","action":"update","diff":["","+a"],"fields":[{"path":"a","before":1,"after":"x\ny"}]}],"hooks":[{}]}`)
	f.Add(`{"hookChanges":[{"hook":"test","action":"create","manifest":[1],"rollout":{},"schema":{"changes":[{"action":"add"},{"setting":"\u001b"}]}}]}`)
	f.Add(`null`)
	f.Fuzz(func(t *testing.T, report string) {
		shown, _ := checksumOf([]byte(report))
		saved, err := ReadSavedPlan(fmt.Appendf(nil, `{"kind":%q,"format":1,"plan":%s,"fingerprint":{"shown":%q}}`, savedPlanKind, report, shown))
		if err != nil {
			return
		}
		r := saved.Report(ReportOptions{})
		for _, format := range []func(io.Writer, Layout) error{r.Print, r.Unified, r.Markdown, r.Page} {
			if text := printed(t, format, Layout{Columns: 20}); strings.Contains(text, "\x1b") {
				t.Errorf("a control character in %q", text)
			}
		}
	})
}
