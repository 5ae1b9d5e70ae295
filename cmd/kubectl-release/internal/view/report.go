package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/cause"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/redact"
	"example.com/kubectl-release/pkg/release"
	"example.com/kubectl-release/pkg/rollout"
)

// ReportOptions say what a Report holds.
type ReportOptions struct {
	// ShowSecrets leaves the values of Secrets as they are.
	ShowSecrets bool
	// Only and Skip hold KIND or KIND/NAME. With no Only, every object that Skip does not name is reported.
	Only, Skip []string

	// publishable leaves out all values but images and counts.
	publishable bool
}

// Report is a plan as it may be shown. Every format prints a Report and never the plan itself, so Secrets are
// masked in one place. It is also the shape of -o json.
type Report struct {
	Title     string            `json:"-"`
	Operation release.Operation `json:"operation,omitempty"`
	Name      string            `json:"name"`
	Namespace string            `json:"namespace"`
	From      int               `json:"fromRevision,omitempty"` // set if two recorded revisions are compared
	Revision  int               `json:"revision"`
	// Changed is false if carrying out the reported part of the plan would do nothing.
	Changed bool           `json:"changed"`
	Summary planSummary    `json:"summary"`
	Objects []objectReport `json:"objects"` // unchanged ones are only counted
	// HookChanges are the hooks that differ from those of the revision before, and Hooks those that will run.
	HookChanges []objectReport `json:"hookChanges,omitempty"`
	Hooks       []hookReport   `json:"hooks,omitempty"`
	Reasons     []string       `json:"reasons,omitempty"`
	Notices     []string       `json:"notices,omitempty"`
	// NoEffect lists the changed values that make no difference to any object.
	NoEffect []cause.Cause `json:"noEffect,omitempty"`

	// refs names all objects and changed hooks, whether they are reported or not.
	refs []kube.Ref
}

type planSummary struct {
	Create    int `json:"create"`
	Update    int `json:"update"`
	Recreate  int `json:"recreate"`
	Delete    int `json:"delete"`
	Keep      int `json:"keep"`
	Unchanged int `json:"unchanged"`
	Reverted  int `json:"reverted"`          // fields, not objects
	Skipped   int `json:"skipped,omitempty"` // changes that Only or Skip hide
	// LastApplied counts the objects of which only the last-applied annotation is written.
	LastApplied int `json:"lastApplied,omitempty"`
}

type objectReport struct {
	kube.Ref
	Action plan.Action `json:"action"`
	Source string      `json:"source,omitempty"`
	Hook   string      `json:"hook,omitempty"` // the events of a hook
	// Consequence says what happens to the object's pods, or why it is deleted, kept or adopted.
	Consequence string           `json:"consequence,omitempty"`
	Causes      []cause.Cause    `json:"causes,omitempty"` // of an object that is newly rendered, or no longer
	Rollout     *rollout.Effect  `json:"rollout,omitempty"`
	Notes       []string         `json:"notes,omitempty"`
	Problem     string           `json:"problem,omitempty"`
	Fields      []fieldReport    `json:"fields,omitempty"`
	Manifest    any              `json:"manifest,omitempty"` // of an object that is created
	Schema      *plan.CRDSummary `json:"schema,omitempty"`

	onlyLastApplied bool
	// namespaceSuffix follows the name of an object that is not in the release's namespace.
	namespaceSuffix string
	// versions returns the whole object, masked, as it is and as it will be. Few formats need it.
	versions func() (before, after any)
	// savedDiff takes the place of versions in a saved plan.
	savedDiff []string
}

type fieldReport struct {
	Path    string        `json:"path"`
	Action  merge.Action  `json:"action"`
	Before  any           `json:"before,omitempty"`
	After   any           `json:"after,omitempty"`
	Cause   string        `json:"cause"`
	Causes  []cause.Cause `json:"causes,omitempty"`
	Manager string        `json:"manager,omitempty"`
	At      time.Time     `json:"at,omitzero"`

	text *fieldText // set by withBlocks
}

type hookReport struct {
	Event string `json:"event"`
	Kind  string `json:"kind"`
	Name  string `json:"name"`
}

// NewReport prepares a plan for printing.
func NewReport(p *release.Plan, opts ReportOptions) *Report {
	return wholeReport(p, opts).filtered(opts)
}

