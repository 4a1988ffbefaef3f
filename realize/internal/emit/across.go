package emit

// With the lanes along a reduction, each output ends as a vector of partial results. Merging those
// of one output takes a shuffle and a merge for each halving. Several outputs share that work: each round
// halves two vectors into one, and the last leaves an output in each lane. What follows the folds then
// runs on whole vectors too. Each output has its terms merged in the same order as it would alone.

import (
	"math/bits"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
)

// fewestAcross is how many copies of a loop it takes for their outputs to be merged side by side.
const fewestAcross = 4

// mergesAcross reports whether the outputs can lie in lanes along the first loop of a register tile, which has the most copies.
func (e *emitter) mergesAcross(tile []int) bool {
	if !e.lanesReduce() || e.Guard != nil || e.Lanes < fewestAcross || len(tile) == 0 || e.cursors[tile[0]].copies < fewestAcross {
		return false
	}
	var indices []ir.Affine
	var roots []*ir.Expr
	for _, f := range e.Folds {
		if roots = append(roots, f.Init); f.Merge.Loops() != 0 {
			return false
		}
	}
	for _, w := range slices.Concat(e.States, e.After) {
		indices, roots = append(indices, w.Index...), append(roots, w.Value)
	}
	ir.Walk(func(x *ir.Expr) { indices = append(indices, x.Index...) }, roots...)
	return !slices.ContainsFunc(indices, func(a ir.Affine) bool { _, linear := a.Stride(tile[0]); return !linear })
}

// finishAcross merges the accumulators of a register tile, and makes its writes with the lanes along its first loop.
func (e *emitter) finishAcross(tile []int, partials int) {
	l := tile[0]
	copies := e.cursors[l].copies
	others := len(e.states) / partials / copies
	var sums [][]*loop.Value
	for first := 0; first < copies; first += e.Lanes {
		for other := range others {
			var outputs [][]*loop.Value
			for i := first; i < min(first+e.Lanes, copies); i++ {
				outputs = append(outputs, e.mergeAll(e.states[(i*others+other)*partials:][:partials]))
			}
			sums = append(sums, e.mergeAcross(outputs))
		}
	}
	e.states = nil

	box := *e.Box
	box.Lane, box.Unroll = l, slices.Clone(e.Unroll)
	box.Unroll[l] = (copies + e.Lanes - 1) / e.Lanes
	e.Add(e.Block(func() { // in which no value with the other lanes is remembered
		across := e.newEmitter(&box)
		for _, open := range tile {
			across.cursors[open] = e.cursors[open]
			across.cursors[open].scope = e.scope
		}
		across.open(l, e.cursors[l].base, copies, func() {
			var totals [][]*loop.Value
			across.eachCopy(tile, func() { totals = append(totals, across.ontoInit(sums[len(totals)])) })
			across.finish(tile, totals)
		})
	})...)
}

// mergeAcross merges the lanes of each of some outputs, and returns output i in lane i.
func (e *emitter) mergeAcross(outputs [][]*loop.Value) []*loop.Value {
	shuffled := func(pick func(lane int) int, a, b []*loop.Value) []*loop.Value {
		values := make([]*loop.Value, len(a))
		for i := range a {
			values[i] = e.scope.shuffle(pick, a[i], b[i])
		}
		return values
	}
	for distance := e.Lanes / 2; distance > 0; distance /= 2 {
		half := func(from int) func(int) int {
			return func(lane int) int { return (lane&^distance | from) + (lane&distance)/distance*e.Lanes }
		}
		var next [][]*loop.Value
		for pair := range slices.Chunk(outputs, 2) {
			if a := pair[0]; len(pair) == 1 {
				next = append(next, e.merge(a, shuffled(func(lane int) int { return lane ^ distance }, a, a)))
			} else {
				next = append(next, e.merge(shuffled(half(0), a, pair[1]), shuffled(half(distance), a, pair[1])))
			}
		}
		outputs = next
	}
	// The first round chose by the lowest bit of an output's number, and put that in the highest of its lane.
	reversed := func(lane int) int { return int(bits.Reverse8(uint8(lane))) * e.Lanes >> 8 }
	return shuffled(reversed, outputs[0], outputs[0])
}
