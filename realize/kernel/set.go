package kernel

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/polyhedral"
)

// A Set is the kernels of a graph, as far as they have been formed.
type Set struct {
	bodies
	of         map[*dataflow.Node]*Kernel // the committed ones
	statements map[version]*polyhedral.Schedule
	masked     map[*Body][]maskedBodies // by the last of them
}

// NewSet returns the empty set of a graph's kernels.
func NewSet(g *dataflow.Graph, isa ir.ISA) *Set {
	return &Set{bodies{g, isa, map[version]*Body{}, map[joinKey]joinResult{}}, map[*dataflow.Node]*Kernel{}, map[version]*polyhedral.Schedule{}, map[*Body][]maskedBodies{}}
}

// IsEmpty reports whether no kernel has been committed.
func (s *Set) IsEmpty() bool { return len(s.of) == 0 }

// Group returns a kernel of some nodes, with the rest of any rewrite among
// them. It has one tile, and plain loops. It is not part of the schedule until
// it is committed.
func (s *Set) Group(nodes ...*dataflow.Node) (*Kernel, error) {
	s.Graph.Nodes()
	k := &Kernel{set: s}
	for _, n := range nodes {
		if !slices.Contains(k.nodes, n) {
			k.nodes = append(k.nodes, n.Unit()...)
		}
	}
	slices.SortFunc(k.nodes, func(a, b *dataflow.Node) int { return a.Position - b.Position })
	for _, n := range k.nodes {
		b, r := s.bodyOf(n), k.Summary()
		switch {
		case s.of[n] != nil:
			return nil, fmt.Errorf("%s is in a kernel already", n.Name)
		case len(k.nodes) > 1 && (b.Irregular || len(n.Stage.Checks) > 0):
			return nil, fmt.Errorf("%s is not tile_localizable", n.Name)
		case n.IsConstant() != k.nodes[0].IsConstant():
			return nil, errors.New("some of these stages run at compile time, and some do not")
		case n.Rewrite != nil && r != nil && n.Rewrite != r:
			return nil, errors.New("a summary shares its kernel with no other rewrite that has a guard")
		case n.Axis >= 0:
			k.Block = n.Rewrite.LongestBlock(max(b.Extents[n.Axis], 1))
		}
		if k.Nests = append(k.Nests, NewNest(b)); n.Stage.IsNest() {
			k.Statements = s.statementsOf(n)
		}
	}
	if len(k.nodes) > 1 && s.Graph.Groups.FeedsItself(k.nodes) {
		return nil, errors.New("a stage outside the kernel has to run in the middle of it")
	}
	k.index()
	return k, k.resolve()
}

// Commit makes a kernel part of the schedule, in place of an earlier version of itself.
func (s *Set) Commit(k *Kernel) {
	if !k.nodes[0].IsPlaced() {
		s.Graph.Groups.Place(k.nodes)
		clear(s.joined) // nearly all are of this kernel's stages
		clear(s.masked)
	}
	for _, n := range k.nodes {
		s.of[n] = k
	}
}

// Complete gives a plain kernel to each stage that has none.
func (s *Set) Complete() error {
	for _, n := range s.Graph.Nodes() {
		if s.of[n] == nil {
			k, err := s.Group(n)
			if err != nil {
				return err
			}
			if n.Guards {
				giveLanes(k, n)
			}
			s.Commit(k)
		}
	}
	return nil
}

// InOrder returns the committed kernels in an order in which they can run.
func (s *Set) InOrder() []*Kernel {
	var kernels []*Kernel
	seen := map[*Kernel]bool{nil: true}
	var visit func(*Kernel)
	visit = func(k *Kernel) {
		if seen[k] {
			return
		}
		seen[k] = true
		for _, n := range k.nodes {
			for _, p := range s.Graph.Producers(n) {
				visit(s.of[p])
			}
		}
		kernels = append(kernels, k)
	}
	for _, n := range s.Graph.Nodes() {
		if k := s.of[n]; k != nil && n == k.nodes[len(k.nodes)-1] {
			visit(k)
		}
	}
	return kernels
}

// Holding returns the committed kernel that has a stage, a nest or a statement of that name, or nil.
func (s *Set) Holding(name string) *Kernel {
	if n, err := s.Graph.Find(name); err == nil {
		return s.of[n]
	}
	for _, n := range s.Graph.Nodes() {
		if s.of[n] != nil && (s.of[n].NestOf(name) != nil || s.of[n].StatementOf(name) != nil) {
			return s.of[n]
		}
	}
	return nil
}

// Alone returns a kernel of one nest that stands for no node, as that of a copy does.
func (s *Set) Alone(n *Nest) *Kernel {
	k := &Kernel{set: s, Nests: []*Nest{n}}
	k.index()
	return k
}

// Draft returns a kernel on which to try a step on a stage, a nest or a statement: a
// copy of the one that holds it. A stage that no step has fused is a kernel by itself.
func (s *Set) Draft(name string) (*Kernel, error) {
	if k := s.Holding(name); k != nil {
		return k.Clone(), nil
	}
	if n, err := s.Graph.Find(name); err == nil {
		return s.Group(n)
	}
	for _, n := range s.Graph.Nodes() {
		if n.Stage.IsNest() && !n.IsPlaced() && s.statementsOf(n).Find(name) != nil {
			return s.Group(n)
		}
	}
	return nil, directive.Invalid("there is no stage and no statement %s at this point of the plan", name)
}
