package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/internal/words"
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/kube"
)

func (o objectReport) isCRD() bool { return o.Is(kube.CRDs.Group, kube.CRDs.Kind) }

func (f fieldReport) isVersions() bool { return strings.HasPrefix(f.Path, "spec.versions") }

// withoutSchemas removes a CRD's schemas from the report, because they are too long. A summary is shown instead.
func (o objectReport) withoutSchemas() objectReport {
	if o.Schema != nil {
		o.Fields = slices.Clone(o.Fields)
		for i, f := range o.Fields {
			if f.isVersions() {
				o.Fields[i].Before, o.Fields[i].After = nil, nil
			}
		}
	}
	if manifest, ok := o.Manifest.(map[string]any); ok && o.isCRD() {
		var versions []any
		for _, version := range nested.Items(manifest, "spec", "versions") {
			versions = append(versions, nested.With(version, "(diff -o unified shows it)", "schema"))
		}
		o.Manifest = nested.With(manifest, versions, "spec", "versions")
	}
	return o
}

// schemaLines says what a CRD loses, gains and changes, in that order.
func (l Layout) schemaLines(summary *plan.CRDSummary, columns int) []diffLine {
	if summary == nil {
		return nil
	}
	var lines []diffLine
	list := func(mark byte, lead string, names []string) {
		for i, line := range Wrap(Line(lead+strings.Join(names, ", ")), columns-4) {
			lines = append(lines, diffLine{mark, strings.Repeat("  ", min(i, 1)) + line})
		}
	}
	for _, action := range []merge.Action{merge.Remove, merge.Add} {
		mark, verb, most := byte('-'), "loses", 0
		if action == merge.Add {
			mark, verb, most = '+', "gains", l.detail.schema
		}
		var versions []string
		fields := map[string][]string{}
		for _, c := range summary.Changes {
			switch {
			case c.Action != action:
			case c.Field == "":
				list(mark, verb+" version "+c.Version, nil)
			default:
				versions, fields[c.Version] = append(versions, c.Version), append(fields[c.Version], c.Field)
			}
		}
		for _, version := range slices.Compact(versions) {
			names := fields[version]
			if !l.Whole && len(names) > manyFields {
				names = withoutRepeats(names)
			}
			list(mark, fmt.Sprintf("%s %s ", version, verb), words.Shorten(names, cmp.Or(most, len(names))))
		}
	}
	if slices.ContainsFunc(lines, func(line diffLine) bool { return strings.Contains(line.text, inPlaces) }) {
		lines = append(lines, diffLine{'@', "diff with --only KIND/NAME names each place"})
	}
	settings := settingTexts(summary.Changes)
	for _, text := range words.Shorten(settings, cmp.Or(l.detail.schema/4, len(settings))) {
		lines = append(lines, diffLine{'~', text})
	}
	if summary.Descriptions > 0 {
		lines = append(lines, diffLine{'~', plural(summary.Descriptions, "description")})
	}
	return lines
}

const (
	manyFields = 30
	inPlaces   = "*."
)

// withoutRepeats names a field once if many paths end in it, as they do when a schema holds one type in many places.
func withoutRepeats(paths []string) []string {
	ending := func(path string) string {
		steps := strings.Split(path, ".")
		return strings.Join(steps[max(len(steps)-2, 0):], ".")
	}
	counts := map[string]int{}
	for _, path := range paths {
		counts[ending(path)]++
	}
	var names []string
	named := map[string]bool{}
	for _, path := range paths {
		switch end := ending(path); {
		case counts[end] < manyAlike:
			names = append(names, path)
		case !named[end]:
			names, named[end] = append(names, fmt.Sprintf("%s%s (%d places)", inPlaces, end, counts[end])), true
		}
	}
	return names
}

// settingTexts describes each changed setting, those of a whole version first.
func settingTexts(changes []plan.SchemaChange) []string {
	const longest = 60
	value := func(value any) string {
		if value == nil {
			return "(none)"
		}
		text, _ := inlineText(value)
		return text
	}
	var ofVersions, ofFields []string
	for _, c := range changes {
		if c.Setting == "" {
			continue
		}
		text := Line(joinPresent(" ", c.Version, c.Field) + ": " + c.Setting)
		if before, after := value(c.Before), value(c.After); max(Width(before), Width(after)) <= longest {
			text += " " + before + " → " + after
		} else {
			text += " changes; -o unified shows how"
		}
		if c.Field == "" {
			ofVersions = append(ofVersions, text)
		} else {
			ofFields = append(ofFields, text)
		}
	}
	return append(ofVersions, ofFields...)
}
