package view

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/kubectl-release/pkg/redact"
)

// hashMasker keeps hashes out of a saved plan. A checksum annotation is a plain hash of a Secret's template, against
// which anyone could test guesses at a password. Each hash gets a number, so that the plan still shows which change.
type hashMasker struct {
	key string
	// computed holds the chart's own checksums, sorted.
	computed []string
	// hidden holds the short hashes that were recognised by their field. public holds image tags and digests.
	hidden, public map[string]bool
	numbers        map[string]int

	hash, hashKey, jsonString *regexp.Regexp
}

func newHashMasker(key string, computed []string) *hashMasker {
	return &hashMasker{
		key: key, computed: slices.Sorted(slices.Values(computed)),
		hidden: map[string]bool{}, public: map[string]bool{}, numbers: map[string]int{},
		// The forms of crypt and htpasswd, hexadecimal digits, and those of a SHA-256 sum in base64.
		hash:       regexp.MustCompile(`\$(?:2[abxy]?|apr1|argon2i?d?|[156])\$[\w./$=,+]{16,}|\{S?SHA\}[\w+/=]{20,}|[A-Za-z0-9+/]{86}==|[0-9a-f]{6,}|[0-9A-F]{32,}`),
		hashKey:    regexp.MustCompile(`(?i)checksum|hash|digest|sha\d|md5`),
		jsonString: regexp.MustCompile(`"(?:[^"\\]|\\.)*"`),
	}
}

// learnFrom classifies an object's hashes by the fields that contain them.
func (m *hashMasker) learnFrom(o objectReport) {
	for _, f := range o.Fields {
		m.learn(f.Path, f.Before, f.After)
	}
	if o.versions != nil && !o.isCRD() {
		before, after := o.versions()
		m.learn("", before, after)
	}
}

func (m *hashMasker) learn(key string, before, after any) {
	oldTable, newTable := without(before), without(after)
	for name := range oldTable {
		m.learn(name, oldTable[name], newTable[name])
		delete(newTable, name)
	}
	for name := range newTable {
		m.learn(name, nil, newTable[name])
	}
	oldList, _ := before.([]any)
	newList, _ := after.([]any)
	for i := range max(len(oldList), len(newList)) {
		m.learn(key, itemAt(oldList, i), itemAt(newList, i))
	}
	oldText, _ := before.(string)
	newText, _ := after.(string)
	// If the new value is a checksum, the old value was a checksum too.
	isHash := m.hashKey.MatchString(key) || slices.ContainsFunc(m.hash.FindAllString(newText, -1), m.isComputed)
	isImage := strings.HasSuffix(strings.ToLower(key), "image")
	for _, found := range m.hash.FindAllString(oldText+" "+newText, -1) {
		m.hidden[found] = m.hidden[found] || isHash
		m.public[found] = m.public[found] || isImage
	}
}

func itemAt(list []any, i int) any {
	if i < len(list) {
		return list[i]
	}
	return nil
}

// isComputed is also true for the start of a checksum, which is what trunc leaves.
func (m *hashMasker) isComputed(text string) bool {
	i, _ := slices.BinarySearch(m.computed, text)
	return i < len(m.computed) && strings.HasPrefix(m.computed[i], text)
}

func (m *hashMasker) mask(text string) string {
	const long = 32
	if m.key != "" {
		text = strings.ReplaceAll(text, m.key, redact.Mask)
	}
	return m.hash.ReplaceAllStringFunc(text, func(found string) string {
		if !m.isComputed(found) && (m.public[found] || !m.hidden[found] && len(found) < long) {
			return found
		}
		if m.numbers[found] == 0 {
			m.numbers[found] = len(m.numbers) + 1
		}
		return fmt.Sprintf("(hash %d)", m.numbers[found])
	})
}

// maskJSON masks each string in JSON, and leaves the order of its keys.
func (m *hashMasker) maskJSON(data []byte) []byte {
	return m.jsonString.ReplaceAllFunc(data, func(literal []byte) []byte {
		var text string
		_ = json.Unmarshal(literal, &text)      // it comes from json.Marshal
		masked, _ := readableJSON(m.mask(text)) // a string always encodes
		return masked
	})
}
