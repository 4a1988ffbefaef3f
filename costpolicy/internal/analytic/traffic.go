package analytic

// The memory model: how many cycles a kernel waits for the caches. A loop
// reuses its data if one of its iterations fits the cache. So, going outwards
// through a nest's loops, then the blocks and the tiles, the first loop whose
// data do not fit is loaded once, and again for each iteration of those around it.

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/kernel"
)

const (
	cacheLine = 64
	page      = 4096
	// The share of the first and the second cache that a working set can count on.
	// The second is indexed by physical addresses, so pages collide in it at random.
	usableFirst, usableSecond = 0.7, 0.5
	// The cycles that a core takes for a byte from the second cache, the third, and memory. A CPU reports
	// its caches' sizes but not these, and measuring them would make a plan depend on the load at the time. For one
	// core they follow from the 64-byte line, the latency and the misses in flight, which differ little among
	// x86 servers. Only their ratios choose a plan, and the learned policy corrects those.
	secondLevel, thirdLevel, mainMemory = 1.0 / 40, 1.0 / 16, 1.0 / 4.5
	// crowdedThird takes the place of thirdLevel while a program's data stream through that cache.
	crowdedThird = 1.0 / 10
	// runStart is what it costs to start a contiguous run, in bytes: the prefetchers have to find it.
	runStart = 160
	// followedRuns is how many runs the prefetchers follow at once.
	followedRuns = 24
	// exposed is how much of the shorter of computing and waiting is not hidden behind the other.
	exposed = 0.3

	// trimSaves is the share of its time that a trimmed block saves. What is left has ragged ends, and is not prefetched.
	trimSaves = 0.9

	// borderShare is about what is left of a padded copy where only its border is written.
	borderShare = 0.25

	parallelLaunch = 4000 // cycles to wake the threads and wait for them
	taskEntry      = 300
	// longestTask is where a tile begins to be charged for its cycles: cancellation and the collector wait for it.
	longestTask = 3e7
	// longestSum is how many terms one accumulator adds before its rounding
	// errors are worth a little time to avoid, by summing in blocks.
	longestSum = 1 << 13
)

// A model estimates times, in cycles.
type model struct {
	ir.Target
	programBytes float64 // of the arguments, constants and results, which compete for the last cache
	tariff
	noCopies bool // whether operands are packed only where that takes no workspace, or pays for it

	shapes map[string]timedShape // the best, for each signature of a nest
	sites  map[*kernel.Hull]*site
}

// farCycles returns the cycles for a byte of data that do not stay in a core's
// caches, when that many bytes are in use.
func (m *model) farCycles(bytes float64) float64 {
	blend := func(capacity int) float64 { return min(max(bytes/float64(capacity)-0.5, 0), 1) }
	third := thirdLevel
	if m.programBytes > float64(m.L3) {
		third = crowdedThird
	}
	return secondLevel + (third-secondLevel)*blend(m.L2) + (mainMemory-third)*blend(m.L3*3/4)
}

// firstCycles returns the cycles for a byte of an operand when a kernel first touches it.
func (m *model) firstCycles(o *kernel.Operand) float64 {
	if o.Intermediate {
		return m.farCycles(3 * BytesOf(o.Tensor))
	}
	return m.farCycles(max(m.programBytes, BytesOf(o.Tensor)))
}

// A footprint is the memory that an access touches.
type footprint struct {
	bytes float64 // in whole cache lines
	cost  float64 // the same, with the starts of its runs
	room  float64 // the cache that it takes, given that aligned rows share sets
	pitch float64 // the bytes from one run to the next
}

