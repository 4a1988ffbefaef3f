package algebra

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
	"github.com/lawloom/lawloom/properties"
)

// StatementFacts is what the dependences of a loop nest say of one statement.
type StatementFacts struct {
	Statement *ir.Statement
	Loops     []LoopKind // those around it, the outermost first
	// Dependences holds those on earlier points that its own points have.
	Dependences []Dependence
	Profile     *Profile
}

// A LoopKind says what orders the iterations of a loop.
type LoopKind string

// The kinds of loop.
const (
	Parallel   LoopKind = "parallel"   // nothing
	Reduction  LoopKind = "reduction"  // only folds, whose laws allow any order
	Sequential LoopKind = "sequential" // some other dependence
)

// Statements returns the facts of each statement of a loop nest.
func (an *Analysis) Statements(s *ir.Stage) []StatementFacts {
	if an.statements[s] != nil {
		return an.statements[s]
	}
	all, affordable := an.algebra.dependences(s.Statements)
	for i := range s.Statements {
		st := &s.Statements[i]
		f := StatementFacts{Statement: st}
		reorderable := because(Unknown, "its nest has too many accesses to compare them all")
		tiles := reorderable
		if affordable {
			f.Dependences = slices.DeleteFunc(slices.Clone(all), func(d Dependence) bool { return d.to != st })
			reorderable, tiles = f.findKinds(all), f.tileLocalizable(all)
		}
		f.Profile = an.algebra.nestProfile(reorderable, tiles)
		an.statements[s] = append(an.statements[s], f)
	}
	return an.statements[s]
}

// findKinds finds those of the statement's loops, and returns whether it is reorderable.
func (f *StatementFacts) findKinds(all []Dependence) Verdict {
	var folded ir.LoopSet
	var blockers []string
	for loop := range f.Statement.Loops {
		carried := slices.DeleteFunc(slices.Clone(all), func(d Dependence) bool { return d.carrier != loop || !d.isInside(f.Statement, loop) })
		switch i := slices.IndexFunc(carried, func(d Dependence) bool { return !d.folds }); {
		case i >= 0:
			f.Loops, blockers = append(f.Loops, Sequential), append(blockers, fmt.Sprintf("%s carries %s", ir.Var(loop), carried[i]))
		case len(carried) > 0:
			f.Loops, folded = append(f.Loops, Reduction), folded|1<<loop
		default:
			f.Loops = append(f.Loops, Parallel)
		}
	}
	switch {
	case blockers != nil:
		return listing(No, "some loops must keep their order", blockers)
	case folded != 0:
		return because(Yes, "in every loop, for all that "+loopNames(folded)+" carries is the state of a commutative fold")
	}
	return because(Yes, "in every loop, bit for bit, for none carries a dependence")
}

func listing(status Status, claim string, grounds []string) Verdict {
	return Verdict{Status: status, why: func() *properties.Derivation {
		why := &properties.Derivation{Claim: claim}
		for _, ground := range grounds {
			why.Because = append(why.Because, &properties.Derivation{Claim: ground})
		}
		return why
	}}
}

// tileLocalizable looks for the longest band of loops along which no dependence
// runs backwards, those that the loops outside it carry aside. A band of one loop
// has tiles only if that loop is parallel.
func (f *StatementFacts) tileLocalizable(all []Dependence) Verdict {
	s := f.Statement
	for _, a := range poly.Accesses(s) {
		if len(a.Index) < len(a.Tensor.Shape) {
			return because(No, "it gathers from anywhere in "+a.Tensor.Name)
		}
	}
	best, outermost := ir.LoopSet(0), 0
	var blockers []string
	for first := range s.Loops {
		var band ir.LoopSet
		for loop := first; loop < len(s.Loops); loop++ {
			i := slices.IndexFunc(all, func(d Dependence) bool {
				return d.carrier >= first && d.isInside(s, loop) && (d.Distances[loop].Min == nil || *d.Distances[loop].Min < 0)
			})
			if i >= 0 {
				blockers = append(blockers, fmt.Sprintf("%s runs backwards in %s", all[i], ir.Var(loop)))
				break
			}
			band |= 1 << loop
		}
		if band.Len() > best.Len() && (band.Len() > 1 || f.Loops[first] == Parallel) {
			best, outermost = band, first
		}
	}
	if best == 0 {
		return listing(No, "no loop is parallel, and no two can be tiled without skewing", blockers)
	}
	var witnesses []string
	for _, d := range all {
		if d.carrier >= outermost && d.Kind == kinds[0] && d.isInside(s, outermost) {
			witnesses = append(witnesses, d.String())
		}
	}
	return listing(Yes, "no dependence runs backwards across the tiles of "+loopNames(best), witnesses)
}

// nestProfile returns the profile of loops, of which dependences decide two properties.
func (a *Algebra) nestProfile(reorderable, tileLocalizable Verdict) *Profile {
	unknown := because(Unknown, "it is asked only of maps and folds")
	return a.newProfile(func(name properties.Property) Verdict {
		switch name {
		case properties.PropertyReorderable:
			return reorderable
		case properties.PropertyTileLocalizable:
			return tileLocalizable
		default:
			return unknown
		}
	}, func(f *properties.Formula) Verdict {
		if f.Kind == properties.Cheaper {
			return because(No, onlyRegions)
		}
		return unknown
	})
}

// Nest returns the profile of a loop nest, given the stages that it has become.
// It has a property if each of its statements has.
func (an *Analysis) Nest(stages ...*ir.Stage) *Profile {
	var profiles []*Profile
	var lines []int
	for _, s := range stages {
		if !s.IsNest() {
			profiles, lines = append(profiles, an.Stage(s)), append(lines, s.Span().Line())
			continue
		}
		for _, f := range an.Statements(s) {
			if len(f.Statement.Loops) > 0 {
				profiles, lines = append(profiles, f.Profile), append(lines, f.Statement.Source.Span.Line())
			}
		}
	}
	ofAll := func(name properties.Property) Verdict {
		verdict := because(Yes, "as each of its statements is")
		for i, p := range profiles {
			if own := p.Property(name); own.Status < verdict.Status {
				verdict = restingOn(own.Status, fmt.Sprintf("for the statement at line %d", lines[i]), own)
			}
		}
		return verdict
	}
	return an.algebra.nestProfile(ofAll(properties.PropertyReorderable), ofAll(properties.PropertyTileLocalizable))
}