// wholeReport has an entry for each object, changed or not, and no counts.
func wholeReport(p *release.Plan, opts ReportOptions) *Report {
	r := &Report{
		Title:     planTitle(p),
		Operation: p.Operation, Name: p.Name, Namespace: p.Namespace, Revision: p.Revision,
		Reasons: p.Reasons,
	}
	r.NoEffect, r.Notices = noEffect(p)
	unchanged, m := p.Unchanged(), newMasker(p.Secrets, opts.ShowSecrets)
	for _, c := range p.Changes {
		o := objectReport{Ref: c.Ref, Action: plan.Unchanged}
		if c.Problem != "" || (c.Action != plan.Unchanged || len(c.Notes) > 0) && (!c.Expired || !unchanged) {
			o = reportObject(p, c, m, opts.publishable)
		}
		r.Objects = append(r.Objects, o)
	}
	if !unchanged {
		r.Hooks = reportHooks(p)
	}
	if !opts.publishable {
		for _, c := range p.HookChanges(true) {
			r.HookChanges = append(r.HookChanges, reportObject(p, c, m, false))
		}
	}
	return redact.Strings(m.secrets, r)
}

// filtered takes a whole report, and returns the entries that are selected and worth showing, with the counts.
func (r *Report) filtered(opts ReportOptions) *Report {
	part := *r
	part.Objects, part.HookChanges, part.Summary = []objectReport{}, nil, planSummary{}
	// A filter asks about objects, so a revision that only has other values is then no difference.
	part.Changed = len(r.Reasons) > 0 && len(opts.Only)+len(opts.Skip) == 0
	for _, o := range slices.Concat(r.Objects, r.HookChanges) {
		part.refs = append(part.refs, o.Ref)
		differs := o.Action != plan.Unchanged && o.Action != plan.Keep && !o.onlyLastApplied
		switch {
		case !opts.selects(o.Ref):
			if differs {
				part.Summary.Skipped++
			}
			continue
		case o.Hook != "":
			part.HookChanges = append(part.HookChanges, o)
		case o.onlyLastApplied:
			part.Summary.LastApplied++
		case o.Action == plan.Unchanged && o.Problem == "" && len(o.Notes) == 0:
			part.Summary.Unchanged++
		default:
			part.add(o)
		}
		// A test hook that renders differently each time does not cause a new revision.
		part.Changed = part.Changed || differs && (o.Hook == "" || len(r.Reasons) > 0)
	}
	return &part
}

// Refs names all objects, changed hooks and hooks that will run, whether a filter has left them out or not.
func (r *Report) Refs() []kube.Ref {
	refs := slices.Clone(r.refs)
	for _, hook := range r.Hooks {
		refs = append(refs, kube.Ref{Kind: hook.Kind, Name: hook.Name})
	}
	return refs
}

// NewComparison prepares the differences between revision from and the revision of plan. They are history, so
// nothing is said about pods.
func NewComparison(p *release.Plan, from int, opts ReportOptions) *Report {
	r := NewReport(p, opts)
	r.Title = fmt.Sprintf("%s in namespace %s, revision %d → %d", p.Name, p.Namespace, from, p.Revision)
	r.Operation, r.From = "", from
	for i := range r.Objects {
		r.Objects[i].Consequence, r.Objects[i].Rollout = "", nil
	}
	return r
}

func (opts ReportOptions) selects(ref kube.Ref) bool {
	return (len(opts.Only) == 0 || slices.ContainsFunc(opts.Only, ref.Matches)) && !slices.ContainsFunc(opts.Skip, ref.Matches)
}

func planTitle(p *release.Plan) string {
	title := fmt.Sprintf("Plan: %s %s in namespace %s", p.Operation, p.Name, p.Namespace)
	if p.Replanned {
		return "The cluster has changed since the plan was made. These changes are now different:"
	}
	if p.Operation == release.Uninstall || p.Unchanged() {
		return title
	}
	return fmt.Sprintf("%s, revision %d", title, p.Revision)
}

func (r *Report) add(o objectReport) {
	r.Objects = append(r.Objects, o)
	s := &r.Summary
	switch o.Action {
	case plan.Create:
		s.Create++
	case plan.Update:
		s.Update++
	case plan.Recreate:
		s.Recreate++
	case plan.Delete:
		s.Delete++
	case plan.Keep:
		s.Keep++
	case plan.Unchanged:
		s.Unchanged++
	}
	for _, f := range o.Fields {
		if f.Action == merge.Revert {
			s.Reverted++
		}
	}
}

