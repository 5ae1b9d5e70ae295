// Package testenv gives tests the built plugin, its oracles kubectl and Helm, and a namespace on a real API
// server. Every helper fails the test itself, so tests read as plain steps:
//
//	e := testenv.New(t)
//	e.Run("install", "web", e.Manifest(testenv.Deployment("web", "web:1", 2)))
//	e.Fail("upgrade", "web", e.Manifest(testenv.Deployment("web", "web:never-pulls", 2))).Says("ImagePull")
//	e.Expect("deployment/web", "{..image}", "web:1")
//
// A package that calls New has a TestMain that calls Main.
package testenv

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"k8s.io/klog/v2"

	"example.com/kubectl-release/test/sandbox"
	"example.com/kubectl-release/test/sandbox/tools"
)

// LongVariable lets the tests behind Long run, if it is set.
const LongVariable = "KUBECTL_RELEASE_LONG"

// started is the sandbox that this process shares between its tests, if it has had to start one.
var started *sandbox.Sandbox

// Main runs the tests, and then stops the shared sandbox.
func Main(m *testing.M) {
	klog.SetLogger(klog.Logger{}) // the clients' complaints about a stopping sandbox are no test's concern
	m.Run()
	if started != nil {
		started.Stop()
	}
}

var shared = sync.OnceValues(func() (*cluster, error) {
	if dir := os.Getenv(sandbox.Variable); dir != "" {
		running, err := sandbox.Open(dir)
		if err != nil {
			return nil, fmt.Errorf("%w\nUnset %s to let the tests start their own", err, sandbox.Variable)
		}
		return connect(running)
	}
	var err error
	if started, err = sandbox.StartWith(context.Background(), chosenNode()); err != nil {
		return nil, err
	}
	return connect(started.Cluster)
})

// Long skips a test unless `make test-all` runs it.
func Long(t testing.TB) {
	t.Helper()
	if os.Getenv(LongVariable) == "" {
		t.Skipf("a long test: run make test-all, or set %s=1", LongVariable)
	}
}

// Tool returns the path of "kubectl", "helm", "helm4.2", "helm3" or another program that package tools can install.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := tools.Path(context.Background(), name)
	check(t, err)
	return path
}

// Root returns the top folder of the checkout.
func Root(t testing.TB) string {
	t.Helper()
	root, err := tools.Root()
	check(t, err)
	return root
}

// SharedCharts returns the folder of public charts, or skips the test if there is none.
func SharedCharts(t testing.TB) string {
	t.Helper()
	dir, err := tools.Charts()
	if err != nil {
		t.Skip(err)
	}
	return dir
}

// Binary returns the path of the plugin.
func Binary(t testing.TB) string {
	t.Helper()
	return Program(t, "cmd/kubectl-release")
}

// programs holds, by folder, a function that builds the program once.
var programs sync.Map

// Program returns the path of the checkout's command in the folder dir, which is built once for each run.
func Program(t testing.TB, dir string) string {
	t.Helper()
	once, _ := programs.LoadOrStore(dir, sync.OnceValues(func() (string, error) {
		if err := touchSources(); err != nil {
			return "", err
		}
		return tools.Build(context.Background(), dir)
	}))
	path, err := once.(func() (string, error))()
	check(t, err)
	return path
}

// touchSources looks at every source file, because go test keeps a result until a file that the test looked at
// changes, and it cannot see what go build reads.
func touchSources() error {
	root, err := tools.Root()
	if err != nil {
		return err
	}
	for _, source := range []string{"go.mod", "cmd", "examples", "internal", "pkg"} {
		if err := filepath.Walk(filepath.Join(root, source), func(_ string, _ fs.FileInfo, err error) error { return err }); err != nil {
			return err
		}
	}
	return nil
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
