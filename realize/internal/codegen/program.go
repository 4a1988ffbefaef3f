// Package codegen writes kernels as loop IR: their buffers, the loops over their tiles and
// blocks, and their guards. What is inside those loops it hands to package emit.
package codegen

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/internal/arena"
	"github.com/lawloom/lawloom/realize/internal/emit"
	"github.com/lawloom/lawloom/realize/internal/sizes"
	"github.com/lawloom/lawloom/realize/kernel"
	"github.com/lawloom/lawloom/realize/polyhedral"
)

// A writer turns a schedule into a program.
type writer struct {
	emit.Builder
	kernels *kernel.Set
	graph   *dataflow.Graph
	target  ir.Target
	program *loop.Program
	views   map[*ir.Tensor]*emit.View // of whole tensors
}

// Program returns the code of a complete set of kernels.
func Program(s *kernel.Set, target ir.Target) *loop.Program {
	g, kernels := s.Graph.Source, s.InOrder()
	w := &writer{kernels: s, graph: s.Graph, target: target, program: &loop.Program{Name: g.Name}, views: map[*ir.Tensor]*emit.View{}}
	for i, port := range g.Args {
		w.declare(port.Tensor, loop.Argument, i)
	}
	for i, port := range g.Results {
		w.declare(port.Tensor, loop.Result, i)
	}
	for _, stage := range g.Stages {
		w.program.Symbols = max(w.program.Symbols, sizes.Symbols(stage))
	}
	shared := slices.DeleteFunc(s.SharedBuffers(kernels), func(b arena.Buffer) bool {
		if sizes.AnyDynamic(b.Tensor.Shape...) {
			w.declare(b.Tensor, loop.Shared, 0)
		}
		return sizes.AnyDynamic(b.Tensor.Shape...)
	})
	w.program.SharedBytes = arena.PlaceTightly(shared)
	for _, b := range shared {
		w.declare(b.Tensor, loop.Shared, b.Offset).Buffer.Len = b.Bytes / b.Tensor.Type.Size()
	}
	var copies loop.Block
	for _, k := range kernels {
		for _, n := range k.Nests {
			for _, p := range n.Packs {
				if p.Prepacked {
					copies = append(copies, w.prepare(k, n, p)...)
				}
			}
		}
	}
	for _, k := range kernels {
		if k.Nodes()[0].IsConstant() {
			w.program.Prologue = append(w.program.Prologue, w.write(k)...)
		} else {
			w.program.Body = append(w.program.Body, w.write(k)...)
		}
	}
	w.program.Prologue = append(w.program.Prologue, copies...)
	return w.program
}

func (w *writer) newBuffer(t *ir.Tensor, length int, kind loop.BufferKind, place int) *loop.Buffer {
	b := &loop.Buffer{Name: t.Name, Type: t.Type, Len: length, Kind: kind, Place: place}
	w.program.Buffers = append(w.program.Buffers, b)
	return b
}

// declare gives a tensor a buffer that holds all of it.
func (w *writer) declare(t *ir.Tensor, kind loop.BufferKind, place int) *emit.View {
	v := denseView(t.Shape, w.graph.InnerOf(t))
	if v.Buffer, w.views[t] = w.newBuffer(t, sizes.Elements(t), kind, place), v; sizes.AnyDynamic(t.Shape...) {
		v.Buffer.Len, v.Buffer.Shape = 0, t.Shape
		for _, size := range t.Shape {
			size.EachSymbol(func(id int) { w.program.Symbols = max(w.program.Symbols, id+1) })
		}
	}
	return v
}

// view returns the view of a whole tensor. Constants, and what the prologue
// makes of them, are declared when they are first met.
func (w *writer) view(t *ir.Tensor) *emit.View {
	if v := w.views[t]; v != nil {
		return v
	}
	if t.Data == nil {
		return w.declare(t, loop.Packed, 0)
	}
	v := w.declare(t, loop.Constant, 0)
	if v.Buffer.Data = t.Data.Data; t.Data.Len() == 1 {
		v.Buffer.Data = bytes.Repeat(t.Data.Data, v.Buffer.Len)
	}
	return v
}

// preparedTile is about how many elements one task of the prologue packs.
const preparedTile = 1 << 16

// prepare returns a kernel for the prologue that packs a constant for a nest.
// None is needed where the stage that computes the constant can store it packed.
func (w *writer) prepare(k *kernel.Kernel, n *kernel.Nest, p kernel.Packing) loop.Block {
	operand := k.OperandOf(p.To)
	inner, width := k.Operands[operand].Inner, panelWidth(k, n, operand)
	dims, _ := p.To.Sizes()
	extent, panels := dims[inner], 1
	if width > 0 {
		dims[inner], panels = width, (extent+width-1)/width
	}
	steps, length := strides(dims, inner)
	w.views[p.To] = &emit.View{
		Buffer: w.newBuffer(p.To, length*panels, loop.Packed, 0), Strides: steps,
		PanelDim: inner, PanelWidth: width, PanelStride: length,
	}
	if w.storesPacked(p.From, inner, width) {
		w.views[p.From] = w.views[p.To]
		return nil
	}

	copier := kernel.NewNest(w.kernels.CopyBody(p))
	copier.MaxLanes, copier.Lane = n.Lanes(n.Lane), inner
	lanes := copier.Lanes(inner)
	if last := w.graph.InnerOf(p.From); last != inner {
		copier.Order = append([]int{inner}, slices.Delete(copier.Order, inner, inner+1)...)
		copier.Unroll[last] = lanes
	}
	packing := w.kernels.Alone(copier)
	rows := max(preparedTile*extent/max(sizes.Elements(p.To), 1), 1)
	if err := packing.Tile([]directive.Cut{{Loop: inner, Size: sizes.RoundUp(rows, max(width, lanes))}}); err != nil {
		panic("realize: a copy cannot be tiled: " + err.Error())
	}
	return w.write(packing)
}

