package accuracy

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/internal/interval"
)

// The steps of a search, which keep it within milliseconds. Its seed is fixed, so a rewrite always gets the same answer.
// The odds and reaches below are a mixture: each way of drawing only has to come up many times.
const (
	drawn  = 2000 // points
	climbs = 6    // from the most doubtful of them
	moves  = 300  // in each climb
)

type candidate struct {
	point []interval.Range
	doubt float64
}

// search returns a point at which the doubt is over 1 and is confirmed, or nil.
// The doubt is asked for right after an evaluation.
func (j *judge) search(doubt func() float64, confirmed func([]interval.Range) bool) []interval.Range {
	rng := rand.New(rand.NewPCG(1, 2))
	var found []interval.Range
	try := func(point []interval.Range) candidate {
		if !j.applies(point) {
			return candidate{point, -1}
		}
		c := candidate{point, doubt()}
		if math.IsNaN(c.doubt) {
			c.doubt = 0
		}
		if c.doubt > 1 && confirmed(point) {
			found = point
		}
		if math.IsInf(c.doubt, 1) { // an overflow or a pole, which leads nowhere
			c.doubt = 0
		}
		return c
	}
	inside := j.inside()
	tried := []candidate{try(inside)}
	for n := 0; n < drawn && found == nil; n++ {
		// Plain values make the plainest witnesses, and narrow conditions are met only near a known point.
		point := j.draw(rng, n >= drawn/4)
		if n%8 == 7 {
			point = j.moved(rng, inside)
		}
		tried = append(tried, try(point))
	}
	slices.SortStableFunc(tried, func(a, b candidate) int { return cmp.Compare(b.doubt, a.doubt) })
	for k := 0; k < climbs && found == nil; k++ {
		best := tried[k*k*k] // further and further down, as the first are often alike
		for step := 0; step < moves && found == nil; step++ {
			if next := try(j.moved(rng, best.point)); next.doubt >= best.doubt {
				best = next
			}
		}
	}
	return found
}

// inside returns a point at which the conditions hold, if it finds one.
func (j *judge) inside() []interval.Range {
	holds, types := ir.Const(ir.I1, 1), make([]ir.DType, len(j.vars))
	for _, condition := range j.When {
		holds = ir.Apply(ir.OpAnd, holds, condition)
	}
	for i, v := range j.vars {
		types[i] = cmp.Or(v, holds).Type
	}
	values, _ := interval.Satisfy(holds, types, drawn)
	point := make([]interval.Range, len(values))
	for i, v := range values {
		point[i] = interval.Point(v)
	}
	return point
}

func pick[V any](rng *rand.Rand, among ...V) V { return among[rng.IntN(len(among))] }

// number returns v in the type of the floats, or its nearest finite value.
func (j *judge) number(v float64) interval.Range {
	largest := interval.Whole(j.of).Hi
	if math.IsNaN(v) {
		v = 0
	}
	return interval.Point(j.of.Float(j.of.FromFloat(min(max(v, -largest), largest))))
}

// nudge returns a factor near 1, by any number of the type's digits.
func (j *judge) nudge(rng *rand.Rand) float64 {
	return 1 + math.Ldexp(2*rng.Float64()-1, -rng.IntN(-math.Ilogb(j.of.Roundoff())))
}

// draw returns a point of moderate values, or of any scale. Some are near a constant, or near another variable's.
func (j *judge) draw(rng *rand.Rand, wild bool) []interval.Range {
	reach := pick(rng, 1, 7, -math.Ilogb(j.of.Roundoff())+4)
	if wild {
		reach = pick(rng, reach, 11, math.Ilogb(interval.Whole(j.of).Hi))
	}
	point := make([]interval.Range, len(j.vars))
	for i, v := range j.vars {
		value := math.Ldexp(1+rng.Float64(), rng.IntN(2*reach+1)-reach)
		switch other, way := point[rng.IntN(i+1)].Lo, rng.IntN(8); {
		case v == nil:
			continue
		case v.Type == ir.I1:
			point[i] = interval.Point(float64(rng.IntN(2)))
			continue
		case !v.Type.IsFloat():
			point[i] = interval.Point(float64(rng.IntN(17) - 8))
			continue
		case way <= 1 && other != 0:
			value = pick(rng, other, other, 1/other) * pick(rng, 1, j.nudge(rng), j.nudge(rng))
		case way == 2:
			value = pick(rng, 1, math.Pi/2, math.Pi) * j.nudge(rng)
		case way == 3 && len(j.constants) > 0:
			value = pick(rng, j.constants...) * pick(rng, 1, j.nudge(rng))
		}
		point[i] = j.number(value * pick(rng, 1.0, 1, -1))
	}
	return point
}

// moved returns the point with one float changed, by a little or by a lot.
func (j *judge) moved(rng *rand.Rand, point []interval.Range) []interval.Range {
	point = slices.Clone(point)
	if len(point) == 0 {
		return point
	}
	if i := rng.IntN(len(point)); j.vars[i] != nil && j.vars[i].Type.IsFloat() {
		v := point[i].Lo
		point[i] = j.number(pick(rng, v*j.nudge(rng), v*j.nudge(rng), math.Ldexp(v, rng.IntN(17)-8), v+j.nudge(rng)-1))
	}
	return point
}

// worsened returns a point at which more is lost, so that a reader sees it.
func (j *judge) worsened(point []interval.Range) []interval.Range {
	rng, lost := rand.New(rand.NewPCG(3, 4)), j.lost(point)
	for step := 0; step < drawn && lost < 1; step++ {
		next := j.moved(rng, point)
		if step%4 == 0 {
			next = j.draw(rng, true)
		}
		if more := j.lost(next); more > lost {
			point, lost = next, more
		}
	}
	return point
}

// shrunk makes each float of a point as plain as it can, while about as much is lost.
func (j *judge) shrunk(point []interval.Range) []interval.Range {
	enough := min(j.lost(point)/2, 0.05)
	for range 2 {
		for i, v := range j.vars {
			if v == nil || !v.Type.IsFloat() {
				continue
			}
			for _, plain := range plainer(point[i].Lo) {
				next := slices.Clone(point)
				if next[i] = j.number(plain); next[i] == point[i] || math.Abs(next[i].Lo-plain) <= math.Abs(plain)/64 && j.lost(next) > enough {
					point = next
					break
				}
			}
		}
	}
	return point
}

// plainer returns values to try in the place of v, the plainest first.
func plainer(v float64) []float64 {
	values := []float64{1, -1, 2, 0, 3, 10, -10, 100, -100}
	if v == 0 {
		return values
	}
	decade := int(math.Round(math.Log10(math.Abs(v))))
	// A loss often becomes total further out.
	for _, exponent := range []int{10, 20, 30, max(decade, -decade)} {
		values = append(values, math.Copysign(math.Pow10(exponent*max(min(decade, 1), -1)), v))
	}
	for digits := range 16 {
		short, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'e', digits, 64), 64) // an overflow is clamped later
		values = append(values, short)
	}
	return values
}
