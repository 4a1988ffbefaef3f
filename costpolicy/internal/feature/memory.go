package feature

// What tells a kernel in a large program, or on another machine, from the same one alone.

import (
	"slices"

	"github.com/lawloom/lawloom/costpolicy/internal/analytic"
	"github.com/lawloom/lawloom/realize/kernel"
)

const machineWidth, trafficWidth, tileWidth, operandWidth = 4, 13, 9, 9

// machine describes the caches as the CPU reports them. The other features have its lanes, registers and threads.
func (v *Vector) machine(p *analytic.Planner) {
	v.add(lg(p.L1>>10), lg(p.L2>>10), lg(p.L3>>10), lg(p.ProgramBytes()/float64(p.L3)))
}

// IsOfMachine reports whether a place in a nest's vector holds the size of a cache.
func IsOfMachine(place int) bool { return loopsWidth <= place && place < loopsWidth+3 }

// traffic describes what a kernel moves, for each thread and for each tile.
func (v *Vector) traffic(p *analytic.Planner, a *analytic.Audit) {
	k := a.Kernel
	var all, constant, tile float64
	for i, o := range k.Operands {
		if o.Scope == kernel.Prepacked || o.Scope == kernel.Input && k.IsKnown(i) && isRead(k, i) {
			constant += analytic.BytesOf(o.Tensor)
		} else if o.Scope != kernel.Private && isRead(k, i) {
			all += analytic.BytesOf(o.Tensor)
		}
	}
	for _, n := range a.Nests {
		for _, m := range n.Moves {
			tile += m.Bytes
		}
	}
	first, last, threads := 1, 1, float64(p.Threads)
	if len(k.Grid) > 0 {
		first, last = k.Pieces(0), k.Pieces(len(k.Grid)-1)
	}
	v.add(bit(k.Hull != nil), lg(a.Runs), k.SkippedShare(), bit(k.Summary() != nil), lg(a.Cycles/a.Rounds), lg(1+k.Block),
		lg(tile/float64(p.L2)), lg(all/threads/float64(p.L2)), lg(all/threads/a.Cycles), lg(constant/threads/a.Cycles),
		float64(len(k.Grid)), lg(perPair(p, first)), lg(last))
}

// isRead reports whether a nest touches an operand, as none does a constant that has been packed.
func isRead(k *kernel.Kernel, operand int) bool {
	return slices.ContainsFunc(k.Nests, func(n *kernel.Nest) bool {
		return slices.ContainsFunc(n.Accesses, func(a kernel.Access) bool { return a.Operand == operand })
	})
}

// perPair returns how many of some tasks two threads get, so that more threads with more tasks look the same.
func perPair(p *analytic.Planner, tasks int) float64 {
	return float64(tasks) * min(2/float64(p.Threads), 1)
}

// tile describes one run of a nest.
func (v *Vector) tile(n *analytic.NestAudit) {
	terms, rows, vectors, accumulators, dots := 1, 1, 1, n.Folds, false
	for l, tile := range n.Tile {
		switch tile = max(tile, 1); {
		case l == n.Lane:
			vectors, accumulators = ceilDiv(tile, n.Lanes(l)), accumulators*n.Unroll[l]
		case n.Reductions.Has(l):
			terms *= tile
		default:
			rows, accumulators = rows*tile, accumulators*n.Unroll[l]
		}
	}
	for _, w := range n.Work {
		dots = dots || w.Op.IsDot()
	}
	v.add(lg(terms), lg(rows), lg(vectors), lg(1+accumulators), float64(min(accumulators, 40))/16, bit(dots),
		lg(len(n.Moves)), lg(n.Runs), lg(n.Arithmetic/max(n.Iterations, 1)))
}

// operand describes where an access finds its data.
func (v *Vector) operand(p *analytic.Planner, k *kernel.Kernel, n *analytic.NestAudit, m *analytic.AccessAudit) {
	o := &k.Operands[m.Operand]
	movesWith := func(axis int) bool { return analytic.MovesWith(n.Nest, m.Access, axis) }
	prefetched := slices.ContainsFunc(k.Nests, func(n *kernel.Nest) bool { return slices.Contains(n.Prefetches, o.Tensor) })
	v.add(lg(o.Tensor.Type.Size()), lg(analytic.BytesOf(o.Tensor)/float64(p.L2)), lg(m.Bytes/float64(p.L2)), bit(o.Intermediate), bit(prefetched),
		bit(len(k.Grid) > 0 && movesWith(0)), bit(len(k.Grid) > 0 && movesWith(len(k.Grid)-1)), bit(movesWith(kernel.StreamAxis)), bit(m.Loops&n.Reductions != 0))
}
