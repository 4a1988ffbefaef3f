package normal

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// An axis is a loop of a stage or a dimension of a tensor.
type axis struct {
	owner any // a *node or an *ir.Tensor
	at    int
}

// A recutting says what becomes of the axes of each owner that has one which changes.
type recutting map[any]fates

// The fates of an owner's axes are 0 for one that stays, c > 1 for one that is
// split in two, the inner of size c, and dropped for one of size 1 that goes.
// None changes row-major order, nor the order of a stage's points.
type fates []int

const dropped = 1

func (f fates) of(at int) int {
	if at < len(f) {
		return f[at]
	}
	return 0
}

func (cuts recutting) get(a axis) int { return cuts[a.owner].of(a.at) }

func (cuts recutting) set(a axis, fate int) {
	f := cuts[a.owner]
	f = append(f, make(fates, max(a.at+1-len(f), 0))...)
	if f[a.at] = fate; slices.Max(f) == 0 {
		delete(cuts, a.owner)
	} else {
		cuts[a.owner] = f
	}
}

func (cuts recutting) dropUnits(owner any, loops []ir.Loop) {
	for i, l := range slices.Backward(loops) {
		if l.Hi.Equal(l.Lo.Plus(1)) {
			cuts.set(axis{owner, i}, dropped)
		}
	}
}

// dropUnitAxes removes the loops and dimensions of size 1, and reports whether there were any.
func (w *work) dropUnitAxes() bool {
	cuts, gathered := recutting{}, []axis{}
	consider := func(t *ir.Tensor) {
		if hasUnitDimension(t) && cuts[t] == nil {
			cuts.dropUnits(t, ir.Box(t.Shape...))
		}
	}
	for _, port := range w.args {
		consider(port.Tensor)
	}
	for _, n := range w.nodes {
		cuts.dropUnits(n, n.Loops)
		for _, out := range n.Outputs {
			consider(out.Tensor)
		}
		for _, t := range n.inputs {
			consider(t)
		}
		if slices.ContainsFunc(n.inputs, hasUnitDimension) {
			gathered = append(gathered, gatheredAxes(n.Stage)...)
		}
	}
	for _, a := range gathered {
		cuts.set(a, 0)
	}
	return w.recut(cuts)
}

func hasUnitDimension(t *ir.Tensor) bool { return slices.ContainsFunc(t.Shape, ir.Fixed(1).Equal) }

// gatheredAxes returns the dimensions whose index is computed, and so must be checked.
func gatheredAxes(s *ir.Stage) (axes []axis) {
	ir.Walk(func(e *ir.Expr) {
		for d, arg := range e.Args {
			if e.Op == ir.OpGather && (!isConst(arg) || arg.Bits != 0) {
				axes = append(axes, axis{e.Tensor, d})
			}
		}
	}, s.Exprs()...)
	return axes
}

// loops returns what becomes of the loops of an owner, and the old variables
// in terms of the new ones, which are nil if nothing changes.
func (cuts recutting) loops(owner any, old []ir.Loop) (loops []ir.Loop, vars []ir.Affine) {
	own := cuts[owner]
	if own == nil {
		return old, nil
	}
	loops, vars = make([]ir.Loop, 0, len(old)), make([]ir.Affine, 0, len(old))
	for i, l := range old {
		c, next := own.of(i), ir.Var(len(loops))
		l = ir.Loop{Lo: l.Lo.Subst(vars), Hi: l.Hi.Subst(vars)}
		switch c {
		case 0:
			loops, vars = append(loops, l), append(vars, next)
		case dropped:
			vars = append(vars, l.Lo)
		default:
			vars = append(vars, next.Times(c).Add(ir.Var(len(loops)+1)))
			loops = append(loops, ir.Box(l.Hi.FloorDiv(c), ir.Fixed(c))...)
		}
	}
	return loops, vars
}

