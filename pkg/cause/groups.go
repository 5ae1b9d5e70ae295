package cause

import (
	"maps"
	"math"
	"slices"

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
)

// A trial for each of many changes would cost their number times the size of the chart. So they are flipped in groups
// first. A change is then tried only on the files that its group affects, and groups that affect different objects
// share their trials.

// group is some changes, and the difference that they make together.
type group struct {
	changes []int
	difference
}

func (f *finder) tryInGroups(from trial, changes []int, files map[string]bool) []finding {
	count := max(maxAlone, int(math.Sqrt(float64(len(changes)))))
	size := max(maxAlone/2, (len(changes)+count-1)/count)
	groups := eachInParallel(slices.Collect(slices.Chunk(changes, size)), func(changes []int) []group {
		return []group{{changes, f.difference(from, f.run(from, changes, files), files)}}
	})
	return eachInParallel(f.batches(groups), func(batch []group) []finding {
		if len(batch) == 1 {
			return f.tryEach(from, batch[0].changes, batch[0].files)
		}
		positions := make([]int, size)
		for i := range positions {
			positions[i] = i
		}
		return eachInParallel(positions, func(position int) []finding { return f.tryTogether(from, batch, position) })
	})
}

// batches sorts groups into sets in which no two affect the same object.
func (f *finder) batches(groups []group) [][]group {
	var shared, alone [][]group
	for _, g := range groups {
		isFree := func(batch []group) bool { return !slices.ContainsFunc(batch, g.overlaps) }
		switch i := slices.IndexFunc(shared, isFree); {
		case len(g.fields) == 0 || !f.isComplete(g.difference):
			alone = append(alone, []group{g})
		case i >= 0:
			shared[i] = append(shared[i], g)
		default:
			shared = append(shared, []group{g})
		}
	}
	return append(shared, alone...)
}

func (g group) overlaps(other group) bool { return len(g.within(other)) > 0 }

// within returns the fields that differ in the objects that a group affects.
func (d difference) within(g group) map[kube.Ref][]merge.Field {
	fields := map[kube.Ref][]merge.Field{}
	for key := range g.fields {
		if differing, ok := d.fields[key]; ok {
			fields[key] = differing
		}
	}
	return fields
}

// isComplete reports whether the objects of a difference show all of it.
func (f *finder) isComplete(d difference) bool {
	return !slices.ContainsFunc(f.all, func(e *effect) bool { return e.isIn(d.failed) || e.unseen && e.isIn(d.files) })
}

// tryTogether flips one change of each group in a single trial. A change of which that shows nothing is tried alone,
// and so are all if the trial differs in an object that no group affects.
func (f *finder) tryTogether(from trial, batch []group, position int) []finding {
	batch = slices.DeleteFunc(slices.Clone(batch), func(g group) bool { return position >= len(g.changes) })
	var flip []int
	files := map[string]bool{}
	for _, g := range batch {
		flip = append(flip, g.changes[position])
		maps.Copy(files, g.files)
	}
	d := f.difference(from, f.run(from, flip, files), files)
	expected := 0
	for _, g := range batch {
		expected += len(d.within(g))
	}
	trusted := expected == len(d.fields) && f.isComplete(d)
	var findings []finding
	for i, g := range batch {
		if own := d.within(g); trusted && len(own) > 0 {
			findings = append(findings, finding{flip[i], difference{fields: own}})
		} else {
			findings = append(findings, f.tryEach(from, flip[i:i+1], g.files)...)
		}
	}
	return findings
}
