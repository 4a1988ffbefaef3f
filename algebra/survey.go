package algebra

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
)

// A Survey answers questions about one graph, in which what is known of a
// stage's inputs follows from the stages that produce them.
type Survey struct {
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

// Survey returns the survey of a graph.
func (a *Algebra) Survey(g *ir.Graph) *Survey {
	v := &Survey{
		algebra: a, graph: g, producers: g.Producers(),
		position: map[*ir.Stage]int{}, facts: map[*ir.Stage]*Facts{}, profiles: map[*ir.Stage]*Profile{},
		inputs: map[*ir.Stage][]*ir.Tensor{}, settled: map[settledQuery][]*ir.Stage{}, statements: map[*ir.Stage][]StatementFacts{},
	}
	v.ranges = a.book.Ranges(v.producers)
	for i, s := range g.Stages {
		v.position[s], v.inputs[s] = i, s.Inputs()
	}
	return v
}

// Facts returns the witnesses of one of the graph's stages.
func (v *Survey) Facts(s *ir.Stage) *Facts {
	if v.facts[s] == nil {
		v.facts[s] = v.algebra.among(v.producers, s)
	}
	return v.facts[s]
}

func (v *Survey) isMap(s *ir.Stage) bool {
	usesAcc := func(out ir.Output) bool { return out.Value.UsesAcc() }
	return v.Facts(s).Streamable != nil && !v.isFold(s) && !slices.ContainsFunc(s.Outputs, usesAcc)
}

func (v *Survey) isFold(s *ir.Stage) bool { return v.Facts(s).isFold() }

// mostAligned is how many maps are written out to compare two expressions.
const mostAligned = 8

// align writes out the maps that only one of two expressions reads, the latest
// first. So x / n is seen to be a multiple of x, whether or not it has a stage.
func (v *Survey) align(a, b *ir.Expr) (_, _ *ir.Expr) {
	for range mostAligned {
		ours, theirs := v.mapsRead(a), v.mapsRead(b)
		unshared := slices.DeleteFunc(slices.Concat(ours, theirs), func(s *ir.Stage) bool {
			return slices.Contains(ours, s) && slices.Contains(theirs, s)
		})
		if len(unshared) == 0 {
			break
		}
		latest := slices.MaxFunc(unshared, v.inOrder)
		inline := func(e *ir.Expr) *ir.Expr {
			if e.Op == ir.OpRead && v.producers[e.Tensor] == latest {
				return latest.At(e.Tensor, e.Index)
			}
			return e
		}
		a, b = a.Rewrite(inline), b.Rewrite(inline)
	}
	return a, b
}

func (v *Survey) mapsRead(e *ir.Expr) (stages []*ir.Stage) {
	ir.Walk(func(e *ir.Expr) {
		if s := v.producers[e.Tensor]; e.Op == ir.OpRead && s != nil && s.IsMap() {
			stages = append(stages, s)
		}
	}, e)
	return stages
}
