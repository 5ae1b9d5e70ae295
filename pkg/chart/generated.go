package chart

import (
	"context"
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/internal/yamldata"
	"example.com/kubectl-release/pkg/chart/internal/engine"
	"example.com/kubectl-release/pkg/chart/internal/generated"
)

type (
	// Earlier is what a release holds before a deploy.
	Earlier = generated.Earlier
	// GeneratedNote is what a revision records of a generated value. It is as secret as the value.
	GeneratedNote = generated.Note
	// SecretName is the namespace and the name of a Secret.
	SecretName = generated.Secret
	// SecretData holds the decoded values of Secrets, by Secret and key.
	SecretData = generated.Data
)

// Kept is a render in which the values that the chart generates for its Secrets are those of the deploy before.
type Kept struct {
	*Rendered
	// Secrets are those that hold generated values.
	Secrets []SecretName
	// Generated is for the next deploy's Earlier.Notes.
	Generated []GeneratedNote
	// Notices say why generated values change.
	Notices []string
}

// RenderKeeping is Render for a deploy: a random value that reaches a Secret is generated only once for a release.
// It may run the templates, and the post-renderer, more than once.
func (p *Prepared) RenderKeeping(ctx context.Context, opts RenderOptions, earlier Earlier) (*Kept, error) {
	if opts.Decoder == nil {
		opts.Decoder = new(Decoder)
	}
	result, err := generated.Keep(func(observer engine.Observer) (generated.Output, error) {
		opts.observer = observer
		rendered, err := p.Render(ctx, opts)
		return output{rendered, opts.Decoder, opts.Release.Namespace}, err
	}, earlier)
	if err != nil {
		return nil, err
	}
	out := result.Output.(output)
	for _, substitute := range result.Substitutes {
		out.Notes = strings.ReplaceAll(out.Notes, substitute, "(unchanged)")
	}
	if len(result.Overrides) > 0 {
		err = out.override(result.Overrides)
	}
	return &Kept{Rendered: out.Rendered, Secrets: result.Generated, Generated: result.Notes, Notices: result.Notices}, err
}

// ReadSecret returns the values of an object if it is a Secret. namespace is used if the object has none.
func ReadSecret(object map[string]any, namespace string) SecretData {
	if object["kind"] != "Secret" || object["apiVersion"] != "v1" {
		return nil
	}
	if own, _ := yamldata.Text(nested.Get[any](object, "metadata", "namespace")); own != "" {
		namespace = own
	}
	secret, data := SecretName{Namespace: namespace, Name: nested.Get[string](object, "metadata", "name")}, SecretData{}
	for key, value := range nested.Get[map[string]any](object, "data") {
		text, _ := yamldata.Text(value)
		decoded, _ := base64.StdEncoding.DecodeString(text) // the server refuses what is not base64
		data[generated.Key{Secret: secret, Key: key}] = string(decoded)
	}
	for key, value := range nested.Get[map[string]any](object, "stringData") {
		data[generated.Key{Secret: secret, Key: key}], _ = yamldata.Text(value)
	}
	return data
}

// output is a generated.Output.
type output struct {
	*Rendered
	decoder   *Decoder
	namespace string
}

func (o output) documents() []*Document {
	var documents []*Document
	for i := range o.Hooks {
		documents = append(documents, &o.Hooks[i].Document)
	}
	for i := range o.Documents {
		documents = append(documents, &o.Documents[i])
	}
	return documents
}

func (o output) Texts() (objects []string, notes string) {
	for _, document := range o.documents() {
		objects = append(objects, document.Content)
	}
	return objects, o.Notes
}

func (o output) Secrets() SecretData {
	data := SecretData{}
	for _, document := range o.documents() {
		objects, _ := o.decoder.Objects(*document) // the plan reports a document that is not an object
		for _, object := range objects {
			maps.Copy(data, ReadSecret(object, o.namespace))
		}
	}
	return data
}

// override re-encodes the documents that hold one of the keys.
func (o output) override(values SecretData) error {
	for _, document := range o.documents() {
		objects, _ := o.decoder.Objects(*document)
		objects, changed := slices.Clone(objects), false
		for i := range objects {
			for key := range ReadSecret(objects[i], o.namespace) {
				if value, ok := values[key]; ok {
					objects[i], changed = withSecretValue(objects[i], key.Key, value), true
				}
			}
		}
		if !changed {
			continue
		}
		var whole any = objects[0]
		if len(objects) > 1 {
			whole = map[string]any{"apiVersion": "v1", "kind": "List", "items": objects}
		}
		text, err := yamldata.Encode(whole)
		if err != nil {
			return within(document.Source, err)
		}
		document.Content = strings.TrimSuffix(text, "\n")
	}
	o.Manifest = JoinManifest(o.Documents)
	return nil
}

func withSecretValue(secret map[string]any, key, value string) map[string]any {
	if nested.Get[any](secret, "stringData", key) != nil {
		return nested.With(secret, value, "stringData", key)
	}
	return nested.With(secret, base64.StdEncoding.EncodeToString([]byte(value)), "data", key)
}
