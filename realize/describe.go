package realize

import (
	"math/bits"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/elementary"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize/internal/emit"
)

// describe completes a body from its source: it expands that into primitives,
// drops the writes that nothing reads, and takes stock of what is left.
func (s *Schedule) describe(b *Body) {
	needed := func(writes []emit.Write) []emit.Write {
		var kept []emit.Write
		for _, w := range writes {
			if s.isStored(b, w.Tensor) {
				kept = append(kept, emit.Write{Tensor: w.Tensor, Index: w.Index, Value: s.space.primitives(w.Value)})
			}
		}
		return kept
	}
	src := b.source
	b.code = emit.Body{Reductions: src.Reductions, Span: src.Span, Points: needed(src.Points), States: needed(src.States), After: needed(src.After)}
	for _, c := range src.Checks {
		b.code.Checks = append(b.code.Checks, ir.Check{Cond: s.space.primitives(c.Cond), Message: c.Message})
	}
	for _, f := range src.Folds {
		b.code.Folds = append(b.code.Folds, emit.Fold{
			Init: s.space.primitives(f.Init), Step: s.space.primitives(f.Step), Identity: f.Identity, Merge: s.space.primitives(f.Merge),
		})
	}
	b.code.Known = s.space.rangesOf(b)
	b.takeStock(s.space.Target.ISA)
}

// isStored reports whether an output of a body is needed outside its registers.
func (s *Schedule) isStored(b *Body, t *ir.Tensor) bool {
	carried := b.lastOnly && slices.ContainsFunc(b.source.States, func(w emit.Write) bool { return w.Tensor == t })
	if b.IsCopy() || carried || s.escapes(t, b.members) {
		return true
	}
	if b.role == ordinary {
		return false
	}
	r := b.members[0].rewrite
	stored := slices.Contains(r.finite, t) || r.join != nil && slices.ContainsFunc(r.join.State, func(s properties.JoinedState) bool { return s.Tensor == t })
	for _, n := range r.nodes {
		ir.Walk(func(e *ir.Expr) { stored = stored || e.Op == ir.OpPrevious && e.Tensor == t }, n.Stage.Exprs()...)
	}
	return stored
}

// mostExpanded is how many expansions are remembered. A search leaves most of them behind as it moves on.
const mostExpanded = 1 << 14

// primitives returns an expression as the code generator takes it. Nil stays nil.
func (d *derived) primitives(e *ir.Expr) *ir.Expr {
	if len(d.expanded) > mostExpanded {
		clear(d.expanded)
	}
	return d.expand(e)
}

// expand remembers every subexpression, since a body shares most of its own with the one that it grew from.
func (d *derived) expand(e *ir.Expr) *ir.Expr {
	if e != nil && d.expanded[e] == nil {
		args := make([]*ir.Expr, len(e.Args))
		for i, arg := range e.Args {
			args[i] = d.expand(arg)
		}
		d.expanded[e] = elementary.ExpandRoot(compareByGuards(e.WithArgs(args...)))
	}
	return d.expanded[e]
}

// compareByGuards turns a comparison of indices into a guard, which needs no 64-bit lanes.
func compareByGuards(e *ir.Expr) *ir.Expr {
	if len(e.Args) != 2 || e.Args[0].Op != ir.OpIndex && e.Args[1].Op != ir.OpIndex {
		return e
	}
	x, xSmall := asIndex(e.Args[0])
	y, ySmall := asIndex(e.Args[1])
	holds := func(conds ...ir.Affine) *ir.Expr { return ir.Guard(conds, ir.Const(ir.I1, 1), ir.Const(ir.I1, 0)) }
	switch {
	case !xSmall || !ySmall:
		return e
	case e.Op == ir.OpAdd:
		return ir.IndexValue(x.Add(y))
	case e.Op == ir.OpSub:
		return ir.IndexValue(x.Sub(y))
	case e.Op == ir.OpLt:
		return holds(y.Sub(x).Plus(-1))
	case e.Op == ir.OpLe:
		return holds(y.Sub(x))
	case e.Op == ir.OpEq:
		return holds(y.Sub(x), x.Sub(y))
	}
	return e
}

