package normal

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// largestView bounds the operations and index terms of a map that is inlined.
// Without it a chain of insertions would cost quadratic time, and a chain of
// transposes and reshapes exponential time.
const largestView = 200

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
		if n.signature != "" && !slices.ContainsFunc(n.inputs, p.isView) {
			p.add(n)
			continue
		}
		for _, s := range separate(n.Stage) {
			absorbed := slices.Clip(n.absorbed)
			whole := p.rewrite(s, &absorbed)
			// Folding can cut the ties between outputs, or leave a mere copy.
			for _, s := range separate(whole) {
				part := &node{absorbed: slices.Clip(absorbed), windowed: n.windowed, uncut: n.uncut}
				if !sameExprs(s, whole) {
					s = p.rewrite(s, &part.absorbed)
				}
				part.replace(s)
				part.signature = signature(s)
				p.add(part)
			}
		}
	}
	w.nodes = p.nodes
}

func (p *simplifier) isView(t *ir.Tensor) bool { return p.views[t].element != nil }

func sameExprs(a, b *ir.Stage) bool {
	return slices.EqualFunc(a.Exprs(), b.Exprs(), func(x, y *ir.Expr) bool { return x.Key() == y.Key() })
}

// rewrite simplifies the expressions of s, and appends the views that it inlines to absorbed.
func (p *simplifier) rewrite(s *ir.Stage, absorbed *[]*node) *ir.Stage {
	statements := s.Statements
	s = s.Map(func(e *ir.Expr, bounds ir.Bounds) *ir.Expr {
		inStatement := slices.ContainsFunc(statements, func(st ir.Statement) bool { return st.Value == e || st.Scatter == e })
		next := e.Rewrite(func(e *ir.Expr) *ir.Expr {
			if e = gatherAsRead(p.fold(e), bounds); inStatement && p.isView(e.Tensor) && !isPlain(p.views[e.Tensor]) {
				return e
			}
			return p.inline(e, absorbed)
		})
		if next = simplifyIndices(next, bounds); next == e {
			return e
		}
		return next.Rewrite(p.fold)
	})
	s.Checks = slices.DeleteFunc(s.Checks, func(c ir.Check) bool { return isConst(c.Cond) && c.Cond.Bits != 0 })
	return s
}

// inline replaces a read of a view by the view's element.
func (p *simplifier) inline(e *ir.Expr, absorbed *[]*node) *ir.Expr {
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
		*absorbed = append(*absorbed, v.origin)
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
	if n.IsNest() {
		p.nodes = append(p.nodes, n)
		return
	}
	if len(n.Outputs) == 1 && len(n.Checks) == 0 && isSmallMove(n.Outputs[0].Value) && n.IsMap() {
		p.views[n.Outputs[0].Tensor] = view{element(n.Stage), n}
		p.nodes = append(p.nodes, n)
		return
	}
	first, repeated := p.seen[n.signature]
	if !repeated {
		p.seen[n.signature] = n
		p.nodes = append(p.nodes, n)
		return
	}
	first.absorbed = append(first.absorbed, n)
	for i, out := range n.Outputs {
		same := ir.Read(first.Outputs[i].Tensor, ir.Vars(len(out.Index))...)
		p.views[out.Tensor] = view{element: same}
		p.nodes = append(p.nodes, newNode(newMap(out.Tensor, same, n.Sources))) // in case it is a result
	}
}

// isSmallMove reports whether e does no arithmetic on data, and is short even
// with its shared parts written out.
func isSmallMove(e *ir.Expr) bool {
	size := 0
	for stack := []*ir.Expr{e}; len(stack) > 0 && size <= largestView; size++ {
		e := stack[len(stack)-1]
		if e.Op != ir.OpRead && e.Op != ir.OpConst && e.Op != ir.OpIndex && e.Op != ir.OpGuard {
			return false
		}
		for _, a := range e.Index {
			eachTerm(a, func(ir.Term) { size++ })
		}
		stack = append(stack[:len(stack)-1], e.Args...)
	}
	return size <= largestView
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
	// The indices go into an expression, for the sake of its key.
	var indices []ir.Affine
	for _, l := range s.Loops {
		indices = append(indices, l.Lo, l.Hi)
	}
	text := []byte{byte(len(s.Loops))}
	for _, out := range s.Outputs {
		indices = slices.Concat(indices, out.Tensor.Shape, out.Index)
		text = fmt.Append(text, len(out.Index), out.Init == nil)
	}
	for _, check := range s.Checks {
		text = fmt.Appendf(text, "%q", check.Message)
	}
	for _, e := range append(s.Exprs(), ir.IndexValue(ir.Affine{}).WithIndex(indices)) {
		key := e.Key()
		text = append(text, key[:]...)
	}
	return string(text)
}
