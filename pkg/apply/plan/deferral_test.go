package plan

import (
	"fmt"
	"os"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"example.com/kubectl-release/pkg/kube"
)

func recordedRefusal(t *testing.T, name string) error {
	t.Helper()
	var all map[string]metav1.Status
	must(0, yaml.Unmarshal(must(os.ReadFile("testdata/refusals.yaml")), &all))
	if all[name].Code == 0 {
		t.Fatalf("no refusal is named %q", name)
	}
	return &apierrors.StatusError{ErrStatus: all[name]}
}

func TestARefusalIsDeferredOnlyForAnEarlierWrite(t *testing.T) {
	api, pod, budget := workload("Deployment/api", "a"), object("Pod/p"), object("PodDisruptionBudget/any")
	binding := func(role string) *kube.Object {
		return object("RoleBinding/"+role, "roleRef: {kind: Role, name: "+role+"}")
	}
	program := []Hook{hook("pre-install", migration)}
	for _, c := range []struct {
		refusal string
		// The server refuses the last of objects. after holds those that come later.
		objects, after []*kube.Object
		hooks          []Hook
		want           string
	}{
		{refusal: "missing namespace", objects: list(object("Namespace/later"), config), want: "Namespace/later is written first"},
		{refusal: "missing namespace", objects: list(object("Namespace/other"), config)},
		{refusal: "missing account", objects: list(object("ServiceAccount/runner"), pod), want: "ServiceAccount/runner is written first"},
		{refusal: "missing account", objects: list(pod), hooks: []Hook{hook("pre-install", object("ServiceAccount/runner"))}, want: "ServiceAccount/runner is written first"},
		{refusal: "missing account", objects: list(pod), hooks: []Hook{hook("post-install", object("ServiceAccount/runner"))}},
		{refusal: "missing account", objects: list(object("ServiceAccount/run"), object("ConfigMap/runner"), pod)},
		{refusal: "missing priority class", objects: list(object("PriorityClass/high"), pod), want: "PriorityClass/high is written first"},
		{refusal: "missing role", objects: list(object("Role/reader"), binding("reader")), want: "their role is applied first"},
		{refusal: "escalation", objects: list(object("Role/big"), binding("big")), want: "their role is applied first"},
		{refusal: "escalation", objects: list(object("Role/small"), binding("big"))},
		{refusal: "no right", objects: list(object("Role/any"), config), hooks: program},
		{refusal: "policy wants a kind", objects: list(budget, api), want: "PodDisruptionBudget/any is written first"},
		{refusal: "policy wants a kind", objects: list(config, api), after: list(budget)},
		{refusal: "policy wants a label", objects: list(budget, config, workload("DaemonSet/agent", "a")), hooks: program},
		{refusal: "quota", objects: list(object("ResourceQuota/q"), object("Secret/s")), want: "ResourceQuota/q changes first"},
		{refusal: "quota", objects: list(config, object("Secret/s"))},
		{refusal: "immutable", objects: list(api), hooks: program, want: "a hook runs first and may fix the problem"},
		{refusal: "immutable", objects: list(config, api)},
		{refusal: "unknown field", objects: list(config), hooks: program},
		{refusal: "unknown field", objects: list(widgetCRD("{}"), object("Widget/w")), want: "their CRD is applied first"},
		{refusal: "invalid port", objects: list(object("Service/new")), hooks: program},
		{refusal: "port in use", objects: list(object("Service/other"), object("Service/new"))},
		{refusal: "webhook down", objects: list(object("LimitRange/l")), after: list(object("Service/hook")), want: "the release's own webhook does not answer yet"},
		{refusal: "webhook down", objects: list(object("LimitRange/l")), after: list(object("Service/other"))},
	} {
		p := cluster{}.plan(Request{Desired: manifests(append(c.objects, c.after...)...), Hooks: c.hooks})
		step := p.dryCreate(p.Changes[len(c.objects)-1])
		expect(t, fmt.Sprint(c.refusal, " after ", steps(p.Stages)), p.Deferral(step, recordedRefusal(t, c.refusal)), c.want)
	}
}

func TestStaleErrors(t *testing.T) {
	patch := Step{Verb: VerbPatch, Resource: kube.ConfigMaps, Ref: kube.Ref{Name: "b"}}
	for name, want := range map[string]bool{
		"conflict": true, "other uid": true, "exists": true, "gone": true,
		"missing namespace": false, "missing role": false, "immutable": false, "quota": false, "policy wants a kind": false,
	} {
		if got := IsStale(patch, recordedRefusal(t, name)); got != want {
			t.Errorf("%s is stale: %t", name, got)
		}
	}
}

func TestARefusalNamesItsWayOut(t *testing.T) {
	web, relabelled := workload("Deployment/web", "a"), workload("Deployment/web", "a", "spec: {selector: {matchLabels: {app: new}}}")
	for _, c := range []struct {
		refusal string
		options Options
		want    string
	}{
		{"immutable", Options{}, "--recreate Deployment/web deletes it"},
		{"immutable", Options{ForceReplace: true}, "--force-replace sends"},
		{"policy wants a kind", Options{}, "--skip-preflight"},
	} {
		p := cluster{applied(web)}.plan(Request{Options: c.options, Applied: good(web), Desired: manifests(relabelled)})
		checked := p.Checked([]Entry{{Step: p.DryRuns(false)[0], Err: recordedRefusal(t, c.refusal)}}, false)
		if err := checked.Err(); err == nil || !strings.Contains(err.Error(), c.want) || p.Err() != nil {
			t.Errorf("%s: the checked plan has %v, and the first %v", c.refusal, err, p.Err())
		}
	}
}
