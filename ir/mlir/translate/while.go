package translate

import (
	"maps"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// Most while loops count: one carried integer, or tensor of one, moves by a constant
// until it passes a limit that the loop does not change. Those are for loops. Any other runs as written.

// A whileLoop is the parts of an scf.while.
type whileLoop struct {
	before, after *syntax.Block
	initial       []value
}

func terminatorOf(b *syntax.Block) *syntax.Op { return b.Ops[len(b.Ops)-1] }

func scfWhile(tr *translator) []value {
	return inNest(tr, func() []value {
		w := whileLoop{tr.op.block(tr.op.Op, 0), tr.op.block(tr.op.Op, 1), tr.operands(0)}
		test, yield := terminatorOf(w.before), terminatorOf(w.after)
		if len(w.before.Args) != len(w.initial) || len(yield.Operands) != len(w.initial) || len(test.Operands) != len(w.after.Args)+1 {
			tr.fail("its regions must pass each other as many values as they take")
		}
		var c counter
		if build.Catch(func() { c = findCounter(tr, w) }) != nil || !tr.nest.IsCounted(c.distance) {
			if !tr.takesWhile() {
				tr.fail("it does not count by a constant to a limit that is known before it")
			}
			test := func(args []value) []value { return tr.run(w.before, args, "scf.condition") }
			return repeatWhile(tr, test(w.initial), func(passed []value) []value { return test(tr.run(w.after, passed, "scf.yield")) })
		}
		final := translateLoop(tr, func() counted {
			return counted{[]build.Range{c.distance}, w.initial, func(vars, carried []value) []value {
				carried[c.position] = c.valueAt(tr, tr.op.yielded(vars[0]), carried[c.position])
				return tr.run(w.after, tr.run(w.before, carried, "scf.condition")[1:], "scf.yield")
			}}
		})
		return tr.run(w.before, final, "scf.condition")[1:]
	})
}

// takesWhile reports whether the data may decide how long a loop runs. Nothing could be derived for one, so it is only run.
func (tr *translator) takesWhile() bool { return !tr.graph.Tolerant && !tr.isExcerpt }

// repeatWhile carries values through a loop as long as the first of them is true, and returns the others.
func repeatWhile(tr *translator, initial []value, iterate func(carried []value) []value) []value {
	reached := func(values []value) []value {
		if len(values) == 0 || tr.op.yielded(values[0]).Type != ir.I1 {
			tr.fail("its condition must be an i1")
		}
		return append([]value{tr.arith.Speculate(tr.op.yielded(values[0]), 0)}, values[1:]...)
	}
	var cells []cell
	for i, v := range reached(initial) {
		cells = append(cells, newCell(tr, tr.resultName(max(i-1, 0)), v))
	}
	current := func() []value { return each(cells[1:], func(c cell) value { return c.current(tr) }) }
	tr.nest.While(cells[0].Variable, func() {
		defer tr.env.unwind(tr.env)
		carryOn(tr, cells, reached(iterate(current())))
	})
	return current()
}

// repeatBetween translates an scf.for whose bounds are data.
func repeatBetween(tr *translator, h build.Range) []value {
	from := func(v *ir.Expr, carried []value) []value {
		return append([]value{ir.Apply(ir.OpLt, v, h.Hi), v}, carried...)
	}
	return repeatWhile(tr, from(h.Lo, tr.operands(3)), func(carried []value) []value {
		return from(ir.Apply(ir.OpAdd, tr.op.yielded(carried[0]), h.Step), runLoopBody(tr, carried, "scf.yield"))
	})[1:]
}

// A counter is the carried value that decides how long a while loop runs.
type counter struct {
	position int
	start    *ir.Expr
	move     ir.Op       // OpAdd or OpSub
	distance build.Range // from its start
}

// valueAt returns the counter at a distance from its start, as a value like the one that the loop carries.
func (c counter) valueAt(tr *translator, distance *ir.Expr, like value) (v value) {
	t, _ := describe(like)
	e := build.Convert(ir.OpConvert, t, tr.arith.Apply(c.move, c.start, distance))
	if _, isScalar := like.(*ir.Expr); isScalar {
		return e
	}
	e = tr.nest.Local(e)
	tr.nest.Whole(func() { v = tr.graph.Define(tr.resultName(c.position), nil, e) })
	return v
}

// A probe works out single values of a while loop, in terms of placeholders for those that it carries.
type probe struct {
	*translator
	outer       *translator
	loop        whileLoop
	definitions map[*syntax.Value]*syntax.Op
}

// findCounter returns the counter of a loop, or fails.
func findCounter(tr *translator, w whileLoop) (c counter) {
	program := *tr.program
	program.seen, program.entered = map[*syntax.Op]bool{}, maps.Clone(tr.entered)
	p := &probe{newTranslator(&program, "", false), tr, w, map[*syntax.Value]*syntax.Op{}}
	p.op, p.env.calls = tr.op, slices.Clone(tr.env.calls)
	for _, op := range slices.Concat(w.before.Ops, w.after.Ops) {
		for _, r := range op.Results {
			p.definitions[r] = op
		}
	}
	cond := p.formula(terminatorOf(w.before).Operands[0]).Rewrite(func(e *ir.Expr) *ir.Expr {
		if e.Op == ir.OpParam && p.next(e).Key() == e.Key() {
			return scalarIn(tr, w.initial[e.Bits])
		}
		return e
	})
	comparison, differs := cond, cond.Op == ir.OpNot && cond.Args[0].Op == ir.OpEq
	if differs {
		comparison = cond.Args[0]
	}
	if !comparison.Op.IsComparison() || comparison.Op == ir.OpEq && !differs || comparison.Args[0].Type.IsFloat() {
		p.fail("")
	}
	side := slices.IndexFunc(comparison.Args, hasPlaceholder)
	if side < 0 || hasPlaceholder(comparison.Args[1-side]) {
		p.fail("")
	}
	placeholder, lead := p.shifted(comparison.Args[side])
	moved, step := p.shifted(p.next(placeholder))
	if moved.Key() != placeholder.Key() || step == 0 || differs && step*step != 1 || !differs && (step < 0) != (side == 1) {
		p.fail("")
	}
	wide := func(e *ir.Expr) *ir.Expr { return tr.nest.Plain(build.Convert(ir.OpConvert, ir.I64, e)) }
	c = counter{position: int(placeholder.Bits), start: wide(scalarIn(tr, w.initial[placeholder.Bits])), move: ir.OpAdd}
	from, to := tr.arith.Apply(ir.OpAdd, c.start, build.Int(lead)), wide(comparison.Args[1-side])
	if step < 0 {
		c.move, from, to, step = ir.OpSub, to, from, -step
	}
	isUnsigned := comparison.Op == ir.OpLtU || comparison.Op == ir.OpLeU
	if comparison.Op == ir.OpLe || comparison.Op == ir.OpLeU {
		to = tr.arith.Apply(ir.OpAdd, to, build.Int(1))
	}
	c.distance = build.Range{Lo: build.Int(0), Hi: tr.arith.Apply(ir.OpSub, to, from), Step: build.Int(step)}
	if isUnsigned && (!tr.nest.IsNatural(build.Range{Lo: from, Hi: to}) || c.move == ir.OpSub && (step > 1 || comparison.Op == ir.OpLeU)) || differs && !tr.nest.IsNatural(c.distance) {
		p.fail("")
	}
	return c
}

func hasPlaceholder(e *ir.Expr) (found bool) {
	ir.Walk(func(e *ir.Expr) { found = found || e.Op == ir.OpParam }, e)
	return found
}

// scalarIn returns a scalar, or the element of a tensor of rank 0.
func scalarIn(tr *translator, v value) *ir.Expr {
	switch v := v.(type) {
	case *ir.Expr:
		return v
	case *ir.Tensor:
		if len(v.Shape) == 0 {
			return extractFrom(tr, v, nil)
		}
	}
	panic(tr.op.Errorf("it is no scalar"))
}

// next returns what a placeholder is in the next iteration.
func (p *probe) next(placeholder *ir.Expr) *ir.Expr {
	return p.formula(terminatorOf(p.loop.after).Operands[placeholder.Bits])
}

// shifted takes apart a placeholder plus a constant.
func (p *probe) shifted(e *ir.Expr) (placeholder *ir.Expr, by int) {
	if e.Op == ir.OpParam {
		return e, 0
	}
	i := slices.IndexFunc(e.Args, func(arg *ir.Expr) bool { return arg.Op == ir.OpConst })
	if i < 0 || e.Op != ir.OpAdd && (e.Op != ir.OpSub || i == 0) {
		p.fail("")
	}
	constant := int(e.Type.Int(e.Args[i].Bits))
	if e.Op == ir.OpSub {
		constant = -constant
	}
	if placeholder, by = p.shifted(e.Args[1-i]); !build.Modest(ir.Fixed(constant)) {
		p.fail("")
	}
	return placeholder, by + constant
}

// formula returns a value of rank 0 as one expression.
func (p *probe) formula(v *syntax.Value) *ir.Expr {
	var expand func(e *ir.Expr) *ir.Expr
	expanded := map[*ir.Tensor]*ir.Expr{}
	expand = func(e *ir.Expr) *ir.Expr {
		switch s := p.graph.Producer(e.Tensor); {
		case e.Op != ir.OpRead:
			return e
		case s == nil:
			return p.graph.Known(e)
		case len(s.Loops) > 0 || len(s.Outputs) > 1 || !s.IsMap():
			p.fail("")
		case expanded[e.Tensor] == nil:
			expanded[e.Tensor] = s.Outputs[0].Value.Rewrite(expand)
		}
		return expanded[e.Tensor]
	}
	return readAll(p.obtain(v, 0)).Rewrite(expand)
}

// obtain gives the probe a value of rank 0, after those that it follows from.
func (p *probe) obtain(v *syntax.Value, depth int) value {
	if p.env.values[v] != nil {
		return p.env.values[v]
	}
	if v.Type == nil || v.Type.IsMemRef() || len(v.Type.Shape) > 0 || depth > syntax.MaxNesting {
		p.fail("")
	}
	var e *ir.Expr
	switch op, carried, passed := p.definitions[v], slices.Index(p.loop.before.Args, v), slices.Index(p.loop.after.Args, v); {
	case op != nil:
		p.evaluateOp(op, depth)
		return p.env.values[v]
	case passed >= 0:
		p.env.values[v] = p.obtain(terminatorOf(p.loop.before).Operands[passed+1], depth+1)
		return p.env.values[v]
	case carried >= 0:
		e = ir.Param(p.op.dtype(v.Type), carried)
	default:
		e = scalarIn(p.outer, p.outer.lookup(v))
	}
	if p.env.values[v] = e; v.Type.IsTensor() {
		p.env.values[v] = p.graph.Define(v.Name+".probe", nil, e)
	}
	return p.env.values[v]
}

func (p *probe) evaluateOp(op *syntax.Op, depth int) {
	own := map[*syntax.Value]bool{}
	for inner := range op.Tree {
		if inner.IsLoop() || inner.Name == "scf.while" || inner.Dialect() == "ml_program" || inner.Dialect() == "memref" {
			p.fail("")
		}
		for _, v := range inner.Operands {
			if !own[v] {
				p.obtain(v, depth+1)
			}
		}
		for _, v := range inner.Results {
			own[v] = true
		}
		for _, block := range slices.Concat(inner.Regions...) {
			for _, v := range block.Args {
				own[v] = true
			}
		}
	}
	p.evaluate(op)
}
