package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// growthCase is a job at its usual size and at ten times that.
type growthCase struct {
	unit  string
	usual int
	route route
	works []string
	// prepare makes what the job needs at a size, and returns the turn that does the job.
	prepare func(ctx context.Context, size int) (turn, error)
}

// growth times the plugin alone.
func (b *bench) growth(ctx context.Context) error {
	// What the last two leave in the cluster would slow the others down.
	err := b.tenTimes(ctx, "Growth", []growthCase{
		{"subcharts of 50 templates", 10, offline, []string{"template"}, b.manySubcharts},
		{"objects in the chart", 500, loopback, operations, b.manyObjects},
		{"replicas", 100, loopback, []string{install, upgrade}, b.manyReplicas},
		{"unrelated objects in the namespace", 500, loopback, operations, b.busyNamespace},
		{"CRDs in the cluster", 30, loopback, operations, b.manyCRDs},
	})
	fmt.Println("\nThe replicas are waited for, so their time is mostly the controllers'.")
	return err
}

// tenTimes prints a table of each case at its usual size and at ten times that.
func (b *bench) tenTimes(ctx context.Context, title string, cases []growthCase) error {
	var rows [][]string
	var steepest ratio
	for _, g := range cases {
		var results []map[string]figure
		for _, size := range []int{g.usual, 10 * g.usual} {
			log.Println(size, g.unit)
			take, err := g.prepare(ctx, size)
			if err != nil {
				return err
			}
			all, err := b.inTurns(b.withPeers(), g.route, take)
			if err != nil {
				return err
			}
			results = append(results, all[b.ours.name])
		}
		name := fmt.Sprintf("%d → %d %s", g.usual, 10*g.usual, g.unit)
		for _, work := range g.works {
			small, big, of := results[0][work], results[1][work], work+", "+name
			cpu, memory := divide(of, big.cpu, small.cpu), divide(of, big.memory, small.memory)
			if worst := max(cpu.value, memory.value); worst > steepest.value {
				steepest = ratio{of, worst}
			}
			rows = append(rows, []string{name, work, sideBySide(seconds, small, big), divide(of, big.wall, small.wall).String(), cpu.String(),
				sideBySide(megabytes, small, big), sideBySide(requests, small, big)})
		}
	}
	printTable(title+", on loopback", []string{"Size", "Work", "Time", "Growth of time", "Growth of CPU time", "MB", "Requests"}, rows)
	b.target(title+": CPU time and memory at ten times the size", "at most 10x", fmt.Sprintf("at most %s (%s)", steepest, steepest.of), steepest.value <= 10)
	return nil
}

const subchartTemplate = `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-{{ .Chart.Name }}-%d
  labels: {{- include (print .Chart.Name ".labels") . | nindent 4 }}
data:
  greeting: {{ tpl .Values.greeting . | quote }}
  settings: {{ toYaml .Values.settings | quote }}
`

func (b *bench) manySubcharts(ctx context.Context, subcharts int) (turn, error) {
	files := fstest.MapFS{}
	add := func(path, format string, args ...any) {
		files[path] = &fstest.MapFile{Data: fmt.Appendf(nil, format, args...)}
	}
	add("Chart.yaml", "apiVersion: v2\nname: umbrella\nversion: 1.0.0\n")
	for n := range subcharts {
		dir := fmt.Sprintf("charts/part-%d/", n)
		add(dir+"Chart.yaml", "apiVersion: v2\nname: part-%d\nversion: 1.0.0\n", n)
		add(dir+"values.yaml", "greeting: 'Hello from {{ .Chart.Name }}'\nsettings: {port: 80, hosts: [a, b]}\n")
		add(dir+"templates/_helpers.tpl", "{{ define \"part-%d.labels\" }}app: {{ .Chart.Name }}{{ end }}\n", n)
		for i := range 50 {
			add(fmt.Sprintf("%stemplates/map-%d.yaml", dir, i), subchartTemplate, i)
		}
	}
	c := chart{path: filepath.Join(b.dir, fmt.Sprint("umbrella-", subcharts))}
	return func(p program, _ route) ([]sample, error) {
		s, err := b.render(ctx, p, c)
		return []sample{s}, err
	}, os.CopyFS(c.path, files)
}

func wideChart(objects int) (chart, error) {
	path, err := findChart("wide")
	return chart{name: "wide", path: path, values: []string{"--set", fmt.Sprint("count=", objects/5)}, change: "tag=2"}, err
}

func (b *bench) manyObjects(ctx context.Context, objects int) (turn, error) {
	c, err := wideChart(objects)
	return b.lifeCycleTurn(ctx, c, false), err
}

func (b *bench) manyReplicas(ctx context.Context, replicas int) (turn, error) {
	c, err := exampleChart("--set", fmt.Sprint("replicas=", replicas))
	c.change = "image.tag=next"
	return func(p program, r route) ([]sample, error) {
		namespace, err := b.newNamespace(ctx)
		if err != nil {
			return nil, err
		}
		flags := []string{"--namespace", namespace}
		return b.timeAll(ctx, p, r,
			job{work: install, args: slices.Concat(c.args("install", false), flags)},
			job{work: upgrade, args: slices.Concat(c.args("upgrade", true), flags)})
	}, err
}

// smallRelease takes a chart of 50 objects through its life in the namespace.
func (b *bench) smallRelease(ctx context.Context, namespace string) (turn, error) {
	c, err := wideChart(large)
	return func(p program, r route) ([]sample, error) { return b.timeAll(ctx, p, r, lifeCycle(c, namespace)...) }, err
}

func (b *bench) busyNamespace(ctx context.Context, objects int) (turn, error) {
	namespace, err := b.newNamespace(ctx)
	if err != nil {
		return nil, err
	}
	core, data := b.client.CoreV1(), map[string]string{"text": strings.Repeat("unrelated ", 200)}
	if err := fill(0, objects, func(n int) (err error) {
		name := metav1.ObjectMeta{Name: fmt.Sprint("other-", n)}
		if n%2 == 0 {
			_, err = core.ConfigMaps(namespace).Create(ctx, &corev1.ConfigMap{ObjectMeta: name, Data: data}, metav1.CreateOptions{})
		} else {
			_, err = core.Secrets(namespace).Create(ctx, &corev1.Secret{ObjectMeta: name, StringData: data}, metav1.CreateOptions{})
		}
		return err
	}); err != nil {
		return nil, err
	}
	return b.smallRelease(ctx, namespace)
}

// unrelatedCRD puts five kinds in each group, as operators do.
const unrelatedCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: thing%[1]ds.group%[2]d.example.com}
spec:
  group: group%[2]d.example.com
  scope: Namespaced
  names: {kind: Thing%[1]d, plural: thing%[1]ds}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}}
`

func (b *bench) manyCRDs(ctx context.Context, crds int) (turn, error) {
	present, err := b.crds.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	if err := fill(len(present.Items), crds, func(n int) error {
		var crd unstructured.Unstructured
		err := yaml.Unmarshal(fmt.Appendf(nil, unrelatedCRD, n, n/5), &crd)
		if err == nil {
			_, err = b.crds.Create(ctx, &crd, metav1.CreateOptions{})
		}
		return err
	}); err != nil {
		return nil, err
	}
	namespace, err := b.newNamespace(ctx)
	if err != nil {
		return nil, err
	}
	return b.smallRelease(ctx, namespace)
}
