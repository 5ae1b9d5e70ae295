// Package generated keeps the values that a chart generates for its Secrets from one deploy to the next.
//
// A value belongs to the key of the Secret that it goes to, and not to its place in a template:
//
//  1. A first render, with new values, shows which call reaches which key (trace.go).
//  2. What those keys hold now gives each call its earlier result (match.go).
//  3. A second render returns the earlier results that still fit their arguments (replay.go).
//
// So it works on any release, whoever deployed it. Notes add only what the Secrets do not show.
package generated

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/kubectl-release/pkg/chart/internal/engine"
)

// Secret names a Secret.
type Secret struct{ Namespace, Name string }

// Key is one key of a Secret.
type Key struct {
	Secret
	Key string
}

// Data holds the decoded values of Secrets.
type Data map[Key]string

func (d Data) keys() []Key {
	return slices.SortedFunc(maps.Keys(d), func(a, b Key) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Key, b.Key))
	})
}

// Output is the result of a render.
type Output interface {
	Secrets() Data
	// Texts returns the YAML of all objects, hooks included, and the chart's NOTES.txt.
	Texts() (objects []string, notes string)
}

// Earlier is what a release holds before a deploy.
type Earlier struct {
	Notes []Note
	// Manifests are those of the recorded revisions. A CA's certificate may be only there, as a caBundle.
	Manifests []string
	// Read returns what these Secrets hold now.
	Read func([]Secret) (Data, error)
	// Regenerate reports whether the user wants new values in a Secret.
	Regenerate func(Secret) bool
	// Now is the time of the deploy.
	Now time.Time
}

// Result is a render with the earlier values in it.
type Result struct {
	Output Output
	// Overrides are values that the caller must put into Output's Secrets, since no call could be given them.
	Overrides Data
	// Generated lists the Secrets that hold generated values.
	Generated []Secret
	Notes     []Note
	// Substitutes are values in Output that must not be shown as the password: only its hash is known, and that is kept.
	Substitutes []string
	// Notices say why generated values change. They hold no values.
	Notices []string
}

// keeper is the state of one Keep.
type keeper struct {
	Earlier
	render func(engine.Observer) (Output, error)
	// calls are those of the first render, in order. values finds their results in a text.
	calls  []*call
	byID   map[callID]*call
	values index[*value]
	noted  index[*Note]
	// old is what the Secrets hold now, and inKey the values that the first render put into each key.
	old   Data
	inKey map[Key][]*value
	// renewed holds the keys in which Regenerate replaces a value that could not be followed.
	renewed   map[Key]bool
	checksums *checksums
	// newCA is set when a render has found that it needs another CA.
	newCA bool
}

// Keep renders a chart with the values that it generated before. It renders once if there are none to put in.
func Keep(render func(engine.Observer) (Output, error), earlier Earlier) (*Result, error) {
	k := &keeper{
		Earlier: earlier, render: render, checksums: newChecksums(earlier.Notes),
		byID: map[callID]*call{}, inKey: map[Key][]*value{}, renewed: map[Key]bool{},
	}
	output, err := render(k.observer(k.trace))
	if err != nil || len(k.calls)+len(k.Notes) == 0 {
		return &Result{Output: output}, err
	}
	if err := k.match(output); err != nil {
		return nil, err
	}
	for again := slices.ContainsFunc(k.calls, (*call).needsReplay); again; again = k.newCA {
		k.newCA = false
		if output, err = render(k.observer(k.replay)); err != nil {
			return nil, fmt.Errorf("with the values that the chart generated earlier: %w\nTo replace those of a Secret, add --regenerate Secret/NAME", err)
		}
	}
	secrets := output.Secrets()
	result := &Result{Output: output, Notes: k.notes(secrets), Substitutes: k.substitutes()}
	if result.Overrides, err = k.overrides(secrets); err != nil {
		return nil, err
	}
	for key := range secrets {
		if len(k.inKey[key]) > 0 || k.renewed[key] || result.Overrides[key] != "" {
			result.Generated = append(result.Generated, key.Secret)
		}
	}
	maps.Copy(secrets, result.Overrides)
	result.Notices = k.notices(secrets)
	return result, nil
}

// changed lists the keys whose present value the render replaces.
func (k *keeper) changed(secrets Data) []Key {
	return slices.DeleteFunc(secrets.keys(), func(key Key) bool { return k.old[key] == "" || k.old[key] == secrets[key] })
}
