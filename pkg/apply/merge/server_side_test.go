package merge

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/kubectl-release/internal/nested"
)

// managed returns an object with managedFields. Each entry is written as "MANAGER OPERATION FIELDS".
func managed(obj map[string]any, entries ...string) map[string]any {
	var managers []any
	for _, entry := range entries {
		parts := strings.SplitN(entry, " ", 3)
		managers = append(managers, map[string]any{"manager": parts[0], "operation": parts[1], "fieldsV1": parse(parts[2])})
	}
	return nested.With(obj, managers, "metadata", "managedFields")
}

// managersOf is the reverse of managed.
func managersOf(entries []any) []string {
	var lines []string
	for _, entry := range entries {
		fields, _ := json.Marshal(dig(entry, "fieldsV1"))
		lines = append(lines, fmt.Sprint(dig(entry, "manager"), " ", dig(entry, "operation"), " ", strings.ReplaceAll(string(fields), `"`, "'")))
	}
	return lines
}

func TestServerSideApply(t *testing.T) {
	const a, b, both = "{'f:data':{'f:a':{}}}", "{'f:data':{'f:b':{}}}", "{'f:data':{'f:a':{},'f:b':{}}}"
	for _, c := range []struct {
		name                string
		kind                kind
		base, live, desired string
		ignore              []string
		owners              []string
		// wantBody is the manifest if it is empty, and wantOwners is nil if managedFields need no correction.
		wantBody, wantConflicts string
		wantOwners              []string
		wantTakeOver            bool
	}{
		{
			name: "a field of ours changes", kind: configMap, base: "data: {a: x}", live: "data: {a: x}", desired: "data: {a: z}",
			owners: []string{"helm Apply " + a},
		},
		{
			name: "a field that a person has edited is a conflict", kind: configMap, base: "data: {a: x}", live: "data: {a: e}", desired: "data: {a: z}",
			owners: []string{"helm Apply {}", "kubectl-edit Update " + a}, wantConflicts: "data.a kubectl-edit",
		},
		{
			name: "a shared field that stays is no conflict", kind: configMap, base: "data: {a: x}", live: "data: {a: x}", desired: "data: {a: x}",
			owners: []string{"helm Apply " + a, "flux Apply " + a},
		},
		{
			name: "a shared field that changes is one", kind: configMap, base: "data: {a: x}", live: "data: {a: x}", desired: "data: {a: z}",
			owners: []string{"helm Apply " + a, "flux Apply " + a}, wantConflicts: "data.a flux",
		},
		{
			name: "what the three-way merge wrote is taken over", kind: configMap, base: "data: {a: x, b: x}", live: "data: {a: x, b: x}", desired: "data: {a: x}",
			owners: []string{"helm Update " + both}, wantOwners: []string{"helm Apply " + both}, wantTakeOver: true,
		},
		{
			name: "a dropped field that another manager shares stays", kind: configMap, base: "data: {a: x, b: x}", live: "data: {a: x, b: x}", desired: "data: {a: x}",
			owners: []string{"helm Apply " + both, "flux Apply " + b}, wantOwners: []string{"flux Apply " + b, "helm Apply " + a},
		},
		{
			name: "an ignored field is sent as it is", kind: configMap, base: "data: {a: x}", live: "data: {a: e}", desired: "data: {a: x}",
			ignore: []string{"data.a"}, owners: []string{"helm Apply {}", "kubectl-edit Update " + a}, wantBody: "data: {a: e}",
		},
		{
			name: "so is an ignored item of a list", kind: container, ignore: []string{"containers[app].env[A]"},
			base: "env: [{name: A, value: x}, {name: B}]", live: "env: [{name: A, value: e}, {name: B}]", desired: "env: [{name: A, value: x}, {name: B}]",
			owners: []string{"helm Apply {}"}, wantBody: "env: [{name: A, value: e}, {name: B}]",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			result := mustMerge(t, Input{
				Applied: []map[string]any{c.kind(c.base)}, Live: managed(c.kind(c.live), c.owners...), Desired: c.kind(c.desired),
				Outside: Outside{Ignore: c.ignore}, ServerSide: true,
			})
			if c.wantBody == "" {
				c.wantBody = c.desired
			}
			var conflicts []string
			for _, f := range result.Fields {
				if f.Conflict {
					conflicts = append(conflicts, f.Path+" "+f.Manager)
				}
			}
			want := []any{c.kind(c.wantBody), c.wantConflicts, c.wantOwners, c.wantTakeOver}
			got := []any{result.Apply.Body, strings.Join(conflicts, "; "), managersOf(result.Apply.Managers), result.Apply.TakesOver}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("body, conflicts, owners and take-over (-want +got):\n%s", diff)
			}
		})
	}
}
