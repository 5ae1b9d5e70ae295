package chart

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// PostRenderFunc rewrites the rendered documents, hooks among them.
type PostRenderFunc func(ctx context.Context, manifests []byte) ([]byte, error)

// PostRenderCommand returns a post-renderer that pipes the documents through a program. Each of env is NAME=value,
// on top of our own environment.
func PostRenderCommand(program string, args, env []string) PostRenderFunc {
	return func(ctx context.Context, manifests []byte) ([]byte, error) {
		var stderr strings.Builder
		cmd := exec.CommandContext(ctx, program, args...)
		cmd.Env = append(cmd.Environ(), env...)
		cmd.Stdin, cmd.Stderr = bytes.NewReader(manifests), &stderr
		output, err := cmd.Output()
		if err != nil {
			return nil, fmt.Errorf("%s: %w%s", program, err, strings.TrimRight("\n"+stderr.String(), "\n"))
		}
		if len(bytes.TrimSpace(output)) == 0 {
			return nil, fmt.Errorf("%s printed nothing: it must write the manifests to standard output", program)
		}
		return output, nil
	}
}

// sourceAnnotation carries each document's file through the post-renderer, under the name that Helm gives it.
const sourceAnnotation = "postrenderer.helm.sh/postrender-filename"

func postRender(ctx context.Context, before *collector, rewrite PostRenderFunc) (*collector, error) {
	var nodes []*yaml.RNode
	for _, e := range before.entries {
		parsed, err := kio.ParseAll(e.part.Text)
		for _, node := range parsed {
			if err == nil {
				err = node.PipeE(yaml.SetAnnotation(sourceAnnotation, e.file.name))
			}
		}
		if err != nil {
			if e.err == nil {
				e.err = err
			}
			return nil, documentError(e, before.redactor)
		}
		nodes = append(nodes, parsed...)
	}
	input, err := kio.StringAll(nodes)
	if err != nil {
		return nil, err
	}
	output, err := rewrite(ctx, []byte(input))
	if err != nil {
		return nil, within("post-renderer", err)
	}
	files, err := regroup(string(output))
	if err != nil {
		return nil, within("the post-renderer's output", err)
	}
	after := newCollector(false, before.decoder, before.redactor)
	for _, file := range files {
		after.add(file)
	}
	after.wait()
	return after, nil
}

// regroup sorts a post-renderer's documents back into their files.
func regroup(output string) ([]renderedFile, error) {
	nodes, err := kio.ParseAll(output)
	if err != nil {
		return nil, err
	}
	byFile := map[string][]*yaml.RNode{}
	for i, node := range nodes {
		name := node.GetAnnotations()[sourceAnnotation]
		if !filepath.IsLocal(name) || strings.Contains(name, "\n") { // it becomes a comment, and a path under --output-dir
			name = fmt.Sprintf("generated-by-postrender-%d.yaml", i)
		}
		if err := node.PipeE(yaml.ClearAnnotation(sourceAnnotation)); err != nil {
			return nil, err
		}
		byFile[name] = append(byFile[name], node)
	}
	var files []renderedFile
	for _, name := range slices.Sorted(maps.Keys(byFile)) {
		text, err := kio.StringAll(byFile[name])
		if err != nil {
			return nil, within(name, err)
		}
		files = append(files, renderedFile{name: name, text: text})
	}
	return files, nil
}
