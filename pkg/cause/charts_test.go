package cause_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/cause"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/chart/values"
	"example.com/kubectl-release/test/testenv"
)

func TestRandomValuesOnSomePublicCharts(t *testing.T) {
	t.Parallel()
	checkCharts(t, []string{"podinfo-podinfo", "nats-nats", "bitnami-redis"}, 1)
}

func TestRandomValuesOnAllPublicCharts(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	var names []string
	for _, archive := range must(filepath.Glob(filepath.Join(testenv.SharedCharts(t), "*", "chart.tgz"))) {
		names = append(names, filepath.Base(filepath.Dir(archive)))
	}
	checkCharts(t, names, 2, 3)
}

func checkCharts(t *testing.T, names []string, seeds ...uint64) {
	for _, name := range names {
		archive := filepath.Join(testenv.SharedCharts(t), name, "chart.tgz")
		for _, seed := range seeds {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				t.Parallel()
				if _, err := os.Stat(archive); err != nil {
					t.Skip(err)
				}
				publicChart{t, must(chart.Load(archive))}.check(rand.New(rand.NewPCG(seed, 0)))
			})
		}
	}
}

type publicChart struct {
	*testing.T
	chart *chart.Chart
}

// setting is one value that a test gives.
type setting struct {
	keys  []string
	value any
}

func (s setting) path() (path string) {
	for _, key := range s.keys {
		path = values.Child(path, key)
	}
	return path
}

// otherValues returns another value for each scalar among the defaults.
func otherValues(table map[string]any, above []string) (settings []setting) {
	for _, key := range slices.Sorted(maps.Keys(table)) {
		keys := append(slices.Clip(above), key)
		switch v := table[key].(type) {
		case map[string]any:
			settings = append(settings, otherValues(v, keys)...)
		case bool:
			settings = append(settings, setting{keys, !v})
		case float64:
			settings = append(settings, setting{keys, v + 1})
		case string:
			settings = append(settings, setting{keys, v + "x"})
		}
	}
	return settings
}

// render is the oracle: a whole, ordinary render. It gives no objects if the chart refuses the settings.
func (p publicChart) render(settings []setting) (cause.Side, *chart.Prepared) {
	side := cause.Side{Chart: p.chart, Release: chart.Release{Name: "r", Namespace: "n", Revision: 1, IsInstall: true}}
	for _, s := range settings {
		side.Values = nested.With(side.Values, s.value, s.keys...)
	}
	prepared, err := chart.Prepare(p.chart, side.Values, chart.PrepareOptions{SkipSchema: true})
	if err != nil {
		return side, nil
	}
	if rendered, err := prepared.Render(p.Context(), chart.RenderOptions{Release: side.Release}); err == nil {
		side.Objects = objectsOf(rendered)
	}
	return side, prepared
}

// choose picks ten settings that the chart accepts together.
func (p publicChart) choose(random *rand.Rand, defaults map[string]any) (chosen []setting) {
	all := otherValues(defaults, nil)
	random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	// Most values belong to features that are off, and those near the top less often.
	slices.SortStableFunc(all[:min(len(all), 40)], func(a, b setting) int { return len(a.keys) - len(b.keys) })
	for _, s := range all {
		if side, _ := p.render(append(chosen, s)); side.Objects != nil {
			chosen = append(chosen, s)
		}
		if len(chosen) == 10 {
			break
		}
	}
	return chosen
}

func (p publicChart) check(random *rand.Rand) {
	before, prepared := p.render(nil)
	if before.Objects == nil {
		p.Skip("the chart does not render with its defaults")
	}
	before.Chart = &chart.Chart{Metadata: prepared.Metadata(), Values: prepared.Defaults()}
	settings := p.choose(random, prepared.Defaults())
	after, prepared := p.render(settings)
	report := cause.Find(cause.Input{
		Before: before, After: after, SameTemplates: true, Now: time.Now(),
		Decoder: new(chart.Decoder), Render: prepared.Trials(p.Context(), chart.RenderOptions{}),
	})
	p.compareWithOracle(report, settings, before, after)
}

func (p publicChart) compareWithOracle(report *cause.Report, settings []setting, before, after cause.Side) {
	again, _ := p.render(settings)
	varying := differences(after.Objects, again.Objects)
	steady := func(a, b []plan.Manifest) map[place]merge.Field {
		fields := differences(a, b)
		// A test hook's name is often random, so that no two renders have the same object.
		maps.DeleteFunc(fields, func(at place, f merge.Field) bool { return touches(varying, at, f) || hasRandomName(varying, at) })
		return fields
	}
	changed := steady(before.Objects, after.Objects)
	// A field needs a setting if it is different without it. One is enough if it changes the field alone.
	needed, enough := map[place][]string{}, map[place][]string{}
	var effective []setting
	for i, s := range settings {
		without, _ := p.render(slices.Delete(slices.Clone(settings), i, i+1))
		alone, _ := p.render(settings[i : i+1])
		if without.Objects == nil {
			p.Skipf("the chart refuses the settings without %s", s.path())
		}
		lost, gained := steady(without.Objects, after.Objects), steady(before.Objects, alone.Objects)
		for at, f := range changed {
			if touches(lost, at, f) {
				needed[at] = append(needed[at], s.path())
			}
			if touches(gained, at, f) {
				enough[at] = append(enough[at], s.path())
			}
		}
		if !slices.Contains(report.NoEffect, cause.Cause{Kind: cause.Value, Path: s.path()}) {
			effective = append(effective, s)
			if reflect.DeepEqual(without.Objects, after.Objects) && reflect.DeepEqual(alone.Objects, before.Objects) {
				p.Errorf("%s has no effect, and is not listed", s.path())
			}
		}
	}
	for at, f := range changed {
		p.expect(at, report.Field(at.object, f), needed[at], enough[at])
	}
	if rest, _ := p.render(effective); len(steady(rest.Objects, after.Objects)) > 0 {
		p.Errorf("one of these has an effect: %s", describe(report.NoEffect))
	}
	p.Logf("%d fields changed, and %d values had no effect", len(changed), len(report.NoEffect))
}

func (p publicChart) expect(at place, causes []cause.Cause, needed, enough []string) {
	for _, c := range causes {
		if c.Kind != cause.Value || c.Possible || !slices.Contains(slices.Concat(needed, enough), c.Path) {
			p.Errorf("%v: got %s; it needs %v, and each of %v is enough", at, describe(causes), needed, enough)
		}
	}
	for _, path := range needed {
		if !slices.Contains(causes, cause.Cause{Kind: cause.Value, Path: path}) {
			p.Errorf("%v: got %s, which lacks %s", at, describe(causes), path)
		}
	}
	if len(causes) == 0 {
		p.Errorf("%v has no cause", at)
	}
}

func touches(fields map[place]merge.Field, at place, f merge.Field) bool {
	for other, field := range fields {
		if other.object == at.object && field.Overlaps(f) {
			return true
		}
	}
	return false
}

func hasRandomName(random map[place]merge.Field, at place) bool {
	for other := range random {
		if at.path == "" && other.path == "" && other.object.Kind == at.object.Kind {
			return true
		}
	}
	return false
}
