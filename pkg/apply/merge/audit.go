package merge

import (
	"strings"

	"example.com/kubectl-release/pkg/lastapplied"
)

// Audit is how well an object's last-applied annotation describes it.
type Audit struct {
	// Recorded is the manifest in the annotation; nil if there is none.
	Recorded map[string]any
	// Stale lists the fields in which the object no longer matches the annotation: those with another value,
	// and those that Helm or a rollout undo added without updating it. Desired is the annotation's value.
	Stale []Field
	// Others lists the fields that others have added, which an apply leaves alone.
	Others []Field
}

// AuditAnnotation compares an object with its own annotation. The error is lastapplied.ErrCorrupt.
func AuditAnnotation(live map[string]any, schema *Schema) (Audit, error) {
	recorded, err := lastapplied.Read(live)
	if recorded == nil {
		return Audit{}, err
	}
	audit := Audit{Recorded: recorded}
	// A Secret's annotation may have names alone, and then says nothing of the values.
	namesOnly := lastapplied.IsSecret(recorded) && equal(lastapplied.Redact(recorded), recorded)
	m := newMerger(Input{Live: live, Desired: recorded, Schema: schema, Kept: true}, corrections)
	m.mergeMap(m.root())
	for _, f := range m.fields {
		isMark := strings.HasPrefix(f.Path, `metadata.annotations["meta.helm.sh/`) || f.Path == `metadata.labels["app.kubernetes.io/managed-by"]`
		byUndo := f.Manager == "kubectl" || f.Manager == "kubectl-rollout" // it depends on kubectl's version
		switch {
		case f.Routine(), isMark, namesOnly && f.Secret && f.Desired == "" && f.Live != nil:
		case f.Action != Keep, m.forgotten[f.Path], f.Desired == nil && byUndo:
			audit.Stale = append(audit.Stale, f)
		default:
			audit.Others = append(audit.Others, f)
		}
	}
	return audit, nil
}
