package kernel

import (
	"errors"
	"slices"

	"github.com/lawloom/lawloom/realize/internal/sizes"
)

// Prefetch has a nest, as it computes, bring into the cache the part of an
// operand that is needed next: this tile's if only later nests touch it, and
// otherwise that of the next block or tile. Of one that it [Kernel.Streams], that is what lies a little ahead.
func (k *Kernel) Prefetch(n *Nest, operand int) error {
	o := k.Operands[operand]
	if sizes.AnyDynamic(o.Tensor.Shape...) {
		return sizes.ErrDynamic
	}
	if o.Scope == Private || n.Irregular || len(o.Tensor.Shape) == 0 || slices.Contains(n.Prefetches, o.Tensor) {
		return errors.New("only an operand in memory is prefetched, and only once")
	}
	n.Prefetches = append(slices.Clip(n.Prefetches), o.Tensor)
	return nil
}

// Streams reports whether a nest reads a packed constant once in each tile, and so in the order in which it lies in memory.
func (k *Kernel) Streams(n *Nest, operand int) bool {
	i := slices.IndexFunc(n.Accesses, func(a Access) bool { return a.Operand == operand })
	if i < 0 || k.Operands[operand].Scope != Prepacked || n.Lane < 0 {
		return false
	}
	for l := range (n.Parallel() &^ n.Accesses[i].Loops).All {
		if n.Tile[l] > n.Step(l) {
			return false
		}
	}
	return true
}

// Nontemporal has a nest store what leaves the kernel past the caches, which spares
// reading each line before it is written.
func (k *Kernel) Nontemporal(n *Nest) error {
	if !slices.ContainsFunc(n.Accesses, func(a Access) bool { return a.Write && k.Operands[a.Operand].Scope == Output }) {
		return errors.New("the stage stores nothing that leaves the kernel")
	}
	n.Nontemporal = true
	return nil
}
