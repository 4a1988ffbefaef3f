package fold

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// Extreme returns the term of which a stage's output number i keeps the greatest
// (direction 1) or the least (-1), wherever no term is NaN. Otherwise direction is 0.
func Extreme(book *rules.Book, s *ir.Stage, i int) (term *ir.Expr, direction int) {
	step := s.Outputs[i].Value
	acc := ir.Acc(step.Type, i)
	if combiner := CombinerOf(book, s, i); combiner != nil && book.Is(combiner.Op, acc.Type, properties.Idempotent, properties.Increasing) {
		term, step = combiner.Term, ir.Apply(combiner.Op, acc, combiner.Term)
	} else if term = chosenByComparison(step, acc); term == nil {
		return nil, 0
	}
	// The step depends only on which of the two is larger.
	keeps := func(old, next float64) float64 {
		known := map[ir.Key]*ir.Expr{acc.Key(): ir.Number(acc.Type, old), term.Key(): ir.Number(acc.Type, next)}
		return acc.Type.Float(book.Simplify(rules.Replace(step, known, nil)).Bits)
	}
	return term, int(keeps(1, 2) + keeps(2, 1) - 3) // 2 + 2 for a maximum, and 1 + 1 for a minimum
}

// chosenByComparison returns x if a step chooses between acc and x by comparing them.
func chosenByComparison(step, acc *ir.Expr) *ir.Expr {
	if step.Op != ir.OpSelect {
		return nil
	}
	test := step.Args[0]
	if test.Op == ir.OpNot {
		test = test.Args[0]
	}
	other := func(pair []*ir.Expr) *ir.Expr {
		if at := slices.IndexFunc(pair, func(e *ir.Expr) bool { return e.Key() == acc.Key() }); at >= 0 && !pair[1-at].UsesAcc() {
			return pair[1-at]
		}
		return nil
	}
	if x := other(step.Args[1:]); x != nil && (test.Op == ir.OpLt || test.Op == ir.OpLe) && other(test.Args) != nil && other(test.Args).Key() == x.Key() {
		return x
	}
	return nil
}
