package realize

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/kernel"
)

// Drifts lists the ops that were rewritten by laws. The others have drift 0:
// no order of the same terms has a worse bound than their sequence.
func (s *Schedule) Drifts() []dataflow.Drift {
	drifts := slices.Clone(s.Graph.Spent)
	for _, k := range s.Kernels.InOrder() {
		for _, r := range k.Rewrites() {
			for _, fold := range r.Folds {
				if !r.Void {
					drifts = append(drifts, dataflow.Drift{Source: dataflow.SourceOf(fold), Bound: r.Drift(fold, k.Pieces(kernel.StreamAxis), k.Parts())})
				}
			}
		}
	}
	return drifts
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
	slices.SortStableFunc(drifts, func(a, b dataflow.Drift) int { return a.Source.Span.Line() - b.Source.Span.Line() })
	for _, d := range drifts {
		fmt.Fprintf(&out, "// spent a drift of %.2g on line %d\n", d.Bound, d.Source.Span.Line())
	}
	for _, step := range s.Graph.Voided {
		fmt.Fprintf(&out, "// runs as written despite %s\n", step)
	}
	for r, refusal := range sp.Program.AllOffers {
		if refusal != nil {
			fmt.Fprintf(&out, "// refused %s, on line %d: %v\n", r.Step, r.Stages[0].Span().Line(), refusal)
		}
	}
	return out.String()
}
