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

// A recutting says what becomes of each axis. One that it does not list stays.
// One listed with c > 1 is split in two, the inner of size c, and one listed
// with dropped has size 1 and goes. Neither changes row-major order, nor the
// order of a stage's points.
type recutting map[axis]int

const dropped = 1

func (cuts recutting) dropUnits(owner any, loops []ir.Loop) {
	for i, l := range loops {
		if l.Hi.Equal(l.Lo.Plus(1)) {
			cuts[axis{owner, i}] = dropped
		}
	}
}

// dropUnitAxes removes the loops and dimensions of size 1, and reports whether there were any.
func (w *work) dropUnitAxes() bool {
	cuts, gathered := recutting{}, []axis{}
	consider := func(t *ir.Tensor) {
		if hasUnitDimension(t) {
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
		delete(cuts, a)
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
	loops, vars = make([]ir.Loop, 0, len(old)), make([]ir.Affine, 0, len(old))
	changed := false
	for i, l := range old {
		c, next := cuts[axis{owner, i}], ir.Var(len(loops))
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
		changed = changed || c != 0
	}
	if !changed {
		return old, nil
	}
	return loops, vars
}

// index returns where an element of t is once t is recut.
func (cuts recutting) index(t *ir.Tensor, old []ir.Affine) []ir.Affine {
	index := make([]ir.Affine, 0, len(old))
	for d, a := range old {
		switch c := cuts[axis{t, d}]; c {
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
	owners  map[any]bool // of the axes that change
	tensors map[*ir.Tensor]*ir.Tensor
}

// recut applies the cuts, and reports whether there are any.
func (w *work) recut(cuts recutting) bool {
	if len(cuts) == 0 {
		return false
	}
	r := recutter{cuts, map[any]bool{}, map[*ir.Tensor]*ir.Tensor{}}
	for a := range cuts {
		r.owners[a.owner] = true
	}
	for _, ports := range [][]ir.Port{w.args, w.results} {
		for i := range ports {
			ports[i].Tensor = r.tensor(ports[i].Tensor)
		}
	}
	for _, n := range w.nodes {
		if r.owners[n] || slices.ContainsFunc(n.inputs, r.changes) ||
			slices.ContainsFunc(n.Outputs, func(out ir.Output) bool { return r.changes(out.Tensor) }) {
			n.replace(r.stage(n))
		}
	}
	return true
}

func (r recutter) changes(t *ir.Tensor) bool { return r.owners[t] }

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
				if r.cuts[axis{e.Tensor, d}] != dropped { // none is split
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
