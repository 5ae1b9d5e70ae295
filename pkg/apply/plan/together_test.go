package plan

import (
	"errors"
	"testing"

	"example.com/kubectl-release/pkg/kube"
)

func TestAPVCSharesAStageButNotWithItsVolume(t *testing.T) {
	for want, kinds := range map[string][]string{
		"create ConfigMap/a, create PersistentVolumeClaim/a, create Service/a; create Deployment/a":          {"ConfigMap", "PersistentVolumeClaim", "Service"},
		"create ConfigMap/a; create PersistentVolume/a; create PersistentVolumeClaim/a; create Deployment/a": {"ConfigMap", "PersistentVolume", "PersistentVolumeClaim"},
	} {
		var objects []*kube.Object
		for _, kind := range kinds {
			objects = append(objects, object(kind+"/a"))
		}
		p := cluster{}.plan(Request{Wait: WaitForHooks, Desired: manifests(append(objects, workload("Deployment/a", "a:1"))...)})
		var results []Entry
		for _, step := range p.DryRuns(false) {
			results = append(results, Entry{Step: step})
		}
		expect(t, "stages", steps(p.Checked(results, false).Stages), want)
	}
}

func TestKindsShareAStageOnceTheyHavePassedTheCheck(t *testing.T) {
	token := object("Secret/token", "type: kubernetes.io/service-account-token")
	desired := manifests(object("ServiceAccount/web"), token, object("ConfigMap/web"), object("Service/web"), workload("Deployment/web", "web:1"))
	p := cluster{}.plan(Request{Wait: WaitForHooks, Desired: desired})
	for _, c := range []struct{ name, refused, want string }{
		{"all pass", "", "create ServiceAccount/web; create Secret/token, create ConfigMap/web, create Service/web; create Deployment/web"},
		{"one needs an earlier write", "Service", "create ServiceAccount/web; create Secret/token, create ConfigMap/web; create Service/web; create Deployment/web"},
	} {
		var results []Entry
		for _, step := range p.DryRuns(false) {
			e := Entry{Step: step}
			if step.Ref.Kind == c.refused {
				e.Err = errors.New(`admission webhook "policy" denied the request: it needs a ConfigMap`)
			}
			results = append(results, e)
		}
		expect(t, c.name, steps(p.Checked(results, false).Stages), c.want)
	}
}
