package generate

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// related returns type t mostly, and at times another.
func (g *generator) related(t ir.DType) ir.DType {
	if g.oneIn(6) {
		return g.elementType()
	}
	return t
}

// operand returns another input for loops of these extents.
func (g *generator) operand(t ir.DType, extents []int) operand {
	if g.oneIn(2) && len(g.pool) > 0 {
		if o, ok := g.fit(oneOf(g, g.pool...), extents); ok {
			return o
		}
	}
	var index []ir.Affine
	var shape []int
	for _, loop := range g.shuffled(len(extents)) {
		if g.oneIn(3) {
			continue // a broadcast
		}
		if at, size := g.subscript(loop, extents); count(shape)*size <= g.maxPoints {
			index, shape = append(index, at), append(shape, size)
		}
	}
	return g.tensor(g.related(t), shape...).At(index...)
}

// fit indexes an earlier tensor by loops of its own sizes, if there are such.
func (g *generator) fit(v value, extents []int) (operand, bool) {
	free, index := slices.Clone(extents), make([]ir.Affine, v.Rank())
	for _, d := range g.shuffled(v.Rank()) {
		if loop := slices.Index(free, v.Shape[d]); loop >= 0 {
			index[d], free[loop] = ir.Var(loop), 0
		} else if v.Shape[d] != 1 {
			return operand{}, false
		}
	}
	return g.use(v).At(index...), true
}

// subscript returns an index that follows a loop, and the size that it needs.
func (g *generator) subscript(loop int, extents []int) (ir.Affine, int) {
	i, n := ir.Var(loop), extents[loop]
	if !g.oneIn(4) {
		return i, n
	}
	k := 2 + g.below(3)
	switch g.below(6) {
	case 0:
		return i.Plus(k), n + k
	case 1:
		return i.Times(k), n * k
	case 2:
		return ir.Fixed(n - 1).Sub(i), n
	case 3:
		return i.FloorDiv(k), (n + k - 1) / k
	case 4:
		return i.Mod(k), k
	}
	other := g.below(len(extents))
	return i.Times(k - 1).Add(ir.Var(other)), (n-1)*(k-1) + extents[other]
}

// layout returns the shape and index of a tensor over some loops, in any order.
func (g *generator) layout(loops, extents []int) (shape []int, index []ir.Affine) {
	for _, i := range g.shuffled(len(loops)) {
		shape, index = append(shape, extents[loops[i]]), append(index, ir.Var(loops[i]))
	}
	return shape, index
}

func (g *generator) inputs(x value, extents []int) []operand {
	ins := []operand{x.At(ir.Vars(x.Rank())...)}
	for range oneOf(g, 0, 0, 1, 1, 2) {
		ins = append(ins, g.operand(x.Elem, extents))
	}
	return ins
}

func elementwise(g *generator, x value) []value {
	ins, loops := g.inputs(x, x.Shape), g.shuffled(x.Rank())
	shape, index := g.layout(loops, x.Shape)
	updates := g.oneIn(8) // whether the body reads the outputs too
	var outs []operand
	for range oneOf(g, 1, 1, 1, 1, 2) {
		if g.oneIn(4) {
			shape, index = g.layout(loops, x.Shape)
		}
		if t := g.related(x.Elem); updates {
			outs = append(outs, g.tensor(t, shape...).At(index...))
		} else {
			outs = append(outs, g.Empty(t, shape...).At(index...))
		}
	}
	return g.Generic(x.Rank(), ins, outs, func(args []scalar) (results []scalar) {
		if !updates {
			args = args[:len(ins)]
		}
		for _, out := range outs {
			s := scope{g, x.Rank(), slices.Clone(args)}
			results = append(results, s.extend(s.combine(out.Elem)))
		}
		return results
	})
}

// A fold is one way to take a term into a running value.
type fold struct {
	start float64
	step  func(g *generator, x, acc scalar) scalar
}

func by(op string, start float64) fold {
	return fold{start, func(g *generator, x, acc scalar) scalar {
		if g.oneIn(2) {
			x, acc = acc, x
		}
		return g.Op(op, x, acc)
	}}
}

var floatFolds = []fold{
	by("arith.addf", 0), by("arith.addf", 0), by("arith.addf", 0), by("arith.addf", 0), by("arith.subf", 0),
	by("arith.maximumf", math.Inf(-1)), by("arith.minimumf", math.Inf(1)),
	by("arith.maxnumf", math.Inf(-1)), by("arith.minnumf", math.Inf(1)),
	{1, func(g *generator, x, acc scalar) scalar { // a product of numbers near 1
		near := g.Op("arith.mulf", g.Op("math.tanh", x), g.Const(x.Elem, 1.0/256))
		return g.Op("arith.mulf", acc, g.Op("arith.addf", near, g.Const(x.Elem, 1)))
	}},
	{0, func(g *generator, x, acc scalar) scalar { // Horner's rule
		return g.Op("arith.addf", g.Op("arith.mulf", acc, g.Const(x.Elem, 0.75)), x)
	}},
	{0, func(g *generator, x, acc scalar) scalar { // the last match
		return g.Select(g.Compare("ogt", x, g.constant(x.Elem)), x, acc)
	}},
	{0, func(g *generator, x, acc scalar) scalar { // an extreme by comparison
		return g.Select(g.Compare(oneOf(g, "ogt", "olt", "ugt", "oge"), x, acc), x, acc)
	}},
}

