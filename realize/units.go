package realize

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/directive"
)

// A Unit is one stage, or all that an application of laws has made of some.
type Unit struct {
	// Steps run for each block of an axis. Axes holds the loop of each along it, or -1.
	Steps []*ir.Stage
	Axes  []int
	Block int
	// Stages run once, afterwards.
	Stages []*ir.Stage
	// Fallback defines its outputs again if an element of Finite is not, or if
	// every condition in one list of Uncovered is >= 0.
	Uncovered [][]ir.Affine
	Finite    []*ir.Tensor
	Fallback  []*ir.Stage
}

// AfterLaws returns the program as the laws of a complete schedule leave it,
// before anything is inlined or fused: the graph that has its ports, and its
// units in order. There are none if the schedule applies no law.
func (s *Schedule) AfterLaws() (g *ir.Graph, units []Unit, err error) {
	laws := slices.DeleteFunc(slices.Clone(s.rewrites), func(step directive.Step) bool {
		v, _ := verbOf(step) // it has been taken
		return v.phase != applyingLaws
	})
	if len(laws) == 0 {
		return s.Graph.Source, nil, nil
	}
	early := s.space.Start()
	for _, step := range laws {
		if err := early.Do(step); err != nil {
			return nil, nil, err
		}
	}
	for _, n := range early.Graph.Nodes() {
		if n == n.Unit()[0] {
			units = append(units, Unit{})
		}
		u := &units[len(units)-1]
		switch n.Role {
		case dataflow.Blockwise:
			u.Steps, u.Axes = append(u.Steps, n.Stage), append(u.Axes, n.Axis)
		case dataflow.AsWritten:
			u.Finite, u.Fallback, u.Block = n.Rewrite.Finite, append(u.Fallback, n.Stage), s.Kernels.Holding(n.Name).Block
			if n.Axis >= 0 {
				u.Uncovered = n.Rewrite.Uncovered(n.Stage.Loops[n.Axis].Hi, u.Block)
			}
		default:
			u.Stages = append(u.Stages, n.Stage)
		}
	}
	return s.Graph.Source, units, nil
}
