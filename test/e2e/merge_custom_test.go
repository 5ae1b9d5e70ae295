package e2e

import (
	"strings"
	"sync"
	"testing"

	"example.com/kubectl-release/test/testenv"
)

func TestMergeStoresTheNullsThatASchemaAllows(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	thing, ref := mergeThing(t, e, "plain: {type: string}, open: {type: string, nullable: true}, values: {type: object, x-kubernetes-preserve-unknown-fields: true}", "")
	const full = `{"open":"a","plain":"a","values":{"cpu":"1","list":[{"a":"a"}]}}`
	nulls := thing("spec: {open: null, plain: null, values: {cpu: null, list: [{a: null}], new: {a: null}}}")
	mergeDeploy(e, thing("spec: "+full))
	e.Run("explain", "app", e.Manifest(nulls)).Says("A JSON patch is sent", "stored-null", "/spec/values/cpu")
	mergeDeploy(e, nulls)
	e.Expect(ref, "{.spec}", `{"open":null,"values":{"cpu":null,"list":[{"a":null}],"new":{"a":null}}}`)

	proxy := e.Proxy(func(r testenv.Request) (none testenv.Fault) {
		if strings.Contains(r.Path, "openapi") {
			t.Errorf("an unchanged upgrade reads a schema: %v", r)
		}
		return none
	})
	proxy.Run("upgrade", "app", e.Manifest(nulls))
	e.Run("rollback", "app", "1")
	e.Expect(ref, "{.spec}", full)

	// The object moves between the plan and the write, and loses a field that the patch removes.
	var once sync.Once
	e.Proxy(func(r testenv.Request) (none testenv.Fault) {
		if r.IsWrite() && strings.Contains(r.Path, "/things/") {
			once.Do(func() { e.Patch(ref, "spec: {plain: null, values: {theirs: a}}") })
		}
		return none
	}).Run("upgrade", "app", e.Manifest(nulls))
	e.Expect(ref, "{.spec.values}", `{"cpu":null,"list":[{"a":null}],"new":{"a":null},"theirs":"a"}`)

	const password = `"hunter<2>hunter"`
	leaky := e.Manifest(thing("spec: {values: {other: null, copy: "+password+"}}"), mergeObject("v1", "Secret", "stringData: {password: "+password+"}"))
	e.Run("explain", "app", leaky, "-o", "json").Says("json-patch").Omits("hunter")
}

func TestMergeKeepsStatusWithoutASubresource(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	thing, ref := mergeThing(t, e, "", "")
	mergeDeploy(e, thing("status: {desired: lit, old: a}"))
	e.Patch(ref, "status: {desired: dark, seen: b}")
	e.Fail("drift", "app").Says("status.desired")
	mergeDeploy(e, thing("status: {desired: lit, old: a}"))
	e.Expect(ref, "{.status}", `{"desired":"lit","old":"a","seen":"b"}`)
	mergeDeploy(e, thing(""))
	e.Expect(ref, "{.status}", `{"seen":"b"}`)
}

func TestMergeKeepsTheCountAtTheScalePath(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	thing, ref := mergeThing(t, e, "replicas: {type: integer}, pool: {type: object, properties: {size: {type: integer}}}",
		"status: {}, scale: {specReplicasPath: .spec.pool.size, statusReplicasPath: .status.size}")
	scaler := strings.Replace(mergeAutoscaler, "apps/v1, kind: Deployment", e.Namespace+".example.com/v1, kind: Thing", 1)
	mergeDeploy(e, thing("spec: {pool: {size: 1}}, status: {size: 7}"), scaler)
	e.Patch(ref, "spec: {pool: {size: 5}}")
	mergeDeploy(e, thing("spec: {pool: {size: 1}, replicas: 1}"), scaler)
	mergeDeploy(e, thing("spec: {pool: {size: 1}, replicas: 2}"), scaler)
	e.Expect(ref, "{.spec.pool.size} {.spec.replicas} {.status.size}", "5 2 ")

	e.Kubectl("scale", ref, "--replicas=6")
	noCRDs := e.AsRole(testenv.Allow("*", "secrets,things,horizontalpodautoscalers"))
	noCRDs.Run("upgrade", "app", e.Manifest(thing("spec: {pool: {size: 2}}"), scaler))
	e.Expect(ref, "{.spec.pool.size}", "6")
	mergeDeploy(e, thing("spec: {pool: {size: 2}}"))
	e.Expect(ref, "{.spec.pool.size}", "2")
}
