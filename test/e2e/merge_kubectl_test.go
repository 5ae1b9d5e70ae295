package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/lastapplied"
	"example.com/kubectl-release/test/testenv"
)

// mergeLeaves is an object as the paths of its values, spelled as a plan spells them but worked out apart from it.
type mergeLeaves map[string]string

func mergeFlatten(obj map[string]any) mergeLeaves {
	leaves := mergeLeaves{}
	for _, name := range []string{"spec", "data"} {
		leaves.add(name, obj[name])
	}
	leaves.add("metadata.labels", obj["metadata"].(map[string]any)["labels"])
	delete(leaves, "metadata.labels.app.kubernetes.io/managed-by") // the ownership mark
	return leaves
}

func (l mergeLeaves) add(path string, value any) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for name, item := range value {
			l.add(path+"."+name, item)
		}
	case []any:
		if !slices.Contains([]string{"containers", "env", "ports", "volumes"}, path[strings.LastIndex(path, ".")+1:]) {
			l[path] = fmt.Sprint(value)
			return
		}
		for _, item := range value {
			fields := item.(map[string]any)
			key := fmt.Sprint(fields["name"])
			if port := cmp.Or(fields["port"], fields["containerPort"]); port != nil {
				key = fmt.Sprint(port, "/", cmp.Or(fields["protocol"], "TCP"))
			}
			if first, _, _ := strings.Cut(key, "/"); slices.ContainsFunc(strings.Fields(l[path]), func(k string) bool { return strings.Split(k, "/")[0] == first }) {
				l[path+" repeats"] = "yes"
			}
			if slices.Contains(strings.Fields(l[path]), key) {
				key += "#2"
			}
			l[path] += key + " "
			l.add(path+"["+key+"]", item)
		}
	default:
		l[path] = fmt.Sprint(value)
	}
}

func (l mergeLeaves) differences(other mergeLeaves) []string {
	all := maps.Clone(l)
	maps.Copy(all, other)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(path string) bool {
		return l[path] == other[path] || strings.HasSuffix(path, " repeats")
	})
}

