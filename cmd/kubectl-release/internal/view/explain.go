package view

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/cause"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/lastapplied"
	"example.com/kubectl-release/pkg/redact"
	"example.com/kubectl-release/pkg/release"
)

// ExplainOptions say what an Explanation holds.
type ExplainOptions struct {
	ShowSecrets bool
	// Only is a KIND or KIND/NAME. With none, the objects that change are explained.
	Only string
	// All keeps the unchanged objects, and the routine fields that are otherwise left out of a long table.
	All bool
	// Compare adds what other ways of updating each object would do.
	Compare bool
}

// Explanation is the merges of a plan as they may be shown, with Secrets masked. It is also the shape of -o json.
type Explanation struct {
	// Owners is set for an object in the cluster, which live names.
	Owners []fieldOwner `json:"owners,omitempty"`
	live   string

	Objects []objectExplanation `json:"objects"`
	// Unchanged counts the objects that were left out because nothing happens to them.
	Unchanged int          `json:"unchanged"`
	Rules     []merge.Rule `json:"rules,omitempty"` // those that the objects mention
	Notices   []string     `json:"notices,omitempty"`
	// NoEffect lists the changed values that make no difference to any object.
	NoEffect []cause.Cause `json:"noEffect,omitempty"`
}

type objectExplanation struct {
	kube.Ref
	Action      plan.Action `json:"action"`
	Consequence string      `json:"consequence,omitempty"`
	Notes       []string    `json:"notes,omitempty"`
	Problem     string      `json:"problem,omitempty"`

	LastApplied any `json:"lastApplied,omitempty"`
	Live        any `json:"live,omitempty"`
	Desired     any `json:"desired,omitempty"`

	Fields []fieldExplanation `json:"fields,omitempty"`
	// Routine counts the fields that were left out of Fields.
	Routine int `json:"routine,omitempty"`

	// Request says what is sent, in a sentence.
	Request   string          `json:"request"`
	PatchType types.PatchType `json:"patchType,omitempty"`
	Patch     any             `json:"patch,omitempty"`

	AnnotationBefore string `json:"annotationBefore,omitempty"`
	AnnotationAfter  string `json:"annotationAfter,omitempty"`
	// AnnotationRemark says why the annotation is not simply the manifest, if it is not.
	AnnotationRemark string `json:"annotationRemark,omitempty"`
	annotationStays  bool

	Alternatives []alternativeExplanation `json:"alternatives,omitempty"`
}

type fieldExplanation struct {
	merge.Field
	Causes []cause.Cause `json:"causes,omitempty"`
}

type alternativeExplanation struct {
	Name        string          `json:"name"`
	Summary     string          `json:"summary"`
	Failure     string          `json:"failure,omitempty"`
	PatchType   types.PatchType `json:"patchType,omitempty"`
	Patch       any             `json:"patch,omitempty"`
	Differences []difference    `json:"differences"`
}

type difference struct {
	Path   string `json:"path"`
	Ours   any    `json:"ours,omitempty"`
	Theirs any    `json:"theirs,omitempty"`
	Rule   string `json:"rule,omitempty"`
}

// NewExplanation prepares the merges of a plan for printing.
func NewExplanation(p *release.Plan, opts ExplainOptions) (*Explanation, error) {
	e := &Explanation{Objects: []objectExplanation{}}
	e.NoEffect, e.Notices = noEffect(p)
	m := newMasker(p.Secrets, opts.ShowSecrets)
	used := map[string]bool{}
	for _, c := range p.Changes {
		if opts.Only != "" && !c.Ref.Matches(opts.Only) {
			continue
		}
		if opts.Only == "" && !opts.All && len(p.Changes) > 1 && c.Action == plan.Unchanged && c.Problem == "" {
			e.Unchanged++
			continue
		}
		o, err := explainObject(p, c, m, opts)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.Ref, err)
		}
		for _, f := range o.Fields {
			used[f.Rule] = true
		}
		e.Objects = append(e.Objects, o)
	}
	e.Rules = slices.DeleteFunc(merge.Rules(), func(rule merge.Rule) bool { return !used[rule.Name] })
	return redact.Strings(m.secrets, e), nil
}

