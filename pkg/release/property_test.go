package release_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/release"
	"example.com/kubectl-release/test/testenv"
)

// story is one seeded history: three random charts, each deployed after outside edits and with a fault.
type story struct {
	*testenv.Env
	t      *testing.T
	random *rand.Rand
	claims map[string]string // the UID of each claim that there has been, by its name
}

func pick[T any](s *story, choices ...T) T { return choices[s.random.IntN(len(choices))] }

func configMap(metadata, value string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {key: %q}}", metadata, value)
}

func job(metadata, image string) string {
	const spec = "{backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: a, image: %q}]}}}"
	return fmt.Sprintf("{apiVersion: batch/v1, kind: Job, metadata: {%s}, spec: "+spec+"}", metadata, image)
}

func (s *story) hookAnnotations() string {
	return fmt.Sprintf("annotations: {helm.sh/hook: %q, helm.sh/hook-delete-policy: %q}",
		pick(s, "pre-install,pre-upgrade", "post-install,post-upgrade", "pre-upgrade,pre-rollback,post-rollback"),
		pick(s, "before-hook-creation", "hook-succeeded", "before-hook-creation,hook-succeeded,hook-failed"))
}

// documents returns a random chart, and its ordinary ConfigMaps.
func (s *story) documents(edition string) (documents, configs []string) {
	const claim = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
	sometimes := func(document string) {
		if s.random.IntN(2) == 0 {
			documents = append(documents, document)
		}
	}
	configs = []string{"a", pick(s, "b", "c"), pick(s, "d", "loose")}
	for _, name := range configs {
		documents = append(documents, configMap(name, edition))
	}
	sometimes(configMap(pick(s, "a", "b", "h")+", "+s.hookAnnotations(), "hook"))
	sometimes(job(pick(s, "name: migrate", "generateName: migrate-")+", "+s.hookAnnotations(), "migrate:1"))
	sometimes(job("name: once-"+edition, "once:1"))
	sometimes("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: " + pick(s, "x", "z") + "}, " + claim + "}")
	sometimes(strings.Replace(testenv.Deployment("db", "db:1", pick(s, 1, 2)), "kind: Deployment", "kind: StatefulSet", 1) +
		"  volumeClaimTemplates: [{metadata: {name: data}, " + claim + "}]\n")
	return documents, configs
}

func specOf(documents ...string) release.Spec {
	spec := release.Spec{Chart: &chart.Chart{
		Metadata:  &chart.Metadata{APIVersion: "v2", Name: "app", Version: "1.0.0"},
		Templates: []chart.File{{Name: "templates/all.yaml", Data: []byte(strings.Join(documents, "\n---\n"))}},
	}}
	spec.Timeout = 2 * time.Minute
	return spec
}

func (s *story) editOutside() {
	ref := "configmap/" + pick(s, "a", "b", "c", "d")
	switch choice := s.random.IntN(3); {
	case !s.Exists(ref):
	case choice == 0:
		s.Delete(ref)
	case choice == 1:
		s.Patch(ref, "data: {key: edited}")
	}
}