// mergeWithin reports whether path is outer, or lies in it.
func mergeWithin(path, outer string) bool {
	rest, ok := strings.CutPrefix(path, outer)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

func mergeTouches(fields []merge.Field, path string, counts func(merge.Field) bool) bool {
	return slices.ContainsFunc(fields, func(f merge.Field) bool { return counts(f) && (mergeWithin(path, f.Path) || mergeWithin(f.Path, path)) })
}

// mergeKubectlWould returns the objects as a server dry run of kubectl apply leaves them, by KIND/NAME. Those that
// it fails on are left out.
func mergeKubectlWould(t *testing.T, e *testenv.Env, manifests map[string]string) map[string]map[string]any {
	manifests = maps.Clone(manifests)
	refused := regexp.MustCompile(`(?:The (\w+) "(seed\d+)" is invalid|Kind=(\w+)"\s+Name: "(seed\d+)")`)
	for {
		file := e.File("kubectl.yaml", strings.Join(slices.Collect(maps.Values(manifests)), ""))
		// Its compiled-in types give the same patches, and spare it parsing OpenAPI for each object.
		result := e.Exec(testenv.Tool(t, "kubectl"), "apply", "--dry-run=server", "--validate=false", "--openapi-patch=false", "-o", "json", "-f", file)
		if result.Code == 0 {
			var list unstructured.UnstructuredList
			if err := list.UnmarshalJSON([]byte(result.Stdout)); err != nil {
				t.Fatal(err)
			}
			objects := map[string]map[string]any{}
			for _, obj := range list.Items {
				objects[obj.GetKind()+"/"+obj.GetName()] = obj.Object
			}
			return objects
		}
		before := len(manifests)
		for _, match := range refused.FindAllStringSubmatch(result.Stderr, -1) {
			delete(manifests, match[1]+match[3]+"/"+match[2]+match[4])
		}
		if len(manifests) == before {
			t.Fatal(result)
		}
	}
}

// mergeStep is one deploy of one object.
type mergeStep struct {
	ref                   string
	last, manifest        mergeLeaves
	before, after, theirs mergeLeaves // theirs is nil if kubectl fails
	fields                []merge.Field
	foreign               []string
}

func (s mergeStep) repeats(path string) bool {
	for _, version := range []mergeLeaves{s.last, s.manifest, s.before} {
		for name := range version {
			if list, ok := strings.CutSuffix(name, " repeats"); ok && (path == "" || mergeWithin(path, list)) {
				return true
			}
		}
	}
	return false
}

// checkAgainstKubectl reports whether the two results are the same.
func (s mergeStep) checkAgainstKubectl(t *testing.T) bool {
	corrected := func(f merge.Field) bool { return merge.IsCorrection(f.Rule) }
	if s.theirs == nil {
		if !slices.ContainsFunc(s.fields, corrected) && !s.repeats("") {
			t.Errorf("%s: kubectl fails, and no rule says why we do not", s.ref)
		}
		return false
	}
	differences := s.after.differences(s.theirs)
	for _, path := range differences {
		alias := strings.TrimSuffix(path, "Name") // the server copies a serviceAccount that kubectl leaves
		// A block that stays for someone else's sake keeps its defaults.
		inSparedBlock := s.theirs[path] == "" && s.manifest[path] == "" &&
			mergeTouches(s.fields, path[:strings.LastIndex(path, ".")], func(f merge.Field) bool { return f.Rule == merge.RuleOthersStay })
		if !mergeTouches(s.fields, path, corrected) && !mergeTouches(s.fields, alias, corrected) && !inSparedBlock && !s.repeats(path) {
			t.Errorf("%s: %s is %q, and %q with kubectl; no rule says why. It was %q", s.ref, path, s.after[path], s.theirs[path], s.before[path])
		}
	}
	return len(differences) == 0
}

func (s mergeStep) checkProperties(t *testing.T) {
	for _, path := range s.foreign {
		if s.before[path] != "" && s.after[path] != s.before[path] {
			t.Errorf("%s: someone else's %s did not survive", s.ref, path)
		}
	}
	for path, value := range s.last {
		serverDefault := strings.HasSuffix(path, ".protocol")
		if _, wanted := s.manifest[path]; !wanted && !serverDefault && value != "" && s.after[path] == value {
			t.Errorf("%s: %s was dropped, and is still %q", s.ref, path, value)
		}
	}
	changes := func(f merge.Field) bool { return f.Action != merge.Keep }
	changed := s.before.differences(s.after)
	for _, path := range changed {
		// A new block comes with the server's defaults, which a plan does not list.
		filledIn := s.before[path] == "" && s.manifest[path] == "" && slices.ContainsFunc(s.fields, changes)
		if !mergeTouches(s.fields, path, changes) && !filledIn {
			t.Errorf("%s: %s went from %q to %q, which the plan did not say", s.ref, path, s.before[path], s.after[path])
		}
	}
	for _, f := range s.fields {
		happened := slices.ContainsFunc(changed, func(path string) bool { return mergeWithin(path, f.Path) })
		isEmptyBlock := fmt.Sprint(f.Desired) == "map[]" || fmt.Sprint(f.Live) == "map[]"
		if changes(f) && !happened && !isEmptyBlock {
			t.Errorf("%s: the plan said %s %s (%s), which did not happen", s.ref, f.Action, f.Path, f.Rule)
		}
	}
}

// Each step edits the objects by hand, and then gives the same live objects and new manifests to kubectl, as a
// server dry run, and to an upgrade.
func TestMergeAgainstKubectlOnRandomHistories(t *testing.T) {
	t.Parallel()
	seeds, steps := 8, 6
	if os.Getenv(testenv.LongVariable) != "" {
		seeds, steps = 40, 12
	}
	e := testenv.New(t)
	histories := make([]*mergeHistory, seeds)
	for seed := range histories {
		histories[seed] = newMergeHistory(seed)
	}
	last := map[string]mergeLeaves{}
	same, total := 0, 0
	for step := 0; step <= steps && !t.Failed(); step++ {
		manifests, foreign := map[string]string{}, map[string][]string{}
		for _, h := range histories {
			for i, manifest := range h.manifests() {
				kind := mergeHistoryKinds[i]
				ref := kind + "/" + h.name
				if manifests[ref] = manifest; step == 0 {
					continue
				}
				if patch := h.edit(kind); patch != "" {
					e.Patch(ref, patch)
				}
				foreign[ref] = h.foreign[kind]
			}
		}
		for _, s := range mergeRunStep(t, e, manifests) {
			s.last, s.foreign, last[s.ref] = last[s.ref], foreign[s.ref], s.manifest
			if step == 0 {
				continue
			}
			s.checkProperties(t)
			if total++; s.checkAgainstKubectl(t) {
				same++
			}
		}
	}
	t.Logf("%d of %d merges are the same as kubectl's; a named rule accounts for each of the others", same, total)
	if same < total/2 && !t.Failed() {
		t.Error("too few merges are alike for the comparison to mean much")
	}
}

func mergeRunStep(t *testing.T, e *testenv.Env, manifests map[string]string) []mergeStep {
	live := func() map[string]map[string]any {
		objects := map[string]map[string]any{}
		for _, kind := range mergeHistoryKinds {
			for _, obj := range e.List(kind, "app.kubernetes.io/managed-by=Helm") {
				objects[kind+"/"+obj.GetName()] = obj.Object
			}
		}
		return objects
	}
	file := e.File("release.yaml", strings.Join(slices.Sorted(maps.Values(manifests)), ""))
	var plan struct {
		Objects []struct {
			Kind, Name string
			Fields     []merge.Field
		}
	}
	fields := map[string][]merge.Field{}
	before, theirs := live(), mergeKubectlWould(t, e, manifests)
	if err := json.Unmarshal([]byte(e.Run("explain", "app", file, "--all", "-o", "json").Stdout), &plan); err != nil {
		t.Fatal(err)
	}
	for _, obj := range plan.Objects {
		fields[obj.Kind+"/"+obj.Name] = obj.Fields
	}
	e.Run("upgrade", "--install", "app", file, "--wait=false")
	second := e.Proxy(nil)
	second.Try("diff", "app", file).Exits(0)
	for _, request := range second.Requests() {
		if request.Method != "GET" {
			t.Errorf("a second merge is not empty without a dry run: %+v", request)
		}
	}

	var steps []mergeStep
	for ref, obj := range live() {
		var manifest map[string]any
		if err := yaml.Unmarshal([]byte(manifests[ref]), &manifest); err != nil {
			t.Fatal(err)
		}
		s := mergeStep{ref: ref, manifest: mergeFlatten(manifest), after: mergeFlatten(obj), fields: fields[ref]}
		s.manifest.add("data", manifest["stringData"])
		if before[ref] != nil {
			s.before = mergeFlatten(before[ref])
		}
		if theirs[ref] != nil {
			s.theirs = mergeFlatten(theirs[ref])
			if ours, kubectl := lastapplied.Text(obj), lastapplied.Text(theirs[ref]); ours != kubectl && !lastapplied.IsSecret(obj) {
				t.Errorf("%s: the annotation is\n%s and kubectl's is\n%s", ref, ours, kubectl)
			}
		}
		steps = append(steps, s)
	}
	return steps
}

func TestAnnotationIsKubectlsByteForByte(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.DeleteLater("clusterrole/" + e.Namespace)
	plain := []string{
		testenv.Deployment("web", "web:1", 0),
		"apiVersion: v1\nkind: Service\nmetadata: {name: web, labels: {a: b}}\nspec: {ports: [{port: 80}]}\n",
		"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web, annotations: {b: '<&>'}}\ndata: {a: \"\\u2028 é 😀 \\t\\b\\f\\x7f \\\" \\\\ /\", Z: ''}\n",
		"apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: " + e.Namespace + ", namespace: ignored}\nrules: [{apiGroups: [''], resources: [pods], verbs: [get]}]\n",
	}
	// kubectl sends these again each time, although nothing changes.
	odd := []string{
		"apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: odd, creationTimestamp: null, labels: null, annotations: {a: null}}\nsecrets: []\n",
		"apiVersion: v1\nkind: ResourceQuota\nmetadata: {name: odd, annotations: null}\nspec: {hard: {cpu: 0.5, pods: 10.0, requests.storage: 12345678901234567}}\nstatus: {}\n",
	}
	file := e.Manifest(slices.Concat(plain, odd)...)
	var theirs unstructured.UnstructuredList
	if err := theirs.UnmarshalJSON([]byte(e.Kubectl("apply", "--dry-run=server", "-o", "json", "-f", file))); err != nil || len(theirs.Items) != len(plain)+len(odd) {
		t.Fatal(len(theirs.Items), err)
	}
	e.Run("install", "app", file, "--wait=false")
	for _, obj := range theirs.Items {
		e.Expect(obj.GetKind()+"/"+obj.GetName(), mergeAnnotationPath, lastapplied.Text(obj.Object))
	}
	if said := e.Kubectl("apply", "-f", e.Manifest(plain...)); strings.Count(said, " unchanged\n") != len(plain) {
		t.Errorf("kubectl apply of the same manifests says:\n%s", said)
	}
}
