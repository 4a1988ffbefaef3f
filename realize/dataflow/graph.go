package dataflow

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/internal/sizes"
)

// A Graph is the stages of a program, as the steps so far have rewritten them.
type Graph struct {
	*Program
	// Given says that the steps come from a finished plan, which cannot choose again.
	Given  bool
	Spent  []Drift  // on rewrites that need no guard
	Voided []string // the steps that yield their values as written, each with the reason

	nodes    []*Node // in no order, removed ones too
	named    map[string]*Node
	taken    map[string]bool // the names that any node has had
	producer map[*ir.Tensor]*Node
	readers  map[*ir.Tensor][]*Node
	inner    map[*ir.Tensor]int // the contiguous dimension, where it is not the last
	sorted   []*Node            // the cached answer of Nodes
	sorts    int                // how often that was worked out
	settled  bool               // whether each node knows if it is constant
	Groups   Groups
}

// Start returns the graph as written.
func (p *Program) Start() *Graph {
	g := &Graph{Program: p, named: map[string]*Node{}, taken: map[string]bool{}, producer: map[*ir.Tensor]*Node{}, readers: map[*ir.Tensor][]*Node{}, inner: map[*ir.Tensor]int{}}
	g.Groups = Groups{g, map[int]int{}}
	for _, stage := range p.Source.Stages {
		g.add(&Node{Stage: stage, Axis: -1})
	}
	return g
}

// A Node is a stage of a graph, as the steps so far have rewritten it.
type Node struct {
	Name  string
	Stage *ir.Stage

	Inputs  []*ir.Tensor
	Role    Role
	Rewrite *Rewrite // that it belongs to, unless it is ordinary
	Axis    int      // its loop along a summary's axis, or -1
	// Widens says that it is a map of constants which runs on each call. Its reader reduces the loops in Summed.
	Widens bool
	Summed ir.LoopSet
	// KeepsProducts forbids FMA, because a product in the fold has other users.
	KeepsProducts bool
	inOrder       bool // it is computed more than once, and must give the same bits each time
	removed       bool
	Guards        bool // it only tests the operands of a form, so a plan need not name it

	// These are set once kernels are being formed.
	Position int
	sort     int // the last of the graph's sorts that came by
	constant bool
	group    []*Node // that it shares a kernel with

	facts *algebra.Facts
	// Version counts the changes of Stage, for those who remember something of it.
	Version  int
	staticAt int // the last version that was seen to have no symbols
}

// A Role says how a node takes part in a rewrite.
type Role int

// The roles.
const (
	Ordinary  Role = iota
	Blockwise      // runs for each block of the axis
	Finishing      // yields the source's results, after the last block if there are blocks
	AsWritten      // a source fold, which runs again if the guard fails
)

// add puts a node in the graph. It is named after its first output.
func (g *Graph) add(n *Node) *Node {
	if n.Name == "" {
		n.Name = n.Stage.Name()
	}
	if n.Name == "" {
		n.Name = fmt.Sprintf("check%d", len(g.nodes))
	}
	g.nodes, g.named[n.Name], g.taken[n.Name] = append(g.nodes, n), n, true
	for _, out := range n.Stage.Outputs {
		if n.Role != AsWritten {
			g.producer[out.Tensor] = n
		}
	}
	g.restage(n, n.Stage)
	return n
}

// restage replaces what a node computes, and keeps the edges right.
func (g *Graph) restage(n *Node, stage *ir.Stage) {
	for _, t := range n.Inputs {
		g.readers[t] = slices.DeleteFunc(g.readers[t], func(r *Node) bool { return r == n })
	}
	n.Stage, n.Inputs, n.facts, n.Version, g.sorted = stage, stage.Inputs(), nil, n.Version+1, nil
	g.settled = false
	for _, t := range n.Inputs {
		g.readers[t] = append(g.readers[t], n)
	}
}

func (g *Graph) remove(n *Node) {
	g.restage(n, &ir.Stage{})
	n.removed = true
	delete(g.named, n.Name)
}

// sweep removes the producers of some tensors if nothing needs them any more, and then theirs.
func (g *Graph) sweep(tensors []*ir.Tensor) {
	for _, t := range tensors {
		n := g.producer[t]
		if n == nil || n.removed || n.Role != Ordinary || len(n.Stage.Checks) > 0 {
			continue
		}
		if len(g.Readers(n)) == 0 && !g.definesResult(n) {
			inputs := n.Inputs
			g.remove(n)
			g.sweep(inputs)
		}
	}
}

// Find returns the node with a name.
func (g *Graph) Find(name string) (*Node, error) {
	if n := g.named[name]; n != nil {
		return n, nil
	}
	return nil, directive.Invalid("there is no stage %s at this point of the plan", name)
}

// freshName returns a name that no node has had.
func (g *Graph) freshName(stem string) string {
	name := stem
	for i := 2; g.taken[name]; i++ {
		name = fmt.Sprint(stem, i)
	}
	return name
}

