// Package analytic chooses a plan by a model of the machine, and measures nothing.
//
// The search goes phase by phase: which laws to apply, what to store, which
// stages to fuse, and for each kernel its lanes, register tiles, packing and
// cache tiles. [Planner.Schedule] does all that. [Planner.Outline] also lists the
// decisions that it came to, and lets a caller answer them otherwise; an
// [Arrangement] is the choices within one kernel, for a caller to change.
package analytic

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/kernel"
)

// A Planner plans one space, and remembers what it has found. It is not safe for concurrent use.
type Planner struct {
	*planner
	Space           *realize.Space
	rewrites        func() []directive.Step
	advisedRewrites map[*Advice][]directive.Step
}

// New returns the planner of a space.
func New(space *realize.Space) *Planner {
	_, bytes := space.Start().Work()
	base := planner{model: model{Target: space.Target, programBytes: bytes, shapes: map[string]timedShape{}, sites: map[*kernel.Hull]*site{}}, cheap: cheapWork, lanes: map[string]laneChoice{}, gains: map[string]float64{}, nests: map[*dataflow.Node]float64{}}
	base.kinds, base.settings = map[string]int{}, map[setting]int{}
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
	return &Planner{p, space, sync.OnceValue(func() []directive.Step { return p.chooseRewrites(space) }), map[*Advice][]directive.Step{}}
}

// ProgramBytes returns the size of the arguments, constants and results.
func (p *Planner) ProgramBytes() float64 { return p.programBytes }

// Schedule returns the one that the model expects to be fastest within the budgets.
func (p *Planner) Schedule() (*realize.Schedule, error) {
	if prefersRecompute(p.Space) {
		// What the second caches do not hold is not stored, if some plan can do without.
		budget := cmp.Or(p.Space.Budget.Memory, math.MaxInt)
		if s := p.divideRecomputing(p.Space, p.rewrites(), min(budget, 2*p.L2*p.Threads)); s != nil {
			return s, nil
		}
	}
	s, _, err := p.plan(p.Space, p.rewrites())
	if err == nil {
		s = p.orRecomputed(p.planner, s)
	}
	if err == nil && p.exceedsMemory(s) {
		return p.fit(p.Space, p.rewrites(), s.Workspace())
	}
	return s, err
}

// Laws returns a schedule that has only the steps that apply laws. The advice may be nil.
func (p *Planner) Laws(advice *Advice) (*realize.Schedule, error) {
	s := p.Space.Start()
	for _, step := range p.rewritesAfter(advice) {
		if err := s.Do(step); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (p *Planner) exceedsMemory(s *realize.Schedule) bool {
	return p.Space.Budget.Memory > 0 && s.Workspace() > p.Space.Budget.Memory
}

type planner struct {
	model
	largest int     // unless it is 0, the bytes of a tensor beyond which it is computed again for readers that cannot share it
	cheap   float64 // the most issue slots of a value that each of its readers computes for itself
	// onlyTime is set while kernels are formed just to cost them, so that those of constants can be left out.
	onlyTime bool

	// What has been found for each signature.
	arranged map[string]timedArrangement
	lanes    map[string]laneChoice
	kinds    map[string]int
	settings map[setting]int // the kind of each

	nests map[*dataflow.Node]float64 // the cycles of each loop nest that has been committed
	gains map[string]float64         // the speed-up of each rewrite that has been costed, by its step

	inquiry
}

// plan takes some rewrites, and chooses the rest. It returns the schedule and its cost.
func (p *planner) plan(space *realize.Space, rewrites []directive.Step) (*realize.Schedule, float64, error) {
	s, err := p.store(space, rewrites)
	if err != nil {
		return nil, 0, err
	}
	kernels, err := p.formKernels(s)
	return s, costOf(kernels), err
}

func prefersRecompute(space *realize.Space) bool {
	return slices.Contains(space.Budget.Prefer, properties.PreferRecompute)
}

var errNothingToRecompute = errors.New("nothing is recomputed")

// store takes some rewrites, and chooses what is stored and how.
func (p *planner) store(space *realize.Space, rewrites []directive.Step) (*realize.Schedule, error) {
	s := space.Start()
	for _, step := range rewrites {
		if err := s.Do(step); err != nil {
			return nil, err
		}
	}
	p.chooseStorage(s)
	if !p.asWritten {
		p.chooseLayouts(s)
		p.sampleFolds(s)
	}
	if p.largest > 0 {
		// Without copies, only a preference for recomputing has anything new to try.
		if found, copied := p.recompute(s, p.largest); !copied && (!found || !prefersRecompute(space)) {
			return nil, errNothingToRecompute
		}
	}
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

// BytesOf returns the size of a tensor, at the typical values of its symbols.
func BytesOf(t *ir.Tensor) float64 { return elements(t) * float64(t.Type.Size()) }

func ceilDiv(a, b int) int { return (a + b - 1) / b }
