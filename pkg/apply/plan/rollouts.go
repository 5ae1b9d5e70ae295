package plan

import (
	"errors"
	"fmt"

	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

// decideRestart replaces a workload's pods as kubectl rollout restart does.
func (p *planner) decideRestart(c Change) *Change {
	if c.Live == nil {
		return c.refused("it does not exist")
	}
	if owner := OwnerOf(c.Live); owner.Name != "" && owner != p.Owner {
		return c.refused(fmt.Sprintf("it now belongs to %s; name the workloads to restart", owner))
	}
	if first, tried := p.tried[c.id]; tried && rollout.RestartedAt(c.Live) == rollout.RestartedAt(first.Step.Change.Predicted) {
		return c.unchanged() // our own write, whose reply was lost
	}
	restarted, err := rollout.Restarted(c.Live, p.Now)
	if err != nil {
		return c.refused(err.Error())
	}
	// Under our own field manager the time would count as the chart's, and Helm's next apply would drop it.
	c.manager, c.Desired = "kubectl-rollout", restarted
	return c.patchedTo(restarted)
}

// decideRolloutUndo puts a workload back on its earlier pod template, as kubectl rollout undo does.
func (p *planner) decideRolloutUndo(c Change) *Change {
	if c.Live == nil || OwnerOf(c.Live) != p.Owner {
		return c.unchanged()
	}
	// Going back twice would restore what the first step has undone.
	from := c.Live
	if first, tried := p.tried[c.id]; tried {
		from = first.Before
	}
	res, selector := rollout.RevisionsOf(from)
	revisions := p.list(Query{Resource: res, Namespace: c.Ref.Namespace, ListOptions: kube.ListOptions{Labels: selector}})
	if revisions.Err != nil {
		return c.refused("its earlier pod templates cannot be listed: " + revisions.Err.Error())
	}
	undone, err := rollout.Undone(from, nil, revisions.Items)
	if errors.Is(err, rollout.ErrNoEarlierRevision) {
		return c.unchanged()
	}
	if err == nil {
		undone, err = reapplyDifference(c.Live, from, undone)
	}
	if err != nil {
		return c.refused(err.Error())
	}
	c.Desired, c.Reason = undone, "goes back to its earlier pod template"
	return c.patchedTo(undone)
}
