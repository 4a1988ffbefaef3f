package normal

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// largestView bounds the operations and index terms of a map that is inlined.
// Without it a chain of insertions would cost quadratic time, and a chain of
// transposes and reshapes exponential time.
const largestView = 400

// A view is a tensor whose elements are had without computing anything.
type view struct {
	element *ir.Expr // in the tensor's own coordinates
	origin  *node    // what a reader absorbs, if anything
}

// A simplifier visits the stages in order, so each view is already in its
// final form when it is inlined.
type simplifier struct {
	views  map[*ir.Tensor]view
	splats map[*ir.Tensor]bool
	seen   map[string]*node // by signature
	nodes  []*node
}

// simplify inlines views, folds constants, separates independent outputs and
// merges identical stages. Stages that are no longer read are left for prune.
func (w *work) simplify() {
	p := &simplifier{views: map[*ir.Tensor]view{}, splats: map[*ir.Tensor]bool{}, seen: map[string]*node{}}
	for _, n := range w.nodes {
		for _, s := range separate(n.Stage) {
			part := &node{Stage: s, absorbed: slices.Clip(n.absorbed), windowed: n.windowed}
			p.rewrite(part)
			// Folding can cut the ties between outputs, or leave a mere copy.
			for _, s := range separate(part.Stage) {
				piece := &node{Stage: s, absorbed: slices.Clip(part.absorbed), windowed: n.windowed}
				if !sameExprs(s, part.Stage) {
					p.rewrite(piece)
				}
				p.add(piece)
			}
		}
	}
	w.nodes = p.nodes
}

func sameExprs(a, b *ir.Stage) bool {
	return slices.EqualFunc(a.Exprs(), b.Exprs(), func(x, y *ir.Expr) bool { return x.Key() == y.Key() })
}

func (p *simplifier) rewrite(n *node) {
	s := n.Map(func(e *ir.Expr, bounds ir.Bounds) *ir.Expr {
		e = e.Rewrite(func(e *ir.Expr) *ir.Expr { return p.inline(gatherAsRead(p.fold(e), bounds), n) })
		return e.Simplify(bounds).Rewrite(p.fold)
	})
	for i, out := range s.Outputs {
		s.Outputs[i].Index = simplified(out.Index, s.Bounds)
	}
	s.Checks = slices.DeleteFunc(s.Checks, func(c ir.Check) bool { return c.Cond.Op == ir.OpConst && c.Cond.Bits != 0 })
	n.Stage = s
}

func simplified(index []ir.Affine, bounds ir.Bounds) []ir.Affine {
	out := make([]ir.Affine, len(index))
	for d, a := range index {
		out[d] = a.Simplify(bounds)
	}
	return out
}

// inline replaces a read of a view by the view's element.
func (p *simplifier) inline(e *ir.Expr, reader *node) *ir.Expr {
	v, ok := p.views[e.Tensor]
	if !ok {
		return e
	}
	if e.Op == ir.OpRead {
		e = v.element.Subst(e.Index)
	} else if e, ok = gatherThrough(e, v.element); !ok {
		return e
	}
	if v.origin != nil {
		reader.absorbed = append(reader.absorbed, v.origin)
	}
	return e
}

// gatherThrough returns a gather from the source of a view that permutes its
// dimensions. Through any other view, a different set of indices would be in range.
func gatherThrough(gather, element *ir.Expr) (*ir.Expr, bool) {
	if element.Op != ir.OpRead || len(element.Index) != len(gather.Args) || element.Loops().Len() != len(gather.Args) {
		return gather, false
	}
	args := make([]*ir.Expr, len(gather.Args))
	for d, a := range element.Index {
		id, plain := a.AsVar()
		if !plain || !element.Tensor.Shape[d].Equal(gather.Tensor.Shape[id]) {
			return gather, false
		}
		args[d] = gather.Args[id]
	}
	return ir.Gather(element.Tensor, args...), true
}

// add appends a simplified node, and notes whether its readers can do without it.
func (p *simplifier) add(n *node) {
	if len(n.Outputs) == 1 && len(n.Checks) == 0 && n.IsMap() {
		if out := n.Outputs[0]; onlyMoves(out.Value) && size(out.Value) <= largestView {
			p.views[out.Tensor] = view{n.At(out.Tensor, ir.Vars(len(out.Index))), n}
			p.nodes = append(p.nodes, n)
			return
		}
	}
	key := signature(n.Stage)
	first, repeated := p.seen[key]
	if !repeated {
		p.seen[key] = n
		p.nodes = append(p.nodes, n)
		return
	}
	first.absorbed = append(first.absorbed, n)
	for i, out := range n.Outputs {
		same := ir.Read(first.Outputs[i].Tensor, ir.Vars(len(out.Index))...)
		p.views[out.Tensor] = view{element: same}
		p.nodes = append(p.nodes, &node{Stage: newMap(out.Tensor, same, n.Sources)}) // in case it is a result
	}
}

func size(e *ir.Expr) int {
	n := 0
	ir.Walk(func(e *ir.Expr) {
		n++
		for _, a := range e.Index {
			eachTerm(a, func(ir.Term) { n++ })
		}
	}, e)
	return n
}

// eachTerm visits the terms of a, and those of its dividends before them.
func eachTerm(a ir.Affine, visit func(ir.Term)) {
	for _, t := range a.Terms {
		if t.Of != nil {
			eachTerm(*t.Of, visit)
		}
		visit(t)
	}
}

// signature is equal for stages that differ only in the names of their outputs.
func signature(s *ir.Stage) string {
	text := fmt.Append(nil, s.Loops)
	for _, out := range s.Outputs {
		text = fmt.Append(text, out.Tensor.Shape, out.Index, out.Init == nil)
	}
	for _, check := range s.Checks {
		text = fmt.Appendf(text, "%q", check.Message)
	}
	for _, e := range s.Exprs() {
		key := e.Key()
		text = append(text, key[:]...)
	}
	return string(text)
}
