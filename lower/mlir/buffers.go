package mlir

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
)

// A program's buffers are flat, and its results overlap nothing. A value of the
// region that is like that is used where it lies. Any other is copied, through scratch.

// A flat is a memref of one dimension.
type flat struct{ name, typ string }

// manual keeps upstream's buffer deallocation away from what is freed here.
const manual = "bufferization.manual_deallocation"

// openBuffers gives a memref to each buffer that the kernels need. Its result
// writes what must follow them.
func (l *loops) openBuffers(r *Region, kernels loop.Block) (finish func()) {
	p, used := l.program, map[*loop.Buffer]bool{}
	for _, b := range buffersOf(kernels) {
		used[b] = true
	}
	if bytes := p.SharedBytes + l.workers*p.PrivateBytes; bytes > 0 {
		l.arena = l.scratch(ir.I8, ir.Shape(bytes))
	}
	var after []func()
	for _, b := range p.Buffers {
		switch {
		case b.Kind == loop.Result:
			after = append(after, l.result(b, r.Results[b.Place], r.Graph.Results[b.Place].Shape))
		case !used[b]:
		case b.Kind == loop.Argument:
			v := r.Args[b.Place]
			overwritten := slices.ContainsFunc(r.Results, func(result Value) bool { return result.Name == v.Name })
			l.argument(b, v, r.Graph.Args[b.Place].Shape, overwritten)
		case b.Kind == loop.Constant:
			l.fill(b)
		case b.Shape != nil && b.Kind == loop.Private:
			l.apart[b] = l.scratch(ir.I8, append(ir.Shape(l.workers*b.Type.Size()), b.Shape...))
		case b.Shape != nil:
			l.buffers[b] = l.scratch(b.Type, b.Shape)
		case b.Kind == loop.Packed || b.Len == 0:
			l.buffers[b] = l.scratch(b.Type, ir.Shape(b.Len))
		case b.Kind == loop.Shared:
			l.buffers[b] = l.carve(b, l.number(b.Place))
		}
	}
	return func() {
		for _, write := range after {
			write()
		}
	}
}

// lend gives a worker its own copies of some private buffers.
func (l *loops) lend(buffers []*loop.Buffer, worker string) {
	for _, b := range buffers {
		if b.Shape != nil {
			l.buffers[b] = l.share(b, worker)
		} else if b.Len > 0 {
			own := l.indexOp("muli", worker, l.number(l.program.PrivateBytes))
			l.buffers[b] = l.carve(b, l.plus(own, l.number(l.program.SharedBytes+b.Place)))
		}
	}
}

func privateBuffers(block loop.Block) []*loop.Buffer {
	return slices.DeleteFunc(buffersOf(block), func(b *loop.Buffer) bool { return b.Kind != loop.Private })
}

// serialBuffers returns the private buffers that a block uses outside its parallel loops.
func serialBuffers(block loop.Block) []*loop.Buffer {
	own := privateBuffers(block)
	for s := range block.All {
		if f, ok := s.(*loop.For); ok && f.Parallel {
			shared := privateBuffers(f.Body)
			own = slices.DeleteFunc(own, func(b *loop.Buffer) bool { return slices.Contains(shared, b) })
		}
	}
	return own
}

// share returns a worker's copy of a private buffer whose length is dynamic.
func (l *loops) share(b *loop.Buffer, worker string) flat {
	length, _ := l.volume(b.Shape)
	offset, t := l.indexOp("muli", worker, l.indexOp("muli", length, l.number(b.Type.Size()))), fmt.Sprintf("memref<?x%s>", stored(b.Type))
	return flat{l.pure("memref.view %s[%s][%s] : %s to %s", l.apart[b].name, offset, length, l.apart[b].typ, t), t}
}

func (l *loops) carve(b *loop.Buffer, offset string) flat {
	t := fmt.Sprintf("memref<%dx%s>", b.Len, stored(b.Type))
	return flat{l.pure("memref.view %s[%s][] : %s to %s", l.arena.name, offset, l.arena.typ, t), t}
}

