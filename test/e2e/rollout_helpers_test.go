package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/yaml"

	"example.com/kubectl-release/pkg/rollout"
	"example.com/kubectl-release/test/testenv"
)

const imagePath = "{.spec.template.spec.containers[0].image}"

// scenarios are tests that mostly wait for a grace to pass.
type scenarios map[string]func(t *testing.T, e *testenv.Env)

// run runs them side by side, each in its own namespace, in one of go test's parallel slots.
func (all scenarios) run(t *testing.T) {
	t.Parallel()
	var group sync.WaitGroup
	for name, scenario := range all {
		group.Go(func() { t.Run(name, func(t *testing.T) { scenario(t, testenv.New(t)) }) })
	}
	group.Wait()
}

// patched returns a manifest with merge patches, in YAML, applied to it.
func patched(manifest string, patches ...string) string {
	must := func(data []byte, err error) []byte {
		if err != nil {
			panic(fmt.Sprint(err, " in ", manifest, patches))
		}
		return data
	}
	data := must(yaml.YAMLToJSON([]byte(manifest)))
	for _, patch := range patches {
		data = must(jsonpatch.MergePatch(data, must(yaml.YAMLToJSON([]byte(patch)))))
	}
	return string(must(yaml.JSONToYAML(data)))
}

// inPod is a patch to a workload's or a Job's pod spec.
func inPod(fields string) string { return "spec: {template: {spec: {" + fields + "}}}" }

// inApp is a patch that replaces the container "app". It keeps the readiness probe, unless the fields set another or null.
func inApp(image, fields string) string {
	if !strings.Contains(fields, "readinessProbe") {
		fields = "readinessProbe: {tcpSocket: {port: 80}}, " + fields
	}
	return inPod(fmt.Sprintf("containers: [{name: app, image: %q, %s}]", image, fields))
}

func aDeployment(name, image string, replicas int, patches ...string) string {
	return patched(testenv.Deployment(name, image, replicas), patches...)
}

func aStatefulSet(name, image string, replicas int, patches ...string) string {
	return patched(aDeployment(name, image, replicas, "kind: StatefulSet"), patches...)
}

func aDaemonSet(name, image string, patches ...string) string {
	return patched(aDeployment(name, image, 0, "{kind: DaemonSet, spec: {replicas: null}}"), patches...)
}

// aDatabase is a StatefulSet that writes to a claim.
func aDatabase(image string) string {
	return aStatefulSet("db", image, 1, inApp(image, "volumeMounts: [{name: data, mountPath: /data}]"),
		"spec: {volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}")
}

func aJob(name, image string, patches ...string) string {
	return patched(fmt.Sprintf("{apiVersion: batch/v1, kind: Job, metadata: {name: %s}, spec: {backoffLimit: 0}}", name),
		append([]string{inPod("restartPolicy: Never"), inApp(image, "")}, patches...)...)
}

func aPod(name, image string, patches ...string) string {
	return patched(fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {restartPolicy: Never, containers: [{name: app, image: %q}]}}", name, image), patches...)
}

func aConfigMap(name, value string, patches ...string) string {
	return patched(fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {key: %q}}", name, value), patches...)
}

func aClaim(name, size string, patches ...string) string {
	return patched(fmt.Sprintf("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}}}", name, size), patches...)
}

// asHook is a patch that makes an object a hook. Each of more is the rest of an annotation, such as "weight: '1'".
func asHook(events string, more ...string) string {
	annotations := fmt.Sprintf("helm.sh/hook: %q", events)
	for _, annotation := range more {
		annotations += ", helm.sh/hook-" + annotation
	}
	return "metadata: {annotations: {" + annotations + "}}"
}

func chartWith(e *testenv.Env, documents ...string) string {
	return e.Chart(testenv.Files{"templates/all.yaml": strings.Join(documents, "\n---\n")})
}

// deploying returns the arguments that bring the release "app" to the documents, with flags split at spaces.
func deploying(e *testenv.Env, flags string, documents ...string) []string {
	return append([]string{"upgrade", "--install", "app", chartWith(e, documents...)}, strings.Fields(flags)...)
}

// expectStatuses checks the status of each revision of "app", the oldest first.
func expectStatuses(e *testenv.Env, want string) {
	e.Expect("secret", `{.items[?(@.metadata.labels.owner=="helm")].metadata.labels.status}`, want)
}

// rolloutEvents returns the rollout events in the output of --events json, so far.
func rolloutEvents(output string) []rollout.Event {
	var events []rollout.Event
	for line := range strings.Lines(output) {
		var event struct{ Rollout *rollout.Event }
		if json.Unmarshal([]byte(line), &event) == nil && event.Rollout != nil {
			events = append(events, *event.Rollout)
		}
	}
	return events
}
