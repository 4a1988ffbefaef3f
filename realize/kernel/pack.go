package kernel

import (
	"errors"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/dataflow"
)

// A Packing is a copy of a tensor that one nest reads in its place.
type Packing struct {
	From, To  *ir.Tensor
	Prepacked bool // made at compile time; otherwise a nest makes it, tile by tile
}

// Pack has a nest read an operand from a dense copy that is contiguous along
// the nest's lanes. A constant is copied at compile time, in panels as wide as
// the register tile. Anything else is copied by a new nest, which comes just
// before this one.
func (k *Kernel) Pack(n *Nest, operand int) error {
	o := k.Operands[operand]
	if n.IsCopy() || n.IsFallback() || n.Irregular || slices.ContainsFunc(n.Packs, func(p Packing) bool { return p.To == o.Tensor }) {
		return errors.New("this stage cannot have that operand packed, or has it packed already")
	}
	if slices.ContainsFunc(n.Accesses, func(a Access) bool { return a.Operand == operand && (a.Write || a.Previous || len(a.Index) == 0) }) {
		return errors.New("only an operand that is read at known places can be packed")
	}
	if o.writer >= 0 && k.Nests[o.writer].Role != dataflow.Ordinary && k.Nests[o.writer].StreamLoop < 0 ||
		o.writer >= 0 && k.Nests[o.writer].Folds > 0 && k.Nests[o.writer].StreamLoop >= 0 || n.Role == dataflow.Finishing {
		return errors.New("the state of a stream is not packed")
	}
	if slices.ContainsFunc(k.Nests, func(n *Nest) bool { return len(n.Prefetches) > 0 }) {
		return errors.New("operands are packed before any is prefetched")
	}
	p := Packing{From: o.Tensor, Prepacked: k.IsKnown(operand)}
	p.To = &ir.Tensor{Name: n.Name + "." + o.Tensor.Name, Type: o.Tensor.Type, Shape: o.Tensor.Shape}
	if n.Packs = append(slices.Clip(n.Packs), p); !p.Prepacked {
		k.Nests = slices.Insert(k.Nests, slices.Index(k.Nests, n), NewNest(k.set.CopyBody(p)))
	}
	k.index()
	return k.resolve()
}

func (s *bodies) CopyBody(p Packing) *Body {
	return s.MapBody(p.To, ir.Read(p.From, ir.Vars(len(p.From.Shape))...))
}

func (k *Kernel) isPacked(operand int) bool {
	return slices.ContainsFunc(k.Nests, func(n *Nest) bool { return n.PackOf(k.Operands[operand].Tensor) != nil })
}

// PackOf returns the nest's packing of a tensor, or nil.
func (n *Nest) PackOf(t *ir.Tensor) *Packing {
	for i := range n.Packs {
		if n.Packs[i].From == t {
			return &n.Packs[i]
		}
	}
	return nil
}

// Packed returns the tensors that the nest has packed, in the order of packing.
func (n *Nest) Packed() []*ir.Tensor {
	var tensors []*ir.Tensor
	for _, p := range n.Packs {
		tensors = append(tensors, p.From)
	}
	return tensors
}
