package yamldata

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// Explain splits an error of Decode on text into a line, counted from 1 and 0 if unknown, and a cause that
// quotes nothing of the text, which may hold secrets.
func Explain(err error, text string) (line int, cause string) {
	cause = strings.TrimPrefix(err.Error(), "yaml: ")
	if _, err := fmt.Sscanf(cause, "line %d:", &line); err == nil {
		_, cause, _ = strings.Cut(cause, ": ")
	}
	// The library counts from 0 for errors in the structure, and from 1 for errors in a token.
	if strings.HasPrefix(cause, "did not find expected") && !strings.Contains(cause, "alphabetic") && !strings.Contains(cause, "comment") {
		line++
	}
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	containing := func(part string) int {
		return 1 + slices.IndexFunc(lines, func(text string) bool { return strings.Contains(text, part) })
	}
	switch anchor, unknown := strings.CutPrefix(cause, "unknown anchor '"); {
	case unknown:
		return containing("*" + strings.TrimSuffix(anchor, "' referenced")), "* refers to an unknown anchor: quote a value that starts with *"
	case strings.HasPrefix(cause, "invalid map key"):
		return containing("{{"), "a map or list is used as a key: quote a value that starts with {{"
	case strings.HasPrefix(cause, "cannot decode"):
		return containing("!!"), "a value does not fit its !! tag"
	case strings.Contains(cause, "UTF-8"):
		return 1 + slices.IndexFunc(lines, func(text string) bool { return !utf8.ValidString(text) }), "the text is not UTF-8: save the file as UTF-8"
	case strings.Contains(cause, "<document start>"):
		cause = "this line is outside the document: check the indentation, also of the lines above"
	}
	// The parser often reports an error a line or two away from the mistake, not counting comments and blank lines.
	above := min(line-1, len(lines))
	for above >= 1 && isBlankOrComment(lines[above-1]) {
		above--
	}
	for _, n := range []int{max(line, 1), line + 1, line - 1, line - 2, above} {
		if n >= 1 && n <= len(lines) && commonMistake(lines[n-1]) != "" {
			return n, commonMistake(lines[n-1])
		}
	}
	return min(line, len(lines)), cause
}

func isBlankOrComment(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}

// commonMistake names a common mistake that an editor, or copying from a web page, leaves in a line.
func commonMistake(line string) string {
	switch line = strings.TrimLeft(line, " "); {
	case strings.HasPrefix(line, "\t"):
		return "a tab indents this line: YAML needs spaces"
	case strings.HasPrefix(line, "\u00a0") || strings.Contains(line, ":\u00a0"):
		return "this line has a no-break space (U+00A0) where YAML needs a normal space"
	case strings.HasPrefix(line, "```"):
		return "a Markdown fence is not YAML: remove the lines with ```"
	case strings.HasPrefix(line, "//"):
		return "a comment starts with #, not //"
	}
	return ""
}