// deployWithFault may succeed or fail. Either way, each write that it sends must be in its journal.
func (s *story) deployWithFault(spec release.Spec) {
	ctx, interrupt := context.WithCancel(s.t.Context())
	defer interrupt()
	at := 1 + s.random.IntN(40)
	fault := pick(s, testenv.Fault{Drop: true}, testenv.Fault{LoseReply: true}, testenv.Fault{Status: http.StatusConflict},
		testenv.Fault{Status: http.StatusBadRequest}, testenv.Fault{LoseReply: true, Status: http.StatusInternalServerError}, testenv.Fault{Landed: interrupt})
	proxy := s.Proxy(func(r testenv.Request) testenv.Fault {
		if r.Number != at {
			return testenv.Fault{}
		}
		s.t.Logf("fault %+v at %s", fault, r)
		return fault
	})
	result, err := open(s.t, proxy.Env, nil).Deploy(ctx, spec)
	s.t.Logf("the deploy ended with: %v", err)
	methods := map[plan.Verb]string{plan.VerbCreate: http.MethodPost, plan.VerbPatch: http.MethodPatch, plan.VerbDelete: http.MethodDelete}
	var journal []string
	for _, e := range cmp.Or(result, &release.Result{}).Journal {
		if e.Step.Writes() {
			journal = append(journal, methods[e.Step.Verb]+" "+e.Step.Resource.Path(e.Step.Ref.Namespace, e.Step.Ref.Name))
		}
	}
	for _, r := range proxy.Writes() {
		var created struct{ Metadata struct{ Name string } }
		if r.Method == http.MethodPost {
			_ = json.Unmarshal(r.Body, &created)
		}
		write := r.Method + " " + path.Join(r.Path, created.Metadata.Name)
		isRecord := strings.Contains(write, "/secrets")
		if !isRecord && !slices.Contains(journal, write) {
			s.t.Errorf("%s is not in the journal", write)
		}
		if !isRecord && r.Method != http.MethodPost && !strings.Contains(string(r.Body), `"resourceVersion"`) && !strings.Contains(string(r.Body), `"uid"`) {
			s.t.Errorf("%s has no precondition", write)
		}
	}
}

func (s *story) expectEveryClaim() {
	for _, claim := range s.List("persistentvolumeclaims") {
		s.claims[claim.GetName()] = cmp.Or(s.claims[claim.GetName()], string(claim.GetUID()))
	}
	for name, uid := range s.claims {
		s.Expect("persistentvolumeclaim/"+name, "{.metadata.uid}{.metadata.deletionTimestamp}", uid)
	}
}

func (s *story) tell() {
	s.Create(configMap("loose", "a person's"))
	s.Run("install", "other", s.Manifest(configMap("theirs", "precious")))
	const identity = "{.metadata.uid} {.metadata.resourceVersion}"
	theirs := s.Field("configmap/theirs", identity)
	for _, edition := range []string{"1", "2", "3"} {
		documents, configs := s.documents(edition)
		// One more document may make the deploy fail, or reach for the other release's object.
		trouble := pick(s, "", testenv.Deployment("web", "No Such Image", 1), job("name: fails, "+s.hookAnnotations(), "job-fails"),
			configMap("theirs, "+s.hookAnnotations(), "hook"))
		troubled := specOf(append(slices.Clip(documents), trouble)...)
		troubled.TakeOwnership, troubled.CleanupOnFail = !strings.Contains(trouble, "theirs"), pick(s, true, false)
		s.editOutside()
		s.deployWithFault(troubled)
		s.expectEveryClaim()

		plain := specOf(documents...)
		plain.TakeOwnership = slices.Contains(configs, "loose")
		must[*release.Result](s.t)(open(s.t, s.Env, nil).Deploy(s.t.Context(), plain))
		for _, name := range configs {
			s.Expect("configmap/"+name, "{.data.key}", edition)
		}
		if p := must[*release.Plan](s.t)(open(s.t, s.Env, nil).Plan(s.t.Context(), plain)); !p.Unchanged() || p.Err() != nil {
			s.t.Errorf("after the retry there is still work: %s, %v, %v", must[[]byte](s.t)(json.Marshal(p.Changes)), p.Reasons, p.Err())
		}
		s.expectEveryClaim()
		s.Expect("configmap/theirs", identity, theirs)
	}
}

func tellStories(t *testing.T, from, to uint64) {
	t.Parallel()
	var stories sync.WaitGroup
	slots := make(chan struct{}, 12) // they mostly wait for the cluster
	for seed := from; seed < to; seed++ {
		stories.Go(func() {
			slots <- struct{}{}
			defer func() { <-slots }()
			t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
				(&story{Env: testenv.New(t), t: t, random: rand.New(rand.NewPCG(seed, 0)), claims: map[string]string{}}).tell()
			})
		})
	}
	stories.Wait()
}

func TestRandomChartsAndFaults(t *testing.T) { tellStories(t, 0, 12) }

func TestManyRandomChartsAndFaults(t *testing.T) {
	testenv.Long(t)
	tellStories(t, 12, 200)
}
