package realize

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/ir"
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
	Grid     []Cut // the last nest's loops that are tiled, the slowest first
	Block    int   // the size of a block of the streamed axis, or 0 if there is none

	schedule *Schedule
	nodes    []*Node
	part     int // the blocks of one parallel part, or 0 if they all run in sequence
	skips    bool
	joins    []Step

	statements *Statements // of a loop nest
	transforms []Step
}

// An Operand is a tensor that a kernel touches.
type Operand struct {
	Tensor *ir.Tensor
	Home   Home
	// Intermediate is false of arguments, constants and results, which lie
	// wherever the caller or the previous call left them.
	Intermediate bool
	Inner        int // the dimension that is contiguous in memory

	writer int    // the first nest that writes it, or -1
	spans  []span // the part of it that one tile holds
}

// A Home says where an operand is.
type Home int

// The homes.
const (
	Input    Home = iota // in memory before the kernel runs
	Output               // left in memory for others
	Private              // only ever a tile, in a buffer of the thread's own
	Prepared             // a constant, packed for one nest at compile time
)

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

	spans      []span
	phase      nestPhase
	packs      []pack
	bypass     bool
	prefetches []*ir.Tensor
}

// A nestPhase says when, within a tile, a nest runs.
type nestPhase int

const (
	beforeBlocks nestPhase = iota
	eachBlock
	afterBlocks
	onFailure
	lastly
)

// PerBlock reports whether the nest runs once for each block of the stream.
func (n *Nest) PerBlock() bool { return n.phase == eachBlock || n.phase == onFailure }

func newNest(b *Body) *Nest { return &Nest{Body: b, Shape: b.plainShape()} }

// Group returns a kernel of some nodes, with the rest of any rewrite among
// them. It has one tile, and plain loops. It is not part of the schedule until
// it is committed.
func (s *Schedule) Group(nodes ...*Node) (*Kernel, error) {
	s.Nodes()
	k := &Kernel{schedule: s}
	for _, n := range nodes {
		if !slices.Contains(k.nodes, n) {
			k.nodes = append(k.nodes, n.unit()...)
		}
	}
	slices.SortFunc(k.nodes, func(a, b *Node) int { return a.position - b.position })
	for _, n := range k.nodes {
		b, r := s.bodyOf(n), k.summary()
		switch {
		case n.kernel != nil:
			return nil, fmt.Errorf("%s is in a kernel already", n.Name)
		case len(k.nodes) > 1 && (b.irregular || len(n.Stage.Checks) > 0):
			return nil, fmt.Errorf("%s is not tile_localizable", n.Name)
		case n.constant != k.nodes[0].constant:
			return nil, errors.New("some of these stages run at compile time, and some do not")
		case n.rewrite != nil && r != nil && n.rewrite != r:
			return nil, errors.New("a summary shares its kernel with no other rewrite that has a guard")
		case n.axis >= 0:
			k.Block = max(b.Extents[n.axis], 1)
		}
		if k.Nests = append(k.Nests, newNest(b)); n.Stage.IsNest() {
			k.statements = s.statementsOf(n)
		}
	}
	if len(k.nodes) > 1 && s.feedsItself(k.nodes) {
		return nil, errors.New("a stage outside the kernel has to run in the middle of it")
	}
	k.index()
	return k, k.resolve()
}

// Commit makes a kernel part of the schedule, in place of an earlier version of itself.
func (s *Schedule) Commit(k *Kernel) {
	if s.phase = formingKernels; k.nodes[0].kernel == nil {
		last := k.nodes[len(k.nodes)-1].position
		for place := k.nodes[0].position; place < last; place++ {
			s.spanned[place] = max(s.spanned[place], last)
		}
		clear(s.joined) // nearly all are of this kernel's stages
	}
	for _, n := range k.nodes {
		n.kernel = k
	}
}

// complete gives a plain kernel to each stage that has none.
func (s *Schedule) complete() error {
	for _, n := range s.Nodes() {
		if n.kernel == nil {
			k, err := s.Group(n)
			if err != nil {
				return err
			}
			if n.guards {
				k.giveLanes(n)
			}
			s.Commit(k)
		}
	}
	return nil
}

