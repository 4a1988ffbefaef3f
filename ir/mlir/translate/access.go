package translate

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// subscripts returns the index of a load or a store of an array, whose operands start at first.
func subscripts(tr *translator, array value, first int) []*ir.Expr {
	rank := len(shapeOf(array))
	if tr.op.Dialect() != "affine" {
		return tr.indices(first, rank)
	}
	index := applyMap(tr, attribute[*syntax.Map](tr.op, "map"), &first)
	if len(index) != rank {
		tr.fail("expected %d indices, not %d", rank, len(index))
	}
	return index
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
func loadElement(tr *translator) []value {
	source := tr.array(0)
	index := subscripts(tr, source, 1)
	if tr.nest == nil {
		needIndex(tr, source, index)
		return []value{loadAt(tr, source, index)}
	}
	v, isView := source.(*view)
	if !isView {
		v = newBuffer(source.(*ir.Tensor))
	}
	// Under a condition on data, an index may be out of range where it is not used.
	if affine, culprit := tr.nest.AffineIndex(index); culprit == nil && proveInRange(tr, v, affine, 0, tr.arith.Body.Taken == nil) {
		if !isView {
			return []value{extractFrom(tr, v.buffer.Contents, affine)}
		}
		return []value{fetch(tr, v.buffer.Variable, v.place(affine))}
	}
	tr.gathers += selectWork
	return []value{tr.nest.Load(tr.resultName(0), v.buffer.Variable, ir.Gather(v.buffer.Contents, computedPlace(tr, v, index)...))}
}

// computedPlace is [view.place] for any index. It is harmless where control does not get here.
func computedPlace(tr *translator, v *view, index []*ir.Expr) []*ir.Expr {
	at := each(v.index, func(a ir.Affine) *ir.Expr { return tr.arith.ValueOf(a, index) })
	for dim, a := range v.shift() {
		at[dim] = tr.arith.Apply(ir.OpAdd, at[dim], build.Index(a))
	}
	return each(at, func(e *ir.Expr) *ir.Expr { return tr.arith.Speculate(e, 0) })
}

// storeElement translates affine.store and memref.store.
func storeElement(tr *translator) []value { return storeTo(tr, tr.memref(1)) }

// storeTo stores the op's first operand in a view, which stands for its second.
func storeTo(tr *translator, v *view) []value {
	e, index := tr.scalar(0, v.buffer.Contents.Type), subscripts(tr, v, 2)
	if tr.nest == nil {
		needIndex(tr, v, index)
		return insertAt(tr, v, e, index)
	}
	if at, certain := storeAt(tr, v, index, e); certain && isComputedFloat(e) { // later uses load it, and do not compute it again
		tr.env.rebind(tr.op.Operands[0], fetch(tr, v.buffer.Variable, at))
	}
	return nil
}

// storeAt adds a store to a nest. It returns the place, if that is affine and certain to hold the value.
func storeAt(tr *translator, v *view, index []*ir.Expr, e *ir.Expr) (at []ir.Affine, certain bool) {
	affine, culprit := tr.nest.AffineIndex(index)
	if culprit != nil || !proveInRange(tr, v, affine, 1, true) {
		scatter(tr, v, computedPlace(tr, v, index), e)
		return nil, false
	}
	at, taken := v.place(affine), tr.arith.Body.Taken
	if taken != nil {
		e = ir.Apply(ir.OpSelect, taken, e, fetch(tr, v.buffer.Variable, at))
	}
	assign(tr, v, at, e)
	return at, taken == nil
}

// movingSlice translates a memref.subview whose offsets and sizes may follow the loops.
func movingSlice(tr *translator) []value {
	source, next := tr.memref(0), 1
	offsets, culprit := tr.nest.AffineIndex(tr.mixed("static_offsets", len(source.shape), &next))
	if culprit != nil {
		tr.fail("an offset that %s is not supported in a loop", tr.nest.WhyNotAffine(culprit))
	}
	if !all(source.index, ir.Affine.IsLinear) {
		tr.fail("a slice of a reshaped view is not supported in a loop")
	}
	x := readSubset(tr, len(source.shape), tr.op.resultType(), 1)
	origin, v := source.at(make([]ir.Affine, len(offsets))), &view{buffer: source.buffer, shape: x.shape, index: source.at(x.steps), base: source.base, moving: &movement{sizes: x.sizes}}
	for dim, a := range source.place(offsets) {
		v.moving.shift = append(v.moving.shift, a.Sub(origin[dim]))
	}
	return []value{v}
}

// proveInRange reports whether an index of a view, which is an operand of the op,
// is in range wherever the op runs. If it must be, the translator fails instead, or
// leaves what depends on symbols to a check. Under a condition on data, or before a select, the program may well be right, so it does not fail.
func proveInRange(tr *translator, v *view, index []ir.Affine, operand int, must bool) bool {
	shape, name := v.shape, tr.op.Operands[operand].Name
	if v.moving != nil {
		index, shape, name = v.place(index), v.buffer.Contents.Shape, v.buffer.Name
	}
	reached, ok := tr.nest.InRange(index, shape, name, must)
	if reached != "" && tr.arith.Body.Taken == nil && !mayBeDropped(tr) {
		tr.fail("an index reaches %s", reached)
	}
	return ok
}
