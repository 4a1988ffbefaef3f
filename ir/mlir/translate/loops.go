package translate

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// A counted is what every op that loops comes down to.
type counted struct {
	headers []build.Range
	initial []value // of the carried values
	// iterate runs the body on the loops' variables, and returns the next carried values.
	iterate func(vars, carried []value) []value
}

// translateLoop translates the current op, which read takes apart.
func translateLoop(tr *translator, read func() counted) []value {
	return inNest(tr, func() []value {
		c := read()
		cells := make([]cell, len(c.initial))
		for i, v := range c.initial {
			cells[i] = newCell(tr, tr.resultName(i), v)
		}
		current := func() []value { return each(cells, func(c cell) value { return c.current(tr) }) }
		nestLoops(tr, c.headers, nil, func(vars []value) { carryOn(tr, cells, c.iterate(vars, current())) })
		return current()
	})
}

// A cell holds what a loop carries. A memref needs no variable, since it has to stay the same.
type cell struct {
	*build.Variable
	initial value
}

func newCell(tr *translator, name string, initial value) cell {
	c := cell{initial: initial}
	switch v := initial.(type) {
	case *ir.Expr:
		c.Variable = tr.nest.Cell(name, v.Type)
		tr.nest.Store(c.Variable, nil, v).Source.Part = true
	case *ir.Tensor:
		c.Variable = tr.nest.Copy(name, v)
	}
	return c
}

func (c cell) current(tr *translator) value {
	switch c.initial.(type) {
	case *ir.Expr:
		return fetch(tr, c.Variable, nil)
	case *ir.Tensor:
		return c.Contents
	}
	return c.initial
}

// carryOn gives cells their next values, all at once.
func carryOn(tr *translator, cells []cell, next []value) {
	if len(next) != len(cells) {
		tr.fail("its body yields %d values for %d results", len(next), len(cells))
	}
	held := make([]*ir.Tensor, len(cells))
	for i, c := range cells {
		switch initial := c.initial.(type) {
		case *ir.Expr:
			tr.nest.Store(c.Variable, nil, tr.op.yielded(next[i])).Source.Op = "iter_args"
		case *ir.Tensor:
			t, ok := next[i].(*ir.Tensor)
			if !ok || t.Type != initial.Type {
				tr.fail("its body must yield a tensor of %s for result %d", initial.Type, i)
			}
			if t != c.Contents {
				held[i] = tr.nest.Copy(c.Name, t).Contents
			}
			if tr.idle.leads(t, c.Contents) {
				tr.idle.note(c.Contents, initial)
			}
		default:
			if next[i] != initial {
				tr.fail("a loop that goes from one memref to another is not supported")
			}
		}
	}
	for i, t := range held {
		if t != nil {
			tr.nest.Assign(cells[i].Variable, t)
		}
	}
}

// nestLoops opens a loop for each header, and calls inside with their variables.
func nestLoops(tr *translator, headers []build.Range, vars []value, inside func(vars []value)) {
	if len(headers) == 0 {
		inside(vars)
		return
	}
	tr.nest.For(headers[0], func(v *ir.Expr) {
		defer tr.env.unwind(tr.env)
		nestLoops(tr, headers[1:], append(vars, v), inside)
	})
}

func rangesOf(tr *translator, shape []ir.Affine) []build.Range {
	return each(shape, func(size ir.Affine) build.Range {
		return build.Range{Lo: build.Int(0), Hi: tr.nest.Scalar(tr.sizes.Resolve(size)), Step: build.Int(1)}
	})
}

// overRanges is nestLoops for ranges of indices.
func overRanges(tr *translator, ranges []build.Range, inside func(vars []ir.Affine)) {
	nestLoops(tr, ranges, nil, func(vars []value) {
		inside(each(vars, func(v value) ir.Affine { a, _ := build.AffineOf(tr.op.yielded(v)); return a }))
	})
}

func overShape(tr *translator, shape []ir.Affine, inside func(vars []ir.Affine)) {
	overRanges(tr, rangesOf(tr, shape), inside)
}

// runLoopBody runs the op's region as the body of a loop.
func runLoopBody(tr *translator, args []value, terminator string) []value {
	return tr.run(tr.op.block(tr.op.Op, 0), args, terminator)
}

func affineFor(tr *translator) []value {
	return translateLoop(tr, func() counted {
		next := 0
		bound := func(extreme ir.Op, name, oldName string) *ir.Expr {
			if tr.op.Attrs.Get(name) == nil && tr.op.Attrs.Get(oldName) != nil {
				name = oldName
			}
			return extremeOf(tr, extreme, applyMap(tr, attribute[*syntax.Map](tr.op, name), &next))
		}
		h := build.Range{Lo: bound(ir.OpMax, "lowerBoundMap", "lower_bound"), Hi: bound(ir.OpMin, "upperBoundMap", "upper_bound"), Step: build.Int(tr.op.integer("step"))}
		return counted{[]build.Range{h}, tr.operands(next), func(vars, carried []value) []value {
			return runLoopBody(tr, slices.Concat(vars, carried), "affine.yield")
		}}
	})
}

