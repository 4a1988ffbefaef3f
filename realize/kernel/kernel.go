// Package kernel is the second half of a schedule: the loops that run the stages of a dataflow graph.
//
// A [Set] groups nodes into [Kernel]s. A kernel has a [Tiling], and [Nest]s; a nest
// is a [Body], which says what it computes and what its properties allow, with the
// [Shape] of its loops. The steps here return an error unless they are legal.
package kernel

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/internal/sizes"
	"github.com/lawloom/lawloom/realize/polyhedral"
)

// A Kernel is stages that are fused at tile grain. Its last nest is cut into
// tiles, which run in parallel; for each tile, every other nest computes just
// what that tile needs, into buffers private to the thread. One reduction, or
// one summary, may be streamed: its axis is cut into blocks, and the nests that
// feed it run block by block too.
//
// Read the fields, and change them only through the methods. A method that
// fails may leave the kernel unusable, so try steps on a [Kernel.Clone].
type Kernel struct {
	Nests    []*Nest
	Operands []Operand
	Tiling
	Skips bool // whether masked blocks are left out

	// Statements is the schedule of a stage that is a loop nest, or nil.
	Statements *polyhedral.Schedule
	// Hull is set if the kernel only stands for the inner loops of a statement.
	Hull *Hull
	// Log has the steps that the rest does not tell: joins, and those on statements.
	Log []directive.Step

	faults *ir.Tensor // for its survey
	set    *Set
	nodes  []*dataflow.Node
}

// A Nest is a body with its place and its shape in a kernel.
type Nest struct {
	*Body
	Shape
	Accesses []Access

	// Classes has a number for each loop. Loops of different nests that run
	// along the same axis of the data have the same number.
	Classes []int
	// Tile has the most iterations of each loop within one tile and block, and
	// Axes what that range moves with: a position in the Grid, [StreamAxis] or [NoAxis].
	Tile, Axes []int

	Region      []Interval
	Phase       Phase
	Strips      ir.LoopSet // the loop of a fallback that runs a strip at a time, if it has one
	Packs       []Packing
	Nontemporal bool
	Prefetches  []*ir.Tensor
}

// A Phase says when, within a tile, a nest runs.
type Phase int

// The phases.
const (
	BeforeBlocks Phase = iota
	EachBlock
	AfterBlocks
	OnFailure
	Lastly
)

// PerBlock reports whether the nest runs once for each block of the stream.
func (n *Nest) PerBlock() bool { return n.Phase == EachBlock || n.Phase == OnFailure }

// NewNest returns a body in its plain shape.
func NewNest(b *Body) *Nest { return &Nest{Body: b, Shape: b.PlainShape()} }

// Clone returns a copy on which steps can be tried.
func (k *Kernel) Clone() *Kernel {
	c := *k
	c.Nests, c.Operands = make([]*Nest, len(k.Nests)), slices.Clone(k.Operands)
	nests := make([]Nest, len(k.Nests))
	for i, n := range k.Nests {
		nests[i], c.Nests[i] = *n, &nests[i]
	}
	return &c
}

// Nodes returns the kernel's stages, in order.
func (k *Kernel) Nodes() []*dataflow.Node { return k.nodes }

// Root returns the nest whose loops are tiled: the last one that always runs.
func (k *Kernel) Root() *Nest {
	i := len(k.Nests) - 1
	for k.Nests[i].IsFallback() || k.Nests[i].IsCopy() && len(k.nodes) > 0 {
		i--
	}
	return k.Nests[i]
}

// Streamed returns a nest with a loop along the streamed axis, or nil if there is no such axis.
func (k *Kernel) Streamed() *Nest {
	for _, n := range k.Nests {
		if n.StreamLoop >= 0 {
			return n
		}
	}
	return nil
}

// Rewrites returns the kernel's applications of laws: one summary, or any number of forms.
func (k *Kernel) Rewrites() []*dataflow.Rewrite {
	var all []*dataflow.Rewrite
	for _, n := range k.nodes {
		if n.Rewrite != nil && n == n.Rewrite.Nodes[0] {
			all = append(all, n.Rewrite)
		}
	}
	return all
}

// Summary returns the kernel's summary, or nil.
func (k *Kernel) Summary() *dataflow.Rewrite {
	if i := slices.IndexFunc(k.nodes, (*dataflow.Node).IsOnline); i >= 0 {
		return k.nodes[i].Rewrite
	}
	return nil
}

// NestOf returns the nest that has a name, or holds the stage of that name.
func (k *Kernel) NestOf(name string) *Nest {
	for _, n := range k.Nests {
		if n.Name == name || slices.ContainsFunc(n.Members, func(m *dataflow.Node) bool { return m.Name == name }) {
			return n
		}
	}
	return nil
}

func hasSymbols(k *Kernel) bool {
	return slices.ContainsFunc(k.Nests, func(n *Nest) bool { return sizes.AnyDynamic(n.Sizes...) }) ||
		slices.ContainsFunc(k.Operands, func(o Operand) bool { return sizes.AnyDynamic(o.Tensor.Shape...) })
}

// Label names a kernel by its last stage and its lines in the source.
func (k *Kernel) Label() string {
	var lines []int
	for _, n := range k.nodes {
		if line := n.Stage.Span().Line(); line > 0 {
			lines = append(lines, line)
		}
	}
	switch name := k.Root().Name; {
	case len(lines) == 0:
		return name
	case slices.Min(lines) == slices.Max(lines):
		return fmt.Sprintf("%s (line %d)", name, lines[0])
	default:
		return fmt.Sprintf("%s (lines %d-%d)", name, slices.Min(lines), slices.Max(lines))
	}
}
