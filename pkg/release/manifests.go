package release

import (
	"cmp"
	"slices"

	"example.com/kubectl-release/internal/parallel"
	"example.com/kubectl-release/pkg/apply"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
)

// Manifests decodes rendered documents into the objects that a plan takes.
func Manifests(documents []chart.Document) ([]apply.Manifest, error) {
	return new(decoder).manifests(documents)
}

// decoder turns documents and records into manifests, whose objects it shares between them.
type decoder struct{ chart.Decoder }

func (d *decoder) manifests(documents []chart.Document) ([]apply.Manifest, error) {
	decoded, err := parallel.Map(documents, d.decode)
	return slices.Concat(decoded...), err
}

func (d *decoder) decode(document chart.Document) ([]apply.Manifest, error) {
	objects, err := d.Objects(document)
	manifests := make([]apply.Manifest, len(objects))
	for i, object := range objects {
		manifests[i] = apply.Manifest{Object: &kube.Object{Object: object}, Source: document.Source}
	}
	return manifests, err
}

func (d *decoder) recorded(record *history.Record) ([]apply.Manifest, error) {
	return d.manifests(chart.ParseManifest(record.Manifest))
}

func (d *decoder) hooks(hooks []history.Hook) ([]apply.Manifest, error) {
	documents := make([]chart.Document, len(hooks))
	for i, hook := range hooks {
		documents[i] = hookDocument(hook)
	}
	return d.manifests(documents)
}

// unplanned returns a plan with no changes that knows a record's objects and hooks. With an error, it knows those
// that could be read.
func (d *decoder) unplanned(record *history.Record) (*apply.Plan, error) {
	objects, err := d.recorded(record)
	hooks, hooksErr := d.hooks(record.Hooks)
	owner := apply.Owner{Name: record.Name, Namespace: record.Namespace}
	return apply.Unplanned(apply.Request{Owner: owner, Desired: objects, Hooks: hooks}), cmp.Or(err, hooksErr)
}

func hookDocument(hook history.Hook) chart.Document {
	return chart.Document{Source: hook.Path, Content: hook.Manifest}
}
