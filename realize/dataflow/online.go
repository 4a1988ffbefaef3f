package dataflow

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/directive"
)

func onlineStep(c *algebra.Chain) directive.Step {
	step := directive.Step{Verb: "online", Loops: []directive.Cut{{Loop: c.Axes[0]}}}
	for _, fold := range c.Folds {
		step.Names = append(step.Names, fold.Name())
	}
	return step
}

// Online replaces a chain's folds by its summary. The folds stay behind it as
// written, for the tiles whose guard fails.
func Online(g *Graph, step directive.Step) error {
	chains := g.chains()
	i := slices.IndexFunc(chains, func(c *algebra.Chain) bool {
		own := onlineStep(c)
		return slices.Equal(own.Names, step.Names) && own.Loops[0] == step.Loops[0]
	})
	if i < 0 {
		return errors.New("no summary was derived for these reductions along that loop")
	}
	c := chains[i]
	if c.Summary.AsWritten {
		c = withoutDrift(c)
	}
	r := &Rewrite{Online: true, Folds: c.Folds, Finite: c.Summary.Finite, Drift: c.Summary.Drift, Join: c.Summary.Join}
	refusal := g.licenseSummary(c)
	if r.Void = overrides(g, step, refusal); refusal != nil && !r.Void {
		return refusal
	}
	var folds []*Node
	for _, stage := range c.Folds {
		n := g.named[stage.Name()]
		if n == nil || n.Stage != stage {
			return fmt.Errorf("%s has been rewritten already", stage.Name())
		}
		folds = append(folds, n)
	}
	between := between(g, folds)
	if g.Groups.FeedsItself(slices.Concat(folds, between)) || slices.ContainsFunc(between, func(n *Node) bool { return !canInline(g, n) }) {
		return errors.New("what lies between these reductions cannot be recomputed")
	}

	var read []*ir.Tensor
	var fallback []*Node
	for i, n := range folds {
		stage := n.Stage
		for _, m := range slices.Backward(between) {
			stage = substitute(stage, m.Stage)
		}
		fallback = append(fallback, fallbackNode(n.Name, stage, c.Axes[i]))
		read = append(read, n.Inputs...)
		g.remove(n)
	}
	for _, step := range c.Summary.Steps {
		r.Nodes = append(r.Nodes, &Node{Stage: step.Stage, Role: Blockwise, Axis: step.Axis})
	}
	for _, stage := range c.Summary.Finish {
		r.Nodes = append(r.Nodes, &Node{Stage: stage, Role: Finishing, Axis: -1})
	}
	r.Nodes = append(r.Nodes, fallback...)
	install(g, r)
	g.sweep(read)
	return nil
}

// withoutDrift returns a chain whose guard never holds, charged only for what then
// runs. It is never offered, but a stored plan may name it.
func withoutDrift(c *algebra.Chain) *algebra.Chain {
	chain, summary := *c, *c.Summary
	chain.Summary, summary.Drift = &summary, func(*ir.Stage, int, int) float64 { return 0 }
	return &chain
}

// between returns the other nodes on the paths from one fold to another, in order.
func between(g *Graph, folds []*Node) []*Node {
	depends := map[*Node]bool{}
	for _, n := range folds {
		depends[n] = true
	}
	g.Nodes()
	first := slices.MinFunc(folds, func(a, b *Node) int { return a.Position - b.Position }).Position
	var between []*Node
	var visit func(*Node) bool
	visit = func(n *Node) bool {
		found := false
		for _, p := range g.Producers(n) {
			if _, seen := depends[p]; !seen && p.Position > first {
				if depends[p] = visit(p); depends[p] {
					between = append(between, p)
				}
			}
			found = found || depends[p]
		}
		return found
	}
	for _, n := range folds {
		visit(n)
	}
	return between
}
