package view

import (
	"fmt"
	"slices"

	"example.com/kubectl-release/pkg/apply/merge"
)

// detail limits what is shown of one entry. The zero value limits nothing.
type detail struct {
	lines  int // of one value or manifest; none if negative
	fields int
	schema int // fields that a version of a CRD gains; a quarter as many settings
	// favorWorkloads gives workloads and hooks more room than these limits, because they matter most.
	favorWorkloads bool
}

// details lists the ways to shorten a plan, from the longest to the shortest.
func details() []detail {
	return []detail{
		{60, 60, 100, true}, {24, 40, 60, true}, {10, 30, 40, true}, {4, 20, 24, true},
		{-1, 20, 24, true}, {-1, 10, 12, true}, {-1, 10, 12, false}, {-1, 5, 6, false},
	}
}

func (d detail) of(s section) detail {
	if d.favorWorkloads && (s.Rollout != nil || s.Hook != "") {
		d.lines, d.fields = max(d.lines, 24), max(d.fields, 40)
	}
	return d
}

const (
	// maxPlanLines is the number of lines above which a plan is shortened.
	maxPlanLines = 400
	// maxFieldsInLog is the number of fields that a deploy's log shows of one object.
	maxFieldsInLog = 12

	howToSeeAll = "This plan is shortened. To see all of an object, use diff with --only KIND/NAME, or -o unified."
)

// fitted returns the most detailed text that fits, or else the shortest, and whether that leaves anything out.
func fitted(text func(detail) []string, fits func([]string) bool) (lines []string, cut bool) {
	whole := text(detail{})
	lines = whole
	for _, d := range details() {
		if fits(lines) {
			break
		}
		lines = text(d)
	}
	return lines, !slices.Equal(lines, whole)
}

// withBlocks works out each line diff once, since a plan may be formatted several times before it fits.
func withBlocks(sections []section, context int) []section {
	for i := range sections {
		sections[i].Fields = slices.Clone(sections[i].Fields)
		for j, f := range sections[i].Fields {
			sections[i].Fields[j].text = &fieldText{block: f.block(context)}
			sections[i].Fields[j].text.inline, sections[i].Fields[j].text.isInline = f.inline()
		}
	}
	return sections
}

// fieldText is a field's values in the two forms in which they are shown.
type fieldText struct {
	inline   string
	isInline bool
	block    []diffLine
}

// cutBlock gives the start of a line diff, and counts the changed lines in the rest.
func (d detail) cutBlock(lines []diffLine) []diffLine {
	if d.lines == 0 || len(lines) <= max(d.lines+1, 2) {
		return lines
	}
	shown, count := max(d.lines, 0), map[byte]int{}
	for _, line := range lines[shown:] {
		count[line.mark]++
	}
	return append(slices.Clip(lines[:shown]), diffLine{'@', fmt.Sprintf("+%d -%d lines not shown", count['+'], count['-'])})
}

// cutFields keeps the fields that matter most, and returns a remark on the others.
func (d detail) cutFields(fields []fieldReport) (shown []fieldReport, more string) {
	if d.fields == 0 || len(fields) <= d.fields+1 {
		return fields, ""
	}
	fields = slices.Clone(fields)
	slices.SortStableFunc(fields, func(a, b fieldReport) int { return b.weight() - a.weight() })
	return fields[:d.fields], fmt.Sprintf("and %d more fields", len(fields)-d.fields)
}

// weight says which fields to show first when not all can be.
func (f fieldReport) weight() int {
	switch {
	case f.Action == merge.Revert, isImageOrCount(merge.Field{Path: f.Path, Live: f.Before, Desired: f.After}):
		return 2
	case f.changes():
		return 1
	}
	return 0
}
