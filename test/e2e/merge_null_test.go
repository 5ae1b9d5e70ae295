package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/test/testenv"
)

// nullKind is a valid object, into which the test puts one null at a time.
type nullKind struct {
	apiVersion, kind, rest string
	clusterWide, quick     bool
}

func nullKinds() []nullKind {
	const pod = "{metadata: {labels: {a: a, key: ''}}, spec: {containers: [{name: a, image: a}]}}"
	const workload = "selector: {matchLabels: {a: a}}, template: " + pod
	const fullPod = `containers: [{name: a, image: a, livenessProbe: {httpGet: {port: 1}}, volumeMounts: [{name: mounted, mountPath: /a}]}],
  topologySpreadConstraints: [{maxSkew: 1, topologyKey: a, whenUnsatisfiable: ScheduleAnyway, labelSelector: {}}], volumes: [{name: a}, {name: mounted}]`
	const job = "{suspend: true, template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}"
	const webhook = `webhooks: [{name: a.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {name: a, namespace: a}},
  rules: [{apiGroups: [none.example.com], apiVersions: [v1], operations: [CREATE], resources: [nothings]}]}]`
	return []nullKind{
		{apiVersion: "apps/v1", kind: "Deployment", rest: "spec: {replicas: 0, " + strings.Replace(workload, "containers: [{name: a, image: a}]", fullPod, 1) + "}", quick: true},
		{apiVersion: "v1", kind: "Service", rest: "spec: {clusterIP: None, ports: [{port: 1}]}", quick: true},
		{apiVersion: "networking.k8s.io/v1", kind: "NetworkPolicy", rest: "spec: {podSelector: {}}", quick: true},
		{apiVersion: "v1", kind: "ConfigMap"},
		{apiVersion: "v1", kind: "Secret"},
		{apiVersion: "v1", kind: "ServiceAccount"},
		{apiVersion: "v1", kind: "ResourceQuota"},
		{apiVersion: "v1", kind: "LimitRange", rest: "spec: {limits: [{type: Container}]}"},
		{apiVersion: "v1", kind: "PersistentVolumeClaim", rest: "spec: {storageClassName: none, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"},
		{apiVersion: "apps/v1", kind: "StatefulSet", rest: "spec: {replicas: 0, " + workload + "}"},
		{apiVersion: "apps/v1", kind: "DaemonSet", rest: "spec: {" + strings.Replace(workload, "containers:", "nodeSelector: {none: none}, containers:", 1) + "}"},
		{apiVersion: "batch/v1", kind: "CronJob", rest: "spec: {schedule: '0 0 31 2 *', jobTemplate: {spec: " + job + "}}"},
		{apiVersion: "autoscaling/v2", kind: "HorizontalPodAutoscaler", rest: "spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: none}}"},
		{apiVersion: "policy/v1", kind: "PodDisruptionBudget", rest: "spec: {selector: {}}"},
		{apiVersion: "networking.k8s.io/v1", kind: "Ingress", rest: "spec: {defaultBackend: {service: {name: a, port: {number: 1}}}}"},
		{apiVersion: "rbac.authorization.k8s.io/v1", kind: "Role", rest: "rules: [{apiGroups: [a], resources: [a], verbs: [get]}]"},
		{apiVersion: "rbac.authorization.k8s.io/v1", kind: "RoleBinding", rest: "roleRef: {kind: Role, name: a}, subjects: [{kind: User, name: a}]"},
		{apiVersion: "v1", kind: "PersistentVolume", clusterWide: true,
			rest: "spec: {storageClassName: unused, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: a, volumeHandle: a}}"},
		{apiVersion: "storage.k8s.io/v1", kind: "StorageClass", rest: "provisioner: example.com/none", clusterWide: true},
		{apiVersion: "scheduling.k8s.io/v1", kind: "PriorityClass", rest: "value: 1", clusterWide: true},
		{apiVersion: "node.k8s.io/v1", kind: "RuntimeClass", rest: "handler: a", clusterWide: true},
		{apiVersion: "networking.k8s.io/v1", kind: "IngressClass", rest: "spec: {controller: example.com/none}", clusterWide: true},
		{apiVersion: "admissionregistration.k8s.io/v1", kind: "ValidatingWebhookConfiguration", rest: webhook, clusterWide: true},
		{apiVersion: "admissionregistration.k8s.io/v1", kind: "MutatingWebhookConfiguration", rest: webhook, clusterWide: true},
	}
}

