package generated

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Many charts quote a value when they generate it, and not when they look it up later. The Secret stays the same,
// so a checksum over its template must too. A note holds the checksum, with a digest of the text without quotes.
const checksumNote = "checksum"

// checksums serves the function sha256sum.
type checksums struct {
	// earlier and now hold checksums by the digest of their text.
	earlier, now map[string]string
	quotedWord   func() *regexp.Regexp
}

func newChecksums(notes []Note) *checksums {
	c := &checksums{earlier: map[string]string{}, now: map[string]string{}}
	c.quotedWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"[A-Za-z0-9+/=]{8,}"`) })
	for _, note := range notes {
		if note.Function == checksumNote {
			c.earlier[note.Inputs] = note.Value
		}
	}
	return c
}

func (c *checksums) digest(text string) string {
	return sha256Hex(c.quotedWord().ReplaceAllStringFunc(text, func(quoted string) string {
		if strings.Trim(quoted, `"0123456789`) == "" {
			return quoted // without quotes it would be a number
		}
		return quoted[1 : len(quoted)-1]
	}))
}

func (c *checksums) sha256sum(text string) string {
	if len(c.earlier) > 0 {
		if inputs := c.digest(text); c.earlier[inputs] != "" {
			c.now[inputs] = c.earlier[inputs]
			return c.earlier[inputs]
		}
	}
	return sha256Hex(text)
}

// checksumNotes describes the checksums over generated values, and those that an earlier note has served.
func (k *keeper) checksumNotes() []Note {
	for _, c := range k.calls {
		if c.function == "sha256sum" && !c.kept && !c.reworks {
			k.checksums.now[k.checksums.digest(c.args[0].(string))] = c.final.text
		}
	}
	var notes []Note
	for _, inputs := range slices.Sorted(maps.Keys(k.checksums.now)) {
		notes = append(notes, Note{Function: checksumNote, Inputs: inputs, Value: k.checksums.now[inputs]})
	}
	return notes
}

func sha256Hex(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}
