package support

// A term that counts only where a loop equals a value from the data needs no such loop. If that
// loop is a reduction, the fold reads at the value: a gather. Otherwise it stores there: a scatter.

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// A pin is a restriction to where one loop has a value.
type pin struct {
	restriction
	loop  int
	value *ir.Expr    // which is within the loop's range
	kept  *ir.Expr    // the term there, or the identity if the data name no iteration
	some  []ir.Affine // the condition that a dynamic loop has any
}

// pinOf returns a pin of one of some loops.
func pinOf(f *form.Fold, among ir.LoopSet) (p pin, ok bool) {
	for _, r := range restrictions(f) {
		if r.condition.Op != ir.OpEq || !r.holds || r.condition.Args[0].Type.IsFloat() {
			continue
		}
		for side, arg := range r.condition.Args {
			read := &reader{bounds: f.Stage.Bounds, room: largestCondition}
			index, affine := read.index(arg)
			l, plain := index.Plus(-index.Const).AsVar()
			data := r.condition.Args[1-side]
			if !affine || read.limits != nil || !plain || !among.Has(l) || data.Loops().Has(l) || !readsData(data) {
				continue
			}
			if data = ir.Cast(ir.OpConvert, ir.I64, data); index.Const != 0 {
				data = ir.Apply(ir.OpSub, data, integer(index.Const))
			}
			p = pin{}
			last := integer(f.Size(l).Const - 1)
			if !f.Size(l).IsFixed() {
				p.some, last = []ir.Affine{f.Size(l).Plus(-1)}, ir.IndexValue(f.Size(l).Plus(-1))
			}
			p.restriction, p.loop, p.value = r, l, ir.Apply(ir.OpMinU, data, last)
			if term := p.at(r.where(true)); term != nil {
				p.kept = ir.Apply(ir.OpSelect, ir.Apply(ir.OpLeU, data, last), term, f.Identity)
				return p, true
			}
		}
	}
	return p, false
}

func integer(n int) *ir.Expr { return ir.Const(ir.I64, uint64(n)) }

// at returns an expression with the pin's value for its loop, or nil if a quotient or a guard uses that loop.
func (p pin) at(e *ir.Expr) *ir.Expr {
	possible := true
	e = e.Rewrite(func(e *ir.Expr) *ir.Expr {
		if !ir.LoopsOf(e.Index...).Has(p.loop) {
			return e
		}
		index := make([]*ir.Expr, len(e.Index))
		for d, a := range e.Index {
			stride, linear := a.Stride(p.loop)
			possible, index[d] = possible && linear && e.Op != ir.OpGuard, ir.IndexValue(a)
			if rest := a.Sub(ir.Var(p.loop).Times(stride)); a.Equal(ir.Var(p.loop)) {
				index[d] = p.value
			} else if stride != 0 {
				index[d] = ir.Apply(ir.OpAdd, ir.Apply(ir.OpMul, p.value, integer(stride)), ir.IndexValue(rest))
			}
		}
		switch e.Op {
		case ir.OpRead:
			return ir.Gather(e.Tensor, index...)
		case ir.OpIndex:
			return index[0]
		default:
			return e
		}
	})
	if !possible {
		return nil
	}
	return e
}

// Gather returns the form of a fold that reads only where a reduction equals a value from the data, or nil.
func Gather(f *form.Fold) (*properties.BoundedEquiv, rules.Citations) {
	p, ok := pinOf(f, f.Stage.Reductions())
	if !ok {
		return nil, nil
	}
	return p.finish(form.NewBuilder(f, "gather"), form.List(f.Stage.Reductions()&^(1<<p.loop)), ir.Guard(p.some, p.kept, f.Identity))
}

// Scatter returns the form of a fold that adds each term to the one result that the data name, or nil.
func Scatter(f *form.Fold) (*properties.BoundedEquiv, rules.Citations) {
	p, ok := pinOf(f, f.Parallel())
	if !ok || p.value.Loops()&f.Stage.Reductions() == 0 {
		return nil, nil
	}
	b, out := form.NewBuilder(f, "scatter"), f.Stage.Outputs[0]
	verdict, equiv := start(f, b, p.where(false))
	if equiv.Through = p.through; equiv.Finite == nil {
		equiv.Stages = []*ir.Stage{p.nest(out.Tensor, out.Init)}
		return equiv, f.Grounds()
	}
	sums, acc := &ir.Tensor{Name: f.Stage.Name() + ":scatter", Type: f.Type(), Shape: out.Tensor.Shape}, ir.Acc(f.Type(), 0)
	stages := b.Finish(nil, ir.Apply(f.Op, acc, ir.Apply(f.Op, verdict, ir.Read(sums, out.Index...))))
	equiv.Stages = slices.Insert(stages, len(stages)-1, p.nest(sums, f.Identity))
	return equiv, f.Grounds()
}

// nest returns the loops that fold the terms into a tensor. Those that the value follows are outermost, so that the rest store rows.
func (p pin) nest(t *ir.Tensor, init *ir.Expr) *ir.Stage {
	outer, reductions, at := p.value.Loops(), p.Stage.Reductions(), form.Values{}
	st := ir.Statement{Tensor: t, Where: p.some, Place: []int{0}}
	for _, l := range form.List(outer&^reductions, outer&reductions, reductions&^outer, p.Parallel()&^outer&^(1<<p.loop)) {
		at[l], st.Loops, st.Place = ir.Var(len(st.Loops)), append(st.Loops, p.Stage.Loops[l]), append(st.Place, 0)
	}
	st.Scatter = at.In(p.at(ir.Read(t, p.Stage.Outputs[0].Index...)))
	if st.Value = ir.Apply(p.Op, st.Scatter, at.In(p.kept)); len(p.Stage.Sources) > 0 {
		st.Source = p.Stage.Sources[0]
	}
	return &ir.Stage{Outputs: []ir.Output{{Tensor: t, Init: init}}, Statements: []ir.Statement{st}, Sources: p.Stage.Sources}
}
