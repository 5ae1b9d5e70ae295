package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
)

// completeFrom offers the candidates that begin with the typed word. A shell has nowhere to show an error, and
// must not hang on a cluster that is down.
func completeFrom(cmd *cobra.Command, typed string, find func(context.Context) ([]string, error)) ([]string, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), 3*time.Second)
	defer cancel()
	var matches []string
	if readHelmVariables(cmd.Root().PersistentFlags()) == nil {
		candidates, _ := find(ctx)
		for _, candidate := range candidates {
			if strings.HasPrefix(candidate, typed) {
				matches = append(matches, candidate)
			}
		}
	}
	return matches, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) releaseIndex(ctx context.Context) ([]*history.History, error) {
	store, err := a.store(a.namespace())
	if err != nil {
		return nil, err
	}
	return store.Index(ctx)
}

// completeReleases completes a release name in any position.
func (a *app) completeReleases(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return completeFrom(cmd, typed, func(ctx context.Context) (names []string, err error) {
		releases, err := a.releaseIndex(ctx)
		for _, h := range releases {
			names = append(names, fmt.Sprintf("%s\trevision %d, %s", h.Name, h.Latest().Version, h.Latest().Status))
		}
		return names, err
	})
}

// completeRevisions completes a revision of the release that the first argument names.
func (a *app) completeRevisions(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	return completeFrom(cmd, typed, func(ctx context.Context) (versions []string, err error) {
		releases, err := a.releaseIndex(ctx)
		for _, h := range releases {
			if len(args) > 0 && h.Name == args[0] {
				for _, revision := range h.Revisions {
					versions = append(versions, fmt.Sprintf("%d\t%s", revision.Version, revision.Status))
				}
			}
		}
		return versions, err
	})
}

func (a *app) completeNamespaces(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return completeFrom(cmd, typed, func(ctx context.Context) (names []string, err error) {
		client, err := a.cluster()
		if err != nil {
			return nil, err
		}
		list, err := client.List(ctx, kube.Namespaces, "", kube.ListOptions{})
		if err != nil {
			return nil, err
		}
		for _, namespace := range list.Items {
			names = append(names, namespace.GetName())
		}
		return names, nil
	})
}

// completeArgs completes each argument with the function in its position. A nil one completes file names.
func completeArgs(positions ...cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		switch {
		case len(args) >= len(positions):
			return nil, cobra.ShellCompDirectiveNoFileComp
		case positions[len(args)] == nil:
			return nil, cobra.ShellCompDirectiveDefault
		}
		return positions[len(args)](cmd, args, typed)
	}
}
