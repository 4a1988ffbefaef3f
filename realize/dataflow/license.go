package dataflow

// Every rewrite by laws, be it a summary, a form or a collected line, states a claim
// and passes through [Program.license]. A rewrite is as safe as reordering when
//
//   - its error is small against each result's own terms, by proof or by its guard,
//   - the bound on that error fits the budget, and
//   - its fidelity meets the demand of whatever its results go on to.
//
// The first is the algebra's to establish; the other two are decided here. Before
// that, the rewrite must be in the class that the laws declare for its kind.

import (
	"errors"
	"fmt"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize/directive"
)

// errUnsafe is the kind of refusal for a rewrite that the budget allows, but the program
// around it does not. No planner takes one. A plan that names one keeps its stages and
// their names, and yields the values as written.
var errUnsafe = errors.New("unsafe")

func unsafe(format string, args ...any) error {
	return directive.Refuse(errUnsafe, format, args...)
}

// A claim is what a rewrite says of the values that it changes in one stage.
type claim struct {
	stage    *ir.Stage    // whose contract applies
	changes  []*ir.Tensor // of the source, where the difference first shows or would be handed on
	drift    float64
	fidelity properties.Fidelity
	narrows  bool
}

// license says why a rewrite with these claims may not be taken, or returns nil.
func (p *Program) license(claims ...claim) error {
	for _, c := range claims {
		if c.narrows && !p.Contracts.Of(c.stage).Narrows() {
			return directive.OverBudget("only an explicit drift budget allows a narrower type")
		}
		if err := p.Contracts.covers(c.drift, c.stage); err != nil {
			return err
		}
	}
	for _, c := range claims {
		if c.fidelity == properties.KeepsExactness {
			continue
		}
		for _, t := range c.changes {
			if d := p.demands()(t); d.Fidelity > c.fidelity {
				return unsafe("its value goes on to %s on line %d, where no drift is small", describeDemand(d), d.Stage.Span().Line())
			}
		}
	}
	return nil
}

func describeDemand(d algebra.Demand) string {
	switch {
	case d.Op.IsComparison():
		return "a comparison"
	case d.Fidelity == properties.KeepsExactness:
		return "a jump, " + d.Op.String()
	}
	return "the edge of the domain of " + d.Op.String()
}

// licenseForm is [Program.license] for a form of a fold.
func (p *Program) licenseForm(form algebra.Form, fold *ir.Stage) error {
	if err := p.Analysis().LicenseForm(form, fold); err != nil || form.Exact {
		return err
	}
	claims := []claim{{fold, outputsOf(fold), form.Drift, form.Fidelity, form.Narrows}}
	for _, s := range form.Through {
		claims = append(claims, claim{stage: s})
	}
	return p.license(claims...)
}

// licenseSummary is [Program.license] for a chain's summary, in the blocks that a kernel starts with.
func (p *Program) licenseSummary(c *algebra.Chain) error {
	if err := p.Analysis().LicenseSummary(c); err != nil {
		return err
	}
	blocks := 1
	if c.Summary.Fragile { // its bound is a multiple of the length of a block, even of a lone one
		extent := max(c.Folds[0].Loops[c.Axes[0]].Hi.Nominal(), 1)
		block := (&Rewrite{Folds: c.Folds, Drift: c.Summary.Drift, contracts: p.Contracts}).LongestBlock(extent)
		blocks = (extent + block - 1) / block
	}
	var claims []claim
	for _, fold := range c.Folds {
		claims = append(claims, claim{stage: fold, changes: outputsOf(fold), drift: c.Summary.Drift(fold, blocks, 1), fidelity: c.Fidelity(fold)})
	}
	for _, s := range c.Between {
		claims = append(claims, claim{stage: s})
	}
	if err := p.license(claims...); err != nil || !c.Summary.AsWritten {
		return err
	}
	return unsafe("its derivation loses accuracy where no guard sees")
}

func outputsOf(s *ir.Stage) []*ir.Tensor {
	tensors := make([]*ir.Tensor, len(s.Outputs))
	for i, out := range s.Outputs {
		tensors[i] = out.Tensor
	}
	return tensors
}

// overrides reports whether a step is to be taken despite a refusal, so as
// to yield the values as written. If so, it notes that for the account.
func overrides(g *Graph, step directive.Step, refusal error) bool {
	if !g.Given || !errors.Is(refusal, errUnsafe) {
		return false
	}
	g.Voided = append(g.Voided, fmt.Sprintf("%s: %v", step, refusal))
	return true
}
