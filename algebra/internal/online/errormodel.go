package online

import (
	"math"

	"github.com/lawloom/lawloom/ir"
)

// The error model counts roundings. A bound is first-order and worst-case, in
// units of the roundoff, as a fraction of the sum of the terms' magnitudes. A
// sum of n terms in any order costs each term at most n roundings, so the
// source's bound is n plus the cost of a term. docs/design/algebra.md derives the rest.

// A growth says how large a summary's terms can be, relative to a pivot,
// against the terms that the source adds.
type growth uint8

// The kinds of growth, from the mildest.
const (
	// noGrowth is for moves that only scale, or only add values of one sign.
	noGrowth growth = iota
	// momentGrowth is for a power of the distance from a running mean.
	momentGrowth
	// boundedGrowth is for moves that mix terms by bounded coefficients, as a
	// rotation does. Errors are then measured against all of the state's terms.
	boundedGrowth
	// guardedGrowth is for moves that may cancel, as a covariance's do. The pass
	// measures the growth, and its guard fails beyond a limit.
	guardedGrowth
	// cancellingGrowth is for a finish whose parts may cancel, as a divergence's do. It is
	// measured and limited likewise, but is there even if no pivot ever moves.
	cancellingGrowth
)

var growthReasons = [...]string{
	noGrowth:         "no move cancels",
	momentGrowth:     "deviations from a running mean are bounded by those from the true one",
	boundedGrowth:    "moves mix the terms by bounded coefficients",
	guardedGrowth:    "the pass measures how much its moves may cancel, and its guard limits that",
	cancellingGrowth: "the pass measures how much its finish cancels, and its guard limits that",
}

// An errorModel describes a sum that is kept relative to a
// moving pivot. Each block is added up on its own and then onto the moved state.
type errorModel struct {
	narrowest ir.DType // the narrowest type in which a term or a move is rounded
	sum       ir.DType // the type in which the terms are added, which may be wider
	terms     int      // how many are added, or 0 if that is known only at run time
	growth    growth
	order     float64 // the power of momentGrowth, the norm of a move of boundedGrowth, or the limit of one that is measured

	term, move, finish float64 // the [accuracy.Roundings] of one term, one move and the finish
}

// drift returns the sum's error bound less the bound of the same sum as written,
// when it is cut into that many blocks, and those run in that many pieces.
func (m errorModel) drift(blocks, pieces int) float64 {
	factor, moves := m.amplification(blocks)
	_, joins := m.amplification(pieces)
	moves += 2 * joins // a join moves both sides
	// Only the last block of a piece may be short.
	terms, cuts := float64(m.terms), float64(max(blocks-pieces, 1))
	if m.terms == 0 {
		if factor > cuts {
			return math.Inf(1)
		}
		terms = cuts // the difference is largest for the shortest axis
	}
	longestBlock, addition := math.Ceil(terms/cuts), m.sum.Roundoff()/m.narrowest.Roundoff()
	if m.growth == cancellingGrowth {
		m.finish *= factor
	}
	plan := factor*(longestBlock*addition+m.term) + moves + m.finish
	return max(plan-(terms*addition+m.term), 0) * m.narrowest.Roundoff()
}

// amplification returns the factor by which the terms may exceed the source's,
// and the charge for all the moves and merges between blocks.
func (m errorModel) amplification(blocks int) (factor, moves float64) {
	cuts := float64(blocks - 1)
	switch {
	case m.growth == cancellingGrowth:
		return m.order, m.order * cuts * (m.move + 1)
	case blocks <= 1: // the only pivot is the final value
		return 1, 0
	case m.growth == momentGrowth:
		return m.momentAmplification(blocks)
	case m.growth == boundedGrowth:
		return m.order, m.order * m.order * cuts * (m.move + 1)
	case m.growth == guardedGrowth:
		return m.order, m.order * cuts * (m.move + 1)
	}
	return 1, cuts * (m.move + 1)
}

// momentAmplification bounds a k-th moment about running means. In the k-norm,
// and in units of the deviations from the true mean, a prefix is within reach
// of its own mean, and block b shifts that mean by at most 2·b^(1/k - 1).
//
// Let p be the mean so far and r the true one. However the later moves go, an error made
// now reaches the result with a weight of at most (|x - p| + |p - r|)^k, the larger of
// |x - r|^k and |2p - x - r|^k. Reflecting data about their mean keeps the 2-norm, and at
// most triples the 1-norm and the largest element. By interpolation it multiplies
// ‖x - r‖^k by at most 3^|k - 2|, so the terms grow by A = 1 + 3^|k - 2|. With d for a
// block's shift, m for the cost of a move and M = (A^(1/k) + 2d)^k, its move and merge cost
// A + M + m·(M - A), because the corrections are added up before they meet the bulk of the sum.
func (m errorModel) momentAmplification(blocks int) (factor, moves float64) {
	k := m.order
	factor = 1 + math.Pow(3, math.Abs(k-2))
	reach := math.Pow(factor, 1/k)
	// Shifts only shrink, so a run of blocks is charged at the rate of its first. Runs of a quarter more keep this logarithmic.
	for b := 2; b <= blocks; b += (b + 3) / 4 {
		moved := math.Pow(reach+4*math.Pow(float64(b), 1/k-1), k)
		moves += float64(min((b+3)/4, blocks-b+1)) * (factor + moved + m.move*(moved-factor))
	}
	return factor, moves
}
