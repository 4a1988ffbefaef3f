// Package nest schedules the statements of a loop nest, and writes them as loops.
//
// A statement has loops of its own, which start as those of the source. Each
// step changes those variables or the statement's place among the others, and
// keeps the source's loops as a function of the new ones. So the source's
// dependences can be stated in any schedule, and one test decides every step:
// no pair of points may change its order.
package nest

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/internal/poly"
	"github.com/lawloom/lawloom/ir"
)

// A Nest is statements with their schedule. It does not change: a step returns another.
type Nest struct {
	Statements []*Statement

	dependences []poly.Dependence // in the source's loops
	pairs       []pairs           // of each, in the present ones
}

// A Statement is a store, and the loops that are now around it.
type Statement struct {
	Name  string
	Place []int
	Marks []Mark // one for each loop

	Code
	source *ir.Statement
	number int
	origin []ir.Affine // the source's loops
	added  poly.Set    // what ties the loops that steps have added
}

// A Mark says how a loop runs.
type Mark struct {
	Parallel, Lanes bool
	Copies          int // in the register tile, or 0 for one
}

// Code is what a statement stores, in primitives over the source's loops.
type Code struct {
	// Step has ir.Acc(0) for the old value of the element.
	Step *ir.Expr
	// Identity and Merge are set if the updates of an element may come in any order.
	Identity, Merge *ir.Expr
	MaxLanes        int
}

// New returns the nest of a stage as written. A statement that never runs is left out.
func New(stage *ir.Stage, code func(*ir.Statement) Code) *Nest {
	n := &Nest{}
	sources := slices.DeleteFunc(slices.Clone(stage.Statements), func(s ir.Statement) bool { return poly.Set(s.Domain()).IsEmpty() })
	for i := range sources {
		s := &sources[i]
		n.Statements = append(n.Statements, &Statement{
			Name: fmt.Sprintf("%s:s%d", stage.Name(), i), Place: s.Place, Marks: make([]Mark, len(s.Loops)),
			Code: code(s), source: s, number: i, origin: ir.Vars(len(s.Loops)),
		})
	}
	n.dependences = poly.Dependences(sources)
	for i, d := range n.dependences {
		n.pairs = append(n.pairs, pairsOf(&n.dependences[i], n.Statements[d.From], n.Statements[d.To]))
	}
	return n
}

// Find returns the statement with a name, or nil.
func (n *Nest) Find(name string) *Statement {
	if i := slices.IndexFunc(n.Statements, func(s *Statement) bool { return s.Name == name }); i >= 0 {
		return n.Statements[i]
	}
	return nil
}

// Depth returns the number of loops around the statement.
func (s *Statement) Depth() int { return len(s.Marks) }

// Domain returns the statement's points.
func (s *Statement) Domain() poly.Set {
	return s.added.And(ir.SubstAll(s.source.Domain(), s.origin)...)
}

// Accesses returns the statement's write, and then its reads.
func (s *Statement) Accesses() []poly.Access {
	accesses := poly.Accesses(s.source)
	for i, a := range accesses {
		if a.Index != nil {
			accesses[i].Index = ir.SubstAll(a.Index, s.origin)
		}
	}
	return accesses
}

// Reductions returns the loops along which the statement stores to the same element.
func (s *Statement) Reductions() ir.LoopSet {
	return (1<<s.Depth() - 1) &^ ir.LoopsOf(ir.SubstAll(s.source.Index, s.origin)...)
}

// Trips returns the most iterations that a loop of the statement has in one run.
func (s *Statement) Trips(loop int) int {
	_, most := agreeing(poly.Both(s.Domain(), s.Domain()), loop).Range(poly.Step(loop))
	return most + 1
}

// Inside returns the statements in one of a statement's loops, in order. Loop -1 holds them all.
func (n *Nest) Inside(s *Statement, loop int) []*Statement {
	inside := slices.DeleteFunc(slices.Clone(n.Statements), func(other *Statement) bool { return !s.shares(other, loop) })
	slices.SortFunc(inside, func(a, b *Statement) int { return slices.Compare(a.Place, b.Place) })
	return inside
}

func (s *Statement) shares(other *Statement, loop int) bool {
	return loop < 0 || poly.Shared(s.Place, other.Place) > loop
}

// Children divides some statements, in order, by their place at a depth.
func Children(statements []*Statement, depth int) (children [][]*Statement) {
	for i, s := range statements {
		if i == 0 || s.Place[depth] != statements[i-1].Place[depth] {
			children = append(children, nil)
		}
		children[len(children)-1] = append(children[len(children)-1], s)
	}
	return children
}

// change returns the nest with some statements edited, if that is legal.
func (n *Nest) change(statements []*Statement, edit func(*Statement)) (*Nest, error) {
	next := &Nest{Statements: slices.Clone(n.Statements), dependences: n.dependences, pairs: slices.Clone(n.pairs)}
	for _, old := range statements {
		next.Statements[old.number] = old.clone()
		edit(next.Statements[old.number])
	}
	for i, d := range n.dependences {
		from, to := next.Statements[d.From], next.Statements[d.To]
		if from.runsLike(n.Statements[d.From]) && to.runsLike(n.Statements[d.To]) {
			continue
		}
		if next.pairs[i] = pairsOf(&n.dependences[i], from, to); !next.keepsOrder(i) {
			return nil, next.violation(i, "would change its order")
		}
	}
	for _, old := range statements {
		if err := next.checkMarks(next.Statements[old.number]); err != nil {
			return nil, err
		}
	}
	return next, nil
}

func (s *Statement) clone() *Statement {
	c := *s
	c.Place, c.Marks = slices.Clone(s.Place), slices.Clone(s.Marks)
	return &c
}

// runsLike reports whether two schedules of a statement differ at most in their marks.
func (s *Statement) runsLike(other *Statement) bool {
	return slices.Equal(s.Place, other.Place) && ir.SameIndex(s.origin, other.origin) && ir.SameIndex(s.added, other.added)
}

// restate gives the statement other loops. Its old loop i is vars[i].
func (s *Statement) restate(vars []ir.Affine) {
	s.origin, s.added = ir.SubstAll(s.origin, vars), ir.SubstAll(s.added, vars)
}

// redefine gives one loop another variable, in terms of which the old one is a value.
func (s *Statement) redefine(loop int, value ir.Affine) {
	vars := ir.Vars(s.Depth())
	vars[loop] = value
	s.restate(vars)
}

// insert puts some new loops around one.
func (s *Statement) insert(loop, count int) {
	s.restate(slices.Delete(ir.Vars(s.Depth()+count), loop, loop+count))
	s.Place, s.Marks = slices.Insert(s.Place, loop+1, make([]int, count)...), slices.Insert(s.Marks, loop, make([]Mark, count)...)
}
