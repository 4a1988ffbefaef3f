package analytic

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/kernel"
)

// HoldsAtAnySize reports whether another arrangement of a kernel keeps what the model's has for the sake of sizes
// other than the typical ones: constants that the plans for those sizes can share, and the tiling of dynamic loops.
func HoldsAtAnySize(model, other *kernel.Kernel) bool {
	if !slices.ContainsFunc(model.Nests, func(n *kernel.Nest) bool { return dynamicLoops(n) != 0 }) {
		return true
	}
	for _, n := range model.Nests {
		own := other.NestOf(n.Name)
		if n.IsCopy() || len(prepacked(n))+len(prepacked(own)) == 0 && staticLoops(n) == 0 {
			continue
		}
		if own.Lane != n.Lane || !slices.Equal(prepacked(own), prepacked(n)) || n.Lane >= 0 && own.Unroll[n.Lane] != n.Unroll[n.Lane] && !slices.Contains(panelWidths, own.Unroll[n.Lane]) {
			return false
		}
	}
	root := model.Root()
	isDynamic := func(c directive.Cut) bool { return dynamicLoops(root).Has(c.Loop) }
	if staticLoops(Busiest(model)) != 0 && !slices.IsSortedFunc(other.Grid, func(a, b directive.Cut) int { return bit(isDynamic(a)) - bit(isDynamic(b)) }) {
		return false
	}
	for _, c := range model.Grid {
		i := slices.IndexFunc(other.Grid, func(own directive.Cut) bool { return own.Loop == c.Loop })
		if isDynamic(c) && (i < 0 || root.Extents[c.Loop] <= shortLoop && other.Grid[i] != c) {
			return false
		}
	}
	return true
}

// panelWidths are the numbers of vectors along the lanes that can read each other's panels whole.
var panelWidths = []int{1, 2, 4, 8}

// dynamicLoops returns those whose sizes are not numbers.
func dynamicLoops(n *kernel.Nest) (loops ir.LoopSet) {
	for l, size := range n.Sizes {
		if !size.IsFixed() {
			loops |= 1 << l
		}
	}
	return loops
}

func prepacked(n *kernel.Nest) (names []string) {
	if n != nil {
		for _, p := range n.Packs {
			if p.Prepacked {
				names = append(names, p.From.Name)
			}
		}
	}
	slices.Sort(names)
	return names
}
