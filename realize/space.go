// Package realize is the space of legal plans for a graph, and a plan as loop IR.
//
// A [Plan] is a list of steps. [Space.Apply] takes them one by one onto a
// [Schedule], and refuses any step that the derived properties, the dependences
// and the [Budget] do not license; [Schedule.Loops] then writes the code. Steps
// come in phases: rewrites by laws and choices of what to store or recompute, which are
// package dataflow's, and the forming of kernels, which is package kernel's. One
// table, in steps.go, lists them all. The empty plan is legal, and runs each stage as written.
//
// Nothing here says which plan is good. That is package costpolicy.
package realize

import (
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/internal/coalesce"
)

// A Budget is what a plan may spend.
type Budget struct {
	Drift properties.Contract
	// DriftAt takes the place of Drift for the ops that it lists.
	DriftAt map[diag.Span]properties.Contract
	Memory  int // bytes of workspace, or 0 for no limit
	// Prefer leans the choice among legal plans, and makes none legal.
	Prefer  []properties.Preference
	Require []Requirement
}

// A Space is a graph with everything that decides which plans are legal for it.
// It is not safe for concurrent use.
type Space struct {
	Target  ir.Target
	Budget  Budget
	Program *dataflow.Program

	duties *duties
	sizes  Plan // what its plans start with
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
	return NewSpaceOfAny(g, theory, target, budget), nil
}

// NewSpaceOfAny is [NewSpace] for plans that are not to be run, so the graph may skip ops and elide constants.
func NewSpaceOfAny(g *ir.Graph, theory *properties.Theory, target ir.Target, budget Budget) *Space {
	p := dataflow.NewProgram(coalesce.Graph(g), theory, dataflow.Contracts{Default: budget.Drift, At: budget.DriftAt})
	return &Space{target, budget, p, dutiesOf(p, budget.Require), sizesOf(g)}
}

// Around returns the space of [dataflow.Program.Around].
func (sp *Space) Around(stages []*ir.Stage, neighbours bool) *Space {
	return &Space{sp.Target, sp.Budget, sp.Program.Around(stages, neighbours), sp.duties, nil}
}

// Apply returns the schedule that a plan describes, or the first step that is not legal.
func (sp *Space) Apply(plan Plan) (*Schedule, error) {
	s := sp.Start()
	s.Graph.Given = true
	for _, step := range plan {
		if err := s.Do(step); err != nil {
			return nil, diag.Errorf(step.Span, "%s: %w", step, err)
		}
	}
	if err := s.Kernels.Complete(); err != nil {
		return nil, err
	}
	if need := s.Workspace(); sp.Budget.Memory > 0 && need > sp.Budget.Memory {
		return nil, directive.OverBudget("the plan needs %d bytes of workspace, and the memory budget is %d", need, sp.Budget.Memory)
	}
	if err := s.checkRequirements(); err != nil {
		return nil, err
	}
	return s, nil
}
