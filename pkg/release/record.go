package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/history"
)

// markPending fills in what the record says while its revision is in progress, in Helm's words.
func (op *operation) markPending() {
	record := op.record
	record.Name, record.Namespace, record.Version = op.name, op.namespace, op.plan.Revision
	record.Info.LastDeployed = history.Now()
	record.Info.FirstDeployed = record.Info.LastDeployed
	if before := op.past.current(); before != nil {
		record.Info.FirstDeployed = before.Info.FirstDeployed
	}
	switch op.plan.Operation {
	case Install:
		record.Info.Status, record.Info.Description = history.PendingInstall, "Initial install underway"
	case Upgrade:
		record.Info.Status, record.Info.Description = history.PendingUpgrade, "Preparing upgrade"
	default:
		record.Info.Status = history.PendingRollback
	}
	op.recordMode()
	if op.origins != nil {
		record.Extra.Origins = op.origins()
	}
	record.Extra.Decrypted = decryptedIn(op.Secrets, record)
	record.Extra.Deployer = op.deployer()
	// This is recorded before any write, so that after a kill no undo or uninstall treats these objects as ours.
	record.Extra.Adopted = op.plan.Adopted()
}

// noteJournal adds to the record what the run has found out.
func (op *operation) noteJournal() {
	op.record.Extra.Adopted = op.run.Plan().Adopted()
	if op.request.Goal == plan.ToDeploy {
		op.record.Extra.CRDs = op.crds.states(op.run.Plan(), op.run.Journal())
	}
}

// markFailed describes the failure as Helm does, since that is how a failed revision is known once it is superseded.
func (op *operation) markFailed(cause error) {
	const longest = 300
	work := map[Operation]string{Install: "Release", Upgrade: "Upgrade", Rollback: "Rollback", Uninstall: "Uninstall"}[op.plan.Operation]
	text := []rune(strings.Join(strings.Fields(cause.Error()), " "))
	if len(text) > longest {
		text = append(text[:longest], '…')
	}
	op.record.Info.Status, op.record.Info.Description = history.Failed, fmt.Sprintf("%s %q failed: %s", work, op.name, string(text))
}

func (op *operation) succeed(ctx context.Context) error {
	switch {
	case op.commit != nil:
		return op.commit(ctx)
	case op.hold != "":
		return op.lock.Release(ctx)
	}
	info := &op.record.Info
	usual := map[Operation]string{Install: "Install complete", Upgrade: "Upgrade complete"}[op.plan.Operation]
	info.Status, info.Description = history.Deployed, cmp.Or(op.Secrets.Text(op.opts.Description), usual, info.Description)
	return op.finish(ctx)
}

// finish stores the record with its final status, and ends the lock.
func (op *operation) finish(ctx context.Context) error {
	err := op.lock.Finish(ctx, op.record, op.opts.MaxHistory, op.unpruned()...)
	if errors.Is(err, history.ErrUntidy) {
		op.notice(err.Error())
		return nil
	}
	return err
}
