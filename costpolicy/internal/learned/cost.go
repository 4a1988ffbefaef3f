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
	// Traits is the width of a network's last hidden layer.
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
	c.first, c.second, c.last = c.Params.Dense(nestWidth, costWidth), c.Params.Dense(costWidth, Traits), c.Params.Dense(Traits, 1)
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

// Terms returns the analytic seconds of one run of the first nests of an audit. Those of the negligible rest are shared among them.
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

// A Prediction is what the cost model expects of one run of a kernel, or of a call.
type Prediction struct {
	analytic.Opinions
	// Traits place one kernel among others: those that are close are mispredicted alike.
	Traits [Traits]float64
	// Strangeness is how far it is from the training data, in standard deviations.
	Strangeness float64
}

// strange is the doubt that is added for each unit of strangeness. Networks that have the same data can be wrong together beyond it.
const strange = 0.05

// Gain returns the logarithm of the speed-up over a baseline, less so many standard deviations among the networks.
func (p *Prediction) Gain(baseline *Prediction, caution float64) float64 {
	mean, doubt := p.Opinions.Gain(baseline.Opinions)
	return mean - caution*(doubt+strange*p.Strangeness)
}

// A Scorer predicts the times of one program's kernels, each once.
type Scorer struct {
	*Describer
	model *Model
	known map[*episode.Variant]*Prediction
}

// Scorer returns a new one.
func (m *Model) Scorer() *Scorer {
	return &Scorer{m.Describer(), m, map[*episode.Variant]*Prediction{}}
}

// Kernel predicts one run of a variant.
func (s *Scorer) Kernel(v *episode.Variant) *Prediction {
	if s.known[v] == nil {
		s.known[v] = s.predict(v.Audit, v.Features)
	}
	return s.known[v]
}

// Audit predicts one run of any kernel.
func (s *Scorer) Audit(p *analytic.Planner, a *analytic.Audit) *Prediction {
	return s.predict(a, func(nest int) feature.Vector { return feature.Nest(p, a, &a.Nests[nest]) })
}

// largestCorrection bounds the logarithm of one, so that odd weights still give times.
const largestCorrection = 5

func (s *Scorer) predict(a *analytic.Audit, features func(nest int) feature.Vector) *Prediction {
	p, terms := &Prediction{}, Terms(a)
	vectors := make([]feature.Vector, len(terms))
	for i := range terms {
		vectors[i] = s.Describe(features(i), &a.Nests[i])
		p.Strangeness += a.Nests[i].Share * s.model.NestScale.Strangeness(vectors[i])
	}
	nests := s.model.NestScale.Stack(vectors...)
	for member, net := range s.model.Cost {
		corrections, traits := net.Apply(nil, nests)
		for i, seconds := range terms {
			if correction := float64(corrections.Data[i]); !math.IsNaN(correction) {
				seconds *= math.Exp(min(max(correction, -largestCorrection), largestCorrection))
			}
			p.Opinions[member] += seconds
			for j := 0; member == 0 && j < Traits; j++ {
				p.Traits[j] += a.Nests[i].Share * float64(traits.Row(i)[j])
			}
		}
	}
	return p
}

// Plan predicts the kernels of a state together.
func (s *Scorer) Plan(state *episode.State) *Prediction {
	total := &Prediction{}
	for class, v := range state.Kernels {
		total.Add(s.Kernel(v).Opinions, state.Runs(class))
	}
	return total
}

// Adopt starts a network as one of another model's, whose inputs were scaled otherwise.
func (m *Model) Adopt(member int, from *Model, its int) {
	own, old := m.NestScale, from.NestScale
	for i, p := range m.Cost[member].Params {
		copy(p.Data, from.Cost[its].Params[i].Data)
	}
	weights, bias := m.Cost[member].Params[0], m.Cost[member].Params[1]
	for j := range weights.Rows {
		for unit, w := range weights.Row(j) {
			bias.Data[unit] += w * (own.mean[j] - old.mean[j]) / old.spread[j]
			weights.Row(j)[unit] *= own.spread[j] / old.spread[j]
		}
	}
}