func explainObject(p *release.Plan, c *plan.Change, m masker, opts ExplainOptions) (objectExplanation, error) {
	o := objectExplanation{Ref: c.Ref, Action: c.Action, Notes: c.Notes, Problem: c.Problem}
	o.Consequence, _ = objectCause(p, c)
	if effect, ok := c.Effect(); ok && c.Writes() {
		o.Consequence = joinPresent("; ", o.Consequence, effectText(effect))
	}
	o.Live, o.Desired = m.manifest(content(c.Live)), m.manifest(content(c.Desired))
	o.Request = requestSentence(c)
	if c.Merge == nil || c.Action == plan.Keep {
		return o, nil
	}
	if c.Merge.Base != nil {
		o.LastApplied = m.manifest(content(&kube.Object{Object: c.Merge.Base}))
	}
	o.explainFields(p, c.Fields, m, opts.All)
	source := "the release's revisions"
	if p.Name == "" {
		source = "--last-applied"
	}
	o.explainAnnotation(c, m, source)
	if c.Action == plan.Update && c.IsServerSide() {
		o.PatchType, o.Patch = types.ApplyYAMLPatchType, m.manifest(c.Merge.Apply.Body)
	} else if c.Action == plan.Update && !c.Replaces() {
		var patch any
		if err := kjson.Unmarshal(c.Merge.Patch, &patch); err != nil {
			return o, err
		}
		o.PatchType = c.Merge.PatchType
		if fields, isMerge := patch.(map[string]any); isMerge {
			o.Patch = m.patch(fields, c.Ref)
		} else {
			o.Patch = m.operations(patch.([]any), c.Ref)
		}
	}
	if !opts.Compare || c.Problem != "" {
		return o, nil
	}
	alternatives, err := merge.Alternatives(c.Input)
	for _, a := range alternatives {
		shown := alternativeExplanation{Name: a.Name, Summary: a.Summary, Failure: a.Failure, PatchType: a.PatchType, Differences: []difference{}}
		if a.Patch != nil {
			shown.Patch = m.patch(a.Patch, c.Ref)
		}
		for _, f := range a.Differences {
			f = m.threeWay(f)
			shown.Differences = append(shown.Differences, difference{Path: f.Path, Ours: f.Live, Theirs: f.Desired, Rule: f.Rule})
		}
		o.Alternatives = append(o.Alternatives, shown)
	}
	return o, err
}

func requestSentence(c *plan.Change) string {
	switch {
	case c.Problem != "" && c.Merge == nil:
		return "Nothing is sent."
	case c.Action == plan.Create && c.IsServerSide():
		return "It does not exist, so a server-side apply of the manifest creates it."
	case c.Action == plan.Update && c.IsServerSide() && c.Merge.Apply.Managers != nil:
		return "First its managedFields are updated: the release takes ownership of the fields to remove, and gives up the fields to keep that are not in the manifest. Then a server-side apply is sent."
	case c.Action == plan.Update && c.IsServerSide():
		return "A server-side apply is sent: the server sets these fields. It removes a field that is no longer sent, unless another field manager owns it."
	case c.Action == plan.Create:
		return "It does not exist, so there is nothing to merge: the whole manifest is sent, with its annotation."
	case c.Action == plan.Delete:
		return "It was applied before and is no longer in the manifests, so it is deleted."
	case c.Action == plan.Recreate:
		return "It is deleted, and then created again from the manifest."
	case c.Action == plan.Keep:
		return "Nothing is sent: it is left as it is."
	case c.Action == plan.Unchanged && c.Merge.Patch != nil:
		return "Nothing is sent: a dry run shows that the patch would not change the stored object."
	case c.Action == plan.Unchanged:
		return "Nothing is sent: the patch is empty."
	case c.Replaces():
		return "No patch is sent: the manifest replaces the whole object."
	case c.Merge.PatchType == types.StrategicMergePatchType:
		return "A strategic merge patch is sent: the server merges its lists by key."
	case c.Merge.PatchType == types.JSONPatchType:
		return "A JSON patch is sent, because a merge patch cannot store a null."
	case c.Merge.WholeLists != "":
		return "A JSON merge patch is sent, which replaces each changed list, because " + c.Merge.WholeLists + "."
	}
	return "A JSON merge patch is sent, which replaces each changed list. This kind does not support strategic merge patches."
}

