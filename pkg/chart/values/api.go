// Package values reads the values that users give a chart, and remembers where each one was set.
package values

// Origins says where values were set: "image.tag" maps to "prod.yaml:12" or "--set". Its JSON form is plain.
type Origins map[string]string

// Merge returns newer laid over older, as a later values file is laid over an earlier one.
func Merge(older, newer map[string]any) map[string]any { return nil }

// Coalesce returns a chart's defaults with the user's values laid over them, by Helm's rules for nulls.
func Coalesce(defaults, user map[string]any) map[string]any { return nil }

// Over returns o laid over the origins of older values.
func (o Origins) Over(older Origins) Origins { return nil }

// Entry is one value with its origin.
type Entry struct {
	Path   string `json:"path"`
	Value  any    `json:"value"`
	Origin string `json:"origin"`
}

// List returns every value in table by path. Those that o does not know get the origin otherwise.
func (o Origins) List(table map[string]any, otherwise string) []Entry { return nil }

// User collects the values that a user gives.
type User struct{}

// Map returns the merged values.
func (u *User) Map() map[string]any { return nil }

// Origins says where each value was set.
func (u *User) Origins() Origins { return nil }
