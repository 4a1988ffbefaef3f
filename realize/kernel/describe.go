package kernel

import (
	"math/bits"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/internal/emit"
	"github.com/lawloom/lawloom/realize/internal/sizes"
)

// describe completes a body from its source: it expands that into primitives,
// drops the writes that nothing reads, and takes stock of what is left.
func (s *bodies) describe(b *Body) {
	needed := func(writes []emit.Write) []emit.Write {
		var kept []emit.Write
		for _, w := range writes {
			if s.isStored(b, w.Tensor) {
				kept = append(kept, emit.Write{Tensor: w.Tensor, Index: w.Index, Value: s.Graph.Primitives(w.Value)})
			}
		}
		return kept
	}
	src := b.source
	b.Code = emit.Body{Reductions: src.Reductions, Span: src.Span, Points: needed(src.Points), States: needed(src.States), After: needed(src.After)}
	for _, c := range src.Checks {
		b.Code.Checks = append(b.Code.Checks, ir.Check{Cond: s.Graph.Primitives(c.Cond), Message: c.Message})
	}
	for _, f := range src.Folds {
		b.Code.Folds = append(b.Code.Folds, emit.Fold{
			Init: s.Graph.Primitives(f.Init), Step: s.Graph.Primitives(f.Step), Identity: f.Identity, Merge: s.Graph.Primitives(f.Merge),
		})
	}
	b.Code.Known = s.rangesOf(b)
	b.takeStock(s.isa)
	b.cutLoop()
	b.Padding = paddingOf(b)
}

// isStored reports whether an output of a body is needed outside its registers.
func (s *bodies) isStored(b *Body, t *ir.Tensor) bool {
	carried := b.LastOnly && slices.ContainsFunc(b.source.States, func(w emit.Write) bool { return w.Tensor == t })
	if b.IsCopy() || carried || s.Graph.Escapes(t, b.Members) {
		return true
	}
	if b.Role == dataflow.Ordinary {
		return false
	}
	r := b.Members[0].Rewrite
	stored := slices.Contains(r.Finite, t) || r.Join != nil && slices.ContainsFunc(r.Join.State, func(s properties.JoinedState) bool { return s.Tensor == t })
	for _, n := range r.Nodes {
		ir.Walk(func(e *ir.Expr) { stored = stored || e.Op == ir.OpPrevious && e.Tensor == t }, n.Stage.Exprs()...)
	}
	return stored
}

// takeStock lists the accesses and counts the work of the body's code.
func (b *Body) takeStock(isa ir.ISA) {
	b.Selectors = 0
	b.Touches, b.Work, b.Divided, b.Chain, b.Folds = nil, nil, 0, 0, len(b.Code.Folds)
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
		b.Divided |= dividedIn(e.Index)
		if e.Tensor != nil {
			b.Touches = append(b.Touches, Access{Tensor: e.Tensor, Index: e.Index, Loops: loops, Guarded: guarded, Row: rowOf(e), Previous: e.Op == ir.OpPrevious})
		} else if len(e.Args) > 0 && !selects || e.Op == ir.OpIndex {
			b.count(Work{Loops: loops, Op: e.Op, Type: e.Type})
		}
		widest, seen[e.Key()] = max(widest, e.Type.Size()), depth
		return depth
	}
	for _, c := range b.Code.Checks {
		visit(c.Cond, 0, false)
	}
	for _, f := range b.Code.Folds {
		visit(f.Init, 0, false)
		b.Chain = max(b.Chain, visit(f.Step, b.Parallel()|b.Reductions, false))
	}
	for _, w := range slices.Concat(b.Code.Points, b.Code.States, b.Code.After) {
		visit(w.Value, b.Parallel(), false)
		b.Touches = append(b.Touches, Access{Tensor: w.Tensor, Index: w.Index, Loops: ir.LoopsOf(w.Index...), Write: true})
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
	return sizes.Reach(b.Sizes[bits.TrailingZeros64(uint64(loops))]) <= longestSelector && (e.Args[0].Loops()|e.Args[1].Loops()).Len() > 1
}

func (b *Body) count(w Work) {
	i := slices.IndexFunc(b.Work, func(old Work) bool { return old.Loops == w.Loops && old.Op == w.Op && old.Type == w.Type })
	if i < 0 {
		i, b.Work = len(b.Work), append(b.Work, w)
	}
	b.Work[i].Count++
}

// rangesOf returns what a body preserves of its gathers' indices and its integer divisors.
func (s *bodies) rangesOf(b *Body) map[ir.Key]properties.Interval {
	ranges := map[ir.Key]properties.Interval{}
	bounds := func(l int) (lo, hi int, ok bool) {
		return 0, b.Extents[l] - 1, b.Extents[l] > 0 && b.Sizes[l].IsFixed()
	}
	ir.Walk(func(e *ir.Expr) {
		checked := e.Args
		if dataflow.Divides(e) {
			checked = checked[1:]
		} else if e.Op != ir.OpGather {
			return
		}
		for _, x := range checked {
			ranges[s.Graph.Primitives(x).Key()] = s.Graph.Algebra.Range(x, bounds)
		}
	}, b.source.Exprs()...)
	return ranges
}

// dividedIn returns the loops with which some indices do not move in even steps.
func dividedIn(index []ir.Affine) (divided ir.LoopSet) {
	for l := range ir.LoopsOf(index...).All {
		if slices.ContainsFunc(index, func(a ir.Affine) bool { _, linear := a.Stride(l); return !linear }) {
			divided |= 1 << l
		}
	}
	return divided
}

func rowOf(e *ir.Expr) (row ir.LoopSet) {
	last := len(e.Args) - 1
	if e.Op != ir.OpGather || last < 0 || e.Args[last].Op != ir.OpIndex {
		return 0
	}
	for _, t := range e.Args[last].Index[0].Terms {
		if t.Kind == ir.TermVar && t.Coef == 1 {
			row |= 1 << t.ID
		}
	}
	for _, arg := range e.Args[:last] {
		row &^= arg.Loops()
	}
	return row
}
