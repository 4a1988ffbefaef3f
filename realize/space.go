// Package realize is the space of legal plans for a graph, and a plan as loop IR.
//
// A [Plan] is a list of steps. [Space.Apply] takes them one by one onto a
// [Schedule], and refuses any step that the derived properties and the
// [Budget] do not license; [Schedule.Loops] then writes the code. Steps come in
// three phases: rewrites by laws, choices of what to store, and the grouping
// of stages into [Kernel]s with their tiles and [Nest]s. The empty plan is
// legal, and runs each stage as written.
//
// Nothing here says which plan is good. That is package costpolicy, which
// drives the same steps through the methods of Schedule and Kernel.
package realize

import (
	"errors"
	"slices"
	"sync"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize/internal/coalesce"
)

// A Budget is what a plan may spend.
type Budget struct {
	Drift properties.Contract
	// DriftAt takes the place of Drift for the ops that it lists.
	DriftAt map[diag.Span]properties.Contract
	Memory  int // bytes of workspace, or 0 for no limit
	// Prefer leans the choice among legal plans, and makes none legal.
	Prefer []properties.Preference
}

// A Space is a graph with everything that decides which plans are legal for it.
// It is not safe for concurrent use.
type Space struct {
	Target ir.Target
	Budget Budget

	graph *ir.Graph
	*derived
	edges *edges
}

// NewSpace returns the plans of a graph in normal form. Its sizes may be symbols.
func NewSpace(g *ir.Graph, theory *properties.Theory, target ir.Target, budget Budget) (*Space, error) {
	if len(g.Skipped) > 0 {
		return nil, diag.Errorf(g.Skipped[0].Source.Span, "cannot compile %s: %s", g.Skipped[0].Source.Op, g.Skipped[0].Reason)
	}
	for _, s := range g.Stages {
		for _, t := range s.Inputs() {
			if t.Elided && t.Data == nil {
				return nil, diag.Errorf(s.Span(), "cannot compile without the elided constant %s", t)
			}
		}
	}
	g, laws := coalesce.Graph(g), algebra.New(theory)
	chains := sync.OnceValue(func() []*algebra.Chain {
		return slices.DeleteFunc(laws.Chains(g), func(c *algebra.Chain) bool { return c.Summary == nil })
	})
	demands := sync.OnceValue(func() func(*ir.Tensor) algebra.Demand { return laws.Demands(g) })
	e := edgesOf(g)
	return newSpace(g, e, &derived{g, e, laws, chains, demands, map[*ir.Stage][]algebra.Form{}, map[*ir.Stage]*algebra.Facts{}, map[*ir.Expr]*ir.Expr{}}, target, budget), nil
}

func newSpace(g *ir.Graph, e *edges, d *derived, target ir.Target, budget Budget) *Space {
	return &Space{Target: target, Budget: budget, graph: g, derived: d, edges: e}
}

// Apply returns the schedule that a plan describes, or the first step that is not legal.
func (sp *Space) Apply(plan Plan) (*Schedule, error) {
	s := sp.Start()
	s.given = true
	for _, step := range plan {
		if err := s.Do(step); err != nil {
			return nil, diag.Errorf(step.span, "%s: %w", step, err)
		}
	}
	if err := s.complete(); err != nil {
		return nil, err
	}
	if need := s.Workspace(); sp.Budget.Memory > 0 && need > sp.Budget.Memory {
		return nil, overBudget("the plan needs %d bytes of workspace, and the memory budget is %d", need, sp.Budget.Memory)
	}
	return s, nil
}

// A Rewrite is a step that applies laws, with what it replaces.
type Rewrite struct {
	Step   Step
	Stages []*ir.Stage
}

// Rewrites lists the steps that apply laws to the graph safely, and within the drift
// budget. Those that replace the same stage exclude each other.
func (sp *Space) Rewrites() []Rewrite {
	var rewrites []Rewrite
	for r, refusal := range sp.derivedRewrites {
		if refusal == nil {
			rewrites = append(rewrites, r)
		}
	}
	return rewrites
}

// derivedRewrites yields each rewrite that the laws allow, and why no planner may take it.
func (sp *Space) derivedRewrites(yield func(Rewrite, error) bool) {
	for _, c := range sp.chains() {
		if !yield(Rewrite{onlineStep(c), c.Folds}, sp.licenseSummary(c)) {
			return
		}
	}
	for _, s := range sp.graph.Stages {
		for _, form := range sp.forms(s) {
			refusal := sp.licenseForm(form, s)
			if refusal == nil && form.Futile {
				refusal = errors.New("its guard would fail on these constants")
			}
			if !yield(Rewrite{Step{Verb: "replace", Names: []string{s.Name(), form.Name}}, []*ir.Stage{s}}, refusal) {
				return
			}
		}
	}
}

// derived is a whole graph and what the algebra has found of it. Its parts share it.
type derived struct {
	whole      *ir.Graph
	wholeEdges *edges
	algebra    *algebra.Algebra
	chains     func() []*algebra.Chain
	demands    func() func(*ir.Tensor) algebra.Demand
	formsOf    map[*ir.Stage][]algebra.Form
	factsOf    map[*ir.Stage]*algebra.Facts
	expanded   map[*ir.Expr]*ir.Expr
}

func (sp *Space) forms(s *ir.Stage) []algebra.Form {
	if _, asked := sp.formsOf[s]; !asked {
		sp.formsOf[s] = sp.algebra.FormsUnder(sp.Budget.contractOf(s), s)
	}
	return sp.formsOf[s]
}

func (d *derived) facts(s *ir.Stage) *algebra.Facts {
	if d.factsOf[s] == nil {
		d.factsOf[s] = d.algebra.Of(s)
	}
	return d.factsOf[s]
}
