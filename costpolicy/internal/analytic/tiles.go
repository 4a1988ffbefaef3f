package analytic

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/kernel"
)

// A tileSearch looks for a kernel's tile and block sizes by coordinate descent.
type tileSearch struct {
	*planner
	kernel *kernel.Kernel
	cuts   []directive.Cut // of the root's tileable loops; and last, if there is a stream, of that
	cost   float64
	tried  map[string]float64 // the cost of each list of cuts
}

// A dynamic loop that is typically short gets one tile, with room for several times as much. In more
// than one, the first would wait for the operand that they share, and each would compute its producers again.
const shortLoop, headroom = 24, 3

// tile chooses the sizes of a kernel's tiles and blocks.
func (p *planner) tile(k *kernel.Kernel) choice {
	t := &tileSearch{planner: p, kernel: k, tried: map[string]float64{}}
	var options [][]int
	add := func(n *kernel.Nest, loop int) {
		extent, granule := n.Extents[loop], Granule(k, n.Classes[loop])
		if !n.Sizes[loop].IsFixed() { // so that only the last piece has a tail
			extent = ceilDiv(extent, granule) * granule
		}
		t.cuts = append(t.cuts, directive.Cut{Loop: loop, Size: max(extent, 1)})
		options = append(options, tileSizes(extent, granule))
	}
	// However many rows there turn out to be, the tiles of them that share a part of an operand follow each other.
	loops, rowsLast := slices.Collect(k.Root().Tileable().All), staticLoops(Busiest(k)) != 0
	if rowsLast {
		slices.SortStableFunc(loops, func(a, b int) int { return bit(k.Root().Sizes[b].IsFixed()) - bit(k.Root().Sizes[a].IsFixed()) })
	}
	for _, l := range loops {
		if add(k.Root(), l); !k.Root().Sizes[l].IsFixed() { // even a tile of its typical size cuts it
			last := len(t.cuts) - 1
			t.cuts[last].Size = k.Root().Longest(l)
			if extent, granule := k.Root().Extents[l], Granule(k, k.Root().Classes[l]); 1 < extent && extent <= shortLoop {
				options[last] = []int{ceilDiv(headroom*extent, granule) * granule}
			}
			options[last] = slices.Insert(options[last], 0, t.cuts[last].Size)
		}
	}
	grid := len(t.cuts)
	if n := k.Streamed(); n != nil {
		add(n, n.StreamLoop)
		// Start from a short block, so that the tiles are chosen for one.
		t.cuts[grid].Size = options[grid][max(slices.IndexFunc(options[grid], func(size int) bool { return size <= shortestStream }), 0)]
	}
	t.cost = t.evaluate(t.cuts)
	for round, improved := 0, true; improved && round < 3; round++ {
		improved = false
		for i := range t.cuts {
			improved = t.improve(i, options[i]) || improved
		}
	}
	if reversed := slices.Clone(t.cuts); grid > 1 && !rowsLast {
		slices.Reverse(reversed[:grid])
		t.try(reversed)
	}
	return choice{Kernel: k, cost: t.evaluate(t.cuts)}
}

// improve tries the sizes of one cut, from the largest down, until they have kept getting worse.
func (t *tileSearch) improve(i int, sizes []int) (improved bool) {
	last, rises := math.Inf(1), 0
	for _, size := range sizes {
		cuts, before := slices.Clone(t.cuts), t.cost
		cuts[i].Size = size
		cost := t.try(cuts)
		if improved = improved || t.cost < before; cost > last*1.02 {
			rises++
		} else {
			rises = 0
		}
		if last = cost; rises == 3 {
			break
		}
	}
	return improved
}

// try keeps the cuts if they are the best so far, and returns their cost.
func (t *tileSearch) try(cuts []directive.Cut) float64 {
	if slices.Equal(cuts, t.cuts) {
		return t.cost
	}
	var text key
	for _, c := range cuts {
		text.add(c.Loop, c.Size)
	}
	cost, known := t.tried[string(text)]
	if !known {
		cost = t.evaluate(cuts)
		t.tried[string(text)] = cost
	}
	if cost < t.cost*0.999 {
		t.cuts, t.cost = cuts, cost
	}
	return cost
}

func (t *tileSearch) evaluate(cuts []directive.Cut) float64 {
	k := t.kernel
	if n := k.Streamed(); n != nil {
		block := cuts[len(cuts)-1]
		if cuts = cuts[:len(cuts)-1]; block.Size != k.Block {
			if k.Stream(n, block.Loop, block.Size) != nil {
				return math.Inf(1)
			}
		}
	}
	if k.Tile(cuts) != nil {
		_ = k.Tile(nil) // one tile is always legal, and the refused ones would fail the next stream
		return math.Inf(1)
	}
	cost := t.account(k, t.skipped(k), nil)
	// With few tiles, the blocks may be shared out too.
	if wanted := tasksEach * t.Threads; t.Threads > 1 && k.Tasks() < wanted && k.Pieces(kernel.StreamAxis) > 1 {
		size, spread := ceilDiv(k.Pieces(kernel.StreamAxis), ceilDiv(wanted, k.Tasks()))*k.Block, k.Clone()
		if spread.SplitK(size) == nil && t.cycles(spread) < cost && k.SplitK(size) == nil {
			return t.cycles(k)
		}
	}
	return cost
}

// skipped returns the share of its blocks that a kernel will leave out, once it is committed.
func (p *planner) skipped(k *kernel.Kernel) float64 {
	if p.asWritten {
		return 0
	}
	return k.MaskedShare()
}

// skip has a kernel leave out its masked blocks, if some are expected.
func skip(k *kernel.Kernel) {
	if k.MaskedShare() > 0 {
		_ = k.Skip() // which is legal where there is a share
	}
}

// tasksEach is how many tasks keep a thread busy to the end.
const tasksEach = 4

// Granule returns the step of the register tile along a class of loops: in the
// busiest nest if that has one, and otherwise the largest. But the root's tiles are whole chunks.
func Granule(k *kernel.Kernel, class int) int {
	step := func(n *kernel.Nest) int {
		switch l := slices.Index(n.Classes, class); {
		case l < 0 || n.IsFallback() || n.IsCopy():
			return 0
		default:
			return n.Step(l)
		}
	}
	if size := k.ChunkOf(class); size > 1 {
		return size
	}
	lanes, most := 1, 1
	for _, n := range k.Nests {
		if most = max(most, step(n)); n.Lane >= 0 && n.Classes[n.Lane] == class && step(n) > 0 {
			lanes = max(lanes, n.Lanes(n.Lane))
		}
	}
	if main := step(Busiest(k)); main > 0 && main%lanes == 0 {
		return main
	} else if main > 0 {
		return lanes
	}
	return most
}

// tileSizes returns sizes that cut an extent into nearly equal multiples of a
// granule, from the whole down in steps of about a half.
func tileSizes(extent, granule int) []int {
	sizes := []int{max(extent, 1)}
	for pieces := 2; sizes[len(sizes)-1] > granule; pieces *= 2 {
		size := ceilDiv(ceilDiv(extent, pieces), granule) * granule
		// A size that leaves no remainder is worth going a little lower for.
		for even := size; 3*even > 2*size && even > 0 && size-even < 64*granule; even -= granule {
			if extent%even == 0 {
				size = even
				break
			}
		}
		if size < sizes[len(sizes)-1] {
			sizes = append(sizes, size)
		}
	}
	return sizes
}
