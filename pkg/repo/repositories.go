package repo

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Repository is one entry in the list of repositories.
type Repository struct {
	Name, URL string
	Access
}

type repositories []Repository

// Repositories returns the repositories with these names, or all if there are none.
func (c *Client) Repositories(names ...string) ([]Repository, error) {
	list, err := c.readConfig()
	if err != nil || len(names) == 0 {
		return list, err
	}
	chosen := make([]Repository, len(names))
	for i, name := range names {
		if chosen[i], err = list.named(name); err != nil {
			return nil, err
		}
	}
	return chosen, nil
}

// Add downloads a repository's index and adds it to the list. It reports false, and does nothing, if the list has
// just that entry. Another entry of the same name is an error, unless replace is set.
func (c *Client) Add(ctx context.Context, r Repository, replace bool) (added bool, err error) {
	if err := checkName(r.Name); err != nil {
		return false, err
	}
	// The paths must be absolute, because the list is used later from other working directories.
	given := r
	for _, file := range []*string{&r.CAFile, &r.CertFile, &r.KeyFile} {
		if *file != "" {
			if *file, err = filepath.Abs(*file); err != nil {
				return false, err
			}
		}
	}
	isNew := func(list repositories) (bool, error) {
		old, err := list.named(r.Name)
		switch {
		case err != nil || replace:
			return true, nil
		case old.sameAs(r) || old.sameAs(given):
			return false, nil
		}
		return false, fmt.Errorf("the repository %q already exists, with another address or other settings\nChoose another name, or replace it with --force-update", r.Name)
	}
	list, err := c.readConfig()
	if err != nil {
		return false, err
	}
	if added, err = isNew(list); !added {
		return false, err
	}
	// The download comes before the lock, so that a slow server does not block other commands.
	downloaded, err := c.downloadIndex(ctx, r)
	if err != nil {
		return false, err
	}
	err = c.editConfig(ctx, func(list repositories) (repositories, error) {
		if added, err = isNew(list); !added {
			return list, err
		}
		if i := list.index(r.Name); i >= 0 {
			list[i] = r
		} else {
			list = append(list, r)
		}
		return list, c.cacheIndex(r.Name, downloaded)
	})
	return added && err == nil, err
}

// Remove takes repositories off the list, all or none, and deletes their cached indexes.
func (c *Client) Remove(ctx context.Context, names ...string) error {
	err := c.editConfig(ctx, func(list repositories) (repositories, error) {
		for _, name := range names {
			if _, err := list.named(name); err != nil {
				return nil, err
			}
		}
		return slices.DeleteFunc(list, func(r Repository) bool { return slices.Contains(names, r.Name) }), nil
	})
	if err != nil {
		return err
	}
	for _, name := range names {
		if checkName(name) == nil {
			// What is left of a cache does no harm: the next Add replaces it.
			_, _ = os.Remove(c.indexFile(name)), os.Remove(c.namesFile(name))
		}
	}
	return nil
}

func checkName(name string) error {
	if name == "" || strings.ContainsAny(name, `/\`) {
		return fmt.Errorf("%q is not a valid repository name: it must not be empty or contain a slash", name)
	}
	return nil
}

func (r Repository) sameAs(other Repository) bool {
	return r.Access == other.Access && sameURL(r.URL, other.URL)
}

func sameURL(a, b string) bool { return strings.TrimRight(a, "/") == strings.TrimRight(b, "/") }

func (list repositories) index(name string) int {
	return slices.IndexFunc(list, func(r Repository) bool { return r.Name == name })
}

func (list repositories) named(name string) (Repository, error) {
	if i := list.index(name); i >= 0 {
		return list[i], nil
	}
	return Repository{}, fmt.Errorf("no repository is named %q\nSee 'kubectl release repo list', or add it with 'kubectl release repo add %s URL'", name, name)
}

// at returns the repository with that address. One that is not on the list has no name.
func (list repositories) at(address string) Repository {
	for _, r := range list {
		if sameURL(r.URL, address) {
			return r
		}
	}
	return Repository{URL: address}
}

// accessTo returns the settings of the innermost repository that u lies in, if there is one.
func (list repositories) accessTo(u *url.URL) (access Access) {
	longest := 0
	for _, r := range list {
		base, err := url.Parse(r.URL)
		if err != nil || !sameServer(base, u) {
			continue
		}
		if folder := strings.TrimRight(base.Path, "/") + "/"; strings.HasPrefix(u.Path, folder) && len(folder) > longest {
			access, longest = r.Access, len(folder)
		}
	}
	return access
}
