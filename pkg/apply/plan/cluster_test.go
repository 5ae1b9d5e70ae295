package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"example.com/kubectl-release/pkg/kube"
)

var (
	us      = Owner{Name: "app", Namespace: "shop"}
	widgets = kube.Resource{Group: "a.example.com", Version: "v1", Kind: "Widget", Plural: "widgets", Namespaced: true}
)

// kinds stands for discovery.
type kinds []kube.Resource

var served = kinds{
	kube.ConfigMaps, kube.Secrets, kube.Pods, kube.Namespaces, kube.Claims, kube.Quotas, kube.Deployments, kube.StatefulSets,
	kube.DaemonSets, kube.Jobs, kube.CRDs, widgets,
	{Group: "b.example.com", Version: "v1", Kind: "Widget", Plural: "widgets", Namespaced: true},
	{Version: "v1", Kind: "Service", Plural: "services", Namespaced: true},
	{Version: "v1", Kind: "ServiceAccount", Plural: "serviceaccounts", Namespaced: true},
	{Version: "v1", Kind: "LimitRange", Plural: "limitranges", Namespaced: true},
	{Version: "v1", Kind: "PersistentVolume", Plural: "persistentvolumes"},
	{Group: "policy", Version: "v1", Kind: "PodDisruptionBudget", Plural: "poddisruptionbudgets", Namespaced: true},
	{Group: "scheduling.k8s.io", Version: "v1", Kind: "PriorityClass", Plural: "priorityclasses"},
	{Group: rbacGroup, Version: "v1", Kind: "Role", Plural: "roles", Namespaced: true},
	{Group: rbacGroup, Version: "v1", Kind: "RoleBinding", Plural: "rolebindings", Namespaced: true},
}

func (k kinds) first(match func(kube.Resource) bool) (kube.Resource, bool) {
	if i := slices.IndexFunc(k, match); i >= 0 {
		return k[i], true
	}
	return kube.Resource{}, false
}

func (k kinds) Resource(gvk schema.GroupVersionKind) (kube.Resource, bool) {
	return k.first(func(res kube.Resource) bool { return res.GVK() == gvk })
}

func (k kinds) Preferred(kind schema.GroupKind) (kube.Resource, bool) {
	return k.first(func(res kube.Resource) bool { return res.GVK().GroupKind() == kind })
}

func (k kinds) Find(typed string) (kube.Resource, bool) {
	return k.first(func(res kube.Resource) bool { return res.Plural+"."+res.Group == typed })
}

func (kinds) Down(string) bool { return false }

func (kinds) HasSubresource(_ kube.Resource, name string) bool { return name == "status" }

// object reads "KIND/NAME", and lays merge patches in YAML over that.
func object(name string, patches ...string) *kube.Object {
	kind, name, _ := strings.Cut(name, "/")
	res, _ := served.first(func(res kube.Resource) bool { return res.Kind == kind })
	obj := &kube.Object{}
	obj.SetGroupVersionKind(res.GVK())
	obj.SetName(name)
	if res.Namespaced {
		obj.SetNamespace(us.Namespace)
	}
	return with(obj, patches...)
}

