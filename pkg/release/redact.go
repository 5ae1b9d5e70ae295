package release

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"example.com/kubectl-release/pkg/apply"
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

// report sends the job's first failure out as an event, and returns err with the Secrets' values masked.
func (j *job) report(err error) error {
	safe := &redactedError{text: j.plan.Redact(err.Error()), cause: err}
	if j.reported {
		return safe
	}
	j.reported = true
	event := Event{Type: EventFailure, Message: safe.text}
	if failure, ok := errors.AsType[*rollout.Failure](err); ok {
		// In place, since a caller can reach it through the error too.
		failure.Redact(j.plan.Redact)
		event.Failure = failure
	}
	j.emit(event)
	return safe
}

func (j *job) redactContainers(containers []rollout.Container) []rollout.Container {
	for i, c := range containers {
		containers[i] = c.Redacted(j.plan.Redact)
	}
	return containers
}

func (j *job) emitRollout(event rollout.Event) {
	j.emit(Event{Type: EventRollout, Rollout: new(event.Redacted(j.plan.Redact))})
}

// Redactor returns a function that masks the values of a record's Secrets. It reads the record on first use.
func Redactor(record *history.Record) func(string) string {
	plan := sync.OnceValue(func() *apply.Plan {
		plan, _ := new(decoder).unplanned(record)
		return plan
	})
	return func(text string) string { return plan().Redact(text) }
}

// hiddenSecret stands for a Secret's document, in the words of Helm's --hide-secret.
const hiddenSecret = "# HIDDEN: The Secret output has been suppressed"

// Redacted returns a copy of the record that is safe to print in a log: its Secrets are left out, and their
// values are masked in the rest.
func (r *Result) Redacted() *history.Record {
	record, documents := *r.Record, chart.ParseManifest(r.Record.Manifest)
	record.Hooks = slices.Clone(record.Hooks)
	var secrets []apply.Manifest
	hide := func(document chart.Document) string {
		if !strings.Contains(document.Content, kube.Secrets.Kind) {
			return document.Content
		}
		objects, _ := new(decoder).decode(document)
		if !slices.ContainsFunc(objects, func(m apply.Manifest) bool { return m.Object.GetKind() == kube.Secrets.Kind }) {
			return document.Content
		}
		secrets = append(secrets, objects...)
		return hiddenSecret
	}
	for i, document := range documents {
		documents[i].Content = hide(document)
	}
	for i, hook := range record.Hooks {
		record.Hooks[i].Manifest = hide(hookDocument(hook))
	}
	plan := apply.Unplanned(apply.Request{Desired: secrets})
	if r.Plan != nil {
		plan = r.Plan.Plan
	}
	for i, hook := range record.Hooks {
		record.Hooks[i].Manifest = plan.Redact(hook.Manifest)
	}
	record.Info.Notes = plan.Redact(record.Info.Notes)
	record.Content = &history.Content{
		Chart:    history.Chart{Metadata: record.Chart.Metadata, Values: redactTable(record.Chart.Values, plan)},
		Config:   redactTable(record.Config, plan),
		Manifest: plan.Redact(chart.JoinManifest(documents)),
	}
	return &record
}

func redactTable(table map[string]any, plan *apply.Plan) map[string]any {
	if table == nil {
		return nil
	}
	redacted := make(map[string]any, len(table))
	for key, value := range table {
		redacted[key] = redactValue(value, plan)
	}
	return redacted
}

func redactValue(value any, plan *apply.Plan) any {
	switch value := value.(type) {
	case map[string]any:
		return redactTable(value, plan)
	case []any:
		redacted := make([]any, len(value))
		for i, item := range value {
			redacted[i] = redactValue(item, plan)
		}
		return redacted
	case string:
		return plan.Redact(value)
	case int64, float64:
		if text := fmt.Sprint(value); plan.Redact(text) != text {
			return plan.Redact(text)
		}
	}
	return value
}
