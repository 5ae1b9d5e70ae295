package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/kubectl-release/internal/words"
)

// Error lists the objects that cannot be, or could not be, changed. Each has its Problem set.
type Error struct {
	Changes []*Change
}

func (e *Error) Error() string {
	const shown = 50
	lines := make([]string, len(e.Changes))
	for i, c := range e.Changes {
		source := ""
		if c.Source != "" {
			source = " (" + c.Source + ")"
		}
		lines[i] = c.Ref.String() + source + ": " + strings.ReplaceAll(c.Problem, "\n", "\n      ")
	}
	return "  " + strings.Join(words.Shorten(lines, shown), "\n  ")
}

// Unwrap returns the server's errors. They have their codes and reasons, and no text.
func (e *Error) Unwrap() []error {
	var causes []error
	for _, c := range e.Changes {
		if c.cause != nil {
			causes = append(causes, c.cause)
		}
	}
	return causes
}

// Err returns an *Error if anything blocks the plan.
func (p *Plan) Err() error {
	changes := p.all
	if changes == nil {
		changes = p.Changes
	}
	if refused := filter(changes, func(c *Change) bool { return c.Problem != "" }); len(refused) > 0 {
		return &Error{Changes: refused}
	}
	return nil
}

// Failure returns the error for the steps of one stage that have failed.
func (p *Plan) Failure(failed []Entry) error {
	var changes []*Change
	for _, e := range failed {
		switch {
		case e.Step.Change == nil:
			return e.Err
		case e.Step.Hook() != nil && e.Step.Until == UntilComplete:
			return fmt.Errorf("%s hook %w", e.Step.Hook().Event, e.Err)
		case e.Step.Hook() != nil:
			refused := &Error{Changes: []*Change{p.refuse(*e.Step.Change, e.Err)}}
			return fmt.Errorf("%s hook %s", e.Step.Hook().Event, strings.TrimSpace(refused.Error()))
		}
		changes = append(changes, p.refuse(*e.Step.Change, e.Err))
	}
	return &Error{Changes: changes}
}

// refuse describes the server's refusal of a change, and how to fix it.
func (p *Plan) refuse(c Change, err error) *Change {
	r := classify(err)
	// Only the kind of the error is passed on: its text may hold a Secret's values.
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		c.cause = &apierrors.StatusError{ErrStatus: metav1.Status{Code: status.ErrStatus.Code, Reason: status.ErrStatus.Reason}}
	}
	lines := []string{r.describe(c.Ref)}
	if isClaim(c.Ref) && len(c.grown) > 0 {
		lines = append(lines, "A PersistentVolumeClaim can be expanded only if it is bound and its StorageClass has allowVolumeExpansion. Keep the size, or change the class.")
	} else if c.Action == Update && r.immutable && c.Hook == nil {
		lines = append(lines, p.immutableHint(c, r))
	}
	if r.unserved || r.malformed {
		for _, crd := range p.all {
			if crd.Action == Keep && crd.Desired != nil && crd.Ref == crdRef(crdName(c.Resource)) {
				lines = append(lines, "Its CRD is left as it is: "+crd.Reason)
			}
		}
	}
	if c.Action == Create && r.collides() {
		for _, old := range p.predecessors(&c) {
			lines = append(lines, fmt.Sprintf("It may conflict with %s, which is deleted only after success; %s deletes that first.", old.Ref, recreateFlag(old.Ref, p.Changes)))
		}
	}
	return c.refused(strings.Join(lines, "\n"))
}

// predecessors returns the first few objects of c's kind that the plan deletes: the same object under its old name, if
// it was renamed.
func (p *Plan) predecessors(c *Change) []*Change {
	old := p.Filter(func(old *Change) bool { return old.Action == Delete && old.Ref.Is(c.Ref.Group, c.Ref.Kind) })
	return old[:min(len(old), 3)]
}

func (p *Plan) immutableHint(c Change, r refusal) string {
	flag := recreateFlag(c.Ref, p.Changes)
	wayOut := flag + " deletes it and creates it again."
	switch {
	case c.Replaces():
		return "--force-replace sends the whole manifest, without the fields that the server has set. Try without that flag."
	case holdsData(c.Ref):
		wayOut = "Keep the live value in the chart. " + flag + " --delete-data would recreate it, without its data."
	case isStatefulSet(c.Ref):
		wayOut = flag + " creates it again, and keeps its pods and PVCs."
	}
	if !r.hasCause(func(field string) bool { return field == "spec" }) {
		return wayOut
	}
	// For a StatefulSet, a Pod or a PersistentVolumeClaim, the server names the fields that may change, and not the one
	// that did.
	var paths []string
	for _, f := range c.Fields {
		name, inSpec := strings.CutPrefix(f.Path, "spec.")
		name = name[:strings.IndexAny(name+".", ".[")]
		if inSpec && changesValue(f) && !r.mentions("'"+name+"'") && !slices.Contains([]string{"template", "replicas"}, name) {
			paths = append(paths, f.Path)
		}
	}
	if len(paths) == 0 {
		return wayOut
	}
	return fmt.Sprintf("The change is to %s. %s", strings.Join(paths, ", "), wayOut)
}
