package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"example.com/kubectl-release/test/testenv"
)

// killScenario is a command to kill, and those that come before it. CHART stands for the chart.
type killScenario struct {
	name    string
	before  []string
	command string
}

var killScenarios = []killScenario{
	{"install", nil, "install web CHART --set v=b"},
	{"upgrade", []string{"install web CHART --set v=z", "upgrade web CHART --set v=a"}, "upgrade web CHART --set v=b --history-max 2"},
	{"hooks", []string{"install web CHART --set v=a"}, "upgrade web CHART --set v=b,hook=true"},
	{"split", []string{"install web CHART --set v=a"}, "upgrade web CHART --set v=b,large=true"},
	{"undo", []string{"install web CHART --set v=a"}, "upgrade web CHART --set v=b,image=INVALID"},
	{"rollback", []string{"install web CHART --set v=b", "upgrade web CHART --set v=a"}, "rollback web 1"},
	{"uninstall", []string{"install web CHART --set v=b", "upgrade web CHART --set v=a"}, "uninstall web"},
	{"keep-history", []string{"install web CHART --set v=a"}, "uninstall web --keep-history"},
}

// killAt kills the scenario's command at one write, renewals of the lock aside, and deploys another edition.
// With write 0 it kills nothing. It returns the number of writes that it saw.
func (s killScenario) killAt(t *testing.T, write int32, landed bool) int32 {
	e := testenv.New(t)
	chart := editionChart(e)
	args := func(command string) []string { return strings.Fields(strings.Replace(command, "CHART", chart, 1)) }
	for _, command := range s.before {
		e.Run(args(command)...)
	}
	var writes atomic.Int32
	var victim *testenv.Process
	started := make(chan struct{})
	kill := func() { <-started; victim.Kill() }
	victim = e.Proxy(func(r testenv.Request) testenv.Fault {
		if !r.IsWrite() || r.Method == http.MethodPatch && strings.Contains(r.Path, "/secrets/") || writes.Add(1) != write {
			return testenv.Fault{}
		}
		t.Logf("killed at %s", r)
		if landed {
			return testenv.Fault{LoseReply: true, Landed: kill}
		}
		kill()
		return testenv.Fault{Drop: true}
	}).Start(args(s.command)...)
	close(started)
	if result := victim.Wait(); write == 0 {
		result.Exits(map[string]int{"undo": 1}[s.name])
	} else if result.Code != -1 {
		t.Skipf("it ended before write %d, which was a repeat after a conflict when the writes were counted", write)
	}
	e.Run("upgrade", "--install", "web", chart, "--set", fmt.Sprint("v=c,hook=", s.name == "hooks"))
	expectEdition(t, e, "c")
	expectOneDeployed(t, e)
	e.Run("uninstall", "web")
	expectNoEdition(t, e)
	return writes.Load()
}

// sweep kills at every stride-th point. The cases mostly wait for the lock, so more run at once than -parallel says.
func (s killScenario) sweep(t *testing.T, stride int32, slots chan struct{}) {
	writes := s.killAt(t, 0, false)
	var cases sync.WaitGroup
	for point := stride - 1; point < 2*writes; point += stride {
		write, landed := point/2+1, point%2 == 1
		cases.Go(func() {
			slots <- struct{}{}
			defer func() { <-slots }()
			t.Run(fmt.Sprintf("write=%d,landed=%v", write, landed), func(t *testing.T) { s.killAt(t, write, landed) })
		})
	}
	cases.Wait()
}

func sweepKills(t *testing.T, stride int32) {
	t.Parallel()
	slots := make(chan struct{}, 24)
	var scenarios sync.WaitGroup
	for _, s := range killScenarios {
		scenarios.Go(func() { t.Run(s.name, func(t *testing.T) { s.sweep(t, stride, slots) }) })
	}
	scenarios.Wait()
}

func TestKillAtSomeWrites(t *testing.T) { sweepKills(t, 7) }

func TestKillAtEveryWrite(t *testing.T) {
	testenv.Long(t)
	sweepKills(t, 1)
}

