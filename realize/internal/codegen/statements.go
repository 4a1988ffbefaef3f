package codegen

// A statement's innermost loops go to the one code generator, as a box: a map
// or a fold with its lanes and its register tile. Where the domain cuts the
// box, as a diagonal does, or a dependence lies within it, its outermost loop
// becomes a plain one and the rest is tried again.

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/ir/poly"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/internal/emit"
	"github.com/lawloom/lawloom/realize/internal/sizes"
	"github.com/lawloom/lawloom/realize/kernel"
	"github.com/lawloom/lawloom/realize/polyhedral"
)

// A statementWriter writes the code of a kernel that is a loop nest.
type statementWriter struct {
	*writer
	*polyhedral.Schedule
}

// writeNest returns the code of a loop nest, after that which gives its outputs their
// initial values. It is one loop of one iteration, and so one kernel. So is each of
// its outermost loops, which shows that it shares no value with the others.
func (w *writer) writeNest(k *kernel.Kernel) loop.Block {
	w.needPrivate(k.PrivateBytes(), nil)
	once := func(body func()) *loop.For { return w.For(ir.Affine{}, ir.Fixed(1), func(ir.Affine) { body() }) }
	return w.Block(func() {
		once(func() {
			for _, out := range k.Nodes()[0].Stage.Outputs {
				if out.Init != nil && !out.Tensor.InPlace {
					w.fill(out.Tensor, out.Init)
				}
			}
			for _, child := range polyhedral.Children(k.Statements.Inside(nil, -1), 0) {
				write := func() { (&statementWriter{w, k.Statements}).body(child, position{}) }
				flag := k.RepairFlag(child[0])
				if flag != nil && len(child) == 1 && !slices.ContainsFunc(child[0].Marks, func(m polyhedral.Mark) bool { return m.Parallel }) {
					once(func() { w.IfFlag(emit.Flag{Buffer: w.view(flag).Buffer}, write) })
				} else {
					once(write)
				}
			}
		}).Label = k.Label()
	})
}

// A position is the loops that are open: their variables in the program, and what they make sure of.
type position struct {
	vars   []ir.Affine
	known  poly.Set
	copies []copied // that have been made
}

func (w *statementWriter) body(statements []*polyhedral.Statement, at position) {
	for _, child := range polyhedral.Children(statements, len(at.vars)) {
		if len(child) > 1 {
			w.loop(child, at)
			continue
		}
		s, depth := child[0], len(at.vars)
		conditions := s.Untested(depth, at.known)
		w.If(ir.SubstAll(conditions, at.vars), func() {
			inner := position{at.vars, at.known.And(conditions...), at.copies}
			inner.copies = w.pack(s, inner)
			// Even with no register tile, the innermost loop may keep a fold in a register.
			if depth == s.Depth() || depth >= min(s.Band(), s.Depth()-1) && !s.Marks[depth].Parallel && w.CheckBox(s, depth) == nil {
				w.box(s, inner)
			} else {
				w.loop(child, inner)
			}
		})
	}
}

func (w *statementWriter) loop(statements []*polyhedral.Statement, at position) {
	depth := len(at.vars)
	if s := statements[0]; s.Test() != nil && s.Depth() == depth+1 {
		w.while(statements, at)
		return
	}
	e := polyhedral.ExtentOf(statements, depth, depth, at.known)
	lo, hi := w.ends(e, at)
	f := w.For(lo, hi.Plus(1), func(i ir.Affine) {
		w.body(statements, position{append(slices.Clip(at.vars), i), at.known.And(e.Conditions...), at.copies})
	})
	f.Parallel = statements[0].Marks[depth].Parallel
}

// while adds a loop whose first statement says whether it goes on.
func (w *statementWriter) while(statements []*polyhedral.Statement, at position) {
	test, v := statements[0], ir.Var(len(at.vars))
	conditions := test.Untested(len(at.vars), at.known)
	w.If(ir.SubstAll(conditions, at.vars), func() {
		w.While(w.kernels.Graph.Primitives(test.Test()), func(t *ir.Tensor, _ bool) *emit.View { return w.view(t) }, func() {
			w.body(statements[1:], position{append(slices.Clip(at.vars), ir.Affine{}), at.known.And(conditions...).And(v, ir.Fixed(ir.MostWhile-1).Sub(v)), at.copies})
		})
	})
}

// ends returns the first and last values of a loop.
func (w *statementWriter) ends(e polyhedral.Extent, at position) (lo, hi ir.Affine) {
	extreme := func(bounds []ir.Affine, pick func(x, y ir.Affine) ir.Affine) ir.Affine {
		value := bounds[0].Subst(at.vars)
		for _, b := range bounds[1:] {
			value = pick(value, b.Subst(at.vars))
		}
		return value
	}
	return extreme(e.Lower, w.Max), extreme(e.Upper, w.Min)
}

// box adds the rest of a statement's loops.
func (w *statementWriter) box(s *polyhedral.Statement, at position) {
	depth, known := len(at.vars), at.known
	var ranges []emit.Range
	var filled []ir.Affine
	for _, v := range at.vars {
		ranges = append(ranges, emit.Range{Lo: v, Size: ir.Fixed(1), Sizes: []int{1}})
	}
	for loop := depth; loop < s.Depth(); loop++ {
		e := polyhedral.ExtentOf([]*polyhedral.Statement{s}, loop, depth, at.known)
		lo, hi := w.ends(e, at)
		r := rangeBetween(lo, hi)
		ranges, filled, known = append(ranges, r), append(filled, r.Size.Plus(-1)), known.And(e.Conditions...)
	}
	// The box is within the domain if each condition holds at the corner where it is least.
	var corners []ir.Affine
	for _, c := range s.Untested(s.Depth(), known) {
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
		w.IfElse(corners, func() { w.aligned(s, at, ranges) }, func() { w.loop([]*polyhedral.Statement{s}, at) })
	})
}

