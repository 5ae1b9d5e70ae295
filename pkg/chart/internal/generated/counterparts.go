package generated

import (
	"cmp"
	"slices"
	"strings"
)

// counterparts returns, for each generated value in a text, what is at the same place in the old text, or "".
func (k *keeper) counterparts(text string, spans []span[*value], old string) []string {
	found := make([]string, len(spans))
	if old == "" {
		return found
	}
	var others []int
	blocks, oldBlocks := pemBlocks(text), pemBlocks(old)
	for i, s := range spans {
		if v := s.items[0]; !isPEM(v.text) {
			others = append(others, i)
		} else {
			found[i] = blockInPlaceOf(v.text, blocks, oldBlocks)
		}
	}
	if len(others) == len(spans) && sameAround(text, spans, old) {
		for i, s := range spans {
			found[i] = old[s.start:s.end]
		}
		return found
	}
	noted := k.noted.find(old)
	wasList := len(noted) > 0 && strings.ContainsAny(strings.TrimSpace(old), ",:\n")
	if len(others) == 1 && spans[0].end-spans[0].start == len(text) && !wasList {
		return []string{old}
	}
	var candidates []candidate
	inText := map[string]bool{}
	for _, i := range others {
		for _, c := range candidatesFor(i, text, spans, old, noted) {
			word := old[c.start:c.end]
			if _, known := inText[word]; !known {
				inText[word] = strings.Contains(text, word)
			}
			if !inText[word] { // otherwise it is the chart's own, or the user's
				candidates = append(candidates, c)
			}
		}
	}
	// The best matches are assigned first, and no part of the old text is used twice.
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.onLine, a.onLine), cmp.Compare(b.before, a.before))
	})
	taken := map[int]bool{}
	for _, c := range candidates {
		if found[c.span] == "" && !taken[c.start] {
			found[c.span], taken[c.start] = old[c.start:c.end], true
		}
	}
	return found
}

// sameAround reports whether two texts differ only in the spans.
func sameAround(text string, spans []span[*value], old string) bool {
	if len(text) != len(old) {
		return false
	}
	from := 0
	for _, s := range spans {
		if text[from:s.start] != old[from:s.start] {
			return false
		}
		from = s.end
	}
	return text[from:] == old[from:]
}

// candidate is a part of the old text that may be the counterpart of a span.
type candidate struct {
	span, start, end int
	// onLine and before count the bytes around it that match those around the span: on its line, and in all before it.
	onLine, before int
}

// candidatesFor serves a text that has changed around its generated values, such as a URL or a configuration file.
// A candidate follows the same words on its line as the span does, or else is known to have been generated.
func candidatesFor(i int, text string, spans []span[*value], old string, noted []span[*Note]) []candidate {
	s, from, to := spans[i], 0, len(text)
	if i > 0 {
		from = spans[i-1].end
	}
	if i+1 < len(spans) {
		to = spans[i+1].start
	}
	before, after := text[from:s.start], text[s.end:to]
	lead := before[strings.LastIndex(before, "\n")+1:]
	startsLine := i == 0 || len(lead) < len(before)
	tail, _, _ := strings.Cut(after, "\n")

	var candidates []candidate
	add := func(start, end int) {
		onLine := commonSuffix(lead, old[:start]) + commonPrefix(tail, old[end:])
		candidates = append(candidates, candidate{i, start, end, onLine, commonSuffix(before, old[:start])})
	}
	follows := func(start int) bool {
		rest, ok := strings.CutSuffix(old[:start], lead)
		return ok && (!startsLine || rest == "" || strings.HasSuffix(rest, "\n"))
	}
	isNoted := map[int]bool{}
	for _, n := range noted {
		isNoted[n.start] = true
		if note := n.items[0]; !isPEM(note.Value) && (follows(n.start) || len(noted) == len(spans) && note.Function == s.items[0].call.function) {
			add(n.start, n.end)
		}
	}
	for start := range len(old) {
		if !follows(start) || isNoted[start] || lead == "" && !startsLine {
			continue
		}
		if end := endOfValue(old, start, s.items[0], after); end > start {
			add(start, end)
		}
	}
	return candidates
}

// endOfValue returns where a value like v ends if it begins at start, or start if none begins there.
func endOfValue(old string, start int, v *value, after string) int {
	endsHere := func(end int) bool {
		return end == len(old) || end < len(old) && (commonPrefix(after, old[end:]) > 0 || strings.Contains(" \n,;", old[end:end+1]))
	}
	signs := map[string]string{
		"b64enc": "+/=", "randBytes": "+/=", "encryptAES": "+/=", "uuidv4": "-", "bcrypt": "$./", "urlquery": "%+-_.~",
	}[v.call.function]
	end := start
	for inWord(old, end) || end < len(old) && strings.IndexByte(signs, old[end]) >= 0 {
		end++
	}
	if same := start + len(v.text); (signs == "" && v.call.givesAnyASCII() || same <= end) && endsHere(same) && !strings.Contains(old[start:same], "\n") {
		return same
	}
	// At another length, only the end of the line or the same next character shows that this is all of it.
	if rest := old[end:]; commonPrefix(after, rest) > 0 || strings.TrimSpace(after) == "" && (rest == "" || rest[0] == '\n') {
		return end
	}
	return start
}

func commonPrefix(a, b string) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

func commonSuffix(a, b string) int {
	n := 0
	for n < len(a) && n < len(b) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}
