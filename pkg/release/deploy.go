package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/kubectl-release/pkg/apply"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
)

// Deploy installs or upgrades the release. An error after the first write is a *FailedError.
func (r *Release) Deploy(ctx context.Context, spec Spec) (*Result, error) {
	d, err := r.newDeploy(ctx, spec)
	if err != nil {
		return nil, err
	}
	return r.inTurn(ctx, spec.Options, func(s *snapshot) (*Result, error) {
		j, err := d.plan(ctx, s)
		if err != nil {
			return nil, err
		}
		return j.run(ctx)
	})
}

// Plan returns what Deploy would do, checked by the server, and writes nothing. What would stop the deploy is in
// the plan's Err.
func (r *Release) Plan(ctx context.Context, spec Spec) (*Plan, error) {
	spec.DryRun = cmp.Or(spec.DryRun, DryRunServer)
	d, err := r.newDeploy(ctx, spec)
	if err != nil {
		return nil, err
	}
	d.preview = true
	s, err := r.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	j, err := d.plan(ctx, s)
	if err != nil {
		return nil, err
	}
	return j.plan, nil
}

// deploy is an install or an upgrade before it has a plan.
type deploy struct {
	*Release
	spec    Spec
	preview bool
	input   func(*snapshot) (*input, error)
	// namespaceIsMissing is nil if the release must exist, and so its namespace too.
	namespaceIsMissing func() (bool, error)
}

func (r *Release) newDeploy(ctx context.Context, spec Spec) (*deploy, error) {
	switch {
	case spec.Chart == nil || spec.Chart.Metadata == nil:
		return nil, errors.New("the spec has no chart with metadata")
	case spec.Chart.Metadata.IsLibrary():
		return nil, fmt.Errorf("%s is a library chart, and cannot be installed\nName it as a dependency of another chart", spec.Chart.Name())
	}
	if err := history.CheckLabels(spec.Labels); err != nil {
		return nil, err
	}
	d := &deploy{Release: r, spec: spec}
	if spec.Mode != UpgradeOnly {
		d.namespaceIsMissing = inBackground(func() (bool, error) {
			// Any other error leaves it open, as for a user who may not read namespaces.
			_, err := r.client.GetMetadata(ctx, kube.Namespaces, "", r.namespace)
			return apierrors.IsNotFound(err), nil
		})
	}
	var err error
	d.input, err = spec.inputs()
	return d, err
}

func (d *deploy) plan(ctx context.Context, s *snapshot) (*job, error) {
	operation, err := d.operation(s)
	if err != nil {
		return nil, err
	}
	in, err := d.input(s)
	if err != nil {
		return nil, err
	}
	crds, err := d.crdsOf(s, d.spec, in)
	if err != nil {
		return nil, err
	}
	renderOptions := d.renderOptions(s, d.spec, crds.toPlan)
	rendered, err := in.Render(ctx, renderOptions)
	if err != nil {
		return nil, err
	}
	j, err := d.newJob(ctx, s, operation, d.spec.Options, newRecord(d.spec, in, rendered))
	if err != nil {
		return nil, err
	}
	j.preview, j.crds, j.origins, j.record.Labels = d.preview, crds, in.origins, d.labels(s)
	j.request.CRDs, j.request.Public = crds.toPlan, notesTemplate(d.spec.Chart)
	j.request.OtherCRDs = crdNames(crds.inPlace)
	if j.request.Desired, err = d.decoder.manifests(rendered.Documents); err != nil {
		return nil, err
	}
	if err := cmp.Or(d.refuseEmpty(j), d.planNamespace(j)); err != nil {
		return nil, err
	}
	j.plan.Notices = append(j.plan.Notices, rendered.Warnings...)
	if err := j.makePlan(ctx); err != nil {
		return nil, err
	}
	j.plan.Reasons = j.reasons(d.spec)
	j.plan.Notices = append(j.plan.Notices, j.droppedValues()...)
	j.plan.Notices = append(j.plan.Notices, j.randomSecrets(func() (*chart.Rendered, error) { return in.Render(ctx, renderOptions) })...)
	return j, nil
}

