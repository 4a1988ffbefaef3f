package algebra

import (
	"slices"
	"sync"

	"github.com/lawloom/lawloom/algebra/internal/fold"
	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/form/factor"
	"github.com/lawloom/lawloom/algebra/internal/form/narrow"
	"github.com/lawloom/lawloom/algebra/internal/form/outer"
	"github.com/lawloom/lawloom/algebra/internal/form/window"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/algebra/internal/scan"
	"github.com/lawloom/lawloom/algebra/internal/support"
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
	ByLaw   bool // whether it is the right side of an indexed law
	// Boxed is a loop nest as a masked fold, which can run again tile by tile where a guard fails. It is nil for any other stage.
	Boxed *ir.Stage
	// Faster, unless it is empty, names a form that takes less work than this one, and more memory.
	Faster string

	citations rules.Citations
}

// A derivation is how one form is found.
type derivation struct {
	name string // in plans
	// derive returns the form with the declarations that allow it, or nil.
	derive  func(*form.Fold) (*properties.BoundedEquiv, rules.Citations)
	ofMaps  bool // whether it takes a map that follows folds, which has no Combiner, and no fold
	narrows bool
	// faster names a form of which this is a variant with more work and less memory. It is derived only beside that.
	faster string
}

// derivations lists the forms, in the order in which they are offered.
var derivations = append([]derivation{
	{name: "factored", derive: factor.Factor},
	{name: "regrouped", derive: factor.Regroup},
	{name: "regrouped", derive: factor.RegroupMap, ofMaps: true},
	{name: "bypassed", derive: factor.Bypass},
	{name: "separated", derive: outer.Separate},
	{name: "unshifted", derive: outer.Unshift, ofMaps: true},
	{name: "winograd2", derive: window.Winograd(2)},
	{name: "winograd4", derive: window.Winograd(4)},
	{name: "separable", derive: window.Separate},
	{name: string(scan.Rows), derive: scan.Rows.OfFold},
	{name: string(scan.Chunks), derive: scan.Chunks.OfFold},
	{name: "phases", derive: support.Phases},
	{name: "band", derive: support.Band},
	{name: "gather", derive: support.Gather},
	{name: "scatter", derive: support.Scatter},
}, slices.Concat(coarserScans(), dotProducts())...)

func coarserScans() (all []derivation) {
	for _, way := range scan.Coarser() {
		all = append(all, derivation{name: string(way), derive: way.OfFold, faster: string(scan.Chunks)})
	}
	return all
}

// dotProducts has a derivation for each dot product of the IR.
func dotProducts() (all []derivation) {
	for _, op := range ir.Dots() {
		derive := func(f *form.Fold) (*properties.BoundedEquiv, rules.Citations) { return narrow.Form(f, op) }
		all = append(all, derivation{name: op.Info().Dot.Form, derive: derive, narrows: op.Info().Dot.Elem.IsFloat()})
	}
	return all
}

// Forms returns the other forms of a stage in normal form, whatever their drift.
// Each saves operations or strided reads, but may be slower for the tensors that it adds.
// They are those of the default contract.
func (a *Algebra) Forms(s *ir.Stage) []Form { return a.FormsUnder(properties.Contract{}, s) }

// FormsUnder is [Algebra.Forms] with guards that are as lenient as a contract's budget allows.
func (a *Algebra) FormsUnder(contract properties.Contract, s *ir.Stage) []Form {
	return a.forms(&form.Graph{}, contract, s, anyForm)
}

// FormsIn is [Algebra.FormsUnder] for the stages of a graph, whose forms may see through their producers.
// Those that round to a narrower type are left out unless they are asked for: every product has one, and few contracts allow it.
func (a *Algebra) FormsIn(g *ir.Graph) func(_ properties.Contract, _ *ir.Stage, narrowing bool) []Form {
	graph := sync.OnceValue(func() *form.Graph { return form.NewGraph(g) })
	return func(contract properties.Contract, s *ir.Stage, narrowing bool) []Form {
		return a.forms(graph(), contract, s, func(name string) bool { return narrowing || !Narrows(name) })
	}
}

// Narrows reports whether the form of a name rounds operands to a narrower type.
func Narrows(name string) bool {
	return slices.ContainsFunc(derivations, func(d derivation) bool { return d.narrows && d.name == name })
}

func anyForm(string) bool { return true }

func (a *Algebra) forms(g *form.Graph, contract properties.Contract, s *ir.Stage, wanted func(name string) bool) (forms []Form) {
	if s.IsNest() {
		return append(a.nestForms(g, s), a.lawForms(g, contract, s)...)
	}
	f := a.foldOf(g, contract, s)
	if f == nil {
		return nil
	}
	for _, row := range derivations {
		if !wanted(row.name) || row.ofMaps != (f.Combiner == nil) {
			continue
		}
		if row.faster != "" && !slices.ContainsFunc(forms, func(f Form) bool { return f.Name == row.faster }) {
			continue
		}
		if other, citations := row.derive(f); other != nil {
			exact := (row.ofMaps && len(other.Finite) == 0 || !row.ofMaps && f.Exact) && other.Drift == 0
			forms = append(forms, Form{Name: row.name, BoundedEquiv: other, Narrows: row.narrows, Exact: exact, Faster: row.faster, citations: citations})
		}
	}
	return append(forms, a.lawForms(g, contract, s)...)
}

// foldOf returns a stage as forms take it, if it is a map or a fold whose terms may come in any order. Otherwise it returns nil.
func (a *Algebra) foldOf(g *form.Graph, contract properties.Contract, s *ir.Stage) *form.Fold {
	if len(s.Outputs) != 1 || len(s.Checks) > 0 || !s.IsRegular() {
		return nil
	}
	f := &form.Fold{Stage: s, Book: a.book, Graph: g}
	if !s.IsMap() {
		combiners, _ := fold.Combiners(a.book, s)
		if s.Reductions() == 0 || combiners == nil || !combiners[0].Commutes {
			return nil
		}
		f.Combiner = combiners[0]
	}
	f.Budget, _ = contract.Budget(s.Outputs[0].Tensor.Type)
	return f
}
