package chart

import (
	"context"
	"strings"
)

// noteSecrets tells the redactor of the values, and of the notes, whose words anyone can read in the chart.
func (p *Prepared) noteSecrets() {
	p.redactor.AddValues(p.user)
	p.redactor.AddDefaults(p.root.defaults)
	p.root.walk(nil, func(n *node, _ []string) {
		p.redactor.AddPublic(n.metadata.Name)
		for _, file := range n.chart.Templates {
			if strings.HasSuffix(file.Name, "NOTES.txt") {
				p.redactor.AddPublic(string(file.Data))
			}
		}
	})
}

// notingSecrets tells the redactor about what templates look up, which they may put into notes or errors.
func (p *Prepared) notingSecrets(lookup LookupFunc) LookupFunc {
	if lookup == nil {
		return nil
	}
	return func(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error) {
		found, err := lookup(ctx, apiVersion, kind, namespace, name)
		if kind == "Secret" {
			p.redactor.AddObject(found)
		}
		return found, err
	}
}
