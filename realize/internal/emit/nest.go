package emit

import (
	"math/bits"
	"slices"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/properties"
)

// A Body is what a nest computes, in primitives over its loop variables.
type Body struct {
	Reductions ir.LoopSet
	Checks     []ir.Check // made at every point
	Points     []Write    // stored at every point
	Folds      []Fold     // ir.Acc(i) is the state of fold i
	Trail      []Write    // stored after each step of the only reduction, at whose first point Init is taken
	States     []Write    // stored after the reductions
	After      []Write    // likewise, but only where Box.Last holds
	Span       diag.Span
	// Known has what is proved of some integers, so that they need no check.
	Known map[ir.Key]properties.Interval

	// If Guard is not nil, Flag is set where it is false of the folds' results.
	Guard *ir.Expr
	Flag  Flag

	// Pieces, unless nil, has simpler code for each part of one loop, in order.
	Pieces    []Piece
	PieceLoop int
}

// A Piece is what a body computes while one of its loops is in [Lo, Hi).
type Piece struct {
	Lo, Hi ir.Affine
	Body
}

// Exprs returns the values that the body folds or stores.
func (b *Body) Exprs() []*ir.Expr {
	var all []*ir.Expr
	for _, f := range b.Folds {
		all = append(all, f.Step)
	}
	for _, w := range slices.Concat(b.Points, b.Trail, b.States, b.After) {
		all = append(all, w.Value)
	}
	return all
}

// A Write stores a value.
type Write struct {
	Tensor *ir.Tensor
	Index  []ir.Affine
	Value  *ir.Expr
}

// A Fold is one value carried through the reductions. Identity and Merge are
// needed only when the lanes lie along a reduction, or the nest is blocked.
type Fold struct{ Init, Step, Identity, Merge *ir.Expr }

// A Range is the part of a loop that a nest covers.
type Range struct {
	Lo, Size ir.Affine
	Sizes    []int // the values that Size can take, or nil if there are too many or it is dynamic
	// Without Sizes, Most is what Size never exceeds, and Typical what it is taken to be. Either may be 0 for unknown.
	Most, Typical int
}

// A Box is a body with its schedule and its place in a kernel.
type Box struct {
	Body
	Ranges    []Range
	Order     []int // the loops from the outside in, reductions last
	Unroll    []int // the copies of each loop; of vectors, for the Lane loop
	Lane      int   // the loop across the lanes, or -1
	Lanes     int
	Registers int
	// Blocked has the folds start from their identity, and merge onto their
	// initial value at the end, so that rounding errors do not run on from block to block.
	Blocked bool

	View        func(t *ir.Tensor, previous bool) *View
	First, Last ir.Affine // >= 0 on the first and on the last block of a stream
	Fresh       Flag      // if it has a buffer, it stands for First
	Rare        bool      // it seldom runs, so short code is worth more than fast tails
	Nontemporal bool      // stores to memory go past the caches
	Ahead       []Lookahead
	Streams     []*loop.Buffer // each load from these prefetches what lies ahead of it
}

// A cursor is where an open loop stands: its copies begin at base.
type cursor struct {
	scope  *scope
	base   ir.Affine
	copies int
	mask   *loop.Value // the lanes of the last copy, or nil for all
	active int         // how many those are, or 0 if that is known only at run time
	left   ir.Affine   // which is then at least this many, or all
}

type emitter struct {
	*Builder
	*Box
	root    *scope
	laneVar int
	cursors []cursor
	copy    []int           // the current point of the register tile
	states  [][]*loop.Value // the folds' values, for each accumulator of the tile
	inOrder bool            // the outputs may be read, so nothing leaves the innermost loop
}

// Box adds the code of a nest.
func (b *Builder) Box(n *Box) {
	b.Add(b.Block(func() { b.newEmitter(n).parallelLoops(n.Order) })...)
}

func (b *Builder) newEmitter(n *Box) *emitter {
	return &emitter{
		Builder: b, Box: n, root: b.scope, laneVar: b.newVar(interval{0, n.Lanes - 1, true}),
		cursors: make([]cursor, len(n.Order)), copy: make([]int, len(n.Order)),
	}
}

func (e *emitter) parallelLoops(order []int) {
	if len(order) == 0 || e.Reductions.Has(order[0]) {
		e.registerTile(order)
		return
	}
	e.walk(order[0], func() { e.parallelLoops(order[1:]) })
}

// width returns how far one copy of a loop advances.
func (e *emitter) width(l int) int {
	if l == e.Lane {
		return e.Lanes
	}
	return 1
}

// walk covers the range of loop l, piece by piece if the body has pieces along it.
func (e *emitter) walk(l int, body func()) {
	r, whole := e.Ranges[l], e.Body
	if whole.Pieces == nil || whole.PieceLoop != l {
		e.cover(l, r, body)
		return
	}
	for _, p := range whole.Pieces {
		lo := e.Max(r.Lo, p.Lo)
		part := Range{Lo: lo, Size: e.Max(e.Min(r.Lo.Add(r.Size), p.Hi).Sub(lo), ir.Affine{}), Most: r.Most, Typical: min(r.Typical, p.Hi.Sub(p.Lo).Nominal())}
		if part.Size.IsFixed() {
			part.Sizes = []int{part.Size.Const}
		}
		e.Body = p.Body
		e.cover(l, part, body)
	}
	e.Body = whole
}

