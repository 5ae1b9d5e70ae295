package view

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"example.com/kubectl-release/pkg/apply"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/release"
	"example.com/kubectl-release/pkg/rollout"
)

func rollingOf(name string, replicas int, pods rollout.Pods) rollout.Event {
	quarter := rollout.Limit{Written: "25%", Pods: replicas / 4}
	return rollout.Event{Blocking: true, Progress: rollout.Progress{
		Ref: kube.Ref{Group: "apps", Kind: "Deployment", Name: name}, State: rollout.Waiting, From: "6", To: "7", Pods: pods,
		Message: "Holding: an old pod can stop once a new one is available.",
		Budget: rollout.Budget{Strategy: rollout.RollingUpdate, Replicas: replicas, MaxSurge: quarter, MaxUnavailable: quarter,
			Ceiling: replicas + quarter.Pods, Floor: replicas - quarter.Pods},
	}}
}

func TestRolloutIsDrawnAgainstItsLimits(t *testing.T) {
	e := rollingOf("web", 8, rollout.Pods{New: 3, Starting: 4, Old: 3, Terminating: 1})
	expectText(t, strings.Join(drawRollout(Style{}, e.Progress, "14s", rolloutColumns), "\n"), `
Deployment/web   pod template 6 → 7                                         14s
  pods       ●●●◐◐◐◐○○○│◌    10   ceiling 10 = 8 + maxSurge 2 (25%)
  available  ●●●○○○│··        6   floor    6 = 8 − maxUnavailable 2 (25%)
  ● 3 new  ◐ 4 starting  ○ 3 old  ◌ 1 terminating
  Holding: an old pod can stop once a new one is available.`)
}

func TestOneStuckPodInAThousandIsSeen(t *testing.T) {
	e := rollingOf("web", 1000, rollout.Pods{New: 999, Starting: 1})
	if bar := drawRollout(Style{}, e.Progress, "", rolloutColumns)[1]; strings.Count(bar, "◐") != 1 {
		t.Error(bar)
	}
}

func TestFrameFitsTheTerminal(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		d := &Display{opts: DisplayOptions{Style: Style{Color: random.IntN(2) == 0}}}
		for i := range []int{1, 3, 100}[random.IntN(3)] {
			n := []int{0, 1, 8, 60, 1000, 50000}[random.IntN(6)]
			old := random.IntN(n + 1)
			e := rollingOf(fmt.Sprint(strings.Repeat("w", random.IntN(90)), i), n, rollout.Pods{Old: old, New: n - old, Starting: n / 4, Terminating: random.IntN(n + 1)})
			d.waits = append(d.waits, displayWait{Event: e, since: time.Now()})
		}
		room := Size{Columns: 60 + random.IntN(100), Rows: 12 + random.IntN(40)}
		lines := d.waitLines(room)
		for _, line := range lines {
			if Width(line) >= min(room.Columns, 80) || len(lines) > room.Rows {
				t.Fatalf("does not fit %v:\n%s", room, line)
			}
		}
	}
}

func TestAmongAHundredWorkloadsTheTroubledOneComesFirst(t *testing.T) {
	d := &Display{finished: 20}
	for i := range 80 {
		d.waits = append(d.waits, displayWait{Event: rollingOf(fmt.Sprint("w", i), 4, rollout.Pods{Old: 3, Starting: 2})})
	}
	d.waits[70].Problem = "No node has room."
	lines := d.waitLines(Size{80, 22})
	frame := strings.Join(lines, "\n")
	if !strings.HasPrefix(lines[0], "Waiting for 80 of 100") || !strings.Contains(lines[1], "w70") || !strings.Contains(frame, "and 62 more") {
		t.Error(frame)
	}
}

func TestLogHasOneLineForEachChange(t *testing.T) {
	var out strings.Builder
	d := NewDisplay(&out, DisplayOptions{})
	hook, exit := kube.Ref{Kind: "Job", Name: "migrate"}, 1
	waiting := rollingOf("web", 4, rollout.Pods{Old: 3, Starting: 2})
	for _, e := range []release.Event{
		{Type: release.EventWaiting, Message: "waiting for the lock"},
		{Type: release.EventHook, Hook: &release.HookEvent{Event: "pre-upgrade", Ref: hook, Phase: "Running"}},
		{Type: release.EventHook, Hook: &release.HookEvent{Event: "pre-upgrade", Ref: hook, Phase: "Succeeded"}},
		{Type: release.EventStep, Step: &apply.Progress{Action: plan.Update, Done: 1, Total: 2}},
		{Type: release.EventStep, Step: &apply.Progress{Action: plan.Create, Done: 2, Total: 2}},
		{Type: release.EventRollout, Rollout: &waiting},
		{Type: release.EventFailure, Failure: &rollout.Failure{Ref: waiting.Ref, Cause: "it crashes", Evidence: rollout.Evidence{
			Pod: "web-1", Containers: []rollout.Container{{Name: "app", Image: "web:2", ExitCode: &exit, Log: "\x1b[2Jpanic\r\n"}}}}},
		{Type: release.EventUndo, Message: "restoring revision 1"},
	} {
		d.Release(e)
	}
	expectText(t, regexp.MustCompile(`   \d+\.\ds\n`).ReplaceAllString(out.String(), "   0.0s\n"), `
… Waiting for the lock
… pre-upgrade hook Job/migrate
✓ pre-upgrade hook Job/migrate   0.0s
✓ Applied 2 objects
Deployment/web: ceiling 5 = 4 + maxSurge 1 (25%); floor 3 = 4 − maxUnavailable 1 (25%)
  0.0s Deployment/web: 2 starting, 3 old; pods 5 (max 5), available 3 (min 3). Holding: an old pod can stop once a new one is available.
✗ Deployment/web failed: it crashes
  Pod web-1
    container app: image web:2; exit code 1
      │ \x1b[2Jpanic

↩ Restoring revision 1
`)
}
