package redact

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// compiled is the facts in the form that is used for masking. It does not change, and nil masks nothing.
type compiled struct {
	*matcher
	// values are the user's values to hide in a map of values, even if they are too short or too common for free text.
	values set[Field]
	// fields are the same for an object: what was decrypted, apart from kinds and names.
	fields    set[Field]
	decrypted []Field
}

func compile(f *facts) *compiled {
	c := &compiled{values: maps.Clone(f.decrypted)}
	c.decrypted = slices.SortedFunc(maps.Keys(f.decrypted), func(a, b Field) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Value, b.Value))
	})
	for field := range f.decrypted {
		if !f.public[field.Value] {
			c.fields.add(field)
		}
	}
	secrets := maps.Clone(f.secrets)
	for _, field := range f.userValuesInSecrets() {
		c.values.add(field)
		// In a configuration file, a short word is far more often a setting, such as "info", than a password.
		const shortestWord = 8
		if len(field.Value) >= shortestWord || !isName(field.Value) && !isShortNumber(field.Value) {
			secrets.add(field.Value)
		}
	}
	for word := range f.publicAmong(secrets) {
		delete(secrets, word)
	}
	if len(f.secrets)+len(secrets) > 0 {
		secrets.addAll(f.checksums)
	}
	c.matcher = newMatcher(secrets)
	return c
}

// userValuesInSecrets returns the user's values of which a Secret holds the whole or a part.
func (f *facts) userValuesInSecrets() []Field {
	if len(f.inSecrets) == 0 {
		return nil
	}
	var candidates []Field
	var values set[string]
	for field := range f.user {
		if !isSetting(field) {
			candidates = append(candidates, field)
			values.add(field.Value)
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	whole := newMatcher(values).found(strings.Join(slices.Collect(maps.Keys(f.inSecrets)), "\x00"))
	parts := f.partsOfValues()
	return slices.DeleteFunc(candidates, func(field Field) bool {
		// Of a URL or a sentence, only the part is secret.
		holdsPart := !strings.ContainsAny(field.Value, " \n") && !strings.Contains(field.Value, "://") && len(parts.spans(field.Value)) > 0
		return !f.inSecrets[field.Value] && !whole[field.Value] && !holdsPart
	})
}

// partsOfValues finds the values of Secrets that a template may have cut out of a longer one.
func (f *facts) partsOfValues() *matcher {
	var parts set[string]
	for value := range f.inSecrets {
		if f.secrets[value] && !isName(value) && !isShortNumber(value) && len(value) <= longestPattern {
			parts.add(value)
		}
	}
	return newMatcher(parts)
}

// publicAmong returns the secrets that are also a name, an image or a key, or a word of one. Masking the password
// "postgres" would hide nothing, and would garble each image and command.
func (f *facts) publicAmong(secrets set[string]) set[string] {
	var words, public set[string]
	for secret := range secrets {
		switch word := strings.TrimSpace(secret); {
		case f.public[word] && (word == strings.ToLower(word) || !strings.ContainsAny(word, "0123456789")):
			public.add(secret)
		case isName(word):
			words.add(secret)
		}
	}
	if len(words) > 0 {
		public.addAll(newMatcher(words).found(strings.Join(slices.Collect(maps.Keys(f.public)), "\x00")))
	}
	return public
}

// secretSpans returns the parts of text to mask, in order. Those that touch are joined.
func (c *compiled) secretSpans(text string) []span {
	spans := c.spans(text)
	if passwords := urlCredentials(text); len(passwords) > 0 {
		spans = append(spans, passwords...)
		slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	}
	joined := spans[:0]
	for _, s := range spans {
		if last := len(joined) - 1; last >= 0 && s.start <= joined[last].end {
			joined[last].end = max(joined[last].end, s.end)
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}

func (c *compiled) text(text string) string {
	if c == nil {
		return text
	}
	return masked(text, c.secretSpans(text))
}

func masked(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	var out strings.Builder
	done := 0
	for _, s := range spans {
		out.WriteString(text[done:s.start])
		out.WriteString(Mask)
		done = s.end
	}
	out.WriteString(text[done:])
	return out.String()
}
