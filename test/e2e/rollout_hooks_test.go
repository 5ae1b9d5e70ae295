package e2e

import (
	"encoding/json"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/test/testenv"
)

// objectWrites lists the writes to the chart's objects as "write jobs/name", without those to the release's records.
// A deletion of what is not there is left out, since it only stands in for a read.
func objectWrites(p *testenv.Proxy, exists map[string]bool) []string {
	var writes []string
	for _, r := range p.Writes() {
		name := path.Base(path.Dir(r.Path)) + "/" + path.Base(r.Path)
		if r.Method == http.MethodPost {
			var object struct{ Metadata struct{ Name string } }
			_ = json.Unmarshal(r.Body, &object)
			name = path.Base(r.Path) + "/" + object.Metadata.Name
		}
		switch {
		case strings.Contains(r.Path, "/secrets"):
		case r.Method == http.MethodDelete && exists[name]:
			exists[name], writes = false, append(writes, "delete "+name)
		case r.Method != http.MethodDelete:
			exists[name], writes = true, append(writes, "write "+name)
		}
	}
	p.Reset()
	// The order among the deletions that follow one another is free.
	for i := 0; i < len(writes); i++ {
		end := i
		for end < len(writes) && strings.HasPrefix(writes[end], "delete") {
			end++
		}
		slices.Sort(writes[i:end])
	}
	return writes
}

// likeHelm runs the same commands with us and with Helm, and compares exit codes, the order of the writes, what is
// left, and the hooks' phases in the record. In a command, CHART stands for the chart.
func likeHelm(documents []string, commands ...string) func(*testing.T, *testenv.Env) {
	return func(t *testing.T, e *testenv.Env) {
		chart := chartWith(e, append(documents, aConfigMap("main", "{{ .Values.value }}"))...)
		ours, helms := e.Proxy(nil), e.Sibling(t).Proxy(nil)
		oursExist, helmsExist := map[string]bool{}, map[string]bool{}
		for _, command := range commands {
			args := strings.Fields(command)
			if i := slices.Index(args, "CHART"); i >= 0 {
				args[i] = chart
			}
			helm := helms.Spawn(testenv.Tool(t, "helm"), args...)
			got, want := ours.Try(args...), helm.Wait()
			summary := func(p *testenv.Proxy, exists map[string]bool, r testenv.Result) map[string]any {
				writes := objectWrites(p, exists)
				facts := map[string]any{"exit code": r.Code, "writes": writes, "left": p.Field("configmap", "{.items[*].metadata.name}") + p.Field("job", "{.items[*].metadata.name}")}
				var record struct{ Hooks []history.Hook }
				if args[0] != "uninstall" { // Helm leaves a failed delete hook as Running
					_ = json.Unmarshal([]byte(p.Run("status", "app", "-o", "json").Stdout), &record)
				}
				for _, hook := range record.Hooks {
					if slices.Contains(writes, "write "+strings.ToLower(hook.Kind)+"s/"+hook.Name) {
						facts["phase of "+hook.Kind+"/"+hook.Name] = hook.LastRun.Phase
					}
				}
				return facts
			}
			if diff := cmp.Diff(summary(helms, helmsExist, want), summary(ours, oursExist, got)); diff != "" {
				t.Fatalf("%s (-helm +ours):\n%s\n%s\n%s", command, diff, want, got)
			}
		}
	}
}

func TestHooksMatchHelm(t *testing.T) {
	const every = "pre-install,post-install,pre-upgrade,post-upgrade,pre-rollback,post-rollback,pre-delete,post-delete"
	const install, upgrade = "install app CHART --set value=1", "upgrade app CHART --set value=2"
	scenarios{
		"order and events": likeHelm([]string{
			aConfigMap("late", "", asHook("pre-install,pre-delete", "weight: '10'")),
			aConfigMap("early", "", asHook(" Pre-Install , post-upgrade", "weight: '-5'")),
			aConfigMap("b", "", asHook("pre-install,pre-rollback", "weight: heavy")),
			aJob("a", "job:1", asHook("pre-install,post-install,post-rollback")),
			aConfigMap("dropped", "", asHook("pre-install,pre-lunch")),
			aConfigMap("last", "", asHook("post-delete")),
		}, install, upgrade, "rollback app 1", "uninstall app"),
		"delete policies": likeHelm([]string{
			aJob("succeeded", "job:1", asHook("pre-install,pre-upgrade", "delete-policy: hook-succeeded")),
			aConfigMap("both", "", asHook("pre-install,pre-upgrade", "delete-policy: 'before-hook-creation, hook-succeeded'")),
			aConfigMap("if-failed", "", asHook("pre-install", "delete-policy: hook-failed")),
		}, install, upgrade),
		"a failure": likeHelm([]string{
			aConfigMap("before", "", asHook("pre-upgrade", "weight: '1'", "delete-policy: hook-succeeded")),
			aConfigMap("kept", "", asHook("pre-upgrade", "weight: '1'", "delete-policy: hook-failed")),
			aJob("fails", "job:job-fails", asHook("pre-upgrade", "weight: '2'", "delete-policy: hook-failed")),
			aConfigMap("never", "", asHook("pre-upgrade", "weight: '3'")),
		}, install, upgrade),
		"a failed install hook": likeHelm([]string{aJob("fails", "job:job-fails", asHook("post-install", "delete-policy: hook-succeeded"))}, install, "uninstall app"),
		"kinds of one name": likeHelm([]string{
			aJob("setup", "job:1", asHook("pre-install"), inPod("serviceAccountName: setup")),
			patched("{apiVersion: v1, kind: ServiceAccount, metadata: {name: setup}}", asHook("pre-install", "delete-policy: hook-succeeded")),
		}, install),
		"a failed pre-delete hook": likeHelm([]string{aJob("fails", "job:job-fails", asHook("pre-delete"))}, install, "uninstall app"),
		"no hooks": likeHelm([]string{aJob("fails", "job:job-fails", asHook(every))},
			install+" --no-hooks", upgrade+" --no-hooks", "rollback app 1 --no-hooks", "uninstall app --no-hooks"),
		"tests": likeHelm([]string{
			aPod("passes", "test:1", asHook("test")),
			aPod("old-style", "test:1", asHook("test-success", "delete-policy: hook-succeeded")),
			aPod("wrong", "test:job-fails", asHook("test", "weight: '1'")),
		}, install, "test app --filter name=passes", "test app --filter !name=wrong", "test app"),
	}.run(t)
}

