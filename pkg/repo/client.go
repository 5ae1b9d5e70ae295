// Package repo gets charts from repositories and OCI registries, and publishes them there. It shares Helm's
// list of repositories, its caches and its credentials, so the two can be used side by side.
//
// A [Client] does all that needs the network or those files. [Package] and [IndexFolder] need neither.
// Package index reads and writes index.yaml, and package provenance signs archives.
package repo

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
)

// Client reaches repositories and registries. Only Paths is needed. It is safe for concurrent use, and may call
// its callbacks from several goroutines at once.
type Client struct {
	Paths     Paths
	UserAgent string
	// Downloader, if set, fetches an address that is not http, https or oci. It must refuse more than limit bytes.
	Downloader func(ctx context.Context, address string, access Access, limit int64) ([]byte, error)
	// OnProgress is told of each piece of a download, and of its end.
	OnProgress func(Progress)
	// OnWarning is told of trouble that does not stop the work.
	OnWarning func(text string)
	// OnRequest is told of each request, in a line that holds no credentials.
	OnRequest func(line string)

	// transports holds an http.RoundTripper for each TLS setting, so that connections are used again.
	transports sync.Map
}

// Progress is the state of one download.
type Progress struct {
	Name string
	// Total is -1 if the server has not said.
	Received, Total int64
	Ended           bool
}

// Paths says where the shared files are.
type Paths struct {
	// RepositoryConfig is the file that lists the repositories.
	RepositoryConfig string
	// RegistryConfig is the file that holds the logins to registries.
	RegistryConfig string
	// RepositoryCache is the folder of downloaded indexes.
	RepositoryCache string
	// ContentCache is the folder of downloaded archives, which are named by their digests.
	ContentCache string
}

// Homes returns the folders of Helm's settings and of its caches, given the same environment.
func Homes() (config, cache string) {
	home, _ := os.UserHomeDir() // with no home the paths are relative, as Helm's are
	config, cache = filepath.Join(home, ".config"), filepath.Join(home, ".cache")
	switch runtime.GOOS {
	case "darwin":
		config, cache = filepath.Join(home, "Library", "Preferences"), filepath.Join(home, "Library", "Caches")
	case "windows":
		config, cache = os.Getenv("APPDATA"), os.Getenv("TEMP")
	}
	config = variableOr("HELM_CONFIG_HOME", variableOr("XDG_CONFIG_HOME", config), "helm")
	cache = variableOr("HELM_CACHE_HOME", variableOr("XDG_CACHE_HOME", cache), "helm")
	return config, cache
}

// DefaultPaths returns the places that Helm uses, given the same environment.
func DefaultPaths() Paths {
	config, cache := Homes()
	return Paths{
		RepositoryConfig: variableOr("HELM_REPOSITORY_CONFIG", config, "repositories.yaml"),
		RegistryConfig:   variableOr("HELM_REGISTRY_CONFIG", config, "registry", "config.json"),
		RepositoryCache:  variableOr("HELM_REPOSITORY_CACHE", cache, "repository"),
		ContentCache:     variableOr("HELM_CONTENT_CACHE", cache, "content"),
	}
}

func variableOr(name string, path ...string) string {
	return cmp.Or(os.Getenv(name), filepath.Join(path...))
}

func (c *Client) warn(format string, args ...any) {
	if c.OnWarning != nil {
		c.OnWarning(fmt.Sprintf(format, args...))
	}
}
