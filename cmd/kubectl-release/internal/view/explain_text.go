package view

import (
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/lastapplied"
)

const (
	absentValue   = "·"
	explainIndent = "  "
	// longAnnotation is the maximum length of an annotation on a terminal. last-applied prints all of it.
	longAnnotation = 600
)

// Print writes the explanation for a terminal.
func (e *Explanation) Print(w io.Writer, l Layout) error {
	blocks := e.ownerBlocks(l)
	for _, o := range e.Objects {
		blocks = append(blocks, l.explanationBlocks(o)...)
	}
	if len(e.Rules) > 0 {
		blocks = append(blocks, strings.Join(l.ruleLines(e.Rules), "\n"))
	}
	for _, notice := range e.Notices {
		blocks = append(blocks, strings.Join(l.noticeLines(notice), "\n"))
	}
	if e.Unchanged > 0 {
		blocks = append(blocks, l.Style.Dim(e.unchangedSentence()))
	}
	return writeLines(w, []string{strings.Join(blocks, "\n\n")})
}

func (e *Explanation) unchangedSentence() string {
	return plural(e.Unchanged, "object") + " unchanged. Name one as KIND/NAME to see why."
}

func (l Layout) explanationBlocks(o objectExplanation) []string {
	mark := objectMark(o.Action)
	head := []string{joinPresent(columnGap, mark.paint(l.Style, mark.symbol)+" "+l.Style.Bold(Line(o.String())), string(o.Action), Line(o.Consequence))}
	for _, note := range o.Notes {
		head = append(head, explainIndent+l.Style.Yellow(Line(note)))
	}
	if o.Problem != "" {
		head = append(head, explainIndent+l.Style.Red("✗ "+strings.ReplaceAll(Text(o.Problem), "\n", "\n    ")))
	}
	request := append(l.sentence(explainIndent, o.Request), l.patchLines(explainIndent+explainIndent, o.Patch)...)
	var blocks []string
	for _, lines := range [][]string{head, l.threeWayTable(o), request, l.annotationLines(o), l.alternativeLines(o.Alternatives)} {
		if len(lines) > 0 {
			blocks = append(blocks, strings.Join(lines, "\n"))
		}
	}
	return blocks
}

func (l Layout) sentence(indent, text string) []string {
	lines := Wrap(Line(text), l.columns()-len(indent))
	for i := range lines {
		lines[i] = indent + lines[i]
	}
	return lines
}

// threeWayTable puts the three versions of each field side by side. A changed value that its cell cannot hold
// follows as a line diff.
func (l Layout) threeWayTable(o objectExplanation) []string {
	if len(o.Fields)+o.Routine == 0 {
		return nil
	}
	room := max(14, (l.columns()-52)/3)
	rows := [][]string{{explainIndent + "  FIELD", "LAST APPLIED", "LIVE", "DESIRED", "RULE"}}
	below := [][]string{nil}
	for _, f := range o.Fields {
		mark := fieldMark(f.Action)
		base, _ := valueCell(f.Base, room)
		live, liveFits := valueCell(f.Live, room)
		desired, desiredFits := valueCell(f.Desired, room)
		rows = append(rows, []string{explainIndent + mark.paint(l.Style, mark.symbol) + " " + Line(f.ShortPath()), base, live, desired, ruleCell(f)})
		var diff []diffLine
		if f.Action != merge.Keep && (!liveFits || !desiredFits) {
			diff = lineDiff(f.Live, f.Desired, l.ContextLines)
		}
		below = append(below, l.diffLines(valueIndent, diff))
	}
	var lines []string
	for i, line := range Columns(rows) {
		if i == 0 || o.Fields[i-1].Routine() {
			line = l.Style.Dim(line)
		}
		if len(rows) > 1 {
			lines = append(append(lines, line), below[i]...)
		}
	}
	if o.Routine > 0 {
		lines = append(lines, explainIndent+l.Style.Dim("= "+o.routineSentence()))
	}
	return lines
}

func (o objectExplanation) routineSentence() string {
	return plural(o.Routine, "field") + " unchanged or filled in by the server (--all lists them)"
}

// ruleCell names the rule. A correction's name alone does not say enough, so it gets its cause, as does a
// field whose value or template is known.
func ruleCell(f fieldExplanation) string {
	if f.Conflict {
		return "conflict with " + Line(f.Manager)
	}
	if merge.IsCorrection(f.Rule) || len(f.Causes) > 0 {
		return f.Rule + ": " + Line(strings.TrimPrefix(f.Cause, "kept: "))
	}
	if f.Manager != "" {
		return fmt.Sprintf("%s (live: %s)", f.Rule, Line(f.Manager))
	}
	return f.Rule
}

// valueCell gives a value in at most the given columns, and says whether that is all of it.
func valueCell(value any, columns int) (string, bool) {
	if value == nil {
		return absentValue, true
	}
	text, oneLine := inlineText(value)
	return Clip(text, columns), oneLine && Width(text) <= columns
}

