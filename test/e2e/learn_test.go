package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	"sigs.k8s.io/yaml"

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/test/testenv"
)

// What the commands in each lesson must print for its text to be true. testdata/lessons.txtar checks the other claims.
var lessonOutputs = map[string][]string{
	"inputs": {"- data.size small small · dropped", "= data.owner · ann · never-ours", "size: null # null deletes the field"},
	"delete-or-keep": {
		"+ data.added · · new", "~ data.changed old old new", "- data.dropped mine mine ·",
		"! data.edited mine by-hand mine reverted", "! data.erased mine · mine reverted", "= data.foreign · by-hand · never-ours",
	},
	"two-way": {"! replicas 3 0 3 reverted", "= containers[mesh]", "~ replicas would be 0, instead of 3 - containers[mesh] would be missing"},
	"lists": {
		"= containers[app].env[TRACE]", "[sleep, 1d, 2h] [sleep, 7d] changed", "$patch: delete # deletes", "$setElementOrder/env:",
		"ports: - name: tcp port: 53 protocol: TCP - name: udp", "- ports[53/UDP] would be missing",
	},
	"create":    {"# Missing:", "= data.size · small · never-ours", "no field can be deleted"},
	"surge":     {"peak 4", "low 3", "●◐○○│◌ pods 4", "peak 3", "low 2", "Undoing"},
	"undo":      {"# Stale:", "recorded-base", "no corrections + containers[logs] would stay"},
	"checksum":  {"1 object unchanged", "Deployment/web update replaces 2 pods"},
	"crd":       {"It has no status: no controller has answered.", "A JSON merge patch"},
	"plan":      {"revision 2 - ConfigMap/old", "~ Deployment/web replaces 4 pods: at most 5, at least 3 available", "! data.color"},
	"values":    {"color: red size: large logLevel: info", "color (--set)", "size (prod.yaml:2)", "level (prod.yaml:3)"},
	"releases":  {"--no-hooks --- # Source: web/templates/settings.yaml", "color: blue A rollback"},
	"ownership": {"conflict with kubectl-patch", "= data.color blue red · owned-by-another"},
	"failure":   {"low 3", "Undoing"},
}

func TestLearn(t *testing.T) {
	t.Parallel()
	lessons, err := filepath.Glob(filepath.Join(testenv.Root(t), "cmd/kubectl-release/internal/teach/lessons/*/lesson.txt"))
	if err != nil || len(lessons) != len(lessonOutputs) {
		t.Fatal(len(lessons), err)
	}
	checks := lessonChecks(t)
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
			// The script at the end is left out, because it quotes the expected output.
			printed, _, _ := strings.Cut(oneLine(offline.For(t).Run("learn", number).Stdout), "On a cluster")
			for _, output := range lessonOutputs[name] {
				if !strings.Contains(printed, output) {
					t.Errorf("the lesson does not print %q", output)
				}
			}
			if checks[name] == "" {
				t.Error("testdata/lessons.txtar has no checks for this lesson")
			}
			first := exportLesson(t, name)
			first.runScript(first.read("cluster.sh"))
			exportLesson(t, name).runScript(checks[name])
		})
	}
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// lessonChecks returns the script that checks each lesson's claims, by the lesson's name.
func lessonChecks(t *testing.T) map[string]string {
	archive, err := txtar.ParseFile("testdata/lessons.txtar")
	if err != nil {
		t.Fatal(err)
	}
	checks := map[string]string{}
	for _, file := range archive.Files {
		checks[file.Name] = string(file.Data)
	}
	return checks
}

// exportedLesson is a lesson's files, with an empty namespace to apply them in.
type exportedLesson struct {
	t *testing.T
	e *testenv.Env
}

func exportLesson(t *testing.T, name string) exportedLesson {
	e := testenv.New(t).WithEnv("HELM=" + testenv.Tool(t, "helm"))
	e.Run("learn", name, "--export", filepath.Join(e.Dir, "lesson"))
	return exportedLesson{t, e}
}

func (l exportedLesson) read(file string) string {
	content, err := os.ReadFile(filepath.Join(l.e.Dir, "lesson", file))
	if err != nil {
		l.t.Fatal(err)
	}
	return string(content)
}

func (l exportedLesson) run(line string) testenv.Result {
	return learnShell(l.t, l.e)("cd lesson && " + line)
}

// runScript runs commands with the real kubectl and Helm. testdata/lessons.txtar describes the other kinds of line.
func (l exportedLesson) runScript(script string) {
	var last testenv.Result
	for line := range strings.SplitSeq(script, "\n") {
		switch marker, text, _ := strings.Cut(line, " "); {
		case marker == "#>":
			last.Says(text)
		case marker == "#!":
			last.Omits(text)
		case marker == "##":
			if !strings.Contains(oneLine(l.read("lesson.txt")), text) {
				l.t.Errorf("the lesson no longer says %q, so update its check", text)
			}
		case strings.HasSuffix(line, "as in live.yaml."):
			l.checkLiveFile()
		case line != "" && marker != "#":
			last = l.run(line)
		}
	}
}

func (l exportedLesson) checkLiveFile() {
	var shown kube.Object
	if err := yaml.Unmarshal([]byte(l.read("live.yaml")), &shown); err != nil {
		l.t.Fatal(err)
	}
	for _, f := range merge.Compare(l.e.Get(kube.RefOf(&shown).String()).Object, shown.Object, nil) {
		if !strings.Contains(fmt.Sprint(f.Path, f.Live), "deployment.kubernetes.io/revision") && !strings.HasSuffix(f.Path, "imagePullPolicy") {
			l.t.Errorf("%s is %v on the cluster, and %v in live.yaml", f.Path, f.Live, f.Desired)
		}
	}
}

// Two lessons show a saved plan, which must be what diff prints on a cluster today. To save the plans again, run this
// test with UPDATE_DOCS=1.
func TestTheSavedPlansOfLessonsAreCurrent(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ folder, install, edit, diff string }{
		{"10-plan", "web v1.yaml", `{"data": {"color": "red"}}`, "web v2.yaml"},
		{"11-values", "web chart", `{}`, "web chart -f prod.yaml --set color=red"},
	} {
		t.Run(c.folder, func(t *testing.T) {
			_, name, _ := strings.Cut(c.folder, "-")
			l := exportLesson(t, name)
			namespace, plan := l.e.Namespace, "mine.json"
			if os.Getenv("UPDATE_DOCS") != "" {
				namespace = "default"
				plan = filepath.Join(testenv.Root(t), "cmd/kubectl-release/internal/teach/lessons", c.folder, "plan.json")
			}
			l.run("kubectl release install -n " + namespace + " " + c.install)
			defer l.run("kubectl release uninstall web -n " + namespace)
			l.e.Kubectl("patch", "configmap", "settings", "-n", namespace, "--patch", c.edit)
			current := l.run("! kubectl release diff -n " + namespace + " " + c.diff + " --out '" + plan + "'").Stdout
			saved := l.run("! kubectl release diff --plan plan.json").Stdout
			if diff := cmp.Diff(saved, strings.ReplaceAll(current, namespace, "default")); diff != "" && plan == "mine.json" {
				t.Errorf("-saved +current:\n%s", diff)
			}
		})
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
