package e2e

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
)

// mergeHistory draws the successive manifests of four objects, and edits by hand in between.
type mergeHistory struct {
	name    string
	random  *rand.Rand
	choices map[string]int
	edits   int
	// foreign holds, by kind, the paths that edits have added and no manifest ever has.
	foreign map[string][]string
}

var mergeHistoryKinds = []string{"Deployment", "Service", "ConfigMap", "Secret"}

func newMergeHistory(seed int) *mergeHistory {
	return &mergeHistory{name: fmt.Sprint("seed", seed), random: rand.New(rand.NewPCG(uint64(seed), 0)), choices: map[string]int{}, foreign: map[string][]string{}}
}

// pick chooses among options. Most of the time it repeats its last choice for that feature.
func (h *mergeHistory) pick(feature string, options ...string) string {
	if _, chosen := h.choices[feature]; !chosen || h.random.IntN(3) == 0 {
		h.choices[feature] = h.random.IntN(len(options))
	}
	return options[h.choices[feature]]
}

func mergeJoin(parts ...string) string {
	var present []string
	for _, part := range parts {
		if part != "" {
			present = append(present, part)
		}
	}
	return strings.Join(present, ", ")
}

// mergeWrap puts parts in a layout, or gives nothing if there are none.
func mergeWrap(layout string, parts ...string) string {
	if mergeJoin(parts...) == "" {
		return ""
	}
	return fmt.Sprintf(layout, mergeJoin(parts...))
}

func (h *mergeHistory) entries(field, feature string, one, two string) string {
	return mergeWrap(field+": {%s}", h.pick(feature+"a", "", "a: "+one, "a: "+two), h.pick(feature+"b", "", "b: "+one))
}

func (h *mergeHistory) container(name string) string {
	pick := func(feature string, options ...string) string { return h.pick(name+feature, options...) }
	return "{" + mergeJoin("name: "+name, pick("image", "image: 'x:1'", "image: 'x:2'", "image: 'x:latest'"),
		pick("args", "", "args: [a]", "args: [b, a]", "args: []"),
		mergeWrap("env: [%s]", pick("B", "", "{name: B, value: ''}", "{name: B, value: b}"),
			pick("A", "", "{name: A, value: a}", "{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}"),
			pick("C", "", "", "", "{name: C, value: c}", "{name: C, value: c}", "{name: A, value: again}")),
		pick("ports", "", "ports: [{containerPort: 80}]", "ports: [{containerPort: 81}, {containerPort: 80, name: http}]", "ports: [{containerPort: 80}, {containerPort: 80, protocol: UDP}]"),
		pick("resources", "", "resources: {}", "resources: {limits: {cpu: 1000m}}", "resources: {limits: {cpu: 2, memory: 0.5Gi}}"),
		pick("probe", "", "livenessProbe: {httpGet: {port: 80}}", "livenessProbe: {exec: {command: [a]}, periodSeconds: 5}"),
		pick("tty", "", "tty: false", "tty: true")) + "}"
}

// manifests returns the next version of the objects, in the order of mergeHistoryKinds.
func (h *mergeHistory) manifests() []string {
	app, other := h.container("app"), h.container("other")
	pod := mergeJoin("containers: ["+h.pick("containers", app, app+", "+other, other+", "+app)+"]",
		h.pick("account", "", "serviceAccountName: a", "serviceAccountName: b"),
		h.pick("tolerations", "", "tolerations: [{key: a, operator: Exists}]"),
		h.pick("volumes", "", "volumes: [{name: v, emptyDir: {}}]", "volumes: [{name: v, configMap: {name: c}}, {name: w, secret: {secretName: s}}]"))
	deployment := mergeJoin("replicas: 0, selector: {matchLabels: {app: x}}",
		h.pick("strategy", "", "strategy: {type: Recreate}", "strategy: {rollingUpdate: {maxSurge: 1}}"),
		"template: {metadata: {"+mergeJoin("labels: {app: x}", h.entries("annotations", "pod", "one", "two"))+"}, spec: {"+pod+"}}")
	service := mergeJoin(h.pick("type", "", "clusterIP: ''", "sessionAffinity: ClientIP"), h.entries("selector", "selector", "one", "two"),
		"ports: ["+mergeJoin(h.pick("http", "{name: http, port: 80}", "{name: http, port: 80, targetPort: web}", "{name: http, port: 81}"),
			h.pick("tcp", "", "{name: tcp, port: 53}"), h.pick("udp", "", "", "{name: udp, port: 53, protocol: UDP}"))+"]")
	object := func(apiVersion, kind, rest string) string {
		return "---\n{" + mergeJoin("apiVersion: "+apiVersion, "kind: "+kind, "metadata: {"+mergeJoin("name: "+h.name, h.entries("labels", kind, "one", "two"))+"}", rest) + "}\n"
	}
	return []string{
		object("apps/v1", "Deployment", "spec: {"+deployment+"}"),
		object("v1", "Service", "spec: {"+service+"}"),
		object("v1", "ConfigMap", h.entries("data", "data", "one", `"<two>\n"`)),
		object("v1", "Secret", h.entries(h.pick("field", "data", "data", "stringData"), "secret", "b25l", "dHdv")),
	}
}

// edit returns a patch for the object of a kind, or "".
func (h *mergeHistory) edit(kind string) string {
	h.edits++
	key := fmt.Sprint("x", h.edits)
	type edit struct{ patch, adds string }
	pod := func(fields string) string { return "spec: {template: {spec: {" + fields + "}}}" }
	app := func(fields string) string { return pod("containers: [{name: app, " + fields + "}]") }
	edits := []edit{{}, {"metadata: {labels: {" + key + ": x}}", "metadata.labels." + key}, {"metadata: {labels: {a: null, b: hand}}", ""}}
	switch kind {
	case "Deployment":
		edits = append(edits,
			edit{pod("containers: [{name: " + key + ", image: 'mesh:1'}]"), "spec.template.spec.containers[" + key + "].image"},
			edit{app("env: [{name: " + key + ", value: x}]"), "spec.template.spec.containers[app].env[" + key + "].value"},
			edit{"spec: {template: {metadata: {annotations: {" + key + ": x}}}}", "spec.template.metadata.annotations." + key},
			edit{app("resources: {requests: {ephemeral-storage: 1Mi}}"), "spec.template.spec.containers[app].resources.requests.ephemeral-storage"},
			edit{app("image: 'hand:1', args: [hand], tty: true"), ""},
			edit{app("env: [{name: A, value: hand, valueFrom: null}]"), ""},
			edit{app("livenessProbe: {$patch: replace, tcpSocket: {port: 1}}"), ""})
	case "Service":
		port := fmt.Sprint(9000 + h.edits)
		edits = append(edits, edit{"[{op: add, path: /spec/ports/0, value: {name: " + key + ", port: " + port + "}}]", "spec.ports[" + port + "/TCP].name"})
	default:
		value := base64.StdEncoding.EncodeToString([]byte("hand"))
		edits = append(edits, edit{"data: {" + key + ": " + value + "}", "data." + key}, edit{"data: {a: " + value + ", b: null}", ""})
	}
	chosen := edits[h.random.IntN(len(edits))]
	if chosen.adds != "" {
		h.foreign[kind] = append(h.foreign[kind], chosen.adds)
	}
	return chosen.patch
}
