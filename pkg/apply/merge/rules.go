package merge

import "slices"

// Rule is a named reason for a decision on a field.
type Rule struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
	// Correction marks a rule by which we may decide differently from kubectl apply.
	Correction bool `json:"correction,omitempty"`
}

// The rules of the plain three-way merge.
const (
	RuleUnchanged     = "unchanged"
	RuleAdded         = "added"
	RuleChanged       = "changed"
	RuleReverted      = "reverted"
	RuleDropped       = "dropped"
	RuleNull          = "null"
	RuleOrder         = "order"
	RuleNeverOurs     = "never-ours"
	RuleServerDefault = "server-default"
	RuleSameValue     = "same-value"
)

var plainRules = []Rule{
	{Name: RuleUnchanged, Summary: "The live value is already the desired one."},
	{Name: RuleAdded, Summary: "The manifest has a field that the live object does not have, so it is added."},
	{Name: RuleChanged, Summary: "The manifest has a new value, and the manifest wins."},
	{Name: RuleReverted, Summary: "The live value changed and the manifest did not, so the manifest's value is restored."},
	{Name: RuleDropped, Summary: "It was applied before and the manifest no longer has it, so it is deleted."},
	{Name: RuleNull, Summary: "The manifest sets it to null, which deletes it, no matter who set it."},
	{Name: RuleOrder, Summary: "The items that the manifest lists are put in the manifest's order."},
	{Name: RuleNeverOurs, Summary: "It was never applied, so it belongs to someone else and stays."},
	{Name: RuleServerDefault, Summary: "The manifest gives no value and the server has filled one in, which stays."},
	{Name: RuleSameValue, Summary: "The server stores the desired value in another format, or with its defaults."},
}

// The corrections that change what the plain merge is given, or how it matches items.
const (
	RuleRecordedBase = "recorded-base"
	RuleOthersStay   = "others-stay"
	RuleFullKey      = "full-key"
	RuleSchemaKey    = "schema-key"
	RuleStringData   = "string-data"
	RuleOwnership    = "ownership"
	RuleAppended     = "appended"
	RuleStoredNull   = "stored-null"
)

var inputRules = []Rule{
	{Name: RuleRecordedBase, Summary: "The release's revisions say what was applied when the annotation is missing, outdated or written by someone else."},
	{Name: RuleOthersStay, Summary: "When the manifest drops a whole map or list, the entries that others added stay."},
	{Name: RuleFullKey, Summary: "Items that share a merge key are matched by their full key, and then by their order."},
	{Name: RuleSchemaKey, Summary: "A list merges by the key that its schema declares, although a plain patch would replace the whole list."},
	{Name: RuleStringData, Summary: "A Secret's write-only stringData is converted to data before the merge."},
	{Name: RuleOwnership, Summary: "Helm's ownership label and annotations are set on the object, but not in the last-applied annotation."},
	{Name: RuleAppended, Summary: "In a list that has no merge key and is used as a set, the items that a controller appended stay."},
	{Name: RuleStoredNull, Summary: "If a custom resource's schema allows null, the null is stored as a value."},
}

// correction is a rule that overrules the plain merge on single fields. To add one, write its function and give
// it a line below. It is not asked about a scalar whose live value is the desired one unless Input.Kept is set,
// and must then have no verdict.
type correction struct {
	Rule
	decide func(*merger, *place) verdict
}

// verdict is Keep, Remove, or Revert for the removal of an outside edit, with a cause.
// The zero verdict leaves the field to the next rule.
type verdict struct {
	action Action
	cause  string
}

// RuleExclusive removes a field with which the server would refuse the object.
const RuleExclusive = "exclusive"

// What these two keep is routine.
const (
	ruleAlias    = "alias"
	ruleAssigned = "assigned"
)

// corrections are asked in this order, and the first verdict is used.
var corrections = []correction{
	{Rule{Name: RuleIgnored, Summary: "A field that the chart or the user leaves to someone else stays as it is."}, ignored},
	{Rule{Name: "hook-edit", Summary: "A field that the release's own hook changed stays, until the chart changes it."}, editedByHook},
	{Rule{Name: "autoscaled", Summary: "An autoscaler's replica count stays, unless it or the chart's count is 0."}, autoscaled},
	{Rule{Name: "aggregated", Summary: "The rules of an aggregated ClusterRole belong to its controller."}, aggregated},
	{Rule{Name: "ca-bundle", Summary: "A CA bundle that was injected in place of the chart's placeholder stays."}, injectedCA},
	{Rule{Name: "placeholder", Summary: "A value that the chart leaves empty and a controller fills in stays."}, filledPlaceholder},
	{Rule{Name: "grown", Summary: "A PersistentVolumeClaim that was expanded outside the release keeps its size, since it cannot shrink."}, grownClaim},
	{Rule{Name: RuleExclusive, Summary: "Setting one of several fields that exclude each other clears the others."}, excluded},
	{Rule{Name: "wrong-type", Summary: "When a type or strategy changes, the settings of the old one are removed."}, leftByOldType},
	{Rule{Name: ruleAlias, Summary: "A field that the server copies from another field changes with that field."}, alias},
	{Rule{Name: ruleAssigned, Summary: "An address, port or volume that the cluster assigned stays while the chart leaves it empty."}, assigned},
	{Rule{Name: "stale-default", Summary: "A default that the server derived from a field is derived again when that field changes."}, staleDefault},
	{Rule{Name: "name-clash", Summary: "A port whose number was changed by hand is replaced by the chart's port with the same name."}, nameClash},
	{Rule{Name: "atomic", Summary: "A map that the API calls atomic, such as a selector, is one value, so entries that others added are removed."}, inAtomicMap},
	{Rule{Name: RuleAddedByHand, Summary: "A strict repair removes a field that no manifest has had, and that was set with kubectl."}, addedByHand},
	{Rule{Name: RuleOwnedByAnother, Summary: "Under server-side apply, a dropped field stays if another manager owns it."}, ownedByAnother},
}

// Rules lists every rule: those of the plain three-way merge, then the corrections.
func Rules() []Rule {
	all := slices.Concat(plainRules, inputRules)
	for _, c := range corrections {
		all = append(all, c.Rule)
	}
	for i := len(plainRules); i < len(all); i++ {
		all[i].Correction = true
	}
	return all
}

// IsCorrection reports whether a field's rule is one by which we may decide differently from kubectl apply.
func IsCorrection(name string) bool {
	return !slices.ContainsFunc(plainRules, func(rule Rule) bool { return rule.Name == name })
}
