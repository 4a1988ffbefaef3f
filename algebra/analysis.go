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
	position  map[*ir.Stage]int
	ranges    *rules.Ranges

	facts      map[*ir.Stage]*Facts
	profiles   map[*ir.Stage]*Profile
	inputs     map[*ir.Stage][]*ir.Tensor
	statements map[*ir.Stage][]StatementFacts
	settled    map[settledQuery][]*ir.Stage
}

// Analyze returns the analysis of a graph.
func (a *Algebra) Analyze(g *ir.Graph) *Analysis {
	an := &Analysis{
		algebra: a, graph: g, producers: g.Producers(),
		position: map[*ir.Stage]int{}, facts: map[*ir.Stage]*Facts{}, profiles: map[*ir.Stage]*Profile{},
		inputs: map[*ir.Stage][]*ir.Tensor{}, settled: map[settledQuery][]*ir.Stage{}, statements: map[*ir.Stage][]StatementFacts{},
	}
	an.ranges = a.book.Ranges(an.producers)
	for i, s := range g.Stages {
		an.position[s], an.inputs[s] = i, s.Inputs()
	}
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

// mostAligned is how many maps are written out to compare two expressions.
const mostAligned = 8

// align writes out the maps that only one of two expressions reads, the latest
// first. So x / n is seen to be a multiple of x, whether or not it has a stage.
func (an *Analysis) align(a, b *ir.Expr) (_, _ *ir.Expr) {
	for range mostAligned {
		ours, theirs := an.mapsRead(a), an.mapsRead(b)
		unshared := slices.DeleteFunc(slices.Concat(ours, theirs), func(s *ir.Stage) bool {
			return slices.Contains(ours, s) && slices.Contains(theirs, s)
		})
		if len(unshared) == 0 {
			break
		}
		latest := slices.MaxFunc(unshared, an.inOrder)
		inline := func(e *ir.Expr) *ir.Expr {
			if e.Op == ir.OpRead && an.producers[e.Tensor] == latest {
				return latest.At(e.Tensor, e.Index)
			}
			return e
		}
		a, b = a.Rewrite(inline), b.Rewrite(inline)
	}
	return a, b
}

func (an *Analysis) mapsRead(e *ir.Expr) (stages []*ir.Stage) {
	ir.Walk(func(e *ir.Expr) {
		if s := an.producers[e.Tensor]; e.Op == ir.OpRead && s != nil && s.IsMap() {
			stages = append(stages, s)
		}
	}, e)
	return stages
}
