package e2e

import (
	"testing"

	"example.com/kubectl-release/test/testenv"
)

func TestStatusWatchOutlivesTheLockOfARepair(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	// The new pod starts only once this ConfigMap exists, which holds the repair up.
	const gate = "{apiVersion: v1, kind: ConfigMap, metadata: {name: gate}}"
	e.Create(gate)
	e.Run("install", "app", e.Manifest(patched(testenv.Deployment("web", "web:1", 1), inPod("volumes: [{name: gate, configMap: {name: gate}}]"))))
	e.Kubectl("set", "image", "deployment/web", "app=web:other")
	e.Run("status", "app", "--watch")
	e.Delete("configmap/gate")

	repair := e.Start("drift", "app", "--repair")
	e.Await("deployment/web", "{..image}", "web:1")
	watch := e.Start("status", "app", "--watch")
	watch.Await("Deployment/web")
	e.Create(gate)
	repair.Wait().Exits(0)
	watch.Wait().Exits(0).Says("STATUS: deployed", "REVISION: 1")
}
