package planar

import (
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

type values = []*syntax.Value

// A formula gives the parts of an op's result from those of its operands, of which there are so many.
type formula struct {
	parts int
	build func(w writer, x values) values
}

var formulas = map[string]formula{
	"complex.create": {2, func(_ writer, x values) values { return x }},
	"complex.re":     {2, func(_ writer, x values) values { return x[:1] }},
	"complex.im":     {2, func(_ writer, x values) values { return x[1:] }},
	"complex.neg":    {2, func(w writer, x values) values { return values{w.op("arith.negf", x[0]), w.op("arith.negf", x[1])} }},
	"complex.conj":   {2, func(w writer, x values) values { return values{x[0], w.op("arith.negf", x[1])} }},
	"complex.abs":    {2, func(w writer, x values) values { return values{w.abs(x)} }},
	"complex.angle":  {2, func(w writer, x values) values { return values{w.op("math.atan2", x[1], x[0])} }},
	"complex.log": {2, func(w writer, x values) values {
		return values{w.op("math.log", w.abs(x)), w.op("math.atan2", x[1], x[0])}
	}},
	"complex.exp": {2, writer.exp},
	"complex.add": {4, func(w writer, x values) values { return values{w.add(x[0], x[2]), w.add(x[1], x[3])} }},
	"complex.sub": {4, func(w writer, x values) values { return values{w.sub(x[0], x[2]), w.sub(x[1], x[3])} }},
	"complex.mul": {4, func(w writer, x values) values {
		return values{w.sub(w.mul(x[0], x[2]), w.mul(x[1], x[3])), w.add(w.mul(x[1], x[2]), w.mul(x[0], x[3]))}
	}},
	"complex.div": {4, writer.quotient},
	"complex.eq": {4, func(w writer, x values) values {
		return values{w.op("arith.andi", w.compare("oeq", x[0], x[2]), w.compare("oeq", x[1], x[3]))}
	}},
	"complex.neq": {4, func(w writer, x values) values {
		return values{w.op("arith.ori", w.compare("une", x[0], x[2]), w.compare("une", x[1], x[3]))}
	}},
}

// compute adds the arithmetic of an op of the complex dialect, if it is one that has a formula.
func (r *rewriter) compute(op *syntax.Op) bool {
	if len(op.Results) != 1 {
		return false
	}
	w, result, x := writer{r}, op.Results[0], r.flat(op.Operands)
	if pair, ok := op.Attrs.Get("value").(syntax.List); ok && op.Name == "complex.constant" && len(pair) == 2 && isComplex(result) {
		r.parts[result] = values{w.constant(pair[0], partOf(result.Type)), w.constant(pair[1], partOf(result.Type))}
		return true
	}
	f, ok := formulas[op.Name]
	if !ok || len(x) != f.parts || x[0].Type == nil {
		return false
	}
	r.parts[result] = f.build(w, x)
	return true
}

// A writer adds scalar ops.
type writer struct{ *rewriter }

func (w writer) typed(name string, t *syntax.Type, attrs syntax.Dict, operands ...*syntax.Value) *syntax.Value {
	op := w.newOp(name, operands, values{{Type: t, Span: w.from.Span}})
	op.Attrs, w.ops = attrs, append(w.ops, op)
	return op.Results[0]
}

// op adds one whose result has the type of its last operand.
func (w writer) op(name string, operands ...*syntax.Value) *syntax.Value {
	return w.typed(name, operands[len(operands)-1].Type, nil, operands...)
}

func (w writer) constant(value syntax.Attr, t *syntax.Type) *syntax.Value {
	return w.typed("arith.constant", t, with(nil, "value", value))
}

func (w writer) number(text string, like *syntax.Value) *syntax.Value {
	return w.constant(syntax.Number{Text: text}, like.Type)
}

func (w writer) compare(predicate string, x, y *syntax.Value) *syntax.Value {
	return w.typed("arith.cmpf", &syntax.Type{Name: "i1"}, with(nil, "predicate", syntax.Word(predicate)), x, y)
}

func (w writer) add(x, y *syntax.Value) *syntax.Value { return w.op("arith.addf", x, y) }
func (w writer) sub(x, y *syntax.Value) *syntax.Value { return w.op("arith.subf", x, y) }
func (w writer) mul(x, y *syntax.Value) *syntax.Value { return w.op("arith.mulf", x, y) }
func (w writer) div(x, y *syntax.Value) *syntax.Value { return w.op("arith.divf", x, y) }

func (w writer) choose(cond, x, y *syntax.Value) *syntax.Value {
	return w.op("arith.select", cond, x, y)
}

// abs scales by the larger part, so that no square overflows.
func (w writer) abs(z values) *syntax.Value {
	x, y := w.op("math.absf", z[0]), w.op("math.absf", z[1])
	larger, smaller := w.op("arith.maximumf", x, y), w.op("arith.minimumf", x, y)
	ratio := w.div(smaller, larger)
	length := w.mul(larger, w.op("math.sqrt", w.add(w.mul(ratio, ratio), w.number("1.0", x))))
	return w.choose(w.compare("uno", length, length), smaller, length)
}

// exp takes the modulus as a square where it would overflow, and keeps a real number real.
func (w writer) exp(z values) values {
	modulus, root := w.op("math.exp", z[0]), w.op("math.exp", w.mul(z[0], w.number("0.5", z[0])))
	overflows := w.compare("oeq", modulus, w.number("1e999", z[0]))
	scaled := func(x *syntax.Value) *syntax.Value {
		return w.choose(overflows, w.mul(w.mul(root, x), root), w.mul(modulus, x))
	}
	zero := w.number("0.0", z[0])
	return values{scaled(w.op("math.cos", z[1])), w.choose(w.compare("oeq", z[1], zero), zero, scaled(w.op("math.sin", z[1])))}
}

// quotient is Smith's, which divides through by the larger part of the divisor. As in C, a
// number over zero is infinite, as is an infinite one over a finite one, and the reverse is zero.
func (w writer) quotient(x values) values {
	a, b, c, d := x[0], x[1], x[2], x[3]
	zero, one, infinity := w.number("0.0", a), w.number("1.0", a), w.number("1e999", a)
	flat, steep := w.div(d, c), w.div(c, d)
	byReal, byImaginary := w.add(c, w.mul(flat, d)), w.add(d, w.mul(steep, c))
	isSteep := w.compare("olt", w.op("math.absf", c), w.op("math.absf", d))
	q := values{
		w.choose(isSteep, w.div(w.add(w.mul(a, steep), b), byImaginary), w.div(w.add(a, w.mul(b, flat)), byReal)),
		w.choose(isSteep, w.div(w.sub(w.mul(b, steep), a), byImaginary), w.div(w.sub(b, w.mul(a, flat)), byReal)),
	}
	is := func(predicate string, x, y *syntax.Value) *syntax.Value {
		return w.compare(predicate, w.op("math.absf", x), y)
	}
	both := func(x, y *syntax.Value) *syntax.Value { return w.op("arith.andi", x, y) }
	either := func(x, y *syntax.Value) *syntax.Value { return w.op("arith.ori", x, y) }
	isFinite := func(z values) *syntax.Value { return both(is("one", z[0], infinity), is("one", z[1], infinity)) }
	isInfinite := func(z values) *syntax.Value { return either(is("oeq", z[0], infinity), is("oeq", z[1], infinity)) }
	direction := func(x *syntax.Value) *syntax.Value {
		return w.op("math.copysign", w.choose(is("oeq", x, infinity), one, zero), x)
	}
	along := func(size, a, b, c, d *syntax.Value) values {
		return values{w.mul(size, w.add(w.mul(a, c), w.mul(b, d))), w.mul(size, w.sub(w.mul(b, c), w.mul(a, d)))}
	}
	lost, pole := both(w.compare("uno", q[0], zero), w.compare("uno", q[1], zero)), w.op("math.copysign", infinity, c)
	for _, special := range []struct {
		holds *syntax.Value
		value values
	}{
		{both(isFinite(x[:2]), isInfinite(x[2:])), along(zero, a, b, direction(c), direction(d))},
		{both(isInfinite(x[:2]), isFinite(x[2:])), along(infinity, direction(a), direction(b), c, d)},
		{both(is("oeq", c, zero), is("oeq", d, zero)), values{w.mul(pole, a), w.mul(pole, b)}},
	} {
		holds := both(lost, special.holds)
		q = values{w.choose(holds, special.value[0], q[0]), w.choose(holds, special.value[1], q[1])}
	}
	return q
}
