package analytic

// The core model: how many cycles a nest takes when all its data are in the
// first cache. It counts what the code generator will write. A value is
// computed once for each vector of the loops that it uses, and again for each
// step of the other loops that lie outside those. The slowest of the vector
// units, the load units, the decoder and a fold's own latency sets the pace.
// The figures are those that recent x86 cores roughly share.

import (
	"math"
	"math/bits"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/realize/kernel"
)

const (
	vectorUnits = 2
	loadUnits   = 2
	decodeWidth = 5
	latency     = 4.5 // of an operation, with some slack for the scheduler
	cacheWays   = 8
	loopEntry   = 3  // cycles to set up an inner loop
	nestEntry   = 25 // and a nest
	// window is about how many operations the core looks ahead. Register tiles
	// that are shorter overlap, and hide each other's latency.
	window = 150
)

// A Pattern is how the lanes of an access lie in memory.
type Pattern int

// The patterns.
const (
	Uniform    Pattern = iota // all on one element
	Contiguous                // side by side
	Straddling                // side by side, but mostly across two cache lines
	Near                      // every other one, or backwards
	Far
)

// An estimator costs shapes of one nest that have the same lanes.
type estimator struct {
	*model
	kernel   *kernel.Kernel
	nest     *kernel.Nest
	lane     int
	lanes    int
	patterns []Pattern // of each access
	work     []workSet
	// aliased are the loops along which an operand of the reductions steps by
	// whole pages, so that its copies compete for one set of the first cache.
	aliased ir.LoopSet

	// These are of the shape that was costed last.
	vectors, steps []float64 // of each loop
	counts         Counts
}

// Counts are what one run of a nest issues.
type Counts struct {
	Arithmetic, Loads, Stores float64
	Afterwards                float64 // the stores of a fold's results
	Waiting                   float64 // the cycles of a fold's own latency
	Iterations, Entries       float64 // of the innermost loop's body, and into any loop
	Tiles                     float64 // how many register tiles
}

// A workSet is the arithmetic that varies with one set of loops.
type workSet struct {
	loops ir.LoopSet
	slots float64
}

func (m *model) estimator(k *kernel.Kernel, n *kernel.Nest, lane int) *estimator {
	e := &estimator{model: m, kernel: k, nest: n, lane: lane, lanes: n.Lanes(lane), patterns: make([]Pattern, len(n.Accesses))}
	numbers := make([]float64, 2*len(n.Extents))
	e.vectors, e.steps, e.work = numbers[:len(n.Extents)], numbers[len(n.Extents):], make([]workSet, 0, 4)
	for i, a := range n.Accesses {
		e.patterns[i] = e.patternOf(a)
		if o := &k.Operands[a.Operand]; o.Scope <= kernel.Output && !a.Write && a.Loops&n.Reductions != 0 && len(a.Index) > 0 {
			pitch := o.Tensor.Type.Size() * o.Tensor.Shape[o.Inner].Nominal()
			for d, index := range slices.Backward(a.Index) {
				if d != o.Inner && pitch%page == 0 {
					e.aliased |= ir.LoopsOf(index) &^ n.Reductions
				}
				if d != o.Inner {
					pitch *= o.Tensor.Shape[d].Nominal()
				}
			}
		}
	}
	for _, w := range n.Work {
		i := slices.IndexFunc(e.work, func(set workSet) bool { return set.loops == w.Loops })
		if i < 0 {
			i, e.work = len(e.work), append(e.work, workSet{loops: w.Loops})
		}
		e.work[i].slots += m.Slots(w.Op, w.Type) * float64(w.Count)
	}
	return e
}

func (e *estimator) patternOf(a kernel.Access) Pattern {
	o := e.kernel.Operands[a.Operand]
	switch {
	case e.lane < 0 || !a.Loops.Has(e.lane):
		return Uniform
	case a.Row.Has(e.lane) && !a.Guarded && o.Inner == len(o.Tensor.Shape)-1:
		return Straddling
	case a.Index == nil:
		return Far
	case o.Scope == kernel.Private && !e.nest.IsCopy() && slices.ContainsFunc(e.nest.Accesses, func(w kernel.Access) bool { return w.Write && w.Operand == a.Operand }):
		return Contiguous // a tile is laid out for its writer
	}
	for d, index := range a.Index {
		if stride, _ := index.Stride(e.lane); stride != 0 && d != o.Inner {
			return Far
		}
	}
	index := a.Index[o.Inner]
	switch stride, _ := index.Stride(e.lane); {
	case stride == 1 && (len(index.Terms) > 1 || index.Const%e.lanes != 0 || len(a.Index) > 1 && o.Scope <= kernel.Output && o.Tensor.Shape[o.Inner].Nominal()%e.lanes != 0):
		return Straddling
	case stride == 1:
		return Contiguous
	case !a.Write && (stride == 2 || stride == -1):
		return Near
	}
	return Far
}

