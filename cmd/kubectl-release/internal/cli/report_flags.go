package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/internal/words"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/kube"
)

// reportFlags choose what diff and drift show.
type reportFlags struct {
	only, skip   []string
	contextLines uint16
}

func (f *reportFlags) addFlags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&f.only, "only", nil, "show only objects of this `KIND[/NAME]`; may be repeated")
	flags.StringSliceVar(&f.skip, "skip", nil, "leave out objects of this `KIND[/NAME]`; may be repeated")
	flags.Uint16VarP(&f.contextLines, "context-lines", "C", defaultContextLines, "`number` of unchanged lines around each change in a long value")
}

func (f *reportFlags) options(showSecrets bool) view.ReportOptions {
	return view.ReportOptions{ShowSecrets: showSecrets, Only: f.only, Skip: f.skip}
}

func (f *reportFlags) layout(a *app) view.Layout {
	layout := a.layout(a.Out)
	layout.ContextLines, layout.Whole = int(f.contextLines), len(f.only) > 0
	return layout
}

// resolve replaces kubectl's other names for a kind, such as deploy or crds, with the kind. It refuses a filter that
// names no kind, and an --only that selects none of refs, since a typing mistake would look like "no differences".
func (f *reportFlags) resolve(ctx context.Context, a *app, refs []kube.Ref) error {
	for _, filter := range []struct {
		flag     string
		patterns []string
	}{{"only", f.only}, {"skip", f.skip}} {
		for i, typed := range filter.patterns {
			pattern, isKind, err := withKind(ctx, a, typed, refs)
			selects := slices.ContainsFunc(refs, func(ref kube.Ref) bool { return ref.Matches(pattern) })
			switch {
			case err != nil:
				return fmt.Errorf("--%s %s: look up the kind: %w", filter.flag, typed, err)
			case filter.flag == "only" && !selects:
				return fmt.Errorf("--only %s matches no object\nChoose from: %s", typed, choices(pattern, refs))
			case !isKind:
				return fmt.Errorf("--skip %s names no kind of this release or this cluster\nChoose from: %s", typed, choices(pattern, refs))
			}
			filter.patterns[i] = pattern
		}
	}
	return nil
}

// withKind asks the cluster only about a name that is not the kind of one of refs.
func withKind(ctx context.Context, a *app, pattern string, refs []kube.Ref) (resolved string, isKind bool, err error) {
	parts := strings.Split(pattern, "/")
	at := max(len(parts)-2, 0)
	if slices.ContainsFunc(refs, func(ref kube.Ref) bool { return ref.Matches(parts[at]) }) {
		return pattern, true, nil
	}
	client, err := a.cluster()
	if err != nil {
		return pattern, false, err
	}
	discovery, err := client.Discover(ctx)
	if err != nil {
		return pattern, false, err
	}
	resource, found := discovery.Find(parts[at])
	if found {
		parts[at] = resource.Kind + "." + resource.Group
	}
	return strings.Join(parts, "/"), found, nil
}

// choices names the objects of the pattern's kind, or else the kinds.
func choices(pattern string, refs []kube.Ref) string {
	const shown = 30
	kind, _, _ := strings.Cut(pattern, "/")
	var kinds, named []string
	for _, ref := range refs {
		kinds = append(kinds, ref.Kind)
		if ref.Matches(kind) {
			named = append(named, ref.String())
		}
	}
	if len(named) == 0 {
		slices.Sort(kinds)
		named = slices.Compact(kinds)
	}
	return strings.Join(words.Shorten(named, shown), ", ")
}

func refsOf(changes []*plan.Change) []kube.Ref {
	refs := make([]kube.Ref, len(changes))
	for i, c := range changes {
		refs[i] = c.Ref
	}
	return refs
}
