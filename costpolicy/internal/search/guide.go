package search

// The guided search. In each kernel, the cost model's errors are taken for a
// Gaussian process over its own traits. So a trial corrects the predictions of
// the variants that are like it, and leaves more doubt about those that are not.
// The next trial is of the variant whose time could well be least.

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/lawloom/lawloom/costpolicy/internal/episode"
	"github.com/lawloom/lawloom/costpolicy/internal/learned"
)

const (
	// The standard deviations of the cost model's error for a whole kernel, of its error for one variant, and of a measurement.
	kernelError, variantError, noise = 0.06, 0.07, 0.02
	// reach is the distance between traits at which errors are little alike.
	reach = 2.0
	// hope is how many standard deviations faster than expected a variant is hoped to be.
	hope = 1.0
)

const (
	mostEvidence = 48  // trials of one kernel, the fastest
	poolSize     = 400 // variants of one kernel
	firstFlips   = 6
)

type guide struct {
	*learned.Agent
	brood int
	whole float64 // the predicted seconds of the start
	flips map[*branch][]learned.Flip
}

func newGuide(model *learned.Model, start *episode.State, rng *rand.Rand, brood int) *guide {
	g := &guide{Agent: model.Agent(rng), brood: brood, flips: map[*branch][]learned.Flip{}}
	g.whole = g.Plan(start).Seconds()
	return g
}

// A belief is what is thought of the variants of one kernel.
type belief struct {
	pool  []hopeful // the most hopeful first
	seen  map[*episode.Variant]bool
	stale bool

	evidence []*learned.Prediction
	inverse  mat.SymDense // of their covariance
	weights  mat.VecDense
}

type hopeful struct {
	variant *episode.Variant
	time    float64
}

func covariance(a, b *learned.Prediction) float64 {
	return kernelError*kernelError + variantError*variantError*math.Exp(-floats.Distance(a.Traits[:], b.Traits[:], 2)/reach)
}

func (g *guide) predicted(p *learned.Prediction) float64 { return math.Log(p.Seconds() / g.whole) }

// update fits a site's belief to its trials.
func (g *guide) update(site *site) {
	b := site.belief
	trials := slices.DeleteFunc(slices.Clone(site.timed[:min(len(site.timed), mostEvidence)]), func(t timed) bool { return t.time == failed })
	if b.stale, b.evidence = false, nil; len(trials) > 0 {
		between, errors := mat.NewSymDense(len(trials), nil), mat.NewVecDense(len(trials), nil)
		for i, t := range trials {
			b.evidence = append(b.evidence, g.Kernel(t.variant))
			for j, other := range b.evidence {
				between.SetSym(i, j, covariance(b.evidence[i], other))
			}
			between.SetSym(i, i, between.At(i, i)+noise*noise/t.count)
			errors.SetVec(i, t.time-g.predicted(b.evidence[i]))
		}
		var factors mat.Cholesky
		b.inverse.Reset()
		b.weights.Reset()
		if !factors.Factorize(between) || factors.InverseTo(&b.inverse) != nil || factors.SolveVecTo(&b.weights, errors) != nil {
			b.evidence = nil // the traits are not numbers, and the model alone decides
		}
	}
	for i, h := range b.pool {
		b.pool[i].time = g.hope(b, h.variant)
	}
}

// hope returns a time that a variant might well have.
func (g *guide) hope(b *belief, v *episode.Variant) float64 {
	p := g.Kernel(v)
	mean, variance := g.predicted(p), covariance(p, p)
	if len(b.evidence) > 0 {
		likeness := mat.NewVecDense(len(b.evidence), nil)
		for i, other := range b.evidence {
			likeness.SetVec(i, covariance(p, other))
		}
		mean, variance = mean+mat.Dot(likeness, &b.weights), variance-mat.Inner(likeness, &b.inverse, likeness)
	}
	return mean - hope*math.Sqrt(max(variance, 0))
}

// breed adds about so many variants to a kernel's pool: mutations of the hopeful and
// of the fastest, by the policy's moves and by random ones.
func (s *Search) breed(b *branch, kernel, count int) {
	g, site := s.guide, b.sites[kernel]
	if site.belief == nil {
		first := b.start.Kernels[kernel]
		site.belief = &belief{pool: []hopeful{{variant: first}}, seen: map[*episode.Variant]bool{first: true}, stale: true}
	}
	belief := site.belief
	if belief.stale {
		g.update(site)
	}
	byTime := func(a, b hopeful) int { return cmp.Compare(a.time, b.time) }
	slices.SortStableFunc(belief.pool, byTime)
	for range count {
		parent := belief.pool[rank(s.rng, len(belief.pool), 0.85)].variant
		if len(site.timed) > 0 && s.rng.IntN(3) == 0 {
			parent = site.timed[rank(s.rng, len(site.timed), 0.5)].variant
		}
		at := b.start.With(kernel, parent)
		for range 1 + rank(s.rng, 3, 0.4) {
			next := mutate(s.rng, at, kernel, func(at *episode.State) episode.Move {
				if s.rng.IntN(3) == 0 {
					return g.Draw(at)
				}
				return s.randomMove(at)
			})
			if next == nil {
				continue
			}
			if at = next; !belief.seen[at.Kernels[kernel]] {
				h := hopeful{at.Kernels[kernel], g.hope(belief, at.Kernels[kernel])}
				place, _ := slices.BinarySearchFunc(belief.pool, h, byTime)
				belief.seen[h.variant], belief.pool = true, slices.Insert(belief.pool, place, h)
			}
		}
	}
	belief.pool = belief.pool[:min(len(belief.pool), poolSize)]
}

// promise breeds in each kernel of a branch, and returns the most hopeful of their untried variants, and its time.
func (s *Search) promise(b *branch, brood int) (state *episode.State, time float64) {
	state, time = b.start, b.rest
	whole := s.guide.Plan(b.start).Seconds()
	for i, site := range b.sites {
		s.breed(b, i, int(math.Ceil(float64(brood)*s.guide.Kernel(b.start.Kernels[i]).Seconds()/whole)))
		pool := site.belief.pool
		h := pool[max(slices.IndexFunc(pool, func(h hopeful) bool { return !site.asked[h.variant] }), 0)]
		state, time = state.With(i, h.variant), time+math.Exp(h.time)
	}
	return state, time
}

// propose returns the most hopeful plan of any outline. It first opens an outline that the policy thinks likely.
func (s *Search) propose() (*branch, *episode.State) {
	g, leader := s.guide, s.branches[0]
	if ranked := s.ranked(); len(ranked) > 0 {
		leader = ranked[0]
	}
	opened := 1
	if _, known := g.flips[leader]; !known {
		g.flips[leader], opened = g.Flips(leader.start), firstFlips
	}
	for ; opened > 0 && len(g.flips[leader]) > 0; opened, g.flips[leader] = opened-1, g.flips[leader][1:] {
		flip := g.flips[leader][0]
		if other := flip.At.Step(flip.Move); other != nil && other.IsWhollyArranged() && g.Plan(other).Seconds() < 1.5*g.whole {
			s.promise(s.branch(other), g.brood/2)
		}
	}
	var best *branch
	least := math.Inf(1)
	for _, b := range s.branches {
		if _, time := s.promise(b, 0); best == nil || time < least {
			best, least = b, time
		}
	}
	brood := g.brood
	if best.sites[0].belief == nil || len(best.sites[0].belief.seen) < brood {
		brood *= 3
	}
	state, _ := s.promise(best, brood)
	return best, state
}
