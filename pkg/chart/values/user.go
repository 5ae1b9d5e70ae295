package values

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"example.com/kubectl-release/internal/textenc"
	"example.com/kubectl-release/internal/yamldata"
)

// User collects the values that a user gives. Each call merges its values over those before it; Helm's order is
// AddFile, SetJSON, Set, SetString, SetFile, SetLiteral. The zero value is ready to use.
type User struct {
	table map[string]any
	// sources work out origins on demand, since few commands ask for them.
	sources []func() Origins
}

// Map returns the merged values.
func (u *User) Map() map[string]any {
	if u.table == nil {
		u.table = map[string]any{}
	}
	return u.table
}

// Origins says where each value was set.
func (u *User) Origins() Origins {
	all, current := Origins{}, Origins{}
	for _, source := range u.sources {
		maps.Copy(all, source())
	}
	walkTable(u.table, func(path string, _ any) {
		if origin, ok := all[path]; ok {
			current[path] = origin
		}
	})
	return current
}

// AddFile adds a values file, as -f does. Name labels errors and origins.
func (u *User) AddFile(name string, data []byte) error {
	table, err := parse(name, string(textenc.UTF8(data)), yamldata.Options{Whole: true})
	if err != nil {
		return err
	}
	u.table = Merge(u.table, table)
	u.sources = append(u.sources, func() Origins { return FileOrigins(name, data) })
	return nil
}

// Set adds pairs such as a.b[0]=1,c={x,y}, as --set does: true, false, null and integers get their types.
func (u *User) Set(pairs string) error {
	return u.assign(&setParser{flag: "--set", rest: pairs, scalar: typedScalar})
}

// SetString is Set with every value a string.
func (u *User) SetString(pairs string) error {
	return u.assign(&setParser{flag: "--set-string", rest: pairs, scalar: func(text string) (any, error) { return text, nil }})
}

// SetFile is Set with every value the content of the file that it names.
func (u *User) SetFile(pairs string, read func(name string) ([]byte, error)) error {
	return u.assign(&setParser{flag: "--set-file", rest: pairs, scalar: func(name string) (any, error) {
		data, err := read(name)
		return string(data), err
	}})
}

// SetLiteral adds one pair whose value is taken literally.
func (u *User) SetLiteral(pair string) error {
	return u.assign(&setParser{flag: "--set-literal", rest: pair, literal: true})
}

// SetJSON adds pairs whose values are JSON, or one whole JSON object.
func (u *User) SetJSON(text string) error {
	const flag = "--set-json"
	if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		return u.assign(&setParser{flag: flag, rest: text, json: true})
	}
	var table map[string]any
	if err := json.Unmarshal([]byte(strings.TrimSpace(text)), &table); err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	origins := Origins{}
	walkTable(table, func(path string, _ any) { origins[path] = flag })
	u.table = Merge(u.table, table)
	u.sources = append(u.sources, func() Origins { return origins })
	return nil
}

func (u *User) assign(p *setParser) error {
	if err := p.parse(u.Map()); err != nil {
		return fmt.Errorf("%s: %w", p.flag, err)
	}
	u.sources = append(u.sources, func() Origins { return p.origins })
	return nil
}
