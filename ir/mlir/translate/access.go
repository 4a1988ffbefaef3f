package translate

import (
	"fmt"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
	"github.com/lawloom/lawloom/ir/poly"
)

// subscripts returns the index of a load or a store of an array, whose operands start at first.
func (b *builder) subscripts(array value, first int) []*ir.Expr {
	rank := len(shapeOf(array))
	if b.op.Dialect() != "affine" {
		return b.indices(first, rank)
	}
	index := b.results(attribute[*syntax.Map](b, "map"), &first)
	if len(index) != rank {
		b.fail("expected %d indices, not %d", rank, len(index))
	}
	return index
}

// affineIndex returns an index as affine expressions, or else the first part of it that is none.
func (b *builder) affineIndex(index []*ir.Expr) (affine []ir.Affine, culprit *ir.Expr) {
	for _, e := range index {
		a, ok := b.affineValue(e)
		if !ok {
			return nil, e
		}
		affine = append(affine, a)
	}
	return affine, nil
}

// A movement is how a view depends on the variables of the open loops.
type movement struct {
	shift []ir.Affine // added to its index
	sizes []*ir.Expr
}

func (v *view) shift() []ir.Affine {
	if v.moving == nil {
		return nil
	}
	return v.moving.shift
}

// place returns where an element of a view is in its buffer, at the current point.
func (v *view) place(index []ir.Affine) []ir.Affine {
	at := v.at(index)
	for dim, a := range v.shift() {
		at[dim] = at[dim].Add(a)
	}
	return at
}

// loadElement translates affine.load, memref.load and tensor.extract.
func (b *builder) loadElement() []value {
	source := b.array(0)
	index := b.subscripts(source, 1)
	if b.loops == nil {
		b.needIndex(source, index)
		return []value{b.load(source, index)}
	}
	v, isView := source.(*view)
	if !isView {
		v = newBuffer(source.(*ir.Tensor))
	}
	// Under a condition on data, an index may be out of range where it is not used.
	if affine, culprit := b.affineIndex(index); culprit == nil && b.proveInRange(v, affine, 0, b.body.taken == nil) {
		return []value{b.fetch(v, v.place(affine))}
	}
	at := each(v.index, func(a ir.Affine) *ir.Expr { return b.valueOf(a, index) })
	for dim, a := range v.shift() {
		at[dim] = b.compute(ir.OpAdd, at[dim], indexValue(a))
	}
	return []value{b.copied(v.buffer, ir.Gather(v.buffer.contents, each(at, func(e *ir.Expr) *ir.Expr { return b.harmless(e, 0) })...))}
}

// storeElement translates affine.store and memref.store.
func (b *builder) storeElement() []value {
	v := b.memref(1)
	e, index := b.scalar(0, v.buffer.contents.Type), b.subscripts(v, 2)
	if b.loops == nil {
		b.needIndex(v, index)
		return b.insertAt(v, e, index)
	}
	affine, culprit := b.affineIndex(index)
	if culprit != nil {
		b.fail("a store at an index that %s is not supported in a loop or under a condition", b.whyNotAffine(culprit))
	}
	b.proveInRange(v, affine, 1, true)
	at := v.place(affine)
	if b.body.taken != nil {
		b.assign(v, at, ir.Apply(ir.OpSelect, b.body.taken, e, b.fetch(v, at)))
		return nil
	}
	if b.assign(v, at, e); isComputedFloat(e) { // later uses load it, and do not compute it again
		b.rebind(b.loops, b.op.Operands[0], b.fetch(v, at))
	}
	return nil
}

// proveInRange reports whether an index of a view, which is an operand of the op,
// is in range wherever the op runs. If it must be, the builder fails instead, or
// leaves what depends on symbols to a check.
func (b *builder) proveInRange(v *view, index []ir.Affine, operand int, must bool) bool {
	shape, name := v.shape, b.op.Operands[operand].Name
	if v.moving != nil {
		index, shape, name = v.place(index), v.buffer.contents.Shape, v.buffer.name
	}
	for dim, a := range b.resolveAll(index) {
		size := b.resolve(shape[dim])
		points := b.here(a, size)
		for side, outside := range []poly.Set{points.Less(a, ir.Affine{}), points.And(a.Sub(size))} {
			if outside.IsEmpty() {
				continue
			}
			if !must {
				return false
			}
			lo, hi := points.Range(a)
			if len(poly.Sizes(outside...)) == 0 {
				b.refuseIndex(fmt.Sprintf("%d, which is out of range for dimension %d of %s, of size %s", []int{lo, hi}[side], dim, name, size))
			}
			b.need(size, hi+1)
			b.exclude(outside, fmt.Sprintf("an index is out of range for dimension %d of %s", dim, name))
		}
	}
	return true
}

// exclude makes the program fail before the nest if its sizes leave a point in a set.
func (b *builder) exclude(points poly.Set, message string) {
	if b.tolerant {
		return
	}
	for id := len(b.loops.open) - 1; id >= 0; id-- {
		if !points.HasExactShadow(id) {
			b.fail("whether this index is in range cannot be decided until the sizes are known")
		}
		points = points.Without(id)
	}
	empty := truth(false)
	for _, c := range points {
		empty = b.compute(ir.OpOr, empty, b.compute(ir.OpLt, indexValue(c), number(0)))
	}
	inside := b.body
	b.body = nil
	b.check(empty, message)
	b.body = inside
}

// movingSlice translates a memref.subview whose offsets and sizes may follow the loops.
func (b *builder) movingSlice() []value {
	source, next := b.memref(0), 1
	offsets, culprit := b.affineIndex(b.mixed("static_offsets", len(source.shape), &next))
	if culprit != nil {
		b.fail("an offset that %s is not supported in a loop", b.whyNotAffine(culprit))
	}
	if !all(source.index, isLinear) {
		b.fail("a slice of a reshaped view is not supported in a loop")
	}
	x := b.readBox(len(source.shape), b.resultType(), 1)
	origin, v := source.at(make([]ir.Affine, len(offsets))), &view{buffer: source.buffer, shape: x.shape, index: source.at(x.steps), base: source.base, moving: &movement{sizes: x.sizes}}
	for dim, a := range source.place(offsets) {
		v.moving.shift = append(v.moving.shift, a.Sub(origin[dim]))
	}
	return []value{v}
}

func isLinear(a ir.Affine) bool {
	return all(a.Terms, func(t ir.Term) bool { return t.Of == nil })
}

// refuseIndex fails. Under a condition whose outcome is unknown, the program may well be right, so the message blames the condition.
func (b *builder) refuseIndex(reached string) {
	if b.body == nil || b.body.taken == nil {
		b.fail("an index reaches %s", reached)
	}
	panic(b.errorf("under a condition that is not known when compiling, an index could reach %s", reached).
		WithHint("if the condition is on an integer argument, state it as an affine.if or in the loop's bound, which compiles for each value"))
}
