// Package normal brings a stage graph to the form that analysis and planning expect.
//
// Front ends spell one computation in many ways: with copies, fills, reshapes,
// dimensions of size 1 and results that nobody reads. [Form] removes the
// spelling and leaves the arithmetic as it was, so no bit of a result changes.
package normal

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// Form returns a graph with the same ports and results as g, in which:
//
//   - every stage and output is needed by a result or a check;
//   - a map that only moves data is inlined into its readers, and remains
//     only as a result, as the table of a gather, or if it is very long;
//   - constant subexpressions are folded, and reads of splats are constants;
//   - the outputs and checks of a stage depend on each other;
//   - a map has one output, indexed by its loops in order, and no initial value;
//   - no loop or dimension has size 1, unless a gather computes its index;
//   - the maps and folds of a loop nest are regular stages;
//   - no two stages are the same, and no result is a mere reshape of an output;
//   - loops and dimensions are split so that reshapes become plain indices.
//
// Checks are always made, but a gather or a division whose value is not needed
// goes, and so cannot fail.
//
// Arithmetic is never inlined. An op that was absorbed is listed at the end of
// the Sources of the stages that absorbed it. Tensors keep their names, but
// one whose shape changes is a new [ir.Tensor]. The graph g is not changed,
// and may have symbolic sizes and skipped ops.
func Form(g *ir.Graph) *ir.Graph { return run(g, func(string, *work) {}) }

// A pass changes a graph, and reports whether that may have left more to simplify.
type pass struct {
	name string
	run  func(*work) (again bool)
}

// final makes a pass that never asks for more.
func final(run func(*work)) func(*work) bool {
	return func(w *work) bool { run(w); return false }
}

// The first passes run once. Those of the fixpoint start over whenever one asks for it.
var (
	first = []pass{
		{"raise-nests", final((*work).raiseNests)},
		{"prune", (*work).prune},
		{"drop-unit-axes", (*work).dropUnitAxes},
		{"mark-windows", final((*work).markWindows)}, // before simplify inlines the reshapes that look like them
	}
	fixpoint = []pass{
		{"simplify", final((*work).simplify)},
		{"share-results", final((*work).shareResults)},
		{"prune", (*work).prune},
		{"drop-unit-axes", (*work).dropUnitAxes},
		{"refine-axes", (*work).refineAxes},
	}
)

// run runs the passes, and calls after at the end of each.
func run(g *ir.Graph, after func(pass string, w *work)) *ir.Graph {
	w := &work{source: g, args: slices.Clone(g.Args), results: slices.Clone(g.Results)}
	asksAgain := func(p pass) bool {
		again := p.run(w)
		after(p.name, w)
		return again
	}
	for _, p := range first {
		asksAgain(p)
	}
	for again := true; again; {
		again = slices.ContainsFunc(fixpoint, asksAgain)
	}
	return w.graph()
}

// work is a graph on its way to normal form.
type work struct {
	source        *ir.Graph
	args, results []ir.Port
	nodes         []*node
}

func (w *work) raiseNests() {
	for _, s := range Nests(w.source).Stages {
		w.nodes = append(w.nodes, newNode(s))
	}
}

func (w *work) markWindows() {
	for _, n := range w.nodes {
		n.windowed = hasWindow(n.Stage)
	}
}

// A node is a stage and its history.
type node struct {
	*ir.Stage
	inputs    []*ir.Tensor
	signature string  // empty until the stage is simplified
	survey    *survey // nil until it is needed
	absorbed  []*node // their sources are collected at the end, since chains can be long
	windowed  bool    // whether it slid a window as written, before any reshape was inlined
	uncut     bool    // as its stage was at first
}

func newNode(s *ir.Stage) *node { return &node{Stage: s, inputs: s.Inputs(), uncut: s.Uncut} }

// replace changes the node's stage. Stages themselves are never edited.
func (n *node) replace(s *ir.Stage) {
	n.Stage, n.inputs, n.signature, n.survey = s, s.Inputs(), "", nil
}

func (w *work) graph() *ir.Graph {
	stages := make([]*ir.Stage, len(w.nodes))
	for i, n := range w.nodes {
		s := *n.Stage
		s.Sources = n.sources()
		stages[i] = &s
	}
	return &ir.Graph{Name: w.source.Name, Args: w.args, Results: w.results, Stages: stages, Assumes: w.source.Assumes, Skipped: w.source.Skipped}
}

// sources returns the node's own ops and then all that it absorbed, each once.
func (n *node) sources() []ir.Source {
	var all []ir.Source
	listed, visited := map[ir.Source]bool{}, map[*node]bool{n: true}
	for queue := []*node{n}; len(queue) > 0; queue = queue[1:] {
		for _, source := range queue[0].Sources {
			if !listed[source] {
				listed[source] = true
				all = append(all, source)
			}
		}
		for _, other := range queue[0].absorbed {
			if !visited[other] {
				visited[other] = true
				queue = append(queue, other)
			}
		}
	}
	return all
}
