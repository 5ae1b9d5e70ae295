package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
	"github.com/spf13/cobra"

	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/chart/values"
	"example.com/kubectl-release/pkg/repo"
)

// maxValuesSize bounds a values file, and a file for --set-file.
const maxValuesSize = 64 << 20

// valueFlags are -f, --set and the --set-* flags.
type valueFlags struct {
	files, json, typed, strings, fromFiles, literal []string
}

func (f *valueFlags) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVarP(&f.files, "values", "f", nil, "read values from a YAML file, a URL, or - for standard input; SOPS files are decrypted; later files override earlier ones")
	flags.StringArrayVar(&f.typed, "set", nil, "set values: a.b=1,c[0]=x,d={y,z}")
	flags.StringArrayVar(&f.strings, "set-string", nil, "set values as strings: tag=1.10")
	flags.StringArrayVar(&f.json, "set-json", nil, `set values from JSON: ports=[80,443], or one object {"a":1}`)
	flags.StringArrayVar(&f.fromFiles, "set-file", nil, "set values to the content of files: script=run.sh")
	flags.StringArrayVar(&f.literal, "set-literal", nil, "set one value to a string, with no escapes: 'password=a,b'")
	_ = cmd.MarkFlagFilename("values", "yaml", "yml", "json")
}

// read merges the values in Helm's order, which is by flag and not by place on the command line.
func (f *valueFlags) read(ctx context.Context, a *app, fetch func(context.Context, *app, string) ([]byte, error)) (*values.User, error) {
	user, stdinRead := &values.User{}, false
	read := func(name string) ([]byte, error) {
		switch scheme, _, isURL := strings.Cut(name, "://"); {
		case isURL && (scheme == "http" || scheme == "https" || scheme == "oci"):
			return fetch(ctx, a, name)
		case isURL && isScheme(scheme):
			return a.downloadByPlugin(ctx, name, repo.Access{}, maxValuesSize)
		case strings.TrimSpace(name) != "-":
			return readValuesFile(name)
		case stdinRead:
			return nil, errors.New("standard input (-) can be read only once")
		}
		stdinRead = true
		return readLimited("standard input", a.In)
	}
	addFile := func(name string) error {
		data, err := a.readDecrypted(ctx, name, read)
		if err != nil {
			return fmt.Errorf("read values: %w", err)
		}
		return user.AddFile(valuesLabel(name), data)
	}
	setFile := func(pairs string) error {
		return user.SetFile(pairs, func(name string) ([]byte, error) { return a.readForSetFile(ctx, name, read) })
	}
	for _, step := range []struct {
		arguments []string
		add       func(string) error
	}{
		{f.files, addFile}, {f.json, user.SetJSON}, {f.typed, user.Set}, {f.strings, user.SetString},
		{f.fromFiles, setFile}, {f.literal, user.SetLiteral},
	} {
		for _, argument := range step.arguments {
			if err := step.add(argument); err != nil {
				return nil, err
			}
		}
	}
	return user, nil
}

// valuesLabel names a values file in errors and in the stored origins. It removes a URL's credentials.
func valuesLabel(name string) string {
	name = withoutSecretsScheme(name)
	if address, err := url.Parse(name); err == nil && address.Host != "" {
		address.User, address.RawQuery = nil, ""
		return address.String()
	}
	if strings.TrimSpace(name) == "-" {
		return "stdin"
	}
	return name
}

func readValuesFile(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readLimited(name, file)
}

func readLimited(name string, r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxValuesSize+1))
	if len(data) > maxValuesSize {
		return nil, fmt.Errorf("%s is larger than %d MiB", name, maxValuesSize>>20)
	}
	return data, err
}

// renderFlags adjust how a chart is rendered.
type renderFlags struct {
	skipSchema, enableDNS, subchartNotes bool
	postRenderer                         string
	postRendererArgs                     []string
}

func (f *renderFlags) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.skipSchema, "skip-schema-validation", false, "do not check the values against values.schema.json")
	flags.BoolVar(&f.enableDNS, "enable-dns", false, "allow DNS lookups by the template function getHostByName")
	flags.BoolVar(&f.subchartNotes, "render-subchart-notes", false, "show the notes of subcharts too")
	flags.StringVar(&f.postRenderer, "post-renderer", "", "pipe the rendered manifests through this plugin or program")
	flags.StringArrayVar(&f.postRendererArgs, "post-renderer-args", nil, "an argument for the post-renderer; can be repeated")
}

// options returns the render options, except for the release and the cluster's capabilities.
func (f *renderFlags) options(a *app) (chart.RenderOptions, error) {
	opts := chart.RenderOptions{EnableDNS: f.enableDNS, SubchartNotes: f.subchartNotes}
	if f.postRenderer == "" {
		if len(f.postRendererArgs) > 0 {
			return opts, errors.New("--post-renderer-args needs --post-renderer")
		}
		return opts, nil
	}
	var err error
	opts.PostRender, err = a.postRenderer(f.postRenderer, f.postRendererArgs)
	return opts, err
}

// nameFlags generate a release name when the arguments give none.
type nameFlags struct {
	generate bool
	template string
}

func (f *nameFlags) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&f.generate, "generate-name", "g", false, "generate the release name from the chart's name and the current time")
	cmd.Flags().StringVar(&f.template, "name-template", "", "make the release name from a template: 'web-{{randAlpha 4 | lower}}'")
}

// nameAndChart reads the arguments [NAME] CHART.
func (f *nameFlags) nameAndChart(args []string) (name, ref string, err error) {
	switch ref = args[len(args)-1]; {
	case len(args) > 1 && (f.generate || f.template != ""):
		return "", "", errors.New("give a release name, or --generate-name or --name-template, not both")
	case len(args) > 1:
		name = args[0]
	case f.template != "":
		if name, err = nameFromTemplate(f.template); err != nil {
			return "", "", fmt.Errorf("--name-template: %w", err)
		}
	case f.generate:
		name = generatedName(ref, time.Now())
	default:
		return "", "", errors.New("a release name is needed: put one before the chart, or add --generate-name")
	}
	return name, ref, chart.CheckReleaseName(name)
}

func nameFromTemplate(text string) (string, error) {
	parsed, err := template.New("name").Funcs(sprig.TxtFuncMap()).Parse(text)
	if err != nil {
		return "", err
	}
	var name strings.Builder
	err = parsed.Execute(&name, nil)
	return name.String(), err
}

func generatedName(ref string, now time.Time) string {
	base := strings.ToLower(filepath.Base(ref))
	if end := strings.IndexAny(base, ".:@"); end >= 0 {
		base = base[:end]
	}
	name := fmt.Sprintf("%s-%d", base, now.Unix())
	if chart.CheckReleaseName(name) != nil {
		return fmt.Sprintf("chart-%d", now.Unix())
	}
	return name
}

// kubeVersionFlag is the value of --kube-version.
type kubeVersionFlag struct{ value *chart.KubeVersion }

func (f kubeVersionFlag) String() string { return f.value.Version }
func (f kubeVersionFlag) Type() string   { return "string" }

func (f kubeVersionFlag) Set(text string) (err error) {
	if *f.value = (chart.KubeVersion{}); text != "" {
		*f.value, err = chart.ParseKubeVersion(text)
	}
	return err
}
