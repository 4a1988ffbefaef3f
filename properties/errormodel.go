package properties

import (
	"math"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/elementary"
)

// The error model counts roundings. A bound is first-order and worst-case, in
// units of the roundoff, as a fraction of the sum of the terms' magnitudes. A
// sum of n terms in any order costs each term at most n roundings, so the
// source's bound is n plus the cost of a term. docs/design/algebra.md derives the rest.

// Roundings returns the charge for evaluating e, in units of the roundoff. An ulp is two of them.
func Roundings(e *ir.Expr) (total float64) {
	ir.Walk(func(e *ir.Expr) { total += 2 * elementary.Ulps(e.Op, e.Type) }, e)
	return total
}

// A Growth says how large a summary's terms can be, relative to a pivot,
// against the terms that the source adds.
type Growth uint8

// The kinds of growth, from the mildest.
const (
	// NoGrowth is for moves that only scale, or only add values of one sign.
	NoGrowth Growth = iota
	// MomentGrowth is for a power of the distance from a running mean.
	MomentGrowth
	// BoundedGrowth is for moves that mix terms by bounded coefficients, as a
	// rotation does. Errors are then measured against all of the state's terms.
	BoundedGrowth
	// GuardedGrowth is for moves that may cancel, as a covariance's do. The pass
	// measures the growth, and its guard fails beyond a limit.
	GuardedGrowth
	// UnboundedGrowth is for everything else: some input cancels without limit.
	UnboundedGrowth
)

// A PivotedSum describes to the error model a sum that is kept relative to a
// moving pivot. Each block is added up on its own and then onto the moved state.
type PivotedSum struct {
	Type   ir.DType // the narrowest type in which a term or a move is rounded
	Sum    ir.DType // the type in which the terms are added, which may be wider
	Terms  int      // how many are added, or 0 if that is known only at run time
	Growth Growth
	Order  float64 // the power of MomentGrowth, the norm of a move of BoundedGrowth, or the limit of GuardedGrowth

	Term, Move, Finish float64 // the [Roundings] of one term, one move and the finish
}

// Drift returns the sum's error bound less the bound of the same sum as written,
// when it is cut into that many blocks, and those run in that many pieces.
func (s PivotedSum) Drift(blocks, pieces int) float64 {
	if s.Growth == UnboundedGrowth {
		return math.Inf(1)
	}
	growth, moves := s.amplification(blocks)
	_, joins := s.amplification(pieces)
	moves += 2 * joins // a join moves both sides
	// Only the last block of a piece may be short.
	terms, cuts := float64(s.Terms), float64(max(blocks-pieces, 1))
	if s.Terms == 0 {
		if growth > cuts {
			return math.Inf(1)
		}
		terms = cuts // the difference is largest for the shortest axis
	}
	longestBlock, addition := math.Ceil(terms/cuts), s.Sum.Roundoff()/s.Type.Roundoff()
	plan := growth*(longestBlock*addition+s.Term) + moves + s.Finish
	return max(plan-(terms*addition+s.Term), 0) * s.Type.Roundoff()
}

// amplification returns the factor by which the terms may exceed the source's,
// and the charge for all the moves and merges between blocks.
func (s PivotedSum) amplification(blocks int) (growth, moves float64) {
	cuts := float64(blocks - 1)
	switch {
	case blocks <= 1: // the only pivot is the final value
		return 1, 0
	case s.Growth == MomentGrowth:
		return s.momentAmplification(blocks)
	case s.Growth == BoundedGrowth:
		return s.Order, s.Order * s.Order * cuts * (s.Move + 1)
	case s.Growth == GuardedGrowth:
		return s.Order, s.Order * cuts * (s.Move + 1)
	}
	return 1, cuts * (s.Move + 1)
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
func (s PivotedSum) momentAmplification(blocks int) (growth, moves float64) {
	k := s.Order
	growth = 1 + math.Pow(3, math.Abs(k-2))
	reach := math.Pow(growth, 1/k)
	// Shifts only shrink, so a run of blocks is charged at the rate of its first.
	for b := 2; b <= blocks; b += (b + 3) / 4 {
		moved := math.Pow(reach+4*math.Pow(float64(b), 1/k-1), k)
		moves += float64(min((b+3)/4, blocks-b+1)) * (growth + moved + s.Move*(moved-growth))
	}
	return growth, moves
}