// scratch returns memory for the elements of a shape that lasts as long as the region.
func (l *loops) scratch(t ir.DType, shape []ir.Affine) flat {
	count, dynamic := l.volume(shape)
	return l.allocate(t, count, dynamic)
}

func (l *loops) allocate(t ir.DType, count string, dynamic bool) flat {
	b := flat{l.name(), fmt.Sprintf("memref<%sx%s>", sizeInType(count, dynamic), stored(t))}
	const alloc = "%s = memref.alloc(%s) {alignment = 64 : i64, " + manual + "} : %s"
	free := fmt.Sprintf("memref.dealloc %s {%s} : %s\n", b.name, manual, b.typ)
	if dynamic { // its size may change with a loop around the region
		l.line(alloc, b.name, count, b.typ)
		l.frees += free
	} else {
		l.code.Setup += fmt.Sprintf(alloc+"\n", b.name, "", b.typ)
		l.code.Cleanup += free
	}
	return b
}

// fill makes a constant of the program. A region has none but the splats and the few numbers that it has looked into.
func (l *loops) fill(b *loop.Buffer) {
	data, t := &ir.Array{Type: b.Type, Data: b.Data}, typ{elem: stored(b.Type)}
	m := l.scratch(b.Type, ir.Shape(b.Len))
	l.buffers[b] = m
	for first := 0; first < b.Len; {
		end := first + 1
		for end < b.Len && data.Bits(end) == data.Bits(first) {
			end++
		}
		l.loop(l.number(first), l.number(end), l.number(1), nil, nil, func(i string, _ []string) []string {
			l.line("memref.store %s, %s[%s] : %s", l.splat(t, data.Bits(first)), m.name, i, m.typ)
			return nil
		})
		first = end
	}
}

func isFlat(v Value, b *loop.Buffer) bool {
	return v.Kind != "" && v.Dense && v.Elem == stored(b.Type).String()
}

func asMemRef(v Value, name string) Value {
	v.Name, v.Kind = name, "memref"
	return v
}

func (l *loops) argument(b *loop.Buffer, v Value, shape []ir.Affine, overwritten bool) {
	isTensor := v.Kind == "tensor"
	if isTensor {
		v = asMemRef(v, l.op("bufferization.to_buffer %s read_only : %s to %s", v.Name, v.Type(), asMemRef(v, "").Type()))
	}
	if isFlat(v, b) && !overwritten {
		if l.buffers[b] = l.flatten(v, shape); isTensor && len(shape) > 1 && slices.Contains(v.Shape[1:], -1) {
			l.closeGaps(b, v, shape)
		}
		return
	}
	l.buffers[b] = l.scratch(b.Type, shape)
	l.copyIn(b, v, shape, l.buffers[b])
}

// closeGaps copies a tensor's buffer if its rows turn out to lie apart. Upstream's
// bufferization casts a slice to the plain layout wherever that has dynamic strides.
func (l *loops) closeGaps(b *loop.Buffer, v Value, shape []ir.Affine) {
	strides, gaps := l.metadata(v)[2+len(shape):], l.splat(typ{elem: ir.I1}, 0).name
	for d := range len(shape) - 1 {
		want := l.number(1)
		for _, size := range shape[d+1:] {
			want = l.indexOp("muli", want, l.index(size))
		}
		gaps = l.pure("arith.ori %s, %s : i1", gaps, l.pure("arith.cmpi ne, %s, %s : index", strides[d], want))
	}
	count, dynamic := l.volume(shape)
	if dynamic {
		count = l.pure("arith.select %s, %s, %s : index", gaps, count, l.number(0))
	}
	m := l.allocate(b.Type, count, dynamic)
	l.branch(gaps, nil, func() []string { l.copyIn(b, v, shape, m); return nil }, nil)
	l.buffers[b] = flat{l.op("arith.select %s, %s, %s : %s", gaps, m.name, l.buffers[b].name, m.typ), m.typ}
}

