package e2e

import (
	"fmt"
	"strings"
	"testing"

	"example.com/kubectl-release/pkg/lastapplied"
	"example.com/kubectl-release/test/testenv"
)

const mergeAnnotationPath = `{.metadata.annotations.kubectl\.kubernetes\.io/last-applied-configuration}`

// mergeObject returns the YAML of an object called web. The rest is in flow style.
func mergeObject(apiVersion, kind, rest string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: web}, %s}\n", apiVersion, kind, rest)
}

// mergeWorkload returns a workload with more fields in its spec and in its pod's spec.
func mergeWorkload(kind, spec, pod string) string {
	if spec != "" {
		spec += ", "
	}
	return mergeObject("apps/v1", kind, "spec: {"+spec+"selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {"+pod+"}}}")
}

// mergeApp returns a Deployment with no pods and more fields in its one container.
func mergeApp(container string) string {
	return mergeWorkload("Deployment", "replicas: 0", "containers: [{name: app, image: 'web:1', "+container+"}]")
}

// mergeDeploy deploys manifests, and checks that a second deploy would find nothing to do.
func mergeDeploy(e *testenv.Env, manifests ...string) {
	file := e.Manifest(manifests...)
	e.Run("upgrade", "--install", "app", file, "--wait=false")
	e.Try("diff", "app", file).Exits(0)
}

const mergeOneContainer = "containers: [{name: app, image: 'web:1'}]"

