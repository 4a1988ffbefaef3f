package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// Most ops name the elements of a memref by their indices. Those of this file
// count from its base pointer instead, and so must know how its buffer is laid out.

// declared returns a new buffer that has the layout of a type.
func (b *builder) declared(contents *ir.Tensor, t *syntax.Type) *view {
	v := newBuffer(contents)
	// An excerpt is handed views, whose dynamic offset and strides may be any.
	v.buffer.foreign = !isRowMajor(t.Layout, v.shape) || b.isExcerpt && isOpen(t.Layout)
	v.buffer.overlaps, _ = t.Overlap()
	return v
}

// checkWritable fails if a write would change elements that the buffer holds apart.
func (b *builder) checkWritable(m *buffer) {
	if m.overlaps {
		b.fail("the elements of %s may overlap each other by the strides of its type, and it is written", m.name)
	}
}

func isOpen(layout syntax.Attr) bool {
	strided, ok := layout.(*syntax.Strided)
	return ok && (strided.Offset == syntax.Dynamic || slices.Contains(strided.Strides, syntax.Dynamic))
}

// isRowMajor reports whether a layout allows the elements to lie in row-major order from offset 0.
func isRowMajor(layout syntax.Attr, shape []ir.Affine) bool {
	switch layout := layout.(type) {
	case *syntax.Map:
		return !layout.Inexact && ir.SameIndex(layout.Results, ir.Vars(len(shape)))
	case *syntax.Strided:
		flat, static := linearize(ir.Vars(len(shape)), shape)
		for dim, have := range layout.Strides {
			if want, _ := flat.Stride(dim); have != syntax.Dynamic && (!static || have != want) {
				return false
			}
		}
		return layout.Offset == 0 || layout.Offset == syntax.Dynamic
	}
	return true
}

// address returns where the elements of a view lie in its buffer, counted from the start.
func (b *builder) address(v *view) ir.Affine {
	flat, static := linearize(v.index, b.resolveAll(v.buffer.contents.Shape))
	if !static || v.buffer.foreign {
		b.fail("it is supported only on a buffer with static sizes and a row-major layout")
	}
	return flat.Simplify(domain(v.shape).bounds)
}

func (b *builder) metadata() []value {
	v := b.memref(0)
	address := b.address(v)
	v.buffer.unasked = false
	if domain(v.buffer.contents.Shape).isEmpty() {
		b.fail("it is not supported on an empty buffer")
	}
	index, _ := delinearize(ir.Fixed(v.base), b.resolveAll(v.buffer.contents.Shape))
	base := &view{buffer: v.buffer, index: index, base: v.base}
	results := []value{base, indexValue(address.Subst(make([]ir.Affine, len(v.shape))).Plus(-v.base))}
	for _, size := range v.shape {
		results = append(results, indexValue(size))
	}
	stated := b.op.Operands[0].Type.Strides()
	for dim := range v.shape {
		stride, linear := address.Stride(dim)
		if !linear {
			b.fail("this view has no strides")
		}
		if stated != nil && stated[dim] != syntax.Dynamic { // an address does not show that of a dimension of size 1
			stride = stated[dim]
		}
		results = append(results, number(stride))
	}
	return results
}

// pointer gives each allocation an aligned address of its own, far from the others.
func (b *builder) pointer() []value {
	if b.isExcerpt {
		b.fail("an address is not known until the program runs")
	}
	v := b.memref(0)
	m := v.buffer
	if m.cutFrom != nil {
		m = m.cutFrom
	}
	if m.address == 0 {
		b.addresses++
		m.address = b.addresses * 2 * MaxTensorBytes
	}
	return []value{number(m.address + v.base*v.buffer.contents.Type.Size())}
}

func (b *builder) reinterpret() []value {
	source, rank, next := b.memref(0), len(b.resultType().Shape), 1
	if b.address(source); source.buffer.unasked {
		panic(b.errorf("which elements of %s it names depends on the offset and strides that a caller passes", source.buffer.name).
			WithHint("give the argument a type without a layout"))
	}
	address := b.size(b.mixed("static_offsets", 1, &next)[0]).Plus(source.base)
	shape := b.sizeList(b.mixed("static_sizes", rank, &next))
	b.checkShape(source.buffer.contents.Type, shape)
	address = address.Add(b.scaled(b.mixed("static_strides", rank, &next)))
	d, contents := domain(shape), source.buffer.contents
	total := []ir.Affine{b.product(contents.Shape...)}
	b.inRange(d, []ir.Affine{address}, total, "the flat buffer")
	if bytes := source.buffer.cutFrom; bytes != nil && !d.isEmpty() {
		lo, hi := d.extremes(address)
		if !lo.IsFixed() || !hi.IsFixed() {
			b.fail("on a result of memref.view it is supported only with a fixed offset and sizes")
		}
		b.claim(bytes.arena, span{contents.Type, lo.Const * contents.Type.Size(), (hi.Const + 1) * contents.Type.Size()})
	}
	index, _ := delinearize(address, b.resolveAll(contents.Shape))
	_, _, distinct := d.invert(d.pin([]ir.Affine{address}), total)
	return []value{&view{buffer: source.buffer, shape: shape, index: d.simplify(index), base: source.base, repeats: !distinct}}
}

// scaled returns the sum of variable i times strides[i].
func (b *builder) scaled(strides []*ir.Expr) (sum ir.Affine) {
	for id, e := range strides {
		sum = sum.Add(ir.Var(id).Times(b.stride(e)))
	}
	return sum
}

func (b *builder) stride(e *ir.Expr) int {
	stride := b.size(e)
	if !stride.IsFixed() {
		b.fail("a stride that is not known is not supported")
	}
	return stride.Const
}
