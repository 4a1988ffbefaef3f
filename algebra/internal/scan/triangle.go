package scan

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
)

// maskedFold returns a nest of one statement, which folds over loops whose
// bounds move, as a fold over the box around them with those bounds as a mask. Or it returns nil.
func maskedFold(book *rules.Book, g *form.Graph, nest *ir.Stage) *form.Fold {
	st := &nest.Statements[0]
	element, domain := ir.Read(st.Tensor, st.Index...), poly.Set(st.Domain())
	if len(nest.Statements) > 1 || st.Scatter != nil || len(st.Loops) > mostLoops || element.Loops().Len() == len(st.Loops) {
		return nil
	}
	s, vars := &ir.Stage{Sources: nest.Sources}, ir.Vars(len(st.Loops))
	ends := func(id int) (first, last ir.Affine) {
		first = vars[id].Sub(ir.Var(id))
		return first, first.Add(s.Loops[id].Hi).Plus(-1)
	}
	for id, l := range st.Loops {
		if d := slices.IndexFunc(st.Index, ir.Var(id).Equal); d >= 0 {
			s.Loops = append(s.Loops, ir.Loop{Hi: st.Tensor.Shape[d]})
			continue
		}
		first, _ := poly.Corners(l.Lo, ends)
		_, end := poly.Corners(l.Hi, ends)
		lo, hi := domain.Range(ir.Var(id))
		if lo != -poly.Unbounded {
			first = ir.Fixed(lo)
		}
		if hi != poly.Unbounded {
			end = ir.Fixed(hi + 1)
		}
		size := end.Sub(first)
		if !size.IsFixed() {
			size.Const = max(size.Const, 0) // so that it is never negative
		}
		s.Loops, vars[id] = append(s.Loops, ir.Loop{Hi: size}), vars[id].Add(first)
	}
	step := rules.Replace(st.Value, map[ir.Key]*ir.Expr{element.Key(): ir.Acc(element.Type, 0)}, nil).Subst(vars)
	s.Outputs = []ir.Output{{Tensor: st.Tensor, Index: st.Index, Value: step, Init: nest.Outputs[0].Init}}
	f := foldOf(book, g, s)
	if f == nil || !s.IsRegular() || !f.HasTerms() {
		return nil
	}
	f.Term = ir.Guard(ir.SubstAll(domain, vars), f.Term, f.Identity).Simplify(s.Bounds)
	s.Outputs[0].Value = accumulate(f.Op, f.Term)
	return f
}
