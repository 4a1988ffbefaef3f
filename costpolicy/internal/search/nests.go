package search

// A loop nest has no arrangement, and no model knows its time. Its steps are
// mutated as they stand, and a mutation that its dependences refuse is dropped.

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/costpolicy/internal/episode"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/kernel"
	"github.com/lawloom/lawloom/realize/polyhedral"
)

// A nestSite is the search in one loop nest.
type nestSite struct {
	name  string
	bare  *kernel.Kernel
	start []directive.Step
	timed []timedSteps // the fastest first
	asked map[string]bool
}

type timedSteps struct {
	steps []directive.Step
	time  float64
}

func nestSites(state *episode.State) (sites []*nestSite) {
	plan, fresh := state.Plan(), state.Planner().Space.Start()
	for _, node := range fresh.Graph.Nodes() {
		if !node.Stage.IsNest() || node.IsConstant() {
			continue
		}
		if bare, err := fresh.Kernels.Group(node); err == nil {
			n := &nestSite{name: node.Name, bare: bare, asked: map[string]bool{}}
			n.start = slices.DeleteFunc(slices.Clone(plan), func(step directive.Step) bool { return !n.owns(step) })
			sites = append(sites, n)
		}
	}
	return sites
}

func (n *nestSite) owns(step directive.Step) bool {
	return strings.HasPrefix(step.Names[0], n.name+":s")
}

// replace returns a plan with other steps for the nest.
func (n *nestSite) replace(plan realize.Plan, steps []directive.Step) realize.Plan {
	plan = slices.DeleteFunc(plan, n.owns)
	at := slices.IndexFunc(plan, func(step directive.Step) bool {
		return step.Verb == "fuse" && slices.Equal(step.Names, []string{n.name})
	})
	if at < 0 {
		return plan
	}
	return slices.Insert(plan, at+1, steps...)
}

func (n *nestSite) tell(steps []directive.Step, time float64) {
	n.timed = append(n.timed, timedSteps{steps, time})
	slices.SortStableFunc(n.timed, func(a, b timedSteps) int { return cmp.Compare(a.time, b.time) })
}

func (n *nestSite) best() []directive.Step {
	if len(n.timed) == 0 {
		return n.start
	}
	return n.timed[0].steps
}

// next returns an untried mutation of some fast steps, or else the fastest.
func (n *nestSite) next(rng *rand.Rand) []directive.Step {
	for range attempts / 4 {
		steps := n.start
		if len(n.timed) > 0 {
			steps = n.timed[rank(rng, len(n.timed), 0.3)].steps
		}
		steps = n.mutate(rng, slices.Clone(steps))
		if key := fmt.Sprint(steps); !n.asked[key] {
			if n.asked[key] = true; n.after(steps) != nil {
				return steps
			}
		}
	}
	return n.best()
}

// after returns the statements after some steps, or nil if one is refused.
func (n *nestSite) after(steps []directive.Step) *polyhedral.Schedule {
	k := n.bare.Clone()
	for _, step := range steps {
		if realize.Take(k, step) != nil {
			return nil
		}
	}
	return k.Statements
}

// mutate resizes a tile, drops a step, or adds one.
func (n *nestSite) mutate(rng *rand.Rand, steps []directive.Step) []directive.Step {
	sized := weighted(rng, steps, func(step directive.Step) float64 {
		if step.Verb == "tile" || step.Verb == "unroll" {
			return float64(len(step.Loops))
		}
		return 0
	})
	switch draw := rng.Float64(); {
	case draw < 0.65 && sized >= 0:
		step := &steps[sized]
		step.Loops = slices.Clone(step.Loops)
		cut := &step.Loops[rng.IntN(len(step.Loops))]
		quarters := []int{1, 2, 3, 6, 8, 16}
		if step.Verb == "unroll" {
			quarters = quarters[1:5]
		}
		cut.Size = max((cut.Size*quarters[rng.IntN(len(quarters))]+2)/4, 1)
		return steps
	case draw < 0.75 && len(steps) > 0:
		i := rng.IntN(len(steps))
		return slices.Delete(steps, i, i+1)
	}
	statements := n.after(steps).Inside(nil, -1)
	i := weighted(rng, statements, func(s *polyhedral.Statement) float64 { return float64(s.Depth() * s.Depth()) })
	if i < 0 {
		return steps
	}
	loop := rng.IntN(statements[i].Depth())
	added := []directive.Step{
		{Verb: "parallelize", Loops: []directive.Cut{{Loop: loop}}},
		{Verb: "vectorize", Loops: []directive.Cut{{Loop: loop}}},
		{Verb: "interchange", Loops: []directive.Cut{{Loop: loop + 1}, {Loop: loop}}},
		{Verb: "unroll", Loops: []directive.Cut{{Loop: loop, Size: 2 << rng.IntN(2)}}},
		{Verb: "tile", Loops: []directive.Cut{{Loop: loop, Size: 16 << rng.IntN(5)}}},
	}[rng.IntN(5)]
	added.Names = []string{statements[i].Name}
	return append(steps, added)
}