func reportObject(p *release.Plan, c *plan.Change, m masker, publishable bool) objectReport {
	o := objectReport{Ref: c.Ref, Action: c.Action, Source: c.Source, Notes: c.Notes, Problem: c.Problem}
	o.namespaceSuffix = namespaceSuffix(c.Ref, p.Namespace)
	o.versions = func() (before, after any) { return m.versions(c) }
	for _, f := range c.Fields {
		if isRoutine(f) || publishable && f.Action == merge.Keep && f.Path != "spec.replicas" {
			continue
		}
		field := fieldReport{Path: f.Path, Action: f.Action, Manager: f.Manager, At: f.At}
		field.Cause, field.Causes = fieldCause(p, c.Ref, f)
		if !publishable || isImageOrCount(f) {
			field.Before, field.After = m.field(f)
		}
		o.Fields = append(o.Fields, field)
	}
	if c.Action == plan.Create && !publishable {
		_, o.Manifest = o.versions()
	}
	if !publishable {
		o.Schema = m.schema(c.CRDSummary())
	}
	var reason string
	reason, o.Causes = objectCause(p, c)
	if c.Hook != nil {
		o.Hook, o.Consequence = c.Hook.Event, joinPresent("; ", c.Hook.Event+" hook", reason)
		return o
	}
	var pods string
	if effect, ok := effectOf(p, c); ok && c.Writes() && c.Problem == "" {
		o.Rollout, pods = &effect, effectText(effect)
		if c.Action == plan.Recreate {
			pods = recreateText(c.Ref, effect)
		}
	}
	if o.Consequence = joinPresent("; ", reason, pods); c.TakesOver() {
		o.Consequence = joinPresent("; ", o.Consequence, "moves to server-side apply")
	}
	o.onlyLastApplied = c.Action == plan.Update && o.Consequence+o.Problem == "" && len(o.Notes) == 0 && !c.Adopted &&
		!slices.ContainsFunc(c.Fields, func(f merge.Field) bool { return f.Action != merge.Keep })
	return o
}

// effectOf also counts the pods that stop when a workload is deleted.
func effectOf(p *release.Plan, c *plan.Change) (rollout.Effect, bool) {
	if c.Action != plan.Delete || p.Request().Cascade == metav1.DeletePropagationOrphan {
		return c.Effect()
	}
	now, isWorkload := rollout.Replaces(c.Live, c.Live)
	return rollout.Effect{Removed: now.Budget.Replicas}, isWorkload
}

// isRoutine also hides the restartedAt annotation of a rolling restart, because it is always kept.
func isRoutine(f merge.Field) bool {
	return f.Routine() || f.MarksRestart()
}

func namespaceSuffix(ref kube.Ref, releaseNamespace string) string {
	if ref.Namespace == "" || ref.Namespace == releaseNamespace {
		return ""
	}
	return " in " + ref.Namespace
}

func (f fieldReport) changes() bool { return f.Action != merge.Keep }

func (f fieldReport) shortPath() string { return merge.Field{Path: f.Path}.ShortPath() }

// isImageOrCount picks the fields whose values a deploy's log may show.
func isImageOrCount(f merge.Field) bool {
	is := func(test func(any) bool) bool {
		return !f.Secret && (f.Live == nil || test(f.Live)) && (f.Desired == nil || test(f.Desired))
	}
	switch f.Path {
	case "spec.replicas", "spec.minReplicas", "spec.maxReplicas", "spec.parallelism", "spec.completions":
		return is(func(v any) bool { _, isNumber := v.(int64); return isNumber })
	}
	inContainer := strings.Contains(strings.ToLower(f.Path), "containers[") && strings.HasSuffix(f.Path, "].image")
	return (inContainer || f.Path == "spec.image") && is(func(v any) bool { _, isText := v.(string); return isText })
}

// reportHooks names the event of each hook. One that is both a pre- and a post- hook is in the plan twice.
func reportHooks(p *release.Plan) []hookReport {
	var hooks []hookReport
	for _, h := range p.Hooks {
		hooks = append(hooks, hookReport{Event: h.Events[0], Kind: h.Kind, Name: h.Name})
	}
	return hooks
}
