package view

import (
	"fmt"
	"io"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/redact"
	"example.com/kubectl-release/pkg/release"
)

// Drift is how a release's objects differ from its recorded revision: the plan of a repair, read backwards.
// It is also the shape of drift -o json.
type Drift struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Revision  int    `json:"revision"`
	// Drifted is true if a repair would put something back.
	Drifted bool          `json:"drifted"`
	Checked int           `json:"checked"` // objects
	Objects []driftObject `json:"objects"`
	Notices []string      `json:"notices,omitempty"`
}

type driftState string

const (
	driftEdited   driftState = "edited"
	driftDeleted  driftState = "deleted"
	driftLeftOver driftState = "left over" // made by a revision that did not succeed
	driftExtended driftState = "extended"  // it differs only in fields that a repair keeps
)

type driftObject struct {
	kube.Ref
	State   driftState   `json:"state"`
	Problem string       `json:"problem,omitempty"` // why a repair would be refused
	Fields  []driftField `json:"fields,omitempty"`
}

type driftField struct {
	Path     string    `json:"path"`
	Recorded any       `json:"recorded,omitempty"`
	Live     any       `json:"live,omitempty"`
	Manager  string    `json:"manager,omitempty"`
	At       time.Time `json:"at,omitzero"`
	Kept     bool      `json:"kept,omitempty"` // a repair leaves it
}

// NewDrift reads the plan that release.Drift returns.
func NewDrift(p *release.Plan, opts ReportOptions) *Drift {
	d := &Drift{Name: p.Name, Namespace: p.Namespace, Revision: p.Revision, Objects: []driftObject{}, Notices: p.Notices}
	m := newMasker(p.Secrets, opts.ShowSecrets)
	for _, c := range p.Filter(func(c *plan.Change) bool { return opts.selects(c.Ref) }) {
		d.Checked++
		o := driftObject{Ref: c.Ref, State: driftExtended, Problem: c.Problem, Fields: driftFields(c, m)}
		switch {
		case c.Expired:
		case c.Action == plan.Create:
			o.State = driftDeleted
		case c.Action == plan.Delete:
			o.State = driftLeftOver
		case c.Problem != "" || slices.ContainsFunc(o.Fields, func(f driftField) bool { return !f.Kept }):
			o.State = driftEdited
		}
		if o.State != driftExtended || len(o.Fields) > 0 {
			d.Objects, d.Drifted = append(d.Objects, o), d.Drifted || o.State != driftExtended
		}
	}
	return redact.Strings(m.secrets, d)
}

// driftFields lists what a repair would put back, and what someone has added that it would not.
func driftFields(c *plan.Change, m masker) []driftField {
	var fields []driftField
	for _, f := range c.Fields {
		kept := f.Action == merge.Keep
		if kept && (isRoutine(f) || f.Manager == "" || f.Desired != nil) {
			continue
		}
		field := driftField{Path: f.Path, Manager: f.Manager, At: f.At, Kept: kept}
		field.Live, field.Recorded = m.field(f)
		fields = append(fields, field)
	}
	return fields
}

// Print writes the drift for people. Each value reads from the recorded one to the live one.
func (d *Drift) Print(w io.Writer, l Layout, now time.Time) error {
	s, drifted := l.Style, 0
	var lines []string
	for _, o := range d.Objects {
		if o.State != driftExtended {
			drifted++
		}
		lines = append(lines, l.sectionLines(o.section(d.Namespace, now))...)
	}
	lines = append(lines, l.noticeLines(d.Notices...)...)
	title := Line(fmt.Sprintf("%s in namespace %s", d.Name, d.Namespace))
	head := fmt.Sprintf("%s %s: no drift from revision %d in %s", s.Green("✓"), title, d.Revision, plural(d.Checked, "object"))
	if d.Drifted {
		head = s.Bold(fmt.Sprintf("%s: %d of %s drifted from revision %d", title, drifted, plural(d.Checked, "object"), d.Revision))
	}
	return writeLines(w, append([]string{head}, lines...))
}

// section tells the drift as the plan that would cause it.
func (o driftObject) section(home string, now time.Time) section {
	report := objectReport{Action: plan.Update, Problem: o.Problem, elsewhere: elsewhere(o.Ref, home)}
	switch o.State {
	case driftDeleted:
		report.Action, report.Consequence = plan.Delete, "deleted outside the release"
	case driftLeftOver:
		report.Action, report.Consequence = plan.Create, "left over from a revision that did not succeed"
	case driftExtended:
		report.Action = plan.Keep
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
		return "by no recorded manager"
	case f.At.IsZero():
		return "by " + f.Manager
	}
	return fmt.Sprintf("by %s, %s ago", f.Manager, duration.HumanDuration(max(0, now.Sub(f.At))))
}
