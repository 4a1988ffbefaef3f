package kernel

// The fallback of a form stores what the form sees through, such as all the scores of
// a tile's rows. It runs a strip of those rows at a time, so that it needs little room.

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/internal/sizes"
)

const (
	// StripAxis is the axis of the strips. Its piece is the first row of one.
	StripAxis = TrimAxis + 1
	// StripRows is their length: one of the widest vectors.
	StripRows = 16
)

// cutStrips chooses the loop that each fallback runs in strips, and narrows its buffers to one.
func (k *Kernel) cutStrips() {
	var nests []*Nest
	for _, n := range k.Nests {
		if n.Strips = 0; !n.IsFallback() || n.PerBlock() {
			continue
		}
		r := n.Members[0].Rewrite
		if nests = append(nests, n); n.Members[0] != r.Nodes[len(r.Nodes)-1] {
			continue
		}
		rows := func(l int) int { return n.Region[l].Length(sizes.Reach(n.Sizes[l])) }
		for _, l := range slices.SortedStableFunc(n.Tileable().All, func(a, b int) int { return rows(b) - rows(a) }) {
			if len(nests) == 1 || rows(l) <= StripRows || k.strip(nests, l) {
				break
			}
		}
		nests = nil
	}
}

// strip cuts a loop of the last of some nests, and those of the others that follow it. It reports whether that narrows any buffer.
func (k *Kernel) strip(nests []*Nest, loop int) (narrows bool) {
	loops, dims := make([]ir.LoopSet, len(nests)), map[int]int{} // for each spare operand, its dimension along the loop or -1
	loops[len(nests)-1] = 1 << loop
	for i, n := range slices.Backward(nests) {
		for _, a := range slices.Backward(n.Accesses) {
			if !k.isSpare(k.Operands[a.Operand]) {
				continue
			}
			known, seen := dims[a.Operand]
			if a.Write && seen && known >= 0 && loops[i] == 0 {
				loops[i] = ir.LoopsOf(a.Index[known]) & n.Tileable()
			}
			d := slices.IndexFunc(a.Index, func(index ir.Affine) bool { l, plain := index.AsVar(); return plain && loops[i].Has(l) })
			if seen && d != known || a.Write && len(n.Code.States)+len(n.Code.Points) > 1 {
				return false
			}
			dims[a.Operand], narrows = d, narrows || d >= 0
		}
	}
	for operand, d := range dims {
		if d >= 0 {
			k.Operands[operand].Region[d] = Interval{StripAxis, 1, 0, StripRows - 1}
		}
	}
	for i, n := range nests {
		if narrows {
			n.Strips = loops[i]
		}
	}
	return narrows
}
