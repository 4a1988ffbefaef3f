package poly

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// Sizes returns the conditions that the symbols in some expressions are not negative.
func Sizes(list ...ir.Affine) (sizes Set) {
	var visit func(a ir.Affine)
	visit = func(a ir.Affine) {
		for _, t := range a.Terms {
			if t.Of != nil {
				visit(*t.Of)
			} else if t.Kind == ir.TermSymbol && !slices.ContainsFunc(sizes, ir.Symbol(t.ID).Equal) {
				sizes = append(sizes, ir.Symbol(t.ID))
			}
		}
	}
	for _, a := range list {
		visit(a)
	}
	return sizes
}

// HasExactShadow reports whether every integer point of [Set.Without] evidently lies under one of the set.
func (s Set) HasExactShadow(id int) bool {
	least, most := 0, 0
	for _, c := range s {
		stride, linear := c.Stride(id)
		if !linear {
			return false
		}
		least, most = min(least, stride), max(most, stride)
	}
	return least >= -1 || most <= 1
}

// The most statements, and pairs of accesses that may conflict, whose dependences
// are worth the time; and the most steps that finding them may take.
const (
	mostStatements    = 128
	mostConflicts     = 1 << 12
	mostAnalysisSteps = 1 << 25
)

// IsAffordable reports whether [Dependences] is quick for a nest.
func IsAffordable(statements []ir.Statement) bool {
	if len(statements) > mostStatements {
		return false
	}
	uses, conflicts := map[*ir.Tensor]int{}, 0
	for i := range statements {
		for _, a := range Accesses(&statements[i]) {
			uses[a.Tensor]++
		}
	}
	for _, s := range statements {
		conflicts += uses[s.Tensor]
	}
	if conflicts > mostConflicts {
		return false
	}
	a := Analyze(statements)
	for i := range statements {
		for j := range statements {
			for range a.Between(i, j) {
				if a.Steps > mostAnalysisSteps {
					return false
				}
			}
		}
	}
	return true
}
