package polyhedral

// A statement's innermost loops go to the one code generator, as a box: a map
// or a fold with its lanes and its register tile. Where the domain cuts the
// box, as a diagonal does, or a dependence lies within it, its outermost loop
// becomes a plain one and the rest is tried again.

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
	"github.com/lawloom/lawloom/realize/internal/emit"
)

// A Writer adds nests to a program.
type Writer struct {
	*emit.Builder
	View      func(*ir.Tensor) *emit.View
	Registers int
}

// A position is the loops that are open: their variables in the program, and what they make sure of.
type position struct {
	vars  []ir.Affine
	known poly.Set
}

// Write adds the loops of a nest. Each outermost one is in a loop of one
// iteration, which shows that it shares no value with the others.
func (w Writer) Write(n *Schedule) {
	for _, child := range Children(n.Inside(nil, -1), 0) {
		w.For(ir.Affine{}, ir.Fixed(1), func(ir.Affine) { w.body(n, child, position{}) })
	}
}

func (w Writer) body(n *Schedule, statements []*Statement, at position) {
	for _, child := range Children(statements, len(at.vars)) {
		if len(child) > 1 {
			w.loop(n, child, at)
			continue
		}
		s, depth := child[0], len(at.vars)
		conditions := s.untested(depth, at.known)
		w.If(ir.SubstAll(conditions, at.vars), func() {
			inner := position{at.vars, at.known.And(conditions...)}
			// Even with no register tile, the innermost loop may keep a fold in a register.
			if depth == s.Depth() || depth >= min(s.band(), s.Depth()-1) && !s.Marks[depth].Parallel && n.checkBox(s, depth) == nil {
				w.box(n, s, inner)
			} else {
				w.loop(n, child, inner)
			}
		})
	}
}

func (w Writer) loop(n *Schedule, statements []*Statement, at position) {
	depth := len(at.vars)
	e := extentOf(statements, depth, depth, at.known)
	lo, hi := w.ends(e, at)
	f := w.For(lo, hi.Plus(1), func(i ir.Affine) {
		w.body(n, statements, position{append(slices.Clip(at.vars), i), at.known.And(e.conditions...)})
	})
	f.Parallel = statements[0].Marks[depth].Parallel
}

// ends returns the first and last values of a loop.
func (w Writer) ends(e extent, at position) (lo, hi ir.Affine) {
	extreme := func(bounds []ir.Affine, pick func(x, y ir.Affine) ir.Affine) ir.Affine {
		value := bounds[0].Subst(at.vars)
		for _, b := range bounds[1:] {
			value = pick(value, b.Subst(at.vars))
		}
		return value
	}
	return extreme(e.lower, w.Max), extreme(e.upper, w.Min)
}

// box adds the rest of a statement's loops.
func (w Writer) box(n *Schedule, s *Statement, at position) {
	depth, known := len(at.vars), at.known
	var ranges []emit.Range
	var filled []ir.Affine
	for _, v := range at.vars {
		ranges = append(ranges, emit.Range{Lo: v, Size: ir.Fixed(1), Sizes: []int{1}})
	}
	for loop := depth; loop < s.Depth(); loop++ {
		e := extentOf([]*Statement{s}, loop, depth, at.known)
		lo, hi := w.ends(e, at)
		r := emit.Range{Lo: lo, Size: hi.Sub(lo).Plus(1)}
		if r.Size.IsFixed() {
			r.Sizes = []int{r.Size.Const}
		}
		ranges, filled, known = append(ranges, r), append(filled, r.Size.Plus(-1)), known.And(e.conditions...)
	}
	// The box is within the domain if each condition holds at the corner where it is least.
	var corners []ir.Affine
	for _, c := range s.untested(s.Depth(), known) {
		corner := make([]ir.Affine, len(ranges))
		for loop, r := range ranges {
			if stride, _ := c.Stride(loop); stride < 0 {
				corner[loop] = r.Lo.Add(r.Size).Plus(-1)
			} else {
				corner[loop] = r.Lo
			}
		}
		corners = append(corners, c.Subst(corner))
	}
	w.If(filled, func() {
		w.IfElse(corners, func() { w.aligned(s, depth, ranges) }, func() { w.loop(n, []*Statement{s}, at) })
	})
}

// shortestAligned is how many vectors a row needs for its first to be worth a loop of its own.
const shortestAligned = 32

// aligned adds a box. A long row of a map that starts within a vector, as a
// stencil's does, is cut there, so that no later store crosses a cache line.
func (w Writer) aligned(s *Statement, first int, ranges []emit.Range) {
	e := w.nestOf(s, first, ranges)
	head := unalignedHead(e)
	if head == 0 {
		w.Nest(e)
		return
	}
	whole := ranges[e.Lane]
	for _, part := range [][2]int{{0, head}, {head, whole.Size.Const - head}} {
		cut := slices.Clone(ranges)
		cut[e.Lane] = emit.Range{Lo: whole.Lo.Plus(part[0]), Size: ir.Fixed(part[1]), Sizes: []int{part[1]}}
		w.Nest(w.nestOf(s, first, cut))
	}
}

// unalignedHead returns how many elements each row stores before a multiple of
// the lanes, or 0 if the rows are short or differ in that.
func unalignedHead(e *emit.Nest) int {
	if e.Lane < 0 || len(e.Points) == 0 || len(e.Points[0].Index) == 0 {
		return 0
	}
	row, index, shape := e.Ranges[e.Lane], e.Points[0].Index, e.Points[0].Tensor.Shape
	last := len(index) - 1
	offset := index[last].Sub(ir.Var(e.Lane))
	even := last == 0 || shape[last].IsFixed() && shape[last].Const%e.Lanes == 0
	if !even || !offset.IsFixed() || !row.Lo.IsFixed() || !row.Size.IsFixed() || row.Size.Const < shortestAligned*e.Lanes {
		return 0
	}
	return (e.Lanes - (row.Lo.Const+offset.Const)%e.Lanes) % e.Lanes
}

func (w Writer) nestOf(s *Statement, first int, ranges []emit.Range) *emit.Nest {
	e := &emit.Nest{
		Ranges: ranges, Lane: -1, Lanes: 1, Registers: w.Registers, Unroll: slices.Repeat([]int{1}, len(ranges)),
		View: func(t *ir.Tensor, _ bool) *emit.View { return w.View(t) },
	}
	e.Span, e.Reductions = s.source.Source.Span, s.Reductions()&^(1<<first-1)
	e.Order = slices.AppendSeq(slices.Collect(((1<<len(ranges) - 1) &^ e.Reductions).All), e.Reductions.All)
	for loop := first; loop < len(ranges); loop++ {
		if e.Unroll[loop] = max(s.Marks[loop].Copies, 1); s.Marks[loop].Lanes {
			e.Lane, e.Lanes = loop, s.MaxLanes
		}
	}
	write := emit.Write{Tensor: s.source.Tensor, Index: ir.SubstAll(s.source.Index, s.origin), Value: s.Step.Subst(s.origin)}
	old := ir.Read(write.Tensor, write.Index...)
	if e.Reductions == 0 {
		write.Value = write.Value.Rewrite(func(x *ir.Expr) *ir.Expr {
			if x.Op == ir.OpAcc {
				return old
			}
			return x
		})
		e.Points = []emit.Write{write}
		return e
	}
	e.Folds = []emit.Fold{{Init: old, Step: write.Value, Identity: s.Identity, Merge: s.Merge}}
	write.Value = ir.Acc(old.Type, 0)
	e.States = []emit.Write{write}
	return e
}