func TestNullsAgainstHelm(t *testing.T) {
	t.Parallel()
	for _, kind := range nullKinds() {
		if kind.quick {
			t.Run(kind.kind, func(t *testing.T) { kind.compare(t, nullWalk{covered: map[string]bool{}}) })
		}
	}
}

func TestNullsAgainstHelmInEveryField(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	covered := map[string]bool{}
	for _, kind := range nullKinds() {
		t.Run(kind.kind, func(t *testing.T) { kind.compare(t, nullWalk{covered: covered, everyField: true}) })
	}
}

// compare installs each variant with Helm and with the plugin, and then has the plugin take Helm's release over.
func (k nullKind) compare(t *testing.T, walk nullWalk) {
	helms := testenv.New(t)
	ours := helms.Sibling(t)
	variants := k.accepted(t, helms, walk)
	chart := func(e *testenv.Env) string {
		var documents []string
		for i, v := range variants {
			name := fmt.Sprintf("%s-%d", e.Namespace, i)
			document, _ := json.Marshal(nested.With(v.value.(map[string]any), name, "metadata", "name"))
			documents = append(documents, string(document))
			if k.clusterWide {
				e.DeleteLater(k.kind + "/" + name)
			}
		}
		return e.Chart(testenv.Files{"templates/all.yaml": strings.Join(documents, "\n---\n")})
	}
	helmsChart := chart(helms)
	helms.Helm("install", "app", helmsChart)
	want := k.stored(helms)
	ours.Run("install", "app", chart(ours), "--wait=false")
	helms.Run("upgrade", "app", helmsChart, "--wait=false")
	for what, got := range map[string]map[string]any{"installed": k.stored(ours), "taken over": k.stored(helms)} {
		for i, v := range variants {
			index := fmt.Sprint(i)
			if diff := cmp.Diff(want[index], got[index]); diff != "" || want[index] == nil {
				t.Errorf("%s with a null at %s (-Helm +ours):\n%s", what, v.path, diff)
			}
		}
	}
	ours.Run("drift", "app")
}

// accepted returns the variants that the server takes when they are sent as Helm sends them.
func (k nullKind) accepted(t *testing.T, e *testenv.Env, walk nullWalk) []nullVariant {
	seed := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(mergeObject(k.apiVersion, k.kind, k.rest)), seed); err != nil {
		t.Fatal(err)
	}
	config := rest.CopyConfig(e.Config)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	plural, _ := meta.UnsafeGuessKindToResource(seed.GroupVersionKind())
	namespace := e.Namespace
	if k.clusterWide {
		namespace = ""
	}
	client := dynamic.NewForConfigOrDie(config).Resource(plural).Namespace(namespace)
	all := walk.variants(scheme.Scheme.AllKnownTypes()[seed.GroupVersionKind()], seed.Object)
	accepted := slices.DeleteFunc(all, func(v nullVariant) bool {
		if walk.covered[v.field] {
			return true
		}
		obj := &unstructured.Unstructured{Object: v.value.(map[string]any)}
		_, err := client.Apply(t.Context(), seed.GetName(), obj, metav1.ApplyOptions{FieldManager: "helm", DryRun: []string{metav1.DryRunAll}})
		walk.covered[v.field] = err == nil
		return err != nil
	})
	t.Logf("comparing %d variants", len(accepted))
	if len(accepted) == 0 {
		t.Fatal("the server accepts no variant")
	}
	return accepted
}

// stored returns the variants by their number, without what differs between two copies of one object.
func (k nullKind) stored(e *testenv.Env) map[string]any {
	objects := map[string]any{}
	for _, obj := range e.List(k.kind) {
		index, isOurs := strings.CutPrefix(obj.GetName(), e.Namespace+"-")
		if !isOurs {
			continue
		}
		annotations := obj.GetAnnotations()
		maps.DeleteFunc(annotations, func(name, _ string) bool { return strings.Contains(name, "/") })
		obj.Object["metadata"] = []any{obj.GetLabels(), annotations}
		delete(obj.Object, "status")
		unstructured.RemoveNestedField(obj.Object, "spec", "volumeName")
		if nested.Get[string](obj.Object, "spec", "clusterIP") != "None" {
			unstructured.RemoveNestedField(obj.Object, "spec", "clusterIP")
			unstructured.RemoveNestedField(obj.Object, "spec", "clusterIPs")
		}
		objects[index] = obj.Object
	}
	return objects
}

