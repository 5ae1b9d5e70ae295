// Package node holds the tests that need a real kubelet, and the recorder of pkg/rollout's recordings.
package node

import (
	"context"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"example.com/kubectl-release/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// The node has one emulated CPU, and a container's start costs it a second or two. With more work than this, its
// statuses lag by a minute.
const (
	runningAtOnce = 8
	headStart     = 12 * time.Second
)

// eachScenario runs the scenarios side by side. play calls upgrading when its first version is up, which soon
// lets the next scenario start.
func eachScenario(t *testing.T, play func(t *testing.T, e *testenv.Env, s scenario, upgrading func())) {
	testenv.NeedsRealNode(t)
	var group errgroup.Group
	group.SetLimit(runningAtOnce)
	for _, s := range scenarios() {
		if s.alone {
			_ = group.Wait()
		}
		starting, started := context.WithCancel(t.Context())
		group.Go(func() error {
			defer started()
			t.Run(s.name, func(t *testing.T) {
				play(t, testenv.OnRealNode(t), s, func() { time.AfterFunc(headStart, started) })
			})
			return nil
		})
		<-starting.Done()
	}
	_ = group.Wait()
}

// before returns the healthy first version of the scenario's workload, and its name as kubectl takes it.
func (s scenario) before(t *testing.T) (manifest, ref string) {
	next := parse(t, s.after[0])
	replicas, _, _ := unstructured.NestedInt64(next.Object, "spec", "replicas")
	return workload(next.GetKind(), "web", int(replicas), container("image: IMAGES/web:1")), strings.ToLower(next.GetKind()) + "/web"
}

func parse(t *testing.T, manifest string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	check(t, yaml.Unmarshal([]byte(manifest), object))
	return object
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
