// Package demand finds how faithful a rewrite of a tensor has to be, from what becomes of its elements.
//
// A last bit does not matter to a continuous function inside its domain. It does at a jump:
// a comparison, a rounding to whole numbers, an index. And it does at the edge of a domain,
// where a root turns NaN or a quotient infinite. [Finder.Of] follows a tensor through maps,
// copies and the folds that only select, and stops at sums, which have errors of their own.
// It is to floats what LLVM's demanded bits are to integers.
package demand

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// A Demand is the fidelity that some operation of a stage needs. The zero value needs the least.
type Demand struct {
	Fidelity properties.Fidelity
	Op       ir.Op
	Stage    *ir.Stage
}

func (d Demand) or(other Demand) Demand {
	if other.Fidelity > d.Fidelity {
		return other
	}
	return d
}

// A Finder answers for one graph.
type Finder struct {
	producers map[*ir.Tensor]*ir.Stage
	consumers map[*ir.Tensor][]*ir.Stage
	results   map[*ir.Tensor]bool
	ranges    *rules.Ranges
	found     map[*ir.Tensor]Demand
}

// New returns the finder of a graph.
func New(book *rules.Book, g *ir.Graph) *Finder {
	f := &Finder{producers: g.Producers(), consumers: g.Consumers(), results: map[*ir.Tensor]bool{}, found: map[*ir.Tensor]Demand{}}
	f.ranges = book.Ranges(f.producers)
	for _, port := range g.Results {
		f.results[port.Tensor] = true
	}
	return f
}

// Of returns the highest demand on a tensor's elements.
func (f *Finder) Of(t *ir.Tensor) Demand {
	d, known := f.found[t]
	if known {
		return d
	}
	for _, s := range f.consumers[t] {
		if !s.Defines(t) && d.Fidelity < properties.KeepsExactness {
			d = d.or(f.in(s, t, farthest))
		}
	}
	f.found[t] = d
	return d
}

// farthest is through how many maps the parts of one kink may be spread. Front ends
// write a rectifier as a comparison, perhaps a cast of it, and a choice or a product.
const farthest = 4

// in returns the demand of a stage on a tensor, and of the stages after it. A step
// that a comparison leaves in a map may still be closed, up to so many maps later.
func (f *Finder) in(s *ir.Stage, t *ir.Tensor, maps int) (d Demand) {
	moved := dependents(s, t)
	compares := false
	ir.Walk(func(e *ir.Expr) {
		compares = compares || isThreshold(e, moved)
		d = d.or(Demand{f.needs(e, moved), e.Op, s})
	}, s.Exprs()...)
	if compares {
		s = s.Map(func(e *ir.Expr, _ ir.Bounds) *ir.Expr { return f.inTermsOf(t, e, farthest) })
		moved = dependents(s, t)
	}
	jump := Demand{properties.KeepsExactness, ir.OpLt, s}
	if compares && !s.IsMap() && slices.ContainsFunc(s.Exprs(), func(e *ir.Expr) bool { return jumps(e, moved) }) ||
		slices.ContainsFunc(s.Checks, func(c ir.Check) bool { return jumps(c.Cond, moved) }) {
		return d.or(jump)
	}
	for _, out := range s.Outputs {
		switch {
		case d.Fidelity == properties.KeepsExactness:
		case !compares || !s.IsMap() || !jumps(out.Value, moved):
			if carries(s, out, moved) {
				d = d.or(f.Of(out.Tensor))
			}
		case maps == 0 || f.results[out.Tensor]:
			return jump
		default:
			for _, reader := range f.consumers[out.Tensor] {
				if reader = inline(reader, s, out.Tensor); slices.Contains(reader.Inputs(), out.Tensor) {
					return jump // it is gathered
				}
				d = d.or(f.in(reader, t, maps-1))
			}
		}
	}
	return d
}

// A set holds expressions by their keys.
type set map[ir.Key]bool

func (s set) has(e *ir.Expr) bool { return e != nil && s[e.Key()] }

// dependents returns the expressions of a stage that may depend on a tensor, as its own state does.
func dependents(s *ir.Stage, t *ir.Tensor) set {
	moved := set{}
	ir.Walk(func(e *ir.Expr) {
		moved[e.Key()] = e.Tensor == t || e.Op == ir.OpAcc || e.Tensor != nil && s.Defines(e.Tensor) || slices.ContainsFunc(e.Args, moved.has)
	}, s.Exprs()...)
	return moved
}

