package redact

import (
	"encoding/base64"
	"encoding/json"
	"html"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	// shortestSecret is the minimum length that is masked in free text. Masking each "1" would only garble it.
	shortestSecret = 4
	// shortestLine is the minimum length at which a line of a secret counts as one by itself.
	shortestLine = 16
	// shortestBase64 is the minimum length at which part of a longer base64 text is unlikely to match by chance.
	shortestBase64 = 8
	// largeSecret is the size past which a secret is a file, which nobody quotes or puts into a URL.
	largeSecret = 16 << 10
)

// forms returns the ways in which a secret may be written.
func forms(secret string) []string {
	all := []string{secret, base64.StdEncoding.EncodeToString([]byte(secret))}
	if strings.Contains(strings.TrimSpace(secret), "\n") {
		all = append(all, ownLines(secret)...)
	}
	if len(secret) > largeSecret {
		return all
	}
	all = append(all, base64Parts(secret)...)
	if strings.IndexFunc(secret, needsEscape) >= 0 {
		all = append(all, escaped(secret)...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// ownLines returns the lines that would reveal a secret. The tail of a log may begin in the middle of a key, and a
// logger or a YAML block puts something before each line.
func ownLines(secret string) []string {
	var lines []string
	for line := range strings.Lines(secret) {
		line = strings.TrimSpace(line)
		isOneWord := len(line) >= shortestLine/2 && !strings.ContainsAny(line, " :") && !isName(line)
		if (len(line) >= shortestLine || isOneWord) && !strings.HasPrefix(line, "-----") && !strings.HasPrefix(line, "#!") {
			lines = append(lines, line)
		}
	}
	return lines
}

// base64Parts returns what a secret becomes inside a longer base64 text, at each of the three offsets. The
// characters at both ends that also depend on its neighbours are left out.
func base64Parts(secret string) []string {
	var parts []string
	for offset := range 3 {
		shifted := append(make([]byte, offset), secret...)
		start, end := (offset*8+5)/6, len(shifted)*8/6
		if end-start >= shortestBase64 {
			parts = append(parts, base64.RawStdEncoding.EncodeToString(shifted)[start:end], base64.RawURLEncoding.EncodeToString(shifted)[start:end])
		}
	}
	return parts
}

func needsEscape(r rune) bool {
	return r > 'z' || !isLetter(byte(r)) && !isDigit(byte(r)) && r != '-' && r != '_' && r != '.'
}

// escaped returns a secret as URLs, HTML, JSON, YAML and shells quote it.
func escaped(secret string) []string {
	query := url.QueryEscape(secret)
	all := []string{
		query, strings.ReplaceAll(query, "+", "%20"), url.PathEscape(secret), url.User(secret).String(), html.EscapeString(secret),
		strings.ReplaceAll(secret, "'", "''"), strings.ReplaceAll(secret, "'", `'\''`),
	}
	// Twice, for JSON in a quoted YAML string, or in an error that quotes it.
	for _, once := range quoted(secret) {
		all = append(append(all, once, strings.ReplaceAll(once, "'", "''")), quoted(once)...)
	}
	return all
}

// quoted returns text as it is written between double quotes: in YAML and Go, and in JSON.
func quoted(text string) []string {
	inGo := strconv.Quote(text)
	inJSON, _ := json.Marshal(text) // a string always encodes
	return []string{inGo[1 : len(inGo)-1], string(inJSON[1 : len(inJSON)-1])}
}
