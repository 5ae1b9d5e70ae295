package cause

import (
	"maps"
	"slices"
	"sync"
	"time"

	"example.com/kubectl-release/pkg/chart"
)

// evidence is what is known beyond the single changes.
type evidence struct {
	// inexact is where the trial of the new revision differs from its objects, as a placeholder does from a password.
	inexact difference
	// remaining is where the trial with all changes undone differs from the earlier objects.
	remaining difference
	// dependsOn tries out, on first use, which fields depend on something that no record holds.
	dependsOn map[Kind]func() difference
	// wasGenerated is dependsOn[Generated] for the earlier revision.
	wasGenerated func() difference
}

// conclude gives each effect its causes.
func (f *finder) conclude() {
	against := func(t trial, actual objects) difference {
		failed := map[string]bool{}
		return f.between(f.objectsOf(t, filesOf(f.all), failed), actual, failed)
	}
	ev := evidence{inexact: against(f.current, f.after), remaining: against(f.earlier, f.before)}
	files := filesOf(f.effectsWhere(ev.needsMore))
	varying := func(from trial, adjust func(*chart.Trial)) func() difference {
		return sync.OnceValue(func() difference { return f.difference(from, f.run(from, nil, files, adjust), files) })
	}
	reseed := func(t *chart.Trial) { t.Seed++ }
	ev.wasGenerated = varying(f.earlier, reseed)
	ev.dependsOn = map[Kind]func() difference{
		Generated: varying(f.current, reseed),
		Time:      varying(f.current, func(t *chart.Trial) { t.Now = t.Now.AddDate(1, 1, 1).Add(time.Hour + time.Minute + time.Second) }),
		Revision:  varying(f.current, func(t *chart.Trial) { t.Release = f.Before.Release }),
		Lookup:    varying(f.current, func(t *chart.Trial) { t.NoLookup = true }),
	}
	for _, e := range f.all {
		e.causes = f.causesAt(e.shown)
		if ev.needsMore(e) {
			e.causes = append(e.causes, f.otherCauses(e, ev)...)
		}
		if f.PostRendered && len(e.shown) > 0 && !ev.isExact(e) && !ev.dependsOn[Generated]().has(e) {
			e.causes = possible(e.causes) // the post-renderer may have overwritten what they did
		}
	}
}

func (ev evidence) isExact(e *effect) bool { return !ev.inexact.has(e) && !ev.inexact.leavesOpen(e) }

// needsMore reports whether there are causes beside those that were shown, or may be.
func (ev evidence) needsMore(e *effect) bool {
	return len(e.shown) == 0 || ev.remaining.has(e) || !ev.isExact(e)
}

// otherCauses names the possible causes of the part of an effect that the shown causes do not explain.
func (f *finder) otherCauses(e *effect, ev evidence) []Cause {
	exact, explained := ev.isExact(e), len(e.shown) > 0
	undoneByAll := !ev.remaining.has(e) && !ev.remaining.leavesOpen(e)
	var suspects []Cause
	if !explained {
		suspects = f.causesAt(e.untested)
	}
	if e.unseen {
		return oneOf(append(suspects, f.suspectsByFile(e, ev)...))
	}
	if exact && undoneByAll {
		return oneOf(suspects)
	}
	depends := func(kind Kind) bool { return ev.dependsOn[kind]().has(e) }
	// These differ in each render, so they are always causes.
	var certain []Cause
	for _, kind := range []Kind{Time, Revision} {
		if depends(kind) {
			certain = append(certain, Cause{Kind: kind})
		}
	}
	explained = explained || len(certain) > 0
	// A generated value usually stays. Its placeholder then hides whether anything remains to be explained.
	generated := depends(Generated)
	switch {
	case generated && f.Regenerates && explained:
		return append(certain, Cause{Kind: Generated, Possible: true})
	case len(certain) > 0, explained && (generated || ev.wasGenerated().has(e)):
		return certain
	case generated:
		suspects = append(suspects, Cause{Kind: Generated})
	}
	if f.looksUp(e) && (!generated || depends(Lookup)) {
		// One that finds nothing now may have found something before.
		suspects = append(suspects, Cause{Kind: Lookup, Possible: !depends(Lookup)})
	}
	if f.PostRendered && !generated {
		suspects = append(suspects, Cause{Kind: PostRenderer, Possible: explained || exact})
	}
	suspects = append(suspects, f.unstored()...)
	if explained && len(suspects) == 0 && !exact {
		return nil
	}
	return oneOf(suspects)
}

// suspectsByFile returns what may have changed an object that no trial has.
func (f *finder) suspectsByFile(e *effect, ev evidence) []Cause {
	var suspects []Cause
	for _, kind := range []Kind{Generated, Time, Revision} {
		if ev.dependsOn[kind]().leavesOpen(e) {
			suspects = append(suspects, Cause{Kind: kind})
		}
	}
	if f.looksUp(e) {
		suspects = append(suspects, Cause{Kind: Lookup})
	}
	if f.PostRendered {
		suspects = append(suspects, Cause{Kind: PostRenderer})
	}
	return append(possible(suspects), f.unstored()...)
}

func (f *finder) looksUp(e *effect) bool {
	return slices.ContainsFunc(e.files, func(name string) bool { return f.current.files[name].LooksUp })
}

// unstored returns the part of the chart that may have changed, and that no trial could undo.
func (f *finder) unstored() []Cause {
	before, after := f.Before.Chart.Metadata, f.After.Chart.Metadata
	sameChart := f.SameTemplates && before.Version == after.Version
	switch {
	case before.Name != after.Name, !f.FilesKnown && !sameChart:
		return []Cause{{Kind: Chart, Chart: after.Version}}
	case !sameChart && len(f.After.Chart.Subcharts)+len(before.Dependencies) > 0:
		return []Cause{{Kind: Subchart, Chart: after.Version}}
	}
	return nil
}

func (f *finder) causesAt(indexes []int) []Cause {
	once := map[int]bool{}
	for _, i := range indexes {
		once[i] = true
	}
	var causes []Cause
	for _, i := range slices.Sorted(maps.Keys(once)) {
		causes = append(causes, f.changes[i].Cause)
	}
	return causes
}

// oneOf takes all that could be the cause. It is known only if there is just one.
func oneOf(suspects []Cause) []Cause {
	switch len(suspects) {
	case 0:
		return []Cause{{Kind: Unknown}}
	case 1:
		return suspects
	}
	return possible(suspects)
}

func possible(causes []Cause) []Cause {
	for i := range causes {
		causes[i].Possible = causes[i].Kind != Unknown
	}
	return causes
}
