package plan

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

// Action is what a plan does with one object.
type Action string

// The actions of a plan.
const (
	Create    Action = "create"
	Update    Action = "update"
	Recreate  Action = "recreate" // delete, then create
	Delete    Action = "delete"
	Unchanged Action = "unchanged"
	Keep      Action = "keep" // would be deleted or changed, but is left as it is for the change's Reason
)

// role says why a plan has an object. One object can have several roles, such as hook and ordinary object.
type role int

const (
	roleObject    role = iota // an object that the release has or drops
	roleCRDFile               // from the chart's crds/ folder
	roleNamespace             // made by --create-namespace
	roleHook
	roleCleanUp // a hook's deletion by its policy
	roleWait    // no object: the wait between two levels of an order
	roleReapply // an ordinary object again, after a hook of the same name
)

// changeID identifies a change across the plans of one run.
type changeID struct {
	role role
	ref  kube.Ref // not set for hooks, whose kind may be unknown at first
	// number is a hook's position in the request, from 1, or the level that a wait ends.
	number int
}

// Change is the plan for one object. The methods in this file are the only code that sets its Action.
type Change struct {
	Ref      kube.Ref
	Resource kube.Resource
	Source   string // the template or file that it came from
	Action   Action
	Reason   string   // why it is deleted, kept or adopted; holds no values
	Notes    []string // consequences that the fields do not show; they hold no values
	Problem  string   // why the change cannot be made; it may quote the server
	// NotRestored says what a return to an earlier revision has to leave as it is.
	NotRestored string

	// Adopted marks an object that exists although no revision of this release has it.
	Adopted bool
	// Expired marks a Job that ran and was removed by its TTL. Creating it again does not require a new revision.
	Expired bool
	// FromCRDs marks a definition from a chart's crds/ folder, which is applied first and never deleted.
	FromCRDs bool
	// Hook is set if the object is a hook's.
	Hook *Hook

	Live      *kube.Object // nil if it does not exist
	Desired   *kube.Object // as rendered; nil if the release no longer has it
	Predicted *kube.Object // what it will be: the server's dry run if there was one, or else our merge

	// Fields gives each changed field its cause. With Options.KeptFields it lists those that stay, too.
	Fields []merge.Field
	// Input and Merge are the three-way merge behind the change; Merge is nil if there was none.
	Input merge.Input
	Merge *merge.Result

	id          changeID
	body        *kube.Object // what a create or a replace sends
	patch       []byte
	patchType   types.PatchType
	apply       *merge.Apply   // sent in place of the patch
	manager     string         // the field manager, if it is not our own
	terminating *kube.Object   // the object under this name that is deleted, but not gone yet
	running     []*kube.Object // Jobs and Pods of an earlier run, which must end first
	orphans     []*kube.Object // the pods that a recreated StatefulSet must adopt under other labels
	deleteFirst bool           // a dropped object that --recreate deletes before its successor is created
	readAgain   bool           // it is planned again just before its write
	// leftByFailure marks a workload to which a failed revision that was not undone gave a different spec.
	leftByFailure bool
	position      position
	// grown names the volumeClaimTemplates of a StatefulSet that get larger; for one of its PVCs, the template that the
	// PVC is from.
	grown []string
	check checkState
	cause error // the server's error behind Problem
}

// Writes reports whether carrying out the change sends anything to the cluster.
func (c *Change) Writes() bool { return c.Action != Unchanged && c.Action != Keep }

// Replaces reports whether an update sends the whole object in place of a patch.
func (c *Change) Replaces() bool { return c.Action == Update && c.patch == nil }

// IsServerSide reports whether the change is written by a server-side apply.
func (c *Change) IsServerSide() bool {
	return c.Action == Update && c.apply != nil || (c.Action == Create || c.Action == Recreate) && c.Input.ServerSide
}

// TakesOver reports whether an update moves the object from another mode to server-side apply.
func (c *Change) TakesOver() bool { return c.Action == Update && c.apply != nil && c.apply.TakesOver }

func (c *Change) dropsWorkload() bool { return c.Action == Delete && rollout.IsWorkload(c.Ref) }

// The methods below return a copy, so that a change that a plan holds stays as it is.

// mergeMode is how an object that exists gets to its wanted state.
type mergeMode int

const (
	byPatch mergeMode = iota
	byReplace
	byRecreate
	byGrowth // byRecreate that keeps what others have added, so that no pod is replaced
)

// Merged returns the change that a three-way merge of c.Input gives.
func (c Change) Merged() (*Change, error) { return c.merged(byPatch) }

func (c Change) merged(mode mergeMode) (*Change, error) {
	result, err := merge.Merge(c.Input)
	if err != nil {
		return nil, err
	}
	c.Merge, c.Fields, c.Predicted = result, result.Fields, &kube.Object{Object: result.Merged}
	switch {
	case c.Live == nil:
		return c.created(c.Predicted), nil
	case mode == byRecreate:
		fresh := c.Input
		fresh.Live = nil
		whole, err := merge.Merge(fresh)
		if err != nil {
			return nil, err
		}
		// A count that an autoscaler or a person has set is kept when the object is recreated, as it is in an update.
		if replicas := nested.Get[any](result.Merged, "spec", "replicas"); replicas != nil && rollout.IsWorkload(c.Ref) {
			whole.Merged = nested.With(whole.Merged, replicas, "spec", "replicas")
		}
		return c.created(&kube.Object{Object: whole.Merged}), nil
	case mode == byGrowth:
		return c.created(creatable(c.Predicted)), nil
	case mode == byReplace:
		whole, err := merge.Replacement(c.Input)
		c.Action, c.body = Update, &kube.Object{Object: whole}
		c.Predicted = c.body
		return &c, err
	case !result.Writes():
		c.Action = Unchanged
		return &c, nil
	}
	return c.updated(), nil
}

