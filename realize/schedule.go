package realize

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/ir"
)

// A Schedule is a graph with the steps taken on it so far.
type Schedule struct {
	space    *Space
	phase    phase
	rewrites Plan
	spent    []Drift  // on forms that need no guard
	given    bool     // whether the steps come from a finished plan, which cannot choose again
	voided   []string // the steps that yield their values as written, each with the reason

	nodes    []*Node // in no order, removed ones too
	named    map[string]*Node
	producer map[*ir.Tensor]*Node
	readers  map[*ir.Tensor][]*Node
	inner    map[*ir.Tensor]int // the contiguous dimension, where it is not the last
	sorted   []*Node            // the cached answer of Nodes
	joined   map[joinKey]joinResult
	// spanned has, for a place among the nodes, the last place of any committed kernel that begins there or before.
	spanned map[int]int
}

// A Node is a stage of a schedule, as the steps so far have rewritten it.
type Node struct {
	Name  string
	Stage *ir.Stage

	inputs  []*ir.Tensor
	role    role
	rewrite *rewrite // that it belongs to, unless it is ordinary
	axis    int      // its loop along a summary's axis, or -1
	// keepsProducts forbids FMA, because a product in the fold has other users.
	keepsProducts bool
	removed       bool
	guards        bool // it only tests the operands of a form, so a plan need not name it

	// These are set once kernels are being formed.
	position int
	constant bool
	kernel   *Kernel

	facts      *algebra.Facts
	body       *Body
	statements *Statements
}

// A role says how a node takes part in a rewrite.
type role int

const (
	ordinary  role = iota
	blockwise      // runs for each block of the axis
	finishing      // yields the source's results, after the last block if there are blocks
	asWritten      // a source fold, which runs again if the guard fails
)

// Start returns the schedule of the empty plan.
func (sp *Space) Start() *Schedule {
	s := &Schedule{
		space: sp, named: map[string]*Node{}, producer: map[*ir.Tensor]*Node{},
		readers: map[*ir.Tensor][]*Node{}, inner: map[*ir.Tensor]int{}, joined: map[joinKey]joinResult{}, spanned: map[int]int{},
	}
	for _, stage := range sp.graph.Stages {
		s.add(&Node{Stage: stage, axis: -1})
	}
	return s
}

// add puts a node in the graph. It is named after its first output.
func (s *Schedule) add(n *Node) *Node {
	if n.Name == "" {
		n.Name = n.Stage.Name()
	}
	if n.Name == "" {
		n.Name = fmt.Sprintf("check%d", len(s.nodes))
	}
	s.nodes, s.named[n.Name] = append(s.nodes, n), n
	for _, out := range n.Stage.Outputs {
		if n.role != asWritten {
			s.producer[out.Tensor] = n
		}
	}
	s.restage(n, n.Stage)
	return n
}

// restage replaces what a node computes, and keeps the edges right.
func (s *Schedule) restage(n *Node, stage *ir.Stage) {
	for _, t := range n.inputs {
		s.readers[t] = slices.DeleteFunc(s.readers[t], func(r *Node) bool { return r == n })
	}
	n.Stage, n.inputs, n.facts, n.body, n.statements, s.sorted = stage, stage.Inputs(), nil, nil, nil, nil
	for _, t := range n.inputs {
		s.readers[t] = append(s.readers[t], n)
	}
}

func (s *Schedule) remove(n *Node) {
	s.restage(n, &ir.Stage{})
	n.removed = true
	delete(s.named, n.Name)
}

// sweep removes the producers of some tensors if nothing needs them any more, and then theirs.
func (s *Schedule) sweep(tensors []*ir.Tensor) {
	for _, t := range tensors {
		n := s.producer[t]
		if n == nil || n.removed || n.role != ordinary || len(n.Stage.Checks) > 0 {
			continue
		}
		if len(s.Readers(n)) == 0 && !s.definesResult(n) {
			inputs := n.inputs
			s.remove(n)
			s.sweep(inputs)
		}
	}
}

func (s *Schedule) node(name string) (*Node, error) {
	if n := s.named[name]; n != nil {
		return n, nil
	}
	return nil, invalid("there is no stage %s at this point of the plan", name)
}

// freshName returns a name that no node has had.
func (s *Schedule) freshName(stem string) string {
	name := stem
	for i := 2; slices.ContainsFunc(s.nodes, func(n *Node) bool { return n.Name == name }); i++ {
		name = fmt.Sprint(stem, i)
	}
	return name
}

// Nodes returns the stages in an order in which they can run. Those of a rewrite stand together.
func (s *Schedule) Nodes() []*Node {
	if s.sorted != nil {
		return s.sorted
	}
	seen := map[*Node]bool{}
	var visit func(*Node)
	visit = func(n *Node) {
		if n == nil || n.removed || seen[n] {
			return
		}
		unit := n.unit()
		for _, member := range unit {
			seen[member] = true
		}
		for _, member := range unit {
			for _, t := range member.inputs {
				visit(s.producer[t])
			}
		}
		for _, member := range unit {
			member.position, s.sorted = len(s.sorted), append(s.sorted, member)
			member.constant = s.isConstant(member)
		}
	}
	for _, n := range s.nodes {
		visit(n)
	}
	return s.sorted
}

