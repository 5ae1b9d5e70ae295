package index

import (
	"bytes"
	"iter"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// Public indexes can be tens of megabytes, which a YAML parser needs seconds and hundreds of megabytes for.
// But programs write them, in block style, where indentation alone shows where each chart, version and field
// ends. So the code here cuts the text at those places, and parses only the pieces that a question needs.
// Whatever it does not recognise, it leaves to Parse.

// block is a line of YAML with all the lines that belong to it.
type block struct {
	text   []byte
	indent int
}

// blocks cuts text before each line that is indented no deeper than the first. With mapping set, a list item
// at that depth stays with the key above it. It reports false for a line that is indented less than the first.
func blocks(text []byte, mapping bool) ([]block, bool) {
	var found []block
	start, offset := 0, 0
	for line := range bytes.Lines(text) {
		lineStart := offset
		offset += len(line)
		indent := 0
		for indent < len(line) && line[indent] == ' ' {
			indent++
		}
		switch {
		case len(found) > 0 && indent > found[0].indent, isBlank(line[indent:]):
		case len(found) > 0 && indent < found[0].indent:
			return nil, false
		case len(found) > 0 && mapping && isListItem(line[indent:]):
		default:
			start = lineStart
			found = append(found, block{indent: indent})
		}
		if len(found) > 0 {
			found[len(found)-1].text = text[start:offset]
		}
	}
	return found, true
}

func isBlank(line []byte) bool { return len(bytes.TrimSpace(line)) == 0 || line[0] == '#' }

func isListItem(line []byte) bool { return bytes.HasPrefix(line, []byte("- ")) }

// keyAndBody splits a block of the form "key:" whose value starts on the next line, or is an empty collection.
func (b block) keyAndBody() (key string, body []byte, ok bool) {
	head, body, _ := bytes.Cut(b.text, []byte("\n"))
	key, value, ok := strings.Cut(strings.TrimSpace(string(head)), ":")
	if !isLiteral(key) {
		var single map[string]any
		if yaml.Unmarshal([]byte(key+":"), &single) != nil || len(single) != 1 {
			return "", nil, false
		}
		key = slices.Collect(maps.Keys(single))[0]
	}
	return key, body, ok && (value == "" || value == " []" || value == " {}")
}

// outline cuts an index into the text of each chart's versions.
func outline(data []byte) (charts map[string][]byte, ok bool) {
	if hasOtherLineBreaks(data) {
		return nil, false
	}
	sections, ok := blocks(bytes.TrimPrefix(data, []byte("---\n")), true)
	var header, entries []byte
	for _, section := range sections {
		switch {
		case bytes.HasPrefix(section.text, []byte("---")), bytes.HasPrefix(section.text, []byte("...")):
			return nil, false
		case !bytes.HasPrefix(section.text, []byte("entries:")):
			header = append(header, section.text...)
		case entries != nil:
			return nil, false
		default:
			if _, entries, ok = section.keyAndBody(); !ok {
				return nil, false
			}
		}
	}
	if rest, err := Parse(header); !ok || err != nil || len(rest.Entries) > 0 {
		return nil, false
	}
	named, ok := blocks(entries, true)
	charts = make(map[string][]byte, len(named))
	for _, chart := range named {
		name, versions, ok := chart.keyAndBody()
		if _, twice := charts[name]; twice || !ok {
			return nil, false
		}
		charts[name] = versions
	}
	return charts, ok
}

// hasOtherLineBreaks looks for what ends a line in YAML 1.1 beside a newline.
func hasOtherLineBreaks(data []byte) bool {
	count := func(text string) int { return bytes.Count(data, []byte(text)) }
	return count("\r") > count("\r\n") || count("\u0085")+count("\u2028")+count("\u2029") > 0
}

// skimmer reads the summaries of entries. Most fields repeat from version to version, so it parses each text once.
type skimmer struct {
	parsed map[string]*Summary
	item   []byte
}

// listings skims the versions of one chart.
func (s *skimmer) listings(versions []byte) ([]listing, bool) {
	items, ok := blocks(versions, false)
	listings := make([]listing, len(items))
	for i, item := range items {
		if !isListItem(item.text[item.indent:]) {
			return nil, false
		}
		listings[i].text = item.text
		for key, text := range s.fields(item) {
			if !s.read(&listings[i].Summary, key, text) {
				return nil, false
			}
		}
	}
	return listings, ok
}

// fields yields the key and the whole text of each field of a list item, and an empty key if it cannot.
func (s *skimmer) fields(item block) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, text []byte) bool) {
		s.item = append(s.item[:0], item.text...)
		s.item[item.indent] = ' ' // without its dash, the item is a mapping
		fields, ok := blocks(s.item, true)
		if !ok {
			yield(nil, nil)
		}
		for _, field := range fields {
			key, value, _ := bytes.Cut(field.text[field.indent:], []byte(":"))
			if len(value) == 0 || value[0] > ' ' { // that colon is part of the key
				key = nil
			}
			if !yield(key, field.text) {
				return
			}
		}
	}
}

// read stores a field in summary, if it belongs there.
func (s *skimmer) read(summary *Summary, key, text []byte) bool {
	var target func(*Summary) *string
	switch string(key) {
	case "name":
		target = func(s *Summary) *string { return &s.Name }
	case "version":
		target = func(s *Summary) *string { return &s.Version }
	case "appVersion":
		target = func(s *Summary) *string { return &s.AppVersion }
	case "description":
		target = func(s *Summary) *string { return &s.Description }
	case "keywords":
		parsed, ok := s.parse(text)
		summary.Keywords = parsed.Keywords
		return ok
	default:
		return isOtherKey(key)
	}
	_, value, _ := bytes.Cut(text, []byte(": "))
	if value := string(bytes.TrimRight(value, " \r\n")); bytes.Count(text, []byte("\n")) == 1 && isLiteral(value) {
		*target(summary) = value
		return true
	}
	parsed, ok := s.parse(text)
	*target(summary) = *target(parsed)
	return ok
}

// isOtherKey says whether key is clearly not a key of a summary. Quotes, merge keys, flow style and another case
// could each hide one.
func isOtherKey(key []byte) bool {
	for i, c := range key {
		if !isLetter(c) && (i == 0 || c != '-' && c != '_') {
			return false
		}
	}
	return len(key) > 0 && !slices.ContainsFunc([]string{"name", "version", "appVersion", "description", "keywords"}, func(known string) bool {
		return len(known) == len(key) && strings.EqualFold(known, string(key))
	})
}

func (s *skimmer) parse(text []byte) (*Summary, bool) {
	if known := s.parsed[string(text)]; known != nil {
		return known, true
	}
	parsed := &Summary{}
	if yaml.Unmarshal(text, parsed) != nil {
		return parsed, false
	}
	s.parsed[string(text)] = parsed
	return parsed, true
}

// isLiteral says whether YAML reads text as just that string: it has no syntax in it, and is too long to be a
// word like "false" or has too many dots to be a number.
func isLiteral(text string) bool {
	if text == "" || text[len(text)-1] == ' ' ||
		strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == ':' || r == '#' }) {
		return false
	}
	if isLetter(text[0]) {
		return len(text) > len("false") || strings.ContainsAny(text, ".-")
	}
	return '0' <= text[0] && text[0] <= '9' && strings.Count(text, ".") >= 2
}

func isLetter(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }
