package learned

// The cost model corrects the analytic one, nest by nest: a kernel's time is the
// sum of its nests' analytic cycles, each times the exponential of a network's
// output. Several networks learn apart, and how far they disagree is the doubt.

import (
	"math"
	"math/rand/v2"

	"github.com/lawloom/lawloom/costpolicy/internal/analytic"
	"github.com/lawloom/lawloom/costpolicy/internal/episode"
	"github.com/lawloom/lawloom/costpolicy/internal/feature"
	"github.com/lawloom/lawloom/costpolicy/internal/nn"
)

const (
	// Members is how many networks the cost model has.
	Members = 4
	// Traits is the width of their last hidden layer.
	Traits = 32

	costWidth = 80
	// negligible is the share of a kernel below which a nest is not corrected for itself.
	negligible = 0.02
)

// A CostNet is one member of the cost model.
type CostNet struct {
	Params              nn.Params
	first, second, last nn.Dense
}

func newCostNet() *CostNet {
	c := &CostNet{}
	c.first, c.second, c.last = c.Params.Dense(feature.NestWidth, costWidth), c.Params.Dense(costWidth, Traits), c.Params.Dense(Traits, 1)
	return c
}

// Randomize starts the network afresh, near the analytic model.
func (c *CostNet) Randomize(rng *rand.Rand) {
	for _, p := range c.Params {
		clear(p.Data)
	}
	c.first.Randomize(rng, 1)
	c.second.Randomize(rng, 1)
	c.last.Randomize(rng, 0.1)
}

// Apply returns for each nest the logarithm of its correction, and its traits.
func (c *CostNet) Apply(t *nn.Tape, nests *nn.Matrix) (corrections, traits *nn.Matrix) {
	traits = t.ReLU(c.second.Apply(t, t.ReLU(c.first.Apply(t, nests))))
	return c.last.Apply(t, traits), traits
}

// Terms returns the analytic seconds of the first nests of an audit. Those of the negligible rest are shared among them.
func Terms(a *analytic.Audit) []float64 {
	var seconds []float64
	total := 0.0
	for i, n := range a.Nests {
		if i == 0 || n.Share >= negligible {
			seconds, total = append(seconds, n.Share), total+n.Share
		}
	}
	for i := range seconds {
		seconds[i] *= a.Cycles * analytic.SecondsPerCycle / total
	}
	return seconds
}

// A Prediction is what the cost model expects of a kernel, or of several together.
type Prediction struct {
	Each [Members]float64 // the seconds by each network
	// Far is set if something in it is unlike the training data, or the times are no times.
	Far bool
	// Traits place one kernel among others: those that are close are mispredicted alike.
	Traits [Traits]float64
}

// Seconds returns the geometric mean of the networks.
func (p *Prediction) Seconds() float64 {
	product := 1.0
	for _, seconds := range p.Each {
		product *= seconds
	}
	return math.Pow(product, 1.0/Members)
}

// Gain returns the logarithm of the speed-up over a baseline, less so many standard deviations among the networks.
func (p *Prediction) Gain(baseline *Prediction, caution float64) float64 {
	var sum, squares float64
	for i, seconds := range p.Each {
		gain := math.Log(baseline.Each[i] / seconds)
		sum, squares = sum+gain, squares+gain*gain
	}
	mean := sum / Members
	return mean - caution*math.Sqrt(max(squares/Members-mean*mean, 0))
}

// A Scorer predicts the times of one program's kernels, each once.
type Scorer struct {
	model *Model
	known map[*episode.Variant]*Prediction
}

// Scorer returns a new one.
func (m *Model) Scorer() *Scorer { return &Scorer{m, map[*episode.Variant]*Prediction{}} }

// Scored returns how many kernels have been predicted.
func (s *Scorer) Scored() int { return len(s.known) }

// Kernel predicts one kernel.
func (s *Scorer) Kernel(v *episode.Variant) *Prediction {
	if p := s.known[v]; p != nil {
		return p
	}
	p, terms := &Prediction{}, Terms(v.Audit)
	vectors := make([]feature.Vector, len(terms))
	for i := range terms {
		vectors[i] = v.Features(i)
		p.Far = p.Far || !s.model.NestScale.Covers(vectors[i])
	}
	nests := s.model.NestScale.Stack(vectors...)
	for member, net := range s.model.Cost {
		corrections, traits := net.Apply(nil, nests)
		for i, seconds := range terms {
			p.Each[member] += seconds * math.Exp(float64(corrections.Data[i]))
			for j, trait := range traits.Row(i) {
				if member == 0 {
					p.Traits[j] += v.Nests[i].Share * float64(trait)
				}
			}
		}
	}
	// Odd weights can overflow.
	p.Far = p.Far || !(p.Seconds() > 0 && p.Seconds() < math.Inf(1))
	s.known[v] = p
	return p
}

// Plan predicts the kernels of a state together.
func (s *Scorer) Plan(state *episode.State) *Prediction {
	total := &Prediction{}
	for _, v := range state.Kernels {
		p := s.Kernel(v)
		for i, seconds := range p.Each {
			total.Each[i] += seconds
		}
		total.Far = total.Far || p.Far
	}
	return total
}
