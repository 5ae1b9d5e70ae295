package generated

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// overrides is the last protection against replacing a password. Some values cannot be followed from their call to
// their key, such as one that is taken apart into a list. If a key is about to change, and changes again when only the
// calls that were not followed get new results, then it keeps its present value as a whole.
func (k *keeper) overrides(secrets Data) (Data, error) {
	changed, again := k.changed(secrets), secrets
	if len(changed) > 0 && slices.ContainsFunc(k.calls, (*call).unfollowed) {
		output, err := k.render(k.observer(k.vary))
		if err != nil {
			return nil, err
		}
		again = output.Secrets()
	}
	overrides := Data{}
	for _, key := range changed {
		other, rendered := again[key]
		varies := rendered && other != secrets[key]
		switch {
		case varies && k.Regenerate(key.Secret):
			k.renewed[key] = true
		case varies && sameOutside(k.old[key], secrets[key], other):
			overrides[key] = k.old[key]
		case varies || k.garbles(key, secrets[key]) || k.losesTrack(key, secrets):
			return nil, fmt.Errorf("the chart would replace a generated value in the key %s of Secret/%s, and there is no way to keep it\n"+
				"Set it in the chart's values, or add --regenerate Secret/%[2]s to replace it", key.Key, key.Name)
		}
	}
	return overrides, nil
}

func (c *call) unfollowed() bool {
	c = cmp.Or(c.original, c)
	return c.kind == random && (!c.kept || c.out.old != "" && !c.renew && !c.usable())
}

// vary handles a call of the render that looks for unfollowed values.
func (k *keeper) vary(in invocation) (result, error) {
	c := k.byID[in.callID]
	switch {
	case c == nil:
		return in.run()
	case c.unfollowed():
		return otherThan(c.final, in)
	case c.kind >= salted && digest(in.args) != digest(c.args):
		return in.run()
	}
	return c.final, nil
}

// garbles reports whether a call was given a key's earlier value, and that did not arrive in the key, as when YAML
// takes a part of it for a comment.
func (k *keeper) garbles(key Key, now string) bool {
	return slices.ContainsFunc(k.inKey[key], func(v *value) bool {
		mark := markOf(v.old)
		return v.final() == v.old && strings.Contains(k.old[key], mark) && !strings.Contains(now, mark)
	})
}

// losesTrack reports whether a key gets a new random value, while one that was generated for it is no longer in any
// Secret. They may be the same password, in a text that has changed too much to find it.
func (k *keeper) losesTrack(key Key, secrets Data) bool {
	isNew := func(v *value) bool { return v.call.kind == random && v.old == "" && !v.call.renew }
	isGone := func(note *Note) bool {
		holdsIt := func(text string) bool { return strings.Contains(text, note.Value) }
		return slices.Contains(functionsOf(random), note.Function) && !slices.ContainsFunc(slices.Collect(maps.Values(secrets)), holdsIt)
	}
	return slices.ContainsFunc(k.inKey[key], isNew) && slices.ContainsFunc(k.noted.all(k.old[key]), isGone)
}

func otherThan(last result, in invocation) (result, error) {
	res, err := in.run()
	for tries := 0; err == nil && res == last && tries < 20; tries++ {
		res, err = in.run()
	}
	return res, err
}

// sameOutside reports whether old has the words that two renders have in common.
func sameOutside(old, a, b string) bool {
	words := func(text string) []string {
		return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"',;:@", r) })
	}
	inA, inB := words(a), words(b)
	if len(inA) != len(inB) { // the random part holds separators too
		start, end := commonPrefix(a, b), len(a)-commonSuffix(a, b)
		return strings.HasPrefix(old, a[:max(0, start-minAsWord)]) && strings.HasSuffix(old, a[min(len(a), end+minAsWord):])
	}
	fixed, rest := 0, words(old)
	for i, word := range inA {
		if word != inB[i] {
			continue
		}
		at := slices.Index(rest, word)
		if at < 0 {
			return false
		}
		fixed, rest = fixed+1, rest[at+1:]
	}
	return fixed == 0 || len(words(old)) == len(inA)
}
