package yamldata

import (
	"fmt"
	"strings"
)

// Part is one document of a stream.
type Part struct {
	Text string
	// Offset is where Text starts in the stream.
	Offset int
}

// Line turns a line of the part into a line of the stream that it was cut from.
func (p Part) Line(stream string, line int) int { return strings.Count(stream[:p.Offset], "\n") + line }

// Locate formats an error of Decode on the part as "name:line: cause".
func (p Part) Locate(name, stream string, err error) error {
	line, cause := Explain(err, p.Text)
	if line == 0 {
		return fmt.Errorf("%s: %s", name, cause)
	}
	return fmt.Errorf("%s:%d: %s", name, p.Line(stream, line), cause)
}

// Split cuts a stream as kubectl does: at lines that hold --- and at most a comment. Blank parts are left out.
func Split(stream string) []Part {
	var parts []Part
	start, offset := 0, 0
	cut := func() {
		if text := stream[start:offset]; strings.TrimSpace(text) != "" {
			parts = append(parts, Part{text, start})
		}
	}
	for line := range strings.Lines(stream) {
		if rest, ok := strings.CutPrefix(line, "---"); ok {
			if rest = strings.TrimSpace(rest); rest == "" || rest[0] == '#' {
				cut()
				start = offset + len(line)
			}
		}
		offset += len(line)
	}
	cut()
	return parts
}

// Terminated returns text with a newline at its end, which a block scalar on the last line then keeps.
func Terminated(text string) string {
	if strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}
