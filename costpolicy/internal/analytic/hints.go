package analytic

import (
	"slices"

	"github.com/lawloom/lawloom/realize/kernel"
)

// addHints takes the steps that change only how fast memory answers. They are
// chosen by rule, once a kernel is settled, and one that is refused is left out.
func (p *planner) addHints(k *kernel.Kernel) {
	main, inUse := Busiest(k), 0.0
	for _, o := range k.Operands {
		if o.Scope != kernel.Private {
			inUse += BytesOf(o.Tensor)
		}
	}
	if max(inUse, p.programBytes) <= float64(p.L2) || k.Hull != nil {
		return
	}
	busy := p.estimator(k, main, main.Lane).cycles(main.Shape)
	room := float64(k.WorkingBytes())
	// Packed constants have the first claim on the room: they come from furthest away, and are needed in a burst.
	var operands []int
	for _, packed := range []bool{true, false} {
		for i, o := range k.Operands {
			if (o.Scope == kernel.Prepacked) == packed {
				operands = append(operands, i)
			}
		}
	}
	for _, operand := range operands {
		o := k.Operands[operand]
		n, a := firstAccess(k, operand)
		if o.Scope == kernel.Private || a == nil || a.Index == nil {
			continue
		}
		if p.bypasses(k, n, a, inUse) && k.Nontemporal(n) == nil {
			continue
		}
		if k.Streams(n, operand) && a.Loops&n.Reductions != 0 && k.Prefetch(n, operand) == nil {
			continue
		}
		sharing := sharers(k, n, a)
		if main.Code.Pieces != nil {
			continue // each piece would ask for the operands of all
		}
		if sharing == 0 || k.Tasks() == 1 && k.Block == 0 {
			continue // there is no next tile to fetch
		}
		if k.Tasks() > p.Threads && BytesOf(o.Tensor) < float64(p.L3)/4 && !movesWithTiles(n, a) {
			continue // every tile reads it all, so it stays in the caches
		}
		bytes, available := footprintOf(&o, a, n.Tile).bytes, busy*float64(sharing)
		if main.PerBlock() && !n.PerBlock() {
			available *= float64(k.Pieces(kernel.StreamAxis))
		}
		// It pays where there is arithmetic to hide behind, and room for two tiles.
		if room += 2 * bytes; bytes > cacheLine && available > bytes*thirdLevel && room <= float64(p.L2) {
			_ = k.Prefetch(main, operand)
		}
	}
}

// bypasses reports whether a write should go past the caches: it is of whole
// lines, written once, of a tensor that would have left the caches before it is read.
// A smaller one leaves them too, if it is a good part of more bytes in use than they hold.
func (m *model) bypasses(k *kernel.Kernel, n *kernel.Nest, a *kernel.Access, inUse float64) bool {
	o := &k.Operands[a.Operand]
	leaves := BytesOf(o.Tensor) > float64(m.L3)/2 || inUse > float64(m.L3) && BytesOf(o.Tensor) > inUse/4
	return a.Write && o.Scope == kernel.Output && leaves && !n.PerBlock() &&
		n.Lane >= 0 && a.Loops.Has(n.Lane) && m.estimator(k, n, n.Lane).patternOf(*a) == Contiguous
}

// MovesWith reports whether an access touches other memory in each piece of an axis.
func MovesWith(n *kernel.Nest, a *kernel.Access, axis int) bool {
	for l := range a.Loops.All {
		if n.Axes[l] == axis {
			return true
		}
	}
	return false
}

func movesWithTiles(n *kernel.Nest, a *kernel.Access) bool {
	return slices.ContainsFunc(slices.Collect(a.Loops.All), func(l int) bool { return n.Axes[l] != kernel.NoAxis && n.Axes[l] != kernel.StreamAxis })
}

func firstAccess(k *kernel.Kernel, operand int) (*kernel.Nest, *kernel.Access) {
	for _, n := range k.Nests {
		if i := slices.IndexFunc(n.Accesses, func(a kernel.Access) bool { return a.Operand == operand }); i >= 0 && !n.IsFallback() {
			return n, &n.Accesses[i]
		}
	}
	return nil, nil
}

// sharers returns how many tiles or blocks in a row touch the same memory by an access, or 0 if all do.
func sharers(k *kernel.Kernel, n *kernel.Nest, a *kernel.Access) int {
	if MovesWith(n, a, kernel.StreamAxis) {
		return 1
	}
	count := 1
	for i := range slices.Backward(k.Grid) {
		if MovesWith(n, a, i) {
			return count
		}
		count *= k.Pieces(i)
	}
	return 0
}
