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

// recordedCauses finds out what is behind the changes from one stored revision to another. It returns nil if the
// later record has no chart to render.
func (r *Release) recordedCauses(ctx context.Context, kinds *kube.Discovery, before, after *history.Record, schemas map[kube.Ref]*merge.Schema) *cause.Report {
	side, filesKnown := r.recordedSide(after)
	if !filesKnown {
		return nil
	}
	// No record holds subcharts. A template that needs one fails, which leaves its causes open.
	side.Chart.Metadata = new(*side.Chart.Metadata)
	side.Chart.Metadata.Dependencies = nil
	prepared, err := chart.Prepare(side.Chart, side.Values, chart.PrepareOptions{SkipSchema: true})
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, maxCauseTime)
	defer cancel()
	opts := chart.RenderOptions{Capabilities: chart.Capabilities{KubeVersion: kubeVersionOf(kinds), APIVersions: kinds.APIVersions()}}
	upgrade := cause.Input{After: side, Now: time.Now(), Schemas: schemas, Decoder: &r.decoder.Decoder, Render: prepared.Trials(ctx, opts)}
	return cause.Find(r.upgradeFrom(before, upgrade, after.Extra.Templates))
}

// upgradeFrom fills in what a record says of the revision before an upgrade. templates is the new chart's digest.
func (r *Release) upgradeFrom(before *history.Record, upgrade cause.Input, templates string) cause.Input {
	upgrade.Before, upgrade.FilesKnown = r.recordedSide(before)
	upgrade.SameTemplates = before.Extra.Templates == templates
	return upgrade
}

// recordedSide also reports whether the record has the chart's templates and files.
func (r *Release) recordedSide(record *history.Record) (cause.Side, bool) {
	objects, _ := r.decoder.recorded(record) // the caller has read them
	side := cause.Side{
		Chart:  &chart.Chart{Metadata: record.Chart.Metadata, Values: record.Chart.Values},
		Values: record.Config, Origins: record.Extra.Origins, Objects: r.withHooks(objects, record),
		Release: chart.Release{Name: r.name, Namespace: r.namespace, Revision: record.Version, IsInstall: record.Version == 1, IsUpgrade: record.Version > 1},
	}
	sources := record.StoredSources()
	if sources != nil {
		side.Chart.Templates, side.Chart.Files = sources.Templates, sources.Files
	}
	return side, sources != nil
}

// withHooks puts the hooks first, so that an object has priority over a hook of the same name.
func (r *Release) withHooks(objects []plan.Manifest, record *history.Record) []plan.Manifest {
	hooks, _ := r.decoder.hooks(record.Hooks) // one that cannot be read has no fields to explain
	return slices.Concat(hooks, objects)
}
