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

// Corners returns bounds on an index, while each variable is between two ends, both included. They need not be tight.
func Corners(a ir.Affine, ends func(id int) (first, last ir.Affine)) (least, most ir.Affine) {
	least, most = ir.Fixed(a.Const), ir.Fixed(a.Const)
	for _, t := range a.Terms {
		lo := ir.Affine{Terms: []ir.Term{t}}
		lo.Terms[0].Coef = 1
		hi := lo
		switch {
		case t.Kind == ir.TermVar:
			lo, hi = ends(t.ID)
		case t.Kind == ir.TermFloorDiv:
			lo, hi = Corners(*t.Of, ends)
			lo, hi = lo.FloorDiv(t.By), hi.FloorDiv(t.By)
		case t.Kind == ir.TermMod && ir.LoopsOf(*t.Of) != 0:
			lo, hi = ir.Affine{}, ir.Fixed(t.By-1)
		}
		if t.Coef < 0 {
			lo, hi = hi, lo
		}
		least, most = least.Add(lo.Times(t.Coef)), most.Add(hi.Times(t.Coef))
	}
	return least, most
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
