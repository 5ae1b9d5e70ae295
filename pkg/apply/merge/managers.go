package merge

import (
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// manager is a client that has written to an object.
type manager struct {
	name string
	at   time.Time
	// onlyUs says, where there is no name, that the value has a manager after all: one of ours.
	onlyUs bool
}

func (m *merger) managedFields() []any { return list(dig(m.Live, "metadata", "managedFields")) }

// outsider returns the manager other than ours that last set the live value at p, if there is one.
func (m *merger) outsider(p *place) manager {
	if p.live == nil || len(m.managedFields()) == 0 {
		return manager{}
	}
	path := p.managedPath()
	var latest manager
	deepest := 0
	for _, entry := range m.managedFields() {
		depth := ownedDepth(object(dig(entry, "fieldsV1")), path)
		if depth == 0 || depth < deepest {
			continue
		}
		if depth > deepest {
			deepest, latest = depth, manager{onlyUs: true}
		}
		at, _ := time.Parse(time.RFC3339, text(dig(entry, "time"))) // the time is optional
		if name := text(dig(entry, "manager")); !slices.Contains(m.ours, name) && !at.Before(latest.at) {
			latest = manager{name: name, at: at}
		}
	}
	return latest
}

// ownedDepth says how many steps of path a manager's set of fields has. A set that ends early counts only if
// it ends in a leaf, which is how a value that is replaced whole is recorded.
func ownedDepth(set map[string]any, path []string) int {
	for depth, step := range path {
		if len(set) == 0 {
			return depth
		}
		if set = object(set[step]); set == nil {
			return 0
		}
	}
	return len(path)
}

// managedPath spells the way to p as managedFields does.
func (p *place) managedPath() []string {
	var path []string
	for ; p.parent != nil; p = p.parent {
		if !p.isItem {
			path = append(path, "f:"+p.name)
			continue
		}
		prefix, identity := "v:", p.live
		if keys := p.parent.schema.keys; keys != nil {
			fields := map[string]any{}
			for _, name := range keys {
				fields[name] = dig(p.live, name)
			}
			prefix, identity = "k:", fields
		}
		encoded, _ := json.Marshal(identity) // it came from JSON
		path = append(path, prefix+string(encoded))
	}
	slices.Reverse(path)
	return path
}

// filledByServer tells a default from someone's addition, for a field that no manifest has had.
func (m *merger) filledByServer(p *place) bool {
	switch {
	case p.isItem:
		return p.parent.schema.id == "ObjectMeta.finalizers" && strings.HasPrefix(p.name, "kubernetes.io/")
	case p.schema.isDefault(p.live, object(p.parent.live)), isAssigned(p), isBookkeeping(p):
		return true
	case twinOf(p.schema.id) != "" && dig(p.parent.desired, twinOf(p.schema.id)) != nil:
		return true
	case p.parent.schema.builtIn && !p.parent.schema.isStruct(), len(m.managedFields()) == 0:
		return false
	}
	// The server records a default under the client whose write caused it, and a webhook's value under nobody.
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
