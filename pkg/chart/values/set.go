package values

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxSetIndex = 65536
	maxSetDepth = 30
)

// errEnd says that the text ended inside a pair, at a point where Helm accepts that.
var errEnd = errors.New("end of text")

// setParser reads the grammar that the --set flags share:
//
//	pairs = pair { "," pair }
//	pair  = key { "." key | "[" index "]" } "=" value
//
// Its errors name keys and never values, which may be secret.
type setParser struct {
	flag, rest string
	// literal and json choose how a value is read. With neither, scalar converts it, or each item of a {list}.
	literal, json bool
	scalar        func(string) (any, error)

	origins Origins
	// previous is the path of the last pair.
	previous string
}

// position is how far into a key the parser is.
type position struct {
	path           string
	dots, brackets int
}

func (p *setParser) parse(table map[string]any) error {
	p.origins = Origins{}
	for p.rest != "" {
		if err := p.intoTable(table, position{}); err != nil && !errors.Is(err, errEnd) {
			return err
		}
	}
	return nil
}

// until reads up to and including the first of stops, which is 0 if the text ends first.
func (p *setParser) until(stops string) (text string, stop rune) {
	var read strings.Builder
	for escaped := false; p.rest != ""; {
		r, size := utf8.DecodeRuneInString(p.rest)
		p.rest = p.rest[size:]
		switch {
		case escaped:
			escaped = false
		case strings.ContainsRune(stops, r):
			return read.String(), r
		case r == '\\' && !p.literal:
			escaped = true
			continue
		}
		read.WriteRune(r)
	}
	return read.String(), 0
}

func (p *setParser) intoTable(table map[string]any, at position) error {
	stops := "=[.,"
	if p.literal {
		stops = "=[."
	}
	key, stop := p.until(stops)
	at.path = Child(at.path, key)
	existing, exists := table[key]
	store := func(value any) {
		if key != "" {
			table[key] = value
		}
	}
	switch stop {
	case '=':
		last := p.rest == "" && !p.literal && !p.json
		value, err := p.value(at.path)
		if err != nil {
			return err
		}
		if store(value); last {
			return errEnd
		}
		return nil
	case '[':
		list, ok := existing.([]any)
		if exists && !ok {
			return fmt.Errorf("%s is already set to something that is not a list", at.path)
		} else if !exists {
			list = []any{}
		}
		list, err := p.intoList(list, at)
		store(list)
		return err
	case '.':
		inner, ok := existing.(map[string]any)
		if exists && !ok {
			return fmt.Errorf("%s is already set to something that is not a map", at.path)
		} else if !exists {
			inner = map[string]any{}
		}
		if at.dots++; at.dots > maxSetDepth {
			return fmt.Errorf("a key has more than %d levels", maxSetDepth)
		}
		err := p.intoTable(inner, at)
		if len(inner) > 0 {
			store(inner)
		} else if err == nil {
			return fmt.Errorf("the key under %s is empty", at.path)
		}
		return err
	}
	if key == "" && stop == 0 {
		return errEnd
	}
	if p.previous != "" {
		return fmt.Errorf(`what follows the value of %s is not KEY=VALUE; write a comma in a value as \, or use --set-literal`, p.previous)
	}
	return fmt.Errorf("key %q has no value: write KEY=VALUE", at.path)
}

// intoList continues after a "[".
func (p *setParser) intoList(list []any, at position) ([]any, error) {
	digits, stop := p.until("]")
	index, err := strconv.Atoi(digits)
	if stop == 0 {
		return list, errEnd
	}
	if err != nil || index < 0 || index > maxSetIndex {
		return list, fmt.Errorf("the index of %s must be a number from 0 to %d", at.path, maxSetIndex)
	}
	if at.brackets++; at.brackets > maxSetDepth {
		return list, fmt.Errorf("a key has more than %d indexes", maxSetDepth)
	}
	at.path = Item(at.path, index)
	var item any
	if index < len(list) {
		item = list[index]
	}
	switch stray, stop := p.until("=[."); {
	case stray != "":
		err = fmt.Errorf("%s must be followed by =, . or [", at.path)
	case stop == 0:
		err = errEnd
	case stop == '=':
		item, err = p.value(at.path)
	case stop == '[':
		inner, ok := item.([]any)
		if item != nil && !ok {
			return list, fmt.Errorf("%s is already set to something that is not a list", at.path)
		}
		item, err = p.intoList(inner, at)
	default:
		inner, ok := item.(map[string]any)
		if !ok {
			inner = map[string]any{}
		}
		if item = inner; index < len(list) {
			list[index] = inner
		}
		err = p.intoTable(inner, at)
	}
	if err != nil {
		return list, err
	}
	if missing := index + 1 - len(list); missing > 0 {
		list = append(list, make([]any, missing)...)
	}
	list[index] = item
	return list, nil
}

// value reads what follows "=", and the comma after it.
func (p *setParser) value(path string) (value any, err error) {
	switch {
	case p.literal:
		value, _ = p.until("")
	case p.json:
		value, err = p.jsonValue()
	case p.rest == "":
		value = ""
	case p.rest[0] == '{':
		value, err = p.listValue()
	default:
		text, _ := p.until(",")
		value, err = p.scalar(text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	p.previous = path
	walk(path, value, func(path string, _ any) { p.origins[path] = p.flag })
	return value, nil
}

func (p *setParser) listValue() (any, error) {
	p.rest = p.rest[1:]
	var list []any
	for {
		text, stop := p.until(",}")
		if stop == 0 {
			return nil, errors.New("the list has no closing }")
		}
		item, err := p.scalar(text)
		if err != nil {
			return nil, err
		}
		if list = append(list, item); stop == '}' {
			p.rest = strings.TrimPrefix(p.rest, ",")
			return list, nil
		}
	}
}

func (p *setParser) jsonValue() (value any, err error) {
	if p.atSeparator() {
		return nil, nil
	}
	decoder := json.NewDecoder(strings.NewReader(p.rest))
	if err := decoder.Decode(&value); err != nil {
		return nil, fmt.Errorf("the value is not JSON (a string needs its double quotes): %w", err)
	}
	p.rest = p.rest[decoder.InputOffset():]
	p.atSeparator()
	return value, nil
}

// atSeparator skips spaces and one comma, and says whether a pair ended there.
func (p *setParser) atSeparator() (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimLeftFunc(p.rest, unicode.IsSpace), ",")
	return found || p.rest == ""
}

func typedScalar(text string) (any, error) {
	switch {
	case strings.EqualFold(text, "true"):
		return true, nil
	case strings.EqualFold(text, "false"):
		return false, nil
	case strings.EqualFold(text, "null"):
		return nil, nil
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && (text == "0" || text[0] != '0') {
		return n, nil
	}
	return text, nil
}
