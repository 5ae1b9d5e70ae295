package chart

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"example.com/kubectl-release/internal/textenc"
	"example.com/kubectl-release/internal/yamldata"
)

var kustomizationFiles = []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}

func isManifestFile(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
}

// plainChart wraps manifests in a chart that is named after the file or folder that they came from.
func plainChart(origin string, files []File) *Chart {
	if absolute, err := filepath.Abs(origin); err == nil {
		origin = absolute
	}
	name := filepath.Base(origin)
	if isManifestFile(name) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	if printable(&name); strings.Trim(name, `-./\`) == "" || strings.Contains(name, `\`) {
		name = "manifests"
	}
	for i := range files {
		files[i].Data = textenc.UTF8(files[i].Data)
	}
	return &Chart{Metadata: &Metadata{APIVersion: "v2", Name: name, Version: "0.0.0"}, Templates: files, Raw: files, Plain: true}
}

func loadManifestStream(name string, r io.Reader) (*Chart, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxChartSize+1))
	if err != nil {
		return nil, within(name, err)
	}
	if len(data) > maxChartSize {
		return nil, fmt.Errorf("%s is larger than %d MiB", name, maxChartSize>>20)
	}
	if name == "-" {
		name = "stdin"
	}
	if strings.TrimSpace(string(textenc.UTF8(data))) == "" {
		return nil, fmt.Errorf("%s is empty: it holds no chart and no manifests", name)
	}
	return plainChart(name, []File{{filepath.Base(name), data}}), nil
}

func loadManifestFolder(dir string) (*Chart, error) {
	files, err := readFolder(os.DirFS(dir), newBudget(), func(name string, isDir bool) bool {
		return !strings.HasPrefix(path.Base(name), ".") && (isDir || isManifestFile(name))
	})
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, errors.New("the folder has no Chart.yaml, no kustomization.yaml and no .yaml, .yml or .json file")
	}
	for _, file := range files {
		if base := path.Base(file.Name); base == metadataFile || slices.Contains(kustomizationFiles, base) {
			return nil, fmt.Errorf("the folder is not a chart or a kustomization, but it contains %s: use the folder of that file", file.Name)
		}
	}
	return plainChart(dir, files), nil
}

// loadKustomization builds a folder as kubectl kustomize does: no plugins, and no files from outside its root.
func loadKustomization(dir string, decrypt Decrypter) (*Chart, error) {
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	resources, err := krusty.MakeKustomizer(options).Run(decryptingFS{filesys.MakeFsOnDisk(), decrypt}, dir)
	if err != nil && strings.Contains(err.Error(), "--enable-helm") {
		return nil, fmt.Errorf("%s has helmCharts, which kustomize renders by running a program named helm\n"+
			"Run 'kubectl kustomize --enable-helm %[1]s', and pipe its output in, with - as the chart", dir)
	}
	if err != nil {
		return nil, within(dir, err)
	}
	data, err := resources.AsYaml()
	if err != nil {
		return nil, within(dir, err)
	}
	return plainChart(dir, []File{{kustomizationFiles[0], data}}), nil
}

// splitManifests cuts a file that is not a template as kubectl would: at --- lines, or after each JSON object.
// A part lacks its last newline, which it gets back when it is printed or decoded.
func splitManifests(text string) []yamldata.Part {
	if parts := splitJSON(text); parts != nil {
		return parts
	}
	parts := yamldata.Split(text)
	for i := range parts {
		parts[i].Text = strings.TrimSuffix(parts[i].Text, "\n")
	}
	return parts
}

// checkManifest catches what is allowed only in a template: a document that is not an object, and two objects
// with no --- between them, of which YAML would keep the second.
func checkManifest(text string, value any) error {
	kinds, number := 0, 0
	for line := range strings.Lines(text) {
		if number++; strings.HasPrefix(line, "kind:") {
			if kinds++; kinds > 1 {
				return fmt.Errorf("line %d: kind is set twice: put a line with --- between two objects", number)
			}
		}
	}
	_, err := flatten(value)
	return err
}

// splitJSON returns nil unless all of text is JSON objects.
func splitJSON(text string) (parts []yamldata.Part) {
	if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		return nil
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	for offset := 0; ; offset = int(decoder.InputOffset()) {
		var object map[string]any
		if err := decoder.Decode(&object); errors.Is(err, io.EOF) {
			return parts
		} else if err != nil {
			return nil
		}
		// Documents are read as YAML 1.1, which lacks JSON's escapes for emoji. Encoding drops them.
		data, _ := json.MarshalIndent(object, "", "  ") // it was just decoded
		parts = append(parts, yamldata.Part{Text: string(data), Offset: offset})
	}
}
