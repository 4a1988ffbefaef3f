package analytic

// A planner may take advice. Wherever it weighs one set of kernels against another, it then
// holds the gain that it expects to the range that the advisers' opinions leave open. So they
// decide fusions, forms and transformations where they agree, and the model where they do not.

import (
	"math"

	"github.com/lawloom/lawloom/realize/kernel"
)

// Advisers is how many opinions there are of each time.
const Advisers = 4

// Opinions are of one time, in seconds.
type Opinions [Advisers]float64

// Add adds so many times another.
func (o *Opinions) Add(other Opinions, times float64) {
	for i := range o {
		o[i] += times * other[i]
	}
}

// Seconds returns their geometric mean.
func (o Opinions) Seconds() float64 {
	product := 1.0
	for _, seconds := range o {
		product *= seconds
	}
	return math.Pow(product, 1.0/Advisers)
}

// Gain returns the mean and the standard deviation of the logarithm of the speed-up over a baseline.
func (o Opinions) Gain(baseline Opinions) (mean, doubt float64) {
	squares := 0.0
	for i, seconds := range o {
		gain := math.Log(baseline[i] / seconds)
		mean, squares = mean+gain/Advisers, squares+gain*gain/Advisers
	}
	return mean, math.Sqrt(max(squares-mean*mean, 0))
}

// Advice is a source of opinions, and what has come of them in one plan.
type Advice struct {
	// Of returns the opinions of one run of a kernel, or zeros if there are none.
	Of func(*Audit) Opinions
	// The range that they leave open is Caution standard deviations and Margin, on each side of the mean gain.
	Caution, Margin float64
	// Saved is the seconds that they expect to gain where they overruled the model.
	Saved float64

	factors map[string]Opinions // the seconds for each of the model's cycles, by a kernel's signature
}

// beyondAdvice is the gain or loss that is too clear to ask about.
const beyondAdvice = 1.5

// opinionsOf returns those of some kernels together, unless one of them is not known well enough.
func (p *planner) opinionsOf(kernels []choice) (total Opinions, ok bool) {
	for _, c := range kernels {
		own, weight := Opinions{}, 0.0
		if c.nest == nil && c.bare != nil {
			own, weight = p.factorsOf(c), 1
		} else if c.nest != nil { // what is around the hulls is taken to be misjudged as they are
			for _, part := range c.nest.parts {
				cycles := p.sites[part.bare.Hull].runs * part.cost
				if factors := p.factorsOf(part); factors[0] > 0 {
					own.Add(factors, cycles)
					weight += cycles
				}
			}
		}
		if own[0] == 0 {
			return total, false
		}
		total.Add(own, c.cost/weight)
	}
	return total, total.Seconds() > 0
}

func (p *planner) factorsOf(c choice) Opinions {
	factors, known := p.advice.factors[c.key]
	if !known {
		k := c.Clone()
		p.settle(k)
		audit := p.Audit(k)
		factors.Add(p.advice.Of(audit), 1/audit.Cycles)
		if p.advice.factors == nil {
			p.advice.factors = map[string]Opinions{}
		}
		p.advice.factors[c.key] = factors
	}
	return factors
}

// advised returns the speed-up to expect of some kernels over others, given the model's own, and the seconds that they are thought to save.
func (p *planner) advised(gain float64, with, without []choice) (_, seconds float64) {
	if p.advice == nil || p.tariff != (tariff{}) || !(1/beyondAdvice < gain && gain < beyondAdvice) {
		return gain, 0
	}
	after, ok := p.opinionsOf(with)
	before, alsoOK := p.opinionsOf(without)
	mean, doubt := after.Gain(before)
	room := p.advice.Caution*doubt + p.advice.Margin
	if !ok || !alsoOK || math.IsNaN(mean+room) {
		return gain, 0
	}
	return min(max(gain, math.Exp(mean-room)), math.Exp(mean+room)), before.Seconds() - after.Seconds()
}

// pays reports whether some kernels are so many times as fast as others, given the model's own speed-up.
// If the advisers overrule the model, it also returns the seconds that they expect of that.
func (p *planner) pays(gain, least float64, with, without []choice) (_ bool, saved float64) {
	advised, seconds := p.advised(gain, with, without)
	if (advised > least) == (gain > least) {
		seconds = 0
	}
	return advised > least, math.Abs(seconds)
}

// credit counts seconds that advice has saved in the plan.
func (p *planner) credit(saved float64) {
	if saved > 0 && !p.onlyTime {
		p.advice.Saved += saved
	}
}

// settle takes the last steps of a kernel, which are chosen by rule.
func (p *planner) settle(k *kernel.Kernel) {
	skip(k)
	p.addHints(k)
}
