package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// A group is some dimensions of a source that hold the same elements as some of a result.
type group struct{ from, to int }

// regroup returns source in another shape, group by group.
func regroup(tr *translator, source value, shape []ir.Affine, groups []group) []value {
	t, from := describe(source)
	from, shape = tr.sizes.ResolveAll(from), tr.sizes.ResolveAll(shape)
	tr.graph.CheckShape(t, shape)
	var index []ir.Affine
	affine, rest, to, vars := true, from, shape, build.Domain(shape).Pin(ir.Vars(len(shape)))
	for _, g := range groups {
		if !tr.graph.Unify(tr.graph.Product(rest[:g.from]...), tr.graph.Product(to[:g.to]...)) {
			tr.fail("the sizes %v and %v do not hold the same number of elements", rest[:g.from], to[:g.to])
		}
		position, linear := build.Linearize(vars[:g.to], to[:g.to])
		part, divisible := build.Delinearize(position, rest[:g.from])
		index, affine = append(index, part...), affine && linear && divisible
		rest, to, vars = rest[g.from:], to[g.to:], vars[g.to:]
	}
	if t, ok := source.(*ir.Tensor); ok && tr.graph.IsOpen() && tr.graph.NeedsFactors(from, shape, affine) {
		return []value{tr.graph.Reshape(tr.resultName(0), t, shape)}
	} else if affine {
		return window(tr, source, shape, index)
	}
	return tr.result(shape, gatherReshaped(tr, source, shape, groups))
}

// gatherReshaped returns an element of a reshape that multiplies or divides by symbols.
func gatherReshaped(tr *translator, source value, shape []ir.Affine, groups []group) *ir.Expr {
	t, ok := source.(*ir.Tensor)
	if !ok {
		tr.fail("a memref whose inner sizes are dynamic cannot be reshaped")
	}
	var index []*ir.Expr
	from, vars := t.Shape, ir.Vars(len(shape))
	for _, g := range groups {
		index = append(index, tr.arith.Digits(tr.arith.Position(vars[:g.to], shape[:g.to]), from[:g.from])...)
		from, shape, vars = from[g.from:], shape[g.to:], vars[g.to:]
	}
	return ir.Gather(t, index...)
}

// reassociation returns how many dimensions of the longer shape make each of the shorter.
func (o decoder) reassociation(longer, shorter int) (counts []int) {
	const name = "reassociation"
	next := 0
	for _, item := range attribute[syntax.List](o, name) {
		dims := o.intsOf(name, item)
		for _, dim := range dims {
			if next++; dim != next-1 {
				o.fail("its groups must list the dimensions in order")
			}
		}
		counts = append(counts, len(dims))
	}
	if len(counts) != shorter || next != longer && shorter > 0 || slices.Contains(counts, 0) {
		o.fail("its groups do not take rank %d to rank %d", longer, shorter)
	}
	return counts
}

func collapseShape(tr *translator) []value {
	source := tr.array(0)
	from := shapeOf(source)
	var shape []ir.Affine
	var groups []group
	for _, n := range tr.op.reassociation(len(from), len(tr.op.resultType().Shape)) {
		shape, groups, from = append(shape, tr.graph.Product(from[:n]...)), append(groups, group{n, 1}), from[n:]
	}
	return regroup(tr, source, shape, append(groups, group{len(from), 0}))
}

func expandShape(tr *translator) []value {
	source, sizes := tr.array(0), tr.op.resultType().Shape
	from, shape := shapeOf(source), ir.Shape(sizes...)
	stated := tr.op.Attrs.Get("static_output_shape") != nil // since MLIR 19
	if next := 1; stated {
		shape = tr.graph.SizeList(tr.mixed("static_output_shape", len(sizes), &next))
	}
	var groups []group
	rest := shape
	for dim, n := range tr.op.reassociation(len(sizes), len(from)) {
		if !stated {
			inferSize(tr, rest[:n], from[dim])
		}
		groups, rest = append(groups, group{1, n}), rest[n:]
	}
	return regroup(tr, source, shape, append(groups, group{0, len(rest)}))
}

// inferSize fills in the one dynamic size among sizes whose product is total.
func inferSize(tr *translator, sizes []ir.Affine, total ir.Affine) {
	dynamic := ir.Fixed(syntax.Dynamic).Equal
	open := slices.IndexFunc(sizes, dynamic)
	if open < 0 {
		return
	}
	if sizes[open] = ir.Fixed(1); slices.ContainsFunc(sizes, dynamic) {
		tr.fail("a group with two dynamic sizes needs an output_shape")
	}
	sizes[open] = total.FloorDiv(max(tr.graph.Product(sizes...).Const, 1))
}

