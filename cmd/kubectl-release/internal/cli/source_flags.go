package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/repo"
	"example.com/kubectl-release/pkg/repo/index"
	"example.com/kubectl-release/pkg/repo/provenance"
)

// sourceFlags say where a chart comes from.
type sourceFlags struct {
	versionFlags
	verifyFlags
	repository       string
	access           repo.Access
	dependencyUpdate bool
}

func (f *sourceFlags) addFlags(flags *pflag.FlagSet) {
	f.addPullFlags(flags)
	flags.BoolVar(&f.dependencyUpdate, "dependency-update", false, "update a chart folder's dependencies if any is missing")
}

func (f *sourceFlags) addPullFlags(flags *pflag.FlagSet) {
	f.versionFlags.addFlags(flags)
	f.verifyFlags.addFlags(flags)
	addAccessFlags(flags, &f.access)
	addPassCredentialsFlag(flags, &f.access)
	addSkipDigestFlag(flags, &f.access)
	flags.StringVar(&f.repository, "repo", "", "URL of the repository that holds the chart")
}

// load reads the chart that ref names: "-", a path, repository/chart, a URL or oci://. A path that exists wins
// over a repository of the same name, as in Helm.
func (f *sourceFlags) load(ctx context.Context, a *app, ref string) (*chart.Chart, error) {
	if f.repository == "" && !strings.Contains(ref, "://") {
		if _, err := os.Stat(ref); ref == "-" || !errors.Is(err, fs.ErrNotExist) {
			return f.loadLocal(ctx, a, ref)
		}
		if err := checkRepositoryOf(a, ref); err != nil {
			return nil, err
		}
	}
	archive, err := f.pull(ctx, a, ref, false)
	if err != nil {
		return nil, err
	}
	loaded, err := archive.Load()
	if err != nil {
		return nil, err
	}
	return loaded.Decrypted(a.decrypter(ctx))
}

// checkRepositoryOf is for a ref that is not an existing path. It fails unless ref names a known repository.
func checkRepositoryOf(a *app, ref string) error {
	name, chartName, _ := strings.Cut(ref, "/")
	if name == "" || name[0] == '.' || filepath.IsAbs(ref) || chartName == "" {
		return fmt.Errorf("path %q not found\nA chart is a path, REPOSITORY/CHART, a name with --repo, a URL or an oci:// address", ref)
	}
	if _, err := a.repos().Repositories(name); err != nil {
		return fmt.Errorf("path %q not found, and %w", ref, err)
	}
	return nil
}

func (f *sourceFlags) pull(ctx context.Context, a *app, ref string, withProvenance bool) (*repo.Archive, error) {
	keyring, err := f.keys()
	if err != nil {
		return nil, err
	}
	return a.repos().Pull(ctx, ref, repo.PullOptions{
		Version: f.within(), RepositoryURL: f.repository, Access: f.access, Keyring: keyring, Provenance: withProvenance,
	})
}

func (f *sourceFlags) loadLocal(ctx context.Context, a *app, path string) (loaded *chart.Chart, err error) {
	switch {
	case f.verify && path == "-":
		return nil, errors.New("--verify needs the .prov file beside an archive, so it cannot check standard input\nGive the archive's path")
	case f.verify:
		var archive *repo.Archive
		if archive, err = readVerified(path, f.keyring); err == nil {
			loaded, err = archive.Load()
		}
	case path == "-":
		if loaded, err = chart.LoadStream("stdin", a.In); err == nil {
			loaded, err = loaded.Decrypted(a.decrypter(ctx))
		}
	default:
		loaded, err = chart.LoadDecrypted(path, a.decrypter(ctx))
	}
	if err != nil {
		return nil, err
	}
	if err := repo.CheckVersion(loaded, f.version); err != nil {
		return nil, err
	}
	if !f.dependencyUpdate || path == "-" || len(loaded.MissingDependencies()) == 0 {
		return loaded, nil
	}
	if err := updateDependencies(ctx, a, path, f.access); err != nil {
		return nil, err
	}
	return chart.Load(path)
}

// fetch downloads a values file. It does not send the chart's credentials, because the host may differ.
func (f *sourceFlags) fetch(ctx context.Context, a *app, url string) ([]byte, error) {
	return a.repos().Download(ctx, url)
}

// versionFlags choose among the versions of a chart.
type versionFlags struct {
	version string
	devel   bool
}

func (f *versionFlags) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.version, "version", "", "version of the chart, or a range such as ^1.2 (default: the newest)")
	flags.BoolVar(&f.devel, "devel", false, "include pre-release versions, unless --version is given")
}

func (f *versionFlags) within() string {
	if f.devel && f.version == "" {
		return index.AnyVersion
	}
	return f.version
}

// verifyFlags ask for signatures to be checked.
type verifyFlags struct {
	verify  bool
	keyring string
}

func (f *verifyFlags) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&f.verify, "verify", false, "require the chart to be signed by a key in --keyring")
	addKeyringFlag(flags, &f.keyring)
}

// keys returns nil without --verify.
func (f *verifyFlags) keys() (*provenance.Keyring, error) {
	if !f.verify {
		return nil, nil
	}
	return provenance.LoadKeyring(f.keyring)
}

func addKeyringFlag(flags *pflag.FlagSet, path *string) {
	flags.StringVar(path, "keyring", "", "file of OpenPGP keys (default: ~/.gnupg/pubring.gpg)")
}
