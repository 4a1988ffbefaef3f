package dataflow

import (
	"errors"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/directive"
)

// Inline computes a stage where it is read, in place of storing it.
func Inline(g *Graph, step directive.Step) error {
	n, err := g.Find(step.Names[0])
	switch {
	case err != nil:
		return err
	case !canInline(g, n) && !canGather(g, n):
		return errors.New("the stage is not reconstructable where it is read")
	case g.definesResult(n):
		return errors.New("a result has to be stored")
	}
	readers := g.Readers(n)
	shared := len(slices.DeleteFunc(slices.Clone(readers), (*Node).IsFallback)) > 1
	for _, r := range readers {
		r.KeepsProducts = r.KeepsProducts || shared && addsProductOf(r.Stage, n.Stage)
		g.restage(r, substitute(r.Stage, n.Stage))
	}
	g.remove(n)
	return nil
}

// canInline reports whether n is a map that every reader could compute for itself.
func canInline(g *Graph, n *Node) bool {
	return isReconstructable(g, n) && !slices.ContainsFunc(g.Readers(n), func(r *Node) bool { return r.Gathers(n) })
}

func isReconstructable(g *Graph, n *Node) bool {
	return n.Role == Ordinary && n.Stage.IsMap() && len(n.Stage.Checks) == 0 && g.Facts(n).Reconstructable != nil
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
				return gathered(valueOf(source, e.Tensor), e.Args, bounds)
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