// reshape translates tensor.reshape, whose shape is itself a tensor.
func reshape(tr *translator) []value {
	source, sizes := tr.array(0), tr.op.resultType().Shape
	if t, list := describe(tr.array(1)); t.IsFloat() || !ir.SameIndex(list, ir.Shape(len(sizes))) {
		tr.fail("its shape must be %d integers", len(sizes))
	}
	shape := ir.Shape(sizes...)
	for dim, size := range sizes {
		if size == syntax.Dynamic {
			shape[dim] = tr.graph.Size(build.Convert(ir.OpConvert, ir.I64, loadAt(tr, tr.operand(1), []*ir.Expr{build.Int(dim)})))
		}
	}
	from, to := tr.sizes.ResolveAll(shapeOf(source)), tr.sizes.ResolveAll(shape)
	var before, after []group
	// Beside a size of 0, the other sizes need not match.
	kept := func(x, y ir.Affine) bool { return x.Equal(y) && !x.Equal(ir.Affine{}) }
	for len(from) > 0 && len(to) > 0 && kept(from[0], to[0]) {
		before, from, to = append(before, group{1, 1}), from[1:], to[1:]
	}
	for len(from) > 0 && len(to) > 0 && kept(from[len(from)-1], to[len(to)-1]) {
		after, from, to = append(after, group{1, 1}), from[:len(from)-1], to[:len(to)-1]
	}
	return regroup(tr, source, shape, slices.Concat(before, []group{{len(from), len(to)}}, after))
}

// A tiling is how a packed array holds a plain one.
type tiling struct {
	outer []int // the plain dimension behind each outer one
	inner []int // and behind each inner one
	tiles []int // for each plain dimension; 1 if it is not tiled
}

// readTiling checks the tiling that the op states against both shapes. Dynamic tile sizes are the last operands.
func readTiling(tr *translator, plain, packed []ir.Affine) (t tiling, next int) {
	rank := len(plain)
	t.inner, t.tiles = tr.op.dimensions("inner_dims_pos", rank), slices.Repeat([]int{1}, rank)
	if len(packed) != rank+len(t.inner) {
		tr.fail("the packed operand must have rank %d", rank+len(t.inner))
	}
	if tr.op.Attrs.Get("outer_dims_perm") != nil && len(tr.op.ints("outer_dims_perm")) > 0 {
		t.outer = tr.op.permutation("outer_dims_perm", rank)
	}
	for len(t.outer) < rank {
		t.outer = append(t.outer, len(t.outer))
	}
	first := max(len(tr.op.Operands)-tr.op.countDynamic("static_inner_tiles"), 2)
	next = first
	for i, e := range tr.mixed("static_inner_tiles", len(t.inner), &next) {
		tile := tr.graph.Size(e)
		if !tile.IsFixed() {
			tr.fail("a tile size that is not known is not supported")
		}
		if t.tiles[t.inner[i]] = tile.Const; tile.Const < 1 || !tr.graph.Unify(packed[rank+i], tile) {
			tr.fail("dimension %d of the packed operand cannot hold tiles of %s", rank+i, tile)
		}
	}
	for i, dim := range t.outer {
		needed := plain[dim].Plus(t.tiles[dim] - 1).FloorDiv(t.tiles[dim])
		// Before MLIR 22, more tiles than needed were allowed.
		if spare := tr.sizes.Resolve(packed[i].Sub(needed)); (!spare.IsFixed() || spare.Const < 0) && !tr.graph.Unify(packed[i], needed) {
			tr.fail("dimension %d of the packed operand must have size %s", i, needed)
		}
	}
	return t, first
}

func pack(tr *translator) []value {
	source, destination := tr.array(0), tr.array(1)
	dtype, plain := describe(source)
	t, tileOperands := readTiling(tr, plain, shapeOf(destination))
	index := make([]ir.Affine, len(plain))
	for i, dim := range t.outer {
		index[dim] = ir.Var(i).Times(t.tiles[dim])
	}
	for i, dim := range t.inner {
		index[dim] = index[dim].Add(ir.Var(len(plain) + i))
	}
	d, e := build.Domain(tr.sizes.ResolveAll(shapeOf(destination))), element(source, index)
	if tileOperands == 2 { // there is no padding value
		tr.graph.InRange(d, index, plain, tr.op.Operands[0].Name)
		return tr.deliver(destination, e)
	}
	var inside []ir.Affine
	for dim, a := range index {
		if !d.Within(a, tr.sizes.Resolve(plain[dim])) {
			inside = append(inside, plain[dim].Sub(a).Plus(-1))
		}
	}
	return tr.deliver(destination, ir.Guard(inside, e, tr.scalar(2, dtype)))
}

func unpack(tr *translator) []value {
	source, destination := tr.array(0), tr.array(1)
	t, _ := readTiling(tr, shapeOf(destination), shapeOf(source))
	index := each(t.outer, func(dim int) ir.Affine { return ir.Var(dim).FloorDiv(t.tiles[dim]) })
	for _, dim := range t.inner {
		index = append(index, ir.Var(dim).Mod(t.tiles[dim]))
	}
	return tr.deliver(destination, element(source, index))
}
