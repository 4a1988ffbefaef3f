package fold

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// Front ends spell a maximum and its place in many ways, which differ in their
// ties and in where a NaN goes. Such a body chooses, for each output, between
// its state and one value of the element. If that choice is associative, the body
// is its own merge, and a piece can start from its first element. As the body
// only compares, a few values stand for all, and trying them is a proof.
//
// Most are associative only among numbers. That is enough if a NaN is skipped,
// or if it makes the fold start again, which a piece can note.

// mostCompared is how many outputs a choice may depend on: a value and its place.
// Each multiplies the cases by up to 125.
const mostCompared = 2

// A choice is a body in which Param(i) is the element's value for output i.
type choice struct {
	*formula
	steps    []*ir.Expr
	compared []bool // whether the choice depends on each output
	columns  map[ir.Key]int
}

// ownMerge returns a body that is its own merge, with a state that says whether
// a piece has begun, or nil.
func (m *Matcher) ownMerge(b body) *proposal {
	inputs := make([]*ir.Expr, len(b.steps))
	for i, step := range b.steps {
		inputs[i] = offered(step)
	}
	citations, ordered := m.order(b.steps)
	if !ordered || slices.Contains(inputs, nil) {
		return nil
	}
	steps, types, ok := isolate(b.steps, inputs)
	c := &choice{compile(steps), steps, make([]bool, len(steps)), map[ir.Key]int{}}
	if !ok || len(types) != len(steps) || !c.onlyCompares() {
		return nil
	}
	var p *proposal
	switch key := c.key(); {
	case c.always(c.associates):
		p = c.propose(b, inputs, always)
	case key < 0:
		return nil
	case c.butForNaN(key, func(state, _ []uint64) []uint64 { return state }):
		p = c.propose(b, inputs, ir.Apply(ir.OpEq, inputs[key], inputs[key]))
	case c.butForNaN(key, func(_, element []uint64) []uint64 { return element }):
		p = c.propose(b, inputs, always)
		later := p.addFlag("reset", ir.Apply(ir.OpNot, ir.Apply(ir.OpEq, inputs[key], inputs[key])), never)
		for i, step := range steps {
			p.merge.Merge[i] = ir.Apply(ir.OpSelect, later, ir.Param(step.Type, i), p.merge.Merge[i])
		}
	default:
		return nil
	}
	p.citations = citations
	return p
}

// order returns the declarations by which the values of some steps are in an order, if they are.
func (m *Matcher) order(steps []*ir.Expr) (citations rules.Citations, ok bool) {
	facts := []properties.FactKind{properties.Associative, properties.Commutative, properties.Idempotent}
	for _, step := range steps {
		if step.Type == ir.I1 || !m.book.Is(ir.OpMax, step.Type, facts...) {
			return nil, false
		}
		citations.Facts(m.book, ir.OpMax, step.Type, facts...)
	}
	return citations, true
}

var always, never = ir.Const(ir.I1, 1), ir.Const(ir.I1, 0)

// propose returns the body as its own merge. A piece starts from the first element that counts.
func (c *choice) propose(b body, inputs []*ir.Expr, counts *ir.Expr) *proposal {
	p := &proposal{body: body{inits: slices.Clone(b.inits)}, grounds: ByChoice, merge: properties.Mergeable{Exact: true}}
	begun, laterBegun := ir.Acc(ir.I1, len(b.steps)), ir.Param(ir.I1, len(b.steps))
	for i, step := range b.steps {
		joined := ir.Apply(ir.OpSelect, begun, c.steps[i], ir.Param(step.Type, i))
		p.steps = append(p.steps, ir.Apply(ir.OpSelect, begun, step, inputs[i]))
		p.merge.Merge = append(p.merge.Merge, ir.Apply(ir.OpSelect, laterBegun, joined, ir.Acc(step.Type, i)))
		p.merge.Identity = append(p.merge.Identity, ir.Const(step.Type, 0))
	}
	p.addFlag("begun", counts, always)
	return p
}

