package algebra

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// A Cost is what some stages need if each runs by itself. A dynamic size counts as its nominal value.
type Cost struct {
	Work   float64 `json:"work"`   // scalar operations, each once for every value of the loops that it varies with
	Memory float64 `json:"memory"` // bytes that they hand to one another
}

// CostOf returns the cost of some stages.
func CostOf(stages []*ir.Stage) (cost Cost) {
	count := func(domain *ir.Stage, everywhere func(*ir.Expr) bool, exprs ...*ir.Expr) {
		ir.Walk(func(e *ir.Expr) {
			points := float64(min(len(e.Args), 1))
			for id := range domain.Loops {
				if e.Loops().Has(id) || everywhere(e) {
					points *= float64(max(domain.Length(id), 0))
				}
			}
			cost.Work += points
		}, exprs...)
	}
	read := map[*ir.Tensor]bool{}
	for _, s := range slices.Backward(stages) {
		for _, st := range s.Statements {
			count(&ir.Stage{Loops: st.Loops}, func(*ir.Expr) bool { return true }, st.Value)
		}
		var values []*ir.Expr
		for _, out := range s.Outputs {
			if values = append(values, out.Value); read[out.Tensor] {
				cost.Memory += bytesOf(out.Tensor)
			}
		}
		count(s, (*ir.Expr).UsesAcc, values...)
		for _, t := range s.Inputs() {
			read[t] = true
		}
	}
	return cost
}

// CostInOnePass returns the cost of some stages once a chain among them is its summary.
// Its memory is the state, since what lies along the axis exists a block at a time.
func (c *Chain) CostInOnePass(stages []*ir.Stage) Cost {
	rest := slices.DeleteFunc(slices.Clone(stages), func(s *ir.Stage) bool { return slices.Contains(c.Folds, s) || slices.Contains(c.Between, s) })
	cost := Cost{Work: CostOf(slices.Concat(rest, c.Summary.Finish)).Work}
	for _, step := range c.Summary.Steps {
		cost.Work += CostOf([]*ir.Stage{step.Stage}).Work
		for _, out := range step.Stage.Outputs {
			if step.Axis < 0 || step.Stage.Reductions().Has(step.Axis) {
				cost.Memory += bytesOf(out.Tensor)
			}
		}
	}
	return cost
}

func bytesOf(t *ir.Tensor) float64 {
	bytes := float64(t.Type.Size())
	for _, size := range t.Shape {
		bytes *= float64(size.Nominal())
	}
	return bytes
}
