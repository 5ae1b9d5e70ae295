package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/cli-utils/pkg/object/dependson"

	"example.com/kubectl-release/internal/words"
	"example.com/kubectl-release/pkg/kube"
)

// waveAnnotations give an object its wave under Options.Ordered: Argo CD's and werf's.
var waveAnnotations = []string{"argocd.argoproj.io/sync-wave", "werf.io/weight"}

// position is an object's place in the order that a chart's annotations ask for.
type position struct {
	level   int  // all of one level are applied before any of the next
	awaited bool // something of a later level waits until it is ready
}

// order gives the objects of a revision their positions.
type order struct {
	objects   map[kube.Ref]located
	positions map[kube.Ref]position
	problems  map[kube.Ref]string
	waves     map[kube.Ref]int
	// isInPlace reports whether an object outside the order is there before any of it is applied.
	isInPlace func(kube.Ref) bool
	// path holds the objects whose level is being worked out, each needed by the one before.
	path []kube.Ref
	// floor is the first level of the present wave.
	floor int
}

// orderOf returns nil if no annotation asks for an order.
func (p *planner) orderOf(objects []located) *order {
	if !slices.ContainsFunc(objects, func(at located) bool { return p.Ordered || kube.Annotation(at.Object, dependson.Annotation) != "" }) {
		return nil
	}
	o := &order{objects: map[kube.Ref]located{}, positions: map[kube.Ref]position{}, problems: map[kube.Ref]string{}, waves: map[kube.Ref]int{}, isInPlace: p.isInPlace}
	byWave := map[int][]kube.Ref{}
	for _, at := range objects {
		o.objects[at.ref] = at
		if p.Ordered {
			o.waves[at.ref], o.problems[at.ref] = waveOf(at.Object)
		}
		byWave[o.waves[at.ref]] = append(byWave[o.waves[at.ref]], at.ref)
	}
	waves := slices.Sorted(maps.Keys(byWave))
	for i, wave := range waves {
		top := o.floor
		for _, ref := range byWave[wave] {
			top = max(top, o.levelOf(ref))
			if i < len(waves)-1 {
				o.await(ref)
			}
		}
		o.floor = top + 1
	}
	return o
}

func (p *planner) isInPlace(ref kube.Ref) bool {
	if ref == p.namespaceRef() || isCRD(ref) && slices.Contains(p.OtherCRDs, ref.Name) {
		return true
	}
	for i, at := range p.hooks {
		if at.ref == ref && p.Hooks[i].isPre() {
			return true
		}
	}
	return slices.ContainsFunc(p.crds, func(at located) bool { return at.ref == ref })
}

func waveOf(obj *kube.Object) (wave int, problem string) {
	for _, key := range waveAnnotations {
		if text := strings.TrimSpace(kube.Annotation(obj, key)); text != "" {
			wave, err := strconv.Atoi(text)
			if err != nil {
				return 0, fmt.Sprintf("%s is %q, and must be a whole number", key, text)
			}
			return wave, ""
		}
	}
	return 0, ""
}

func (o *order) await(ref kube.Ref) {
	o.positions[ref] = position{level: o.positions[ref].level, awaited: true}
}

func (o *order) levelOf(ref kube.Ref) int {
	if known, done := o.positions[ref]; done {
		return known.level
	}
	if start := slices.Index(o.path, ref); start >= 0 {
		var names []string
		for _, each := range append(slices.Clone(o.path[start:]), ref) {
			names = append(names, each.String())
		}
		o.problems[ref] = fmt.Sprintf("%s makes a cycle: %s", dependson.Annotation, strings.Join(names, " → "))
		return o.floor
	}
	o.path = append(o.path, ref)
	level := o.floor
	for _, needed := range o.dependenciesOf(ref) {
		level = max(level, o.levelOf(needed)+1)
		if _, done := o.positions[needed]; done {
			o.await(needed)
		}
	}
	// An object cannot come before its Namespace or its CRD. Within a level, the order of kinds ensures that.
	for _, holder := range []kube.Ref{namespaceRef(ref.Namespace), crdRef(crdName(o.objects[ref].resource))} {
		if _, ours := o.objects[holder]; ours && o.waves[holder] <= o.waves[ref] {
			level = max(level, o.levelOf(holder))
		}
	}
	o.path = o.path[:len(o.path)-1]
	o.positions[ref] = position{level: level}
	return level
}

