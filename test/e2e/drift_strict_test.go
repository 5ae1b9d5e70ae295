package e2e

import (
	"testing"

	"example.com/kubectl-release/test/testenv"
)

func TestStrictDriftRemovesWhatPeopleAdded(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Run("install", "shop", shopChart(e))
	e.Kubectl("rollout", "restart", "deployment/web")
	e.Kubectl("annotate", "deployment/web", "operator=was-here", "--field-manager", "operator")
	e.Run("drift", "shop", "--strict").Omits("with kubectl")

	e.Patch("deployment/web", inApp("web:1.4", "command: [sleep], livenessProbe: {httpGet: {port: 80}}, env: [{name: DEBUG, value: '1'}]"))
	e.Kubectl("set", "resources", "deployment/web", "--limits", "cpu=1,memory=1Gi")
	e.Kubectl("label", "configmap/config", "mine=yes")
	e.Run("drift", "shop").Says("added with kubectl (drift only with --strict)")
	saysRows(t, e.Try("drift", "shop", "--strict").Exits(1).Stdout, "2 of 4 objects drifted", "+ containers[app].command", "+ labels.mine")

	restartedAt := e.Field("deployment/web", "{.spec.template.metadata.annotations}")
	e.Run("drift", "shop", "--strict", "--repair", "--ignore", "Deployment/web:containers[app].resources.limits.cpu")
	e.Expect("deployment/web", "{..command}{..livenessProbe}{..env[*].name} {..limits} {.metadata.annotations.operator}", `LOG {"cpu":"1"} was-here`)
	e.Expect("deployment/web", "{.spec.template.metadata.annotations}", restartedAt)
	e.Expect("configmap/config", "{.metadata.labels.mine}", "")
}

func TestDefaultsOfAnAdoptedObjectWereNotAddedByHand(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	manifest := e.Manifest(aJob("once", "job:1"))
	e.Kubectl("apply", "-f", manifest)
	e.Run("install", "app", manifest, "--take-ownership")
	e.Run("drift", "app").Omits("--strict")
	e.Run("drift", "app", "--strict")
}

func TestFieldsAndObjectsAreLeftToOthers(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	manifests := func(image, ignored string) string {
		return e.Manifest(aDeployment("web", image, 1, "metadata: {annotations: {kubectl-release/ignore-fields: '"+ignored+"'}}"),
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: a, b: b, c: c}}",
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: flux, annotations: {helm.toolkit.fluxcd.io/driftDetection: disabled}}, data: {a: a}}")
	}
	e.Fail("install", "app", manifests("web:1", "/spec/replicas")).Says("ignore-fields", "is not the path of a field")
	e.Run("install", "app", manifests("web:1", "spec.replicas, containers[*].env"))
	e.Kubectl("scale", "deployment/web", "--replicas", "3")
	e.Patch("configmap/flux", "data: {a: edited}")
	e.Run("drift", "app").Says("1 field ignored", "exempt from drift")

	e.Patch("configmap/settings", "data: {a: edited, c: edited}")
	e.Kubectl("patch", "configmap/settings", "-p", `{"data": {"b": "edited"}}`, "--field-manager", "operator")
	e.Run("drift", "app", "--ignore", "configmap:data")
	e.Try("drift", "app", "--repair", "--ignore", "ConfigMap/setings:data.a").Exits(2).Says("matches no object")
	e.Try("drift", "app", "--repair", "--ignore", "ConfigMap/settings:dta.a").Exits(2).Says("has no field dta.a")
	e.Try("drift", "app", "--ignore", "data.a").Exits(2).Says("KIND/NAME:PATH")
	e.Run("drift", "app", "--repair", "--ignore", "ConfigMap/settings:data.a", "--ignore-manager", "operator")
	e.Expect("configmap/settings", "{.data.a} {.data.b} {.data.c}", "edited edited c")
	e.Expect("configmap/flux", "{.data.a}", "edited")

	e.Run("upgrade", "app", manifests("web:2", "spec.replicas"))
	e.Expect("deployment/web", "{.spec.replicas} {..image}", "3 web:2")
	e.Expect("configmap/flux", "{.data.a}", "a") // as with Flux, the exemption does not hold for an upgrade
}
