package view

import (
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/apply/plan"
)

// actionMark is how an action looks: its symbol, its colour on a terminal and its class on a page.
type actionMark struct {
	symbol string
	paint  func(Style, string) string
	class  string
}

func fieldMark(action merge.Action) actionMark {
	switch action {
	case merge.Add:
		return actionMark{"+", Style.Green, "add"}
	case merge.Remove:
		return actionMark{"-", Style.Red, "remove"}
	case merge.Revert:
		return actionMark{"!", Style.Yellow, "revert"}
	case merge.Keep:
		return actionMark{"=", Style.Cyan, "keep"}
	}
	return actionMark{"~", Style.Yellow, "change"}
}

func objectMark(action plan.Action) actionMark {
	switch action {
	case plan.Create:
		return fieldMark(merge.Add)
	case plan.Update:
		return fieldMark(merge.Change)
	case plan.Delete:
		return fieldMark(merge.Remove)
	case plan.Recreate:
		return actionMark{"±", Style.Red, "remove"}
	}
	return fieldMark(merge.Keep)
}
