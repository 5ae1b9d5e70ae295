package cli

import (
	"context"
	"errors"
	"fmt"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/kube"
)

// explainLive explains an object in the cluster. args are KIND/NAME, and perhaps the path of a field.
func (o *explainOptions) explainLive(ctx context.Context, a *app, args []string) error {
	if len(args) > 2 || len(args) == 2 && (o.format == "html" || o.view.Compare || o.view.All) {
		return errors.New("give only one path after KIND/NAME; a path cannot be used with --compare, --all or -o html")
	}
	obj, schema, err := getWithSchema(ctx, a, args[0])
	if err != nil {
		return err
	}
	in, err := a.inspector(false, nil)
	if err != nil {
		return err
	}
	if len(args) == 1 {
		live, err := in.Explain(ctx, obj, schema)
		if err != nil {
			return err
		}
		explanation, err := view.NewLiveExplanation(live, o.view)
		if err != nil {
			return err
		}
		return o.show(a, explanation)
	}
	changes, err := in.FieldHistory(ctx, obj, schema, args[1])
	if err != nil {
		return err
	}
	if len(changes) == 0 {
		return fmt.Errorf("no stored revision sets %s in %s\nLeave the path out to see its fields, and who owns them", args[1], kube.RefOf(obj))
	}
	history := view.NewFieldHistory(changes, a.secrets, o.view.ShowSecrets)
	if o.format == "json" {
		return view.JSON(a.Out, history)
	}
	return history.Print(a.Out, a.layout(a.Out))
}
