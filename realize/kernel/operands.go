package kernel

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// An Operand is a tensor that a kernel touches.
type Operand struct {
	Tensor *ir.Tensor
	Scope  Scope
	// Intermediate is false of arguments, constants and results, which lie
	// wherever the caller or the previous call left them.
	Intermediate bool
	Inner        int // the dimension that is contiguous in memory

	writer int        // the first nest that writes it, or -1
	Region []Interval // the part of it that one tile holds
}

// A Scope says where an operand is.
type Scope int

// The scopes.
const (
	Input     Scope = iota // in memory before the kernel runs
	Output                 // left in memory for others
	Private                // only ever a tile, in a buffer of the thread's own
	Prepacked              // a constant, packed for one nest at compile time
)

// OperandOf returns the place of a tensor among the operands, or -1.
func (k *Kernel) OperandOf(t *ir.Tensor) int {
	return slices.IndexFunc(k.Operands, func(o Operand) bool { return o.Tensor == t })
}

// index lists the operands, and points the nests' accesses at them.
func (k *Kernel) index() {
	k.Operands, k.trim = make([]Operand, 0, max(len(k.Operands), 3*len(k.Nests))), nil
	for i, n := range k.Nests {
		n.Accesses = slices.Clone(n.Touches)
		for j := range n.Accesses {
			a := &n.Accesses[j]
			t, scope := a.Tensor, Input
			if p := n.PackOf(t); p != nil && !a.Write {
				if t = p.To; p.Prepacked {
					scope = Prepacked
				}
			}
			if a.Operand = k.OperandOf(t); a.Operand < 0 {
				a.Operand, k.Operands = len(k.Operands), append(k.Operands, Operand{Tensor: t, Scope: scope, writer: -1})
				k.Operands[a.Operand].Intermediate = scope != Prepacked && k.Hull == nil && k.set.Graph.IsIntermediate(t)
			}
			if o := &k.Operands[a.Operand]; a.Write && o.writer < 0 {
				if o.Scope, o.writer = Private, i; n.Irregular || n.isBox || len(k.nodes) == 0 || k.set.Graph.Escapes(t, k.nodes) {
					o.Scope = Output
				}
			}
		}
	}
	classify(k)
	k.layOut()
}

// classify numbers the loops, so that those which index the same dimension of
// an operand get the same number. The root's loops keep their own.
func classify(k *Kernel) {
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

// layOut chooses each operand's contiguous dimension. What others see has
// the schedule's layout. A tile follows the lanes of its writer, and a packed copy those of its reader.
func (k *Kernel) layOut() {
	for i := range k.Operands {
		k.Operands[i].Inner = k.set.Graph.InnerOf(k.Hull.sourceOf(k.Operands[i].Tensor))
	}
	for i, n := range k.Nests {
		for _, a := range n.Accesses {
			o := &k.Operands[a.Operand]
			if a.Write && o.Scope == Private && o.writer == i && !n.IsCopy() || !a.Write && o.Tensor != a.Tensor {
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

// IsKnown reports whether an operand is a constant that can be packed at compile time.
func (k *Kernel) IsKnown(operand int) bool {
	o := k.Operands[operand]
	return o.Scope == Input && k.Hull == nil && k.set.Graph.IsKnown(o.Tensor) && !k.nodes[0].IsConstant()
}
