package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/internal/atomicfile"
	"example.com/kubectl-release/pkg/release"
)

const (
	maxSavedPlanSize = 256 << 20
	saveAgain        = "Save a new plan with 'kubectl release diff NAME CHART --out FILE', and have it reviewed"
)

func readSavedPlan(path string) (*view.SavedPlan, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("--plan: %w", err)
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxSavedPlanSize+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("--plan: %w", err)
	case len(data) > maxSavedPlanSize:
		return nil, fmt.Errorf("--plan %s: it is larger than %d MiB, so it cannot be a saved plan", path, maxSavedPlanSize>>20)
	}
	saved, err := view.ReadSavedPlan(data)
	if err != nil {
		return nil, fmt.Errorf("--plan %s: %w\n%s", path, err, saveAgain)
	}
	return saved, nil
}

func writeSavedPlan(path string, p *release.Plan, contextLines int) error {
	data, err := view.SavePlan(p, contextLines)
	if err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("--out %s: it is not a regular file", path)
	}
	return atomicfile.Write(path, data, 0o644)
}

// approvedPlan returns the fingerprint that --plan gives a deploy, or nil.
func (f *deployFlags) approvedPlan(given bool) (*release.Fingerprint, error) {
	switch {
	case !given:
		return nil, nil
	case dryRuns[f.run.dryRun] == release.DryRunClient:
		return nil, errors.New("--plan is checked against the cluster, so it needs --dry-run=server instead of --dry-run=client")
	}
	saved, err := readSavedPlan(f.planFile)
	if err != nil {
		return nil, err
	}
	return saved.Fingerprint, nil
}

// explainNotApproved shows what a deploy would do now, if that is why it has stopped.
func (f *deployFlags) explainNotApproved(a *app, display *view.Display, err error) error {
	if !errors.Is(err, release.ErrNotAsApproved) {
		return err
	}
	if refused, ok := errors.AsType[*release.NotApprovedError](err); ok && f.run.progress.events != "json" {
		display.Settle()
		_ = a.printPlan(a.ErrOut, refused.Plan, f.plan.showSecrets) // a print error must not hide err
	}
	return fmt.Errorf("%w\n%s", err, saveAgain)
}
