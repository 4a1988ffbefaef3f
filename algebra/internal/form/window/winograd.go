// Package window finds forms of folds whose reads slide: a position and an
// offset meet in one index, so neighboring outputs read the same elements.
//
// [Winograd] shares products between neighbors, and [Separate] shares partial folds.
//
// Winograd's form cuts the outputs into tiles, and has five parts. U is the filter and V
// each tile's inputs, both evaluated at a few points (toom.go). M sums their products over
// the channels, a matrix product for each point, and Y interpolates the tile's outputs from M.
// For 3×3 weights and tiles of 4×4, that is 36 products in the place of 144. The last part
// is the guard, which turns a tile NaN where mixing its pixels was not safe (guard.go).
package window

import (
	"fmt"
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

const (
	// mostAxes is in how many dimensions a window is transformed. A transform is unrolled
	// over a tile's inputs: 36 values for two, and far more than the registers for three.
	mostAxes = 2
	// transformOps is about how many operations a transform takes for each value and
	// dimension: the rows for p and -p share their even and odd parts (toom.go).
	transformOps = 2
	// mostHeadroom is the most that a budget is spent on: photographs need up to 1.6.
	mostHeadroom = 4
	// headroomSteps is into how many parts a unit of headroom is cut, so that it is exact in floats.
	headroomSteps = 16
)

// longRow is from how many tiles a row has a loop of its own, so that an image can be cut
// both ways. Such a row must fill a register tile by itself. The tallest that is two vectors
// wide has as many rows as fit beside two operands and a broadcast, in the 32 registers of
// AVX-512. No other target counts, since a plan names these loops and holds on any machine.
const longRow = (32 - 2 - 1) / 2

// A convolution is a sum of data times a filter, in which the data slides and the filter does not.
type convolution struct {
	*form.Fold
	data, filter *ir.Expr
	tile         int // outputs along each axis
	axes         []*axis
}

// An axis is a dimension in which the data depends only on position + offset,
// or if it is flipped, on position - offset.
type axis struct {
	position, offset int // loops of the source
	flipped          bool
	tiles            ir.Affine

	*toom
	point, place int       // new loops, over the points and over the outputs of a tile
	start        ir.Affine // the first position of a tile
}

// Winograd returns the derivation of the form of a convolution that computes tiles of that many outputs a side.
func Winograd(tile int) func(*form.Fold) (*properties.BoundedEquiv, rules.Citations) {
	return func(f *form.Fold) (*properties.BoundedEquiv, rules.Citations) { return winograd(f, tile) }
}

func winograd(f *form.Fold, tile int) (*properties.BoundedEquiv, rules.Citations) {
	if t := f.Type(); t != ir.F32 && t != ir.F64 || f.Op != ir.OpAdd || f.Term.Op != ir.OpMul || !f.HasStaticReductions() {
		return nil, nil
	}
	for side, data := range f.Term.Args {
		c := &convolution{Fold: f, data: data, filter: f.Term.Args[1-side], tile: tile}
		if c.findAxes(); len(c.axes) == 0 || c.filter.Loops()&f.Dynamic() != 0 || !c.pays() {
			continue
		}
		ring, ok := f.Book.Ring(f.Type())
		if !ok {
			break
		}
		for _, a := range c.axes {
			a.toom = newToom(tile, f.Extent(a.offset))
		}
		citations := f.Grounds()
		citations.Add(ring...)
		return c.build(), citations
	}
	return nil, nil
}

// findAxes pairs positions with offsets, and keeps the innermost pairs.
func (c *convolution) findAxes() {
	offsets := c.data.Loops() & c.Stage.Reductions()
	for position := range (c.data.Loops() & c.Parallel() &^ c.filter.Loops()).All {
		for offset := range offsets.All {
			if a := c.slide(position, offset); a != nil {
				c.axes, offsets = append(c.axes, a), offsets&^(1<<offset)
				break
			}
		}
	}
	c.axes = c.axes[max(len(c.axes)-mostAxes, 0):]
}

// slide returns the axis that two loops make, or nil.
func (c *convolution) slide(position, offset int) *axis {
	if pairs[c.tile+c.Extent(offset)-1] == nil {
		return nil
	}
	for _, sign := range []int{1, -1} {
		moved := form.Values{position: ir.Var(position).Add(ir.Var(offset).Times(sign)), offset: ir.Fixed(0)}
		if moved.In(c.data).Key() == c.data.Key() {
			return &axis{position: position, offset: offset, flipped: sign < 0, tiles: c.Size(position).Plus(c.tile - 1).FloorDiv(c.tile)}
		}
	}
	return nil
}

// others returns the loops that belong to no axis.
func (c *convolution) others() ir.LoopSet {
	loops := c.Stage.AllLoops()
	for _, a := range c.axes {
		loops &^= 1<<a.position | 1<<a.offset
	}
	return loops
}

// pays reports whether the products and the transforms of data and results take
// fewer operations than the source. That of the filter is often done only once.
func (c *convolution) pays() bool {
	others, points := c.others(), 1.0
	for _, a := range c.axes {
		points *= float64(a.tiles.Nominal() * (c.tile + c.Extent(a.offset) - 1))
	}
	transformed := c.Points(others&c.data.Loops()) + c.Points(others&c.Parallel())
	return points*(c.Points(others)+transformed*float64(transformOps*len(c.axes))) < c.Points(c.Stage.AllLoops())
}

// drift is measured against the number of terms times the largest input under the
// window times the largest weight. By that measure, partial sum k of n is at most k/n,
// so adding n terms in any order costs (n+1)/2 roundings, and the products one more.
//
// The guard lets the rest of a tile exceed that input by a headroom, which
// is what the budget has room for. The form's own error grows with it.
func (c *convolution) drift() (drift, headroom float64) {
	sum := func(loops ir.LoopSet) float64 { return (c.Points(loops)+1)/2 + 1 }
	growth, roundings := 1.0, sum(c.Stage.Reductions()&c.others())
	for _, a := range c.axes {
		growth, roundings = growth*a.growth(), roundings+a.roundings()
	}
	u, saved := c.Type().Roundoff(), sum(c.Stage.Reductions())-1
	headroom = min(max(math.Floor(headroomSteps*(c.Budget/u+saved-1)/(growth*roundings))/headroomSteps, 1), mostHeadroom)
	return max(headroom*growth*roundings-saved, 0) * u, headroom
}

// tileLoops adds the loops over the tiles, and gives their values at a position.
// Short rows of tiles share one loop, which is then long enough to fill registers.
func (c *convolution) tileLoops(b *form.Builder) (loops []int, at form.Values) {
	at = form.Values{}
	if c.axes[len(c.axes)-1].tiles.Nominal() >= longRow || slices.ContainsFunc(c.axes, func(a *axis) bool { return !a.tiles.IsFixed() }) {
		for _, a := range c.axes {
			loop := b.LoopTo(a.tiles)
			loops, at[loop], a.start = append(loops, loop), ir.Var(a.position).FloorDiv(c.tile), ir.Var(loop).Times(c.tile)
		}
		return loops, at
	}
	count, number := 1, ir.Fixed(0)
	for _, a := range c.axes {
		count, number = count*a.tiles.Const, number.Times(a.tiles.Const).Add(ir.Var(a.position).FloorDiv(c.tile))
	}
	loop := b.Loop(count)
	rest := ir.Var(loop)
	for _, a := range c.axes {
		count /= a.tiles.Const
		a.start, rest = rest.FloorDiv(count).Times(c.tile), rest.Mod(count)
	}
	return []int{loop}, form.Values{loop: number}
}

// build writes the transforms U of the filter and V of the data, their products
// M, the transform Y of those, the guard, and the output.
func (c *convolution) build() *properties.BoundedEquiv {
	b := form.NewBuilder(c.Fold, fmt.Sprint("w", c.tile))
	tiles, within := c.tileLoops(b)
	var points, places []int
	for _, a := range c.axes {
		a.point, a.place = b.Loop(len(a.data)), b.Loop(c.tile)
		points, places = append(points, a.point), append(places, a.place)
		within[a.place] = ir.Var(a.position).Mod(c.tile)
	}

	data, filter := c.data.Loops(), c.filter.Loops()
	summed, free := c.others()&c.Stage.Reductions(), c.others()&c.Parallel()
	batch, channels := form.List(free&data), form.List(free&filter&^data)
	acc := ir.Acc(c.Type(), 0)

	u := b.Map("u", slices.Concat(form.List(free&data&filter), points, form.List(summed&filter), channels), c.transformedFilter())
	v := b.Map("v", slices.Concat(batch, points, tiles, form.List(summed&data)), c.transformedData())
	step := ir.Apply(ir.OpAdd, acc, ir.Apply(ir.OpMul, v, u))
	m := b.Fold("m", slices.Concat(batch, points, tiles, channels), form.List(summed), step, c.Identity)
	y := b.Map("y", slices.Concat(batch, tiles, places, channels), c.transformedProducts(m))

	drift, headroom := c.drift()
	transforms := len(b.Stages())
	verdict := c.guard(b, headroom)
	guard := b.Stages()[transforms:]
	return &properties.BoundedEquiv{
		Stages: b.Finish(nil, add(add(acc, within.In(y)), verdict)), Drift: drift,
		Finite: []*ir.Tensor{c.Stage.Outputs[0].Tensor}, Guard: guard, Futile: c.isSparse(),
	}
}

func (c *convolution) transformedFilter() *ir.Expr {
	e := c.filter
	for _, a := range c.axes {
		weights := instances(e, a.offset, c.Extent(a.offset))
		if a.flipped {
			slices.Reverse(weights)
		}
		e = choose(a.point, a.ofFilter(weights))
	}
	return e
}

// transformedData has each offset loop stand for the place in a tile's inputs,
// of which there are more than weights.
func (c *convolution) transformedData() *ir.Expr {
	var places []ir.Affine
	for _, a := range c.axes {
		places = append(places, a.start.Add(ir.Var(a.offset)))
	}
	e := c.dataAt(places)
	for _, a := range c.axes {
		e = choose(a.point, a.ofData(instances(e, a.offset, len(a.data))))
	}
	return e
}

// dataAt returns the data at a place along each axis, counted from the start of
// the first window. It reads zeros where a tile overhangs.
func (c *convolution) dataAt(places []ir.Affine) *ir.Expr {
	var inside []ir.Affine
	at := form.Values{}
	for i, a := range c.axes {
		place, reach := places[i], c.Extent(a.offset)-1
		size := c.Size(a.position)
		if !size.Mod(c.tile).Equal(ir.Affine{}) {
			inside = append(inside, size.Plus(reach-1).Sub(place))
		}
		if !size.IsFixed() { // with no position, there need be no data
			inside = append(inside, size.Plus(-1))
		}
		if at[a.position], at[a.offset] = place, ir.Fixed(0); a.flipped {
			at[a.position] = place.Plus(-reach)
		}
	}
	return form.OrZero(inside, at.In(c.data))
}

func (c *convolution) transformedProducts(e *ir.Expr) *ir.Expr {
	for _, a := range c.axes {
		e = choose(a.place, a.ofProducts(instances(e, a.point, len(a.data))))
	}
	return e
}

// instances returns e for each of the first n values of a loop.
func instances(e *ir.Expr, loop, n int) []*ir.Expr {
	all := make([]*ir.Expr, n)
	for i := range all {
		all[i] = form.Values{loop: ir.Fixed(i)}.In(e)
	}
	return all
}

// choose returns the value whose number is that of a loop.
func choose(loop int, values []*ir.Expr) *ir.Expr {
	e := values[len(values)-1]
	for i := len(values) - 2; i >= 0; i-- {
		e = ir.Guard([]ir.Affine{ir.Fixed(i).Sub(ir.Var(loop))}, values[i], e)
	}
	return e
}
