package release

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/internal/words"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/redact"
)

// ChangelogEntry says who made a revision, and what is new in it. Each part is empty if it is not known.
type ChangelogEntry struct {
	history.Deployer
	// Changes compares the revision with the one before it in a few words. Of values, it has only the keys.
	Changes string
}

// Changelog returns an entry for each of a release's revisions, by its number. The revisions are in order.
func Changelog(ctx context.Context, revisions []*history.Revision, secrets *redact.Redactor) (map[int]ChangelogEntry, error) {
	return new(Release).changelog(ctx, revisions, secrets)
}

func (r *Release) changelog(ctx context.Context, revisions []*history.Revision, secrets *redact.Redactor) (map[int]ChangelogEntry, error) {
	entries := map[int]ChangelogEntry{}
	var before *history.Record
	for _, revision := range revisions {
		record, err := revision.Record(ctx)
		if _, corrupt := errors.AsType[*history.CorruptError](err); corrupt || errors.Is(err, history.ErrStale) {
			continue
		} else if err != nil {
			return nil, err
		}
		r.decoder.noteSecrets(secrets, record)
		entry := ChangelogEntry{Deployer: record.Extra.Deployer}
		switch {
		case revision.Purpose() != "":
			entry = ChangelogEntry{}
		case record.Version == 1:
			entry.Changes = "new release"
		case before != nil && before.Version == record.Version-1:
			entry.Changes = r.describeChanges(before, record)
		}
		entries[record.Version], before = entry, record
	}
	for version, entry := range entries {
		entries[version] = redact.Strings(secrets, entry)
	}
	return entries, nil
}

func (r *Release) describeChanges(before, after *history.Record) string {
	var parts []string
	if after.Extra.UndoOf != 0 {
		parts = append(parts, fmt.Sprintf("undo of revision %d", after.Extra.UndoOf))
	}
	// If a manifest cannot be read, the other changes are still reported.
	old, _ := r.decoder.recorded(before)
	now, _ := r.decoder.recorded(after)
	images, counts := compareObjects(old, now)
	if len(images) > 0 {
		parts = append(parts, "image "+words.Some(images))
	}
	for _, change := range r.recordChanges(before, after) {
		if keys := changedKeys("", before.Config, after.Config); change == "values changed" && len(keys) > 0 {
			change = "values " + words.Some(keys)
		}
		parts = append(parts, change)
	}
	if len(counts) > 0 {
		parts = append(parts, "objects: "+strings.Join(counts, ", "))
	}
	if len(parts) == 0 {
		return "the same as before"
	}
	return strings.Join(parts, "; ")
}

// compareObjects returns the distinct changes of images, and how many objects are added, changed and removed.
func compareObjects(before, after []plan.Manifest) (images, counts []string) {
	left := map[kube.Ref]*kube.Object{}
	for _, m := range before {
		left[kube.RefOf(m.Object)] = m.Object
	}
	tally := map[string]int{}
	for _, m := range after {
		old := left[kube.RefOf(m.Object)]
		delete(left, kube.RefOf(m.Object))
		if old == nil {
			tally["added"]++
		} else if !reflect.DeepEqual(old.Object, m.Object.Object) {
			tally["changed"]++
			images = append(images, changedImages(old, m.Object)...)
		}
	}
	tally["removed"] = len(left)
	for _, what := range []string{"added", "changed", "removed"} {
		if tally[what] > 0 {
			counts = append(counts, fmt.Sprint(tally[what], " ", what))
		}
	}
	slices.Sort(images)
	return slices.Compact(images), counts
}

func changedImages(before, after *kube.Object) []string {
	images := map[string]string{}
	for _, container := range kube.Containers(before) {
		images[nested.Get[string](container, "name")] = nested.Get[string](container, "image")
	}
	var changes []string
	for _, container := range kube.Containers(after) {
		old, now := images[nested.Get[string](container, "name")], nested.Get[string](container, "image")
		if old != "" && old != now {
			changes = append(changes, old+" → "+now)
		}
	}
	return changes
}

// changedKeys returns the paths of the values that differ between two maps, in order.
func changedKeys(prefix string, before, after map[string]any) []string {
	either := map[string]any{}
	maps.Copy(either, before)
	maps.Copy(either, after)
	var keys []string
	for _, key := range slices.Sorted(maps.Keys(either)) {
		old, _ := before[key].(map[string]any)
		now, _ := after[key].(map[string]any)
		if len(old)+len(now) > 0 {
			keys = append(keys, changedKeys(prefix+key+".", old, now)...)
		} else if !reflect.DeepEqual(before[key], after[key]) {
			keys = append(keys, prefix+key)
		}
	}
	return keys
}
