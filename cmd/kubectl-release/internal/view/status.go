package view

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/chart/values"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/release"
	"example.com/kubectl-release/pkg/rollout"
)

// Status is a revision as Helm's status, install, upgrade and get all print it. Print writes the form for
// people, and JSON and YAML take it as it is.
type Status struct {
	Record *history.Record
	Style  Style
	// Holder says who is working on the revision.
	Holder *history.Holder
	// Resources is the live objects.
	Resources []*release.Resources
	// Rollouts says where the workloads stand, for people.
	Rollouts []rollout.Event
	// Chart adds the chart's name and versions, Values the user's and the computed values, and Manifest the hooks
	// and the manifest.
	Chart, Values, Manifest bool
	HideNotes               bool
	// HideChart leaves the chart out of JSON and YAML.
	HideChart bool
	// Outcome adds the member "result" to JSON and YAML. With it, there need be no Record.
	Outcome *release.Outcome
}

// MarshalJSON gives the record in Helm's shape.
func (s Status) MarshalJSON() ([]byte, error) {
	if s.Record == nil {
		return json.Marshal(map[string]any{"result": s.Outcome})
	}
	record := *s.Record
	record.Extra = history.Extra{}
	if s.Outcome != nil {
		var err error
		if record.Unknown, err = json.Marshal(map[string]any{"result": s.Outcome}); err != nil {
			return nil, err
		}
	}
	if resources := resourcesByKind(s.Resources); len(resources) > 0 {
		var err error
		if record.Info.Unknown, err = json.Marshal(map[string]any{"resources": resources}); err != nil {
			return nil, err
		}
	}
	if s.HideChart {
		record.Content = &history.Content{Config: record.Config, Manifest: record.Manifest}
	}
	return record.JSON()
}

// Print writes the whole status.
func (s Status) Print(w io.Writer) error {
	if err := s.printHeader(w); err != nil {
		return err
	}
	if err := Resources(w, s.Style, s.Resources); err != nil {
		return err
	}
	if len(s.Rollouts) > 0 {
		if err := cmp.Or(writeLines(w, []string{"ROLLOUTS:"}), Rollouts(w, s.Style, s.Rollouts), writeLines(w, []string{""})); err != nil {
			return err
		}
	}
	return s.printDetails(w)
}

// printHeader writes the lines that say which revision this is, and how it went.
func (s Status) printHeader(w io.Writer) error {
	r := s.Record
	lines := []string{"NAME: " + Line(r.Name)}
	if !r.Info.LastDeployed.IsZero() {
		lines = append(lines, "LAST DEPLOYED: "+r.Info.LastDeployed.Format(time.ANSIC))
	}
	lines = append(lines, "NAMESPACE: "+Line(r.Namespace), "STATUS: "+s.Style.releaseStatus(r.Info.Status), fmt.Sprint("REVISION: ", r.Version))
	if s.Chart {
		chart := r.Chart.Metadata
		lines = append(lines, "CHART: "+Line(chart.Name), "VERSION: "+Line(chart.Version), "APP_VERSION: "+Line(chart.AppVersion))
	}
	lines = append(lines, "DESCRIPTION: "+Text(r.Info.Description))
	if s.Holder != nil {
		lines = append(lines, "LOCK: "+Line(s.Holder.String()))
	}
	return writeLines(w, lines)
}

// printDetails writes what follows the header: test results, the optional sections and the notes.
func (s Status) printDetails(w io.Writer) error {
	r := s.Record
	var out strings.Builder
	writeTestSuites(&out, r.Hooks)
	if s.Values {
		if err := Values(&out, r.Config, false); err != nil {
			return err
		}
		out.WriteString("\n")
		if err := Values(&out, values.Coalesce(r.Chart.Values, r.Config), true); err != nil {
			return err
		}
		out.WriteString("\n")
	}
	if s.Manifest {
		fmt.Fprintf(&out, "HOOKS:\n%sMANIFEST:\n%s\n", HookManifests(r.Hooks), r.Manifest)
	}
	if !s.HideNotes && r.Info.Notes != "" {
		fmt.Fprintf(&out, "NOTES:\n%s\n", strings.TrimSpace(r.Info.Notes))
	}
	_, err := io.WriteString(w, Text(strings.ReplaceAll(out.String(), "\r\n", "\n")))
	return err
}

func writeTestSuites(out *strings.Builder, hooks []history.Hook) {
	tests := slices.DeleteFunc(slices.Clone(hooks), func(h history.Hook) bool { return !slices.Contains(h.Events, chart.TestHook) })
	if len(tests) == 0 {
		out.WriteString("TEST SUITE: None\n")
	}
	for _, test := range tests {
		if run := test.LastRun; !run.StartedAt.IsZero() {
			fmt.Fprintf(out, "TEST SUITE:     %s\nLast Started:   %s\nLast Completed: %s\nPhase:          %s\n",
				Line(test.Name), run.StartedAt.Format(time.ANSIC), run.CompletedAt.Format(time.ANSIC), run.Phase)
		}
	}
}

// HookManifests returns hooks as one YAML stream.
func HookManifests(hooks []history.Hook) string {
	var out strings.Builder
	for _, hook := range hooks {
		fmt.Fprintf(&out, "---\n# Source: %s\n%s\n", hook.Path, hook.Manifest)
	}
	return out.String()
}

// Values prints a release's values under Helm's heading for the user's own, or for computed ones.
func Values(w io.Writer, table map[string]any, computed bool) error {
	heading := "USER-SUPPLIED VALUES:"
	if computed {
		heading = "COMPUTED VALUES:"
	}
	if err := writeLines(w, []string{heading}); err != nil {
		return err
	}
	return YAML(w, table)
}

func (s Style) releaseStatus(status history.Status) string {
	text := Line(string(status))
	switch {
	case status == history.Deployed:
		return s.Green(text)
	case status == history.Failed:
		return s.Red(text)
	case status.IsPending(), status == history.Uninstalling:
		return s.Yellow(text)
	}
	return text
}
