package release

import (
	"context"
	"slices"
	"time"

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/cause"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
)

// maxCauseTime bounds the search for causes. What it has not tried by then is reported as not known.
const maxCauseTime = 20 * time.Second

// causes finds out what is behind the changes of an upgrade, if someone is going to review its plan.
func (d *deploy) causes(ctx context.Context, op *operation, in *input, regenerates bool) *cause.Report {
	s := op.past
	switch {
	case in.chart.Plain || s.current() == nil:
		return nil
	case !d.preview && d.spec.Confirm == nil, op.plan.Unchanged():
		return &cause.Report{}
	}
	ctx, cancel := context.WithTimeout(ctx, maxCauseTime)
	defer cancel()
	opts := d.regenerating(d.renderOptions(s, d.spec, op.request.CRDs))
	upgrade := cause.Input{
		After:        cause.Side{Chart: in.chart, Values: in.values, Origins: in.origins(), Release: opts.Release, Objects: d.withHooks(op.request.Desired, op.record)},
		PostRendered: opts.PostRender != nil, Regenerates: regenerates, Now: time.Now(),
		Schemas: map[kube.Ref]*merge.Schema{}, Decoder: opts.Decoder, Render: in.Trials(ctx, opts),
	}
	for _, c := range op.plan.Changes {
		upgrade.Schemas[c.Ref] = c.Input.Schema
	}
	since := func(before *history.Record) *cause.Report {
		return cause.Find(d.upgradeFrom(before, upgrade, op.record.Extra.Templates))
	}
	report := since(s.current())
	if latest := s.Records[len(s.Records)-1]; latest != s.current() {
		return since(latest).Over(report)
	}
	return report
}

// upgradeFrom fills in what a record says of the revision before an upgrade. templates is the new chart's digest.
func (d *deploy) upgradeFrom(before *history.Record, upgrade cause.Input, templates string) cause.Input {
	objects, _ := d.decoder.recorded(before) // the plan has read them
	release := upgrade.After.Release
	release.Revision, release.IsInstall, release.IsUpgrade = before.Version, before.Version == 1, before.Version > 1
	old := &chart.Chart{Metadata: before.Chart.Metadata, Values: before.Chart.Values}
	upgrade.Before = cause.Side{Chart: old, Values: before.Config, Origins: before.Extra.Origins, Release: release, Objects: d.withHooks(objects, before)}
	upgrade.SameTemplates = before.Extra.Templates == templates
	if sources := before.StoredSources(); sources != nil {
		old.Templates, old.Files, upgrade.FilesKnown = sources.Templates, sources.Files, true
	}
	return upgrade
}

// withHooks puts the hooks first, so that an object has priority over a hook of the same name.
func (d *deploy) withHooks(objects []plan.Manifest, record *history.Record) []plan.Manifest {
	hooks, _ := d.decoder.hooks(record.Hooks) // one that cannot be read has no fields to explain
	return slices.Concat(hooks, objects)
}
