package realize

import (
	"errors"
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// A pack is a copy of a tensor that one nest reads in its place.
type pack struct {
	from, to *ir.Tensor
	prepared bool // made at compile time; otherwise a nest makes it, tile by tile
}

// Pack has a nest read an operand from a dense copy that is contiguous along
// the nest's lanes. A constant is copied at compile time, in panels as wide as
// the register tile. Anything else is copied by a new nest, which comes just
// before this one.
func (k *Kernel) Pack(n *Nest, operand int) error {
	o := k.Operands[operand]
	if n.IsCopy() || n.IsFallback() || n.irregular || slices.ContainsFunc(n.packs, func(p pack) bool { return p.to == o.Tensor }) {
		return errors.New("this stage cannot have that operand packed, or has it packed already")
	}
	if slices.ContainsFunc(n.Accesses, func(a Access) bool { return a.Operand == operand && (a.Write || a.previous || len(a.Index) == 0) }) {
		return errors.New("only an operand that is read at known places can be packed")
	}
	if o.writer >= 0 && k.Nests[o.writer].role != ordinary && k.Nests[o.writer].StreamLoop < 0 ||
		o.writer >= 0 && k.Nests[o.writer].Folds > 0 && k.Nests[o.writer].StreamLoop >= 0 || n.role == finishing {
		return errors.New("the state of a stream is not packed")
	}
	if slices.ContainsFunc(k.Nests, func(n *Nest) bool { return len(n.prefetches) > 0 }) {
		return errors.New("operands are packed before any is prefetched")
	}
	p := pack{from: o.Tensor, prepared: k.IsKnown(operand)}
	p.to = &ir.Tensor{Name: n.Name + "." + o.Tensor.Name, Type: o.Tensor.Type, Shape: o.Tensor.Shape}
	if n.packs = append(slices.Clip(n.packs), p); !p.prepared {
		k.Nests = slices.Insert(k.Nests, slices.Index(k.Nests, n), newNest(k.schedule.copyBody(p)))
	}
	k.index()
	return k.resolve()
}

func (s *Schedule) copyBody(p pack) *Body {
	return s.mapBody(p.to, ir.Read(p.from, ir.Vars(len(p.from.Shape))...))
}

func (n *Nest) packOf(t *ir.Tensor) *pack {
	for i := range n.packs {
		if n.packs[i].from == t {
			return &n.packs[i]
		}
	}
	return nil
}

// Packed returns the tensors that the nest has packed, in the order of packing.
func (n *Nest) Packed() []*ir.Tensor {
	var tensors []*ir.Tensor
	for _, p := range n.packs {
		tensors = append(tensors, p.from)
	}
	return tensors
}

// Source returns the tensor that the access is to, or whose packed copy it is to.
func (a Access) Source() *ir.Tensor { return a.tensor }

// layout has a tensor that kernels hand to each other stored with another dimension innermost.
func (s *Schedule) layout(step Step) error {
	switch t, inner := s.tensorNamed(step.Names[0]), step.Loops[0].Loop; {
	case t == nil:
		return invalid("no stage defines %s at this point of the plan", step.Names[0])
	case s.space.wholeEdges.results[t]:
		return errors.New("a result is row-major")
	case inner >= len(t.Shape):
		return invalid("%s has %d dimensions", t.Name, len(t.Shape))
	default:
		s.inner[t] = inner
		return nil
	}
}

// tensorNamed returns an output of a stage or an open input, or nil.
func (s *Schedule) tensorNamed(name string) *ir.Tensor {
	nodes := s.Nodes()
	if n := s.named[name]; n != nil && n.Stage.Name() == name {
		nodes = []*Node{n}
	}
	for _, n := range nodes {
		for _, t := range n.inputs {
			if t.Name == name && s.IsOpen(t) {
				return t
			}
		}
		for _, out := range n.Stage.Outputs {
			if out.Tensor.Name == name {
				return out.Tensor
			}
		}
	}
	return nil
}

// IsOpen reports whether a tensor comes from another part of the graph, and has no layout yet.
func (s *Schedule) IsOpen(t *ir.Tensor) bool {
	_, chosen := s.inner[t]
	return !chosen && s.producer[t] == nil && s.isIntermediate(t)
}

func (s *Schedule) innerOf(t *ir.Tensor) int {
	if inner, chosen := s.inner[t]; chosen {
		return inner
	}
	return len(t.Shape) - 1
}

// layOut chooses each operand's contiguous dimension. What others see has
// the schedule's layout. A tile follows the lanes of its writer, and a packed copy those of its reader.
func (k *Kernel) layOut() {
	for i := range k.Operands {
		k.Operands[i].Inner = k.schedule.innerOf(k.Operands[i].Tensor)
	}
	for i, n := range k.Nests {
		for _, a := range n.Accesses {
			o := &k.Operands[a.Operand]
			if a.Write && o.Home == Private && o.writer == i && !n.IsCopy() || !a.Write && o.Tensor != a.tensor {
				if d := a.dimensionOf(n.Lane); d >= 0 {
					o.Inner = d
				}
			}
		}
	}
}

// dimensionOf returns the last dimension whose index moves with a loop, or -1.
func (a Access) dimensionOf(loop int) int {
	for d, index := range slices.Backward(a.Index) {
		if stride, _ := index.Stride(loop); stride != 0 {
			return d
		}
	}
	return -1
}

// panelWidth returns the width of the panels that a prepared operand is cut
// into along its inner dimension, or 0 if the nest would not read them aligned.
func (k *Kernel) panelWidth(n *Nest, operand int) int {
	if n.Lane < 0 {
		return 0
	}
	width, inner := n.Unroll[n.Lane]*n.Lanes(n.Lane), k.Operands[operand].Inner
	for _, a := range n.Accesses {
		if a.Operand == operand && !a.Index[inner].Equal(ir.Var(n.Lane)) {
			return 0
		}
	}
	sp := n.spans[n.Lane]
	if sp.lo%width != 0 || sp.step%width != 0 || width >= n.Extents[n.Lane] || k.isOpen(sp, n.sizes[n.Lane]) {
		return 0
	}
	return width
}

// IsKnown reports whether an operand is a constant that can be packed at compile time.
func (k *Kernel) IsKnown(operand int) bool {
	o := k.Operands[operand]
	return o.Home == Input && k.schedule.known(o.Tensor) && !k.nodes[0].constant
}
