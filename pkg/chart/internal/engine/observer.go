package engine

import "text/template"

// Observer takes part in one run.
type Observer interface {
	// Functions is given those that need nothing from a run, and returns others to take the place of some.
	Functions(template.FuncMap) template.FuncMap
	// Enter and Leave surround each file, each include and each tpl, whose name is its text.
	Enter(name string)
	Leave()
}

// observed is execute, with the observer told.
func (r *run) observed(name string, t *template.Template, data any) (string, error) {
	if r.Observer != nil {
		r.Observer.Enter(name)
		defer r.Observer.Leave()
	}
	return r.execute(t, data)
}