func TestHooks(t *testing.T) {
	fails := func(hook string, flags string, says ...string) func(*testing.T, *testenv.Env) {
		return func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "", aConfigMap("main", "old"))...)
			e.Fail(deploying(e, flags, aConfigMap("main", "new"), hook)...).Says(says...).Says("None of the release's objects was changed").Omits("\x1b")
			e.Expect("configmap/main", "{.data.key}", "old")
			expectStatuses(e, "deployed failed")
		}
	}
	before := asHook("pre-upgrade", "delete-policy: hook-failed")
	scenarios{
		"a Job fails":          fails(aJob("migrate", "m:job-fails-logs-escapes", before), "", "BackoffLimitExceeded", "exit code 1", "fatal: cannot go on"),
		"a Pod fails":          fails(aPod("migrate", "m:job-fails", before), "", "exit code 1", "fatal: cannot go on"),
		"its pod is restarted": fails(aJob("migrate", "m:job-fails-job-takes-2s", before, inPod("restartPolicy: OnFailure"), "spec: {backoffLimit: 2}"), "", "exit code 1", "fatal: cannot go on"),
		"its image is invalid": fails(aJob("migrate", badImage, before), "", "cannot be pulled"),
		"its pod is refused":   fails(aJob("migrate", "m:1", before, inPod("serviceAccountName: absent")), "", `serviceaccount "absent" not found`),
		"it takes too long":    fails(aJob("migrate", "m:job-takes-600s", before), "--timeout 3s", "timed out after 3s"),
		"a Job with TTL 0 succeeds": func(_ *testing.T, e *testenv.Env) {
			e.Distant(100 * time.Millisecond).Run(deploying(e, "", aConfigMap("main", ""), aJob("quick", "m:1", asHook("pre-install"), "spec: {ttlSecondsAfterFinished: 0}"))...)
		},
		"a Job may retry": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "", aConfigMap("main", ""), aJob("retries", "m:crashes-5-times", asHook("pre-install"), inPod("restartPolicy: OnFailure"), "spec: {backoffLimit: 9}"))...)
		},
		"a failed post- hook runs again": func(t *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "", aConfigMap("main", "old"))...)
			for _, flags := range []string{"", "--rollback-on-failure=false", "--rollback-on-failure=false"} {
				last := e.Field("job", "{.items[*].metadata.uid}")
				e.Fail(deploying(e, flags, aConfigMap("main", "new"), aJob("after", "m:job-fails", asHook("post-upgrade")))...).Says("post-upgrade hook")
				if e.Field("job", "{.items[*].metadata.uid}") == last {
					t.Error("the hook did not run again")
				}
			}
		},
		"post- hooks run before the wait, and after it with --wait": func(t *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "", aConfigMap("main", ""))...)
			documents := []string{aDeployment("web", badImage, 1), aConfigMap("after", "", asHook("post-upgrade"))}
			if e.Fail(deploying(e, "--wait", documents...)...); e.Exists("configmap/after") {
				t.Error("the hook ran although the wait failed")
			}
			e.Fail(deploying(e, "", documents...)...)
			e.Get("configmap/after")
		},
		"a Job that its last run has left runs again": func(t *testing.T, e *testenv.Env) {
			hook := aJob("stays", "m:1", asHook("pre-install,pre-upgrade", "delete-policy: hook-failed"))
			e.Run(deploying(e, "", aConfigMap("main", "old"), hook)...)
			first := e.Field("job/stays", "{.metadata.uid}")
			if e.Run(deploying(e, "", aConfigMap("main", "new"), hook)...); e.Field("job/stays", "{.metadata.uid}") == first {
				t.Error("the hook did not run again")
			}
		},
		"logs by policy": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "", aConfigMap("main", ""), aJob("quiet", "quiet:1", asHook("pre-install")),
				aJob("loud", "loud:1", asHook("pre-install", "output-log-policy: hook-succeeded", "delete-policy: hook-succeeded")))...).
				Says("starting loud:1").Omits("starting quiet:1")
		},
		"test --logs": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "", aConfigMap("main", ""), aPod("one", "one:logs-escapes", asHook("test", "delete-policy: hook-succeeded")), aJob("two", "two:1", asHook("test")))...)
			e.Run("test", "app").Says("Succeeded").Omits("starting one")
			e.Run("test", "app", "--logs").Says("starting one:logs-escapes", "starting two:1").Omits("\x1b", "\a")
		},
	}.run(t)
}
