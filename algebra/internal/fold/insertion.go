package fold

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// A body that only compares and chooses may keep a few of its elements whole, as one that
// keeps the k largest and their places does. Then a piece does to any state what those
// elements alone would do, and the merge is the body's own step, taken for each in turn.
//
// Feeding the body distinct elements shows which state holds which. Some spellings depend
// on elements that they drop, but only if one is NaN or two are tied. A piece can note that.

const (
	// mostKept bounds the elements that a body keeps. A merge takes a step for each, so it grows as their square.
	mostKept = 64
	// mostKeptInLanes is the most for which a merge is short enough to write out for each halving of a vector.
	mostKeptInLanes = 16
	// insertionTrials is a third of [trials], since each has several times as many elements.
	insertionTrials = trials / 3
)

// A list is a body in which Param(i) is the element's value number i.
type list struct {
	steps []*ir.Expr
	types []ir.DType // of an element's values
	empty []*ir.Expr // the states before any element
	slots [][]int    // for each element that is kept, the state that holds each of its values
}

// insertion returns a body that merges by its own step, or nil.
func (m *Matcher) insertion(b body) *proposal {
	inputs := b.values()
	steps, types, ok := isolate(b.steps, inputs)
	if !ok || len(types) == 0 || len(steps)%len(types) != 0 || len(steps) > mostKept*len(types) || !onlyChooses(steps) {
		return nil
	}
	citations, ordered := m.order(steps)
	if !ordered {
		return nil
	}
	for _, end := range []int{-1, 1} {
		l := &list{steps: steps, types: types}
		if !l.locate(end) {
			continue
		}
		for _, spoils := range l.exceptions() {
			for range 2 { // of tied elements, the first may lead or the last
				if p := l.propose(b, spoils); l.passes(p) {
					for i := range p.steps {
						p.steps[i] = rules.Bind(p.steps[i], inputs...)
					}
					p.citations = citations
					return p
				}
				slices.Reverse(l.slots)
			}
		}
	}
	return nil
}

// values returns the largest parts of a body that are numbers and use no state.
func (b body) values() (found []*ir.Expr) {
	seen := map[ir.Key]bool{}
	var visit func(e *ir.Expr)
	visit = func(e *ir.Expr) {
		if seen[e.Key()] || e.Op == ir.OpConst {
			return
		}
		if seen[e.Key()] = true; !e.UsesAcc() && e.Type != ir.I1 {
			found = append(found, e)
			return
		}
		for _, arg := range e.Args {
			visit(arg)
		}
	}
	for _, step := range b.steps {
		visit(step)
	}
	return found
}

// onlyChooses reports whether the steps make no number of their own.
func onlyChooses(steps []*ir.Expr) bool {
	all := true
	ir.Walk(func(e *ir.Expr) {
		logic := e.Type == ir.I1 && !slices.ContainsFunc(e.Args, func(arg *ir.Expr) bool { return arg.Type != ir.I1 })
		all = all && (e.Op == ir.OpAcc || e.Op == ir.OpParam || logic || e.Op.IsComparison() || options(e) != nil)
	}, steps...)
	return all
}

// locate finds the slots, starting from the low (-1) or the high (1) end of each type. It reports whether every state is one.
func (l *list) locate(end int) bool {
	width, state := len(l.types), make([]uint64, len(l.steps))
	for i, step := range l.steps {
		l.empty = append(l.empty, extreme(step.Type, end))
		state[i] = l.empty[i].Bits
	}
	step, element := compile(l.steps), make([]uint64, width)
	for first := 0; first < len(state); first += width {
		for i, t := range l.types {
			element[i] = t.FromFloat(float64(first + i))
		}
		state, l.slots = step.run(state, element), append(l.slots, slices.Repeat([]int{-1}, width))
	}
	for i, bits := range state {
		t := l.steps[i].Type
		held := t.Float(bits)
		if !(0 <= held && held < float64(len(state))) || l.types[int(held)%width] != t || l.slots[int(held)/width][int(held)%width] >= 0 {
			return false
		}
		l.slots[int(held)/width][int(held)%width] = i
	}
	if end < 0 {
		slices.Reverse(l.slots)
	}
	return len(l.slots) > 1
}

