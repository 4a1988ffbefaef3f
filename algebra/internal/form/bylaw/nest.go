package bylaw

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/fold"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
)

// Boxed returns a nest of one statement that folds over loops whose bounds move, as a law would put it:
// each loop from 0, with those bounds as a mask. Or it returns nil.
func Boxed(book *rules.Book, nest *ir.Stage) *ir.Stage {
	st := &nest.Statements[0]
	if len(nest.Statements) > 1 || st.Scatter != nil || st.While || len(st.Loops) > mostSourceLoops || nest.Outputs[0].Init == nil {
		return nil
	}
	domain, element := poly.Set(st.Domain()), ir.Read(st.Tensor, st.Index...)
	s := &ir.Stage{Sources: nest.Sources, Loops: boxOf(st, domain)}
	step := rules.Replace(st.Value, map[ir.Key]*ir.Expr{element.Key(): ir.Acc(element.Type, 0)}, nil)
	s.Outputs = []ir.Output{{Tensor: st.Tensor, Index: st.Index, Value: step, Init: nest.Outputs[0].Init}}
	if s.Loops == nil || !s.IsRegular() {
		return nil
	}
	c := fold.CombinerOf(book, s, 0)
	if c == nil {
		return nil
	}
	box := (&ir.Statement{Loops: s.Loops}).Domain()
	for i := len(domain) - 1; i >= 0; i-- {
		if least, _ := poly.Set(slices.Concat(box, without(domain, i))).Range(domain[i]); least >= 0 {
			domain = without(domain, i)
		}
	}
	s.Outputs[0].Value = ir.Apply(c.Op, ir.Acc(element.Type, 0), ir.Guard(domain, c.Term, c.Identity))
	return s
}

// boxOf returns loops from 0 around a statement's points, or nil. Of two that a bound relates, as j < i does, neither ends one short of the other.
func boxOf(st *ir.Statement, domain poly.Set) []ir.Loop {
	symbolic := false
	for _, a := range domain {
		a.EachSymbol(func(int) { symbolic = true })
	}
	if symbolic {
		return nil
	}
	ends := make([]int, len(st.Loops))
	for id := range ends {
		lo, hi := domain.Range(ir.Var(id))
		if ends[id] = hi + 1; lo < 0 || hi < lo || hi == poly.Unbounded {
			return nil
		}
	}
	loops := make([]ir.Loop, len(ends))
	for id, end := range ends {
		loops[id].Hi = ir.Fixed(end)
		for _, a := range domain {
			related := ir.LoopsOf(a)
			for other := range related.All {
				if related.Has(id) && ends[other] == end+1 {
					loops[id].Hi = ir.Fixed(end + 1)
				}
			}
		}
		if d := slices.IndexFunc(st.Index, ir.Var(id).Equal); d >= 0 {
			loops[id].Hi = st.Tensor.Shape[d]
		}
	}
	return loops
}
