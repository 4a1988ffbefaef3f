package normal

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// A survey is what one stage has to say about cuts.
type survey struct {
	uses   []use
	wanted []cut  // those that would make an index plainer
	pinned []axis // those that must not be cut
}

// A use is one index of a read or store.
type use struct {
	scope
	dim    axis
	index  ir.Affine
	stores bool
}

// A scope says what the variables of an index are.
type scope struct {
	owner  any // of the axes that they stand for
	bounds ir.Bounds
}

// variable returns the axis that the index is, apart from a constant.
func (u use) variable() (axis, bool) {
	id, plain := u.index.Plus(-u.index.Const).AsVar()
	return axis{u.owner, id}, plain
}

// isWindow reports whether an index moves with both a reduction and another loop.
func isWindow(s *ir.Stage, a ir.Affine) bool {
	loops := ir.LoopsOf(a)
	return loops.Len() > 1 && loops&s.Reductions() != 0 && loops&^s.Reductions() != 0
}

func hasWindow(s *ir.Stage) (found bool) {
	if s.Reductions() == 0 {
		return false
	}
	ir.Walk(func(e *ir.Expr) {
		found = found || e.Op == ir.OpRead && slices.ContainsFunc(e.Index, func(a ir.Affine) bool { return isWindow(s, a) })
	}, s.Exprs()...)
	return found
}

func surveyOf(n *node) *survey {
	v := &survey{}
	if n.IsNest() {
		v.pinNest(n)
		return v
	}
	for i, l := range n.Loops {
		if !l.Lo.Equal(ir.Affine{}) || ir.LoopsOf(l.Hi) != 0 || 2*len(n.Loops) > ir.MaxLoops {
			v.pinned = append(v.pinned, axis{n, i})
		}
	}
	points, values := scope{n, n.Bounds}, conditions(n.Checks)
	for _, out := range n.Outputs {
		values = append(values, out.Value)
		if out.Init != nil && !isConst(out.Init) {
			v.addExprs(scope{out.Tensor, (&ir.Stage{Loops: ir.Box(out.Tensor.Shape...)}).Bounds}, out.Init)
		}
		for d, a := range out.Index {
			v.addUse(use{points, axis{out.Tensor, d}, a, true})
		}
	}
	if v.addExprs(points, values...); n.uncut {
		v.wanted = nil
	}
	return v
}

func (v *survey) addExprs(in scope, roots ...*ir.Expr) {
	eachInScope(func(e *ir.Expr, bounds ir.Bounds) {
		here := scope{in.owner, bounds}
		for d, a := range e.Index {
			if e.Op == ir.OpRead {
				v.addUse(use{here, axis{e.Tensor, d}, a, false})
			} else {
				v.wantQuotientsGone(here, a)
			}
		}
		if e.Op == ir.OpGather {
			for d := range e.Args {
				v.pinned = append(v.pinned, axis{e.Tensor, d})
			}
		}
	}, in.bounds, roots...)
}

func (v *survey) addUse(u use) {
	v.uses = append(v.uses, u)
	if n, ok := u.owner.(*node); ok && n.windowed && isWindow(n.Stage, u.index) {
		v.pinned = append(v.pinned, u.dim)
		u.index.EachVar(func(id int) { v.pinned = append(v.pinned, axis{n, id}) })
		return
	}
	v.wantQuotientsGone(u.scope, u.index)
	for _, t := range u.index.Terms {
		finer := func(other ir.Term) bool { return other.Coef > 0 && other.Coef < t.Coef }
		if slices.ContainsFunc(u.index.Terms, finer) {
			v.wanted = append(v.wanted, cut{u.dim, t.Coef})
		}
	}
}

func (v *survey) wantQuotientsGone(in scope, a ir.Affine) {
	eachTerm(a, func(t ir.Term) {
		if t.Of != nil {
			cuts, _ := in.cutsToDivide(*t.Of, t.By)
			v.wanted = append(v.wanted, cuts...)
		}
	})
}