func (o *objectExplanation) explainFields(p *release.Plan, fields []merge.Field, m masker, all bool) {
	const shortTable = 7
	for _, f := range fields {
		if f.Routine() && !all && len(fields) > shortTable {
			o.Routine++
			continue
		}
		shown := fieldExplanation{Field: m.threeWay(f)}
		shown.Cause, shown.Causes = fieldCause(p, o.Ref, f)
		o.Fields = append(o.Fields, shown)
	}
}

// explainAnnotation names source as the origin of a last applied version that is not the annotation.
func (o *objectExplanation) explainAnnotation(c *plan.Change, m masker, source string) {
	before, after := c.Merge.AnnotationBefore, c.Merge.AnnotationAfter
	o.AnnotationBefore, o.AnnotationAfter, o.annotationStays = m.annotation(before), m.annotation(after), before == after
	var base, size string
	recorded, _ := lastapplied.Decode(before) // a corrupt annotation is treated as missing
	switch {
	case c.Live == nil:
	case recorded == nil && c.Merge.Base == nil:
		base = "There is no record of an earlier apply, so no field can be deleted this time."
	case recorded == nil:
		base = "It has no annotation, so the last applied version comes from " + source + "."
	case len(merge.Compare(lastapplied.Redact(recorded), lastapplied.Redact(c.Merge.Base), c.Input.Schema)) > 0:
		base = "The annotation is out of date, so the last applied version comes from " + source + "."
	}
	if c.Input.ServerSide {
		size = "Server-side apply needs no annotation: managedFields say who owns each field."
	} else if after == "" {
		size = "The manifest is too large for an annotation, so it gets none."
	} else if c.Ref.Is("", kube.Secrets.Kind) {
		size = "A Secret's annotation contains only the names of its keys, not their values."
	}
	o.AnnotationRemark = joinPresent(" ", base, size)
}

// manifest masks a whole object. A Secret that has only the names of its keys still shows that.
func (m masker) manifest(value any) any {
	obj, _ := value.(map[string]any)
	if obj == nil {
		return nil
	}
	masked := m.secrets.Value("", obj).(map[string]any)
	if lastapplied.IsSecret(obj) && reflect.DeepEqual(lastapplied.Redact(obj), obj) {
		masked = lastapplied.Redact(masked)
	}
	return masked
}

// annotation masks the text of a last-applied annotation.
func (m masker) annotation(text string) string {
	recorded, err := lastapplied.Decode(text)
	switch {
	case m.secrets == nil || text == "":
		return text
	case err != nil:
		return "(not JSON)"
	}
	masked := m.manifest(recorded)
	if reflect.DeepEqual(masked, any(recorded)) {
		return text
	}
	var encoded bytes.Buffer
	_ = json.NewEncoder(&encoded).Encode(masked) // it came from JSON
	return encoded.String()
}

// patch masks a patch for the object ref.
func (m masker) patch(patch map[string]any, ref kube.Ref) any {
	annotation := lastapplied.Text(patch)
	if ref.Is("", kube.Secrets.Kind) {
		patch = without(patch)
		patch["apiVersion"], patch["kind"] = "v1", ref.Kind
		patch = without(m.secrets.Value("", patch), "apiVersion", "kind")
	}
	masked := m.secrets.Value("", patch).(map[string]any)
	if annotation != "" {
		return nested.With(masked, m.annotation(annotation), "metadata", "annotations", lastapplied.Key)
	}
	return masked
}

// operations masks a JSON patch: each value as it would be in a merge patch.
func (m masker) operations(patch []any, ref kube.Ref) []any {
	for _, item := range patch {
		operation := item.(map[string]any)
		if operation["value"] == nil {
			continue
		}
		path := strings.Split(operation["path"].(string), "/")[1:]
		for i, step := range path {
			path[i] = strings.NewReplacer("~1", "/", "~0", "~").Replace(step)
		}
		masked := m.patch(nested.With(nil, operation["value"], path...), ref).(map[string]any)
		operation["value"] = nested.Get[any](masked, path...)
	}
	return patch
}
