package window

// A transform mixes all the pixels of a tile, so an output's error follows the
// magnitudes of the whole tile and of its whole filter. The guard proves that the
// output's own terms are not far below those, for about the price of reading the data once.
//
// Let a be the largest weight of each input channel. Then x' = a·|x| and w' = |w|/a have
// the products of |x| and |w|, whatever the channels' scales. Under a window, let S be
// the sum of the x' and Q that of their squares. For a filter, let θ be a fraction of its
// mean w', d the share of θ that each w' falls short of, and D the sum of the d².
// By Cauchy and Schwarz, the magnitudes of an output's own terms add up to at least
//
//	θ · (S − √(D·Q))
//
// A tile passes if, for each of its windows, that bracket is at least 1/widestSpread of
// what a window full of the tile's heaviest pixel holds. So it fails at the rim of a
// hole, beside an outlier, and where zeros of the filter might meet all the data.
// A tile of zeros passes, and yields zeros.
//
// A second test makes the drift true: see [convolution.drift].

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/ir"
)

const (
	// widestSpread leaves room for padded corners and for photographs, on which pretrained ResNets need up to 15.
	widestSpread = 32
	// smallWeight is θ over the mean. Trained filters have about one weight in 150 below it.
	smallWeight = 1. / 128
)

// These powers of the smallest normal number keep the transforms and the guard clear of
// underflow. Raising a or θ only adds to D. In f32 they are 2⁻⁶⁰, 2³⁰, 2⁻³⁰ and 2⁻⁵⁰.
const (
	leastScale, greatestScale = 60. / 126, -30. / 126
	leastTheta, leastWindow   = 30. / 126, 50. / 126
)

// guard adds the stages that test each tile, and returns what they find at an output:
// a zero that can be added to it, or NaN. No pixel may be over headroom times
// the largest element under a window of its tile.
func (c *convolution) guard(b *form.Builder, headroom float64) *ir.Expr {
	scale, shortfall := c.weigh(b)
	batch := form.List(c.others() & c.Parallel() & c.data.Loops())
	pixels := c.measurePixels(b, batch, scale)

	var tiles []int
	at, origin := form.Values{}, form.Values{}
	for i, a := range c.axes {
		tiles = append(tiles, b.LoopTo(a.tiles))
		at[tiles[i]], origin[pixels.loops[i]] = ir.Var(a.position).FloorDiv(c.tile), ir.Var(tiles[i]).Times(c.tile)
	}
	window := func(a *axis) int { return c.Extent(a.offset) }
	wholeTile := func(a *axis) int { return len(a.data) }
	taps := c.Points(c.Stage.Reductions() &^ c.others())

	// Channels add up to no more than they would if all were at a pixel's level.
	level := form.Smaller(pixels.largest, form.Times(pixels.sum, 2/c.Points(c.Stage.Reductions()&c.others())))
	highest, heaviest := origin.In(pixels.fold(form.Larger, level, wholeTile)), origin.In(pixels.fold(form.Larger, pixels.sum, wholeTile))
	needed := form.UnlessZero(heaviest, add(form.Times(heaviest, taps/widestSpread), c.Tiny(leastWindow)))

	doubt := ir.Apply(ir.OpSqrt, ir.Apply(ir.OpMul, shortfall, pixels.fold(add, pixels.squares, window)))
	own := ir.Apply(ir.OpSub, pixels.fold(add, pixels.sum, window), doubt)
	ceiling := form.Times(pixels.fold(form.Larger, pixels.largest, window), headroom)
	yes, no := ir.Const(ir.I1, 1), ir.Const(ir.I1, 0)
	passes := yes
	for number := range int(math.Pow(float64(c.tile), float64(len(c.axes)))) { // each output of the tile
		corner, exists := form.Values{}, []ir.Affine(nil)
		for i, a := range c.axes {
			position := origin[pixels.loops[i]].Plus(number % c.tile)
			corner[pixels.loops[i]], number = position, number/c.tile
			exists = append(exists, c.Size(a.position).Plus(-1).Sub(position))
		}
		holds := ir.Apply(ir.OpAnd, ir.Apply(ir.OpLe, needed, corner.In(own)), ir.Apply(ir.OpLe, highest, corner.In(ceiling)))
		passes = ir.Apply(ir.OpAnd, passes, ir.Apply(ir.OpOr, holds, ir.Guard(exists, no, yes)))
	}
	return at.In(b.Map("guard", slices.Concat(batch, tiles), form.Verdict(c.Type(), passes)))
}

func add(x, y *ir.Expr) *ir.Expr { return ir.Apply(ir.OpAdd, x, y) }

