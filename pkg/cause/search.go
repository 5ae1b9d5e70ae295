package cause

import (
	"maps"
	"slices"

	"example.com/kubectl-release/internal/parallel"
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/kube"
)

// trial is a render of the new revision with some changes undone.
type trial struct {
	undone map[int]bool
	files  map[string]chart.TrialFile
	failed bool // as a whole
}

func (t trial) failedIn(name string) bool { return t.failed || t.files[name].Failed }

// run renders the files, or all if that is nil, with some changes flipped compared to from.
func (f *finder) run(from trial, flip []int, files map[string]bool, adjust ...func(*chart.Trial)) trial {
	undone := map[int]bool{}
	maps.Copy(undone, from.undone)
	for _, i := range flip {
		undone[i] = !undone[i]
	}
	c := *f.After.Chart
	c.Metadata, c.Templates, c.Files = new(*c.Metadata), slices.Clone(c.Templates), slices.Clone(c.Files)
	t := chart.Trial{Chart: &c, Values: f.After.Values, Release: f.After.Release, Now: f.Now, Only: maps.Clone(files)}
	if files != nil {
		maps.Copy(t.Only, f.setters)
	}
	for i, change := range f.changes {
		if undone[i] {
			change.undo(&t)
		}
	}
	for _, apply := range adjust {
		apply(&t)
	}
	rendered, err := f.Render(t)
	return trial{undone: undone, files: rendered, failed: err != nil}
}

// differingFiles returns those of the files, or of all if that is nil, in which two trials are not known to agree.
func differingFiles(a, b trial, among map[string]bool) map[string]bool {
	names := slices.Collect(maps.Keys(among))
	if among == nil {
		names = sortedKeysOfBoth(a.files, b.files)
	}
	differing := map[string]bool{}
	for _, name := range names {
		if a.failedIn(name) || b.failedIn(name) || a.files[name].Text != b.files[name].Text {
			differing[name] = true
		}
	}
	if among == nil && (a.failed || b.failed) {
		differing[""] = true // so that there is a difference even if no file is known
	}
	return differing
}

// maxAlone is the number of changes up to which each gets a trial of its own.
const maxAlone = 12

// search finds what each of some changes does to the files, by flipping it alone.
func (f *finder) search(from trial, changes []int, files map[string]bool) {
	for _, found := range f.tryEach(from, changes, files) {
		f.matters[found.change] = true
		for _, e := range f.all {
			switch {
			case found.has(e):
				e.shown = append(e.shown, found.change)
			case found.leavesOpen(e):
				e.untested = append(e.untested, found.change)
			}
		}
	}
}

// finding is the difference that one change makes.
type finding struct {
	change int
	difference
}

func (f *finder) tryEach(from trial, changes []int, files map[string]bool) []finding {
	switch {
	case len(files) == 0:
		return nil
	case len(changes) > maxAlone:
		return f.tryInGroups(from, changes, files)
	}
	return eachInParallel(changes, func(change int) []finding {
		other := f.earlier
		if len(f.changes) > 1 {
			other = f.run(from, []int{change}, files)
		}
		if d := f.difference(from, other, files); len(d.files) > 0 {
			return []finding{{change, d}}
		}
		return nil
	})
}

func eachInParallel[T, R any](items []T, work func(T) []R) []R {
	results, _ := parallel.Map(items, func(item T) ([]R, error) { return work(item), nil })
	return slices.Concat(results...)
}

// difference is where two renders disagree, as far as it concerns the objects that have effects.
type difference struct {
	fields map[kube.Ref][]merge.Field
	// files are those that differ, and failed those that one of them could not render.
	files, failed map[string]bool
}

// has reports whether the two are known to differ in the effect's field.
func (d difference) has(e *effect) bool {
	return !e.isIn(d.failed) && slices.ContainsFunc(d.fields[e.object], e.field.Overlaps)
}

// leavesOpen reports whether the effect's field could not be compared, as when one side lacks its object.
func (d difference) leavesOpen(e *effect) bool {
	lacksObject := e.field.Path != "" && slices.ContainsFunc(d.fields[e.object], merge.Field{}.Overlaps)
	return lacksObject || e.isIn(d.failed) || e.unseen && e.isIn(d.files)
}

func (e *effect) isIn(files map[string]bool) bool {
	return slices.ContainsFunc(e.files, func(name string) bool { return files[name] })
}

func (f *finder) difference(a, b trial, files map[string]bool) difference {
	files, failed := differingFiles(a, b, files), map[string]bool{}
	d := f.between(f.objectsOf(a, files, failed), f.objectsOf(b, files, failed), failed)
	d.files = files
	return d
}

func (f *finder) between(a, b objects, failed map[string]bool) difference {
	d := difference{fields: map[kube.Ref][]merge.Field{}, failed: failed}
	for key := range f.effects {
		// Both ways, since to drop a field that has the server's default is no change, and to add it may be one.
		if fields := append(f.compare(key, a, b), f.compare(key, b, a)...); len(fields) > 0 {
			d.fields[key] = fields
		}
	}
	return d
}

// objectsOf decodes some files of a trial, and adds those to failed that gave an error or invalid YAML.
func (f *finder) objectsOf(t trial, files, failed map[string]bool) objects {
	var manifests []plan.Manifest
	for _, name := range slices.Sorted(maps.Keys(files)) {
		failed[name] = failed[name] || t.failedIn(name)
		for _, document := range t.files[name].Documents(name) {
			decoded, err := f.Decoder.Objects(document)
			failed[name] = failed[name] || err != nil
			for _, object := range decoded {
				manifests = append(manifests, plan.Manifest{Object: &kube.Object{Object: object}, Source: name})
			}
		}
	}
	return f.index(manifests)
}
