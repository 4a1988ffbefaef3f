package analytic

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/kernel"
)

// largestBody bounds the operations of an innermost loop, so that it runs from the decoded-instruction cache.
const largestBody = 700

// bestShape returns the fastest register tile of the nest, and its cycles.
func (e *estimator) bestShape() (kernel.Shape, float64) {
	key := e.signature()
	found, known := e.shapes[key]
	if !known || e.nest.Allows(found.Shape) != nil {
		found.Shape, found.cycles = e.searchShapes()
		e.shapes[key] = found
	}
	return found.Shape, found.cycles
}

type timedShape struct {
	kernel.Shape
	cycles float64
}

// searchShapes tries the register tiles of the nest: some vectors along the
// lanes, some copies of one other loop, and short reductions unrolled whole.
func (e *estimator) searchShapes() (kernel.Shape, float64) {
	n := e.nest
	shape := kernel.Shape{Lane: e.lane, Order: orders(e.kernel, n, e.lane)[0], Unroll: slices.Repeat([]int{1}, len(n.Extents))}
	if n.Allows(shape) != nil {
		shape.Order = n.Order
	}
	for l := range n.Selectors.All {
		if shape.Unroll[l] = n.Extents[l]; n.Allows(shape) != nil {
			shape.Unroll[l] = 1
		}
	}
	best, least := slices.Clone(shape.Unroll), e.cycles(shape)
	least += e.starving(shape, least)
	if n.Selectors != 0 {
		return shape, least // that is a register tile already
	}
	try := func() bool {
		if !e.fits(shape) {
			return false
		}
		cycles := e.cycles(shape)
		if cycles >= least {
			return true
		}
		// Among tiles that are as fast, the smaller code is the better.
		cycles += e.starving(shape, cycles)
		if cycles *= 1 + 2e-5*e.bodySize(shape) + e.extraStreams(shape); cycles < least && n.Allows(shape) == nil {
			best, least = slices.Clone(shape.Unroll), cycles
		}
		return true
	}
	for _, vectors := range e.vectorsToTry() {
		if e.lane >= 0 {
			shape.Unroll[e.lane] = vectors
		}
		if vectors > 1 && (e.lane < 0 || vectors > ceilDiv(n.Tile[e.lane], e.lanes)) || !try() {
			break
		}
		for l, extent := range slices.Backward(n.Tile) {
			if l == e.lane || n.IsFallback() && n.Reductions.Has(l) {
				continue
			}
			for _, copies := range e.copiesToTry(l, extent) {
				if shape.Unroll[l] = copies; !try() {
					break
				}
			}
			shape.Unroll[l] = 1
		}
	}
	// The innermost reductions are unrolled on top of that.
	for _, l := range slices.Backward(shape.Order) {
		if !n.Reductions.Has(l) || n.IsFallback() {
			break
		}
		for _, copies := range []int{2, 4, n.Tile[l]} {
			if shape.Unroll = slices.Clone(best); l != e.lane && best[l] < copies && copies <= min(n.Tile[l], 8) {
				shape.Unroll[l] = copies
				try()
			}
		}
	}
	shape.Unroll = best
	return shape, least
}

// vectorsToTry returns how many vectors along the lanes a register tile might have. Counts with small factors divide
// most rows; beyond them the other loops get too few registers. A row that is no longer may be taken whole.
func (e *estimator) vectorsToTry() []int {
	options := []int{1, 2, 3, 4, 6, 8}
	if e.lane < 0 {
		return options
	}
	if staticLoops(e.nest).Has(e.lane) {
		return panelWidths
	}
	row := ceilDiv(e.nest.Tile[e.lane], e.lanes)
	if i, listed := slices.BinarySearch(options, row); !listed && 0 < i && i < len(options) {
		options = slices.Insert(options, i, row)
	}
	return options
}

// slidesOverMemory reports whether the nest slides a window over a tensor that no cache holds. The hardware's
// prefetchers follow a page only while its addresses ascend. Copies of a window go back to rows that they have passed,
// so each row waits for memory afresh: elsewhere a short stream is nearly free, and waiting overlaps with arithmetic.
func (e *estimator) slidesOverMemory() bool {
	return slices.ContainsFunc(e.nest.Accesses, func(a kernel.Access) bool {
		return e.isInMemory(a) && slices.ContainsFunc(a.Index, func(index ir.Affine) bool {
			loops := ir.LoopsOf(index)
			return loops&e.nest.Reductions != 0 && loops&^e.nest.Reductions != 0
		})
	})
}

// readsMemory reports whether the nest reads a tensor that no cache holds.
func (e *estimator) readsMemory() bool { return slices.ContainsFunc(e.nest.Accesses, e.isInMemory) }

