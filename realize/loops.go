package realize

import (
	"bytes"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/realize/internal/emit"
)

// A writer turns a schedule into a program.
type writer struct {
	emit.Builder
	schedule *Schedule
	program  *loop.Program
	views    map[*ir.Tensor]*emit.View // of whole tensors
}

// Loops returns the program that a complete schedule describes.
func (s *Schedule) Loops() *loop.Program {
	g, kernels := s.space.graph, s.Kernels()
	w := &writer{schedule: s, program: &loop.Program{Name: g.Name}, views: map[*ir.Tensor]*emit.View{}}
	for i, port := range g.Args {
		w.declare(port.Tensor, loop.Argument, i)
	}
	for i, port := range g.Results {
		w.declare(port.Tensor, loop.Result, i)
	}
	for _, stage := range g.Stages {
		w.program.Symbols = max(w.program.Symbols, symbolsOf(stage))
	}
	shared := slices.DeleteFunc(s.sharedBuffers(kernels), func(b lifetime) bool {
		if isDynamic(b.tensor.Shape...) {
			w.declare(b.tensor, loop.Shared, 0)
		}
		return isDynamic(b.tensor.Shape...)
	})
	w.program.SharedBytes = placeTightly(shared)
	for _, b := range shared {
		w.declare(b.tensor, loop.Shared, b.offset).Buffer.Len = b.bytes / b.tensor.Type.Size()
	}
	var copies loop.Block
	for _, k := range kernels {
		for _, n := range k.Nests {
			for _, p := range n.packs {
				if p.prepared {
					copies = append(copies, w.prepare(k, n, p)...)
				}
			}
		}
	}
	for _, k := range kernels {
		if k.nodes[0].constant {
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
	v := denseView(t.Shape, w.schedule.innerOf(t))
	if v.Buffer, w.views[t] = w.newBuffer(t, elements(t), kind, place), v; isDynamic(t.Shape...) {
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
func (w *writer) prepare(k *Kernel, n *Nest, p pack) loop.Block {
	operand := k.operandOf(p.to)
	inner, width := k.Operands[operand].Inner, k.panelWidth(n, operand)
	sizes, _ := p.to.Sizes()
	extent, panels := sizes[inner], 1
	if width > 0 {
		sizes[inner], panels = width, (extent+width-1)/width
	}
	steps, length := strides(sizes, inner)
	w.views[p.to] = &emit.View{
		Buffer: w.newBuffer(p.to, length*panels, loop.Packed, 0), Strides: steps,
		PanelDim: inner, PanelWidth: width, PanelStride: length,
	}
	if w.schedule.storesPacked(p.from, inner, width) {
		w.views[p.from] = w.views[p.to]
		return nil
	}

	copier := newNest(w.schedule.copyBody(p))
	copier.MaxLanes, copier.Lane = n.Lanes(n.Lane), inner
	lanes := copier.Lanes(inner)
	if last := w.schedule.innerOf(p.from); last != inner {
		copier.Order = append([]int{inner}, slices.Delete(copier.Order, inner, inner+1)...)
		copier.Unroll[last] = lanes
	}
	packing := &Kernel{schedule: w.schedule, Nests: []*Nest{copier}}
	packing.index()
	rows := max(preparedTile*extent/max(elements(p.to), 1), 1)
	if err := packing.Tile([]Cut{{inner, roundUp(rows, max(width, lanes))}}); err != nil {
		panic("realize: a copy cannot be tiled: " + err.Error())
	}
	return w.write(packing)
}

// storesPacked reports whether a tensor has one reader, and a writer none of
// whose vectors would cross from one panel to the next.
func (s *Schedule) storesPacked(t *ir.Tensor, inner, width int) bool {
	if s.producer[t] == nil || len(s.readers[t]) != 1 || len(s.producer[t].kernel.Nests) != 1 {
		return false
	}
	n := s.producer[t].kernel.Root()
	write := n.Accesses[slices.IndexFunc(n.Accesses, func(a Access) bool { return a.Write && a.tensor == t })]
	if n.irregular || n.Lane < 0 || n.StreamLoop >= 0 || !write.Index[inner].Equal(ir.Var(n.Lane)) {
		return false
	}
	lanes := n.Lanes(n.Lane)
	return width%lanes == 0 && n.spans[n.Lane].step%lanes == 0
}

// inOrder writes an irregular stage as it stands.
func (t *tileWriter) inOrder(stage *ir.Stage) {
	for _, out := range stage.Outputs {
		if out.Init != nil {
			fill := newNest(t.schedule.mapBody(out.Tensor, out.Init))
			fill.code.Span = stage.Span()
			for _, size := range fill.sizes {
				fill.spans = append(fill.spans, whole(reach(size)))
			}
			t.nest(fill, nil)
		}
	}
	t.InOrder(stage.Map(func(e *ir.Expr, _ ir.Bounds) *ir.Expr { return t.schedule.space.primitives(e) }), func(x *ir.Tensor, _ bool) *emit.View { return t.view(x) })
}