// Kernels returns the committed kernels in an order in which they can run.
func (s *Schedule) Kernels() []*Kernel {
	var kernels []*Kernel
	seen := map[*Kernel]bool{nil: true}
	var visit func(*Kernel)
	visit = func(k *Kernel) {
		if seen[k] {
			return
		}
		seen[k] = true
		for _, n := range k.nodes {
			for _, p := range s.Producers(n) {
				visit(p.kernel)
			}
		}
		kernels = append(kernels, k)
	}
	for _, n := range s.Nodes() {
		if k := n.kernel; k != nil && n == k.nodes[len(k.nodes)-1] {
			visit(k)
		}
	}
	return kernels
}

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
func (k *Kernel) Nodes() []*Node { return k.nodes }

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

// rewrites returns the kernel's applications of laws: one summary, or any number of forms.
func (k *Kernel) rewrites() []*rewrite {
	var all []*rewrite
	for _, n := range k.nodes {
		if n.rewrite != nil && n == n.rewrite.nodes[0] {
			all = append(all, n.rewrite)
		}
	}
	return all
}

func (k *Kernel) summary() *rewrite {
	if i := slices.IndexFunc(k.nodes, (*Node).IsOnline); i >= 0 {
		return k.nodes[i].rewrite
	}
	return nil
}

// nestOf returns the nest that has a name, or holds the stage of that name.
func (k *Kernel) nestOf(name string) *Nest {
	for _, n := range k.Nests {
		if n.Name == name || slices.ContainsFunc(n.members, func(m *Node) bool { return m.Name == name }) {
			return n
		}
	}
	return nil
}

func (s *Schedule) kernelOf(name string) *Kernel {
	if n := s.named[name]; n != nil {
		return n.kernel
	}
	for _, n := range s.Nodes() {
		if n.kernel != nil && n.kernel.nestOf(name) != nil {
			return n.kernel
		}
	}
	return nil
}

func (k *Kernel) operandOf(t *ir.Tensor) int {
	return slices.IndexFunc(k.Operands, func(o Operand) bool { return o.Tensor == t })
}

// index lists the operands, and points the nests' accesses at them.
func (k *Kernel) index() {
	k.Operands = nil
	for i, n := range k.Nests {
		n.Accesses = slices.Clone(n.accesses)
		for j := range n.Accesses {
			a := &n.Accesses[j]
			t, home := a.tensor, Input
			if p := n.packOf(t); p != nil && !a.Write {
				if t = p.to; p.prepared {
					home = Prepared
				}
			}
			if a.Operand = k.operandOf(t); a.Operand < 0 {
				a.Operand, k.Operands = len(k.Operands), append(k.Operands, Operand{Tensor: t, Home: home, writer: -1})
				k.Operands[a.Operand].Intermediate = home != Prepared && k.schedule.isIntermediate(t)
			}
			if o := &k.Operands[a.Operand]; a.Write && o.writer < 0 {
				if o.Home, o.writer = Private, i; n.irregular || len(k.nodes) == 0 || k.schedule.escapes(t, k.nodes) {
					o.Home = Output
				}
			}
		}
	}
	k.classify()
	k.layOut()
}

// classify numbers the loops, so that those which index the same dimension of
// an operand get the same number. The root's loops keep their own.
func (k *Kernel) classify() {
	dims := make([][]int, len(k.Operands))
	for i, o := range k.Operands {
		dims[i] = slices.Repeat([]int{-1}, len(o.Tensor.Shape))
	}
	for _, n := range k.Nests {
		n.Classes = slices.Repeat([]int{-1}, len(n.Extents))
	}
	spread := func() (changed bool) {
		for _, n := range slices.Backward(k.Nests) {
			for _, a := range slices.Backward(n.Accesses) {
				for d, index := range a.Index {
					l, plain := index.AsVar()
					switch dim := &dims[a.Operand][d]; {
					case !plain:
					case *dim < 0 && n.Classes[l] >= 0:
						*dim, changed = n.Classes[l], true
					case *dim >= 0 && n.Classes[l] < 0 && !slices.Contains(n.Classes, *dim):
						n.Classes[l], changed = *dim, true
					}
				}
			}
		}
		return changed
	}
	next := 0
	for _, n := range append([]*Nest{k.Root()}, k.Nests...) {
		before := next
		for l, class := range n.Classes {
			if class < 0 {
				n.Classes[l], next = next, next+1
			}
		}
		for changed := next > before && len(k.Nests) > 1; changed; {
			changed = spread()
		}
	}
}