// footprintOf returns what an access touches while each loop covers an extent.
func footprintOf(o *kernel.Operand, a *kernel.Access, extents []int) footprint {
	size := float64(o.Tensor.Type.Size())
	if a.Index == nil {
		run := math.Ceil(product(extents, a.Row)*size/cacheLine) * cacheLine
		bytes := min(BytesOf(o.Tensor), product(extents, a.Loops&^a.Row)*run)
		return footprint{bytes, bytes * (1 + min(runStart/run, 1)), bytes, 0}
	}
	if len(a.Index) == 0 {
		return footprint{}
	}
	run, rows, pitch := reach(a.Index[o.Inner], extents, o.Tensor.Shape[o.Inner].Nominal(), true)*size, 1.0, float64(o.Tensor.Shape[o.Inner].Nominal())*size
	dense := o.Scope >= kernel.Private
	for d, index := range slices.Backward(a.Index) {
		if d == o.Inner {
			continue
		}
		n := reach(index, extents, o.Tensor.Shape[d].Nominal(), false)
		switch {
		case rows == 1 && (run >= pitch || dense):
			run *= n
		default:
			rows *= n
		}
		if rows == 1 {
			pitch *= float64(o.Tensor.Shape[d].Nominal())
		}
	}
	run = math.Ceil(run/cacheLine) * cacheLine
	f := footprint{run * rows, (run + runStart) * rows, run * rows, pitch}
	if alignment := min(int(pitch)&-int(pitch), page); rows > 1 {
		f.room = max(run, float64(alignment)) * rows
	}
	return f
}

// reach returns how many elements an index touches, or with gaps how many it passes over.
func reach(index ir.Affine, extents []int, size int, gaps bool) float64 {
	span, count := 1, 1
	for _, t := range index.Terms {
		if t.Kind == ir.TermVar {
			span, count = span+max(t.Coef, -t.Coef)*(extents[t.ID]-1), count*extents[t.ID]
		} else if t.Of != nil {
			n := int(product(extents, ir.LoopsOf(*t.Of)))
			if t.Kind == ir.TermFloorDiv {
				n = ceilDiv(n, t.By)
			}
			span, count = span+n-1, count*n
		}
	}
	if !gaps {
		span = min(span, count)
	}
	return float64(max(min(span, size), 1))
}

// reloads returns the extents of the largest part of a nest that a cache loads
// only once, and how many such parts the nest has.
func reloads(k *kernel.Kernel, n *kernel.Nest, capacity float64, extents []int) float64 {
	registerTile(n, extents)
	parts, fits := 1.0, true
	for _, l := range slices.Backward(n.Order) {
		if !fits {
			parts *= float64(ceilDiv(n.Tile[l], extents[l]))
		} else if extents[l] < n.Tile[l] {
			extents[l] = n.Tile[l]
			room := 0.0
			for i := range n.Accesses {
				room += footprintOf(&k.Operands[n.Accesses[i].Operand], &n.Accesses[i], extents).room
			}
			fits = room <= capacity
		}
	}
	return parts
}

// farTraffic returns the cycles for which a whole kernel loads each operand
// from beyond the second cache, if one block of one tile fits that. Otherwise it returns nil.
func (m *model) farTraffic(k *kernel.Kernel, private float64) []float64 {
	axes := []int{kernel.NoAxis, kernel.StreamAxis}
	for i := range slices.Backward(k.Grid) {
		axes = append(axes, i)
	}
	prints, parts, fits := make([]footprint, len(k.Operands)), 1.0, true
	for level, axis := range axes {
		if !fits {
			parts *= float64(k.Pieces(axis))
			continue
		}
		if level > 0 && k.Pieces(axis) == 1 {
			continue
		}
		room := private
		for _, n := range k.Nests {
			var buffer [ir.MaxLoops]int
			extents := append(buffer[:0], n.Tile...)
			for l, own := range n.Axes {
				if slices.Contains(axes[1:level+1], own) {
					extents[l] = n.Extents[l]
				}
			}
			for i := range n.Accesses {
				a := &n.Accesses[i]
				if o := &k.Operands[a.Operand]; o.Scope != kernel.Private && !n.IsFallback() {
					if f := footprintOf(o, a, extents); f.bytes > prints[a.Operand].bytes {
						prints[a.Operand] = f
					}
				}
			}
		}
		for _, f := range prints {
			room += f.bytes
		}
		if fits = room <= usableSecond*float64(m.L2); !fits && level == 0 {
			return nil
		}
	}
	traffic := make([]float64, len(prints))
	for i, f := range prints {
		traffic[i] = f.bytes * parts
	}
	return traffic
}

