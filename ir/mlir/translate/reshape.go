package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// linearize returns the row-major position of an index in a shape, if that is affine.
func linearize(index, shape []ir.Affine) (position ir.Affine, ok bool) {
	for dim, a := range index {
		if position, ok = syntax.Product(position, shape[dim]); !ok {
			return position, false
		}
		position = position.Add(a)
	}
	return position, true
}

// delinearize is the inverse of linearize.
func delinearize(position ir.Affine, shape []ir.Affine) (index []ir.Affine, ok bool) {
	index = make([]ir.Affine, len(shape))
	outermost := slices.IndexFunc(shape, func(size ir.Affine) bool { return !size.Equal(ir.Fixed(1)) })
	if outermost < 0 || domain(shape).isEmpty() {
		return index, true
	}
	for dim := len(shape) - 1; dim > outermost; dim-- {
		if !shape[dim].IsFixed() {
			return nil, false
		}
		index[dim], position = position.Mod(shape[dim].Const), position.FloorDiv(shape[dim].Const)
	}
	index[outermost] = position
	return index, true
}

// A group is some dimensions of a source that hold the same elements as some of a result.
type group struct{ from, to int }

// regroup returns source in another shape, group by group.
func (b *builder) regroup(source value, shape []ir.Affine, groups []group) []value {
	t, from := describe(source)
	from, shape = b.resolveAll(from), b.resolveAll(shape)
	b.checkShape(t, shape)
	var index []ir.Affine
	affine, to, vars := true, shape, domain(shape).pin(ir.Vars(len(shape)))
	for _, g := range groups {
		if !b.unify(b.product(from[:g.from]...), b.product(to[:g.to]...)) {
			b.fail("the sizes %v and %v do not hold the same number of elements", from[:g.from], to[:g.to])
		}
		position, linear := linearize(vars[:g.to], to[:g.to])
		part, divisible := delinearize(position, from[:g.from])
		index, affine = append(index, part...), affine && linear && divisible
		from, to, vars = from[g.from:], to[g.to:], vars[g.to:]
	}
	if affine {
		return b.window(source, shape, index)
	}
	return b.result(shape, b.gatherReshaped(source, shape, groups))
}

// gatherReshaped returns an element of a reshape that multiplies or divides by symbols.
func (b *builder) gatherReshaped(source value, shape []ir.Affine, groups []group) *ir.Expr {
	t, ok := source.(*ir.Tensor)
	if !ok {
		b.fail("a memref whose inner sizes are dynamic cannot be reshaped")
	}
	index := make([]*ir.Expr, len(t.Shape))
	from, to := 0, 0
	for _, g := range groups {
		position := number(0)
		for dim := to; dim < to+g.to; dim++ {
			position = b.compute(ir.OpAdd, b.compute(ir.OpMul, position, indexValue(shape[dim])), indexValue(ir.Var(dim)))
		}
		for dim := from + g.from - 1; dim >= from; dim-- {
			if index[dim] = position; dim > from {
				size := indexValue(t.Shape[dim])
				index[dim], position = b.compute(ir.OpRem, position, size), b.compute(ir.OpDiv, position, size)
			}
		}
		from, to = from+g.from, to+g.to
	}
	return ir.Gather(t, index...)
}

// reassociation returns how many dimensions of the longer shape make each of the shorter.
func (b *builder) reassociation(longer, shorter int) (counts []int) {
	const name = "reassociation"
	next := 0
	for _, item := range attribute[syntax.List](b, name) {
		dims := b.intsOf(name, item)
		for _, dim := range dims {
			if next++; dim != next-1 {
				b.fail("its groups must list the dimensions in order")
			}
		}
		counts = append(counts, len(dims))
	}
	if len(counts) != shorter || next != longer && shorter > 0 || slices.Contains(counts, 0) {
		b.fail("its groups do not take rank %d to rank %d", longer, shorter)
	}
	return counts
}

func (b *builder) collapse() []value {
	source := b.array(0)
	from := shapeOf(source)
	var shape []ir.Affine
	var groups []group
	for _, n := range b.reassociation(len(from), len(b.resultType().Shape)) {
		shape, groups, from = append(shape, b.product(from[:n]...)), append(groups, group{n, 1}), from[n:]
	}
	return b.regroup(source, shape, append(groups, group{len(from), 0}))
}

func (b *builder) expand() []value {
	source, sizes := b.array(0), b.resultType().Shape
	from, shape := shapeOf(source), ir.Shape(sizes...)
	stated := b.op.Attrs.Get("static_output_shape") != nil // since MLIR 19
	if next := 1; stated {
		shape = b.sizeList(b.mixed("static_output_shape", len(sizes), &next))
	}
	var groups []group
	rest := shape
	for dim, n := range b.reassociation(len(sizes), len(from)) {
		if !stated {
			b.inferSize(rest[:n], from[dim])
		}
		groups, rest = append(groups, group{1, n}), rest[n:]
	}
	return b.regroup(source, shape, append(groups, group{0, len(rest)}))
}

