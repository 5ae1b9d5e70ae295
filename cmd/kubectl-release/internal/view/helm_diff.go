package view

import (
	"cmp"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/release"
)

// HelmDiffOptions are helm-diff's choices about what to compare and to show.
type HelmDiffOptions struct {
	ShowSecrets, DecodeSecrets bool
	StripTrailingCR            bool
	// Context is the number of unchanged lines around each change; a negative one shows the whole object.
	Context int
	// SuppressKinds and SuppressLines hide text. What they hide still counts as a change.
	SuppressKinds []string
	SuppressLines []*regexp.Regexp
}

// HelmDiff is a plan in the forms of the helm-diff plugin, which scripts and review bots read.
type HelmDiff struct {
	entries   []helmDiffEntry
	opts      HelmDiffOptions
	namespace string
}

// helmDiffEntry has the shape of helm-diff's JSON.
type helmDiffEntry struct {
	API       string `json:"api"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Change    string `json:"change"`

	before, after any
	remark        string
}

// The changes, as helm-diff names them.
const (
	helmDiffAdd    = "ADD"
	helmDiffModify = "MODIFY"
	helmDiffRemove = "REMOVE"
)

// NewHelmDiff lists the objects and the hooks that change. If none does, reasons for a new revision make an entry
// for the release itself.
func NewHelmDiff(p *release.Plan, hooks []*plan.Change, reasons []string, opts HelmDiffOptions) *HelmDiff {
	d := &HelmDiff{opts: opts, namespace: p.Namespace}
	m := newMasker(p.Secrets, opts.ShowSecrets || opts.DecodeSecrets)
	for _, c := range p.Changes {
		if c.Problem == "" && (c.Action == plan.Unchanged || c.Expired) {
			continue
		}
		o := reportObject(p, c, m, false)
		before, after := o.versions()
		e := d.entry(c.Ref, before, after, o.Consequence)
		onlyCarriageReturns := !e.differs() && !reflect.DeepEqual(before, after)
		if c.Action != plan.Update || !onlyCarriageReturns && !onlyGainsLastApplied(c, o) {
			d.entries = append(d.entries, e)
		}
	}
	for _, c := range hooks {
		before, after := m.versions(c)
		if e := d.entry(c.Ref, before, after, "a hook"); e.differs() {
			d.entries = append(d.entries, e)
		}
	}
	if d.Empty() && len(reasons) > 0 {
		d.entries = []helmDiffEntry{{
			API: "helm.sh", Kind: "Release", Namespace: p.Namespace, Name: p.Name, Change: helmDiffModify, remark: strings.Join(reasons, "; "),
		}}
	}
	return d
}

// onlyGainsLastApplied is true of an unchanged object that Helm made. It is false of one that was edited by hand to what
// the chart now says: its annotation is rewritten, and the release must record that.
func onlyGainsLastApplied(c *plan.Change, o objectReport) bool {
	// The two versions cannot tell, since a controller may have written between our read and the dry run.
	unchanged := !c.Adopted && !slices.ContainsFunc(o.Fields, fieldReport.changes)
	return unchanged && c.Live.GetAnnotations()[corev1.LastAppliedConfigAnnotation] == ""
}

func (d *HelmDiff) entry(ref kube.Ref, before, after any, remark string) helmDiffEntry {
	e := helmDiffEntry{
		API: cmp.Or(ref.Group, "v1"), Kind: ref.Kind, Namespace: cmp.Or(ref.Namespace, d.namespace), Name: ref.Name, Change: helmDiffModify,
		before: d.shown(ref, before), after: d.shown(ref, after), remark: remark,
	}
	if before == nil {
		e.Change = helmDiffAdd
	} else if after == nil {
		e.Change = helmDiffRemove
	}
	return e
}

func (e helmDiffEntry) differs() bool { return !reflect.DeepEqual(e.before, e.after) }

func (d *HelmDiff) shown(ref kube.Ref, object any) any {
	if data := without(object)["data"]; d.opts.DecodeSecrets && ref.Group == "" && ref.Kind == "Secret" && data != nil {
		secret := without(object)
		secret["data"] = mapStrings(data, func(text string) any { return decoded(text) })
		object = secret
	}
	if d.opts.StripTrailingCR {
		return mapStrings(object, func(text string) any { return strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\r") })
	}
	return object
}

// mapStrings returns a copy of value with each of its strings replaced.
func mapStrings(value any, replace func(string) any) any {
	switch value := value.(type) {
	case string:
		return replace(value)
	case map[string]any:
		mapped := make(map[string]any, len(value))
		for key, each := range value {
			mapped[key] = mapStrings(each, replace)
		}
		return mapped
	case []any:
		mapped := make([]any, len(value))
		for i, each := range value {
			mapped[i] = mapStrings(each, replace)
		}
		return mapped
	}
	return value
}

// Empty reports whether there is no change.
func (d *HelmDiff) Empty() bool { return len(d.entries) == 0 }

func (e helmDiffEntry) title() string {
	return Line(fmt.Sprintf("%s, %s, %s (%s)", e.Namespace, e.Name, e.Kind, e.API))
}

// Print writes each change as a diff of the object's YAML.
func (d *HelmDiff) Print(w io.Writer, style Style) error {
	headings := map[string]string{helmDiffAdd: "has been added:", helmDiffModify: "has changed:", helmDiffRemove: "has been removed:"}
	var lines []string
	for _, e := range d.entries {
		heading := headings[e.Change]
		body, allSuppressed := d.body(e, style)
		if allSuppressed {
			heading = "has changed, but diff is empty after suppression."
		}
		lines = append(lines, style.Yellow(e.title()+" "+heading))
		if e.remark != "" {
			lines = append(lines, style.Dim("  # "+Line(e.remark)))
		}
		lines = append(lines, body...)
	}
	return writeLines(w, lines)
}

func (d *HelmDiff) body(e helmDiffEntry, style Style) (lines []string, allSuppressed bool) {
	if slices.ContainsFunc(d.opts.SuppressKinds, func(kind string) bool { return strings.EqualFold(kind, e.Kind) }) {
		return []string{style.Yellow("+ Changes suppressed on sensitive content of type " + Line(e.Kind))}, false
	}
	context := d.opts.Context
	if all := strings.Count(yamlText(e.before), "\n"); context < 0 || context > all {
		context = all
	}
	diff := lineDiff(e.before, e.after, context)
	changesShown := false
	for _, line := range diff {
		switch {
		case line.mark == '@':
			lines = append(lines, "...")
		case !slices.ContainsFunc(d.opts.SuppressLines, func(pattern *regexp.Regexp) bool { return pattern.MatchString(line.text) }):
			lines = append(lines, style.diffLine(line.mark, line.String()))
			changesShown = changesShown || line.mark != ' '
		}
	}
	if !changesShown {
		return nil, len(diff) > 0
	}
	return lines, false
}

// PrintSimple writes one line for each change, and their count.
func (d *HelmDiff) PrintSimple(w io.Writer, style Style) error {
	endings := map[string]string{helmDiffAdd: "to be added.", helmDiffModify: "to be changed.", helmDiffRemove: "to be removed."}
	var lines []string
	count := map[string]int{}
	for _, e := range d.entries {
		lines = append(lines, style.Yellow(e.title()+" "+endings[e.Change]))
		count[e.Change]++
	}
	total := fmt.Sprintf("Plan: %d to add, %d to change, %d to destroy.", count[helmDiffAdd], count[helmDiffModify], count[helmDiffRemove])
	return writeLines(w, append(lines, total))
}

// PrintJSON writes the list of changes, without their text.
func (d *HelmDiff) PrintJSON(w io.Writer) error {
	return JSON(w, d.entries)
}
