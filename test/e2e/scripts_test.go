package e2e

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/kubectl-release/pkg/release"
	"example.com/kubectl-release/test/testenv"
)

func fromJSON[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v:\n%s", err, text)
	}
	return value
}

type withResult struct {
	Type   string
	Info   struct{ Status string }
	Result release.Outcome
}

func TestEventsEndWithOneResult(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := shopChart(e)
	for _, c := range []struct {
		args  string
		cause string
		want  release.Outcome
	}{
		{"install shop CHART --dry-run", "", release.Outcome{Ending: "dry-run", Revision: 1}},
		{"install shop CHART -o json", "", release.Outcome{Ending: "succeeded", Revision: 1}},
		{"upgrade shop CHART", "", release.Outcome{Ending: "unchanged", Revision: 1}},
		{"upgrade shop CHART --set replicas=-1", "replicas", release.Outcome{Ending: "failed"}},
		{"upgrade shop CHART --set image=Web:2 -o json", "Deployment/web", release.Outcome{Ending: "failed", Revision: 2, Undone: true, UndoRevision: 3}},
		{"upgrade shop", "too few arguments", release.Outcome{Ending: "failed"}},
		{"status shop --watch", "", release.Outcome{Ending: "succeeded"}},
		{"uninstall shop", "", release.Outcome{Ending: "succeeded", Revision: 3}},
	} {
		out := e.Try(append(strings.Fields(strings.Replace(c.args, "CHART", chart, 1)), "--events", "json")...).Stdout
		lines := strings.Split(strings.TrimSpace(out), "\n")
		last := fromJSON[withResult](t, lines[len(lines)-1])
		r := last.Result
		got := release.Outcome{Ending: r.Ending, Revision: r.Revision, Undone: r.Undone, UndoRevision: r.UndoRevision}
		if strings.Count(out, `"type":"result"`) != 1 || !cmp.Equal(got, c.want) || !strings.Contains(r.Cause, c.cause) {
			t.Errorf("%s:\n%s", c.args, out)
		}
	}
}

func TestJSONIsPrintedOnFailureToo(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := shopChart(e)
	failed := fromJSON[withResult](t, e.Fail("install", "shop", chart, "--set", "image=Web:2", "-o", "json").Omits("hunter2").Stdout)
	if failed.Info.Status != "failed" || failed.Result.Reason != "ImagePull" || failed.Result.Undone {
		t.Errorf("%+v", failed)
	}
	refused := fromJSON[withResult](t, e.Fail("upgrade", "shop", "./absent", "-o", "json").Stdout)
	if refused.Result.Ending != "failed" || !strings.Contains(refused.Result.Cause, "absent") {
		t.Errorf("%+v", refused)
	}
}

func TestHistorySaysWhoChangedWhat(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := shopChart(e)
	e.Helm("install", "shop", chart)
	inCI := e.WithEnv("GITHUB_SERVER_URL=https://git.example.com", "GITHUB_REPOSITORY=team/shop", "GITHUB_RUN_ID=7")
	inCI.Run("upgrade", "shop", chart, "--set", "image=web:2,password=second-hunter2")
	e.WithEnv("CI_JOB_URL=https://ci.example.com/8").Run("upgrade", "shop", chart, "--reuse-values").Says("is unchanged")
	// A cluster that will not say who the user is holds nothing up.
	e.Proxy(func(r testenv.Request) testenv.Fault {
		if strings.HasSuffix(r.Path, "selfsubjectreviews") {
			return testenv.Fault{Status: http.StatusServiceUnavailable}
		}
		return testenv.Fault{}
	}).Run("rollback", "shop", "1")

	type entry struct{ User, Job, Changes string }
	user := e.Kubectl("auth", "whoami", "-o", "jsonpath={.status.userInfo.username}")
	want := []entry{
		{Changes: "new release"},
		{user, "https://git.example.com/team/shop/actions/runs/7", "image web:1.4 → web:2; values image, password; objects: 3 changed"},
		{Changes: "image web:2 → web:1.4; values image, password; objects: 3 changed"},
	}
	if diff := cmp.Diff(want, fromJSON[[]entry](t, e.Run("history", "shop", "--wide", "-o", "json").Stdout)); diff != "" {
		t.Error(diff)
	}
	e.Run("history", "shop", "-o", "wide", "--max", "2").Says("USER", user, want[1].Job, want[1].Changes).Omits("hunter2", "new release")
	e.Run("history", "shop").Omits("USER", want[1].Job)
	e.Helm("history", "shop")
}

func TestLogsOfHooksAndNewPodsAreStreamedAndMasked(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: very-hunter2}}"
	const leak = "spec: {template: {metadata: {annotations: {sandbox/log: 'using very-hunter2'}}}}"
	hook := aJob("migrate", "migrate:1", leak, asHook("pre-upgrade", "delete-policy: hook-succeeded"))
	e.Run(deploying(e, "", secret, aDeployment("web", "web:1", 2))...).Omits("starting web")
	result := e.Run(deploying(e, "--logs", secret, hook, aDeployment("web", "web:2-logs-escapes", 2, leak))...)
	result.Says("│ starting migrate:1", "│ using ***").Omits("hunter2", "starting web:1", "\x1b", "missing")
	out := result.Stderr
	if strings.Count(out, "│ starting web:2") != 2 || strings.Index(out, "starting migrate") > strings.Index(out, "✓ pre-upgrade hook") {
		t.Error(out)
	}
	e.Run(deploying(e, "--logs --events json", secret, aDeployment("web", "web:3", 1))...).Says(`"container":"app","text":"starting web:3"`)
}

func TestARolloutInACILogIsAFewLines(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Run(deploying(e, "", aDeployment("web", "web:1", 8))...)
	out := e.Run(deploying(e, "", aDeployment("web", "web:2", 8))...).Says("peak ").Stderr
	// On a loaded machine there may be a reminder or two.
	progress := slices.DeleteFunc(strings.Split(out, "\n"), func(line string) bool { return !strings.Contains(line, "(min 6)") })
	if len(progress) > 4 || strings.ContainsAny(out, "▁▂▃▄▅▆▇") {
		t.Error(out)
	}
}
