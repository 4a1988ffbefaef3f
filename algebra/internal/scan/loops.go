package scan

// A loop that carries a state is read by running one iteration on symbols. Each
// tensor that it stores is a cell, which every iteration overwrites, or a sequence,
// with an element for each. The state is whatever an iteration reads of the one before.

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
)

// mostStatements bounds the body of a loop that is read, and mostState the values that it carries.
const mostStatements, mostState = 16, 4

// A body is the statements of a perfect nest, in loops that start at zero.
type body struct {
	loops  []ir.Loop
	stores []form.Store
}

// bodyOf returns the body of a nest whose statements share all their loops, and whose
// tensors are each stored at one index that follows those loops. Otherwise it returns nil.
func bodyOf(nest *ir.Stage) *body {
	first, b := &nest.Statements[0], &body{}
	vars := make([]ir.Affine, len(first.Loops))
	for id, l := range first.Loops {
		size := l.Hi.Sub(l.Lo)
		if vars[id] = l.Lo; ir.LoopsOf(l.Lo, l.Hi) != 0 || size.IsFixed() && size.Const < 1 {
			return nil
		} else if !size.Equal(ir.Fixed(1)) {
			vars[id], b.loops = l.Lo.Add(ir.Var(len(b.loops))), append(b.loops, ir.Loop{Hi: size})
		}
	}
	if len(nest.Statements) > mostStatements || len(b.loops) > mostLoops {
		return nil
	}
	for _, st := range nest.Statements {
		if len(st.Loops) != len(vars) || poly.Shared(st.Place, first.Place) != len(vars) || len(st.Where) > 0 || st.Scatter != nil || st.While {
			return nil
		}
		s := form.Store{Element: st.Element().Subst(vars), Value: st.Value.Subst(vars)}
		if other := b.elementOf(st.Tensor); !followsLoops(s.Element) || other != nil && other.Key() != s.Element.Key() {
			return nil
		}
		b.stores = append(b.stores, s)
	}
	return b
}

// followsLoops reports whether an element has each of its loops alone in some dimension.
func followsLoops(element *ir.Expr) bool {
	var alone ir.LoopSet
	for _, a := range element.Index {
		if len(a.Terms) == 1 && a.Terms[0].Kind == ir.TermVar {
			alone |= ir.LoopsOf(a)
		}
	}
	return alone == element.Loops()
}

// elementOf returns the element of a tensor that an iteration stores, or nil.
func (b *body) elementOf(t *ir.Tensor) *ir.Expr {
	if i := slices.IndexFunc(b.stores, func(s form.Store) bool { return s.Element.Tensor == t }); i >= 0 {
		return b.stores[i].Element
	}
	return nil
}

// An iteration is what one of a loop does, in terms of the state as ir.Acc.
type iteration struct {
	axis          int
	starts, steps []*ir.Expr
	values        map[*ir.Tensor]*ir.Expr // what each tensor is left with
}

// iterate returns the iteration of one loop, if that carries a state and the others are independent.
func (b *body) iterate(nest *ir.Stage, axis int, box poly.Set) *iteration {
	it, ok := &iteration{axis: axis, values: map[*ir.Tensor]*ir.Expr{}}, true
	var carried []*ir.Tensor
	read := func(e *ir.Expr) *ir.Expr {
		element := b.elementOf(e.Tensor)
		if element == nil {
			return e
		}
		current, init := e.Key() == element.Key(), initOf(nest, e.Tensor)
		switch {
		case current && it.values[e.Tensor] != nil:
			return it.values[e.Tensor]
		case init == nil || e.Op != ir.OpRead:
		case current && element.Loops().Has(axis):
			return init.Subst(e.Index)
		case e.Key() == (form.Values{axis: ir.Var(axis).Plus(-1)}).In(element).Key():
			if !slices.Contains(carried, e.Tensor) {
				start := form.Values{axis: ir.Fixed(0)}.In(e)
				value := init.Subst(start.Index)
				if size := b.loops[axis].Hi; !size.IsFixed() && value.Op != ir.OpConst { // it need not exist if no iteration does
					value = form.OrZero([]ir.Affine{size.Plus(-1)}, value)
				}
				carried, it.starts = append(carried, e.Tensor), append(it.starts, value)
				ok = ok && exists(start, box)
			}
			return ir.Acc(e.Type, slices.Index(carried, e.Tensor))
		}
		ok = false
		return e
	}
	for _, s := range b.stores {
		it.values[s.Element.Tensor] = s.Value.Rewrite(read)
		ok = ok && (s.Element.Loops()|1<<axis).Len() == len(b.loops)
	}
	for _, t := range carried {
		it.steps = append(it.steps, it.values[t])
	}
	if !ok || len(carried) == 0 || len(carried) > mostState {
		return nil
	}
	return it
}

func initOf(nest *ir.Stage, t *ir.Tensor) *ir.Expr {
	return nest.Outputs[slices.IndexFunc(nest.Outputs, func(out ir.Output) bool { return out.Tensor == t })].Init
}
