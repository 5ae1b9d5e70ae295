package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

const absent = "–"

func printTable(title string, header []string, rows [][]string) {
	fmt.Printf("\n### %s\n\n| %s |\n|%s\n", title, strings.Join(header, " | "), strings.Repeat("---|", len(header)))
	for _, row := range rows {
		fmt.Printf("| %s |\n", strings.Join(row, " | "))
	}
}

func seconds(f figure) string {
	switch {
	case f.runs == 0:
		return absent
	case f.wall < time.Second:
		return fmt.Sprintf("%.3f s", f.wall.Seconds())
	default:
		return fmt.Sprintf("%.2f s", f.wall.Seconds())
	}
}

func megabytes(f figure) string { return strconv.FormatInt(f.memory>>20, 10) }
func requests(f figure) string  { return strconv.Itoa(f.requests) }
func runs(f figure) string      { return strconv.Itoa(f.runs) }

// sideBySide prints one number of each figure, as in "12 / 40".
func sideBySide(number func(figure) string, all ...figure) string {
	var cells []string
	for _, f := range all {
		if f.runs == 0 {
			cells = append(cells, absent)
		} else {
			cells = append(cells, number(f))
		}
	}
	return strings.Join(cells, " / ")
}

// ratio is one figure divided by another. It is zero if either is missing.
type ratio struct {
	of    string
	value float64
}

func divide[T ~int64](of string, a, b T) ratio {
	if b == 0 {
		return ratio{of: of}
	}
	return ratio{of, float64(a) / float64(b)}
}

func (r ratio) String() string {
	if r.value == 0 {
		return absent
	}
	return fmt.Sprintf("%.2fx", r.value)
}

// speedUp returns how many times as fast as Helm the plugin was, and notes their memory.
func (b *bench) speedUp(of string, ours, helm figure) ratio {
	if memory := divide(of, ours.memory, helm.memory); memory.value > b.mostMemory.value {
		b.mostMemory = memory
	}
	return divide(of, helm.wall, ours.wall)
}

func geometricMean(ratios []ratio) float64 {
	var sum float64
	for _, r := range ratios {
		sum += math.Log(r.value)
	}
	return math.Exp(sum / float64(len(ratios)))
}

func (b *bench) target(work, goal, result string, met bool) {
	verdict := "met"
	if !met {
		verdict = "**missed**"
	}
	b.targets = append(b.targets, []string{work, goal, result, verdict})
}

// ratioTarget holds the ratios against a geometric mean, unless that is 0, and a lower bound for each.
func (b *bench) ratioTarget(work string, ratios []ratio, mean, each float64) {
	if len(ratios) == 0 || ratios[0].value == 0 {
		return
	}
	least := slices.MinFunc(ratios, func(a, b ratio) int { return cmp.Compare(a.value, b.value) })
	goal, result := fmt.Sprintf("none under %gx", each), fmt.Sprintf("least %s (%s)", least, least.of)
	if mean > 0 {
		goal, result = fmt.Sprintf("geometric mean %gx, %s", mean, goal), fmt.Sprintf("%.2fx, %s", geometricMean(ratios), result)
	}
	b.target(work, goal, result, geometricMean(ratios) >= mean && least.value >= each)
}

func (b *bench) printTargets() {
	if most := b.mostMemory; most.value > 0 {
		b.target("Peak memory", "no more than Helm's", fmt.Sprintf("at most %s (%s)", most, most.of), most.value <= 1)
	}
	if len(b.targets) > 0 {
		printTable("Targets", []string{"Work", "Target", "Result", "Verdict"}, b.targets)
	}
}
