package algebra

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
)

// An Analysis answers questions about one graph, in which what is known of a
// stage's inputs follows from the stages that produce them.
type Analysis struct {
	algebra   *Algebra
	graph     *ir.Graph
	producers map[*ir.Tensor]*ir.Stage
	ranges    *rules.Ranges

	facts      map[*ir.Stage]*Facts
	profiles   map[*ir.Stage]*Profile
	statements map[*ir.Stage][]StatementFacts
	cheaper    map[*ir.Stage][]Form // nil until [Analysis.Savings]
}

// Analyze returns the analysis of a graph.
func (a *Algebra) Analyze(g *ir.Graph) *Analysis {
	an := &Analysis{
		algebra: a, graph: g, producers: g.Producers(),
		facts: map[*ir.Stage]*Facts{}, profiles: map[*ir.Stage]*Profile{}, statements: map[*ir.Stage][]StatementFacts{},
	}
	an.ranges = a.book.Ranges(an.producers)
	return an
}

// Facts returns the witnesses of one of the graph's stages.
func (an *Analysis) Facts(s *ir.Stage) *Facts {
	if an.facts[s] == nil {
		an.facts[s] = an.algebra.among(an.producers, s)
	}
	return an.facts[s]
}

func (an *Analysis) isMap(s *ir.Stage) bool {
	usesAcc := func(out ir.Output) bool { return out.Value.UsesAcc() }
	return an.Facts(s).Streamable != nil && !an.isFold(s) && !slices.ContainsFunc(s.Outputs, usesAcc)
}

func (an *Analysis) isFold(s *ir.Stage) bool { return an.Facts(s).isFold() }
