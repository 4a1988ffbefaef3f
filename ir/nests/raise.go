package nests

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
)

// boxOf returns the loops of statements that are together a map or a fold, or nil.
//
// They are one if they share all their loops, which run over a box; each tensor
// is stored at one index, whose dimensions follow distinct loops; those loops are
// the same for all; and a value that was stored is read only at that index.
func boxOf(statements []ir.Statement, dependences []poly.Dependence) []ir.Loop {
	first, index := &statements[0], map[*ir.Tensor][]ir.Affine{}
	for _, st := range statements {
		known, stored := index[st.Tensor]
		if index[st.Tensor] = st.Index; stored && !ir.SameIndex(known, st.Index) {
			return nil
		}
		together := len(st.Loops) == len(first.Loops) && poly.Shared(st.Place, first.Place) == len(st.Loops) && ir.SameIndex(st.Where, first.Where)
		if !together || st.Scatter != nil || !followsLoops(st.Index) || ir.LoopsOf(st.Index...) != ir.LoopsOf(first.Index...) {
			return nil
		}
	}
	for _, d := range dependences {
		if d.FromWrite && !d.ToWrite && !ir.SameIndex(d.ToIndex, index[d.Tensor]) {
			return nil
		}
	}
	return rectangle(first)
}

// followsLoops reports whether each dimension moves with one loop of its own, one element at a time, or stands still.
func followsLoops(index []ir.Affine) bool {
	var used ir.LoopSet
	for _, a := range index {
		loops := ir.LoopsOf(a)
		for id := range loops.All {
			if stride, _ := a.Stride(id); stride*stride != 1 || loops.Len() > 1 || used.Has(id) {
				return false
			}
		}
		used |= loops
	}
	return true
}

// rectangle returns the points of a statement as loops that are independent of each other, or nil.
func rectangle(st *ir.Statement) []ir.Loop {
	box, domain := make([]ir.Loop, len(st.Loops)), points(st)
	for id, l := range st.Loops {
		if len(st.Where) > 0 || ir.LoopsOf(l.Lo, l.Hi) != 0 {
			lo, hi := domain.Range(ir.Var(id))
			if lo == -poly.Unbounded || hi == poly.Unbounded {
				return nil
			}
			l = ir.Loop{Lo: ir.Fixed(lo), Hi: ir.Fixed(hi + 1)}
		}
		if box[id] = l; !poly.Sizes(l.Lo, l.Hi).Implies(l.Hi.Sub(l.Lo)) {
			return nil
		}
	}
	if !isCovered(points(&ir.Statement{Loops: box}), []poly.Set{st.Domain()}) {
		return nil
	}
	return box
}

// A patch is a box of a larger tensor, computed as a tensor of its own.
type patch struct {
	*ir.Tensor
	corner []ir.Affine
}

// at returns the patch's element at an index of the larger tensor, and the conditions under which it has one.
func (p patch) at(index []ir.Affine) (e *ir.Expr, inside []ir.Affine) {
	own := make([]ir.Affine, len(index))
	for dim, a := range index {
		own[dim] = a.Sub(p.corner[dim])
		inside = append(inside, own[dim], p.Shape[dim].Sub(own[dim]).Plus(-1))
	}
	return ir.Read(p.Tensor, own...), inside
}

// read returns t[index] at some points, straight from its patch if they stay inside that.
func (q *sequence) read(t *ir.Tensor, index []ir.Affine, at poly.Set) *ir.Expr {
	if p, ok := q.patches[t]; ok {
		if e, inside := p.at(index); isCovered(at, []poly.Set{inside}) {
			return e
		}
	}
	return ir.Read(t, index...)
}

// raise adds a part as a regular stage. Its loops are those of the first
// statement's index, and then the reductions in their own order.
func (q *sequence) raise(p part) {
	first, s := &p.statements[0], &ir.Stage{}
	vars := make([]ir.Affine, len(p.box))
	open := func(id int) {
		l := p.box[id]
		vars[id] = l.Lo.Add(ir.Var(len(s.Loops)))
		s.Loops = append(s.Loops, ir.Loop{Hi: l.Hi.Sub(l.Lo)})
	}
	for _, a := range first.Index {
		for id := range ir.LoopsOf(a).All {
			open(id)
		}
	}
	for id := range p.box {
		if !ir.LoopsOf(first.Index...).Has(id) {
			open(id)
		}
	}
	// The statements take turns, so each sees what those before it have made of the state.
	state := map[ir.Key]*ir.Expr{}
	var stores []ir.Statement
	for _, st := range p.statements {
		if key := ir.Read(st.Tensor, st.Index...).Key(); state[key] == nil {
			state[key], stores = ir.Acc(st.Tensor.Type, len(stores)), append(stores, st)
		}
	}
	for _, st := range p.statements {
		state[ir.Read(st.Tensor, st.Index...).Key()] = q.latest(&st, st.Value, state)
		s.Sources = append(s.Sources, st.Source)
	}
	s.Sources = append(slices.Compact(s.Sources), q.partOf()...)
	q.stages = append(q.stages, s)
	for _, st := range stores {
		out := q.output(st.Tensor, ir.SubstAll(st.Index, vars), s.Loops)
		out.Value = state[ir.Read(st.Tensor, st.Index...).Key()].Subst(vars)
		s.Outputs = append(s.Outputs, out)
	}
}

// output returns where a regular stage stores t[index], and makes the next
// version of t: that output, or else a map that lays it over the last version.
func (q *sequence) output(t *ir.Tensor, index []ir.Affine, loops []ir.Loop) (out ir.Output) {
	old, next := q.current[t], q.nextVersion(t)
	q.current[t] = next
	corner, shape := slices.Clone(index), slices.Repeat(ir.Shape(1), len(index))
	place, turn := make([]ir.Affine, len(index)), ir.Vars(len(index))
	out.Index = make([]ir.Affine, len(index))
	for dim, a := range index {
		for id := range ir.LoopsOf(a).All {
			stride, _ := a.Stride(id)
			corner[dim], shape[dim], out.Index[dim] = a.Sub(ir.Var(id).Times(stride)), loops[id].Hi, ir.Var(id)
			if stride < 0 {
				turn[dim] = shape[dim].Sub(ir.Var(dim)).Plus(-1)
				corner[dim] = corner[dim].Sub(shape[dim]).Plus(1)
			}
		}
		place[dim] = corner[dim].Add(turn[dim])
	}
	out.Init = q.read(old, place, points(&ir.Statement{Loops: ir.Box(shape...)}))
	if ir.SameIndex(shape, t.Shape) && ir.SameIndex(place, ir.Vars(len(place))) {
		out.Tensor = next
		return out
	}
	out.Tensor = q.names.like(t, shape)
	p := patch{q.names.like(t, shape), corner}
	e, inside := p.at(ir.Vars(len(index)))
	q.patches[next] = p
	q.stages = append(q.stages,
		ir.NewMap(p.Tensor, ir.Read(out.Tensor, turn...), q.partOf()...),
		ir.NewMap(next, ir.Guard(inside, e, ir.Read(old, ir.Vars(len(index))...)), q.partOf()...))
	return out
}
