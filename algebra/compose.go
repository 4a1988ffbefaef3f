package algebra

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// A passing is how a property goes from the parts of a group to the whole.
type passing uint8

const (
	fromEvery passing = iota // every part must have it
	fromCore                 // the folds must; the maps before them lift, and those after finish
	fromLast                 // the part that gives the group's result must
)

var passings = map[properties.Property]struct {
	passing
	reason string
}{
	properties.PropertyPreserve:        {fromLast, "ranges pass from each stage to the next"},
	properties.PropertyMergeable:       {fromCore, "maps join a fold's lift and finish"},
	properties.PropertyStreamable:      {fromCore, "maps join the step"},
	properties.PropertyReconstructable: {fromEvery, "recomputations compose"},
	properties.PropertyBoundedEquiv:    {fromCore, "maps keep their rounding"},
	properties.PropertyTileLocalizable: {fromEvery, "footprints compose"},
	properties.PropertyReorderable:     {fromEvery, "no part needs an order"},
}

// A group is stages in the graph's order.
type group struct {
	analysis *Analysis
	stages   []*ir.Stage
}

// ask returns a verdict on each of the parts that matter to a passing.
func (g group) ask(how passing, question func(*Profile) Verdict) (verdicts []Verdict) {
	parts := g.stages
	if folds := slices.DeleteFunc(slices.Clone(parts), g.analysis.isMap); how == fromCore && len(folds) > 0 {
		parts = folds
	} else if how == fromLast {
		parts = parts[len(parts)-1:]
	}
	for _, s := range parts {
		verdict := question(g.analysis.Stage(s))
		verdicts = append(verdicts, verdict.named(fmt.Sprintf("line %d", s.Span().Line())))
	}
	return verdicts
}

func (g group) property(name properties.Property) Verdict {
	rule := passings[name]
	parts := g.ask(rule.passing, func(p *Profile) Verdict { return p.Property(name) })
	if status := weakest(parts...); status != Yes {
		return restingOn(status, "for want of it in a part", parts...)
	}
	return restingOn(Yes, rule.reason, parts...)
}

func (g group) atom(f *properties.Formula) Verdict {
	if f.Kind == properties.Cheaper {
		for _, s := range g.stages {
			if verdict := g.analysis.saves(s, f.Way); verdict.Status == Yes {
				return verdict
			}
		}
		return because(No, "no part has such a form")
	}
	how := fromEvery
	if f.Kind == properties.Folds || f.Kind == properties.BoundedState || f.Kind == properties.Sparse {
		how = fromCore
	}
	parts := g.ask(how, func(p *Profile) Verdict { return p.atom(f) })
	return restingOn(weakest(parts...), "as its parts", parts...)
}

// Sequence returns the profile of stages that feed one another, given in the
// graph's order. At most one of them may be other than a map.
func (an *Analysis) Sequence(stages []*ir.Stage) *Profile {
	g := group{an, stages}
	p := an.algebra.newProfile(g.property, g.atom)
	if at := slices.IndexFunc(stages, an.isFold); at >= 0 {
		p.formulas = an.Stage(stages[at]).formulas
	}
	return p
}

// Chain returns the profile of one of the graph's chains.
func (an *Analysis) Chain(c *Chain) *Profile { return an.algebra.complete(an.askingChain(c)) }

// askingChain is [Analysis.Chain], but derives only what it is asked.
func (an *Analysis) askingChain(c *Chain) *Profile {
	g := group{an, c.Folds}
	p := &Profile{property: func(name properties.Property) Verdict {
		switch name {
		case properties.PropertyMergeable:
			return c.mergeable()
		case properties.PropertyStreamable:
			return c.givenSummary("each block moves the state to its pivots, and adds its terms")
		case properties.PropertyBoundedEquiv:
			return c.boundedEquiv()
		default:
			return g.property(name)
		}
	}, atom: func(f *properties.Formula) Verdict {
		switch {
		case f.Kind == properties.Cheaper && f.Way == "passes" && c.Summary != nil:
			return either(c.dependent(), "its summary takes the place of a pass for each fold", "no fold waits for another")
		case f.Kind == properties.Cheaper && f.Way == "storage" && c.Summary != nil:
			return either(an.endsInProduct(c), "a product takes its operand block by block", "no product waits for another fold")
		case f.Kind == properties.BoundedState && c.Summary != nil:
			return because(Yes, counted(len(c.Summary.Steps), "running value")+", however long the axis")
		case f.Kind == properties.BoundedState:
			return c.givenSummary("")
		case f.Kind == properties.Sparse:
			return an.sparseChain(c)
		case f.Kind == properties.Folds:
			return an.Stage(c.Folds[len(c.Folds)-1]).atom(f)
		}
		return g.atom(f)
	}}
	if c.Summary != nil {
		p.formulas = func() Formulas { return Formulas(c.derived.Formulas()) }
	}
	return p
}

// endsInProduct reports whether a fold of a derived chain adds up products, and waits for another fold.
func (an *Analysis) endsInProduct(c *Chain) bool {
	for i, s := range c.Folds {
		if c.derived.Folds[i].Dependent && an.Facts(s).foldsBy([]ir.Op{ir.OpAdd, ir.OpMul}) && len(s.Inputs()) > 1 {
			return true
		}
	}
	return false
}

// String says where the chain is blocked, and by what.
func (o *Obstacle) String() string {
	return fmt.Sprintf("at line %d, %s %s", o.Fold.Span().Line(), o.Subterm, o.Reason)
}

func (c *Chain) givenSummary(reason string) Verdict {
	if c.Summary == nil {
		return because(c.Obstacle.Status, "for want of a summary")
	}
	return because(Yes, reason)
}

func (c *Chain) mergeable() Verdict {
	if c.Summary == nil {
		return because(c.Obstacle.Status, c.Obstacle.String())
	}
	return Verdict{Status: Yes, why: func() *properties.Derivation {
		why := &properties.Derivation{Claim: "its terms are closed under a change of pivot"}
		if !c.dependent() {
			why.Claim = "its folds merge side by side"
		}
		for i, account := range c.derived.Folds {
			claim := "uses no earlier result"
			if account.Dependent {
				claim = "lets the earlier results out"
			}
			why.Because = append(why.Because, &properties.Derivation{
				Claim:   fmt.Sprintf("the fold at line %d %s", c.Folds[i].Span().Line(), claim),
				Because: account.Citations.Derivations(),
			})
		}
		return why
	}}
}

func (c *Chain) boundedEquiv() Verdict {
	if c.Summary == nil {
		return c.givenSummary("")
	}
	for i, account := range c.derived.Folds {
		if account.Unbounded != "" {
			return because(No, fmt.Sprintf("at line %d, %s", c.Folds[i].Span().Line(), account.Unbounded))
		}
	}
	return because(Yes, c.derived.Bound())
}
