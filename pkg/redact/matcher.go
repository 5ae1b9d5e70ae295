package redact

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
)

// longestPattern bounds the work at each position of a text. A longer secret is looked for piece by piece.
const longestPattern = 128

// span is the part text[start:end].
type span struct{ start, end int }

// pattern is one form of a secret, or a piece of one.
type pattern struct {
	text   string
	secret string
	// prefix is the index of the longest other pattern that this one starts with, or -1.
	prefix int
}

// matcher finds many secrets in one pass over a text. A filter on the first four bytes rules out nearly all
// positions, and a binary search decides the rest, so the number of secrets hardly matters.
type matcher struct {
	patterns []pattern // sorted
	filter   []uint64
	shift    int
}

func newMatcher(secrets set[string]) *matcher {
	m := &matcher{}
	for secret := range secrets {
		if len(strings.TrimSpace(secret)) >= shortestSecret {
			for _, form := range forms(secret) {
				m.addPieces(strings.TrimSpace(form), secret)
			}
		}
	}
	slices.SortFunc(m.patterns, func(a, b pattern) int { return cmp.Compare(a.text, b.text) })
	// Sixty-four bits for each pattern keep false hits near one in a hundred.
	words := 1 << bits.Len(uint(len(m.patterns)))
	m.filter, m.shift = make([]uint64, words), 32-bits.Len(uint(words*64-1))
	for i := range m.patterns {
		hash := m.hash(m.patterns[i].text)
		m.filter[hash/64] |= 1 << (hash % 64)
		m.patterns[i].prefix = m.longestPrefix(m.patterns[i].text, i-1)
	}
	return m
}

func (m *matcher) addPieces(form, secret string) {
	for start := 0; start < len(form) && len(form) >= shortestSecret; start += longestPattern {
		end := min(start+longestPattern, len(form))
		// The last piece overlaps the one before, so that it is not short enough to match by chance.
		m.patterns = append(m.patterns, pattern{text: form[max(0, end-longestPattern):end], secret: secret})
	}
}

func (m *matcher) hash(text string) uint32 {
	const scatter = 2654435761 // Knuth's multiplicative hash
	return (uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | uint32(text[3])<<24) * scatter >> m.shift
}

// longestPrefix returns the longest pattern that text starts with, or -1. Last is the last pattern that does not sort
// after text: whatever text starts with, that pattern starts with too.
func (m *matcher) longestPrefix(text string, last int) int {
	for last >= 0 && !strings.HasPrefix(text, m.patterns[last].text) {
		last = m.patterns[last].prefix
	}
	return last
}

// after returns the index of the first pattern that sorts after text.
func (m *matcher) after(text string) int {
	i, _ := slices.BinarySearchFunc(m.patterns, text, func(p pattern, text string) int {
		return cmp.Or(cmp.Compare(p.text, text), -1)
	})
	return i
}

// each visits the matches from left to right, and at one position the longest first, for as long as visit is true.
func (m *matcher) each(text string, visit func(at int, p *pattern) bool) {
	for at := 0; at+shortestSecret <= len(text) && len(m.patterns) > 0; at++ {
		rest := text[at:]
		if hash := m.hash(rest); m.filter[hash/64]&(1<<(hash%64)) == 0 {
			continue
		}
		for i := m.longestPrefix(rest, m.after(rest)-1); i >= 0; i = m.patterns[i].prefix {
			p := &m.patterns[i]
			if (!isWord(p.text) || standsAlone(text, span{at, at + len(p.text)})) && !visit(at, p) {
				break
			}
		}
	}
}

func (m *matcher) spans(text string) []span {
	var spans []span
	m.each(text, func(at int, p *pattern) bool {
		spans = append(spans, span{at, at + len(p.text)})
		return false
	})
	return spans
}

// found returns the secrets that text holds.
func (m *matcher) found(text string) set[string] {
	var secrets set[string]
	m.each(text, func(_ int, p *pattern) bool {
		secrets.add(p.secret)
		return true
	})
	return secrets
}

// begins reports whether some pattern starts with text and is longer.
func (m *matcher) begins(text string) bool {
	i := m.after(text)
	return i < len(m.patterns) && strings.HasPrefix(m.patterns[i].text, text)
}

// isWord is true of a pattern that could be part of an ordinary word, number or digest.
func isWord(text string) bool {
	const short, long = 6, 12
	if len(text) >= long {
		return false
	}
	return len(text) < short || strings.Trim(text, "0123456789") == "" || strings.Trim(text, "abcdefghijklmnopqrstuvwxyz") == ""
}

func standsAlone(text string, s span) bool {
	joins := func(i int) bool { return i >= 0 && i < len(text) && (isLetter(text[i]) || isDigit(text[i])) }
	// The n of \n and the A of %3A are not part of a word.
	afterEscape := s.start >= 2 && text[s.start-2] == '\\' || s.start >= 3 && text[s.start-3] == '%'
	return (afterEscape || !joins(s.start-1)) && !joins(s.end)
}
