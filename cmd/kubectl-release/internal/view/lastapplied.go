package view

import (
	"io"

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/lastapplied"
	"example.com/kubectl-release/pkg/redact"
)

// LastApplied is an object's annotation, and how well it describes the object.
type LastApplied struct {
	Object      *kube.Object
	Audit       merge.Audit
	Secrets     *redact.Redactor
	ShowSecrets bool
}

func (a LastApplied) masker() masker { return newMasker(a.Secrets, a.ShowSecrets) }

// PrintJSON writes the annotation as it is stored.
func (a LastApplied) PrintJSON(w io.Writer) error {
	_, err := io.WriteString(redact.Unmasked(w), Text(a.masker().annotation(lastapplied.Text(a.Object.Object))))
	return err
}

// PrintYAML writes the manifest that the annotation holds.
func (a LastApplied) PrintYAML(w io.Writer) error {
	if a.Audit.Recorded == nil {
		return nil
	}
	_, err := io.WriteString(redact.Unmasked(w), Text(yamlText(a.masker().manifest(a.Audit.Recorded))))
	return err
}

// PrintVerdict says whether the annotation is missing, stale or current. Its lines are YAML comments.
func (a LastApplied) PrintVerdict(w io.Writer, l Layout) error {
	name := Line(kube.RefOf(a.Object).String())
	var lines []string
	switch {
	case a.Audit.Recorded == nil:
		lines = append([]string{"Missing: " + name + " has no last-applied annotation."}, Wrap(a.whyMissing(), l.columns()-2)...)
	case len(a.Audit.Stale) > 0:
		lines = append([]string{"Stale: " + name + " has changed since this annotation was written."}, a.fieldTable(a.Audit.Stale)...)
	default:
		lines = []string{"Current: " + name + " matches this annotation."}
	}
	if len(a.Audit.Others) > 0 {
		lines = append(append(lines, "Fields that others set, which an apply does not change:"), a.fieldTable(a.Audit.Others)...)
	}
	for i, line := range lines {
		lines[i] = l.Style.Dim("# ") + line
	}
	return writeLines(w, lines)
}

func (a LastApplied) whyMissing() string {
	const effect = " Without it, kubectl apply cannot delete the fields that a manifest drops."
	if text, err := lastapplied.Encode(without(content(a.Object)), nil); err == nil && text == "" {
		return "The object is too large for the annotation." + effect
	}
	if plan.OwnerOf(a.Object).Name != "" {
		return "Helm does not write it. 'kubectl release upgrade' writes it, and uses the release's revisions until then." + effect
	}
	return "Only an apply writes it: create, replace, Helm and server-side apply do not." + effect
}

func (a LastApplied) fieldTable(fields []merge.Field) []string {
	m := a.masker()
	rows := [][]string{{"  FIELD", "ANNOTATION", "LIVE", "SET BY"}}
	for _, f := range fields {
		f = m.threeWay(f)
		recorded, _ := valueCell(f.Desired, 28)
		live, _ := valueCell(f.Live, 28)
		rows = append(rows, []string{"  " + Line(f.ShortPath()), recorded, live, Line(f.Manager)})
	}
	return Columns(rows)
}
