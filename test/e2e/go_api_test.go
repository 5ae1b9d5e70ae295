package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"example.com/kubectl-release/test/testenv"
)

func TestGoAPIExampleBuildsAsItsOwnModuleAndRuns(t *testing.T) {
	t.Parallel()
	e, s := testenv.New(t), newRepoServer(t, nil, nil)
	program := filepath.Join(t.TempDir(), "go-api")
	build := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", program, ".")
	build.Dir = filepath.Join(testenv.Root(t), "examples", "go-api")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	repoCheck(t, os.Symlink(s.Dir, filepath.Join(e.Dir, "site")))

	e.Exec(program, e.Namespace).Exits(0).Says(`text: "good day"`, `plan: create ConfigMap/greeting
done: create ConfigMap/greeting
plan: update ConfigMap/greeting
done: update ConfigMap/greeting
revision 1 superseded
revision 2 deployed
`)
	e.Expect("configmap/greeting", "{.data.text}", "goodbye")
	e.Helm("upgrade", "greeting", "greeting", "--repo", s.URL, "--reset-values")
	e.Expect("configmap/greeting", "{.data.text}", "hello")
}
