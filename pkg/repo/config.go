package repo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"sigs.k8s.io/yaml"

	"example.com/kubectl-release/internal/atomicfile"
	"example.com/kubectl-release/internal/textenc"
)

// config is the content of repositories.yaml.
type config struct {
	APIVersion   string         `json:"apiVersion"`
	Generated    string         `json:"generated"`
	Repositories []*configEntry `json:"repositories"`
}

// configEntry embeds nothing, because the YAML library would then refuse a password of digits alone.
type configEntry struct {
	Name               string `json:"name"`
	URL                string `json:"url"`
	Username           string `json:"username"`
	Password           string `json:"password"`
	PassCredentials    bool   `json:"pass_credentials_all"`
	CAFile             string `json:"caFile"`
	CertFile           string `json:"certFile"`
	KeyFile            string `json:"keyFile"`
	InsecureSkipVerify bool   `json:"insecure_skip_tls_verify"`
}

func configOf(list repositories) config {
	file := config{Generated: time.Now().UTC().Format(time.RFC3339), Repositories: []*configEntry{}}
	for _, r := range list {
		file.Repositories = append(file.Repositories, &configEntry{
			r.Name, r.URL, r.Username, r.Password, r.PassCredentials, r.CAFile, r.CertFile, r.KeyFile, r.InsecureSkipVerify,
		})
	}
	return file
}

func (c *Client) readConfig() (repositories, error) {
	var file config
	data, err := os.ReadFile(c.Paths.RepositoryConfig)
	if err == nil {
		err = yaml.Unmarshal(textenc.UTF8(data), &file)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the list of repositories in %s: %w", c.Paths.RepositoryConfig, err)
	}
	var list repositories
	for _, e := range file.Repositories {
		if e != nil {
			list = append(list, Repository{e.Name, e.URL, Access{
				Username: e.Username, Password: e.Password, PassCredentials: e.PassCredentials,
				TLS: TLS{e.CAFile, e.CertFile, e.KeyFile, e.InsecureSkipVerify},
			}})
		}
	}
	return list, nil
}

// editConfig changes the list under the lock that Helm takes, so that no concurrent change is lost.
func (c *Client) editConfig(ctx context.Context, edit func(repositories) (repositories, error)) error {
	file := c.Paths.RepositoryConfig
	unlock, err := lock(ctx, strings.TrimSuffix(file, filepath.Ext(file))+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	list, err := c.readConfig()
	if err != nil {
		return err
	}
	if list, err = edit(list); err != nil {
		return err
	}
	data, err := yaml.Marshal(configOf(list))
	if err != nil {
		return err
	}
	if target, err := filepath.EvalSymlinks(file); err == nil {
		file = target // people link it to their dotfiles
	}
	return atomicfile.Write(file, data, 0o600)
}

func lock(ctx context.Context, file string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, silenceLimit)
	defer cancel()
	held := flock.New(file)
	if _, err := held.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, fmt.Errorf("lock %s: %w", file, err)
	}
	return func() { _ = held.Unlock() }, nil
}
