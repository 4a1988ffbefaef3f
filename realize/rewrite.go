package realize

import (
	"errors"
	"fmt"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// A rewrite is an application of laws in a schedule: nodes that stand for some
// folds of the source, and always share a kernel. Laws hold over the reals, so
// each tile tests that its values are finite, and otherwise runs the folds as written.
type rewrite struct {
	folds  []*ir.Stage
	nodes  []*Node // blockwise, then finishing, then asWritten
	finite []*ir.Tensor
	drift  func(blocks int) float64
	join   *properties.Join // or nil
}

// bound returns the rewrite's drift when its axis is cut into blocks, and those are divided into parts.
func (r *rewrite) bound(blocks, parts int) float64 {
	if parts > 1 {
		return r.join.Drift(blocks, parts)
	}
	return r.drift(blocks)
}

func fallbackNode(fold *Node, stage *ir.Stage, axis int) *Node {
	return &Node{Name: fold.Name + ".written", Stage: stage, role: asWritten, axis: axis, keepsProducts: true}
}

func (s *Schedule) install(r *rewrite) {
	for _, n := range r.nodes {
		n.rewrite = r
		s.add(n)
	}
}

// checkDrift refuses a rewrite whose error, so cut, is over the budget.
func (s *Schedule) checkDrift(r *rewrite, blocks, parts int) error {
	drift := r.bound(blocks, parts)
	for _, fold := range r.folds {
		t := fold.Outputs[0].Tensor.Type
		budget, allowed := s.space.Budget.Drift.Budget(t)
		if !allowed {
			return fmt.Errorf("drift %s allows no rewrite by laws", s.space.Budget.Drift)
		}
		if t.IsFloat() && !(drift <= budget) {
			return fmt.Errorf("its drift of %.2g is over the budget of %.2g", drift, budget)
		}
	}
	return nil
}

// factor replaces a fold over a product of many operands by a sequence of smaller folds.
func (s *Schedule) factor(step Step) error {
	n, err := s.node(step.Names[0])
	if err != nil {
		return err
	}
	form := s.factsOf(n).Factored
	if n.role != ordinary || form == nil {
		return errors.New("no factored form was derived for this stage")
	}
	last := len(form.Stages) - 1
	r := &rewrite{
		folds: []*ir.Stage{n.Stage}, finite: form.Finite, drift: func(int) float64 { return form.Drift },
		nodes: []*Node{{Stage: form.Stages[last], role: finishing, axis: -1}},
	}
	if err := s.checkDrift(r, 1, 1); err != nil {
		return err
	}
	if len(r.finite) > 0 {
		r.nodes = append(r.nodes, fallbackNode(n, n.Stage, -1))
	}
	s.remove(n)
	for _, stage := range form.Stages[:last] {
		s.add(&Node{Stage: stage, axis: -1})
	}
	s.install(r)
	return nil
}
