package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// A selection is the slices of a table that tensor.gather or tensor.scatter
// names. Its operand of indices holds a list of coordinates for each slice.
type selection struct {
	indices value
	dims    []int       // of the table, in the order of the coordinates
	batch   []ir.Affine // how many slices there are
	kept    []int       // the dimensions of the table that a slice has
	shape   []ir.Affine // of all the slices together
}

// readSelection reads one whose slices together have some rank.
func (b *builder) readSelection(name string, table, indices value, rank int) selection {
	from := shapeOf(table)
	t, lists := describe(indices)
	s := selection{indices: indices, dims: b.dimensions(name, len(from))}
	if t.IsFloat() || len(lists) == 0 || !b.unify(lists[len(lists)-1], ir.Fixed(len(s.dims))) {
		b.fail("its indices must be lists of %d integers", len(s.dims))
	}
	s.batch = slices.Clip(lists[:len(lists)-1])
	s.shape = s.batch
	for dim, size := range from {
		if slices.Contains(s.dims, dim) {
			if size = ir.Fixed(1); rank < len(s.batch)+len(from) {
				continue
			}
		}
		s.kept, s.shape = append(s.kept, dim), append(s.shape, size)
	}
	return s
}

// coordinates returns those of the slice at a position.
func (s selection) coordinates(position []ir.Affine) (list []*ir.Expr) {
	for i := range s.dims {
		list = append(list, convert(ir.OpConvert, ir.I64, element(s.indices, append(slices.Clip(position), ir.Fixed(i)))))
	}
	return list
}

func (b *builder) gather() []value {
	table := b.array(0)
	s := b.readSelection("gather_dims", table, b.array(1), len(b.resultType().Shape))
	index := make([]*ir.Expr, len(shapeOf(table)))
	for i, dim := range s.kept {
		index[dim] = ir.IndexValue(ir.Var(len(s.batch) + i))
	}
	for i, e := range s.coordinates(ir.Vars(len(s.batch))) {
		index[s.dims[i]] = e
	}
	tensor, ok := table.(*ir.Tensor)
	if !ok {
		b.fail("%s is not a tensor", b.op.Operands[0].Name)
	}
	return b.result(s.shape, ir.Gather(tensor, index...))
}

// scatter is a fold: each element of the table looks through the slices for the last that lands on it.
func (b *builder) scatter() []value {
	patches, table := b.array(0), b.array(1)
	t, shape := describe(table)
	s := b.readSelection("scatter_dims", table, b.array(2), len(shapeOf(patches)))
	b.sameShape(shapeOf(patches), s.shape)
	if have, _ := describe(patches); have != t {
		b.fail("elements of %s cannot be stored as %s", have, t)
	}
	index := ir.Vars(len(shape) + len(s.batch))[len(shape):]
	here, inside := truth(true), truth(true)
	for i, e := range s.coordinates(index) {
		here = b.compute(ir.OpAnd, here, ir.Apply(ir.OpEq, e, ir.IndexValue(ir.Var(s.dims[i]))))
	}
	for i, e := range s.coordinates(ir.Vars(len(s.batch))) {
		inside = b.compute(ir.OpAnd, inside, ir.Apply(ir.OpLtU, e, indexValue(shape[s.dims[i]])))
	}
	b.emit(&ir.Stage{Loops: ir.Box(s.batch...), Checks: []ir.Check{{Cond: inside, Message: outOfRange}}})
	for _, dim := range s.kept {
		if index = append(index, ir.Var(dim)); slices.Contains(s.dims, dim) {
			index[len(index)-1] = ir.Affine{}
		}
	}
	out := ir.Output{
		Tensor: b.newTensor(b.resultName(0), t, shape), Index: ir.Vars(len(shape)),
		Value: ir.Apply(ir.OpSelect, here, element(patches, index), ir.Acc(t, 0)), Init: whole(table),
	}
	b.emit(&ir.Stage{Loops: ir.Box(slices.Concat(shape, s.batch)...), Outputs: []ir.Output{out}})
	return []value{out.Tensor}
}
