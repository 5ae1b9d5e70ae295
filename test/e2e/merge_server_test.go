package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/test/testenv"
)

const mergeBarePod = `containers: [{name: a, image: a, ports: [{containerPort: 1}], resources: {limits: {cpu: 1000m}},
    livenessProbe: {httpGet: {port: 1}}, readinessProbe: {grpc: {port: 1}}, args: [], securityContext: {capabilities: {add: []}},
    env: [{name: A, value: ""}, {name: B, valueFrom: {fieldRef: {fieldPath: metadata.name}}}, {name: C, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]}],
  serviceAccountName: a, tolerations: [{key: a, operator: Exists, value: ""}], nodeSelector: {}, affinity: {}, imagePullSecrets: [{name: ""}],
  volumes: [{name: a, configMap: {name: a}}, {name: b, secret: {secretName: a}}, {name: c, hostPath: {path: /a}}, {name: d, emptyDir: {medium: ""}},
    {name: e, downwardAPI: {items: [{path: a, fieldRef: {fieldPath: metadata.name}}]}}, {name: f, projected: {sources: [{serviceAccountToken: {path: a}}]}},
    {name: g, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}}}}]`

// The merge knows the server's defaults from a table. With it, an object as the server stored it needs no
// patch and no dry run, and none of its fields is taken for someone else's.
func TestMergeKnowsTheServersDefaults(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	clusterWide := func(apiVersion, kind, rest string) string {
		e.DeleteLater(kind + "/" + e.Namespace)
		return strings.Replace(mergeObject(apiVersion, kind, rest), "name: web", "name: "+e.Namespace, 1)
	}
	const claim = "accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}"
	const webhook = `webhooks: [{name: a.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {name: a, namespace: a}},
  rules: [{apiGroups: [none.example.com], apiVersions: [v1], operations: [CREATE], resources: [nothings]}]}]`
	const job = "template: {spec: {restartPolicy: Never, " + mergeOneContainer + "}}"
	file := e.Manifest(
		mergeWorkload("Deployment", "replicas: 0", mergeBarePod),
		mergeWorkload("StatefulSet", "replicas: 0, volumeClaimTemplates: [{metadata: {name: a}, spec: {"+claim+"}}]", mergeOneContainer),
		mergeWorkload("DaemonSet", "", mergeOneContainer+", nodeSelector: {none: none}"),
		mergeObject("batch/v1", "Job", "spec: {suspend: true, "+job+"}"),
		mergeObject("batch/v1", "CronJob", "spec: {schedule: '0 0 31 2 *', jobTemplate: {spec: {"+job+", podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: a}]}]}}}}"),
		mergeObject("v1", "Service", "spec: {type: LoadBalancer, clusterIP: '', sessionAffinity: ClientIP, ports: [{port: 1, nodePort: null}]}"),
		mergeObject("v1", "PersistentVolumeClaim", "spec: {"+claim+", storageClassName: null}"),
		mergeObject("v1", "Secret", "stringData: {a: a, empty: ''}, data: {none: null}"),
		mergeObject("autoscaling/v2", "HorizontalPodAutoscaler", "spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: none}}"),
		mergeObject("networking.k8s.io/v1", "NetworkPolicy", "spec: {podSelector: {}, egress: [{ports: [{port: 1}]}], ingress: [{from: [{namespaceSelector: {}}]}]}"),
		mergeObject("rbac.authorization.k8s.io/v1", "RoleBinding", "roleRef: {kind: Role, name: a}, subjects: [{kind: User, name: a}, {kind: ServiceAccount, name: a}]"),
		clusterWide("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", webhook),
		clusterWide("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", webhook),
		clusterWide("storage.k8s.io/v1", "StorageClass", "provisioner: example.com/none"),
		clusterWide("scheduling.k8s.io/v1", "PriorityClass", "value: 0, globalDefault: false"))
	e.Run("install", "app", file, "--wait=false")

	var plan struct {
		Objects []struct {
			Kind, Request string
			Fields        []merge.Field
		}
	}
	if err := json.Unmarshal([]byte(e.Run("explain", "app", file, "--all", "-o", "json").Stdout), &plan); err != nil || len(plan.Objects) == 0 {
		t.Fatal(plan, err)
	}
	for _, obj := range plan.Objects {
		if !strings.Contains(obj.Request, "the patch is empty") {
			t.Errorf("%s: %s", obj.Kind, obj.Request)
		}
		for _, f := range obj.Fields {
			if !f.Routine() {
				t.Errorf("%s: %s %s (%s), which is %v", obj.Kind, f.Action, f.Path, f.Cause, f.Live)
			}
		}
	}
}

