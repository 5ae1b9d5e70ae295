// Package merge decides what applying a manifest does to one object, and gives a reason for each field. It
// does no I/O and never changes its inputs.
//
// The plain three-way merge (walk.go, list.go) visits each field of the three versions. At each it first asks
// the corrections (rules.go), which cover what the plain merge gets wrong. The patch is the difference between
// the live object and the outcome (patch.go); server_side.go gets there by a server-side apply. Alternatives shows what kubectl's own patch would do instead.
package merge

import (
	"k8s.io/apimachinery/pkg/types"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/lastapplied"
)

// Input is the three versions of an object, and what else is known about it.
type Input struct {
	// Applied holds every version that recorded revisions show we may have applied, oldest first. With none,
	// the live object's last-applied annotation is the base.
	Applied []map[string]any
	// Live is the object in the cluster, or nil if it is to be created.
	Live map[string]any
	// Desired is the object as rendered, with its namespace filled in.
	Desired map[string]any
	// Labels and Annotations are ownership marks. They are set on the object and kept out of last-applied.
	Labels, Annotations map[string]string
	// Schema describes a custom resource. Built-in kinds need none. Without one, lists are replaced whole.
	Schema *Schema
	// Scaler is an autoscaler that targets the object and still exists after this deploy.
	Scaler *Scaler
	// HookEdits holds the Field.Path of each field that the deployed revision's hooks changed.
	HookEdits []string
	// Outside says what happens to edits that others have made.
	Outside Outside
	// Kept asks for the fields that stay, too, and for a check of each against the annotation.
	Kept bool
	// ServerSide asks for Result.Apply and for conflicts. The object then gets no last-applied annotation.
	ServerSide bool
}

// Scaler is something that sets an object's replicas.
type Scaler struct {
	Name       string // such as HorizontalPodAutoscaler/web
	LeavesZero bool   // it can scale up from no replicas
	// Path leads to the count of a custom resource. If it is not known, it is the field that was last set through
	// the scale subresource, or else spec.replicas.
	Path []string
}

// Result is what to send, and why.
type Result struct {
	PatchType types.PatchType
	// Patch is nil if there is nothing to send, or the object is to be created. It is right only for the live
	// object that it was computed from, so send it with that object's metadata.resourceVersion.
	Patch []byte
	// Apply is set for an update under Input.ServerSide. It has the same outcome as Patch.
	Apply *Apply
	// Merged is the object after the patch, before the server's defaults, or the body of a create. It shares
	// values with the inputs: copy it before changing it.
	Merged map[string]any
	// Fields lists the changes, without the annotation itself. A patch with no change only writes the
	// annotation. A create lists no fields.
	Fields []Field
	// Base is the latest of the versions that the merge treated as applied, or nil if there was none.
	Base map[string]any
	// WholeLists says why a built-in kind gets a JSON merge patch in place of a strategic one, if it does.
	WholeLists string
	// AnnotationBefore and AnnotationAfter are the last-applied annotation; "" is none. A Secret's
	// AnnotationBefore holds its values if kubectl wrote it.
	AnnotationBefore, AnnotationAfter string
}

// Merge computes the three-way merge. An error names the fault in the manifest, and never holds a value.
func Merge(in Input) (*Result, error) {
	if err := checkSecret(in.Desired); err != nil {
		return nil, err
	}
	result := &Result{AnnotationBefore: lastapplied.Text(in.Live)}
	m := newMerger(in, corrections)
	root := m.root()
	result.PatchType = m.schema.patchType()
	if in.Live == nil {
		result.Merged = creation(object(root.desired), m.schema)
	} else {
		merged, _ := m.mergeMap(root)
		result.Merged, result.Fields = object(merged), m.fields
		if len(m.Applied) > 0 {
			result.Base = m.Applied[len(m.Applied)-1]
		}
	}
	var err error
	if !in.ServerSide {
		if result.AnnotationAfter, err = lastapplied.Encode(in.Desired, annotationsOf(result.Merged)); err != nil {
			return nil, err
		}
	} else if in.Live != nil {
		result.Apply = m.apply(root)
	}
	if result.AnnotationAfter != lastapplied.Text(result.Merged) {
		result.Merged = withAnnotation(result.Merged, result.AnnotationAfter)
	}
	if in.Live != nil && (m.changes > 0 || result.AnnotationAfter != result.AnnotationBefore) {
		err = result.encodePatch(in.Live, m.schema)
	}
	return result, err
}

// Writes reports whether an object that exists has to be written.
func (r *Result) Writes() bool { return r.Patch != nil || r.Apply != nil && r.Apply.TakesOver }

// Replacement returns the body of a replace: the manifest alone, with the live resourceVersion. Of all that
// others have set, only an autoscaler's count is kept.
func Replacement(in Input) (map[string]any, error) {
	live := in.Live
	in.Live = nil
	created, err := Merge(in)
	if err != nil {
		return nil, err
	}
	body := created.Merged
	path := in.Scaler.path(ownersOf(live))
	if replicas := dig(live, path...); in.Scaler.keeps(replicas, dig(body, path...)) {
		body = nested.With(body, replicas, path...)
	}
	return nested.With(body, dig(live, "metadata", "resourceVersion"), "metadata", "resourceVersion"), nil
}

// Compare lists the fields in which two versions of an object differ, as the changes that turn before into
// after. It ignores server-set metadata, the last-applied annotation and, unless schema is WithStatus, status.
func Compare(before, after map[string]any, schema *Schema) []Field {
	before = schemaOf(after, schema).sendable(before)
	m := newMerger(Input{Applied: []map[string]any{before}, Live: before, Desired: after, Schema: schema}, nil)
	m.mergeMap(m.root())
	return m.fields
}
