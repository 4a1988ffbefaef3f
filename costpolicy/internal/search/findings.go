package search

// What the trials have shown: the time of each variant of each kind of kernel, and from those of each outline.

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/lawloom/lawloom/costpolicy/internal/episode"
)

// A Branch is an outline, and the search in each class of its kernels.
type Branch struct {
	Start *episode.State
	Sites []*Site
	rest  float64 // the share of the kernels that have no site
	tried int
	flips []flip // nil until one is wanted
}

// A Site is the search in one kind of kernel, or in one hull of a loop nest. Branches share it.
type Site struct {
	Timed  []Timed // the fastest first
	asked  map[*episode.Variant]bool
	belief *belief // if there is a guide
}

// Timed is a variant, and the time of one kernel that takes it.
type Timed struct {
	Variant *episode.Variant
	Time    float64
	samples []float64 // in order
}

// Failed reports whether the variant has only been in trials that did.
func (t Timed) Failed() bool { return t.Time == failed }

// Branches returns them all, that of the start first.
func (s *Search) Branches() []*Branch { return s.branches }

// branch returns that of a state's outline.
func (s *Search) branch(state *episode.State) *Branch {
	if i := slices.IndexFunc(s.branches, func(b *Branch) bool { return b.Start.Outline == state.Outline }); i >= 0 {
		return s.branches[i]
	}
	b := &Branch{Start: state.Reconsider(0)}
	for _, v := range state.Kernels {
		if s.sites[v.Family()] == nil {
			s.sites[v.Family()] = &Site{asked: map[*episode.Variant]bool{}}
		}
		b.Sites = append(b.Sites, s.sites[v.Family()])
	}
	s.branches = append(s.branches, b)
	return b
}

// Find returns the time of a variant, if it has one.
func (site *Site) Find(v *episode.Variant) (time float64, ok bool) {
	if i := slices.IndexFunc(site.Timed, func(t Timed) bool { return t.Variant == v }); i >= 0 {
		return site.Timed[i].Time, !site.Timed[i].Failed()
	}
	return 0, false
}

// fastest returns a class's best variant so far.
func (b *Branch) fastest(class int) *episode.Variant {
	if timed := b.Sites[class].Timed; len(timed) > 0 && !timed[0].Failed() {
		return timed[0].Variant
	}
	return b.Start.Kernels[class]
}

func (b *Branch) size(class int) float64 { return float64(len(b.Start.Outline.Classes[class])) }

// Share returns the part of a call that a class takes as it starts: as measured, or else by the analytic model.
func (b *Branch) Share(class int) float64 {
	if time, ok := b.Sites[class].Find(b.Start.Kernels[class]); ok {
		return b.size(class) * math.Exp(time)
	}
	return b.Start.SecondsOf(class) / b.Start.Seconds()
}

// timedTogether yields each class of kernels alone, and the hulls of each loop nest together.
func (b *Branch) timedTogether(yield func(classes []int) bool) {
	var together []int
	for class, all := 0, b.Start.Outline.Classes; class < len(all); class++ {
		if together = append(together, class); class+1 < len(all) && all[class][0].Outer != nil && all[class+1][0].Outer == all[class][0].Outer {
			continue
		}
		if !yield(together) {
			return
		}
		together = nil
	}
}

// Tell takes a trial's speed-up over the start, and the shares of its kernels if it has several.
func (s *Search) Tell(t *Trial, speedup float64, shares map[string]float64) {
	t.Speedup, s.told = speedup, append(s.told, t)
	b := t.branch
	if speedup > 0 && shares != nil {
		speedup = t.byControls(speedup, shares)
	}
	rest := 1 / speedup
	for classes := range b.timedTogether {
		for member, k := range b.Start.Outline.Classes[classes[0]] {
			time := -math.Log(speedup)
			if speedup == 0 {
				time = failed
			} else if shares != nil {
				time += math.Log(max(shares[episode.TimedAs(k)], 1e-6))
			}
			rest -= math.Exp(time)
			for i, time := range t.apportion(classes, time) {
				b.Sites[classes[i]].tell(t.variant(classes[i], member), time)
			}
		}
	}
	if speedup > 0 && (b.rest == 0 || rest < b.rest) {
		b.rest = max(rest, 0)
	}
}

// A machine's speed drifts by more than most variants differ, and by more than a kernel's share of a call does. So the
// speed-up of a trial is best told by its controls: the kernels that are as they start, if there are this many and they take this share.
const fewestControls, leastControlled = 3, 0.1

