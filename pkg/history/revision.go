package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// The labels that Helm puts on a record.
const (
	labelOwner    = "owner"
	labelName     = "name"
	labelStatus   = "status"
	labelVersion  = "version"
	labelCreated  = "createdAt"
	labelModified = "modifiedAt"

	recordOwner = "helm"
)

func isSystemLabel(key, _ string) bool {
	return slices.Contains([]string{labelOwner, labelName, labelStatus, labelVersion, labelCreated, labelModified}, key)
}

// CheckLabels refuses the labels that a user may not put on a record.
func CheckLabels(labels map[string]string) error {
	for key, value := range labels {
		if isSystemLabel(key, value) {
			return fmt.Errorf("the label %q is reserved: records use owner, name, status, version, createdAt and modifiedAt", key)
		}
	}
	return validation.ValidateLabels(labels, field.NewPath("labels")).ToAggregate()
}

func entryName(release string, version int) string {
	return fmt.Sprintf("sh.helm.release.v1.%s.v%d", release, version)
}

// withStatus returns a copy of meta for a record that is being rewritten.
func withStatus(meta metav1.ObjectMeta, status Status) metav1.ObjectMeta {
	meta = *meta.DeepCopy()
	metav1.SetMetaDataLabel(&meta, labelStatus, string(status))
	metav1.SetMetaDataLabel(&meta, labelModified, strconv.FormatInt(time.Now().Unix(), 10))
	return meta
}

// CorruptError means that the record of a revision exists and cannot be decoded.
type CorruptError struct {
	Release string
	Version int
	// Object names the Secret or ConfigMap.
	Object string
	Err    error
}

func (e *CorruptError) Error() string {
	return fmt.Sprintf("the record of revision %d of %s (%s) is corrupt: %v", e.Version, e.Release, e.Object, e.Err)
}

func (e *CorruptError) Unwrap() error { return e.Err }

// Revision is a stored record, known by its labels. The record is decoded, and downloaded if necessary, on first use.
type Revision struct {
	Name      string
	Namespace string
	Version   int
	Status    Status

	storage storage
	meta    metav1.ObjectMeta

	mu      sync.Mutex
	stored  *entry
	payload *payload
	record  *Record
}

// UID returns the UID of the object that stores the revision.
func (r *Revision) UID() string { return string(r.meta.UID) }

// Created returns when the revision was first stored, by the server's clock.
func (r *Revision) Created() time.Time { return r.meta.CreationTimestamp.Time }

// newRevision returns nil for an entry that is not a record.
func newRevision(s storage, e *entry) *Revision {
	name := e.Labels[labelName]
	// The object's name is what makes a revision number unique, so it has priority over the version label.
	number, ok := strings.CutPrefix(e.Name, strings.TrimSuffix(entryName(name, 0), "0"))
	version, err := strconv.Atoi(number)
	if !ok || err != nil || e.Labels[labelOwner] != recordOwner {
		return nil
	}
	r := &Revision{Name: name, Namespace: e.Namespace, Version: version, Status: cmp.Or(Status(e.Labels[labelStatus]), Unknown), storage: s, meta: e.ObjectMeta}
	if e.data != nil {
		r.stored = e
	}
	return r
}

// Labels returns all labels of the stored object, Helm's own included.
func (r *Revision) Labels() map[string]string { return maps.Clone(r.meta.Labels) }

func (r *Revision) corrupt(err error) error {
	return &CorruptError{Release: r.Name, Version: r.Version, Object: r.storage.resource.Kind + " " + r.Namespace + "/" + r.meta.Name, Err: err}
}

func isCorrupt(err error) bool {
	_, ok := errors.AsType[*CorruptError](err)
	return ok
}

// load returns the entry, even when its payload is corrupt.
func (r *Revision) load(ctx context.Context) (*entry, *payload, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stored == nil {
		stored, err := r.storage.get(ctx, r.Namespace, r.meta.Name)
		if apierrors.IsNotFound(err) || err == nil && stored.UID != r.meta.UID {
			return nil, nil, fmt.Errorf("revision %d of %s is gone: %w", r.Version, r.Name, ErrStale)
		} else if err != nil {
			return nil, nil, err
		}
		r.stored = stored
	}
	if r.payload == nil {
		var err error
		if r.payload, err = parsePayload(r.stored.data); err != nil {
			return r.stored, nil, r.corrupt(err)
		}
	}
	return r.stored, r.payload, nil
}