// Nodes returns the stages in an order in which they can run. Those of a rewrite stand together.
func (g *Graph) Nodes() []*Node {
	if g.sorted != nil {
		return g.sorted
	}
	g.sorts, g.settled = g.sorts+1, true
	g.sorted = make([]*Node, 0, len(g.nodes))
	var visit func(*Node)
	visit = func(n *Node) {
		if n == nil || n.removed || n.sort == g.sorts {
			return
		}
		unit := n.Unit()
		for _, member := range unit {
			member.sort = g.sorts
		}
		for _, member := range unit {
			for _, t := range member.Inputs {
				visit(g.producer[t])
			}
		}
		for _, member := range unit {
			member.Position, g.sorted = len(g.sorted), append(g.sorted, member)
			member.constant = g.isConstant(member)
		}
	}
	for _, n := range g.nodes {
		visit(n)
	}
	return g.sorted
}

// Unit returns the nodes that are always in one kernel with n, in order.
func (n *Node) Unit() []*Node {
	if n.Role == Ordinary {
		return []*Node{n}
	}
	return n.Rewrite.Nodes
}

// isConstant reports whether a node can run at compile time. Its producers have been asked.
func (g *Graph) isConstant(n *Node) bool {
	return n.Role == Ordinary && !n.Widens && len(n.Stage.Checks) == 0 && !g.definesResult(n) &&
		!slices.ContainsFunc(n.Inputs, func(t *ir.Tensor) bool { return !g.IsKnown(t) }) && n.isStatic()
}

// isStatic reports whether the node has no symbols. Every change of the graph asks again, so it remembers.
func (n *Node) isStatic() bool {
	if n.staticAt != n.Version && sizes.Symbols(n.Stage) == 0 {
		n.staticAt = n.Version
	}
	return n.staticAt == n.Version
}

// IsKnown reports whether a tensor's elements exist at compile time.
func (g *Graph) IsKnown(t *ir.Tensor) bool {
	return t.Data != nil || g.producer[t] != nil && g.producer[t].constant
}

// IsConstant reports whether the node runs at compile time, as of the last call of [Graph.Nodes].
func (n *Node) IsConstant() bool { return n.constant }

// IsOrdinary reports whether the node is no part of a rewrite.
func (n *Node) IsOrdinary() bool { return n.Role == Ordinary }

// IsOnline reports whether the node is part of a summary.
func (n *Node) IsOnline() bool { return n.Rewrite != nil && n.Rewrite.Online }

// IsFallback reports whether the node runs only when a rewrite's guard fails.
func (n *Node) IsFallback() bool { return n.Role == AsWritten }

// IsWith reports whether two nodes are parts of one rewrite, and so always share a kernel.
func (n *Node) IsWith(other *Node) bool { return n.Rewrite != nil && n.Rewrite == other.Rewrite }

// Readers returns the other nodes that read an output of n.
func (g *Graph) Readers(n *Node) []*Node {
	var readers []*Node
	for i, out := range n.Stage.Outputs {
		for _, r := range g.readers[out.Tensor] {
			if r != n && (i == 0 || !slices.Contains(readers, r)) {
				readers = append(readers, r)
			}
		}
	}
	return readers
}

// Producers returns the other nodes whose outputs n reads.
func (g *Graph) Producers(n *Node) []*Node {
	var producers []*Node
	for _, t := range n.Inputs {
		if p := g.producer[t]; p != nil && p != n && (len(p.Stage.Outputs) == 1 || !slices.Contains(producers, p)) {
			producers = append(producers, p)
		}
	}
	return producers
}

// definesResult reports whether an output of n is a result of the graph.
func (g *Graph) definesResult(n *Node) bool {
	return slices.ContainsFunc(n.Stage.Outputs, func(out ir.Output) bool { return g.IsResult(out.Tensor) })
}

// IsResult reports whether a tensor is a result of the program.
func (g *Graph) IsResult(t *ir.Tensor) bool { return g.edges.results[t] }

// IsIntermediate reports whether a tensor is neither an argument, a constant nor a result.
func (g *Graph) IsIntermediate(t *ir.Tensor) bool {
	return !g.IsKnown(t) && !g.wholeEdges.args[t] && !g.wholeEdges.results[t]
}

// Facts returns the properties of a node.
func (g *Graph) Facts(n *Node) *algebra.Facts {
	if n.facts == nil {
		n.facts = g.factsOfStage(n.Stage)
	}
	return n.facts
}

// Escapes reports whether a tensor is needed by anything but some nodes.
func (g *Graph) Escapes(t *ir.Tensor, nodes []*Node) bool {
	return g.IsResult(t) || slices.ContainsFunc(g.readers[t], func(r *Node) bool { return !slices.Contains(nodes, r) })
}

// Producer returns the node that defines a tensor, or nil.
func (g *Graph) Producer(t *ir.Tensor) *Node { return g.producer[t] }

// IsReadOnce reports whether a tensor has one reader.
func (g *Graph) IsReadOnce(t *ir.Tensor) bool { return len(g.readers[t]) == 1 }

// Reorderable returns the loops of a node that its contract lets run in any order.
func (g *Graph) Reorderable(n *Node) ir.LoopSet {
	switch r := g.Facts(n).Reorderable; {
	case r == nil:
		return 0
	case g.Contracts.Of(n.Stage).Reorders() && !n.inOrder:
		return r.Loops
	default:
		return r.Exact
	}
}
