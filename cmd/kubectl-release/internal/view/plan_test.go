package view

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/release"
	"example.com/kubectl-release/pkg/rollout"
)

func planOf(changes ...*plan.Change) *release.Plan {
	return &release.Plan{Plan: &plan.Plan{Changes: changes}, Operation: release.Upgrade, Name: "web", Namespace: "shop", Revision: 2}
}

func updateOf(kind, name string, fields ...merge.Field) *plan.Change {
	return &plan.Change{Ref: kube.Ref{Kind: kind, Name: name}, Action: plan.Update, Fields: fields}
}

func changeOf(path string, live, desired any) merge.Field {
	return merge.Field{Path: path, Action: merge.Change, Live: live, Desired: desired, Cause: "chart changed"}
}

func printed(t *testing.T, format func(io.Writer, Layout) error, l Layout) string {
	t.Helper()
	var out strings.Builder
	if err := format(&out, l); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func expectText(t *testing.T, got, want string) {
	t.Helper()
	if diff := cmp.Diff(strings.TrimPrefix(want, "\n"), got); diff != "" {
		t.Errorf("(-want +got):\n%s\n%s", diff, got)
	}
}

func samplePlan() *release.Plan {
	return planOf(
		updateOf("Widget", "web",
			changeOf("spec.template.spec.containers[app].image", "web:1.4", "web:1.5"),
			merge.Field{Path: "spec.level", Action: merge.Revert, Live: "debug", Desired: "info", Cause: "reverts an edit"},
			merge.Field{Path: "spec.gone", Action: merge.Revert, Desired: true, Cause: "reverts an edit"},
			changeOf("spec.port", int64(80), "80"),
			merge.Field{Path: "spec.args", Action: merge.Add, Desired: []any{"-v", "2"}, Cause: "new"},
			merge.Field{Path: "spec.replicas", Action: merge.Keep, Live: int64(8), Desired: int64(1), Cause: "kept: scaled"},
			merge.Field{Path: "spec.paused", Action: merge.Keep, Live: false, Rule: merge.RuleServerDefault}),
		updateOf("ConfigMap", "web", changeOf("data.image", "a\nb\nc\nd\ne\n", "a\nb\nc\nD\ne\n")),
		&plan.Change{Ref: kube.Ref{Kind: "Service", Name: "old"}, Action: plan.Delete, Reason: "dropped from the chart"},
		&plan.Change{Ref: kube.Ref{Kind: "Service", Name: "web"}, Action: plan.Unchanged})
}

func TestFullPlanGivesValuesAndCauses(t *testing.T) {
	expectText(t, printed(t, NewReport(samplePlan(), ReportOptions{}).Print, Layout{ContextLines: 1}), `
Plan: upgrade web in namespace shop, revision 2
- Service/old   dropped from the chart
~ Widget/web
    ~ containers[app].image   web:1.4 → web:1.5   chart changed
    ! level                   debug → info        reverts an edit
    ! gone                    (none) → true       reverts an edit
    ~ port                    80 → "80"           chart changed
    + args                    [-v, "2"]           new
    = replicas                8                   kept: scaled
~ ConfigMap/web
    ~ data.image   chart changed
        @@ line 3 @@
          c
        - d
        + D
          e
2 to update, 1 to delete, 1 unchanged, 2 outside edits reverted
`)
}

func TestShortPlanHasValuesOnlyForImagesAndCounts(t *testing.T) {
	expectText(t, printed(t, shortReport(samplePlan()).Print, Layout{short: true}), `
Plan: upgrade web in namespace shop, revision 2
- Service/old   dropped from the chart
~ Widget/web
    ~ containers[app].image   web:1.4 → web:1.5   chart changed
    ! level                                       reverts an edit
    ! gone                                        reverts an edit
    ~ port                                        chart changed
    + args                                        new
    = replicas                8                   kept: scaled
~ ConfigMap/web
    ~ data.image   chart changed
2 to update, 1 to delete, 1 unchanged, 2 outside edits reverted
`)
}

func TestWhatManyObjectsShareIsSaidOnce(t *testing.T) {
	label := changeOf("metadata.labels.chart", "web-1", "web-2")
	changes := []*plan.Change{updateOf("Service", "own", label, changeOf("spec.type", "ClusterIP", "NodePort"))}
	for i := range 5 {
		name := fmt.Sprint("n", i)
		changes = append(changes, updateOf("NetworkPolicy", name, label), updateOf("Ingress", name, label, changeOf("spec.class", "a", "b")))
	}
	expectText(t, printed(t, NewReport(planOf(changes...), ReportOptions{}).Print, Layout{}), `
Plan: upgrade web in namespace shop, revision 2
~ Service/own
    ~ type   ClusterIP → NodePort   chart changed
~ 5 Ingresses
    n0, n1, n2, n3, n4
    ~ class   a → b   chart changed
~ 11 objects
    5 Ingresses, 5 NetworkPolicies, 1 Service
    ~ labels.chart   web-1 → web-2   chart changed
11 to update
`)
}

func TestLineDiffShowsEveryKindOfDifference(t *testing.T) {
	long := strings.Repeat("x ", 300)
	for _, c := range []struct {
		before, after any
		want          string
	}{
		{"a\nb", "a\nb\n", "[@@ only the newline at the end differs @@]"},
		{int64(1), "1", `[- 1 + "1"]`},
		{"a\r\n", "a\n", `[- a\r + a]`},
		{"", "a", `[- "" + a]`},
		{long + "1 " + long, long + "2 " + long, "[- …x x x x x 1 x x x x x … + …x x x x x 2 x x x x x …]"},
		{"a " + long + "b", "c " + long + "d", "[- a x x x x x … + c x x x x x … - …x x x x x b + …x x x x x d]"},
	} {
		if got := fmt.Sprint(lineDiff(c.before, c.after, 3)); got != c.want {
			t.Errorf("lineDiff(%.20q, %.20q) = %.200s, want %s", c.before, c.after, got, c.want)
		}
	}
}

func TestMaskingNeverHidesThatThereIsAChange(t *testing.T) {
	value := func(same, other string) any { return map[string]any{"same": same, "list": []any{other}} }
	before, after := markChanged(value("***", "***"), value("***", "***"), value("s", "old"), value("s", "new"))
	if diff := cmp.Diff([]any{value("***", "***"), value("***", "*** (changed)")}, []any{before, after}); diff != "" {
		t.Error(diff)
	}
}

func TestNoFormatLetsAControlCharacterThrough(t *testing.T) {
	const text = "a\x1b[2J\r\u009b\u202e\x7f\xffz"
	object := &kube.Object{Object: map[string]any{"kind": text, "data": map[string]any{text: text + "\n" + text}}}
	change := updateOf(text, text, changeOf(text, text, text+"2"), changeOf(text, text+"\n1\n2", []any{text}))
	change.Reason, change.Notes, change.Problem, change.Source, change.Fields[0].Cause = text, []string{text}, text, text, text
	p := planOf(change, &plan.Change{Ref: change.Ref, Action: plan.Create, Desired: object})
	p.Name, p.Notices, p.Reasons = text, []string{text}, []string{text}
	r := NewReport(p, ReportOptions{})
	for name, format := range map[string]func(io.Writer, Layout) error{
		"plan": r.Print, "short": shortReport(p).Print, "unified": r.Unified, "markdown": r.Markdown, "html": r.Page,
		"json": func(w io.Writer, _ Layout) error { return JSON(w, r) },
	} {
		out := printed(t, format, Layout{})
		if out == "" || strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
			t.Errorf("%s: %q", name, out)
		}
	}
}

