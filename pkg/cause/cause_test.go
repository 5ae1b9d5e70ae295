package cause_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/cause"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/chart/values"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/release"
)

// revision is a chart with one ConfigMap, and its values.
type revision struct {
	data, defaults, given string
	version               string
	files                 map[string]string
	// subchart is the data of a subchart's ConfigMap, and found what lookup finds.
	subchart, found string
	postRender      chart.PostRenderFunc
}

func configMap(name, data string) []byte {
	return fmt.Appendf(nil, "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata:\n  %s\n", name, strings.ReplaceAll(data, "\n", "\n  "))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// over fills in what r does not change.
func (r revision) over(old revision) revision {
	for own, earlier := range map[*string]string{&r.data: old.data, &r.defaults: old.defaults, &r.given: old.given, &r.subchart: old.subchart} {
		if *own == "" {
			*own = earlier
		}
	}
	if r.files == nil {
		r.files = old.files
	}
	return r
}

func (r revision) side(t *testing.T, number int) (cause.Side, *chart.Prepared, chart.RenderOptions) {
	c := &chart.Chart{
		Metadata: &chart.Metadata{Name: "app", Version: "1" + r.version}, Values: must(values.Parse("values.yaml", []byte(r.defaults))),
		Templates: []chart.File{{Name: "templates/a.yaml", Data: configMap("a", r.data)}},
	}
	for name, text := range r.files {
		list := &c.Files
		if strings.HasPrefix(name, "templates/") {
			list = &c.Templates
		}
		*list = append(*list, chart.File{Name: name, Data: []byte(text)})
	}
	if r.subchart != "" {
		c.Metadata.Dependencies = []*chart.Dependency{{Name: "sub", Version: "1.0.0", Condition: "sub.enabled"}}
		c.Subcharts = []*chart.Chart{{
			Metadata: &chart.Metadata{Name: "sub", Version: "1.0.0"}, Values: map[string]any{"own": "1"},
			Templates: []chart.File{{Name: "templates/b.yaml", Data: configMap("b", r.subchart)}},
		}}
	}
	var user values.User
	if err := user.AddFile("f", []byte(r.given)); err != nil {
		t.Fatal(err)
	}
	opts := chart.RenderOptions{Release: chart.Release{Name: "r", Namespace: "n", Revision: number}, PostRender: r.postRender, Decoder: new(chart.Decoder)}
	opts.Lookup = func(context.Context, string, string, string, string) (map[string]any, error) {
		if r.found == "" {
			return map[string]any{}, nil
		}
		return map[string]any{"text": r.found}, nil
	}
	prepared := must(chart.Prepare(c, user.Map(), chart.PrepareOptions{}))
	return cause.Side{Chart: c, Values: user.Map(), Origins: user.Origins(), Release: opts.Release, Objects: objectsOf(must(prepared.Render(t.Context(), opts)))}, prepared, opts
}

func objectsOf(rendered *chart.Rendered) []plan.Manifest {
	var documents []chart.Document
	for _, hook := range rendered.Hooks {
		documents = append(documents, hook.Document)
	}
	return must(release.Manifests(append(documents, rendered.Documents...)))
}

// upgrade returns the input as a record would give it.
func upgrade(t *testing.T, old, now revision, unstored bool) cause.Input {
	before, prepared, _ := old.side(t, 1)
	before.Chart = &chart.Chart{Metadata: prepared.Metadata(), Values: prepared.Defaults(), Templates: before.Chart.Templates, Files: before.Chart.Files}
	after, prepared, opts := now.side(t, 2)
	return cause.Input{
		Before: before, After: after, FilesKnown: !unstored, PostRendered: now.postRender != nil, Now: time.Now(),
		SameTemplates: old.data == now.data && old.subchart == now.subchart && maps.Equal(old.files, now.files),
		Decoder:       opts.Decoder, Render: prepared.Trials(t.Context(), opts),
	}
}

// place is a field of an object; with no path, it is the object itself.
type place struct {
	object kube.Ref
	path   string
}

func differences(before, after []plan.Manifest) map[place]merge.Field {
	sides := map[kube.Ref][2]map[string]any{}
	for i, manifests := range [][]plan.Manifest{before, after} {
		for _, m := range manifests {
			both := sides[kube.RefOf(m.Object)]
			both[i] = m.Object.Object
			sides[kube.RefOf(m.Object)] = both
		}
	}
	fields := map[place]merge.Field{}
	for ref, both := range sides {
		if both[0] == nil || both[1] == nil {
			fields[place{ref, ""}] = merge.Field{}
			continue
		}
		for _, f := range merge.Compare(both[0], both[1], nil) {
			fields[place{ref, f.Path}] = f
		}
	}
	return fields
}

func describe(causes []cause.Cause) string {
	var names []string
	for _, c := range causes {
		name := strings.TrimSpace(fmt.Sprint(c.Kind, " ", c.Path, " ", c.Origin))
		if c.Possible {
			name += "?"
		}
		names = append(names, name)
	}
	return strings.Join(names, ", ")
}

func helper(text string) map[string]string {
	return map[string]string{"templates/_h.tpl": `{{ define "h" }}` + text + `{{ end }}`}
}

func replacing(old, now string) chart.PostRenderFunc {
	return func(_ context.Context, text []byte) ([]byte, error) {
		return []byte(strings.ReplaceAll(string(text), old, now)), nil
	}
}

type want = map[string]string

var cases = map[string]struct {
	old, now revision
	unstored bool
	want     want // by the key in data, or the name of an object; "idle" is NoEffect
}{
	"each value has its field": {
		old:  revision{data: "p: v{{ .Values.a }}\nq: v{{ .Values.b.c }}\nr: v{{ .Values.a }}{{ .Values.b.c }}", defaults: "{a: 1, b: {c: 1}}"},
		now:  revision{given: "a: 2\nb:\n  c: 2\n  typo: 2"},
		want: want{"p": "value a f:1", "q": "value b.c f:3", "r": "value a f:1, value b.c f:3", "idle": "value b.typo f:4"},
	},
	"through a helper, tpl, toYaml and a checksum": {
		old:  revision{data: `p: {{ include "h" . | sha256sum | quote }}`, files: helper("{{ tpl (toYaml .Values.t) . }}"), defaults: `{t: {k: "{{ .Values.a }}"}, a: 1}`},
		now:  revision{given: "a: 2"},
		want: want{"p": "value a f:1"},
	},
	"a value that another hides": {
		old:  revision{data: "p: v{{ .Values.a | default .Values.b }}", defaults: "b: 1"},
		now:  revision{given: "a: 2\nb: 3"},
		want: want{"p": "value a f:1", "idle": "value b f:2"},
	},
	"either of two is enough": {
		old:  revision{data: "p: v{{ or .Values.a .Values.b }}"},
		now:  revision{given: "a: true\nb: true\nc: true"},
		want: want{"p": "value a f:1, value b f:2", "idle": "value c f:3"},
	},
	"a value takes over from another": {
		old:  revision{data: "p: v{{ or .Values.a .Values.b }}", given: "a: 1"},
		now:  revision{given: "b: 1"},
		want: want{"idle": "dropped-value a f:1"},
	},
	"no longer given, and null": {
		old:  revision{data: "p: v{{ .Values.a.b }}\nq: v{{ .Values.c }}", defaults: "{a: {b: 1}, c: 1}", given: "a: {b: 2}"},
		now:  revision{given: "c: null"},
		want: want{"p": "dropped-value a.b f:1", "q": "value c f:1"},
	},
	"the items of lists": {
		old:  revision{data: "p: v{{ first .Values.a }}\nq: v{{ last .Values.a }}\nr: v{{ len .Values.b }}", given: "a: [1, 2]\nb: [1]"},
		now:  revision{given: "a:\n- 3\n- 4\nb:\n- 1\n- 2"},
		want: want{"p": "value a[0] f:2", "q": "value a[1] f:3", "r": "value b f:6"},
	},
	"a required value": {
		old:  revision{data: `p: v{{ if .Values.a }}{{ required "b" .Values.b }}{{ end }}` + "\nq: v{{ .Values.c }}"},
		now:  revision{given: "a: true\nb: 1\nc: 1"},
		want: want{"p": "value a f:1, value b f:2", "q": "value c f:3"},
	},
	"globals and subcharts": {
		old:  revision{data: "p: v", subchart: "q: v{{ .Values.global.g }}\nr: v{{ .Values.own }}"},
		now:  revision{given: "global: {g: 1}\nsub: {own: 2}\nown: 3"},
		want: want{"q": "value global.g f:1", "r": "value sub.own f:2", "idle": "value own f:3"},
	},
	"a condition": {
		old:  revision{data: "p: v", subchart: "q: v"},
		now:  revision{given: "sub: {enabled: false}"},
		want: want{"b": "value sub.enabled f:1"},
	},
	"a template that sets values for the others": {
		old:  revision{data: "p: v{{ .Values.set }}", files: map[string]string{"templates/z.yaml": `{{ $_ := set .Values "set" .Values.a }}`}},
		now:  revision{given: "a: 1\nb: 1"},
		want: want{"p": "value a f:1", "idle": "value b f:2"},
	},
	"a new chart": {
		old:  revision{data: "p: v{{ .Values.a }}\nq: {{ include `h` . }}\nr: v{{ .Chart.Version }}\nt: v{{ .Values.b }}", defaults: "{a: 1, b: 1}", files: helper("one")},
		now:  revision{data: "p: v{{ .Values.a }}\nq: {{ include `h` . }}\nr: v{{ .Chart.Version }}\nt: v{{ .Values.b }}\ns: new", defaults: "{a: 2, b: 2}", files: helper("two"), version: ".1", given: "b: 3"},
		want: want{"p": "default a", "q": "file templates/_h.tpl", "r": "metadata version", "s": "file templates/a.yaml", "t": "value b f:1"},
	},
	"a file that a template reads": {
		old:  revision{data: `p: {{ .Files.Get "x" }}`, files: map[string]string{"x": "one"}},
		now:  revision{files: map[string]string{"x": "two"}},
		want: want{"p": "file x"},
	},
	"changes that cannot be tried apart": {
		old:  revision{data: "p: v{{ .Values.a.b }}", defaults: "a: {b: 1}"},
		now:  revision{data: "p: v{{ .Values.c.d }}", defaults: "c: {d: 2}"},
		want: want{"p": "default a?, default c?, file templates/a.yaml?"},
	},
	"a record without templates": {
		old: revision{data: "p: v{{ .Values.a }}\nq: one\nr: one{{ .Values.a }}"}, unstored: true,
		now:  revision{data: "p: v{{ .Values.a }}\nq: two\nr: two{{ .Values.a }}", given: "a: 1"},
		want: want{"p": "value a f:1", "q": "chart", "r": "value a f:1, chart"},
	},
	"a subchart's template": {old: revision{data: "p: v", subchart: "q: one"}, now: revision{subchart: "q: two"}, want: want{"q": "subchart"}},
	"what differs in each render": {
		old: revision{data: "p: v{{ randAlpha 20 }}\nq: v{{ now.UnixNano }}\nr: v{{ .Release.Revision }}\ns: v{{ .Values.a }}\n" +
			"t: {{ (genCA `x` 1).Cert | sha256sum | quote }}\nu: v{{ .Values.a }}-{{ .Release.Revision }}"},
		now:  revision{given: "a: 1\nb: 1"},
		want: want{"p": "generated", "q": "time", "r": "revision", "s": "value a f:1", "t": "generated", "u": "value a f:1, revision", "idle": "value b f:2"},
	},
	"a value in the place of a generated one": {
		old:  revision{data: "p: v{{ .Values.a | default (randAlpha 20) }}"},
		now:  revision{given: "a: 1"},
		want: want{"p": "value a f:1"},
	},
	"a field that gets the server's default": {
		old: revision{data: "p: v", files: map[string]string{"templates/s.yaml": "apiVersion: v1\nkind: Service\nmetadata: {name: s}\n" +
			"spec:\n  type: NodePort\n  {{ if .Values.a }}externalTrafficPolicy: Cluster{{ end }}"}},
		now:  revision{given: "a: 1\nb: 1"},
		want: want{"s": "value a f:1", "idle": "value b f:2"},
	},
	"a lookup": {
		old:  revision{data: `p: v{{ (lookup "v1" "Pod" "n" "x").text }}` + "\nq: v{{ .Values.a }}", found: "1"},
		now:  revision{found: "2", given: "a: 1"},
		want: want{"p": "lookup", "q": "value a f:1"},
	},
	"a lookup that finds nothing now": {old: revision{data: `p: v{{ (lookup "v1" "Pod" "n" "x").text }}`, found: "1"}, want: want{"p": "lookup?"}},
	"a post-renderer": {
		old:  revision{data: "p: one\nq: v{{ .Values.a }}"},
		now:  revision{given: "a: 1", postRender: replacing("one", "two")},
		want: want{"p": "post-renderer", "q": "value a f:1"},
	},
	"a post-renderer that renames": {
		old:  revision{data: "p: v{{ .Values.a }}", postRender: replacing("name: a", "name: z")},
		now:  revision{given: "a: 1\nb: 1", postRender: replacing("name: a", "name: z")},
		want: want{"p": "value a f:1?, post-renderer?", "idle": "value b f:2"},
	},
	"what nothing explains": {old: revision{data: "p: one", postRender: replacing("one", "two")}, want: want{"p": "unknown"}},
}

func TestFind(t *testing.T) {
	t.Parallel()
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in := upgrade(t, tc.old, tc.now.over(tc.old), tc.unstored)
			report, got := cause.Find(in), want{}
			for at, field := range differences(in.Before.Objects, in.After.Objects) {
				key, isField := strings.CutPrefix(at.path, "data.")
				if !isField {
					key = at.object.Name
				}
				got[key] = describe(report.Field(at.object, field))
			}
			if report.NoEffect != nil {
				got["idle"] = describe(report.NoEffect)
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestHundredsOfIdleValuesTakeFewRenders(t *testing.T) {
	t.Parallel()
	var given strings.Builder
	for i := range 500 {
		fmt.Fprintf(&given, "k%d: 1\n", i)
	}
	old := revision{data: "p: v{{ .Values.k77 }}"}
	in := upgrade(t, old, revision{given: given.String()}.over(old), false)
	renders := countRenders(&in)
	report := cause.Find(in)
	got := describe(report.Field(kube.Ref{Kind: "ConfigMap", Name: "a"}, merge.Field{Path: "data.p"}))
	if got != "value k77 f:78" || len(report.NoEffect) != 499 || renders.Load() > 40 {
		t.Errorf("got %q and %d idle values in %d renders", got, len(report.NoEffect), renders.Load())
	}
}

func TestValuesOfDifferentObjectsShareTheirRenders(t *testing.T) {
	t.Parallel()
	const count = 150
	const each = `{{ range $name, $v := .Values.items }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ $name }}}, data: {p: "{{ $v.p }}", q: "{{ $v.q }}", all: "{{ $.Values.all }}"}}
{{ end }}`
	given := func(version int) string {
		text := fmt.Sprintf("all: %d\nitems:\n", version)
		for i := range count {
			unused := 0
			if i%50 == 0 {
				unused = version
			}
			text += fmt.Sprintf("  c%03d: {p: %d, q: %[2]d, unused: %d}\n", i, version, unused)
		}
		return text
	}
	old := revision{data: "p: v", files: map[string]string{"templates/each.yaml": each}, given: given(1)}
	in := upgrade(t, old, revision{given: given(2)}.over(old), false)
	renders := countRenders(&in)
	report := cause.Find(in)
	for i := range count {
		name := fmt.Sprintf("c%03d", i)
		for field, want := range map[string]string{
			"p": fmt.Sprintf("value items.%s.p f:%d", name, i+3), "q": fmt.Sprintf("value items.%s.q f:%d", name, i+3), "all": "value all f:1",
		} {
			if got := describe(report.Field(kube.Ref{Kind: "ConfigMap", Name: name}, merge.Field{Path: "data." + field})); got != want {
				t.Errorf("%s of %s: got %q, want %q", field, name, got, want)
			}
		}
	}
	if len(report.NoEffect) != 3 || renders.Load() > count {
		t.Errorf("got the idle values %q in %d renders", describe(report.NoEffect), renders.Load())
	}
}

func countRenders(in *cause.Input) *atomic.Int64 {
	renders, render := new(atomic.Int64), in.Render
	in.Render = func(trial chart.Trial) (map[string]chart.TrialFile, error) {
		renders.Add(1)
		return render(trial)
	}
	return renders
}

func TestFailingTrialsShowNothing(t *testing.T) {
	t.Parallel()
	old := revision{data: "p: v{{ .Values.a }}"}
	in := upgrade(t, old, revision{given: "a: 1\nb: 1"}.over(old), false)
	in.Render = func(chart.Trial) (map[string]chart.TrialFile, error) { return nil, context.DeadlineExceeded }
	report := cause.Find(in)
	causes := report.Field(kube.Ref{Kind: "ConfigMap", Name: "a"}, merge.Field{Path: "data.p"})
	if len(causes) == 0 || slices.ContainsFunc(causes, func(c cause.Cause) bool { return !c.Possible && c.Kind != cause.Unknown }) || report.NoEffect != nil {
		t.Errorf("got %q, and as idle %q", describe(causes), describe(report.NoEffect))
	}
}