// issueCycles returns the time of a kernel on one core with ideal caches.
func (m *model) issueCycles(k *kernel.Kernel) float64 {
	total := 0.0
	for _, n := range k.Nests {
		if !n.IsFallback() {
			total += m.estimator(k, n, n.Lane).cycles(n.Shape)
		}
	}
	return total
}

// spareByte is the charge in cycles for a byte that only a fallback touches. It costs no time, but is
// workspace: a megabyte weighs as much as a microsecond, so that tiles keep it small where that is free.
const spareByte = 3e-3

// mostSpare is the most such bytes that a thread may have. A fallback is not streamed, so it can need far more than the source does.
const mostSpare = 256 << 20

func toSpare(bytes float64) float64 { return spareByte*bytes + prohibitive*max(bytes-mostSpare, 0) }

// cycles returns the time of a kernel, with the charge for its memory.
func (m *model) cycles(k *kernel.Kernel) float64 { return m.account(k, 0, nil) }

// account is [model.cycles] when a share of the blocks is skipped. It tells an auditor, if there is one, of each nest.
func (m *model) account(k *kernel.Kernel, skipped float64, auditor func(e *estimator, runs, busy, near, distant float64)) float64 {
	reserved := float64(k.PrivateBytes())
	private := reserved
	if k.HasSpareBuffers() {
		private = float64(k.WorkingBytes())
	}
	tasks, blocks := float64(k.Tasks()*k.Parts()), max(float64(ceilDiv(k.Pieces(kernel.StreamAxis), k.Parts()))*(1-skipped), 1)
	far, paid := m.farTraffic(k, private), make([]bool, len(k.Operands))
	entry, launches := float64(taskEntry), min(tasks-1, float64(m.Threads-1), 1)*float64(min(k.Parts(), 2))
	if k.Hull != nil && k.SharedAxis() < 0 {
		entry, launches = min(tasks-1, 1)*nestEntry, 0
	}
	computing, fetching, stalled, starved := entry, 0.0, 0.0, false
	for _, n := range k.Nests {
		runs := 1.0
		switch {
		case n.IsFallback():
			continue
		case n.PerBlock():
			runs = blocks
		case skipped > 0 && k.TrimmedLoop(n) >= 0:
			runs = 1 - trimSaves*skipped
		}
		e := m.estimator(k, n, n.Lane)
		if auditor == nil {
			runs *= repeats(k, n)
		}
		busy := e.cycles(n.Shape)
		if k.Hull != nil && !n.IsCopy() {
			busy = e.ragged(busy)
		}
		near, distant := m.waiting(k, n, far, paid, tasks*runs, private)
		if _, _, inPlace := k.Surrounds(n, n.Lane); inPlace {
			busy, near = borderShare*busy, borderShare*near
		}
		distant *= tasks / fullTiles(k) // it is an even share of the whole, and no less for a short tile
		if auditor != nil {
			auditor(e, runs, busy, near, distant)
		}
		starved = starved || distant > busy && e.slidesOverMemory()
		if terms := product(n.Tile, n.Reductions); terms > longestSum*float64(n.Lanes(n.Lane)) {
			busy, near = 1.1*busy, 1.1*near
		}
		computing, fetching = computing+runs*overlap(busy, near), fetching+runs*distant
		stalled += runs * overlap(overlap(busy, near), distant)
	}
	// Prefetching lets one nest's arithmetic hide much of another's waiting.
	task := (overlap(computing, fetching) + stalled + entry) / 2
	if starved { // it was measured to hide nothing where a window waits for main memory
		task = stalled + entry
	}
	task *= 1 + 0.05*max(math.Log2(task/longestTask), 0)
	return task*m.rounds(k) + m.filling(k, computing/blocks) + launches*parallelLaunch + m.charge(k, kernel.Output) + m.toKeep(reserved*float64(m.Threads)) + toSpare(reserved-private)
}

// overlap returns the time of two things that mostly happen at once.
func overlap(a, b float64) float64 { return max(a, b) + exposed*min(a, b) }

