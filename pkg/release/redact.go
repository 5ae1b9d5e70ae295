package release

import (
	"errors"
	"reflect"
	"slices"

	"example.com/kubectl-release/internal/yamldata"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/redact"
	"example.com/kubectl-release/pkg/rollout"
)

// NoteSecrets tells a redactor what is secret in stored revisions. It returns at once, and the redactor waits for it.
func NoteSecrets(secrets *redact.Redactor, records ...*history.Record) {
	new(decoder).noteSecrets(secrets, records...)
}

func (d *decoder) noteSecrets(secrets *redact.Redactor, records ...*history.Record) {
	for _, record := range records {
		secrets.Go(func() {
			secrets.AddPublic(record.Name, record.Namespace)
			secrets.AddDecrypted(record.Extra.Decrypted...)
			noteGenerated(secrets, record.Extra.Generated)
			secrets.AddValues(record.Config)
			secrets.AddDefaults(record.Chart.Values)
			for _, document := range documentsOf(record) {
				objects, _ := d.Objects(document) // whoever needs the object reports that
				for _, object := range objects {
					secrets.AddObject(object)
				}
			}
		})
	}
}

// noteGenerated matters for a value that is only part of a Secret's, such as a password in a configuration file.
func noteGenerated(secrets *redact.Redactor, notes []chart.GeneratedNote) {
	for _, note := range notes {
		secrets.AddSecret(note.Value, note.Key)
	}
}

func documentsOf(record *history.Record) []chart.Document {
	documents := chart.ParseManifest(record.Manifest)
	for _, hook := range record.Hooks {
		documents = append(documents, hookDocument(hook))
	}
	return documents
}

// noteLiveSecrets tells a redactor what a plan has found in the cluster. Of the objects that stay as they are, only
// a Secret can hold a secret that no revision has.
func noteLiveSecrets(secrets *redact.Redactor, p *plan.Plan) {
	secrets.Go(func() {
		for _, obj := range p.Objects() {
			if obj.GetKind() == kube.Secrets.Kind {
				secrets.AddObject(obj.Object)
			}
		}
		for _, c := range p.Changes {
			if c.Live != nil && c.Writes() {
				secrets.AddObject(c.Live.Object)
			}
		}
	})
}

// decryptedIn returns what a record must keep, so that commands with no values file still know its secrets.
func decryptedIn(secrets *redact.Redactor, record *history.Record) []redact.Field {
	manifests := []string{record.Manifest, record.Info.Notes}
	for _, hook := range record.Hooks {
		manifests = append(manifests, hook.Manifest)
	}
	return secrets.DecryptedIn(record.Config, manifests...)
}

// Redact masks the release's secrets in text.
func (p *Plan) Redact(text string) string { return p.Secrets.Text(text) }

func (p *Plan) redactError(err error) error { return redactError(p.Secrets, err) }

func redactError(secrets *redact.Redactor, err error) error {
	if failure, ok := errors.AsType[*rollout.Failure](err); ok {
		*failure = redact.Strings(secrets, *failure) // in place, since a caller can reach it through the error too
	}
	return secrets.Error(err)
}

// redacted returns the event with all its text masked. Its plan stays whole.
func (e Event) redacted(secrets *redact.Redactor) Event {
	whole := e.Plan
	e.Plan = nil
	e = redact.Strings(secrets, e)
	e.Plan = whole
	return e
}

// Redacted returns a copy of the record that is safe to print in a log.
func (r *Result) Redacted() *history.Record {
	if r.Plan != nil && r.Plan.Secrets != nil {
		return RedactRecord(r.Plan.Secrets, r.Record)
	}
	secrets := &redact.Redactor{}
	NoteSecrets(secrets, r.Record)
	return RedactRecord(secrets, r.Record)
}

// RedactRecord returns a copy of a record whose Secrets are left out, and in which what the redactor knows is masked.
func RedactRecord(secrets *redact.Redactor, stored *history.Record) *history.Record {
	record, documents := *stored, chart.ParseManifest(stored.Manifest)
	for i, document := range documents {
		documents[i].Content = redactDocument(secrets, document)
	}
	record.Hooks = slices.Clone(record.Hooks)
	for i, hook := range record.Hooks {
		record.Hooks[i].Manifest = redactDocument(secrets, hookDocument(hook))
	}
	record.Info = redact.Strings(secrets, record.Info)
	record.Extra.Decrypted, record.Extra.Generated = nil, nil
	record.Content = &history.Content{
		Chart:    history.Chart{Metadata: record.Chart.Metadata, Values: secrets.Values(record.Chart.Values)},
		Config:   secrets.Values(record.Config),
		Manifest: chart.JoinManifest(documents),
	}
	return &record
}

// hiddenSecret replaces a Secret's document, in the words of Helm's --hide-secret.
const hiddenSecret = "# HIDDEN: The Secret output has been suppressed"

// redactDocument re-encodes a document that holds a secret. In its text, a secret may be folded over several
// lines, and a bare *** would not be YAML.
func redactDocument(secrets *redact.Redactor, document chart.Document) string {
	objects, _ := document.Objects()
	if slices.ContainsFunc(objects, func(object map[string]any) bool { return object["kind"] == kube.Secrets.Kind }) {
		return hiddenSecret
	}
	var whole any
	if len(objects) == 1 {
		whole = objects[0]
	} else {
		whole, _ = yamldata.Decode(document.Content, yamldata.Options{Integers: true})
	}
	if safe := secrets.Value("", whole); !reflect.DeepEqual(safe, whole) {
		text, _ := yamldata.Encode(safe) // it was just decoded
		return text
	}
	return secrets.Text(document.Content)
}