// shortestAligned is how many vectors a row needs for its first to be worth a loop of its own.
const shortestAligned = 32

// aligned adds a box. A long row of a map that starts within a vector, as a
// stencil's does, is cut there, so that no later store crosses a cache line.
func (w *statementWriter) aligned(s *polyhedral.Statement, at position, ranges []emit.Range) {
	if s.Row != nil {
		at.copies = append(slices.Clip(at.copies), w.row(s, at))
	}
	e := w.nestOf(s, at, ranges)
	along, writes := e.Lane, e.Points
	if running := s.Running(len(at.vars)); running >= 0 && e.Lane >= 0 && e.Unroll[running] >= e.Lanes { // its stores are transposed into rows
		along, writes = running, e.Trail
	}
	head := unalignedHead(e, along, writes)
	if head == 0 {
		w.Box(e)
		return
	}
	whole := ranges[along]
	for _, part := range [][2]int{{0, head}, {head, whole.Size.Const - head}} {
		cut := slices.Clone(ranges)
		cut[along] = emit.Range{Lo: whole.Lo.Plus(part[0]), Size: ir.Fixed(part[1]), Sizes: []int{part[1]}}
		w.Box(w.nestOf(s, at, cut))
	}
}

// row computes where a scatter stores in the open loops, and returns the view of its row from there.
func (w *statementWriter) row(s *polyhedral.Statement, at position) copied {
	index, _ := s.Computed()
	view := *w.view(s.Tensor())
	view.Origin = w.Locate(index, s.Tensor().Shape, at.vars, s.Span(), func(t *ir.Tensor, _ bool) *emit.View { return w.view(t) })
	for dim, a := range view.Origin {
		view.Origin[dim] = a.Times(-1)
	}
	return copied{read: ir.Read(s.Row.Tensor), tensor: s.Row.Tensor, view: &view}
}

// unalignedHead returns how many elements each row stores before a multiple of
// the lanes, or 0 if the rows are short or differ in that.
func unalignedHead(e *emit.Box, along int, writes []emit.Write) int {
	if along < 0 || len(writes) == 0 || len(writes[0].Index) == 0 {
		return 0
	}
	row, index, shape := e.Ranges[along], writes[0].Index, writes[0].Tensor.Shape
	last := len(index) - 1
	offset := index[last].Sub(ir.Var(along))
	if len(e.Trail) > 0 {
		offset = offset.Mod(e.Lanes)
	}
	even := last == 0 || shape[last].IsFixed() && shape[last].Const%e.Lanes == 0
	if !even || !offset.IsFixed() || !row.Lo.IsFixed() || !row.Size.IsFixed() || row.Size.Const < shortestAligned*e.Lanes {
		return 0
	}
	return (e.Lanes - (row.Lo.Const+offset.Const)%e.Lanes) % e.Lanes
}

// fill sets a whole tensor to a value over its coordinates, in parallel tiles.
func (w *writer) fill(t *ir.Tensor, value *ir.Expr) {
	n := kernel.NewNest(w.kernels.MapBody(t, value))
	var grid []directive.Cut
	if last := len(t.Shape) - 1; last >= 0 {
		if !n.Divided.Has(last) {
			n.Lane = last
		}
		if n.Tileable().Has(0) {
			grid = []directive.Cut{{Loop: 0, Size: max(preparedTile*n.Extents[0]/max(sizes.Elements(t), 1), 1)}}
		}
	}
	filling := w.kernels.Alone(n)
	if filling.Tile(grid) != nil {
		panic(fmt.Sprintf("realize: the initial value of %s cannot be tiled", t.Name))
	}
	for _, stmt := range w.write(filling) {
		if f, ok := stmt.(*loop.For); ok {
			f.Label = ""
		}
		w.Add(stmt)
	}
}

func (w *statementWriter) nestOf(s *polyhedral.Statement, at position, ranges []emit.Range) *emit.Box {
	_, step := s.Store()
	step = step.Rewrite(func(e *ir.Expr) *ir.Expr {
		if i := slices.IndexFunc(at.copies, func(c copied) bool { return c.read.Key() == e.Key() }); i >= 0 {
			return ir.Read(at.copies[i].tensor, e.Index...)
		}
		return e
	})
	return w.emitted(w.kernels.BoxOf(s, step, len(at.vars)), ranges, at.copies)
}

func (w *writer) emitted(n *kernel.Nest, ranges []emit.Range, copies []copied) *emit.Box {
	return &emit.Box{
		Body: n.Code, Ranges: ranges, Order: n.Order, Unroll: n.Unroll, Lane: n.Lane, Lanes: n.Lanes(n.Lane), Registers: w.target.ISA.Registers(),
		View: func(t *ir.Tensor, _ bool) *emit.View {
			if i := slices.IndexFunc(copies, func(c copied) bool { return c.tensor == t }); i >= 0 {
				return copies[i].view
			}
			return w.view(t)
		},
	}
}