// metadata returns the base of a memref, its offset, its sizes and its strides.
func (l *loops) metadata(v Value) []string {
	names, definition := l.results(2 + 2*len(v.Shape))
	types := append([]string{"memref<" + v.Elem + ">"}, slices.Repeat([]string{"index"}, len(names)-1)...)
	l.line("%smemref.extract_strided_metadata %s : %s -> %s", definition, v.Name, v.Type(), list(types))
	return names
}

func (l *loops) copyIn(b *loop.Buffer, v Value, shape []ir.Affine, m flat) {
	l.elements(shape, func(index []string, position string) {
		x := v.Name
		if v.Kind != "" {
			x = l.op("memref.load %s[%s] : %s", v.Name, list(index), v.Type())
		}
		element := l.cast(ir.OpConvertU, value{l.respell(x, v.Elem, b.Type.String()), typ{elem: b.Type}}, stored(b.Type))
		l.line("memref.store %s, %s[%s] : %s", element, m.name, position, m.typ)
	})
}

// result returns what defines or overwrites the value, once the buffer is complete.
func (l *loops) result(b *loop.Buffer, result Value, shape []ir.Affine) (deliver func()) {
	v := result
	if v.Kind == "tensor" {
		v = asMemRef(v, l.op("memref.alloc(%s) {alignment = 64 : i64} : %s", list(l.dynamicSizes(v, shape)), asMemRef(v, "").Type()))
	}
	if isFlat(v, b) {
		l.buffers[b] = l.flatten(v, shape)
	} else {
		l.buffers[b] = l.scratch(b.Type, shape)
	}
	m := l.buffers[b]
	element := func(position string) string {
		x := l.fromStored(value{l.op("memref.load %s[%s] : %s", m.name, position, m.typ), typ{elem: stored(b.Type)}}, b.Type)
		return l.respell(x.name, b.Type.String(), v.Elem)
	}
	return func() {
		if v.Kind == "" {
			l.line("%s = arith.select %s, %s, %[3]s : %s", v.Name, l.splat(typ{elem: ir.I1}, 1), element(l.number(0)), v.Elem) // only to name it
		} else if !isFlat(v, b) {
			l.elements(shape, func(index []string, position string) {
				l.line("memref.store %s, %s[%s] : %s", element(position), v.Name, list(index), v.Type())
			})
		}
		if result.Kind == "tensor" {
			l.line("%s = bufferization.to_tensor %s restrict writable : %s to %s", result.Name, v.Name, v.Type(), result.Type())
		}
	}
}

// flatten returns a view of a dense memref in one dimension.
func (l *loops) flatten(v Value, shape []ir.Affine) flat {
	count, dynamic := l.volume(shape)
	offset, layout := "0", ""
	if v.Layout != "" {
		names := l.metadata(v)
		v, offset, layout = Value{Name: names[0], Kind: "memref", Elem: v.Elem}, names[1], ", strided<[1], offset: ?>"
	}
	t := fmt.Sprintf("memref<%sx%s%s>", sizeInType(count, dynamic), v.Elem, layout)
	return flat{l.op("memref.reinterpret_cast %s to offset: [%s], sizes: [%s], strides: [1] : %s to %s", v.Name, offset, count, v.Type(), t), t}
}

// elements writes loops over a shape. The body gets an index, and its position in row-major order.
func (l *loops) elements(shape []ir.Affine, body func(index []string, position string)) {
	var visit func(index []string, position string)
	visit = func(index []string, position string) {
		if len(index) == len(shape) {
			body(index, position)
			return
		}
		size := l.index(shape[len(index)])
		l.loop(l.number(0), size, l.number(1), nil, nil, func(i string, _ []string) []string {
			next := i
			if len(index) > 0 {
				next = l.plus(l.indexOp("muli", position, size), i)
			}
			visit(append(index, i), next)
			return nil
		})
	}
	visit(nil, l.number(0))
}
