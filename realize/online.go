package realize

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/ir"
)

func onlineStep(c *algebra.Chain) Step {
	step := Step{Verb: "online", Loops: []Cut{{Loop: c.Axes[0]}}}
	for _, fold := range c.Folds {
		step.Names = append(step.Names, fold.Name())
	}
	return step
}

// online replaces a chain's folds by its summary. The folds stay behind it as
// written, for the tiles whose guard fails.
func (s *Schedule) online(step Step) error {
	chains := s.space.chains()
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
	r := &rewrite{online: true, folds: c.Folds, finite: c.Summary.Finite, drift: c.Summary.Drift, join: c.Summary.Join}
	refusal := s.space.licenseSummary(c)
	if r.void = s.overrides(step, refusal); refusal != nil && !r.void {
		return refusal
	}
	var folds []*Node
	for _, stage := range c.Folds {
		n := s.named[stage.Name()]
		if n == nil || n.Stage != stage {
			return fmt.Errorf("%s has been rewritten already", stage.Name())
		}
		folds = append(folds, n)
	}
	between := s.between(folds)
	if s.feedsItself(slices.Concat(folds, between)) || slices.ContainsFunc(between, func(n *Node) bool { return !s.canInline(n) }) {
		return errors.New("what lies between these reductions cannot be recomputed")
	}

	var read []*ir.Tensor
	var fallback []*Node
	for i, n := range folds {
		stage := n.Stage
		for _, m := range slices.Backward(between) {
			stage = substitute(stage, m.Stage)
		}
		fallback = append(fallback, fallbackNode(n, stage, c.Axes[i]))
		read = append(read, n.inputs...)
		s.remove(n)
	}
	for _, step := range c.Summary.Steps {
		r.nodes = append(r.nodes, &Node{Stage: step.Stage, role: blockwise, axis: step.Axis})
	}
	for _, stage := range c.Summary.Finish {
		r.nodes = append(r.nodes, &Node{Stage: stage, role: finishing, axis: -1})
	}
	r.nodes = append(r.nodes, fallback...)
	s.install(r)
	s.sweep(read)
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
func (s *Schedule) between(folds []*Node) []*Node {
	depends := map[*Node]bool{}
	for _, n := range folds {
		depends[n] = true
	}
	s.Nodes()
	first := slices.MinFunc(folds, func(a, b *Node) int { return a.position - b.position }).position
	var between []*Node
	var visit func(*Node) bool
	visit = func(n *Node) bool {
		found := false
		for _, p := range s.Producers(n) {
			if _, seen := depends[p]; !seen && p.position > first {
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
