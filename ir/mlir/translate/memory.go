package translate

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// Memory is turned into values. A buffer's contents are a tensor, and a write
// replaces that tensor by a new version. A memref is a view: it says where in
// its buffer each of its elements lies, so two that alias have the same buffer
// and see each other's writes.
//
// An op that writes through a view computes a tensor of the view's shape, as if
// it were on tensors, and a further stage merges that into the buffer. That is
// wrong only if the op may read an element after writing it elsewhere in its own
// loops; then the stage writes the buffer's new version directly and reads from it.

type buffer struct {
	name     string
	contents *ir.Tensor
	address  int  // 0 until the program asks for it
	foreign  bool // its declared layout is not the row-major one of its contents
	overlaps bool // by that layout, two of its elements may lie at one address
	unasked  bool // its caller chooses its offset or strides, and the program has not read them

	unwritten *ir.Tensor // its contents when it was allocated
	arena     *arena     // nil unless memref.view has cut it up
	cutFrom   *buffer    // the bytes, if this is one of their arena's buffers
}

type view struct {
	buffer  *buffer
	shape   []ir.Affine
	index   []ir.Affine // into the buffer, where variable i is dimension i of the view
	base    int         // the element of the flat buffer that offsets count from, which only memref.view moves
	moving  *movement   // nil unless it was sliced inside a loop nest
	repeats bool        // two of its elements may be one element of the buffer
}

func newBuffer(t *ir.Tensor) *view {
	return &view{buffer: &buffer{name: t.Name, contents: t}, shape: t.Shape, index: ir.Vars(len(t.Shape))}
}

// version returns a new tensor for the contents of a buffer.
func (b *builder) version(m *buffer) *ir.Tensor {
	return b.newTensor(m.name, m.contents.Type, m.contents.Shape)
}

func (v *view) at(index []ir.Affine) []ir.Affine { return ir.SubstAll(v.index, index) }

func (v *view) isWhole() bool {
	return ir.SameIndex(v.shape, v.buffer.contents.Shape) && v.sameAs(newBuffer(v.buffer.contents))
}

func (v *view) sameAs(u *view) bool {
	d := domain(v.shape)
	return ir.SameIndex(d.pin(v.index), d.pin(u.index))
}

// element returns v[index] as it is now. A scalar is its own only element.
func element(v value, index []ir.Affine) *ir.Expr {
	switch v := v.(type) {
	case *ir.Tensor:
		return ir.Read(v, index...)
	case *view:
		return ir.Read(v.buffer.contents, v.at(index)...)
	}
	return v.(*ir.Expr)
}

// whole returns the element of v at variables d0, d1, ….
func whole(v value) *ir.Expr { return element(v, ir.Vars(len(shapeOf(v)))) }

// window returns the array of a shape whose elements are source[index]: a new
// tensor if source is one, and otherwise a view.
func (b *builder) window(source value, shape, index []ir.Affine) []value {
	v, ok := source.(*view)
	if !ok {
		return b.result(shape, element(source, domain(shape).simplify(index)))
	}
	b.checkShape(v.buffer.contents.Type, shape)
	index = domain(shape).simplify(v.at(index))
	if !all(index, syntax.Modest) {
		b.fail("this view is too intricate to follow")
	}
	return []value{&view{buffer: v.buffer, shape: shape, index: index, base: v.base, repeats: v.repeats}}
}

// sameElement returns the output of which input i is the very element, or -1.
func (n *nest) sameElement(i int) int {
	in, ok := n.ins[i].(*view)
	for j, out := range n.outs {
		if v, isView := out.(*view); ok && isView && v.buffer == in.buffer && ir.SameIndex(in.at(n.maps[i]), v.at(n.maps[len(n.ins)+j])) {
			return j
		}
	}
	return -1
}