// Each story deploys its first manifest, makes its edit by hand, deploys the others, and then looks at the object.
func TestMergeStories(t *testing.T) {
	t.Parallel()
	service := func(spec string) string { return mergeObject("v1", "Service", "spec: {"+spec+"}") }
	pod := func(fields string) string {
		return mergeWorkload("Deployment", "replicas: 0", mergeOneContainer+", "+fields)
	}
	inApp := func(fields string) string {
		return "spec: {template: {spec: {containers: [{name: app, " + fields + "}]}}}"
	}
	const tcp, udp = "{name: tcp, port: 53}", "{name: udp, port: 53, protocol: UDP}"
	const a1, b2, a3 = "{name: A, value: '1'}", "{name: B, value: '2'}", "{name: A, value: '3'}"
	const fromField = "{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}"
	const spread = "{maxSkew: 1, topologyKey: zone, labelSelector: {matchLabels: {app: web}}, whenUnsatisfiable: "
	for _, story := range []struct {
		name, first, edit string
		then              []string
		ref, path, want   string
	}{
		{"an injected container stays", mergeApp(""), "spec: {template: {spec: {containers: [{name: mesh, image: 'mesh:1'}]}}}",
			[]string{strings.Replace(mergeApp(""), "web:1", "web:2", 1)}, "deployment/web", "{..image}", "mesh:1 web:2"},
		{"a scale to zero is overruled", testenv.Deployment("web", "web:1", 1), "spec: {replicas: 0}",
			[]string{testenv.Deployment("web", "web:1", 3)}, "deployment/web", "{.spec.replicas}", "3"},
		{"a key is dropped", mergeObject("v1", "ConfigMap", "data: {a: a, b: b}"), "data: {other: o}",
			[]string{mergeObject("v1", "ConfigMap", "data: {a: a}")}, "configmap/web", "{.data}", `{"a":"a","other":"o"}`},
		{"all of data is dropped", mergeObject("v1", "ConfigMap", "data: {a: a}"), "data: {other: o}",
			[]string{mergeObject("v1", "ConfigMap", "")}, "configmap/web", "{.data}", `{"other":"o"}`},
		{"all of env is dropped", mergeApp("env: [" + a1 + "]"), inApp("env: [" + b2 + "]"), []string{mergeApp("")}, "deployment/web", "{..env[*].name}", "B"},
		{"a probe is dropped", mergeApp("livenessProbe: {httpGet: {port: 80}}"), inApp("livenessProbe: {periodSeconds: 7}"), []string{mergeApp("")}, "deployment/web", "{.spec..livenessProbe}", ""},

		{"a second protocol", service("ports: [" + tcp + "]"), "", []string{service("ports: [" + tcp + "," + udp + "]")}, "service/web", "{.spec.ports[*].protocol}", "TCP UDP"},
		{"the first protocol goes", service("ports: [" + tcp + "," + udp + "]"), "", []string{service("ports: [" + udp + "]")}, "service/web", "{.spec.ports[*].protocol}", "UDP"},
		{"container ports", mergeApp("ports: [{containerPort: 53}]"), "", []string{mergeApp("ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]"), mergeApp("ports: [{containerPort: 53, protocol: UDP}]")},
			"deployment/web", "{..ports[*].protocol}", "UDP"},
		{"spread constraints", pod("topologySpreadConstraints: [" + spread + "DoNotSchedule}]"), "", []string{pod("topologySpreadConstraints: [" + spread + "DoNotSchedule}," + spread + "ScheduleAnyway}]")},
			"deployment/web", "{.spec..whenUnsatisfiable}", "DoNotSchedule ScheduleAnyway"},
		{"a repeated variable goes", mergeApp("env: [" + a1 + "," + b2 + "," + a3 + "]"), "", []string{mergeApp("env: [" + a1 + "," + b2 + "]")}, "deployment/web", "{..env[*].value}", "1 2"},
		{"a repeated variable comes", mergeApp("env: [" + a1 + "," + b2 + "]"), "", []string{mergeApp("env: [" + a1 + "," + b2 + "," + a3 + "]")}, "deployment/web", "{..env[*].value}", "1 2 3"},
		{"a port renumbered by hand", service("ports: [" + tcp + "]"), `[{op: replace, path: /spec/ports/0/port, value: 54}]`, []string{service("ports: [" + tcp + "]")}, "service/web", "{.spec.ports[*].port}", "53"},

		{"valueFrom clears value", mergeApp(""), inApp("env: [" + a1 + "]"), []string{mergeApp("env: [" + fromField + "]")}, "deployment/web", "{..env[0].value}{.spec..fieldPath}", "metadata.name"},
		{"value clears valueFrom", mergeApp(""), inApp("env: [" + fromField + "]"), []string{mergeApp("env: [" + a1 + "]")}, "deployment/web", "{..env[0].value}{.spec..fieldPath}", "1"},
		{"a probe's handler", mergeApp(""), inApp("readinessProbe: {exec: {command: [a]}}"), []string{mergeApp("readinessProbe: {tcpSocket: {port: 1}}")}, "deployment/web", "{.spec..exec}{.spec..tcpSocket.port}", "1"},
		{"a volume's source", pod("volumes: [{name: v}]"), "", []string{pod("volumes: [{name: v, configMap: {name: c}}]")}, "deployment/web", "{.spec..emptyDir}{.spec..configMap.name}", "c"},
		{"a disruption budget", mergeObject("policy/v1", "PodDisruptionBudget", "spec: {minAvailable: 1, selector: {matchLabels: {a: a}}}"), "spec: {minAvailable: null, maxUnavailable: 2}",
			[]string{mergeObject("policy/v1", "PodDisruptionBudget", "spec: {minAvailable: 3, selector: {matchLabels: {b: b}}}")}, "poddisruptionbudget/web", "{.spec}", `{"minAvailable":3,"selector":{"matchLabels":{"b":"b"}}}`},
		{"Recreate", mergeApp(""), "", []string{mergeWorkload("Deployment", "replicas: 0, strategy: {type: Recreate}", mergeOneContainer)}, "deployment/web", "{.spec.strategy}", `{"type":"Recreate"}`},
		{"OnDelete", mergeWorkload("StatefulSet", "replicas: 0", mergeOneContainer), "", []string{mergeWorkload("StatefulSet", "replicas: 0, updateStrategy: {type: OnDelete}", mergeOneContainer)},
			"statefulset/web", "{.spec.updateStrategy}", `{"type":"OnDelete"}`},
		{"a Service changes its type", service("type: LoadBalancer, externalTrafficPolicy: Local, sessionAffinity: ClientIP, ports: [" + tcp + "]"), "",
			[]string{service("type: NodePort, ports: [" + tcp + "]"), service("ports: [" + udp + "]"), service("type: ExternalName, externalName: example.com")}, "service/web", "{.spec.type}{.spec.clusterIP}{.spec.sessionAffinityConfig}", "ExternalName"},

		{"a stringData key goes", mergeObject("v1", "Secret", "stringData: {a: a, b: b}"), "", []string{mergeObject("v1", "Secret", "stringData: {a: a}")}, "secret/web", "{.data}", `{"a":"YQ=="}`},
		{"a key moves to stringData", mergeObject("v1", "Secret", "data: {a: YQ==}"), "data: {other: bw==}", []string{mergeObject("v1", "Secret", "stringData: {a: b}")}, "secret/web", "{.data}", `{"a":"Yg==","other":"bw=="}`},
		{"the alias goes too", pod("serviceAccountName: a"), "", []string{mergeApp("")}, "deployment/web", "{.spec..serviceAccountName}{.spec..serviceAccount}", ""},
		{"the old name changes", pod("serviceAccount: a"), "", []string{pod("serviceAccount: b")}, "deployment/web", "{.spec..serviceAccountName}", "b"},
		{"a derived default follows", mergeObject("networking.k8s.io/v1", "NetworkPolicy", "spec: {podSelector: {}, egress: [{ports: [{port: 1}]}]}"), "",
			[]string{mergeObject("networking.k8s.io/v1", "NetworkPolicy", "spec: {podSelector: {}}")}, "networkpolicy/web", "{.spec.policyTypes}", `["Ingress"]`},
		{"status is not sent", mergeObject("v1", "Service", "spec: {ports: ["+tcp+"]}, status: {loadBalancer: {}}"), "",
			[]string{"{apiVersion: v1, kind: Service, metadata: {name: web, uid: x, resourceVersion: '1', creationTimestamp: null}, spec: {ports: [" + udp + "]}}"}, "service/web", "{.spec.ports[*].name}", "udp"},
	} {
		t.Run(story.name, func(t *testing.T) {
			t.Parallel()
			e := testenv.New(t)
			e.Run("install", "app", e.Manifest(story.first), "--wait=false")
			if story.edit != "" {
				e.Patch(story.ref, story.edit)
			}
			for _, manifest := range story.then {
				mergeDeploy(e, manifest)
			}
			e.Expect(story.ref, story.path, story.want)
		})
	}
}

