package emit

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
)

// A context is what an expression is evaluated under, besides the current point.
type context struct {
	mask  *loop.Value // the lanes that the enclosing guards select, or nil for all
	loops ir.LoopSet  // the loops that this mask uses
	// decided holds the loops of the guards that were decided for this copy.
	// They may go the other way for its neighbours.
	decided ir.LoopSet
	state   *state
}

// A state binds accumulators, and remembers the values made from them.
type state struct {
	acc, param []*loop.Value
	scope
}

// A valueKey names the value of an expression at the copies of the loops that it uses.
type valueKey struct {
	expr   ir.Key
	loops  ir.LoopSet
	copies int
	mask   *loop.Value
}

// eval returns the value of x at the current point.
func (e *emitter) eval(x *ir.Expr, in context) *loop.Value {
	switch x.Op {
	case ir.OpAcc:
		return in.state.acc[x.Bits]
	case ir.OpParam:
		return in.state.param[x.Bits]
	case ir.OpConst:
		in = context{}
	default:
	}
	loops := x.Loops() | in.loops
	key, at := e.key(x, loops, in), e.home(loops)
	memo := at
	if in.state != nil && (x.UsesAcc() || in.state.param != nil || e.inOrder) {
		at, memo, loops = e.scope, &in.state.scope, 1<<len(e.cursors)-1
	}
	if v := memo.recall(key); v != nil {
		return v
	}
	return memo.remember(key, e.compute(x, in, at, loops))
}

func (e *emitter) key(x *ir.Expr, loops ir.LoopSet, in context) valueKey {
	key := valueKey{expr: x.Key(), loops: loops, mask: in.mask}
	for l := range loops.All {
		key.copies = key.copies*e.Unroll[l] + e.copy[l]
	}
	return key
}

// home returns the outermost scope in which the loops are open.
func (e *emitter) home(loops ir.LoopSet) *scope {
	home := e.root
	for l := range loops.All {
		if s := e.cursors[l].scope; s.depth > home.depth {
			home = s
		}
	}
	return home
}

// compute adds the statements for x, which varies with the loops, to a scope.
func (e *emitter) compute(x *ir.Expr, in context, at *scope, loops ir.LoopSet) *loop.Value {
	t := loop.Type{Elem: x.Type, Lanes: e.Lanes}
	active := func() *loop.Value {
		if e.Lane >= 0 && loops.Has(e.Lane) {
			return at.and(in.mask, e.tailMask())
		}
		return in.mask
	}
	switch x.Op {
	case ir.OpConst:
		return at.add(loop.Value{Kind: loop.Splat, Type: t, Bits: x.Bits})
	case ir.OpIndex:
		offset, stride := e.acrossLanes(e.position(x.Index[0]))
		return at.add(loop.Value{Kind: loop.Ramp, Type: t, Access: loop.Access{Offset: offset, Stride: stride}})
	case ir.OpFirstBlock:
		if e.Fresh.Buffer != nil {
			return at.flagIs(e.Fresh, 1, e.Lanes)
		}
		return e.holds(at, e.First)
	case ir.OpRead, ir.OpPrevious:
		return e.load(x, in, at, active)
	case ir.OpGather:
		return e.gather(x, in, at, active())
	case ir.OpGuard:
		return e.guard(x, in, at)
	default:
	}
	args := make([]*loop.Value, len(x.Args))
	for i, arg := range x.Args {
		args[i] = e.eval(arg, in)
	}
	if MayDivideByZero(x) && !e.within(x.Args[1], 1, math.Inf(1)) && !e.within(x.Args[1], math.Inf(-1), -1) {
		zero := at.apply(ir.OpEq, ir.I1, args[1], e.eval(ir.Const(x.Type, 0), in))
		e.failIf(at, at.and(zero, active()), "integer division by zero")
	}
	return at.apply(x.Op, x.Type, args...)
}

// within reports whether an integer is known to lie between two bounds, both included.
func (e *emitter) within(x *ir.Expr, lo, hi float64) bool {
	r, known := e.Known[x.Key()]
	return known && lo <= r.Lo && r.Hi <= hi
}

