package algebra

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/form/bylaw"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/indexed"
)

// lawForms returns the forms that the theory's indexed laws give a fold or a map. Each has its law's name.
func (a *Algebra) lawForms(f *form.Fold) (forms []Form) {
	for _, law := range a.book.Theory.Indexed {
		if other, _ := a.lawForm(f, law); other != nil {
			forms = append(forms, *other)
		}
	}
	return forms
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
