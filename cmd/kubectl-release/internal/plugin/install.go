package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"example.com/kubectl-release/internal/atomicfile"
)

// Installer adds plugins to the first of Folders. An install that fails leaves nothing behind.
type Installer struct {
	Host    Host
	Folders []string
}

// Link installs a plugin by a link to its folder, so that later edits take effect immediately.
func (i Installer) Link(ctx context.Context, folder string) (*Plugin, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	return i.install(ctx, filepath.Base(folder), func(staging string) (string, error) {
		return staging, os.Symlink(folder, staging)
	})
}

// Clone installs a plugin from a git repository. version is a branch, a tag, a commit or a range of tags.
func (i Installer) Clone(ctx context.Context, url, version string) (*Plugin, error) {
	return i.install(ctx, repositoryName(url), func(staging string) (string, error) {
		return staging, clone(ctx, url, version, staging)
	})
}

// Unpack installs a plugin from a gzipped tar file. signature is its provenance file if that was verified, or nil.
func (i Installer) Unpack(ctx context.Context, archive, signature []byte) (*Plugin, error) {
	p, err := i.install(ctx, "", func(staging string) (string, error) { return unpack(archive, staging) })
	if err != nil {
		return nil, err
	}
	// Helm keeps both files next to the plugin, and 'plugin list' uses them to show whether it was signed.
	err = atomicfile.Write(p.archiveFile(), archive, 0o644)
	if err == nil && signature != nil {
		err = atomicfile.Write(p.signatureFile(), signature, 0o644)
	}
	return p, err
}

// install fetches the plugin into a temporary folder that Find ignores, and moves it into place after it is
// validated. folderName is the name that Helm would choose. If it is empty, the plugin's name is used.
func (i Installer) install(ctx context.Context, folderName string, fetch func(staging string) (string, error)) (*Plugin, error) {
	if len(i.Folders) == 0 {
		return nil, errors.New("there is no folder for plugins\nSet HOME or HELM_PLUGINS")
	}
	folder, err := filepath.Abs(i.Folders[0])
	if err := cmp.Or(err, os.MkdirAll(folder, 0o755)); err != nil {
		return nil, err
	}
	temporary, err := os.MkdirTemp(folder, ".install-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(temporary) }()
	fetched, err := fetch(filepath.Join(temporary, "plugin"))
	if err != nil {
		return nil, err
	}
	p, err := i.loadNew(fetched)
	if err != nil {
		return nil, err
	}
	p.Dir = filepath.Join(folder, cmp.Or(folderName, p.Name))
	if _, err := os.Lstat(p.Dir); err == nil {
		return nil, fmt.Errorf("%s already exists\nRemove it, or uninstall the plugin in it", p.Dir)
	}
	if err := os.Rename(fetched, p.Dir); err != nil {
		return nil, err
	}
	if err := p.runHook(ctx, i.Host, "install"); err != nil {
		return nil, errors.Join(fmt.Errorf("%w\nThe plugin is not installed", err), os.RemoveAll(p.Dir))
	}
	return p, nil
}

// loadNew reads a plugin that is about to be installed, and refuses one that could not be used.
func (i Installer) loadNew(dir string) (*Plugin, error) {
	p, err := load(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("it is not a plugin: there is no %s in its top folder", manifestFile)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", manifestFile, cmp.Or(errors.Unwrap(err), err)) // without the temporary path
	}
	installed := Find(i.Folders)
	if other := installed.Named(p.Name); other != nil {
		// Scripts look for Helm's words.
		return nil, fmt.Errorf("plugin already exists: %q is in %s\nUse 'plugin update', or 'plugin uninstall' first", p.Name, other.Dir)
	}
	return p, p.CheckRuntime()
}

// Update pulls a plugin that came from git, and runs its update hook. A linked folder is the user's own, so only
// the hook runs.
func (p *Plugin) Update(ctx context.Context, host Host) error {
	if !p.isLink() {
		if _, err := os.Stat(filepath.Join(p.Dir, ".git")); err != nil {
			return fmt.Errorf("plugin %q did not come from git, so there is nothing to update it from\nUninstall it, and install the new archive", p.Name)
		}
		if err := pull(ctx, p.Dir); err != nil {
			return fmt.Errorf("plugin %q: %w", p.Name, err)
		}
	}
	updated, err := load(p.Dir)
	if err != nil {
		return err
	}
	return updated.runHook(ctx, host, "update")
}

// Uninstall removes a plugin, even if its delete hook fails. For a linked folder, only the link is removed.
func (p *Plugin) Uninstall(ctx context.Context, host Host) error {
	return errors.Join(p.runHook(ctx, host, "delete"), os.RemoveAll(p.Dir), os.RemoveAll(p.archiveFile()), os.RemoveAll(p.signatureFile()))
}

// Provenance says, in Helm's words, how the plugin was installed.
func (p *Plugin) Provenance() string {
	if p.isLink() {
		return "local dev"
	}
	if _, err := os.Stat(p.archiveFile()); err != nil {
		return "unknown"
	}
	if _, err := os.Stat(p.signatureFile()); err != nil {
		return "unsigned"
	}
	return "signed"
}

func (p *Plugin) isLink() bool {
	_, err := os.Readlink(p.Dir)
	return err == nil
}

func (p *Plugin) archiveFile() string {
	return filepath.Join(filepath.Dir(p.Dir), p.Name+"-"+p.Version+".tgz")
}

func (p *Plugin) signatureFile() string { return p.archiveFile() + ".prov" }