// times returns how often something that varies with a set of loops is computed.
func (e *estimator) times(order []int, loops ir.LoopSet) float64 {
	n := 1.0
	for _, l := range order {
		switch {
		case loops == 0:
			return n
		case loops.Has(l):
			n, loops = n*e.vectors[l], loops&^(1<<l)
		default:
			n *= e.steps[l]
		}
	}
	return n
}

// cycles returns the time of one run of the nest in a shape.
func (e *estimator) cycles(shape kernel.Shape) float64 {
	n := e.nest
	iterations, tiles, entries, sequence := 1.0, 1.0, 0.0, 1.0
	for _, l := range shape.Order {
		vectors := n.Tile[l]
		if l == e.lane {
			vectors = ceilDiv(vectors, e.lanes)
		}
		e.vectors[l], e.steps[l] = float64(vectors), float64(ceilDiv(vectors, shape.Unroll[l]))
		if e.steps[l] > 1 {
			entries += iterations
		}
		if iterations *= e.steps[l]; !n.Reductions.Has(l) {
			tiles = iterations
		} else if l == e.lane {
			sequence *= e.steps[l]
		} else {
			sequence *= e.vectors[l]
		}
	}
	var arithmetic, loads, stores, afterwards float64
	for _, set := range e.work {
		arithmetic += set.slots * e.times(shape.Order, set.loops)
	}
	for i, a := range n.Accesses {
		moves, shuffles := e.accessCost(a, e.patterns[i], shape)
		count := e.times(shape.Order, a.Loops) * (1 - a.Absent)
		switch arithmetic += shuffles * count; {
		case !a.Write:
			loads += moves * count
		case n.Folds > 0 && a.Loops&n.Reductions == 0:
			afterwards += moves * count // a fold's results leave in a burst, which little overlaps
		default:
			stores += moves * count
		}
	}
	if e.lane >= 0 && n.Reductions.Has(e.lane) {
		arithmetic += float64(n.Folds) * e.merges(shape) * e.times(shape.Order, allLoops(n)&^n.Reductions)
	}
	all := arithmetic + loads + stores + 3*iterations
	waiting := tiles * sequence * float64(n.Chain) * latency * min(1, 0.25+all/max(tiles, 1)/window)
	e.counts = Counts{arithmetic, loads, stores, afterwards, waiting, iterations, entries, tiles}
	busy := max(arithmetic/vectorUnits, loads/loadUnits, stores, all/decodeWidth, waiting)
	for l := range e.aliased.All {
		if l != e.lane && shape.Unroll[l] > cacheWays {
			busy *= 1.3
		}
	}
	// Units that are all nearly full get in each other's way.
	return busy + afterwards/2 + 0.06*loads + 0.1*iterations + loopEntry*entries + 4*tiles*float64(min(n.Folds, 1)) + nestEntry
}

// merges returns the operations that turn the accumulators of one output into its value, where the lanes
// lie along a reduction. Four or more outputs share the rounds, at two shuffles and a merge for each pair.
func (e *estimator) merges(shape kernel.Shape) float64 {
	together := 1
	for l := range e.nest.Parallel().All {
		together = max(together, min(shape.Unroll[l], e.nest.Tile[l], e.lanes))
	}
	rounds := bits.Len(uint(e.lanes))
	if together < 4 || !e.isThin() {
		return float64(shape.Unroll[e.lane] + 2*rounds)
	}
	return float64(shape.Unroll[e.lane]+2) + float64(2*(rounds-bits.Len(uint(together-1))))/float64(together)
}

// fewUses is the most uses of an element for which transposing it costs about as much as they do.
const fewUses = 8

