package algebra

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/algebra/internal/scan"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
	"github.com/lawloom/lawloom/properties"
)

// nestForms returns the forms of a loop nest, which are its scans.
func (a *Algebra) nestForms(g *form.Graph, s *ir.Stage) (forms []Form) {
	for _, way := range []scan.Way{scan.Rows, scan.Chunks} {
		if other := way.OfNest(scan.Nest{Stage: s, Book: a.book, Graph: g, Merge: a.mergeOf}); other != nil {
			forms = append(forms, Form{Name: string(way), BoundedEquiv: other.BoundedEquiv, Exact: other.Exact, citations: other.Citations})
		}
	}
	return forms
}

// IsRecurrence reports whether a loop nest is a scan as written: a loop carries a state by a
// step that merges, and another statement in that loop reads each state.
func (an *Analysis) IsRecurrence(s *ir.Stage) bool {
	for i := range s.Statements {
		st := &s.Statements[i]
		carriers := ir.LoopSet(1<<len(st.Loops)-1) &^ ir.LoopsOf(st.Index...)
		if carriers.Len() != 1 || st.Scatter != nil || st.While {
			continue
		}
		reads := func(other ir.Statement) bool {
			inside := other.Tensor != st.Tensor && poly.Shared(other.Place, st.Place) > form.List(carriers)[0]
			return inside && rules.Contains(other.Value, func(e *ir.Expr) bool { return e.Tensor == st.Tensor })
		}
		step := rules.Replace(st.Value, map[ir.Key]*ir.Expr{st.Element().Key(): ir.Acc(st.Tensor.Type, 0)}, nil)
		if !slices.ContainsFunc(s.Statements, reads) || rules.Contains(step, func(e *ir.Expr) bool { return e.Tensor != nil && s.Defines(e.Tensor) }) {
			continue
		}
		fold := &ir.Stage{Loops: st.Loops, Outputs: []ir.Output{{Tensor: st.Tensor, Index: st.Index, Value: step, Init: ir.Const(st.Tensor.Type, 0)}}}
		if step.UsesAcc() && an.algebra.Of(fold).merge() != nil {
			return true
		}
	}
	return false
}

// Recurrence returns the profile of such a nest.
func (an *Analysis) Recurrence(s *ir.Stage) *Profile {
	return an.algebra.complete(scanProfile(group{an, []*ir.Stage{s}}))
}

// mergeOf returns a fold, or its widening, with a merge that has no drift. Or it returns nil.
func (a *Algebra) mergeOf(s *ir.Stage) (*ir.Stage, *properties.Mergeable, rules.Citations) {
	f := a.Of(s)
	if w := f.Widened; w != nil && w.Merge.Exact {
		return w.Stage, w.Merge, f.citations()
	}
	return s, f.Mergeable, f.citations()
}