func TestMergeSparesWhatSomeoneElseApplied(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	mergeDeploy(e, mergeObject("v1", "ConfigMap", "data: {a: a, b: b}"))
	e.Kubectl("apply", "-f", e.Manifest("---\n"+mergeObject("v1", "ConfigMap", "data: {a: a, b: b, other: o}")))
	mergeDeploy(e, mergeObject("v1", "ConfigMap", "data: {a: a}"))
	e.Expect("configmap/web", "{.data}", `{"a":"a","other":"o"}`)
}

func TestMergeKeepsAssignedPortsAndAddresses(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	service := func(port string) string {
		return mergeObject("v1", "Service", "spec: {type: NodePort, clusterIP: '', ports: [{name: a, port: 53, nodePort: null}, "+port+"]}")
	}
	const assigned = "{.spec.clusterIP} {.spec.ports[0].nodePort}"
	mergeDeploy(e, service("{name: b, port: 80}"))
	before := e.Field("service/web", assigned)
	mergeDeploy(e, service("{name: b, port: 53, protocol: UDP}"))
	e.Expect("service/web", assigned, before)
}

func TestMergeCustomResource(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	group := e.Namespace + ".example.com"
	e.Create(fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            x-kubernetes-validations: [{rule: "has(self.git) != has(self.url)"}]
            properties:
              color: {type: string}
              owner: {type: string}
              git: {type: string}
              url: {type: string}
              routes: {type: array, items: {type: object, properties: {to: {type: string}, weight: {type: integer, default: 1}}}}
              ports:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [port, protocol]
                items: {type: object, required: [port], properties: {port: {type: integer}, protocol: {type: string, default: TCP}}}
`, group))
	e.Eventually("the schema is published", func() bool {
		return e.Client.Discovery().RESTClient().Get().AbsPath("/openapi/v3/apis", group, "v1").Do(t.Context()).Error() == nil
	})
	widget := func(ports string) string {
		return mergeObject(group+"/v1", "Widget", "spec: {color: blue, git: a, routes: [{to: a}], ports: ["+ports+"]}")
	}
	ref := "widgets." + group + "/web"
	mergeDeploy(e, widget("{port: 1}, {port: 2}"))
	e.Patch(ref, "spec: {color: red, owner: ann, git: null, url: b, ports: [{port: 1}, {port: 1, protocol: UDP}, {port: 2}]}")
	mergeDeploy(e, widget("{port: 1}, {port: 3}"))
	e.Expect(ref, "{.spec.color} {.spec.owner} {.spec.git}{.spec.url} {.spec.ports[*].port} {.spec.ports[*].protocol}", "blue ann a 1 1 3 TCP UDP TCP")
	e.Run("last-applied", ref).Says("Current", "ports[1/UDP]")
}

func TestMergeSecretAnnotationHasNamesAlone(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	mergeDeploy(e, mergeObject("v1", "Secret", "data: {a: aHVudGVyMg==, b: aHVudGVyMg==}, stringData: {c: hunter2}"))
	e.Expect("secret/web", mergeAnnotationPath, fmt.Sprintf(
		`{"apiVersion":"v1","data":{"a":"","b":""},"kind":"Secret","metadata":{"annotations":{},"name":"web","namespace":%q},"stringData":{"c":""}}`+"\n", e.Namespace))
	e.Kubectl("apply", "-f", e.Manifest("---\n"+mergeObject("v1", "Secret", "data: {a: aHVudGVyMg==}, stringData: {c: hunter2}")))
	e.Expect("secret/web", "{.data}", `{"a":"aHVudGVyMg==","c":"aHVudGVyMg=="}`)
}

func TestMergeLargeObjectHasNoAnnotation(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	large := "large: " + strings.Repeat("x", 300<<10)
	mergeDeploy(e, mergeObject("v1", "ConfigMap", "data: {a: a, b: b}"))
	for _, data := range []string{"a: a, b: b, " + large, "a: a, " + large} {
		mergeDeploy(e, mergeObject("v1", "ConfigMap", "data: {"+data+"}"))
		if _, present := e.Get("configmap/web").GetAnnotations()[lastapplied.Key]; present {
			t.Fatal("it has an annotation")
		}
	}
	e.Expect("configmap/web", "{.data.a}{.data.b}", "a")
	e.Run("last-applied", "cm/web").Says("Missing", "too large")
}

func TestMergeAfterRolloutUndo(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	with := func(second string) string {
		return e.Manifest(mergeWorkload("Deployment", "", "containers: [{name: a, image: 'a:1', readinessProbe: {tcpSocket: {port: 80}}}, {name: "+second+", image: 'x:1'}]"))
	}
	e.Run("install", "app", with("b"))
	e.Run("upgrade", "app", with("c"))
	e.Kubectl("rollout", "undo", "deployment/web")
	verdict, _, _ := strings.Cut(e.Run("last-applied", "deployment/web").Says("Stale").Omits("Fields that others set").Stdout, "apiVersion")
	if !strings.Contains(verdict, "containers[b]") || !strings.Contains(verdict, "containers[c]") {
		t.Errorf("the verdict lacks a container:\n%s", verdict)
	}
	e.Run("upgrade", "app", with("c"))
	e.Expect("deployment/web", "{.spec..containers[*].name}", "a c")
}
