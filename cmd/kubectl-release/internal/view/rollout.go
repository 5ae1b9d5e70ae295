package view

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"example.com/kubectl-release/internal/words"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

// rolloutColumns is the maximum width of a drawing: an 80-column terminal without its last column.
const rolloutColumns = 79

// Rollouts prints where objects stand at one moment: a drawing for each workload and a line for anything else.
// Among many workloads, the ready ones get a line too.
func Rollouts(w io.Writer, s Style, events []rollout.Event) error {
	var drawings []string
	var rows [][]string
	manyWorkloads := countWorkloads(events) > fewWorkloads
	var unanswered []rollout.Event
	for _, e := range events {
		switch {
		case e.Unanswered > 1:
			unanswered = append(unanswered, e)
		case !e.IsWorkload():
			rows = append(rows, []string{stateMark(s, e.State) + " " + Line(e.Ref.String()), rolloutSentence(e.Progress)})
		case manyWorkloads && e.State == rollout.Ready && e.Problem == "":
			rows = append(rows, []string{stateMark(s, e.State) + " " + Line(e.Ref.String()), podCounts(e.Pods) + ". " + Line(e.Message)})
		default:
			drawings = append(drawings, drawRollout(s, e.Progress, stateMark(s, e.State)+" "+string(e.State), rolloutColumns)...)
		}
	}
	lines := Columns(rows)
	if len(unanswered) > 0 {
		lines = append(lines, unansweredLine(s, unanswered))
	}
	return writeLines(w, append(lines, drawings...))
}

// unansweredLine sums up the objects that no controller has answered. A chart may have dozens that never get a status.
func unansweredLine(s Style, events []rollout.Event) string {
	var refs []kube.Ref
	for _, e := range events {
		refs = append(refs, e.Ref)
	}
	return fmt.Sprintf("%s %s that no controller has answered: %s", stateMark(s, events[0].State), plural(len(refs), "object"), Line(words.Some(refs)))
}

// fewWorkloads is the maximum number of healthy workloads that each get a full drawing.
const fewWorkloads = 6

func countWorkloads(events []rollout.Event) int {
	n := 0
	for _, e := range events {
		if e.IsWorkload() {
			n++
		}
	}
	return n
}

// drawRollout draws a workload's pods against its limits. The corner text goes at the top right.
func drawRollout(s Style, p rollout.Progress, corner string, columns int) []string {
	lines := []string{withCorner(rolloutTitle(s, p), s.Dim(corner), columns)}
	bars, bar := rolloutBars(s, p, columns)
	lines = append(lines, bars...)

	legend := podLegend(s, p.Pods)
	if bar.perMark > 1 {
		legend = append(legend, s.Dim(fmt.Sprintf("(1 symbol = %d pods)", bar.perMark)))
	}
	lines = append(lines, flow(legend, columns)...)
	for _, line := range Wrap(Line(p.Message), columns-2) {
		lines = append(lines, "  "+line)
	}
	for _, line := range Wrap(Line(p.Problem), columns-2) {
		lines = append(lines, "  "+s.Yellow(line))
	}
	return lines
}

// rolloutBars draws the two bars. The limits stand beside them where each pod can still have a mark of its
// own, and otherwise below, which leaves the bars the whole width.
func rolloutBars(s Style, p rollout.Progress, columns int) ([]string, podBar) {
	const podsLabel, availableLabel = "  pods       ", "  available  "
	digits := len(strconv.Itoa(podSlots(p)))
	ceiling := fmt.Sprintf("ceiling %*d = %s", digits, p.Budget.Ceiling, ceilingFormula(p.Budget))
	floor := fmt.Sprintf("floor   %*d = %s", digits, p.Budget.Floor, floorFormula(p.Budget))
	total := fmt.Sprintf(" %*d", digits, p.Pods.Total())
	available := fmt.Sprintf(" %*d", digits, p.Pods.Available())
	if p.Pods.Available() < p.Budget.Floor && p.From != "" {
		available = s.Red(available)
	}

	room := columns - len(podsLabel) - len(total)
	if beside := room - len(columnGap) - max(Width(ceiling), Width(floor)); beside > podSlots(p) {
		bar := newPodBar(s, p, beside)
		return []string{
			podsLabel + bar.pods(p) + total + columnGap + ceiling,
			availableLabel + bar.available(p) + available + columnGap + floor,
		}, bar
	}
	bar := newPodBar(s, p, room)
	return []string{podsLabel + bar.pods(p) + total, availableLabel + bar.available(p) + available, "  " + ceiling, "  " + floor}, bar
}

func ceilingFormula(b rollout.Budget) string {
	if b.MaxSurge.Written == "" {
		return fmt.Sprintf("%d, no surge%s", b.Replicas, budgetRemark(b))
	}
	return fmt.Sprintf("%d + maxSurge %s", b.Replicas, limitText(b.MaxSurge))
}