func extreme(t ir.DType, end int) *ir.Expr {
	switch {
	case t.IsFloat():
		return ir.Number(t, math.Inf(end))
	case end < 0:
		return ir.Const(t, t.FromInt(-1<<(t.Bits()-1)))
	}
	return ir.Const(t, t.FromInt(1<<(t.Bits()-1)-1))
}

// exceptions returns the conditions under which a step might spoil a piece, the rarest first: never,
// on a NaN, on that or a tie between elements, and on those or a tie with an empty slot.
func (l *list) exceptions() []*ir.Expr {
	compared := map[ir.Key]bool{}
	ir.Walk(func(e *ir.Expr) {
		for _, arg := range e.Args {
			compared[arg.Key()] = compared[arg.Key()] || e.Op != ir.OpSelect
		}
	}, l.steps...)
	nan, tie, anyTie := never, never, never
	for i, t := range l.types {
		x, equal := ir.Param(t, i), never
		if !compared[x.Key()] {
			continue
		}
		if t.IsFloat() {
			nan = either(nan, ir.Apply(ir.OpNot, ir.Apply(ir.OpEq, x, x)))
		}
		for _, slot := range l.slots {
			equal = either(equal, ir.Apply(ir.OpEq, x, ir.Acc(t, slot[i])))
		}
		counts := ir.Apply(ir.OpNot, ir.Apply(ir.OpEq, x, l.empty[l.slots[0][i]]))
		tie, anyTie = either(tie, ir.Apply(ir.OpAnd, equal, counts)), either(anyTie, equal)
	}
	return slices.Compact([]*ir.Expr{never, nan, either(nan, tie), either(nan, anyTie)})
}

func either(a, b *ir.Expr) *ir.Expr {
	if a == never {
		return b
	}
	return ir.Apply(ir.OpOr, a, b)
}

// propose returns the body with the merge that takes the later piece's elements in the order of the slots.
func (l *list) propose(b body, spoils *ir.Expr) *proposal {
	p := &proposal{body: body{slices.Clone(l.steps), slices.Clone(b.inits)}, grounds: ByInsertion, commutes: len(l.slots) <= mostKeptInLanes}
	p.merge = properties.Mergeable{Identity: slices.Clone(l.empty), Exact: true}
	for i, step := range l.steps {
		p.merge.Merge = append(p.merge.Merge, ir.Acc(step.Type, i))
	}
	if spoils != never {
		p.spoiled = ir.Acc(ir.I1, len(p.steps))
		p.addFlag("spoiled", spoils, never)
	}
	for _, slot := range l.slots {
		known := map[ir.Key]*ir.Expr{}
		for i, merged := range p.merge.Merge {
			known[ir.Acc(merged.Type, i).Key()] = merged
		}
		for i, t := range l.types {
			known[ir.Param(t, i).Key()] = ir.Param(t, slot[i])
		}
		for i, step := range p.steps {
			p.merge.Merge[i] = rules.Replace(step, known, nil)
		}
	}
	return p
}

// passes tries pieces that overfill the list. Ties and corners come at several rates, since where
// they are frequent they hide each other, and the later slots.
func (l *list) passes(p *proposal) bool {
	kept := len(l.slots)
	draw := func(random *rand.Rand, round int, t ir.DType) uint64 {
		if rate := []int{0, 0, 0, 4, 4 * kept}[round%5]; rate > 0 && random.IntN(rate) == 0 {
			return corner(random, t)
		}
		spread := []int{1, kept, 16 * kept * kept}[round%3]
		return t.FromFloat(float64(random.IntN(2*spread+1) - spread))
	}
	spoiled := func(state []uint64) bool { return p.spoiled != nil && state[len(l.steps)] != 0 }
	return p.survives(trial{compile(p.steps), compile(p.merge.Merge), l.types, insertionTrials, 2 * kept, draw, spoiled})
}
