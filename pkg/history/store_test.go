package history

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// web is the release "web" in a namespace of its own.
type web struct {
	*testenv.Env
	t     testing.TB
	ctx   context.Context
	store *Store
}

func newWeb(t *testing.T) *web {
	t.Parallel()
	return webOn(t, testenv.New(t), Secrets)
}

func webOn(t testing.TB, e *testenv.Env, driver Driver) *web {
	return &web{e, t, t.Context(), NewStore(must(kube.New(e.Config)), e.Namespace, driver)}
}

func (w *web) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *web) read() *History {
	w.t.Helper()
	h, err := w.store.Read(w.ctx, "web")
	w.check(err)
	return h
}

func (w *web) begin(manifest string) (*Lock, *Record) {
	w.t.Helper()
	record := newRecord(PendingUpgrade, manifest)
	lock, err := w.store.Begin(w.ctx, w.read(), record)
	w.check(err)
	return lock, record
}

func (w *web) deploy(outcome Status, manifest string, maxHistory int) {
	w.t.Helper()
	lock, record := w.begin(manifest)
	record.Info.Status = outcome
	w.check(lock.Finish(w.ctx, record, maxHistory))
}

// expect takes the revisions as "1:superseded 2:deployed", and checks labels and records alike.
func (w *web) expect(want string) {
	w.t.Helper()
	var got []string
	for _, revision := range w.read().Revisions {
		got = append(got, fmt.Sprintf("%d:%s", revision.Version, revision.Status))
		if record, err := revision.Record(w.ctx); !isCorrupt(err) && must(record, err).Info.Status != revision.Status {
			w.t.Errorf("revision %d is labelled %s and recorded as %s", revision.Version, revision.Status, record.Info.Status)
		}
	}
	if strings.Join(got, " ") != want {
		w.t.Errorf("the history is %q, want %q", got, want)
	}
}

func (w *web) damage(name string) {
	w.Patch("secret/"+name, `stringData: {release: "H4sIAAAA"}`)
}

// incompressible returns a manifest that takes about size bytes in gzip.
func incompressible(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return "# " + base64.StdEncoding.EncodeToString(data) + "\n"
}

func TestHelmReadsWhatEitherDriverWrites(t *testing.T) {
	t.Parallel()
	for _, driver := range []Driver{Secrets, ConfigMaps} {
		w := webOn(t, testenv.New(t).WithEnv("HELM_DRIVER="+string(driver)), driver)
		w.deploy(Deployed, "# one\n", 0)
		w.deploy(Failed, "# two\n", 0)
		w.deploy(Deployed, "# three\n", 0)
		w.expect("1:superseded 2:failed 3:deployed")
		if got := len(w.List(string(driver), "owner=helm")); got != 3 {
			t.Errorf("%d objects of the kind %s", got, driver)
		}
		if got := w.Helm("get", "manifest", "web", "--revision", "1") + w.Helm3("get", "manifest", "web"); got != "# one\n\n# three\n\n" {
			t.Errorf("Helm reads %q", got)
		}
	}
}

func TestTheLimitSparesTheLastGoodRevision(t *testing.T) {
	w := newWeb(t)
	w.deploy(Deployed, "", 2)
	for range 3 {
		w.deploy(Failed, "", 2)
	}
	w.expect("1:deployed 4:failed")
	w.deploy(Failed, "", 1)
	w.expect("1:deployed 5:failed")
	w.deploy(Deployed, "", 1)
	w.expect("6:deployed")
}

func TestACorruptRecordIsNamedAndHidesNoOther(t *testing.T) {
	w := newWeb(t)
	w.deploy(Deployed, "# one", 0)
	w.deploy(Deployed, "# two", 0)
	w.damage(entryName("web", 2))
	recent := must(w.read().Recent(w.ctx))
	if recent.Good.Manifest != "# one" || len(recent.Corrupt) != 1 || !strings.Contains(recent.Corrupt[0].Error(), "Secret "+w.Namespace+"/sh.helm.release.v1.web.v2") {
		t.Errorf("got %+v", recent)
	}
	w.deploy(Deployed, "# three", 0)
	w.expect("1:superseded 2:superseded 3:deployed")
}

func TestALargeRecordIsSplitAndItsPartsGoWithIt(t *testing.T) {
	t.Parallel()
	manifest := incompressible(1_800_000)
	for _, driver := range []Driver{Secrets, ConfigMaps} {
		w := webOn(t, testenv.New(t), driver)
		parts := func() int { return len(w.List(string(driver), "owner="+partOwner)) }
		w.deploy(Deployed, manifest, 2)
		w.deploy(Deployed, "", 2)
		w.expect("1:superseded 2:deployed")
		if got := must(w.read().Revisions[0].Record(w.ctx)); got.Manifest != manifest || len(got.Hooks) > 0 || parts() < 3 {
			t.Errorf("%s: %d bytes of %d, %d hooks, %d parts", driver, len(got.Manifest), len(manifest), len(got.Hooks), parts())
		}
		if w.deploy(Deployed, "", 2); parts() != 0 {
			t.Errorf("%s: %d parts outlive their record", driver, parts())
		}
	}
}

func TestARecordThatHelmCouldStoreIsNotSplit(t *testing.T) {
	w := newWeb(t)
	w.deploy(Deployed, incompressible(765_000), 0)
	w.Expect("secret", "{.items[*].metadata.name}", entryName("web", 1))
}

func TestDamagedPartsAreNamed(t *testing.T) {
	w := newWeb(t)
	w.deploy(Deployed, incompressible(900_000), 0)
	part := w.List("secret", "owner="+partOwner)[0].GetName()
	expect := func(want string) {
		if _, err := w.read().Latest().Record(w.ctx); !isCorrupt(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	w.damage(part)
	expect("digest")
	w.Delete("secret/" + part)
	expect(part + " is missing")
}

func TestANameCannotChangeTheSelector(t *testing.T) {
	w := newWeb(t)
	w.deploy(Deployed, "", 0)
	for _, name := range []string{"", "web,owner=helm", "../web", "web)"} {
		if _, err := w.store.Revision(w.ctx, name, 1); err == nil || !strings.Contains(err.Error(), "not a release name") {
			t.Errorf("%q: got %v", name, err)
		}
	}
	if _, err := w.store.Revision(w.ctx, "web", 2); !errors.Is(err, ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestReservedAndMalformedLabelsAreRefused(t *testing.T) {
	for _, labels := range []map[string]string{{"status": "x"}, {"a b": "c"}, {"a": "b c"}} {
		if CheckLabels(labels) == nil {
			t.Errorf("%v is accepted", labels)
		}
	}
	if err := CheckLabels(map[string]string{"example.com/team": "shop"}); err != nil {
		t.Error(err)
	}
}

func BenchmarkList(b *testing.B) {
	for _, releases := range []int{2, 200} {
		b.Run(fmt.Sprint("releases=", releases), func(b *testing.B) {
			w := webOn(b, testenv.New(b), Secrets)
			for i := range releases {
				record := newRecord(PendingInstall, incompressible(2000))
				lock := must(w.store.Begin(w.ctx, &History{Name: fmt.Sprint("web", i)}, record))
				record.Info.Status = Deployed
				w.check(lock.Finish(w.ctx, record, 0))
			}
			for b.Loop() {
				for _, h := range must(w.store.List(w.ctx)) {
					must(h.Latest().Summary(w.ctx))
				}
			}
		})
	}
}