// updated sends what c.Merge has worked out.
func (c Change) updated() *Change {
	c.Action, c.patch, c.patchType, c.apply = Update, c.Merge.Patch, c.Merge.PatchType, c.Merge.Apply
	if c.patch == nil { // only its managers change
		c.patch = []byte("{}")
	}
	return &c
}

// created creates body, replacing the live object if there is one.
func (c Change) created(body *kube.Object) *Change {
	c.Action, c.body, c.Predicted = Create, body, body
	if c.Live != nil {
		c.Action = Recreate
	}
	return &c
}

// patchedTo updates the live object to target without a three-way merge.
func (c Change) patchedTo(target *kube.Object) *Change {
	patch, err := kube.MergePatch(c.Live, target)
	if err != nil {
		return c.refused(err.Error())
	}
	c.Predicted, c.Fields = target, merge.Compare(c.Live.Object, target.Object, nil)
	if string(patch) == "{}" {
		return c.unchanged()
	}
	c.Action, c.patch, c.patchType, c.apply = Update, patch, types.MergePatchType, nil
	return &c
}

func (c Change) deleted(reason string) *Change {
	c.Action, c.Reason = Delete, reason
	return &c
}

func (c Change) unchanged() *Change {
	c.Action, c.Fields = Unchanged, filter(c.Fields, func(f merge.Field) bool { return f.Action == merge.Keep })
	return &c
}

func (c Change) kept(reason string) *Change {
	c.Action, c.Reason, c.Problem, c.Fields, c.Predicted = Keep, reason, "", nil, c.Live
	return &c
}

// notRestored keeps an object that an undo would have changed.
func (c Change) notRestored(reason string) *Change {
	c.NotRestored = reason
	return c.kept(reason)
}

func (c Change) refused(problem string) *Change {
	c.Problem = problem
	if c.Action == "" {
		c.Action = Create
	}
	return &c
}

// compared is the difference between two recorded versions, with the first in the place of the live object.
func (c Change) compared() *Change {
	c.Action, c.Predicted = Create, c.Desired
	if c.Live != nil {
		c.Action, c.Fields = Update, merge.Compare(c.Live.Object, c.Desired.Object, nil)
		if was, now := c.Live.GetName(), c.Desired.GetName(); was != now { // as a hook's may be
			renamed := merge.Field{Path: "metadata.name", Action: merge.Change, Live: was, Desired: now, Cause: "chart changed", Rule: merge.RuleChanged}
			c.Fields = slices.Insert(c.Fields, 0, renamed)
		}
		if len(c.Fields) == 0 {
			c.Action = Unchanged
		}
	}
	return &c
}

// withRestartMark sets the annotation on a workload's pod template that replaces its pods. Nil removes it.
func (c Change) withRestartMark(value any, cause string) *Change {
	path := []string{"spec", "template", "metadata", "annotations", merge.RestartMark}
	field := merge.Field{Path: fmt.Sprintf("spec.template.metadata.annotations[%q]", merge.RestartMark), Action: merge.Change, Live: restartMarkOf(c.Live), Desired: value, Cause: cause}
	if reflect.DeepEqual(field.Live, value) {
		return &c
	} else if value == nil {
		field.Action = merge.Remove
	}
	result := *c.Merge
	result.Merged = nested.With(result.Merged, value, path...)
	result.Fields = append(filter(result.Fields, func(f merge.Field) bool { return f.Path != field.Path }), field)
	c.Merge, c.Fields, c.Predicted = &result, result.Fields, &kube.Object{Object: nested.With(c.Predicted.Object, value, path...)}
	if c.body != nil {
		c.body = c.Predicted
		return &c
	}
	var patch map[string]any
	_ = kjson.Unmarshal(result.Patch, &patch) // there may be none
	text, _ := json.Marshal(value)            // so that a null stays in the patch
	result.Patch, _ = json.Marshal(nested.With(patch, json.RawMessage(text), path...))
	if apply := result.Apply; apply != nil && value != nil {
		result.Apply = &merge.Apply{Body: nested.With(apply.Body, value, path...), Managers: apply.Managers, TakesOver: apply.TakesOver}
	} else {
		result.Apply = nil // an apply removes only what we own, and the mark may have no owner
	}
	return c.updated()
}

func (c Change) at(place position) *Change {
	c.position = place
	return &c
}

func (c Change) withReadAgain() *Change {
	c.readAgain = true
	return &c
}

func (c Change) noted(note string) *Change {
	c.Notes = append(slices.Clip(c.Notes), note)
	return &c
}

func changesValue(f merge.Field) bool { return f.Action != merge.Keep }

// MarshalJSON leaves the values of fields out, since they may be secret.
func (c *Change) MarshalJSON() ([]byte, error) {
	fields := filter(c.Fields, changesValue)
	for i := range fields {
		fields[i].Base, fields[i].Live, fields[i].Desired = nil, nil, nil
	}
	return json.Marshal(struct {
		kube.Ref
		Action Action        `json:"action"`
		Reason string        `json:"reason,omitempty"`
		Notes  []string      `json:"notes,omitempty"`
		Fields []merge.Field `json:"fields,omitempty"`
	}{c.Ref, c.Action, c.Reason, c.Notes, fields})
}
