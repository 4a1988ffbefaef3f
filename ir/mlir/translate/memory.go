package translate

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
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

// A memory follows the writes to buffers, and knows their layouts.
type memory struct {
	graph      *build.Builder
	op         *decoder
	takesViews bool // whether the arguments may be views, whose dynamic offsets and strides may be any
	addresses  int  // how many buffers have one
}

type buffer struct {
	*build.Variable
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
	return &view{buffer: &buffer{Variable: &build.Variable{Name: t.Name, Contents: t}}, shape: t.Shape, index: ir.Vars(len(t.Shape))}
}

func (v *view) at(index []ir.Affine) []ir.Affine { return ir.SubstAll(v.index, index) }

func (v *view) isEntire() bool {
	return ir.SameIndex(v.shape, v.buffer.Contents.Shape) && v.sameAs(newBuffer(v.buffer.Contents))
}

func (v *view) sameAs(u *view) bool {
	d := build.Domain(v.shape)
	return ir.SameIndex(d.Pin(v.index), d.Pin(u.index))
}

// element returns v[index] as it is now. A scalar is its own only element.
func element(v value, index []ir.Affine) *ir.Expr {
	switch v := v.(type) {
	case *ir.Tensor:
		return ir.Read(v, index...)
	case *view:
		return ir.Read(v.buffer.Contents, v.at(index)...)
	}
	return v.(*ir.Expr)
}

// readAll returns the element of v at variables d0, d1, ….
func readAll(v value) *ir.Expr { return element(v, ir.Vars(len(shapeOf(v)))) }

// window returns the array of a shape whose elements are source[index]: a new
// tensor if source is one, and otherwise a view.
func window(tr *translator, source value, shape, index []ir.Affine) []value {
	v, ok := source.(*view)
	if !ok {
		return tr.result(shape, element(source, build.Domain(shape).Simplify(index)))
	}
	tr.graph.CheckShape(v.buffer.Contents.Type, shape)
	index = build.Domain(shape).Simplify(v.at(index))
	if !all(index, build.Modest) {
		tr.fail("this view is too intricate to follow")
	}
	return []value{&view{buffer: v.buffer, shape: shape, index: index, base: v.base, repeats: v.repeats}}
}

// sameElement returns the output of which input i is the very element, or -1.
func (n *structured) sameElement(i int) int {
	in, ok := n.ins[i].(*view)
	for j, out := range n.outs {
		if v, isView := out.(*view); ok && isView && v.buffer == in.buffer && ir.SameIndex(in.at(n.maps[i]), v.at(n.maps[len(n.ins)+j])) {
			return j
		}
	}
	return -1
}

// mustWriteInPlace reports whether what the op stores in output i, a memref,
// may be read by it under another name.
func mustWriteInPlace(tr *translator, n *structured, d build.Domain, i int) bool {
	own := len(n.ins) + i
	out, operands := n.outs[i].(*view), n.operands()
	inPlace, shared := out.repeats || bodyLoads(tr, out.buffer), false
	for j, operand := range operands {
		v, ok := operand.(*view)
		if !ok || j == own || v.buffer != out.buffer {
			continue
		}
		overlaps := !d.Disjoint(v.at(n.maps[j]), out.at(n.maps[own]))
		if j < len(n.ins) {
			inPlace = inPlace || overlaps && n.sameElement(j) != i
		} else {
			inPlace, shared = inPlace || overlaps, true
		}
	}
	if inPlace && shared {
		tr.fail("two outs in one buffer are supported only if they overlap no other operand")
	}
	return inPlace
}

// bodyLoads reports whether the op's body uses a view of a buffer.
func bodyLoads(tr *translator, m *buffer) bool {
	for inner := range tr.op.Tree {
		if inner.Name == "func.call" && len(tr.globals.values) > 0 || inner.Name == "memref.get_global" {
			return true
		}
		for _, operand := range inner.Operands {
			if v, ok := tr.env.values[operand].(*view); ok && inner != tr.op.Op && v.buffer == m {
				return true
			}
		}
	}
	return false
}

// store writes a tensor of the view's shape through the view.
func (mem *memory) store(v *view, t *ir.Tensor) {
	if mem.graph.Arith.Body != nil {
		mem.op.fail(build.OnlyScalars)
	}
	mem.checkWritable(v.buffer)
	resolved := &view{buffer: v.buffer, shape: mem.graph.Sizes.ResolveAll(v.shape), index: mem.graph.Sizes.ResolveAll(v.index)}
	if v.isEntire() || resolved.isEntire() {
		v.buffer.Contents = t
		return
	}
	v.buffer.Contents = mem.overlay(v.buffer.Name, v.buffer.Contents, resolved.index, t)
}

// overlay returns base with each element of patch put at its index, in which
// variable i is dimension i of patch.
func (mem *memory) overlay(name string, base value, index []ir.Affine, patch value) *ir.Tensor {
	t, shape := describe(base)
	d := build.Domain(mem.graph.Sizes.ResolveAll(shapeOf(patch)))
	if d.IsEmpty() {
		return mem.graph.Define(name, shape, readAll(base))
	}
	if inverse, inside, ok := d.Invert(d.Pin(index), shape); ok {
		e := ir.Guard(inside, element(patch, inverse), readAll(base))
		return mem.graph.Define(name, shape, e.Simplify(build.Domain(shape).Bounds))
	}
	out := mem.graph.NewTensor(name, t, shape)
	mem.graph.Emit(&ir.Stage{Loops: ir.Box(d...), Outputs: []ir.Output{{Tensor: out, Index: index, Value: readAll(patch), Init: readAll(base)}}})
	return out
}

// deliver gives the map with element e to a destination: it is the result if that is a tensor.
func (tr *translator) deliver(destination value, e *ir.Expr) []value {
	t, shape := describe(destination)
	if e.Type != t {
		tr.fail("elements of %s cannot be stored as %s", e.Type, t)
	}
	v, ok := destination.(*view)
	if !ok {
		return tr.result(shape, e)
	}
	patch := tr.graph.Define(v.buffer.Name, shape, e)
	tr.main = tr.graph.Producer(patch)
	tr.memory.store(v, patch)
	return nil
}

func copyInto(tr *translator) []value {
	source, destination := tr.array(0), tr.array(1)
	tr.graph.SameShape(shapeOf(source), shapeOf(destination))
	return tr.deliver(destination, readAll(source))
}

func toTensor(tr *translator) []value {
	v := tr.memref(0)
	if v.isEntire() {
		return []value{v.buffer.Contents}
	}
	return tr.result(v.shape, readAll(v))
}

func toBuffer(tr *translator) []value {
	source := tr.array(0)
	return []value{tr.memory.declared(tr.graph.Define(tr.resultName(0), shapeOf(source), readAll(source)), tr.op.resultType())}
}

func memrefTranspose(tr *translator) []value {
	source, m := tr.memref(0), tr.op.exact(attribute[*syntax.Map](tr.op, "permutation"))
	rank := len(source.shape)
	if m.Dims != rank || m.Symbols > 0 || len(m.Results) != rank || !build.Domain(source.shape).Covers(m.Results, make([]ir.Affine, rank)) {
		tr.fail("its map must be a permutation of %d dimensions", rank)
	}
	index := make([]ir.Affine, rank)
	for dim, a := range m.Results {
		id, _ := a.AsVar()
		index[id] = ir.Var(dim)
	}
	return window(tr, source, ir.SubstAll(m.Results, source.shape), index)
}
