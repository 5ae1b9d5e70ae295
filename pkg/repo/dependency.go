package repo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/repo/index"
	"example.com/kubectl-release/pkg/repo/provenance"
)

// DependencyOptions adjust UpdateDependencies and BuildDependencies.
type DependencyOptions struct {
	// Access adds to the stored settings. Its login goes only to servers that refuse a request without it,
	// since a chart's dependencies often come from public repositories too.
	Access Access
	// SkipRefresh uses the cached indexes of the repositories on the list.
	SkipRefresh bool
	// Keyring, if set, must hold keys that have signed all the downloads.
	Keyring *provenance.Keyring
}

// DependencyChanges names the files in charts/ that were written and those that were deleted.
type DependencyChanges struct{ Saved, Removed []string }

// UpdateDependencies fills the charts/ of the chart in dir with the newest versions that Chart.yaml allows, and
// writes Chart.lock. It deletes the other chart archives there. If a download fails, it changes nothing.
func (c *Client) UpdateDependencies(ctx context.Context, dir string, opts DependencyOptions) (DependencyChanges, error) {
	return c.syncDependencies(ctx, dir, opts, false)
}

// BuildDependencies is UpdateDependencies with the versions in Chart.lock, if there is one.
func (c *Client) BuildDependencies(ctx context.Context, dir string, opts DependencyOptions) (DependencyChanges, error) {
	return c.syncDependencies(ctx, dir, opts, true)
}

func (c *Client) syncDependencies(ctx context.Context, dir string, opts DependencyOptions, useLock bool) (DependencyChanges, error) {
	var none DependencyChanges
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return none, fmt.Errorf("%s is a file, and dependencies can be added only to a chart's folder\nUnpack it first", dir)
	}
	metadata, lock, err := chart.LoadMetadata(dir)
	if err != nil || metadata.Dependencies == nil {
		return none, err
	}
	known, err := c.readConfig()
	if err != nil {
		return none, err
	}
	declared, err := withAddresses(metadata.Dependencies, known)
	if err != nil {
		return none, err
	}
	wanted := declared
	if useLock = useLock && lock != nil; useLock {
		if !lockMatches(metadata, declared, lock) {
			return none, fmt.Errorf("%s is out of sync with the dependencies that the chart declares\nUpdate it with 'kubectl release dependency update %s'", lockFileName(metadata), dir)
		}
		if wanted, err = withAddresses(lock.Dependencies, known); err != nil {
			return none, err
		}
	}
	present, err := readSubcharts(dir)
	if err != nil {
		return none, err
	}
	f := &fetcher{client: c, dir: dir, opts: opts, known: known, present: present, locked: useLock}
	locked, archives, err := f.fetchAll(ctx, wanted)
	if err != nil {
		return none, err
	}
	changes, err := replaceArchives(dir, archives, present, wanted)
	if err != nil || useLock {
		return changes, err
	}
	return changes, writeLock(dir, metadata, lock, declared, locked)
}

// fetcher gets the dependencies of one chart.
type fetcher struct {
	client  *Client
	dir     string
	opts    DependencyOptions
	known   repositories
	present []subchart
	// locked is set when the versions come from a lock.
	locked bool
	// catalogs holds a function for each Repository, so that its index is downloaded once.
	catalogs sync.Map
}

// fetchAll returns the entry for the lock and the archive of each dependency. A vendored one has no archive.
func (f *fetcher) fetchAll(ctx context.Context, wanted []*chart.Dependency) ([]*chart.Dependency, []*Archive, error) {
	locked, archives, errs := make([]*chart.Dependency, len(wanted)), make([]*Archive, len(wanted)), make([]error, len(wanted))
	var group errgroup.Group
	group.SetLimit(8)
	for i, d := range wanted {
		group.Go(func() error {
			version, archive, err := f.fetch(ctx, d)
			if err != nil {
				errs[i] = fmt.Errorf("dependency %s: %w", d.Name, err)
			}
			locked[i], archives[i] = &chart.Dependency{Name: d.Name, Repository: d.Repository, Version: version}, archive
			return nil
		})
	}
	_ = group.Wait() // errs has them all
	return locked, archives, errors.Join(errs...)
}

func (f *fetcher) fetch(ctx context.Context, d *chart.Dependency) (version string, archive *Archive, err error) {
	if d.Version == "" {
		return "", nil, errors.New("it has no version\nGive it one in Chart.yaml, or a range such as ^1.2")
	}
	within, err := index.ParseRange(d.Version)
	if err != nil {
		return "", nil, err
	}
	if d.Repository == "" {
		if status := statusOf(d, f.present); status != "ok" && status != "unpacked" {
			return "", nil, fmt.Errorf("it names no repository, so charts/ must hold version %s of it (status: %s)", d.Version, status)
		}
		return d.Version, nil, nil
	}
	if folder, ok := strings.CutPrefix(d.Repository, "file://"); ok {
		archive, err = f.packageFolder(folder)
	} else if archive, err = f.download(ctx, d, within, f.opts.Access.withoutLogin()); errors.Is(err, ErrUnauthorized) && f.opts.Access.hasLogin() {
		archive, err = f.download(ctx, d, within, f.opts.Access)
	}
	if err != nil {
		return "", nil, err
	}
	loaded, err := archive.loadChart()
	if err != nil {
		return "", nil, err
	}
	if !within.Admits(loaded.Metadata.Version) {
		return "", nil, fmt.Errorf("%s has version %s, which is not %s\nCorrect Chart.yaml, and run 'kubectl release dependency update'", Redacted(d.Repository), loaded.Metadata.Version, d.Version)
	}
	return loaded.Metadata.Version, &Archive{FileName: fileName(loaded.Metadata), Data: archive.Data}, nil
}

func (f *fetcher) packageFolder(folder string) (*Archive, error) {
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(f.dir, folder)
	}
	loaded, err := chart.Load(folder)
	if err != nil {
		return nil, err
	}
	return Package(loaded)
}

func (f *fetcher) download(ctx context.Context, d *chart.Dependency, within index.Range, access Access) (*Archive, error) {
	opts := PullOptions{Access: access, Keyring: f.opts.Keyring}
	if strings.HasPrefix(d.Repository, "oci://") {
		return f.client.pullFromRegistry(ctx, strings.TrimRight(d.Repository, "/")+"/"+d.Name, within, opts)
	}
	r := f.known.at(d.Repository)
	r.Access = access.over(r.Access)
	if f.locked && !f.opts.SkipRefresh && r.Name != "" {
		// A locked version that the cached index knows needs no newer index. On any failure the new one decides.
		if archive, err := f.pullListed(ctx, r, false, d.Name, within, opts); err == nil {
			return archive, nil
		}
	}
	return f.pullListed(ctx, r, !f.opts.SkipRefresh, d.Name, within, opts)
}

func (f *fetcher) pullListed(ctx context.Context, r Repository, refresh bool, name string, within index.Range, opts PullOptions) (*Archive, error) {
	type key struct {
		Repository
		refresh bool
	}
	open, _ := f.catalogs.LoadOrStore(key{r, refresh}, sync.OnceValues(func() (*index.Catalog, error) {
		if refresh {
			return f.client.Update(ctx, r)
		}
		return f.client.Catalog(ctx, r)
	}))
	catalog, err := open.(func() (*index.Catalog, error))()
	if err != nil {
		return nil, err
	}
	entry, err := r.find(catalog, name, within)
	if err != nil {
		return nil, err
	}
	return f.client.pullEntry(ctx, r, entry, opts)
}
