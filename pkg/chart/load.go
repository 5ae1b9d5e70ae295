package chart

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"

	"example.com/kubectl-release/internal/parallel"
	"example.com/kubectl-release/internal/textenc"
	"example.com/kubectl-release/internal/yamldata"
	"example.com/kubectl-release/pkg/chart/values"
)

const (
	metadataFile = "Chart.yaml"
	valuesFile   = "values.yaml"
	schemaFile   = "values.schema.json"
)

// Load reads a chart folder, a chart archive, or plain manifests: a file, a folder or a kustomization.
func Load(path string) (*Chart, error) { return load(path, nil) }

// LoadDecrypted is Load for manifests that SOPS may have encrypted.
func LoadDecrypted(path string, decrypt Decrypter) (*Chart, error) {
	c, err := load(path, decrypt)
	if err != nil {
		return nil, err
	}
	return c.Decrypted(decrypt)
}

func load(path string, decrypt Decrypter) (*Chart, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("no chart or manifests at %s: %w", path, fs.ErrNotExist)
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return loadFolder(path, decrypt)
	case slices.Contains(kustomizationFiles, info.Name()):
		return loadKustomization(filepath.Dir(path), decrypt)
	case info.Name() == metadataFile:
		return nil, fmt.Errorf("%s is part of a chart: name its folder, %s", path, filepath.Dir(path))
	}
	return LoadStream(path, file)
}

func loadFolder(dir string, decrypt Decrypter) (*Chart, error) {
	has := func(name string) bool { _, err := os.Lstat(filepath.Join(dir, name)); return err == nil }
	switch {
	case has(metadataFile):
		c, err := newLoader(true).fromFS(os.DirFS(dir))
		return c, within(dir, err)
	case slices.ContainsFunc(kustomizationFiles, has):
		return loadKustomization(dir, decrypt)
	case has(valuesFile) && has("templates") || has("Chart.yml") || has("chart.yaml"):
		return nil, fmt.Errorf("%s looks like a chart, but it has no file named exactly Chart.yaml", dir)
	}
	c, err := loadManifestFolder(dir)
	return c, within(dir, err)
}

// within names the chart or folder that an error is about.
func within(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", name, err)
}

// LoadFS reads the chart at the root of fsys.
func LoadFS(fsys fs.FS) (*Chart, error) { return newLoader(false).fromFS(fsys) }

// LoadArchive reads a gzipped tar archive of a chart.
func LoadArchive(r io.Reader) (*Chart, error) { return newLoader(false).fromArchive(r) }

// LoadStream reads a chart archive or plain manifests from standard input or a download. Name labels the manifests.
func LoadStream(name string, r io.Reader) (*Chart, error) {
	buffered := bufio.NewReaderSize(r, 64<<10)
	magic, _ := buffered.Peek(2) // a failed read fails again below
	if string(magic) == "\x1f\x8b" || strings.HasSuffix(name, ".tgz") || strings.HasSuffix(name, ".tar.gz") {
		c, err := LoadArchive(buffered)
		return c, within(name, err)
	}
	return loadManifestStream(name, buffered)
}

// LoadMetadata reads a folder's Chart.yaml and Chart.lock (or requirements.*) alone, whatever charts/ holds.
func LoadMetadata(dir string) (*Metadata, *Lock, error) {
	c := &Chart{}
	for _, name := range []string{metadataFile, "Chart.lock", "requirements.yaml", "requirements.lock"} {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err == nil {
			c.Raw = append(c.Raw, File{name, data})
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, nil, err
		}
	}
	if err := c.readMetadata(); err != nil {
		return nil, nil, within(dir, err)
	}
	return c.Metadata, c.Lock, nil
}

// MissingDependencies names the declared dependencies that charts/ lacks.
func (c *Chart) MissingDependencies() []string {
	var missing []string
	for _, d := range c.Metadata.Dependencies {
		if !slices.ContainsFunc(c.Subcharts, func(sub *Chart) bool { return sub.Name() == d.Name }) {
			missing = append(missing, d.Name)
		}
	}
	return missing
}

// loader builds one chart of a tree.
type loader struct {
	budget *budget
	local  bool
	depth  int
	// parsed holds, by their text, the values files that the tree's loaders have met.
	parsed *sync.Map
}

func newLoader(local bool) loader {
	return loader{budget: newBudget(), local: local, parsed: &sync.Map{}}
}

// parseValues returns a function that parses a values file, once for all its copies.
func (l loader) parseValues(data []byte) func() (map[string]any, error) {
	parse := sync.OnceValues(func() (map[string]any, error) { return values.Parse(valuesFile, data) })
	known, _ := l.parsed.LoadOrStore(string(data), parse)
	return known.(func() (map[string]any, error))
}

