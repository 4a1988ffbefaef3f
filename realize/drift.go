package realize

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// A Drift is what a schedule has spent of the drift budget on one op of the source.
type Drift struct {
	Source ir.Source
	Bound  float64
}

// Drifts lists the ops that were rewritten by laws. The others have drift 0:
// no order of the same terms has a worse bound than their sequence.
func (s *Schedule) Drifts() []Drift {
	drifts := slices.Clone(s.spent)
	for _, k := range s.Kernels() {
		for _, r := range k.rewrites() {
			for _, fold := range r.folds {
				if !r.void {
					drifts = append(drifts, Drift{sourceOf(fold), r.drift(fold, k.Pieces(StreamAxis), k.Parts())})
				}
			}
		}
	}
	return drifts
}

func sourceOf(s *ir.Stage) ir.Source {
	if len(s.Sources) == 0 {
		return ir.Source{}
	}
	return s.Sources[0]
}

// Account says what the schedule has spent of its budgets, and which rewrites
// they refused. It is written as comments of a plan.
func (s *Schedule) Account() string {
	var out strings.Builder
	sp := s.space
	if fmt.Fprintf(&out, "// spent %d bytes of workspace", s.Workspace()); sp.Budget.Memory > 0 {
		fmt.Fprintf(&out, ", of %d", sp.Budget.Memory)
	}
	out.WriteString("\n")
	drifts := s.Drifts()
	slices.SortStableFunc(drifts, func(a, b Drift) int { return a.Source.Span.Line() - b.Source.Span.Line() })
	for _, d := range drifts {
		fmt.Fprintf(&out, "// spent a drift of %.2g on line %d\n", d.Bound, d.Source.Span.Line())
	}
	for _, step := range s.voided {
		fmt.Fprintf(&out, "// runs as written despite %s\n", step)
	}
	for r, refusal := range sp.derivedRewrites {
		if refusal != nil {
			fmt.Fprintf(&out, "// refused %s, on line %d: %v\n", r.Step, r.Stages[0].Span().Line(), refusal)
		}
	}
	return out.String()
}

// covers says why the budget does not allow a rewrite that adds that much drift to a stage, or returns nil.
func (b Budget) covers(drift float64, s *ir.Stage) error {
	t := s.Outputs[0].Tensor.Type
	budget, allowed := b.contractOf(s).Budget(t)
	if !allowed {
		return overBudget("drift %s allows no rewrite by laws", b.contractOf(s))
	}
	if t.IsFloat() && !(drift <= budget) {
		return overBudget("its drift of %.2g is over the budget of %.2g", drift, budget)
	}
	return nil
}

// contractOf returns the contract of a stage's op, or that of an op inlined into it that must keep its bits.
func (b Budget) contractOf(s *ir.Stage) properties.Contract {
	for _, source := range s.Sources {
		if c := b.DriftAt[source.Span]; !c.Reorders() {
			return c
		}
	}
	if c, ok := b.DriftAt[s.Span()]; ok {
		return c
	}
	return b.Drift
}
