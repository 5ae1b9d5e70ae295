package apply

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
		if got := Describe(kube.Ref{Kind: c.kind, Name: "a"}, err); got != c.want {
			t.Errorf("%s with %v: got %q, want %q", c.kind, c.value, got, c.want)
		}
	}
}

func TestRedact(t *testing.T) {
	secret := object(t, `{apiVersion: v1, kind: Secret, metadata: {name: shop-db}, data: {token: aHVudGVyMg==},
		stringData: {database: shop, user: admin, flag: "on", quoted: 'a"b"c', longer: hunter22}}`)
	plan := Unplanned(Request{Desired: []Manifest{{Object: secret}}, Public: "Log in as admin."})
	got := plan.Redact(`hunter2 aHVudGVyMg== hunter22 "a\"b\"c" admin on shop-db`)
	if want := `*** *** *** "***" admin on shop-db`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