// isValuesFile says whether name is the values.yaml of a chart or of a subchart.
func isValuesFile(name string) bool {
	for {
		rest, inCharts := strings.CutPrefix(name, "charts/")
		if !inCharts {
			return name == valuesFile
		}
		_, name, _ = strings.Cut(rest, "/")
	}
}

func (l loader) fromFS(fsys fs.FS) (*Chart, error) {
	files, err := readFolder(fsys, l.budget, func(string, bool) bool { return true })
	if err != nil {
		return nil, err
	}
	return l.fromFiles(files)
}

func (l loader) fromArchive(r io.Reader) (*Chart, error) {
	l.local = false
	files, err := readArchive(r, l.budget, func(file File) {
		if isValuesFile(file.Name) {
			go func() { _, _ = l.parseValues(file.Data)() }() // while the rest is unpacked
		}
	})
	if err != nil {
		return nil, err
	}
	return l.fromFiles(files)
}

func (l loader) fromFiles(files []File) (*Chart, error) {
	c := &Chart{Raw: files, local: l.local}
	if err := c.readMetadata(); err != nil {
		return nil, err
	}
	if version := c.Metadata.APIVersion; l.depth == 0 && version != "v1" && version != "v2" {
		return nil, fmt.Errorf("%s has apiVersion %q: only v1 and v2 are supported", metadataFile, version)
	}
	entries := c.sortFiles()
	var jobs []func() error
	if data := c.RawFile(valuesFile); data != nil {
		jobs = append(jobs, func() (err error) { c.Values, err = l.parseValues(data)(); return err })
	}
	if len(entries) > 0 {
		c.Subcharts = make([]*Chart, len(entries))
	}
	for i, name := range slices.Sorted(maps.Keys(entries)) {
		jobs = append(jobs, func() (err error) {
			c.Subcharts[i], err = l.subchart(name, entries[name])
			return within("charts/"+name, err)
		})
	}
	if err := parallel.Do(jobs...); err != nil {
		return nil, err
	}
	return c, nil
}

// sortFiles puts each raw file in its place, and returns the files of each entry of charts/.
func (c *Chart) sortFiles() map[string][]File {
	entries := map[string][]File{}
	for _, file := range c.Raw {
		inCharts, isInCharts := strings.CutPrefix(file.Name, "charts/")
		switch name := file.Name; {
		case name == metadataFile || name == "Chart.lock" || name == valuesFile:
		case (name == "requirements.yaml" || name == "requirements.lock") && c.Metadata.APIVersion != "v1":
		case name == schemaFile:
			c.Schema = textenc.UTF8(file.Data)
		case strings.HasPrefix(name, "templates/"):
			c.Templates = append(c.Templates, File{name, textenc.UTF8(file.Data)})
		case isInCharts && path.Ext(name) != ".prov":
			if entry, rest, _ := strings.Cut(inCharts, "/"); entry[0] != '_' && entry[0] != '.' {
				entries[entry] = append(entries[entry], File{rest, file.Data})
			}
		default:
			c.Files = append(c.Files, file)
		}
	}
	return entries
}

func (l loader) subchart(name string, files []File) (*Chart, error) {
	if l.depth++; l.depth > maxChartDepth {
		return nil, fmt.Errorf("subcharts are nested more than %d levels deep", maxChartDepth)
	}
	switch isFile, isArchive := files[0].Name == "", path.Ext(name) == ".tgz"; {
	case isFile && isArchive:
		return l.fromArchive(bytes.NewReader(files[0].Data))
	case isFile || isArchive:
		return nil, errors.New("charts/ may hold only chart folders and .tgz files: remove it, or start its name with _")
	}
	return l.fromFiles(files)
}

func (c *Chart) readMetadata() error {
	if c.RawFile(metadataFile) == nil {
		return errors.New("there is no Chart.yaml (or .helmignore hides it)")
	}
	c.Metadata = &Metadata{}
	err := cmp.Or(c.decodeFile(metadataFile, c.Metadata), c.decodeFile("requirements.yaml", c.Metadata),
		c.decodeFile("Chart.lock", &c.Lock), c.decodeFile("requirements.lock", &c.Lock))
	if err != nil {
		return err
	}
	c.Metadata.APIVersion = cmp.Or(c.Metadata.APIVersion, "v1")
	return within(metadataFile, c.Metadata.Validate())
}

func (c *Chart) decodeFile(name string, into any) error {
	data := textenc.UTF8(c.RawFile(name))
	if data == nil {
		return nil
	}
	err := yaml.Unmarshal(data, into)
	if err == nil {
		return nil
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s: %s cannot be of type %s", name, cmp.Or(mismatch.Field, "the file"), mismatch.Value)
	}
	return yamldata.Part{Text: string(data)}.Locate(name, string(data), errors.Unwrap(err))
}
