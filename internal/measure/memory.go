package measure

import (
	"github.com/lawloom/lawloom/internal/ram"
	"github.com/lawloom/lawloom/ir"
)

// FitsMachine returns an error if a graph with static shapes plainly needs more
// memory than there is. All calls hold the arguments, weights and results, and the
// interpreter also each stage's outputs in turn.
func FitsMachine(g *ir.Graph, interpreted bool) error { return FitsBeside(g, interpreted, 0) }

// FitsBeside is [FitsMachine] with some more bytes in use, such as a plan's workspace.
func FitsBeside(g *ir.Graph, interpreted bool, more int) error {
	held, largest := map[*ir.Tensor]bool{}, uint64(0)
	for _, ports := range [][]ir.Port{g.Args, g.Results} {
		for _, port := range ports {
			held[port.Tensor] = true
		}
	}
	for _, global := range g.State {
		held[global.Before], held[global.After] = true, true
	}
	for _, s := range g.Stages {
		for _, t := range s.Inputs() {
			held[t] = held[t] || t.Elided || t.Data != nil
		}
		for _, out := range s.Outputs {
			if interpreted && !held[out.Tensor] {
				largest = max(largest, bytesOf(out.Tensor))
			}
		}
	}
	need := largest + uint64(more)
	for t, isHeld := range held {
		if isHeld {
			need += bytesOf(t)
		}
	}
	return ram.Check("the arrays of @"+g.Name, need)
}

func bytesOf(t *ir.Tensor) uint64 {
	sizes, _ := t.Sizes()
	return uint64((&ir.Array{Shape: sizes}).Len() * t.Type.Size())
}