func (e *estimator) isInMemory(a kernel.Access) bool {
	o := &e.kernel.Operands[a.Operand]
	return o.Scope == kernel.Input && BytesOf(o.Tensor) > float64(e.L3)
}

// extraStreams returns the share of time lost by walking along several rows at
// once for nothing: where no operand is shared between them, and none is transposed.
func (e *estimator) extraStreams(shape kernel.Shape) float64 {
	n, lost := e.nest, 0.0
	for l, copies := range shape.Unroll {
		useful := l == e.lane || n.Reductions.Has(l)
		for i, a := range n.Accesses {
			useful = useful || e.patterns[i] == Far || n.Folds > 0 && !a.Loops.Has(l) && a.Loops&n.Reductions != 0
		}
		// Short rows that follow each other in memory are one stream.
		between := allLoops(n) &^ n.Reductions &^ (1<<(l+1) - 1)
		switch short := e.lane >= 0 && product(n.Tile, between|1<<e.lane) <= float64(8*e.lanes); {
		case useful:
		case short && !e.readsMemory():
			lost += 0.005 * float64(copies-1)
		default:
			lost += 0.08 * float64(copies-1)
		}
	}
	return lost
}

// copiesToTry returns how far a loop other than that of the lanes might be unrolled.
func (e *estimator) copiesToTry(l, extent int) []int {
	var options []int
	for i, a := range e.nest.Accesses {
		if e.patterns[i] == Far && e.transposedAlong(a) == l {
			options = []int{max(min(extent, e.lanes), 1)}
		}
	}
	if e.nest.Reductions.Has(l) {
		return options
	}
	most := 4
	if e.nest.Folds > 0 {
		most = 16
	}
	var all []int
	for copies := 2; copies <= min(extent, most); copies++ {
		all = append(all, copies)
	}
	return slices.Compact(slices.Sorted(slices.Values(append(all, options...))))
}

// fits reports whether a register tile fits the registers, and its code the decoder's cache.
func (e *estimator) fits(shape kernel.Shape) bool {
	return e.registers(shape) <= e.ISA.Registers() && e.bodySize(shape) <= largestBody
}

// registers returns about how many a register tile needs.
func (e *estimator) registers(shape kernel.Shape) int {
	n := e.nest
	accumulators, kept, temporaries := n.Folds, 0, 1
	fewest := math.MaxInt
	for l, copies := range shape.Unroll {
		if copies > 1 && (!n.Reductions.Has(l) || l == e.lane) {
			if accumulators *= copies; fewest != math.MaxInt {
				kept = min(fewest, copies) * max(n.Folds, 1)
			}
			fewest = min(fewest, copies)
		}
	}
	for i, a := range n.Accesses {
		if e.patterns[i] == Far && a.Loops&n.Reductions != 0 && e.transposedAlong(a) >= 0 && shape.Unroll[e.transposedAlong(a)] > 2 {
			kept += e.lanes / 2
		}
	}
	// A tile of one vector keeps that. Beside it, AVX2 needs a register to broadcast into, and one for any mask.
	isBroadcast := func(a kernel.Access) bool {
		return !a.Loops.Has(e.lane) && a.Loops&n.Reductions != 0 && product(shape.Unroll, a.Loops&^n.Reductions) > 1
	}
	if e.ISA == ir.AVX2 && e.lane >= 0 && shape.Unroll[e.lane] == 1 && slices.ContainsFunc(n.Accesses, isBroadcast) {
		if kept++; n.Extents[e.lane]%e.lanes != 0 {
			kept++
		}
	}
	for _, set := range e.work {
		if set.loops&n.Reductions != 0 && set.slots > float64(n.Folds) {
			temporaries = max(temporaries, min(2+int(set.slots)/2, e.ISA.Registers()/2))
		}
	}
	return accumulators + kept + temporaries
}

// bodySize returns about how many operations a register tile has.
func (e *estimator) bodySize(shape kernel.Shape) float64 {
	size := 0.0
	for _, set := range e.work {
		if e.nest.Reductions == 0 || set.loops&e.nest.Reductions != 0 {
			size += min(set.slots, 100) * product(shape.Unroll, set.loops)
		} else {
			size += min(set.slots, 100) * product(shape.Unroll, set.loops) / 4 // outside the innermost loop
		}
	}
	for _, a := range e.nest.Accesses {
		size += product(shape.Unroll, a.Loops)
	}
	return size
}

