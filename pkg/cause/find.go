package cause

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"example.com/kubectl-release/internal/parallel"
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/chart/values"
	"example.com/kubectl-release/pkg/kube"
)

// Side is one revision: what it was rendered from, and the objects that it gave, hooks among them.
type Side struct {
	Chart   *chart.Chart
	Values  map[string]any
	Origins values.Origins
	Release chart.Release
	Objects []plan.Manifest
}

// Input is an upgrade. The chart before it has no subcharts, and has their defaults among its own.
type Input struct {
	Before, After Side
	// FilesKnown says that the chart before has its templates and files. SameTemplates says that none of the
	// templates has changed, in subcharts either.
	FilesKnown, SameTemplates bool
	// PostRendered says that the new objects have been through a post-renderer.
	PostRendered bool
	// Regenerates says that a generated value in a Secret is replaced.
	Regenerates bool
	Now         time.Time
	// Schemas are those of custom resources, by which the plan names the items of their lists.
	Schemas map[kube.Ref]*merge.Schema
	Decoder *chart.Decoder
	// Render runs a trial. It is called concurrently. After an error, the trial's result is unknown.
	Render func(chart.Trial) (map[string]chart.TrialFile, error)
}

// finder is the state of one Find.
type finder struct {
	Input
	Report
	changes       []change
	all           []*effect
	schemas       map[kube.Ref]*merge.Schema
	before, after objects
	// current is the trial with nothing undone, and earlier that with everything undone.
	current, earlier trial
	// setters are the files that every trial must run.
	setters map[string]bool
	// matters holds the changes that have made a difference to a trial, or may have.
	matters map[int]bool
}

// Find returns the causes of all differences between the objects of two revisions.
func Find(in Input) *Report {
	f := newFinder(in)
	if len(f.effects) == 0 && len(f.withoutEffect(Value, DroppedValue)) == 0 {
		return &Report{}
	}
	all := make([]int, len(f.changes))
	for i := range all {
		all[i] = i
	}
	f.runBothEnds(all)
	f.search(f.current, all, differingFiles(f.current, f.earlier, nil))
	// If each of two changes is enough to cause an effect, undoing one shows nothing. Applying only one of them does.
	if files := f.filesOfUnexplained(); len(files) > 0 && len(all) > 1 {
		f.search(f.earlier, all, files)
	}
	// A value that overrides another, or a default, matters although no object changes.
	for _, kind := range []Kind{Value, DroppedValue} {
		if idle := f.withoutEffect(kind); len(idle) > 0 && len(idle) < len(all) {
			f.search(f.current, idle, differingFiles(f.current, f.run(f.current, idle, nil), nil))
		}
	}
	for _, i := range f.withoutEffect(Value, DroppedValue) {
		f.NoEffect = append(f.NoEffect, f.changes[i].Cause)
	}
	f.conclude()
	return new(f.Report)
}

func newFinder(in Input) *finder {
	f := &finder{Input: in, changes: in.changes(), schemas: map[kube.Ref]*merge.Schema{}, setters: map[string]bool{}, matters: map[int]bool{}}
	f.namespace, f.effects = in.After.Release.Namespace, map[kube.Ref][]*effect{}
	for ref, schema := range in.Schemas {
		f.schemas[keyOf(ref, f.namespace)] = schema
	}
	f.before, f.after = f.index(in.Before.Objects), f.index(in.After.Objects)
	both := maps.Clone(f.before)
	maps.Copy(both, f.after)
	for key := range both {
		files := slices.DeleteFunc([]string{f.before[key].Source, f.after[key].Source}, func(name string) bool { return name == "" })
		for _, field := range f.compare(key, f.before, f.after) {
			f.effects[key] = append(f.effects[key], &effect{object: key, field: field, files: files})
		}
		f.all = append(f.all, f.effects[key]...)
	}
	return f
}

func (f *finder) runBothEnds(all []int) {
	starts := [][]int{nil}
	if len(all) > 0 {
		starts = append(starts, all)
	}
	ends, _ := parallel.Map(starts, func(undo []int) (trial, error) { return f.run(trial{}, undo, nil), nil })
	f.current, f.earlier = ends[0], ends[len(ends)-1]
	seen := objects{}
	for _, end := range ends {
		maps.Copy(seen, f.objectsOf(end, filesOf(f.all), map[string]bool{}))
		for name, file := range end.files {
			if file.SetsValues {
				f.setters[name] = true
			}
		}
	}
	for _, e := range f.all {
		e.unseen = seen[e.object].Object == nil
	}
}

func (f *finder) withoutEffect(kinds ...Kind) []int {
	var idle []int
	for i, c := range f.changes {
		if slices.Contains(kinds, c.Kind) && !f.matters[i] && !c.onlyType {
			idle = append(idle, i)
		}
	}
	return idle
}

// filesOfUnexplained returns the files of the effects that the changes cause together, when no single change is known
// to cause them.
func (f *finder) filesOfUnexplained() map[string]bool {
	files := filesOf(f.effectsWhere(func(e *effect) bool { return len(e.shown) == 0 }))
	together := f.difference(f.current, f.earlier, files)
	return filesOf(f.effectsWhere(func(e *effect) bool { return len(e.shown) == 0 && together.has(e) }))
}

func (f *finder) effectsWhere(holds func(*effect) bool) []*effect {
	return slices.DeleteFunc(slices.Clone(f.all), func(e *effect) bool { return !holds(e) })
}

func filesOf(effects []*effect) map[string]bool {
	files := map[string]bool{}
	for _, e := range effects {
		for _, name := range e.files {
			files[name] = true
		}
	}
	return files
}

// objects holds manifests by keyOf.
type objects map[kube.Ref]plan.Manifest

func (f *finder) index(manifests []plan.Manifest) objects {
	index := make(objects, len(manifests))
	for _, m := range manifests {
		index[keyOf(kube.RefOf(m.Object), f.namespace)] = m
	}
	return index
}

// compare returns the fields in which an object differs, or one with no path if only one side has the object.
func (f *finder) compare(key kube.Ref, before, after objects) []merge.Field {
	old, now := before[key].Object, after[key].Object
	switch {
	case reflect.DeepEqual(old, now):
		return nil
	case old == nil || now == nil:
		return []merge.Field{{}}
	}
	return merge.Compare(old.Object, now.Object, f.schemas[key])
}
