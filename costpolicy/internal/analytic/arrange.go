package analytic

import (
	"cmp"
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/kernel"
)

// contenders is how far behind the best an arrangement may be, before it is tiled, and still be tried.
const contenders = 1.35

// arrange chooses everything within a kernel. The lanes of its busiest nest
// decide the layouts, and so most of the rest: each choice of those is carried
// through, and the promising ones are tiled.
func (p *planner) arrange(k *kernel.Kernel) choice {
	switch {
	case p.asWritten && len(k.Nests) > 1:
		return p.tile(joinNests(k))
	case k.Statements != nil:
		return p.arrangeNest(k)
	case p.asWritten:
		return choice{Kernel: k}
	}
	k = joinNests(k)
	key := p.signature(k)
	if example, known := p.arranged[key]; known {
		if like := example.on(k); like != nil {
			return choice{Kernel: like, cost: example.cost, bare: k, key: key}
		}
	}
	best := p.search(k)
	if tight := p.price >= prohibitive || k.Hull != nil && p.allowance > 0; tight && slices.ContainsFunc(best.Nests, (*kernel.Nest).IsCopy) {
		q := *p
		q.noCopies = true
		best = cheaper(best, q.search(k))
	}
	p.arranged[key] = timedArrangement{arrangementOf(k, best.Kernel), best.cost}
	best.bare, best.key = k, key
	return best
}

func (p *planner) search(k *kernel.Kernel) choice {
	var drafts []choice
	lanes := laneLoops(Busiest(k))
	if k.Hull != nil && !slices.Contains(lanes, -1) { // no layout can be chosen to suit its lanes
		lanes = append(lanes, -1)
	}
	for _, lane := range lanes {
		draft := p.draft(k.Clone(), lane)
		drafts = append(drafts, choice{Kernel: draft, cost: p.issueCycles(draft)})
	}
	slices.SortStableFunc(drafts, func(a, b choice) int { return cmp.Compare(a.cost, b.cost) })
	best := choice{Kernel: k, cost: math.Inf(1)}
	for i, draft := range drafts {
		if i < 3 && draft.cost <= contenders*drafts[0].cost {
			best = cheaper(best, p.finish(draft.Kernel))
		}
	}
	return best
}

func cheaper(a, b choice) choice {
	if b.cost < a.cost {
		return b
	}
	return a
}

// Busiest returns the nest that does the most work.
func Busiest(k *kernel.Kernel) *kernel.Nest {
	work := func(n *kernel.Nest) float64 {
		if n.IsFallback() {
			return -1
		}
		total := 0.0
		for _, w := range n.Work {
			total += w.Op.Slots(w.Type) * float64(w.Count) * product(n.Extents, w.Loops)
		}
		return total + product(n.Extents, allLoops(n))
	}
	return slices.MaxFunc(k.Nests, func(a, b *kernel.Nest) int { return cmp.Compare(work(a), work(b)) })
}

// laneLoops returns the loops that may lie across a nest's lanes, the innermost
// first, and -1 for none. If one fills a vector, those that nearly leave it empty are left out.
func laneLoops(n *kernel.Nest) []int {
	var loops []int
	longest := 0
	for l := range slices.Backward(n.Extents) {
		if shape := n.Shape; n.Extents[l] > 1 && !n.Selectors.Has(l) {
			shape.Lane = l
			if n.Allows(shape) == nil {
				loops, longest = append(loops, l), max(longest, n.Extents[l])
			}
		}
	}
	if static := staticLoops(n); slices.ContainsFunc(loops, static.Has) {
		return slices.DeleteFunc(loops, func(l int) bool { return !static.Has(l) })
	}
	if longest < n.MaxLanes {
		return append(loops, -1)
	}
	return slices.DeleteFunc(loops, func(l int) bool { return 4*n.Extents[l] < n.MaxLanes })
}

// staticLoops returns, of a fold with dynamic rows, the parallel loops that fill a vector and run along an operand which
// all the rows share. Lanes there are full at any size, and that operand is packed alike however many rows are typical.
func staticLoops(n *kernel.Nest) (loops ir.LoopSet) {
	dynamic := dynamicLoops(n)
	for l := range n.Sizes {
		if !dynamic.Has(l) && n.Extents[l] >= n.MaxLanes {
			loops |= 1 << l
		}
	}
	var shared ir.LoopSet
	for _, a := range n.Accesses {
		if dynamic&^n.Reductions != 0 && a.Loops&dynamic == 0 && a.Loops&n.Reductions != 0 {
			shared |= a.Loops
		}
	}
	return loops & shared &^ n.Reductions
}

// draft gives each nest of an untiled kernel its lanes, packing and register tile.
func (p *planner) draft(k *kernel.Kernel, lane int) *kernel.Kernel {
	main := Busiest(k)
	class, reached := -1, false
	if lane >= 0 {
		class = main.Classes[lane]
	}
	for _, n := range slices.Clone(k.Nests) {
		options := laneLoops(n)
		if l := slices.Index(n.Classes, class); n == main {
			options, reached = []int{lane}, true
		} else if !reached && l >= 0 && !n.Reductions.Has(l) && slices.Contains(options, l) {
			options = []int{l} // it feeds the busiest nest, and lays its tile out for that
		}
		p.shape(k, n, options)
	}
	return k
}