// weigh adds the stages that need only the filter, and returns a and the largest D.
func (c *convolution) weigh(b *form.Builder) (scale, shortfall *ir.Expr) {
	t, free := c.Type(), c.others()&c.Parallel()&c.filter.Loops()
	groups, filters, terms := free&c.data.Loops(), free&^c.data.Loops(), form.List(c.Stage.Reductions())
	channels := c.Stage.Reductions() & c.others() & c.filter.Loops()
	acc, zero, weight := ir.Acc(t, 0), ir.Const(t, 0), ir.Apply(ir.OpAbs, c.filter)

	inRange := ir.Apply(ir.OpSelect, ir.Apply(ir.OpLe, weight, c.Tiny(greatestScale)), ir.Apply(ir.OpMax, weight, c.Tiny(leastScale)), ir.Number(t, math.Inf(1)))
	step := ir.Apply(ir.OpMax, acc, form.UnlessZero(weight, inRange))
	scale = b.Fold("scale", form.List(groups, channels), form.List(c.filter.Loops()&^groups&^channels), step, zero)

	total := b.Fold("weight", form.List(groups, filters), terms, add(acc, form.UnlessZero(scale, ir.Apply(ir.OpDiv, weight, scale))), zero)
	theta := form.UnlessZero(total, ir.Apply(ir.OpMax, form.Times(total, smallWeight/c.Points(c.Stage.Reductions())), c.Tiny(leastTheta)))
	small := ir.Apply(ir.OpMul, theta, scale)
	short := ir.Apply(ir.OpSelect, ir.Apply(ir.OpLt, weight, small), ir.Apply(ir.OpSub, ir.Number(t, 1), ir.Apply(ir.OpDiv, weight, small)), zero)
	each := b.Fold("short", form.List(groups, filters), terms, add(acc, ir.Apply(ir.OpMul, short, short)), zero)
	return scale, b.Fold("shortest", form.List(groups), form.List(filters), ir.Apply(ir.OpMax, acc, each), zero)
}

// A pixelMap has the x' of each pixel, folded over the channels in three ways.
type pixelMap struct {
	sum, squares, largest *ir.Expr

	axes  []*axis
	loops []int // along each of the axes
}

func (c *convolution) measurePixels(b *form.Builder, batch []int, scale *ir.Expr) pixelMap {
	p := pixelMap{axes: c.axes}
	var places []ir.Affine
	for i, a := range c.axes {
		p.loops = append(p.loops, b.LoopTo(a.tiles.Times(c.tile).Plus(c.Extent(a.offset)-1)))
		places = append(places, ir.Var(p.loops[i]))
	}
	t, x := c.Type(), ir.Apply(ir.OpMul, ir.Apply(ir.OpAbs, c.dataAt(places)), scale)
	bits := form.Bits(x)
	steps := []*ir.Expr{add(ir.Acc(t, 0), x), add(ir.Acc(t, 1), ir.Apply(ir.OpMul, x, x)), ir.Apply(ir.OpMaxU, ir.Acc(bits.Type, 2), bits)}
	starts := []*ir.Expr{ir.Const(t, 0), ir.Const(t, 0), ir.Const(bits.Type, 0)}
	folded := b.Folds("pixels", slices.Concat(batch, p.loops), form.List(c.Stage.Reductions()&c.others()), steps, starts)
	p.sum, p.squares, p.largest = folded[0], folded[1], ir.Cast(ir.OpBitcast, t, folded[2])
	return p
}

// fold combines a value over the box that starts at a pixel. It goes axis by axis, so that boxes which overlap share work.
func (p pixelMap) fold(by func(x, y *ir.Expr) *ir.Expr, value *ir.Expr, length func(*axis) int) *ir.Expr {
	for i, a := range p.axes {
		total := value
		for step := 1; step < length(a); step++ {
			total = by(total, form.Values{p.loops[i]: ir.Var(p.loops[i]).Plus(step)}.In(value))
		}
		value = total
	}
	return value
}

// isSparse reports whether the filter is a constant with so many negligible weights that D
// would fail most data: more than one in 16, by a sample.
func (c *convolution) isSparse() bool {
	const (
		samples    = 1024             // of which 64 decide, give or take 8
		negligible = smallWeight / 32 // so that its d is nearly 1
		stride     = 2654435761       // a prime, so no pattern is in step with it
	)
	if c.filter.Op != ir.OpRead || c.filter.Tensor.Data == nil {
		return false
	}
	data, mean := c.filter.Tensor.Data, 0.0
	weights := make([]float64, min(samples, data.Len()))
	for i := range weights {
		weights[i] = math.Abs(data.Float(int(uint64(i) * stride % uint64(data.Len()))))
		mean += weights[i] / float64(len(weights))
	}
	count := len(weights)
	return 16*len(slices.DeleteFunc(weights, func(w float64) bool { return w >= negligible*mean })) > count
}