// HasControls reports whether the kernels' times can be told without that of a whole call.
func (s *Search) HasControls() bool { return len(s.told) > 0 && s.branches[0].hasControls() }

// hasControls reports whether the branch has enough kernels to spare some.
func (b *Branch) hasControls() bool {
	kernels := 0.0
	for class := range b.Sites {
		if b.Share(class) >= slight {
			kernels += b.size(class)
		}
	}
	return kernels >= 3*fewestControls && !b.Start.HasHulls()
}

// byControls returns the speed-up at which a trial's controls take what they did before, or the measured one if it has too few.
func (t *Trial) byControls(measured float64, shares map[string]float64) float64 {
	var speedups, weights []float64
	for class, site := range t.branch.Sites {
		first := t.branch.Start.Kernels[class]
		time, timed := site.Find(first)
		for member, k := range t.branch.Start.Outline.Classes[class] {
			if share := shares[episode.TimedAs(k)]; timed && k.Outer == nil && share > 0 && t.variant(class, member) == first {
				speedups, weights = append(speedups, share/math.Exp(time)), append(weights, math.Sqrt(share))
			}
		}
	}
	if len(weights) < fewestControls || floats.Dot(weights, weights) < leastControlled {
		return measured
	}
	stat.SortWeighted(speedups, weights)
	return stat.Quantile(0.5, stat.Empirical, speedups, weights)
}

func (t *Trial) variant(class, member int) *episode.Variant {
	return t.variants[class][member%len(t.variants[class])]
}

// apportion divides a loop nest's time among its hulls. A variant that has been timed keeps
// its time, and those that are new have the rest, each its share by the analytic model.
func (t *Trial) apportion(classes []int, time float64) []float64 {
	if time == failed || len(classes) == 1 {
		return slices.Repeat([]float64{time}, len(classes))
	}
	times, known, cycles := make([]float64, len(classes)), 0.0, 0.0
	for i, class := range classes {
		v := t.variants[class][0]
		if earlier, ok := t.branch.Sites[class].Find(v); ok {
			times[i], known = earlier, known+math.Exp(earlier)
		} else {
			times[i], cycles = math.NaN(), cycles+v.Cycles*v.Runs
		}
	}
	for i, class := range classes {
		if v := t.variants[class][0]; cycles == 0 {
			times[i] += time - math.Log(known)
		} else if math.IsNaN(times[i]) {
			times[i] = math.Log(max(math.Exp(time)-known, 1e-6) * v.Cycles * v.Runs / cycles)
		}
	}
	return times
}

func (site *Site) tell(v *episode.Variant, time float64) {
	i := slices.IndexFunc(site.Timed, func(t Timed) bool { return t.Variant == v })
	if i < 0 {
		i, site.Timed = len(site.Timed), append(site.Timed, Timed{Variant: v, Time: failed})
	}
	if t := &site.Timed[i]; time != failed { // beside other samples, a failure is another kernel's
		t.samples = append(t.samples, time)
		slices.Sort(t.samples)
		t.Time = (t.samples[(len(t.samples)-1)/2] + t.samples[len(t.samples)/2]) / 2
	}
	slices.SortStableFunc(site.Timed, func(a, b Timed) int { return cmp.Compare(a.likely(), b.likely()) })
	if site.belief != nil {
		site.belief.stale = true
	}
}

// likely returns a time that allows for luck, which the best of many variants has had if it has few samples.
func (t Timed) likely() float64 { return t.Time + t.doubt() }

func (t Timed) doubt() float64 { return noise / math.Sqrt(float64(max(len(t.samples), 1))) }

// time returns the sum of the fastest variants, which is infinite until they have been measured.
func (b *Branch) time() float64 {
	total := b.rest
	if b.tried == 0 || total == 0 && len(b.Sites) == 0 {
		return math.Inf(1)
	}
	for class, site := range b.Sites {
		if len(site.Timed) == 0 {
			return math.Inf(1)
		}
		total += b.size(class) * math.Exp(site.Timed[0].likely())
	}
	return total
}

// ranked returns the branches that have been measured, the fastest first.
func (s *Search) ranked() []*Branch {
	measured := slices.DeleteFunc(slices.Clone(s.branches), func(b *Branch) bool { return math.IsInf(b.time(), 1) })
	slices.SortStableFunc(measured, func(a, b *Branch) int { return cmp.Compare(a.time(), b.time()) })
	return measured
}
