package merge

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// manager is a client that has written to an object.
type manager struct {
	name string
	at   time.Time
	// onlyUs says, when there is no name, that the value does have a manager, and that it is one of ours.
	onlyUs bool
}

// isPerson reports whether the manager is a tool for edits by hand. A web console appears under its browser's name.
func (m manager) isPerson() bool {
	return isKubectl(m.name) || slices.Contains([]string{"oc", "k9s", "Mozilla"}, m.name)
}

// owner is one entry of managedFields. Most merges never ask for its fields, so they are parsed on first use.
type owner struct {
	manager
	entry       map[string]any
	applies     bool // by server-side apply
	subresource string
	fields      func() *fieldpath.Set
}

func ownersOf(live map[string]any) []owner {
	var owners []owner
	for _, entry := range list(dig(live, "metadata", "managedFields")) {
		at, _ := time.Parse(time.RFC3339, text(dig(entry, "time"))) // the time is optional
		owners = append(owners, owner{
			manager:     manager{name: text(dig(entry, "manager")), at: at},
			entry:       object(entry),
			applies:     dig(entry, "operation") == "Apply",
			subresource: text(dig(entry, "subresource")),
			fields: sync.OnceValue(func() *fieldpath.Set {
				set := &fieldpath.Set{}
				data, err := json.Marshal(dig(entry, "fieldsV1"))
				if err != nil || set.FromJSON(bytes.NewReader(data)) != nil {
					return &fieldpath.Set{} // an entry that cannot be read owns nothing
				}
				return set
			}),
		})
	}
	return owners
}

// outsider returns the manager other than ours that last set the live value at p, if there is one.
func (m *merger) outsider(p *place) manager {
	if p.live == nil || len(m.owners) == 0 {
		return manager{}
	}
	path := p.managedPath()
	var latest manager
	deepest := 0
	for _, o := range m.owners {
		depth, _ := o.reach(path)
		if depth == 0 || depth < deepest {
			continue
		}
		if depth > deepest {
			deepest, latest = depth, manager{onlyUs: true}
		}
		if !slices.Contains(m.ours, o.name) && !o.at.Before(latest.at) {
			latest = o.manager
		}
	}
	return latest
}

// reach says how many steps of path the owner's fields have, and whether they end there in a leaf. Fields that
// end early count only if they do, which is how a value that is replaced whole is recorded.
func (o owner) reach(path fieldpath.Path) (depth int, leaf bool) { return reach(o.fields(), path) }

// ownsWhole reports whether the owner has set what is at path as one value.
func (o owner) ownsWhole(path fieldpath.Path) bool {
	depth, leaf := o.reach(path)
	return leaf && depth == len(path)
}

func reach(set *fieldpath.Set, path fieldpath.Path) (depth int, leaf bool) {
	for i, step := range path {
		below, goesOn := set.Children.Get(step)
		switch {
		case goesOn:
			set = below
		case set.Members.Has(step):
			return i + 1, true
		default:
			return 0, false
		}
	}
	return len(path), false
}

// managedPath writes the path to p as managedFields does.
func (p *place) managedPath() fieldpath.Path {
	var path fieldpath.Path
	for ; p.parent != nil; p = p.parent {
		switch keys := p.parent.schema.keys; {
		case !p.isItem:
			path = append(path, fieldpath.FieldNameElement(p.name))
		case keys == nil:
			path = append(path, fieldpath.ValueElement(value.NewValueInterface(p.live)))
		default:
			path = append(path, keyElement(keys, p.live))
		}
	}
	slices.Reverse(path)
	return path
}

func keyElement(keys []string, item any) fieldpath.PathElement {
	var namesAndValues []any
	for _, name := range keys {
		namesAndValues = append(namesAndValues, name, dig(item, name))
	}
	return fieldpath.KeyElementByFields(namesAndValues...)
}

// filledByServer distinguishes a default from someone's addition, for a field that no manifest has had.
func (m *merger) filledByServer(p *place) bool {
	switch {
	case p.isItem:
		return p.parent.schema.id == "ObjectMeta.finalizers" && strings.HasPrefix(p.name, "kubernetes.io/")
	case p.schema.isDefault(p.live, object(p.parent.live)), isAssigned(p), isBookkeeping(p):
		return true
	case twinOf(p.schema.id) != "" && dig(p.parent.desired, twinOf(p.schema.id)) != nil:
		return true
	case p.parent.schema.builtIn && !p.parent.schema.isStruct(), len(m.owners) == 0:
		return false
	}
	// The server records a default under the client whose write caused it, and a webhook's value under no manager.
	return m.outsider(p).name == ""
}

// isBookkeeping reports whether p is a label or an annotation that Kubernetes' own controllers keep.
func isBookkeeping(p *place) bool {
	switch p.name {
	case "deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation", "kubernetes.io/metadata.name",
		"controller-uid", "job-name":
		return true
	}
	prefix, _, _ := strings.Cut(p.name, "/")
	return prefix == "pv.kubernetes.io" || prefix == "volume.kubernetes.io" || prefix == "volume.beta.kubernetes.io" ||
		prefix == "batch.kubernetes.io"
}
