package plan

import (
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	validation "k8s.io/apimachinery/pkg/util/validation/field"

	"example.com/kubectl-release/pkg/kube"
)

func TestDescribeLeavesSecretAndLongValuesOut(t *testing.T) {
	for _, c := range []struct {
		kind  string
		value any
		want  string
	}{
		{"Service", 70000, "spec.x: Invalid value: 70000: is wrong"},
		{"Secret", `say "a": b`, "spec.x: is wrong"},
		{"Secret", map[string]string{"key": "}: hunter2"}, "spec.x: is wrong"},
		{"Job", map[string]string{"env": strings.Repeat("long ", 20)}, "spec.x: is wrong"},
	} {
		err := apierrors.NewInvalid(schema.GroupKind{Kind: c.kind}, "a", validation.ErrorList{validation.Invalid(validation.NewPath("spec", "x"), c.value, "is wrong")})
		if got := classify(err).describe(kube.Ref{Kind: c.kind, Name: "a"}); got != c.want {
			t.Errorf("%s with %v: got %q, want %q", c.kind, c.value, got, c.want)
		}
	}
}