// shape gives a nest the best of some lanes, and packs what those would have to gather.
func (p *planner) shape(k *kernel.Kernel, n *kernel.Nest, lanes []int) {
	best, least := n.Shape, math.Inf(1)
	for _, lane := range lanes {
		e := p.estimator(k, n, lane)
		packing := e.assumePacked()
		if shape, cycles := e.bestShape(); cycles+packing < least {
			best, least = shape, cycles+packing
		}
	}
	if k.Reshape(n, best) != nil {
		return
	}
	for _, t := range p.estimator(k, n, best.Lane).wantsPacked() {
		p.pack(k, n, operandOf(k, t))
	}
}

// pack packs an operand, if that is legal, and shapes the nest that copies it.
func (p *planner) pack(k *kernel.Kernel, n *kernel.Nest, operand int) bool {
	count := len(k.Nests)
	if k.Pack(n, operand) != nil {
		return false
	}
	if len(k.Nests) > count {
		copier := k.Nests[slices.Index(k.Nests, n)-1]
		p.shape(k, copier, laneLoops(copier))
	}
	return true
}

// finish tiles a drafted kernel, and tries what only tiles make worthwhile:
// packing for the cache's sake, and a stream.
func (p *planner) finish(k *kernel.Kernel) choice {
	best := p.tile(k.Clone())
	main := slices.Index(k.Nests, Busiest(k))
	for _, operand := range p.estimator(k, k.Nests[main], k.Nests[main].Lane).mightPack() {
		trial := k.Clone()
		if p.pack(trial, trial.Nests[main], operand) {
			if packed := p.tile(trial.Clone()); packed.cost < best.cost {
				best, k = packed, trial
				break
			}
		}
	}
	if k.Streamed() == nil {
		shortest := 2 * shortestStream
		if p.allowance > 0 && float64(best.PrivateBytes()*p.Threads) > p.allowance { // blocks spare the feeders' buffers
			shortest = 1
		}
		waits := p.filling(best.Kernel, best.cost) > worthwhile*best.cost
		for i, n := range k.Nests {
			if loop := loopToStream(n, shortest, waits); loop >= 0 && (n == Busiest(k) || n == k.Root()) {
				if trial := k.Clone(); trial.Stream(trial.Nests[i], loop, shortestStream) == nil {
					best = cheaper(best, p.tile(trial))
				}
			}
		}
	}
	return p.slim(cheaper(best, p.refit(best.Clone())))
}

// slim narrows the panels of packed weights, while each is a whole tile and there are too few to share evenly.
func (p *planner) slim(best choice) choice {
	for {
		n := Busiest(best.Kernel)
		if n.Lane < 0 || n.Unroll[n.Lane] < 3 || n.Tile[n.Lane] > n.Step(n.Lane) || best.Parts() > 1 || p.Threads == 1 ||
			best.Tasks() > 2*tasksEach*p.Threads || !slices.ContainsFunc(n.Packs, func(pack kernel.Packing) bool { return pack.Prepacked }) {
			return best
		}
		k, shape := best.Clone(), n.Shape
		shape.Unroll = slices.Clone(shape.Unroll)
		if shape.Unroll[n.Lane] = ceilDiv(shape.Unroll[n.Lane], 2); k.Reshape(Busiest(k), shape) != nil {
			return best
		}
		slimmer := p.tile(k)
		if slimmer.cost >= best.cost || Busiest(slimmer.Kernel).Tile[n.Lane] >= n.Tile[n.Lane] {
			return best
		}
		best = slimmer
	}
}

// shortestStream is the length below which a reduction is not worth cutting into blocks.
const shortestStream = 256

// loopToStream returns a nest's longest reduction if that is beyond some length, or -1.
// Where the kernel waits for its first panel, shorter blocks pay too.
func loopToStream(n *kernel.Nest, beyond int, waits bool) int {
	longest := -1
	if waits && n.Reductions != 0 {
		longest, beyond = n.Order[n.Parallel().Len()], min(beyond, shortestStream/4)
	}
	for l := range n.Reductions.All {
		if n.Extents[l] > beyond {
			longest, beyond = l, n.Extents[l]
		}
	}
	return longest
}

// refit chooses each nest's register tile and loop order again, now that its ranges are known.
func (p *planner) refit(k *kernel.Kernel) choice {
	skipped := p.skipped(k)
	best := p.account(k, skipped, nil)
	for _, n := range k.Nests {
		shape, _ := p.estimator(k, n, n.Lane).bestShape()
		for _, order := range orders(k, n, n.Lane) {
			old := n.Shape
			if shape.Order = order; k.Reshape(n, shape) != nil {
				continue
			}
			if cost := p.account(k, skipped, nil); cost <= best {
				best = cost
			} else {
				_ = k.Reshape(n, old) // it was legal a moment ago
			}
		}
	}
	return choice{Kernel: k, cost: best}
}
