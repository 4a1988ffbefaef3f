package algebra

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/draft"
	"github.com/lawloom/lawloom/algebra/internal/factor"
	"github.com/lawloom/lawloom/algebra/internal/fold"
	"github.com/lawloom/lawloom/algebra/internal/narrow"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/algebra/internal/window"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// A Form is a way to compute a fold with less work than as written. Its drift
// is against that fold, and says nothing of a form of one of its own stages.
type Form struct {
	Name string
	*properties.BoundedEquiv
	Narrows bool // whether operands are rounded to a narrower type
	Exact   bool // whether every bit of the result is as written

	trail rules.Trail
}

// A derivation returns a form with the declarations that allow it, or nil.
type derivation func(*draft.Fold) (*properties.BoundedEquiv, rules.Trail)

type staticForm struct {
	name    string
	derive  derivation
	narrows bool
}

// staticForms lists the forms that need to know a fold's sizes.
var staticForms = append([]staticForm{
	{name: "winograd2", derive: winograd(2)},
	{name: "winograd4", derive: winograd(4)},
	{name: "separable", derive: window.Separate},
}, dotForms()...)

func dotForms() (forms []staticForm) {
	for _, op := range ir.Dots() {
		derive := func(f *draft.Fold) (*properties.BoundedEquiv, rules.Trail) { return narrow.Form(f, op) }
		forms = append(forms, staticForm{op.Info().Dot.Form, derive, op.Info().Dot.Elem.IsFloat()})
	}
	return forms
}

func winograd(tile int) derivation {
	return func(f *draft.Fold) (*properties.BoundedEquiv, rules.Trail) { return window.Winograd(f, tile) }
}

// Forms returns the other forms of a stage in normal form, whatever their drift.
// Each saves operations or strided reads, but may be slower for the tensors that it adds.
// They are those of the default contract.
func (a *Algebra) Forms(s *ir.Stage) []Form { return a.FormsUnder(properties.Contract{}, s) }

// FormsUnder is [Algebra.Forms] with guards that are as lenient as a contract's budget allows.
func (a *Algebra) FormsUnder(contract properties.Contract, s *ir.Stage) (forms []Form) {
	if len(s.Outputs) != 1 || len(s.Checks) > 0 || s.Reductions() == 0 || !s.IsRegular() {
		return nil
	}
	steps, _ := fold.Forms(a.book, s)
	if steps == nil || !steps[0].Commutes {
		return nil
	}
	f := &draft.Fold{Form: steps[0], Stage: s, Book: a.book}
	f.Budget, _ = contract.Budget(f.Type())
	if factored, trail := factor.Factor(a.book, s, f.Form); factored != nil {
		forms = append(forms, Form{Name: "factored", BoundedEquiv: factored, Exact: f.Exact, trail: trail})
	}
	unsized := func(l ir.Loop) bool { return !l.Hi.IsFixed() || l.Hi.Const < 1 }
	if slices.ContainsFunc(s.Loops, unsized) || len(s.Loops)+draft.SpareLoops > ir.MaxLoops {
		return forms
	}
	for _, row := range staticForms {
		if other, trail := row.derive(f); other != nil {
			forms = append(forms, Form{Name: row.name, BoundedEquiv: other, Narrows: row.narrows, Exact: f.Exact, trail: trail})
		}
	}
	return forms
}
