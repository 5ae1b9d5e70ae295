package history

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ErrNotFound means that a release, or a revision of it, does not exist.
var ErrNotFound = errors.New("not found")

// History is the revisions of one release, as they were at one moment.
type History struct {
	Name      string
	Namespace string
	// Revisions are in order, oldest first.
	Revisions []*Revision

	parts    []metav1.ObjectMeta // of split records
	download string              // how it was read, so as to read it the same way again
}

// Latest returns the newest revision, or nil if there is none.
func (h *History) Latest() *Revision {
	if len(h.Revisions) == 0 {
		return nil
	}
	return h.Revisions[len(h.Revisions)-1]
}

// NextVersion returns the number that Begin will give the next revision.
func (h *History) NextVersion() int {
	if latest := h.Latest(); latest != nil {
		return latest.Version + 1
	}
	return 1
}

// Find returns the revision with the given number, or the latest for 0. If there is none, the error is
// ErrNotFound with a hint on what to do.
func (h *History) Find(version int) (*Revision, error) {
	if len(h.Revisions) == 0 {
		return nil, fmt.Errorf("release: %w: namespace %s has none named %q\nSee 'kubectl release list --all-namespaces'", ErrNotFound, h.Namespace, h.Name)
	}
	if version == 0 {
		return h.Latest(), nil
	}
	if i := slices.IndexFunc(h.Revisions, func(r *Revision) bool { return r.Version == version }); i >= 0 {
		return h.Revisions[i], nil
	}
	return nil, fmt.Errorf("release: %w: %s has no revision %d\nSee 'kubectl release history %s -n %s'", ErrNotFound, h.Name, version, h.Name, h.Namespace)
}

// LastGood returns the newest record below the given version that succeeded, or nil. It skips corrupt
// records, and does not look back past an uninstall.
func (h *History) LastGood(ctx context.Context, below int) (*Record, error) {
	for _, revision := range slices.Backward(h.Revisions) {
		switch {
		case revision.Version >= below:
		case revision.Status == Uninstalled:
			return nil, nil
		case revision.Status == Deployed, revision.Status == Superseded:
			record, err := revision.Record(ctx)
			switch {
			case isCorrupt(err):
			case err != nil:
				return nil, err
			case !record.Info.Deleted.IsZero():
				return nil, nil
			case record.Succeeded():
				return record, nil
			}
		}
	}
	return nil, nil
}

// Recent is the records that may describe what is in the cluster.
type Recent struct {
	// Good is the last one that succeeded, or nil.
	Good *Record
	// Records holds Good and all since, oldest first. With no Good, it holds all since the last uninstall.
	Records []*Record
	// Corrupt names those that belong in Records and cannot be read.
	Corrupt []error
}

// Recent returns the last good record and those since. After Read, it usually makes no request.
func (h *History) Recent(ctx context.Context) (*Recent, error) {
	good, err := h.LastGood(ctx, h.NextVersion())
	if err != nil {
		return nil, err
	}
	recent := &Recent{Good: good}
	for _, revision := range slices.Backward(h.Revisions) {
		if revision.Status == Uninstalled || good != nil && revision.Version < good.Version {
			break
		}
		record, err := revision.Record(ctx)
		if isCorrupt(err) {
			recent.Corrupt = append(recent.Corrupt, err)
			continue
		} else if err != nil {
			return nil, err
		}
		if record.Info.Status == Superseded && !record.Info.Deleted.IsZero() {
			break
		}
		recent.Records = append(recent.Records, record)
	}
	slices.Reverse(recent.Records)
	return recent, nil
}
