package algebra

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/algebra/internal/fold"
	"github.com/lawloom/lawloom/algebra/internal/pivot"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// largestWorkingSet is the most elements from which one may be recomputed and
// the working set still count as bounded.
const largestWorkingSet = 4096

const irregular = "its domain is not a box that its outputs cover, or it reads them elsewhere"

// Stage returns the profile of one of the graph's stages.
func (an *Analysis) Stage(s *ir.Stage) *Profile {
	if an.profiles[s] == nil {
		an.profiles[s] = an.profile(s)
	}
	return an.profiles[s]
}

func (an *Analysis) profile(s *ir.Stage) *Profile {
	if s.IsNest() {
		return an.Nest(s)
	}
	f := an.Facts(s)
	verdicts := map[properties.Property]func() Verdict{
		properties.PropertyPreserve:        func() Verdict { return an.preserves(s) },
		properties.PropertyMergeable:       f.mergeable,
		properties.PropertyStreamable:      f.streamable,
		properties.PropertyReconstructable: f.reconstructable,
		properties.PropertyBoundedEquiv:    f.boundedEquiv,
		properties.PropertyTileLocalizable: f.tileLocalizable,
		properties.PropertyReorderable:     f.reorderable,
	}
	p := an.algebra.newProfile(func(name properties.Property) Verdict { return verdicts[name]() }, f.atom)
	if merge := f.merge(); merge != nil {
		p.formulas = func() Formulas {
			if f.Widened != nil {
				return Formulas(pivot.Describe(f.Widened.Stage, nil, merge))
			}
			return Formulas(pivot.Describe(s, f.forms, merge))
		}
	}
	return p
}

// citing returns a Yes whose reason and declarations are worked out on demand.
func citing(explain func() (string, rules.Trail)) Verdict {
	return Verdict{Status: Yes, why: func() *properties.Derivation {
		claim, trail := explain()
		return &properties.Derivation{Claim: claim, Because: trail.Derivations()}
	}}
}

func (f *Facts) isFold() bool { return f.Streamable != nil && f.Streamable.State > 0 }

func (f *Facts) mergeable() Verdict {
	switch {
	case f.Streamable == nil:
		return because(Unknown, irregular)
	case !f.isFold():
		return because(No, "it folds nothing")
	case f.exhausted:
		return because(Unknown, "the step "+pivot.NewNamer().Write(f.blocked)+" could be read as a declared summary in too many ways to try")
	case f.merge() == nil:
		step := pivot.NewNamer().Write(f.blocked)
		return because(No, "the step "+step+" is no associative operator with an identity, and matches no declared summary")
	}
	return citing(func() (string, rules.Trail) {
		switch {
		case f.match == nil:
		case f.match.Chooses:
			return "its step only compares and chooses, and is associative in every order of its operands", f.trail()
		default:
			return "its step is that of a declared summary", f.trail()
		}
		return "its step combines the state with a term by an associative operator", f.trail()
	})
}

func (f *Facts) streamable() Verdict {
	switch {
	case f.Streamable == nil:
		return because(Unknown, irregular)
	case f.isFold():
		return because(Yes, "each step needs only the state and the next element")
	}
	return because(Yes, "each element is finished at once")
}

func (f *Facts) reconstructable() Verdict {
	if f.Streamable == nil {
		return because(Unknown, irregular)
	}
	return citing(func() (string, rules.Trail) {
		w := f.Reconstructable
		claim := fmt.Sprintf("from %s, by %s", cmp.Or(names(w.From), "constants"), counted(w.Ops, "operation"))
		if f.isFold() {
			claim += " at each point of " + loopNames(f.Stage.Reductions())
		}
		return claim, nil
	})
}

func (f *Facts) boundedEquiv() Verdict {
	switch {
	case f.merge() != nil && f.merge().Exact:
		return f.regroups("any grouping gives the same bits")
	case f.Mergeable != nil, f.match != nil && !f.match.Rounds:
		return f.regroups("no grouping rounds a term more often than the sequence does, so the drift is 0")
	case f.Widened != nil:
		return because(Unknown, "its declared merge holds over the reals, with no bound on the error")
	}
	return either(slices.ContainsFunc(f.Stage.Exprs(), fuses), "a product and a sum can round once, so the drift is 0", "no other form is known")
}

// regroups returns the Yes of a fold that may be regrouped, with its other forms among the grounds.
func (f *Facts) regroups(claim string) Verdict {
	return Verdict{Status: Yes, why: func() *properties.Derivation {
		why := &properties.Derivation{Claim: claim, Because: f.trail().Derivations()}
		for _, form := range f.algebra.Forms(f.Stage) {
			why.Because = append(why.Because, &properties.Derivation{
				Claim:   fmt.Sprintf("it also has the form %s, in %s, with a drift of %.2g", form.Name, counted(len(form.Stages), "stage"), form.Drift),
				Because: form.trail.Derivations(),
			})
		}
		return why
	}}
}

