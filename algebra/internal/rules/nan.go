package rules

import (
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