func TestMarkdownKeepsTextAsText(t *testing.T) {
	change := updateOf("Role", "<b>*x*", changeOf("data.readme", "a\nb\n", "a\n```\n# b\n"))
	change.Notes = []string{"see [this](http://example.com)\n# now @bob"}
	expectText(t, printed(t, NewReport(planOf(change), ReportOptions{}).Markdown, Layout{ContextLines: 1}), strings.ReplaceAll(`
### Plan: upgrade web in namespace shop, revision 2

**1 to update**

#### Update Role/\<b\>\*x\*

> **Note:** see \[this\](http\://example.com) \# now @<!-- -->bob

''''diff
@@ ~ data.readme: chart changed @@
  a
- b
+ '''
+ # b
''''
`, "'", "`"))
}

func BenchmarkPlan(b *testing.B) {
	for _, n := range []int{100, 10000} {
		var changes []*plan.Change
		for i := range n {
			changes = append(changes, updateOf("ConfigMap", fmt.Sprint(i), changeOf("metadata.labels.v", "1", "2"), changeOf("data.a", "a", fmt.Sprint(i))))
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				_ = NewReport(planOf(changes...), ReportOptions{}).Print(io.Discard, Layout{})
			}
		})
	}
}

func TestEachStrategyHasItsConsequence(t *testing.T) {
	replacing := func(pods int, budget rollout.Budget) rollout.Effect {
		return rollout.Effect{Template: true, Replaced: pods, Budget: budget}
	}
	for want, effect := range map[string]rollout.Effect{
		"":             {},
		"stops 2 pods": {Removed: 2},
		"replaces 8 pods: at most 10, at least 6 available":                                             replacing(8, rollout.Budget{Ceiling: 10, Floor: 6}),
		"replaces 1 pod: at most 1, and for a while none available":                                     replacing(1, rollout.Budget{Ceiling: 1}),
		"replaces 1 pod: at most 3, at least 2 available; the other pods are not updated (partition 2)": replacing(1, rollout.Budget{Ceiling: 3, Floor: 2, Partition: 2}),
		"replaces 2 pods: all stop before a new one starts (Recreate)":                                  replacing(2, rollout.Budget{Strategy: rollout.Recreate}),
		"OnDelete, so a pod is replaced only when it is deleted":                                        replacing(0, rollout.Budget{Strategy: rollout.OnDelete}),
		"paused, so no pod is replaced until it is resumed":                                             replacing(0, rollout.Budget{Paused: true}),
	} {
		if got := effectText(effect); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestHooksThatOnlyServeAJobAreCounted(t *testing.T) {
	p := planOf(updateOf("Service", "web"))
	for _, event := range []string{"pre-upgrade", "post-upgrade"} {
		for _, kind := range []string{"ServiceAccount", "Role", "RoleBinding", "Job"} {
			p.Hooks = append(p.Hooks, chart.Hook{Kind: kind, Name: "migrate", Events: []string{event}})
		}
	}
	expectText(t, strings.Join(shortReport(p).hookSentences(), "\n"), `
pre-upgrade hooks: Job/migrate, and 3 other objects
post-upgrade hooks: Job/migrate, and 3 other objects`)
}

func TestANoteIsFoldedAndItsCommandIsNot(t *testing.T) {
	lines := Layout{Columns: 30}.noticeLines("Deployment/web will not restart; to restart it: kubectl release restart web Deployment/web")
	expectText(t, strings.Join(lines, "\n"), `
Note: Deployment/web will
  not restart; to restart it:
  kubectl release restart web Deployment/web`)
}
