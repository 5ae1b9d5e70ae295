package plan

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

var (
	config    = object("ConfigMap/a", "data: {key: one}")
	newConfig = object("ConfigMap/a", "data: {key: two}")
	account   = object("ServiceAccount/app")
	migration = workload("Job/migrate", "migrate:1")
	claim     = object("PersistentVolumeClaim/data")
)

func TestStages(t *testing.T) {
	web, widget := workload("Deployment/web", "web:1"), object("Widget/w")
	oldMigration := stored(asHook(migration), "status: {startTime: then}")
	for name, c := range map[string]struct {
		live    cluster
		request Request
		want    string
	}{
		"a kind at a time": {nil, Request{Desired: manifests(config, object("ConfigMap/b"), web)},
			"create ConfigMap/a, create ConfigMap/b; create Deployment/web; wait ready"},
		"the Namespace comes first": {nil, Request{Desired: manifests(config), CreateNamespace: true, Wait: WaitForHooks},
			"create Namespace/shop; create ConfigMap/a"},
		"pruning follows success": {cluster{applied(config)}, Request{Applied: good(config), Desired: manifests(web)},
			"create Deployment/web; wait ready; delete ConfigMap/a"},
		"post- hooks come before the wait": {nil, Request{Hooks: []Hook{hook("post-install", config)}},
			"create ConfigMap/a; wait complete ConfigMap/a; wait ready"},
		"and after it with --wait": {nil, Request{Hooks: []Hook{hook("post-install", config)}, Wait: WaitForAll},
			"wait ready; create ConfigMap/a; wait complete ConfigMap/a"},
		"all is planned again after a program": {nil, Request{Desired: manifests(config), Hooks: []Hook{hook("pre-install", migration)}},
			"create Job/migrate; wait complete Job/migrate; observe; create ConfigMap/a; wait ready"},
		"a hook that has ended is replaced": {cluster{with(oldMigration, complete)}, Request{Hooks: []Hook{hook("pre-upgrade", migration)}},
			"delete Job/migrate; wait gone Job/migrate; create Job/migrate…"},
		"one that is stuck too": {cluster{oldMigration, podOf(migration, "{waiting: {reason: ImagePullBackOff}}")}, Request{Hooks: []Hook{hook("pre-upgrade", migration)}},
			"delete Job/migrate…"},
		"one that runs is waited for": {cluster{oldMigration, podOf(migration, running)}, Request{Hooks: []Hook{hook("pre-upgrade", migration)}},
			"wait ended Job/migrate; delete Job/migrate…"},
		"also under another name": {cluster{oldMigration, podOf(migration, running)},
			Request{Applied: []Revision{{Hooks: manifests(migration), Failed: true}}, Hooks: []Hook{hook("pre-upgrade", workload("Job/next", "m:2"))}},
			"wait ended Job/migrate; create Job/next…"},
		"an object is planned again after a hook of its name": {cluster{applied(account)},
			Request{Applied: good(account), Desired: manifests(account), Hooks: []Hook{hook("pre-upgrade", account)}},
			"delete ServiceAccount/app; wait gone ServiceAccount/app; create ServiceAccount/app; wait complete ServiceAccount/app; observe ServiceAccount/app; wait ready"},
		"and applied again after a test of its name": {cluster{applied(account)},
			Request{Goal: ToTest, Applied: good(account), Desired: manifests(account), Hooks: []Hook{hook("test", account, chart.HookSucceeded)}},
			"patch ServiceAccount/app; wait complete ServiceAccount/app; observe ServiceAccount/app; delete ServiceAccount/app; observe ServiceAccount/app"},
		"an unchecked recreate is checked before the deletion": {cluster{applied(config)},
			Request{Options: Options{Recreate: []string{"configmaps/a"}}, Applied: good(config), Desired: manifests(newConfig)},
			"check create ConfigMap/a; delete ConfigMap/a; wait gone ConfigMap/a; create ConfigMap/a; wait ready"},
		"an operator outlives its objects": {cluster{applied(web), applied(widget)}, Request{Goal: ToUninstall, Applied: good(web, widget)},
			"delete Widget/w; wait gone Widget/w; delete Deployment/web"},
		"a workload is deleted with its Service, and before what its pods read": {cluster{applied(account), applied(config), applied(object("Service/web")), applied(web)},
			Request{Goal: ToUninstall, Applied: good(account, config, object("Service/web"), web)},
			"delete Service/web, delete Deployment/web; delete ConfigMap/a, delete ServiceAccount/app"},
		"a claim is patched under --force-replace": {cluster{applied(claim), applied(config)},
			Request{Options: Options{ForceReplace: true}, Applied: good(claim, config), Desired: manifests(claim, config)},
			"replace ConfigMap/a; wait ready"},
	} {
		expect(t, name, steps(c.live.plan(c.request).Stages), c.want)
	}
}

