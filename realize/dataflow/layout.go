package dataflow

import (
	"errors"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/directive"
)

// Layout has a tensor that kernels hand to each other stored with another dimension innermost.
func Layout(g *Graph, step directive.Step) error {
	switch t, inner := tensorNamed(g, step.Names[0]), step.Loops[0].Loop; {
	case t == nil:
		return directive.Invalid("no stage defines %s at this point of the plan", step.Names[0])
	case g.wholeEdges.results[t]:
		return errors.New("a result is row-major")
	case inner >= len(t.Shape):
		return directive.Invalid("%s has %d dimensions", t.Name, len(t.Shape))
	default:
		g.inner[t] = inner
		return nil
	}
}

// tensorNamed returns an output of a stage or an open input, or nil.
func tensorNamed(g *Graph, name string) *ir.Tensor {
	nodes := g.Nodes()
	if n := g.named[name]; n != nil && n.Stage.Name() == name {
		nodes = []*Node{n}
	}
	for _, n := range nodes {
		for _, t := range n.Inputs {
			if t.Name == name && g.IsOpen(t) {
				return t
			}
		}
		for _, out := range n.Stage.Outputs {
			if out.Tensor.Name == name {
				return out.Tensor
			}
		}
	}
	return nil
}

// IsOpen reports whether a tensor comes from another part of the graph, and has no layout yet.
func (g *Graph) IsOpen(t *ir.Tensor) bool {
	_, chosen := g.inner[t]
	return !chosen && g.producer[t] == nil && g.IsIntermediate(t)
}

// InnerOf returns the dimension of a tensor that is contiguous in memory.
func (g *Graph) InnerOf(t *ir.Tensor) int {
	if inner, chosen := g.inner[t]; chosen {
		return inner
	}
	return len(t.Shape) - 1
}
