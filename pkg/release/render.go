package release

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/kubectl-release/pkg/apply"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/chart/values"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
)

// input is a chart with the values that a deploy uses, ready to render.
type input struct {
	*chart.Prepared
	// chart is the spec's, with the earlier defaults if those are reused.
	chart   *chart.Chart
	values  map[string]any
	origins func() values.Origins
}

// usesEarlierValues reports whether the input depends on the history.
func (spec Spec) usesEarlierValues() bool {
	upgrades := spec.Mode == InstallOrUpgrade || spec.Mode == UpgradeOnly
	return upgrades && spec.Reuse != ReuseNothing && (spec.Reuse != ReuseIfNoneGiven || len(spec.Values) == 0)
}

// prepare merges the spec's values over those of the revision before, which may be nil.
func (spec Spec) prepare(before *history.Record) (*input, error) {
	in, c := &input{values: spec.Values, origins: spec.Origins}, spec.Chart
	if in.origins == nil {
		in.origins = func() values.Origins { return nil }
	}
	if before != nil && spec.usesEarlierValues() {
		given := in.origins
		in.values = values.Merge(before.Config, spec.Values)
		in.origins = func() values.Origins { return given().Over(before.Extra.Origins) }
		if spec.Reuse == ReuseAllValues {
			frozen := *c
			frozen.Values, c = values.Coalesce(before.Chart.Values, before.Config), &frozen
		} else {
			in.values = withoutWithdrawn(in.values, before.Config)
		}
	}
	in.chart = c
	var err error
	in.Prepared, err = chart.Prepare(c, in.values, chart.PrepareOptions{SkipSchema: spec.SkipSchema, Origins: in.origins, Redactor: spec.Secrets})
	return in, err
}

// withoutWithdrawn drops each null for a key that the user had set before. As in Helm, that null withdraws the
// value, and the chart's default applies again.
func withoutWithdrawn(merged, earlier map[string]any) map[string]any {
	merged = maps.Clone(merged)
	for key, value := range merged {
		if table, ok := value.(map[string]any); ok {
			below, _ := earlier[key].(map[string]any)
			merged[key] = withoutWithdrawn(table, below)
		} else if value == nil && earlier[key] != nil {
			delete(merged, key)
		}
	}
	return merged
}

// inputs returns a function that gives the spec's input for a snapshot. What needs no history is done at once.
func (spec Spec) inputs() (func(*snapshot) (*input, error), error) {
	if spec.usesEarlierValues() {
		return func(s *snapshot) (*input, error) { return spec.prepare(s.current()) }, nil
	}
	in, err := spec.prepare(nil)
	return func(*snapshot) (*input, error) { return in, nil }, err
}

// Render renders the spec as its deploy would, with the cluster's capabilities and lookups, and writes nothing.
// It refuses kinds that neither the cluster nor the chart defines. If spec.Render.Release has a name, templates see that.
func (r *Release) Render(ctx context.Context, spec Spec) (*chart.Rendered, error) {
	spec.DryRun, spec.Secrets = DryRunServer, r.Secrets
	s, err := r.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	in, err := spec.prepare(s.current())
	if err != nil {
		return nil, err
	}
	crds, err := r.crdsOf(s, spec, in)
	if err != nil {
		return nil, err
	}
	opts := r.renderOptions(s, spec, crds.toPlan)
	if spec.Render.Release.Name != "" {
		opts.Release = spec.Render.Release
	}
	rendered, err := in.Render(ctx, opts)
	if err != nil {
		return nil, err
	}
	return rendered, checkServed(rendered.Documents, opts.Capabilities.APIVersions)
}

func checkServed(documents []chart.Document, served []string) error {
	manifests, err := Manifests(documents)
	for _, m := range manifests {
		for _, res := range plan.ResourcesOf(m.Object) {
			served = append(served, res.APIVersion()+"/"+res.Kind)
		}
	}
	for _, m := range manifests {
		if !slices.Contains(served, m.Object.GetAPIVersion()+"/"+m.Object.GetKind()) {
			return fmt.Errorf("%s: the cluster does not serve %s in %s; install its CRD first", m.Source, m.Object.GetKind(), m.Object.GetAPIVersion())
		}
	}
	return err
}

func (r *Release) crdsOf(s *snapshot, spec Spec, in *input) (crdDocuments, error) {
	if spec.SkipCRDs {
		return crdDocuments{}, nil
	}
	return r.sortCRDs(s, in.CRDs())
}