func TestWhoseObjectItIs(t *testing.T) {
	const theirHook = "metadata: {annotations: {kubectl-release/hook-of: shop/other}}"
	wants, hooked := Request{Desired: manifests(newConfig)}, Request{Hooks: []Hook{hook("pre-upgrade", config)}}
	namespace, defaultAccount := object("Namespace/shop"), object("ServiceAccount/default")
	crd := object("CustomResourceDefinition/widgets.a.example.com")
	for name, c := range map[string]struct {
		live    cluster
		request Request
		want    string
	}{
		"ours":                {cluster{applied(config)}, wants, "update ConfigMap/a"},
		"another release's":   {cluster{stored(config, theirs)}, wants, `refuse ConfigMap/a: it belongs to release "other"…`},
		"nobody's":            {cluster{stored(config)}, wants, "refuse ConfigMap/a: it exists and belongs to no release…"},
		"adopted":             {cluster{stored(config)}, Request{Options: Options{TakeOwnership: true}, Desired: wants.Desired}, "update ConfigMap/a: adopted"},
		"ours, without marks": {cluster{stored(config)}, Request{Applied: good(config), Desired: wants.Desired}, "update ConfigMap/a"},
		"our earlier hook's": {cluster{stored(asHook(config))}, Request{Applied: []Revision{{Hooks: manifests(config)}}, Desired: wants.Desired},
			"update ConfigMap/a: made by this release earlier"},
		"another's hook's": {cluster{stored(asHook(config), theirHook)}, Request{Applied: []Revision{{Hooks: manifests(config)}}, Desired: wants.Desired},
			"refuse ConfigMap/a…"},
		"from our crds/": {cluster{stored(crd)}, Request{Applied: []Revision{{CRDFiles: []string{crd.GetName()}}}, Desired: manifests(crd)},
			"update CustomResourceDefinition/widgets.a.example.com: made by this release earlier"},
		"part of our Namespace": {cluster{applied(namespace), stored(defaultAccount)}, Request{Applied: good(namespace), Desired: manifests(namespace, defaultAccount)},
			"update ServiceAccount/default: made by this release earlier"},
		"part of another Namespace": {cluster{stored(defaultAccount)}, Request{Desired: manifests(defaultAccount)}, "refuse ServiceAccount/default…"},

		"a hook meets its last run":       {cluster{stored(asHook(config))}, hooked, "recreate ConfigMap/a"},
		"a hook meets another release":    {cluster{stored(config, theirs)}, hooked, `refuse ConfigMap/a: this hook would replace an object of release "other"…`},
		"a hook meets another's hook":     {cluster{stored(asHook(config), theirHook)}, hooked, "refuse ConfigMap/a: this hook would replace a hook object…"},
		"a hook meets a person's object":  {cluster{stored(config)}, hooked, "refuse ConfigMap/a: this hook would replace an object that belongs to no release…"},
		"a hook's claim is not recreated": {cluster{stored(asHook(claim))}, Request{Hooks: []Hook{hook("pre-upgrade", claim)}}, "update PersistentVolumeClaim/data"},
	} {
		expect(t, name, summary(c.live.plan(c.request)), c.want)
	}
}