func TestAFrozenHolderCannotOverwriteItsSuccessor(t *testing.T) {
	t.Parallel()
	// The holder freezes when the reply to this write is on its way, or with the write itself still on its way.
	points := []struct {
		name, method, path string
		late               bool
	}{
		{"holding the lock", http.MethodPost, "/secrets", false},
		{"between writes", http.MethodPatch, "/configmaps/shared", false},
		{"before the wait", http.MethodPatch, "/deployments/web", false},
		{"with a patch on its way", http.MethodPatch, "/deployments/web", true},
		{"with its outcome on its way", http.MethodPut, "/secrets/sh.helm.release.v1.web.v2", true},
	}
	var cases sync.WaitGroup
	for _, at := range points {
		cases.Go(func() {
			t.Run(at.name, func(t *testing.T) {
				e := testenv.New(t)
				chart := editionChart(e)
				e.Run("install", "web", chart, "--set", "v=a")
				var reached atomic.Bool
				frozen, thawed := make(chan struct{}), make(chan struct{})
				thaw := sync.OnceFunc(func() { close(thawed) })
				defer thaw()
				freeze := sync.OnceFunc(func() { reached.Store(true); <-frozen })
				holder := e.Proxy(func(r testenv.Request) testenv.Fault {
					switch {
					case !r.IsWrite() || r.Method != at.method || !strings.HasSuffix(r.Path, at.path):
					case at.late:
						freeze()
						<-thawed
					default:
						return testenv.Fault{Landed: freeze}
					}
					return testenv.Fault{}
				}).Start("upgrade", "web", chart, "--set", "v=b")
				e.Eventually("the write to "+at.path, reached.Load)
				holder.Signal(syscall.SIGSTOP)
				close(frozen)
				e.Run("upgrade", "web", chart, "--set", "v=c").Says("Took over the lock on web")
				thaw()
				holder.Signal(syscall.SIGCONT)
				holder.Wait().Exits(1).Says("taken over")
				expectEdition(t, e, "c")
				expectRevisions(t, e, "1:superseded 2:failed 3:deployed")
			})
		})
	}
	cases.Wait()
}

func TestFourUpgradesAtOnce(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := editionChart(e)
	e.Run("install", "web", chart, "--set", "v=z")
	for _, image := range []string{"web:2", "web:3-ready-after-4s"} { // they take turns; they are refused
		var rivals []*testenv.Process
		for _, v := range []string{"a", "b", "c", "d"} {
			rivals = append(rivals, e.Start("upgrade", "web", chart, "--set", "v="+v+",image="+image))
		}
		winners := ""
		for i, rival := range rivals {
			if result := rival.Wait(); result.Code == 0 {
				winners += "abcd"[i : i+1]
			} else {
				result.Exits(1).Says("(pid ", "has locked web")
			}
		}
		last := e.Field("configmap/shared", "{.data.edition}")
		if !strings.Contains(winners, last) {
			t.Errorf("edition %s is live, and %q succeeded", last, winners)
		}
		expectEdition(t, e, last)
		e.Run("get", "values", "web").Says("v: " + last)
		if got := revisionStatuses(e); strings.Count(got, "deployed") != 1 || strings.Contains(got, "pending") || strings.Contains(got, "failed") {
			t.Errorf("the revisions are %q", got)
		}
	}
}

func TestEveryWriterRespectsTheLock(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := editionChart(e)
	e.Run("install", "web", chart, "--set", "v=a")
	holder := e.Start("upgrade", "web", chart, "--set", "v=b,image=web:never-ready")
	e.Await("deployment/web", "{.spec..image}", "web:never-ready")
	rivals := []*testenv.Process{e.Start("rollback", "web", "1"), e.Start("uninstall", "web"), e.Start("upgrade", "web", chart, "--set", "v=c", "--force-unlock")}
	for _, helm := range []string{"helm", "helm3"} {
		e.Exec(testenv.Tool(t, helm), "upgrade", "web", chart, "--set", "v=c").Exits(1).Says("another operation")
	}
	e.Run("status", "web").Says("pending-upgrade", "LOCK: ")
	for _, rival := range rivals {
		rival.Wait().Exits(1).Says("has locked web", "still running")
	}
	holder.Signal(syscall.SIGINT)
	holder.Wait().Exits(130)
	if got := revisionStatuses(e); strings.Contains(got, "pending") {
		t.Errorf("the revisions are %q", got)
	}
}

func TestHelmsPendingRevisionNeedsForceUnlock(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := editionChart(e)
	e.Helm("install", "web", chart, "--set", "v=a")
	helm := e.Spawn(testenv.Tool(t, "helm"), "upgrade", "web", chart, "--set", "v=b,image=web:never-ready", "--wait")
	e.Await("deployment/web", "{.spec..image}", "web:never-ready")
	helm.Kill()
	e.Fail("upgrade", "web", chart, "--set", "v=c").Says("Helm has locked web", "has been pending-upgrade for", "--force-unlock")
	e.Run("upgrade", "web", chart, "--set", "v=c", "--force-unlock")
	expectEdition(t, e, "c")
	expectRevisions(t, e, "1:superseded 2:failed 3:deployed")
}
