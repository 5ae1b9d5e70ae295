package view

import (
	_ "embed" // for the style sheet and the script
	"fmt"
	"io"
	"strings"

	"example.com/kubectl-release/pkg/rollout"
)

var (
	//go:embed simulate_page.css
	simulateCSS string
	//go:embed simulate_page.js
	simulateScript string
)

// SimulationPage writes the steps of a simulated rollout as one web page. Its script only adds a player: the
// graph and the table of steps are there without it.
func SimulationPage(w io.Writer, events []rollout.Event) error {
	b := events[0].Budget
	slots := 1
	for _, e := range events {
		slots = max(slots, b.Ceiling, e.Pods.Total()+e.Pods.Terminating)
	}
	rows := []HTML{El("tr", El("th", "Step"), El("th", "Revision"), El("th", "Pods"), El("th", "Total"), El("th", "Available"), El("th", "What the controller does"))}
	for i, e := range events {
		rows = append(rows, stepRow(i+1, e, slots))
	}
	var legend []HTML
	for _, group := range allPodGroups(rollout.Pods{}) {
		legend = append(legend, El("span", El("i.pod."+group.class()), " "+group.name))
	}
	player := El("section.card.player", Attr{"hidden", ""},
		Attr{"data-ceiling", fmt.Sprint(b.Ceiling)}, Attr{"data-floor", fmt.Sprint(b.Floor)}, Attr{"data-slots", fmt.Sprint(slots)},
		El("div.controls", El("button.back", "Back"), El("button.play", "Play"), El("button.next", "Next"),
			El("input", Attr{"type", "range"}, Attr{"aria-label", "Step"}, Attr{"max", fmt.Sprint(len(events) - 1)}, Attr{"value", "0"}),
			El("span.position.dim")),
		El("p", El("b.total"), El("span.dim", fmt.Sprintf(" ceiling %d = %s", b.Ceiling, ceilingFormula(b)))), El("div.pods.all"),
		El("p", El("b.available"), El("span.dim", fmt.Sprintf(" floor %d = %s", b.Floor, floorFormula(b)))), El("div.pods.up"),
		El("p.sentence", Attr{"aria-live", "polite"}),
		El("p.legend.dim", legend, El("span.scale")))
	return Page{
		Title: "A rolling update of " + plural(b.Replicas, "replica"),
		Subtitle: fmt.Sprintf("With maxSurge %s and maxUnavailable %s there are at most %s (the ceiling), and at least %d available (the floor).",
			b.MaxSurge.Written, b.MaxUnavailable.Written, plural(b.Ceiling, "pod"), b.Floor),
		Body:   []HTML{player, El("section.card", stepGraph(events)), El("section.card", El("table", rows))},
		CSS:    simulateCSS,
		Script: simulateScript,
	}.Write(w)
}

func (g podGroup) class() string { return strings.ReplaceAll(g.name, " ", "-") }

func stepRow(number int, e rollout.Event, slots int) HTML {
	var bar []HTML
	for _, group := range allPodGroups(e.Pods) {
		if group.count > 0 {
			bar = append(bar, El("i."+group.class(), Attr{"data-count", fmt.Sprint(group.count)},
				Attr{"style", fmt.Sprintf("width:%.2f%%", 100*float64(group.count)/float64(slots))}))
		}
	}
	return El("tr.step", El("td", number), El("td", joinPresent(" → ", e.From, e.To)),
		El("td", El("div.bar", bar), El("small.dim", podCounts(e.Pods))),
		El("td.total", e.Pods.Total()), El("td.available", e.Pods.Available()), El("td.sentence", rolloutSentence(e.Progress)))
}

// stepGraph draws pods and available pods, step by step, between the two limits.
func stepGraph(events []rollout.Event) HTML {
	const width, height, margin, labels = 880.0, 130.0, 15.0, 90.0
	b := events[0].Budget
	y := func(pods int) float64 {
		return margin + height*float64(b.Ceiling-pods)/float64(max(1, b.Ceiling-b.Floor))
	}
	series := func(class string, count func(rollout.Pods) int) HTML {
		var path strings.Builder
		fmt.Fprintf(&path, "M0 %.1f", y(count(events[0].Pods)))
		for i, e := range events {
			fmt.Fprintf(&path, "V%.1fH%.1f", y(count(e.Pods)), width*float64(i+1)/float64(len(events)))
		}
		return El("path."+class, Attr{"d", path.String()})
	}
	limit := func(name string, pods int) HTML {
		return El("g", El("path.limit", Attr{"d", fmt.Sprintf("M0 %.1fH%.0f", y(pods), width)}),
			El("text", Attr{"x", fmt.Sprint(width + 8)}, Attr{"y", fmt.Sprintf("%.1f", y(pods)+4)}, name, " ", pods))
	}
	return El("figure",
		El("figcaption", El("b.keep", "Pods"), " and ", El("b.add", "available pods"), " at each step"),
		El("svg", Attr{"role", "img"}, Attr{"aria-label", "Pods and available pods at each step"},
			Attr{"viewBox", fmt.Sprint("0 0 ", width+labels, " ", height+2*margin)},
			El("rect.cursor", Attr{"height", fmt.Sprint(height + 2*margin)}, Attr{"data-width", fmt.Sprint(width / float64(len(events)))}),
			limit("ceiling", b.Ceiling), limit("floor", b.Floor),
			series("keep", rollout.Pods.Total), series("add", rollout.Pods.Available)))
}