func (l Layout) patchLines(indent string, patch any) []string {
	if patch == nil {
		return nil
	}
	lines := strings.Split(Text(strings.TrimSuffix(commentedPatch(patch), "\n")), "\n")
	for i, line := range lines {
		if code, comment, found := strings.Cut(Clip(line, longLine), " # "); found {
			lines[i] = indent + code + l.Style.Dim(" # "+comment)
		} else {
			lines[i] = indent + code
		}
	}
	return lines
}

// commentedPatch gives a patch as YAML, with a comment on each directive.
func commentedPatch(patch any) string {
	var node yaml.Node
	if err := node.Encode(patch); err != nil {
		return yamlText(patch)
	}
	commentDirectives(&node)
	return yamlText(&node)
}

func commentDirectives(node *yaml.Node) {
	for _, child := range node.Content {
		commentDirectives(child)
	}
	if node.Kind != yaml.MappingNode {
		return
	}
	for i := 0; i+1 < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		directive, _, _ := strings.Cut(key.Value, "/")
		switch {
		case value.Tag == "!!null":
			value.LineComment = "null deletes the field"
		case key.Value == lastapplied.Key:
			*value = yaml.Node{Kind: yaml.ScalarNode, Value: "...", LineComment: "the new annotation"}
		case directive == "$patch" && value.Value == "delete":
			value.LineComment = "deletes the item that has this key"
		case directive == "$setElementOrder":
			key.LineComment = "the order of the items afterwards"
		case directive == "$deleteFromPrimitiveList":
			key.LineComment = "deletes these values from the list"
		case directive == "$retainKeys":
			key.LineComment = "keeps only these fields, and deletes the others"
		}
	}
}

func (l Layout) annotationLines(o objectExplanation) []string {
	lines := l.sentence(explainIndent, o.AnnotationRemark)
	show := func(label, text string) {
		if text == "" {
			text = "(none)"
		}
		lines = append(lines, explainIndent+label+l.Style.Dim(Clip(Line(strings.TrimSuffix(text, "\n")), longAnnotation)))
	}
	switch {
	case o.AnnotationBefore == "" && o.AnnotationAfter == "":
	case o.annotationStays:
		show("Annotation, unchanged: ", o.AnnotationAfter)
	default:
		before, after := o.AnnotationBefore, o.AnnotationAfter
		if before != "" && after != "" && max(len(before), len(after)) > longAnnotation {
			before, after = trimCommon([]rune(before), []rune(after))
		}
		show("Annotation before: ", before)
		show("Annotation after:  ", after)
	}
	return lines
}

func (l Layout) alternativeLines(alternatives []alternativeExplanation) []string {
	if len(alternatives) == 0 {
		return nil
	}
	lines := []string{explainIndent + l.Style.Bold("What other methods would do")}
	const indent = explainIndent + explainIndent + explainIndent
	for _, a := range alternatives {
		lines = append(lines, explainIndent+explainIndent+a.Name+l.Style.Dim(": "+a.Summary))
		var rows [][]string
		for _, d := range a.Differences {
			mark := fieldMark(d.action())
			rows = append(rows, []string{indent + mark.paint(l.Style, mark.symbol) + " " + Line(merge.Field{Path: d.Path}.ShortPath()), d.sentence(l.columns() / 3)})
		}
		if lines = append(lines, Columns(rows)...); len(rows) == 0 {
			lines = append(lines, l.sentence(indent, a.verdict())...)
		}
	}
	return lines
}

// verdict is for an alternative with no differences to list.
func (a alternativeExplanation) verdict() string {
	if a.Failure != "" {
		return "✗ " + a.Failure
	}
	return "= the same result"
}

func (d difference) action() merge.Action {
	switch {
	case d.Theirs == nil:
		return merge.Remove
	case d.Ours == nil:
		return merge.Add
	}
	return merge.Change
}

func (d difference) sentence(columns int) string {
	ours, _ := valueCell(d.Ours, columns)
	theirs, _ := valueCell(d.Theirs, columns)
	if d.Rule == merge.RuleExclusive && d.Ours == nil {
		return "would stay as " + theirs + ", so the server would refuse the object"
	}
	switch d.action() {
	case merge.Remove:
		return "would be missing, instead of " + ours
	case merge.Add:
		return "would stay as " + theirs
	}
	return "would be " + theirs + ", instead of " + ours
}

func (l Layout) ruleLines(rules []merge.Rule) []string {
	rows, corrected := [][]string{{l.Style.Bold("Rules")}}, false
	for _, rule := range rules {
		if rule.Correction {
			rule.Name, corrected = rule.Name+" *", true
		}
		rows = append(rows, []string{explainIndent + rule.Name, rule.Summary})
	}
	if corrected {
		rows = append(rows, []string{explainIndent + l.Style.Dim("* "+correctionRemark)})
	}
	return Columns(rows)
}

const correctionRemark = "this plugin's own rule: kubectl apply may give a different result"
