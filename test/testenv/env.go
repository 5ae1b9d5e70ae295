package testenv

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"example.com/kubectl-release/test/sandbox"
	"example.com/kubectl-release/test/sandbox/tools"
)

// patience bounds every wait. It is long because only a failing test uses it up.
const patience = 3 * time.Minute

// Env is one test's home folder and namespace. The programs that it runs see nothing of the user's.
// Methods that return another Env leave this one as it is.
type Env struct {
	// Namespace is the default of Kubeconfig. Being unique, it is also a good suffix for cluster-wide names.
	Namespace string
	// Dir is the home and the working directory of the programs.
	Dir        string
	Kubeconfig string
	// Config is what Kubeconfig holds, so it leads through this Env's proxy and has its rights.
	Config *rest.Config
	// Client, like Get, Patch and their kin, always goes straight to the server as an administrator.
	Client kubernetes.Interface

	t       testing.TB
	cluster *cluster
	vars    []string
	stdin   string
	// runLimit, if set, is how long a program may run.
	runLimit time.Duration
}

// Offline returns an Env with no cluster.
func Offline(t testing.TB) *Env {
	t.Helper()
	dir := t.TempDir()
	return &Env{t: t, Dir: dir, Kubeconfig: filepath.Join(dir, "no-kubeconfig")}
}

// New returns an Env with a fresh namespace on the sandbox that all tests share.
func New(t testing.TB) *Env {
	t.Helper()
	c, err := shared()
	check(t, err)
	return Offline(t).on(c)
}

// private limits the private sandboxes that run at once; each takes most of a gigabyte.
var private = make(chan struct{}, 3)

// Isolated returns an Env on a sandbox of its own, for a test that changes what all namespaces share: nodes,
// aggregated APIs, or a real chart's webhooks and CRDs. Starting one costs several seconds.
func Isolated(t testing.TB) *Env {
	t.Helper()
	private <- struct{}{}
	t.Cleanup(func() { <-private })
	s, err := sandbox.Start(t.Context())
	check(t, err)
	t.Cleanup(s.Stop)
	c, err := connect(s.Cluster)
	check(t, err)
	c.private = true
	return Offline(t).on(c)
}

// Sibling returns an Env for t with another fresh namespace on the same cluster.
func (e *Env) Sibling(t testing.TB) *Env {
	t.Helper()
	return Offline(t).on(e.cluster)
}

func (e *Env) on(c *cluster) *Env {
	e.t.Helper()
	e.cluster, e.Client, e.Namespace = c, c.client, "t-"+strings.ToLower(rand.Text()[:8])
	core := c.client.CoreV1()
	_, err := core.Namespaces().Create(e.t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: e.Namespace, Annotations: map[string]string{"test": e.t.Name()},
	}}, metav1.CreateOptions{})
	check(e.t, err)
	// Pods are refused until this exists. The controller that makes it may get there first.
	_, _ = core.ServiceAccounts(e.Namespace).Create(e.t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}, metav1.CreateOptions{})
	e.t.Cleanup(func() {
		switch {
		case c.private:
		case e.t.Failed() && started == nil:
			e.t.Logf("to look around: kubectl --kubeconfig %s -n %s get all", c.Kubeconfig, e.Namespace)
		case started == nil:
			_ = core.Namespaces().Delete(context.Background(), e.Namespace, metav1.DeleteOptions{})
		default:
			// Deleting a namespace is dear, and this sandbox ends with the run. Only host ports must be freed.
			e.stopWorkloads()
		}
	})
	return e.through(rest.CopyConfig(c.Config))
}

func (e *Env) stopWorkloads() {
	ctx, apps, all := context.Background(), e.Client.AppsV1(), metav1.ListOptions{}
	_ = apps.Deployments(e.Namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, all)
	_ = apps.DaemonSets(e.Namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, all)
	_ = apps.StatefulSets(e.Namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, all)
}

// through returns an Env whose programs use config.
func (e *Env) through(config *rest.Config) *Env {
	e.t.Helper()
	next := *e
	next.Config, next.Kubeconfig = config, filepath.Join(e.t.TempDir(), "kubeconfig")
	check(e.t, sandbox.WriteKubeconfig(next.Kubeconfig, config, e.Namespace))
	return &next
}

// For returns the same Env for use in a subtest.
func (e *Env) For(t testing.TB) *Env {
	next := *e
	next.t = t
	return &next
}

// WithEnv returns an Env whose programs also get these variables, each as NAME=value.
func (e *Env) WithEnv(vars ...string) *Env {
	next := *e
	next.vars = slices.Concat(e.vars, vars)
	return &next
}

// WithStdin returns an Env whose programs read text.
func (e *Env) WithStdin(text string) *Env {
	next := *e
	next.stdin = text
	return &next
}

// Environ returns the environment of this Env's programs.
func (e *Env) Environ() []string {
	env := tools.Environ(e.Dir, e.Kubeconfig)
	return append(env, e.vars...)
}

// File writes a file under Dir, and returns its path.
func (e *Env) File(name, content string) string {
	e.t.Helper()
	path := filepath.Join(e.Dir, name)
	writeFile(e.t, path, content)
	return path
}

// Manifest writes the documents to a new YAML file, and returns its path.
func (e *Env) Manifest(documents ...string) string {
	e.t.Helper()
	path := filepath.Join(e.t.TempDir(), "manifest.yaml")
	writeFile(e.t, path, strings.Join(documents, "\n---\n"))
	return path
}

// Files maps paths, such as "templates/web.yaml", to contents.
type Files = map[string]string

// Chart writes the files to a new folder, and returns its path. Unless they hold a Chart.yaml, the chart is
// "app" at version 1.0.0.
func (e *Env) Chart(files Files) string {
	e.t.Helper()
	dir := filepath.Join(e.t.TempDir(), "app")
	writeFile(e.t, filepath.Join(dir, "Chart.yaml"), "apiVersion: v2\nname: app\nversion: 1.0.0\n")
	for name, content := range files {
		writeFile(e.t, filepath.Join(dir, name), content)
	}
	return dir
}

func writeFile(t testing.TB, path, content string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(content), 0o644))
}

// Deployment returns the YAML of a Deployment with the label app=name and one container, "app". Its readiness probe
// spares each deploy the settle time.
func Deployment(name, image string, replicas int) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata:
  name: %[1]s
spec:
  replicas: %[3]d
  selector:
    matchLabels: {app: %[1]s}
  template:
    metadata:
      labels: {app: %[1]s}
    spec:
      containers:
      - name: app
        readinessProbe: {tcpSocket: {port: 80}}
        image: %[2]q
`, name, image, replicas)
}

// Eventually waits until holds returns true, and fails the test with what it waited for if that takes minutes.
func (e *Env) Eventually(what string, holds func() bool) {
	e.t.Helper()
	if !poll(holds) {
		e.t.Fatalf("waited %s in vain for: %s", patience, what)
	}
}

func poll(holds func() bool) bool {
	deadline := time.Now().Add(patience)
	for pause := 10 * time.Millisecond; !holds(); pause = min(2*pause, 250*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}
