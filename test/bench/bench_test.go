package main

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestTurnsAlternateAndLeaveTheCountedRunOutOfTheTimes(t *testing.T) {
	b := &bench{options: options{runs: 3, budget: time.Hour}}
	var order []string
	walls := []time.Duration{1000, 1000, 9, 40, 1, 60, 2, 50}
	all, err := b.inTurns([]program{{name: "a"}, {name: "b"}}, distant, func(p program, r route) ([]sample, error) {
		n := len(order)
		order = append(order, p.name+" "+string(r))
		return []sample{{work: install, Wall: walls[n], Memory: int64(walls[n]), requests: n + 1}}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"a counted", "b counted", "a 30 ms", "b 30 ms", "a 30 ms", "b 30 ms", "a 30 ms", "b 30 ms"}, order); diff != "" {
		t.Error(diff)
	}
	want := figures{"a": {install: {wall: 2, memory: 9, runs: 3, requests: 1}}, "b": {install: {wall: 50, memory: 60, runs: 3, requests: 2}}}
	if diff := cmp.Diff(want, all, cmp.AllowUnexported(figure{})); diff != "" {
		t.Error(diff)
	}
}

func TestATargetNeedsItsMeanAndItsLeast(t *testing.T) {
	var b bench
	ratios := []ratio{{"small", 2}, {"large", 8}}
	b.ratioTarget("both", ratios, 3, 2)
	b.ratioTarget("mean", ratios, 5, 2)
	b.ratioTarget("least", ratios, 0, 3)
	b.ratioTarget("with no peer", []ratio{{of: "small"}}, 3, 2)
	want := [][]string{
		{"both", "geometric mean 3x, none under 2x", "4.00x, least 2.00x (small)", "met"},
		{"mean", "geometric mean 5x, none under 2x", "4.00x, least 2.00x (small)", "**missed**"},
		{"least", "none under 3x", "least 2.00x (small)", "**missed**"},
	}
	if diff := cmp.Diff(want, b.targets); diff != "" {
		t.Error(diff)
	}
}