func floorFormula(b rollout.Budget) string {
	switch {
	case b.Strategy == rollout.Recreate:
		return "all old pods stop first"
	case b.MaxUnavailable.Written == "":
		return fmt.Sprintf("no limit (%s)", Line(string(b.Strategy)))
	}
	return fmt.Sprintf("%d − maxUnavailable %s", b.Replicas, limitText(b.MaxUnavailable))
}

func budgetRemark(b rollout.Budget) string {
	switch {
	case b.Strategy != rollout.RollingUpdate:
		return " (" + Line(string(b.Strategy)) + ")"
	case b.Partition > 0:
		return fmt.Sprintf(" (partition %d)", b.Partition)
	}
	return ""
}

// limitText gives a limit as resolved and, where that differs, as written.
func limitText(l rollout.Limit) string {
	resolved := strconv.Itoa(l.Pods)
	if l.Written == resolved {
		return resolved
	}
	return resolved + " (" + Line(l.Written) + ")"
}

func rolloutTitle(s Style, p rollout.Progress) string {
	title := s.Bold(Line(p.Ref.String()))
	switch {
	case p.To == "":
		return title
	case p.From == "" || p.From == p.To:
		return title + columnGap + "pod template " + Line(p.To)
	}
	return title + columnGap + "pod template " + Line(p.From) + " → " + Line(p.To)
}

// rolloutRow is the drawing on one line, for when there are too many for the screen. Names are never cut: the bar
// is left out if the longest name needs the room.
func rolloutRow(s Style, p rollout.Progress, columns, longestName int) []string {
	const otherColumns = 35
	barColumns, name := columns/6, Line(p.Ref.String())
	if !p.IsWorkload() {
		return []string{name, rolloutSentence(p)}
	}
	available := fmt.Sprintf("%d up, min %d", p.Pods.Available(), p.Budget.Floor)
	if p.Problem != "" {
		available = s.Yellow("! " + Line(p.Problem))
	}
	updated := fmt.Sprintf("%d/%d new", p.Pods.New, p.Budget.Replicas)
	if longestName+barColumns+otherColumns > columns {
		return []string{name, updated, available}
	}
	return []string{name, newPodBar(s, p, barColumns).pods(p), updated, available}
}

// rolloutLimits introduces a workload in a log.
func rolloutLimits(s Style, p rollout.Progress) string {
	b := p.Budget
	return fmt.Sprintf("%s: ceiling %d = %s; floor %d = %s", s.Bold(Line(p.Ref.String())), b.Ceiling, ceilingFormula(b), b.Floor, floorFormula(b))
}

// rolloutLogLine is one change in a log.
func rolloutLogLine(e rollout.Event) string {
	line := fmt.Sprintf("%6s %s: ", shortDuration(e.Elapsed), Line(e.Ref.String()))
	if e.IsWorkload() {
		line += fmt.Sprintf("%s; pods %d (max %d), available %d (min %d). ",
			podCounts(e.Pods), e.Pods.Total(), e.Budget.Ceiling, e.Pods.Available(), e.Budget.Floor)
	}
	return line + rolloutSentence(e.Progress)
}

// simulatedStep is one step of a simulation. The bars of all steps are aligned, so that they can be compared.
func simulatedStep(s Style, e rollout.Event) string {
	const barColumns = 32
	digits := len(strconv.Itoa(e.Budget.Ceiling))
	return fmt.Sprintf("%6s  %s pods %*d  available %*d  %s", e.Elapsed, newPodBar(s, e.Progress, barColumns).pods(e.Progress),
		digits, e.Pods.Total(), digits, e.Pods.Available(), rolloutSentence(e.Progress))
}

func rolloutSentence(p rollout.Progress) string {
	return Line(strings.TrimSpace(p.Message + " " + p.Problem))
}

func stateMark(s Style, state rollout.State) string {
	switch state {
	case rollout.Ready:
		return s.Green("✓")
	case rollout.Failed, rollout.Superseded:
		return s.Red("✗")
	case rollout.Held:
		return s.Yellow("‖")
	default:
		return s.Yellow("…")
	}
}

// withCorner puts corner at the right end of a line of the given columns.
func withCorner(line, corner string, columns int) string {
	room := columns - Width(corner) - 1
	return strings.TrimRight(Pad(Clip(line, room), room)+" "+corner, " ")
}

// flow sets parts side by side on as few indented lines as they need.
func flow(parts []string, columns int) []string {
	var lines []string
	for _, part := range parts {
		if last := len(lines) - 1; last >= 0 && Width(lines[last])+2+Width(part) <= columns {
			lines[last] += "  " + part
		} else {
			lines = append(lines, "  "+part)
		}
	}
	return lines
}

// shortDuration keeps tenths of a second only while they matter.
func shortDuration(d time.Duration) string {
	if d < 10*time.Second {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

// plural returns "1 pod" or "2 pods".
func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}
