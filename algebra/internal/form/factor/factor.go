// Package factor splits a fold over a product of several operands into a
// sequence of smaller folds.
//
// Where ⊗ distributes over ⊕, a loop can be folded away as soon as every
// operand that uses it has been multiplied in: Σij a[i]·b[i,j]·c[j] is
// Σj (Σi a[i]·b[i,j])·c[j]. The cheapest order is found over all subsets of the operands.
package factor

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/fold"
	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/elementary"
	"github.com/lawloom/lawloom/properties"
)

const (
	// mostOperands bounds the search, which takes 3ⁿ steps for n operands.
	mostOperands = 8
	// nominalExtent stands in for a size that is known only at run time. It only has
	// to be large beside a window, and is fixed because it decides which stages a plan names.
	nominalExtent = 256
	// leastGain is by how much the operations must shrink to pay for the
	// intermediates, each of which is stored and loaded where a term was only added.
	leastGain = 2
)

// A subset is some of the operands: bit i stands for operand i.
type subset uint

// A choice is the cheapest way to multiply a subset and fold away its private loops.
type choice struct {
	cost float64
	left subset // multiplied by the rest; 0 for a single operand
}

type product struct {
	stage    *ir.Stage
	combiner *fold.Combiner
	times    ir.Op
	inverses bool // whether a negation and a division count as products
	operands []*ir.Expr
	best     []choice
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
	p := &product{stage: s, combiner: combiner, times: times, inverses: isRing && times == ir.OpMul}
	p.gather(combiner.Term)
	if len(p.operands) > mostOperands || s.Reductions()&^combiner.Term.Loops() != 0 {
		return nil, nil
	}
	all := subset(1)<<len(p.operands) - 1
	p.search(all)
	if p.best[all].cost*leastGain > p.points(s.AllLoops())*float64(len(p.operands)) {
		return nil, nil
	}
	law := book.Distributes(times, combiner.Op, t)
	if law == nil {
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
	citations := slices.Clone(combiner.Citations)
	citations.Facts(book, times, t, properties.Associative, properties.Commutative)
	citations.Law(law)
	return equivalent, citations
}

// isFractional reports whether e may make a long significand out of short ones.
func isFractional(e *ir.Expr) bool {
	return e.Type.IsFloat() && (e.Op == ir.OpDiv || e.Op == ir.OpSqrt || e.Op.IsComposite() && elementary.Ulps(e.Op, ir.F64) > 0)
}

// finish writes the stages, and last the one that defines the source's output.
func (p *product) finish(all subset) {
	out, t := p.stage.Outputs[0], p.combiner.Term.Type
	term, start := ir.Cast(ir.OpConvert, t, p.term(all)), out.Init.Subst(out.Index)
	left := p.reach(all) & p.stage.Reductions()
	if left != 0 {
		p.depth += p.points(left)
	}
	if t.IsFloat() {
		start = p.guard(start)
	}
	if out.Value, out.Init = ir.Apply(p.combiner.Op, start, term), nil; left != 0 {
		dims := fold.LoopsAt(p.stage, out, ir.Vars(len(out.Index)))
		out.Value, out.Init = ir.Apply(p.combiner.Op, ir.Acc(t, 0), term), start.Subst(dims)
	}
	p.stages = append(p.stages, p.stageOf(p.reach(all)|ir.LoopsOf(out.Index...), out))
}

// widened returns an operand in the type of the partial products. Those
// of 16-bit floats are kept in F32, as they would underflow at everyday scales.
func widened(e *ir.Expr) *ir.Expr {
	if e.Type == ir.F16 || e.Type == ir.BF16 {
		return ir.Cast(ir.OpConvert, ir.F32, e)
	}
	return e
}

// gather lists the operands of a product, and keeps together those with the same loops.
func (p *product) gather(e *ir.Expr) {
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

func (p *product) points(loops ir.LoopSet) float64 {
	n := 1.0
	for id := range loops.All {
		if size := p.stage.Loops[id].Hi; size.IsFixed() {
			n *= float64(size.Const)
		} else {
			n *= nominalExtent
		}
	}
	return n
}

func (p *product) loops(set subset) (loops ir.LoopSet) {
	for i, e := range p.operands {
		if set>>i&1 != 0 {
			loops |= e.Loops()
		}
	}
	return loops
}

// kept returns the loops of a subset that the output or another operand needs.
func (p *product) kept(set subset) ir.LoopSet {
	return p.loops(set) & (p.loops(^set) | ^p.stage.Reductions())
}

// reach returns the loops over which the best choice for a subset runs.
func (p *product) reach(set subset) ir.LoopSet {
	if left := p.best[set].left; left != 0 {
		return p.kept(left) | p.kept(set&^left)
	}
	return p.loops(set)
}

func (p *product) search(all subset) {
	p.best = make([]choice, all+1)
	for set := subset(1); set <= all; set++ {
		if bits.OnesCount(uint(set)) == 1 {
			if p.kept(set) != p.loops(set) {
				p.best[set].cost = p.points(p.loops(set))
			}
			continue
		}
		p.best[set].cost = math.Inf(1)
		for left := (set - 1) & set; left > 0; left = (left - 1) & set {
			right := set &^ left
			if cost := p.best[left].cost + p.best[right].cost + 2*p.points(p.kept(left)|p.kept(right)); cost <= p.best[set].cost {
				p.best[set] = choice{cost, left}
			}
		}
	}
}

// term returns the product of a subset, before its own private loops are folded.
func (p *product) term(set subset) *ir.Expr {
	if left := p.best[set].left; left != 0 {
		return ir.Apply(p.times, p.value(left), p.value(set&^left))
	}
	return p.operands[bits.TrailingZeros(uint(set))]
}

// value returns the product of a subset, folded over its private loops by a new stage.
func (p *product) value(set subset) *ir.Expr {
	term, kept := p.term(set), p.kept(set)
	if kept == p.reach(set) {
		return term
	}
	start := p.combiner.Identity
	if start.Type != term.Type {
		start = ir.Number(term.Type, start.Type.Float(start.Bits))
	}
	out := p.output(fmt.Sprint("factor", len(p.stages)), kept, ir.Apply(p.combiner.Op, ir.Acc(term.Type, 0), term), start)
	p.depth += p.points(p.reach(set) &^ kept)
	p.stages = append(p.stages, p.stageOf(p.reach(set), out))
	return ir.Read(out.Tensor, out.Index...)
}

// output returns a fold into a new tensor, which has a dimension for each of some of the source's loops.
func (p *product) output(name string, dims ir.LoopSet, step, start *ir.Expr) ir.Output {
	out := ir.Output{Tensor: &ir.Tensor{Name: p.stage.Name() + ":" + name, Type: step.Type}, Value: step, Init: start}
	for id := range dims.All {
		out.Index, out.Tensor.Shape = append(out.Index, ir.Var(id)), append(out.Tensor.Shape, p.stage.Loops[id].Hi)
	}
	return out
}

// stageOf returns the stage that computes outputs over some of the source's loops.
func (p *product) stageOf(loops ir.LoopSet, outs ...ir.Output) *ir.Stage {
	next := &ir.Stage{Sources: p.stage.Sources}
	vars := make([]ir.Affine, len(p.stage.Loops))
	for id := range loops.All {
		vars[id], next.Loops = ir.Var(len(next.Loops)), append(next.Loops, p.stage.Loops[id])
	}
	for _, out := range outs {
		out.Index, out.Value = ir.SubstAll(out.Index, vars), out.Value.Subst(vars)
		next.Outputs = append(next.Outputs, out)
	}
	return next
}
