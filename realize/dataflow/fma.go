package dataflow

import "github.com/lawloom/lawloom/ir"

// accumulation splits a float sum of an accumulator and a term.
func accumulation(e *ir.Expr) (acc, term *ir.Expr, ok bool) {
	if e.Op != ir.OpAdd || !e.Type.IsFloat() {
		return nil, nil, false
	}
	if acc, term = e.Args[0], e.Args[1]; term.Op == ir.OpAcc {
		acc, term = term, acc
	}
	return acc, term, acc.Op == ir.OpAcc && !term.UsesAcc()
}

// FuseProducts fuses each product that is only added to an accumulator into an FMA.
// Other products are left alone: a source may compute one value twice, and
// count on the two being equal.
func FuseProducts(s *ir.Stage) *ir.Stage {
	uses := map[ir.Key]int{}
	ir.Walk(func(e *ir.Expr) {
		for _, arg := range e.Args {
			uses[arg.Key()]++
		}
	}, s.Exprs()...)
	return s.Map(func(e *ir.Expr, _ ir.Bounds) *ir.Expr {
		// A narrow product is rounded to its type, and that counts as a cast.
		if acc, term, ok := accumulation(e); ok && term.Op == ir.OpMul && uses[term.Key()] == 1 && e.Type.Bits() >= 32 {
			return ir.Apply(ir.OpFMA, term.Args[0], term.Args[1], acc)
		}
		return e
	})
}

// AsSum writes acc - a*b as acc + -a*b, which has the same bits and can be an FMA.
func AsSum(step *ir.Expr) *ir.Expr {
	if step.Op != ir.OpSub || !step.Type.IsFloat() || step.Args[0].Op != ir.OpAcc || step.Args[1].Op != ir.OpMul {
		return step
	}
	product := step.Args[1]
	return ir.Apply(ir.OpAdd, step.Args[0], product.WithArgs(ir.Apply(ir.OpNeg, product.Args[0]), product.Args[1]))
}
