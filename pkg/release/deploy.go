package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/kubectl-release/pkg/apply"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/redact"
)

// Deploy installs or upgrades the release. An error after the first write is a *FailedError.
func (r *Release) Deploy(ctx context.Context, spec Spec) (*Result, error) {
	d, err := r.newDeploy(ctx, spec)
	if err != nil {
		return nil, err
	}
	r.askWhoDeploys(ctx, spec.Options)
	return r.retryIfStale(ctx, spec.Options, func(s *snapshot) (*Result, error) {
		op, err := d.plan(ctx, s)
		if err != nil {
			return nil, err
		}
		return op.carryOut(ctx)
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
	op, err := d.plan(ctx, s)
	if err != nil {
		return nil, err
	}
	return op.plan, nil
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
	spec.Secrets = r.Secrets
	d := &deploy{Release: r, spec: spec}
	if spec.Mode != UpgradeOnly {
		d.namespaceIsMissing = inBackground(func() (bool, error) {
			// After any other error it is not known whether the namespace exists, as for a user who may not read namespaces.
			_, err := r.client.GetMetadata(ctx, kube.Namespaces, "", r.namespace)
			return apierrors.IsNotFound(err), nil
		})
	}
	var err error
	d.input, err = spec.inputs()
	return d, err
}

func (d *deploy) plan(ctx context.Context, s *snapshot) (*operation, error) {
	kind, err := d.kind(s)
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
	rendered, err := d.renderKeeping(ctx, s, in, d.renderOptions(s, d.spec, crds.toPlan))
	if err != nil {
		return nil, err
	}
	op, err := d.newOperation(s, kind, d.spec.Options, newRecord(d.spec, in, rendered.Rendered))
	if err != nil {
		return nil, err
	}
	op.crds, op.origins, op.record.Labels = crds, in.origins, d.labels(s)
	op.record.Extra.Generated = rendered.Generated
	noteGenerated(d.Secrets, rendered.Generated)
	op.request.CRDs, op.request.OtherCRDs = crds.toPlan, crdNames(crds.inPlace)
	if op.request.Desired, err = d.decoder.manifests(rendered.Documents); err != nil {
		return nil, err
	}
	if err := cmp.Or(d.refuseEmpty(op), d.planNamespace(op)); err != nil {
		return nil, err
	}
	op.addNotices(rendered.Warnings...)
	op.plan.Reasons = op.reasons(d.spec)
	if err := op.makePlan(ctx, d.preview); err != nil {
		return nil, err
	}
	if op.onlyTheManifestChanges() {
		op.plan.Reasons = append(op.plan.Reasons, "manifest changed")
	}
	if op.plan.Unchanged() {
		op.plan.Plan = op.plan.Idle()
	}
	op.addNotices(op.droppedValues()...)
	op.addNotices(rendered.Notices...)
	op.plan.Causes = d.causes(ctx, op, in, len(rendered.Notices) > 0)
	if d.spec.Fingerprint || d.spec.Approved != nil {
		op.approved = d.spec.Approved
		op.plan.Fingerprint, err = d.fingerprint(ctx, op, in, d.renderOptions(s, d.spec, crds.toPlan))
	}
	return op, err
}

// kind says whether this is an install or an upgrade, or why it may be neither.
func (d *deploy) kind(s *snapshot) (Operation, error) {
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
func (d *deploy) refuseEmpty(op *operation) error {
	if len(op.request.Desired) > 0 || d.spec.AllowEmpty || op.past.Good == nil || len(op.request.Applied[0].Objects) == 0 {
		return nil
	}
	return fmt.Errorf("the chart renders no objects, so this upgrade would delete all %d objects of revision %d\nCheck the chart and its values, or add --allow-empty if you want that",
		len(op.request.Applied[0].Objects), op.past.Good.Version)
}

// planNamespace arranges for the release's namespace, which must be there before the first record is.
func (d *deploy) planNamespace(op *operation) error {
	if len(op.past.history.Revisions) > 0 {
		return nil
	}
	if missing, _ := d.namespaceIsMissing(); !missing {
		return nil
	}
	ref := kube.Ref{Kind: kube.Namespaces.Kind, Name: d.namespace}
	if !d.spec.CreateNamespace && d.index(op.request.Desired).find(ref) == nil {
		if d.spec.DryRun == NoDryRun {
			return fmt.Errorf("namespace %q not found\nAdd --create-namespace, or choose another with --namespace", d.namespace)
		}
		op.addNotices(fmt.Sprintf("namespace %s does not exist; the install needs --create-namespace", d.namespace))
	}
	op.request.CreateNamespace = true
	return nil
}

// PlanManifests returns the plan for applying objects that belong to no release, as with kubectl apply.
func PlanManifests(ctx context.Context, client *kube.Client, namespace string, manifests []plan.Manifest, secrets *redact.Redactor) (*Plan, error) {
	request := plan.Request{Options: plan.Options{KeptFields: true}, Owner: plan.Owner{Namespace: namespace}, Desired: manifests}
	check := apply.CheckOptions{Preview: true, OnCheck: func(p *plan.Plan) { noteLiveSecrets(secrets, p) }}
	p, err := apply.NewReader(client).CheckedPlan(ctx, request.Plan, check)
	return &Plan{Plan: p, Secrets: secrets}, err
}
