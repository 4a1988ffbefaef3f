// Package fold finds the merge of a single fold.
//
// Most bodies are acc ⊕ term for an operator that the theory declares
// associative, however they are spelled: acc - x, fma(a, b, acc) and
// select(c, acc + x, acc) are all sums. The others are compared, by meaning,
// with the summaries that the theory declares (declared.go). Failing that, a family
// of steps that is closed under composition gives its own merge: one that only compares
// and chooses (own.go), one that keeps a few elements (insertion.go), an affine one (closure.go).
package fold

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// A Combiner is, as in MLIR, an output's step as Op(acc, Term), where Op is associative and has an identity.
type Combiner struct {
	Op        ir.Op
	Term      *ir.Expr // free of accumulators
	Identity  *ir.Expr
	Exact     bool // whether regrouping changes no bit
	Commutes  bool
	Citations rules.Citations
}

// Combiners returns the combiner of each of a stage's outputs. If one has none, it
// returns that output's step.
func Combiners(book *rules.Book, s *ir.Stage) (combiners []*Combiner, blocked *ir.Expr) {
	for i, out := range s.Outputs {
		combiner := CombinerOf(book, s, i)
		if combiner == nil || out.Init == nil {
			return nil, out.Value
		}
		combiners = append(combiners, combiner)
	}
	return combiners, nil
}

// CombinerOf returns the combiner of a stage's output number i, or nil.
func CombinerOf(book *rules.Book, s *ir.Stage, i int) *Combiner {
	step := s.Outputs[i].Value
	op, t := operator(step), step.Type
	if !book.Is(op, t, properties.Associative, properties.Identity) {
		return nil
	}
	combiner := &Combiner{
		Op:       op,
		Identity: book.Fact(op, t, properties.Identity).Value,
		Exact:    book.Fact(op, t, properties.Associative).Exact && book.Fact(op, t, properties.Identity).Exact,
		Commutes: book.Is(op, t, properties.Commutative),
	}
	combiner.Citations.Facts(book, op, t, properties.Associative, properties.Identity)
	term, ok := combiner.term(step, ir.Acc(t, i))
	if !ok || term == nil {
		return nil
	}
	combiner.Term = term
	return combiner
}

// operator returns the operator that a step would have to be a fold of.
func operator(step *ir.Expr) ir.Op {
	switch {
	case step.Op == ir.OpSub, step.Op == ir.OpFMA, step.Op.IsDot():
		return ir.OpAdd
	case step.Op == ir.OpSelect:
		if step.Args[1].Op == ir.OpAcc {
			return operator(step.Args[2])
		}
		return operator(step.Args[1])
	default:
		return step.Op
	}
}

// term returns what e combines acc with, which is nil if e is acc itself.
func (f *Combiner) term(e, acc *ir.Expr) (term *ir.Expr, ok bool) {
	if e.Key() == acc.Key() {
		return nil, true
	}
	if e.Op == ir.OpSelect && !e.Args[0].UsesAcc() {
		return f.chosenTerm(e, acc)
	}
	side := slices.IndexFunc(e.Args, (*ir.Expr).UsesAcc)
	if side < 0 || slices.ContainsFunc(e.Args[side+1:], (*ir.Expr).UsesAcc) {
		return nil, false
	}
	var own *ir.Expr
	switch {
	case e.Op == f.Op && (side == 0 || f.Commutes):
		own = e.Args[1-side]
	case f.Op == ir.OpAdd && e.Op == ir.OpSub && side == 0:
		own = ir.Apply(ir.OpNeg, e.Args[1])
	case f.Op == ir.OpAdd && e.Op == ir.OpFMA && side == 2:
		own = ir.Apply(ir.OpMul, e.Args[0], e.Args[1])
	case f.Op == ir.OpAdd && e.Op.IsDot() && side == 2:
		own = e.WithArgs(e.Args[0], e.Args[1], f.Identity)
	default:
		return nil, false
	}
	if term, ok = f.term(e.Args[side], acc); term == nil {
		return own, ok
	}
	return ir.Apply(f.Op, term, own), ok
}

// chosenTerm is term for a select, a branch of which may leave acc alone.
func (f *Combiner) chosenTerm(e, acc *ir.Expr) (*ir.Expr, bool) {
	args := slices.Clone(e.Args)
	for i := 1; i < len(args); i++ {
		term, ok := f.term(args[i], acc)
		if !ok {
			return nil, false
		}
		if args[i] = term; term == nil {
			args[i] = f.Identity
		}
	}
	return e.WithArgs(args...), true
}

// Mergeable returns the witness for a stage whose outputs have these combiners.
func Mergeable(combiners []*Combiner) *properties.Mergeable {
	witness := &properties.Mergeable{Exact: true}
	for i, combiner := range combiners {
		t := combiner.Identity.Type
		witness.Identity = append(witness.Identity, combiner.Identity)
		witness.Merge = append(witness.Merge, ir.Apply(combiner.Op, ir.Acc(t, i), ir.Param(t, i)))
		witness.Exact = witness.Exact && combiner.Exact
	}
	return witness
}

// LoopsAt returns the values of a regular stage's loops at an element of an output. Those of its reductions are 0.
func LoopsAt(s *ir.Stage, out ir.Output, element []ir.Affine) []ir.Affine {
	vars := make([]ir.Affine, len(s.Loops))
	for d, index := range out.Index {
		if id, plain := index.AsVar(); plain {
			vars[id] = element[d]
		}
	}
	return vars
}