func (o *order) dependenciesOf(ref kube.Ref) []kube.Ref {
	var refs []kube.Ref
	for entry := range strings.SplitSeq(kube.Annotation(o.objects[ref].Object, dependson.Annotation), ",") {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		named, err := dependson.ParseObjMetadata(entry)
		needed := kube.Ref{Group: named.GroupKind.Group, Kind: named.GroupKind.Kind, Namespace: named.Namespace, Name: named.Name}
		if _, ours := o.objects[needed]; !ours && !o.isInPlace(needed) {
			needed.Namespace = cmp.Or(needed.Namespace, ref.Namespace)
		}
		switch _, ours := o.objects[needed]; {
		case err != nil:
			o.problems[ref] = fmt.Sprintf("%s has %q; write GROUP/namespaces/NAMESPACE/KIND/NAME or GROUP/KIND/NAME", dependson.Annotation, entry)
		case ours && o.waves[needed] > o.waves[ref]:
			o.problems[ref] = fmt.Sprintf("it depends on %s, which is in a later wave", needed)
		case ours:
			refs = append(refs, needed)
		case !o.isInPlace(needed):
			o.problems[ref] = fmt.Sprintf("%s names %s, which is not an object of this release; check its group, namespace, kind and name", dependson.Annotation, entry)
		}
	}
	return refs
}

// putInOrder gives changes the positions of their objects. A return to an earlier revision is never refused for them.
func (p *planner) putInOrder(changes []*Change, objects []located, strict bool) []*Change {
	o := p.orderOf(objects)
	if o == nil {
		return changes
	}
	for i, c := range changes {
		if c.id.role != roleObject || !p.isOpen(c.id) {
			continue
		}
		changes[i] = c.at(o.positions[c.Ref])
		if problem := o.problems[c.Ref]; problem != "" && strict && c.Problem == "" {
			changes[i] = changes[i].refused(problem)
		}
	}
	return changes
}

// levels splits changes by their level, lowest first.
func levels(changes []*Change) [][]*Change {
	byLevel := func(a, b *Change) int { return cmp.Compare(a.position.level, b.position.level) }
	return groups(slices.SortedStableFunc(slices.Values(changes), byLevel), func(a, b *Change) bool { return byLevel(a, b) == 0 })
}

// OrderNotices says which objects wait for which, if the chart asks for an order and the plan has to keep it.
func (p *Plan) OrderNotices() []string {
	var notices []string
	var written []kube.Ref
	for _, stage := range p.Stages {
		for _, step := range stage.Steps {
			switch {
			case stage.Phase != PhaseApply:
			case step.Completes():
				written = append(written, step.Ref)
			case step.Until == UntilReady:
				var awaited []kube.Ref
				for _, c := range p.Filter(step.awaits) {
					awaited = append(awaited, c.Ref)
				}
				notice := fmt.Sprintf("stage %d: apply %s, and wait for %s", len(notices)+1, cmp.Or(words.Some(written), "nothing"), words.Some(awaited))
				notices, written = append(notices, notice), nil
			}
		}
	}
	if len(notices) == 0 {
		return nil
	}
	return append(notices, fmt.Sprintf("stage %d: apply %s", len(notices)+1, words.Some(written)))
}

// awaits reports whether a wait between two levels is for the object of c.
func (s Step) awaits(c *Change) bool {
	return c.Desired != nil && c.position == position{level: s.id.number, awaited: true}
}
