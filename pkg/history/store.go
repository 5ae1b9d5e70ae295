package history

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/kubectl-release/pkg/kube"
)

const notSuperseded = "," + labelStatus + "!=" + string(Superseded)

// Store holds the releases of one namespace.
type Store struct {
	storage   storage
	namespace string
}

// NewStore returns the store of a namespace. With no namespace, it can only List, and lists all of them.
// An empty driver means Secrets.
func NewStore(client *kube.Client, namespace string, driver Driver) *Store {
	resource := kube.Secrets
	if driver == ConfigMaps {
		resource = kube.ConfigMaps
	}
	return &Store{storage: storage{client, resource}, namespace: namespace}
}

// Namespace returns the namespace whose releases the store holds.
func (s *Store) Namespace() string { return s.namespace }

// In returns the store of another namespace, or of all for "".
func (s *Store) In(namespace string) *Store { return &Store{storage: s.storage, namespace: namespace} }

// Read returns the history of a release, which is empty if there is no such release. It takes one round trip,
// and leaves the records of superseded revisions to be downloaded on first use.
func (s *Store) Read(ctx context.Context, name string) (*History, error) {
	return s.read(ctx, name, notSuperseded)
}

// ReadAll is Read for a caller that will use old revisions: it downloads every record in the one round trip.
func (s *Store) ReadAll(ctx context.Context, name string) (*History, error) {
	return s.read(ctx, name, "")
}

func (s *Store) read(ctx context.Context, name, download string) (*History, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	all, err := s.scan(ctx, ","+labelName+"="+name, download)
	if err != nil {
		return nil, fmt.Errorf("read the history of %s: %w", name, err)
	}
	h := &History{Name: name, Namespace: s.namespace}
	if len(all) > 0 {
		h = all[0]
	}
	h.download = download
	return h, nil
}

// Revision returns one revision of a release, or the latest for version 0. The error is History.Find's.
func (s *Store) Revision(ctx context.Context, name string, version int) (*Revision, error) {
	if version > 0 && checkName(name) == nil {
		if e, err := s.storage.get(ctx, s.namespace, entryName(name, version)); err == nil {
			if revision := newRevision(s.storage, e); revision != nil {
				return revision, nil
			}
		}
	}
	h, err := s.Read(ctx, name)
	if err != nil {
		return nil, err
	}
	return h.Find(version)
}

// checkName matters because a name goes into a selector, where a comma or a bracket would change the query.
func checkName(name string) error {
	if name == "" || len(validation.IsValidLabelValue(name)) > 0 {
		return fmt.Errorf("%q is not a release name: use only lower-case letters, digits, '-' and '.'", name)
	}
	return nil
}

// List returns the history of every release, by name and then namespace, as Read would.
func (s *Store) List(ctx context.Context) ([]*History, error) { return s.list(ctx, "") }

// ListNamed is List for the releases of one name, and downloads no other's record.
func (s *Store) ListNamed(ctx context.Context, name string) ([]*History, error) {
	if checkName(name) != nil {
		return nil, nil //nolint:nilerr // no release can have that name
	}
	return s.list(ctx, ","+labelName+"="+name)
}

func (s *Store) list(ctx context.Context, selector string) ([]*History, error) {
	all, err := s.scan(ctx, selector, notSuperseded)
	if err != nil {
		return nil, fmt.Errorf("list releases: %w", err)
	}
	return slices.DeleteFunc(all, func(h *History) bool { return len(h.Revisions) == 0 }), nil
}

// Index is List with no record downloaded.
func (s *Store) Index(ctx context.Context) ([]*History, error) {
	index, err := s.storage.listMetadata(ctx, s.namespace, labelOwner+"="+recordOwner, "")
	if err != nil {
		return nil, fmt.Errorf("list releases: %w", err)
	}
	return s.histories(index), nil
}

// scan lists the metadata of the selected entries and, at the same time, the records that download narrows them
// to. The first list alone says what exists, and the second only downloads the data early.
func (s *Store) scan(ctx context.Context, selector, download string) ([]*History, error) {
	everything := labelOwner + " in (" + recordOwner + "," + partOwner + ")" + selector
	if download == "" {
		all, err := s.storage.list(ctx, s.namespace, everything)
		return s.histories(all), err
	}
	var index, downloaded []*entry
	var group errgroup.Group
	group.Go(func() (err error) {
		downloaded, err = s.storage.list(ctx, s.namespace, labelOwner+"="+recordOwner+selector+download)
		return err
	})
	group.Go(func() (err error) {
		index, err = s.storage.listMetadata(ctx, s.namespace, everything, "")
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	byUID := make(map[types.UID]*entry, len(downloaded))
	for _, e := range downloaded {
		byUID[e.UID] = e
	}
	for i, e := range index {
		if full := byUID[e.UID]; full != nil && full.ResourceVersion == e.ResourceVersion {
			index[i] = full
		}
	}
	return s.histories(index), nil
}

func (s *Store) histories(entries []*entry) []*History {
	byRelease := map[types.NamespacedName]*History{}
	historyOf := func(e *entry) *History {
		key := types.NamespacedName{Namespace: e.Namespace, Name: e.Labels[labelName]}
		if byRelease[key] == nil {
			byRelease[key] = &History{Name: key.Name, Namespace: key.Namespace}
		}
		return byRelease[key]
	}
	for _, e := range entries {
		if e.Labels[labelOwner] == partOwner {
			h := historyOf(e)
			h.parts = append(h.parts, e.ObjectMeta)
		} else if revision := newRevision(s.storage, e); revision != nil {
			h := historyOf(e)
			h.Revisions = append(h.Revisions, revision)
		}
	}
	for _, h := range byRelease {
		slices.SortFunc(h.Revisions, func(a, b *Revision) int { return cmp.Compare(a.Version, b.Version) })
	}
	return slices.SortedFunc(maps.Values(byRelease), func(a, b *History) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Namespace, b.Namespace))
	})
}
