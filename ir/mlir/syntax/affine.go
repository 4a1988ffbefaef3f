package syntax

import "github.com/lawloom/lawloom/ir"

// A Map is an affine map. Dimension i is variable i of its results, and the
// map's symbols follow as further variables.
type Map struct {
	Dims, Symbols int
	Results       []ir.Affine
	// Nonlinear defines the variables after those.
	Nonlinear []Nonlinear
	// Inexact says that a result is not [Modest], or divides by a constant that
	// is not positive. The results then mean nothing.
	Inexact bool
}

// A Nonlinear is a term of a map that multiplies or divides by a variable.
type Nonlinear struct {
	Operator string // *, floordiv, ceildiv or mod
	X, Y     ir.Affine
}

const (
	largestCoefficient = 1 << 40
	mostTerms          = 256
)

// Modest reports whether a is small enough to compute with: it has few terms,
// and numbers whose sums cannot overflow.
func Modest(a ir.Affine) bool { return size(a) <= mostTerms }

func size(a ir.Affine) int {
	small := func(n int) bool { return -largestCoefficient <= n && n <= largestCoefficient }
	n := len(a.Terms)
	for _, t := range a.Terms {
		if !small(t.Coef) || !small(t.By) {
			return mostTerms + 1
		}
		if t.Of != nil {
			n += size(*t.Of)
		}
	}
	if !small(a.Const) {
		return mostTerms + 1
	}
	return n
}

// Product returns a * b, if one of them is a constant and the result is [Modest].
func Product(a, b ir.Affine) (ir.Affine, bool) {
	if a.IsFixed() {
		a, b = b, a
	}
	fits := func(n int) bool { return n == 0 || max(b.Const, -b.Const) <= largestCoefficient/max(n, -n) }
	ok := b.IsFixed() && Modest(a) && Modest(b) && fits(a.Const)
	for _, t := range a.Terms {
		ok = ok && fits(t.Coef)
	}
	if !ok {
		return ir.Affine{}, false
	}
	return a.Times(b.Const), true
}

// Divides reports whether a can be divided by b: a positive constant whose
// product with any divisor in a is modest.
func Divides(a, b ir.Affine) bool {
	largest := 1
	for _, t := range a.Terms {
		largest = max(largest, t.By)
	}
	return b.IsFixed() && 0 < b.Const && b.Const <= largestCoefficient/largest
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
	if !exact || !Modest(a) {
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
			a = m.keep(Product(a, by))
		case Divides(a, by):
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