// operation says whether this is an install or an upgrade, or why it may be neither.
func (d *deploy) operation(s *snapshot) (Operation, error) {
	installs := d.spec.Mode == InstallOnly || d.spec.Mode == InstallOrReplace
	retired := len(s.history.Revisions) > 0 && len(s.Records) == 0 && !s.exists()
	switch {
	case s.exists() && installs:
		return "", fmt.Errorf("cannot reuse a name that is still in use: namespace %s has a release named %q\nUse 'kubectl release upgrade', or choose another name", d.namespace, d.name)
	case s.exists():
		return Upgrade, nil
	case retired && d.spec.Mode == InstallOnly:
		return "", fmt.Errorf("cannot reuse a name that is still in use: %q was uninstalled, and its history was kept\nAdd --replace, or delete the history with '%s'", d.name, d.command("uninstall"))
	case len(s.Records) == 0 && d.spec.Mode == UpgradeOnly:
		return "", fmt.Errorf("%q has no deployed releases in namespace %s: %w\nAdd --install to install it, or see 'kubectl release list --all-namespaces'", d.name, d.namespace, history.ErrNotFound)
	}
	return Install, nil
}

func (d *deploy) labels(s *snapshot) map[string]string {
	labels := map[string]string{}
	if before := s.current(); before != nil {
		maps.Copy(labels, before.Labels)
	}
	maps.Copy(labels, d.spec.Labels)
	maps.DeleteFunc(labels, func(_, value string) bool { return value == "null" })
	return labels
}

// refuseEmpty catches the wrong values file or the empty pipe that would delete a whole release.
func (d *deploy) refuseEmpty(j *job) error {
	if len(j.request.Desired) > 0 || d.spec.AllowEmpty || j.past.Good == nil || len(j.request.Applied[0].Objects) == 0 {
		return nil
	}
	return fmt.Errorf("the chart renders no objects, so this upgrade would delete all %d of revision %d\nCheck the chart and its values, or add --allow-empty if that is meant",
		len(j.request.Applied[0].Objects), j.past.Good.Version)
}

// planNamespace arranges for the release's namespace, which must be there before the first record is.
func (d *deploy) planNamespace(j *job) error {
	if len(j.past.history.Revisions) > 0 {
		return nil
	}
	if missing, _ := d.namespaceIsMissing(); !missing {
		return nil
	}
	ref := kube.Ref{Kind: kube.Namespaces.Kind, Name: d.namespace}
	if !d.spec.CreateNamespace && d.index(j.request.Desired).find(ref) == nil {
		if d.spec.DryRun == NoDryRun {
			return fmt.Errorf("namespace %q not found\nAdd --create-namespace, or choose another with --namespace", d.namespace)
		}
		j.plan.Notices = append(j.plan.Notices, fmt.Sprintf("namespace %s does not exist; the install needs --create-namespace", d.namespace))
	}
	j.newNamespace = &kube.Object{}
	j.newNamespace.SetGroupVersionKind(kube.Namespaces.GVK())
	j.newNamespace.SetName(d.namespace)
	j.newNamespace.SetLabels(map[string]string{"name": d.namespace}) // as Helm does
	j.request.Earlier = append(j.request.Earlier, apply.Manifest{Object: j.newNamespace})
	return nil
}

func (j *job) createNamespace(ctx context.Context) error {
	if j.newNamespace == nil {
		return nil
	}
	namespace := j.newNamespace
	for _, c := range j.plan.Changes {
		if c.Ref == kube.RefOf(namespace) {
			namespace = c.Predicted // the chart's own, with its ownership marks
		}
	}
	if _, err := j.client.Create(ctx, kube.Namespaces, namespace, kube.WriteOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("create namespace %s: %w", j.namespace, err)
	}
	return nil
}

func notesTemplate(c *chart.Chart) string {
	for _, file := range c.Templates {
		if file.Name == "templates/NOTES.txt" {
			return string(file.Data)
		}
	}
	return ""
}

// PlanManifests returns what applying objects that belong to no release would do, as kubectl apply has them.
func PlanManifests(ctx context.Context, client *kube.Client, namespace string, manifests []apply.Manifest) (*apply.Plan, error) {
	request := apply.Request{Options: apply.Options{KeptFields: true}, Owner: apply.Owner{Namespace: namespace}, Desired: manifests}
	observation, err := apply.NewReader(client).Observe(ctx, request)
	if err != nil {
		return nil, err
	}
	plan := apply.Compute(observation)
	return plan, apply.Preflight(ctx, client, plan, true)
}
