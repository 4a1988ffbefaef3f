package search

// The guided search. In each kernel, the cost model's errors are taken for a
// Gaussian process over its own traits. So a trial corrects the predictions of
// the variants that are like it, and leaves more doubt about those that are not.
// The next trial is of the variant whose time could well be least.

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/lawloom/lawloom/costpolicy/internal/episode"
	"github.com/lawloom/lawloom/costpolicy/internal/learned"
)

const (
	// The standard deviations of the cost model's error for a whole kernel, of its error for one variant, and of a measurement.
	kernelError, variantError, noise = 0.06, 0.07, 0.04
	// reach is the distance between traits at which errors are little alike.
	reach = 2.0
	// hope is how many standard deviations faster than expected a variant is hoped to be.
	hope = 1.0
	// hopeless is the predicted slow-down at which an outline is not tried.
	hopeless = 1.3
)

const (
	mostEvidence = 48  // trials of one kernel, the fastest
	poolSize     = 400 // variants of one kernel
)

type guide struct {
	*learned.Agent
	brood int
	whole float64 // the predicted seconds of the start
}

func newGuide(model *learned.Model, start *episode.State, brood int) *guide {
	g := &guide{Agent: model.Agent(), brood: brood}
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

func (g *guide) predicted(v *episode.Variant) float64 {
	return math.Log(v.Runs * g.Kernel(v).Seconds() / g.whole)
}

// update fits a site's belief to its trials.
func (g *guide) update(site *Site) {
	b := site.belief
	trials := slices.DeleteFunc(slices.Clone(site.Timed[:min(len(site.Timed), mostEvidence)]), Timed.Failed)
	if b.stale, b.evidence = false, nil; len(trials) > 0 {
		between, errors := mat.NewSymDense(len(trials), nil), mat.NewVecDense(len(trials), nil)
		for i, t := range trials {
			b.evidence = append(b.evidence, g.Kernel(t.Variant))
			for j, other := range b.evidence {
				between.SetSym(i, j, covariance(b.evidence[i], other))
			}
			between.SetSym(i, i, between.At(i, i)+t.doubt()*t.doubt())
			errors.SetVec(i, t.Time-g.predicted(t.Variant))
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
	mean, variance := g.predicted(v), covariance(p, p)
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
func (s *Search) breed(b *Branch, kernel, count int) {
	g, site := s.guide, b.Sites[kernel]
	if site.belief == nil {
		first := b.Start.Kernels[kernel]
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
		if len(site.Timed) > 0 && s.rng.IntN(3) == 0 {
			parent = site.Timed[rank(s.rng, len(site.Timed), 0.5)].Variant
		}
		at := b.Start.With(kernel, parent)
		for range 1 + rank(s.rng, 3, 0.4) {
			next := mutate(s.rng, at, kernel, func(at *episode.State) episode.Move {
				if s.rng.IntN(3) == 0 {
					move, _, _ := g.Draw(at, s.rng)
					return move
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

// mostHopeful returns that untried variant of a class, or else the fastest.
func (s *Search) mostHopeful(b *Branch, class int) *episode.Variant {
	site := b.Sites[class]
	for range 2 {
		if i := slices.IndexFunc(site.belief.pool, func(h hopeful) bool { return !site.asked[h.variant] }); i >= 0 {
			return site.belief.pool[i].variant
		}
		s.breed(b, class, mostAtOnce)
	}
	return b.fastest(class)
}

// promise breeds in each class of a branch, by its time, and returns the time of a call that their untried variants let it hope for.
func (s *Search) promise(b *Branch, brood int) float64 {
	if b.tried > 0 && b != s.branches[0] && slices.ContainsFunc(b.Sites, func(site *Site) bool { return len(site.Timed) > 0 && site.Timed[0].Failed() }) {
		return math.Inf(1)
	}
	time := cmp.Or(b.rest, s.branches[0].rest)
	for class, site := range b.Sites {
		count := 0.0
		if share := b.Share(class); share >= slight && brood > 0 {
			count = float64(brood)*math.Sqrt(share) + 2*min(b.size(class), mostAtOnce)
		}
		s.breed(b, class, int(count))
		pool := site.belief.pool
		time += b.size(class) * math.Exp(pool[max(slices.IndexFunc(pool, func(h hopeful) bool { return !site.asked[h.variant] }), 0)].time)
	}
	return time
}

// propose returns the most hopeful outline, or now and then a new one that the cost model does not rule out.
func (s *Search) propose() *Branch {
	g, leader := s.guide, s.branches[0]
	if ranked := s.ranked(); len(ranked) > 0 {
		leader = ranked[0]
	}
	var best *Branch
	if s.mayFlip() {
		if b := s.flipped(leader); b != nil && g.Plan(b.Start).Seconds() < hopeless*g.Plan(leader.Start).Seconds() {
			best = b
		}
	}
	if best == nil {
		best = slices.MinFunc(s.branches, func(a, b *Branch) int { return cmp.Compare(s.promise(a, 0), s.promise(b, 0)) })
	}
	s.promise(best, g.brood)
	return best
}
