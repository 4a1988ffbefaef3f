// Package equation is the one form in which laws, operator facts and the
// obligations of summaries are proved and tested.
package equation

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// An Equation is a conditional one. It says that wherever every condition is true and all of Left is
// defined, each of Right is defined and equal to its partner in Left.
// ir.Param(i) is a variable of type Vars[i].
//
// If it is Exact, values are bits, every NaN is the same, and only an integer
// division by zero is undefined. Otherwise a float variable is any real number,
// and a term is undefined if it needs a function outside its domain: a select
// needs only the chosen side, and "and" and "or" only a side that settles them.
type Equation struct {
	Vars        []ir.DType
	When        []*ir.Expr
	Left, Right []*ir.Expr
	Exact       bool
}

// Walk visits each distinct subexpression, operands first.
func (c Equation) Walk(visit func(*ir.Expr)) {
	ir.Walk(visit, slices.Concat(c.When, c.Left, c.Right)...)
}

// All reports whether every subexpression passes a test.
func (c Equation) All(test func(*ir.Expr) bool) bool {
	all := true
	c.Walk(func(e *ir.Expr) { all = all && test(e) })
	return all
}

// Rewrite returns the equation with each subexpression, its operands already
// rewritten, replaced by what change returns.
func (c Equation) Rewrite(change func(*ir.Expr) *ir.Expr) Equation {
	done := map[ir.Key]*ir.Expr{}
	rewritten := func(all []*ir.Expr) []*ir.Expr {
		out := make([]*ir.Expr, len(all))
		for i, e := range all {
			out[i] = done[e.Key()]
		}
		return out
	}
	c.Walk(func(e *ir.Expr) { done[e.Key()] = change(e.WithArgs(rewritten(e.Args)...)) })
	c.When, c.Left, c.Right = rewritten(c.When), rewritten(c.Left), rewritten(c.Right)
	return c
}

// Divides reports whether e is an integer operation that can divide by zero, as a negative power does.
func Divides(e *ir.Expr) bool {
	return !e.Type.IsFloat() && e.Op.Info().Divisors != nil
}
