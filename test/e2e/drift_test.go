package e2e

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"example.com/kubectl-release/test/testenv"
)

func TestDriftNamesWhoChangedWhatAndRepairsIt(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Helm("install", "shop", shopChart(e)) // which leaves no last-applied annotation
	e.Await("deployment/web", "{.status.availableReplicas}", "4")
	if out := e.Run("drift", "shop").Says("no drift from revision 1 in 4 objects").Stdout; strings.Count(out, "\n") != 1 {
		t.Errorf("what the cluster fills in is listed:\n%s", out)
	}

	e.Kubectl("label", "configmap/config", "mine=yes")
	saysRows(t, e.Run("drift", "shop").Stdout, "no drift", `= labels.mine "yes" added by kubectl-label`)

	started := time.Now().Truncate(time.Second)
	e.Kubectl("set", "image", "deployment/web", "app=web:hotfix")
	e.Patch("configmap/config", "data: {motd: null}")
	e.Delete("service/legacy")
	saysRows(t, e.Try("drift", "shop").Exits(1).Stdout, "3 of 4 objects drifted from revision 1",
		"~ containers[app].image web:1.4 → web:hotfix by kubectl-set, ", "- data.motd hello removed", "- Service/legacy deleted outside the release")

	var drift struct {
		Objects []struct {
			Fields []struct {
				Recorded, Live, Manager string
				At                      time.Time
			}
		}
	}
	if err := json.Unmarshal([]byte(e.Try("drift", "-o", "json", "--only", "Deployment").Exits(1).Stdout), &drift); err != nil {
		t.Fatal(err)
	}
	if f := drift.Objects[0].Fields[0]; f.Recorded != "web:1.4" || f.Live != "web:hotfix" || f.Manager != "kubectl-set" || f.At.Before(started) {
		t.Errorf("%+v", f)
	}
	e.Run("drift", "shop", "--skip", "Deployment,ConfigMap,Service")

	e.Run("drift", "shop", "--repair").Says("Repaired shop")
	e.Expect("deployment/web", "{..image}", "web:1.4")
	e.Expect("configmap/config", "{.data.motd} {.metadata.labels.mine}", "hello yes")
	e.Expect("service/legacy", "{.spec.clusterIP}", "None")
	e.Run("drift", "shop").Says("no drift from revision 1")
	e.Try("drift", "absent").Exits(2).Says("not found")
}

func TestDriftInAllNamespaces(t *testing.T) {
	t.Parallel()
	e := testenv.Isolated(t) // -A would meet, and repair, the releases of other tests
	other := e.Sibling(t)
	const settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: b}}"
	e.Run("drift", "-A").Says("No releases")
	e.Run("install", "one", e.Manifest(settings))
	other.Run("install", "two", other.Manifest(settings))
	e.Run("status", "-A", "--check").Says("one ", "two ", other.Namespace)
	other.Patch("configmap/settings", "data: {a: c}")
	e.Run("drift").Omits("two")
	e.Try("drift", "-A").Exits(1).Says("one in namespace "+e.Namespace+": no drift", "two in namespace "+other.Namespace+": 1 of 1 object drifted")
	e.Run("drift", "-A", "--repair")
	other.Expect("configmap/settings", "{.data.a}", "b")
}

func TestDriftWatchReportsEachChangeWithoutPolling(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := shopChart(e)
	e.Run("install", "shop", chart)
	e.Try("drift", "shpo", "--watch").Exits(2).Says("not found")
	e.Try("drift", "--watch", "--only", "Deploymnet").Exits(2).Says("matches no object")
	proxy := e.Proxy(nil)
	watch := proxy.Start("drift", "--watch")
	watch.Await("no drift from revision 1")

	e.Patch("configmap/config", "data: {motd: edited}")
	watch.Await("hello → edited")
	proxy.DropWatches()
	e.Delete("service/legacy")
	watch.Await("deleted outside the release")

	e.Run("upgrade", "shop", chart, "--set", "image=web:2")
	watch.Await("no drift from revision 2")
	e.Run("install", "late", e.Manifest("{apiVersion: v1, kind: ConfigMap, metadata: {name: late}}"))
	watch.Await("late in namespace")

	// Once its watches are open, not even a change of status makes it ask.
	e.Eventually("the watch to fall silent", func() bool {
		proxy.Reset()
		e.Patch("deployment/web", "status: {collisionCount: "+time.Now().Format("1405")+"}", "status")
		time.Sleep(2 * time.Second)
		return len(proxy.Requests()) == 0
	})
	watch.Signal(os.Interrupt)
	watch.Wait().Exits(130).Omits("web:2", "Error", "Warning")
}