// carries reports whether an output hands on what has moved, other than as a term of a sum.
func carries(s *ir.Stage, out ir.Output, moved set) bool {
	if s.IsNest() || moved.has(out.Init) {
		return true
	}
	computes := false
	ir.Walk(func(e *ir.Expr) {
		chosen := e.Args
		switch e.Op {
		case ir.OpMax, ir.OpMin, ir.OpMaxNum, ir.OpMinNum, ir.OpGuard, ir.OpSelect:
			chosen = nil
		default:
		}
		computes = computes || e.Type.IsFloat() && slices.ContainsFunc(chosen, (*ir.Expr).UsesAcc)
	}, out.Value)
	return moved.has(out.Value) && (!computes || s.Reductions() == 0)
}

// inTermsOf writes out the maps that lead from a tensor to an expression.
func (f *Finder) inTermsOf(t *ir.Tensor, e *ir.Expr, maps int) *ir.Expr {
	return e.Rewrite(func(e *ir.Expr) *ir.Expr {
		p := f.producers[e.Tensor]
		if e.Op != ir.OpRead || e.Tensor == t || maps == 0 || p == nil || !p.IsMap() {
			return e
		}
		value := f.inTermsOf(t, p.At(e.Tensor, e.Index), maps-1)
		if rules.Contains(value, func(e *ir.Expr) bool { return e.Tensor == t }) {
			return value
		}
		return e
	})
}

// inline returns a reader that computes an output of a map for itself.
func inline(reader, source *ir.Stage, t *ir.Tensor) *ir.Stage {
	return reader.Map(func(e *ir.Expr, _ ir.Bounds) *ir.Expr {
		return e.Rewrite(func(e *ir.Expr) *ir.Expr {
			if e.Op == ir.OpRead && e.Tensor == t {
				return source.At(t, e.Index)
			}
			return e
		})
	})
}

// needs returns the fidelity that one operation, other than a comparison, asks of what has moved.
func (f *Finder) needs(e *ir.Expr, moved set) properties.Fidelity {
	if len(e.Args) == 0 || !e.Args[0].Type.IsFloat() {
		return properties.KeepsMagnitudes
	}
	moves := func(i int) bool { return moved.has(e.Args[i]) }
	switch converts := e.Op == ir.OpConvert || e.Op == ir.OpConvertU; {
	case converts && !e.Type.IsFloat() && moves(0), slices.ContainsFunc(e.Op.Info().Jumps, moves), f.addsMagicNumber(e, moves):
		return properties.KeepsExactness
	case f.nearsEdge(e, moves):
		return properties.KeepsSigns
	}
	return properties.KeepsMagnitudes
}

// addsMagicNumber reports whether e rounds what moves to whole numbers, by adding a constant
// that leaves no room for a fraction. A still larger one, as in a mask, leaves nothing of it.
func (f *Finder) addsMagicNumber(e *ir.Expr, moves func(int) bool) bool {
	if e.Op != ir.OpAdd && e.Op != ir.OpSub && e.Op != ir.OpFMA {
		return false
	}
	addend := len(e.Args) - 1
	if moves(addend) {
		addend = 0
	}
	if moves(addend) || !moves(0) && !moves(1) {
		return false
	}
	r := f.ranges.Of(e.Args[addend])
	return r.Lo == r.Hi && rules.MagicNumber(e.Type) <= r.Magnitude() && r.Magnitude() <= 1/e.Type.Roundoff()
}

// nearsEdge reports whether an operand that moves may reach a pole, or the end of a domain.
func (f *Finder) nearsEdge(e *ir.Expr, moves func(int) bool) bool {
	mayBeZero := func(i int) bool {
		r := f.ranges.Of(e.Args[i])
		return r.Lo <= 0 && r.Hi >= 0
	}
	if e.Op == ir.OpDiv {
		return moves(1) && mayBeZero(1)
	}
	if e.Op == ir.OpPowI || e.Op == ir.OpPow {
		power := f.ranges.Of(e.Args[1])
		if whole := e.Op == ir.OpPowI || power.Lo == power.Hi && power.Lo == math.Floor(power.Lo); whole {
			return moves(0) && power.Lo < 0 && mayBeZero(0)
		}
		return (moves(0) || moves(1)) && f.ranges.Of(e.Args[0]).Lo <= 0
	}
	domain := e.Op.Info().Domain
	if domain == nil && e.Op != ir.OpCbrt || !moves(0) {
		return false
	}
	if e.Op == ir.OpCbrt {
		return mayBeZero(0)
	}
	r := f.ranges.Of(e.Args[0])
	return r.Lo <= domain.Lo || r.Hi >= domain.Hi && !math.IsInf(domain.Hi, 1)
}
