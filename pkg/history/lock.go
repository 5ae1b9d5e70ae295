package history

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/kubectl-release/pkg/kube"
)

// The pending revision is the lock. These annotations on it say who holds it, and that the holder is still running.
const (
	annotationLock    = "kubectl-release/lock"    // a random ID, by which a holder knows its own writes
	annotationHolder  = "kubectl-release/holder"  // for people
	annotationRenewed = "kubectl-release/renewed" // other deploys check only whether it changes
	annotationPurpose = "kubectl-release/purpose" // on a revision that is only a lock
)

const (
	renewEvery = 2 * time.Second
	// trustFor is how long after sending a renewal the holder may write. What is left of takeOverAfter is the
	// time that its last write has to arrive.
	trustFor      = 10 * time.Second
	takeOverAfter = 15 * time.Second
	// recordTimeout bounds the writes that continue after Ctrl-C.
	recordTimeout = time.Minute
)

var (
	// ErrStale means that the history has changed since it was read. Read it again, and plan again.
	ErrStale = errors.New("someone else changed the release at the same time")
	// ErrLockLost means that someone else has taken the release over.
	ErrLockLost = errors.New("the lock on the release is lost")
)

// Lock is the permission to change a release. It renews itself until one of Finish, Next, Release, Purge and
// Retire ends it.
type Lock struct {
	store   *Store
	history *History // without the lock's own revision
	version int
	id      string
	packer  packer

	parent context.Context
	ctx    context.Context
	cancel context.CancelCauseFunc

	renewed atomic.Pointer[time.Time] // when the last write that the server accepted was sent
	// renewer has a client of its own, so that renewals never queue behind the deploy's requests or its --qps.
	renewer func() (storage, error)

	mu    sync.Mutex // held during each write to the lock's entry
	entry entry
	ended error
}

// Begin stores record, whose status must be pending, as the next revision, and returns that revision as the lock.
// It sets the record's name, namespace and version. The error is ErrStale if h is no longer the history.
func (s *Store) Begin(ctx context.Context, h *History, record *Record) (*Lock, error) {
	if latest := h.Latest(); latest != nil && latest.Status.inProgress() {
		return nil, busy(latest)
	}
	return s.begin(ctx, h, record, "")
}

func (s *Store) begin(ctx context.Context, h *History, record *Record, purpose Purpose) (*Lock, error) {
	if !record.Info.Status.IsPending() {
		return nil, fmt.Errorf("a revision cannot begin as %q", record.Info.Status)
	}
	if err := cmp.Or(CheckLabels(record.Labels), context.Cause(ctx)); err != nil {
		return nil, err
	}
	l := &Lock{store: s, history: h, version: h.NextVersion(), id: rand.Text(), packer: packer{storage: s.storage}, parent: ctx}
	l.ctx, l.cancel = context.WithCancelCause(ctx)
	l.renewer = sync.OnceValues(func() (storage, error) {
		config := s.storage.client.Config()
		config.QPS, config.WarningHandler = 0, nil
		client, err := kube.New(config)
		return storage{client, s.storage.resource}, err
	})

	// A write that Ctrl-C interrupted might still succeed, and leave a lock that nobody holds.
	writeCtx, cancel := detach(ctx)
	defer cancel()
	current := make(chan error, 1)
	go func() { current <- s.confirm(writeCtx, h, l.id) }()
	err := l.create(writeCtx, record, purpose)
	if err == nil {
		if err = <-current; err != nil {
			_ = l.Release(ctx) // if this fails, the next deploy takes the lock over
		}
	} else if errors.Is(err, ErrStale) {
		_ = s.deleteAll(writeCtx, l.packer.parts) // if this fails, the next deploy deletes them
	}
	if err != nil {
		l.cancel(err)
		return nil, fmt.Errorf("record revision %d of %s: %w", l.version, h.Name, err)
	}
	go l.heartbeat()
	if purpose == "" {
		go record.Compress()
	}
	if purpose != ForRepair {
		go h.prepareRewrites(ctx)
	}
	return l, nil
}

