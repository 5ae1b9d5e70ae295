package generated

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
)

// How far an earlier value is trusted, in case the keys that a call reaches disagree.
const (
	fromContext = 1 + iota // inferred from another value
	fromPart               // a part of a key's value
	fromWhole              // all of a key's value
)

// match gives each call that reaches a Secret its earlier result, as far as that can be known.
func (k *keeper) match(output Output) (err error) {
	for i := range k.Notes {
		k.noted.add(k.Notes[i].Value, &k.Notes[i])
	}
	secrets := output.Secrets()
	keys := secrets.keys()
	var wanted []Secret
	for _, key := range keys {
		// On an upgrade the plan reads them all anyway.
		if len(k.Manifests) > 0 || len(k.values.find(k.asWritten(secrets[key]))) > 0 {
			wanted = append(wanted, key.Secret)
		}
	}
	if k.old, err = k.Read(slices.Compact(wanted)); err != nil {
		return err
	}
	for _, key := range keys {
		text, old := k.asWritten(secrets[key]), k.old[key]
		if text != secrets[key] {
			old = base64.StdEncoding.EncodeToString([]byte(old))
		}
		k.matchText(key, text, old)
	}
	k.matchHidden()
	if len(k.calls) > 0 {
		k.markUses(output)
		k.findRepeats()
	}
	return nil
}

// asWritten returns a key's value in base64 if the chart generated it in that form, as with randBytes under data.
func (k *keeper) asWritten(value string) string {
	encoded := base64.StdEncoding.EncodeToString([]byte(value))
	if found := k.values.get(encoded); len(found) > 0 && found[0].call.function != "b64enc" {
		return encoded
	}
	return value
}

// matchText pairs the generated values in a key's new text with their counterparts in its old one.
func (k *keeper) matchText(key Key, text, old string) {
	spans := k.values.find(text)
	if len(spans) == 0 {
		return
	}
	renew := k.Regenerate(key.Secret)
	if renew {
		old = ""
	}
	for i, counterpart := range k.counterparts(text, spans, old) {
		trust := fromPart
		if counterpart == old {
			trust = fromWhole
		}
		for _, v := range spans[i].items {
			k.inKey[key] = append(k.inKey[key], v)
			v.exposed, v.call.kept, v.call.used, v.call.renew = true, true, true, v.call.renew || renew
			if v.call.function == "b64enc" {
				decoded, _ := base64.StdEncoding.DecodeString(counterpart)
				k.matchText(key, v.call.args[0].(string), string(decoded))
			} else {
				k.propose(v, counterpart, trust)
			}
		}
	}
}

// propose suggests an earlier value for a generated value. At equal trust, the one that the function is known to have
// made wins.
func (k *keeper) propose(v *value, old string, trust int) {
	trust *= 2
	if k.noteOn(v.call, old) != nil {
		trust++
	}
	if old != "" && trust > v.trust {
		v.old, v.trust = old, trust
	}
}

func (k *keeper) noteOn(c *call, old string) *Note {
	for _, note := range k.noted.get(old) {
		if note.Function == c.function && note.Value == old && len(note.From) == len(c.sources) {
			return note
		}
	}
	return nil
}

// matchHidden finds the earlier values that no Secret shows: what a hash was made from, and a certificate's key
// and CA.
func (k *keeper) matchHidden() {
	known := k.knownCertificates()
	for _, c := range slices.Backward(k.calls) {
		if c.key != nil && c.key.old != "" && c.out.old == "" {
			k.propose(c.out, firstThat(known(), func(cert string) bool { return isPair(cert, c.key.old) }), fromContext)
		}
		if c.note = k.noteOn(c, c.out.old); c.note != nil {
			if c.key != nil {
				k.propose(c.key, c.note.Key, fromContext)
			}
			for i, source := range c.sources {
				k.propose(source, c.note.From[i], fromContext)
			}
		}
		if c.reworks && c.hasPlaceholder && c.note == nil { // it may leave every value as it is
			k.propose(c.sources[0], c.out.old, fromContext)
		}
		if ca := c.issuer(); ca != nil && c.out.old != "" && ca.out.old == "" {
			k.propose(ca.out, firstThat(known(), func(cert string) bool { return isSignedBy(c.out.old, cert) }), fromContext)
		}
	}
}

func firstThat(texts []string, holds func(string) bool) string {
	if i := slices.IndexFunc(texts, holds); i >= 0 {
		return texts[i]
	}
	return ""
}

// issuer returns the call that made the CA of a signed certificate, or nil.
func (c *call) issuer() *call {
	for _, source := range c.sources {
		if c.kind == certificate && source.call.kind == certificate && source == source.call.out {
			return source.call
		}
	}
	return nil
}

// usable reports whether a template can be given the earlier value. What a person has put into the Secret must not
// add lines to a manifest, or actions to a tpl.
func (c *call) usable() bool {
	old := c.out.old
	switch {
	case c.note != nil || isPEM(c.out.text): // pemBlocks has re-encoded it
		return true
	case c.function == "randInt":
		number, err := strconv.Atoi(old)
		return err == nil && strconv.Itoa(number) == old
	}
	oneLine := !strings.ContainsAny(strings.TrimSuffix(old, "\n"), "\r\n\u0085\u2028\u2029")
	return oneLine && (c.givesAnyASCII() || !strings.Contains(old, "{{"))
}

func (c *call) givesAnyASCII() bool {
	return c.function == "randAscii" || c.function == "shuffle" || c.kind == derived && c.function != "b64enc"
}

// isLost reports whether an earlier value cannot be known, and nothing shows the new one that takes its place.
// What was made from it then cannot be checked, and need not be.
func (v *value) isLost() bool {
	if v.old != "" || v.exposed || v.call.renew || v.call.kind == certificate {
		return false
	}
	return !v.call.computed() || slices.ContainsFunc(v.call.sources, (*value).isLost)
}

// isPassword reports whether a result is as good as any other that the call could give, because it is purely random,
// and nothing shows the steps in between.
func (c *call) isPassword() bool {
	return c.kind == random || c.reworks && !c.sources[0].exposed && !c.sources[0].call.renew && c.sources[0].call.isPassword()
}