// Summary decodes only what lists show. A record that cannot be decoded gives a *CorruptError.
func (r *Revision) Summary(ctx context.Context) (*Summary, error) {
	_, p, err := r.load(ctx)
	if err != nil {
		return nil, err
	}
	summary, err := p.summary()
	if err != nil {
		return nil, r.corrupt(err)
	}
	return summary, nil
}

// Record returns the whole record, which later calls share: change only a copy. A record that cannot be decoded
// gives a *CorruptError.
func (r *Revision) Record(ctx context.Context) (*Record, error) {
	_, p, err := r.load(ctx)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.record != nil {
		return r.record, nil
	}
	record, err := p.record()
	if err != nil {
		return nil, r.corrupt(err)
	}
	if at := pointerIn(record.Manifest); at != nil {
		if record, err = r.assemble(ctx, record, at); err != nil {
			return nil, err
		}
	}
	record.Name, record.Namespace, record.Version, record.Labels = r.Name, r.Namespace, r.Version, r.Labels()
	maps.DeleteFunc(record.Labels, isSystemLabel)
	r.record = record
	return record, nil
}

func (r *Revision) assemble(ctx context.Context, stub *Record, at *pointer) (*Record, error) {
	p, err := r.storage.readParts(ctx, r.Namespace, at)
	if errors.Is(err, errDamagedParts) {
		return nil, r.corrupt(err)
	} else if err != nil {
		return nil, err
	}
	whole, err := p.record()
	if err != nil {
		return nil, r.corrupt(err)
	}
	overlay(whole, stub)
	return whole, nil
}

// rewrite changes the head of exactly the stored version that was read, and leaves its content as it is.
// Of a corrupt record only the metadata changes.
func (r *Revision) rewrite(ctx context.Context, status Status, change func(head *Record, meta *metav1.ObjectMeta)) error {
	stored, p, err := r.load(ctx)
	if err != nil && !isCorrupt(err) {
		return err
	}
	var h halves
	if err == nil {
		var cut *halves
		if cut, err = p.halves(); err == nil {
			h = *cut
		}
	}
	next := entry{withStatus(stored.ObjectMeta, status), stored.data}
	h.head.Name, h.head.Namespace, h.head.Version, h.head.Info.Status = r.Name, r.Namespace, r.Version, status
	h.head.Hooks = slices.Clone(h.head.Hooks)
	change(&h.head, &next.ObjectMeta)
	if err == nil {
		if next.data, err = (&packer{storage: r.storage}).pack(ctx, &h); err != nil {
			return err
		}
	}
	_, err = r.storage.put(ctx, next)
	return err
}

// amend rewrites a revision that no lock covers, unless it is gone or is no longer in the state that was read.
func (r *Revision) amend(ctx context.Context, status Status, change func(*Record, *metav1.ObjectMeta)) error {
	current := r
	return retryConflicts(func() error {
		stored, _, err := current.load(ctx)
		if stored != nil {
			if Status(stored.Labels[labelStatus]) != Status(r.meta.Labels[labelStatus]) {
				return nil
			}
			err = current.rewrite(ctx, status, change)
		}
		if errors.Is(err, ErrStale) || apierrors.IsNotFound(err) {
			return nil
		}
		current = newRevision(r.storage, &entry{ObjectMeta: r.meta})
		return err
	})
}

// SaveHookRuns stores the last run of each of the given hooks, as is needed after tests. It takes no lock, and
// saves nothing if a deploy has changed the revision's status since it was read.
func (r *Revision) SaveHookRuns(ctx context.Context, hooks []Hook) error {
	return r.amend(ctx, r.Status, func(head *Record, _ *metav1.ObjectMeta) { copyRuns(head.Hooks, hooks) })
}

func copyRuns(to, from []Hook) {
	for i := range to {
		same := func(h Hook) bool { return h.Name == to[i].Name && h.Kind == to[i].Kind && h.Path == to[i].Path }
		if j := slices.IndexFunc(from, same); j >= 0 {
			to[i].LastRun = from[j].LastRun
		}
	}
}