// addFlag adds a state that says whether some element met a condition, and returns the later piece's.
func (p *proposal) addFlag(name string, condition, init *ir.Expr) *ir.Expr {
	flag, later := ir.Acc(ir.I1, len(p.steps)), ir.Param(ir.I1, len(p.steps))
	p.names, p.steps, p.inits = append(p.names, name), append(p.steps, ir.Apply(ir.OpOr, flag, condition)), append(p.inits, init)
	p.merge.Identity, p.merge.Merge = append(p.merge.Identity, never), append(p.merge.Merge, ir.Apply(ir.OpOr, flag, later))
	return later
}

// options returns the operands among which e chooses, or nil.
func options(e *ir.Expr) []*ir.Expr {
	switch e.Op {
	case ir.OpSelect:
		return e.Args[1:]
	case ir.OpMax, ir.OpMin, ir.OpMaxNum, ir.OpMinNum:
		return e.Args
	default:
		return nil
	}
}

// offered returns a value free of state that a step may choose, or nil.
func offered(step *ir.Expr) (input *ir.Expr) {
	chosen := []*ir.Expr{step}
	for i := 0; i < len(chosen); i++ {
		if !chosen[i].UsesAcc() {
			return chosen[i]
		}
		for _, option := range options(chosen[i]) {
			if !slices.Contains(chosen, option) {
				chosen = append(chosen, option)
			}
		}
	}
	return nil
}

// onlyCompares reports whether each number in the steps is one of an output's
// two values, and meets no other output's.
func (c *choice) onlyCompares() bool {
	all := true
	ir.Walk(func(e *ir.Expr) {
		numbers := options(e)
		switch {
		case e.Op == ir.OpAcc || e.Op == ir.OpParam:
			c.columns[e.Key()] = int(e.Bits)
			return
		case e.Type == ir.I1 && !slices.ContainsFunc(e.Args, func(arg *ir.Expr) bool { return arg.Type != ir.I1 }):
			return
		case e.Op == ir.OpEq || e.Op == ir.OpLt || e.Op == ir.OpLe:
			numbers = e.Args
		case numbers == nil:
			all = false
			return
		}
		column := c.columns[numbers[0].Key()]
		all = all && c.columns[numbers[1].Key()] == column
		c.columns[e.Key()], c.compared[column] = column, c.compared[column] || e.Op != ir.OpSelect
	}, c.steps...)
	count := 0
	for i, step := range c.steps {
		if all = all && c.columns[step.Key()] == i; c.compared[i] {
			count++
		}
	}
	return all && count <= mostCompared
}

// key returns the only float output that is compared, or -1.
func (c *choice) key() int {
	key := -1
	for i, step := range c.steps {
		switch {
		case !c.compared[i] || !step.Type.IsFloat():
		case key >= 0:
			return -1
		default:
			key = i
		}
	}
	return key
}

func (c *choice) associates(x, y, z []uint64) bool {
	return agree(c.steps, c.run(c.run(x, y), z), c.run(x, c.run(y, z)), true)
}

// butForNaN reports whether the choice is associative where the elements' keys
// are numbers, and gives what is wanted where one is NaN.
func (c *choice) butForNaN(key int, want func(state, element []uint64) []uint64) bool {
	isNaN := func(element []uint64) bool { return math.IsNaN(c.steps[key].Type.Float(element[key])) }
	return c.always(func(x, y, z []uint64) bool {
		if isNaN(y) {
			return agree(c.steps, c.run(x, y), want(x, y), true)
		}
		return isNaN(z) || c.associates(x, y, z)
	})
}

// always tries three elements in every order, with both zeros and NaN among floats.
func (c *choice) always(holds func(x, y, z []uint64) bool) bool {
	var elements [3][]uint64
	for i := range elements {
		elements[i] = make([]uint64, len(c.steps))
	}
	var from func(place int) bool
	from = func(place int) bool {
		element, output := place%len(elements), place/len(elements)
		if output == len(c.steps) {
			return holds(elements[0], elements[1], elements[2])
		}
		t, values := c.steps[output].Type, []float64{-1, 0, 1}
		if !c.compared[output] {
			values = values[element : element+1]
		} else if t.IsFloat() {
			values = append(values, math.Copysign(0, -1), math.NaN())
		}
		return !slices.ContainsFunc(values, func(v float64) bool {
			elements[element][output] = t.FromFloat(v)
			return !from(place + 1)
		})
	}
	return from(0)
}
