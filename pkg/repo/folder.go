package repo

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"example.com/kubectl-release/internal/parallel"
	"example.com/kubectl-release/pkg/repo/index"
)

// IndexFolder returns an index entry for each chart archive in dir and in the folders directly under it. Their
// URLs are relative if baseURL is empty. Skipped holds an error for each .tgz file that is not a chart.
func IndexFolder(dir, baseURL string) (entries []*index.Entry, skipped []error, err error) {
	base, err := url.Parse(baseURL)
	if err != nil {
		return nil, nil, errors.New("the repository's URL is malformed")
	}
	names, err := findArchives(dir, "*.tgz", "*/*.tgz")
	if err != nil {
		return nil, nil, err
	}
	type outcome struct {
		entry   *index.Entry
		skipped error
	}
	now := time.Now().UTC()
	outcomes, err := parallel.Map(names, func(name string) (outcome, error) {
		archive, err := ReadArchive(filepath.Join(dir, name))
		if err != nil {
			return outcome{}, err
		}
		loaded, err := archive.loadChart()
		if err != nil {
			return outcome{skipped: err}, nil
		}
		address := base.JoinPath((&url.URL{Path: name}).EscapedPath())
		return outcome{entry: &index.Entry{
			Metadata: *loaded.Metadata, URLs: []string{address.String()}, Created: now, Digest: sha256Hex(archive.Data),
		}}, nil
	})
	for _, o := range outcomes {
		if o.skipped != nil {
			skipped = append(skipped, o.skipped)
		} else {
			entries = append(entries, o.entry)
		}
	}
	return entries, skipped, err
}

// findArchives returns the files in dir that match the patterns, by relative names.
func findArchives(dir string, patterns ...string) ([]string, error) {
	if _, err := os.ReadDir(dir); err != nil { // Glob would not report this error
		return nil, err
	}
	var names []string
	for _, pattern := range patterns {
		matches, err := fs.Glob(os.DirFS(dir), pattern)
		if err != nil {
			return nil, err
		}
		names = append(names, matches...)
	}
	return slices.DeleteFunc(names, func(name string) bool {
		info, err := os.Stat(filepath.Join(dir, name))
		return err == nil && info.IsDir()
	}), nil
}
