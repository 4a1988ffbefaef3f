package scan

// The results are cut into chunks, and the terms into the blocks on their diagonal. With
// queries q of the row i, keys k and values v of j, a decay m, and sums over some loops e:
//
//	gains[c]   = Σj (m(pivot of c + 1, j) · k) · v, over block c
//	states[c]  = move(pivot of c, pivot of c - 1) · states[c - 1] + gains[c - 1]
//	earlier[i] = Σe (q · move(i, pivot of c)) · states[c]
//	weights    = (Σe q · k) · m(i, j), in block c and under the mask
//	result[i]  = earlier[i] + Σj weights · v
//
// A chunk's pivot is its first row. No decay is split at zero, where its parts would overflow.
//
// To save memory, several chunks may share one pivot, one state and one block, which is as long as they are together.

import (
	"cmp"
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// A chunk is at least a vector long, and at most so long that its weights fit the first cache.
const fewestRows, mostRows = 16, 64

// A blocking writes that form for the one piece of a split that does not vanish.
type blocking struct {
	*factorizer
	*product
	prefix
	rowAt func(number ir.Affine) ir.Affine

	// The factors, by whether they are of the row and whether they vary with no loop but those of the weights.
	queries, scales, keys, values []*ir.Expr

	chunk, offset, column int       // the loops over the chunks, the rows of one and the terms of its block
	state                 int       // the loop over the states
	size, each            int       // the rows of a chunk, and the chunks of a state
	lead                  ir.Affine // by how much the last term's number exceeds the row's
	first                 ir.Affine // the number of the first term of the first block
	head                  ir.Affine // no fewer than the terms before that
}

// blocked returns the form that has a state for so many chunks, or nil.
func (s *split) blocked(each int) *properties.BoundedEquiv {
	t := s.fold.Type()
	ring, isRing := s.fold.Book.Ring(t)
	row, _, ok := s.rowOf(prefix{last: s.position})
	if !ok || !isRing || s.fold.Op != ir.OpAdd || t == ir.F16 || t == ir.BF16 || s.Size(row).Nominal() < 4*fewestRows*each {
		return nil
	}
	s.citations.Add(ring...)
	b := &blocking{factorizer: &factorizer{s, row, s.LoopTo(s.Size(row))}, each: each}
	g := &growth{blocking: b}
	for _, piece := range s.pieces {
		p := b.productOf(piece.term)
		if p == nil || !g.note(piece, p) {
			return nil
		}
		if p.vanishes() {
			continue
		} else if b.product != nil || piece.isWindow() {
			return nil
		}
		b.product, b.prefix = p, s.prefixOf(piece)
	}
	if b.product == nil || s.limits != nil && !t.IsFloat() {
		return nil
	}
	b.classify()
	b.layOut()
	drift, bounded := g.drift()
	if !bounded || 2*b.size*each > b.Size(row).Nominal() {
		return nil
	}
	return b.write(g, drift)
}

func (b *blocking) classify() {
	weights := b.inner | 1<<b.row | 1<<b.along
	for _, e := range b.factors {
		if e.Loops()&b.inner != 0 {
			weights |= e.Loops()
		}
	}
	for _, d := range b.decays {
		weights |= d.value.Loops()
	}
	for _, e := range b.factors {
		switch ofTerm, weighs := e.Loops().Has(b.along), e.Loops()&^weights == 0; {
		case ofTerm && weighs:
			b.keys = append(b.keys, e)
		case ofTerm:
			b.values = append(b.values, e)
		case e.Loops()&b.inner != 0:
			b.queries = append(b.queries, e)
		default:
			b.scales = append(b.scales, e)
		}
	}
}

// layOut chooses the chunks. Their weights then cost about as much as their states, and they divide the rows if they can.
func (b *blocking) layOut() {
	rows, size := b.Size(b.row), fewestRows
	for size < mostRows && 4*size < rows.Nominal() && size < b.points(b.inner) {
		size *= 2
	}
	for other := size; other > size/2 && rows.IsFixed(); other -= fewestRows / 4 {
		if rows.Const%other == 0 {
			size = other
			break
		}
	}
	span := size * b.each
	b.size, b.chunk, b.offset, b.column = size, b.LoopTo(rows.Plus(size-1).FloorDiv(size)), b.Loop(size), b.Loop(span)
	if rows.IsFixed() {
		rows = rows.Plus(-1) // otherwise there is a first state even with no rows
	}
	b.state = b.LoopTo(rows.FloorDiv(span).Plus(1))
	_, b.rowAt, _ = b.rowOf(b.prefix)
	if b.lead = (form.Values{b.row: b.rowAt(ir.Fixed(0))}).In(ir.IndexValue(b.last)).Index[0]; !b.lead.Equal(ir.Fixed(-1)) {
		b.first = b.lead // with no term on the diagonal, the blocks still fit where the terms start
	}
	switch {
	case b.Proves(b.first.Times(-1)):
	case b.Proves(b.first) && b.Proves(b.length.Sub(b.first)):
		b.head = b.first
	default:
		b.head = b.length
	}
}

// points returns the iterations of some loops together, as costs see them.
func (b *blocking) points(loops ir.LoopSet) int {
	n := 1
	for id := range loops.All {
		n = min(n*b.Size(id).Nominal(), math.MaxInt32)
	}
	return n
}

// start returns the number of the first row that has a state.
func (b *blocking) start(state ir.Affine) ir.Affine { return state.Times(b.size * b.each) }

// here returns the numbers of the row, its pivot and the term, at a point of a chunk's own block.
func (b *blocking) here() (row, pivot, term ir.Affine) {
	pivot = b.start(ir.Var(b.chunk).FloorDiv(b.each))
	return ir.Var(b.chunk).Times(b.size).Add(ir.Var(b.offset)), pivot, pivot.Add(ir.Var(b.column)).Add(b.first)
}

// place returns the product of some factors at the row, the pivot and the term of some numbers, or zero beyond their ends.
func (b *blocking) place(row, pivot, term ir.Affine, factors ...*ir.Expr) *ir.Expr {
	e := b.times(factors...)
	var within []ir.Affine
	if e.Loops().Has(b.row) {
		within = append(within, b.Size(b.row).Plus(-1).Sub(row))
	}
	if e.Loops().Has(b.along) {
		within = append(within, term, b.length.Plus(-1).Sub(term))
	}
	e = form.Values{b.row: b.rowAt(row), b.pivot: b.rowAt(pivot), b.along: b.at(term)}.In(e)
	return form.OrZero(within, e).Simplify(b.Bounds)
}

// times returns the product of some factors, without those that are 1.
func (b *blocking) times(factors ...*ir.Expr) *ir.Expr {
	one := ir.Number(b.fold.Type(), 1)
	var product *ir.Expr
	for _, e := range factors {
		if e.Key() != one.Key() && product != nil {
			product = ir.Apply(ir.OpMul, product, e)
		} else if e.Key() != one.Key() {
			product = e
		}
	}
	return cmp.Or(product, one)
}

// sum adds a fold of a term over some loops, from a start. Its dimensions are the other loops
// of those two, in the result's order, with the chunks and some loops in place of the row.
func (b *blocking) sum(name string, term, start *ir.Expr, over ir.LoopSet, within ...int) *ir.Expr {
	dims := b.dimsFor(term.Loops()|start.Loops(), within...)
	return b.Fold(name, dims, form.List(over), accumulate(ir.OpAdd, term), b.Initial(dims, start))
}

// dimsFor returns the result's loops that are among some, with others in place of the row.
func (b *blocking) dimsFor(loops ir.LoopSet, within ...int) (dims []int) {
	for _, a := range b.fold.Stage.Outputs[0].Index {
		if id, plain := a.AsVar(); plain && id == b.row {
			dims = append(dims, within...)
		} else if plain && loops.Has(id) {
			dims = append(dims, id)
		}
	}
	return dims
}

func (b *blocking) write(g *growth, drift float64) *properties.BoundedEquiv {
	t := b.fold.Type()
	row, pivot, term := b.here()
	here := func(factors ...*ir.Expr) *ir.Expr { return b.place(row, pivot, term, factors...) }
	var moves []*ir.Expr
	for _, d := range b.decays {
		moves = append(moves, d.move)
		g.measure(here(d.move))
	}
	late := here(slices.Concat(moves, b.queries)...)
	kept := b.inner & late.Loops()
	state := form.Values{b.state: ir.Var(b.chunk).FloorDiv(b.each)}.In(b.states(g, kept, moves))
	earlier := b.sum(".earlier", b.times(late, state), b.fold.Identity, kept, b.chunk, b.offset)
	total := b.sum(".total", b.times(b.weights(here), here(b.values...)), earlier, 1<<b.column, b.chunk, b.offset)

	number := b.rowAt(ir.Var(b.row))
	total = form.Values{b.chunk: number.FloorDiv(b.size), b.offset: number.Mod(b.size)}.In(total)
	total = b.times(append([]*ir.Expr{total}, b.scales...)...)
	other := &properties.BoundedEquiv{Fidelity: properties.KeepsExactness}
	if t.IsFloat() {
		before := len(b.Stages())
		total = g.checked(total)
		other.Guard, other.Finite, other.Drift = b.Stages()[before:], []*ir.Tensor{b.fold.Stage.Outputs[0].Tensor}, drift
	}
	if b.divides || b.decays != nil {
		other.Fidelity = properties.KeepsSigns
	}
	other.Stages = b.Finish(nil, accumulate(ir.OpAdd, total))
	return other
}

// states returns the sum of the terms before a state's block, about its pivot, with some inner loops left open.
func (b *blocking) states(g *growth, kept ir.LoopSet, moves []*ir.Expr) *ir.Expr {
	gain := func(name string, pivot, term ir.Affine, column int, within ...int) *ir.Expr {
		var factors []*ir.Expr
		for _, d := range b.decays {
			factors = append(factors, d.value)
			g.measure(b.place(pivot, pivot, term, d.value))
		}
		exists := []ir.Affine{term, b.length.Plus(-1).Sub(term)}
		if column != b.column && !b.head.Equal(b.first) {
			exists = append(exists, b.first.Plus(-1).Sub(term))
		}
		keys := form.OrZero(exists, b.place(pivot, pivot, term, slices.Concat(factors, b.keys)...)).Simplify(b.Bounds)
		product := b.times(keys, b.place(pivot, pivot, term, b.values...))
		return b.sum(name, product, b.fold.Identity, b.inner&^kept|1<<column, append(within, form.List(kept)...)...)
	}
	start := b.fold.Identity
	if !b.head.Equal(ir.Affine{}) {
		head := b.LoopTo(b.head)
		start = gain(".head", ir.Fixed(0), ir.Var(head), head)
	}
	block := b.LoopTo(b.Size(b.state).Plus(-1))
	gains := gain(".gains", b.start(ir.Var(block).Plus(1)), b.start(ir.Var(block)).Add(ir.Var(b.column)).Add(b.first), b.column, block)
	move := func(e *ir.Expr) *ir.Expr {
		return b.place(b.start(ir.Var(block).Plus(1)), b.start(ir.Var(block)), ir.Fixed(0), e)
	}
	step := ir.Acc(gains.Type, 0)
	if moves != nil {
		all := move(b.times(moves...))
		step = b.times(step, b.Map(".moves", b.dimsFor(all.Loops(), append([]int{block}, form.List(kept&all.Loops())...)...), all))
		g.compound(block, each(moves, move))
	}
	step = form.Values{block: ir.Var(b.state).Plus(-1)}.In(ir.Apply(ir.OpAdd, step, gains))
	dims := b.dimsFor(gains.Loops(), append([]int{b.state}, form.List(kept)...)...)
	r := newRecurrence(b.Builder, ".states", dims, b.state, []*ir.Expr{start}, []*ir.Expr{step})
	r.exclusive = true
	r.inRows()
	return r.places[0]
}

// weights returns what multiplies the values of a chunk's own block.
func (b *blocking) weights(here func(...*ir.Expr) *ir.Expr) *ir.Expr {
	// What does not vary with an inner loop stays outside the sum.
	apart := func(factors []*ir.Expr) (inside, outside []*ir.Expr) {
		for _, e := range factors {
			if e.Loops()&b.inner != 0 {
				inside = append(inside, e)
			} else {
				outside = append(outside, e)
			}
		}
		return inside, outside
	}
	var decays []*ir.Expr
	for _, d := range b.decays {
		decays = append(decays, d.value)
	}
	innerKeys, outerKeys := apart(b.keys)
	innerDecays, outerDecays := apart(decays)
	scores := b.times(here(b.queries...), here(innerKeys...), here(innerDecays...))
	if b.inner != 0 {
		scores = b.sum(".scores", scores, b.fold.Identity, b.inner, b.chunk, b.offset, b.column)
	}
	row, _, term := b.here()
	live := []ir.Affine{row.Add(b.lead).Sub(term), term, b.length.Plus(-1).Sub(term)}
	weights := form.OrZero(live, b.times(scores, here(outerDecays...), here(outerKeys...))).Simplify(b.Bounds)
	within := []int{b.chunk, b.offset, b.column}
	if !weights.Loops().Has(b.chunk) {
		within = within[1:]
	}
	return b.Map(".weights", b.dimsFor(weights.Loops(), within...), weights)
}
