package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/apply"
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
)

func lastAppliedCommand(a *app) *cobra.Command {
	var shown view.LastApplied
	var format, file string
	cmd := &cobra.Command{
		Use:   "last-applied (KIND/NAME | --live FILE)",
		Short: "Print an object's last-applied annotation, and say whether it is missing or stale",
		Long: `Print the manifest in an object's last-applied annotation. Comments above it say whether the annotation is
current, stale or missing. With -o json, the annotation is printed as it is stored and the comments go to stderr.`,
		Example: `  kubectl release last-applied deployment/web
  kubectl get deployment/web -o yaml --show-managed-fields | kubectl release last-applied --live -`,
		Args:              argsBetween(0, 2),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var schema *merge.Schema
			switch {
			case (file == "") == (len(args) == 0):
				return fmt.Errorf("give either KIND/NAME or --live FILE\nUsage: %s", cmd.UseLine())
			case file != "":
				shown.Object, err = readOneObject(cmd.Context(), a, file)
			default:
				shown.Object, schema, err = getWithSchema(cmd.Context(), a, strings.Join(args, "/"))
			}
			if err != nil {
				return err
			}
			if file == "" {
				a.noteOwners(cmd.Context(), shown.Object)
				a.secrets.AddObject(shown.Object.Object)
			}
			shown.Secrets = a.secrets
			if shown.Audit, err = merge.AuditAnnotation(shown.Object.Object, schema); err != nil {
				return fmt.Errorf("%s: %w\nThe next deploy writes a new annotation", kube.RefOf(shown.Object), err)
			}
			if format == "json" {
				return errors.Join(shown.PrintVerdict(a.ErrOut, a.layout(a.ErrOut)), shown.PrintJSON(a.Out))
			}
			return errors.Join(shown.PrintVerdict(a.Out, a.layout(a.Out)), shown.PrintYAML(a.Out))
		},
	}
	cmd.Flags().StringVar(&file, "live", "", "read the object from a `file`, with no cluster")
	cmd.Flags().BoolVar(&shown.ShowSecrets, "show-secrets", false, "print the values of Secrets")
	addChoiceFlag(cmd, &format, "output", "o", "output format", "yaml", "json")
	return cmd
}

func readOneObject(ctx context.Context, a *app, file string) (*kube.Object, error) {
	manifests, err := readManifests(ctx, a, file)
	if err != nil {
		return nil, err
	}
	if len(manifests) > 1 {
		return nil, fmt.Errorf("%s contains %d objects\nGive a file with one object", file, len(manifests))
	}
	return manifests[0].Object, nil
}

// getWithSchema reads the object that KIND/NAME names. A custom resource comes with its schema, if the cluster
// publishes one.
func getWithSchema(ctx context.Context, a *app, typed string) (*kube.Object, *merge.Schema, error) {
	kind, name, _ := strings.Cut(typed, "/")
	if kind == "" || name == "" || strings.Contains(name, "/") {
		return nil, nil, fmt.Errorf("%q: name the object as KIND/NAME, such as deployment/web", typed)
	}
	client, err := a.cluster()
	if err != nil {
		return nil, nil, err
	}
	discovery, err := client.Discover(ctx)
	if err != nil {
		return nil, nil, err
	}
	res, found := discovery.Find(kind)
	if !found {
		return nil, nil, fmt.Errorf("the cluster has no kind %q\nSee 'kubectl api-resources'", kind)
	}
	obj, err := client.Get(ctx, res, a.namespace(), name)
	if err != nil || merge.IsBuiltIn(res.GVK()) {
		return obj, nil, err
	}
	schemas, err := apply.ReadSchemas(ctx, client, res.GVK().GroupVersion())
	if schemas == nil {
		return obj, nil, err
	}
	return obj, schemas.Kind(res.GVK()), nil
}
