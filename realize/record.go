package realize

import (
	"cmp"
	"slices"

	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/kernel"
)

// Plan returns the steps that lead to the schedule.
func (s *Schedule) Plan() Plan {
	plan := slices.Concat(s.space.sizes, s.rewrites)
	for _, k := range s.Kernels.InOrder() {
		plan = append(plan, StepsOf(k)...)
	}
	return plan
}

// Rewrites returns the steps of the plan that come before any kernel is formed.
func (s *Schedule) Rewrites() Plan { return s.rewrites }

// StepsOf returns the steps that form the kernel.
func StepsOf(k *kernel.Kernel) Plan {
	fuse := directive.Step{Verb: "fuse"}
	for _, node := range k.Nodes() {
		if node.Role == dataflow.Ordinary || node == node.Rewrite.Nodes[0] {
			fuse.Names = append(fuse.Names, node.Name)
		}
	}
	steps := slices.Concat([]directive.Step{fuse}, k.Log)
	if n := k.Streamed(); n != nil {
		steps = append(steps, directive.On("stream", n.Name, directive.Cut{Loop: n.StreamLoop, Size: k.Block}))
	}
	if len(k.Grid) > 0 {
		steps = append(steps, directive.On("tile", k.Root().Name, k.Grid...))
	}
	if n := k.Streamed(); k.Parts() > 1 {
		steps = append(steps, directive.On("splitk", n.Name, directive.Cut{Loop: n.StreamLoop, Size: k.PartSize()}))
	}
	if k.Skips {
		steps = append(steps, directive.On("skip", cmp.Or(k.Streamed(), k.Root()).Name))
	}
	var copies []directive.Step
	for _, n := range k.Nests {
		if n.IsCopy() {
			copies = append(copies, shapeSteps(n)...)
			continue
		}
		steps = append(steps, shapeSteps(n)...)
		for _, p := range n.Packs {
			steps = append(steps, directive.Step{Verb: "pack", Names: []string{n.Name, p.From.Name}})
		}
		steps, copies = append(steps, copies...), nil
	}
	for _, n := range k.Nests {
		if n.Nontemporal {
			steps = append(steps, directive.On("nontemporal", n.Name))
		}
		for _, t := range n.Prefetches {
			steps = append(steps, directive.Step{Verb: "prefetch", Names: []string{n.Name, t.Name}})
		}
	}
	return steps
}

// shapeSteps returns the steps that give a nest its shape.
func shapeSteps(n *kernel.Nest) []directive.Step {
	var steps []directive.Step
	add := func(verb string, loops []directive.Cut) {
		if len(loops) > 0 {
			steps = append(steps, directive.On(verb, n.Name, loops...))
		}
	}
	var order, lane, unroll []directive.Cut
	if !slices.Equal(n.Order, n.PlainShape().Order) {
		for _, l := range n.Order {
			order = append(order, directive.Cut{Loop: l})
		}
	}
	if n.Lane >= 0 {
		lane = []directive.Cut{{Loop: n.Lane}}
	}
	for l, copies := range n.Unroll {
		if copies > 1 {
			unroll = append(unroll, directive.Cut{Loop: l, Size: copies})
		}
	}
	add("interchange", order)
	add("vectorize", lane)
	add("unroll", unroll)
	return steps
}
