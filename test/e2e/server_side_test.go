package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"example.com/kubectl-release/test/testenv"
)

const onServer = "--server-side=true --wait=false"

// expectApplied checks that our one entry in managedFields is that of a server-side apply.
func expectApplied(e *testenv.Env, ref string) {
	e.Expect(ref, `{.metadata.managedFields[?(@.manager=="helm")].operation}`, "Apply")
}

func TestServerSideApply(t *testing.T) {
	secret := func(data string) string { return mergeObject("v1", "Secret", "stringData: {"+data+"}") }
	scenarios{
		"creates, and records its mode": func(t *testing.T, e *testenv.Env) {
			e.Run(deploying(e, onServer, aConfigMap("web", "1"))...)
			expectApplied(e, "configmap/web")
			e.Expect("configmap/web", "{.metadata.annotations.kubectl\\.kubernetes\\.io/last-applied-configuration}", "")
			safetyWritesNothing(t, e, 0, deploying(e, onServer, aConfigMap("web", "1"))...)
			e.Run("drift", "app")
			e.Run("explain", "app", chartWith(e, aConfigMap("web", "2")), "--server-side=auto").Says("A server-side apply is sent")

			e.Helm("upgrade", "app", chartWith(e, aConfigMap("web", "2")), "--server-side=false")
			e.Run(deploying(e, "--server-side=auto", aConfigMap("web", "3"))...)
			expectApplied(e, "configmap/web")
			e.Run("get", "metadata", "app").Says("server-side apply")
			e.Run(deploying(e, "--force-conflicts", aConfigMap("web", "4"))...)
			e.Run(deploying(e, "--server-side=auto", aConfigMap("web", "5"))...)
			e.Run("get", "metadata", "app").Says("client-side apply")
			e.Run("rollback", "app", "1", "--server-side=true")
			expectApplied(e, "configmap/web")
		},
		"finds all conflicts first": func(t *testing.T, e *testenv.Env) {
			documents := func(value string) []string {
				return []string{aConfigMap("a", value), aConfigMap("b", value), secret("password: hunter-" + value), aDeployment("web", "web:1", 0)}
			}
			e.Run(deploying(e, onServer, documents("1")...)...)
			e.Kubectl("patch", "configmap/b", "--field-manager=console", "-p", `{"data": {"key": "mine"}}`)
			e.Kubectl("patch", "secret/web", "--field-manager=vault", "-p", `{"stringData": {"password": "rotated-one"}}`)
			e.Kubectl("set", "image", "deployment/web", "*=web:9")
			safetyWritesNothing(t, e, 1, deploying(e, onServer, documents("2")...)...).Omits("hunter", "rotated").Says(
				`conflict with "console" at data.key: it has set "mine", and the chart sets "2"`, `"vault" at data.password`, `"kubectl-set"`, "--force-conflicts")
			e.Try("diff", "app", chartWith(e, documents("2")...), "--server-side=true").Exits(2).Says(`conflict with "console"`)
			e.Run(deploying(e, onServer+" --force-conflicts", documents("2")...)...)
			e.Expect("configmap/b", "{.data.key} {.metadata.managedFields[*].manager}", "2 helm")
		},
		"and one that comes after the plan": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, onServer, aConfigMap("web", "1"))...)
			var once sync.Once
			before(e, "/configmaps/web", func() {
				once.Do(func() { e.Kubectl("patch", "configmap/web", "-p", `{"data": {"key": "mine"}}`) })
			}).Fail(deploying(e, onServer+" --rollback-on-failure=false", aConfigMap("web", "2"))...).Says("conflict with")
			e.Expect("configmap/web", "{.data.key}", "mine")
		},
		"takes no object that appears after the plan": func(_ *testing.T, e *testenv.Env) {
			var once sync.Once
			before(e, "/configmaps/web", func() { once.Do(func() { e.Create(aConfigMap("web", "theirs")) }) }).
				Fail(deploying(e, onServer, aConfigMap("web", "1"))...).Says("someone else created")
			e.Expect("configmap/web", "{.data.key}", "theirs")
		},
		"keeps what our rules keep": func(t *testing.T, e *testenv.Env) {
			scaler := mergeObject("autoscaling/v2", "HorizontalPodAutoscaler", "spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 5}")
			first, ref := mergeWebhook(e, 1)
			second, _ := mergeWebhook(e, 2)
			e.Run(deploying(e, onServer, scaler, first, aDeployment("web", "web:1", 1))...)
			e.Kubectl("scale", "deployment/web", "--replicas=3")
			e.Patch(ref, "webhooks: [{name: a.example.com, clientConfig: {caBundle: Y2E=}}]")
			e.Run(deploying(e, onServer, scaler, second, aDeployment("web", "web:2", 1))...)
			e.Expect(ref, "{.webhooks[0].timeoutSeconds} {..caBundle}", "2 Y2E=")
			last := deploying(e, onServer, scaler, second, aDeployment("web", "web:3", 1, "spec: {replicas: null}"))
			e.Run(last...)
			e.Expect("deployment/web", "{.spec.replicas} {.spec..image}", "3 web:3")
			safetyWritesNothing(t, e, 0, last...)
		},
		"removes what the server would leave": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, onServer, secret("a: one-value, b: two-value"), aDeployment("web", "web:1", 0))...)
			e.Run(deploying(e, onServer, secret("a: one-value"), aDeployment("web", "web:1", 0, "spec: {strategy: {type: Recreate}}"))...)
			e.Expect("deployment/web", "{.spec.strategy}", `{"type":"Recreate"}`)
			e.Expect("secret/web", "{.data.b}", "")
		},
		"leaves a dropped field to its new owner": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, onServer, aConfigMap("web", "1", "data: {a: ours, b: ours}"))...)
			e.Patch("configmap/web", "data: {a: theirs}")
			e.Run(deploying(e, onServer, aConfigMap("web", "1"))...)
			e.Expect("configmap/web", "{.data}", `{"a":"theirs","key":"1"}`)
		},
		"is undone": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "--server-side=true", aConfigMap("web", "1"), aDeployment("web", "web:1", 1))...)
			e.Fail(deploying(e, "--server-side=true", aConfigMap("web", "2", "data: {new: a}"), aDeployment("web", badImage, 1))...).Says("rolled back")
			e.Expect("configmap/web", "{.data}", `{"key":"1"}`)
			expectApplied(e, "deployment/web")
		},
		"restarts on change once": func(t *testing.T, e *testenv.Env) {
			documents := func(value string, patches ...string) []string {
				return []string{aConfigMap("settings", value), patched(safetyReader("reader", "web:1", "settings"), patches...)}
			}
			e.Run(deploying(e, onServer, documents("1")...)...)
			e.Run(deploying(e, onServer+" --restart-on-change", documents("2")...)...)
			template := e.Field("deployment/reader", "{.spec.template}")
			safetyWritesNothing(t, e, 0, deploying(e, onServer, documents("2")...)...)
			e.Run(deploying(e, onServer, documents("2", "spec: {replicas: 2}")...)...)
			if e.Expect("deployment/reader", "{.spec.template}", template); !strings.Contains(template, "restarted-by") {
				t.Errorf("no restart: %s", template)
			}
		},
		"refuses what it cannot apply": func(t *testing.T, e *testenv.Env) {
			twice := mergeApp("env: [{name: A, value: a}, {name: A, value: b}]")
			safetyWritesNothing(t, e, 1, deploying(e, onServer, twice)...).Says("duplicate entries")
			e.Run(deploying(e, "", mergeApp(""))...)
			safetyWritesNothing(t, e, 1, deploying(e, onServer, twice)...).Says("duplicate entries")
			safetyWritesNothing(t, e, 1, deploying(e, onServer, mergeApp("imagePolicy: Always"))...).Says("imagePolicy")
			safetyWritesNothing(t, e, 1, deploying(e, onServer+" --force-replace", mergeApp(""))...).Says("Use only one of the two")
		},
	}.run(t)
}

