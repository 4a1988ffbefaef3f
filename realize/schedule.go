package realize

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/internal/codegen"
	"github.com/lawloom/lawloom/realize/kernel"
)

// A Schedule is a graph with the steps taken on it so far.
type Schedule struct {
	Graph   *dataflow.Graph
	Kernels *kernel.Set

	space    *Space
	phase    phase
	rewrites Plan // the steps that were taken on the graph
}

// Start returns the schedule of the empty plan.
func (sp *Space) Start() *Schedule {
	g := sp.Program.Start()
	return &Schedule{Graph: g, Kernels: kernel.NewSet(g, sp.Target.ISA), space: sp}
}

// Space returns the plans among which the schedule is one.
func (s *Schedule) Space() *Space { return s.space }

// Do takes one step, or says why it is not legal and changes nothing.
func (s *Schedule) Do(step directive.Step) error {
	v, err := verbOf(step)
	switch {
	case err != nil:
		return err
	case v.onSchedule != nil:
		return v.onSchedule(s, step)
	case v.phase < s.phase || v.phase < formingKernels && !s.Kernels.IsEmpty():
		return directive.Invalid("out of order: laws are applied first, then storage is chosen, then what to recompute, then kernels are formed")
	case v.onSet != nil:
		return v.onSet(s.Kernels, step)
	case v.onGraph != nil:
		if err = v.onGraph(s.Graph, step); err == nil {
			s.phase, s.rewrites = v.phase, append(s.rewrites, step)
		}
		return err
	}
	k, err := s.Kernels.Draft(step.Names[0])
	if err == nil {
		err = Take(k, step)
	}
	if err == nil {
		s.Kernels.Commit(k)
	}
	return err
}

// Take takes a step within a kernel, or says why it is not legal.
func Take(k *kernel.Kernel, step directive.Step) error {
	v, err := verbOf(step)
	if err != nil {
		return err
	}
	name, loops := step.Names[0], 0
	n, s := k.NestOf(name), k.StatementOf(name)
	switch {
	case s != nil && v.onStatement == nil:
		return directive.Invalid("this step does not apply to the statements of a loop nest")
	case s != nil:
		loops = s.Depth()
	case n == nil || v.onNest == nil:
		return directive.Invalid("there is no statement %s", name)
	default:
		loops = len(n.Extents)
	}
	for _, c := range step.Loops {
		if c.Loop >= loops {
			return directive.Invalid("%s has %d loops, and no d%d", name, loops, c.Loop)
		}
	}
	if s != nil {
		return k.Transform(s, step, v.onStatement)
	}
	return v.onNest(k, n, step)
}

// Loops returns the program that a complete schedule describes.
func (s *Schedule) Loops() *loop.Program { return codegen.Program(s.Kernels, s.space.Target) }

// LoopsByKernel returns the statements of that program's prologue or body that each kernel is.
func (s *Schedule) LoopsByKernel() map[*kernel.Kernel]loop.Block {
	return codegen.ByKernel(s.Kernels, s.space.Target)
}

// Workspace returns the peak memory of a call, besides its arguments, results and constants.
func (s *Schedule) Workspace() int { return s.Kernels.Workspace(s.space.Target.Threads) }

// A Variant is a complete schedule of a graph with symbols. It is right for all sizes, and meant for those within its limits.
type Variant struct {
	*Schedule
	Limits []Limit
	// Overrides has it run within its limits even where an earlier variant is meant to.
	Overrides bool
}

// A Limit is the most that the product of some sizes may be.
type Limit = codegen.Limit

// Loops returns the program of some variants, whose graphs differ only in the typical values of their symbols.
// A call runs the first that is meant for it and keeps the memory budget, or else the first that keeps the budget;
// the program assumes that there is one. Constants are laid out for the first, which waits for them most, and shared where the others can read them.
// It also returns the number of the variant that a call runs, in the program's symbols. Given originals, it has twins.
func Loops(variants []Variant, originals loop.Originals) (_ *loop.Program, which ir.Affine) {
	all := make([]codegen.Variant, len(variants))
	for i, v := range variants {
		all[i] = codegen.Variant{Kernels: v.Kernels, Limits: v.Limits, Overrides: v.Overrides}
	}
	return codegen.Variants(all, variants[0].space.Target, variants[0].space.Budget.Memory, originals)
}
