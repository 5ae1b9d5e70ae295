package view

import (
	"fmt"
	"io"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/redact"
	"example.com/kubectl-release/pkg/release"
)

// Drift is a release.DriftReport as it may be shown. It is also the shape of drift -o json.
type Drift struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Revision  int    `json:"revision"`
	// Drifted is true if a repair would put something back.
	Drifted bool `json:"drifted"`
	Checked int  `json:"checked"` // objects
	// Added counts the fields that are drift only with --strict, and Ignored those that are left to someone else.
	Added   int           `json:"added,omitempty"`
	Ignored int           `json:"ignored,omitempty"`
	Objects []driftObject `json:"objects"`
	Notices []string      `json:"notices,omitempty"`
}

type driftObject struct {
	kube.Ref
	State   release.DriftState `json:"state"`
	Problem string             `json:"problem,omitempty"` // why a repair would be refused
	Fields  []driftField       `json:"fields,omitempty"`
}

type driftField struct {
	Path     string    `json:"path"`
	Recorded any       `json:"recorded,omitempty"`
	Live     any       `json:"live,omitempty"`
	Manager  string    `json:"manager,omitempty"`
	At       time.Time `json:"at,omitzero"`
	Kept     bool      `json:"kept,omitempty"` // a repair leaves it
}

// NewDrift prepares a report for printing.
func NewDrift(report *release.DriftReport, opts ReportOptions) *Drift {
	p := report.Plan
	d := &Drift{Name: p.Name, Namespace: p.Namespace, Revision: p.Revision, Objects: []driftObject{}, Notices: p.Notices}
	m := newMasker(p.Secrets, opts.ShowSecrets)
	for _, o := range report.Objects {
		if !opts.selects(o.Ref) {
			continue
		}
		d.Checked, d.Added, d.Ignored = d.Checked+1, d.Added+o.AddedByHand, d.Ignored+o.Ignored
		d.Drifted = d.Drifted || o.State.IsDrift()
		if o.State != "" {
			d.Objects = append(d.Objects, driftObject{Ref: o.Ref, State: o.State, Problem: o.Problem, Fields: driftFields(o, m)})
		}
	}
	return redact.Strings(m.secrets, d)
}

func driftFields(o release.ObjectDrift, m masker) []driftField {
	fields := make([]driftField, len(o.Fields))
	for i, f := range o.Fields {
		fields[i] = driftField{Path: f.Path, Manager: f.Manager, At: f.At, Kept: f.Action == merge.Keep}
		fields[i].Live, fields[i].Recorded = m.field(f)
	}
	return fields
}

// Print writes the drift for people. Each field is shown as recorded value → live value.
func (d *Drift) Print(w io.Writer, l Layout, now time.Time) error {
	s, drifted := l.Style, 0
	var lines []string
	for _, o := range d.Objects {
		if o.State.IsDrift() {
			drifted++
		}
		lines = append(lines, l.sectionLines(o.section(d.Namespace, now))...)
	}
	lines = append(lines, l.noticeLines(d.Notices...)...)
	title := Line(fmt.Sprintf("%s in namespace %s", d.Name, d.Namespace))
	head := fmt.Sprintf("%s %s: no drift from revision %d in %s", s.Green("✓"), title, d.Revision, plural(d.Checked, "object"))
	if d.Added > 0 {
		head = fmt.Sprintf("%s %s: %s added with kubectl (drift only with --strict); otherwise no drift from revision %d in %s",
			s.Yellow("!"), title, plural(d.Added, "field"), d.Revision, plural(d.Checked, "object"))
	}
	if d.Drifted {
		head = s.Bold(fmt.Sprintf("%s: %d of %s drifted from revision %d", title, drifted, plural(d.Checked, "object"), d.Revision))
	}
	if d.Ignored > 0 {
		head += s.Dim("; " + plural(d.Ignored, "field") + " ignored")
	}
	return writeLines(w, append([]string{head}, lines...))
}

// section formats the drift like a plan, so that the plan's layout code can print it.
func (o driftObject) section(releaseNamespace string, now time.Time) section {
	report := objectReport{Action: plan.Update, Problem: o.Problem, namespaceSuffix: namespaceSuffix(o.Ref, releaseNamespace)}
	switch o.State {
	case release.DriftDeleted:
		report.Action, report.Consequence = plan.Delete, "deleted outside the release"
	case release.DriftLeftOver:
		report.Action, report.Consequence = plan.Create, "left over from a revision that did not succeed"
	case release.DriftExtended:
		report.Action = plan.Keep
	case release.DriftExempt:
		report.Action, report.Consequence = plan.Keep, "exempt from drift"
	}
	for _, f := range o.Fields {
		field := fieldReport{Path: f.Path, Action: merge.Change, Before: f.Recorded, After: f.Live, Cause: f.author(now)}
		switch {
		case f.Kept:
			field.Action, field.Cause = merge.Keep, "added "+field.Cause+"; not drift"
			field.Before, field.After = f.Live, nil
		case f.Live == nil:
			field.Action = merge.Remove
		case f.Recorded == nil:
			field.Action = merge.Add
		}
		report.Fields = append(report.Fields, field)
	}
	return section{report, []kube.Ref{o.Ref}}
}

func (f driftField) author(now time.Time) string {
	switch {
	case f.Manager == "" && f.Live == nil:
		return "removed; the cluster does not record by whom"
	case f.Manager == "":
		return "by an unknown field manager"
	case f.At.IsZero():
		return "by " + f.Manager
	}
	return fmt.Sprintf("by %s, %s ago", f.Manager, duration.HumanDuration(max(0, now.Sub(f.At))))
}
