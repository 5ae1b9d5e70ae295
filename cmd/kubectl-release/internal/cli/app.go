package cli

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"example.com/kubectl-release/cmd/kubectl-release/internal/plugin"
	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/redact"
	"example.com/kubectl-release/pkg/release"
)

// app holds what all commands share: the streams, the global flags and the connection that they describe.
type app struct {
	genericiooptions.IOStreams
	// program is the name or the path by which we were run.
	program string
	// globalFlags are the flags that every command takes.
	globalFlags *pflag.FlagSet
	// plugins reads Helm's plugins on first use.
	plugins func() *plugin.Installed

	kubeFlags *genericclioptions.ConfigFlags
	qps       float32
	burst     int
	color     string
	debug     bool
	repoPaths repoPathFlags

	// secrets collects every secret of the run. masked holds stdout and stderr, with those secrets masked.
	secrets *redact.Redactor
	masked  []*redact.Writer

	// cluster connects on first use, so that commands with no need of a cluster read no kubeconfig.
	cluster func() (*kube.Client, error)
	// onWarning prints server warnings. A live display replaces it, so that they do not break its redrawn lines.
	onWarning func(text string)

	// showsProgress is set once a command has started its display, and result is what its operation has returned.
	showsProgress bool
	result        *release.Result
}

// helmSpellings maps Helm's names for the kubeconfig flags to kubectl's.
var helmSpellings = map[string]string{
	"kube-context":         "context",
	"kube-apiserver":       "server",
	"kube-as-user":         "as",
	"kube-as-group":        "as-group",
	"kube-ca-file":         "certificate-authority",
	"kube-token":           "token",
	"kube-tls-server-name": "tls-server-name",
	"colour":               "color",
}

// helmVariables maps Helm's environment variables to the flags whose defaults they set.
var helmVariables = map[string]string{
	"HELM_NAMESPACE":                    "namespace",
	"HELM_KUBECONTEXT":                  "context",
	"HELM_KUBEAPISERVER":                "server",
	"HELM_KUBEASUSER":                   "as",
	"HELM_KUBEASGROUPS":                 "as-group",
	"HELM_KUBECAFILE":                   "certificate-authority",
	"HELM_KUBETOKEN":                    "token",
	"HELM_KUBETLS_SERVER_NAME":          "tls-server-name",
	"HELM_KUBEINSECURE_SKIP_TLS_VERIFY": "kube-insecure-skip-tls-verify",
	"HELM_QPS":                          "qps",
	"HELM_BURST_LIMIT":                  "burst-limit",
	"HELM_DEBUG":                        "debug",
	"HELM_COLOR":                        "color",
}

func newApp(streams genericiooptions.IOStreams) *app {
	a := &app{IOStreams: streams, kubeFlags: genericclioptions.NewConfigFlags(true), color: "auto", secrets: &redact.Redactor{}}
	a.maskOutput()
	a.kubeFlags.CacheDir = nil // discovery is one round trip, and is never cached
	a.cluster = sync.OnceValues(a.connect)
	a.plugins = sync.OnceValue(findPlugins)
	a.onWarning = a.warn
	return a
}

func (a *app) addFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	a.globalFlags = flags
	a.kubeFlags.AddFlags(flags)
	// A command that takes a chart shadows --insecure-skip-tls-verify with Helm's flag of that name, which is
	// about the repository and must not switch off the checks on the cluster. This name always means the cluster.
	flags.BoolVar(a.kubeFlags.Insecure, "kube-insecure-skip-tls-verify", false, "do not check the API server's certificate")
	flags.Float32Var(&a.qps, "qps", 0, "maximum requests per second to the API server; 0 means no client-side limit")
	flags.IntVar(&a.burst, "burst-limit", 100, "maximum requests in a burst, with --qps")
	flags.Var(choice{&a.color, []string{"auto", "always", "never"}}, "color", "colour the output: auto, always, never")
	flags.BoolVar(&a.debug, "debug", false, "log each request to the API server; the same as -v 6")
	a.repoPaths.addFlags(flags)

	logFlags := flag.NewFlagSet("klog", flag.ContinueOnError)
	klog.InitFlags(logFlags)
	verbosity := flags.IntP("v", "v", 0, "log level, as in kubectl: 6 shows each request; bodies are never logged")

	root.SetGlobalNormalizationFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(cmp.Or(helmSpellings[name], name))
	})
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if show, _ := cmd.Flags().GetBool("show-secrets"); show { // a command without the flag gives false
			a.Out, a.ErrOut = redact.Unmasked(a.Out), redact.Unmasked(a.ErrOut)
		}
		if err := readHelmVariables(flags); err != nil {
			return err
		}
		if a.debug {
			*verbosity = max(*verbosity, 6)
		}
		// From level 8 on, client-go prints bodies, which hold Secrets.
		return logFlags.Set("v", fmt.Sprint(min(*verbosity, 7)))
	}
}

func readHelmVariables(flags *pflag.FlagSet) error {
	for variable, name := range helmVariables {
		text := os.Getenv(variable)
		if text == "" || flags.Changed(name) {
			continue
		}
		values := []string{text}
		if name == "as-group" {
			values = strings.Split(text, ",")
		}
		for _, value := range values {
			if err := flags.Set(name, value); err != nil {
				return fmt.Errorf("%s: %w", variable, err)
			}
		}
	}
	return nil
}

func (a *app) connect() (*kube.Client, error) {
	if raw, err := a.kubeFlags.ToRawKubeConfigLoader().RawConfig(); err == nil && len(raw.Clusters) == 0 &&
		*a.kubeFlags.APIServer == "" && os.Getenv("KUBERNETES_SERVICE_HOST") == "" {
		return nil, errors.New("no cluster is configured\nPoint --kubeconfig or KUBECONFIG at a kubeconfig, or put one in " + clientcmd.RecommendedHomeFile)
	}
	config, err := a.kubeFlags.ToRESTConfig()
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	config.QPS, config.Burst, config.WarningHandler = a.qps, a.burst, a
	return kube.New(config)
}

// namespace is the one from -n, HELM_NAMESPACE or the kubeconfig's context, and otherwise "default".
func (a *app) namespace() string {
	if *a.kubeFlags.Namespace != "" {
		return *a.kubeFlags.Namespace
	}
	// A kubeconfig that cannot be read is reported by the commands that need it.
	namespace, _, _ := a.kubeFlags.ToRawKubeConfigLoader().Namespace()
	return cmp.Or(namespace, "default")
}

// HandleWarningHeader receives the API server's warnings.
func (a *app) HandleWarningHeader(_ int, _, text string) { a.onWarning(text) }

func (a *app) warn(text string) { _, _ = fmt.Fprintln(a.ErrOut, "Warning:", view.Text(text)) }

// style says how to colour what goes to w.
func (a *app) style(w io.Writer) view.Style {
	if a.color == "auto" {
		return view.Style{Color: isTerminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
	}
	return view.Style{Color: a.color == "always"}
}

func isTerminal(stream any) bool {
	file, ok := fileOf(stream)
	return ok && term.IsTerminal(int(file.Fd()))
}
