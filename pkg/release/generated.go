package release

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/kube"
)

// renderKeeping renders the chart with the values that it generated for the release before.
func (d *deploy) renderKeeping(ctx context.Context, s *snapshot, in *input, opts chart.RenderOptions) (*chart.Kept, error) {
	earlier := chart.Earlier{
		Now:        time.Now(),
		Read:       func(names []chart.SecretName) (chart.SecretData, error) { return d.readSecrets(ctx, s, names) },
		Regenerate: d.regenerates,
	}
	for _, record := range s.Records {
		earlier.Notes = append(earlier.Notes, record.Extra.Generated...)
		earlier.Manifests = append(earlier.Manifests, record.Manifest)
	}
	if len(d.spec.Regenerate) > 0 && opts.Lookup != nil {
		// A chart that looks up its own Secret generates a new value only if it finds none, and on an upgrade it may refuse
		// to. So its refusals count in a render that sees everything, and not in those that follow.
		if _, err := in.Render(ctx, opts); err != nil {
			return nil, err
		}
	}
	kept, err := in.RenderKeeping(ctx, d.regenerating(opts), earlier)
	if err != nil {
		return nil, err
	}
	return kept, checkRegenerate(d.spec.Regenerate, kept.Secrets)
}

func (d *deploy) regenerates(name chart.SecretName) bool {
	return slices.ContainsFunc(d.spec.Regenerate, secretRef(name).Matches)
}

// regenerating hides the Secrets that --regenerate names from lookup.
func (d *deploy) regenerating(opts chart.RenderOptions) chart.RenderOptions {
	if len(d.spec.Regenerate) > 0 && opts.Lookup != nil {
		opts.Lookup, opts.OnRefusal = hidingSecrets(opts.Lookup, d.regenerates), func(string) {}
	}
	return opts
}

func secretRef(name chart.SecretName) kube.Ref {
	return kube.Ref{Kind: kube.Secrets.Kind, Namespace: name.Namespace, Name: name.Name}
}

func hidingSecrets(lookup chart.LookupFunc, hidden func(chart.SecretName) bool) chart.LookupFunc {
	return func(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error) {
		if kind == kube.Secrets.Kind && hidden(chart.SecretName{Namespace: namespace, Name: name}) {
			return map[string]any{}, nil
		}
		return lookup(ctx, apiVersion, kind, namespace, name)
	}
}

// checkRegenerate refuses a pattern that would replace nothing, or every password at once.
func checkRegenerate(patterns []string, generated []chart.SecretName) error {
	var names []string
	for _, name := range generated {
		names = append(names, secretRef(name).String())
	}
	slices.Sort(names)
	for _, pattern := range patterns {
		matches := func(name chart.SecretName) bool { return secretRef(name).Matches(pattern) }
		if strings.Contains(pattern, "/") && slices.ContainsFunc(generated, matches) {
			continue
		}
		hint := "Leave the flag out, or name such a Secret as Secret/NAME"
		if len(names) > 0 {
			hint = "Name one of: " + strings.Join(slices.Compact(names), ", ")
		}
		return fmt.Errorf("--regenerate %q does not name a Secret for which the chart generates a value\n%s", pattern, hint)
	}
	return nil
}

// readSecrets returns what the Secrets hold now: the live values, which are those that the pods use. A key that is
// not in the cluster, as when a hook's Secret has been deleted, has the value that it was last deployed with.
func (r *Release) readSecrets(ctx context.Context, s *snapshot, names []chart.SecretName) (chart.SecretData, error) {
	data := chart.SecretData{}
	if len(names) == 0 {
		return data, nil
	}
	applied, err := s.applied()
	if err != nil {
		return nil, err
	}
	for i, record := range s.Records {
		hooks, _ := r.decoder.hooks(record.Hooks) // tests too; one that cannot be read has never run
		for _, m := range slices.Concat(hooks, applied[i].Objects) {
			maps.Copy(data, chart.ReadSecret(m.Object.Object, r.namespace))
		}
	}
	live := make([]*kube.Object, len(names))
	var group errgroup.Group
	for i, name := range names {
		group.Go(func() (err error) {
			live[i], err = s.reader.Get(ctx, kube.Secrets, name.Namespace, name.Name)
			if apierrors.IsForbidden(err) {
				return nil // a hook's Secret need not be readable, and the plan reports any other
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, secret := range live {
		if secret != nil {
			maps.Copy(data, chart.ReadSecret(secret.Object, r.namespace))
		}
	}
	return data, nil
}
