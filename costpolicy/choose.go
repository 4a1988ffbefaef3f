// Package costpolicy chooses among legal plans.
//
// [Choose] searches a [realize.Space] with an analytic model of the machine and
// measures nothing. It takes steps only through package realize, so it can
// prefer a plan but never make one legal. The search goes phase by phase: which
// laws to apply, what to store, which stages to fuse, and for each kernel its
// lanes, register tiles, packing and cache tiles.
package costpolicy

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
)

// Choose returns the plan that the model expects to be fastest within the budgets.
func Choose(space *realize.Space) (realize.Plan, error) {
	_, bytes := space.Start().Work()
	base := planner{model: model{Target: space.Target, programBytes: bytes, shapes: map[string]timedShape{}}, cheap: cheapWork, lanes: map[string]int{}}
	for _, wish := range space.Budget.Prefer {
		switch wish {
		case properties.PreferMemory:
			base.price = frugal
		case properties.PreferRecompute:
			base.cheap = largestInlined
		case properties.PreferStore:
			base.cheap = 0
		case properties.PreferLatency:
		}
	}
	p := base.under(base.tariff)
	rewrites := p.chooseRewrites(space)
	schedule, _, err := p.plan(space, rewrites)
	if err == nil && space.Budget.Memory > 0 && schedule.Workspace() > space.Budget.Memory {
		schedule, err = p.fit(space, rewrites, schedule.Workspace())
	}
	if err != nil {
		return nil, err
	}
	return schedule.Plan(), nil
}

type planner struct {
	model
	cheap float64 // the most issue slots of a value that each of its readers computes for itself

	// What has been found for each signature.
	arranged map[string]choice
	lanes    map[string]int
}

// plan takes some rewrites, and chooses the rest. It returns the schedule and its cost.
func (p *planner) plan(space *realize.Space, rewrites []realize.Step) (*realize.Schedule, float64, error) {
	s, err := p.store(space, rewrites)
	if err != nil {
		return nil, 0, err
	}
	cost, err := p.formKernels(s)
	return s, cost, err
}

// store takes some rewrites, and chooses what is stored and how.
func (p *planner) store(space *realize.Space, rewrites []realize.Step) (*realize.Schedule, error) {
	s := space.Start()
	for _, step := range rewrites {
		if err := s.Do(step); err != nil {
			return nil, err
		}
	}
	p.chooseStorage(s)
	p.chooseLayouts(s)
	return s, nil
}

// points returns the size of a stage's domain.
func points(s *ir.Stage) float64 {
	n := 1.0
	for l := range s.Loops {
		n *= float64(s.Length(l))
	}
	return n
}

// elements returns the size of a tensor.
func elements(t *ir.Tensor) float64 {
	n := 1.0
	for _, size := range t.Shape {
		n *= float64(size.Nominal())
	}
	return n
}

func bytesOf(t *ir.Tensor) float64 { return elements(t) * float64(t.Type.Size()) }

func ceilDiv(a, b int) int { return (a + b - 1) / b }