// unit returns the nodes that are always in one kernel with n, in order.
func (n *Node) unit() []*Node {
	if n.role == ordinary {
		return []*Node{n}
	}
	return n.rewrite.nodes
}

// isConstant reports whether a node can run at compile time. Its producers have been asked.
func (s *Schedule) isConstant(n *Node) bool {
	return n.role == ordinary && len(n.Stage.Checks) == 0 && !s.definesResult(n) &&
		!slices.ContainsFunc(n.inputs, func(t *ir.Tensor) bool { return !s.known(t) }) && symbolsOf(n.Stage) == 0
}

// known reports whether a tensor's elements exist at compile time.
func (s *Schedule) known(t *ir.Tensor) bool {
	return t.Data != nil || s.producer[t] != nil && s.producer[t].constant
}

// IsConstant reports whether the node runs at compile time, as of the last call of [Schedule.Nodes].
func (n *Node) IsConstant() bool { return n.constant }

// IsOrdinary reports whether the node is no part of a rewrite.
func (n *Node) IsOrdinary() bool { return n.role == ordinary }

// IsOnline reports whether the node is part of a summary.
func (n *Node) IsOnline() bool { return n.rewrite != nil && n.rewrite.online }

// IsFallback reports whether the node runs only when a rewrite's guard fails.
func (n *Node) IsFallback() bool { return n.role == asWritten }

// IsWith reports whether two nodes are parts of one rewrite, and so always share a kernel.
func (n *Node) IsWith(other *Node) bool { return n.rewrite != nil && n.rewrite == other.rewrite }

// InputCount returns how many tensors the node reads.
func (n *Node) InputCount() int { return len(n.inputs) }

// IsPlaced reports whether the node is in a committed kernel.
func (n *Node) IsPlaced() bool { return n.kernel != nil }

// Readers returns the other nodes that read an output of n.
func (s *Schedule) Readers(n *Node) []*Node {
	var readers []*Node
	for i, out := range n.Stage.Outputs {
		for _, r := range s.readers[out.Tensor] {
			if r != n && (i == 0 || !slices.Contains(readers, r)) {
				readers = append(readers, r)
			}
		}
	}
	return readers
}

// Producers returns the other nodes whose outputs n reads.
func (s *Schedule) Producers(n *Node) []*Node {
	var producers []*Node
	for _, t := range n.inputs {
		if p := s.producer[t]; p != nil && p != n && (len(p.Stage.Outputs) == 1 || !slices.Contains(producers, p)) {
			producers = append(producers, p)
		}
	}
	return producers
}

// definesResult reports whether an output of n is a result of the graph.
func (s *Schedule) definesResult(n *Node) bool {
	return slices.ContainsFunc(n.Stage.Outputs, func(out ir.Output) bool { return s.isResult(out.Tensor) })
}

func (s *Schedule) isResult(t *ir.Tensor) bool { return s.space.edges.results[t] }

func (s *Schedule) isIntermediate(t *ir.Tensor) bool {
	return !s.known(t) && !s.space.wholeEdges.args[t] && !s.space.wholeEdges.results[t]
}

func (s *Schedule) factsOf(n *Node) *algebra.Facts {
	if n.facts == nil {
		n.facts = s.space.facts(n.Stage)
	}
	return n.facts
}

// escapes reports whether a tensor is needed by anything but some nodes.
func (s *Schedule) escapes(t *ir.Tensor, nodes []*Node) bool {
	return s.isResult(t) || slices.ContainsFunc(s.readers[t], func(r *Node) bool { return !slices.Contains(nodes, r) })
}

// feedsItself reports whether a path leaves some nodes and comes back to them, so
// that they could not run as one unit. Only a kernel leads back in the order of
// the nodes, so the search ends at the first place after them that none spans.
func (s *Schedule) feedsItself(nodes []*Node) bool {
	s.Nodes()
	end := 0
	for _, n := range nodes {
		unit := n.unit()
		end = max(end, unit[len(unit)-1].position)
	}
	for s.spanned[end] > end {
		end = s.spanned[end]
	}
	seen := map[*Node]bool{}
	var returns func(from *Node, outside bool) bool
	returns = func(from *Node, outside bool) bool {
		for _, r := range s.Readers(from) {
			if slices.Contains(nodes, r) {
				if outside {
					return true
				}
				continue
			} else if r.position > end {
				continue
			}
			unit := r.unit()
			if r.kernel != nil {
				unit = r.kernel.nodes
			}
			for _, next := range unit {
				if !seen[next] {
					if seen[next] = true; returns(next, true) {
						return true
					}
				}
			}
		}
		return false
	}
	return slices.ContainsFunc(nodes, func(n *Node) bool { return returns(n, false) })
}
