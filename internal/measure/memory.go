package measure

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/pbnjay/memory"

	"github.com/lawloom/lawloom/ir"
)

// FitsMachine returns an error if a graph with static shapes plainly needs more
// memory than there is: Go ends a program whose allocation fails. All calls hold
// the arguments, weights and results, and the interpreter also each stage's outputs in turn.
func FitsMachine(g *ir.Graph, interpreted bool) error {
	held, largest := map[*ir.Tensor]bool{}, uint64(0)
	for _, ports := range [][]ir.Port{g.Args, g.Results} {
		for _, port := range ports {
			held[port.Tensor] = true
		}
	}
	for _, s := range g.Stages {
		for _, t := range s.Inputs() {
			held[t] = held[t] || t.Elided
		}
		for _, out := range s.Outputs {
			if interpreted && !held[out.Tensor] {
				largest = max(largest, bytesOf(out.Tensor))
			}
		}
	}
	need := largest
	for t, isHeld := range held {
		if isHeld {
			need += bytesOf(t)
		}
	}
	if have := memory.TotalMemory(); have > 0 && need > have {
		return fmt.Errorf("the arrays of @%s need %s, and this machine has %s", g.Name, humanize.IBytes(need), humanize.IBytes(have))
	}
	return nil
}

func bytesOf(t *ir.Tensor) uint64 {
	sizes, _ := t.Sizes()
	return uint64((&ir.Array{Shape: sizes}).Len() * t.Type.Size())
}
