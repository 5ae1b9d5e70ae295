package view

import (
	"fmt"
	"slices"
	"strings"

	"example.com/kubectl-release/pkg/rollout"
)

// podGroup is the pods of one state, and how they are drawn.
type podGroup struct {
	count int
	mark  string
	name  string
	paint func(Style, string) string
}

// podGroups returns the pods that count against the ceiling (replicas + maxSurge), in drawing order.
func podGroups(p rollout.Pods) []podGroup {
	return []podGroup{
		{p.New, "●", "new", Style.Green},
		{p.Starting, "◐", "starting", Style.Yellow},
		{p.Old, "○", "old", Style.Cyan},
		{p.OldUnready, "⊘", "old unready", Style.Red},
	}
}

const markLegend = "  ● new  ◐ starting  ○ old  ⊘ old unready  ◌ terminating  │ ceiling (maxSurge)"

func availableGroups(p rollout.Pods) []podGroup {
	return podGroups(rollout.Pods{New: p.New, Old: p.Old})
}

func terminatingGroup(p rollout.Pods) podGroup {
	return podGroup{p.Terminating, "◌", "terminating", Style.Dim}
}

func allPodGroups(p rollout.Pods) []podGroup { return append(podGroups(p), terminatingGroup(p)) }

// podBar draws pods as a row of marks, with a line at a limit.
type podBar struct {
	style   Style
	columns int
	perMark int // pods that one mark stands for
}

// podSlots is the most pods that a bar of p has to hold.
func podSlots(p rollout.Progress) int { return max(p.Budget.Ceiling, p.Pods.Total()) }

// newPodBar scales a bar so that all of p's pods and the line fit in at most the given columns.
func newPodBar(s Style, p rollout.Progress, columns int) podBar {
	const roomForTerminating = 4
	bar := podBar{style: s, perMark: max(1, divideUp(podSlots(p), max(1, columns-1)))}
	bar.columns = min(columns, bar.marks(podSlots(p))+1+roomForTerminating)
	return bar
}

func divideUp(n, by int) int { return (n + by - 1) / by }

func (b podBar) marks(pods int) int { return divideUp(pods, b.perMark) }

// pods draws all pods against the ceiling. Terminating ones do not count against it, so they come after the line.
func (b podBar) pods(p rollout.Progress) string {
	return b.draw(podGroups(p.Pods), p.Budget.Ceiling, p.Budget.Ceiling, terminatingGroup(p.Pods))
}

// available draws the available pods against the floor (replicas - maxUnavailable).
func (b podBar) available(p rollout.Progress) string {
	return b.draw(availableGroups(p.Pods), p.Budget.Replicas, p.Budget.Floor, podGroup{})
}

func (b podBar) draw(groups []podGroup, slots, limit int, beyond podGroup) string {
	var cells []string
	for i, n := range b.share(groups) {
		cells = append(cells, slices.Repeat([]string{groups[i].paint(b.style, groups[i].mark)}, n)...)
	}
	for len(cells) < b.marks(max(slots, limit)) {
		cells = append(cells, b.style.Dim("·"))
	}
	cells = slices.Insert(cells, b.marks(limit), "│")
	for range min(b.marks(beyond.count), b.columns-len(cells)) {
		cells = append(cells, beyond.paint(b.style, beyond.mark))
	}
	return Pad(strings.Join(cells, ""), b.columns)
}

// share divides the marks for all the pods among the groups. A small group takes a mark from the largest
// where it can, so that one stuck pod in a thousand is still visible.
func (b podBar) share(groups []podGroup) []int {
	shares := make([]int, len(groups))
	pods := 0
	for i, group := range groups {
		shares[i] = b.marks(pods+group.count) - b.marks(pods)
		pods += group.count
	}
	for i, group := range groups {
		if largest := slices.Index(shares, slices.Max(shares)); group.count > 0 && shares[i] == 0 && shares[largest] > 1 {
			shares[largest]--
			shares[i]++
		}
	}
	return shares
}

// podLegend gives each mark its meaning and its exact count.
func podLegend(s Style, p rollout.Pods) []string {
	var parts []string
	for _, group := range allPodGroups(p) {
		if group.count > 0 {
			parts = append(parts, fmt.Sprintf("%s %d %s", group.paint(s, group.mark), group.count, group.name))
		}
	}
	return parts
}

// podCounts is the legend in words alone.
func podCounts(p rollout.Pods) string {
	var parts []string
	for _, group := range allPodGroups(p) {
		if group.count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", group.count, group.name))
		}
	}
	if len(parts) == 0 {
		return "no pods"
	}
	return strings.Join(parts, ", ")
}
