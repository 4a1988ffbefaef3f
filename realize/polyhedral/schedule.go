// Package polyhedral schedules the statements of a loop nest.
//
// A statement has loops of its own, which start as those of the source. Each
// step changes those variables or the statement's place among the others, and
// keeps the source's loops as a function of the new ones. So the source's
// dependences can be stated in any schedule, and one test decides every step:
// no pair of points may change its order.
package polyhedral

import (
	"fmt"
	"slices"
	"sync"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
)

// A Schedule is statements with their schedule. It does not change: a step returns another.
type Schedule struct {
	Statements []*Statement

	*findings
}

// A Statement is a store, and the loops that are now around it.
type Statement struct {
	Name    string
	PieceOf string // the name of the statement that a partition made it from
	Place   []int
	Marks   []Mark // one for each loop

	Code
	source  *ir.Statement
	volume  func() float64
	number  int         // its place in the nest's list
	written int         // that of its source
	origin  []ir.Affine // the source's loops
	added   poly.Set    // what ties the loops that steps have added

	// These follow from the others.
	domain        poly.Set
	loops, points ir.Key // of origin and added; and of the domain
	sections      func() []poly.Box
}

// A Mark says how a loop runs.
type Mark struct {
	Parallel, Lanes bool
	Copies          int          // in the register tile, or 0 for one
	Packs           []*ir.Tensor // whose reads are copied before each run of the loop
}

// Code is what a statement stores, in primitives over the source's loops.
type Code struct {
	// Step has ir.Acc(0) for the old value of the element.
	Step *ir.Expr
	// Identity and Merge are set if the updates of an element may come in any order.
	Identity, Merge *ir.Expr
	MaxLanes        int
	Row             *Row // of a scatter, or nil
}

// New returns the nest of a stage as written. A statement that never runs is left out.
func New(stage *ir.Stage, code func(*ir.Statement) Code) *Schedule {
	sources := slices.DeleteFunc(slices.Clone(stage.Statements), func(s ir.Statement) bool { return poly.Set(s.Domain()).IsEmpty() })
	n := &Schedule{findings: &findings{poly.Analyze(sources), map[question]pairs{}}}
	for i := range sources {
		s := &sources[i]
		n.Statements = append(n.Statements, &Statement{
			Name: fmt.Sprintf("%s:s%d", stage.Name(), i), Place: s.Place, Marks: make([]Mark, len(s.Loops)),
			Code: code(s), source: s, number: i, written: i, origin: ir.Vars(len(s.Loops)),
		})
		n.Statements[i].seal()
		n.Statements[i].count()
	}
	return n
}

// Find returns the statement with a name, or nil.
func (n *Schedule) Find(name string) *Statement {
	if i := slices.IndexFunc(n.Statements, func(s *Statement) bool { return s.Name == name }); i >= 0 {
		return n.Statements[i]
	}
	return nil
}

// Depth returns the number of loops around the statement.
func (s *Statement) Depth() int { return len(s.Marks) }

// Domain returns the statement's points.
func (s *Statement) Domain() poly.Set { return slices.Clone(s.domain) }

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
	_, index := s.target()
	_, computed := s.Computed()
	return (1<<s.Depth() - 1) &^ ir.LoopsOf(index...) &^ computed
}

// Store returns the element that the statement stores, as a read, and its [Code.Step], in its present loops.
func (s *Statement) Store() (element, step *ir.Expr) {
	t, index := s.target()
	return ir.Read(t, index...), s.Step.Subst(s.origin)
}

// Span returns where the statement is in the source.
func (s *Statement) Span() ir.Span { return s.source.Source.Span }

// Typical returns about the ranges of the statement's loops in a typical run of the one at a depth.
func (s *Statement) Typical(depth int) poly.Box { return s.sections()[depth] }

// Trips returns about how many iterations a loop has in a typical run.
func (s *Statement) Trips(loop int) int { return s.Typical(loop).Length(loop) }

// Points returns about how often the statement runs. Only a partition changes the answer.
func (s *Statement) Points() float64 { return s.volume() }

func (s *Statement) count() {
	domain, depth := s.domain, s.Depth()
	s.volume = sync.OnceValue(func() float64 { return domain.Nominally().Volume(depth) })
}

// Inside returns the statements in one of a statement's loops, in order. Loop -1 holds them all.
func (n *Schedule) Inside(s *Statement, loop int) []*Statement {
	inside := n.members(s, loop)
	slices.SortFunc(inside, func(a, b *Statement) int { return slices.Compare(a.Place, b.Place) })
	return inside
}

// members is [Schedule.Inside] in the order of the nest's list.
func (n *Schedule) members(s *Statement, loop int) (members []*Statement) {
	for _, other := range n.Statements {
		if s.Shares(other, loop) {
			members = append(members, other)
		}
	}
	return members
}

// Shares reports whether another statement is inside one of its loops.
func (s *Statement) Shares(other *Statement, loop int) bool {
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

// change returns the nest with the statements of a loop edited, if that is legal. The
// edit leaves the loops outside that one alone, and so the order against every other statement.
func (n *Schedule) change(statements []*Statement, edit func(*Statement)) (*Schedule, error) {
	return n.changeAmong(statements, statements, edit)
}

// changeAmong is [Schedule.change] for an edit that can change the order only among the
// statements of a scope. There is none for an edit that keeps the order by its construction.
func (n *Schedule) changeAmong(scope, statements []*Statement, edit func(*Statement)) (*Schedule, error) {
	next := &Schedule{slices.Clone(n.Statements), n.findings}
	for _, old := range statements {
		s := old.clone()
		edit(s)
		if err := n.keepsWhileLoops(old, s); err != nil {
			return nil, err
		}
		s.seal()
		next.Statements[s.number] = s
	}
	var moved, still []*Statement
	for _, old := range slices.SortedFunc(slices.Values(scope), func(a, b *Statement) int { return a.number - b.number }) {
		if s := next.Statements[old.number]; s.runsLike(old) {
			still = append(still, s)
		} else {
			moved = append(moved, s)
		}
	}
	for _, ends := range [][2][]*Statement{{moved, moved}, {moved, still}, {still, moved}} {
		for d := range distinctOf(n.between(ends[0], ends[1])) {
			if !d.keepsOrder(n.pairsOf(d)) {
				return nil, violation{d, "would change its order"}
			}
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
	return slices.Equal(s.Place, other.Place) && s.loops == other.loops
}

// seal ends an edit of the statement's loops.
func (s *Statement) seal() {
	s.domain = s.added.And(ir.SubstAll(s.source.Domain(), s.origin)...)
	domain, depth := s.domain, s.Depth()
	s.sections = sync.OnceValue(func() []poly.Box { return domain.Nominally().Sections(depth) })
	s.loops, s.points = poly.KeyOf(slices.Concat([]ir.Affine{ir.Fixed(len(s.origin))}, s.origin, s.added)), poly.KeyOf(s.domain)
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