func with(obj *kube.Object, patches ...string) *kube.Object {
	data := must(obj.MarshalJSON())
	for _, patch := range patches {
		data = must(jsonpatch.MergePatch(data, must(yaml.YAMLToJSON([]byte(patch)))))
	}
	result := &kube.Object{}
	must(0, result.UnmarshalJSON(data))
	return result
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// stored returns an object as the server would have it if someone had created it.
func stored(obj *kube.Object, patches ...string) *kube.Object {
	live := with(obj, patches...)
	if live.GetUID() == "" {
		live.SetUID(types.UID("uid of " + kube.RefOf(live).String()))
	}
	live.SetResourceVersion("1")
	return live
}

// applied returns an object as the server would have it after a deploy of ours.
func applied(obj *kube.Object, patches ...string) *kube.Object {
	c := Change{}
	c.Input.Desired, c.Input.Labels, c.Input.Annotations = obj.Object, us.labels(), us.annotations()
	return stored(must(c.Merged()).Predicted, patches...)
}

const theirs = "metadata: {annotations: {meta.helm.sh/release-name: other, meta.helm.sh/release-namespace: shop}}"

func workload(name, image string, patches ...string) *kube.Object {
	_, app, _ := strings.Cut(name, "/")
	const spec = "spec: {selector: {matchLabels: {app: %s}}, template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: a, image: '%s'}]}}}"
	return object(name, append([]string{fmt.Sprintf(spec, app, image)}, patches...)...)
}

// podOf returns a workload's pod, whose one container has the given state.
func podOf(owner *kube.Object, state string) *kube.Object {
	pod := object("Pod/"+owner.GetName()+"-0", "status: {containerStatuses: [{name: a, state: "+state+"}]}")
	pod.SetLabels(map[string]string{"app": owner.GetName()})
	pod.SetGenerateName(owner.GetName() + "-")
	pod.Object["spec"] = kube.PodSpec(owner)
	return stored(pod)
}

const (
	running  = "{running: {}}"
	complete = "status: {conditions: [{type: Complete, status: 'True'}]}"
)

func manifests(objects ...*kube.Object) []Manifest {
	var all []Manifest
	for _, obj := range objects {
		all = append(all, Manifest{Object: obj})
	}
	return all
}

func good(objects ...*kube.Object) []Revision { return []Revision{{Objects: manifests(objects...)}} }

func hook(event string, obj *kube.Object, policies ...string) Hook {
	return Hook{Manifest: Manifest{Object: asHook(obj)}, Event: event, DeletePolicies: policies}
}

func asHook(obj *kube.Object) *kube.Object {
	return with(obj, "metadata: {annotations: {helm.sh/hook: pre-upgrade}}")
}

// cluster is a list of objects from which a planner's questions are answered.
type cluster []*kube.Object

func (c cluster) solve(seen *Observation, planner Planner) (*Plan, error) {
	for {
		p, needs, err := planner(seen)
		if needs == nil {
			return p, err
		}
		seen.Kinds, seen.Older = served, []Revision{}
		for _, at := range needs.Objects {
			seen.Live[at.Ref] = nil
			for _, obj := range filter(c, func(obj *kube.Object) bool { return kube.RefOf(obj) == at.Ref }) {
				seen.Live[at.Ref] = obj
			}
		}
		for _, query := range needs.Lists {
			seen.Lists[query] = List{Items: filter(c, func(obj *kube.Object) bool {
				return obj.GroupVersionKind() == query.Resource.GVK() && must(labels.Parse(query.Labels)).Matches(labels.Set(obj.GetLabels()))
			})}
		}
		for _, version := range needs.Schemas {
			seen.Schemas[version] = nil
		}
	}
}

func (c cluster) plan(request Request) *Plan {
	request.Owner, request.RunID = us, "run"
	return must(c.solve(NewObservation(), request.Plan))
}

// upTo returns the journal of a run in which every step before the wait for the rollout has succeeded.
func upTo(p *Plan) Journal {
	var journal Journal
	for _, stage := range p.Stages {
		for _, step := range stage.Steps {
			if step.Until == UntilReady {
				return journal
			}
			e := Entry{Step: step, Outcome: Done, Before: step.Before}
			if step.Writes() && step.Verb != VerbDelete {
				e.After = stored(step.Change.Predicted)
			}
			journal = append(journal, e)
		}
	}
	return journal
}

// steps words stages as "create ConfigMap/a, create ConfigMap/b; wait ready".
func steps(stages []Stage) string {
	var all []string
	for _, stage := range stages {
		var together []string
		for _, s := range stage.Steps {
			text := fmt.Sprint(s.Verb, " ", s.Until, " ", strings.Trim(s.Ref.String(), "/"))
			if s.DryRun {
				text = "check " + text
			}
			together = append(together, strings.Join(strings.Fields(text), " "))
		}
		all = append(all, strings.Join(together, ", "))
	}
	return strings.Join(all, "; ")
}

// summary words the changes that are not plainly unchanged, as "keep ConfigMap/a: REASON".
func summary(p *Plan) string {
	var lines []string
	for _, c := range p.all {
		switch {
		case c.Problem != "":
			lines = append(lines, "refuse "+c.Ref.String()+": "+c.Problem)
		case c.Action != Unchanged || c.NotRestored != "":
			lines = append(lines, strings.TrimSuffix(fmt.Sprintf("%s %s: %s", c.Action, c.Ref, strings.Join(append([]string{c.Reason}, c.Notes...), "")), ": "))
		}
	}
	return strings.Join(lines, "\n")
}

// expect compares two texts, of which want may end in "…" for a rest that does not matter.
func expect(t *testing.T, name, got, want string) {
	t.Helper()
	if start, open := strings.CutSuffix(want, "…"); got != want && (!open || !strings.HasPrefix(got, start)) {
		t.Errorf("%s:\n got %s\nwant %s", name, got, want)
	}
}