// orders returns the loop orders worth trying: the lanes' loop innermost, as
// memory is laid out, or outside the loops over which its operands are reused.
func orders(k *kernel.Kernel, n *kernel.Nest, lane int) [][]int {
	parallel, reductions := slices.Collect((allLoops(n) &^ n.Reductions).All), slices.Collect(n.Reductions.All)
	toEnd := func(loops []int, moved func(int) bool) []int {
		return append(slices.DeleteFunc(slices.Clone(loops), moved), slices.DeleteFunc(slices.Clone(loops), func(l int) bool { return !moved(l) })...)
	}
	isLane := func(l int) bool { return l == lane }
	if along := broadcastAlong(k, n, lane); along >= 0 {
		shape := kernel.Shape{Lane: lane, Order: slices.Concat(parallel, toEnd(reductions, func(l int) bool { return l == along })), Unroll: slices.Repeat([]int{1}, len(n.Extents))}
		if n.Allows(shape) == nil {
			reductions = shape.Order[len(parallel):]
		}
	}
	reductions = toEnd(reductions, isLane)
	options := [][]int{slices.Concat(toEnd(toEnd(parallel, isLane), n.Selectors.Has), reductions)}
	var reuse ir.LoopSet
	for _, a := range n.Accesses {
		if lane >= 0 && a.Loops.Has(lane) && (a.Loops&n.Reductions != 0 || n.Reductions == 0) {
			reuse |= allLoops(n) &^ a.Loops
		}
	}
	for _, order := range [][]int{slices.Concat(toEnd(parallel, reuse.Has), reductions), slices.Concat(parallel, reductions)} {
		if !slices.ContainsFunc(options, func(o []int) bool { return slices.Equal(o, order) }) {
			options = append(options, order)
		}
	}
	return options
}

// broadcastAlong returns a reduction along which an operand that the lanes share is contiguous for
// a cache line or more, or -1. Any loop inside that one would keep lines open, which may all be in a few sets.
func broadcastAlong(k *kernel.Kernel, n *kernel.Nest, lane int) int {
	for _, a := range n.Accesses {
		if o := &k.Operands[a.Operand]; lane >= 0 && !a.Loops.Has(lane) && !a.Write && len(a.Index) > 0 && n.Reductions.Len() > 1 {
			if l, plain := a.Index[o.Inner].AsVar(); plain && n.Reductions.Has(l) && n.Extents[l]*o.Tensor.Type.Size() >= cacheLine {
				return l
			}
		}
	}
	return -1
}

// fewestReuses is how often each element has to be read for a packed copy to pay.
const fewestReuses = 3

func (e *estimator) reuses(a kernel.Access) float64 {
	return product(e.nest.Extents, allLoops(e.nest)) / min(product(e.nest.Extents, a.Loops), elements(e.kernel.Operands[a.Operand].Tensor))
}

// wantsPacked returns the tensors whose packing cannot but help: constants that
// the lanes run along, and what would be gathered again and again.
func (e *estimator) wantsPacked() []*ir.Tensor {
	var tensors []*ir.Tensor
	for i, a := range e.nest.Accesses {
		if t := e.kernel.Operands[a.Operand].Tensor; e.shouldPack(i) && !slices.Contains(tensors, t) {
			tensors = append(tensors, t)
		}
	}
	return tensors
}

func (e *estimator) shouldPack(access int) bool {
	a := e.nest.Accesses[access]
	switch {
	case a.Write || len(a.Index) < 2 || e.nest.IsCopy() || e.nest.IsFallback() || e.patterns[access] == Uniform:
		return false
	case e.kernel.IsKnown(a.Operand):
		return e.patterns[access] == Far || e.nest.Widens() || a.Loops&e.nest.Reductions != 0 && !e.nest.Reductions.Has(e.lane)
	}
	return !e.noCopies && e.patterns[access] == Far && e.reuses(a) >= fewestReuses && a.Loops&e.nest.Reductions != 0
}

// assumePacked costs the nest from now on as if it had packed what it wants to,
// and returns the cycles that the packing takes.
func (e *estimator) assumePacked() (cycles float64) {
	for i, a := range e.nest.Accesses {
		if !e.shouldPack(i) {
			continue
		}
		if !e.kernel.IsKnown(a.Operand) {
			cycles += 5 * product(e.nest.Tile, allLoops(e.nest)) / e.reuses(a) / float64(e.lanes)
		}
		e.patterns[i] = Contiguous
	}
	return cycles
}

// mightPack returns the inputs that the reductions walk across, again and again.
// A dense copy of a tile of one is kinder to the cache, if it is used enough.
func (e *estimator) mightPack() []int {
	var operands []int
	for i, a := range e.nest.Accesses {
		o := e.kernel.Operands[a.Operand]
		if o.Scope == kernel.Input && (e.patterns[i] == Contiguous || e.patterns[i] == Straddling) && len(a.Index) > 1 &&
			a.Loops&e.nest.Reductions != 0 && !e.nest.Reductions.Has(e.lane) && e.reuses(a) >= 8*fewestReuses {
			operands = append(operands, a.Operand)
		}
	}
	return operands
}