// eachServedKind visits the OpenAPI schemas of the built-in kinds. all holds the schemas that they refer to.
func eachServedKind(t *testing.T, visit func(version, name string, kind mergeOpenAPI, all map[string]mergeOpenAPI)) {
	e := testenv.New(t)
	for version := range strings.FieldsSeq(`v1 apps/v1 batch/v1 networking.k8s.io/v1 autoscaling/v1 autoscaling/v2 policy/v1
		admissionregistration.k8s.io/v1 storage.k8s.io/v1 node.k8s.io/v1 rbac.authorization.k8s.io/v1`) {
		path := "/openapi/v3/apis/" + version
		if version == "v1" {
			path = "/openapi/v3/api/v1"
		}
		data, err := e.Client.Discovery().RESTClient().Get().AbsPath(path).DoRaw(t.Context())
		var document struct {
			Components struct{ Schemas map[string]mergeOpenAPI }
		}
		if err != nil || json.Unmarshal(data, &document) != nil {
			t.Fatal(version, err)
		}
		for name, kind := range document.Components.Schemas {
			name = name[strings.LastIndex(name, ".")+1:]
			if kind.Properties["metadata"].AllOf != nil && scheme.Scheme.Recognizes(schema.FromAPIVersionAndKind(version, name)) {
				visit(version, name, kind, document.Components.Schemas)
			}
		}
	}
}

// Every list that the server's OpenAPI gives a key must merge by all of that key.
func TestMergeKnowsTheServersListKeys(t *testing.T) {
	t.Parallel()
	checked := 0
	eachServedKind(t, func(version, name string, kind mergeOpenAPI, all map[string]mergeOpenAPI) {
		kind.eachKeyedList(all, func(keys []string, within func(items []any) map[string]any) {
			item := map[string]any{}
			for _, key := range keys {
				item[key] = key
			}
			before, after := within([]any{}), within([]any{item})
			after["apiVersion"], after["kind"] = version, name
			fields := merge.Compare(before, after, nil)
			if want := "[" + strings.Join(keys, "/") + "]"; len(fields) != 1 || !strings.HasSuffix(fields[0].Path, want) {
				t.Errorf("%s: want one field that ends in %s, got %+v", name, want, fields)
			}
			checked++
		})
	})
	if checked < 100 {
		t.Errorf("only %d lists were found", checked)
	}
}

type mergeOpenAPI struct {
	Ref        string `json:"$ref"`
	AllOf      []mergeOpenAPI
	Properties map[string]mergeOpenAPI
	Items      *mergeOpenAPI
	MapType    string   `json:"x-kubernetes-map-type"`
	Keys       []string `json:"x-kubernetes-list-map-keys"`
}

// eachKeyedList visits the keyed lists that no atomic list is around. within builds an object that holds one.
func (s mergeOpenAPI) eachKeyedList(all map[string]mergeOpenAPI, visit func(keys []string, within func([]any) map[string]any)) {
	if len(s.AllOf) == 1 {
		s = all[strings.TrimPrefix(s.AllOf[0].Ref, "#/components/schemas/")]
	}
	for name, field := range s.Properties {
		if name == "status" {
			continue
		}
		inner, wrap := field, func(value map[string]any) any { return value }
		if field.Keys != nil {
			visit(field.Keys, func(items []any) map[string]any { return map[string]any{name: items} })
			inner, wrap = *field.Items, func(item map[string]any) any {
				item[field.Keys[0]] = "outer"
				return []any{item}
			}
		}
		inner.eachKeyedList(all, func(keys []string, within func([]any) map[string]any) {
			visit(keys, func(items []any) map[string]any { return map[string]any{name: wrap(within(items))} })
		})
	}
}
