package dataflow

import (
	"github.com/lawloom/lawloom/realize/internal/arena"
	"github.com/lawloom/lawloom/realize/internal/sizes"
)

// A Need is an intermediate tensor that exists from one node to another, by their places in [Graph.Nodes].
type Need struct{ First, Last, Bytes int }

// Needs returns the intermediates that would be stored if no stages were fused.
func (g *Graph) Needs() []Need {
	var needs []Need
	for i, n := range g.Nodes() {
		for _, out := range n.Stage.Outputs {
			if t := out.Tensor; n.Role != AsWritten && g.IsIntermediate(t) {
				need := Need{i, i, sizes.RoundUp(sizes.Elements(t)*t.Type.Size(), arena.CacheLine)}
				for _, r := range g.readers[t] {
					need.Last = max(need.Last, r.Position)
				}
				needs = append(needs, need)
			}
		}
	}
	return needs
}