// asIndex returns e as an index, if it is one or a constant too small to overflow one.
func asIndex(e *ir.Expr) (ir.Affine, bool) {
	if e.Op == ir.OpIndex {
		return e.Index[0], true
	}
	n := int(e.Bits)
	return ir.Fixed(n), e.Op == ir.OpConst && n == int(int32(n))
}

// takeStock lists the accesses and counts the work of the body's code.
func (b *Body) takeStock(isa ir.ISA) {
	b.Selectors = 0
	b.accesses, b.Work, b.divided, b.Chain, b.Folds = nil, nil, 0, 0, len(b.code.Folds)
	widest, seen := 4, map[ir.Key]int{} // an expression's distance from an accumulator
	var visit func(e *ir.Expr, withState ir.LoopSet, guarded bool) int
	visit = func(e *ir.Expr, withState ir.LoopSet, guarded bool) int {
		if depth, ok := seen[e.Key()]; ok {
			return depth
		}
		depth, loops, selects := 0, e.Loops(), b.selects(e)
		if selects {
			b.Selectors |= ir.LoopsOf(e.Index...)
		}
		for _, arg := range e.Args {
			if d := visit(arg, withState, guarded || e.Op == ir.OpGuard && !selects); arg.UsesAcc() {
				depth, loops = max(depth, d+1), withState
			}
		}
		for l := range ir.LoopsOf(e.Index...).All {
			if slices.ContainsFunc(e.Index, func(a ir.Affine) bool { _, linear := a.Stride(l); return !linear }) {
				b.divided |= 1 << l
			}
		}
		if e.Tensor != nil {
			b.accesses = append(b.accesses, Access{tensor: e.Tensor, Index: e.Index, Loops: loops, Guarded: guarded, previous: e.Op == ir.OpPrevious})
		} else if len(e.Args) > 0 && !selects || e.Op == ir.OpIndex {
			b.count(Work{Loops: loops, Op: e.Op, Type: e.Type})
		}
		widest, seen[e.Key()] = max(widest, e.Type.Size()), depth
		return depth
	}
	for _, c := range b.code.Checks {
		visit(c.Cond, 0, false)
	}
	for _, f := range b.code.Folds {
		visit(f.Init, 0, false)
		b.Chain = max(b.Chain, visit(f.Step, b.parallel()|b.Reductions, false))
	}
	for _, w := range slices.Concat(b.code.Points, b.code.States, b.code.After) {
		visit(w.Value, b.parallel(), false)
		b.accesses = append(b.accesses, Access{tensor: w.Tensor, Index: w.Index, Loops: ir.LoopsOf(w.Index...), Write: true})
	}
	b.MaxLanes = isa.VectorBytes() / widest
}

// longestSelector is the most formulas that one loop may choose among and still count as a selector.
const longestSelector = 8

// selects reports whether e chooses between two formulas by one short parallel loop alone.
func (b *Body) selects(e *ir.Expr) bool {
	loops := ir.LoopsOf(e.Index...)
	if e.Op != ir.OpGuard || loops.Len() != 1 || loops&b.Reductions != 0 || e.Args[1].Op == ir.OpConst {
		return false
	}
	return reach(b.sizes[bits.TrailingZeros64(uint64(loops))]) <= longestSelector && (e.Args[0].Loops()|e.Args[1].Loops()).Len() > 1
}

func (b *Body) count(w Work) {
	i := slices.IndexFunc(b.Work, func(old Work) bool { return old.Loops == w.Loops && old.Op == w.Op && old.Type == w.Type })
	if i < 0 {
		i, b.Work = len(b.Work), append(b.Work, w)
	}
	b.Work[i].Count++
}

// mapBody returns the body that stores value, which is over t's own coordinates, throughout t.
func (s *Schedule) mapBody(t *ir.Tensor, value *ir.Expr) *Body {
	extents, _ := t.Sizes()
	b := &Body{Name: t.Name, Extents: extents, sizes: t.Shape, StreamLoop: -1}
	b.free, b.tileable = b.parallel(), b.parallel()
	b.source.Points = []emit.Write{{Tensor: t, Index: ir.Vars(len(extents)), Value: value}}
	s.describe(b)
	return b
}
