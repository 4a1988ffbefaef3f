package algebra

import (
	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/algebra/internal/scan"
	"github.com/lawloom/lawloom/ir"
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

// mergeOf returns a fold, or its widening, with a merge that has no drift. Or it returns nil.
func (a *Algebra) mergeOf(s *ir.Stage) (*ir.Stage, *properties.Mergeable, rules.Citations) {
	f := a.Of(s)
	if w := f.Widened; w != nil && w.Merge.Exact {
		return w.Stage, w.Merge, f.citations()
	}
	return s, f.Mergeable, f.citations()
}
