package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// Most ops name the elements of a memref by their indices. Those of this file
// count from its base pointer instead, and so must know how its buffer is laid out.

// declared returns a new buffer that has the layout of a type.
func (mem *memory) declared(contents *ir.Tensor, t *syntax.Type) *view {
	v := newBuffer(contents)
	v.buffer.foreign = !isRowMajor(t.Layout, v.shape) || mem.takesViews && isOpen(t.Layout)
	v.buffer.overlaps, _ = t.Overlap()
	return v
}

// checkWritable fails if a write would change elements that the buffer holds apart.
func (mem *memory) checkWritable(m *buffer) {
	if m.overlaps {
		mem.op.fail("the elements of %s may overlap each other by the strides of its type, and it is written", m.Name)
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
		flat, static := build.Linearize(ir.Vars(len(shape)), shape)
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
func (mem *memory) address(v *view) ir.Affine {
	flat, static := build.Linearize(v.index, mem.graph.Sizes.ResolveAll(v.buffer.Contents.Shape))
	if !static || v.buffer.foreign {
		mem.op.fail("it is supported only on a buffer with static sizes and a row-major layout")
	}
	return flat.Simplify(build.Domain(v.shape).Bounds)
}

func stridedMetadata(tr *translator) []value {
	v := tr.memref(0)
	address := tr.memory.address(v)
	v.buffer.unasked = false
	if build.Domain(v.buffer.Contents.Shape).IsEmpty() {
		tr.fail("it is not supported on an empty buffer")
	}
	index, _ := build.Delinearize(ir.Fixed(v.base), tr.sizes.ResolveAll(v.buffer.Contents.Shape))
	base := &view{buffer: v.buffer, index: index, base: v.base}
	results := []value{base, build.Index(address.Subst(make([]ir.Affine, len(v.shape))).Plus(-v.base))}
	for _, size := range v.shape {
		results = append(results, build.Index(size))
	}
	stated := tr.op.Operands[0].Type.Strides()
	for dim := range v.shape {
		stride, linear := address.Stride(dim)
		if !linear {
			tr.fail("this view has no strides")
		}
		if stated != nil && stated[dim] != syntax.Dynamic { // an address does not show that of a dimension of size 1
			stride = stated[dim]
		}
		results = append(results, build.Int(stride))
	}
	return results
}

// alignedPointer gives each allocation an aligned address of its own, far from the others.
func alignedPointer(tr *translator) []value {
	if tr.isExcerpt {
		tr.fail("an address is not known until the program runs")
	}
	v := tr.memref(0)
	m := v.buffer
	if m.cutFrom != nil {
		m = m.cutFrom
	}
	if m.address == 0 {
		tr.memory.addresses++
		m.address = tr.memory.addresses * 2 * build.MaxTensorBytes
	}
	return []value{build.Int(m.address + v.base*v.buffer.Contents.Type.Size())}
}

func reinterpretCast(tr *translator) []value {
	source, rank, next := tr.memref(0), len(tr.op.resultType().Shape), 1
	if tr.memory.address(source); source.buffer.unasked {
		panic(tr.op.Errorf("which elements of %s it names depends on the offset and strides that a caller passes", source.buffer.Name).
			WithHint("give the argument a type without a layout"))
	}
	address := tr.graph.Size(tr.mixed("static_offsets", 1, &next)[0]).Plus(source.base)
	shape := tr.graph.SizeList(tr.mixed("static_sizes", rank, &next))
	tr.graph.CheckShape(source.buffer.Contents.Type, shape)
	address = address.Add(scaled(tr, tr.mixed("static_strides", rank, &next)))
	d, contents := build.Domain(shape), source.buffer.Contents
	total := []ir.Affine{tr.graph.Product(contents.Shape...)}
	tr.graph.InRange(d, []ir.Affine{address}, total, "the flat buffer")
	if bytes := source.buffer.cutFrom; bytes != nil && !d.IsEmpty() {
		lo, hi := d.Extremes(address)
		if !lo.IsFixed() || !hi.IsFixed() {
			tr.fail("on a result of memref.view it is supported only with a fixed offset and sizes")
		}
		tr.memory.claim(bytes.arena, span{contents.Type, lo.Const * contents.Type.Size(), (hi.Const + 1) * contents.Type.Size()})
	}
	index, _ := build.Delinearize(address, tr.sizes.ResolveAll(contents.Shape))
	_, _, distinct := d.Invert(d.Pin([]ir.Affine{address}), total)
	return []value{&view{buffer: source.buffer, shape: shape, index: d.Simplify(index), base: source.base, repeats: !distinct}}
}

// scaled returns the sum of variable i times strides[i].
func scaled(tr *translator, strides []*ir.Expr) (sum ir.Affine) {
	for id, e := range strides {
		sum = sum.Add(ir.Var(id).Times(fixedStride(tr, e)))
	}
	return sum
}

func fixedStride(tr *translator, e *ir.Expr) int {
	stride := tr.graph.Size(e)
	if !stride.IsFixed() {
		tr.fail("a stride that is not known is not supported")
	}
	return stride.Const
}