// inferSize fills in the one dynamic size among sizes whose product is total.
func (b *builder) inferSize(sizes []ir.Affine, total ir.Affine) {
	dynamic := ir.Fixed(syntax.Dynamic).Equal
	open := slices.IndexFunc(sizes, dynamic)
	if open < 0 {
		return
	}
	if sizes[open] = ir.Fixed(1); slices.ContainsFunc(sizes, dynamic) {
		b.fail("a group with two dynamic sizes needs an output_shape")
	}
	sizes[open] = total.FloorDiv(max(b.product(sizes...).Const, 1))
}

// reshape translates tensor.reshape, whose shape is itself a tensor.
func (b *builder) reshape() []value {
	source, sizes := b.array(0), b.resultType().Shape
	if t, list := describe(b.array(1)); t.IsFloat() || !ir.SameIndex(list, ir.Shape(len(sizes))) {
		b.fail("its shape must be %d integers", len(sizes))
	}
	shape := ir.Shape(sizes...)
	for dim, size := range sizes {
		if size == syntax.Dynamic {
			shape[dim] = b.size(convert(ir.OpConvert, ir.I64, b.load(b.operand(1), []*ir.Expr{number(dim)})))
		}
	}
	from, to := b.resolveAll(shapeOf(source)), b.resolveAll(shape)
	var before, after []group
	// Beside a size of 0, the other sizes need not match.
	kept := func(x, y ir.Affine) bool { return x.Equal(y) && !x.Equal(ir.Affine{}) }
	for len(from) > 0 && len(to) > 0 && kept(from[0], to[0]) {
		before, from, to = append(before, group{1, 1}), from[1:], to[1:]
	}
	for len(from) > 0 && len(to) > 0 && kept(from[len(from)-1], to[len(to)-1]) {
		after, from, to = append(after, group{1, 1}), from[:len(from)-1], to[:len(to)-1]
	}
	return b.regroup(source, shape, slices.Concat(before, []group{{len(from), len(to)}}, after))
}

// A tiling is how a packed array holds a plain one.
type tiling struct {
	outer []int // the plain dimension behind each outer one
	inner []int // and behind each inner one
	tiles []int // for each plain dimension; 1 if it is not tiled
}

// readTiling checks the tiling that the op states against both shapes. Dynamic tile sizes are the last operands.
func (b *builder) readTiling(plain, packed []ir.Affine) (t tiling, next int) {
	rank := len(plain)
	t.inner, t.tiles = b.dimensions("inner_dims_pos", rank), slices.Repeat([]int{1}, rank)
	if len(packed) != rank+len(t.inner) {
		b.fail("the packed operand must have rank %d", rank+len(t.inner))
	}
	if b.op.Attrs.Get("outer_dims_perm") != nil && len(b.ints("outer_dims_perm")) > 0 {
		t.outer = b.permutation("outer_dims_perm", rank)
	}
	for len(t.outer) < rank {
		t.outer = append(t.outer, len(t.outer))
	}
	first := max(len(b.op.Operands)-b.countDynamic("static_inner_tiles"), 2)
	next = first
	for i, e := range b.mixed("static_inner_tiles", len(t.inner), &next) {
		tile := b.size(e)
		if !tile.IsFixed() {
			b.fail("a tile size that is not known is not supported")
		}
		if t.tiles[t.inner[i]] = tile.Const; tile.Const < 1 || !b.unify(packed[rank+i], tile) {
			b.fail("dimension %d of the packed operand cannot hold tiles of %s", rank+i, tile)
		}
	}
	for i, dim := range t.outer {
		needed := plain[dim].Plus(t.tiles[dim] - 1).FloorDiv(t.tiles[dim])
		// Before MLIR 22, more tiles than needed were allowed.
		if spare := b.resolve(packed[i].Sub(needed)); (!spare.IsFixed() || spare.Const < 0) && !b.unify(packed[i], needed) {
			b.fail("dimension %d of the packed operand must have size %s", i, needed)
		}
	}
	return t, first
}

func (b *builder) pack() []value {
	source, destination := b.array(0), b.array(1)
	dtype, plain := describe(source)
	t, tileOperands := b.readTiling(plain, shapeOf(destination))
	index := make([]ir.Affine, len(plain))
	for i, dim := range t.outer {
		index[dim] = ir.Var(i).Times(t.tiles[dim])
	}
	for i, dim := range t.inner {
		index[dim] = index[dim].Add(ir.Var(len(plain) + i))
	}
	d, e := domain(b.resolveAll(shapeOf(destination))), element(source, index)
	if tileOperands == 2 { // there is no padding value
		b.inRange(d, index, plain, b.op.Operands[0].Name)
		return b.deliver(destination, e)
	}
	var inside []ir.Affine
	for dim, a := range index {
		if !d.within(a, b.resolve(plain[dim])) {
			inside = append(inside, plain[dim].Sub(a).Plus(-1))
		}
	}
	return b.deliver(destination, ir.Guard(inside, e, b.scalar(2, dtype)))
}

func (b *builder) unpack() []value {
	source, destination := b.array(0), b.array(1)
	t, _ := b.readTiling(shapeOf(destination), shapeOf(source))
	index := each(t.outer, func(dim int) ir.Affine { return ir.Var(dim).FloorDiv(t.tiles[dim]) })
	for _, dim := range t.inner {
		index = append(index, ir.Var(dim).Mod(t.tiles[dim]))
	}
	return b.deliver(destination, element(source, index))
}
