package bylaw

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/indexed"
)

// This file shares the work of a fold between the places that read it.

// tabulated returns a term in fewer or shorter loops, if it follows those that are not folded only
// through a quotient, as i floordiv 2, or a sum, as i + k. Back gives the new loops in the old.
func (w *writer) tabulated(term number, over ir.LoopSet) (_ number, back form.Values) {
	back = form.Values{}
	inUse := term.loops() | over
	try := func(index ir.Affine, length int, at func(e *ir.Expr, value ir.Affine) *ir.Expr) {
		loops := ir.LoopsOf(index)
		if loops&over != 0 || loops&^term.loops() != 0 || term.each(func(e *ir.Expr) *ir.Expr { return at(e, index) }).key() != term.key() {
			return
		}
		loop := w.loop(ir.Fixed(length), inUse)
		term, back[loop], inUse = term.each(func(e *ir.Expr) *ir.Expr { return at(e, ir.Var(loop)) }), index, inUse|1<<loop
	}
	all := &form.Fold{Stage: &ir.Stage{Loops: w.ends, Outputs: []ir.Output{{}}}}
	if slices.ContainsFunc(form.List(inUse), func(id int) bool { return !w.ends[id].Hi.IsFixed() }) {
		return term, back
	}
	for _, slide := range all.Slides(term.v) {
		try(slide.Index, slide.Extent, slide.At)
	}
	for _, index := range form.Indices(term.v) {
		for _, t := range index.Terms {
			if t.Kind != ir.TermFloorDiv {
				continue
			}
			if id, plain := t.Of.AsVar(); plain {
				try(t.Of.FloorDiv(t.By), (all.Extent(id)+t.By-1)/t.By, func(e *ir.Expr, value ir.Affine) *ir.Expr {
					return form.Values{id: value.Times(t.By)}.In(e)
				})
			}
		}
	}
	return term, back
}

// running writes a fold over a prefix or a suffix as a table of all of them, if its term does not follow where that ends.
func (w *writer) running(op ir.Op, over ir.LoopSet, masks []*ir.Expr, term number) (_ number, ok bool) {
	if over.Len() != 1 || len(masks) != 1 || w.rounds && term.v.Type.IsFloat() && op == ir.OpMul {
		return term, false
	}
	id, conditions := form.List(over)[0], reader(asItIs).conditions(reader(asItIs).unnegated(masks[0]))
	dims := form.List(term.loops() &^ over)
	if len(conditions) != 1 || conditions[0].nonZero || slices.ContainsFunc(append(dims, id), func(id int) bool { return !w.ends[id].Hi.IsFixed() }) {
		return term, false
	}
	// So many terms count, from the first on or from the last back.
	length := w.ends[id].Hi.Const
	stride, _ := conditions[0].Stride(id)
	count := conditions[0].Sub(ir.Var(id).Times(stride)).Plus(1 + max(stride, 0)*(length-1))
	if stride*stride != 1 || ir.LoopsOf(count)&term.loops() != 0 || !always(count, w.ends) || !always(ir.Fixed(length).Sub(count), w.ends) {
		return term, false
	}
	taken := w.loop(ir.Fixed(length+1), term.loops()|over|ir.LoopsOf(count))
	if w.refusal != "" {
		return term, false
	}
	at := form.Values{id: ir.Var(taken).Plus(-1)}
	if stride > 0 {
		at[id] = ir.Fixed(length).Sub(ir.Var(taken))
	}
	dims, name := append(dims, taken), w.suffix("running")
	table := number{v: w.b.Element(name, term.v.Type, dims)}
	initial := []ir.Output{{Tensor: table.v.Tensor, Init: indexed.Identity(op, term.v.Type)}}
	if w.rounds && term.v.Type.IsFloat() {
		table.err = w.b.Element(name+"2", ir.F64, dims)
		initial = append(initial, ir.Output{Tensor: table.err.Tensor, Init: ir.Number(ir.F64, 0)})
	}
	next := w.apply(op, table.each(form.Values{taken: ir.Var(taken).Plus(-1)}.In), term.each(at.In))
	stores := []form.Store{{Element: table.v, Value: next.v}}
	if table.err != nil {
		stores = append(stores, form.Store{Element: table.err, Value: next.err})
	}
	w.b.Nest(initial...).Sweep(w.b.Spans(dims, form.Span{Loop: taken, Lo: ir.Fixed(1), Hi: ir.Fixed(length + 1)}), stores...)
	return table.each(form.Values{taken: count}.In), true
}
