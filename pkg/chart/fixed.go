package chart

import (
	"context"

	"example.com/kubectl-release/pkg/chart/internal/generated"
)

// RenderFixed is Render with fixed placeholders for the time and for generated values, so that two renders differ only
// if their inputs do. The result must not be deployed. It also returns the checksums that the templates computed.
func (p *Prepared) RenderFixed(ctx context.Context, opts RenderOptions) (rendered *Rendered, checksums []string, err error) {
	fixed := new(generated.Fixed)
	opts.observer = fixed
	rendered, err = p.Render(ctx, opts)
	return rendered, fixed.Checksums, err
}
