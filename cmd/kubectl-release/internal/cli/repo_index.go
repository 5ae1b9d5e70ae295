package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/internal/atomicfile"
	"example.com/kubectl-release/pkg/repo"
	"example.com/kubectl-release/pkg/repo/index"
)

func repoIndexCommand(a *app) *cobra.Command {
	var url, merge string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "index DIR",
		Short: "Write the index.yaml of a folder of chart archives",
		Long: `Write DIR/index.yaml for the archives in DIR and in the folders directly under it. Any web server can then
serve DIR as a chart repository.`,
		Example: `  kubectl release repo index ./site --url https://charts.example.com
  kubectl release repo index ./new --merge ./site/index.yaml`,
		Args: argsBetween(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			merged, err := readIndexOrNew(merge)
			if err != nil {
				return err
			}
			entries, skipped, err := repo.IndexFolder(args[0], url)
			if err != nil {
				return err
			}
			for _, reason := range skipped {
				a.warn("left out " + reason.Error())
			}
			merged.Add(entries...)
			merged.Generated = time.Now().UTC()
			encode := merged.YAML
			if asJSON {
				encode = func() ([]byte, error) { return json.Marshal(merged) }
			}
			data, err := encode()
			if err != nil {
				return err
			}
			return atomicfile.Write(filepath.Join(args[0], "index.yaml"), data, 0o644)
		},
	}
	cmd.Flags().StringVar(&url, "url", "", "address of the repository (default: relative URLs)")
	cmd.Flags().StringVar(&merge, "merge", "", "existing index file to merge into the new one")
	cmd.Flags().BoolVar(&asJSON, "json", false, "write JSON, which Helm reads faster")
	return cmd
}

// readIndexOrNew treats a missing file as an empty index, so that a script needs no special case for its first run.
func readIndexOrNew(file string) (*index.Index, error) {
	data, err := os.ReadFile(file)
	if file == "" || errors.Is(err, fs.ErrNotExist) {
		return index.New(), nil
	} else if err != nil {
		return nil, err
	}
	parsed, err := index.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return parsed, nil
}