// index returns where an element of t is once t is recut.
func (cuts recutting) index(t *ir.Tensor, old []ir.Affine) []ir.Affine {
	index, own := make([]ir.Affine, 0, len(old)), cuts[t]
	for d, a := range old {
		switch c := own.of(d); c {
		case 0:
			index = append(index, a)
		case dropped:
		default:
			index = append(index, a.FloorDiv(c), a.Mod(c))
		}
	}
	return index
}

// A recutter applies a recutting to a whole graph.
type recutter struct {
	cuts    recutting
	tensors map[*ir.Tensor]*ir.Tensor
}

// recut applies the cuts, and reports whether there are any.
func (w *work) recut(cuts recutting) bool {
	if len(cuts) == 0 {
		return false
	}
	r := recutter{cuts, map[*ir.Tensor]*ir.Tensor{}}
	for _, ports := range [][]ir.Port{w.args, w.results} {
		for i := range ports {
			ports[i].Tensor = r.tensor(ports[i].Tensor)
		}
	}
	for _, n := range w.nodes {
		if cuts[n] != nil || slices.ContainsFunc(n.inputs, r.changes) ||
			slices.ContainsFunc(n.Outputs, func(out ir.Output) bool { return r.changes(out.Tensor) }) {
			n.replace(r.stage(n))
		}
	}
	return true
}

func (r recutter) changes(t *ir.Tensor) bool { return r.cuts[t] != nil }

func (r recutter) tensor(old *ir.Tensor) *ir.Tensor {
	if !r.changes(old) {
		return old
	}
	if r.tensors[old] == nil {
		t := *old
		t.Shape = nil
		dims, _ := r.cuts.loops(old, ir.Box(old.Shape...))
		for _, l := range dims {
			t.Shape = append(t.Shape, l.Hi)
		}
		r.tensors[old] = &t
	}
	return r.tensors[old]
}

// stage returns the node's stage in the new axes. Its expressions are left to be simplified.
func (r recutter) stage(n *node) *ir.Stage {
	if n.IsNest() {
		return r.nest(n.Stage)
	}
	loops, vars := r.cuts.loops(n, n.Loops)
	s := &ir.Stage{Loops: loops, Sources: n.Sources}
	for _, out := range n.Outputs {
		next := ir.Output{Tensor: r.tensor(out.Tensor), Value: r.expr(out.Value, vars)}
		next.Index = simplified(r.cuts.index(out.Tensor, substituted(out.Index, vars)), s.Bounds)
		if out.Init != nil {
			_, coordinates := r.cuts.loops(out.Tensor, ir.Box(out.Tensor.Shape...))
			next.Init = r.expr(out.Init, coordinates)
		}
		s.Outputs = append(s.Outputs, next)
	}
	for _, check := range n.Checks {
		s.Checks = append(s.Checks, ir.Check{Cond: r.expr(check.Cond, vars), Message: check.Message})
	}
	return s
}

func substituted(index, vars []ir.Affine) []ir.Affine {
	if vars == nil {
		return index
	}
	return ir.SubstAll(index, vars)
}

func (r recutter) expr(e *ir.Expr, vars []ir.Affine) *ir.Expr {
	return e.Rewrite(func(e *ir.Expr) *ir.Expr {
		reshaped := e.Tensor != nil && r.changes(e.Tensor)
		switch {
		case reshaped && e.Op == ir.OpGather:
			var args []*ir.Expr
			for d, arg := range e.Args {
				if r.cuts.get(axis{e.Tensor, d}) != dropped { // none is split
					args = append(args, arg)
				}
			}
			return ir.Gather(r.tensor(e.Tensor), args...)
		case reshaped:
			return ir.Read(r.tensor(e.Tensor), r.cuts.index(e.Tensor, substituted(e.Index, vars))...)
		case len(e.Index) > 0 && vars != nil:
			return e.WithIndex(ir.SubstAll(e.Index, vars))
		}
		return e
	})
}
