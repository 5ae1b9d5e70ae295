package repo

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"example.com/kubectl-release/internal/atomicfile"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/repo/index"
	"example.com/kubectl-release/pkg/repo/provenance"
)

// Archive is a packaged chart.
type Archive struct {
	// FileName has no folder, such as "web-1.2.3.tgz". A signature covers it.
	FileName string
	Data     []byte
	// Provenance is the content of the .prov file, or nil.
	Provenance []byte
	// Verification is set once the signature has been checked.
	Verification *provenance.Verification
	// Artifact is set for an archive from a registry.
	Artifact *Artifact
}

// ReadArchive reads an archive, and the provenance file beside it if there is one.
func ReadArchive(file string) (*Archive, error) {
	switch info, err := os.Stat(file); {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("%s is a folder, and a chart archive is needed\nMake one with 'kubectl release package %[1]s'", file)
	case info.Size() > archivePayload.limit:
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", file, archivePayload.limit>>20)
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	signature, err := os.ReadFile(file + provenance.Extension)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	return &Archive{FileName: filepath.Base(file), Data: data, Provenance: signature}, nil
}

// Load reads the chart in the archive. What a bare URL gave may also be plain manifests.
func (a *Archive) Load() (*chart.Chart, error) {
	loaded, err := chart.LoadStream(a.FileName, bytes.NewReader(a.Data))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", a.FileName, err)
	}
	return loaded, nil
}

// loadChart is Load for work that needs a real chart.
func (a *Archive) loadChart() (*chart.Chart, error) {
	loaded, err := chart.LoadArchive(bytes.NewReader(a.Data))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", a.FileName, err)
	}
	return loaded, nil
}

// Verify checks the archive's signature and sets Verification. With a nil keyring it does nothing.
func (a *Archive) Verify(keyring *provenance.Keyring) (err error) {
	switch {
	case keyring == nil:
		return nil
	case a.Provenance == nil:
		return fmt.Errorf("%s is not signed: no %[1]s%s comes with it", a.FileName, provenance.Extension)
	}
	a.Verification, err = keyring.Verify(a.FileName, a.Data, a.Provenance)
	return err
}

// Save writes the archive into dir, with its provenance file if it has one, and returns its path.
func (a *Archive) Save(dir string) (string, error) {
	if !isFileName(a.FileName) {
		return "", fmt.Errorf("%q is not a valid file name", a.FileName)
	}
	file := filepath.Join(dir, a.FileName)
	if err := atomicfile.Write(file, a.Data, 0o644); err != nil || a.Provenance == nil {
		return file, err
	}
	return file, atomicfile.Write(file+provenance.Extension, a.Provenance, 0o644)
}

// Expand writes the chart's files into a new folder under dir, and returns its path.
func (a *Archive) Expand(dir string) (string, error) {
	loaded, err := a.loadChart()
	if err != nil {
		return "", err
	}
	target := filepath.Join(dir, loaded.Name())
	if _, err := os.Lstat(target); err == nil {
		return "", fmt.Errorf("%s already exists\nRemove it, or choose another folder with --untardir", target)
	}
	if err := os.MkdirAll(target, 0o755); err != nil {
		return "", err
	}
	if err := writeFiles(target, loaded.Raw); err != nil {
		return "", errors.Join(err, os.RemoveAll(target))
	}
	return target, nil
}

func writeFiles(dir string, files []chart.File) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, file := range files {
		if err := root.MkdirAll(filepath.Dir(file.Name), 0o755); err != nil {
			return err
		}
		if err := root.WriteFile(file.Name, file.Data, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func isFileName(name string) bool {
	return filepath.IsLocal(name) && filepath.Base(name) == name && name != "."
}

func (a *Archive) checkVersion(version string) error {
	if version == "" || version == index.AnyVersion {
		return nil
	}
	loaded, err := a.loadChart()
	if err != nil {
		return err
	}
	return CheckVersion(loaded, version)
}

// CheckVersion refuses a chart whose version is not in the range that was asked for. It serves the references
// that leave no choice of version: a path, a URL, a tag or a digest. An empty range allows every version.
func CheckVersion(c *chart.Chart, version string) error {
	if version == "" {
		return nil
	}
	within, err := index.ParseRange(version)
	if err == nil && !within.Admits(c.Metadata.Version) {
		err = fmt.Errorf("the chart %s has version %s, and %s was asked for\nLeave out --version, or name another chart", c.Name(), c.Metadata.Version, version)
	}
	return err
}

func fileName(m *chart.Metadata) string { return m.Name + "-" + m.Version + ".tgz" }
