package repo

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"example.com/kubectl-release/internal/parallel"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/repo/index"
)

// subchart is a chart that lies in charts/.
type subchart struct {
	file     string
	unpacked bool
	*chart.Metadata
}

// readSubcharts skips what is not a chart.
func readSubcharts(dir string) ([]subchart, error) {
	dir = filepath.Join(dir, "charts")
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	found, err := parallel.Map(files, func(file fs.DirEntry) (subchart, error) {
		s, path := subchart{file: file.Name()}, filepath.Join(dir, file.Name())
		if s.file[0] == '.' || s.file[0] == '_' {
			return s, nil
		}
		if archive, err := ReadArchive(path); err != nil {
			s.unpacked = true
			s.Metadata, _, _ = chart.LoadMetadata(path)
		} else if loaded, err := archive.loadChart(); err == nil {
			s.Metadata = loaded.Metadata
		}
		return s, nil
	})
	return slices.DeleteFunc(found, func(s subchart) bool { return s.Metadata == nil }), err
}

// DependencyStatus is a declared dependency, and what charts/ holds of it: "ok" for an archive, "unpacked" for
// a folder, or else "missing", "wrong version" or "invalid version".
type DependencyStatus struct {
	*chart.Dependency
	Status string
}

// ListDependencies compares the dependencies of a chart folder or archive with its charts/. It also names the
// charts there that are not declared, and are still rendered.
func ListDependencies(path string) (declared []DependencyStatus, undeclared []string, err error) {
	metadata, present, err := readParent(path)
	if err != nil {
		return nil, nil, err
	}
	for _, d := range metadata.Dependencies {
		declared = append(declared, DependencyStatus{d, statusOf(d, present)})
	}
	for _, s := range present {
		if !slices.ContainsFunc(metadata.Dependencies, func(d *chart.Dependency) bool { return d.Name == s.Name }) {
			undeclared = append(undeclared, s.Name)
		}
	}
	return declared, undeclared, nil
}

func readParent(path string) (*chart.Metadata, []subchart, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		metadata, _, err := chart.LoadMetadata(path)
		if err != nil {
			return nil, nil, err
		}
		present, err := readSubcharts(path)
		return metadata, present, err
	}
	loaded, err := chart.Load(path)
	if err != nil {
		return nil, nil, err
	}
	var present []subchart
	for _, s := range loaded.Subcharts {
		present = append(present, subchart{unpacked: true, Metadata: s.Metadata})
	}
	return loaded.Metadata, present, nil
}

func statusOf(d *chart.Dependency, present []subchart) string {
	within, err := index.ParseRange(d.Version)
	if err != nil || d.Version == "" {
		return "invalid version"
	}
	status := "missing"
	for _, s := range present {
		switch {
		case s.Name != d.Name:
		case !within.Admits(s.Version):
			status = "wrong version"
		case s.unpacked:
			return "unpacked"
		default:
			return "ok"
		}
	}
	return status
}

// replaceArchives saves archives in charts/, and deletes the other chart archives there, because every chart in
// that folder is rendered. Folders and vendored dependencies stay.
func replaceArchives(dir string, archives []*Archive, present []subchart, wanted []*chart.Dependency) (changes DependencyChanges, err error) {
	dir = filepath.Join(dir, "charts")
	byName := map[string]*Archive{}
	for _, archive := range archives {
		if archive == nil {
			continue
		}
		if other := byName[archive.FileName]; other == nil {
			byName[archive.FileName] = archive
			changes.Saved = append(changes.Saved, archive.FileName)
		} else if !bytes.Equal(other.Data, archive.Data) {
			return DependencyChanges{}, fmt.Errorf("two dependencies are different charts with the same name and version, %s, and a chart cannot tell them apart", archive.FileName)
		}
	}
	for _, name := range changes.Saved {
		if _, err := byName[name].Save(dir); err != nil {
			return DependencyChanges{}, err
		}
	}
	for _, s := range present {
		vendored := slices.ContainsFunc(wanted, func(d *chart.Dependency) bool {
			return d.Repository == "" && statusOf(d, []subchart{s}) == "ok"
		})
		if s.unpacked || vendored || byName[s.file] != nil {
			continue
		}
		if err := os.Remove(filepath.Join(dir, s.file)); err != nil {
			return changes, err
		}
		changes.Removed = append(changes.Removed, s.file)
	}
	return changes, nil
}
