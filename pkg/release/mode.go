package release

import (
	"errors"
	"maps"

	"example.com/kubectl-release/pkg/history"
)

// serverSideLabel on a record says that this plugin last applied the release on the server. It is a label, because
// that is all that Helm keeps of ours when it writes the next revision.
const serverSideLabel = "kubectl-release/server-side"

// chooseMode decides whether the operation applies on the server.
func (op *operation) chooseMode() error {
	request, latest := &op.request, op.past.history.Latest()
	wasServerSide := latest != nil && latest.Labels()[serverSideLabel] != ""
	switch {
	case request.ServerSide && request.ForceReplace:
		return errors.New("--force-replace sends whole objects, which server-side apply does not\nUse only one of the two flags")
	case request.ServerSide && request.LaxFields:
		return errors.New("--disable-openapi-validation cannot work with server-side apply, which always refuses unknown fields\nUse only one of the two flags")
	case op.plan.Operation == Repair: // it is there to overwrite others' edits, and changes no mode
		request.ServerSide, request.ForceConflicts = wasServerSide && op.record.IsServerSide(), true
	case op.opts.KeepMode:
		request.ServerSide = wasServerSide && !request.ForceReplace && !request.LaxFields
	}
	return nil
}

func (op *operation) recordMode() {
	labels := map[string]string{}
	maps.Copy(labels, op.record.Labels)
	delete(labels, serverSideLabel)
	op.record.Labels, op.record.ApplyMethod = labels, history.ClientSide
	if op.request.ServerSide {
		labels[serverSideLabel], op.record.ApplyMethod = "true", history.ServerSide
	}
}
