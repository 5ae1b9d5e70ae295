package generated

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/bcrypt"
)

// call is a call of the first render that generated a value, or worked on one.
type call struct {
	callID
	kind kind
	// out is its result. key is the private key that a certificate's function made with it, or nil.
	out, key *value
	// sources are the generated values in its arguments.
	sources []*value
	frames  []frame
	// hasPlaceholder says that the first render got a placeholder, and not the real result.
	hasPlaceholder bool
	// reworks says that it cuts, hashes or rewrites one generated value, and adds no text to it.
	reworks bool

	kept  bool  // it reaches a Secret, as it is or through other calls
	used  bool  // it has any effect on the output
	renew bool  // the user wants a new result
	note  *Note // on its earlier result, if there is one
	// original is the call that this one repeats for a checksum.
	original *call

	// results are those chosen so far, by the digest of the arguments. args and final are from the latest render.
	results map[string]result
	args    []any
	final   result
	// why is the reason for a result other than the earlier one.
	why string
}

// value is a text that a call returned in the first render.
type value struct {
	call *call
	text string
	// old is its counterpart in the release as it is, or "". trust ranks competing counterparts.
	old   string
	trust int
	// exposed says that an object shows it, and summed that a checksum covers it.
	exposed, summed bool
}

func (c *call) computed() bool { return c.kind == derived || c.kind == checksum }

// trace handles a call of the first render. Every generated value in that render is new and differs from the
// others, so to find one in a text is to know which call it came from.
func (k *keeper) trace(in invocation) (result, error) {
	c := &call{callID: in.callID, kind: in.kind, args: in.args, results: map[string]result{}}
	var err error
	if c.final, c.hasPlaceholder, err = k.firstResult(in); err != nil {
		return result{}, err
	}
	if c.kind != random {
		c.sources = k.valuesIn(in.args)
	}
	c.reworks = c.computed() && !strings.HasPrefix(c.function, "print") && len(c.sources) == 1 && hasArgument(c.args, c.sources[0].text)
	// Whether lower or replace changes a value is random, and tracing must not depend on that. Shorter values are
	// parts of names, and not worth the second render that a placeholder costs.
	const minPassword = 6
	if text := c.final.text; c.reworks && text == c.sources[0].text && len(text) >= minPassword && !isPEM(text) {
		cut := len(text)/2 - 1
		c.final.text, c.hasPlaceholder = text[cut:]+text[:cut], true
	}
	text := c.final.text
	if c.computed() && k.stillShows(text, c.sources) {
		return c.final, nil
	}
	if same := k.values.get(text); c.computed() && len(same) > 0 && same[0].call.function == c.function {
		k.byID[c.callID] = same[0].call
		return c.final, nil
	}
	c.out, c.frames = &value{call: c, text: text}, slices.Clone(in.frames)
	if c.kind == random && k.values.has(text) {
		k.values.remove(text) // too few possible results to tell the calls apart
	} else {
		k.values.add(text, c.out)
	}
	if c.kind == certificate && !strings.HasSuffix(c.function, "WithKey") {
		c.key = &value{call: c, text: c.final.key}
		k.values.add(c.key.text, c.key)
	}
	k.calls, k.byID[c.callID] = append(k.calls, c), c
	return c.final, nil
}

func hasArgument(args []any, text string) bool {
	return slices.ContainsFunc(args, func(arg any) bool {
		list, _ := arg.([]any)
		return arg == text || hasArgument(list, text)
	})
}

// firstResult avoids RSA keys and costly hashes, since most results of the first render are thrown away.
func (k *keeper) firstResult(in invocation) (_ result, isPlaceholder bool, err error) {
	switch {
	case in.kind == certificate && !strings.HasSuffix(in.function, "WithKey"):
		key, _ := in.call("genPrivateKey", "ecdsa")
		res, err := in.call(in.function+"WithKey", append(slices.Clip(in.args), key.text)...)
		return res, true, err
	case in.kind == privateKey && slices.Contains([]any{"", "rsa", "dsa"}, in.args[0]):
		res, err := in.call("genPrivateKey", "ecdsa")
		return res, true, err
	case in.function == "bcrypt":
		if hash, err := bcrypt.GenerateFromPassword([]byte(in.args[0].(string)), bcrypt.MinCost); err == nil {
			return result{text: string(hash)}, true, nil
		}
	}
	res, err := in.run()
	for tries := 0; in.kind == random && err == nil && k.values.has(res.text) && tries < 20; tries++ {
		res, err = in.run()
	}
	return res, false, err
}

// valuesIn returns the generated values in a call's arguments, each once.
func (k *keeper) valuesIn(args []any) []*value {
	var values []*value
	for _, arg := range args {
		if list, ok := arg.([]any); ok {
			values = append(values, k.valuesIn(list)...)
		} else {
			values = append(values, k.values.all(fmt.Sprint(arg))...)
		}
	}
	seen := map[*value]bool{}
	return slices.DeleteFunc(values, func(v *value) bool {
		again := seen[v]
		seen[v] = true
		return again
	})
}

// stillShows reports whether all of the sources can be found in a result, so that it needs no tracing of its own.
func (k *keeper) stillShows(text string, sources []*value) bool {
	return len(sources) == 0 || slices.Equal(k.valuesIn([]any{text}), sources)
}

// markUses works out how each value affects the output. Later calls come first, since they pass that on to
// their sources.
func (k *keeper) markUses(output Output) {
	objects, notes := output.Texts()
	for _, text := range objects {
		for _, v := range k.values.all(text) {
			v.exposed, v.call.used = true, true
		}
	}
	for _, v := range k.values.all(notes) {
		v.call.used = true
	}
	for _, c := range slices.Backward(k.calls) {
		for _, source := range c.sources {
			source.call.kept = source.call.kept || c.kept
			source.call.used = source.call.used || c.used
			source.call.renew = source.call.renew || c.renew && c.computed()
			source.summed = source.summed || c.kind == checksum || c.isSummed()
			// A call that gets its earlier result back shows nothing of its arguments.
			getsOld := c.out.old != "" && c.function != "b64enc"
			source.exposed = source.exposed || c.kind == derived && c.out.exposed && !getsOld
		}
	}
}

func (c *call) isSummed() bool { return c.out.summed || c.key != nil && c.key.summed }

// findRepeats finds the calls that a chart makes when it includes a Secret's template again, for a checksum.
// They get the results of the Secret's own calls, so that the checksum changes when the Secret does.
func (k *keeper) findRepeats() {
	// A place is the nth call of a function within one run of a template.
	type place struct {
		template string
		callID
	}
	type tally struct {
		frame
		function string
	}
	counts, places, originals := map[tally]int{}, map[*call][]place{}, map[place][]*call{}
	for _, c := range k.calls {
		for _, f := range c.frames {
			counts[tally{f, c.function}]++
			at := place{f.template, callID{c.function, counts[tally{f, c.function}]}}
			places[c] = append(places[c], at)
			if c.kept {
				originals[at] = append(originals[at], c)
			}
		}
	}
	taken := map[place]int{}
	for _, c := range k.calls {
		if c.kept || !c.isSummed() || c.out.exposed || c.key != nil && c.key.exposed {
			continue
		}
		for _, at := range places[c][1:] { // the first is in the file that holds the checksum
			if candidates := originals[at]; len(candidates) > 0 {
				// A template that makes several Secrets is usually summed for each, in the same order.
				c.original = candidates[taken[at]%len(candidates)]
				taken[at]++
				break
			}
		}
	}
}
