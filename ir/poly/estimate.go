package poly

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// Estimates for costs, which decide nothing about what is legal. They narrow a box
// around the set by one condition at a time, which is far quicker than an exact answer.
// Symbols have their nominal values.

// Nominally returns the set with the value that costs assume in place of each symbol. It leaves out the conditions on those alone.
func (s Set) Nominally() (nominal Set) {
	for _, c := range s {
		if c.IsFixed() || ir.LoopsOf(c) != 0 {
			nominal = append(nominal, c.Nominally())
		}
	}
	return nominal
}

// A Box has the least and the greatest value of each variable.
type Box [][2]int

// Length returns how many values a variable has, and at least one.
func (b Box) Length(id int) int { return max(b[id][1]-b[id][0]+1, 1) }

func (b Box) bounds(id int) (lo, hi int, ok bool) { return b[id][0], b[id][1], true }

// narrowings is how often each condition is asked. A chain of that many variables that bound each other is followed to its end.
const narrowings = 16

// narrow shrinks a box towards the set's points in it, and reports whether any may be left.
func (s Set) narrow(b Box) bool {
	for round, changed := 0, true; changed && round < narrowings; round++ {
		changed = false
		for _, c := range s {
			_, slack, known := c.Range(b.bounds)
			known = known && c.IsLinear() // one sample says little of a remainder
			if known && slack < 0 {
				return false
			}
			for _, t := range c.Terms {
				if !known || t.Kind != ir.TermVar || slack/max(t.Coef, -t.Coef) >= b[t.ID][1]-b[t.ID][0] {
					continue
				}
				if changed = true; t.Coef > 0 {
					b[t.ID][0] = b[t.ID][1] - slack/t.Coef
				} else {
					b[t.ID][1] = b[t.ID][0] - slack/t.Coef
				}
			}
		}
	}
	return true
}

func (s Set) nominally() Set {
	if Sizes(s...) == nil {
		return s
	}
	s = slices.Clone(s)
	for i, c := range s {
		s[i] = c.Nominally()
	}
	return s
}

func everywhere(vars int) Box { return slices.Repeat(Box{{-Unbounded, Unbounded}}, vars) }

// Sections returns, for each count of variables from none to all, a box around
// the set's points in which those first ones are in the middle of their ranges.
func (s Set) Sections(vars int) []Box {
	s = s.nominally()
	sections := []Box{everywhere(vars)}
	s.narrow(sections[0])
	for id := range vars {
		b := slices.Clone(sections[id])
		middle := b[id][0] + (b.Length(id)-1)/2
		b[id] = [2]int{middle, middle}
		s.narrow(b)
		sections = append(sections, b)
	}
	return sections
}

// samplesEach is at how many values of an outer variable the points are counted. Inner ones have fewer.
const samplesEach = 16

// Volume returns about how many points the set has.
func (s Set) Volume(vars int) float64 { return s.nominally().volumeFrom(0, everywhere(vars)) }

func (s Set) volumeFrom(id int, b Box) (sum float64) {
	if !s.narrow(b) {
		return 0
	} else if id == len(b) {
		return 1
	}
	length, samples := b.Length(id), 1
	if slices.ContainsFunc(s, func(c ir.Affine) bool { return ir.LoopsOf(c).Has(id) && ir.LoopsOf(c)>>id > 1 }) {
		samples = min(length, max(samplesEach>>(id/2), 1))
	}
	for i := range samples {
		inner, value := slices.Clone(b), b[id][0]+(2*i+1)*length/(2*samples)
		inner[id] = [2]int{value, value}
		sum += s.volumeFrom(id+1, inner) * float64(length) / float64(samples)
	}
	return sum
}