// nullVariant is a value with one null in it.
type nullVariant struct {
	path  string
	field string // the Go type and field that hold the null
	value any
}

// nullWalk goes through the API's Go types. Without everyField it tries only the entries of maps and of lists of scalars.
type nullWalk struct {
	covered    map[string]bool // a field is compared at the first place where the server accepts it
	everyField bool
}

func (w nullWalk) variants(t reflect.Type, seed any) (all []nullVariant) {
	switch {
	case t.Kind() == reflect.Pointer:
		return w.variants(t.Elem(), seed)
	case t.Kind() == reflect.Map:
		entries, _ := seed.(map[string]any)
		for _, key := range []string{"key", "cpu"} { // the second is for maps of resources
			all = append(all, nullVariant{"." + key, "." + key, nullWith(entries, key, nil)})
		}
	case t.Kind() == reflect.Slice:
		items, _ := seed.([]any)
		if w.everyField || t.Elem().Kind() == reflect.String {
			all = append(all, nullVariant{"[-]", "[-]", append(slices.Clone(items), nil)})
		}
		for _, v := range w.variants(t.Elem(), append(slices.Clone(items), nullExample(t.Elem()))[0]) {
			all = append(all, nullVariant{"[0]" + v.path, v.field, append([]any{v.value}, items[min(1, len(items)):]...)})
		}
	case t == reflect.TypeFor[metav1.ObjectMeta]():
		return w.fieldVariants(reflect.TypeFor[struct { // it has no name, so each kind's is compared
			Labels      map[string]string `json:"labels"`
			Annotations map[string]string `json:"annotations"`
		}](), seed)
	case t.Kind() == reflect.Struct:
		return w.fieldVariants(t, seed)
	}
	return all
}

func (w nullWalk) fieldVariants(t reflect.Type, seed any) (all []nullVariant) {
	fields, _ := seed.(map[string]any)
	if fields == nil {
		fields, _ = nullExample(t).(map[string]any)
	}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Name == "TypeMeta", name == "status", name == "" && !field.Anonymous:
		case name == "":
			all = append(all, w.variants(field.Type, fields)...)
		default:
			if w.everyField && name != "metadata" {
				all = append(all, nullVariant{"." + name, t.Name() + "." + name, nullWith(fields, name, nil)})
			}
			for _, v := range w.variants(field.Type, fields[name]) {
				if strings.IndexAny(v.field, ".[") == 0 { // in a map, a list or metadata
					v.field = t.Name() + "." + name + v.field
				}
				all = append(all, nullVariant{"." + name + v.path, v.field, nullWith(fields, name, v.value)})
			}
		}
	}
	return all
}

func nullWith(fields map[string]any, name string, value any) map[string]any {
	changed := map[string]any{}
	maps.Copy(changed, fields)
	changed[name] = value
	return changed
}

// nullExample makes up a value of a type, with its name and its required fields.
func nullExample(t reflect.Type) any {
	switch {
	case t == reflect.TypeFor[resource.Quantity]():
		return "1"
	case t.Kind() == reflect.Pointer:
		return nullExample(t.Elem())
	case t.Kind() == reflect.String:
		return "a"
	case t.Kind() == reflect.Int32, t.Name() == "IntOrString":
		return int64(1)
	case t.Kind() == reflect.Slice:
		return []any{nullExample(t.Elem())}
	case t.Kind() != reflect.Struct:
		return nil
	}
	fields := map[string]any{}
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Name == "LocalObjectReference":
			fields["name"] = "a"
		case name == "fieldPath":
			fields[name] = "metadata.name"
		case name == "operator":
			fields[name] = "Exists"
		case name == "name", name != "" && !strings.Contains(options, "omit"):
			fields[name] = nullExample(field.Type)
		}
	}
	return fields
}