// mustWriteInPlace reports whether what the nest stores in output i, a memref,
// may be read by it under another name.
func (b *builder) mustWriteInPlace(n *nest, d domain, i int) bool {
	own := len(n.ins) + i
	out, operands := n.outs[i].(*view), n.operands()
	inPlace, shared := out.repeats || b.bodyLoads(out.buffer), false
	for j, operand := range operands {
		v, ok := operand.(*view)
		if !ok || j == own || v.buffer != out.buffer {
			continue
		}
		overlaps := !d.disjoint(v.at(n.maps[j]), out.at(n.maps[own]))
		if j < len(n.ins) {
			inPlace = inPlace || overlaps && n.sameElement(j) != i
		} else {
			inPlace, shared = inPlace || overlaps, true
		}
	}
	if inPlace && shared {
		b.fail("two outs in one buffer are supported only if they overlap no other operand")
	}
	return inPlace
}

// bodyLoads reports whether the op's body uses a view of a buffer.
func (b *builder) bodyLoads(m *buffer) bool {
	for inner := range b.op.Tree {
		if inner.Name == "func.call" && len(b.globals) > 0 || inner.Name == "memref.get_global" {
			return true
		}
		for _, operand := range inner.Operands {
			if v, ok := b.values[operand].(*view); ok && inner != b.op && v.buffer == m {
				return true
			}
		}
	}
	return false
}

// store writes a tensor of the view's shape through the view.
func (b *builder) store(v *view, t *ir.Tensor) {
	if b.body != nil {
		b.fail(onlyScalars)
	}
	b.checkWritable(v.buffer)
	resolved := &view{buffer: v.buffer, shape: b.resolveAll(v.shape), index: b.resolveAll(v.index)}
	if v.isWhole() || resolved.isWhole() {
		v.buffer.contents = t
		return
	}
	v.buffer.contents = b.overlay(v.buffer.name, v.buffer.contents, resolved.index, t)
}

// overlay returns base with each element of patch put at its index, in which
// variable i is dimension i of patch.
func (b *builder) overlay(name string, base value, index []ir.Affine, patch value) *ir.Tensor {
	t, shape := describe(base)
	d := domain(b.resolveAll(shapeOf(patch)))
	if d.isEmpty() {
		return b.define(name, shape, whole(base))
	}
	if inverse, inside, ok := d.invert(d.pin(index), shape); ok {
		e := ir.Guard(inside, element(patch, inverse), whole(base))
		return b.define(name, shape, e.Simplify(domain(shape).bounds))
	}
	out := b.newTensor(name, t, shape)
	b.emit(&ir.Stage{Loops: ir.Box(d...), Outputs: []ir.Output{{Tensor: out, Index: index, Value: whole(patch), Init: whole(base)}}})
	return out
}

// deliver gives the map with element e to a destination: it is the result if that is a tensor.
func (b *builder) deliver(destination value, e *ir.Expr) []value {
	t, shape := describe(destination)
	if e.Type != t {
		b.fail("elements of %s cannot be stored as %s", e.Type, t)
	}
	v, ok := destination.(*view)
	if !ok {
		return b.result(shape, e)
	}
	patch := b.define(v.buffer.name, shape, e)
	b.main = b.lastStage()
	b.store(v, patch)
	return nil
}

func (b *builder) copyInto() []value {
	source, destination := b.array(0), b.array(1)
	b.sameShape(shapeOf(source), shapeOf(destination))
	return b.deliver(destination, whole(source))
}

func (b *builder) toTensor() []value {
	v := b.memref(0)
	if v.isWhole() {
		return []value{v.buffer.contents}
	}
	return b.result(v.shape, whole(v))
}

func (b *builder) toBuffer() []value {
	source := b.array(0)
	return []value{b.declared(b.define(b.resultName(0), shapeOf(source), whole(source)), b.resultType())}
}

func (b *builder) permute() []value {
	source, m := b.memref(0), b.exact(attribute[*syntax.Map](b, "permutation"))
	rank := len(source.shape)
	if m.Dims != rank || m.Symbols > 0 || len(m.Results) != rank || !domain(source.shape).covers(m.Results, make([]ir.Affine, rank)) {
		b.fail("its map must be a permutation of %d dimensions", rank)
	}
	index := make([]ir.Affine, rank)
	for dim, a := range m.Results {
		id, _ := a.AsVar()
		index[id] = ir.Var(dim)
	}
	return b.window(source, ir.SubstAll(m.Results, source.shape), index)
}
