package form

import (
	"maps"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/demand"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// A Graph is the stages around a fold, in normal form. The zero Graph has none.
type Graph struct {
	producers map[*ir.Tensor]*ir.Stage
	consumers map[*ir.Tensor][]*ir.Stage
	results   map[*ir.Tensor]bool
	constants map[*ir.Tensor]bool
	outer     map[*ir.Stage]bool
	position  map[*ir.Stage]int
	open      map[*ir.Stage]bool // whether a form may see through it
	source    *ir.Graph
	demands   *demand.Finder
}

// NewGraph indexes a graph.
func NewGraph(source *ir.Graph) *Graph {
	g := &Graph{source.Producers(), source.Consumers(), map[*ir.Tensor]bool{}, map[*ir.Tensor]bool{}, map[*ir.Stage]bool{}, map[*ir.Stage]int{}, map[*ir.Stage]bool{}, source, nil}
	for _, port := range source.Results {
		g.results[port.Tensor] = true
	}
	for i, s := range source.Stages {
		constant := !slices.ContainsFunc(s.Inputs(), func(t *ir.Tensor) bool { return !g.IsConstant(t) })
		for _, out := range s.Outputs {
			g.constants[out.Tensor] = constant
		}
		g.open[s] = len(s.Checks) == 0 && s.IsRegular()
		covers := func(e *ir.Expr) bool {
			p := g.producers[e.Tensor]
			return e.Tensor != nil && e.Loops() == s.AllLoops() && (!g.outer[p] || p.Reductions() != 0)
		}
		g.position[s], g.outer[s] = i, !slices.ContainsFunc(s.Exprs(), func(e *ir.Expr) bool { return rules.Contains(e, covers) })
	}
	return g
}

// Producer returns the stage that defines a tensor, if a form may see through it: it is regular and has no checks.
func (g *Graph) Producer(t *ir.Tensor) *ir.Stage {
	if s := g.producers[t]; g.open[s] {
		return s
	}
	return nil
}

// Readers returns the stages that read a tensor.
func (g *Graph) Readers(t *ir.Tensor) []*ir.Stage { return g.consumers[t] }

// IsResult reports whether a tensor is a result of the program.
func (g *Graph) IsResult(t *ir.Tensor) bool { return g.results[t] }

// IsConstant reports whether a tensor follows from constants alone.
func (g *Graph) IsConstant(t *ir.Tensor) bool { return t.Data != nil || g.constants[t] }

// IsOuter reports whether a stage is made of operands that each lack some of its loops, as
// a[i] - b[j] is, or of maps that are.
func (g *Graph) IsOuter(s *ir.Stage) bool { return g.outer[s] }

// Demand returns the fidelity that the graph asks of a tensor.
func (g *Graph) Demand(book *rules.Book, t *ir.Tensor) properties.Fidelity {
	if g.source == nil {
		return properties.KeepsMagnitudes
	} else if g.demands == nil {
		g.demands = demand.New(book, g.source)
	}
	return g.demands.Of(t).Fidelity
}

// InOrder returns a set of stages in an order in which they can run.
func (g *Graph) InOrder(stages map[*ir.Stage]bool) []*ir.Stage {
	return slices.SortedFunc(maps.Keys(stages), func(a, b *ir.Stage) int { return g.position[a] - g.position[b] })
}

// mostInlined bounds the reads that [Fold.Inline] replaces, since each map may double them.
const mostInlined = 64

// Inline returns an expression in the fold's loops with the values of maps in place of their
// reads, and those maps in order. It goes through each map that is wanted, as far as it can.
func (f *Fold) Inline(e *ir.Expr, wanted func(*ir.Stage) bool) (*ir.Expr, []*ir.Stage) {
	through, room := map[*ir.Stage]bool{}, mostInlined
	var inline func(*ir.Expr) *ir.Expr
	inline = func(e *ir.Expr) *ir.Expr {
		if e.Op != ir.OpRead || room == 0 {
			return e
		}
		s := f.Graph.Producer(e.Tensor)
		if s == nil || !s.IsMap() || !wanted(s) {
			return e
		}
		through[s], room = true, room-1
		return s.At(e.Tensor, e.Index).Simplify(f.Stage.Bounds).Rewrite(inline)
	}
	e = e.Rewrite(inline)
	return e, f.Graph.InOrder(through)
}
