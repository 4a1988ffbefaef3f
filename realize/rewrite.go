package realize

import (
	"errors"
	"slices"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// A rewrite is an application of laws in a schedule: nodes that stand for some
// folds of the source, and always share a kernel. Laws hold over the reals, so
// each tile tests that its values are finite, and otherwise runs the folds as written.
type rewrite struct {
	online bool // whether it is a summary, with an axis to stream
	folds  []*ir.Stage
	nodes  []*Node // blockwise, then finishing, then asWritten
	finite []*ir.Tensor
	void   bool // whether it is unsafe where it stands, so that every tile runs as written
	drift  func(fold *ir.Stage, blocks, parts int) float64
	join   *properties.Join // or nil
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
	for _, fold := range r.folds {
		if err := s.space.Budget.covers(r.drift(fold, blocks, parts), fold); err != nil {
			return err
		}
	}
	return nil
}

// replace puts one of a fold's other forms in its place. A form that needs no
// guard is just other stages; otherwise its last stage is a rewrite.
func (s *Schedule) replace(step Step) error {
	n, err := s.node(step.Names[0])
	if err != nil {
		return err
	}
	if !slices.Contains(s.space.graph.Stages, n.Stage) || n.role != ordinary {
		return errors.New("the stage comes from a rewrite, and drift is bounded only against the source")
	}
	forms := s.space.forms(n.Stage)
	i := slices.IndexFunc(forms, func(f algebra.Form) bool { return f.Name == step.Names[1] })
	if i < 0 {
		return errors.New("no such form was derived for this stage")
	}
	form := forms[i]
	refusal := s.space.licenseForm(form, n.Stage)
	// A narrower type has no fallback. Its user has asked for it twice: by the budget and by the plan.
	void, insisted := len(form.Finite) > 0 && s.overrides(step, refusal), form.Narrows && s.given && errors.Is(refusal, errUnsafe)
	if refusal != nil && !void && !insisted {
		return refusal
	}
	stages, source, inputs := form.Stages, n.Stage, n.inputs
	r := &rewrite{folds: []*ir.Stage{source}, finite: form.Finite, void: void, drift: func(*ir.Stage, int, int) float64 { return form.Drift }}
	if last := len(stages) - 1; len(r.finite) > 0 {
		stages, r.nodes = stages[:last], []*Node{{Stage: stages[last], role: finishing, axis: -1}, fallbackNode(n, source, -1)}
	} else {
		s.spent = append(s.spent, Drift{sourceOf(source), form.Drift})
	}
	s.remove(n)
	for _, stage := range stages {
		s.add(&Node{Stage: stage, axis: -1, guards: slices.Contains(form.Guard, stage)})
	}
	s.install(r)
	s.sweep(inputs)
	return nil
}
