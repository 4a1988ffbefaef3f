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

	chunk, offset, column int // the loops over the chunks, the rows of one and the terms of its block
	lead                  int // by how much the last term's number exceeds the row's
	first                 int // the number of the first term of the first block
}

// blocked returns the form, or nil.
func (s *split) blocked() *properties.BoundedEquiv {
	t := s.fold.Type()
	ring, isRing := s.fold.Book.Ring(t)
	row, _, ok := s.rowOf(prefix{last: s.position})
	if !ok || !isRing || s.fold.Op != ir.OpAdd || t == ir.F16 || t == ir.BF16 || s.Extent(row) < 4*fewestRows {
		return nil
	}
	s.citations.Add(ring...)
	b := &blocking{factorizer: &factorizer{s, row, s.Loop(s.Extent(row))}}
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
	if b.product == nil {
		return nil
	}
	b.classify()
	b.layOut()
	return b.write(g)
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
	rows, size := b.Extent(b.row), fewestRows
	for size < mostRows && 4*size < rows && size < b.points(b.inner) {
		size *= 2
	}
	for other := size; other > size/2; other -= fewestRows / 4 {
		if rows%other == 0 {
			size = other
			break
		}
	}
	b.chunk, b.offset, b.column = b.Loop((rows+size-1)/size), b.Loop(size), b.Loop(size)
	_, b.rowAt, _ = b.rowOf(b.prefix)
	if b.lead = (form.Values{b.row: b.rowAt(ir.Fixed(0))}).In(ir.IndexValue(b.last)).Index[0].Const; b.lead != -1 {
		b.first = b.lead // with no term on the diagonal, the blocks still fit where the terms start
	}
}

func (b *blocking) points(loops ir.LoopSet) int {
	n := 1
	for id := range loops.All {
		n = min(n*b.Extent(id), math.MaxInt32)
	}
	return n
}

// start returns the number of a chunk's first row.
func (b *blocking) start(chunk ir.Affine) ir.Affine { return chunk.Times(b.Extent(b.offset)) }

// place returns the product of some factors at the row, the pivot and the term of some numbers, or zero beyond their ends.
func (b *blocking) place(row, pivot, term ir.Affine, factors ...*ir.Expr) *ir.Expr {
	e := b.times(factors...)
	var within []ir.Affine
	if e.Loops().Has(b.row) {
		within = append(within, ir.Fixed(b.Extent(b.row)-1).Sub(row))
	}
	if e.Loops().Has(b.along) {
		within = append(within, term, ir.Fixed(b.length-1).Sub(term))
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

func (b *blocking) write(g *growth) *properties.BoundedEquiv {
	chunk, t := ir.Var(b.chunk), b.fold.Type()
	row, term := b.start(chunk).Add(ir.Var(b.offset)), b.start(chunk).Add(ir.Var(b.column)).Plus(b.first)
	here := func(factors ...*ir.Expr) *ir.Expr { return b.place(row, b.start(chunk), term, factors...) }
	var moves []*ir.Expr
	for _, d := range b.decays {
		moves = append(moves, d.move)
		g.measure(here(d.move))
	}
	late := here(slices.Concat(moves, b.queries)...)
	kept := b.inner & late.Loops()
	earlier := b.sum(".earlier", b.times(late, b.states(g, kept, moves)), b.fold.Identity, kept, b.chunk, b.offset)
	total := b.sum(".total", b.times(b.weights(here), here(b.values...)), earlier, 1<<b.column, b.chunk, b.offset)

	number, size := b.rowAt(ir.Var(b.row)), b.Extent(b.offset)
	total = form.Values{b.chunk: number.FloorDiv(size), b.offset: number.Mod(size)}.In(total)
	total = b.times(append([]*ir.Expr{total}, b.scales...)...)
	other := &properties.BoundedEquiv{Fidelity: properties.KeepsExactness}
	if t.IsFloat() {
		before := len(b.Stages())
		total = g.checked(total)
		other.Guard, other.Finite, other.Drift = b.Stages()[before:], []*ir.Tensor{b.fold.Stage.Outputs[0].Tensor}, g.drift()
	}
	if b.divides || b.decays != nil {
		other.Fidelity = properties.KeepsSigns
	}
	other.Stages = b.Finish(nil, accumulate(ir.OpAdd, total))
	return other
}

// states returns the sum of the terms before a chunk's block, about its pivot, with some inner loops left open.
func (b *blocking) states(g *growth, kept ir.LoopSet, moves []*ir.Expr) *ir.Expr {
	gain := func(name string, pivot, term ir.Affine, column int, within ...int) *ir.Expr {
		var factors []*ir.Expr
		for _, d := range b.decays {
			factors = append(factors, d.value)
			g.measure(b.place(pivot, pivot, term, d.value))
		}
		exists := []ir.Affine{term, ir.Fixed(b.length - 1).Sub(term)}
		keys := form.OrZero(exists, b.place(pivot, pivot, term, slices.Concat(factors, b.keys)...)).Simplify(b.Bounds)
		product := b.times(keys, b.place(pivot, pivot, term, b.values...))
		return b.sum(name, product, b.fold.Identity, b.inner&^kept|1<<column, append(within, form.List(kept)...)...)
	}
	start := b.fold.Identity
	if b.first > 0 {
		head := b.Loop(min(b.first, b.length))
		start = gain(".head", ir.Fixed(0), ir.Var(head), head)
	}
	block, chunk := b.Loop(b.Extent(b.chunk)-1), ir.Var(b.chunk)
	gains := gain(".gains", b.start(ir.Var(block).Plus(1)), b.start(ir.Var(block)).Add(ir.Var(b.column)).Plus(b.first), b.column, block)
	move := func(e *ir.Expr) *ir.Expr {
		return b.place(b.start(ir.Var(block).Plus(1)), b.start(ir.Var(block)), ir.Fixed(0), e)
	}
	step := ir.Acc(gains.Type, 0)
	if moves != nil {
		all := move(b.times(moves...))
		step = b.times(step, b.Map(".moves", b.dimsFor(all.Loops(), append([]int{block}, form.List(kept&all.Loops())...)...), all))
		g.compound(block, each(moves, move))
	}
	step = form.Values{block: chunk.Plus(-1)}.In(ir.Apply(ir.OpAdd, step, gains))
	dims := b.dimsFor(gains.Loops(), append([]int{b.chunk}, form.List(kept)...)...)
	r := newRecurrence(b.Builder, ".states", dims, b.chunk, []*ir.Expr{start}, []*ir.Expr{step})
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
	term := b.start(ir.Var(b.chunk)).Add(ir.Var(b.column)).Plus(b.first)
	live := []ir.Affine{ir.Var(b.offset).Sub(ir.Var(b.column)).Plus(b.lead - b.first), term, ir.Fixed(b.length - 1).Sub(term)}
	weights := form.OrZero(live, b.times(scores, here(outerDecays...), here(outerKeys...))).Simplify(b.Bounds)
	within := []int{b.chunk, b.offset, b.column}
	if !weights.Loops().Has(b.chunk) {
		within = within[1:]
	}
	return b.Map(".weights", b.dimsFor(weights.Loops(), within...), weights)
}
