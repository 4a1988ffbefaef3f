package translate

import (
	"cmp"
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// A header is the range of one loop, as the text computes it.
type header struct {
	lo, hi, step *ir.Expr
}

// A counted is what every op that loops comes down to.
type counted struct {
	headers []header
	initial []value // of the carried values
	// iterate runs the body on the loops' variables, and returns the next carried values.
	iterate func(vars, carried []value) []value
}

// loop translates the current op, which read takes apart.
func (b *builder) loop(read func() counted) []value {
	return b.inNest(func() []value {
		c := read()
		cells := make([]*view, len(c.initial))
		for i, v := range c.initial {
			e, ok := v.(*ir.Expr)
			if !ok {
				b.fail("a loop that carries a tensor or a memref is not supported")
			}
			cells[i] = b.cell(b.resultName(i), e.Type)
			b.carry(cells[i], e).Part = true
		}
		current := func() []value { return each(cells, func(v *view) value { return b.fetch(v, nil) }) }
		b.nested(c.headers, nil, func(vars []value) {
			next := c.iterate(vars, current())
			if len(next) != len(cells) {
				b.fail("its body yields %d values for %d results", len(next), len(cells))
			}
			for i, v := range next {
				b.carry(cells[i], b.yielded(v)).Op = "iter_args"
			}
		})
		return current()
	})
}

// carry stores a carried value, and returns the source of that statement.
func (b *builder) carry(cell *view, e *ir.Expr) *ir.Source {
	b.assign(cell, nil, e)
	statements := b.loops.stage.Statements
	return &statements[len(statements)-1].Source
}

// nested opens a loop for each header, and calls inside with their variables.
func (b *builder) nested(headers []header, vars []value, inside func(vars []value)) {
	if len(headers) == 0 {
		inside(vars)
		return
	}
	l, where, v := b.normalized(headers[0])
	b.within(&l, where, func() {
		b.nested(headers[1:], append(vars, convert(ir.OpConvert, headers[0].lo.Type, indexValue(v))), inside)
	})
}

// normalized returns a loop of step 1 whose variable is never negative, the
// conditions that its further bounds come to, and the value of the text's variable.
func (b *builder) normalized(h header) (l ir.Loop, where []ir.Affine, v ir.Affine) {
	if len(b.loops.open) == mostDepth {
		b.fail("loops nest deeper than the limit of %d", mostDepth)
	}
	step, ok := b.affineValue(h.step)
	if !ok || !step.IsFixed() || step.Const <= 0 {
		b.fail("its step must be a positive constant")
	}
	lows, highs := b.limits(h.lo, ir.OpMax), b.limits(h.hi, ir.OpMin)
	v, l = ir.Var(len(b.loops.open)), ir.Loop{Lo: lows[0], Hi: highs[0]}
	if step.Const > 1 || !b.here(l.Lo).Implies(l.Lo) {
		if !syntax.Divides(l.Hi.Sub(l.Lo), step) {
			b.fail("its step is too large")
		}
		v, l = lows[0].Add(v.Times(step.Const)), ir.Loop{Hi: l.Hi.Sub(l.Lo).Plus(step.Const - 1).FloorDiv(step.Const)}
	}
	for _, low := range lows[1:] {
		if !low.Sub(lows[0]).Mod(step.Const).Equal(ir.Affine{}) {
			b.fail("its lower bounds must differ by multiples of its step")
		}
		where = append(where, v.Sub(low))
	}
	for _, high := range highs[1:] {
		where = append(where, high.Sub(v).Plus(-1))
	}
	return l, where, v
}

// limits returns the affine expressions of which a bound is the greatest or the
// least, as extreme says. Those that follow the outer loops come first.
func (b *builder) limits(e *ir.Expr, extreme ir.Op) []ir.Affine {
	list := b.extremes(e, extreme, deepestBound)
	if list == nil {
		b.fail("a bound that %s is not supported", b.whyNotAffine(e))
	}
	slices.SortStableFunc(list, func(x, y ir.Affine) int { return cmp.Compare(ir.LoopsOf(y).Len(), ir.LoopsOf(x).Len()) })
	return list
}

// How deep the minima and maxima of a bound may lie, and how many there may be.
const (
	deepestBound = 8
	mostBounds   = 32
)

func (b *builder) extremes(e *ir.Expr, extreme ir.Op, depth int) (list []ir.Affine) {
	if a, ok := b.affineValue(e); ok {
		return []ir.Affine{a}
	}
	if e.Op == ir.OpSelect && (e.Args[0].Op == ir.OpLt || e.Args[0].Op == ir.OpLe) { // as older lowerings write them
		switch x, y := e.Args[0].Args[0], e.Args[0].Args[1]; [2]ir.Key{e.Args[1].Key(), e.Args[2].Key()} {
		case [2]ir.Key{x.Key(), y.Key()}:
			e = ir.Apply(ir.OpMin, x, y)
		case [2]ir.Key{y.Key(), x.Key()}:
			e = ir.Apply(ir.OpMax, x, y)
		}
	}
	if depth == 0 || e.Op != extreme && (e.Op != ir.OpAdd || e.Type != ir.I64) {
		return nil
	}
	left, right := b.extremes(e.Args[0], extreme, depth-1), b.extremes(e.Args[1], extreme, depth-1)
	if left == nil || right == nil || len(left)*len(right) > mostBounds {
		return nil
	}
	if e.Op == extreme {
		return slices.Concat(left, right)
	}
	for _, x := range left {
		list = append(list, each(right, x.Add)...)
	}
	return list
}

// runLoopBody runs the op's region as the body of a loop.
func (b *builder) runLoopBody(args []value, terminator string) []value {
	return b.run(b.block(b.op, 0), args, terminator)
}

func (b *builder) affineFor() []value {
	return b.loop(func() counted {
		next := 0
		bound := func(extreme ir.Op, name, oldName string) *ir.Expr {
			if b.op.Attrs.Get(name) == nil && b.op.Attrs.Get(oldName) != nil {
				name = oldName
			}
			return b.extreme(extreme, b.results(attribute[*syntax.Map](b, name), &next))
		}
		h := header{bound(ir.OpMax, "lowerBoundMap", "lower_bound"), bound(ir.OpMin, "upperBoundMap", "upper_bound"), number(b.integer("step"))}
		return counted{[]header{h}, b.operands(next), func(vars, carried []value) []value {
			return b.runLoopBody(slices.Concat(vars, carried), "affine.yield")
		}}
	})
}

func (b *builder) scfFor() []value {
	return b.loop(func() counted {
		t := b.yielded(b.operand(0)).Type
		h := header{b.scalar(0, t), b.scalar(1, t), b.scalar(2, t)}
		if t.IsFloat() {
			b.fail("its bounds must be integers")
		}
		if b.op.Attrs.Get("unsignedCmp") != nil {
			for _, a := range slices.Concat(b.limits(h.lo, ir.OpMax), b.limits(h.hi, ir.OpMin)) {
				if !b.here(a).Implies(a) {
					b.fail("an unsigned bound that may have its top bit set is not supported")
				}
			}
		}
		return counted{[]header{h}, b.operands(3), func(vars, carried []value) []value {
			return b.runLoopBody(slices.Concat(vars, carried), "scf.yield")
		}}
	})
}

// scfParallel takes the iterations in order, as upstream's lowering does.
func (b *builder) scfParallel() []value {
	return b.loop(func() (c counted) {
		block := b.block(b.op, 0)
		n, last := len(block.Args), block.Ops[len(block.Ops)-1]
		for i := range n {
			c.headers = append(c.headers, header{b.scalar(i, ir.I64), b.scalar(n+i, ir.I64), b.scalar(2*n+i, ir.I64)})
		}
		c.initial = b.operands(3 * n)
		c.iterate = func(vars, carried []value) (next []value) {
			if last.Name == "scf.yield" { // as before MLIR 18
				return b.runLoopBody(vars, last.Name)
			}
			terms := b.runLoopBody(vars, "scf.reduce")
			if len(terms) != len(carried) {
				b.fail("it reduces %d values for %d results", len(terms), len(carried))
			}
			for i, term := range terms {
				next = append(next, b.run(b.block(last, i), []value{carried[i], term}, "scf.reduce.return")...)
			}
			return next
		}
		return c
	})
}

func (b *builder) scfForall() []value {
	return b.loop(func() (c counted) {
		n, next := len(b.ints("staticStep")), 0
		lows, highs, steps := b.mixed("staticLowerBound", n, &next), b.mixed("staticUpperBound", n, &next), b.mixed("staticStep", n, &next)
		for i := range n {
			c.headers = append(c.headers, header{lows[i], highs[i], steps[i]})
		}
		c.initial = b.operands(next)
		c.iterate = func(vars, _ []value) []value { return b.runLoopBody(vars, "scf.forall.in_parallel") }
		return c
	})
}

func (b *builder) affineParallel() []value {
	return b.loop(func() (c counted) {
		steps, next := b.ints("steps"), 0
		lows, highs := b.boundGroups("lowerBounds", ir.OpMax, len(steps), &next), b.boundGroups("upperBounds", ir.OpMin, len(steps), &next)
		for i, step := range steps {
			c.headers = append(c.headers, header{lows[i], highs[i], number(step)})
		}
		kinds := each(attribute[syntax.List](b, "reductions"), b.reductionKind)
		if len(kinds) != len(b.op.Results) {
			b.fail("it has %d reductions for %d results", len(kinds), len(b.op.Results))
		}
		for i, kind := range kinds {
			c.initial = append(c.initial, kind.identity(b.dtype(b.op.Results[i].Type)))
		}
		c.iterate = func(vars, carried []value) []value {
			terms := b.runLoopBody(vars, "affine.yield")
			for i, term := range terms[:min(len(terms), len(kinds))] {
				terms[i] = b.scalarOp(kinds[i].op, []*ir.Expr{b.yielded(carried[i]), b.yielded(term)}, 0)
			}
			return terms
		}
		return c
	})
}

// boundGroups returns one end of each of the n loops of an affine.parallel.
func (b *builder) boundGroups(name string, extreme ir.Op, n int, next *int) (bounds []*ir.Expr) {
	results := b.results(attribute[*syntax.Map](b, name+"Map"), next)
	for _, count := range b.ints(name + "Groups") {
		if count < 0 || count > len(results) {
			break
		}
		bounds, results = append(bounds, b.extreme(extreme, results[:count])), results[count:]
	}
	if len(bounds) != n {
		b.fail("it has %d bounds for %d loops", len(bounds), n)
	}
	return bounds
}

// A reductionKind is a way in which affine.parallel combines what its body yields.
type reductionKind struct {
	name, op string
	identity func(ir.DType) *ir.Expr
}

func floatOf(v float64) func(ir.DType) *ir.Expr {
	return func(t ir.DType) *ir.Expr { return ir.Number(t, v) }
}

func integerOf(n int64) func(ir.DType) *ir.Expr {
	return func(t ir.DType) *ir.Expr { return ir.Const(t, t.FromInt(n)) }
}

// reductionKinds is in the order in which the generic form of MLIR 22 numbers them.
var reductionKinds = []reductionKind{
	{"addf", "arith.addf", floatOf(0)}, {"addi", "arith.addi", integerOf(0)}, {"andi", "arith.andi", integerOf(-1)}, {"assign", "", nil},
	{"maximumf", "arith.maximumf", floatOf(math.Inf(-1))}, {"maxnumf", "arith.maxnumf", floatOf(math.NaN())},
	{"maxs", "arith.maxsi", func(t ir.DType) *ir.Expr { return ir.Const(t, 1<<(t.Bits()-1)) }}, {"maxu", "arith.maxui", integerOf(0)},
	{"minimumf", "arith.minimumf", floatOf(math.Inf(1))}, {"minnumf", "arith.minnumf", floatOf(math.NaN())},
	{"mins", "arith.minsi", func(t ir.DType) *ir.Expr { return ir.Const(t, 1<<(t.Bits()-1)-1) }}, {"minu", "arith.minui", integerOf(-1)},
	{"mulf", "arith.mulf", floatOf(1)}, {"muli", "arith.muli", integerOf(1)}, {"ori", "arith.ori", integerOf(0)}, {"xori", "arith.xori", integerOf(0)},
}

func (b *builder) reductionKind(a syntax.Attr) reductionKind {
	i := slices.IndexFunc(reductionKinds, func(kind reductionKind) bool { return kind.name == syntax.WordOf(a) })
	if n, ok := a.(syntax.Number); ok {
		i, _ = n.Int()
	}
	if i < 0 || i >= len(reductionKinds) || reductionKinds[i].identity == nil {
		b.fail("this kind of reduction is not supported")
	}
	return reductionKinds[i]
}
