package bylaw

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/indexed"
)

// A writer writes the stages of a law's right side, for one match. The state's loops are those of the part at hand.
type writer struct {
	*source
	state
	arithmetic
	law *indexed.Law

	b       *form.Builder
	ends    []ir.Loop  // of all the builder's loops
	own     ir.LoopSet // those that it has added
	written map[string]number
}

func newWriter(s *source, law *indexed.Law, found state) *writer {
	w := &writer{source: s, state: found, law: law, ends: slices.Clone(s.domain.Loops), written: map[string]number{}}
	w.b, w.loops, w.rounds = form.NewBuilder(&form.Fold{Stage: s.domain}, law.Name), slices.Clone(found.loops), !law.Exact && !w.reorders()
	return w
}

// reorders reports whether both sides only fold elements, by the source's own operator, and the source does no more.
// A law like that is true only if they have the same terms, so it needs neither a wider type nor a guard.
func (w *writer) reorders() bool {
	only := w.Combiner != nil && w.Op != ir.OpMul && len(w.scales) == 0 && !w.whole.multiplies &&
		!slices.ContainsFunc(w.values, func(factors []*ir.Expr) bool { return len(factors) > 1 })
	for _, side := range []*ir.Expr{w.law.Left, w.law.Right} {
		w.law.Walk(func(p *ir.Expr) {
			// On the left, a[i] + b[i] is one term, which cancels before it is added.
			if f := w.law.Folds[p.Tensor]; only && p.Type.IsFloat() {
				only = f != nil && f.Op == w.Op || f == nil && (p.Op == ir.OpRead || p.Op == w.Op && side != w.law.Left)
			}
		}, side)
	}
	// Only a single sum has a bound that holds for every order.
	return only && len(w.law.When) == 0 && (w.Op != ir.OpAdd || len(w.whole.groups) == 1)
}

// typeFor returns the type in which a part of the law is computed.
func (w *writer) typeFor(t ir.DType) ir.DType {
	if t == ir.I1 || t.IsFloat() && w.rounds {
		return t
	} else if w.types[kindOf(t)] == 0 && !slices.Contains(w.law.Types, t) && t.IsFloat() {
		w.refuse("its right side computes in a type that the left side does not settle")
	}
	return cmp.Or(w.types[kindOf(t)], t)
}

// value returns a part of the law.
func (w *writer) value(p *ir.Expr) number {
	t := w.typeFor(p.Type)
	switch f := w.law.Folds[p.Tensor]; {
	case w.refusal != "":
		return number{v: ir.Const(t, 0)}
	case f != nil:
		return w.fold(f, w.law.Loops(p))
	case p.Op == ir.OpRead:
		return w.element(p.Tensor, w.indices(p.Index))
	case p.Op == ir.OpConst:
		return w.constant(p, t)
	case p.Op == ir.OpIndex:
		return number{v: indexAs(t, w.index(p.Index[0]))}
	case p.Op == ir.OpConvert && p.Args[0].Op == ir.OpIndex:
		return number{v: indexAs(t, w.index(p.Args[0].Index[0]))}
	case p.Op == ir.OpGuard:
		return number{v: p.WithIndex(w.indices(p.Index)).Simplify(w.bounds)}
	}
	args := make([]number, len(p.Args))
	for i, arg := range p.Args {
		args[i] = w.value(arg)
	}
	if p.Op.IsCast() {
		return w.cast(p.Op, t, args[0])
	}
	x := w.apply(p.Op, args...)
	if !p.Type.IsFloat() && p.Op.Info().Divisors != nil && mayFail(x.v) {
		w.refuse("its right side may divide integers by zero")
	}
	return x
}

func indexAs(t ir.DType, a ir.Affine) *ir.Expr {
	switch {
	case !a.IsFixed():
		return ir.Cast(ir.OpConvert, t, ir.IndexValue(a))
	case t.IsFloat():
		return ir.Number(t, float64(a.Const))
	}
	return ir.Const(t, t.FromInt(int64(a.Const)))
}

func (w *writer) bounds(id int) (lo, hi int, ok bool) { return (&ir.Stage{Loops: w.ends}).Bounds(id) }

// element returns that of a variable.
func (w *writer) element(v *ir.Tensor, index []ir.Affine) number {
	value := w.values[slices.Index(w.law.Vars, v)]
	if value == nil {
		w.refuse(fmt.Sprintf("its left side does not have %s", v.Name))
		return number{v: ir.Const(w.typeFor(v.Type), 0)}
	}
	return w.product(elementOf(value, index))
}

