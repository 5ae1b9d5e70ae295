package plugin

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
)

const (
	manifestFile    = "plugin.yaml"
	maxManifestSize = 1 << 20
)

// DataHome returns the folder of Helm's data, given the same environment. With no home folder it returns "".
// Helm returns a relative path there, but that would let a chart in the working directory supply plugins.
func DataHome() string {
	if own := os.Getenv("HELM_DATA_HOME"); own != "" {
		return own
	}
	var usual string
	home, err := os.UserHomeDir()
	switch {
	case err != nil:
	case runtime.GOOS == "windows":
		usual = os.Getenv("APPDATA")
	case runtime.GOOS == "darwin":
		usual = filepath.Join(home, "Library")
	default:
		usual = filepath.Join(home, ".local", "share")
	}
	base := cmp.Or(os.Getenv("XDG_DATA_HOME"), usual)
	if base == "" {
		return ""
	}
	return filepath.Join(base, "helm")
}

// Folders returns the folders that hold plugins. New ones go into the first.
func Folders() []string {
	folders := slices.DeleteFunc(filepath.SplitList(os.Getenv("HELM_PLUGINS")), func(folder string) bool { return folder == "" })
	if data := DataHome(); len(folders) == 0 && data != "" {
		return []string{filepath.Join(data, "plugins")}
	}
	return folders
}

// Installed is what the folders of plugins hold.
type Installed struct {
	Plugins []*Plugin
	// Skipped says why each of the others cannot be used. One broken plugin does not stop the rest.
	Skipped []error
}

// Find reads the plugins in the folders. If two have the same name, the first is used.
func Find(folders []string) Installed {
	var found Installed
	for _, folder := range folders {
		entries, err := os.ReadDir(folder)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			found.Skipped = append(found.Skipped, err)
		}
		for _, entry := range entries {
			if !entry.Type().IsRegular() {
				found.add(filepath.Join(folder, entry.Name()))
			}
		}
	}
	return found
}

func (found *Installed) add(dir string) {
	p, err := load(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		found.Skipped = append(found.Skipped, err)
	case p.isPlaceholder():
	case found.Named(p.Name) != nil:
		found.Skipped = append(found.Skipped, fmt.Errorf("%s is not used: the plugin in %s is also named %q", dir, found.Named(p.Name).Dir, p.Name))
	default:
		found.Plugins = append(found.Plugins, p)
	}
}

// Named returns the plugin of that name, or nil.
func (found *Installed) Named(name string) *Plugin {
	return found.first(func(p *Plugin) bool { return p.Name == name })
}

// Downloader returns the plugin that handles a URL scheme, or nil.
func (found *Installed) Downloader(scheme string) *Plugin {
	return found.first(func(p *Plugin) bool { return downloaderOf(p.downloaders, scheme) != nil })
}

func (found *Installed) first(matches func(*Plugin) bool) *Plugin {
	if i := slices.IndexFunc(found.Plugins, matches); i >= 0 {
		return found.Plugins[i]
	}
	return nil
}

func load(dir string) (*Plugin, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(filepath.Join(dir, manifestFile))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := readAtMost(file, maxManifestSize)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
	p, err := parseManifest(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
	p.Dir = dir
	return p, nil
}

func readAtMost(r io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)
	}
	return data, err
}
