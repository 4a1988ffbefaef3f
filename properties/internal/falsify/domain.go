package falsify

import (
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/internal/interval"
)

// The conditions of an exact equation may leave few enough points to try them all.
// Values are numbered in their order: an integer is its own rank, and a float's
// is its bits, negated by its sign. NaN has none.

// A box has the lowest and the highest rank of each variable.
type box [][2]int64

func (b box) size() float64 {
	size := 1.0
	for _, ranks := range b {
		size *= float64(uint64(ranks[1]-ranks[0])) + 1
	}
	return size
}

// A domain is boxes, outside which the conditions are false.
type domain []box

func (d domain) size() (size float64) {
	for _, b := range d {
		size += b.size()
	}
	return size
}

func ranksOf(t ir.DType) [2]int64 {
	switch {
	case t == ir.I1:
		return [2]int64{0, 1}
	case t.IsFloat():
		top := int64(t.FromFloat(math.Inf(1)))
		return [2]int64{^top, top}
	}
	lowest := int64(-1) << (t.Bits() - 1)
	return [2]int64{lowest, ^lowest}
}

func bitsAt(t ir.DType, rank int64) uint64 {
	if t.IsFloat() && rank < 0 {
		return uint64(^rank) | 1<<(t.Bits()-1)
	}
	return t.FromInt(rank)
}

// mostEnumerated returns how many points of a domain are all tried. A costly equation gets fewer.
func (m *exactModel) mostEnumerated() float64 {
	const (
		most         = 1 << 22 // points of a cheap equation, which the interpreter runs in a second or two
		cheap        = 24      // operations
		costOfSeries = 40      // about the operations of an elementary function, written out
	)
	cost := 0
	m.Walk(func(e *ir.Expr) {
		if cost++; e.Op.IsComposite() && e.Type.IsFloat() {
			cost += costOfSeries
		}
	})
	return most * cheap / float64(max(cost, cheap))
}

// domain halves the largest box in which the conditions are open, until none is left or the steps run out.
func (m *exactModel) domain() (settled domain) {
	const (
		mostSteps = 4096 // an edge takes two for each bit of a variable, so this follows dozens
		smallest  = 64   // a box of so few points is as quickly tried as halved
	)
	whole := make(box, len(m.Vars))
	for i, t := range m.Vars {
		whole[i] = ranksOf(t)
	}
	holds := conjunction(m.When)
	f, ranges := interval.Compile(holds), make([]interval.Range, len(m.Vars))
	open := domain{whole} // which stays in order of size, as each is half of an earlier one
	for step := 0; step < mostSteps && len(open) > 0; step++ {
		b, widest := open[0], 0
		for i, ranks := range b {
			if t := m.Vars[i]; t.IsFloat() {
				ranges[i] = interval.Range{Lo: t.Float(bitsAt(t, ranks[0])), Hi: t.Float(bitsAt(t, ranks[1]))}
			} else {
				ranges[i] = interval.Integers(ranks[0], ranks[1])
			}
			if b[i:i+1].size() > b[widest:widest+1].size() {
				widest = i
			}
		}
		f.Over(ranges)
		switch open = open[1:]; {
		case f.Of(holds).Is(0):
		case f.Of(holds).Is(1) || b.size() <= smallest:
			settled = append(settled, b)
		default:
			low, high, cut := slices.Clone(b), slices.Clone(b), b[widest][0]+int64(uint64(b[widest][1]-b[widest][0])/2)
			low[widest][1], high[widest][0] = cut, cut+1
			open = append(open, low, high)
		}
	}
	return append(settled, open...)
}

// inBatches gathers points, given by their ranks, for the interpreter. A batch is valid until the next.
func (m *exactModel) inBatches(ranks iter.Seq[[]int64]) iter.Seq[[][]uint64] {
	return func(yield func([][]uint64) bool) {
		points, cells := make([][]uint64, 0, batch), make([]uint64, 0, batch*len(m.Vars))
		for point := range ranks {
			for i, rank := range point {
				cells = append(cells, bitsAt(m.Vars[i], rank))
			}
			if points = append(points, cells[len(cells)-len(point):]); len(points) == batch {
				if !yield(points) {
					return
				}
				points, cells = points[:0], cells[:0]
			}
		}
		if len(points) > 0 {
			yield(points)
		}
	}
}