// MayDivideByZero reports whether x is an integer division that has to be checked.
func MayDivideByZero(x *ir.Expr) bool {
	return (x.Op == ir.OpDiv || x.Op == ir.OpDivU) && !x.Type.IsFloat() && (x.Args[1].Op != ir.OpConst || x.Args[1].Bits == 0)
}

// guard evaluates each side under the mask of the lanes that take it.
func (e *emitter) guard(x *ir.Expr, in context, at *scope) *loop.Value {
	conds := make([]ir.Affine, len(x.Index))
	for i, c := range x.Index {
		conds[i] = e.position(c).Simplify(e.bounds)
	}
	// What is read under a condition must stay within the loops that decide it,
	// unless those are unrolled whole and so are no loops at all.
	if slices.ContainsFunc(conds, func(c ir.Affine) bool { return !c.IsFixed() }) {
		in.loops |= ir.LoopsOf(x.Index...)
	}
	in.decided |= ir.LoopsOf(x.Index...)
	conds, possible := e.undecided(conds)
	switch {
	case !possible:
		return e.eval(x.Args[1], in)
	case len(conds) == 0:
		return e.eval(x.Args[0], in)
	}
	where := e.home(in.loops)
	var mask *loop.Value
	for _, c := range conds {
		mask = where.and(mask, e.holds(where, c))
	}
	inside, outside := in, in
	inside.mask = where.and(in.mask, mask)
	if x.Args[1].Op != ir.OpConst {
		outside.mask = where.and(in.mask, where.apply(ir.OpNot, ir.I1, mask))
	}
	taken := e.eval(x.Args[0], inside)
	if other := x.Args[1]; other.Op == ir.OpConst && other.Bits == 0 {
		if x.Args[0].Op == ir.OpRead {
			return taken // a masked load is zero elsewhere
		}
		if x.Type == ir.I1 && x.Args[0].Op == ir.OpConst && x.Args[0].Bits == 1 {
			return mask
		}
	}
	return at.apply(ir.OpSelect, x.Type, mask, taken, e.eval(x.Args[1], outside))
}

// holds returns the lanes in which a condition is >= 0. They are a prefix or a
// suffix, since the condition is linear in the lane.
func (e *emitter) holds(at *scope, cond ir.Affine) *loop.Value {
	switch first, stride := e.acrossLanes(cond); {
	case stride < 0:
		return e.prefix(at, first.FloorDiv(-stride).Plus(1))
	case stride > 0:
		return at.apply(ir.OpNot, ir.I1, e.prefix(at, first.FloorDiv(stride).Times(-1)))
	default:
		return e.prefix(at, first.Plus(1).Times(e.Lanes))
	}
}

func (e *emitter) prefix(at *scope, n ir.Affine) *loop.Value {
	return at.add(loop.Value{Kind: loop.Prefix, Type: loop.Type{Elem: ir.I1, Lanes: e.Lanes}, Access: loop.Access{Offset: n}})
}

// tailMask returns the lanes that are within the range at the current point, or nil for all.
func (e *emitter) tailMask() *loop.Value {
	if e.Lane < 0 || e.copy[e.Lane] != e.cursors[e.Lane].copies-1 {
		return nil
	}
	return e.cursors[e.Lane].mask
}

// position returns an index of the nest at the current point, in the
// program's variables and the lane.
func (e *emitter) position(a ir.Affine) ir.Affine {
	return a.Replace(func(kind ir.TermKind, l int) ir.Affine {
		if kind == ir.TermSymbol {
			return ir.Symbol(l)
		}
		at := e.cursors[l].base.Plus(e.copy[l] * e.width(l))
		if l == e.Lane {
			return at.Add(ir.Var(e.laneVar))
		}
		return at
	})
}

// acrossLanes splits a position into its value in lane 0 and its step from lane to lane.
func (e *emitter) acrossLanes(a ir.Affine) (first ir.Affine, stride int) {
	a = a.Simplify(e.bounds)
	stride, linear := a.Stride(e.laneVar)
	if !linear {
		panic("emit: lanes lie along a loop that an index divides: " + a.String())
	}
	return a.Sub(ir.Var(e.laneVar).Times(stride)), stride
}
