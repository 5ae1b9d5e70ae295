// Package textenc reads text files as editors and shells save them.
package textenc

import (
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// UTF8 returns data as UTF-8 without a byte-order mark. Data with no mark is taken to be UTF-8 already.
func UTF8(data []byte) []byte {
	if len(data) == 0 || data[0] < 0xEF { // no mark starts lower, and a chart's megabytes need no copy
		return data
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // bad code units become U+FFFD, not errors
	return text
}
