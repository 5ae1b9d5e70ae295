// Package cause finds out which change to a release's values or chart is behind each changed field. It is pure, apart
// from the render function that it is given.
//
// It lists what differs between two revisions (changes.go), and renders the new one with some of that undone
// (search.go, groups.go). A change is a cause of the fields that come out differently without it. A difference that
// remains after undoing all changes has a cause that no record shows, such as a lookup (unrecorded.go).
package cause

import (
	"slices"

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
)

// Kind says what sort of thing has changed.
type Kind string

// The kinds of cause.
const (
	Value        Kind = "value"         // the user gives a new value at Path, in Origin
	DroppedValue Kind = "dropped-value" // the user no longer gives the value at Path, which was in Origin
	Default      Kind = "default"       // the chart's default for the value at Path
	File         Kind = "file"          // the template, or other file of the chart, at Path
	Metadata     Kind = "metadata"      // the entry of Chart.yaml at Path
	Subchart     Kind = "subchart"      // something in a subchart, whose files no record holds
	Chart        Kind = "chart"         // something in a chart whose files the earlier record lacks
	Lookup       Kind = "lookup"        // what a template reads from the cluster
	Generated    Kind = "generated"     // a random value, a key or a certificate
	Time         Kind = "time"          // the time of the render
	Revision     Kind = "revision"      // the revision's number, or that it is an upgrade
	PostRenderer Kind = "post-renderer"
	Unknown      Kind = "unknown"
)

// Cause is one reason for a change. It never holds a value.
type Cause struct {
	Kind   Kind   `json:"kind"`
	Path   string `json:"path,omitempty"`
	Origin string `json:"origin,omitempty"` // such as prod.yaml:12 or --set
	// Chart is the chart's new version, if the change is in the chart.
	Chart string `json:"chart,omitempty"`
	// Possible marks what could be neither confirmed nor excluded.
	Possible bool `json:"possible,omitempty"`
}

// Report holds the causes of an upgrade. The zero value knows none.
type Report struct {
	// NoEffect lists the user's changed values that make no difference to any object.
	NoEffect []Cause

	namespace string
	effects   map[kube.Ref][]*effect
	// older has the causes of what the upgrade has in common with a failed revision.
	older *Report
}

// effect is a field that differs between the manifests of two revisions. One with no path is the object's existence.
type effect struct {
	object kube.Ref
	field  merge.Field
	// files render the object, before and after.
	files []string
	// unseen says that the trials lack the object, as when its name is random or a post-renderer's. All that changes
	// its files may then be a cause.
	unseen bool
	// shown are the indexes of the changes that are its causes, and untested of those whose trials gave no result.
	shown, untested []int
	causes          []Cause
}

// Field returns the causes of a field that changes with the manifest, or nil if the manifests do not differ there.
func (r *Report) Field(object kube.Ref, field merge.Field) []Cause {
	if r == nil {
		return nil
	}
	var causes []Cause
	for _, e := range r.effects[keyOf(object, r.namespace)] {
		if !e.field.Overlaps(field) {
			continue
		}
		for _, c := range e.causes {
			if !slices.Contains(causes, c) {
				causes = append(causes, c)
			}
		}
	}
	if causes == nil {
		return r.older.Field(object, field)
	}
	return causes
}

// Object returns the causes for which an object is newly rendered, or no longer.
func (r *Report) Object(object kube.Ref) []Cause { return r.Field(object, merge.Field{}) }

// Over joins the report against a failed revision, which may have been applied in part, with that against the last
// good one.
func (r *Report) Over(good *Report) *Report {
	return &Report{NoEffect: good.NoEffect, namespace: r.namespace, effects: r.effects, older: good}
}

// keyOf has no group, because a few kinds have moved to another, and a namespace even for kinds that need none.
func keyOf(ref kube.Ref, namespace string) kube.Ref {
	if ref.Namespace != "" {
		namespace = ref.Namespace
	}
	return kube.Ref{Kind: ref.Kind, Namespace: namespace, Name: ref.Name}
}
