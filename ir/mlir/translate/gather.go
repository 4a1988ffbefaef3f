package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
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
func readSelection(tr *translator, name string, table, indices value, rank int) selection {
	from := shapeOf(table)
	t, lists := describe(indices)
	s := selection{indices: indices, dims: tr.op.dimensions(name, len(from))}
	if t.IsFloat() || len(lists) == 0 || !tr.graph.Unify(lists[len(lists)-1], ir.Fixed(len(s.dims))) {
		tr.fail("its indices must be lists of %d integers", len(s.dims))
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
		list = append(list, build.Convert(ir.OpConvert, ir.I64, element(s.indices, append(slices.Clip(position), ir.Fixed(i)))))
	}
	return list
}

func tensorGather(tr *translator) []value {
	table := tr.array(0)
	s := readSelection(tr, "gather_dims", table, tr.array(1), len(tr.op.resultType().Shape))
	index := make([]*ir.Expr, len(shapeOf(table)))
	for i, dim := range s.kept {
		index[dim] = ir.IndexValue(ir.Var(len(s.batch) + i))
	}
	for i, e := range s.coordinates(ir.Vars(len(s.batch))) {
		index[s.dims[i]] = e
	}
	return tr.result(s.shape, ir.Gather(tr.tensor(0), index...))
}

// tensorScatter is a fold: each element of the table looks through the slices for the last that lands on it.
func tensorScatter(tr *translator) []value {
	patches, table := tr.array(0), tr.array(1)
	t, shape := describe(table)
	s := readSelection(tr, "scatter_dims", table, tr.array(2), len(shapeOf(patches)))
	tr.graph.SameShape(shapeOf(patches), s.shape)
	if have, _ := describe(patches); have != t {
		tr.fail("elements of %s cannot be stored as %s", have, t)
	}
	index := ir.Vars(len(shape) + len(s.batch))[len(shape):]
	here, inside := build.Bool(true), build.Bool(true)
	for i, e := range s.coordinates(index) {
		here = tr.arith.Apply(ir.OpAnd, here, ir.Apply(ir.OpEq, e, ir.IndexValue(ir.Var(s.dims[i]))))
	}
	for i, e := range s.coordinates(ir.Vars(len(s.batch))) {
		inside = tr.arith.Apply(ir.OpAnd, inside, ir.Apply(ir.OpLtU, e, build.Index(shape[s.dims[i]])))
	}
	tr.graph.Emit(&ir.Stage{Loops: ir.Box(s.batch...), Checks: []ir.Check{{Cond: inside, Message: build.OutOfRange}}})
	for _, dim := range s.kept {
		if index = append(index, ir.Var(dim)); slices.Contains(s.dims, dim) {
			index[len(index)-1] = ir.Affine{}
		}
	}
	out := ir.Output{
		Tensor: tr.graph.NewTensor(tr.resultName(0), t, shape), Index: ir.Vars(len(shape)),
		Value: ir.Apply(ir.OpSelect, here, element(patches, index), ir.Acc(t, 0)), Init: readAll(table),
	}
	tr.graph.Emit(&ir.Stage{Loops: ir.Box(slices.Concat(shape, s.batch)...), Outputs: []ir.Output{out}})
	return []value{out.Tensor}
}
