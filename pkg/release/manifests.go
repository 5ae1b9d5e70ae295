package release

import (
	"cmp"
	"slices"
	"strings"

	"example.com/kubectl-release/internal/parallel"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
)

// Manifests decodes rendered documents into the objects that a plan takes.
func Manifests(documents []chart.Document) ([]plan.Manifest, error) {
	return new(decoder).decodeAll(documents)
}

// decoder turns documents and records into manifests, whose objects it shares between them.
type decoder struct{ chart.Decoder }

// manifests returns the objects in the order of their kinds. Documents come in that order, but the items of a List do not.
func (d *decoder) manifests(documents []chart.Document) ([]plan.Manifest, error) {
	manifests, err := d.decodeAll(documents)
	slices.SortStableFunc(manifests, func(a, b plan.Manifest) int {
		return cmp.Compare(chart.InstallRank(a.Object.GetKind()), chart.InstallRank(b.Object.GetKind()))
	})
	return manifests, err
}

func (d *decoder) decodeAll(documents []chart.Document) ([]plan.Manifest, error) {
	decoded, err := parallel.Map(documents, d.decode)
	return slices.Concat(decoded...), err
}

func (d *decoder) decode(document chart.Document) ([]plan.Manifest, error) {
	objects, err := d.Objects(document)
	manifests := make([]plan.Manifest, len(objects))
	for i, object := range objects {
		manifests[i] = plan.Manifest{Object: &kube.Object{Object: object}, Source: document.Source}
	}
	return manifests, err
}

func (d *decoder) recorded(record *history.Record) ([]plan.Manifest, error) {
	return d.manifests(chart.ParseManifest(record.Manifest))
}

// outlines returns enough of the records' objects to start reading them. Decoding a large CRD takes longer than a
// round trip, so its spec is left out. So is a document that cannot be read, which the plan reports.
func (d *decoder) outlines(records []*history.Record) []plan.Revision {
	const large = 32 << 10
	revisions := make([]plan.Revision, len(records))
	for i, record := range records {
		objects, _ := parallel.Map(chart.ParseManifest(record.Manifest), func(document chart.Document) ([]plan.Manifest, error) {
			if len(document.Content) > large {
				document.Content, _, _ = strings.Cut(document.Content, "\nspec:")
			}
			manifests, _ := d.decode(document)
			return manifests, nil
		})
		revisions[i].Objects = slices.Concat(objects...)
		revisions[i].Hooks, _ = d.hooks(withoutTests(record.Hooks))
	}
	return revisions
}

func (d *decoder) hooks(hooks []history.Hook) ([]plan.Manifest, error) {
	documents := make([]chart.Document, len(hooks))
	for i, hook := range hooks {
		documents[i] = hookDocument(hook)
	}
	return d.manifests(documents)
}

func withoutTests(hooks []history.Hook) []history.Hook {
	return slices.DeleteFunc(slices.Clone(hooks), func(hook history.Hook) bool { return slices.Equal(hook.Events, []string{chart.TestHook}) })
}

func hookDocument(hook history.Hook) chart.Document {
	return chart.Document{Source: hook.Path, Content: hook.Manifest}
}
