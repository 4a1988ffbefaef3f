package translate

import (
	"math"
	"math/bits"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// The tm_tensor dialect has the ops that torch-mlir does not lower to Linalg. Each is written out as its definition.

const torchYield = "tm_tensor.yield"

// readTorch returns the operands of an op on tensors, which has at least so many inputs.
func readTorch(tr *translator, fewest, most, outs int) (ins, results []*ir.Tensor) {
	n := readStructured(tr, outs)
	if len(n.ins) < fewest || len(n.ins) > most || len(n.outs) != outs {
		tr.fail("it cannot have %d ins and %d outs", len(n.ins), len(n.outs))
	}
	var all []*ir.Tensor
	for i := range tr.op.Operands {
		all = append(all, tr.tensor(i))
	}
	return all[:len(n.ins)], all[len(n.ins):]
}

func (o decoder) flag(name string) bool {
	n, _ := o.Attrs.Get(name).(syntax.Number)
	return n.Text == "true" || n.Text == "1"
}

// combine returns what the op's body yields for some elements.
func combine(tr *translator, elements ...*ir.Expr) *ir.Expr {
	yielded := tr.run(tr.op.block(tr.op.Op, 0), each(elements, func(e *ir.Expr) value { return e }), torchYield)
	if len(yielded) != 1 {
		tr.fail("its body must yield one value")
	}
	return tr.op.yielded(yielded[0])
}

// torchAttention computes in f32 at least, and gives zeros for a row whose keys are all masked, as PyTorch does.
func torchAttention(tr *translator) []value {
	ins, outs := readTorch(tr, 3, 4, 1)
	q, k, v, rank := ins[0], ins[1], ins[2], len(ins[0].Shape)
	if rank < 2 || !all([]*ir.Tensor{q, k, v, outs[0]}, func(t *ir.Tensor) bool { return t.Type.IsFloat() && len(t.Shape) == rank }) {
		tr.fail("its queries, keys, values and result must be floats of one rank, which is at least 2")
	}
	t, name, batch := max(q.Type, ir.F32), tr.resultName(0), slices.Clip(q.Shape[:rank-2])
	queries, depth, keys, width := q.Shape[rank-2], q.Shape[rank-1], k.Shape[rank-2], v.Shape[rank-1]
	tr.graph.SameShape(k.Shape, append(batch, keys, depth))
	tr.graph.SameShape(v.Shape, append(batch, keys, width))
	tr.graph.SameShape(outs[0].Shape, append(batch, queries, width))
	row, column, inner := ir.Var(rank-2), ir.Var(rank-1), ir.Var(rank)
	at := func(x *ir.Tensor, i, j ir.Affine) *ir.Expr {
		return ir.Cast(ir.OpConvert, t, ir.Read(x, append(ir.Vars(rank-2), i, j)...))
	}
	fold := func(suffix string, op ir.Op, init float64, term *ir.Expr, loops ...ir.Affine) *ir.Expr {
		loops = slices.Concat(batch, loops)
		out := tr.graph.NewTensor(name+suffix, t, loops[:len(loops)-1])
		output := ir.Output{Tensor: out, Index: ir.Vars(len(out.Shape)), Value: ir.Apply(op, ir.Acc(t, 0), term), Init: ir.Number(t, init)}
		tr.graph.Emit(&ir.Stage{Loops: ir.Box(loops...), Outputs: []ir.Output{output}})
		return readAll(out)
	}
	shape := slices.Concat(batch, []ir.Affine{queries, keys})
	scores := fold(".scores", ir.OpAdd, 0, ir.Apply(ir.OpMul, at(q, row, inner), at(k, column, inner)), queries, keys, depth)
	scores = ir.Apply(ir.OpMul, scores, attentionScale(tr, t, depth))
	lowest, hidden := math.Inf(-1), ir.Number(t, math.Inf(-1))
	if len(ins) == 4 {
		if mask := broadcast(tr, ins[3], shape); mask.Type == ir.I1 {
			scores = ir.Apply(ir.OpSelect, mask, scores, hidden)
		} else {
			scores = ir.Apply(ir.OpAdd, scores, ir.Cast(ir.OpConvert, t, mask))
		}
		lowest = t.Float(hidden.Bits - 1)
	}
	if tr.op.flag("is_causal") {
		scores = ir.Apply(ir.OpSelect, ir.Apply(ir.OpLe, ir.IndexValue(column), ir.IndexValue(row)), scores, hidden)
	}
	scores = readAll(tr.graph.Define(name+".scaled", shape, scores))
	largest := fold(".max", ir.OpMax, lowest, scores, queries, keys)
	power := readAll(tr.graph.Define(name+".exp", shape, ir.Apply(ir.OpExp, ir.Apply(ir.OpSub, scores, largest))))
	sum := fold(".sum", ir.OpAdd, 0, power, queries, keys)
	if len(ins) == 4 { // any other sum has a term of 1
		sum = ir.Apply(ir.OpMax, sum, ir.Number(t, 1))
	}
	weights := tr.graph.Define(name+".weights", shape, ir.Apply(ir.OpDiv, power, sum))
	mixed := fold(".mixed", ir.OpAdd, 0, ir.Apply(ir.OpMul, at(weights, row, inner), at(v, inner, column)), queries, width, keys)
	return tr.result(outs[0].Shape, ir.Cast(ir.OpConvert, outs[0].Type, mixed))
}

func attentionScale(tr *translator, t ir.DType, depth ir.Affine) *ir.Expr {
	if tr.op.Attrs.Get("scale") != nil {
		scale, ok := attribute[syntax.Number](tr.op, "scale").Bits(ir.F64)
		if !ok {
			tr.fail("its scale must be a number")
		}
		return ir.Number(t, ir.F64.Float(scale))
	}
	if depth = tr.sizes.Resolve(depth); depth.IsFixed() {
		return ir.Number(t, 1/math.Sqrt(float64(depth.Const)))
	}
	return ir.Apply(ir.OpRsqrt, ir.Cast(ir.OpConvert, t, build.Index(depth)))
}

// torchScan starts from the first input if it is inclusive, and else from its accumulator, which ends as the last element that was combined.
func torchScan(tr *translator) []value {
	return inNest(tr, func() []value {
		ins, outs := readTorch(tr, 1, 1, 2)
		x, inclusive := ins[0], tr.op.flag("inclusive")
		dim := tr.op.dimension("dimension", len(x.Shape))
		tr.graph.SameShape(outs[0].Shape, x.Shape)
		tr.graph.SameShape(outs[1].Shape, slices.Delete(slices.Clone(x.Shape), dim, dim+1))
		y, last, length := tr.nest.Copy(tr.resultName(0), outs[0]), tr.nest.Copy(tr.resultName(1), outs[1]), tr.nest.Scalar(x.Shape[dim])
		rest := func(index []ir.Affine) []ir.Affine { return slices.Delete(slices.Clone(index), dim, dim+1) }
		along := func(lo, hi *ir.Expr, inside func(index []ir.Affine)) {
			ranges := rangesOf(tr, x.Shape)
			ranges[dim].Lo, ranges[dim].Hi = lo, hi
			overRanges(tr, ranges, inside)
		}
		along(build.Int(0), tr.arith.Apply(ir.OpMin, build.Int(1), length), func(index []ir.Affine) {
			if inclusive {
				tr.nest.Store(y, index, extractFrom(tr, x, index))
			} else {
				tr.nest.Store(y, index, extractFrom(tr, outs[1], rest(index)))
			}
		})
		along(build.Int(1), length, func(index []ir.Affine) {
			before, term := slices.Clone(index), index
			if before[dim] = index[dim].Plus(-1); !inclusive {
				term = before
			}
			tr.nest.Store(y, index, combine(tr, fetch(tr, y, before), extractFrom(tr, x, term)))
		})
		along(tr.arith.Apply(ir.OpMax, build.Int(1), tr.arith.Apply(ir.OpSub, length, build.Int(1))), length, func(index []ir.Affine) {
			tr.nest.Store(last, rest(index), fetch(tr, y, index))
		})
		return []value{y.Contents, last.Contents}
	})
}

// torchScatter combines each update, in order, with the element that its row of indices names.
func torchScatter(tr *translator) []value {
	return inNest(tr, func() []value {
		ins, outs := readTorch(tr, 2, 2, 1)
		updates, indices, rank := ins[0], ins[1], len(outs[0].Shape)
		dims := tr.op.dimensions("dimension_map", rank)
		if len(updates.Shape) == 0 || len(updates.Shape) > rank+1 || indices.Type.IsFloat() {
			tr.fail("it needs a list of updates, and integer indices")
		}
		tr.graph.SameShape(indices.Shape, []ir.Affine{updates.Shape[0], ir.Fixed(len(dims))})
		table := viewOf(updated(tr, tr.nest, 2))
		overShape(tr, updates.Shape, func(vars []ir.Affine) {
			index := each(append(make([]ir.Affine, rank+1-len(vars)), vars[1:]...), build.Index)
			for i, dim := range dims {
				start := build.Convert(ir.OpConvert, ir.I64, extractFrom(tr, indices, []ir.Affine{vars[0], ir.Fixed(i)}))
				if index[dim].Op == ir.OpConst {
					index[dim] = start
				} else {
					index[dim] = tr.arith.Apply(ir.OpAdd, start, index[dim])
				}
			}
			index = computedPlace(tr, table, index)
			old := tr.nest.Load(tr.resultName(0), table.buffer.Variable, ir.Gather(table.buffer.Contents, index...))
			scatter(tr, table, index, combine(tr, extractFrom(tr, updates, vars), old))
		})
		return []value{table.buffer.Contents}
	})
}

// torchTopK inserts each element, with its given index or else its position, into the ranking that its outs hold.
// The lower index wins a tie, and any element wins one against a place that has not been filled.
func torchTopK(tr *translator) []value {
	return inNest(tr, func() []value {
		ins, outs := readTorch(tr, 1, 2, 2)
		x, indexType := ins[0], outs[1].Type
		dim := tr.op.dimension("dimension", len(x.Shape))
		if len(outs[0].Shape) != len(x.Shape) || outs[0].Type != x.Type || indexType.IsFloat() || len(ins) == 2 && ins[1].Type != indexType {
			tr.fail("its outs must have the rank and the types of its ins, and its indices must be integers")
		}
		along := func(index []ir.Affine, i ir.Affine) []ir.Affine {
			return slices.Replace(slices.Clone(index), dim, dim+1, i)
		}
		tr.graph.SameShape(ins[len(ins)-1].Shape, x.Shape)
		tr.graph.SameShape(outs[0].Shape, along(x.Shape, outs[0].Shape[dim]))
		tr.graph.SameShape(outs[1].Shape, outs[0].Shape)
		indices := ins[len(ins)-1]
		if len(ins) == 1 {
			indices = asWhole(tr, func(tr *translator) []value {
				return tr.result(x.Shape, ir.Cast(ir.OpConvert, indexType, ir.IndexValue(ir.Var(dim))))
			})[0].(*ir.Tensor)
		}
		ranked, rankedIndices := tr.nest.Copy(tr.resultName(0), outs[0]), tr.nest.Copy(tr.resultName(1), outs[1])
		spare, spareIndices := tr.nest.Copy(tr.resultName(0)+".spare", x), tr.nest.Copy(tr.resultName(1)+".spare", indices)
		precedes := func(a, b *ir.Expr) *ir.Expr {
			e := combine(tr, a, b)
			if e.Type != ir.I1 {
				tr.fail("its body must yield an i1")
			}
			return e
		}
		overShape(tr, append(slices.Clone(x.Shape), outs[0].Shape[dim]), func(vars []ir.Affine) {
			from, place := vars[:len(x.Shape)], vars[len(x.Shape)]
			to, apply := along(from, place), tr.arith.Apply
			a, b, i, j := fetch(tr, spare, from), fetch(tr, ranked, to), fetch(tr, spareIndices, from), fetch(tr, rankedIndices, to)
			wins := precedes(a, b)
			winsTie := apply(ir.OpOr, apply(ir.OpLt, i, j), apply(ir.OpEq, build.Index(place), build.Index(from[dim])))
			swaps := apply(ir.OpSelect, apply(ir.OpXor, wins, precedes(b, a)), wins, winsTie)
			tr.nest.Store(ranked, to, apply(ir.OpSelect, swaps, a, b))
			tr.nest.Store(rankedIndices, to, apply(ir.OpSelect, swaps, i, j))
			tr.nest.Store(spare, from, apply(ir.OpSelect, swaps, b, a))
			tr.nest.Store(spareIndices, from, apply(ir.OpSelect, swaps, j, i))
		})
		return []value{ranked.Contents, rankedIndices.Contents}
	})
}

// torchSort is a bitonic network. Each round pairs the positions that differ by a mask, and puts the earlier
// element of each pair first. Elements carry their first positions, which break ties, so the sort is stable.
func torchSort(tr *translator) []value {
	return inNest(tr, func() []value {
		_, outs := readTorch(tr, 0, 0, len(tr.op.Operands))
		shape := tr.sizes.ResolveAll(outs[0].Shape)
		dim := tr.op.dimension("dimension", len(shape))
		if !shape[dim].IsFixed() || shape[dim].Const > math.MaxInt32 {
			tr.fail("it needs a known length, below 2^31")
		}
		for _, t := range outs {
			tr.graph.SameShape(t.Shape, shape)
		}
		masks := bitonicMasks(shape[dim].Const)
		table := tr.graph.NewTensor(tr.resultName(0)+".masks", ir.I64, ir.Shape(masks.Len()))
		table.Data = masks
		positions := asWhole(tr, func(tr *translator) []value {
			return tr.result(shape, ir.Cast(ir.OpConvert, ir.I32, ir.IndexValue(ir.Var(dim))))
		})
		return translateLoop(tr, func() counted {
			return counted{rangesOf(tr, table.Shape), append(tr.operands(0), positions...), func(vars, carried []value) []value {
				round, _ := build.AffineOf(tr.op.yielded(vars[0]))
				return asWhole(tr, func(tr *translator) []value {
					return sortRound(tr, carried, dim, ir.Read(table, build.LocalIndex(round)))
				})
			}}
		})[:len(outs)]
	})
}

// bitonicMasks returns those of the rounds. Each merge first pairs a run with the reverse of the next, so that all runs ascend.
func bitonicMasks(length int) *ir.Array {
	var masks []uint64
	for level := range bits.Len(uint(max(length-1, 0))) {
		masks = append(masks, 2<<level-1)
		for below := level - 1; below >= 0; below-- {
			masks = append(masks, 1<<below)
		}
	}
	array := ir.NewArray(ir.I64, len(masks))
	for i, mask := range masks {
		array.SetBits(i, mask)
	}
	return array
}

// sortRound returns the arrays after one round. The last of them holds the first positions.
func sortRound(tr *translator, arrays []value, dim int, mask *ir.Expr) (next []value) {
	shape := shapeOf(arrays[0])
	index := each(ir.Vars(len(shape)), ir.IndexValue)
	here := index[dim]
	partner := ir.Apply(ir.OpXor, here, mask)
	index[dim] = ir.Apply(ir.OpSelect, ir.Apply(ir.OpLt, partner, build.Index(shape[dim])), partner, here)
	var own, others, forwards, backwards []*ir.Expr
	for i, v := range arrays {
		own, others = append(own, readAll(v)), append(others, readAll(tr.graph.Define(tr.resultName(i), shape, ir.Gather(v.(*ir.Tensor), index...))))
		forwards, backwards = append(forwards, own[i], others[i]), append(backwards, others[i], own[i])
	}
	inOrder := func(pairs []*ir.Expr) *ir.Expr {
		yielded, checks := runBody(tr, tr.op.block(tr.op.Op, 0), shape, pairs[:len(pairs)-2], torchYield)
		if len(yielded) != 1 || yielded[0].Type != ir.I1 || checks != nil {
			tr.fail("its body must yield one i1, and assert nothing")
		}
		return yielded[0]
	}
	precedes := inOrder(forwards)
	precedes = ir.Apply(ir.OpSelect, ir.Apply(ir.OpXor, precedes, inOrder(backwards)), precedes, ir.Apply(ir.OpLt, forwards[len(forwards)-2:]...))
	swaps := readAll(tr.graph.Define(tr.resultName(0), shape, ir.Apply(ir.OpXor, precedes, ir.Apply(ir.OpLt, here, partner))))
	for i := range arrays {
		next = append(next, tr.graph.Define(tr.resultName(i), shape, ir.Apply(ir.OpSelect, swaps, others[i], own[i])))
	}
	return next
}