func TestReasonsToKeep(t *testing.T) {
	const keep = "metadata: {annotations: {helm.sh/resource-policy: keep}}"
	user := workload("Deployment/web", "web:1", "spec: {template: {spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]}}}")
	crd, deleteData := widgetCRD("{}"), Options{DeleteData: true}
	for name, c := range map[string]struct {
		live    cluster
		request Request
		want    string
	}{
		"none":              {cluster{applied(config)}, Request{Applied: good(config)}, "delete ConfigMap/a: dropped from the chart"},
		"--keep-objects":    {cluster{applied(config)}, Request{Applied: good(config), KeepObjects: true}, "keep ConfigMap/a: --keep-objects"},
		"no marks":          {cluster{stored(config)}, Request{Applied: good(config)}, "keep ConfigMap/a: it is not marked as part of this release"},
		"another owner":     {cluster{stored(config, theirs)}, Request{Applied: good(config)}, "keep ConfigMap/a: it now belongs to…"},
		"a live policy":     {cluster{applied(config, keep)}, Request{Applied: good(config)}, "keep ConfigMap/a: " + keptByPolicy},
		"a recorded policy": {cluster{applied(config)}, Request{Applied: good(with(config, keep))}, "keep ConfigMap/a: " + keptByPolicy},
		"adopted in a failed revision": {cluster{applied(config)}, Request{Applied: []Revision{{Objects: manifests(config), Failed: true, Adopted: []kube.Ref{kube.RefOf(config)}}}},
			"keep ConfigMap/a: it was there before this release"},
		"a hook now":           {cluster{applied(config)}, Request{Applied: good(config), Hooks: []Hook{hook("post-upgrade", config)}}, "keep ConfigMap/a: it is a hook now…"},
		"data":                 {cluster{applied(claim)}, Request{Applied: good(claim)}, "keep PersistentVolumeClaim/data: " + keptForData},
		"data, on request":     {cluster{applied(claim)}, Request{Options: deleteData, Applied: good(claim)}, "delete PersistentVolumeClaim/data…"},
		"a claim in use":       {cluster{applied(claim), applied(user)}, Request{Options: deleteData, Applied: good(claim), Desired: manifests(user)}, "keep PersistentVolumeClaim/data: still needed by Deployment/web"},
		"the records":          {cluster{applied(object("Namespace/shop"))}, Request{Options: deleteData, Applied: good(object("Namespace/shop"))}, "keep Namespace/shop: still needed by the release's records"},
		"a CRD with objects":   {cluster{applied(crd), stored(object("Widget/w"))}, Request{Applied: good(crd)}, "keep " + kube.RefOf(crd).String() + ": it still has objects…"},
		"a CRD without any":    {cluster{applied(crd)}, Request{Applied: good(crd)}, "delete CustomResourceDefinition/…"},
		"a StatefulSet's data": {cluster{applied(database("db:1")), dataOfDatabase}, Request{Applied: good(database("db:1"))}, "delete StatefulSet/db: dropped from the chart\nkeep PersistentVolumeClaim/data-db-0…"},
	} {
		expect(t, name, summary(c.live.plan(c.request)), c.want)
	}
}

func TestRecreateNamesOneObject(t *testing.T) {
	a, b := object("Widget/w"), object("Widget/w", "apiVersion: b.example.com/v1")
	for pattern, want := range map[string]string{
		"Widget/w":                    "--recreate Widget/w: the release has several such objects; name one of shop/Widget.a.example.com/w, shop/Widget.b.example.com/w",
		"widgets.b.example.com/w":     "b.example.com",
		"shop/Widget.a.example.com/w": "a.example.com",
		"Widget.c.example.com/w":      "--recreate Widget.c.example.com/w: the release has no such object",
	} {
		request := Request{Options: Options{Recreate: []string{pattern}}, Owner: us, Applied: good(a, b), Desired: manifests(a, b)}
		p, err := cluster{applied(a), applied(b)}.solve(NewObservation(), request.Plan)
		if err != nil {
			expect(t, pattern, err.Error(), want)
		} else if recreated := p.Filter((*Change).Writes); len(recreated) != 1 || recreated[0].Ref.Group != want {
			t.Errorf("%s: %s", pattern, summary(p))
		}
	}
}

