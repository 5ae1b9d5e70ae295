package release

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

// redactedError is an error whose text is safe to publish.
type redactedError struct {
	text  string
	cause error
}

func (e *redactedError) Error() string { return e.text }
func (e *redactedError) Unwrap() error { return e.cause }

func (p *Plan) redactError(err error) error {
	if failure, ok := errors.AsType[*rollout.Failure](err); ok {
		failure.Redact(p.Redact) // in place, since a caller can reach it through the error too
	}
	return &redactedError{text: p.Redact(err.Error()), cause: err}
}

// emit sends an operation's event with the values of Secrets masked.
func (op *operation) emit(event Event) {
	mask := op.plan.Redact
	event.Message = mask(event.Message)
	switch {
	case event.Failure != nil:
		event.Failure.Redact(mask)
	case event.Rollout != nil:
		event.Rollout = new(event.Rollout.Redacted(mask))
	case event.Hook != nil:
		for i, c := range event.Hook.Logs {
			event.Hook.Logs[i] = c.Redacted(mask)
		}
	}
	op.Release.emit(event)
}

func (op *operation) notice(text string) { op.emit(Event{Type: EventNotice, Message: text}) }

// redactor masks the values of Secrets. It reads them on first use.
type redactor struct {
	objects []*kube.Object
	records []*history.Record
	// public is text that anyone can read. A Secret's value that occurs in it is not masked.
	public string

	once     sync.Once
	replacer *strings.Replacer
}

// Redact masks in text the values of the Secrets that the plan knows, plain or in base64.
func (p *Plan) Redact(text string) string {
	if text == "" {
		return ""
	}
	r := &p.secrets
	r.once.Do(func() {
		objects := slices.Concat(r.objects, p.Objects())
		for _, record := range r.records {
			manifests, _ := new(decoder).recorded(record)
			hooks, _ := new(decoder).hooks(record.Hooks)
			for _, m := range slices.Concat(manifests, hooks) {
				objects = append(objects, m.Object)
			}
		}
		r.replacer = secretReplacer(objects, []string{r.public, p.Name, p.Namespace})
	})
	return r.replacer.Replace(text)
}

// secretReplacer passes over the values that hide nothing, because masking each "1", or a user name that is also the
// release's, would only make text unreadable.
func secretReplacer(objects []*kube.Object, public []string) *strings.Replacer {
	const shortest, shortestLine = 4, 16
	var values []string
	for _, obj := range objects {
		if public = append(public, obj.GetName()); obj.GetKind() == kube.Secrets.Kind {
			for _, value := range merge.SecretValues(obj.Object) {
				values = append(values, value, strings.TrimSpace(value)) // a program may drop the newline of a file
				// The tail of a log may begin in the middle of a key, and a logger may put a prefix on each line.
				for line := range strings.Lines(value) {
					if line = strings.TrimSpace(line); len(line) >= shortestLine {
						values = append(values, line)
					}
				}
			}
		}
	}
	known := strings.Join(public, "\x00")
	slices.SortFunc(values, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	var pairs []string
	for _, value := range slices.Compact(values) {
		if len(value) >= shortest && !strings.Contains(known, value) {
			quoted := strconv.Quote(value)
			pairs = append(pairs, value, "***", quoted[1:len(quoted)-1], "***")
		}
	}
	return strings.NewReplacer(pairs...)
}

// knowing returns a plan that is only good for masking the Secrets of a record and of some objects.
func knowing(record *history.Record, objects ...*kube.Object) *Plan {
	p := &Plan{Plan: &plan.Plan{}, Name: record.Name, Namespace: record.Namespace}
	p.secrets.records, p.secrets.objects = []*history.Record{record}, objects
	return p
}

// Redactor returns a function that masks the values of a record's Secrets. It reads the record on first use.
func Redactor(record *history.Record) func(string) string { return knowing(record).Redact }

// hiddenSecret stands for a Secret's document, in the words of Helm's --hide-secret.
const hiddenSecret = "# HIDDEN: The Secret output has been suppressed"

// Redacted returns a copy of the record that is safe to print in a log: its Secrets are left out, and their
// values are masked in the rest.
func (r *Result) Redacted() *history.Record {
	record, documents := *r.Record, chart.ParseManifest(r.Record.Manifest)
	record.Hooks = slices.Clone(record.Hooks)
	hide := func(document chart.Document) string {
		if !strings.Contains(document.Content, kube.Secrets.Kind) {
			return document.Content
		}
		objects, _ := new(decoder).decode(document)
		if !slices.ContainsFunc(objects, func(m plan.Manifest) bool { return m.Object.GetKind() == kube.Secrets.Kind }) {
			return document.Content
		}
		return hiddenSecret
	}
	for i, document := range documents {
		documents[i].Content = hide(document)
	}
	for i, hook := range record.Hooks {
		record.Hooks[i].Manifest = hide(hookDocument(hook))
	}
	p := cmp.Or(r.Plan, knowing(r.Record))
	for i, hook := range record.Hooks {
		record.Hooks[i].Manifest = p.Redact(hook.Manifest)
	}
	record.Info.Notes = p.Redact(record.Info.Notes)
	record.Content = &history.Content{
		Chart:    history.Chart{Metadata: record.Chart.Metadata, Values: redactTable(record.Chart.Values, p)},
		Config:   redactTable(record.Config, p),
		Manifest: p.Redact(chart.JoinManifest(documents)),
	}
	return &record
}

func redactTable(table map[string]any, p *Plan) map[string]any {
	if table == nil {
		return nil
	}
	redacted := make(map[string]any, len(table))
	for key, value := range table {
		redacted[key] = redactValue(value, p)
	}
	return redacted
}

func redactValue(value any, p *Plan) any {
	switch value := value.(type) {
	case map[string]any:
		return redactTable(value, p)
	case []any:
		redacted := make([]any, len(value))
		for i, item := range value {
			redacted[i] = redactValue(item, p)
		}
		return redacted
	case string:
		return p.Redact(value)
	case int64, float64:
		if text := fmt.Sprint(value); p.Redact(text) != text {
			return p.Redact(text)
		}
	}
	return value
}
