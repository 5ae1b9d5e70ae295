package plan

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
)

// Kinds says what a cluster serves. A *kube.Discovery is one.
type Kinds interface {
	Resource(schema.GroupVersionKind) (kube.Resource, bool)
	Preferred(schema.GroupKind) (kube.Resource, bool)
	Find(typed string) (kube.Resource, bool)
	Down(group string) bool
	HasSubresource(res kube.Resource, name string) bool
}

// Observation is all that a planner may know about the cluster. What is missing from a map has not been read.
type Observation struct {
	Kinds Kinds
	// Live holds nil for an object that does not exist.
	Live map[kube.Ref]*kube.Object
	// Forbidden holds the error for each object in Live that the user may not read.
	Forbidden map[kube.Ref]error
	Lists     map[Query]List
	// Schemas holds nil where the cluster publishes none.
	Schemas map[schema.GroupVersion]*merge.OpenAPI
	// Older holds the revisions before the last good one, oldest first. It is nil until they have been read.
	Older []Revision
	// Releases holds what other releases have applied, as Request.Applied does. It is empty for one that cannot be read.
	Releases map[Owner][]Revision
}

// NewObservation returns an observation of nothing.
func NewObservation() *Observation {
	return &Observation{
		Live: map[kube.Ref]*kube.Object{}, Forbidden: map[kube.Ref]error{},
		Lists: map[Query]List{}, Schemas: map[schema.GroupVersion]*merge.OpenAPI{}, Releases: map[Owner][]Revision{},
	}
}

// Query selects objects of one kind in a namespace, or in all if it names none.
type Query struct {
	Resource  kube.Resource
	Namespace string
	kube.ListOptions
}

// List is the answer to a Query. Err is the server's refusal.
type List struct {
	Items []*kube.Object
	Err   error
}

// Address says where to read an object.
type Address struct {
	Resource kube.Resource
	Ref      kube.Ref
	// Recorded says that a revision has it, so that it probably carries Helm's label.
	Recorded bool
}

// Needs is what a planner lacks.
type Needs struct {
	Kinds    bool
	Objects  []Address
	Lists    []Query
	Schemas  []schema.GroupVersion
	Older    bool
	Releases []Owner
}

// facts gives a planner an observation, and notes each question that the observation cannot answer. The planner
// continues with an empty answer, so that one round finds all that it lacks.
type facts struct {
	seen *Observation

	mu    sync.Mutex // objects are merged in parallel
	needs *Needs
}

func (f *facts) need(add func(*Needs)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.needs == nil {
		f.needs = &Needs{}
	}
	add(f.needs)
}

func (f *facts) object(at Address) *kube.Object {
	obj, known := f.seen.Live[at.Ref]
	if !known {
		f.need(func(n *Needs) { n.Objects = append(n.Objects, at) })
	}
	return obj
}

func (f *facts) list(query Query) List {
	list, known := f.seen.Lists[query]
	if !known {
		f.need(func(n *Needs) { n.Lists = append(n.Lists, query) })
	}
	return list
}

func (f *facts) schemas(version schema.GroupVersion) *merge.OpenAPI {
	document, known := f.seen.Schemas[version]
	if !known {
		f.need(func(n *Needs) { n.Schemas = append(n.Schemas, version) })
	}
	return document
}

func (f *facts) older() []Revision {
	if f.seen.Older == nil {
		f.need(func(n *Needs) { n.Older = true })
	}
	return f.seen.Older
}

func (f *facts) release(owner Owner) []Revision {
	revisions, known := f.seen.Releases[owner]
	if !known {
		f.need(func(n *Needs) {
			if !slices.Contains(n.Releases, owner) {
				n.Releases = append(n.Releases, owner)
			}
		})
	}
	return revisions
}

// StillKnown returns what the plan's observation and the journal still say about the cluster. It leaves out what
// may have changed, so that Again asks for it.
func (p *Plan) StillKnown(journal Journal) *Observation {
	seen := NewObservation()
	seen.Older = p.seen.Older
	maps.Copy(seen.Releases, p.seen.Releases)
	recent := journal[len(p.journal):]
	if recent.observedAll() {
		return seen
	}
	seen.Kinds = p.seen.Kinds
	maps.Copy(seen.Live, p.seen.Live)
	maps.Copy(seen.Forbidden, p.seen.Forbidden)
	maps.Copy(seen.Schemas, p.seen.Schemas)
	written := journal.latest()
	for _, e := range recent {
		ref := e.Step.Ref
		switch {
		case e.Step.Verb == VerbObserve && e.Step.Resource.Plural == "":
			seen.Kinds = nil // an earlier step may have added its kind
		case e.Outcome == Stale, e.Terminating, e.Step.Verb == VerbObserve && written[ref] == nil:
			delete(seen.Live, ref)
		case e.Outcome == Done && (e.Step.Writes() || e.Step.Until == UntilGone):
			seen.Live[ref] = e.After
		}
	}
	return seen
}
