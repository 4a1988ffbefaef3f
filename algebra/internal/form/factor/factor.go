// Package factor computes a sum of products in its cheapest order.
//
// Where ⊗ distributes over ⊕, a loop can be folded away as soon as every
// operand that uses it has been multiplied in: Σij a[i]·b[i,j]·c[j] is
// Σj (Σi a[i]·b[i,j])·c[j]. The search for that order is in order.go.
//
// [Factor] orders the term of one fold. [Regroup] first writes the term out through the
// folds and maps that feed it (network.go), so that (A·B)·v becomes A·(B·v), and
// x·(W + A·B) becomes x·W + (x·A)·B. Its bound is then a share of the products of leaves, as the source's is, and
// its guard fails where the source could do better, because an inner sum is exact.
package factor

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/fold"
	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/elementary"
	"github.com/lawloom/lawloom/properties"
)

// leastGain is by how much the operations must shrink to pay for the
// intermediates, each of which is stored and loaded where a term was only added.
const leastGain = 2

// A factoring is the stages of one fold's term.
type factoring struct {
	semiring
	operands []*ir.Expr
	stages   []*ir.Stage
	guards   []*ir.Stage
	depth    float64 // the roundings that a term can meet in the new stages
}

// Factor returns a cheaper form of a fold, with the declarations that allow it, or nil.
func Factor(f *form.Fold) (*properties.BoundedEquiv, rules.Citations) {
	book, s, combiner := f.Book, f.Stage, f.Combiner
	t, times := combiner.Term.Type, combiner.Term.Op
	_, isRing := book.Ring(t)
	if isRing && combiner.Op == ir.OpAdd && (times == ir.OpNeg || times == ir.OpDiv) {
		times = ir.OpMul
	}
	// Regrouping rounds differently, which a float maximum may not, and the guard knows only products.
	if t.IsFloat() && (combiner.Exact || times != ir.OpMul) || !book.Is(times, t, properties.Associative, properties.Commutative) {
		return nil, nil
	}
	p := &factoring{semiring: semiring{Fold: f, times: times, inverses: isRing && times == ir.OpMul}}
	p.gather(combiner.Term)
	if len(p.operands) > mostOperands || s.Reductions()&^combiner.Term.Loops() != 0 {
		return nil, nil
	}
	all := p.order()
	if all.cost*leastGain > p.points(s.AllLoops())*float64(len(p.operands)) {
		return nil, nil
	}
	if p.law = book.Distributes(times, combiner.Op, t); p.law == nil {
		return nil, nil
	}
	if p.finish(all); len(p.stages) == 1 {
		return nil, nil
	}
	last := len(p.stages) - 1
	equivalent := &properties.BoundedEquiv{
		Stages: slices.Concat(p.stages[:last], p.guards, p.stages[last:]), Guard: p.guards,
		Drift: max(p.depth-p.points(s.Reductions()), 0) * t.Roundoff(), Fidelity: properties.KeepsExactness,
	}
	if t.IsFloat() {
		equivalent.Finite = []*ir.Tensor{s.Outputs[0].Tensor}
	}
	// A quotient may be whole, and so may a product by a rounded reciprocal, only as the source groups it.
	if term, _ := f.Inline(combiner.Term, func(*ir.Stage) bool { return true }); rules.Contains(term, isFractional) {
		equivalent.Fidelity = properties.KeepsSigns
	}
	return equivalent, p.citations()
}

// isFractional reports whether e may make a long significand out of short ones.
func isFractional(e *ir.Expr) bool {
	return e.Type.IsFloat() && (e.Op == ir.OpDiv || e.Op == ir.OpSqrt || e.Op.IsComposite() && elementary.Ulps(e.Op, ir.F64) > 0)
}

// finish writes the stages, and last the one that defines the source's output.
func (p *factoring) finish(all *node) {
	out, t := p.Stage.Outputs[0], p.Term.Type
	term, start := ir.Cast(ir.OpConvert, t, p.term(all)), out.Init.Subst(out.Index)
	left := all.over
	if left != 0 {
		p.depth += p.points(left)
	}
	if t.IsFloat() {
		start = p.guard(start)
	}
	if out.Value, out.Init = ir.Apply(p.Op, start, term), nil; left != 0 {
		dims := fold.LoopsAt(p.Stage, out, ir.Vars(len(out.Index)))
		out.Value, out.Init = ir.Apply(p.Op, ir.Acc(t, 0), term), start.Subst(dims)
	}
	p.stages = append(p.stages, p.stageOf(all.over|ir.LoopsOf(out.Index...), out))
}

