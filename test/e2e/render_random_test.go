package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/kubectl-release/test/testenv"
)

// randomCharts makes trees of charts whose values, names and conditions come from a few words, so that they collide.
type randomCharts struct{ *rand.Rand }

func (r randomCharts) pick(words string) string {
	choices := strings.Split(words, " ")
	return choices[r.IntN(len(choices))]
}

func (r randomCharts) table(depth int) map[string]any {
	table := map[string]any{}
	for range r.IntN(5) {
		switch key := r.pick("a b on global global tags one two alias exports"); {
		case depth > 0 && (len(key) > 2 || r.IntN(2) == 0):
			table[key] = r.table(depth - 1)
		case len(key) <= 2:
			table[key] = []any{nil, true, false, r.IntN(100), []any{nil}}[r.IntN(5)]
		}
	}
	return table
}

func (r randomCharts) add(files testenv.Files, folder, name string, depth int) {
	var dependencies []any
	for _, sub := range []string{"one", "two"}[:min(depth, 1+r.IntN(2))] {
		r.add(files, folder+"charts/"+sub+"/", sub, depth-1)
		for _, alias := range []string{"", "alias"}[:1+r.IntN(2)] {
			if alias == "" || sub == "one" {
				dependencies = append(dependencies, map[string]any{
					"name": sub, "version": "1.x", "alias": alias, "tags": []string{r.pick("a b on")},
					"condition":     r.pick("one.on two.on alias.on on,a global.on none"),
					"import-values": []any{r.pick("a b one"), map[string]any{"child": r.pick("a b global"), "parent": r.pick(". a b.a")}}[:r.IntN(3)],
				})
			}
		}
	}
	for file, content := range map[string]any{
		"Chart.yaml":  map[string]any{"apiVersion": "v2", "name": name, "version": "1.0.0", "dependencies": dependencies},
		"values.yaml": r.table(3),
	} {
		text, _ := json.Marshal(content)
		files[folder+file] = string(text)
	}
	files[folder+"templates/a.yaml"] = "# {{ toJson .Values }}"
}

func TestRandomChartTreesAsInHelm(t *testing.T) {
	t.Parallel()
	for seed := range uint64(400) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			if seed%20 != 0 {
				testenv.Long(t)
			}
			t.Parallel()
			e, r, files := testenv.Offline(t), randomCharts{rand.New(rand.NewPCG(seed, 0))}, testenv.Files{}
			r.add(files, "", "app", 2)
			given, _ := json.Marshal(r.table(3))
			sameAsHelm(t, e, "template", e.Chart(files), "-f", e.File("given.yaml", string(given)))
		})
	}
}
