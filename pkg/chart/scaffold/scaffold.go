// Package scaffold writes the files of a new chart.
package scaffold

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/yaml"

	"example.com/kubectl-release/pkg/chart"
)

//go:embed all:starter
var builtIn embed.FS

// placeholder is what Helm's starters write for the name of the new chart.
const placeholder = "<CHARTNAME>"

// Create writes a chart into dir, and names it after dir. It copies starter or, if that is nil, a chart for a web
// service. It overwrites nothing: if one of the files exists, none is written.
func Create(dir string, starter *chart.Chart) error {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	name := filepath.Base(absolute)
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	if len(name) > 250 || strings.Trim(name, allowed) != "" {
		return fmt.Errorf("a chart cannot be named %q: use letters, digits, dots, dashes and underscores", name)
	}
	files, err := filesFor(name, starter)
	if err != nil {
		return err
	}
	for _, file := range files {
		path := filepath.Join(dir, file.Name)
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s exists already: choose another name, or move it", path)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for _, file := range files {
		path := filepath.Join(dir, file.Name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, file.Data, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func filesFor(name string, starter *chart.Chart) (files []chart.File, err error) {
	if starter == nil {
		root, _ := fs.Sub(builtIn, "starter") // the name is valid
		if starter, err = chart.LoadFS(root); err != nil {
			return nil, err
		}
	}
	if starter.Plain {
		return nil, errors.New("a starter must be a chart, with a Chart.yaml")
	}
	for _, file := range starter.Raw {
		switch {
		case file.Name == "Chart.yaml":
			file.Data, err = yaml.Marshal(chart.Metadata{
				APIVersion: "v2", Name: name, Description: "A chart for " + name, Type: "application",
				Version: "0.1.0", AppVersion: starter.Metadata.AppVersion, Dependencies: starter.Metadata.Dependencies,
			})
			if err != nil {
				return nil, err
			}
		case file.Name == "values.yaml" || strings.HasPrefix(file.Name, "templates/"):
			file.Data = bytes.ReplaceAll(file.Data, []byte(placeholder), []byte(name))
		}
		files = append(files, file)
	}
	return files, nil
}
