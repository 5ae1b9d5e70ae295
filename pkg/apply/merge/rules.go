package merge

import "slices"

// Rule is a named reason for a decision on a field.
type Rule struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
	// Correction marks a rule by which we may decide otherwise than kubectl apply.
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
	{Name: RuleAdded, Summary: "The manifest has a field that the live object lacks, so it is added."},
	{Name: RuleChanged, Summary: "The manifest has a new value, and the manifest wins."},
	{Name: RuleReverted, Summary: "The manifest is as it was and the live value is not, so the manifest's is put back."},
	{Name: RuleDropped, Summary: "It was applied before and the manifest no longer has it, so it is deleted."},
	{Name: RuleNull, Summary: "The manifest sets it to null, which deletes it whoever set it."},
	{Name: RuleOrder, Summary: "The manifest's items take the manifest's order."},
	{Name: RuleNeverOurs, Summary: "It was never applied, so it is someone else's and stays."},
	{Name: RuleServerDefault, Summary: "The manifest gives no value and the server has filled one in, which stays."},
	{Name: RuleSameValue, Summary: "The server stores the desired value in another spelling, or with its defaults."},
}

// The corrections that change what the plain merge is given, or how it pairs things up.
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
	{Name: RuleRecordedBase, Summary: "The release's revisions say what was applied, where the annotation is missing, stale or someone else's."},
	{Name: RuleOthersStay, Summary: "When the manifest drops a whole map or list, what others put in it stays."},
	{Name: RuleFullKey, Summary: "Items that share a merge key are told apart by their full key, and then by their order."},
	{Name: RuleSchemaKey, Summary: "A list merges by the key that its schema declares, where a patch would replace it whole."},
	{Name: RuleStringData, Summary: "A Secret's write-only stringData is merged as the data that it becomes."},
	{Name: RuleOwnership, Summary: "Helm's ownership marks are set on the object and kept out of the annotation."},
	{Name: RuleAppended, Summary: "In a list with no key that is really a set, the items that a controller appended stay."},
	{Name: RuleStoredNull, Summary: "A null is a value in a custom resource whose schema allows it, and is stored."},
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

// corrections are asked in this order, and the first verdict stands.
var corrections = []correction{
	{Rule{Name: RuleIgnored, Summary: "A field that the chart or the user leaves to someone else stays as it is."}, ignored},
	{Rule{Name: "hook-edit", Summary: "A field that the release's own hook changed stays, until the chart changes it."}, editedByHook},
	{Rule{Name: "autoscaled", Summary: "An autoscaler's replica count stays, unless it or the chart's count is 0."}, autoscaled},
	{Rule{Name: "aggregated", Summary: "The rules of an aggregated ClusterRole belong to its controller."}, aggregated},
	{Rule{Name: "ca-bundle", Summary: "A CA bundle that was injected in place of the chart's placeholder stays."}, injectedCA},
	{Rule{Name: "placeholder", Summary: "A value that the chart leaves empty and a controller fills in stays."}, filledPlaceholder},
	{Rule{Name: "grown", Summary: "A claim that was enlarged outside the release keeps its size, since it cannot shrink."}, grownClaim},
	{Rule{Name: RuleExclusive, Summary: "Setting one of several fields that exclude each other clears the others."}, excluded},
	{Rule{Name: "wrong-type", Summary: "When a type or strategy changes, the settings of the old one go."}, leftByOldType},
	{Rule{Name: ruleAlias, Summary: "A field that the server copies from another one follows that one."}, alias},
	{Rule{Name: ruleAssigned, Summary: "An address, port or volume that the cluster assigned stays while the chart leaves it empty."}, assigned},
	{Rule{Name: "stale-default", Summary: "A default that the server derived from a field is derived again when that field changes."}, staleDefault},
	{Rule{Name: "name-clash", Summary: "A port that was renumbered by hand gives way to the chart's port of that name."}, nameClash},
	{Rule{Name: "atomic", Summary: "A map that the API calls atomic, such as a selector, is one value, so what others put in it goes."}, inAtomicMap},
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

// IsCorrection reports whether a field's rule is one by which we may decide otherwise than kubectl apply.
func IsCorrection(name string) bool {
	return !slices.ContainsFunc(plainRules, func(rule Rule) bool { return rule.Name == name })
}