// fuses reports whether e adds a product of floats to something.
func fuses(e *ir.Expr) (found bool) {
	ir.Walk(func(e *ir.Expr) {
		adds := (e.Op == ir.OpAdd || e.Op == ir.OpSub) && e.Type.IsFloat()
		found = found || adds && (e.Args[0].Op == ir.OpMul || e.Args[1].Op == ir.OpMul)
	}, e)
	return found
}

func (f *Facts) tileLocalizable() Verdict {
	if f.TileLocalizable == nil {
		return because(Unknown, "no loop is known to keep its iterations apart")
	}
	for _, read := range f.TileLocalizable.Reads {
		if len(read.Index) < len(read.Tensor.Shape) {
			return because(No, "it gathers from anywhere in "+read.Tensor.Name)
		}
	}
	return citing(func() (string, rules.Trail) {
		var reads []string
		for _, read := range f.TileLocalizable.Reads {
			reads = append(reads, ir.Read(read.Tensor, read.Index...).String())
		}
		return "a tile of " + loopNames(f.TileLocalizable.Loops) + " reads " + cmp.Or(strings.Join(reads, ", "), "nothing"), nil
	})
}

func (f *Facts) reorderable() Verdict {
	switch s := f.Stage; {
	case f.Reorderable != nil && f.Reorderable.Loops == s.AllLoops():
		return citing(func() (string, rules.Trail) {
			trail := f.trail()
			for _, form := range f.forms {
				trail.Facts(f.algebra.book, form.Op, form.Identity.Type, properties.Commutative)
			}
			if rounded := f.Reorderable.Loops &^ f.Reorderable.Exact; rounded != 0 {
				return "in every loop, though the order of " + loopNames(rounded) + " changes the rounding", trail
			}
			return "in every loop, bit for bit", trail
		})
	case f.Streamable == nil:
		return because(Unknown, irregular)
	case f.exhausted:
		return because(Unknown, "for want of a merge")
	case f.Widened != nil && f.match.Commutes:
		return because(Unknown, "only its declared summary may take the elements in any order")
	default:
		return because(No, "no law frees the order of "+loopNames(s.Reductions()))
	}
}

func (f *Facts) atom(formula *properties.Formula) Verdict {
	if f.Streamable == nil {
		return because(Unknown, irregular)
	}
	switch formula.Kind {
	case properties.BoundedState:
		if merge := f.merge(); merge != nil {
			return because(Yes, counted(len(merge.Identity), "scalar")+" for each element")
		}
		return because(Yes, counted(f.Streamable.State, "scalar")+" for each element")
	case properties.BoundedWorkingSet:
		return f.workingSet()
	case properties.Elementwise:
		return either(!f.isFold(), "it folds nothing", "it is a fold")
	default:
		return either(f.isFold() && f.foldsBy(formula.Ops), "by its step", "it is no such fold")
	}
}

// foldsBy reports whether some output folds by the first operator, if there is
// one, terms that the second makes, if there is one.
func (f *Facts) foldsBy(ops []ir.Op) bool {
	for i := range f.Stage.Outputs {
		if form := fold.FormOf(f.algebra.book, f.Stage, i); form != nil && slices.Equal(ops, []ir.Op{form.Op, form.Term.Op}[:len(ops)]) {
			return true
		}
	}
	return len(ops) == 0
}

func (f *Facts) workingSet() Verdict {
	reductions := f.Stage.Reductions()
	for id := range reductions.All {
		if !f.Stage.Loops[id].Hi.IsFixed() {
			return because(No, "it grows with a size that is known only at run time")
		}
	}
	points := func(loops ir.LoopSet) int {
		n := 1
		for id := range loops.All {
			n = min(n*min(f.Stage.Loops[id].Hi.Const, largestWorkingSet+1), largestWorkingSet+1)
		}
		return n
	}
	size := 0
	for _, read := range f.TileLocalizable.Reads {
		if read.Index == nil && len(read.Tensor.Shape) > 0 { // a gather
			size += points(reductions)
		} else {
			size += points(reductions & ir.LoopsOf(read.Index...))
		}
	}
	size = max(size, points(reductions))
	return either(size <= largestWorkingSet, fmt.Sprintf("an element comes from at most %d others", size),
		fmt.Sprintf("an element comes from more than %d others", largestWorkingSet))
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func names(tensors []*ir.Tensor) string {
	list := make([]string, len(tensors))
	for i, t := range tensors {
		list[i] = t.Name
	}
	return strings.Join(list, ", ")
}

func loopNames(loops ir.LoopSet) string {
	var list []string
	for id := range loops.All {
		list = append(list, ir.Var(id).String())
	}
	return cmp.Or(strings.Join(list, ", "), "its one point")
}
