package history

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/kubectl-release/test/testenv"
)

// takeOver does what a rival does once it has seen no renewal for long enough.
func (w *web) takeOver(dead *Lock) {
	w.t.Helper()
	dead.mu.Lock() // keeps a renewal from coming between
	defer dead.mu.Unlock()
	w.check(w.store.takeOver(w.ctx, w.read()))
}

// age makes a lock believe that it has been frozen for a minute.
func age(l *Lock) { l.renewed.Store(new(time.Now().Add(-time.Minute))) }

func TestOfManyRivalsExactlyOneBegins(t *testing.T) {
	w := newWeb(t)
	h := w.read()
	var winners atomic.Int32
	var rivals sync.WaitGroup
	for range 8 {
		rivals.Go(func() {
			if _, err := w.store.Begin(w.ctx, h, newRecord(PendingInstall, "")); err == nil {
				winners.Add(1)
			} else if !errors.Is(err, ErrStale) {
				t.Error(err)
			}
		})
	}
	if rivals.Wait(); winners.Load() != 1 {
		t.Errorf("%d hold the lock", winners.Load())
	}
}

func TestALiveHolderIsNamedAndNeverDisplaced(t *testing.T) {
	w := newWeb(t)
	lock, _ := w.begin("")
	_, err := w.store.AwaitTurn(w.ctx, w.read(), TurnOptions{ForceUnlock: true})
	if busy, ok := errors.AsType[*BusyError](err); !ok || busy.Holder.Who != holderName() || !strings.Contains(err.Error(), holderName()) {
		t.Errorf("got %v", err)
	}
	w.check(lock.Check())
}

func TestAStaleHistoryCannotBeginAlthoughItsNumberIsFree(t *testing.T) {
	for name, change := range map[string]func(*web){
		"trimmed": func(w *web) { w.deploy(Deployed, "", 1); w.deploy(Deployed, "", 1) },
		"purged":  func(w *web) { w.check(must(w.store.Hold(w.ctx, w.read(), ForUninstall)).Purge(w.ctx)) },
		"retired": func(w *web) { w.check(must(w.store.Hold(w.ctx, w.read(), ForUninstall)).Retire(w.ctx, "", nil)) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWeb(t)
			w.deploy(Deployed, "", 0)
			stale := w.read()
			change(w)
			revisions := len(w.read().Revisions)
			if _, err := w.store.Begin(w.ctx, stale, newRecord(PendingUpgrade, "")); !errors.Is(err, ErrStale) || len(w.read().Revisions) != revisions {
				t.Errorf("got %v and %d revisions", err, len(w.read().Revisions))
			}
		})
	}
}

func TestAHolderThatWasTakenOverWritesNothing(t *testing.T) {
	for name, act := range map[string]func(*web, *Lock, *Record) error{
		"check":  func(_ *web, l *Lock, _ *Record) error { age(l); return l.Check() },
		"finish": func(w *web, l *Lock, r *Record) error { return l.Finish(w.ctx, r, 1) },
		"purge":  func(w *web, l *Lock, _ *Record) error { age(l); return l.Purge(w.ctx) },
		"undo": func(w *web, l *Lock, r *Record) error {
			_, err := l.Next(w.ctx, r, newRecord(PendingRollback, ""))
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWeb(t)
			w.deploy(Deployed, "", 0)
			lock, record := w.begin("")
			w.takeOver(lock)
			w.deploy(Deployed, "", 0)
			record.Info.Status = Deployed
			if err := act(w, lock, record); !errors.Is(err, ErrLockLost) || lock.Context().Err() == nil {
				t.Errorf("got %v", err)
			}
			w.expect("1:superseded 2:failed 3:deployed")
		})
	}
}

func TestAnOutsideAnnotationDoesNotCostTheLock(t *testing.T) {
	w := newWeb(t)
	lock, record := w.begin("")
	w.Patch("secret/"+entryName("web", 1), "metadata: {annotations: {scanned: today}}")
	record.Info.Status = Deployed
	w.check(lock.Finish(w.ctx, record, 0))
	w.Expect("secret/"+entryName("web", 1), "{.metadata.annotations.scanned} {.metadata.labels.status}", "today deployed")
}

