package cli

import (
	"sync"

	"github.com/spf13/pflag"
	"k8s.io/klog/v2"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/repo"
)

// repoPathFlags are the global flags that say where Helm's repository list, caches and credentials are.
type repoPathFlags struct {
	repo.Paths

	once   sync.Once
	client *repo.Client
}

func (f *repoPathFlags) addFlags(flags *pflag.FlagSet) {
	add := func(path *string, name, usage string) {
		flags.StringVar(path, name, *path, usage+" (default: Helm's)")
		flags.Lookup(name).DefValue = "" // help is the same for every user
	}
	f.Paths = repo.DefaultPaths()
	add(&f.RepositoryConfig, "repository-config", "file that lists the chart repositories")
	add(&f.RepositoryCache, "repository-cache", "folder of cached repository indexes")
	add(&f.ContentCache, "content-cache", "folder of cached chart archives")
	add(&f.RegistryConfig, "registry-config", "file with the credentials for registries")
}

// repos returns the client for repositories and registries, which shows its downloads on stderr.
func (a *app) repos() *repo.Client {
	f := &a.repoPaths
	f.once.Do(func() {
		var size func() view.Size
		if canRedraw(a.ErrOut) {
			size = func() view.Size { return terminalSize(a.ErrOut) }
		}
		downloads := view.NewDownloads(a.ErrOut, size)
		f.client = &repo.Client{
			Paths:      f.Paths,
			Downloader: a.downloadByPlugin,
			OnProgress: downloads.Update,
			OnWarning:  func(text string) { downloads.Print("Warning: " + text) },
			OnRequest:  func(line string) { klog.V(6).Info(view.Line(line)) },
		}
	})
	return f.client
}
