package learned

// A plan is chosen kernel by kernel. The cost networks advise the analytic model on the decisions
// about the graph. In each kind of kernel the policy then proposes moves, the likeliest first,
// and the cost networks score them. A kernel gets proposals in proportion to its time.

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/lawloom/lawloom/costpolicy/internal/analytic"
	"github.com/lawloom/lawloom/costpolicy/internal/episode"
)

// A kernel is changed for a gain that is still Margin after Caution standard deviations among the networks are taken off.
const (
	Caution = 1.5
	Margin  = 0.025
)

const (
	// Those for a decision about the graph. The networks' errors cancel between variants of one kernel, but not between other kernels.
	graphCaution, graphMargin = 2.0, 0.04
	// A program gets so many proposals for each class of kernels and once more, and a class no more than the second number.
	proposalsEach, mostProposals = 16, 96
	// worth is the gain for which a proposal is preferred to one that is e times as likely.
	worth = 0.015
	// setback is by how much a variant may be worse than the best, and still have its own moves proposed.
	setback = 0.02
	// shortKernel is the share of its time for waking the threads, from which a kernel is also scored on one.
	shortKernel = 0.02
	// considerable is the least share of a kernel's time for which a nest gets proposals.
	considerable = 0.1
	// mostBudgeted is how many changes are tried one by one, if together they are over the memory budget.
	mostBudgeted = 8
)

// Advice returns the cost networks as the analytic model's advisers.
func (a *Agent) Advice(p *analytic.Planner) *analytic.Advice {
	of := func(audit *analytic.Audit) (none analytic.Opinions) {
		if own := a.Audit(p, audit); strange*own.Strangeness < graphMargin {
			return own.Opinions
		}
		return none
	}
	return &analytic.Advice{Of: of, Caution: graphCaution, Margin: graphMargin}
}

// Refine returns a state with the best of the policy's proposals for each kernel, where that is clearly better.
func (a *Agent) Refine(start *episode.State) *episode.State {
	s, total, all := start, a.Plan(start).Seconds(), proposalsEach*float64(1+len(start.Kernels))
	saved := map[int]float64{}
	for class, v := range start.Kernels {
		if quota := all * s.Runs(class) * a.Kernel(v).Seconds() / total; quota >= 2 {
			if s = a.refine(s, class, int(min(quota, mostProposals))); s.Kernels[class] != v {
				saved[class] = s.Runs(class) * (a.Kernel(v).Seconds() - a.Kernel(s.Kernels[class]).Seconds())
			}
		}
	}
	if s.Fits(start) {
		return s
	}
	// Each test of the budget goes over the whole program, so only the largest gains get one.
	classes := slices.SortedFunc(maps.Keys(saved), func(x, y int) int { return cmp.Or(cmp.Compare(saved[y], saved[x]), x-y) })
	for _, class := range classes[:min(len(classes), mostBudgeted)] {
		if next := start.With(class, s.Kernels[class]); next.Fits(start) {
			start = next
		}
	}
	return start
}

// A proposal is a move that has not been made yet.
type proposal struct {
	from    *episode.State
	move    episode.Move
	promise float64
}

// refine is a best-first search through the variants of one kernel.
func (a *Agent) refine(best *episode.State, class, quota int) *episode.State {
	first, most := a.Kernel(best.Kernels[class]), 0.0
	start, seen := best, map[*episode.Variant]bool{best.Kernels[class]: true}
	var open []proposal // the most promising last
	propose := func(s *episode.State, gain float64) {
		for at := s.Revisit(class); !at.Done(); at = at.Step(episode.Move{}) {
			v, nest := at.Place()
			if share := v.Nests[nest].Share; nest == 0 || share >= considerable {
				for m, chance := range a.model.Actor.Chances(at, a.menu(at)) {
					open = append(open, proposal{at, m, gain + worth*math.Log(chance*share)})
				}
			}
		}
		slices.SortFunc(open, func(a, b proposal) int { return cmp.Compare(a.promise, b.promise) })
		open = open[max(len(open)-quota, 0):]
	}
	propose(best, 0)
	// The moves that lead to one thread each lose until the last, so no search by gains would come there.
	if v := start.Kernels[class]; v.Launch >= shortKernel && v.Untiled() != nil {
		if gain := a.Kernel(v.Untiled()).Gain(first, Caution); gain > most {
			best, most = start.With(class, v.Untiled()), gain
			propose(best, gain)
		}
	}
	for ; quota > 0 && len(open) > 0; quota-- {
		p := open[len(open)-1]
		open = open[:len(open)-1]
		next := p.from.StepFreely(p.move)
		if next == nil || seen[next.Kernels[class]] {
			continue
		}
		seen[next.Kernels[class]] = true
		gain := a.Kernel(next.Kernels[class]).Gain(first, Caution)
		if gain > most {
			best, most = next, gain
		}
		// To ask the policy costs as much as a proposal, so of the near misses only every other is followed.
		if gain > most-setback && quota > 2 && (best == next || len(seen)%2 == 0) {
			propose(next, gain)
		}
	}
	if most < Margin {
		return start
	}
	return best
}