func TestEveryWriteSurvivesALostReply(t *testing.T) {
	t.Parallel()
	proxy := testenv.New(t).Proxy(nil)
	var seen sync.Map
	proxy.Inject(func(r testenv.Request) testenv.Fault {
		// A write takes up to three requests: the one whose reply is lost, its repeat, and one after the conflict.
		count, _ := seen.LoadOrStore(r.String(), new(atomic.Int32))
		return testenv.Fault{LoseReply: r.IsWrite() && count.(*atomic.Int32).Add(1)%3 == 1}
	})
	w := webOn(t, proxy.Env, Secrets)
	w.deploy(Deployed, incompressible(900_000), 2)
	lock, failed := w.begin("")
	age(lock)
	w.check(lock.Check())
	undo := newRecord(PendingRollback, "")
	failed.Info.Status = Failed
	lock = must(lock.Next(w.ctx, failed, undo))
	undo.Info.Status = Deployed
	w.check(lock.Finish(w.ctx, undo, 2))
	w.expect("2:failed 3:deployed")
	w.check(must(w.store.Hold(w.ctx, w.read(), ForUninstall)).Purge(w.ctx))
	w.Expect("secret", "{.items[*].metadata.name}", "")
}

func TestAHolderThatCannotRenewStopsWritingUntilItCan(t *testing.T) {
	t.Parallel()
	proxy := testenv.New(t).Proxy(nil)
	w := webOn(t, proxy.Env, Secrets)
	lock, _ := w.begin("")
	proxy.Inject(func(testenv.Request) testenv.Fault { return testenv.Fault{Status: http.StatusUnauthorized} })
	age(lock)
	if err := lock.Check(); err == nil || !strings.Contains(err.Error(), "cannot be renewed") {
		t.Errorf("got %v", err)
	}
	proxy.Inject(nil)
	w.check(lock.Check())
}

func TestRenewalNeedsNoRightToPatch(t *testing.T) {
	t.Parallel()
	w := webOn(t, testenv.New(t).AsRole(testenv.Allow("get,list,create,update", "secrets")), Secrets)
	lock, _ := w.begin("# kept")
	before := w.read().Latest()
	age(lock)
	w.check(lock.Check())
	if after := w.read().Latest(); sameRenewal(before.meta, after.meta) || must(after.Record(w.ctx)).Manifest != "# kept" {
		t.Errorf("not renewed: %v", after.meta.Annotations)
	}
}

func TestTheOutcomeIsRecordedAfterAnInterrupt(t *testing.T) {
	w := newWeb(t)
	ctx, interrupt := context.WithCancel(w.ctx)
	record := newRecord(PendingInstall, "")
	lock := must(w.store.Begin(ctx, w.read(), record))
	interrupt()
	record.Info.Status = Failed
	w.check(lock.Finish(ctx, record, 0))
	w.expect("1:failed")
}

func TestADeadRepairLeavesNoRevision(t *testing.T) {
	w := newWeb(t)
	w.deploy(Deployed, "", 0)
	w.takeOver(must(w.store.Hold(w.ctx, w.read(), ForRepair)))
	w.expect("1:deployed")
}

func TestNothingBeforeAnUninstallCountsAsGood(t *testing.T) {
	w := newWeb(t)
	w.deploy(Deployed, "", 0)
	w.deploy(Deployed, "", 0)
	w.check(must(w.store.Hold(w.ctx, w.read(), ForUninstall)).Retire(w.ctx, "", nil))
	w.deploy(Failed, "", 0)
	w.expect("1:superseded 2:uninstalled 3:failed")
	if recent := must(w.read().Recent(w.ctx)); recent.Good != nil || len(recent.Records) != 1 {
		t.Errorf("got %+v", recent)
	}
}