func TestAFailedPreconditionIsPlannedAgain(t *testing.T) {
	update := Request{Applied: good(config), Desired: manifests(newConfig)}
	create := Request{Desired: manifests(newConfig)}
	for name, c := range map[string]struct {
		before, now cluster
		request     Request
		want        string
		differs     bool
	}{
		"only its version has changed": {cluster{applied(config)}, cluster{applied(config, "status: {seen: 1}")}, update, "update ConfigMap/a", false},
		"our own write has landed":     {cluster{applied(config)}, cluster{applied(newConfig)}, update, "", false},
		"our own create has landed":    {nil, cluster{applied(newConfig)}, create, "", false},
		"someone has edited it":        {cluster{applied(config)}, cluster{applied(config, "data: {key: hotfix}")}, update, "update ConfigMap/a", true},
		"someone has deleted it":       {cluster{applied(config)}, nil, update, "create ConfigMap/a", true},
		"someone has adopted it":       {cluster{applied(config)}, cluster{applied(config, theirs)}, update, "refuse ConfigMap/a: someone else…", false},
		"someone has created it":       {nil, cluster{stored(config)}, Request{Options: Options{TakeOwnership: true}, Desired: create.Desired}, "refuse ConfigMap/a: someone else…", true},
		"a deletion is spared":         {cluster{applied(config)}, cluster{applied(config, "metadata: {uid: new}")}, Request{Goal: ToUninstall, Applied: good(config)}, "keep ConfigMap/a: someone else has recreated it", false},
	} {
		first := c.before.plan(c.request)
		asMade := must(json.Marshal(first))
		step := first.Stages[0].Steps[0]
		journal := Journal{{Step: step, Outcome: Stale, Before: step.Before}}
		next := must(c.now.solve(first.StillKnown(journal), first.Again(journal)))
		expect(t, name, summary(next), c.want)
		if differs := next.Differences(first) != nil; differs != c.differs && next.Err() == nil {
			t.Errorf("%s: it differs from the first plan: %t", name, differs)
		}
		expect(t, name+": the first plan", string(must(json.Marshal(first))), string(asMade))
	}
}

func TestAPlanAsJSONHasPreconditionsAndNoValues(t *testing.T) {
	secret := object("Secret/s", "stringData: {password: hunter2}")
	p := cluster{applied(object("Secret/s"))}.plan(Request{Desired: manifests(config, secret)})
	text := string(must(json.Marshal(p)))
	for _, want := range []string{`"precondition":{"absent":true}`, `"precondition":{"uid":"uid of Secret/s","resourceVersion":"1"}`, `"path":"data.password"`} {
		if !strings.Contains(text, want) {
			t.Errorf("%s lacks %s", text, want)
		}
	}
	if strings.Contains(text, "hunter2") || strings.Contains(text, "aHVudGVyMg") {
		t.Errorf("%s holds the password", text)
	}
}

func TestMakingRoomNeedsEvidence(t *testing.T) {
	cpu := func(amount string) string {
		return "spec: {template: {spec: {containers: [{name: a, image: a, resources: {requests: {cpu: '" + amount + "'}}}]}}}"
	}
	port := func(number string) string {
		return "spec: {template: {spec: {containers: [{name: a, image: a, ports: [{hostPort: " + number + "}]}]}}}"
	}
	quota := stored(object("ResourceQuota/q", "{spec: {hard: {requests.cpu: '3'}}, status: {used: {requests.cpu: '2'}}}"))
	for name, c := range map[string]struct{ old, next, requested, want string }{
		"the old pod holds the quota":       {cpu("2"), cpu("2"), "2", "delete StatefulSet/old"},
		"the new pod would never fit":       {cpu("2"), cpu("50"), "50", ""},
		"only some new pods would fit":      {cpu("2"), "spec: {replicas: 2}", "2", ""},
		"someone else holds the quota":      {"{}", cpu("2"), "2", ""},
		"the old pod holds the port":        {port("80"), port("80"), "", "delete StatefulSet/old"},
		"the old pod holds a different one": {port("81"), port("80"), "", ""},
	} {
		old, next := workload("StatefulSet/old", "a", c.old), workload("StatefulSet/new", "a", c.next)
		p := cluster{applied(old)}.plan(Request{Applied: good(old), Desired: manifests(next)})
		shortage := rollout.Shortage{Workload: kube.RefOf(next)}
		if c.requested != "" {
			shortage.Quota, shortage.Requested = "q", corev1.ResourceList{"requests.cpu": resource.MustParse(c.requested)}
		}
		now := cluster{applied(old), podOf(old, running), applied(next), quota}
		expect(t, name, steps(must(now.solve(NewObservation(), p.MakeRoom(shortage, upTo(p)))).Stages), c.want)
	}
}
