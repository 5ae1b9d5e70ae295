package view

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/chart/values"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/release"
)

// Revision is one row of Releases or History. Its Summary is empty if the record could not be read.
type Revision struct {
	Revision *history.Revision
	history.Summary
}

func (r Revision) chart() (nameAndVersion, appVersion string) {
	if r.Chart == nil {
		return "MISSING", "MISSING"
	}
	return r.Chart.Name + "-" + r.Chart.Version, r.Chart.AppVersion
}

// Releases is the result of list, in Helm's shapes.
type Releases struct {
	Rows             []Revision
	Style            Style
	Short, NoHeaders bool
	TimeFormat       string
}

type listedRelease struct {
	Name       string         `json:"name"`
	Namespace  string         `json:"namespace"`
	Revision   string         `json:"revision"`
	Updated    string         `json:"updated"`
	Status     history.Status `json:"status"`
	Chart      string         `json:"chart"`
	AppVersion string         `json:"app_version"`
}

func (l Releases) listed(row Revision) listedRelease {
	r := row.Revision
	listed := listedRelease{Name: r.Name, Namespace: r.Namespace, Revision: strconv.Itoa(r.Version), Updated: "-", Status: r.Status}
	listed.Chart, listed.AppVersion = row.chart()
	switch at := row.Info.LastDeployed; {
	case at.IsZero():
	case l.TimeFormat != "":
		listed.Updated = at.Format(l.TimeFormat)
	default:
		listed.Updated = at.String()
	}
	return listed
}

// MarshalJSON implements json.Marshaler.
func (l Releases) MarshalJSON() ([]byte, error) {
	items := make([]any, len(l.Rows))
	for i, row := range l.Rows {
		if items[i] = row.Revision.Name; !l.Short {
			items[i] = l.listed(row)
		}
	}
	return json.Marshal(items)
}

// Print writes the table.
func (l Releases) Print(w io.Writer) error {
	var rows [][]string
	if !l.Short && !l.NoHeaders {
		rows = append(rows, []string{"NAME", "NAMESPACE", "REVISION", "UPDATED", "STATUS", "CHART", "APP VERSION"})
	}
	for _, row := range l.Rows {
		r := l.listed(row)
		cells := []string{Line(r.Name), Line(r.Namespace), r.Revision, Line(r.Updated), l.Style.releaseStatus(r.Status), Line(r.Chart), Line(r.AppVersion)}
		if l.Short {
			cells = cells[:1]
		}
		rows = append(rows, cells)
	}
	return TabbedTable(w, rows)
}

// History is the result of history, in Helm's shapes.
type History struct {
	Rows         []Revision
	Style        Style
	ShowRollback bool
	// Changelog, if set, adds who made each revision and what is new in it.
	Changelog map[int]release.ChangelogEntry
}

// MarshalJSON implements json.Marshaler.
func (h History) MarshalJSON() ([]byte, error) {
	type item struct {
		Revision    int            `json:"revision"`
		Updated     time.Time      `json:"updated,omitzero"`
		Status      history.Status `json:"status"`
		Chart       string         `json:"chart"`
		AppVersion  string         `json:"app_version"`
		Rollback    int            `json:"rollback_revision,omitempty"`
		Description string         `json:"description"`
		history.Deployer
		Changes string `json:"changes,omitempty"`
	}
	items := make([]item, len(h.Rows))
	for i, row := range h.Rows {
		name, appVersion := row.chart()
		entry := h.Changelog[row.Revision.Version]
		items[i] = item{
			row.Revision.Version, row.Info.LastDeployed.Time, row.Revision.Status, name, appVersion,
			row.Info.RollbackRevision, row.Info.Description, entry.Deployer, entry.Changes,
		}
	}
	return json.Marshal(items)
}

