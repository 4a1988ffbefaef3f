package algebra

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// savingOf names how a form saves work, in the words of cheaper(…) in a law file.
// The forms that are not here save only a constant share.
var savingOf = map[string]string{
	"factored": "order", "regrouped": "order", "bypassed": "order",
	"separated": "separation", "unshifted": "separation",
	"scan": "scan", "chunked": "scan",
	"phases": "support", "band": "support", "gather": "support", "scatter": "support",
}

// A Saving is a form that needs less work than the stages that it stands for.
type Saving struct {
	Form
	Written []*ir.Stage // in the graph's order
}

// Savings returns the cheapest such form of each stage of a graph in normal form, unless a later
// one stands for that stage too. The profiles that are made after this call know of them.
func (an *Analysis) Savings() (savings []Saving) {
	g, covered := form.NewGraph(an.graph), map[*ir.Stage]bool{}
	an.cheaper = map[*ir.Stage][]Form{}
	for _, s := range slices.Backward(an.graph.Stages) {
		forms := an.algebra.forms(g, properties.Contract{}, s, func(name string) bool { return savingOf[name] != "" })
		forms = slices.DeleteFunc(forms, func(f Form) bool { return f.ByLaw && !f.savesWork(s) })
		forms = slices.DeleteFunc(forms, func(f Form) bool { return onlyFuses(f, s) })
		if an.cheaper[s] = forms; len(forms) == 0 || covered[s] {
			continue
		}
		var best Saving
		most := 0.0
		for i, f := range forms {
			written := standsFor(f, s)
			if saved := CostOf(written).Work - CostOf(f.Stages).Work; i == 0 || saved > most {
				best, most = Saving{f, written}, saved
			}
		}
		for _, s := range best.Written {
			covered[s] = true
		}
		savings = append(savings, best)
	}
	slices.Reverse(savings)
	return savings
}

// onlyFuses reports whether another order has all the points of a fold, and just does without the maps before it.
func onlyFuses(f Form, s *ir.Stage) bool {
	asLarge := func(own *ir.Stage) bool {
		return s.Reductions() != 0 && len(own.Loops) == len(s.Loops) && own.Reductions().Len() == s.Reductions().Len()
	}
	isFold := func(through *ir.Stage) bool { return !through.IsMap() }
	return savingOf[f.Name] == "order" && !slices.ContainsFunc(f.Through, isFold) && slices.ContainsFunc(f.Stages, asLarge)
}

func standsFor(f Form, s *ir.Stage) []*ir.Stage { return append(slices.Clip(f.Through), s) }

const onlyRegions = "it is asked only of regions"

// saves answers cheaper(…) of a stage.
func (an *Analysis) saves(s *ir.Stage, way string) Verdict {
	if an.cheaper == nil {
		return because(No, onlyRegions)
	}
	i := slices.IndexFunc(an.cheaper[s], func(f Form) bool { return savingOf[f.Name] == way })
	if i < 0 {
		return because(No, "no such form was derived")
	}
	f := an.cheaper[s][i]
	return Verdict{Status: Yes, why: func() *properties.Derivation {
		return &properties.Derivation{Claim: fmt.Sprintf("by the form %s, with a drift of %.2g", f.Name, f.Drift), Because: f.citations.Derivations()}
	}}
}

// Saving returns the profile of the stages that a saving stands for.
func (an *Analysis) Saving(saving Saving) *Profile {
	return an.algebra.complete(an.askingSaving(savingOf[saving.Name], saving.Written))
}

// askingSaving is [Analysis.Saving], but derives only what it is asked.
func (an *Analysis) askingSaving(way string, stages []*ir.Stage) *Profile {
	if way == "scan" {
		return scanProfile(group{an, stages})
	}
	g := group{an, stages}
	atom := func(f *properties.Formula) Verdict {
		if f.Kind == properties.Cheaper && f.Way != way {
			return because(No, "its cheapest form saves work in another way")
		}
		return g.atom(f)
	}
	return &Profile{atom: atom, property: func(name properties.Property) Verdict {
		alongOne := name == properties.PropertyMergeable || name == properties.PropertyStreamable
		if alongOne && len(slices.DeleteFunc(slices.Clone(stages), an.isMap)) > 1 {
			return because(No, "it folds along several axes in turn")
		}
		return g.property(name)
	}}
}

// scanProfile speaks of the recurrence that some stages are, so that a mask, a window and a loop get the same verdicts.
func scanProfile(g group) *Profile {
	const inTurn = "each result is made from the one before"
	return &Profile{property: func(name properties.Property) Verdict {
		switch name {
		case properties.PropertyStreamable:
			return because(Yes, inTurn)
		case properties.PropertyBoundedEquiv:
			return because(Yes, "its form has a bound")
		case properties.PropertyPreserve, properties.PropertyMergeable:
			return because(Unknown, "it is not asked of a scan")
		default:
			return because(No, inTurn)
		}
	}, atom: func(f *properties.Formula) Verdict {
		switch {
		case f.Kind == properties.BoundedState:
			return because(Yes, "it carries as much however long the axis")
		case f.Kind == properties.Cheaper && f.Way == "scan" && slices.ContainsFunc(g.stages, g.analysis.IsRecurrence):
			return because(Yes, "it is a recurrence whose steps merge")
		case f.Kind == properties.Folds || f.Kind == properties.Cheaper && f.Way == "scan":
			return g.atom(f)
		}
		return because(No, inTurn)
	}}
}
