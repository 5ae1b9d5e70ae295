package view

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/cause"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/redact"
	"example.com/kubectl-release/pkg/release"
)

// fieldOwner is the fields of a live object that have the same managers.
type fieldOwner struct {
	// Owner says who that is, in words.
	Owner    string   `json:"owner"`
	Managers []string `json:"managers,omitempty"`
	Paths    []string `json:"paths"`
}

// NewLiveExplanation is NewExplanation for one object in the cluster, with the owners of its fields.
func NewLiveExplanation(live *release.LiveObject, opts ExplainOptions) (*Explanation, error) {
	e, err := NewExplanation(live.NextApply, opts)
	if err != nil {
		return nil, err
	}
	e.live = live.Ref.String()
	for _, leaf := range live.Fields {
		owner := fieldOwner{Owner: "defaults of the server, or of a webhook"}
		if !leaf.Default {
			owner = fieldOwner{Owner: describeManagers(leaf.Managers, live.Release.Name), Managers: leaf.Managers}
		}
		i := slices.IndexFunc(e.Owners, func(known fieldOwner) bool { return known.Owner == owner.Owner })
		if i < 0 {
			i, e.Owners = len(e.Owners), append(e.Owners, owner)
		}
		e.Owners[i].Paths = append(e.Owners[i].Paths, leaf.Path)
	}
	e.Owners = redact.Strings(newMasker(live.NextApply.Secrets, opts.ShowSecrets).secrets, e.Owners)
	return e, nil
}

func describeManagers(managers []string, releaseName string) string {
	if len(managers) == 0 {
		return "no manager"
	}
	names := slices.Clone(managers)
	for i, name := range names {
		switch {
		case name == kube.FieldManager && releaseName != "":
			names[i] = "the release " + releaseName
		case merge.Field{Manager: name}.SetWithKubectl():
			names[i] += " (a person or a script)"
		case name == "kube-controller-manager", name == "kube-scheduler":
			names[i] += " (a controller)"
		}
	}
	return strings.Join(names, " and ")
}

func (o fieldOwner) shortPaths() string {
	var paths []string
	for _, path := range o.Paths {
		paths = append(paths, merge.Field{Path: path}.ShortPath())
	}
	return strings.Join(paths, ", ")
}

func (e *Explanation) ownerBlocks(l Layout) []string {
	if e.live == "" {
		return nil
	}
	lines := []string{l.Style.Bold("Who owns the fields of " + Line(e.live))}
	for _, o := range e.Owners {
		lines = append(append(lines, explainIndent+Line(o.Owner)), l.sentence(explainIndent+explainIndent, o.shortPaths())...)
	}
	blocks := []string{strings.Join(lines, "\n")}
	if len(e.Objects) > 0 {
		blocks = append(blocks, l.Style.Bold("If its last manifest were applied again"))
	}
	return blocks
}

func (e *Explanation) ownersCard() HTML {
	if e.live == "" {
		return HTML{}
	}
	var rows []HTML
	for _, o := range e.Owners {
		rows = append(rows, El("tr", El("td", o.Owner), El("td", El("code", o.shortPaths()))))
	}
	return El("section.card", El("h2", "Who owns the fields of "+e.live), El("table.rules", rows))
}

// FieldHistory is the changes to some fields across a release's revisions, with secrets masked.
type FieldHistory []fieldChange

type fieldChange struct {
	Revision int            `json:"revision"`
	Status   history.Status `json:"status"`
	Time     time.Time      `json:"time"`
	history.Deployer
	Path   string `json:"path"`
	Before any    `json:"before,omitempty"`
	After  any    `json:"after,omitempty"`
	// Causes are those of this field, and RevisionChanges is all that changed in the revision.
	Causes          []cause.Cause `json:"causes,omitempty"`
	RevisionChanges string        `json:"revisionChanges,omitempty"`
}

// NewFieldHistory prepares changes for printing.
func NewFieldHistory(changes []release.FieldChange, secrets *redact.Redactor, showSecrets bool) FieldHistory {
	m, shown := newMasker(secrets, showSecrets), FieldHistory{}
	for _, c := range changes {
		f := m.threeWay(c.Field)
		shown = append(shown, fieldChange{c.Revision, c.Status, c.Time, c.Deployer, f.Path, f.Base, f.Desired, redact.Strings(m.secrets, c.Causes), c.Changes})
	}
	return shown
}

// Print writes the history for a terminal.
func (h FieldHistory) Print(w io.Writer, l Layout) error {
	var lines []string
	for i, c := range h {
		if i == 0 || h[i-1].Revision != c.Revision {
			title := l.Style.Bold(fmt.Sprintf("Revision %d", c.Revision))
			lines = append(lines, joinPresent(columnGap, title, Line(string(c.Status)), c.Time.Local().Format(time.DateTime), Line(c.User), Line(c.Job)))
			for _, line := range l.sentence(explainIndent, c.RevisionChanges) {
				lines = append(lines, l.Style.Dim(line))
			}
		}
		before, _ := valueCell(c.Before, l.columns()/3)
		after, _ := valueCell(c.After, l.columns()/3)
		path := merge.Field{Path: c.Path}.ShortPath()
		lines = append(lines, explainIndent+joinPresent(columnGap, Line(path), before+" → "+after, Line(causesText(c.Causes))))
	}
	return writeLines(w, lines)
}
