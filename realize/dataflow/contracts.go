package dataflow

import (
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize/directive"
)

// Contracts say how far the results of each op may drift.
type Contracts struct {
	Default properties.Contract
	At      map[diag.Span]properties.Contract // for the ops that have their own
}

// covers says why the budget does not allow a rewrite that adds that much drift to a stage, or returns nil.
func (b Contracts) covers(drift float64, s *ir.Stage) error {
	t := s.Outputs[0].Tensor.Type
	budget, allowed := b.Of(s).Budget(t)
	if !allowed {
		return directive.OverBudget("drift %s allows no rewrite by laws", b.Of(s))
	}
	if t.IsFloat() && !(drift <= budget) {
		return directive.OverBudget("its drift of %.2g is over the budget of %.2g", drift, budget)
	}
	return nil
}

// Of returns the contract of a stage's op, or that of an op inlined into it that must keep its bits.
func (b Contracts) Of(s *ir.Stage) properties.Contract {
	for _, source := range s.Sources {
		if c := b.At[source.Span]; !c.Reorders() {
			return c
		}
	}
	if c, ok := b.At[s.Span()]; ok {
		return c
	}
	return b.Default
}

// A Drift is what a schedule has spent of the drift budget on one op of the source.
type Drift struct {
	Source ir.Source
	Bound  float64
}

// SourceOf returns the op that a stage came from.
func SourceOf(s *ir.Stage) ir.Source {
	if len(s.Sources) == 0 {
		return ir.Source{}
	}
	return s.Sources[0]
}
