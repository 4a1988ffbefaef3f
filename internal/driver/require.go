package driver

import (
	"errors"
	"slices"

	"github.com/lawloom/lawloom/classify"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
)

// requirements lists what the policies require of the ops and regions that they select.
func requirements(theory *properties.Theory, report *classify.Report) (all []realize.Requirement) {
	for _, p := range theory.Policies {
		for _, realization := range p.Require {
			for _, ops := range report.Selected(p, realization) {
				all = append(all, realize.Requirement{Realization: realization, Policy: p, Ops: ops})
			}
		}
	}
	return all
}

// opsOf returns the ops and statements that a graph's stages came from.
func opsOf(g *ir.Graph) (ops []diag.Span) {
	for _, s := range g.Stages {
		ops = append(ops, s.Span())
		for _, st := range s.Statements {
			ops = append(ops, st.Source.Span)
		}
	}
	return ops
}

// A placement is where [Rewrite] has planned an op, and why it then left it alone, if it did.
type placement struct {
	region *ir.Graph
	err    error
}

// checkPlacements returns the error for a requirement that no plan has seen to, since its ops were not rewritten together.
func checkPlacements(file *mlir.File, entry string, theory *properties.Theory, form string, placed map[diag.Span]placement) error {
	if !slices.ContainsFunc(theory.Policies, func(p *properties.Policy) bool { return len(p.Require) > 0 }) {
		return nil
	}
	survey, err := file.Survey(entry)
	if err != nil {
		return err
	}
	report, computes := classify.Graphs(theory, survey.Graphs...), map[int]bool{}
	for _, op := range report.Ops {
		computes[op.Line] = true
	}
	for _, r := range requirements(theory, report) {
		ops := slices.DeleteFunc(slices.Clone(r.Ops), func(op diag.Span) bool { return !computes[op.Line()] })
		for _, op := range ops {
			switch at := placed[op]; {
			case at.err != nil:
				return r.Lost(op, at.err)
			case at.region == nil:
				return r.Lost(op, errors.New("this op cannot be rewritten; without the policy, a remark says why"))
			case at.region != placed[ops[0]].region:
				return r.Lost(op, errors.New("something that cannot be rewritten stands between its ops"))
			case form == ToLinalg && r.Realization == properties.NothingStored && len(ops) > 1:
				return r.Lost(op, errors.New("the form linalg fuses nothing"))
			}
		}
	}
	return nil
}
