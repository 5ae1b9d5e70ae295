// Package redact keeps secrets out of what a program prints or stores.
//
// A [Redactor] is told of a run's objects and values, works out which of them are secret, and masks those in
// text, in decoded documents, in JSON and in a stream of output. The package reads and prints nothing itself.
package redact

import (
	"strings"
	"sync"
	"unicode/utf8"
)

// Mask is the text that replaces a secret.
const Mask = "***"

// Redactor knows the secrets of a run. The zero value knows none, and changes no text until it is told of an
// object or a value. A nil Redactor never does. It is safe for concurrent use.
type Redactor struct {
	mu    sync.Mutex
	facts facts
	// compiled is made from facts when it is needed, and dropped when they grow.
	compiled *compiled
	// working counts the calls of Go that have not ended, and idle is closed when they have.
	working int
	idle    chan struct{}
}

// Field is a value with its key.
type Field struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// AddObject records a Kubernetes object: a Secret's values, and the credentials in any other kind.
func (r *Redactor) AddObject(object map[string]any) {
	r.add(func(f *facts) { f.object(object) })
}

// AddValues records a user's values: the credentials, and those that end up inside a Secret.
func (r *Redactor) AddValues(table map[string]any) {
	r.add(func(f *facts) {
		f.credentials("", table)
		leaves("", table, func(field Field) { f.user.add(field) })
	})
}

// AddDefaults records the credentials among a chart's own values.
func (r *Redactor) AddDefaults(table map[string]any) {
	r.add(func(f *facts) { f.credentials("", table) })
}

// AddText records the credentials in text that could not be decoded.
func (r *Redactor) AddText(text string) {
	r.add(func(f *facts) { f.inText(text) })
}

// AddPublic records text that anyone may read, such as a name. An ordinary word in it is not masked in free
// text, even if a Secret holds it too.
func (r *Redactor) AddPublic(texts ...string) {
	r.add(func(f *facts) {
		for _, text := range texts {
			f.public.add(text)
		}
	})
}

// AddSecret records values that are secret for a reason of the caller's.
func (r *Redactor) AddSecret(values ...string) {
	r.add(func(f *facts) {
		for _, value := range values {
			f.secrets.add(value)
		}
	})
}

// AddDecrypted records values that were stored encrypted.
func (r *Redactor) AddDecrypted(fields ...Field) {
	r.add(func(f *facts) {
		for _, field := range fields {
			f.decrypted.add(field)
			f.secretValue(field)
		}
	})
}

// Go runs work, which tells r of something, in the background. Nothing is masked before it has ended, so work itself
// must not mask, nor send a request whose warnings are masked.
func (r *Redactor) Go(work func()) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.working++
	if r.working == 1 {
		r.idle = make(chan struct{})
	}
	go func() {
		work()
		r.mu.Lock()
		defer r.mu.Unlock()
		r.working--
		if r.working == 0 {
			close(r.idle)
		}
	}()
}

// add looks for facts without the lock, so that many objects can be searched at once.
func (r *Redactor) add(find func(*facts)) {
	if r == nil {
		return
	}
	var found facts
	find(&found)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.facts.merge(&found) {
		r.compiled = nil
	}
}

// current returns nil if there is nothing to mask.
func (r *Redactor) current() *compiled {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.working > 0 {
		idle := r.idle
		r.mu.Unlock()
		<-idle
		r.mu.Lock()
	}
	if r.compiled == nil && !r.facts.empty() {
		r.compiled = compile(&r.facts)
	}
	return r.compiled
}

// Text masks each known secret in text, as it is or encoded, and the password of each URL.
func (r *Redactor) Text(text string) string {
	if len(text) < shortestSecret {
		return text
	}
	return r.current().text(text)
}

// Lines is Text for text whose line numbers matter: a secret of several lines becomes as many masks.
func (r *Redactor) Lines(text string) string {
	c := r.current()
	if c == nil {
		return text
	}
	var spans []span
	for _, s := range c.secretSpans(text) {
		for line := range strings.SplitSeq(text[s.start:s.end], "\n") {
			spans = append(spans, span{s.start, s.start + len(line)})
			s.start += len(line) + 1
		}
	}
	return masked(text, spans)
}

// Error returns an error that wraps err, and whose text is masked.
func (r *Redactor) Error(err error) error {
	if err == nil {
		return nil
	}
	text := r.Text(err.Error())
	if text == err.Error() {
		return err
	}
	return &maskedError{text: text, cause: err}
}

type maskedError struct {
	text  string
	cause error
}

func (e *maskedError) Error() string { return e.text }
func (e *maskedError) Unwrap() error { return e.cause }

// DecryptedIn returns the decrypted values that a revision holds, so that its record can name them for later runs.
func (r *Redactor) DecryptedIn(userValues map[string]any, manifests ...string) []Field {
	c := r.current()
	if c == nil || len(c.decrypted) == 0 {
		return nil
	}
	var held, values set[string]
	leaves("", userValues, func(field Field) { held.add(field.Value) })
	for _, field := range c.decrypted {
		values.add(field.Value)
	}
	found := newMatcher(values).found(strings.Join(manifests, "\n"))
	var fields []Field
	for _, field := range c.decrypted {
		if (held[field.Value] || found[field.Value]) && utf8.ValidString(field.Value) {
			fields = append(fields, field)
		}
	}
	return fields
}
