package chart

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"sync/atomic"

	"example.com/kubectl-release/internal/parallel"
)

// Limits on a chart with all its subcharts. The size is Helm's.
const (
	maxChartSize  = 100 << 20
	maxEntries    = 100_000
	maxChartDepth = 32
)

// budget is the size and number of files that a chart may still use. Nested archives share it.
type budget struct{ bytes, entries atomic.Int64 }

func newBudget() *budget {
	b := &budget{}
	b.bytes.Store(maxChartSize)
	b.entries.Store(maxEntries)
	return b
}

func (b *budget) spend(name string, size int64) error {
	switch {
	case size > maxChartSize || b.bytes.Add(-size) < 0:
		return fmt.Errorf("%w, reached at %s: leave large files out, as with .helmignore", errTooLarge, name)
	case b.entries.Add(-1) < 0:
		return fmt.Errorf("the chart has more than %d files and folders", maxEntries)
	}
	return nil
}

var errTooLarge = errors.New("the chart expands to more than 100 MiB")

func withoutBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\xef\xbb\xbf")) }

// readFolder reads the files that .helmignore leaves and that wanted accepts. It follows symbolic links.
func readFolder(fsys fs.FS, b *budget, wanted func(name string, isDir bool) bool) ([]File, error) {
	text, err := fs.ReadFile(fsys, ".helmignore")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	rules, err := parseIgnore(text)
	if err != nil {
		return nil, err
	}
	root, err := fs.Stat(fsys, ".")
	if err != nil {
		return nil, err
	}
	w := walker{fsys: fsys, budget: b, wanted: func(name string, isDir bool) bool {
		return !rules.ignores(name, isDir) && wanted(name, isDir)
	}}
	if err := w.walk(".", []fs.FileInfo{root}); err != nil {
		return nil, err
	}
	return parallel.Map(w.names, func(name string) (File, error) {
		data, err := fs.ReadFile(fsys, name)
		if data == nil {
			data = []byte{}
		}
		return File{name, withoutBOM(data)}, err
	})
}

type walker struct {
	fsys   fs.FS
	budget *budget
	wanted func(name string, isDir bool) bool
	names  []string
}

func (w *walker) walk(dir string, ancestors []fs.FileInfo) error {
	entries, err := fs.ReadDir(w.fsys, dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		info, err := fs.Stat(w.fsys, name)
		switch {
		case !w.wanted(name, err == nil && info.IsDir()):
			continue
		case err != nil:
			return err
		case info.IsDir():
			if slices.ContainsFunc(ancestors, func(above fs.FileInfo) bool { return os.SameFile(above, info) }) {
				return fmt.Errorf("%s is a symbolic link to a folder that contains it: remove the loop", name)
			}
			if err = w.budget.spend(name, 0); err == nil {
				err = w.walk(name, append(ancestors, info))
			}
		case !info.Mode().IsRegular():
			return fmt.Errorf("%s is not a regular file: remove it, or list it in .helmignore", name)
		default:
			err = w.budget.spend(name, info.Size())
			w.names = append(w.names, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