// storesPacked reports whether a tensor has one reader, and a writer none of
// whose vectors would cross from one panel to the next.
func (w *writer) storesPacked(t *ir.Tensor, inner, width int) bool {
	producer := w.graph.Producer(t)
	if producer == nil || !w.graph.IsReadOnce(t) || len(w.kernels.Holding(producer.Name).Nests) != 1 {
		return false
	}
	n := w.kernels.Holding(producer.Name).Root()
	write := n.Accesses[slices.IndexFunc(n.Accesses, func(a kernel.Access) bool { return a.Write && a.Tensor == t })]
	if n.Irregular || n.Lane < 0 || n.StreamLoop >= 0 || !write.Index[inner].Equal(ir.Var(n.Lane)) {
		return false
	}
	lanes := n.Lanes(n.Lane)
	return width%lanes == 0 && n.Region[n.Lane].Step%lanes == 0
}

// inOrder writes an irregular stage as it stands.
func (t *tileWriter) inOrder(stage *ir.Stage) {
	for _, out := range stage.Outputs {
		if out.Init != nil {
			fill := kernel.NewNest(t.kernels.MapBody(out.Tensor, out.Init))
			fill.Code.Span = stage.Span()
			for _, size := range fill.Sizes {
				fill.Region = append(fill.Region, kernel.Whole(sizes.Reach(size)))
			}
			t.nest(fill, nil)
		}
	}
	t.InOrder(stage.Map(func(e *ir.Expr, _ ir.Bounds) *ir.Expr { return t.graph.Primitives(e) }), func(x *ir.Tensor, _ bool) *emit.View { return t.view(x) })
}

// writeNest returns the code of a loop nest, after that which gives its outputs
// their initial values. It is one loop of one iteration, and so one kernel.
func (w *writer) writeNest(k *kernel.Kernel) loop.Block {
	stage := k.Nodes()[0].Stage
	return w.Block(func() {
		w.For(ir.Affine{}, ir.Fixed(1), func(ir.Affine) {
			for _, out := range stage.Outputs {
				if out.Init != nil {
					w.fill(out.Tensor, out.Init)
				}
			}
			polyhedral.Writer{Builder: &w.Builder, View: w.view, Registers: w.target.ISA.Registers()}.Write(k.Statements)
		}).Label = k.Label()
	})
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

// denseView returns the layout of a shape that has one dimension innermost and the others in order.
func denseView(shape []ir.Affine, inner int) *emit.View {
	known := make([]int, len(shape))
	for d, size := range shape {
		if known[d] = size.Const; !size.IsFixed() {
			known[d] = 1
		}
	}
	v := &emit.View{}
	if v.Strides, _ = strides(known, inner); !sizes.AnyDynamic(shape...) {
		return v
	}
	v.Pitches = make([][]ir.Affine, len(shape))
	for d := range shape {
		for e, size := range shape {
			if d != inner && (e > d || e == inner) && !size.IsFixed() {
				v.Pitches[d] = append(v.Pitches[d], size)
			}
		}
	}
	return v
}

// strides returns the strides of a dense layout that has one dimension innermost
// and the others in order, and its length.
func strides(sizes []int, inner int) (strides []int, length int) {
	strides, length = make([]int, len(sizes)), 1
	if inner >= 0 {
		strides[inner], length = 1, sizes[inner]
	}
	for d, size := range slices.Backward(sizes) {
		if d != inner {
			strides[d], length = length, length*size
		}
	}
	return strides, length
}

// panelWidth returns the width of the panels that a prepared operand is cut
// into along its inner dimension, or 0 if the nest would not read them aligned.
func panelWidth(k *kernel.Kernel, n *kernel.Nest, operand int) int {
	if n.Lane < 0 {
		return 0
	}
	width, inner := n.Unroll[n.Lane]*n.Lanes(n.Lane), k.Operands[operand].Inner
	for _, a := range n.Accesses {
		if a.Operand == operand && !a.Index[inner].Equal(ir.Var(n.Lane)) {
			return 0
		}
	}
	sp := n.Region[n.Lane]
	if sp.Lo%width != 0 || sp.Step%width != 0 || width >= n.Extents[n.Lane] || k.IsOpen(sp, n.Sizes[n.Lane]) {
		return 0
	}
	return width
}
