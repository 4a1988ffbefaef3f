package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// A vector is read as a small tensor.

// isTensor reports whether values of a type are tensors to a translator.
func isTensor(t *syntax.Type) bool { return t.IsTensor() || t != nil && t.Name == "vector" }

// vectorSubset returns where a vector lies in a memref, whose indices are the operands from the first-th on.
func vectorSubset(tr *translator, v *view, first int, shape []ir.Affine) subset {
	if len(shape) > len(v.shape) {
		tr.fail("the vector has more dimensions than the memref")
	}
	steps := append(make([]ir.Affine, len(v.shape)-len(shape)), ir.Vars(len(shape))...)
	return subset{shape: shape, steps: steps, offsets: tr.indices(first, len(v.shape))}
}

func vectorLoad(tr *translator) []value {
	v := tr.memref(0)
	x := vectorSubset(tr, v, 1, tr.resultShape(len(tr.op.Operands)))
	if x.moves(tr, v.shape) {
		return tr.result(x.shape, loadAt(tr, v, x.index(tr)))
	}
	return tr.result(x.shape, element(v, fixedIndex(tr, x, 0)))
}

// vectorStore is a loop of stores.
func vectorStore(tr *translator) []value {
	return inNest(tr, func() []value {
		source, v := tr.tensor(0), tr.memref(1)
		x := vectorSubset(tr, v, 2, source.Shape)
		overShape(tr, source.Shape, func(vars []ir.Affine) {
			index := each(ir.SubstAll(x.steps, vars), build.Index)
			for dim, offset := range x.offsets {
				index[dim] = tr.arith.Apply(ir.OpAdd, offset, index[dim])
			}
			storeAt(tr, v, index, extractFrom(tr, source, vars))
		})
		return nil
	})
}

func vectorBroadcast(tr *translator) []value {
	source, shape := tr.operand(0), tr.resultShape(len(tr.op.Operands))
	return tr.result(shape, broadcast(tr, source, shape))
}

// broadcast returns an element of an array that is repeated along leading dimensions, and those of size 1, to fill a shape.
func broadcast(tr *translator, source value, shape []ir.Affine) *ir.Expr {
	from := tr.sizes.ResolveAll(shapeOf(source))
	lead := len(shape) - len(from)
	if lead < 0 {
		tr.fail("an operand of rank %d cannot be repeated to rank %d", len(from), len(shape))
	}
	index := make([]ir.Affine, len(from))
	for dim, size := range from {
		if !size.Equal(ir.Fixed(1)) {
			tr.graph.SameShape(from[dim:dim+1], shape[lead+dim:lead+dim+1])
			index[dim] = ir.Var(lead + dim)
		}
	}
	return element(source, index)
}

func vectorFMA(tr *translator) []value {
	like := tr.tensor(0)
	return tr.result(like.Shape, scalarOp(tr, "math.fma", each(tr.operands(0), func(v value) *ir.Expr {
		tr.graph.SameShape(shapeOf(v), like.Shape)
		return readAll(v)
	}), like.Type))
}

// vectorReduction folds the elements in order.
func vectorReduction(tr *translator) []value {
	source := tr.tensor(0)
	name := "arith." + tr.op.Attrs.Word("kind")
	i := slices.IndexFunc(reductionKinds, func(kind reductionKind) bool {
		return kind.op == name || kind.op == name+map[bool]string{false: "i", true: "f"}[source.Type.IsFloat()]
	})
	if i < 0 || isNarrow(tr.op.Operands[0]) {
		tr.fail("this kind of reduction is not supported")
	}
	fold := func(tr *translator) []value {
		out := ir.Output{Tensor: tr.graph.NewTensor(tr.resultName(0), source.Type, nil), Init: reductionKinds[i].identity(source.Type)}
		if len(tr.op.Operands) > 1 {
			out.Init = tr.scalar(1, source.Type)
		}
		out.Value = scalarOp(tr, reductionKinds[i].op, []*ir.Expr{ir.Acc(source.Type, 0), readAll(source)}, source.Type)
		tr.graph.Emit(&ir.Stage{Loops: ir.Box(source.Shape...), Outputs: []ir.Output{out}})
		return []value{out.Tensor}
	}
	if tr.nest == nil {
		return []value{readAll(fold(tr)[0])}
	}
	return []value{extractFrom(tr, asWhole(tr, fold)[0].(*ir.Tensor), nil)}
}
