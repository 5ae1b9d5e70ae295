package e2e

import (
	"strings"
	"testing"

	"example.com/kubectl-release/pkg/release"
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

func TestStatusCheckAndTheHealthTable(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Run("status", "--check").Says("HEALTH")
	e.Run("install", "good", e.Manifest(aDeployment("good", "web:1", 2), aJob("once", "job:1", "spec: {ttlSecondsAfterFinished: 0}"), aJob("long", "job-takes-3000s")))
	e.Run("install", "bad", e.Manifest(aDeployment("bad", "web:1", 1), aConfigMap("settings", "a"),
		"{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: very-hunter2}}"))
	e.Eventually("the Job to expire", func() bool { return !e.Exists("job/once") })
	e.Run("status", "good", "--check").Says("good in namespace", "is healthy", "2 of 2 pods available")
	e.Run("status", "--check").Omits("unhealthy")

	e.Delete("configmap/settings")
	e.Fail("status", "bad", "--check").Says("ConfigMap/settings: It does not exist.")
	e.Patch("deployment/bad", "spec: {template: {metadata: {annotations: {sandbox/log: 'using very-hunter2'}}, spec: {containers: [{name: app, image: 'web:crashes'}]}}}")
	e.Eventually("the crash to show", func() bool { return strings.Contains(e.Fail("status", "bad", "--check").Stdout, "fatal: cannot go on") })
	for _, what := range []string{"bad", "deployment/bad"} {
		e.Fail("status", what, "--check").Says("is not healthy", "Deployment/bad", "using ***").Omits("hunter2")
	}
	saysRows(t, e.Run("status").Stdout, "good "+e.Namespace+" 1 deployed healthy 2/2", "bad "+e.Namespace+" 1 deployed unhealthy")
	all := fromJSON[[]release.Health](t, e.Fail("status", "--check", "-o", "json").Omits("hunter2").Stdout)
	if len(all) != 2 || all[0].Healthy || len(all[0].Problems) != 2 || all[0].Problems[0].Evidence.Pod == "" || !all[1].Healthy {
		t.Errorf("%+v", all)
	}
	e.Fail("status", "--watch").Says("need one release")
	e.Fail("status", "good", "-A").Says("not both")
}
