package e2e

import (
	"testing"

	"example.com/kubectl-release/test/testenv"
)

func TestExplainWhatIsRunning(t *testing.T) {
	secret := func(password string) string {
		return mergeObject("v1", "Secret", "stringData: {password: "+password+"}")
	}
	scenarios{
		"an object of a release": func(t *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "--wait=false", aDeployment("web", "web:1", 0), secret("first-password"))...)
			e.Run(deploying(e, "--wait=false", aDeployment("web", "web:2", 0), secret("second-password"))...)
			e.Kubectl("set", "image", "deployment/web", "*=web:9")
			safetyWritesNothing(t, e, 0, "explain", "deployment/web").Says(
				"the release app", "kubectl-set (a person or a script)\n    containers[app].image\n", "defaults of the server", "reverted (live: kubectl-set)")
			e.Run("explain", "deploy/web", "-o", "html").Says("Who owns the fields of Deployment/web")
			e.Run("explain", "deployment/web", "containers[app].image").Says("Revision 1", "· → web:1", "Revision 2", "web:1 → web:2")
			e.Fail("explain", "deployment/web", "spec.paused").Says("no stored revision sets")
			for _, format := range []string{"text", "json"} {
				for _, args := range [][]string{{"secret/web"}, {"secret/web", "data"}} {
					e.Run(append([]string{"explain", "-o", format}, args...)...).Says("data.password").Omits("-password", "Zmlyc3Q", "c2Vjb25k")
				}
			}
			// A ReplicaSet has the marks and the annotations of its Deployment.
			e.Eventually("there is a ReplicaSet", func() bool { return len(e.List("replicasets")) > 0 })
			e.Run("explain", "replicaset/"+e.List("replicasets")[0].GetName()).Says("kube-controller-manager (a controller)", "nothing to compare")
		},
		"the value behind each change to a field": func(_ *testing.T, e *testenv.Env) {
			chart := chartWith(e, aDeployment("web", "web:{{ .Values.tag }}", 0), aConfigMap("web", "{{ .Values.text }}"))
			e.Run("install", "app", chart, "--set", "tag=1,text=a")
			e.Run("upgrade", "app", chart, "--set", "text=b", "-f", e.File("prod.yaml", "tag: 2\n"))
			e.Run("explain", "deployment/web", "containers[app].image").Says("web:1 → web:2   tag (", "prod.yaml:1)\n").Omits("text (--set)")
		},
		"objects that kubectl made": func(_ *testing.T, e *testenv.Env) {
			e.Kubectl("apply", "-f", e.Manifest(aConfigMap("applied", "1"), secret("first-password")))
			e.Kubectl("patch", "configmap/applied", "-p", `{"data": {"key": "2", "more": "3"}}`)
			e.Run("explain", "configmap/applied").Says("kubectl-patch", "reverted", "never-ours")
			e.Run("explain", "secret/web").Omits("first-password", "Zmlyc3Q")
			e.Fail("explain", "configmap/applied", "data").Says("belongs to no release")
			e.Kubectl("create", "configmap", "created", "--from-literal=a=b")
			e.Run("explain", "configmap/created").Says("kubectl-create", "data.a", "nothing to compare")
		},
	}.run(t)
}
