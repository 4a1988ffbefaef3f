package realize

import (
	"errors"
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// inline computes a stage where it is read, in place of storing it.
func (s *Schedule) inline(step Step) error {
	n, err := s.node(step.Names[0])
	switch {
	case err != nil:
		return err
	case !s.canInline(n) && !s.canGather(n):
		return errors.New("the stage is not reconstructable where it is read")
	case s.definesResult(n):
		return errors.New("a result has to be stored")
	}
	readers := s.Readers(n)
	shared := len(slices.DeleteFunc(slices.Clone(readers), (*Node).IsFallback)) > 1
	for _, r := range readers {
		r.keepsProducts = r.keepsProducts || shared && addsProductOf(r.Stage, n.Stage)
		s.restage(r, substitute(r.Stage, n.Stage))
	}
	s.remove(n)
	return nil
}

// canInline reports whether n is a map that every reader could compute for itself.
func (s *Schedule) canInline(n *Node) bool {
	return s.isReconstructable(n) && !slices.ContainsFunc(s.Readers(n), func(r *Node) bool { return r.Gathers(n) })
}

func (s *Schedule) isReconstructable(n *Node) bool {
	return n.role == ordinary && n.Stage.IsMap() && len(n.Stage.Checks) == 0 && s.factsOf(n).Reconstructable != nil
}

// substitute returns the reader with the values of a map in place of its reads of it.
func substitute(reader, source *ir.Stage) *ir.Stage {
	changed := false
	next := reader.Map(func(e *ir.Expr, bounds ir.Bounds) *ir.Expr {
		return e.Rewrite(func(e *ir.Expr) *ir.Expr {
			if e.Op != ir.OpRead && e.Op != ir.OpGather || !source.Defines(e.Tensor) {
				return e
			}
			if changed = true; e.Op == ir.OpGather {
				return gathered(valueOf(source, e.Tensor), e.Args)
			}
			return source.At(e.Tensor, e.Index).Simplify(bounds)
		})
	})
	if !changed {
		return reader
	}
	next.Sources = slices.Clone(reader.Sources)
	for _, from := range source.Sources {
		if !slices.Contains(next.Sources, from) {
			next.Sources = append(next.Sources, from)
		}
	}
	return next
}

// addsProductOf reports whether a fold accumulates an output of the map that is a product.
func addsProductOf(fold, source *ir.Stage) bool {
	found := false
	ir.Walk(func(e *ir.Expr) {
		if _, term, ok := accumulation(e); ok && source.Defines(term.Tensor) {
			found = found || valueOf(source, term.Tensor).Op == ir.OpMul
		}
	}, fold.Exprs()...)
	return found
}

// accumulation splits a float sum of an accumulator and a term.
func accumulation(e *ir.Expr) (acc, term *ir.Expr, ok bool) {
	if e.Op != ir.OpAdd || !e.Type.IsFloat() {
		return nil, nil, false
	}
	if acc, term = e.Args[0], e.Args[1]; term.Op == ir.OpAcc {
		acc, term = term, acc
	}
	return acc, term, acc.Op == ir.OpAcc && !term.UsesAcc()
}

// contract fuses each product that is only added to an accumulator into an FMA.
// Other products are left alone: a source may compute one value twice, and
// count on the two being equal.
func contract(s *ir.Stage) *ir.Stage {
	uses := map[ir.Key]int{}
	ir.Walk(func(e *ir.Expr) {
		for _, arg := range e.Args {
			uses[arg.Key()]++
		}
	}, s.Exprs()...)
	return s.Map(func(e *ir.Expr, _ ir.Bounds) *ir.Expr {
		// A narrow product is rounded to its type, and that counts as a cast.
		if acc, term, ok := accumulation(e); ok && term.Op == ir.OpMul && uses[term.Key()] == 1 && e.Type.Bits() >= 32 {
			return ir.Apply(ir.OpFMA, term.Args[0], term.Args[1], acc)
		}
		return e
	})
}
