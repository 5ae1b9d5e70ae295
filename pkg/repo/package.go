package repo

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"sigs.k8s.io/yaml"

	"example.com/kubectl-release/internal/textenc"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/repo/provenance"
)

// Package makes the archive of a chart. The same chart always gives the same bytes: no time, owner or mode of a
// file gets in. Chart.yaml is written from c.Metadata. The other files are c.Raw, if the chart was loaded.
// The variable SOURCE_DATE_EPOCH, if set, gives the time of each file and of the lock.
func Package(c *chart.Chart) (*Archive, error) {
	if c.Plain {
		return nil, errors.New("plain manifests cannot be packaged: there is no Chart.yaml\nStart a chart with 'kubectl release create'")
	}
	if missing := c.MissingDependencies(); len(missing) > 0 {
		return nil, fmt.Errorf("charts/ lacks the dependencies %s\nAdd --dependency-update, or run 'kubectl release dependency build'", strings.Join(missing, ", "))
	}
	files, err := filesOf(c)
	if err != nil {
		return nil, err
	}
	modified, err := stampFiles(files, c)
	if err != nil {
		return nil, err
	}
	// Chart.yaml comes first, for the programs that read no further.
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(name string) bool { return name == "Chart.yaml" })
	var data bytes.Buffer
	zipper := gzip.NewWriter(&data)
	writer := tar.NewWriter(zipper)
	for _, name := range slices.Insert(names, 0, "Chart.yaml") {
		header := &tar.Header{Name: path.Join(c.Name(), name), Size: int64(len(files[name])), Mode: 0o644, ModTime: modified}
		if err := writer.WriteHeader(header); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if _, err := writer.Write(files[name]); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(writer.Close(), zipper.Close()); err != nil {
		return nil, err
	}
	return &Archive{FileName: fileName(c.Metadata), Data: data.Bytes()}, nil
}

// stampFiles returns the time for the files of an archive. If that is SOURCE_DATE_EPOCH, the lock gets it too.
func stampFiles(files map[string][]byte, c *chart.Chart) (time.Time, error) {
	epoch := os.Getenv("SOURCE_DATE_EPOCH")
	if epoch == "" {
		return time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC), nil // tar warns of 1970
	}
	seconds, err := strconv.ParseUint(epoch, 10, 63)
	if err != nil {
		return time.Time{}, fmt.Errorf("SOURCE_DATE_EPOCH is %q\nSet it to a number of seconds since 1970, or unset it", epoch)
	}
	stamp := time.Unix(int64(seconds), 0).UTC()
	if c.Lock != nil {
		lock := *c.Lock
		lock.Generated = stamp
		files[lockFileName(c.Metadata)], err = yaml.Marshal(lock)
	}
	return stamp, err
}

// filesOf returns the content of each file in a chart's archive, by name.
func filesOf(c *chart.Chart) (map[string][]byte, error) {
	if err := c.Metadata.Validate(); err != nil {
		return nil, fmt.Errorf("the chart's metadata: %w", err)
	}
	files := map[string][]byte{}
	for _, file := range c.Raw {
		if files[file.Name] = file.Data; path.Base(file.Name) == "values.yaml" && isChartRoot(path.Dir(file.Name)) {
			files[file.Name] = textenc.UTF8(file.Data) // Helm cannot read values in UTF-16
		}
	}
	// A chart that is packaged into its own folder must not include its previous archive.
	delete(files, fileName(c.Metadata))
	delete(files, fileName(c.Metadata)+provenance.Extension)
	if len(c.Raw) == 0 {
		if err := addParts(files, c); err != nil {
			return nil, err
		}
	}
	metadata := *c.Metadata
	if files["requirements.yaml"] != nil {
		metadata.Dependencies = nil
	}
	var err error
	files["Chart.yaml"], err = yaml.Marshal(metadata)
	return files, err
}

func isChartRoot(dir string) bool { return dir == "." || path.Base(path.Dir(dir)) == "charts" }

// addParts gives files to a chart that a program has built.
func addParts(files map[string][]byte, c *chart.Chart) (err error) {
	for _, file := range slices.Concat(c.Templates, c.Files) {
		files[file.Name] = file.Data
	}
	if c.Schema != nil {
		files["values.schema.json"] = c.Schema
	}
	if c.Values != nil {
		if files["values.yaml"], err = yaml.Marshal(c.Values); err != nil {
			return err
		}
	}
	if c.Lock != nil {
		if files[lockFileName(c.Metadata)], err = yaml.Marshal(c.Lock); err != nil {
			return err
		}
	}
	for _, subchart := range c.Subcharts {
		archive, err := Package(subchart)
		if err != nil {
			return err
		}
		files["charts/"+archive.FileName] = archive.Data
	}
	return nil
}
