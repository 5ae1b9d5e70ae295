package view

import (
	"fmt"
	"slices"
	"strings"

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/release"
	"example.com/kubectl-release/pkg/rollout"
)

// effectText says what a change does to a workload's pods, or "" if nothing.
func effectText(e rollout.Effect) string {
	var parts []string
	if e.Replaced > 0 {
		parts = append(parts, "replaces "+plural(e.Replaced, "pod"))
	}
	if e.Added > 0 {
		parts = append(parts, "starts "+plural(e.Added, "pod"))
	}
	if e.Removed > 0 {
		parts = append(parts, "stops "+plural(e.Removed, "pod"))
	}
	text, b := strings.Join(parts, ", "), e.Budget
	switch {
	case !e.Template:
		return text
	case b.Paused:
		return joinPresent("; ", text, "paused, so no pod is replaced until it is resumed")
	case b.Strategy == rollout.OnDelete:
		return joinPresent("; ", text, "OnDelete, so a pod is replaced only when it is deleted")
	case e.Replaced > 0 && b.Strategy == rollout.Recreate:
		return text + ": all stop before a new one starts (Recreate)"
	case e.Replaced > 0 && b.Floor == 0 && b.Partition == 0:
		text += fmt.Sprintf(": at most %d, and for a while none available", b.Ceiling)
	case e.Replaced > 0:
		text += fmt.Sprintf(": at most %d, at least %d available", b.Ceiling, b.Floor)
	}
	if b.Partition > 0 {
		return joinPresent("; ", text, fmt.Sprintf("the other pods are not updated (partition %d)", b.Partition))
	}
	return text
}

// recreateText is effectText for a workload that is deleted and recreated. Only a StatefulSet's pods keep running.
func recreateText(ref kube.Ref, e rollout.Effect) string {
	switch {
	case ref.Kind == "StatefulSet" && e.Replaced+e.Removed == 0:
		return joinPresent("; ", "its pods keep running", effectText(e))
	case ref.Kind == "StatefulSet", e.Removed == 0:
		return effectText(e)
	}
	stops := "stops " + plural(e.Removed, "pod") + " at once, and for a while none available"
	return joinPresent("; then ", stops, effectText(rollout.Effect{Added: e.Added}))
}

// causeText describes the cause of a field. A rollback renders no chart, so its causes do not mention one.
func causeText(f merge.Field, operation release.Operation) string {
	switch {
	case operation != release.Rollback || !f.FromManifest():
		return f.Cause
	case f.Action == merge.Remove:
		return "not in the restored revision"
	case f.Manager != "":
		return "restored; overwrites an edit by " + f.Manager
	}
	return "restored"
}

// summary counts the plan in one line.
func (r *Report) summary() string {
	var parts []string
	count := func(n int, text string) {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, text))
		}
	}
	s := r.Summary
	created, updated, deleted := "to create", "to update", "to delete"
	if r.From > 0 {
		created, updated, deleted = "added", "changed", "removed"
	}
	count(s.Create, created)
	count(s.Update, updated)
	count(s.Recreate, "to recreate")
	count(s.Delete, deleted)
	count(s.Keep, "kept")
	count(s.Unchanged, "unchanged")
	count(s.LastApplied, "with only the last-applied annotation to write")
	if n := len(r.HookChanges); n > 0 {
		parts = append(parts, plural(n, "hook change"))
	}
	if s.Reverted > 0 {
		parts = append(parts, plural(s.Reverted, "outside edit")+" reverted")
	}
	if s.Skipped > 0 {
		parts = append(parts, plural(s.Skipped, "change")+" not shown")
	}
	text := strings.Join(parts, ", ")
	if !r.Changed {
		return joinPresent(": ", "No changes", text)
	}
	return joinPresent("; ", text, strings.Join(r.Reasons, ", "))
}

// joinPresent joins the parts that are not empty.
func joinPresent(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}
