// Package proof proves equations by normal forms.
//
// A term becomes a quotient of polynomials in atoms: the variables, and what
// cannot be opened further, such as exp(a) or sqrt(a + b). Exponentials, sines
// and cosines of sums and logarithms of products are expanded on the way.
//
// Whatever needs the sign of a polynomial (a maximum, a comparison, a divisor,
// a root) splits the proof into a branch for each sign that linear reasoning
// cannot exclude. In a branch every condition is then simply true or false, and
// every term defined or not. For max(a, b) * c = max(a * c, b * c) when c > 0,
// the branches c < 0 and c = 0 fail the condition; and in each of the three for
// a - b, the sign of c * (a - b) is known and both sides are the same polynomial.
//
// A branch is run from the start for each sequence of choices. Some that remain
// may be impossible, so a failed proof says nothing about the equation.
package proof

import (
	"bytes"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/internal/equation"
	"github.com/lawloom/lawloom/properties/ring"
)

// budget bounds the work of one attempt, in operations on terms. What is not proved
// within it is tested, so it trades only the word "proved" against the time of a check.
const budget = 20_000

// Holds reports whether it could prove the equation.
func Holds(c equation.Equation) bool {
	if c.Exact && !c.All(func(e *ir.Expr) bool { return !e.Type.IsFloat() }) {
		return sameButForOrder(c)
	}
	c = c.Core()
	return c.All(func(e *ir.Expr) bool { return !equation.Divides(e) }) && (attempt(c, false) || attempt(c, true))
}

// sameButForOrder reports whether the sides differ only in the order of operands that IEEE 754 lets commute.
func sameButForOrder(c equation.Equation) bool {
	c = c.Rewrite(func(e *ir.Expr) *ir.Expr {
		if !slices.Contains([]ir.Op{ir.OpAdd, ir.OpMul, ir.OpMax, ir.OpMin, ir.OpMaxNum, ir.OpMinNum, ir.OpEq}, e.Op) {
			return e
		}
		if a, b := e.Args[0].Key(), e.Args[1].Key(); bytes.Compare(a[:], b[:]) > 0 {
			return e.WithArgs(e.Args[1], e.Args[0])
		}
		return e
	})
	return slices.EqualFunc(c.Left, c.Right, func(a, b *ir.Expr) bool { return a.Key() == b.Key() })
}

// attempt visits every branch, as an odometer does its numbers.
func attempt(c equation.Equation, monotone bool) bool {
	var choices []choice
	for work := budget; ; {
		b := &branch{choices: choices, work: work, monotone: monotone,
			values: map[ir.Key]value{}, atoms: make([]atom, len(c.Vars)), samples: map[ir.Op][]sample{}}
		if holds := b.holds(c); b.state == stuck || b.state == open && !holds {
			return false
		}
		choices, work = b.choices, b.work
		for len(choices) > 0 && choices[len(choices)-1].taken+1 == choices[len(choices)-1].of {
			choices = choices[:len(choices)-1]
		}
		if len(choices) == 0 {
			return true
		}
		choices[len(choices)-1].taken++
	}
}

type choice struct{ taken, of int }

// A state says whether a branch is still being worked on. Once it is not, all values in it are arbitrary.
type state uint8

const (
	open       state = iota
	impossible       // its choices contradict something true
	stuck            // it is out of budget, or beyond the method
)

// A branch is what is known under one sequence of choices.
type branch struct {
	state    state
	choices  []choice
	made     int // how many of them have been used
	work     int
	monotone bool // whether to compare the operands of increasing functions, which takes many more branches

	values  map[ir.Key]value
	atoms   []atom // the variables first
	rules   []rule
	bounds  []bound
	settled []settled
	samples map[ir.Op][]sample
}

type settled struct {
	p    ring.Poly
	sign int
}

func (b *branch) choose(among int) int {
	if among == 1 {
		return 0
	}
	if b.made == len(b.choices) {
		b.choices = append(b.choices, choice{0, among})
	}
	b.made++
	return b.choices[b.made-1].taken
}

// spend reports whether the branch is open and can afford the work.
func (b *branch) spend(work int) bool {
	if b.work -= work; b.work < 0 {
		b.giveUp()
	}
	return b.state == open
}

func (b *branch) giveUp() value {
	if b.state == open {
		b.state = stuck
	}
	return value{undefined: true}
}

// require ends a branch in which something that is always true is not.
func (b *branch) require(truth bool) {
	if b.state == open && !truth {
		b.state = impossible
	}
}

func (b *branch) holds(c equation.Equation) bool {
	if slices.ContainsFunc(c.When, func(e *ir.Expr) bool { return !b.eval(e).isTrue() }) ||
		slices.ContainsFunc(c.Left, func(e *ir.Expr) bool { return b.eval(e).undefined }) {
		return true
	}
	return slices.EqualFunc(c.Left, c.Right, func(left, right *ir.Expr) bool { return b.same(b.eval(left), b.eval(right)) })
}

func (b *branch) same(x, y value) bool {
	switch {
	case y.undefined:
		return false
	case x.infinite != 0 || y.infinite != 0:
		return x.infinite == y.infinite
	case b.identical(x, y):
		return true
	case len(b.rules) > 0 && b.identical(b.mul(x, x), b.mul(y, y)): // which the rules for roots may show
		return b.signOf(x) == b.signOf(y)
	}
	return b.compare(x, y) == 0
}
