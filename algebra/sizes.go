package algebra

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/form/outer"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// lostWork is by how much a form must save more than those that take symbols, to be worth code for each shape.
const lostWork = 4

// NeedsSizes returns a stage of a graph in normal form that would have a form with far less work if
// its sizes were numbers, and the name of that form. It returns nil if there is none.
func (a *Algebra) NeedsSizes(g *ir.Graph) (*ir.Stage, string) {
	open, fixed := form.NewGraph(g), (*ir.Graph)(nil)
	var numbered *form.Graph
	for i, s := range g.Stages {
		if !s.IsNest() && len(a.book.Theory.Indexed) == 0 {
			if f := a.foldOf(open, properties.Contract{}, s); f == nil || f.HasStaticReductions() || !outer.Couples(f) {
				continue
			}
		}
		if fixed == nil {
			fixed = g.At(slices.Repeat([]int{ir.NominalSize}, g.Symbols()))
			numbered = form.NewGraph(fixed)
		}
		if name, gain := a.bestGain(numbered, fixed.Stages[i]); gain >= lostWork {
			if _, kept := a.bestGain(open, s); gain >= lostWork*kept {
				return s, name
			}
		}
	}
	return nil, ""
}

// bestGain returns the form of a stage that divides the work by most, and by how much.
func (a *Algebra) bestGain(g *form.Graph, s *ir.Stage) (name string, gain float64) {
	gain = 1
	for _, f := range a.forms(g, properties.Contract{}, s, anyForm) {
		if ratio := CostOf(append(slices.Clip(f.Through), s)).Work / CostOf(f.Stages).Work; ratio > gain {
			name, gain = f.Name, ratio
		}
	}
	return name, gain
}