// enumerated yields every point of a domain.
func (m *exactModel) enumerated(d domain) iter.Seq[[][]uint64] {
	return m.inBatches(func(yield func([]int64) bool) {
		point := make([]int64, len(m.Vars))
		for _, b := range d {
			for n := range int64(b.size()) {
				for i, ranks := range b {
					count := ranks[1] - ranks[0] + 1
					point[i], n = ranks[0]+n%count, n/count
				}
				if !yield(point) {
					return
				}
			}
		}
	})
}

// drawn yields points of a domain that is too large to enumerate, if there are conditions.
// Each box is as likely, so that the small ones along its edges are searched well.
func (m *exactModel) drawn(rng *rand.Rand, d domain) iter.Seq[[][]uint64] {
	return m.inBatches(func(yield func([]int64) bool) {
		point := make([]int64, len(m.Vars))
		for range min(len(m.When), 1) * int(m.mostEnumerated()) / 32 {
			for i, ranks := range pick(rng, d) {
				if point[i] = int64(rng.Uint64()); ranks != ranksOf(ir.I64) {
					point[i] = ranks[0] + int64(rng.Uint64N(uint64(ranks[1]-ranks[0])+1))
				}
			}
			if !yield(point) {
				return
			}
		}
	})
}

// funnels returns the ranges of the integer subterms that take many values to few, as a remainder or a clamp does.
func (m *exactModel) funnels() (few box) {
	f, whole := interval.Compile(slices.Concat(m.When, m.Left, m.Right)...), make([]interval.Range, len(m.Vars))
	for i, t := range m.Vars {
		if whole[i] = (interval.Range{Lo: math.Inf(-1), Hi: math.Inf(1)}); !t.IsFloat() {
			whole[i] = interval.Integers(ranksOf(t)[0], ranksOf(t)[1])
		}
	}
	f.Over(whole)
	most, many := m.mostEnumerated(), map[ir.Key]bool{}
	m.Walk(func(e *ir.Expr) {
		if e.Op != ir.OpParam && !slices.ContainsFunc(e.Args, func(arg *ir.Expr) bool { return many[arg.Key()] }) || e.Type == ir.I1 {
			return
		}
		// A subterm that fills half its type, as a magnitude does, is no narrower than a variable.
		if r := f.Of(e); !e.Type.IsFloat() && r.Hi-r.Lo < min(most, math.Ldexp(1, e.Type.Bits()-2)) && max(-r.Lo, r.Hi) < 1/ir.F64.Roundoff() {
			few = append(few, [2]int64{int64(r.Lo), int64(r.Hi)})
		} else {
			many[e.Key()] = true
		}
	})
	return few
}

// funnelled yields so many points that the funnels take all their values together, if those are few. Which
// operand gives which value is not known, so each variable is drawn from its whole type or from a funnel's range.
func (m *exactModel) funnelled(rng *rand.Rand) iter.Seq[[][]uint64] {
	const draws = 24 // for each value, which half of them then miss with odds of e⁻¹²
	return m.inBatches(func(yield func([]int64) bool) {
		few, point := m.funnels(), make([]int64, len(m.Vars))
		for range min(len(few), 1) * int(min(draws*few.size(), m.mostEnumerated())) {
			for i, t := range m.Vars {
				ranks := pick(rng, few)
				switch within := ranks[0] + rng.Int64N(ranks[1]-ranks[0]+1); {
				case rng.IntN(2) == 0:
					point[i] = int64(rng.Uint64()) >> (64 - t.Bits())
				case t.IsFloat():
					if point[i] = int64(t.FromFloat(math.Abs(float64(within)))); within < 0 {
						point[i] = ^point[i]
					}
				default:
					point[i] = within
				}
			}
			if !yield(point) {
				return
			}
		}
	})
}
