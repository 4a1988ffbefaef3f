// Package codegen writes kernels as loop IR: their buffers, the loops over their tiles and
// blocks, and their guards. What is inside those loops it hands to package emit.
package codegen

import (
	"bytes"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/internal/arena"
	"github.com/lawloom/lawloom/realize/internal/emit"
	"github.com/lawloom/lawloom/realize/internal/sizes"
	"github.com/lawloom/lawloom/realize/kernel"
)

// A writer adds the code of one schedule to a program.
type writer struct {
	*assembly
	kernels *kernel.Set
	graph   *dataflow.Graph
	views   map[*ir.Tensor]*emit.View // of whole tensors
	recipes map[*ir.Tensor]recipe

	patterns map[signature]*pattern

	shared   ir.Affine   // the bytes that a call needs of the shared arena
	privates []ir.Affine // and that each kernel needs of a thread's
}

// declareAll gives buffers to the ports, and to what the kernels hand to each other.
func (w *writer) declareAll(kernels []*kernel.Kernel) {
	for i, port := range w.graph.Source.Args {
		w.declarePort(port.Tensor, loop.Argument, i)
	}
	for i, port := range w.graph.Source.Results {
		w.declarePort(port.Tensor, loop.Result, i)
	}
	var open []openBuffer
	shared := slices.DeleteFunc(w.kernels.SharedBuffers(kernels), func(b arena.Buffer) bool {
		if sizes.AnyDynamic(b.Tensor.Shape...) {
			open = append(open, openBuffer{b, w.declare(b.Tensor, loop.Shared, 0).Buffer})
		}
		return sizes.AnyDynamic(b.Tensor.Shape...)
	})
	fixed := arena.PlaceTightly(shared)
	w.program.SharedBytes, w.shared = max(w.program.SharedBytes, fixed), w.placeOpen(fixed, open)
	for _, b := range shared {
		w.declare(b.Tensor, loop.Shared, b.Offset).Buffer.Len = b.Bytes / b.Tensor.Type.Size()
	}
}

// writeAll adds what the schedule does at compile time to the prologue, and returns the kernels of a call.
func (w *writer) writeAll() (body loop.Block) {
	kernels := w.kernels.InOrder()
	w.declareAll(kernels)
	w.adoptConstants(kernels)
	kernels = w.withoutSpareConstants(kernels)
	copies := map[*ir.Tensor]loop.Block{} // by what they copy, after which they come, so that it need not be kept for long
	for _, k := range kernels {
		for _, n := range k.Nests {
			for _, p := range n.Packs {
				if p.Prepacked && w.views[p.To] == nil {
					copies[p.From] = append(copies[p.From], w.prepare(k, n, p)...)
				}
			}
		}
	}
	pack := func(t *ir.Tensor) {
		w.program.Prologue = append(w.program.Prologue, copies[t]...)
		delete(copies, t)
	}
	for _, k := range kernels {
		for _, n := range k.Nests {
			for _, p := range n.Packs {
				pack(p.From)
			}
		}
		if w.code[k] = w.writeOnce(k); k.Nodes()[0].IsConstant() {
			w.program.Prologue = append(w.program.Prologue, w.code[k]...)
			for _, o := range k.Operands {
				pack(o.Tensor)
			}
		} else {
			body = append(body, w.code[k]...)
		}
	}
	return body
}

// needPrivate notes that a kernel needs some bytes of a thread's arena, and places buffers after those.
func (w *writer) needPrivate(fixed int, open []openBuffer) {
	w.program.PrivateBytes = max(w.program.PrivateBytes, fixed)
	w.privates = append(w.privates, w.placeOpen(fixed, open))
}

// declarePort is [writer.declare] for an argument or a result, whose buffer all variants share.
func (w *writer) declarePort(t *ir.Tensor, kind loop.BufferKind, place int) {
	key := portKey{kind, place}
	if w.ports[key] == nil {
		w.ports[key] = w.declare(t, kind, place).Buffer
		return
	}
	w.views[t] = denseView(t.Shape, w.graph.InnerOf(t))
	w.views[t].Buffer = w.ports[key]
}

func (w *writer) newBuffer(t *ir.Tensor, length int, kind loop.BufferKind, place int) *loop.Buffer {
	b := &loop.Buffer{Name: t.Name, Type: t.Type, Len: length, Kind: kind, Place: place, InPlace: t.InPlace}
	w.program.Buffers = append(w.program.Buffers, b)
	return b
}

// declare gives a tensor a buffer that holds all of it.
func (w *writer) declare(t *ir.Tensor, kind loop.BufferKind, place int) *emit.View {
	v := denseView(t.Shape, w.graph.InnerOf(t))
	if v.Buffer, w.views[t] = w.newBuffer(t, sizes.Elements(t), kind, place), v; sizes.AnyDynamic(t.Shape...) {
		v.Buffer.Len, v.Buffer.Shape = 0, t.Shape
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
