package release

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"example.com/kubectl-release/internal/words"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/chart/values"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
)

// reasons lists what requires a new revision, apart from the changes to objects.
func (op *operation) reasons(spec Spec) []string {
	if op.plan.Operation == Install {
		return []string{"new release"}
	}
	if !op.past.settled() {
		return []string{fmt.Sprintf("revision %d is not deployed", op.past.history.Latest().Version)}
	}
	before := op.past.Good
	return append(op.recordChanges(before, op.record), those(map[string]bool{
		"description changed":        spec.Description != "" && op.Secrets.Text(spec.Description) != before.Info.Description,
		"moves to server-side apply": op.request.ServerSide && !before.IsServerSide(),
		"--force-revision":           spec.ForceRevision,
	})...)
}

// onlyTheManifestChanges reports whether the cluster already has the chart's new changes, for example after a manual
// fix.
func (op *operation) onlyTheManifestChanges() bool {
	return op.past.settled() && op.plan.Empty() && !sameObjects(op.request.Applied[0].Objects, op.request.Desired)
}

// recordChanges says in what two records differ, apart from their manifests.
func (r *Release) recordChanges(before, after *history.Record) []string {
	old, now := before.Chart.Metadata, after.Chart.Metadata
	newChart := fmt.Sprintf("chart %s-%s → %s-%s", old.Name, old.Version, now.Name, now.Version)
	// Tests often have random names, and notes often contain a revision or a date. Neither changes what runs in the
	// cluster.
	sameTemplates := before.Extra.Templates == after.Extra.Templates || before.Extra.Templates == ""
	return those(map[string]bool{
		newChart:              old.Name != now.Name || old.Version != now.Version,
		"app version changed": old.Version == now.Version && old.AppVersion != now.AppVersion,
		"values changed":      !sameValues(before.Config, after.Config),
		"hooks changed":       !r.sameHooks(before.Hooks, after.Hooks, sameTemplates),
		"notes changed":       !sameTemplates && before.Info.Notes != after.Info.Notes,
		"labels changed":      !maps.Equal(before.Labels, after.Labels),
	})
}

// those returns the statements that are true, in order.
func those(statements map[string]bool) []string {
	maps.DeleteFunc(statements, func(_ string, holds bool) bool { return !holds })
	return slices.Sorted(maps.Keys(statements))
}

// sameValues compares values as a record holds them, where 1 and 1.0 are one number.
func sameValues(a, b map[string]any) bool {
	textA, errA := json.Marshal(a)
	textB, errB := json.Marshal(b)
	return len(a)+len(b) == 0 || errA == nil && errB == nil && bytes.Equal(textA, textB)
}

func sameObjects(a, b []plan.Manifest) bool {
	return slices.EqualFunc(a, b, func(a, b plan.Manifest) bool { return reflect.DeepEqual(a.Object.Object, b.Object.Object) })
}

func (r *Release) sameHooks(a, b []history.Hook, exceptTests bool) bool {
	if exceptTests {
		a, b = withoutTests(a), withoutTests(b)
	}
	before, errA := r.decoder.hooks(a)
	after, errB := r.decoder.hooks(b)
	return errA == nil && errB == nil && sameObjects(before, after)
}

// droppedValues names the values that the revision before had from the user, and this one has not.
func (op *operation) droppedValues() []string {
	if op.past.Good == nil {
		return nil
	}
	given := map[string]bool{}
	for _, entry := range (values.Origins{}).List(op.record.Config, "") {
		given[entry.Path] = true
	}
	var dropped []string
	for _, entry := range (values.Origins{}).List(op.past.Good.Config, "") {
		if table, isTable := entry.Value.(map[string]any); !given[entry.Path] && (!isTable || len(table) > 0) {
			dropped = append(dropped, entry.Path)
		}
	}
	if len(dropped) == 0 {
		return nil
	}
	const shown = 20
	dropped = words.Shorten(dropped, shown)
	return []string{fmt.Sprintf("values of revision %d that are no longer set: %s (--reset-then-reuse-values keeps them)", op.past.Good.Version, strings.Join(dropped, ", "))}
}

// notRestarted names the workloads that keep running with their old configuration.
func (op *operation) notRestarted() []string {
	stale := op.plan.NotRestarted()
	var notices []string
	for _, workload := range slices.SortedFunc(maps.Keys(stale), kube.Ref.Compare) {
		var read []string
		for _, ref := range stale[workload] {
			read = append(read, ref.String())
		}
		notices = append(notices, fmt.Sprintf("%s reads %s and will not restart; to restart it: %s", workload, strings.Join(read, ", "), op.command("restart", workload.String())))
	}
	return notices
}