// product multiplies some of the source's factors.
func (w *writer) product(factors []*ir.Expr) (all number) {
	for i, e := range factors {
		var x number
		if e = w.inRange(e); w.rounds && e.Op == ir.OpDiv && e.Type.IsFloat() && isIdentity(ir.OpMul, e.Args[0]) {
			x = w.apply(ir.OpDiv, w.operand(e.Args[0]), w.operand(e.Args[1]))
		} else {
			x = w.operand(e)
		}
		if i > 0 {
			x = w.apply(ir.OpMul, all, x)
		}
		all = x
	}
	return all
}

// inRange returns a part of the source that can be evaluated at any index. The right side may read elements that the
// left side does not, or that a mask hides. The law holds whatever those are, so they are 0.
func (w *writer) inRange(e *ir.Expr) *ir.Expr {
	return e.Rewrite(func(e *ir.Expr) *ir.Expr {
		var inside []ir.Affine
		for d := 0; e.Op == ir.OpRead && d < len(e.Index); d++ {
			inside = append(inside, e.Index[d], e.Tensor.Shape[d].Sub(e.Index[d]).Plus(-1))
		}
		if e.Op == ir.OpGuard && e.Args[0].Op == ir.OpGuard && isPadded(e, e.Args[0].Args[0]) &&
			!slices.ContainsFunc(e.Args[0].Index, func(c ir.Affine) bool { return !slices.ContainsFunc(e.Index, c.Equal) }) {
			return e.WithArgs(e.Args[0].Args[0], e.Args[1])
		}
		return ir.Guard(slices.DeleteFunc(inside, func(c ir.Affine) bool { return always(c, w.ends) }), e, ir.Const(e.Type, 0))
	})
}

// loop returns a loop of some length that is none of those in use. Folds that are alike so come out the same.
func (w *writer) loop(length ir.Affine, inUse ir.LoopSet) int {
	for id := range (w.own &^ inUse).All {
		if w.ends[id].Hi.Equal(length) {
			return id
		}
	}
	if length.IsFixed() && length.Const < 1 || !length.IsFixed() && length.Const < 0 {
		w.refuse("a range on its right side may be empty")
	} else if len(w.ends) == firstDim {
		w.refuse("its right side has too many loops")
	}
	if w.refusal != "" {
		return 0
	}
	w.own, w.ends = w.own|1<<len(w.ends), append(w.ends, ir.Loop{Hi: length})
	return w.b.LoopTo(length)
}

// fold writes one of the law's, which varies with some of its indices.
func (w *writer) fold(f *indexed.Fold, varies ir.LoopSet) number {
	var inUse, over ir.LoopSet
	for id := range varies.All {
		inUse |= ir.LoopsOf(w.loops[id])
	}
	var masks []*ir.Expr
	for id := range f.Over.All {
		end := w.index(w.law.Indices[id].End)
		length, known := greatest(end, w.ends)
		if !known {
			w.refuse("a range on its right side has no known end")
		}
		loop := w.loop(length, inUse|over)
		w.loops[id], over = ir.Var(loop), over|1<<loop
		if inside := end.Sub(ir.Var(loop)).Plus(-1); !always(inside, w.ends) {
			masks = append(masks, condition{Affine: inside}.holds())
		}
	}
	for _, where := range f.Where {
		masks = append(masks, w.value(where).v)
	}
	term := w.value(f.Term)
	if w.refusal != "" {
		return term
	}
	if x, ok := w.running(f.Op, over, masks, term); ok {
		return x
	}
	for _, mask := range masks {
		term = w.apply(ir.OpSelect, number{v: mask}, term, number{v: indexed.Identity(f.Op, term.v.Type)})
	}
	return w.combine(f.Name, f.Op, over, term)
}

// combine adds the stage that folds a term over some loops, unless there is one.
func (w *writer) combine(name string, op ir.Op, over ir.LoopSet, term number) number {
	key := fmt.Sprint(op, over, term.key())
	if x, ok := w.written[key]; ok {
		return x
	}
	term, back := w.tabulated(term, over)
	count := ir.Number(ir.F64, 1)
	for id := range over.All {
		count = w.Book.Simplify(ir.Apply(ir.OpMul, count, indexAs(ir.F64, w.ends[id].Hi)))
	}
	steps, starts, result := w.tallies(op, term, count)
	reads := w.b.Folds(w.suffix(name), form.List(term.loops()&^over), form.List(over), steps, starts)
	for i, read := range reads {
		reads[i] = back.In(read)
	}
	w.written[key] = result(reads)
	return w.written[key]
}

// suffix sets a stage's name apart. A further output of the stage has a number after it.
func (w *writer) suffix(name string) string { return fmt.Sprint(":", len(w.b.Stages())+1, name) }
