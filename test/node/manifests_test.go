package node

import (
	"fmt"
	"strings"

	"example.com/kubectl-release/test/sandbox/realnode"
	"example.com/kubectl-release/test/testenv"
)

// workload returns a manifest that ends inside its spec. Each of podSpec is one field in YAML's flow style.
func workload(kind, name string, replicas int, podSpec ...string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: %s
metadata: {name: %[2]s}
spec:
  replicas: %d
  selector: {matchLabels: {app: %[2]s}}
  template:
    metadata: {labels: {app: %[2]s}}
    spec: {%[4]s}
`, kind, name, replicas, strings.Join(podSpec, ", "))
}

func web(replicas int, podSpec ...string) []string {
	return []string{workload("Deployment", "web", replicas, podSpec...)}
}

func hook(containers string) string {
	return `apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {helm.sh/hook: pre-upgrade}}
spec:
  backoffLimit: 1
  template:
    spec: {restartPolicy: Never, ` + containers + "}\n"
}

func container(fields ...string) string {
	return "containers: [{name: app, " + strings.Join(fields, ", ") + "}]"
}

func script(text string) string { return fmt.Sprintf("command: [sh, -c, %q]", text) }

// withOwnImages gives each run images that the node has not pulled before, and that no other run has asked for.
func withOwnImages(e *testenv.Env, manifest string) string {
	return strings.ReplaceAll(manifest, "IMAGES", realnode.Registry+"/"+e.Namespace)
}
