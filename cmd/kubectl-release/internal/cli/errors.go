package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// withAdvice adds the next step to errors that any command can return.
func withAdvice(err error) string {
	switch {
	case apierrors.IsUnauthorized(err):
		return err.Error() + "\nThe cluster refused your credentials. Log in again, or choose another --context."
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), " cannot "):
		return err.Error() + "\nAsk a cluster administrator for that permission, or choose another --context or --namespace. 'kubectl auth can-i --list' shows what you may do."
	}
	return err.Error()
}

// argsBetween checks the number of arguments, and shows the usage line when it is wrong.
func argsBetween(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("too few arguments\nUsage: %s", cmd.UseLine())
		case len(args) > most:
			return fmt.Errorf("unexpected argument %q\nUsage: %s", args[most], cmd.UseLine())
		}
		return nil
	}
}
