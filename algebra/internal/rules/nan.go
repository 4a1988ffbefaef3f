package rules

import (
	"maps"
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// Contagious returns the leaves of e that make it NaN whenever they are.
func (b *Book) Contagious(e *ir.Expr) []*ir.Expr {
	leaves := map[ir.Key][]*ir.Expr{}
	ir.Walk(func(e *ir.Expr) {
		var found []*ir.Expr
		switch {
		case !e.Type.IsFloat():
		case e.Op == ir.OpRead, e.Op == ir.OpGather, e.Op == ir.OpAcc:
			found = []*ir.Expr{e}
		case e.Op == ir.OpSelect, e.Op == ir.OpGuard:
			one, other := leaves[e.Args[len(e.Args)-2].Key()], leaves[e.Args[len(e.Args)-1].Key()]
			found = slices.DeleteFunc(slices.Clone(one), func(leaf *ir.Expr) bool { return !slices.Contains(other, leaf) })
		default:
			for i, arg := range e.Args {
				for _, leaf := range leaves[arg.Key()] {
					if !slices.Contains(found, leaf) && b.passesNaN(e, i) {
						found = append(found, leaf)
					}
				}
			}
		}
		leaves[e.Key()] = found
	}, e)
	return leaves[e.Key()]
}

type nanQuery struct {
	op      ir.Op
	operand int
}

// passesNaN reports whether a NaN in one operand of e's operation gives NaN
// beside each of the values at which an operation may ignore it.
func (b *Book) passesNaN(e *ir.Expr, operand int) bool {
	passes, ok := b.nans[nanQuery{e.Op, operand}]
	if ok {
		return passes
	}
	passes = !slices.ContainsFunc([]float64{0, 1, math.Inf(1)}, func(other float64) bool {
		args := make([]*ir.Expr, len(e.Args))
		for i, arg := range e.Args {
			args[i] = ir.Number(arg.Type, other)
		}
		args[operand] = ir.Number(args[operand].Type, math.NaN())
		value := b.evaluate(e.WithArgs(args...))
		return value.Op != ir.OpConst || !math.IsNaN(value.Type.Float(value.Bits))
	})
	b.nans[nanQuery{e.Op, operand}] = passes
	return passes
}

// LosesNaN reports whether a use of a rule may turn NaN into a number, since it
// drops an operand, or all the functions that could be outside their domain.
func (r *Ranges) LosesNaN(rule Rule, values []*ir.Expr) bool {
	for id := range ir.LoopSet(variables(rule.From) &^ variables(rule.To)).All {
		if values[id].Op != ir.OpConst && values[id].Type.IsFloat() {
			return true
		}
	}
	partial := func(side *ir.Expr) (found bool) {
		ir.Walk(func(e *ir.Expr) { found = found || r.mayBeUndefined(Bind(e, values...)) && e.Op != ir.OpParam }, side)
		return found
	}
	return partial(rule.From) && !partial(rule.To)
}

// mayBeUndefined reports whether a function gives NaN near the ends of its operands' ranges.
func (r *Ranges) mayBeUndefined(e *ir.Expr) bool {
	if !e.Type.IsFloat() || !e.Op.IsComposite() && e.Op != ir.OpSqrt {
		return false
	}
	ranges := r.Fork(nil) // which cites nothing
	maps.Copy(ranges.known, r.known)
	for _, far := range []float64{-2.5, 2.5} { // outside [-1, 1], and no whole power
		args := make([]*ir.Expr, len(e.Args))
		for i, arg := range e.Args {
			within := ranges.Of(arg)
			args[i] = ir.Number(arg.Type, min(max(far, within.Lo), within.Hi))
		}
		if value := r.book.evaluate(e.WithArgs(args...)); value.Op == ir.OpConst && math.IsNaN(value.Type.Float(value.Bits)) {
			return true
		}
	}
	return false
}
