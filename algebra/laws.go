package algebra

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/form/bylaw"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/properties/indexed"
)

// lawForms returns the forms that the theory's indexed laws give a stage. Each has its law's name.
func (a *Algebra) lawForms(g *form.Graph, contract properties.Contract, s *ir.Stage) (forms []Form) {
	if len(a.book.Theory.Indexed) == 0 {
		return nil
	}
	f := a.lawFold(g, contract, s)
	for i := 0; f != nil && i < len(a.book.Theory.Indexed); i++ {
		if other, _ := a.lawForm(f, a.book.Theory.Indexed[i]); other != nil {
			if s.IsNest() {
				other.Boxed = f.Stage
			}
			forms = append(forms, *other)
		}
	}
	return forms
}

// lawFold is [Algebra.foldOf] that also takes a triangular loop nest.
func (a *Algebra) lawFold(g *form.Graph, contract properties.Contract, s *ir.Stage) *form.Fold {
	if s.IsNest() {
		if s = bylaw.Boxed(a.book, s); s == nil {
			return nil
		}
	}
	return a.foldOf(g, contract, s)
}

func (a *Algebra) lawForm(f *form.Fold, law *indexed.Law) (*Form, bylaw.Miss) {
	all := a.book.Theory.Indexed
	if slices.ContainsFunc(derivations, func(row derivation) bool { return row.name == law.Name }) ||
		slices.ContainsFunc(all[:slices.Index(all, law)], func(earlier *indexed.Law) bool { return earlier.Name == law.Name }) {
		return nil, bylaw.Miss{Progress: 1, Reason: func() string { return "another form has its name, by which a plan would call it" }}
	}
	other, citations, miss := bylaw.Form(f, law)
	if other == nil {
		return nil, miss
	}
	return &Form{Name: law.Name, BoundedEquiv: other, Exact: law.Exact && len(other.Finite) == 0, ByLaw: true, citations: citations}, miss
}

// savesWork reports whether a form of a stage has fewer operations than the stages that it stands for.
func (f Form) savesWork(s *ir.Stage) bool {
	return CostOf(f.Stages).Work < CostOf(append(slices.Clip(f.Through), s)).Work
}
