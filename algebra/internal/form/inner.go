package form

// The guard of a form that multiplies out an inner sum, as A·(B·v) does that of A·B.
//
// Its error is a rounding of the products multiplied out. Where the inner sum's products round, the source's
// is as large in some order or with FMA. Where they do not, the sum may cancel exactly, and hide any factor
// outside it. Products are exact if the significands of their factors fit in one. So the guard takes the
// bitwise or of each factor along the sum, whose lowest bit tells how long the longest significand there is.

import (
	"fmt"
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// An InnerSum is a sum of products of floats that a form does not compute.
type InnerSum struct {
	Factors []*ir.Expr // in F32 or F64. Those that do not vary along the sum are ignored
	Over    ir.LoopSet
	Type    ir.DType // in which the source rounds
	// Unions has the bitwise or along the sum of those factors for which a stage computes it already.
	Unions map[ir.Key]*ir.Expr
}

// mostFactors bounds how far products are taken apart, since they may share their operands.
const mostFactors = 16

func (s InnerSum) varying() (factors []*ir.Expr) {
	for queue, i := slices.Clone(s.Factors), 0; i < len(queue); i++ {
		switch e := queue[i]; {
		case e.Loops()&s.Over == 0:
		case e.Op == ir.OpMul && len(queue) < mostFactors:
			queue = append(queue, e.Args...)
		default:
			factors = append(factors, e)
		}
	}
	return factors
}

// Varies reports whether it has terms that differ, and so can cancel.
func (s InnerSum) Varies() bool { return len(s.varying()) > 0 }

// NeverRounds reports whether the products are exact for any data: at most one factor is not a constant of zeros and powers of two.
func (s InnerSum) NeverRounds() bool {
	return len(slices.DeleteFunc(s.varying(), func(e *ir.Expr) bool {
		if e.Op != ir.OpRead || e.Tensor.Data == nil {
			return false
		}
		for i := range e.Tensor.Data.Len() {
			if fraction, _ := math.Frexp(e.Tensor.Data.Float(i)); fraction != 0 && math.Abs(fraction) != 0.5 {
				return false
			}
		}
		return true
	})) < 2
}

// Rounds adds the stages that test an inner sum, for each point of some loops that are kept. It returns whether
// its products round, or are all zero, at every point of the other loops; and whether no factor is negative.
func (b *Builder) Rounds(s InnerSum, kept ir.LoopSet) (rounds, positive *ir.Expr) {
	var units, signs *ir.Expr
	for _, factor := range s.varying() {
		t, bits := factor.Type, Bits(factor)
		word := func(x float64) *ir.Expr { return ir.Const(bits.Type, t.FromFloat(x)) }
		and := func(x, y *ir.Expr) *ir.Expr { return ir.Apply(ir.OpAnd, x, y) }
		zero, sign, leading := word(0), word(math.Copysign(0, -1)), word(SmallestNormal(t))
		magnitude := ir.Const(bits.Type, sign.Bits-1)

		all := s.Unions[factor.Key()]
		if all == nil {
			all = b.union(bits, s.Over)
		}
		significand := ir.Apply(ir.OpOr, all, leading) // the rest of the exponent lies above that
		lowest := and(significand, ir.Apply(ir.OpSub, zero, significand))
		lowest = ir.Apply(ir.OpSelect, ir.Apply(ir.OpEq, and(all, magnitude), zero), zero, lowest)
		found := b.union(ir.Apply(ir.OpOr, lowest, and(all, sign)), ^kept)

		unit := Times(ir.Cast(ir.OpConvert, t, and(found, magnitude)), 2*t.Roundoff()) // in the last place of the shortest, relative to its first
		if units == nil {
			units, signs = unit, found
		} else {
			units, signs = ir.Apply(ir.OpMul, units, unit), ir.Apply(ir.OpOr, signs, found)
		}
	}
	return ir.Apply(ir.OpLt, units, ir.Number(units.Type, 2*s.Type.Roundoff())), ir.Apply(ir.OpLe, ir.Const(signs.Type, 0), signs)
}

// FoldBeside folds an integer term of a value along an inner sum, in the stage that [Builder.Rounds] needs
// of that value, so that two guards read it once. If it needs none, the term is returned as it is.
func (b *Builder) FoldBeside(s InnerSum, x *ir.Expr, by ir.Op, term, start *ir.Expr) *ir.Expr {
	if s.Unions[x.Key()] != nil || !slices.ContainsFunc(s.varying(), func(e *ir.Expr) bool { return e.Key() == x.Key() }) {
		return term
	}
	t, along := term.Type, s.Over&x.Loops()
	steps := []*ir.Expr{ir.Apply(by, ir.Acc(t, 0), term), ir.Apply(ir.OpOr, ir.Acc(t, 1), Bits(x))}
	reads := b.Folds(fmt.Sprint(".bits", len(b.stages), "_"), List(x.Loops()&^along), List(along), steps, []*ir.Expr{start, ir.Const(t, 0)})
	s.Unions[x.Key()] = reads[1]
	return reads[0]
}

// union returns the bitwise or of an integer over those of some loops that it uses.
func (b *Builder) union(x *ir.Expr, over ir.LoopSet) *ir.Expr {
	if over &= x.Loops(); over == 0 {
		return x
	}
	step := ir.Apply(ir.OpOr, ir.Acc(x.Type, 0), x)
	return b.Fold(fmt.Sprint(".bits", len(b.stages)), List(x.Loops()&^over), List(over), step, ir.Const(x.Type, 0))
}
