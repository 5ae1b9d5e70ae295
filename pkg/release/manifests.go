package release

import (
	"slices"
	"sync"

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

// decoder decodes each distinct document once. Most of an upgrade's documents are those of the revision before it.
type decoder struct {
	seen sync.Map // a document's content -> func() ([]map[string]any, error)
}

func (d *decoder) manifests(documents []chart.Document) ([]apply.Manifest, error) {
	decoded, err := parallel.Map(documents, d.decode)
	return slices.Concat(decoded...), err
}

func (d *decoder) decode(document chart.Document) ([]apply.Manifest, error) {
	decode, _ := d.seen.LoadOrStore(document.Content, sync.OnceValues(document.Objects))
	objects, err := decode.(func() ([]map[string]any, error))()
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

func hookDocument(hook history.Hook) chart.Document {
	return chart.Document{Source: hook.Path, Content: hook.Manifest}
}
