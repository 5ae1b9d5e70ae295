package merge

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/lastapplied"
)

// Alternative is what another way of updating the object would do with the same inputs.
type Alternative struct {
	Name    string
	Summary string
	// PatchType and Patch are what it would send; a replace has neither.
	PatchType types.PatchType
	Patch     map[string]any
	// Outcome is the object afterwards, before the server's defaults and checks.
	Outcome map[string]any
	// Differences lead from our outcome (Live) to this one (Desired). Rule is the one that decided ours.
	Differences []Field
	// Failure says why there is no outcome. It holds no values.
	Failure string
}

// Alternatives runs an update through plain kubectl apply, a two-way merge and a replace, which are the libraries' own
// patches with none of our corrections, and through our server-side mode. An object that is to be created has none.
func Alternatives(in Input) ([]Alternative, error) {
	in.Kept = true
	ours, err := Merge(in)
	if err != nil || in.Live == nil {
		return nil, err
	}
	marked := func(obj map[string]any) map[string]any {
		return withMarks(withMarks(obj, "labels", in.Labels), "annotations", in.Annotations)
	}
	kind := schemaOf(in.Desired, in.Schema)
	all := []Alternative{
		{Name: "kubectl apply", Summary: "three-way, from the annotation alone and with no corrections"},
		{Name: "two-way merge", Summary: "sends what changed between the two manifests, and ignores the live object and list keys"},
		{Name: "replace", Summary: "replaces the live object with the manifest", Outcome: in.Desired},
	}
	for i, err := range []error{all[0].threeWay(in.Live, in.Desired), all[1].twoWay(ours.Base, in.Live, in.Desired), nil} {
		if err != nil {
			all[i].Failure = err.Error()
			continue
		}
		all[i].Outcome = marked(object(kind.withoutNulls(kind.sendable(all[i].Outcome))))
		all[i].Differences = differences(ours, all[i].Outcome, in.Schema)
	}
	if in.ServerSide {
		return all, nil
	}
	onServer, err := serverSideAlternative(in, ours)
	return append(all, onServer), err
}

func serverSideAlternative(in Input, ours *Result) (Alternative, error) {
	a := Alternative{Name: "server-side apply", Summary: "as with --server-side=true, where a change to another manager's field is a conflict"}
	in.ServerSide = true
	result, err := Merge(in)
	if err != nil {
		return a, err
	}
	var conflicts []string
	for _, f := range result.Fields {
		if f.Conflict {
			conflicts = append(conflicts, fmt.Sprintf("with %s at %s", f.Manager, f.ShortPath()))
		}
	}
	if len(conflicts) > 0 {
		a.Failure = "a conflict " + strings.Join(conflicts, ", and ")
		return a, nil
	}
	a.PatchType, a.Patch, a.Outcome = types.ApplyYAMLPatchType, result.Apply.Body, result.Merged
	a.Differences = differences(ours, a.Outcome, in.Schema)
	return a, nil
}

// errMalformed replaces the libraries' errors, which quote values.
var errMalformed = errors.New("it cannot make or apply its patch: a list has items with a missing or a repeated merge key, or a field has the wrong type")

func (a *Alternative) threeWay(live, desired map[string]any) (err error) {
	defer func() {
		if recover() != nil { // the library panics on a merge key that is a map or a list
			err = errMalformed
		}
	}()
	recorded, err := lastapplied.Read(live)
	if err != nil {
		return err
	}
	annotation, err := lastapplied.Encode(desired, annotationsOf(desired))
	if err == nil && annotation == "" {
		err = fmt.Errorf("the server refuses it: its annotation would be over %d KiB", lastapplied.Limit>>10)
	}
	if err != nil {
		return err
	}
	base, modified, current := encode(recorded), encode(withAnnotation(desired, annotation)), encode(live)
	typed, err := scheme.Scheme.New(schema.FromAPIVersionAndKind(text(live["apiVersion"]), text(live["kind"])))
	if err != nil { // no Go type, so no strategic patch
		patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(base, modified, current)
		if err != nil {
			return errMalformed
		}
		return a.applyMergePatch(current, patch)
	}
	meta, err := strategicpatch.NewPatchMetaFromStruct(typed)
	if err != nil {
		return err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(base, modified, current, meta, true)
	if err != nil {
		return errMalformed
	}
	outcome, err := strategicpatch.StrategicMergePatchUsingLookupPatchMeta(current, patch, meta)
	if err != nil {
		return errMalformed
	}
	a.PatchType = types.StrategicMergePatchType
	return errors.Join(kjson.Unmarshal(patch, &a.Patch), kjson.Unmarshal(outcome, &a.Outcome))
}

func (a *Alternative) twoWay(base, live, desired map[string]any) error {
	if base == nil {
		return errors.New("there is no earlier manifest to compare with")
	}
	tidy := func(obj map[string]any) map[string]any { // of the empty map that an annotation always has
		if obj = schemaOf(obj, nil).sendable(obj); len(annotationsOf(obj)) == 0 {
			return nested.With(obj, nil, "metadata", "annotations")
		}
		return obj
	}
	return a.applyMergePatch(encode(live), encode(mergePatch(tidy(base), tidy(desired))))
}

func (a *Alternative) applyMergePatch(live, patch []byte) error {
	outcome, err := jsonpatch.MergePatch(live, patch)
	if err != nil {
		return errMalformed
	}
	a.PatchType = types.MergePatchType
	return errors.Join(kjson.Unmarshal(patch, &a.Patch), kjson.Unmarshal(outcome, &a.Outcome))
}

// encode is for values that were decoded from JSON or YAML, and so cannot fail.
func encode(obj map[string]any) []byte {
	if obj == nil {
		return []byte("{}")
	}
	data, _ := json.Marshal(obj)
	return data
}

// differences leaves out what the server would fill in again.
func differences(ours *Result, theirs map[string]any, s *Schema) []Field {
	decided := make(map[string]Field, len(ours.Fields))
	for _, f := range ours.Fields {
		decided[f.Path] = f
	}
	found := slices.DeleteFunc(Compare(ours.Merged, theirs, s), func(f Field) bool {
		own, known := decided[f.Path]
		return known && own.Routine() && (f.Action == Remove || own.Rule != RuleUnchanged) || f.Action == Remove && onlyRoutine(ours.Fields, f.Path)
	})
	for i, f := range found {
		found[i].Rule, found[i].Cause, found[i].Base = decided[f.Path].Rule, "", nil
	}
	return found
}

// onlyRoutine reports whether the block at path holds nothing but what the server filled in.
func onlyRoutine(fields []Field, path string) bool {
	found := false
	for _, f := range fields {
		if rest, ok := strings.CutPrefix(f.Path, path); ok && rest != "" && (rest[0] == '.' || rest[0] == '[') {
			if found = true; f.Rule != RuleServerDefault {
				return false
			}
		}
	}
	return found
}
