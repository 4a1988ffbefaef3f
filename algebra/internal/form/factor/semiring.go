package factor

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/fold"
	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// A semiring is a fold, with an operator that distributes over the fold's own.
type semiring struct {
	*form.Fold
	times    ir.Op
	law      *properties.Law
	inverses bool // whether a negation and a division count as products
}

// semiringOf finds the first such operator among what a fold adds up.
func semiringOf(f *form.Fold, shares bool) (r semiring, ok bool) {
	r.Fold = f
	_, isRing := f.Book.Ring(f.Type())
	isRing = isRing && f.Op == ir.OpAdd
	queue := []*ir.Expr{f.Term}
	for i := 0; i < min(len(queue), mostOpened); i++ {
		e, op := queue[i], queue[i].Op
		if isRing && (op == ir.OpDiv || op == ir.OpFMA) {
			op = ir.OpMul
		}
		switch {
		case op == f.Op || isRing && (op == ir.OpSub || op == ir.OpNeg):
			queue = append(queue, e.Args...)
		case op == ir.OpRead:
			if s := r.producer(e.Tensor, shares); s != nil && s.IsMap() {
				queue = append(queue, s.Outputs[0].Value)
			} else if s != nil && r.termOf(s) != nil {
				queue = append(queue, r.termOf(s))
			}
		case len(e.Args) > 1 && f.Book.Is(op, f.Type(), properties.Associative, properties.Commutative):
			if r.law = f.Book.Distributes(op, f.Op, f.Type()); r.law != nil {
				r.times, r.inverses = op, isRing && op == ir.OpMul
				return r, true
			}
		}
	}
	return r, false
}

// producer returns the stage that defines a tensor, if it would go once its reader had seen
// through it. If it is shared, that takes all of its readers.
func (r semiring) producer(t *ir.Tensor, shares bool) *ir.Stage {
	s := r.Graph.Producer(t)
	if s == nil || len(s.Outputs) > 1 || r.Graph.IsResult(t) {
		return nil
	}
	readers := r.Graph.Readers(t)
	if len(readers) > 1 && (!shares || len(readers) > mostReaders || slices.ContainsFunc(readers, r.needsValues)) {
		return nil
	}
	return s
}

// mostReaders bounds the folds that are rewritten together, and how many maps may lead to each.
const mostReaders = 4

// needsValues reports whether a stage is neither a fold by the same operator, nor a map that leads to just one.
func (r semiring) needsValues(s *ir.Stage) bool {
	for range mostReaders {
		if len(s.Outputs) != 1 || !s.IsMap() || len(r.Graph.Readers(s.Outputs[0].Tensor)) != 1 {
			break
		}
		s = r.Graph.Readers(s.Outputs[0].Tensor)[0]
	}
	return len(s.Outputs) != 1 || !s.IsRegular() || r.termOf(s) == nil
}

// termOf returns what a stage adds up, if it is a fold by the same operator that has terms.
func (r semiring) termOf(s *ir.Stage) *ir.Expr {
	if s.Reductions() == 0 || s.Outputs[0].Init == nil || hasEmptyLoop(s) {
		return nil
	}
	if c := fold.CombinerOf(r.Book, s, 0); c != nil && c.Op == r.Op {
		return c.Term
	}
	return nil
}

func hasEmptyLoop(s *ir.Stage) bool {
	return slices.ContainsFunc(s.Loops, func(l ir.Loop) bool { return l.Hi.IsFixed() && l.Hi.Const < 1 })
}

// isIdentity reports whether an initial value adds nothing, the sign of a zero aside.
func (r semiring) isIdentity(e *ir.Expr) bool {
	return e.Key() == r.Identity.Key() || r.Op == ir.OpAdd && rules.IsConstant(e, 0)
}

// isExact reports whether every order gives the same bits.
func (r semiring) isExact() bool {
	chooses := func(op ir.Op) bool { return op == ir.OpMax || op == ir.OpMin }
	return !r.Type().IsFloat() || r.Exact && (r.law.Exact || chooses(r.Op) && chooses(r.times)) && r.Book.Fact(r.times, r.Type(), properties.Associative).Exact
}

// underflows reports whether it is that of the sums and products of floats.
func (r semiring) underflows() bool { return r.Type().IsFloat() && r.inverses }

// isTropical reports whether it is that of the extremes and sums of floats, in which a NaN is kept.
func (r semiring) isTropical() bool {
	return r.Type().IsFloat() && r.times == ir.OpAdd && (r.Op == ir.OpMax || r.Op == ir.OpMin)
}

func (r semiring) citations() rules.Citations {
	citations := slices.Clone(r.Citations)
	citations.Facts(r.Book, r.times, r.Type(), properties.Associative, properties.Commutative)
	citations.Law(r.law)
	return citations
}

// identity returns that of the fold, in the type of the partial products.
func (r semiring) identity() *ir.Expr {
	if t := widened(r.Identity).Type; t != r.Type() {
		return ir.Number(t, r.Type().Float(r.Identity.Bits))
	}
	return r.Identity
}

// widened returns an operand in the type of the partial products. Those
// of 16-bit floats are kept in F32, as they would underflow at everyday scales.
func widened(e *ir.Expr) *ir.Expr {
	if e.Type == ir.F16 || e.Type == ir.BF16 {
		return ir.Cast(ir.OpConvert, ir.F32, e)
	}
	return e
}

// nominalExtent stands in for a size that is known only at run time. It only has
// to be large beside a window, and is fixed because it decides which stages a plan names.
const nominalExtent = 256

// points returns the number of iterations of some of a stage's loops.
func points(s *ir.Stage, loops ir.LoopSet) float64 {
	n := 1.0
	for id := range loops.All {
		if size := s.Loops[id].Hi; size.IsFixed() {
			n *= float64(size.Const)
		} else {
			n *= nominalExtent
		}
	}
	return n
}
