// Package dataflow is the first half of a schedule: which stages there are, and what they store.
//
// A [Program] is a graph with what the laws allow of it under its contracts.
// [Program.Start] gives a [Graph] of [Node]s, which [Online] and [Replace] rewrite
// by laws, and [Inline], [Collect], [Hoist], [RFactor] and [Layout] by choices of
// storage. Each takes a step of a plan, or says why it is not legal and changes
// nothing. Loops are left to package kernel.
package dataflow

import (
	"errors"
	"slices"
	"sync"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize/directive"
)

// A Program is a graph in normal form, with everything that decides how it may be rewritten.
// It is not safe for concurrent use.
type Program struct {
	Source    *ir.Graph
	Contracts Contracts

	*derived
	edges *edges
}

// NewProgram returns the program of a graph, under some laws.
func NewProgram(g *ir.Graph, theory *properties.Theory, contracts Contracts) *Program {
	laws, e := algebra.New(theory), edgesOf(g)
	analysis := sync.OnceValue(func() *algebra.Analysis { return laws.Analyze(g) })
	all := sync.OnceValue(func() []*algebra.Chain { return analysis().Chains() })
	return &Program{g, contracts, &derived{
		wholeEdges: e, Algebra: laws, Analysis: analysis, Chains: all,
		chains: sync.OnceValue(func() []*algebra.Chain {
			return slices.DeleteFunc(slices.Clone(all()), func(c *algebra.Chain) bool { return c.Summary == nil })
		}),
		demands:   sync.OnceValue(func() func(*ir.Tensor) algebra.Demand { return laws.Demands(g) }),
		findForms: laws.FormsIn(g),
		formsOf:   map[formsKey][]algebra.Form{}, facts: map[*ir.Stage]*algebra.Facts{}, expanded: map[*ir.Expr]*ir.Expr{}, halves: map[*ir.Tensor]ir.DType{},
	}, e}
}

// An Offer is a step that applies laws, with what it replaces.
type Offer struct {
	Step    directive.Step
	Stages  []*ir.Stage
	Fragile bool                   // whether its guard fails on some ordinary data
	Class   properties.Realization // that it realizes, or ""
	Faster  string                 // a form of the same stage with less work and more memory, or ""
}

// Offers lists the steps that apply laws to the graph safely, and within the drift
// budget. Those that replace the same stage exclude each other.
func (p *Program) Offers() []Offer {
	var rewrites []Offer
	p.eachOffer(false, func(r Offer, refusal error) bool {
		if refusal == nil {
			rewrites = append(rewrites, r)
		}
		return true
	})
	return rewrites
}

// AllOffers yields each rewrite that the laws allow, and why no planner may take it.
func (p *Program) AllOffers(yield func(Offer, error) bool) { p.eachOffer(true, yield) }

// eachOffer leaves out the narrower types that the contracts refuse, unless all offers are wanted.
func (p *Program) eachOffer(all bool, yield func(Offer, error) bool) {
	for _, c := range p.chains() {
		if !yield(Offer{onlineStep(c), c.Folds, c.Summary.Fragile, properties.OnePass, ""}, p.licenseSummary(c)) {
			return
		}
	}
	for _, s := range p.Source.Stages {
		for _, form := range p.forms(s, all) {
			refusal := p.licenseForm(form, s)
			if refusal == nil && form.Futile {
				refusal = errors.New("its guard would fail on these constants")
			}
			if !yield(Offer{Step: directive.Step{Verb: "replace", Names: []string{s.Name(), form.Name}}, Stages: append([]*ir.Stage{s}, form.Through...), Class: form.Class(), Faster: form.Faster}, refusal) {
				return
			}
		}
	}
}

// derived is a whole graph and what the algebra has found of it. Its parts share it.
type derived struct {
	wholeEdges *edges
	Algebra    *algebra.Algebra
	Analysis   func() *algebra.Analysis
	Chains     func() []*algebra.Chain
	chains     func() []*algebra.Chain // those that have a summary
	demands    func() func(*ir.Tensor) algebra.Demand
	findForms  func(properties.Contract, *ir.Stage, bool) []algebra.Form
	formsOf    map[formsKey][]algebra.Form
	facts      map[*ir.Stage]*algebra.Facts
	expanded   map[*ir.Expr]*ir.Expr
	halves     map[*ir.Tensor]ir.DType
}

type formsKey struct {
	stage     *ir.Stage
	narrowing bool
}

// forms returns those of a stage. Narrower types are among them if its contract allows those, or if they are asked for.
func (p *Program) forms(s *ir.Stage, narrowing bool) []algebra.Form {
	contract := p.Contracts.Of(s)
	key := formsKey{s, narrowing || contract.Narrows()}
	if _, asked := p.formsOf[key]; !asked {
		p.formsOf[key] = p.findForms(contract, s, key.narrowing)
	}
	return p.formsOf[key]
}

func (d *derived) factsOfStage(s *ir.Stage) *algebra.Facts {
	if d.facts[s] == nil {
		d.facts[s] = d.Algebra.Of(s)
	}
	return d.facts[s]
}
