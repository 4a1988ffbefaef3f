package form

// The guard of a form that multiplies out an inner sum, as A·(B·v) does that of A·B.
//
// Its error is a rounding of the products multiplied out. Where the inner sum's products round, the source's
// is as large in some order or with FMA. Where they do not, the sum may cancel exactly, and hide any factor
// outside it. A product is exact only if the fractions of its factors fit in one. If all of a sum's are, so do the
// fractions' mean lengths along it, and the guard tests those: the longest would not do, since it may meet a zero.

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
	// Surveys has what a stage computes already of some factors, by the steps of [Builder.surveyOf].
	Surveys map[ir.Key][]*ir.Expr
}

// mostFactors bounds how far products are taken apart, since they may share their operands.
const mostFactors = 16

func (s InnerSum) varying() (factors []*ir.Expr) {
	for queue, i := slices.Clone(s.Factors), 0; i < len(queue); i++ {
		switch e := queue[i]; {
		case e.Loops()&s.Over == 0:
		case e.Op == ir.OpMul && e.Args[0].Loops() != e.Args[1].Loops() && len(queue) < mostFactors:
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

// fractionBits returns how many a float has after its leading one.
func fractionBits(t ir.DType) float64 { return -math.Log2(2 * t.Roundoff()) }

// lowestBit returns the biased exponent of the lowest bit that is set in a significand, taken as a whole number.
func lowestBit(x *ir.Expr) *ir.Expr {
	t := Bits(x).Type
	significand := ir.Apply(ir.OpOr, Bits(x), ir.Const(t, x.Type.FromFloat(SmallestNormal(x.Type)))) // the rest of the exponent lies above that
	lowest := ir.Apply(ir.OpAnd, significand, ir.Apply(ir.OpSub, ir.Const(t, 0), significand))
	return ir.Apply(ir.OpShrU, Bits(ir.Cast(ir.OpConvert, x.Type, lowest)), ir.Const(t, uint64(fractionBits(x.Type))))
}

// One product that rounds is enough, so the means of a long sum are taken over some runs of
// its terms, evenly spread. A run is a vector, and there are enough that a ReLU does not clear them all.
const sampledRuns, sampledRun = 4, 16

// longLoop returns the loop of a sum that is sampled, or -1.
func (b *Builder) longLoop(s InnerSum) int {
	for id := range s.Over.All {
		if size := b.loops[id].Hi; size.IsFixed() && size.Const >= 4*sampledRuns*sampledRun {
			return id
		}
	}
	return -1
}

// surveyOf returns the steps, from 0, that find the bitwise or of a factor along a sum, and unless
// that is sampled, the sum of its lowest bits. Their accumulators are those from the first.
func (b *Builder) surveyOf(s InnerSum, x *ir.Expr, first int) []*ir.Expr {
	t := Bits(x).Type
	steps := []*ir.Expr{ir.Apply(ir.OpOr, ir.Acc(t, first), Bits(x))}
	if b.longLoop(s) < 0 {
		steps = append(steps, ir.Apply(ir.OpAdd, ir.Acc(t, first+1), lowestBit(x)))
	}
	return steps
}

// Rounds adds the stages that test an inner sum, for each point of some loops that are kept. It returns whether some of
// its products round, or all are zero, at every point of the other loops; and whether no factor is negative.
func (b *Builder) Rounds(s InnerSum, kept ir.LoopSet) (rounds, positive *ir.Expr) {
	var lengths, signs *ir.Expr
	factors, sample, sampled := s.varying(), Values{}, s.Over
	if id := b.longLoop(s); id >= 0 && b.Room() >= 2 {
		run, place := b.Loop(sampledRuns), b.Loop(sampledRun)
		sample[id], sampled = ir.Var(run).Times(b.loops[id].Hi.Const/sampledRuns).Add(ir.Var(place)), sampled|1<<run|1<<place
	}
	for _, factor := range factors {
		survey, part := s.Surveys[factor.Key()], sample.In(factor)
		if survey == nil {
			survey = b.foldBits(factor.Loops(), s.Over, b.surveyOf(s, factor, 0))
		}
		if len(survey) == 1 {
			step := ir.Apply(ir.OpAdd, ir.Acc(survey[0].Type, 0), lowestBit(part))
			survey = slices.Concat(survey, b.foldBits(part.Loops(), sampled, []*ir.Expr{step}))
		}
		length, sign := b.shortest(factor.Type, survey, part.Loops()&sampled, kept)
		if lengths == nil {
			lengths, signs = length, sign
		} else {
			lengths, signs = ir.Apply(ir.OpAdd, lengths, length), ir.Apply(ir.OpOr, signs, sign)
		}
	}
	room := float64(max(len(factors)-1, 1)) * fractionBits(s.Type) // beside a zero, the others may have any length
	return ir.Apply(ir.OpLt, ir.Number(lengths.Type, room), lengths), ir.Apply(ir.OpLe, ir.Const(signs.Type, 0), signs)
}

// shortest returns the least mean length of a factor's fractions along a sum in which it is not all zero, and the bitwise or of it all.
func (b *Builder) shortest(float ir.DType, survey []*ir.Expr, along, kept ir.LoopSet) (length, union *ir.Expr) {
	t := survey[0].Type
	zero, most, count := ir.Const(t, 0), ir.Const(t, 1<<(t.Bits()-1)-1), ir.Const(t, 1)
	for id := range along.All {
		count = ir.Apply(ir.OpMul, count, ir.Cast(ir.OpConvert, t, ir.IndexValue(b.loops[id].Hi)))
	}
	fraction := fractionBits(float)
	ofZero := ir.Const(t, float.FromFloat(math.Exp2(fraction))>>int(fraction))
	total := ir.Apply(ir.OpSub, ir.Apply(ir.OpMul, count, ofZero), survey[1]) // if it wraps around, it is only less
	total, union = ir.Apply(ir.OpSelect, ir.Apply(ir.OpEq, ir.Apply(ir.OpAnd, survey[0], most), zero), most, total), survey[0]
	if others := union.Loops() &^ kept; others != 0 {
		all := b.foldBits(union.Loops(), others, []*ir.Expr{ir.Apply(ir.OpMin, ir.Acc(t, 0), total), ir.Apply(ir.OpOr, ir.Acc(t, 1), union)}, most)
		total, union = all[0], all[1]
	}
	return ir.Apply(ir.OpDiv, ir.Cast(ir.OpConvert, float, total), ir.Cast(ir.OpConvert, float, count)), union
}

// FoldBeside folds an integer term of a value along an inner sum, in the stage that [Builder.Rounds] needs
// of that value, so that two guards read it once. If it needs none, the term is returned as it is.
func (b *Builder) FoldBeside(s InnerSum, x *ir.Expr, by ir.Op, term, start *ir.Expr) *ir.Expr {
	if s.Surveys[x.Key()] != nil || !slices.ContainsFunc(s.varying(), func(e *ir.Expr) bool { return e.Key() == x.Key() }) {
		return term
	}
	steps := append([]*ir.Expr{ir.Apply(by, ir.Acc(term.Type, 0), term)}, b.surveyOf(s, x, 1)...)
	reads := b.foldBits(x.Loops(), s.Over, steps, start)
	s.Surveys[x.Key()] = reads[1:]
	return reads[0]
}

// foldBits adds a stage of the guard, which folds some of its loops. Steps that are given no start have 0.
func (b *Builder) foldBits(loops, over ir.LoopSet, steps []*ir.Expr, starts ...*ir.Expr) []*ir.Expr {
	for _, step := range steps[len(starts):] {
		starts = append(starts, ir.Const(step.Type, 0))
	}
	return b.Folds(fmt.Sprint(".bits", len(b.stages), "_"), List(loops&^over), List(loops&over), steps, starts)
}