// randomObjects returns a workload, a Service and a ConfigMap, each with some of its optional fields.
func randomObjects(random *rand.Rand) []string {
	some := func(patches ...string) (chosen []string) {
		for _, patch := range patches {
			if random.IntN(2) == 0 {
				chosen = append(chosen, strings.ReplaceAll(patch, "#", fmt.Sprint(1+random.IntN(2))))
			}
		}
		return chosen
	}
	inList := func(items ...string) string { return strings.Join(some(items...), ", ") }
	app := "{name: app, image: 'web:1', env: [" + inList("{name: A, value: v#}", "{name: B, value: v#}") + "], " +
		inList("args: [a#]", "resources: {limits: {cpu: #}}", "readinessProbe: {httpGet: {port: 8#}}", "ports: [{containerPort: 8#}]") + "}"
	pod := "containers: [" + app + ", " + inList("{name: side, image: 'side:#'}") + "], " +
		inList("nodeSelector: {k#: a}", "tolerations: [{key: k#, operator: Exists}]", "volumes: [{name: v#, emptyDir: {}}]", "terminationGracePeriodSeconds: #")
	return []string{
		patched(mergeWorkload("Deployment", "replicas: 0", pod), some("metadata: {labels: {l#: a}}", "spec: {minReadySeconds: #}", "spec: {template: {metadata: {annotations: {a#: b}}}}")...),
		mergeObject("v1", "Service", "spec: {selector: {s"+fmt.Sprint(random.IntN(2))+": a}, ports: [{name: http, port: 80}, "+inList("{name: other, port: 9#}")+"]}"),
		aConfigMap("web", "1", some("data: {a: v#}", "data: {b#: v}")...),
	}
}

// Whatever the order of our two modes and Helm's two, the objects are as kubectl apply --server-side leaves them.
func TestAnyOrderOfModes(t *testing.T) {
	t.Parallel()
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			if t.Parallel(); seed >= 3 {
				testenv.Long(t)
			}
			e, random := testenv.New(t), rand.New(rand.NewPCG(seed, 0))
			oracle := e.Sibling(t)
			var history []string
			deploy := func(documents []string) {
				args := deploying(e, fmt.Sprint("--force-conflicts=false --server-side=", random.IntN(2) == 0), documents...)
				if random.IntN(3) == 0 {
					history = append(history, "helm "+args[len(args)-1])
					e.Helm(args...)
				} else {
					history = append(history, args[len(args)-1])
					e.Run(append(args, "--wait=false")...)
				}
				for ref, path := range map[string]string{
					"deployment/web": "{.spec} {.metadata.labels.l1} {.metadata.labels.l2}", "service/web": "{.spec.selector} {.spec.ports}", "configmap/web": "{.data}",
				} {
					if got, want := e.Field(ref, path), oracle.Field(ref, path); got != want {
						t.Fatalf("%s after %q is\n%s\nand not\n%s", ref, history, got, want)
					}
				}
			}
			for range 5 {
				documents := randomObjects(random)
				oracle.Kubectl("apply", "--server-side", "-f", oracle.Manifest(documents...))
				deploy(documents)
				deploy(documents) // the template stays as it is, so no pod restarts
			}
		})
	}
}