var integerFolds = []fold{
	by("arith.addi", 0), by("arith.addi", 0), by("arith.addi", 0), by("arith.subi", 0), by("arith.muli", 1),
	by("arith.andi", -1), by("arith.ori", 0), by("arith.xori", 0),
	by("arith.maxsi", -1), by("arith.minsi", 0), by("arith.maxui", 0), by("arith.minui", -1),
	{0, func(g *generator, x, acc scalar) scalar { // a polynomial hash
		return g.Op("arith.addi", g.Op("arith.muli", acc, g.constant(x.Elem)), x)
	}},
}

func (g *generator) fold(t ir.DType) fold {
	if t.IsFloat() {
		return oneOf(g, floatFolds...)
	}
	return oneOf(g, integerFolds...)
}

// initial returns what a fold starts from: mostly its own start, and at times data.
func (g *generator) initial(t ir.DType, start float64, shape ...int) value {
	switch g.below(6) {
	case 4:
		start = g.number(t)
	case 5:
		return g.tensor(t, shape...)
	}
	return g.Full(t, start, shape...)
}

// reduction folds some dimensions of x. With a further loop it is a contraction.
func reduction(g *generator, x value) []value {
	if x.Rank() == 0 {
		return nil
	}
	order := g.shuffled(x.Rank())
	split := x.Rank() - min(oneOf(g, 1, 1, 1, 2, 3), x.Rank())
	kept, reduced := slices.Clone(order[:split]), order[split:]
	extents, ins := x.Shape, g.inputs(x, x.Shape)
	if g.oneIn(3) && len(kept) < maxRank {
		extents = append(slices.Clone(extents), g.size(min(g.maxPoints/count(extents), 129)))
		kept = append(kept, x.Rank())
		shape, index := g.layout(append(slices.Clone(reduced), x.Rank()), extents)
		ins = append(ins, g.tensor(x.Elem, shape...).At(index...))
	}
	shape, index := g.layout(kept, extents)
	if g.oneIn(4) && len(shape) < maxRank {
		shape, index = append(shape, 1), append(index, ir.Fixed(0))
	}
	if g.oneIn(6) {
		return g.position(len(extents), reduced[0], ins, shape, index)
	}

	var folds []fold
	var outs []operand
	for range oneOf(g, 1, 1, 1, 2) {
		t := g.related(x.Elem)
		how := g.fold(t)
		folds, outs = append(folds, how), append(outs, g.initial(t, how.start, shape...).At(index...))
	}
	return g.Generic(len(extents), ins, outs, func(args []scalar) (results []scalar) {
		for i, acc := range args[len(ins):] {
			s := scope{g, len(extents), slices.Clone(args[:len(ins)])}
			results = append(results, folds[i].step(g, s.combine(acc.Elem), acc))
		}
		return results
	})
}

// position finds an extreme value and where it is along a loop.
func (g *generator) position(loops, along int, ins []operand, shape []int, index []ir.Affine) []value {
	type extreme struct {
		predicate, op string
		start         float64
	}
	t := ins[0].Elem
	e := oneOf(g, extreme{"sgt", "arith.maxsi", -1}, extreme{"sle", "arith.minsi", 0})
	if t.IsFloat() {
		e = oneOf(g, extreme{"ogt", "arith.maximumf", math.Inf(-1)}, extreme{"olt", "arith.minimumf", math.Inf(1)},
			extreme{"oge", "arith.maxnumf", math.Inf(-1)})
	}
	outs := []operand{g.initial(t, e.start, shape...).At(index...), g.Full(oneOf(g, ir.I64, ir.I32), 0, shape...).At(index...)}
	return g.Generic(loops, ins, outs, func(args []scalar) []scalar {
		s := scope{g, loops, slices.Clone(args[:len(ins)])}
		x, best, where := s.combine(t), args[len(ins)], args[len(ins)+1]
		better := g.Compare(e.predicate, x, best)
		where = g.Select(better, g.Cast("arith.index_cast", where.Elem, g.Index(along)), where)
		if g.oneIn(2) {
			return []scalar{g.Select(better, x, best), where}
		}
		return []scalar{g.Op(e.op, x, best), where}
	})
}