func (r *Release) renderOptions(s *snapshot, spec Spec, crds []plan.Manifest) chart.RenderOptions {
	opts := spec.Render
	opts.Release = chart.Release{Name: r.name, Namespace: r.namespace, Revision: s.history.NextVersion(), IsInstall: !s.exists(), IsUpgrade: s.exists()}
	// Helm applies crds/ before it renders, so templates see those kinds on the first install.
	served := s.discovery.APIVersions()
	for _, crd := range crds {
		for _, res := range plan.ResourcesOf(crd.Object) {
			served = append(served, res.APIVersion(), res.APIVersion()+"/"+res.Kind)
		}
	}
	served = append(served, spec.Assumed.APIVersions...)
	slices.Sort(served)
	served = slices.Compact(served)
	opts.Capabilities = chart.Capabilities{KubeVersion: cmp.Or(spec.Assumed.KubeVersion, kubeVersionOf(s.discovery)), APIVersions: served}
	opts.Decoder, opts.Lookup = &r.decoder.Decoder, nil
	if spec.DryRun != DryRunClient {
		opts.Lookup = func(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error) {
			res, ok := s.discovery.Resource(schema.FromAPIVersionAndKind(apiVersion, kind))
			switch {
			case ok:
				return lookup(ctx, s.reader, res, namespace, name)
			case slices.Contains(served, apiVersion):
				return map[string]any{}, nil
			}
			return nil, fmt.Errorf("the cluster does not serve %s; test .Capabilities.APIVersions.Has first", apiVersion)
		}
	}
	return opts
}

func kubeVersionOf(d *kube.Discovery) chart.KubeVersion {
	return chart.KubeVersion{Version: d.Version.GitVersion, Major: d.Version.Major, Minor: d.Version.Minor}
}

// lookup gives a template its own copy of what the plan sees.
func lookup(ctx context.Context, reader *apply.Reader, res kube.Resource, namespace, name string) (map[string]any, error) {
	if name != "" {
		if res.Namespaced && namespace == "" {
			return map[string]any{}, nil
		}
		obj, err := reader.Get(ctx, res, namespace, name)
		if obj == nil {
			return map[string]any{}, err
		}
		return obj.DeepCopy().Object, nil
	}
	objects, err := reader.List(ctx, plan.Query{Resource: res, Namespace: namespace})
	items := make([]any, len(objects))
	for i, obj := range objects {
		items[i] = obj.DeepCopy().Object
	}
	return map[string]any{"apiVersion": res.APIVersion(), "kind": res.Kind + "List", "metadata": map[string]any{}, "items": items}, err
}

// newRecord holds a rendered chart as Helm stores it.
func newRecord(spec Spec, in *input, rendered *chart.Rendered) *history.Record {
	stored := history.Chart{Metadata: in.Metadata(), Values: in.Defaults(), Sources: history.SourcesOf(spec.Chart, rendered.Documents)}
	record := &history.Record{
		Info:    history.Info{Notes: rendered.Notes},
		Content: &history.Content{Chart: stored, Config: in.values, Manifest: rendered.Manifest},
		Extra:   history.Extra{Templates: templatesDigest(spec.Chart)},
	}
	for _, hook := range rendered.Hooks {
		record.Hooks = append(record.Hooks, history.Hook{
			Name: hook.Name, Kind: hook.Kind, Path: hook.Source, Manifest: hook.Content,
			Events: hook.Events, Weight: hook.Weight, DeletePolicies: hook.DeletePolicies, LogPolicies: hook.LogPolicies,
		})
	}
	return record
}

func templatesDigest(root *chart.Chart) string {
	hash := sha256.New()
	for queue := []*chart.Chart{root}; len(queue) > 0; queue = append(queue[1:], queue[0].Subcharts...) {
		for _, file := range queue[0].Templates {
			_, _ = fmt.Fprintf(hash, "%s %d\n%s", file.Name, len(file.Data), file.Data)
		}
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Offline returns the record that an install of the spec would store, with no cluster.
func Offline(ctx context.Context, name, namespace string, spec Spec) (*Result, error) {
	if err := chart.CheckReleaseName(name); err != nil {
		return nil, err
	}
	spec.Secrets.AddPublic(name, namespace)
	in, err := spec.prepare(nil)
	if err != nil {
		return nil, err
	}
	spec.Render.Release = chart.Release{Name: name, Namespace: namespace, Revision: 1, IsInstall: true}
	rendered, err := in.Render(ctx, spec.Render)
	if err != nil {
		return nil, err
	}
	record := newRecord(spec, in, rendered)
	record.Name, record.Namespace, record.Version = name, namespace, 1
	record.Info.FirstDeployed, record.Info.LastDeployed = history.Now(), history.Now()
	record.Info.Status, record.Info.Description = history.PendingInstall, dryRunDescription
	return &Result{Record: record}, nil
}
