package syntax

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
)

// A Map is an affine map. Dimension i is variable i of its results, and the
// map's symbols follow as further variables.
type Map struct {
	Dims, Symbols int
	Results       []ir.Affine
	// Nonlinear defines the variables after those.
	Nonlinear []Nonlinear
	// Inexact says that a result is not [build.Modest], or divides by a constant that
	// is not positive. The results then mean nothing.
	Inexact bool
}

// A Nonlinear is a term of a map that multiplies or divides by a variable.
type Nonlinear struct {
	Operator string // *, floordiv, ceildiv or mod
	X, Y     ir.Affine
}

// mapParser reads the results of one map.
type mapParser struct {
	*parser
	*Map
	vars map[string]int
}

// affineMap reads (d0, d1)[s0] -> (d0 + s0, d1).
func (p *parser) affineMap() *Map {
	m := p.mapHead()
	p.expect("->")
	p.list("(", ")", func() { m.Results = append(m.Results, m.sum()) })
	return m.Map
}

// identityMap is ()[s0] -> (s0).
var identityMap = &Map{Symbols: 1, Results: ir.Vars(1)}

// mapHead reads the dimensions and symbols of a map or a set.
func (p *parser) mapHead() mapParser {
	m := mapParser{p, &Map{}, map[string]int{}}
	declare := func() {
		start := p.pos
		name := p.word()
		if _, twice := m.vars[name]; twice {
			p.failAt(p.since(start), "%s is declared twice", name)
		}
		m.vars[name] = len(m.vars)
	}
	p.list("(", ")", declare)
	m.Dims = len(m.vars)
	if p.at("[") {
		p.list("[", "]", declare)
	}
	m.Symbols = len(m.vars) - m.Dims
	return m
}

// keep returns a if it is exact and modest, and otherwise marks the map.
func (m mapParser) keep(a ir.Affine, exact bool) ir.Affine {
	if !exact || !build.Modest(a) {
		m.Inexact = true
		return ir.Affine{}
	}
	return a
}

func (m mapParser) sum() ir.Affine {
	a := m.product()
	for {
		switch {
		case m.accept("+"):
			a = m.keep(a.Add(m.product()), true)
		case m.accept("-"):
			a = m.keep(a.Sub(m.product()), true)
		default:
			return a
		}
	}
}

var divisions = map[string]func(ir.Affine, int) ir.Affine{
	"floordiv": ir.Affine.FloorDiv,
	"mod":      ir.Affine.Mod,
	"ceildiv":  func(a ir.Affine, n int) ir.Affine { return a.Plus(n - 1).FloorDiv(n) },
}

func (m mapParser) product() ir.Affine {
	a := m.atom()
	for {
		operator := m.peekWord()
		if m.at("*") {
			operator = "*"
		} else if divisions[operator] == nil {
			return a
		}
		m.advance(len(operator))
		switch by := m.atom(); {
		case !by.IsFixed() && (operator != "*" || !a.IsFixed()):
			m.Nonlinear = append(m.Nonlinear, Nonlinear{operator, a, by})
			a = ir.Var(len(m.vars) + len(m.Nonlinear) - 1)
		case operator == "*":
			a = m.keep(build.Product(a, by))
		case build.Divides(a, by):
			a = m.keep(divisions[operator](a, by.Const), true)
		default:
			a = m.keep(a, false)
		}
	}
}

func (m mapParser) atom() ir.Affine {
	m.enter()
	defer m.leave()
	start := m.pos
	switch {
	case m.accept("-"):
		return m.atom().Times(-1)
	case m.accept("("):
		a := m.sum()
		m.expect(")")
		return a
	case isDigit(m.peek()):
		return m.keep(ir.Fixed(m.integer()), true)
	}
	name := m.operandName()
	id, ok := m.vars[name]
	if !ok {
		m.failAt(m.since(start), "%s is not a dimension or symbol of this map", name)
	}
	return ir.Var(id)
}