// detach returns a context for the lock's own writes, which ends recordTimeout after ctx does. They need no guard,
// since each is conditional.
func detach(ctx context.Context) (context.Context, context.CancelFunc) {
	detached, cancel := context.WithCancel(kube.WithWriteGuard(context.WithoutCancel(ctx), nil))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(recordTimeout, cancel) })
	return detached, func() {
		stop()
		cancel()
	}
}

// confirm checks what creating the next revision cannot prove: that number is also free after an uninstall,
// and after later deploys have trimmed it away.
func (s *Store) confirm(ctx context.Context, h *History, lockID string) error {
	since, want := "0", metav1.ObjectMeta{}
	if latest := h.Latest(); latest != nil {
		since, want = latest.meta.ResourceVersion, latest.meta
	}
	isCurrent := func(notOlderThan string) (bool, error) {
		index, err := s.storage.listMetadata(ctx, s.namespace, labelOwner+"="+recordOwner+","+labelName+"="+h.Name, notOlderThan)
		var newest Revision
		for _, e := range index {
			if r := newRevision(s.storage, e); r != nil && e.Annotations[annotationLock] != lockID && r.Version > newest.Version {
				newest.Version, newest.meta = r.Version, r.meta
			}
		}
		return err == nil && newest.meta.UID == want.UID && newest.meta.Labels[labelStatus] == want.Labels[labelStatus], err
	}
	// The server's cache is fast, but may be out of date. On a cache mismatch, check again with a consistent read.
	current, err := isCurrent(since)
	if !current {
		current, err = isCurrent("")
	}
	if err == nil && !current {
		return ErrStale
	}
	return err
}

func (l *Lock) create(ctx context.Context, record *Record, purpose Purpose) error {
	data, err := l.pack(ctx, record)
	if err != nil {
		return err
	}
	sent := time.Now()
	meta := metav1.ObjectMeta{
		Name: entryName(record.Name, l.version), Namespace: record.Namespace,
		Labels: map[string]string{
			labelOwner: recordOwner, labelName: record.Name, labelVersion: strconv.Itoa(l.version),
			labelStatus: string(record.Info.Status), labelCreated: strconv.FormatInt(sent.Unix(), 10),
		},
		Annotations: map[string]string{annotationLock: l.id, annotationHolder: holderName(), annotationRenewed: stamp()},
	}
	maps.Copy(meta.Labels, record.Labels)
	if purpose != "" {
		meta.Annotations[annotationPurpose] = string(purpose)
	}
	var created metav1.ObjectMeta
	err = retryConflicts(func() (err error) {
		created, err = l.store.storage.put(ctx, entry{meta, data})
		return err
	})
	if apierrors.IsAlreadyExists(err) {
		created, err = l.store.storage.getMetadata(ctx, meta.Namespace, meta.Name)
		switch {
		case err == nil && newRevision(l.store.storage, &entry{ObjectMeta: created}) == nil:
			return fmt.Errorf("%s %s already exists, but does not have the labels of a release record\nLabel it owner=helm and name=%s, or delete it", l.store.storage.resource.Kind, meta.Name, record.Name)
		case apierrors.IsNotFound(err), err == nil && created.Annotations[annotationLock] != l.id:
			return ErrStale
		}
	}
	l.entry = entry{created, data}
	l.renewed.Store(&sent)
	return err
}

func (l *Lock) pack(ctx context.Context, record *Record) ([]byte, error) {
	record.Name, record.Namespace, record.Version = l.history.Name, l.store.namespace, l.version
	record.ApplyMethod, record.Extra.Format = cmp.Or(record.ApplyMethod, ClientSide), format
	h, err := record.halves()
	if err != nil {
		return nil, err
	}
	h.head.Extra.Integers = integerPaths(record.Config)
	// No tool upgrades from a pending revision, so taking the lock need not wait for the sources or upload them.
	if record.Info.Status.IsPending() {
		h = h.withoutSources()
	}
	return l.packer.pack(ctx, h)
}

func holderName() string {
	host, _ := os.Hostname()
	return fmt.Sprintf("%s@%s (pid %d)", cmp.Or(os.Getenv("USER"), os.Getenv("USERNAME"), "someone"), cmp.Or(host, "somewhere"), os.Getpid())
}

func stamp() string { return time.Now().UTC().Format(time.RFC3339Nano) }