// waiting returns the cycles that one of a nest's runs spends on moving its data
// from the second cache, and on bringing its operands there.
func (m *model) waiting(k *kernel.Kernel, n *kernel.Nest, far []float64, paid []bool, runs, private float64) (cycles, distant float64) {
	var buffers [2][ir.MaxLoops]int
	first, second := buffers[0][:len(n.Tile)], buffers[1][:len(n.Tile)]
	firstParts, secondParts := reloads(k, n, usableFirst*float64(m.L1), first), reloads(k, n, usableSecond*float64(m.L2), second)
	for i := range n.Accesses {
		a := &n.Accesses[i]
		o := &k.Operands[a.Operand]
		once, weight := footprintOf(o, a, n.Tile), 1.0
		if a.Write {
			weight = 1.6 // a line is read before it is written
		}
		near := footprintOf(o, a, first).cost * firstParts * secondLevel
		missedFirst, missedSecond := m.missed(k, o.Tensor)
		if near -= min(near, once.cost*secondLevel) * (1 - missedFirst); o.Scope == kernel.Private {
			near -= once.cost * secondLevel * max(1-private/float64(2*m.L1), 0)
		}
		cycles += weight * near
		again := max(footprintOf(o, a, second).cost*secondParts-once.cost, 0)
		cycles += weight * again * (m.farCycles(max(once.room, float64(m.L2))) - secondLevel)
		switch {
		case o.Scope == kernel.Private:
			cycles += weight * once.cost * (m.farCycles(private) - secondLevel)
		case once.bytes == 0 || far != nil && paid[a.Operand]:
		default:
			traffic := once.bytes * runs
			if far != nil {
				traffic = min(traffic, far[a.Operand])
			}
			fresh := min(traffic, BytesOf(o.Tensor)) * m.readers(k, n, a)
			traffic = max(traffic, fresh)
			if paid[a.Operand] {
				fresh = 0
			}
			all := fresh*m.firstCycles(o) + (traffic-fresh)*m.farCycles(max(BytesOf(o.Tensor), float64(m.L2)))
			distant += missedSecond * weight * all / runs * max(once.cost/once.bytes, m.scatter(o, a, n))
			paid[a.Operand] = true
		}
	}
	return cycles, distant
}

// readers returns how many threads touch each element of an access. Each has to bring it into its own
// caches, and takes as long over that as if it were alone. The threads share out the slowest axes of the grid.
func (m *model) readers(k *kernel.Kernel, n *kernel.Nest, a *kernel.Access) float64 {
	readers, threads := 1.0, float64(m.Threads)
	for axis := range k.Grid {
		ways := min(threads, float64(k.Pieces(axis)))
		if threads /= ways; k.Hull == nil && !MovesWith(n, a, axis) {
			readers *= ways
		}
	}
	return readers
}

// scatter returns by how much an access to main memory is slower for walking across
// more pages at once than the prefetchers follow. Each run is then as short as the register tile.
func (m *model) scatter(o *kernel.Operand, a *kernel.Access, n *kernel.Nest) float64 {
	if a.Loops&n.Reductions == 0 && !a.Write || BytesOf(o.Tensor) < float64(m.L3) {
		return 1
	}
	var buffer [ir.MaxLoops]int
	extents := registerTile(n, buffer[:len(n.Tile)])
	for l := range n.Reductions.All {
		extents[l] = max(n.Tile[l], 1)
	}
	if f := footprintOf(o, a, extents); (f.pitch >= page || a.Write && f.pitch >= page/2) && f.cost-f.bytes > followedRuns*runStart {
		return f.cost / f.bytes
	}
	return 1
}

// registerTile sets the extents to those of a nest's register tile, and returns them.
func registerTile(n *kernel.Nest, extents []int) []int {
	for l, copies := range n.Unroll {
		if extents[l] = copies; l == n.Lane {
			extents[l] *= n.Lanes(l)
		}
		extents[l] = max(min(extents[l], n.Tile[l]), 1)
	}
	return extents
}
