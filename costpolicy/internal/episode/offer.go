package episode

// The moves that a nest offers. They pass the tests that are cheap, and a few are refused when they are made.

import (
	"slices"

	"github.com/lawloom/lawloom/costpolicy/internal/analytic"
	"github.com/lawloom/lawloom/costpolicy/internal/feature"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/kernel"
)

// offer returns the moves of a nest, but for its interchanges.
func (v *Variant) offer(nest int) (moves []Move) {
	k, n := v.Kernel, v.Nests[nest].Nest
	for l, extent := range n.Extents {
		if extent < 2 {
			continue
		}
		moves = v.offerCuts(moves, n, l)
		if shape := (kernel.Shape{Order: n.Order, Lane: l, Unroll: n.Unroll}); l != n.Lane && !n.Selectors.Has(l) && n.Allows(shape) == nil {
			moves = append(moves, Move{Kind: Vectorize, Target: l})
		}
		if l == n.Lane {
			extent = ceilDiv(extent, n.Lanes(l))
		}
		copies := slices.Clone(copiesMenu)
		for i := range copies {
			copies[i] = min(copies[i], extent)
		}
		moves = appendSized(moves, Unroll, l, copies, min(n.Unroll[l], extent))
	}
	var named []string
	for i, m := range v.Nests[nest].Moves {
		written := slices.ContainsFunc(n.Accesses, func(w kernel.Access) bool { return w.Write && w.Tensor == m.Tensor })
		if k.Hull != nil && (written || n.Lane < 0 || !m.Loops.Has(n.Lane)) { // a statement packs only the reads along its lanes
			continue
		}
		if !slices.Contains(named, m.Tensor.Name) && !m.Write && len(m.Index) > 0 && !n.IsCopy() {
			moves = append(moves, Move{Kind: Pack, Target: i})
		}
		named = append(named, m.Tensor.Name)
	}
	if len(k.Grid) > 1 {
		moves = append(moves, Move{Kind: Reverse})
	}
	if !v.arrangement.Hints || v.hasHints() {
		moves = append(moves, Move{Kind: Hint})
	}
	return moves
}

// offerCuts adds the ways to cut a loop into tiles, blocks or parts.
func (v *Variant) offerCuts(moves []Move, n *kernel.Nest, l int) []Move {
	k := v.Kernel
	root, class := k.Root(), n.Classes[l]
	switch _, _, streamable := n.Licenses(); {
	case n.Axes[l] == kernel.StreamAxis:
		s := k.Streamed()
		extent := s.Extents[s.StreamLoop]
		moves = appendSized(moves, Tile, l, sizesOf(extent, analytic.Granule(k, s.Classes[s.StreamLoop])), k.Block)
		if v.family.bare.Streamed() != nil && v.family.planner.Threads > 1 {
			moves = appendSized(moves, Parallelize, l, sizesOf(extent, k.Block), orWhole(k.PartSize(), extent))
		}
	case n.Reductions.Has(l) && k.Streamed() == nil && streamable:
		moves = appendSized(moves, Tile, l, sizesOf(n.Extents[l], analytic.Granule(k, class)), n.Extents[l])
	case class < len(root.Extents) && root.Tileable().Has(class):
		extent, current := max(root.Extents[class], 1), 0
		if i := cutOf(k.Grid, class); i >= 0 {
			current = k.Grid[i].Size
		}
		moves = appendSized(moves, Parallelize, l, sizesOf(extent, analytic.Granule(k, class)), orWhole(current, extent))
	}
	return moves
}

func orWhole(size, extent int) int {
	if size == 0 {
		return extent
	}
	return size
}

func cutOf(grid []directive.Cut, loop int) int {
	return slices.IndexFunc(grid, func(c directive.Cut) bool { return c.Loop == loop })
}

// groups returns the sets of a nest's loops that may change places among themselves, each from the
// outside in. A loop that runs once is in none, as its place makes no difference.
func groups(n *kernel.Nest) (sets [][]int) {
	reorderable, _, _ := n.Licenses()
	for _, reduces := range []bool{false, true} {
		set := slices.DeleteFunc(slices.Clone(n.Order), func(l int) bool { return n.Reductions.Has(l) != reduces })
		if slices.ContainsFunc(set, func(l int) bool { return !reorderable.Has(l) }) {
			continue
		}
		if set = slices.DeleteFunc(set, func(l int) bool { return feature.Trips(n, l) == 1 }); len(set) > 1 {
			sets = append(sets, set)
		}
	}
	return sets
}

// Reorder returns the interchange that puts each group of an order's loops in the order given.
func Reorder(order []int, groups [][]int) Move {
	order = slices.Clone(order)
	for _, group := range groups {
		next := 0
		for i, l := range order {
			if slices.Contains(group, l) {
				order[i], next = group[next], next+1
			}
		}
	}
	return Move{Kind: Interchange, Order: order}
}

// farthestSwap is how many places apart two loops may be, to be exchanged by one of the listed interchanges.
const farthestSwap = 3

// swaps returns the interchanges of two loops. Their Target is the outer one, and their Option its distance less one.
func swaps(n *kernel.Nest) (moves []Move) {
	for _, group := range groups(n) {
		for i := range group {
			for j := i + 1; j < len(group) && j-i <= farthestSwap; j++ {
				swapped := slices.Clone(group)
				swapped[i], swapped[j] = group[j], group[i]
				m := Reorder(n.Order, [][]int{swapped})
				m.Target, m.Option = group[i], j-i-1
				moves = append(moves, m)
			}
		}
	}
	return moves
}