// Print writes the table.
func (h History) Print(w io.Writer) error {
	rows := [][]string{{"REVISION", "UPDATED", "STATUS", "CHART", "APP VERSION", "ROLLBACK", "DESCRIPTION"}}
	for _, row := range h.Rows {
		name, appVersion := row.chart()
		updated := "-"
		if !row.Info.LastDeployed.IsZero() {
			updated = row.Info.LastDeployed.Format(time.ANSIC)
		}
		rollback := ""
		if row.Info.RollbackRevision > 0 {
			rollback = strconv.Itoa(row.Info.RollbackRevision)
		}
		description := strings.Join(strings.Fields(row.Info.Description), " ") // an error may have several lines
		rows = append(rows, []string{strconv.Itoa(row.Revision.Version), updated, h.Style.releaseStatus(row.Revision.Status), Line(name), Line(appVersion), rollback, Line(description)})
	}
	if h.Changelog != nil { // ahead of the description, which may be long
		rows[0] = slices.Insert(rows[0], len(rows[0])-1, "USER", "JOB", "CHANGES")
		for i, row := range h.Rows {
			entry, cells := h.Changelog[row.Revision.Version], rows[i+1]
			rows[i+1] = slices.Insert(cells, len(cells)-1, Line(cmp.Or(entry.User, "-")), Line(cmp.Or(entry.Job, "-")), Line(cmp.Or(entry.Changes, "-")))
		}
	}
	if !h.ShowRollback {
		column := slices.Index(rows[0], "ROLLBACK")
		for i := range rows {
			rows[i] = slices.Delete(rows[i], column, column+1)
		}
	}
	return TabbedTable(w, rows)
}

// TabbedTable is Table with Helm's layout, on which scripts rely: padded cells with a tab between them.
func TabbedTable(w io.Writer, rows [][]string) error {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], Width(cell))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		cells := slices.Clone(row)
		for i := range len(cells) - 1 {
			cells[i] = Pad(cells[i], widths[i])
		}
		lines[n] = strings.Join(cells, "\t")
	}
	return writeLines(w, lines)
}

// Metadata is the result of get metadata, in Helm's shapes.
type Metadata struct {
	Name         string              `json:"name"`
	Chart        string              `json:"chart"`
	Version      string              `json:"version"`
	AppVersion   string              `json:"appVersion"`
	Annotations  map[string]string   `json:"annotations,omitempty"`
	Labels       map[string]string   `json:"labels,omitempty"`
	Dependencies []*chart.Dependency `json:"dependencies,omitempty"`
	Namespace    string              `json:"namespace"`
	Revision     int                 `json:"revision"`
	Status       history.Status      `json:"status"`
	DeployedAt   string              `json:"deployedAt"`
	ApplyMethod  string              `json:"applyMethod,omitempty"`
}

// NewMetadata returns the metadata of a record that has the given labels.
func NewMetadata(r *history.Record, labels map[string]string) Metadata {
	c := r.Chart.Metadata
	return Metadata{
		Name: r.Name, Namespace: r.Namespace, Revision: r.Version, Status: r.Info.Status, Labels: labels,
		Chart: c.Name, Version: c.Version, AppVersion: c.AppVersion, Annotations: c.Annotations, Dependencies: c.Dependencies,
		DeployedAt: r.Info.LastDeployed.Format(time.RFC3339), ApplyMethod: r.ApplyMethod,
	}
}

// Print writes one line for each field.
func (m Metadata) Print(w io.Writer) error {
	var dependencies []string
	for _, dependency := range m.Dependencies {
		if dependency != nil {
			dependencies = append(dependencies, dependency.Name)
		}
	}
	slices.Sort(dependencies)
	method := map[string]string{"": "client-side apply (defaulted)", "csa": "client-side apply", "ssa": "server-side apply"}[m.ApplyMethod]
	lines := []string{
		"NAME: " + m.Name, "CHART: " + m.Chart, "VERSION: " + m.Version, "APP_VERSION: " + m.AppVersion,
		"ANNOTATIONS: " + joinPairs(m.Annotations), "LABELS: " + joinPairs(m.Labels), "DEPENDENCIES: " + strings.Join(dependencies, ","),
		"NAMESPACE: " + m.Namespace, fmt.Sprint("REVISION: ", m.Revision), "STATUS: " + string(m.Status),
		"DEPLOYED_AT: " + m.DeployedAt, "APPLY_METHOD: " + method,
	}
	return writeLines(w, []string{Text(strings.Join(lines, "\n"))})
}

func joinPairs(pairs map[string]string) string {
	var joined []string
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		joined = append(joined, key+"="+pairs[key])
	}
	return strings.Join(joined, ",")
}

// Origins prints each value with the place where it was set.
func Origins(w io.Writer, s Style, entries []values.Entry) error {
	rows := [][]string{{"KEY", "SET BY", "VALUE"}}
	for _, entry := range entries {
		var value strings.Builder
		encoder := json.NewEncoder(&value)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(entry.Value); err != nil {
			return err
		}
		rows = append(rows, []string{Line(entry.Path), s.Dim(Line(entry.Origin)), Line(strings.TrimSpace(value.String()))})
	}
	return Table(w, rows)
}
