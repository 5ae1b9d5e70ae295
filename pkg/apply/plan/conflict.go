package plan

import (
	"encoding/json"
	"fmt"
	"strings"

	"example.com/kubectl-release/internal/words"
	"example.com/kubectl-release/pkg/apply/merge"
)

// checkConflicts refuses a server-side apply that would overwrite what another manager owns.
func (p *planner) checkConflicts(c *Change) *Change {
	if p.ForceConflicts || c.Problem != "" || c.Action != Update || !c.IsServerSide() {
		return c
	}
	var lines []string
	for _, f := range filter(c.Fields, func(f merge.Field) bool { return f.Conflict }) {
		theirs, ours := quoteValue(f, f.Live), "sets "+quoteValue(f, f.Desired)
		if f.Desired == nil {
			ours = "removes it"
		}
		lines = append(lines, fmt.Sprintf("conflict with %q at %s: it has set %s, and the chart %s", f.Manager, f.Path, theirs, ours))
	}
	if len(lines) == 0 {
		return c
	}
	return c.refused(strings.Join(words.Shorten(lines, 50), "\n") + "\nAdd --force-conflicts to overwrite these fields, or remove them from the chart to keep their live values.")
}

// quoteValue never truncates a value, since a part of a secret could not be masked.
func quoteValue(f merge.Field, value any) string {
	text, _ := json.Marshal(value) // it was decoded from JSON or YAML
	switch {
	case f.Secret:
		return "a secret value"
	case len(text) > 200:
		return fmt.Sprintf("a value of %d bytes", len(text))
	}
	return string(text)
}