// cover runs loop l over a range, with whole steps and then the remainder,
// calling body for each form that the loop takes.
func (e *emitter) cover(l int, r Range, body func()) {
	step := e.Unroll[l] * e.width(l)
	size := r.Size
	if len(r.Sizes) == 1 {
		size = ir.Fixed(r.Sizes[0])
	}
	whole := e.Name(size.FloorDiv(step))
	if r.Sizes == nil && (r.Most == 0 || r.Most >= step) || r.Sizes != nil && slices.Max(r.Sizes) >= step {
		e.repeat(whole, func(i ir.Affine) { e.open(l, r.Lo.Add(i.Times(step)), step, body) })
	}
	var remainders []int
	for _, n := range r.Sizes {
		if n%step != 0 && !slices.Contains(remainders, n%step) {
			remainders = append(remainders, n%step)
		}
	}
	base, left := r.Lo.Add(whole.Times(step)), size.Sub(whole.Times(step))
	if r.Sizes == nil && step > 1 || len(remainders) > 0 && !left.IsFixed() && e.Reductions.Has(l) {
		e.unknownTail(l, r.Lo, size, body)
		return
	}
	for _, n := range remainders {
		e.If([]ir.Affine{left.Plus(-n), ir.Fixed(n).Sub(left)}, func() { e.open(l, base, n, body) })
	}
}

// unknownTail covers what whole steps leave of a range of unknown length. Where copies share the operands
// of a fold, it takes them by falling powers of two. The rest is a loop over single copies, which can carry state.
func (e *emitter) unknownTail(l int, lo, size ir.Affine, body func()) {
	width := e.width(l)
	left := e.Name(size.Mod(e.Unroll[l] * width))
	if len(e.Folds) > 0 && !e.Reductions.Has(l) && !e.Rare {
		most := e.Unroll[l] - 1
		if bound := e.Ranges[l].Most; bound > 0 {
			most = min(most, bound/width)
		}
		for copies := 1 << bits.Len(uint(most)) / 2; copies > 1; copies /= 2 {
			step := copies * width
			e.If([]ir.Affine{left.Plus(-step)}, func() { e.open(l, lo.Add(e.taken(size, left, width)), step, body) })
			left = e.Name(left.Mod(step))
		}
	}
	base := lo.Add(e.taken(size, left, width))
	e.repeat(left.Plus(width-1).FloorDiv(width), func(i ir.Affine) {
		c := cursor{scope: e.scope, base: base.Add(i.Times(width)), copies: 1, left: left.Sub(i.Times(width))}
		if width > 1 {
			c.mask = e.prefix(e.scope, c.left)
		}
		e.cursors[l] = c
		body()
		e.cursors[l] = cursor{}
	})
}

// taken returns size - left, in a form that shows it to be a multiple of a width.
func (e *emitter) taken(size, left ir.Affine, width int) ir.Affine {
	return e.Name(size.Sub(left).FloorDiv(width)).Times(width)
}

// open runs body with loop l standing on size elements from base.
func (e *emitter) open(l int, base ir.Affine, size int, body func()) {
	width := e.width(l)
	c := cursor{scope: e.scope, base: base, copies: (size + width - 1) / width, active: width}
	if size%width != 0 {
		c.active = size % width
		c.mask = e.prefix(e.scope, ir.Fixed(c.active))
	}
	e.cursors[l] = c
	body()
	e.cursors[l] = cursor{}
}

// repeat runs body count times, carrying the accumulators.
func (e *emitter) repeat(count ir.Affine, body func(i ir.Affine)) {
	if count.Equal(ir.Fixed(1)) {
		e.Add(e.Block(func() { body(ir.Affine{}) })...)
		return
	}
	var carries []loop.Carry
	for _, state := range e.states {
		for i, init := range state {
			state[i] = &loop.Value{Kind: loop.Carried, Type: init.Type}
			carries = append(carries, loop.Carry{State: state[i], Init: init})
		}
	}
	e.For(ir.Affine{}, count, body).Carries = carries
	for _, state := range e.states {
		for i := range state {
			carries[0].Next, state[i] = state[i], carries[0].State
			carries = carries[1:]
		}
	}
}

// eachCopy visits the copies of some open loops, the first loop slowest.
func (e *emitter) eachCopy(loops []int, visit func()) {
	if len(loops) == 0 {
		visit()
		return
	}
	l := loops[0]
	for e.copy[l] = 0; e.copy[l] < e.cursors[l].copies; e.copy[l]++ {
		e.eachCopy(loops[1:], visit)
	}
	e.copy[l] = 0
}
