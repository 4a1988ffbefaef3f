package bylaw

// A law is checked at small sizes, where no count wraps around. At the source's one may, and
// n * (n - 1) / 2 is then no longer the sum of the indices. Data wrap at any size, so the check has seen that.

import (
	"fmt"
	"math"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/ring"
)

// longestDynamic is taken to bound a size that is known only at run time. Its square fits in an I64.
const longestDynamic = math.MaxInt32

// refuseWrapping refuses a law that does more than add and multiply a count which its type may not hold.
func (w *writer) refuseWrapping() {
	magnitudes := map[ir.Key]float64{}
	w.law.Walk(func(p *ir.Expr) {
		magnitudes[p.Key()] = w.magnitude(p, magnitudes)
		op, operands := p.Op, p.Args
		if f := w.law.Folds[p.Tensor]; f != nil {
			op, operands = f.Op, []*ir.Expr{f.Term}
		}
		if op == ir.OpSelect || ring.IsArithmetic(&ir.Expr{Op: op, Type: p.Type, Args: operands}) {
			return
		}
		for _, x := range operands {
			if x.Type.IsFloat() || x.Type == ir.I1 || x.Op == ir.OpConst || op.IsCast() && x.Op == ir.OpIndex {
				continue
			}
			if t := w.typeFor(x.Type); magnitudes[x.Key()] >= math.Exp2(float64(t.Bits()-1)) {
				w.refuse(fmt.Sprintf("%v may wrap around in %s, as it does not at the sizes that were checked", quote{w.law, x}, t))
			}
		}
	}, append([]*ir.Expr{w.law.Left, w.law.Right}, w.law.When...)...)
}

// magnitude bounds a part of the law, given the bounds of its own parts. It is NaN for data.
func (w *writer) magnitude(p *ir.Expr, known map[ir.Key]float64) float64 {
	of := func(i int) float64 { return known[p.Args[i].Key()] }
	switch f := w.law.Folds[p.Tensor]; {
	case p.Type == ir.I1:
		return 1
	case f != nil:
		term, count := known[f.Term.Key()], 1.0
		for id := range f.Over.All {
			count *= w.reach(w.law.Indices[id].End)
		}
		return map[ir.Op]float64{ir.OpAdd: term * count, ir.OpMul: math.Pow(term, count), ir.OpMax: term, ir.OpMin: term}[f.Op]
	case p.Op == ir.OpRead:
		return math.NaN()
	case p.Op == ir.OpConst:
		return math.Abs(p.Type.Float(p.Bits))
	case p.Op == ir.OpIndex:
		return w.reach(p.Index[0])
	case p.Op == ir.OpAdd || p.Op == ir.OpSub:
		return of(0) + of(1)
	case p.Op == ir.OpMul:
		return of(0) * of(1)
	case p.Op == ir.OpShl:
		return of(0) * math.Exp2(of(1))
	case p.Op == ir.OpPow || p.Op == ir.OpPowI:
		return math.Pow(of(0), of(1))
	}
	most := 0.0
	for i := range p.Args {
		most = max(most, of(i))
	}
	return most
}

// reach bounds the magnitude of one of the law's indices.
func (w *writer) reach(a ir.Affine) float64 {
	most := math.Abs(float64(a.Const))
	for _, t := range a.Terms {
		atom := float64(longestDynamic)
		switch {
		case t.Of != nil:
			atom = max(w.reach(*t.Of), float64(t.By))
		case t.Kind == ir.TermVar:
			atom = w.reach(w.law.Indices[t.ID].End)
		case w.sizes[t.ID].IsFixed():
			atom = float64(w.sizes[t.ID].Const)
		}
		most += math.Abs(float64(t.Coef)) * atom
	}
	return most
}
