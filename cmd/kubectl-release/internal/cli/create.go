package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/chart/scaffold"
)

func createCommand(a *app) *cobra.Command {
	var starterName string
	cmd := &cobra.Command{
		Use:   "create FOLDER",
		Short: "Create a new chart",
		Long: `Create a new chart, named after its folder. It has a Deployment, a Service, an optional Ingress, an optional
HorizontalPodAutoscaler and a test. No file is overwritten.`,
		Example: `  kubectl release create web
  kubectl release create charts/api --starter ./our-starter`,
		Args: argsBetween(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			starter, err := loadStarter(starterName)
			if err != nil {
				return fmt.Errorf("--starter: %w", err)
			}
			if err := scaffold.Create(args[0], starter); err != nil {
				return err
			}
			_, err = fmt.Fprintln(a.Out, "Created", view.Line(args[0]))
			return err
		},
	}
	cmd.Flags().StringVarP(&starterName, "starter", "p", "", "copy this chart, with <CHARTNAME> replaced: a path, or a name in Helm's starters folder")
	return cmd
}

func loadStarter(name string) (*chart.Chart, error) {
	if name == "" {
		return nil, nil
	}
	shared := filepath.Join(helmDataHome(), "starters", name)
	if _, err := os.Stat(shared); err == nil && !filepath.IsAbs(name) {
		return chart.Load(shared)
	}
	return chart.Load(name)
}

// helmDataHome is where Helm keeps its starters.
func helmDataHome() string {
	home, _ := os.UserHomeDir()
	base := map[string]string{"darwin": filepath.Join(home, "Library"), "windows": os.Getenv("APPDATA")}[runtime.GOOS]
	base = cmp.Or(os.Getenv("XDG_DATA_HOME"), base, filepath.Join(home, ".local", "share"))
	return cmp.Or(os.Getenv("HELM_DATA_HOME"), filepath.Join(base, "helm"))
}
