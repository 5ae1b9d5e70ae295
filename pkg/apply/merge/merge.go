// Package merge decides what applying a manifest does to one object, and gives a reason for each field. It
// does no I/O and never changes its inputs.
package merge

import (
	"errors"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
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
	// Scaler is an autoscaler that targets the object and outlasts this deploy.
	Scaler *Scaler
	// HookEdits holds the Field.Path of each field that the deployed revision's hooks changed.
	HookEdits []string
	// Kept asks for the fields that stay, too.
	Kept bool
}

// Scaler is something that sets an object's replicas.
type Scaler struct {
	Name       string // such as HorizontalPodAutoscaler/web
	LeavesZero bool   // it can scale up from no replicas
}

// Result is what to send, and why.
type Result struct {
	PatchType types.PatchType
	// Patch is nil if there is nothing to send, or the object is to be created. It is right only for the live
	// object that it was computed from, so send it with that object's metadata.resourceVersion.
	Patch []byte
	// Merged is the object after the patch, before the server's defaults, or the body of a create. It shares
	// values with the inputs: copy it before changing it.
	Merged map[string]any
	// Fields lists the changes, without the annotation itself. A patch with no change only writes the
	// annotation. A create lists no fields.
	Fields []Field
	// Base is what the merge took for last applied, or nil if there was nothing.
	Base map[string]any
	// AnnotationBefore and AnnotationAfter are the last-applied annotation; "" is none. A Secret's
	// AnnotationBefore holds its values if kubectl wrote it.
	AnnotationBefore, AnnotationAfter string
}

// Names of rules.
const (
	RuleUnchanged     = "unchanged"
	RuleServerDefault = "server-default"
	RuleSameValue     = "same-value"
)

// Schema says how the fields of a kind merge.
type Schema struct{}

// OpenAPI is the OpenAPI v3 document of one group and version.
type OpenAPI struct{}

// ParseOpenAPI reads the reply of /openapi/v3/apis/GROUP/VERSION.
func ParseOpenAPI([]byte) (*OpenAPI, error) { return &OpenAPI{}, nil }

// Kind returns the schema of a kind, or nil if the document has none.
func (*OpenAPI) Kind(schema.GroupVersionKind) *Schema { return nil }

// SchemaFromCRD returns the schema that a CRD gives one of its versions, or nil.
func SchemaFromCRD(map[string]any, string) *Schema { return nil }

// IsBuiltIn reports whether the schema of a kind is compiled in.
func IsBuiltIn(schema.GroupVersionKind) bool { return false }

// Merge computes the three-way merge.
func Merge(Input) (*Result, error) { return nil, errors.ErrUnsupported }

// Replacement returns the body of a replace.
func Replacement(Input) (map[string]any, error) { return nil, errors.ErrUnsupported }

// Compare lists the fields in which two versions of an object differ.
func Compare(_, _ map[string]any, _ *Schema) []Field { return nil }

// Masked returns the field with the values of a Secret hidden.
func (f Field) Masked() Field { return f }

// MaskSecret returns a Secret with its values hidden, and any other object as it is.
func MaskSecret(obj map[string]any) map[string]any { return obj }

// SecretValues returns the values of a Secret, plain and in base64.
func SecretValues(map[string]any) []string { return nil }
