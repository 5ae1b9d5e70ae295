package generated

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Note is what a revision records of a generated value. It is found by that value, so a note that is out of date
// is never used. It is as secret as the value.
type Note struct {
	Function string `json:"function"`
	Value    string `json:"value"`
	// Key is the private key of a certificate.
	Key string `json:"key,omitempty"`
	// Inputs is a digest of the arguments of a hash or another derived value.
	Inputs string `json:"inputs,omitempty"`
	// From holds the generated values among the arguments.
	From []string `json:"from,omitempty"`
	// Substitute says that the value only takes the place of a password of which nothing but a hash was stored.
	Substitute bool `json:"substitute,omitempty"`
}

func (v *value) final() string {
	if v == v.call.key {
		return v.call.final.key
	}
	return v.call.final.text
}

// notes describes the generated values in the final Secrets.
func (k *keeper) notes(secrets Data) []Note {
	var notes []Note
	noted, substitutes := map[string]bool{}, k.substitutes()
	for _, c := range k.calls {
		if !c.kept {
			continue
		}
		note := Note{Function: c.function, Value: c.final.text, Substitute: slices.Contains(substitutes, c.final.text)}
		if c.key != nil && !c.hasNoKey(c.final) {
			note.Key = c.final.key
		}
		if c.kind == salted || c.computed() {
			note.Inputs = digest(c.args)
		}
		for _, source := range c.sources {
			from := source.final()
			if source == source.call.key {
				from = "" // it is in the note on its certificate
			}
			note.From = append(note.From, from)
		}
		notes, noted[note.Value] = append(notes, note), true
	}
	// A chart that looks its values up makes no call for them after the first time.
	for _, key := range secrets.keys() {
		for _, note := range k.noted.all(secrets[key]) {
			if !noted[note.Value] {
				notes, noted[note.Value] = append(notes, *note), true
			}
		}
	}
	if len(notes) == 0 {
		return nil
	}
	return append(notes, k.checksumNotes()...)
}

// substitutes returns the random values from which a kept hash was not really made, because the real ones are lost.
func (k *keeper) substitutes() []string {
	var texts []string
	var visit func(c *call)
	visit = func(c *call) {
		for _, source := range c.sources {
			note := source.call.note
			isLost := source.isLost() || note != nil && note.Substitute && !source.exposed
			if source.call.kind == random && isLost && len(source.final()) >= minAsWord {
				texts = append(texts, source.final())
			}
			visit(source.call)
		}
	}
	for _, c := range k.calls {
		if c.kept && c.out.old != "" && c.final.text == c.out.old {
			visit(c)
		}
	}
	return texts
}

// notices says why generated values change, in one sentence for each Secret and reason.
func (k *keeper) notices(secrets Data) []string {
	type cause struct {
		Secret
		why string
	}
	var causes []cause
	keys := map[cause][]string{}
	for _, key := range k.changed(secrets) {
		c := cause{key.Secret, k.whyChanged(key, secrets[key])}
		if c.why != "" && keys[c] == nil {
			causes = append(causes, c)
		}
		keys[c] = append(keys[c], key.Key)
	}
	var notices []string
	for _, c := range causes {
		verb := "changes"
		if len(keys[c]) > 1 {
			verb = "change"
		}
		notices = append(notices, fmt.Sprintf("Secret/%s: %s %s, because %s", c.Name, strings.Join(keys[c], ", "), verb, c.why))
	}
	return notices
}

// whyChanged returns "" for a key in which only the text around the generated values changes.
func (k *keeper) whyChanged(key Key, now string) string {
	if k.renewed[key] {
		return askedFor
	}
	why := ""
	for _, v := range k.inKey[key] {
		switch {
		case v.call.renew:
			return askedFor
		case v.call.why != "":
			return v.call.why
		case v.call.function == "b64enc": // what it encodes is in the list too
		case v.old == "":
			why = cmp.Or(why, notFound)
		case !strings.Contains(k.old[key], markOf(v.old)) && strings.Contains(now, markOf(v.old)):
			why = nowShared
		}
	}
	gone := func(note *Note) bool { return !strings.Contains(now, markOf(note.Value)) }
	if why == "" && slices.ContainsFunc(k.noted.all(k.old[key]), gone) {
		return setByUser
	}
	return why
}
