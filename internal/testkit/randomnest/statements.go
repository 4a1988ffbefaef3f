package randomnest

import (
	"fmt"
	"slices"
	"strings"
)

// deepest is the most loops and conditions around a block that may open another.
const deepest = 3

// block writes the body of a loop or a side of a condition.
func (g *generator) block() {
	for range pick(g, 1, 1, 1, 2, 2, 3) {
		switch kind, room := g.IntN(20), g.indent <= deepest; {
		case kind < 7 && room:
			g.loop(g.block)
		case kind < 9 && room:
			g.carry()
		case kind < 11 && room:
			g.throughScratch()
		case kind == 11 && room:
			g.branch()
		case kind == 12:
			g.values = append(slices.Clip(g.values), g.value(2))
		case kind < 17:
			g.update(pick(g, g.arrays...))
		default:
			a, v := g.array(), g.value(2)
			g.storeAt(v, a, g.subscripts(a))
			g.values = append(slices.Clip(g.values), v)
		}
	}
}

func (g *generator) array() array {
	if g.IntN(10) == 0 {
		return pick(g, scalar, row)
	}
	return pick(g, g.arrays...)
}

func (g *generator) loop(body func()) {
	bounds, lo, hi := g.bounds()
	g.forEach(bounds, lo, hi, body)
}

func (g *generator) forEach(bounds string, lo, hi int, body func()) {
	v := g.name()
	g.line("affine.for %s = %s {", v, bounds)
	g.inLoop(expression{v, lo, hi}, body)
}

func (g *generator) inLoop(v expression, body func()) {
	g.scope(func() {
		g.loops = append(slices.Clip(g.loops), v)
		body()
	})
	g.line("}")
}

func (g *generator) storeAt(v string, a array, subscripts string) {
	g.line("affine.store %s, %s%s : %s", v, a.name, subscripts, g.typeOf(a))
}

func (g *generator) loadAt(a array, subscripts string) string {
	return g.define("affine.load %s%s : %s", a.name, subscripts, g.typeOf(a))
}

func (g *generator) update(a array) {
	at := g.subscripts(a)
	g.storeAt(g.fold(g.loadAt(a, at)), a, at)
}

// fold returns a state after one more term.
func (g *generator) fold(state string) string {
	return g.arithmetic(pick(g, "add", "add", "sub", "max"), state, g.value(1))
}

// carry writes a loop that carries one or two values, and stores them after it.
func (g *generator) carry() {
	var args, bindings, types []string
	for range pick(g, 1, 1, 2) {
		arg := g.name()
		args, bindings, types = append(args, arg), append(bindings, arg+" = "+g.value(0)), append(types, g.element.String())
	}
	bounds, lo, hi := g.bounds()
	result, v, list := g.name(), g.name(), strings.Join(types, ", ")
	g.line("%s:%d = affine.for %s = %s iter_args(%s) -> (%s) {", result, len(args), v, bounds, strings.Join(bindings, ", "), list)
	g.inLoop(expression{v, lo, hi}, func() {
		if g.IntN(3) == 0 {
			g.values = slices.Concat(g.values, args)
			g.block()
		}
		next := make([]string, len(args))
		for i := range next {
			next[i] = g.fold(pick(g, args[i], pick(g, args...)))
		}
		g.line("affine.yield %s : %s", strings.Join(next, ", "), list)
	})
	for i := range args {
		a, carried := g.array(), fmt.Sprint(result, "#", i)
		g.storeAt(pick(g, carried, g.fold(carried)), a, g.subscripts(a))
		g.values = append(slices.Clip(g.values), carried)
	}
}

// throughScratch fills scratch memory, which may be an argument, works on it and uses it.
func (g *generator) throughScratch() {
	a := scalar
	if g.IntN(3) == 0 {
		a = pick(g, row, row, g.arrays[0])
		g.fill(a, func() string { return g.value(1) })
	} else {
		g.storeAt(g.value(0), a, "[]")
	}
	g.loop(func() { g.update(a) })
	use := func() {
		to := pick(g, g.arrays...)
		g.storeAt(g.fold(g.loadAt(a, g.subscripts(a))), to, g.subscripts(to))
	}
	if g.IntN(2) == 0 {
		g.loop(use)
	} else {
		use()
	}
}

// branch writes a condition on the loops or on data.
func (g *generator) branch() {
	if g.IntN(3) == 0 {
		predicate := "arith.cmpi slt"
		if g.element.IsFloat() {
			predicate = "arith.cmpf olt"
		}
		g.line("scf.if %s {", g.define("%s, %s, %s : %s", predicate, g.value(0), g.value(0), g.element))
	} else {
		g.line("affine.if %s {", g.condition())
	}
	if g.scope(g.block); g.IntN(2) == 0 {
		g.line("} else {")
		g.scope(g.block)
	}
	g.line("}")
}

// value writes a scalar of at most so many levels of arithmetic.
func (g *generator) value(levels int) string {
	switch kind := g.IntN(24); {
	case kind < 14 && levels > 0:
		scaled := g.arithmetic("mul", g.value(levels-1), pick(g, "%c1", "%c2"))
		return g.arithmetic(pick(g, "add", "sub", "mul"), scaled, g.value(levels-1))
	case kind == 14 && levels > 0:
		return g.choice(levels - 1)
	case kind == 15:
		return g.gathered()
	case kind == 16:
		return pick(g, "%c0", "%c1")
	case kind > 20 && len(g.values) > 0:
		return pick(g, g.values...)
	}
	a := g.array()
	return g.loadAt(a, g.subscripts(a))
}

func (g *generator) arithmetic(op, x, y string) string {
	switch {
	case op == "max" && g.element.IsFloat():
		op = "maximumf"
	case op == "max":
		op = "maxsi"
	case g.element.IsFloat():
		op += "f"
	default:
		op += "i"
	}
	return g.define("arith.%s %s, %s : %s", op, x, y, g.element)
}

func (g *generator) choice(levels int) string {
	side := func() { g.line("affine.yield %s : %s", g.value(levels), g.element) }
	result := g.define("affine.if %s -> %s {", g.condition(), g.element)
	g.scope(side)
	g.line("} else {")
	g.scope(side)
	g.line("}")
	return result
}

func (g *generator) gathered() string {
	a := g.array()
	entry := g.define("affine.load %%table%s : memref<%dxi32>", g.subscripts(row), g.size)
	at := g.define("arith.index_cast %s : i32 to index", entry)
	return g.define("memref.load %s[%s] : %s", a.name, strings.Join(slices.Repeat([]string{at}, a.rank), ", "), g.typeOf(a))
}
