package algebra

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/algebra/internal/fold"
	"github.com/lawloom/lawloom/algebra/internal/online"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// largestWorkingSet is the most elements from which one may be recomputed and
// the working set still count as bounded: in f32, half of the smallest
// first-level cache. It is fixed, since a class does not depend on the machine.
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
	p := an.algebra.newProfile(func(name properties.Property) Verdict { return verdicts[name]() }, func(formula *properties.Formula) Verdict {
		switch formula.Kind {
		case properties.Sparse:
			return an.sparse(s)
		case properties.Cheaper:
			return an.saves(s, formula.Way)
		default:
			return f.atom(formula)
		}
	})
	if merge := f.merge(); merge != nil {
		p.formulas = func() Formulas {
			if f.Widened != nil {
				return Formulas(online.Describe(f.Widened.Stage, nil, merge))
			}
			return Formulas(online.Describe(s, f.combiners, merge))
		}
	}
	return p
}

// citing returns a Yes whose reason and declarations are worked out on demand.
func citing(explain func() (string, rules.Citations)) Verdict {
	return Verdict{Status: Yes, why: func() *properties.Derivation {
		claim, citations := explain()
		return &properties.Derivation{Claim: claim, Because: citations.Derivations()}
	}}
}

func (f *Facts) isFold() bool { return f.Streamable != nil && f.Stage.Reductions() != 0 }

func (f *Facts) mergeable() Verdict {
	switch {
	case f.Streamable == nil:
		return because(Unknown, irregular)
	case !f.isFold():
		return because(No, "it folds nothing")
	case f.exhausted:
		return because(Unknown, "the step "+online.NewNamer().Write(f.blocked)+" could be read as a declared summary in too many ways to try")
	case f.merge() == nil:
		step := online.NewNamer().Write(f.blocked)
		return because(No, "the step "+step+" is no associative operator with an identity, and matches no declared summary")
	}
	grounds := fold.ByOperator
	if f.match != nil {
		grounds = f.match.Grounds
	}
	return citing(func() (string, rules.Citations) { return mergeReasons[grounds], f.citations() })
}

var mergeReasons = [...]string{
	fold.ByOperator:  "its step combines the state with a term by an associative operator",
	fold.BySummary:   "its step is that of a declared summary",
	fold.ByClosure:   "its step is affine in the state, and such maps compose",
	fold.ByChoice:    "its step only compares and chooses, and is associative in every order of its operands",
	fold.ByInsertion: "its step keeps a few elements, which stand for their whole piece",
}

func (f *Facts) streamable() Verdict {
	switch {
	case f.Streamable == nil:
		return because(Unknown, irregular)
	case f.isFold():
		return because(Yes, "each step needs only the state and the next element")
	}
	return because(No, "it has no axis to stream along")
}

func (f *Facts) reconstructable() Verdict {
	if f.Streamable == nil {
		return because(Unknown, irregular)
	}
	return citing(func() (string, rules.Citations) {
		claim := fmt.Sprintf("from %s, by %s", cmp.Or(names(f.Stage.Inputs()), "constants"), counted(operations(f.Stage), "operation"))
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
		if _, err := f.Pieces(); err != nil {
			return because(Unknown, "its merge holds over the reals, with no bound on the error: "+err.Error())
		}
		return f.regroups("its pieces measure their error, and a guard keeps that within the bound of a sum, so the drift is 0")
	}
	return either(slices.ContainsFunc(f.Stage.Exprs(), fuses), "a product and a sum can round once, so the drift is 0", "no other form is known")
}

// regroups returns the Yes of a fold that may be regrouped, with its other forms among the grounds.
func (f *Facts) regroups(claim string) Verdict {
	return Verdict{Status: Yes, why: func() *properties.Derivation {
		why := &properties.Derivation{Claim: claim, Because: f.citations().Derivations()}
		for _, form := range f.algebra.Forms(f.Stage) {
			why.Because = append(why.Because, &properties.Derivation{
				Claim:   fmt.Sprintf("it also has the form %s, in %s, with a drift of %.2g", form.Name, counted(len(form.Stages), "stage"), form.Drift),
				Because: form.citations.Derivations(),
			})
		}
		return why
	}}
}

// fuses reports whether e adds a product of floats to something.
func fuses(e *ir.Expr) bool {
	return rules.Contains(e, func(e *ir.Expr) bool {
		adds := (e.Op == ir.OpAdd || e.Op == ir.OpSub) && e.Type.IsFloat()
		return adds && (e.Args[0].Op == ir.OpMul || e.Args[1].Op == ir.OpMul)
	})
}

func (f *Facts) tileLocalizable() Verdict {
	if f.TileLocalizable == nil {
		return because(Unknown, "no loop is known to keep its iterations apart")
	}
	for _, read := range footprints(f.Stage) {
		if len(read.Index) < len(read.Tensor.Shape) {
			return because(No, "it gathers from anywhere in "+read.Tensor.Name)
		}
	}
	return citing(func() (string, rules.Citations) {
		var reads []string
		for _, read := range footprints(f.Stage) {
			reads = append(reads, ir.Read(read.Tensor, read.Index...).String())
		}
		return "a tile of " + loopNames(f.TileLocalizable.Loops) + " reads " + cmp.Or(strings.Join(reads, ", "), "nothing"), nil
	})
}

func (f *Facts) reorderable() Verdict {
	switch s := f.Stage; {
	case f.Reorderable != nil && f.Reorderable.Loops == s.AllLoops():
		return citing(func() (string, rules.Citations) {
			citations := f.citations()
			for _, c := range f.combiners {
				citations.Facts(f.algebra.book, c.Op, c.Identity.Type, properties.Commutative)
			}
			if rounded := f.Reorderable.Loops &^ f.Reorderable.Exact; rounded != 0 {
				return "in every loop, though the order of " + loopNames(rounded) + " changes the rounding", citations
			}
			return "in every loop, bit for bit", citations
		})
	case f.Streamable == nil:
		return because(Unknown, irregular)
	case f.exhausted:
		return because(Unknown, "for want of a merge")
	case f.Widened != nil && f.match.Commutes:
		return because(Unknown, "only its pieces may take the elements in any order")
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
		state := 0
		if merge := f.merge(); merge != nil {
			state = len(merge.Identity)
		} else if f.isFold() {
			state = len(f.Stage.Outputs)
		}
		return because(Yes, counted(state, "scalar")+" for each element")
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
		if c := fold.CombinerOf(f.algebra.book, f.Stage, i); c != nil && slices.Equal(ops, []ir.Op{c.Op, c.Term.Op}[:len(ops)]) {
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
	for _, read := range footprints(f.Stage) {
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

// operations counts the scalar operations at one point of a stage.
func operations(s *ir.Stage) (count int) {
	ir.Walk(func(e *ir.Expr) {
		if e.Op >= ir.OpAdd {
			count++
		}
	}, s.Exprs()...)
	return count
}

// footprints lists a stage's reads and gathers, those of initial values included, in its loop variables.
func footprints(s *ir.Stage) (reads []*ir.Expr) {
	var roots []*ir.Expr
	for _, out := range s.Outputs {
		roots = append(roots, out.Init.Subst(out.Index), out.Value)
	}
	for _, check := range s.Checks {
		roots = append(roots, check.Cond)
	}
	ir.Walk(func(e *ir.Expr) {
		if e.Op == ir.OpRead || e.Op == ir.OpGather {
			reads = append(reads, e)
		}
	}, roots...)
	return reads
}
