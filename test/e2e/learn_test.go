package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/test/testenv"
)

// What each lesson's prose claims that the engine prints.
var lessonClaims = map[string][]string{
	"inputs":         {"- data.size small small · dropped", "= data.owner · ann · never-ours", "size: null # null deletes the field"},
	"delete-or-keep": {"! data.edited mine by-hand mine reverted", "! data.erased mine · mine reverted", "= data.foreign · by-hand · never-ours"},
	"two-way":        {"! replicas 3 0 3 reverted", "~ replicas would be 0, in place of 3 - containers[mesh] would be missing"},
	"lists":          {"= containers[app].env[TRACE]", "[sleep, 1d, 2h] [sleep, 7d] changed", "$patch: delete # deletes", "- ports[53/UDP] would be missing"},
	"create":         {"# Missing:", "= data.size · small · never-ours", "no field can be deleted"},
	"surge":          {"peak 4", "low 2", "Undoing"},
	"undo":           {"# Stale:", "recorded-base", "no corrections + containers[logs] would be left"},
	"checksum":       {"1 object unchanged", "Deployment/web update replaces 2 pods"},
	"crd":            {"It has no status: no controller has answered.", "A JSON merge patch"},
	"plan":           {"- ConfigMap/old", "! data.color", "at most 5, at least 3 available"},
	"values":         {"color: red size: large logLevel: info", "color (--set)", "size (prod.yaml:2)", "level (prod.yaml:3)"},
	"releases":       {"--no-hooks --- # Source: web/templates/settings.yaml", "color: blue A rollback"},
	"ownership":      {"conflict with kubectl-patch", "= data.color blue red · owned-by-another"},
	"failure":        {"low 3", "Undoing"},
}

func TestLearn(t *testing.T) {
	t.Parallel()
	lessons, err := filepath.Glob(filepath.Join(testenv.Root(t), "cmd/kubectl-release/internal/teach/lessons/*/lesson.txt"))
	if err != nil || len(lessons) != len(lessonClaims) {
		t.Fatal(len(lessons), err)
	}
	offline := testenv.Offline(t)
	list := offline.Run("learn")
	offline.Fail("learn", "nothing").Says("no lesson")
	offline.Fail("learn", "1", "--export", filepath.Dir(offline.File("mine/v1.yaml", "mine"))).Says("not empty")
	for _, lesson := range lessons {
		number, name, _ := strings.Cut(filepath.Base(filepath.Dir(lesson)), "-")
		text, err := os.ReadFile(lesson)
		if err != nil {
			t.Fatal(err)
		}
		title, _, _ := strings.Cut(string(text), "\n")
		list.Says(title)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			printed := strings.Join(strings.Fields(offline.For(t).Run("learn", number).Stdout), " ")
			for _, claim := range lessonClaims[name] {
				if !strings.Contains(printed, claim) {
					t.Errorf("the lesson does not print %q", claim)
				}
			}
			repeatLesson(t, name)
		})
	}
}

// repeatLesson runs a lesson's exported commands with the real kubectl, and checks what they say they print.
func repeatLesson(t *testing.T, name string) {
	e := testenv.New(t)
	run := learnShell(t, e)
	dir := filepath.Join(e.Dir, "lesson")
	e.Run("learn", name, "--export", dir)
	read := func(file string) []byte {
		content, err := os.ReadFile(filepath.Join(dir, file))
		if err != nil {
			t.Fatal(err)
		}
		return content
	}
	var last testenv.Result
	for line := range strings.SplitSeq(string(read("cluster.sh")), "\n") {
		switch expected, isOutput := strings.CutPrefix(line, "#> "); {
		case isOutput:
			last.Says(expected)
		case strings.HasSuffix(line, "as in live.yaml."):
			var shown kube.Object
			if err := yaml.Unmarshal(read("live.yaml"), &shown); err != nil {
				t.Fatal(err)
			}
			for _, f := range merge.Compare(e.Get(kube.RefOf(&shown).String()).Object, shown.Object, nil) {
				if !strings.Contains(fmt.Sprint(f.Path, f.Live), "deployment.kubernetes.io/revision") && !strings.HasSuffix(f.Path, "imagePullPolicy") {
					t.Errorf("%s is %v on the cluster, and %v in live.yaml", f.Path, f.Live, f.Desired)
				}
			}
		case line != "" && line[0] != '#':
			last = run("cd lesson && " + line)
		}
	}
}

// learnShell returns a function that runs a command line, which must succeed, with kubectl and the plugin at hand.
func learnShell(t *testing.T, e *testenv.Env) func(line string) testenv.Result {
	shell, err := exec.LookPath("sh")
	if err != nil {
		t.Skip("no shell")
	}
	e = e.WithEnv("PATH=" + filepath.Dir(testenv.Binary(t)) + string(os.PathListSeparator) + filepath.Dir(testenv.Tool(t, "kubectl")))
	return func(line string) testenv.Result { return e.Exec(shell, "-c", line).Exits(0) }
}

func TestALessonWaitsOnATerminal(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	tmux := startTmux(t, e)
	tmux("new-session", "-d", "-x", "100", "-y", "24", testenv.Binary(t), "learn", "delete-or-keep")
	shows := func(text string) (screen string) {
		e.Eventually(text, func() bool {
			screen = tmux("capture-pane", "-p")
			return strings.Contains(screen, text)
		})
		return screen
	}
	if screen := shows("Decide on your answer"); !strings.Contains(screen, "Predict:") || strings.Contains(screen, "never-ours") {
		t.Errorf("before the answer:\n%s", screen)
	}
	tmux("send-keys", "Enter")
	if screen := shows("Press Enter for more"); !strings.Contains(screen, "never-ours") || strings.Contains(screen, "On a cluster") {
		t.Errorf("after the answer:\n%s", screen)
	}
}
