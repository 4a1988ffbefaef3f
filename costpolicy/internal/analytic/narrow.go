package analytic

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/directive"
)

// fewRows is how often a weight may be used and still be widened in registers, once for each register tile.
// Beyond that a tile of the weights is widened once for all its rows.
const fewRows = 32

// narrowWeights has stages read their constants narrow where that is faster, or the program is large enough for memory to matter.
func (p *planner) narrowWeights(s *realize.Schedule) {
	for _, n := range s.Graph.Nodes() {
		matters := func(t *ir.Tensor) bool {
			return s.Graph.IsKnown(t) && (p.programBytes > float64(p.L2) || points(n.Stage) <= fewRows*elements(t))
		}
		if !slices.ContainsFunc(n.Inputs, matters) || s.Do(directive.On("narrow", n.Name)) != nil {
			continue
		}
		for _, wide := range s.Graph.Producers(n) {
			if wide.Widens && points(n.Stage) <= fewRows*points(wide.Stage) {
				_ = s.Do(directive.On("inline", wide.Name)) // if it is refused, the map stays
			}
		}
	}
}

// weights are the bytes of the constants that a call reads, and of those among them that are not wide floats.
type weights struct{ all, narrow float64 }

func weightsOf(s *realize.Schedule) (w weights) {
	seen := map[*ir.Tensor]bool{}
	for _, n := range s.Graph.Nodes() {
		for _, t := range n.Inputs {
			if n.IsConstant() || n.IsFallback() || seen[t] || !s.Graph.IsKnown(t) {
				continue
			}
			if seen[t], w.all = true, w.all+BytesOf(t); t.Type != ir.F32 && t.Type != ir.F64 {
				w.narrow += BytesOf(t)
			}
		}
	}
	return w
}

// mostInflation is by how much a rewrite may multiply narrow weights: their author has chosen to save memory.
// It allows products of bytes to be taken as those of 16 bits, and not weights to become f32.
const mostInflation = 3

// inflates reports whether a rewrite would put large constants in the place of narrow weights.
func (p *planner) inflates(before, after weights) bool {
	return 2*before.narrow > before.all && after.all > max(mostInflation*before.all, 2*float64(p.L2))
}