// gather lists the operands of a product, and keeps together those with the same loops.
func (p *factoring) gather(e *ir.Expr) {
	first := len(p.operands)
	switch {
	case first > mostOperands || isUniform(e):
		p.operands = append(p.operands, widened(e))
	case e.Op == p.times:
		p.gather(e.Args[0])
		p.gather(e.Args[1])
	case e.Op == ir.OpNeg && p.inverses:
		p.gather(e.Args[0])
		p.operands[first] = ir.Apply(ir.OpNeg, p.operands[first])
	case e.Op == ir.OpDiv && p.inverses && e.Type.IsFloat():
		p.gather(e.Args[0])
		divisor := widened(e.Args[1])
		p.operands = append(p.operands, ir.Apply(ir.OpDiv, ir.Number(divisor.Type, 1), divisor))
		p.depth++
	default:
		p.operands = append(p.operands, widened(e))
	}
}

// isUniform reports whether all that varies in e does so with the same loops.
func isUniform(e *ir.Expr) bool {
	all := true
	ir.Walk(func(part *ir.Expr) { all = all && (part.Loops() == 0 || part.Loops() == e.Loops()) }, e)
	return all
}

func (p *factoring) points(loops ir.LoopSet) float64 { return points(p.Stage, loops) }

// order returns the order with the fewest operations.
func (p *factoring) order() *node {
	whole := product{over: p.Stage.Reductions()}
	for _, e := range p.operands {
		whole.operands = append(whole.operands, &node{expr: e, loops: e.Loops()})
	}
	price := func(n *node, _ bool) float64 { return float64(len(n.factors)) * p.points(n.loops|n.over) }
	return (&search{price: price, points: p.points}).order(whole, true)
}

// term returns the product of a node's factors, before its loops are folded.
func (p *factoring) term(n *node) *ir.Expr {
	switch len(n.factors) {
	case 0:
		return n.expr
	case 1:
		return p.value(n.factors[0])
	}
	return ir.Apply(p.times, p.value(n.factors[0]), p.value(n.factors[1]))
}

// value returns a node, folded over its loops by a new stage.
func (p *factoring) value(n *node) *ir.Expr {
	term := p.term(n)
	if n.over == 0 {
		return term
	}
	out := p.output(fmt.Sprint("factor", len(p.stages)), n.loops, ir.Apply(p.Op, ir.Acc(term.Type, 0), term), p.identity())
	p.depth += p.points(n.over)
	p.stages = append(p.stages, p.stageOf(n.loops|n.over, out))
	return ir.Read(out.Tensor, out.Index...)
}

// output returns a fold into a new tensor, which has a dimension for each of some of the source's loops.
func (p *factoring) output(name string, dims ir.LoopSet, step, start *ir.Expr) ir.Output {
	out := ir.Output{Tensor: &ir.Tensor{Name: p.Stage.Name() + ":" + name, Type: step.Type}, Value: step, Init: start}
	for id := range dims.All {
		out.Index, out.Tensor.Shape = append(out.Index, ir.Var(id)), append(out.Tensor.Shape, p.Stage.Loops[id].Hi)
	}
	return out
}

// stageOf returns the stage that computes outputs over some of the source's loops.
func (p *factoring) stageOf(loops ir.LoopSet, outs ...ir.Output) *ir.Stage {
	next := &ir.Stage{Sources: p.Stage.Sources}
	vars := make([]ir.Affine, len(p.Stage.Loops))
	for id := range loops.All {
		vars[id], next.Loops = ir.Var(len(next.Loops)), append(next.Loops, p.Stage.Loops[id])
	}
	for _, out := range outs {
		out.Index, out.Value = ir.SubstAll(out.Index, vars), out.Value.Subst(vars)
		next.Outputs = append(next.Outputs, out)
	}
	return next
}