// isThin reports whether the nest is a product that uses each element of a variable operand only a few times. Only
// there are shared merges counted: elsewhere they turned the lanes of other nests, and those plans measured no faster.
func (e *estimator) isThin() bool {
	n, shared, thin := e.nest, false, false
	for _, a := range n.Accesses {
		if a.Write || a.Loops&n.Reductions == 0 || a.Loops&n.Parallel() == 0 {
			continue
		}
		uses := product(n.Extents, n.Parallel()&^a.Loops)
		shared = shared || uses > fewUses
		thin = thin || uses <= fewUses && e.kernel.Operands[a.Operand].Scope == kernel.Input && !e.kernel.IsKnown(a.Operand)
	}
	return shared && thin && e.kernel.Hull == nil
}

// accessCost returns the loads or stores, and the shuffles, for one vector of an access.
func (e *estimator) accessCost(a kernel.Access, p Pattern, shape kernel.Shape) (moves, shuffles float64) {
	if a.Guarded {
		shuffles = 1
	}
	switch lanes := float64(e.lanes); p {
	case Uniform, Contiguous:
		return 1, shuffles
	case Straddling:
		return 1 + lanes/16, shuffles
	case Near:
		return 2 + lanes/8, shuffles + 1 // two straddling loads
	default:
		if l := e.transposedAlong(a); l >= 0 && min(shape.Unroll[l], e.nest.Tile[l]) >= 3 {
			copies := float64(min(shape.Unroll[l], e.nest.Tile[l]))
			rows := lanes * math.Ceil(copies/lanes) / copies
			if a.Write && int(copies)%e.lanes != 0 && int(copies) < e.nest.Tile[l] { // short rows straddle lines
				return 4 * rows, math.Log2(lanes) + rows
			}
			return 2 * rows, math.Log2(lanes) + rows
		}
		if apart := e.spannedStride(a); apart > 0 {
			return apart * (1 + lanes/16), shuffles + apart - 1
		}
		return 4 * lanes, lanes
	}
}

// spannedStride returns how far apart the lanes of a read are, if they are picked out of whole vectors, or 0.
func (e *estimator) spannedStride(a kernel.Access) float64 {
	apart := 0
	for d, index := range a.Index {
		stride, _ := index.Stride(e.lane)
		if d == e.kernel.Operands[a.Operand].Inner {
			apart = max(stride, -stride)
		} else if stride != 0 {
			return 0
		}
	}
	if a.Write || !loop.IsSpanned(apart, e.lanes) {
		return 0
	}
	return float64(apart)
}

// transposedAlong returns a loop along which a far access is contiguous, so
// that unrolling it lets the access be transposed in registers, or -1.
func (e *estimator) transposedAlong(a kernel.Access) int {
	o := e.kernel.Operands[a.Operand]
	if len(a.Index) == 0 || a.Guarded || o.Tensor.Type == ir.I1 {
		return -1
	}
	for _, t := range a.Index[o.Inner].Terms {
		if t.Kind == ir.TermVar && t.ID != e.lane && (t.Coef == 1 && (!a.Write || !e.nest.Reductions.Has(t.ID)) || t.Coef*t.Coef == 1 && e.nest.IsRunning() && e.nest.Reductions.Has(t.ID)) {
			return t.ID
		}
	}
	return -1
}

func allLoops(n *kernel.Nest) ir.LoopSet { return 1<<len(n.Extents) - 1 }

func product(extents []int, loops ir.LoopSet) float64 {
	n := 1.0
	for l := range loops.All {
		n *= float64(extents[l])
	}
	return n
}

// ragged returns the time of one run of a hull, given that of a box. Where a diagonal cuts
// a register tile, some of its loops run one iteration at a time. One point has no entry to pay for.
func (e *estimator) ragged(cycles float64) float64 {
	n := e.nest
	share, plain := e.kernel.Hull.Ragged(n)
	if product(n.Extents, allLoops(n)) == 1 {
		return cycles - nestEntry
	} else if share == 0 {
		return cycles
	}
	shape := kernel.Shape{Order: n.Order, Lane: n.Lane, Unroll: slices.Clone(n.Unroll)}
	for l := range plain.All {
		if shape.Unroll[l] = 1; l == n.Lane {
			shape.Lane = -1
		}
	}
	return (1-share)*cycles + share*e.estimator(e.kernel, n, shape.Lane).cycles(shape)
}