func scfFor(tr *translator) []value {
	return inNest(tr, func() []value {
		t := tr.op.yielded(tr.operand(0)).Type
		h := build.Range{Lo: tr.scalar(0, t), Hi: tr.scalar(1, t), Step: tr.scalar(2, t)}
		if t.IsFloat() {
			tr.fail("its bounds must be integers")
		}
		if tr.op.Attrs.Get("unsignedCmp") != nil && !tr.nest.IsNatural(h) {
			tr.fail("an unsigned bound that may have its top bit set is not supported")
		}
		if tr.takesWhile() && build.IsPositive(h.Step) && !tr.nest.IsCounted(h) {
			return repeatBetween(tr, h)
		}
		return translateLoop(tr, func() counted {
			return counted{[]build.Range{h}, tr.operands(3), func(vars, carried []value) []value {
				return runLoopBody(tr, slices.Concat(vars, carried), "scf.yield")
			}}
		})
	})
}

// scfParallel takes the iterations in order, as upstream's lowering does.
func scfParallel(tr *translator) []value {
	return translateLoop(tr, func() (c counted) {
		block := tr.op.block(tr.op.Op, 0)
		n, last := len(block.Args), block.Ops[len(block.Ops)-1]
		for i := range n {
			c.headers = append(c.headers, build.Range{Lo: tr.scalar(i, ir.I64), Hi: tr.scalar(n+i, ir.I64), Step: tr.scalar(2*n+i, ir.I64)})
		}
		c.initial = tr.operands(3 * n)
		c.iterate = func(vars, carried []value) (next []value) {
			if last.Name == "scf.yield" { // as before MLIR 18
				return runLoopBody(tr, vars, last.Name)
			}
			terms := runLoopBody(tr, vars, "scf.reduce")
			if len(terms) != len(carried) {
				tr.fail("it reduces %d values for %d results", len(terms), len(carried))
			}
			for i, term := range terms {
				next = append(next, tr.run(tr.op.block(last, i), []value{carried[i], term}, "scf.reduce.return")...)
			}
			return next
		}
		return c
	})
}

func scfForall(tr *translator) []value {
	return translateLoop(tr, func() (c counted) {
		n, next := len(tr.op.ints("staticStep")), 0
		lows, highs, steps := tr.mixed("staticLowerBound", n, &next), tr.mixed("staticUpperBound", n, &next), tr.mixed("staticStep", n, &next)
		for i := range n {
			c.headers = append(c.headers, build.Range{Lo: lows[i], Hi: highs[i], Step: steps[i]})
		}
		c.initial = tr.operands(next)
		c.iterate = func(vars, shared []value) []value {
			runLoopBody(tr, slices.Concat(vars, shared), "scf.forall.in_parallel")
			return insertInParallel(tr, tr.op.block(tr.op.Op, 0), shared)
		}
		return c
	})
}

// insertInParallel returns the shared outputs of an scf.forall after the insertions that end its body.
func insertInParallel(tr *translator, body *syntax.Block, shared []value) []value {
	outer, args := tr.op, body.Args[len(body.Args)-len(shared):]
	for op := range terminatorOf(body).Children {
		if tr.op.Op = op; op.Name != "tensor.parallel_insert_slice" || len(op.Operands) < 2 || !slices.Contains(args, op.Operands[1]) {
			tr.fail("it must insert a slice into one of the shared_outs")
		}
		i := slices.Index(args, op.Operands[1])
		tr.env.values[args[i]] = shared[i]
		shared[i] = insertSliceInNest(tr)[0]
	}
	tr.op = outer
	return shared
}

func affineParallel(tr *translator) []value {
	return translateLoop(tr, func() (c counted) {
		steps, next := tr.op.ints("steps"), 0
		lows, highs := boundGroups(tr, "lowerBounds", ir.OpMax, len(steps), &next), boundGroups(tr, "upperBounds", ir.OpMin, len(steps), &next)
		for i, step := range steps {
			c.headers = append(c.headers, build.Range{Lo: lows[i], Hi: highs[i], Step: build.Int(step)})
		}
		kinds := each(attribute[syntax.List](tr.op, "reductions"), tr.op.reductionKind)
		if len(kinds) != len(tr.op.Results) {
			tr.fail("it has %d reductions for %d results", len(kinds), len(tr.op.Results))
		}
		for i, kind := range kinds {
			c.initial = append(c.initial, kind.identity(tr.op.dtype(tr.op.Results[i].Type)))
		}
		c.iterate = func(vars, carried []value) []value {
			terms := runLoopBody(tr, vars, "affine.yield")
			for i, term := range terms[:min(len(terms), len(kinds))] {
				terms[i] = scalarOp(tr, kinds[i].op, []*ir.Expr{tr.op.yielded(carried[i]), tr.op.yielded(term)}, 0)
			}
			return terms
		}
		return c
	})
}

// boundGroups returns one end of each of the n loops of an affine.parallel.
func boundGroups(tr *translator, name string, extreme ir.Op, n int, next *int) (bounds []*ir.Expr) {
	results := applyMap(tr, attribute[*syntax.Map](tr.op, name+"Map"), next)
	for _, count := range tr.op.ints(name + "Groups") {
		if count < 0 || count > len(results) {
			break
		}
		bounds, results = append(bounds, extremeOf(tr, extreme, results[:count])), results[count:]
	}
	if len(bounds) != n {
		tr.fail("it has %d bounds for %d loops", len(bounds), n)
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

func (o decoder) reductionKind(a syntax.Attr) reductionKind {
	i := slices.IndexFunc(reductionKinds, func(kind reductionKind) bool { return kind.name == syntax.WordOf(a) })
	if n, ok := a.(syntax.Number); ok {
		i, _ = n.Int()
	}
	if i < 0 || i >= len(reductionKinds) || reductionKinds[i].identity == nil {
		o.fail("this kind of reduction is not supported")
	}
	return reductionKinds[i]
}
