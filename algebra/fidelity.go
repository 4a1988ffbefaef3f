package algebra

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/demand"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/elementary"
	"github.com/lawloom/lawloom/properties"
)

// A Demand is the fidelity that an operation of a stage asks of a tensor that reaches it.
type Demand struct {
	Fidelity properties.Fidelity
	Op       ir.Op
	Stage    *ir.Stage
}

// Demands returns a function that gives the highest demand on a tensor of a graph.
func (a *Algebra) Demands(g *ir.Graph) func(*ir.Tensor) Demand {
	finder := demand.New(a.book, g)
	return func(t *ir.Tensor) Demand { return Demand(finder.Of(t)) }
}

// Fidelity returns what the chain's summary keeps of one of its folds. Pivots round,
// so a sum that is exact as written need not stay so. That is no loss to a fold that is
// only cut into blocks, to an extreme, or to terms that an elementary function rounds anyway.
func (c *Chain) Fidelity(fold *ir.Stage) properties.Fidelity {
	if !slices.Contains(c.Summary.Rewritten, fold) {
		return properties.KeepsExactness
	}
	late, rounded := map[*ir.Tensor]bool{}, map[*ir.Tensor]bool{}
	for _, s := range c.Folds {
		for _, out := range s.Outputs {
			late[out.Tensor] = true
		}
	}
	for _, s := range append(slices.Clone(c.Between), fold) {
		isLate, isRounded := map[ir.Key]bool{}, false
		ir.Walk(func(e *ir.Expr) {
			isLate[e.Key()] = late[e.Tensor] || slices.ContainsFunc(e.Args, func(arg *ir.Expr) bool { return isLate[arg.Key()] })
			isRounded = isRounded || rounded[e.Tensor] || isLate[e.Key()] && isTranscendental(e)
		}, s.Exprs()...)
		for _, out := range s.Outputs {
			late[out.Tensor], rounded[out.Tensor] = true, isRounded
		}
	}
	if !slices.ContainsFunc(fold.Outputs, func(out ir.Output) bool { return !rounded[out.Tensor] && !isExtreme(out.Value) }) {
		return properties.KeepsExactness
	}
	return properties.KeepsSigns
}

// isTranscendental reports whether e is an elementary function other than a power.
func isTranscendental(e *ir.Expr) bool {
	return e.Op.IsComposite() && elementary.Ulps(e.Op, ir.F64) > 0 && e.Op != ir.OpPow && e.Op != ir.OpPowI
}

func isExtreme(step *ir.Expr) bool {
	return slices.Contains([]ir.Op{ir.OpMax, ir.OpMin, ir.OpMaxNum, ir.OpMinNum}, step.Op)
}
