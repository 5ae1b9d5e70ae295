package plan

import (
	"errors"
	"testing"
)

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
